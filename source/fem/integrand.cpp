#include "fem/integrand.h"

#include "expression/calculus.h"
#include "forms/weak_form.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <numeric>

namespace pinncheck::fem {

CompiledIntegrand::CompiledIntegrand(Expr integrand, const std::vector<forms::Block>& blocks, int dim) {
  const int n_components = blocks.back().end();
  const auto derivative_of = [&](int component, const Partial& partial) {
    PINNCHECK_ASSERT(component < n_components, "there is no component {}", component);
    const auto block = std::ranges::upper_bound(blocks, component, {}, &forms::Block::end);
    return Derivative{.block = static_cast<int>(block - blocks.begin()),
                      .component = component - block->first,
                      .partial = partial_position(dim, partial)};
  };
  Exprs rows;
  for (const forms::TestTerm& term : forms::test_terms(integrand)) {
    tests_.push_back(derivative_of(term.component, term.partial));
    rows.push_back(term.factor);
    order_ = std::max(order_, count(term.partial));
  }
  order_ = std::max(order_, field_order(rows));
  residual_tape_ = Tape(rows);

  for (int k = 0; k < count(tests_); ++k) {
    std::map<int, std::vector<TrialTerm>> by_trial_block;
    for (const Symbol& symbol : symbols_of({rows[k]}, Symbol::Kind::field)) {
      const Expr coefficient = derivative(rows[k], Expr(symbol));
      if (coefficient.is(0) || symbol.index >= n_components)
        continue;
      const Derivative trial = derivative_of(symbol.index, symbol.partial);
      by_trial_block[trial.block].push_back({.trial = trial, .tape_row = count(rows)});
      rows.push_back(coefficient);
    }
    for (const auto& [trial_block, terms] : by_trial_block)
      couplings_[{tests_[k].block, trial_block}].push_back({tests_[k], terms});
  }
  jacobian_tape_ = Tape(rows);
}

// The block is the one product L R^T, which BLAS does fast. Row i of L lists D_k v_i at all points, for one k
// after the other. Row j of R lists sum_l JxW (df_k / d(D_l u)) D_l w_j likewise.
void CompiledIntegrand::add_matrix_block(const std::vector<TestCoupling>& couplings,
                                         const ShapeValues& shapes, const Table& weighted_values,
                                         Table& matrix) {
  const int n_points = shapes.points.size();
  const BlockShapes& tests = shapes.blocks[couplings.front().test.block];
  const BlockShapes& trials = shapes.blocks[couplings.front().terms.front().trial.block];
  Table left(tests.n_dofs, count(couplings) * n_points);
  Table right(trials.n_dofs, count(couplings) * n_points);
  for (int k = 0; k < count(couplings); ++k) {
    const Derivative& test = couplings[k].test;
    for (int i = 0; i < tests.n_dofs; ++i)
      std::copy_n(tests.row(i, test.component, test.partial), n_points, left[i] + k * n_points);
    for (int j = 0; j < trials.n_dofs; ++j)
      for (const TrialTerm& term : couplings[k].terms) {
        const double* trial = trials.row(j, term.trial.component, term.trial.partial);
        const double* coefficient = weighted_values[term.tape_row];
        double* sum = right[j] + k * n_points;
        for (int q = 0; q < n_points; ++q)
          sum[q] += coefficient[q] * trial[q];
      }
  }
  const Table product = times_transposed(left, right);
  for (int i = 0; i < tests.n_dofs; ++i)
    for (int j = 0; j < trials.n_dofs; ++j)
      matrix[tests.first_dof + i][trials.first_dof + j] += product[i][j];
}

// The partials of one shape function lie side by side. So the f_k are laid out likewise, and each entry is
// one inner product. If the shape functions are not mapped, the chain rule acts on the f_k instead.
void CompiledIntegrand::add_residual(const ShapeValues& shapes, const Table& weighted_values,
                                     double* residual) const {
  const mesh::MappedPoints& points = shapes.points;
  const int dim = points.dim;
  for (int b = 0; b < count(shapes.blocks); ++b) {
    const BlockShapes& block = shapes.blocks[b];
    Jets factors = Jets::zero(dim, shapes.order(), block.block.size, points.size());
    for (int k = 0; k < count(tests_); ++k) {
      const Derivative& test = tests_[k];
      if (test.block != b)
        continue;
      if (shapes.is_mapped || test.partial == 0) {
        std::copy_n(weighted_values[k], points.size(), factors.row(test.component, test.partial));
        continue;
      }
      for (int axis = 0; axis < dim; ++axis) {
        const double* chain_factor = points.inverse_jacobian[axis * dim + test.partial - 1];
        double* sum = factors.row(test.component, 1 + axis);
        for (int q = 0; q < points.size(); ++q)
          sum[q] += weighted_values[k][q] * chain_factor[q] / points.on.cell.size;
      }
    }
    const Table& table = factors.table;
    for (int i = 0; i < block.n_dofs; ++i)
      residual[block.first_dof + i] +=
          std::transform_reduce(table[0], table[table.rows()], block.row(i, 0), 0.0);
  }
}

std::optional<Point> CompiledIntegrand::add_to(LocalIntegrals& sums, const ShapeValues& shapes,
                                               const Jets& state) const {
  PINNCHECK_DEBUG_ASSERT(order_ <= shapes.order(), "the shape functions lack derivatives of order {}",
                         order_);
  const mesh::MappedPoints& points = shapes.points;
  const bool with_matrix = sums.matrix.rows() > 0;
  Table values = problem::evaluate(with_matrix ? jacobian_tape_ : residual_tape_, points, state);
  for (int row = 0; row < values.rows(); ++row)
    for (int q = 0; q < points.size(); ++q) {
      values[row][q] *= points.JxW[q];
      if (!std::isfinite(values[row][q]))
        return points.x[q];
    }

  PINNCHECK_DEBUG_ASSERT(shapes.is_mapped || !with_matrix, "a matrix needs mapped shape functions");
  add_residual(shapes, values, sums.vectors[0]);
  if (with_matrix)
    for (const auto& [blocks, couplings] : couplings_)
      add_matrix_block(couplings, shapes, values, sums.matrix);
  return std::nullopt;
}

} // namespace pinncheck::fem
