#include "fem/cell_operator.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <numeric>

namespace pinncheck::fem {
namespace {

constexpr int most_points = 343;

/// Lagrange's polynomials of `nodes`, or their slopes, with a row for each of `points`; padded to a square.
std::array<std::vector<double>, 2> lagrange_matrix(const std::vector<double>& nodes,
                                                   const std::vector<double>& points, bool gives_slopes) {
  const int n = count(points);
  std::array<std::vector<double>, 2> pair;
  pair.fill(std::vector<double>(points.size() * n));
  for (int q = 0; q < n; ++q)
    for (int i = 0; i < count(nodes); ++i) {
      double value = 1;
      double slope = 0;
      for (const double other : nodes)
        if (other != nodes[i]) {
          slope = (slope * (points[q] - other) + value) / (nodes[i] - other);
          value *= (points[q] - other) / (nodes[i] - other);
        }
      pair[0][q * n + i] = pair[1][i * n + q] = gives_slopes ? slope : value;
    }
  return pair;
}

/// Adds to `out` the product of a matrix along one axis of a cube of numbers. `other` is the matrix's
/// transpose.
template <int N, int Axis>
void add_along(const double* matrix, const double* other, const double* __restrict in,
               double* __restrict out) {
  constexpr int inner = Axis == 2 ? N * N : N;
  for (int outer = 0; outer < N * N / inner; ++outer, in += N * inner, out += N * inner)
    for (int i = 0; i < N; ++i)
      for (int r = 0; r < inner; ++r) {
        double sum = out[i * inner + r];
#pragma GCC unroll 8
        for (int k = 0; k < N; ++k)
          sum += Axis == 0 ? other[k * N + r] * in[i * N + k] : matrix[i * N + k] * in[k * inner + r];
        out[i * inner + r] = sum;
      }
}

/// Adds to `out` the product with one matrix along each axis. `which` is 1 for the transposes.
template <int N>
void add_across(const std::array<const std::array<std::vector<double>, 2>*, 3>& pairs, int which,
                const double* in, double* out) {
  std::array<double, 1L * N * N * N> first{};
  std::array<double, 1L * N * N * N> second{};
  add_along<N, 0>((*pairs[0])[which].data(), (*pairs[0])[1 - which].data(), in, first.data());
  add_along<N, 1>((*pairs[1])[which].data(), nullptr, first.data(), second.data());
  add_along<N, 2>((*pairs[2])[which].data(), nullptr, second.data(), out);
}

void add_across(int n, const std::array<const std::array<std::vector<double>, 2>*, 3>& pairs, int which,
                const double* in, double* out) {
  constexpr std::array kernels{add_across<3>, add_across<4>, add_across<5>, add_across<6>, add_across<7>};
  kernels.at(n - 3)(pairs, which, in, out);
}

/// How a slot of the leaf's axes follows from those of space, at point q.
double chain_factor(const mesh::MappedPoints& at, int own, int spatial, int q) {
  return own == 0 || spatial == 0 ? (own == spatial ? 1 : 0)
                                  : at.inverse_jacobian[(own - 1) * 3 + spatial - 1][q] / at.on.cell.size;
}

} // namespace

CellOperator::CellOperator(const Discretization& discretization, const WeakForm& form,
                           const BlockElement& coarse)
    : n_(discretization.degree() + 1), coarse_n_(count(coarse.nodes)),
      components_(discretization.formulation().components()),
      values_(lagrange_matrix(discretization.space().elements[0].nodes, gauss(n_).nodes, false)),
      slopes_(lagrange_matrix(gauss(n_).nodes, gauss(n_).nodes, true)),
      transfer_(lagrange_matrix(coarse.nodes, discretization.space().elements[0].nodes, false)) {
  store_coefficients(discretization.formulation(), discretization.space());
  store_sides(discretization, form);
}

void CellOperator::store_coefficients(const forms::Formulation& formulation, const Space& space) {
  Exprs rows;
  std::vector<Coupling> spatial;
  for (int test = 0; test < 4 * components_; ++test)
    for (int trial = 0; trial < 4 * components_; ++trial) {
      const Expr term =
          test % 4 == 0 ? formulation.form.source[test / 4] : formulation.form.flux[test / 4][test % 4 - 1];
      if (const Expr slope = derivative(
              expanded(term), field(trial / 4, trial % 4 == 0 ? Partial{} : Partial{trial % 4 - 1}));
          !slope.is(0)) {
        rows.push_back(slope);
        spatial.push_back({test, trial});
      }
    }
  const auto mixes = [](int a, int b) { return a / 4 == b / 4 && (a % 4 == 0) == (b % 4 == 0); };
  std::vector<std::vector<int>> sources;
  for (int test = 0; test < 4 * components_; ++test)
    for (int trial = 0; trial <= test; ++trial) {
      std::vector<int> own;
      for (int row = 0; row < count(rows); ++row)
        if (mixes(test, spatial[row].test) && mixes(trial, spatial[row].trial))
          own.push_back(row);
      if (!own.empty()) {
        couplings_.push_back({test, trial});
        sources.push_back(own);
      }
    }
  const Tape tape(rows);
  factors_.resize(space.active_cells.size());
  parallel::for_each_together(count(factors_), [&](int leaf) {
    const mesh::MappedPoints at =
        mesh::mapped_quadrature(formulation.coarse_mesh(), space.active_cells[leaf], gauss(n_));
    const Table values = problem::evaluate(tape, at);
    Table& factors = factors_[leaf] = Table(count(couplings_), at.size());
    for (int k = 0; k < count(couplings_); ++k)
      for (const int row : sources[k])
        for (int q = 0; q < at.size(); ++q)
          factors[k][q] += at.JxW[q] * values[row][q] *
                           chain_factor(at, couplings_[k].test % 4, spatial[row].test % 4, q) *
                           chain_factor(at, couplings_[k].trial % 4, spatial[row].trial % 4, q);
  });
}

void CellOperator::store_sides(const Discretization& discretization, const WeakForm& form) {
  const forms::Formulation& formulation = discretization.formulation();
  const Space& space = discretization.space();
  const ShapeTables tables(formulation.coarse_mesh(), space, gauss(n_), 1, true);
  const int size = space.dofs_per_cell();
  sides_.resize(space.active_cells.size());
  parallel::for_each_together(count(sides_), [&](int leaf) {
    for (const mesh::Subface& side :
         mesh::boundary_faces(formulation.coarse_mesh(), space.active_cells[leaf])) {
      const int rule = formulation.boundary.set_of(formulation.coarse_mesh(), side);
      if (!any_has(formulation.boundary.condition_sets[rule].flux, uses::field))
        continue;
      Table matrix(size, size);
      std::vector<double> ignored(size);
      const ShapeValues shapes = tables.on(leaf, side);
      form.boundary[rule].add(space, shapes, Jets::zero(3, 1, components_, shapes.at.size()), ignored.data(),
                              matrix);
      const auto [least, most] = std::minmax_element(matrix[0], matrix[size]);
      for (int i = 0; i < size; ++i)
        for (int j = 0; j <= i; ++j)
          if (std::abs(matrix[i][j]) > 1e-14 * (*most - *least))
            sides_[leaf].push_back({i, j, matrix[i][j]});
    }
  });
}

template <int N>
void CellOperator::apply_with(int leaf, const double* in, double* out) const {
  constexpr int points = N * N * N;
  thread_local std::vector<double> memory;
  memory.assign(8UL * components_ * points, 0);
  double* trials = memory.data();
  double* tests = trials + 4 * components_ * points;
  const double* forth = slopes_[0].data();
  const double* back = slopes_[1].data();
  for (int c = 0; c < components_; ++c) {
    double* own = trials + 4 * c * points;
    add_across<N>({&values_, &values_, &values_}, 0, in + c * points, own);
    add_along<N, 0>(forth, back, own, own + points);
    add_along<N, 1>(forth, back, own, own + 2 * points);
    add_along<N, 2>(forth, back, own, own + 3 * points);
  }
  const auto add = [&](const double* factor, int test, int trial) {
    double* __restrict sum = tests + test * points;
    for (int q = 0; q < points; ++q)
      sum[q] += factor[q] * trials[trial * points + q];
  };
  for (int k = 0; k < count(couplings_); ++k) {
    add(factors_[leaf][k], couplings_[k].test, couplings_[k].trial);
    if (couplings_[k].test != couplings_[k].trial)
      add(factors_[leaf][k], couplings_[k].trial, couplings_[k].test);
  }
  for (int c = 0; c < components_; ++c) {
    double* own = tests + 4 * c * points;
    add_along<N, 0>(back, forth, own + points, own);
    add_along<N, 1>(back, forth, own + 2 * points, own);
    add_along<N, 2>(back, forth, own + 3 * points, own);
    add_across<N>({&values_, &values_, &values_}, 1, own, out + c * points);
  }
}

void CellOperator::apply(int leaf, const double* in, double* out) const {
  constexpr std::array kernels{&CellOperator::apply_with<3>, &CellOperator::apply_with<4>,
                               &CellOperator::apply_with<5>, &CellOperator::apply_with<6>,
                               &CellOperator::apply_with<7>};
  std::fill_n(out, components_ * n_ * n_ * n_, 0.0);
  (this->*kernels.at(n_ - 3))(leaf, in, out);
  for (const auto& [row, column, value] : sides_[leaf]) {
    out[row] += value * in[column];
    out[column] += row == column ? 0 : value * in[row];
  }
}

void CellOperator::diagonal(int leaf, double* out) const {
  // Entry k multiplies the shape functions of one axis by themselves, k of the two differentiated.
  std::array<Pair, 3> products;
  products.fill(values_);
  for (int entry = 0; entry < n_ * n_; ++entry) {
    const int q = entry / n_;
    const int i = entry % n_;
    const double value = values_[0][entry];
    const double slope =
        std::inner_product(&slopes_[0][q * n_], &slopes_[0][q * n_] + n_, &values_[1][i * n_], 0.0);
    for (int k = 0; k < 3; ++k)
      products[k][0][entry] = products[k][1][i * n_ + q] = (k > 0 ? slope : value) * (k > 1 ? slope : value);
  }
  const int points = n_ * n_ * n_;
  std::fill_n(out, components_ * points, 0.0);
  for (int k = 0; k < count(couplings_); ++k) {
    const Coupling& own = couplings_[k];
    const auto along = [&](int axis) {
      return &products[(own.test % 4 == axis ? 1 : 0) + (own.trial % 4 == axis ? 1 : 0)];
    };
    for (int copy = 0; copy < (own.test == own.trial ? 1 : 2) && own.test / 4 == own.trial / 4; ++copy)
      add_across(n_, {along(1), along(2), along(3)}, 1, factors_[leaf][k], out + own.test / 4 * points);
  }
  for (const auto& [row, column, value] : sides_[leaf])
    out[row] += row == column ? value : 0;
}

void CellOperator::to_fine(const double* coarse, double* fine) const {
  const int m = coarse_n_;
  for (int c = 0; c < components_; ++c, fine += n_ * n_ * n_) {
    std::array<double, most_points> padded{};
    for (int k = 0; k < m * m * m; ++k)
      padded[k % m + n_ * (k / m % m + n_ * (k / m / m))] = *coarse++;
    std::fill_n(fine, n_ * n_ * n_, 0.0);
    add_across(n_, {&transfer_, &transfer_, &transfer_}, 0, padded.data(), fine);
  }
}

void CellOperator::to_coarse(const double* fine, double* coarse) const {
  const int m = coarse_n_;
  for (int c = 0; c < components_; ++c, fine += n_ * n_ * n_) {
    std::array<double, most_points> padded{};
    add_across(n_, {&transfer_, &transfer_, &transfer_}, 1, fine, padded.data());
    for (int k = 0; k < m * m * m; ++k)
      *coarse++ = padded[k % m + n_ * (k / m % m + n_ * (k / m / m))];
  }
}

} // namespace pinncheck::fem
