#include "proof/energy_constants.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/enclosed_geometry.h"
#include "expression/taylor_arithmetic.h"
#include "proof/coercivity_bound.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// A function that vanishes on the whole boundary extends by zero to the box round the domain.
double eigenvalue_of_box(const mesh::CoarseMesh& coarse_mesh) {
  Interval sum;
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis) {
    const Interval width =
        -Interval(enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), -coordinate(axis))
                      .value) -
        enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), coordinate(axis)).value;
    sum = sum + square(pi_interval() / width);
  }
  return sum.lower;
}

/// On the unit cube, the integral of v^2 over a side is at most that of v^2 + 2 |v| |dv/dt| over the cube.
/// Returns the largest factors, over the boxes, that mapping this puts on |v|^2 and on 2 |v| |grad v|.
std::array<double, 2> trace_factors(const mesh::CoarseMesh& coarse_mesh,
                                    const std::function<bool(const mesh::Subface&)>& counts) {
  const enclosure::GeometryEncloser encloser(coarse_mesh, 4);
  std::array<double, 2> largest{};
  for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh)) {
    std::array<Interval, 2> sums;
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim())) {
      const mesh::Subface side{box, face};
      if (!counts(side))
        continue;
      double volume = HUGE_VAL;
      double depth = 0;
      for (const mesh::Subcell& part : mesh::children(box, coarse_mesh.dim())) {
        const enclosure::EnclosedGeometry cube = encloser(part);
        const enclosure::ModelVector& across = cube.tangents[side.face.axis()];
        volume = std::min(volume, cube.stretch.range().lower);
        depth = std::max(depth, sqrt(enclosure::dot(across, across)).range().upper);
      }
      const Interval ratio =
          volume > 0 ? Interval(encloser(side).stretch.range().upper) / volume : Interval::whole();
      sums = {sums[0] + ratio, sums[1] + ratio * depth};
    }
    largest = {std::max(largest[0], sums[0].upper), std::max(largest[1], sums[1].upper)};
  }
  return largest;
}

} // namespace

EnergyConstants energy_constants(const forms::Formulation& formulation, const ScalarModel& model) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  EnergyConstants constants{enclosure::least_diffusion(coarse_mesh, model.diffusion)};
  const double sigma =
      enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), model.sigma).value;
  double beta = 0;
  ScalarModel cut = model;
  for (int rule = 0; rule < count(model.beta); ++rule)
    if (const std::optional<Expr>& own = model.beta[rule]) {
      beta = std::min(
          beta, enclosure::least_over(coarse_mesh, enclosure::faces_of_set(formulation, rule), *own).value);
      cut.beta[rule] = Expr::make(Op::max, {*own, 0.0});
    }
  // The form with beta cut off is at least `least` |v|^2.
  const double spread = model.has_natural_part() ? 0 : eigenvalue_of_box(coarse_mesh);
  double least = (Interval(constants.diffusion) * spread + sigma).lower;
  std::string evidence = model.has_natural_part() ? "intervals on every cell" : "the box round the domain";
  try {
    if (model.has_natural_part() || sigma < 0)
      if (const double found = prove_least_eigenvalue(formulation, cut); found > least)
        std::tie(least, evidence) =
            std::pair{found, "Crouzeix-Raviart elements and a Cholesky factorisation"};
  } catch (const enclosure::Unproven&) {
    if (!(least > 0))
      throw;
  }
  const Interval friedrichs = 1.0 / sqrt(Interval(least));
  const auto trace_over = [&](const std::function<bool(const mesh::Subface&)>& counts) {
    const auto [on_value, on_gradient] = trace_factors(coarse_mesh, counts);
    return sqrt(max(on_value * square(friedrichs) +
                        2.0 * (on_gradient * friedrichs) / sqrt(Interval(constants.diffusion)),
                    0.0));
  };
  const Interval trace = trace_over([&](const mesh::Subface& side) {
    return coarse_mesh.cells[side.cell.coarse_cell].neighbours[side.face.number] < 0 &&
           model.beta[formulation.boundary.set_of(coarse_mesh, side)];
  });
  constants.friedrichs = friedrichs.upper;
  constants.trace = trace.upper;
  constants.coercivity = (1.0 / (1.0 - std::min(sigma, 0.0) / Interval(least)) + beta * square(trace)).lower;
  if (!(constants.coercivity > 0))
    throw enclosure::Unproven(
        "the boundary term beta + dot(b, n)/2 is too negative for coercivity to be proven");
  // In 1D the same bound holds at any point of a cell.
  if (coarse_mesh.dim() == 1)
    constants.embedding = trace_over([](const mesh::Subface& side) { return side.face.number == 0; }).upper;
  constants.hypotheses = {
      {formulation.is_linear ? "the problem is linear and scalar"
                             : "the problem is scalar, and its nonlinear term rises with the solution",
       "the equations"},
      {fmt::format("the diffusion is at least about {:.3g}", constants.diffusion), "intervals on every cell"},
      {fmt::format("the operator is coercive: its least eigenvalue is at least about {:.3g}", least),
       evidence}};
  return constants;
}

} // namespace pinncheck::proof
