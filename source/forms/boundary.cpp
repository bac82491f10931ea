#include "forms/boundary.h"

#include "expression/calculus.h"
#include "forms/classification.h"
#include "forms/higher_order_conditions.h"
#include "forms/whole_faces.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::forms {
namespace {

/// The text of the condition that is implied where only the pressure is given.
constexpr std::string_view outflow = "no normal derivative of the tangential velocity";

/// Those of the conditions that an equation of order four implies.
constexpr std::string_view zero_moment = "zero bending moment";
constexpr std::string_view zero_shear = "zero shear force";

constexpr int no_set = -1;

Boundary boundary_without_sets(const problem::Problem& problem) {
  return {.conditions = problem.conditions.all,
          .set_of_face = std::vector<int>(problem.coarse_mesh.input.faces.size(), no_set)};
}

/// A set that measures these conditions of the problem, and imposes nothing.
BoundaryConditions measured_set(const problem::Problem& problem, const std::vector<int>& conditions) {
  BoundaryConditions set;
  for (const int index : conditions)
    set.measured.emplace_back(index, problem.conditions.all[index].residual);
  return set;
}

/// Writes the classified rows into `set`. Returns the part of the normal flux that they leave open.
Exprs impose(const std::vector<ConditionRow>& rows, const Classification& classification,
             const DivergenceForm& form, BoundaryConditions& set) {
  const int n_components = form.components();
  LinearConditions<Expr> essential;
  for (const int index : classification.essential) {
    const Expr residual = rows[index].residual;
    Exprs direction;
    for (int c = 0; c < n_components; ++c)
      direction.push_back(at_zero_fields(derivative(residual, field(c))));
    essential.add({direction, -at_zero_fields(residual)});
    set.imposed.push_back(residual);
  }
  if (!classification.essential.empty()) {
    set.dirichlet_projector = essential.projector(n_components);
    set.dirichlet_values = essential.shortest_solution(n_components);
  }

  LinearConditions<Expr> natural;
  for (const int index : classification.natural) {
    natural.add({rows[index].as_flux.direction, rows[index].as_flux.value});
    set.imposed.push_back(rows[index].residual);
  }
  set.flux = natural.shortest_solution(n_components);
  set.n_essential = count(classification.essential);
  set.n_natural = count(classification.natural);

  for (const int index : classification.gauges)
    set.gauges.push_back(rows[index].residual);

  LinearConditions<Expr>::Row normal_flux;
  for (int c = 0; c < n_components; ++c)
    normal_flux.direction.push_back(form.orders[c] > 2 ? 0.0 : form.normal_flux(c));
  return natural.remainder(essential.remainder(normal_flux)).direction;
}

/// A test on both the time and the position has no instants at which it switches, so it gets more samples. A
/// shorter span escapes.
std::vector<double> times_to_check(const Exprs& residuals, const TimeSpan& span) {
  constexpr int n_further_times = 64;
  std::vector<double> times = problem::sample_times(residuals, span);
  const auto may_switch = [](Expr residual) {
    const Expr weight = weight_of_condition(residual);
    return residual.has(uses::branch) && weight.has(uses::time) && weight.has(uses::position);
  };
  if (std::ranges::any_of(residuals, may_switch))
    for (int k = 0; k < n_further_times; ++k)
      times.push_back(span.at((k + 0.5) / n_further_times));
  return times;
}

class BoundaryBuilder {
public:
  BoundaryBuilder(const problem::Problem& problem, const DivergenceForm& form, Doubles doubles)
      : problem_(problem), form_(form), doubles_(doubles), boundary_(boundary_without_sets(problem)) {
    Exprs residuals;
    for (const problem::Condition& condition : problem.conditions.all)
      append(residuals, condition.residual);
    if (problem.evolution)
      sample_times_ = times_to_check(residuals, problem.evolution->span);
  }

  Boundary build() {
    const std::vector<Exprs> weights = varying_weights(problem_);
    // An input face may be split into several coarse faces. It is classified on the first.
    std::map<int, mesh::MappedPoints> classified_at;
    for (const mesh::Subface& face : mesh::boundary_faces(problem_.coarse_mesh)) {
      const int input_face = mesh::input_face_of(problem_.coarse_mesh, face);
      const std::vector<int>& conditions = problem_.conditions.on_face[input_face];
      int& set = boundary_.set_of_face[input_face];
      if (set == no_set) {
        mesh::MappedPoints point =
            with_clean_normals(mesh::mapped_quadrature(problem_.coarse_mesh, face, off_centre()));
        if (!sample_times_.empty())
          point.times = {sample_times_.front()};
        classified_at.emplace(input_face, point);
        set = find_or_add_set(classified_at.at(input_face), conditions);
      }
      for (const int index : conditions) {
        check_gives_values_on_whole_face(problem_, problem_.conditions.all[index],
                                         boundary_.condition_sets[set], face,
                                         classified_at.at(input_face).time(0));
        const auto check_at = [&](const mesh::MappedPoints& point) {
          check_holds_on_whole_face(problem_, problem_.conditions.all[index], weights[index], point, face,
                                    sets_with_free_flux_.contains(set));
        };
        if (any_has(weights[index], uses::time))
          for (const double time : sample_times_)
            check_at(mesh::at_time(classified_at.at(input_face), time));
        else if (!weights[index].empty())
          check_at(classified_at.at(input_face));
      }
    }
    for (const auto& [text, condition] : implied_conditions_)
      describe_implied_condition(text, condition);
    return boundary_;
  }

private:
  int find_or_add_set(const mesh::MappedPoints& point, const std::vector<int>& conditions) {
    const ConditionClassifier& classifier =
        classifiers_.try_emplace(conditions, problem_, form_, conditions).first->second;
    const Classification classification = classifier.classify(point, doubles_);
    for (const double time : sample_times_)
      check_same_kind(classification, classifier.classify(mesh::at_time(point, time)), conditions);
    const auto [entry, is_new] =
        set_indices_.try_emplace({conditions, classification}, count(boundary_.condition_sets));
    if (is_new)
      boundary_.condition_sets.push_back(make_set(conditions, classifier.rows(), classification));
    if (classification.has_free_flux)
      sets_with_free_flux_.insert(entry->second);
    return entry->second;
  }

  void check_same_kind(const Classification& a, const Classification& b,
                       const std::vector<int>& conditions) const {
    if (std::ranges::is_permutation(a.essential, b.essential) &&
        std::ranges::is_permutation(a.natural, b.natural))
      return;
    for (const int index : conditions)
      if (any_has(problem_.conditions.all[index].residual, uses::time))
        fail_in(
            problem_.conditions.all[index].source,
            "this condition gives a value at some times, and a flux or nothing at others. Keep to one kind, "
            "such as a Robin condition whose coefficient changes.");
  }

  BoundaryConditions make_set(const std::vector<int>& conditions, const std::vector<ConditionRow>& rows,
                              const Classification& classification) {
    BoundaryConditions set = measured_set(problem_, conditions);
    const Exprs free_flux = impose(rows, classification, form_, set);
    if (classification.has_free_flux) {
      set.measured.emplace_back(find_or_add_implied_condition(zero_flux), free_flux);
      append(set.imposed, free_flux);
    }
    if (std::ranges::any_of(classification.natural, [&](int index) { return !rows[index].condition; })) {
      Exprs outflow_residuals;
      for (const ConditionRow& row : rows)
        if (!row.condition)
          outflow_residuals.push_back(row.residual);
      set.measured.emplace_back(find_or_add_implied_condition(outflow), outflow_residuals);
    }
    for (const HigherOrderRows& chosen : classification.higher_order)
      add_higher_order(rows, chosen, set);
    const auto warn = [&](const std::vector<int>& indices, std::string_view reason) {
      for (const int index : indices)
        if (!problem_.conditions.all[rows[index].condition.value()].is_natural_of_form)
          warn_of_not_imposed(problem_.conditions.all[rows[index].condition.value()].source, reason);
    };
    warn(classification.overdetermined,
         form_.has(Role::multiplier)
             ? "together with the constraint, such as div(v) = 0, the other conditions leave no room for it"
             : "an equation of first order in space takes no condition on a derivative");
    warn(classification.surplus,
         "the conditions on the values and on derivatives across the face leave no room for it");
    boundary_.has_doubled_conditions = boundary_.has_doubled_conditions || !classification.doubled.empty();
    if (!classification.overdetermined.empty() || !classification.surplus.empty() ||
        !classification.doubled.empty())
      boundary_.has_unimposed_conditions = true;
    warn(classification.doubled, "the other conditions on that face leave no room for it");
    warn(classification.on_axis,
         "on an axis or at a pole, the solution need only be bounded, and its symmetry follows from that");
    return set;
  }

  void add_higher_order(const std::vector<ConditionRow>& rows, const HigherOrderRows& chosen,
                        BoundaryConditions& set) {
    const auto residual_of = [&](const std::optional<int>& row) -> std::optional<Expr> {
      if (!row)
        return std::nullopt;
      set.imposed.push_back(rows[*row].residual);
      return rows[*row].residual;
    };
    const auto imply = [&](std::string_view text, Expr residual) {
      const int condition = find_or_add_implied_condition(text);
      if (std::ranges::count(set.measured, condition, &std::pair<int, Exprs>::first) == 0)
        set.measured.emplace_back(condition, Exprs());
      std::ranges::find(set.measured, condition, &std::pair<int, Exprs>::first)->second.push_back(residual);
      set.imposed.push_back(residual);
    };
    const int c = chosen.component;
    set.higher_order.push_back({c, chosen.has_value, residual_of(chosen.slope), residual_of(chosen.second),
                                residual_of(chosen.third)});
    if (const std::optional<Expr> residual = residual_of(chosen.tangential))
      set.higher_order.back().tangential_derivative =
          -at_zero_fields(*residual) / by_directional_derivative(*residual, c, 1, plane_tangent());
    const std::string on_corners =
        std::string("Where a free edge ends at a corner that has no support, the reference has no force on "
                    "that corner. ") +
        (problem_.typed_form
             ? "Of the residuals, only the dual norm would show such a force, and [exact] is not checked for "
               "it."
             : "The conditions do not say whether there is such a force, and no residual would show one.");
    if (form_.dim() > 1 && chosen.third && !chosen.slope && !contains(boundary_.warnings, on_corners))
      boundary_.warnings.push_back(on_corners);
    if (form_.orders[c] == 4 && !chosen.slope && !chosen.second)
      imply(zero_moment, form_.bending_moment(c));
    if (form_.orders[c] == 4 && !set.higher_order.back().is_held() && !chosen.third)
      imply(zero_shear, effective_shear_force(problem_, form_, c));
  }

  void warn_of_not_imposed(const SourceText& condition, std::string_view reason) {
    const std::string warning =
        fmt::format("{}: '{}' is measured but not wholly imposed: {}. The reference need not satisfy it.",
                    condition.place, condition.text, reason);
    append_new(boundary_.warnings, {warning});
  }

  int find_or_add_implied_condition(std::string_view text) {
    const auto [entry, is_new] = implied_conditions_.try_emplace(text, count(boundary_.conditions));
    if (is_new)
      boundary_.conditions.push_back({.source = {std::string(text), ""}, .part = "", .residual = {}});
    return entry->second;
  }

  /// Names the part on which it holds, and tells the user.
  void describe_implied_condition(std::string_view text, int condition) {
    std::vector<int> faces;
    for (int set = 0; set < count(boundary_.condition_sets); ++set)
      for (const auto& [index, residuals] : boundary_.condition_sets[set].measured)
        if (index == condition)
          append(faces, boundary_.input_faces_of(set));
    std::ranges::sort(faces);
    const std::string part = problem::describe_faces(faces, problem_.coarse_mesh.input);
    boundary_.conditions[condition].part = part;
    boundary_.has_missing_conditions = boundary_.has_missing_conditions || text != outflow;
    // These are natural conditions of a typed weak form, and so are meant.
    if (problem_.typed_form)
      return;
    if (text == zero_moment || text == zero_shear)
      boundary_.warnings.push_back(fmt::format(
          "An equation of order four takes two conditions, and one is missing on {}. There the reference has "
          "{}, and the network's counts as boundary misfit. In 2D and 3D, what that means depends on how the "
          "equation is written, so give both conditions of a plate.",
          part, text));
    else if (text == zero_flux)
      boundary_.warnings.push_back(
          fmt::format("No condition, or none for some component, holds on {}. There the reference has zero "
                      "flux, and the network's flux counts as boundary misfit.",
                      part));
    else
      boundary_.warnings.push_back(fmt::format(
          "On {} only the pressure is given. The reference has that pressure there, and {}.", part, text));
  }

  const problem::Problem& problem_;
  const DivergenceForm& form_;
  Doubles doubles_;
  Boundary boundary_;
  /// Empty without time. Conditions are classified at the first, and must be of that kind at all.
  std::vector<double> sample_times_;
  /// By the conditions that hold on a face.
  std::map<std::vector<int>, ConditionClassifier> classifiers_;
  /// Indices into the boundary's sets, by those conditions and their classification.
  std::map<std::pair<std::vector<int>, Classification>, int> set_indices_;
  std::set<int> sets_with_free_flux_;
  /// Indices into the boundary's conditions, by text.
  std::map<std::string_view, int> implied_conditions_;
};

} // namespace

Expr HigherOrderConditions::tangential_misfit() const {
  return dot(plane_tangent(), {field(component, {0}), field(component, {1})}) - tangential_derivative.value();
}

Expr weight_of_condition(Expr residual) {
  residual = expanded(residual);
  Expr weight;
  for (const Symbol& symbol : symbols_of({residual}, Symbol::Kind::field))
    weight = weight + call(Op::abs, derivative(residual, Expr(symbol)));
  return weight;
}

Exprs measured_rows(const BoundaryConditions& conditions) {
  Exprs rows;
  for (const auto& [index, residuals] : conditions.measured)
    append(rows, residuals);
  return rows;
}

std::optional<Exprs> Boundary::written_beside_zero_flux(int set) const {
  bool has_implied_flux = false;
  Exprs written;
  for (const auto& [index, residuals] : condition_sets[set].measured) {
    if (conditions[index].source.text == zero_flux)
      has_implied_flux = true;
    else if (!conditions[index].is_check)
      append(written, residuals);
  }
  if (!has_implied_flux)
    return std::nullopt;
  return written;
}

std::vector<int> Boundary::input_faces_of(int set) const {
  std::vector<int> faces;
  for (int face = 0; face < count(set_of_face); ++face)
    if (set_of_face[face] == set)
      faces.push_back(face);
  return faces;
}

std::vector<std::vector<mesh::Subface>> Boundary::faces_by_set(const mesh::CoarseMesh& coarse_mesh) const {
  std::vector<std::vector<mesh::Subface>> faces(condition_sets.size());
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh))
    faces[set_of(coarse_mesh, face)].push_back(face);
  return faces;
}

Boundary make_boundary(const problem::Problem& problem, const DivergenceForm& form) {
  Boundary boundary = BoundaryBuilder(problem, form, Doubles::measure).build();
  // Two conditions in one place and none in another are meant to make up for each other.
  if (boundary.has_missing_conditions && boundary.has_doubled_conditions)
    return BoundaryBuilder(problem, form, Doubles::refuse).build();
  return boundary;
}

Boundary make_measured_boundary(const problem::Problem& problem) {
  Boundary boundary = boundary_without_sets(problem);
  std::map<std::vector<int>, int> set_indices;
  for (int face = 0; face < count(boundary.set_of_face); ++face) {
    if (!problem.coarse_mesh.input.faces[face].on_boundary())
      continue;
    const std::vector<int>& conditions = problem.conditions.on_face[face];
    const auto [entry, is_new] = set_indices.try_emplace(conditions, count(boundary.condition_sets));
    if (is_new)
      boundary.condition_sets.push_back(measured_set(problem, conditions));
    boundary.set_of_face[face] = entry->second;
  }
  return boundary;
}

} // namespace pinncheck::forms
