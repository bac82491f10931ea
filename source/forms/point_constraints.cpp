#include "forms/point_constraints.h"

#include "expression/calculus.h"
#include "forms/walls.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// The affine functions that change no equation and no condition so far. Rigid motions are among these.
///
/// Such a function has, for each component, a value at the first vertex and a change over the domain's
/// diameter along each axis. Each sample of a linearised residual is one equation on those numbers.
class AffineModes {
public:
  explicit AffineModes(const Formulation& formulation)
      : formulation_(formulation), diameter_(mesh::diameter(formulation.coarse_mesh().input)) {
    const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
    const int dim = formulation.dim();
    for (const auto& [component, formula] : formulation.form.eliminated)
      for (const Expr& entry : with_partials({field(component)}, dim, 1))
        add(entry, {mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{}, gauss(1))});
    for (const Expr& equation : formulation.form.strong)
      add(equation, problem::sample_points(coarse_mesh, mesh::all_coarse_cells(coarse_mesh)));
    const std::vector<std::vector<mesh::Subface>> faces = formulation.boundary.faces_by_set(coarse_mesh);
    for (int set = 0; set < count(faces); ++set)
      for (const Expr& residual : formulation.boundary.condition_sets[set].imposed)
        add(residual, problem::sample_points(coarse_mesh, faces[set]));
    for (const mesh::Period& period : coarse_mesh.input.periods)
      for (int c = 0; c < formulation.components(); ++c) {
        Expr change;
        for (int axis = 0; axis < dim; ++axis)
          change = change + period.shift[axis] * field(c, {axis});
        add(change, {mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{}, gauss(1))});
      }
  }

  /// Returns whether the residual rules out a mode that was still free.
  bool add(Expr residual, const std::vector<mesh::MappedPoints>& samples) {
    // Relative to the terms of an equation. It allows for the normals of a mesh with few digits.
    constexpr double tolerance = 1e-5;
    const Exprs changes = changes_of(residual);
    Exprs rows = changes;
    Expr size;
    for (const Expr& change : changes)
      size = size + magnitude(change);
    rows.push_back(size);
    const Tape tape(rows);
    const int n_before = count(taken_.rows);
    for (const mesh::MappedPoints& points : samples) {
      const Table values = problem::evaluate(tape, points);
      for (int q = 0; q < points.size(); ++q) {
        LinearConditions<double>::Row row;
        for (int k = 0; k < count(changes); ++k)
          row.direction.push_back(values[k][q] / values[count(changes)][q]);
        const auto rest = taken_.remainder(row);
        if (LinearConditions<double>::inner(rest, rest) > tolerance * tolerance)
          taken_.add(row);
      }
    }
    return count(taken_.rows) > n_before;
  }

private:
  /// How a residual changes with each of the numbers.
  [[nodiscard]] Exprs changes_of(Expr residual) const {
    const Point& origin = formulation_.coarse_mesh().vertices[0];
    Exprs changes;
    for (int c = 0; c < formulation_.components(); ++c) {
      const Expr by_value = problem::at_generic_state(derivative(residual, field(c)));
      changes.push_back(by_value);
      for (int axis = 0; axis < formulation_.dim(); ++axis)
        changes.push_back((by_value * (coordinate(axis) - origin[axis]) +
                           problem::at_generic_state(derivative(residual, field(c, {axis})))) /
                          diameter_);
    }
    return changes;
  }

  const Formulation& formulation_;
  double diameter_;
  LinearConditions<double> taken_;
};

/// The first component whose value a residual gives, if it is affine in values alone.
std::optional<int> given_component(Expr residual) {
  if (residual.has(uses::field_derivative | uses::normal) || !is_affine(residual))
    return std::nullopt;
  for (const Symbol& symbol : symbols_of({residual}, Symbol::Kind::field))
    if (!derivative(residual, Expr(symbol)).is(0))
      return symbol.index;
  return std::nullopt;
}

/// About the force that moves a point of the body by 1.
Expr body_stiffness(const Formulation& formulation, int c) {
  const DivergenceForm& form = formulation.form;
  const Expr leading = form.orders[c] == 4 ? derivative(form.moment[c][0], field(c, {0, 0}))
                                           : derivative(form.flux[c][0], field(c, {0}));
  return problem::at_generic_state(leading) *
         std::pow(mesh::diameter(formulation.coarse_mesh().input), formulation.dim() - form.orders[c]);
}

/// In 2D, the length of the domain over its mean width, and else 1. The stiffness across a strip, which is
/// the resistance of a channel, grows with the cube of that.
double slenderness(const mesh::CoarseMesh& coarse_mesh) {
  if (coarse_mesh.dim() != 2)
    return 1;
  double area = 0;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh))
    area += mesh::mapped_quadrature(coarse_mesh, cell, gauss(1)).JxW[0];
  return std::pow(mesh::diameter(coarse_mesh.input), 2) / area;
}

class ConstraintFinder {
public:
  explicit ConstraintFinder(Formulation& formulation) : formulation_(formulation) {
    if (!formulation.problem.evolution)
      modes_.emplace(formulation);
  }

  void add(const problem::Condition& condition, const Point& at, bool is_on_period) {
    const auto is_its_anchor = [&](const PointConstraint& constraint) {
      return constraint.at == at && condition.residual == Exprs{constraint.residual} &&
             !constraint.source.text.empty();
    };
    if (condition.is_check || std::ranges::any_of(formulation_.point_constraints, is_its_anchor))
      return;
    const mesh::Location location = mesh::locate(formulation_.coarse_mesh(), {at})[0].value();
    bool is_imposed = true;
    for (const Expr& typed : condition.residual) {
      const Expr residual = expanded(with_eliminated(typed, formulation_.form.eliminated));
      const std::optional<int> component = given_component(residual);
      const auto use = component ? use_of(residual, *component, location, is_on_period) : std::nullopt;
      if (use)
        formulation_.point_constraints.push_back({*use, at, residual, component.value(), condition.source});
      is_imposed = is_imposed && use;
      if (use == PointConstraint::Use::support)
        warn(condition,
             "is imposed as a support: the reference has whatever point force is needed there to meet it");
    }
    if (!is_imposed)
      warn(condition,
           fmt::format("is measured but not wholly imposed: the {} fix the solution without it. The "
                       "reference need not satisfy it",
                       is_on_period ? "period and the other conditions" : "other conditions"));
    else if (is_on_period && formulation_.dim() > 1)
      warn(condition,
           "fixes a constant, and so is imposed at one point of that part. Elsewhere it is only measured");
  }

private:
  std::optional<PointConstraint::Use> use_of(Expr residual, int component, const mesh::Location& location,
                                             bool is_on_period) {
    const mesh::MappedPoints point =
        mesh::mapped_point(formulation_.coarse_mesh(), mesh::Subcell{location.coarse_cell}, location.unit);
    const bool fixes_a_mode = modes_ && modes_->add(residual, {point});
    const bool has_anchor = formulation_.find_constraint(component, PointConstraint::Use::anchor) != nullptr;
    if (formulation_.form.orders[component] == 4 && !is_on_period && !has_anchor) {
      if (is_held_at(formulation_, component, point.x[0]))
        return std::nullopt;
      return PointConstraint::Use::support;
    }
    const bool is_first = std::ranges::count(formulation_.point_constraints, component,
                                             &PointConstraint::component) == (has_anchor ? 1 : 0);
    const bool holds_one_component = symbols_of({residual}, Symbol::Kind::field).size() == 1;
    if (contains(formulation_.constant_null_space, component) && is_first && holds_one_component)
      return PointConstraint::Use::gauge;
    if (fixes_a_mode && formulation_.form.has_flux(component) && !has_anchor)
      return PointConstraint::Use::pin;
    return std::nullopt;
  }

  void warn(const problem::Condition& condition, const std::string& what) {
    const std::string warning = fmt::format("{}: '{}' on {} {}.", condition.source.place,
                                            condition.source.text, condition.part, what);
    append_new(formulation_.warnings, {warning});
  }

  Formulation& formulation_;
  /// With time, the initial values fix such modes.
  std::optional<AffineModes> modes_;
};

} // namespace

void add_point_constraints(Formulation& formulation) {
  const problem::Conditions& conditions = formulation.problem.conditions;
  if (conditions.at_points.empty() && conditions.on_periods.empty())
    return;
  ConstraintFinder finder(formulation);
  for (const problem::PointCondition& point : conditions.at_points)
    finder.add(point.condition, point.at, /*is_on_period=*/false);
  for (const problem::PeriodicCondition& on_period : conditions.on_periods)
    finder.add(on_period.condition, on_period.at, /*is_on_period=*/true);
  // A spring leaves the matrix no constant to ignore, and a rotation moves all components at once.
  const auto is_gauge = [](const PointConstraint& constraint) {
    return constraint.use == PointConstraint::Use::gauge;
  };
  const auto is_anchored = [&](const PointConstraint& constraint) {
    return formulation.find_constraint(constraint.component, PointConstraint::Use::anchor) != nullptr;
  };
  if (std::ranges::all_of(formulation.point_constraints, [&](const PointConstraint& constraint) {
        return is_gauge(constraint) || is_anchored(constraint);
      }))
    return;
  for (PointConstraint& constraint : formulation.point_constraints) {
    if (formulation.form.is_multiplier(constraint.component) || is_anchored(constraint))
      continue;
    if (is_gauge(constraint))
      constraint.use = PointConstraint::Use::pin;
    std::erase(formulation.constant_null_space, constraint.component);
  }
}

Expr support_stiffness(const Formulation& formulation, int component) {
  // A support then gives way by this fraction of a deflection, and the matrix keeps enough digits for defect
  // correction.
  constexpr double relative_stiffness = 1e12;
  return relative_stiffness * std::pow(slenderness(formulation.coarse_mesh()), 3) *
         body_stiffness(formulation, component);
}

PointIntegral spring_of(const PointConstraint& constraint, const Formulation& formulation) {
  const DivergenceForm& form = formulation.form;
  const Expr stiffness = constraint.use == PointConstraint::Use::pin
                             ? body_stiffness(formulation, constraint.component)
                             : support_stiffness(formulation, constraint.component);
  Exprs direction;
  for (int k = 0; k < form.components(); ++k)
    direction.push_back(derivative(constraint.residual, field(k)));
  return {stiffness * constraint.residual * source_integrand(direction) / dot(direction, direction),
          mesh::locate(formulation.coarse_mesh(), {constraint.at})[0].value()};
}

} // namespace pinncheck::forms
