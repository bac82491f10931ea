#include "linear_algebra/pencil.h"

#include "linear_algebra/solver_errors.h"
#include "linear_algebra/symmetric_factorization.h"
#include "numerics/dense.h"
#include "support/containers.h"

#include <limits>
#include <random>

namespace pinncheck::linear_algebra {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
/// Each entry of a matrix is off by a few roundings.
constexpr double entry_rounding = 2 * epsilon;
/// This fraction of its terms is added to each diagonal entry. Then a vector on which both matrices vanish
/// counts as positive, and not as rounding happens to fall. The quotient of the result is taken without it.
constexpr double regularization = 16 * epsilon;
/// Beyond this multiple of the quotients of single DoFs, an eigenvalue is infinite but for rounding.
constexpr double infinite_quotient = 1e7;
constexpr double cluster_tolerance = 1e-4;

/// A - shift N, bordered by the constraints.
class ShiftedPencil {
public:
  explicit ShiftedPencil(const Pencil& pencil)
      : pencil_(pencil), size_(static_cast<int>(pencil.a.rows())), of_n_(pencil.n.diagonal().cwiseAbs()),
        of_a_(pencil.sizes.size() > 0 ? pencil.sizes : LocalVector(pencil.a.diagonal().cwiseAbs())) {
    std::vector<int> rows;
    std::vector<int> columns;
    const auto add = [&](long row, long column, double fixed, double by_shift) {
      rows.push_back(static_cast<int>(row));
      columns.push_back(static_cast<int>(column));
      entries_.push_back({fixed, by_shift});
    };
    // A DoF that neither matrix sees is held.
    for (int i = 0; i < size_; ++i)
      add(i, i, of_a_[i] + of_n_[i] > 0 || pencil.a.col(i).squaredNorm() > 0 ? regularization * of_a_[i] : 1,
          0);
    const LocalMatrix both = pencil.a.cwiseAbs() + pencil.n.cwiseAbs();
    for (int column = 0; column < size_; ++column)
      for (LocalMatrix::InnerIterator entry(both, column); entry; ++entry)
        if (entry.row() >= column)
          add(entry.row(), column, pencil.a.coeff(entry.row(), column), -pencil.n.coeff(entry.row(), column));
    for (int k = 0; k < count(pencil.constraints); ++k)
      for (int i = 0; i < size_; ++i)
        if (pencil.constraints[k][i] != 0)
          add(size_ + k, i, pencil.constraints[k][i], 0);
    factorization_.emplace(size_ + count(pencil.constraints), std::move(rows), std::move(columns));
  }

  /// Factorises it, unless that was the last shift. Returns the number of its negative eigenvalues under the
  /// constraints; nothing if it is singular. Each constraint adds one negative pivot, and one positive.
  std::optional<int> move_to(double shift) {
    if (shift == shift_)
      return n_negative_;
    std::vector<double> values;
    values.reserve(entries_.size());
    for (const auto& [fixed, by_shift] : entries_)
      values.push_back(fixed + shift * by_shift);
    for (int i = 0; i < size_; ++i)
      values[i] += regularization * std::abs(shift) * of_n_[i];
    shift_ = shift;
    n_negative_ = factorization_.value().factorize(std::move(values));
    if (n_negative_)
      *n_negative_ -= count(pencil_.constraints);
    return n_negative_;
  }

  [[nodiscard]] LocalVector solve(const LocalVector& right_side) {
    std::vector<double> bordered(right_side.begin(), right_side.end());
    bordered.resize(size_ + pencil_.constraints.size());
    factorization_.value().solve(bordered);
    return LocalVector::Map(bordered.data(), size_);
  }

  /// For x^T N x = 1, the quotient moves by the error in x^T A x, and by itself times that in x^T N x.
  [[nodiscard]] double size_of_terms(const LocalVector& x, double value) const {
    return x.cwiseAbs2().dot(of_a_ + std::abs(value) * of_n_);
  }

  /// The sizes of the quotients of single DoFs, in rising order. There is at least one.
  [[nodiscard]] std::vector<double> dof_quotients() const {
    std::vector<double> quotients;
    for (int i = 0; i < size_; ++i)
      if (of_a_[i] > 0 && of_n_[i] > 0)
        quotients.push_back(of_a_[i] / of_n_[i]);
    if (quotients.empty())
      quotients.push_back(pencil_.a.norm() > 0 ? pencil_.a.norm() / pencil_.n.norm() : 1);
    std::ranges::sort(quotients);
    return quotients;
  }

private:
  struct Entry {
    double fixed = 0;
    double by_shift = 0;
  };

  const Pencil& pencil_;
  int size_;
  /// The sizes of the diagonal entries.
  LocalVector of_n_;
  LocalVector of_a_;
  /// The first `size_` lie on the diagonal.
  std::vector<Entry> entries_;
  std::optional<SymmetricFactorization> factorization_;
  double shift_ = NAN;
  std::optional<int> n_negative_;
};

/// Vectors that are orthonormal in N, with their images under it.
struct Basis {
  std::vector<LocalVector> vectors;
  std::vector<LocalVector> images;

  /// Gram-Schmidt, twice over. Returns what it took off, as multiples of the vectors.
  std::vector<double> orthogonalize(LocalVector& x) const {
    std::vector<double> multiples(vectors.size());
    for (int pass = 0; pass < 2; ++pass)
      for (int k = 0; k < count(vectors); ++k) {
        const double multiple = images[k].dot(x);
        x -= multiple * vectors[k];
        multiples[k] += multiple;
      }
    return multiples;
  }

  /// Adds the direction of an orthogonal vector, if its norm is above `least`.
  bool try_add(const LocalVector& x, const LocalMatrix& n, double least) {
    const LocalVector image = n * x;
    const double norm = std::sqrt(std::max(0.0, x.dot(image)));
    if (!(norm > least))
      return false;
    vectors.emplace_back(x / norm);
    images.emplace_back(image / norm);
    return true;
  }
};

/// Finds the eigenvalues above a shift one by one.
class Slicer {
public:
  Slicer(const Pencil& pencil, ShiftedPencil& shifted, const PencilSearch& search, double shift)
      : pencil_(pencil), shifted_(shifted), search_(search), first_shift_(shift),
        n_below_(shifted.move_to(shift).value()), largest_quotient_(shifted.dof_quotients().back()) {}

  std::vector<PencilPair> run() {
    std::vector<PencilPair> pairs;
    while (count(pairs) < search_.n_wanted) {
      const std::optional<PencilPair> pair = next_pair();
      if (!pair || !found_.try_add(pair->vector, pencil_.n, 0))
        break;
      pairs.push_back(*pair);
    }
    std::ranges::sort(pairs, {}, &PencilPair::value);
    return pairs;
  }

private:
  struct Ritz {
    /// No less than the least eigenvalue above the shift that is not found yet. It is infinite if none shows.
    double value = HUGE_VAL;
    LocalVector vector = {};
    bool has_converged = false;
  };

  [[nodiscard]] double tolerance_at(double value) const {
    return std::abs(value) *
           std::max(search_.tolerance, value >= search_.cluster_start ? cluster_tolerance : 0);
  }

  /// Whether no eigenvalue that is still to be found lies below `shift`.
  bool is_below_the_rest(double shift) {
    const std::optional<int> n_negative = shifted_.move_to(shift);
    return n_negative && *n_negative <= n_below_ + count(found_.vectors);
  }

  LocalVector random_vector() {
    LocalVector x(pencil_.a.rows());
    for (double& entry : x)
      entry = std::uniform_real_distribution(-1.0, 1.0)(random_);
    return x;
  }

  /// (A - shift N)^-1 N x, which is self-adjoint in N, from N x. Its eigenvalues are 1 / (lambda - shift).
  LocalVector inverse_step(const LocalVector& image) {
    LocalVector next = shifted_.solve(image);
    found_.orthogonalize(next);
    return next;
  }

  Ritz lanczos(double shift, LocalVector start) {
    // Empirical. By then a nearer shift costs less than further steps.
    constexpr int max_steps = 24;
    // A remainder this small beside the largest eigenvalue is rounding, so the Krylov space is invariant.
    constexpr double breakdown = 1e-11;
    shifted_.move_to(shift);
    found_.orthogonalize(start);
    Basis krylov;
    if (!krylov.try_add(inverse_step(pencil_.n * start), pencil_.n, 0))
      return {};
    Ritz ritz;
    std::vector<LocalVector> stepped;
    std::vector<std::vector<double>> projections;
    SymmetricEigenbasis small;
    for (int n = 1; n <= max_steps && !ritz.has_converged; ++n) {
      LocalVector next = stepped.emplace_back(inverse_step(krylov.images.back()));
      projections.push_back(krylov.orthogonalize(next));
      Table projected(n, n);
      for (int j = 0; j < n; ++j)
        for (int i = 0; i <= j; ++i)
          projected[i][j] = projected[j][i] = projections[j][i];
      small = symmetric_eigenbasis(projected);
      const double value = small.values.back() > 0 ? shift + 1 / small.values.back() : HUGE_VAL;
      const double largest = std::max(small.values.back(), -small.values.front());
      ritz.has_converged = ritz.value - value <= 0.01 * tolerance_at(value) + epsilon * std::abs(shift) ||
                           !krylov.try_add(next, pencil_.n, breakdown * largest);
      ritz.value = value;
    }
    // One step beyond the Ritz vector clears it of what N does not see.
    ritz.vector = LocalVector::Zero(start.size());
    for (int k = 0; k < count(stepped); ++k)
      ritz.vector += small.vectors[count(stepped) - 1][k] * stepped[k];
    ritz.vector /= std::sqrt(ritz.vector.dot(pencil_.n * ritz.vector));
    return ritz;
  }

  std::optional<PencilPair> next_pair() {
    // Each round narrows the bracket tenfold or more, or else widens a step tenfold.
    constexpr int max_rounds = 40;
    double low = first_shift_;
    Ritz ritz = lanczos(low, random_vector());
    if (!(ritz.value < infinite_quotient * largest_quotient_) || !ritz.vector.allFinite())
      return std::nullopt;
    double high = ritz.value;
    for (int round = 0; round < max_rounds; ++round) {
      const double margin =
          tolerance_at(high) / 2 + regularization * shifted_.size_of_terms(ritz.vector, ritz.value);
      if (high - low <= 2 * margin)
        break;
      double step = ritz.has_converged ? margin : std::max(margin, (high - low) / 100);
      bool has_missed = false;
      while (high - low > 2 * margin && !is_below_the_rest(high - step)) {
        high -= step;
        step = std::min(100 * step, (high - low) / 2);
        has_missed = true;
      }
      if (high - low > 2 * margin)
        low = high - step;
      // What was missed may be orthogonal to the vector so far.
      const LocalVector noise = (has_missed ? ritz.vector.cwiseAbs().maxCoeff() : 0) * random_vector();
      const Ritz next = lanczos(low, ritz.vector + noise);
      if (next.value <= ritz.value + margin && next.vector.allFinite())
        ritz = next;
      high = std::min(high, ritz.value);
    }
    return PencilPair{.value = ritz.vector.dot(pencil_.a * ritz.vector),
                      .vector = ritz.vector,
                      .slack = std::max(0.0, ritz.value - low),
                      .rounding = entry_rounding * shifted_.size_of_terms(ritz.vector, ritz.value)};
  }

  const Pencil& pencil_;
  ShiftedPencil& shifted_;
  const PencilSearch& search_;
  double first_shift_;
  /// The count at that shift.
  int n_below_;
  double largest_quotient_;
  Basis found_;
  std::mt19937 random_;
};

bool has_finite_eigenvalues(const Pencil& pencil) {
  return pencil.a.rows() > count(pencil.constraints) && pencil.n.norm() > 0;
}

} // namespace

std::optional<std::vector<PencilPair>> least_eigenpairs(const Pencil& pencil, const PencilSearch& search) {
  // Empirical, and they only set the time. The first shift lies this far below a guess, and else below zero
  // by this fraction of a small quotient of a DoF. Its distance grows by this factor until it is below all.
  constexpr double below_guess = 0.05;
  constexpr double below_zero = 1e-6;
  constexpr double growth = 30;
  if (!has_finite_eigenvalues(pencil))
    return std::vector<PencilPair>();
  ShiftedPencil shifted(pencil);
  const std::vector<double> quotients = shifted.dof_quotients();
  const double guess = search.guess.value_or(0);
  double distance = std::max(below_guess * std::abs(guess), below_zero * quotients[quotients.size() / 10]);
  while (shifted.move_to(guess - distance) != 0) {
    if (distance > infinite_quotient * quotients.back())
      return std::nullopt;
    distance *= growth;
  }
  return Slicer(pencil, shifted, search, guess - distance).run();
}

PairsAbove eigenpairs_above(const Pencil& pencil, double shift, const PencilSearch& search) {
  if (!has_finite_eigenvalues(pencil))
    return {};
  ShiftedPencil shifted(pencil);
  const std::optional<int> n_negative = shifted.move_to(shift);
  if (!n_negative)
    throw SingularMatrix();
  return {*n_negative, Slicer(pencil, shifted, search, shift).run()};
}

} // namespace pinncheck::linear_algebra
