#pragma once

// Shape functions at quadrature points: the part of deal.II's FEValues, on our own geometry.

#include "fem/space.h"
#include "mesh/locate.h"
#include "mesh/mapped_points.h"

#include <memory>

namespace pinncheck::fem {

/// The shape functions of one block on one cell, with their derivatives in space.
struct BlockShapes {
  forms::Block block;
  /// As in BlockElement.
  int first_dof = 0;
  int n_dofs = 0;
  /// Its functions are laid out as those of `BlockElement::basis`. Of an edge element's derivatives, only the
  /// curl is right.
  std::shared_ptr<const Jets> jets;

  /// At all points: one partial of one component, counted within the block, of one shape function.
  [[nodiscard]] const double* row(int shape, int component, int partial = 0) const {
    return jets->row(shape * block.size + component, partial);
  }
};

/// All shape functions of a cell, at the quadrature points of that cell or of a face.
struct ShapeValues {
  mesh::MappedPoints points;
  std::vector<BlockShapes> blocks;
  /// False if their derivatives are still those by the coordinates that make the active cell the unit cell.
  bool is_mapped = true;

  /// That of the highest derivatives.
  [[nodiscard]] int order() const { return blocks.front().jets->order; }
  /// The fields whose DoFs on this cell have `dof_values`.
  [[nodiscard]] Jets fields(const double* dof_values) const;
};

/// Evaluates the shape functions of a space with one quadrature. It tabulates them once on the unit cell, and
/// then only maps them. It may be used from several threads.
class ShapeTables {
public:
  /// Where they are tabulated.
  enum class On { cells, cells_and_faces };

  /// `order` is that of the highest derivatives. The mesh and the space must outlive this object.
  ShapeTables(const mesh::CoarseMesh& coarse_mesh, const Space& space, Quadrature quadrature, int order,
              On on);

  [[nodiscard]] ShapeValues on_cell(int cell) const;
  /// The same, but Lagrange elements of order 1 or less are not mapped. That is enough to assemble vectors,
  /// and far cheaper: only the sums over the shape functions are mapped.
  [[nodiscard]] ShapeValues on_cell_for_vectors(int cell) const;
  /// Faces must have been tabulated.
  [[nodiscard]] ShapeValues on_face(int cell, mesh::LocalFace face) const;
  /// Those of the neighbour on an interior face, which may be only a part of the neighbour's own face. The
  /// points are those that the face's cell has, in another order.
  [[nodiscard]] ShapeValues in_neighbour(const InteriorFace& face) const;
  /// At a point of the cell, with the weight 1.
  [[nodiscard]] ShapeValues at_point(int cell, const mesh::Location& location) const;

private:
  /// Derivatives on the unit cell, by block. Only the first of the blocks with one element has an entry.
  using UnitCellShapes = std::vector<std::shared_ptr<const Jets>>;

  [[nodiscard]] UnitCellShapes tabulate(const mesh::CellOrFace& where) const;
  /// `table` is null if the points have none.
  [[nodiscard]] ShapeValues mapped(int cell, mesh::MappedPoints points, const UnitCellShapes* table) const;
  [[nodiscard]] mesh::MappedPoints points_on(const mesh::CellOrFace& where) const;

  const mesh::CoarseMesh& coarse_mesh_;
  const Space& space_;
  Quadrature quadrature_;
  int order_;
  /// For each block, the first one with the same element. They share their shape values.
  std::vector<int> first_alike_;
  UnitCellShapes cell_table_;
  std::vector<UnitCellShapes> face_tables_;
};

/// The normal equations of an L2 projection onto the shape functions of one block.
struct LocalProjection {
  Table mass_matrix;
  std::vector<double> right_side;
};

/// Projects on a cell or a face. `values` has a row for each component of the block, and a column for each
/// point. On a face only the tangential part of a vector counts.
LocalProjection local_projection(const mesh::MappedPoints& points, const BlockShapes& shapes,
                                 const Table& values);

} // namespace pinncheck::fem
