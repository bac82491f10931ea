#include "fem/piecewise.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <stdexcept>

namespace pinncheck::fem {

Jets PiecewisePolynomial::on(int leaf, const mesh::MappedPoints& at, int order) const {
  return mesh::to_physical(
      evaluate(pieces[leaf], mesh::relative_to(active_cells[leaf], at.dim, at.grid), order), at,
      active_cells[leaf].size);
}

ActiveCellIndex::ActiveCellIndex(const std::vector<mesh::Subcell>& active_cells) {
  for (int leaf = 0; leaf < count(active_cells); ++leaf)
    active_cells_[active_cells[leaf]] = leaf;
}

int ActiveCellIndex::holding(mesh::Subcell patch) const {
  for (; patch.size <= 1; patch = mesh::parent(patch))
    if (const auto found = active_cells_.find(patch); found != active_cells_.end())
      return found->second;
  return -1;
}

int ActiveCellIndex::holding(int box, const Point& unit) const {
  mesh::Subcell speck{box, {}, 0x1p-40};
  for (int axis = 0; axis < 3; ++axis)
    speck.lower[axis] = std::min(std::floor(unit[axis] / speck.size) * speck.size, 1 - speck.size);
  return holding(speck);
}

FieldFunction as_function(PiecewisePolynomial fields) {
  ActiveCellIndex leaves(fields.active_cells);
  return [index = std::move(leaves), own = std::move(fields)](const mesh::MappedPoints& at, int order) {
    const int leaf = index.holding(at.on.cell);
    if (leaf < 0)
      throw std::logic_error("a function is asked for outside this rank's leaves");
    return own.on(leaf, at, order);
  };
}

PiecewisePolynomial gathered(const PiecewisePolynomial& fields, int dim, int degree) {
  std::vector<double> numbers;
  for (const Polynomial& piece : fields.pieces)
    numbers.insert(numbers.end(), piece.coefficients[0], piece.coefficients[1]);
  numbers = parallel::gather(numbers);
  PiecewisePolynomial all{parallel::gather(fields.active_cells), {}};
  const int size = count(numbers) / count(all.active_cells);
  for (int leaf = 0; leaf < count(all.active_cells); ++leaf)
    std::copy_n(&numbers[leaf * size], size,
                all.pieces.emplace_back(Polynomial{dim, degree, Table(1, size)}).coefficients[0]);
  return all;
}

} // namespace pinncheck::fem
