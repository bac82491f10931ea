#include "fem/shapes.h"

#include "numerics/dense.h"
#include "support/text.h"

namespace pinncheck {
namespace {

Jets covariant(const Jets& jets, const Sample& at) {
  const int dim = at.dim;
  Jets result = Jets::zero(dim, jets.order, jets.functions(), at.size());
  for (int f = 0; f < jets.functions(); ++f)
    for (int a = 0; a < dim; ++a)
      for (int partial = 0; partial < jets.partials(); ++partial) {
        const double* from = jets.row(f - f % dim + a, partial);
        const double* inverse = at.inverse[a * dim + f % dim];
        double* to = result.row(f, partial);
        for (int q = 0; q < at.size(); ++q)
          to[q] += from[q] * inverse[q] / at.patch.size;
      }
  return result;
}

} // namespace

ShapeTables::ShapeTables(const Domain& domain, const Space& space, Rule rule, int order, bool with_sides)
    : domain_(domain), space_(space), rule_(std::move(rule)), order_(order) {
  const std::vector<BlockElement>& elements = space.elements;
  for (const BlockElement& element : elements) {
    const auto twin = std::find_if(elements.begin(), elements.end(), [&](const BlockElement& other) {
      return other.block.role == element.block.role;
    });
    twins_.push_back(static_cast<int>(twin - elements.begin()));
  }
  for (int side = -1; side < (with_sides ? 2 * domain.dim() : 0); ++side) {
    std::vector<Jets>& tables = references_.emplace_back(elements.size());
    for (int b = 0; b < count(elements); ++b)
      if (twins_[b] == b && !elements[b].basis_of)
        tables[b] = evaluate(elements[b].basis, grid_on({.side = side}, domain.dim(), rule_.nodes), order);
  }
}

Shapes ShapeTables::on(int leaf, const Patch& patch) const {
  Shapes shapes{sample(domain_, patch, rule_), {}};
  for (int b = 0; b < count(twins_); ++b) {
    const BlockElement& element = space_.elements[b];
    if (twins_[b] != b) {
      shapes.blocks.push_back(shapes.blocks[twins_[b]]);
      continue;
    }
    Jets own;
    if (element.basis_of)
      own =
          evaluate(element.basis_of(leaf), grid_on({.side = patch.side}, domain_.dim(), rule_.nodes), order_);
    Jets jets = to_physical(element.basis_of ? own : references_[patch.side + 1][b], shapes.at, patch.size);
    shapes.blocks.push_back(std::make_shared<const Jets>(
        element.block.role == Role::edge ? covariant(jets, shapes.at) : std::move(jets)));
  }
  return shapes;
}

Jets ShapeTables::combine(const Shapes& shapes, const double* values) const {
  const Block& last = space_.elements.back().block;
  Jets sum = Jets::zero(domain_.dim(), order_, last.first + last.size, shapes.at.size());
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

Projection project(const Sample& at, const Jets& shapes, const Table& values) {
  const int size = values.rows();
  const int functions = shapes.functions() / size;
  // The last row is the function to be projected.
  Table weighted(functions + 1, size * at.size());
  for (int i = 0; i <= functions; ++i)
    for (int q = 0; q < at.size(); ++q) {
      Point v;
      for (int a = 0; a < size; ++a)
        v[a] = i < functions ? shapes.row(i * size + a)[q] : values[a][q];
      if (size > 1 && at.patch.side >= 0)
        v = v - dot(v, at.normal[q]) * at.normal[q];
      for (int a = 0; a < size; ++a)
        weighted[i][q * size + a] = std::sqrt(at.weight[q]) * v[a];
    }
  const Table products = times_transposed(weighted, weighted);
  Projection projection{Table(functions, functions), {products[functions], products[functions] + functions}};
  for (int i = 0; i < functions; ++i)
    std::copy_n(products[i], functions, projection.gram[i]);
  return projection;
}

} // namespace pinncheck
