#include "fem/integrand.h"

#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/containers.h"

#include <numeric>

namespace pinncheck::fem {

CompiledIntegrand::CompiledIntegrand(const std::vector<Exprs>& flux, const Exprs& source,
                                     const std::vector<forms::Block>& blocks, int dim) {
  const auto slot_of = [&](int component, int partial) {
    int block = 0;
    while (component >= blocks[block].first + blocks[block].size)
      ++block;
    return Slot{block, component - blocks[block].first, partial};
  };
  Exprs rows;
  for (int c = 0; c < count(source); ++c)
    for (int partial = 0; partial <= (flux.empty() ? 0 : dim); ++partial)
      if (const Expr factor = expanded(partial == 0 ? source[c] : flux[c][partial - 1]); !factor.is(0)) {
        tests_.push_back(slot_of(c, partial));
        rows.push_back(factor);
      }
  factors_ = Tape(rows);
  for (int k = 0; k < count(tests_); ++k) {
    std::map<int, Coupling> by_block;
    for (const Symbol& symbol : symbols_of({rows[k]}, Symbol::Kind::field))
      if (const Expr slope = derivative(rows[k], Expr(symbol)); !slope.is(0)) {
        const Slot trial = slot_of(symbol.index, partial_position(dim, symbol.partial));
        by_block.try_emplace(trial.block, Coupling{tests_[k], {}})
            .first->second.trials.emplace_back(count(rows), trial);
        rows.push_back(slope);
      }
    for (const auto& [block, coupling] : by_block)
      couplings_[{tests_[k].block, block}].push_back(coupling);
  }
  with_derivatives_ = Tape(rows);
}

void CompiledIntegrand::add_block(const Space& space, const ShapeValues& shapes, const Table& values,
                                  std::pair<int, int> blocks, const std::vector<Coupling>& couplings,
                                  Table& matrix) {
  const int points = shapes.at.size();
  const BlockElement& test = space.elements[blocks.first];
  const BlockElement& trial = space.elements[blocks.second];
  const auto shape = [&](const Slot& slot, int i) {
    return shapes.blocks[slot.block]->row(i * space.elements[slot.block].block.size + slot.component,
                                          slot.partial);
  };
  Table left(test.size, count(couplings) * points);
  Table right(trial.size, count(couplings) * points);
  for (int k = 0, start = 0; k < count(couplings); ++k, start += points) {
    for (int i = 0; i < test.size; ++i)
      std::copy_n(shape(couplings[k].test, i), points, left[i] + start);
    for (int j = 0; j < trial.size; ++j)
      for (const auto& [row, slot] : couplings[k].trials) {
        const double* from = shape(slot, j);
        const double* factor = values[row];
        double* to = right[j] + start;
        for (int q = 0; q < points; ++q)
          to[q] += factor[q] * from[q];
      }
  }
  const Table product = times_transposed(left, right);
  for (int i = 0; i < test.size; ++i)
    for (int j = 0; j < trial.size; ++j)
      matrix[test.offset + i][trial.offset + j] += product[i][j];
}

std::optional<Point> CompiledIntegrand::add(const Space& space, const ShapeValues& shapes, const Jets& state,
                                            double* residual, Table& matrix) const {
  const mesh::MappedPoints& at = shapes.at;
  Table values = problem::evaluate(matrix.rows() > 0 ? with_derivatives_ : factors_, at, state);
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < at.size(); ++q)
      if (!std::isfinite(values[row][q] *= at.JxW[q]))
        return at.x[q];
  for (int k = 0; k < count(tests_); ++k) {
    const Slot& slot = tests_[k];
    const BlockElement& element = space.elements[slot.block];
    for (int i = 0; i < element.size; ++i)
      residual[element.offset + i] += std::inner_product(
          values[k], values[k] + at.size(),
          shapes.blocks[slot.block]->row(i * element.block.size + slot.component, slot.partial), 0.0);
  }
  if (matrix.rows() > 0)
    for (const auto& [blocks, couplings] : couplings_)
      add_block(space, shapes, values, blocks, couplings, matrix);
  return std::nullopt;
}

} // namespace pinncheck::fem
