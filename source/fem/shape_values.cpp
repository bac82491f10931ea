#include "fem/shape_values.h"

#include "numerics/dense.h"
#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::fem {
namespace {

/// The covariant Piola map v = J^-T v_unit of the vectors in `jets`, on a cell of `cell_size`. Their
/// derivatives are mapped with J held fixed. The term that this leaves out is symmetric, so the curl is
/// exact.
Jets covariant_piola(const Jets& jets, const mesh::MappedPoints& points, double cell_size) {
  const int dim = points.dim;
  Jets result = Jets::zero(dim, jets.order, jets.functions(), points.size());
  for (int function = 0; function < jets.functions(); ++function) {
    const int axis = function % dim;
    for (int unit_axis = 0; unit_axis < dim; ++unit_axis)
      for (int partial = 0; partial < jets.partials(); ++partial) {
        const double* from = jets.row(function - axis + unit_axis, partial);
        const double* inverse_jacobian = points.inverse_jacobian[unit_axis * dim + axis];
        double* to = result.row(function, partial);
        for (int q = 0; q < points.size(); ++q)
          to[q] += from[q] * inverse_jacobian[q] / cell_size;
      }
  }
  return result;
}

/// An eliminated block has no shape functions.
Jets shapes_on(const Grid& grid, const Polynomial& basis, int order) {
  if (basis.coefficients.rows() > 0)
    return evaluate(basis, grid, order);
  int n_points = 1;
  for (int axis = 0; axis < basis.dim; ++axis)
    n_points *= count(grid.at(axis));
  return Jets::zero(basis.dim, order, 0, n_points);
}

} // namespace

Jets ShapeValues::fields(const double* dof_values) const {
  Jets sum = Jets::zero(points.dim, order(), blocks.back().block.end(), points.size());
  for (const BlockShapes& shapes : blocks) {
    // All components and partials of a shape function lie together, as do those of the block's fields.
    const int n_values = shapes.block.size * sum.partials() * sum.points();
    double* to = sum.row(shapes.block.first);
    for (int i = 0; i < shapes.n_dofs; ++i) {
      const double coefficient = dof_values[shapes.first_dof + i];
      if (coefficient == 0)
        continue;
      const double* from = shapes.row(i, 0);
      for (int k = 0; k < n_values; ++k)
        to[k] += coefficient * from[k];
    }
  }
  return is_mapped ? sum : mesh::to_physical(sum, points, points.on.cell.size);
}

ShapeTables::ShapeTables(const mesh::CoarseMesh& coarse_mesh, const Space& space, Quadrature quadrature,
                         int order, On on)
    : coarse_mesh_(coarse_mesh), space_(space), quadrature_(std::move(quadrature)), order_(order) {
  for (const BlockElement& element : space.elements) {
    const auto alike = std::ranges::find(space.elements, element.block.role,
                                         [](const BlockElement& other) { return other.block.role; });
    first_alike_.push_back(static_cast<int>(alike - space.elements.begin()));
  }
  const mesh::Subcell unit_cell;
  cell_table_ = tabulate(unit_cell);
  if (on == On::cells_and_faces)
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim()))
      face_tables_.push_back(tabulate({unit_cell, face}));
}

ShapeTables::UnitCellShapes ShapeTables::tabulate(const mesh::CellOrFace& where) const {
  const Grid grid = mesh::grid_on(where, coarse_mesh_.dim(), quadrature_.nodes);
  UnitCellShapes table(space_.elements.size());
  for (int b = 0; b < count(table); ++b)
    if (first_alike_[b] == b && !space_.elements[b].basis_on_cell)
      table[b] = std::make_shared<const Jets>(shapes_on(grid, space_.elements[b].basis, order_));
  return table;
}

ShapeValues ShapeTables::on_cell(int cell) const {
  return mapped(cell, points_on(space_.cells[cell]), &cell_table_);
}

ShapeValues ShapeTables::on_cell_for_vectors(int cell) const {
  const auto is_edge_element = [](const BlockElement& element) {
    return element.block.role == forms::Role::edge;
  };
  if (order_ > 1 || std::ranges::any_of(space_.elements, is_edge_element))
    return on_cell(cell);
  ShapeValues shapes{.points = mesh::mapped_quadrature(coarse_mesh_, space_.cells[cell], quadrature_),
                     .blocks = {},
                     .is_mapped = false};
  for (int b = 0; b < count(space_.elements); ++b) {
    const BlockElement& element = space_.elements[b];
    shapes.blocks.push_back({element.block, element.first_dof, element.n_dofs, cell_table_[first_alike_[b]]});
  }
  return shapes;
}

ShapeValues ShapeTables::on_face(int cell, mesh::LocalFace face) const {
  PINNCHECK_ASSERT(face.number < count(face_tables_), "face {} was not tabulated", face.number);
  return mapped(cell, points_on({space_.cells[cell], face}), &face_tables_[face.number]);
}

ShapeValues ShapeTables::in_neighbour(const InteriorFace& face) const {
  const mesh::Subface beyond = mesh::neighbouring_face(coarse_mesh_, {space_.cells[face.cell], face.face});
  const double size_ratio = space_.cells[face.neighbour].size / beyond.cell.size;
  if (size_ratio == 1)
    return on_face(face.neighbour, beyond.face);
  ShapeValues shapes = mapped(face.neighbour, points_on(beyond), nullptr);
  shapes.points.longest_edge *= size_ratio;
  return shapes;
}

ShapeValues ShapeTables::at_point(int cell, const mesh::Location& location) const {
  mesh::MappedPoints point = mesh::mapped_point(coarse_mesh_, space_.cells[cell], location.unit, order_);
  point.JxW = {1};
  return mapped(cell, std::move(point), nullptr);
}

mesh::MappedPoints ShapeTables::points_on(const mesh::CellOrFace& where) const {
  return mesh::mapped_quadrature(coarse_mesh_, where, quadrature_, order_);
}

ShapeValues ShapeTables::mapped(int cell, mesh::MappedPoints points, const UnitCellShapes* table) const {
  const mesh::Subcell& active_cell = space_.cells[cell];
  ShapeValues shapes{.points = std::move(points), .blocks = {}};
  const auto mapped_block = [&](int b) {
    const BlockElement& element = space_.elements[b];
    if (table != nullptr && !element.basis_on_cell)
      return mesh::to_physical(*(*table)[b], shapes.points, active_cell.size);
    const Polynomial basis = element.basis_on_cell ? element.basis_on_cell(cell) : element.basis;
    const Grid grid = mesh::relative_to(active_cell, coarse_mesh_.dim(), shapes.points.grid);
    return mesh::to_physical(shapes_on(grid, basis, order_), shapes.points, active_cell.size);
  };
  shapes.blocks.reserve(space_.elements.size());
  for (int b = 0; b < count(space_.elements); ++b) {
    const BlockElement& element = space_.elements[b];
    std::shared_ptr<const Jets> jets;
    if (first_alike_[b] != b)
      jets = shapes.blocks[first_alike_[b]].jets;
    else if (element.block.role == forms::Role::edge)
      jets = std::make_shared<const Jets>(covariant_piola(mapped_block(b), shapes.points, active_cell.size));
    else
      jets = std::make_shared<const Jets>(mapped_block(b));
    shapes.blocks.push_back({element.block, element.first_dof, element.n_dofs, std::move(jets)});
  }
  return shapes;
}

LocalProjection local_projection(const mesh::MappedPoints& points, const BlockShapes& shapes,
                                 const Table& values) {
  const int n_components = shapes.block.size;
  const int n_dofs = shapes.n_dofs;
  PINNCHECK_ASSERT(values.rows() == n_components && values.points() == points.size(),
                   "{} rows of {} values for {} components at {} points", values.rows(), values.points(),
                   n_components, points.size());
  // A row for each shape function and a last one for `values`, so that one product gives all inner products.
  Table weighted(n_dofs + 1, n_components * points.size());
  for (int i = 0; i <= n_dofs; ++i)
    for (int q = 0; q < points.size(); ++q) {
      Point value;
      for (int c = 0; c < n_components; ++c)
        value[c] = i < n_dofs ? shapes.row(i, c)[q] : values[c][q];
      if (n_components > 1 && points.on.is_face())
        value = value - dot(value, points.normal[q]) * points.normal[q];
      for (int c = 0; c < n_components; ++c)
        weighted[i][q * n_components + c] = std::sqrt(points.JxW[q]) * value[c];
    }
  const Table products = times_transposed(weighted, weighted);
  LocalProjection projection{.mass_matrix = Table(n_dofs, n_dofs),
                             .right_side = {products[n_dofs], products[n_dofs] + n_dofs}};
  for (int i = 0; i < n_dofs; ++i)
    std::copy_n(products[i], n_dofs, projection.mass_matrix[i]);
  return projection;
}

} // namespace pinncheck::fem
