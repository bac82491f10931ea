#include "fem/piecewise.h"

#include "support/parallel.h"
#include "support/text.h"

#include <stdexcept>

namespace pinncheck {

Jets Piecewise::on(int leaf, const Sample& at, int order) const {
  return to_physical(evaluate(pieces[leaf], relative_to(leaves[leaf], at.dim, at.grid), order), at,
                     leaves[leaf].size);
}

LeafIndex::LeafIndex(const std::vector<Patch>& leaves) {
  for (int leaf = 0; leaf < count(leaves); ++leaf)
    leaves_[leaves[leaf]] = leaf;
}

int LeafIndex::holding(Patch patch) const {
  for (patch.side = -1; patch.size <= 1; patch = parent(patch))
    if (const auto found = leaves_.find(patch); found != leaves_.end())
      return found->second;
  return -1;
}

int LeafIndex::holding(int box, const Point& unit) const {
  Patch speck{box, {}, 0x1p-40};
  for (int axis = 0; axis < 3; ++axis)
    speck.lower[axis] = std::min(std::floor(unit[axis] / speck.size) * speck.size, 1 - speck.size);
  return holding(speck);
}

FieldFunction as_function(Piecewise fields) {
  LeafIndex leaves(fields.leaves);
  return [index = std::move(leaves), own = std::move(fields)](const Sample& at, int order) {
    const int leaf = index.holding(at.patch);
    if (leaf < 0)
      throw std::logic_error("a function is asked for outside this rank's leaves");
    return own.on(leaf, at, order);
  };
}

Piecewise gathered(const Piecewise& fields, int dim, int degree) {
  std::vector<double> numbers;
  for (const Polynomial& piece : fields.pieces)
    numbers.insert(numbers.end(), piece.coefficients[0], piece.coefficients[1]);
  numbers = parallel::gather(numbers);
  Piecewise all{parallel::gather(fields.leaves), {}};
  const int size = count(numbers) / count(all.leaves);
  for (int leaf = 0; leaf < count(all.leaves); ++leaf)
    std::copy_n(&numbers[leaf * size], size,
                all.pieces.emplace_back(Polynomial{dim, degree, Table(1, size)}).coefficients[0]);
  return all;
}

} // namespace pinncheck
