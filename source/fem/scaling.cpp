#include "fem/scaling.h"

#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {
namespace {

/// Each sweep about halves the binary logarithm of an imbalance, which the range of a double keeps below
/// 2^11.
constexpr int balancing_sweeps = 20;

/// Makes each diagonal size positive. A multiplier's block may vanish, so it gets the size of its Schur
/// complement.
void complete_diagonal(const std::vector<forms::Block>& blocks, Table& sizes) {
  const auto is_multiplier = [&](int b) { return blocks[b].role == forms::Role::multiplier; };
  for (int a = 0; a < sizes.rows(); ++a) {
    for (int b = 0; b < sizes.rows(); ++b)
      if (is_multiplier(a) && !is_multiplier(b) && sizes[b][b] > 0)
        sizes[a][a] = std::max(sizes[a][a], sizes[a][b] / sizes[b][b] * sizes[b][a]);
    if (!std::isnormal(sizes[a][a]))
      sizes[a][a] = 1;
  }
}

/// Osborne's balancing in the maximum norm: a similarity transform that makes the largest block of each row
/// as large as that of its column. It keeps the diagonal, and leaves couplings below 1 alone.
void balance(const Table& sizes, std::vector<double>& rows, std::vector<double>& columns) {
  for (int sweep = 0; sweep < balancing_sweeps; ++sweep)
    for (int a = 0; a < sizes.rows(); ++a) {
      double max_in_row = 1;
      double max_in_column = 1;
      for (int b = 0; b < sizes.rows(); ++b) {
        max_in_row = std::max(max_in_row, rows[a] * sizes[a][b] * columns[b]);
        max_in_column = std::max(max_in_column, rows[b] * sizes[b][a] * columns[a]);
      }
      const double factor = std::sqrt(max_in_row / max_in_column);
      rows[a] /= factor;
      columns[a] *= factor;
    }
}

/// Scaling by it rounds nothing. The steps are coarse, so that blocks of like size are treated alike.
double nearest_power_of_16(double x) {
  constexpr int bits = 4;
  return std::exp2(bits * std::round(std::log2(x) / bits));
}

Table gains_of(const std::vector<forms::Block>& blocks, const std::vector<Field>& fields,
               const Table& sizes) {
  const auto owner_of = [&](int b) { return &field_of(blocks[b].first, fields); };
  Table gains(count(blocks), count(blocks));
  for (int a = 0; a < count(blocks); ++a)
    for (int b = 0; b < count(blocks); ++b) {
      const double gain = sizes[a][b] / sizes[a][a];
      const double reverse_gain = sizes[b][a] / sizes[b][b];
      // Two blocks that are coupled strongly must not raise each other's amplitude without end. Both gains
      // get the same divisor, which makes their product at most 1.
      const double limited_gain = gain / std::max(1.0, std::sqrt(gain * reverse_gain));
      // A vector's components have one unit, and boundary conditions may mix them where no equation does.
      gains[a][b] = owner_of(a) == owner_of(b) ? 1 : limited_gain;
    }
  return gains;
}

} // namespace

BlockScaling make_block_scaling(const std::vector<forms::Block>& blocks, const std::vector<Field>& fields,
                                Table block_sizes, linear_algebra::Symmetry symmetry) {
  complete_diagonal(blocks, block_sizes);
  std::vector<double> rows;
  for (int b = 0; b < count(blocks); ++b)
    rows.push_back(1 / std::sqrt(block_sizes[b][b]));
  std::vector<double> columns = rows;
  if (symmetry != linear_algebra::Symmetry::symmetric)
    balance(block_sizes, rows, columns);
  std::ranges::transform(rows, rows.begin(), nearest_power_of_16);
  std::ranges::transform(columns, columns.begin(), nearest_power_of_16);
  return {.rows = rows, .columns = columns, .gains = gains_of(blocks, fields, block_sizes)};
}

std::vector<double> block_norms(const Space& space, const DofVector& x) {
  const std::span<const double> values = x.values();
  PINNCHECK_ASSERT(count(values) == space.n_owned_dofs(), "{} values for {} DoFs", values.size(),
                   space.n_owned_dofs());
  std::vector<double> squares(space.elements.size());
  for (int i = 0; i < count(values); ++i)
    squares[space.block_of_owned_dof[i]] += values[i] * values[i];
  std::vector<double> norms;
  for (const double square : parallel::sum(squares))
    norms.push_back(std::sqrt(square));
  return norms;
}

std::vector<double> block_amplitudes(const Table& gains, std::vector<double> norms) {
  // A chain of couplings has fewer links than there are blocks.
  for (int link = 1; link < count(norms); ++link) {
    const std::vector<double> before = norms;
    for (int a = 0; a < count(norms); ++a)
      for (int b = 0; b < count(norms); ++b)
        norms[a] = std::max(norms[a], gains[a][b] * before[b]);
  }
  return norms;
}

double relative_norm(const Space& space, const DofVector& x, const std::vector<double>& amplitudes) {
  const std::vector<double> norms = block_norms(space, x);
  double norm = 0;
  for (int b = 0; b < count(norms); ++b)
    if (amplitudes[b] != 0)
      norm = std::hypot(norm, norms[b] / amplitudes[b]);
  return norm;
}

} // namespace pinncheck::fem
