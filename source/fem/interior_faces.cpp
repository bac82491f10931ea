#include "fem/interior_faces.h"

#include "fem/piecewise.h"
#include "forms/weak_form.h"
#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::fem {
namespace {

/// to[q] = from[matches[q]]
void copy_matched(const double* from, const std::vector<int>& matches, double* to) {
  std::ranges::transform(matches, to, [&](int match) { return from[match]; });
}

Jets reordered(const Jets& jets, const std::vector<int>& matches) {
  Jets result = jets;
  for (int row = 0; row < jets.table.rows(); ++row)
    copy_matched(jets.table[row], matches, result.table[row]);
  return result;
}

} // namespace

std::vector<InteriorFace> find_interior_faces(const mesh::CoarseMesh& coarse_mesh, const Space& space) {
  PINNCHECK_ASSERT(space.coupling == Coupling::cells_and_faces, "the space has no ghost cells");
  const ActiveCellIndex index(space.cells);
  std::vector<InteriorFace> faces;
  for (int cell = 0; cell < space.n_owned_cells; ++cell) {
    const std::vector<mesh::Subface> on_boundary = mesh::boundary_faces(coarse_mesh, space.cells[cell]);
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim())) {
      if (std::ranges::find(on_boundary, face, &mesh::Subface::face) != on_boundary.end())
        continue;
      const mesh::Subface here{space.cells[cell], face};
      const mesh::Subface beyond = mesh::neighbouring_face(coarse_mesh, here);
      const std::optional<int> neighbour = index.holding(beyond.cell);
      // If no active cell holds the subcell beyond, smaller ones lie there, and they list the face.
      if (!neighbour)
        continue;
      // Between equals, an order that all ranks agree on decides.
      const bool is_smaller = here.cell.size < space.cells[*neighbour].size;
      if (is_smaller || mesh::CellOrFace(here) < mesh::CellOrFace(beyond))
        faces.push_back({.cell = cell, .face = face, .neighbour = *neighbour});
    }
  }
  return faces;
}

LocalValues join_across_face(LocalValues cell, const LocalValues& neighbour, const Table& neighbour_data) {
  // The two cells may run along their common face in any directions.
  const std::vector<int> matches = mesh::matching_points(cell.shapes.points, neighbour.shapes.points);
  const int n_components = cell.shapes.blocks.back().block.end();
  const int n_dofs = cell.shapes.blocks.back().first_dof + cell.shapes.blocks.back().n_dofs;
  for (BlockShapes shapes : neighbour.shapes.blocks) {
    shapes.block.first += n_components;
    shapes.first_dof += n_dofs;
    shapes.jets = std::make_shared<const Jets>(reordered(*shapes.jets, matches));
    cell.shapes.blocks.push_back(shapes);
  }

  using forms::Side;
  const int n_data = std::max(cell.state.functions() - n_components, neighbour_data.rows());
  Jets state =
      Jets::zero(cell.state.variables, cell.state.order,
                 forms::pair_component(Side::cell, n_components + n_data, n_components), count(matches));
  const Jets beyond = reordered(neighbour.state, matches);
  for (int c = 0; c < cell.state.functions(); ++c) {
    std::copy(cell.state.row(c), cell.state.row(c + 1),
              state.row(forms::pair_component(Side::cell, c, n_components)));
    std::copy(beyond.row(c), beyond.row(c + 1),
              state.row(forms::pair_component(Side::neighbour, c, n_components)));
  }
  for (int k = 0; k < neighbour_data.rows(); ++k)
    copy_matched(neighbour_data[k], matches,
                 state.row(forms::pair_component(Side::neighbour_data, k, n_components)));
  return {std::move(cell.shapes), std::move(state)};
}

} // namespace pinncheck::fem
