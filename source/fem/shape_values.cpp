#include "fem/shape_values.h"

#include "numerics/dense.h"
#include "support/containers.h"

namespace pinncheck::fem {
namespace {

Jets covariant(const Jets& jets, const mesh::MappedPoints& at) {
  const int dim = at.dim;
  Jets result = Jets::zero(dim, jets.order, jets.functions(), at.size());
  for (int f = 0; f < jets.functions(); ++f)
    for (int a = 0; a < dim; ++a)
      for (int partial = 0; partial < jets.partials(); ++partial) {
        const double* from = jets.row(f - f % dim + a, partial);
        const double* inverse = at.inverse_jacobian[a * dim + f % dim];
        double* to = result.row(f, partial);
        for (int q = 0; q < at.size(); ++q)
          to[q] += from[q] * inverse[q] / at.on.cell.size;
      }
  return result;
}

} // namespace

ShapeTables::ShapeTables(const mesh::CoarseMesh& coarse_mesh, const Space& space, Quadrature rule, int order,
                         bool with_sides)
    : coarse_mesh_(coarse_mesh), space_(space), rule_(std::move(rule)), order_(order) {
  const std::vector<BlockElement>& elements = space.elements;
  for (const BlockElement& element : elements) {
    const auto twin = std::find_if(elements.begin(), elements.end(), [&](const BlockElement& other) {
      return other.block.role == element.block.role;
    });
    twins_.push_back(static_cast<int>(twin - elements.begin()));
  }
  for (int side = -1; side < (with_sides ? 2 * coarse_mesh.dim() : 0); ++side) {
    const mesh::CellOrFace unit = side < 0 ? mesh::CellOrFace() : mesh::Subface{{}, {side}};
    std::vector<Jets>& tables = references_.emplace_back(elements.size());
    for (int b = 0; b < count(elements); ++b)
      if (twins_[b] == b && !elements[b].basis_of)
        tables[b] = evaluate(elements[b].basis, mesh::grid_on(unit, coarse_mesh.dim(), rule_.nodes), order);
  }
}

ShapeValues ShapeTables::on(int leaf, const mesh::CellOrFace& patch) const {
  ShapeValues shapes{mesh::mapped_quadrature(coarse_mesh_, patch, rule_), {}};
  for (int b = 0; b < count(twins_); ++b) {
    const BlockElement& element = space_.elements[b];
    if (twins_[b] != b) {
      shapes.blocks.push_back(shapes.blocks[twins_[b]]);
      continue;
    }
    Jets own;
    if (element.basis_of)
      own = evaluate(element.basis_of(leaf), mesh::grid_on({{}, patch.face}, coarse_mesh_.dim(), rule_.nodes),
                     order_);
    Jets jets = mesh::to_physical(
        element.basis_of ? own : references_[patch.is_face() ? patch.face->number + 1 : 0][b], shapes.at,
        patch.cell.size);
    shapes.blocks.push_back(std::make_shared<const Jets>(
        element.block.role == forms::Role::edge ? covariant(jets, shapes.at) : std::move(jets)));
  }
  return shapes;
}

Jets ShapeTables::combine(const ShapeValues& shapes, const double* values) const {
  const forms::Block& last = space_.elements.back().block;
  Jets sum = Jets::zero(coarse_mesh_.dim(), order_, last.first + last.size, shapes.at.size());
  for (int b = 0; b < count(twins_); ++b) {
    const BlockElement& element = space_.elements[b];
    const int length = element.block.size * sum.partials() * sum.points();
    double* to = sum.row(element.block.first);
    for (int i = 0; i < element.size; ++i) {
      const double* from = shapes.blocks[b]->row(i * element.block.size);
      const double value = values[element.offset + i];
      for (int k = 0; k < length && value != 0; ++k)
        to[k] += value * from[k];
    }
  }
  return sum;
}

Projection project(const mesh::MappedPoints& at, const Jets& shapes, const Table& values) {
  const int size = values.rows();
  const int functions = shapes.functions() / size;
  // The last row is the function to be projected.
  Table weighted(functions + 1, size * at.size());
  for (int i = 0; i <= functions; ++i)
    for (int q = 0; q < at.size(); ++q) {
      Point v;
      for (int a = 0; a < size; ++a)
        v[a] = i < functions ? shapes.row(i * size + a)[q] : values[a][q];
      if (size > 1 && at.on.is_face())
        v = v - dot(v, at.normal[q]) * at.normal[q];
      for (int a = 0; a < size; ++a)
        weighted[i][q * size + a] = std::sqrt(at.JxW[q]) * v[a];
    }
  const Table products = times_transposed(weighted, weighted);
  Projection projection{Table(functions, functions), {products[functions], products[functions] + functions}};
  for (int i = 0; i < functions; ++i)
    std::copy_n(products[i], functions, projection.gram[i]);
  return projection;
}

} // namespace pinncheck::fem
