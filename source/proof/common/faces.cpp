#include "proof/common/faces.h"

#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::proof {

bool is_on_boundary(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  return mesh::is_in_coarse_face(face) && coarse_mesh.cells[face.cell.coarse_cell].at_boundary(face.face);
}

enclosure::Prisms at_all_times(const problem::Problem& problem, const mesh::CellsOrFaces& subcells) {
  if (!problem.evolution)
    return enclosure::prisms_over(subcells);
  return enclosure::prisms_over(subcells, enclosure::Subspan{problem.evolution->span});
}

mesh::CellsOrFaces as_domain(const problem::Problem& problem, const std::vector<mesh::Subcell>& cells) {
  if (problem.variables().has_domain)
    return cells;
  for (const mesh::Subcell& cell : cells)
    for (const mesh::Subface& end : mesh::boundary_faces(problem.coarse_mesh, cell))
      if (!end.face.is_upper())
        return {end};
  return {};
}

const std::vector<int>& regions_of(const mesh::CoarseMesh& coarse_mesh, int coarse_cell) {
  return coarse_mesh.input.cells[coarse_mesh.cells[coarse_cell].input_cell].groups;
}

const std::vector<int>& regions_beyond(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  return regions_of(coarse_mesh, mesh::neighbouring_coarse_face(coarse_mesh, face).cell.coarse_cell);
}

std::vector<InteriorFace> interior_faces(const mesh::CoarseMesh& coarse_mesh,
                                         const std::vector<mesh::Subcell>& active_cells,
                                         const std::vector<double>& priorities) {
  PINNCHECK_ASSERT(priorities.size() == active_cells.size(), "{} priorities for {} cells", priorities.size(),
                   active_cells.size());
  // This holds for exactly one order of two cells, even if a priority is NaN. So no face is lost.
  const auto comes_first = [&](int a, int b) {
    if (active_cells[a].size != active_cells[b].size)
      return active_cells[a].size < active_cells[b].size;
    if (std::islessgreater(priorities[a], priorities[b]))
      return priorities[a] > priorities[b];
    return a < b;
  };
  const fem::ActiveCellIndex index(active_cells);
  std::vector<InteriorFace> faces;
  for (int cell = 0; cell < count(active_cells); ++cell)
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim())) {
      if (is_on_boundary(coarse_mesh, {active_cells[cell], face}))
        continue;
      const mesh::Subface beyond = mesh::neighbouring_face(coarse_mesh, {active_cells[cell], face});
      // No active cell holds the subcell beyond if the neighbours are smaller.
      const std::optional<int> neighbour = index.holding(beyond.cell);
      if (neighbour && comes_first(cell, *neighbour))
        faces.push_back({cell, face, *neighbour, beyond.face});
    }
  return faces;
}

} // namespace pinncheck::proof
