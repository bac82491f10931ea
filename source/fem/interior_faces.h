#pragma once

// Faces between two active cells: finding them, and seeing the two cells of one as a single element.

#include "fem/shape_values.h"

namespace pinncheck::fem {

/// This rank's part of the interior faces, periodic ones included. `space` must have its ghost cells. Over
/// all ranks each face is listed once, and at a hanging node the faces are those of the smaller cells.
std::vector<InteriorFace> find_interior_faces(const mesh::CoarseMesh& coarse_mesh, const Space& space);

/// What an integrand needs at the quadrature points of a cell or a face.
struct LocalValues {
  ShapeValues shapes;
  Jets state;
};

/// Joins the two views of an interior face into the one that a `forms::CellPairIntegrand` takes: at the
/// cell's points, with the neighbour's blocks, components and DoFs after the cell's. `neighbour_data` holds
/// values at the neighbour's points, whose rows join the state.
LocalValues join_across_face(LocalValues cell, const LocalValues& neighbour, const Table& neighbour_data);

} // namespace pinncheck::fem
