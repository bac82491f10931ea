#include "proof/dirichlet_continuity.h"

#include "expression/continuity.h"
#include "proof/faces.h"
#include "proof/scalar_model.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace assumed {
/// ASSUMPTION: formulas that agree to this fraction of the solution's size where they meet are continuous.
/// No bound can take its place. In double precision sin(pi) is 1.2e-16, so `u = sin(pi*x)` beside `u = 0`
/// does jump, and the problem as it was read has no solution in H1; the proofs are about the one that was
/// meant. The value lies well above the 2e-14 to which points are enclosed, to leave room for steep formulas.
constexpr double max_relative_jump = 1e-10;
} // namespace assumed

namespace effort {
/// The highest order, as the difference must be resolved to ten digits.
constexpr int taylor_order = 8;
/// In unit coordinates. An edge is halved ten times at most; then the check fails.
constexpr double min_half_length = 0x1p-10;
} // namespace effort

/// A vertex or an edge of a Dirichlet face.
struct Subentity {
  int coarse_cell = 0;
  enclosure::Frame frame;
  int condition_set = 0;
};

/// Those of all Dirichlet faces, by the numbers of their two ends in rising order. A vertex is both its ends.
std::map<std::pair<int, int>, std::vector<Subentity>>
dirichlet_subentities(const forms::Formulation& formulation) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const int dim = coarse_mesh.dim();
  std::map<std::pair<int, int>, std::vector<Subentity>> subentities;
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh)) {
    if (!is_dirichlet(conditions_on(formulation, face)))
      continue;
    const int cell = face.cell.coarse_cell;
    const std::array<int, 8>& vertices = coarse_mesh.cells[cell].vertices;
    std::vector<std::pair<int, int>> ends;
    for (int vertex = 0; vertex < 1 << dim; ++vertex)
      if (face.face.has_vertex(vertex))
        ends.emplace_back(vertex, vertex);
    // Below 3D, faces meet in vertices only.
    if (dim == 3)
      append(ends, mesh::edges_of(face.face));
    for (const auto& [from, to] : ends)
      subentities[std::minmax(vertices[from], vertices[to])].push_back(
          {cell, enclosure::frame_between(from, to), formulation.boundary.set_of(coarse_mesh, face)});
  }
  return subentities;
}

/// Whether the one row of `rows` is proven to be at most `limit` in size, on a vertex or a part of an edge.
bool stays_below(const enclosure::GeometryEncloser& encloser, int coarse_cell, const enclosure::Frame& frame,
                 const enclosure::Enclosing& rows, double limit) {
  const enclosure::EnclosedGeometry geometry = encloser(coarse_cell, frame);
  const Interval supremum = enclosure::supremum_on(geometry, rows(geometry), 0, 1);
  if (supremum.upper <= limit)
    return true;
  if (supremum.lower > limit || length(frame.half) < effort::min_half_length)
    return false;
  const Point half = 0.5 * frame.half;
  return stays_below(encloser, coarse_cell, {frame.centre - half, half}, rows, limit) &&
         stays_below(encloser, coarse_cell, {frame.centre + half, half}, rows, limit);
}

void check_each_formula(const forms::Formulation& formulation) {
  // In 1D each face is a point. Otherwise the normal turns at each corner.
  for (const forms::BoundaryConditions& conditions : formulation.boundary.condition_sets)
    if (is_dirichlet(conditions) && formulation.dim() > 1 &&
        (!is_continuous(dirichlet_value(conditions)) || dirichlet_value(conditions).has(uses::normal)))
      throw enclosure::Unproven("the values on the boundary may jump");
}

} // namespace

enclosure::Hypothesis check_dirichlet_continuity(const forms::Formulation& formulation,
                                                 double solution_scale) {
  check_each_formula(formulation);
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const std::vector<forms::BoundaryConditions>& sets = formulation.boundary.condition_sets;
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const forms::BoundaryConditions& conditions : sets)
    formulas.emplace_back(problem::Ansatz{}, conditions.dirichlet_values);
  const enclosure::GeometryEncloser encloser(coarse_mesh, effort::taylor_order);
  std::string evidence = "their formulas";
  for (const auto& [ends, copies] : dirichlet_subentities(formulation)) {
    const Subentity& first = copies[0];
    for (const Subentity& other : copies) {
      const Expr value = dirichlet_value(sets[other.condition_set]);
      if (value == dirichlet_value(sets[first.condition_set]) && !value.has(uses::region))
        continue;
      const auto difference = [&](const enclosure::EnclosedGeometry& geometry) {
        enclosure::EnclosedGeometry in_other = geometry;
        in_other.regions = &regions_of(coarse_mesh, other.coarse_cell);
        return enclosure::difference(formulas[first.condition_set](geometry),
                                     formulas[other.condition_set](in_other));
      };
      if (!stays_below(encloser, first.coarse_cell, first.frame, difference,
                       assumed::max_relative_jump * solution_scale))
        throw enclosure::Unproven(
            fmt::format("the values on the boundary jump near {}, so the solution has no finite energy",
                        describe(coarse_mesh.vertices[ends.first], coarse_mesh.dim())));
      evidence = fmt::format(
          "where formulas meet, they agree to {:g} of the solution's size; that is taken as rounding",
          assumed::max_relative_jump);
    }
  }
  return {"the values on the boundary are continuous", evidence};
}

} // namespace pinncheck::proof
