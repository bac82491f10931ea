#include "evolution/posedness_watch.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "forms/first_order.h"
#include "problem/pointwise.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <cmath>

namespace pinncheck::evolution {
namespace {

/// Of the largest diffusivity or speed so far. The solution's own error may give less, where either should be
/// zero.
constexpr double clear_fraction = 0.01;

struct Sampled {
  mesh::MappedPoints points;
  Table values;
};

Sampled sample(const Tape& tape, const mesh::CoarseMesh& coarse_mesh, const mesh::CellOrFace& on,
               const fem::PiecewisePolynomial& fields, int cell, double time) {
  const mesh::MappedPoints points = mesh::at_time(mesh::mapped_quadrature(coarse_mesh, on, gauss(3)), time);
  return {points, problem::evaluate(tape, points, fields.on(cell, points, 1))};
}

} // namespace

PosednessWatch::PosednessWatch(const forms::Formulation& formulation) : formulation_(formulation) {
  for (const forms::PrincipalPart& part : forms::principal_parts(formulation))
    if (any_has(part.entries, uses::field))
      diffusions_.push_back({part, Tape(part.entries)});
  for (const int c : forms::first_order_components(formulation).transported) {
    const Expr inflow = forms::inflow_speed(formulation, c);
    if (!inflow.has(uses::field))
      continue;
    Exprs velocity;
    for (int axis = 0; axis < formulation.dim(); ++axis)
      velocity.push_back(derivative(inflow, normal(axis)));
    Flow flow{c, Tape({dot(velocity, velocity)})};
    for (const forms::BoundaryConditions& conditions : formulation.boundary.condition_sets) {
      const Exprs& projector = conditions.dirichlet_projector;
      flow.free_inflow.emplace_back(
          Exprs{projector.empty() ? inflow : (1.0 - projector[c * (formulation.components() + 1)]) * inflow});
    }
    flows_.push_back(flow);
  }
}

std::optional<std::string> PosednessWatch::check(Diffusion& diffusion, const fem::PiecewisePolynomial& fields,
                                                 double time) const {
  double lowest = 0;
  std::string place;
  for (int cell = 0; cell < count(fields.pieces); ++cell) {
    const auto [points, values] =
        sample(diffusion.entries, formulation_.coarse_mesh(), fields.active_cells[cell], fields, cell, time);
    for (int q = 0; q < points.size(); ++q) {
      const Interval spectrum = diffusion.part.spectrum_at(values, q, points.dim);
      diffusion.largest = std::max(diffusion.largest, spectrum.upper);
      if (spectrum.lower < lowest) {
        lowest = spectrum.lower;
        place = formulation_.problem.describe(points, q);
      }
    }
  }
  if (lowest < -clear_fraction * diffusion.largest)
    return diffusion.part.ill_posedness(formulation_.problem, place);
  return std::nullopt;
}

std::optional<std::string> PosednessWatch::check(Flow& flow, const fem::PiecewisePolynomial& fields,
                                                 double time) const {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  for (int cell = 0; cell < count(fields.pieces); ++cell) {
    const Table squares =
        sample(flow.squared_speed, coarse_mesh, fields.active_cells[cell], fields, cell, time).values;
    flow.largest_speed = std::fmax(flow.largest_speed, std::sqrt(*std::max_element(squares[0], squares[1])));
  }
  for (int cell = 0; cell < count(fields.pieces); ++cell)
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, fields.active_cells[cell])) {
      const auto [points, speeds] = sample(flow.free_inflow[formulation_.boundary.set_of(coarse_mesh, face)],
                                           coarse_mesh, face, fields, cell, time);
      for (int q = 0; q < points.size(); ++q)
        if (speeds[0][q] > clear_fraction * flow.largest_speed)
          return fmt::format("the flow has turned, and carries {} into the domain at {}, where no condition "
                             "gives its value. Add one there",
                             component_name(flow.component, formulation_.fields()),
                             formulation_.problem.describe(points, q));
    }
  return std::nullopt;
}

std::optional<forms::Horizon> PosednessWatch::look_at(const Step& step) {
  constexpr int n_instants = 4;
  if (diffusions_.empty() && flows_.empty())
    return std::nullopt;
  for (int k = 0; k < n_instants; ++k) {
    const double time = step.span.at((k + 1.0) / n_instants);
    const fem::PiecewisePolynomial fields = step.at(time, problem::max_time_order);
    std::optional<std::string> reason;
    for (Diffusion& diffusion : diffusions_)
      reason = reason ? reason : check(diffusion, fields, time);
    for (Flow& flow : flows_)
      reason = reason ? reason : check(flow, fields, time);
    if (reason)
      return forms::Horizon{step.span.at(1.0 * k / n_instants), *reason};
  }
  return std::nullopt;
}

} // namespace pinncheck::evolution
