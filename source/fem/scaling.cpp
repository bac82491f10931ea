#include "fem/scaling.h"

#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {
namespace {

/// Each sweep about halves the logarithm of an imbalance, which is below 2^11.
constexpr int balancing_sweeps = 20;

/// The block of each unknown that this rank owns.
std::vector<int> blocks_of_unknowns(const Space& space) {
  std::vector<int> blocks(space.n_locally_owned_dofs);
  for (int b = 1; b < count(space.elements); ++b)
    for (const std::vector<Dof>& dofs : space.dofs)
      for (int i = 0; i < space.elements[b].size; ++i)
        if (const Dof dof = dofs[space.elements[b].offset + i]; space.owns(dof))
          blocks[dof - space.first_owned] = b;
  return blocks;
}

/// A multiplier has no diagonal block, so it gets the size of its Schur complement.
void fill_diagonal(const Space& space, Table& sizes) {
  const auto is_multiplier = [&](int b) { return space.elements[b].block.role == forms::Role::multiplier; };
  for (int a = 0; a < sizes.rows(); ++a) {
    for (int b = 0; b < sizes.rows(); ++b)
      if (is_multiplier(a) && !is_multiplier(b) && sizes[b][b] > 0)
        sizes[a][a] = std::max(sizes[a][a], sizes[a][b] / sizes[b][b] * sizes[b][a]);
    if (!std::isnormal(sizes[a][a]))
      sizes[a][a] = 1;
  }
}

/// Osborne's balancing in the maximum norm. It keeps the diagonal, and leaves couplings below 1 alone.
void balance(const Table& sizes, std::vector<double>& rows, std::vector<double>& columns) {
  for (int sweep = 0; sweep < balancing_sweeps; ++sweep)
    for (int a = 0; a < sizes.rows(); ++a) {
      double in_row = 1;
      double in_column = 1;
      for (int b = 0; b < sizes.rows(); ++b) {
        in_row = std::max(in_row, rows[a] * sizes[a][b] * columns[b]);
        in_column = std::max(in_column, rows[b] * sizes[b][a] * columns[a]);
      }
      const double factor = std::sqrt(in_row / in_column);
      rows[a] /= factor;
      columns[a] *= factor;
    }
}

/// Scaling by it rounds nothing. The steps are coarse, so that blocks of like size are treated alike.
double nearest_power_of_16(double x) {
  return std::exp2(4 * std::round(std::log2(x) / 4));
}

} // namespace

Scaling make_scaling(const Space& space, Table sizes, bool is_symmetric) {
  const int n = sizes.rows();
  fill_diagonal(space, sizes);
  std::vector<double> rows;
  for (int a = 0; a < n; ++a)
    rows.push_back(1 / std::sqrt(sizes[a][a]));
  std::vector<double> columns = rows;
  if (!is_symmetric)
    balance(sizes, rows, columns);
  std::transform(rows.begin(), rows.end(), rows.begin(), nearest_power_of_16);
  std::transform(columns.begin(), columns.end(), columns.begin(), nearest_power_of_16);

  Scaling scaling{{}, {}, Table(n, n), rows};
  for (const int block : blocks_of_unknowns(space)) {
    scaling.rows.push_back(rows[block]);
    scaling.columns.push_back(columns[block]);
  }
  for (int a = 0; a < n; ++a)
    for (int b = 0; b < n; ++b) {
      const double forth = sizes[a][b] / sizes[a][a];
      const double back = sizes[b][a] / sizes[b][b];
      // Two blocks that drive each other strongly must not raise each other's amplitude without end.
      scaling.gains[a][b] = forth / std::max(1.0, std::sqrt(forth * back));
    }
  return scaling;
}

std::vector<double> block_norms(const Space& space, const DofVector& x) {
  std::vector<double> norms(space.elements.size());
  const std::vector<int> blocks = blocks_of_unknowns(space);
  for (int i = 0; i < count(x); ++i)
    norms[blocks[i]] += x[i] * x[i];
  norms = parallel::sum(norms);
  for (double& norm : norms)
    norm = std::sqrt(norm);
  return norms;
}

std::vector<double> amplitudes_of(const Table& gains, std::vector<double> norms) {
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
