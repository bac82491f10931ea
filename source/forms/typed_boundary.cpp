// With the cell integrand S v + dot(F, grad v) + M : grad(grad v), integration by parts leaves on the
// boundary
//
//   dot(F, n) v   where M = 0,   and else   -Q v + M_nn v_n,
//
// with Kirchhoff's shear force Q. The form's own terms there add g v + dot(G, grad v). The factor of each of
// v and v_n must vanish, unless an essential condition makes that vanish itself.

#include "forms/typed_boundary.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "expression/test_functions.h"
#include "forms/higher_order_conditions.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

using problem::Problem;

/// The entries of M for one component, row by row. It is empty if they are all zero.
Exprs moment_of(const Problem& problem, int component) {
  Exprs moment;
  for (int i = 0; i < problem.dim(); ++i)
    for (int j = 0; j < problem.dim(); ++j)
      moment.push_back(problem::moment_entry(problem.typed_form.value().in_cells, component, i, j));
  return std::ranges::all_of(moment, [](Expr entry) { return entry.is(0); }) ? Exprs() : moment;
}

/// The factors of the gradient of one test function.
Exprs gradient_factors(Expr integrand, int component, int dim) {
  Exprs factors;
  for (int axis = 0; axis < dim; ++axis)
    factors.push_back(derivative(integrand, test_function(component, {axis})));
  return factors;
}

/// The residuals of the written conditions on one face, apart from the checks.
struct WrittenRows {
  Exprs values;
  std::vector<SourceText> sources;
  Exprs slopes;
  /// For each of `values`: its coefficients, and then its right side.
  Tape coefficients;
};

WrittenRows written_rows(const Problem& problem, const std::vector<int>& conditions) {
  const auto is_slope_of_plate = [&](const Symbol& symbol) {
    return symbol.partial.empty() || (count(symbol.partial) == 1 && symbol.partial[0] < problem.dim() &&
                                      !moment_of(problem, symbol.index).empty());
  };
  WrittenRows rows;
  Exprs coefficients;
  for (const int index : conditions) {
    const problem::Condition& condition = problem.conditions.all[index];
    for (const Expr& residual : condition.is_check ? Exprs() : condition.residual) {
      if (!is_affine(residual) ||
          !std::ranges::all_of(symbols_of({residual}, Symbol::Kind::field), is_slope_of_plate))
        fail_in(condition.source,
                "in a file with a 'form', each condition is essential: it must be linear and give a value, "
                "or a slope if the form is of order four. Neumann and Robin conditions are natural. Write a "
                "natural one as a term, such as form = \"2*u*test(u)\" or load = \"g*test(u)\".");
      if (residual.has(uses::field_derivative)) {
        rows.slopes.push_back(residual);
        continue;
      }
      rows.values.push_back(residual);
      rows.sources.push_back(condition.source);
      for (int c = 0; c < problem.components(); ++c)
        coefficients.push_back(derivative(residual, field(c)));
      coefficients.push_back(-at_zero_fields(residual));
    }
  }
  rows.coefficients = Tape(coefficients);
  return rows;
}

/// The indices of those of `rows.values` that span them all at one point, by Gram-Schmidt with pivoting.
std::vector<int> independent_rows(const WrittenRows& rows, int n_components,
                                  const mesh::MappedPoints& point) {
  // Directions this close count as the same. A mesh's normals are seldom more accurate.
  constexpr double same_direction = 1e-7;
  using Conditions = LinearConditions<double>;
  const Table table = problem::evaluate(rows.coefficients, point);
  std::vector<Conditions::Row> open;
  double largest = 0;
  double largest_value = 0;
  for (int k = 0; k < count(rows.values); ++k) {
    const double* first = table[k * (n_components + 1)];
    open.push_back({{first, first + n_components}, first[n_components]});
    largest = std::max(largest, Conditions::length(open.back()));
    largest_value = std::max(largest_value, std::abs(open.back().value));
  }
  Conditions taken;
  std::vector<int> chosen;
  const auto what_it_adds = [&](const Conditions::Row& row) {
    return Conditions::length(taken.remainder(row));
  };
  while (!open.empty()) {
    const auto best = std::ranges::max_element(open, {}, what_it_adds);
    if (!(what_it_adds(*best) >
          same_direction * std::max(Conditions::length(*best), same_direction * largest)))
      break;
    taken.add(*best);
    chosen.push_back(static_cast<int>(best - open.begin()));
  }
  for (int k = 0; k < count(open); ++k)
    if (std::abs(taken.remainder(open[k]).value) > same_direction * largest_value)
      fail_in(rows.sources[k], fmt::format("on the face at {}, this condition conflicts with another. Narrow "
                                           "'on' or 'where' so that one holds there.",
                                           describe(point.x[0], point.dim)));
  return chosen;
}

HeldFaces held_by(const WrittenRows& rows, const std::vector<int>& chosen, int n_components) {
  HeldFaces held{.input_faces = {}, .slopes = rows.slopes};
  if (chosen.empty())
    return held;
  LinearConditions<Expr> conditions;
  for (const int k : chosen) {
    const auto first = rows.coefficients.expressions().begin() + static_cast<long>(k) * (n_components + 1);
    conditions.add({{first, first + n_components}, first[n_components]});
  }
  held.projector = conditions.projector(n_components);
  held.values = conditions.shortest_solution(n_components);
  return held;
}

/// Faces with the same essential conditions, and the same terms of the form.
struct NaturalFaces {
  HeldFaces held;
  Expr integrand;

  [[nodiscard]] bool holds_value(int component) const {
    return !held.values.empty() && held.projector[component * (count(held.values) + 1)].is(1);
  }
  [[nodiscard]] bool holds_slope(int component) const {
    return std::ranges::any_of(symbols_of(held.slopes, Symbol::Kind::field), [&](const Symbol& symbol) {
      return symbol.index == component && !symbol.partial.empty();
    });
  }
};

std::vector<NaturalFaces> natural_faces(const Problem& problem) {
  std::vector<NaturalFaces> groups;
  for (const HeldFaces& held : essential_conditions_of(problem)) {
    const int first_group = count(groups);
    for (const int face : held.input_faces) {
      Expr integrand;
      for (const problem::BoundaryTerm& term : problem.conditions.weak_terms)
        if (std::ranges::binary_search(term.input_faces, face))
          integrand = integrand + term.integrand;
      auto group =
          std::ranges::find(groups.begin() + first_group, groups.end(), integrand, &NaturalFaces::integrand);
      if (group == groups.end())
        group = groups.insert(group, {{{}, held.projector, held.values, held.slopes}, integrand});
      group->held.input_faces.push_back(face);
    }
  }
  return groups;
}

std::vector<mesh::MappedPoints> samples_on(const Problem& problem, const std::vector<int>& input_faces) {
  return problem::sample_points(problem, mesh::boundary_faces_among(problem.coarse_mesh, input_faces));
}

/// The natural conditions of the components without a moment, in the directions that are not held.
Exprs flux_conditions(const Problem& problem, const NaturalFaces& faces) {
  const int n = problem.components();
  Exprs fluxes(n);
  for (int c = 0; c < n; ++c)
    if (moment_of(problem, c).empty())
      fluxes[c] = dot(gradient_factors(problem.typed_form.value().in_cells, c, problem.dim()),
                      normal_vector(problem.dim())) +
                  derivative(faces.integrand, test_function(c));
  Exprs rows = fluxes;
  for (int c = 0; c < n && !faces.held.projector.empty(); ++c) {
    rows[c] = 0.0;
    for (int k = 0; k < n; ++k)
      rows[c] = rows[c] + ((k == c ? 1.0 : 0.0) - faces.held.projector[c * n + k]) * fluxes[k];
  }
  // At an outflow, the term on the boundary cancels the flux.
  const std::vector<mesh::MappedPoints> samples = samples_on(problem, faces.held.input_faces);
  std::erase_if(
      rows, [&](Expr row) { return row.is(0) || (row.has(uses::field) && problem::vanishes(row, samples)); });
  return rows;
}

/// Those of the components with a moment, where the form has a term for them.
Exprs plate_conditions(const Problem& problem, const NaturalFaces& faces) {
  DivergenceForm form;
  for (int c = 0; c < problem.components(); ++c) {
    form.flux.push_back(gradient_factors(problem.typed_form.value().in_cells, c, problem.dim()));
    form.moment.push_back(moment_of(problem, c));
  }
  Exprs rows;
  for (int c = 0; c < problem.components(); ++c) {
    if (form.moment[c].empty())
      continue;
    const Expr force = derivative(faces.integrand, test_function(c));
    const Expr moment =
        dot(gradient_factors(faces.integrand, c, problem.dim()), normal_vector(problem.dim()));
    if (!moment.is(0) && !faces.holds_slope(c))
      rows.push_back(form.bending_moment(c) + moment);
    if (!force.is(0) && !faces.holds_value(c))
      rows.push_back(force - effective_shear_force(problem, form, c));
  }
  return rows;
}

/// Whether a term on the boundary holds no derivative of a test function but a plate's normal one.
bool has_plain_test_functions(const Problem& problem, const problem::BoundaryTerm& term) {
  const Exprs n = normal_vector(problem.dim());
  return std::ranges::all_of(
      symbols_of({term.integrand}, Symbol::Kind::test_function), [&](const Symbol& symbol) {
        if (symbol.partial.empty())
          return true;
        if (count(symbol.partial) > 1 || moment_of(problem, symbol.index).empty())
          return false;
        const Exprs factors = gradient_factors(term.integrand, symbol.index, problem.dim());
        return problem::vanishes(dot(factors, factors) - dot(factors, n) * dot(factors, n),
                                 samples_on(problem, term.input_faces));
      });
}

} // namespace

std::vector<HeldFaces> essential_conditions_of(const Problem& problem) {
  const double time = problem.evolution ? problem.evolution->span.at(off_centre().nodes[0]) : 0;
  std::map<std::vector<int>, WrittenRows> rows_by_conditions;
  std::map<std::pair<std::vector<int>, std::vector<int>>, HeldFaces> groups;
  std::set<int> seen;
  for (const mesh::Subface& face : mesh::boundary_faces(problem.coarse_mesh)) {
    const int input_face = mesh::input_face_of(problem.coarse_mesh, face);
    if (!seen.insert(input_face).second)
      continue;
    std::vector<int> conditions = problem.conditions.on_face[input_face];
    std::erase_if(conditions, [&](int index) { return problem.conditions.all[index].is_natural_of_form; });
    if (!rows_by_conditions.contains(conditions))
      rows_by_conditions[conditions] = written_rows(problem, conditions);
    const WrittenRows& rows = rows_by_conditions.at(conditions);
    const std::vector<int> chosen = independent_rows(
        rows, problem.components(),
        mesh::at_time(mesh::mapped_quadrature(problem.coarse_mesh, face, off_centre()), time));
    if (!groups.contains({conditions, chosen}))
      groups[{conditions, chosen}] = held_by(rows, chosen, problem.components());
    groups.at({conditions, chosen}).input_faces.push_back(input_face);
  }
  std::vector<HeldFaces> all;
  for (auto& [key, held] : groups) {
    std::ranges::sort(held.input_faces);
    all.push_back(held);
  }
  return all;
}

std::optional<std::string> why_no_strong_form(const Problem& problem) {
  if (!problem.typed_form)
    return std::nullopt;
  const std::string& place = problem.file.weak.form.value().place;
  if (depends_on_mesh(problem.typed_integrands()))
    return place + ": with h or interior faces this form is a finite element method, and has a meaning in "
                   "one space only. Use 'pinncheck coercivity --discrete P' for it. To solve or to check a "
                   "network, leave those terms out, and give boundary values as conditions.";
  const auto refusal = [](const std::string& where, std::string_view reason) {
    return fmt::format("{}: this form has constants that 'pinncheck coercivity' can compute, but no strong "
                       "form to solve or to measure, since {}.",
                       where, reason);
  };
  for (int c = 0; c < problem.components(); ++c) {
    const Exprs moment = moment_of(problem, c);
    if (!moment.empty() && !any_has(moment, uses::field_hessian))
      return refusal(
          place,
          "second derivatives of a test function are not multiplied by those of a field. Integrate by parts");
    for (const Expr& flux : gradient_factors(problem.typed_form->in_cells, c, problem.dim()))
      if (!flux.has(uses::field) && !is_continuous_everywhere(flux))
        return refusal(place, "a load that jumps multiplies a derivative of a test function");
  }
  for (const problem::BoundaryTerm& term : problem.conditions.weak_terms)
    if (!has_plain_test_functions(problem, term))
      return refusal(term.source.place, "a term on the boundary differentiates a test function");
  for (const NaturalFaces& faces : natural_faces(problem))
    if (std::ranges::any_of(flux_conditions(problem, faces), [](Expr row) { return !row.has(uses::field); }))
      return refusal(place, "a load on the boundary acts on a field that has no flux there");
  return std::nullopt;
}

std::vector<std::string> idle_term_warnings(const Problem& problem) {
  const std::vector<NaturalFaces> groups = natural_faces(problem);
  std::vector<std::string> warnings;
  for (const problem::BoundaryTerm& term : problem.conditions.weak_terms) {
    const std::vector<Symbol> tests = symbols_of({term.integrand}, Symbol::Kind::test_function);
    const auto acts_on = [&](const NaturalFaces& faces) {
      const auto is_free = [&](const Symbol& test) {
        return !test.partial.empty() || !faces.holds_value(test.index);
      };
      const auto has_term = [&](int face) { return std::ranges::binary_search(term.input_faces, face); };
      return std::ranges::any_of(faces.held.input_faces, has_term) && std::ranges::any_of(tests, is_free);
    };
    if (!tests.empty() && std::ranges::none_of(groups, acts_on))
      warnings.push_back(
          term.source.place +
          ": this term has no effect, since a condition makes the test function zero on all its faces. If it "
          "is meant as a term over the domain, move it above the first table of the file.");
  }
  return warnings;
}

void add_natural_conditions(Problem& problem) {
  problem::Conditions& conditions = problem.conditions;
  if (std::ranges::any_of(conditions.all, &problem::Condition::is_natural_of_form))
    return;
  for (const NaturalFaces& faces : natural_faces(problem))
    for (const Exprs& rows : {flux_conditions(problem, faces), plate_conditions(problem, faces)}) {
      if (rows.empty())
        continue;
      for (const int face : faces.held.input_faces)
        conditions.on_face[face].push_back(count(conditions.all));
      conditions.all.push_back(
          {.source = {"the natural condition", problem.file.weak.form.value().place},
           .part = problem::describe_faces(faces.held.input_faces, problem.coarse_mesh.input),
           .residual = rows,
           .is_natural_of_form = true});
    }
}

} // namespace pinncheck::forms
