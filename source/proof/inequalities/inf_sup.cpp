// Proof. Write p = p0 + p1, where p0 is the mean on each cell. First a field v0 matches the means.
//
// The bubble of a face is 6 s (1 - s) (1 - t) on either of its cells, where the unit coordinate s runs along
// the face and t = 0 on it. Times a constant unit vector, it has some flux L_F through the face, and none
// through any other. In unit coordinates, the gradients of a cell's four bubbles have the squared norm 5.2,
// the product 0.8 if they are opposite, and else 0. So their Gram matrix is at most 6 I, and the sum v0 of
// bubbles with the fluxes f_F has
//   |grad v0|^2 <= sum over F of 6 (D_T + D_T') f_F^2 / L_F^2.
// Among the fluxes whose sum out of each cell is the integral of p over it, the least right side is that of
// the potential flow on the graph. It is at most |p0|^2 / t.
//
// p - div v0 then has mean zero on each cell, and a norm of at most |p1| + sqrt(2) |grad v0|. It is the
// divergence of a field that vanishes on all faces. In all,
//   |grad v| <= |p1| / b + (1 + sqrt(2) / b) |p0| / sqrt(t).
// Cauchy and Schwarz finish the proof, as |p|^2 = |p0|^2 + |p1|^2.

#include "proof/inequalities/inf_sup.h"

#include "enclosure/unproven.h"
#include "expression/taylor_arithmetic.h"
#include "problem/enclose.h"
#include "proof/inequalities/plane_cells.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

namespace effort {
constexpr int geometry_order = 6;
} // namespace effort

/// A lower bound on L_F^2, for the best direction: that of the integral of the bubble times the normal. The
/// tangent is the normal times the element of length, turned by a right angle. In the model's variable the
/// bubble is 3 (1 - s^2) / 2.
double squared_bubble_flux(const enclosure::GeometryEncloser& encloser, const mesh::Subface& face) {
  const enclosure::EnclosedGeometry geometry = encloser(face);
  const TaylorModel s = TaylorModel::variable(Monomials::of(1, geometry.order), 0);
  const TaylorModel bubble = 1.5 * (1.0 - s * s);
  const enclosure::ModelVector& tangent = geometry.tangents[1 - face.face.axis()];
  return std::max(0.0, (square((bubble * tangent[0]).mean()) + square((bubble * tangent[1]).mean())).lower);
}

double constant_from_cells(const mesh::CoarseMesh& coarse_mesh, const enclosure::GeometryEncloser& encloser) {
  const std::vector<PlaneCell> cells = plane_cells(coarse_mesh, encloser);
  const Interval b = std::ranges::min(cells, {}, &PlaneCell::inf_sup).inf_sup;
  if (cells.size() == 1)
    return b.lower;
  std::vector<std::pair<int, int>> pattern;
  std::vector<Interval> values;
  for (const mesh::Subface& face : mesh::all_coarse_faces(coarse_mesh)) {
    const int cell = face.cell.coarse_cell;
    const int neighbour = coarse_mesh.cells[cell].neighbours[face.face.number];
    if (neighbour < cell)
      continue;
    const double conductance = (squared_bubble_flux(encloser, face) /
                                (6.0 * (Interval(cells[cell].distortion) + cells[neighbour].distortion)))
                                   .lower;
    append(pattern, {{cell, cell}, {neighbour, neighbour}, {neighbour, cell}});
    append(values, {conductance, conductance, -conductance});
  }
  // Larger masses only lower the eigenvalues.
  std::vector<double> areas(cells.size());
  std::ranges::transform(cells, areas.begin(), &PlaneCell::area);
  const std::optional<double> eigenvalue = least_weighted_eigenvalue(pattern, values, areas, 1);
  if (!eigenvalue)
    throw enclosure::Unproven(
        "the domain is not proven to be connected, so the pressure may have several constants");
  return (1.0 / sqrt(1.0 / square(b) + square(1.0 + sqrt(Interval(2)) / b) / *eigenvalue)).lower;
}

} // namespace

double divergence_inf_sup(const DivergenceSystem& system) {
  const mesh::CoarseMesh& coarse_mesh = system.coarse_mesh();
  if (system.dim() != 2 || !coarse_mesh.input.periods.empty())
    throw enclosure::Unproven(
        "the inf-sup constant of the divergence is known only in 2D, and without periodic parts");
  const enclosure::GeometryEncloser encloser(coarse_mesh, effort::geometry_order, system.mapping_error);
  const problem::IntervalPoint box = problem::bounding_box(coarse_mesh.input.nodes);
  const double of_domain = star_shaped_constant(encloser, mesh::boundary_faces(coarse_mesh),
                                                {box[0].middle(), box[1].middle(), 0});
  try {
    return std::max(of_domain, constant_from_cells(coarse_mesh, encloser));
  } catch (const enclosure::Unproven&) {
    if (!(of_domain > 0))
      throw;
  }
  return of_domain;
}

} // namespace pinncheck::proof
