#include "reference/solvability.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "fem/wall_balance.h"
#include "forms/walls.h"
#include "problem/point_loads.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::reference {
namespace {

/// A compatibility defect below this fraction of the terms is put down to constants with few digits.
constexpr double negligible_defect = 2e-6;
/// One that comes from quadrature changes with the degree. A real one is at least this many times that
/// change.
constexpr double min_defect_over_change = 20;

struct BalanceScales {
  double volume = 0;
  /// The integral of the magnitudes of the sources and of the flux through the boundary, which must cancel.
  double terms = 0;
};

/// Collective. Those of one component's equation.
BalanceScales balance_scales(const forms::Formulation& formulation, const fem::PiecewisePolynomial& fields,
                             int component) {
  const Tape source({magnitude(formulation.form.source[component])});
  const Tape flux({call(Op::abs, formulation.form.normal_flux(component))});
  const int order = formulation.form.orders[component] > 2 ? 2 : 1;
  const Tape one({1.0});
  BalanceScales scales;
  // Each rank adds them, which a scale can bear.
  const std::vector<Point>& loaded = formulation.problem.loaded_points;
  for (int k = 0; k < count(loaded); ++k)
    scales.terms +=
        std::abs(fem::value_at(formulation.coarse_mesh(), fields,
                               problem::strength_in(formulation.form.point_loads[component], k), loaded[k]));
  for (int cell = 0; cell < count(fields.active_cells); ++cell) {
    const auto integral = [&](const Tape& integrand, const mesh::CellOrFace& domain) {
      // A scale needs one digit.
      const mesh::MappedPoints at = mesh::mapped_quadrature(formulation.coarse_mesh(), domain, gauss(3));
      const Table values = problem::evaluate(integrand, at, fields.on(cell, at, order));
      return std::inner_product(at.JxW.begin(), at.JxW.end(), values[0], 0.0);
    };
    for (const mesh::Subface& face :
         mesh::boundary_faces(formulation.coarse_mesh(), fields.active_cells[cell]))
      scales.terms += integral(flux, face);
    scales.terms += integral(source, fields.active_cells[cell]);
    scales.volume += integral(one, fields.active_cells[cell]);
  }
  return {.volume = parallel::sum(scales.volume), .terms = parallel::sum(scales.terms)};
}

} // namespace

ComputationError singular_problem(const forms::Formulation& formulation) {
  std::string cause = "A coefficient may lie at an eigenvalue (resonance), or a condition may be missing. "
                      "Eigenvalue problems are out of scope.";
  if (const int pieces = mesh::count_pieces(formulation.coarse_mesh().input); pieces > 1)
    cause = fmt::format("The mesh has {} separate pieces: give each a Dirichlet condition.", pieces);
  else if (!formulation.form.curl_components.empty())
    cause = "curl(curl(E)) does not see gradients: it needs a term such as c*E, with c at no eigenvalue.";
  else if (formulation.boundary.has_missing_conditions &&
           (formulation.form.has(forms::Role::multiplier) || formulation.form.highest_order() > 2))
    cause = "A part of the boundary lacks a condition, and the one that is implied there may fix too little. "
            "Write out all conditions, such as the pressure or the traction at an outlet, or two on each "
            "edge of a plate.";
  else if (!forms::components_with_walls(formulation).empty())
    cause = "The flow through a wall may not balance, so that the stream function is not single-valued.";
  else if (std::ranges::count(formulation.form.roles, forms::Role::primal) > 1)
    cause =
        "The conditions may leave a rigid motion free, a shift or a rotation: fix the displacement or the "
        "velocity on more of the boundary. Otherwise the conditions at an outlet may not fix the flow, or a "
        "coefficient may lie at an eigenvalue.";
  return ComputationError(
      fmt::format("{}: the problem is singular, or too nearly so: it has no unique solution to "
                  "compare with. {}",
                  formulation.problem.file.path.string(), cause));
}

void check_compatibility(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels) {
  const std::vector<int> components = formulation.singular_components();
  for (int k = 0; k < count(components); ++k) {
    const int component = components[k];
    const double defect = levels.back().compatibility_defects[k];
    const double change = std::abs(defect - levels[count(levels) - 2].compatibility_defects[k]);
    if (!(std::abs(defect) > min_defect_over_change * change))
      continue;
    const BalanceScales scales = balance_scales(formulation, levels.back().fields, component);
    const double total_defect = std::abs(defect) * scales.volume;
    if (scales.terms > 0 && total_defect > negligible_defect * scales.terms)
      throw ComputationError(
          fmt::format("{}: the problem is singular and has no solution. {} is fixed only up to a constant, "
                      "so the sources in its equation must balance what crosses the boundary; they miss by "
                      "{:.3g}. Correct the source or the boundary conditions, or give {}.",
                      formulation.problem.file.path.string(), component_name(component, formulation.fields()),
                      total_defect,
                      formulation.form.is_multiplier(component) ? "the flow an outlet"
                                                                : "its value on part of the boundary"));
  }
}

void check_walls(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels) {
  for (const int c : forms::components_with_walls(formulation)) {
    const fem::WallBalance latest = fem::wall_balance(formulation, levels.back().fields, c);
    const double change =
        std::abs(latest.defect - fem::wall_balance(formulation, levels[count(levels) - 2].fields, c).defect);
    // Where the walls are at rest, their speed is only the error of the method.
    const double scale = std::max(latest.speed, levels.back().amplitudes[c]);
    if (latest.defect > min_defect_over_change * change && latest.defect > negligible_defect * scale)
      throw ComputationError(fmt::format("{}: the problem has no solution: {}.",
                                         formulation.problem.file.path.string(),
                                         fem::describe_imbalance(formulation, c, latest.defect)));
  }
}

void check_pins(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels) {
  for (const forms::PointConstraint& pin : formulation.point_constraints) {
    if (pin.use != forms::PointConstraint::Use::pin)
      continue;
    const auto stretch_in = [&](const fem::Solution& level) {
      return fem::value_at(formulation.coarse_mesh(), level.fields, pin.misfit(), pin.at);
    };
    const double latest = stretch_in(levels.back());
    const double change = std::abs(latest - stretch_in(levels[count(levels) - 2]));
    if (std::abs(latest) > min_defect_over_change * change &&
        std::abs(latest) > negligible_defect * levels.back().amplitudes[pin.component])
      throw ComputationError(fmt::format(
          "{}: the problem has no solution. Only '{}' holds the body against a rigid motion, and a point can "
          "take no force. Make the loads balance, or give a Dirichlet condition on a part of the boundary.",
          pin.source.place, pin.source.text));
  }
}

} // namespace pinncheck::reference
