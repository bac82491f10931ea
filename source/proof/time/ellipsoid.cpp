// Proof. By variation of constants, e ends at P e(0) plus a vector no longer than delta. An ellipsoid's
// support function in the direction x is sqrt(x . Q x), and (a + b)^2 <= (1 + 1 / p) a^2 + (1 + p) b^2. Any
// larger Q gives a larger ellipsoid. The second claim is Gronwall's inequality for |e|' <= mu |e| + r.
//
// The fundamental matrix is the series of Peano and Baker, which Picard's iteration sums. After n iterations
// the rest has a norm of at most exp(L h) (L h)^(n+1) / (n+1)!.

#include "proof/time/ellipsoid.h"

#include "enclosure/coefficient_range.h"
#include "enclosure/subcell_bounds.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// With L h <= 1/2, that leaves 2e-11.
constexpr int n_iterations = 10;
} // namespace effort

/// A model of the integral of f from -1 to the variable.
TaylorModel antiderivative(const TaylorModel& f, const TaylorModel& variable) {
  TaylorModel sum;
  Interval at_start;
  for (int k = f.size() - 1; k >= 0; --k) {
    const Interval coefficient = f.coefficients[k] / Interval(k + 1);
    sum = (sum + TaylorModel(coefficient)) * variable;
    at_start = -(at_start + coefficient);
  }
  return sum + TaylorModel(2.0 * Interval(-f.remainder, f.remainder) - at_start);
}

/// Holds the sum of the first terms of the series, at the end of the span.
BasicTable<Interval> picard_sum(const ModelMatrix& jacobian, int n, const Interval& duration) {
  const auto with_variable =
      std::ranges::find_if(jacobian, [](const TaylorModel& entry) { return entry.monomials != nullptr; });
  const TaylorModel variable = TaylorModel::variable(
      with_variable == jacobian.end() ? Monomials::of(1, Monomials::max_order) : *with_variable->monomials,
      0);
  const TaylorModel half = duration / 2.0;
  BasicTable<Interval> at_end(n, n);
  for (int column = 0; column < n; ++column) {
    std::vector<TaylorModel> solution(n);
    solution[column] = 1.0;
    for (int iteration = 0; iteration < effort::n_iterations; ++iteration) {
      std::vector<TaylorModel> next(n);
      for (int i = 0; i < n; ++i) {
        TaylorModel slope;
        for (int j = 0; j < n; ++j)
          slope = slope + jacobian[i * n + j] * solution[j];
        next[i] = (i == column ? 1.0 : 0.0) + antiderivative(half * slope, variable);
      }
      solution = next;
    }
    for (int i = 0; i < n; ++i)
      at_end[i][column] = solution[i].at({1, 0, 0});
  }
  return at_end;
}

/// mu.
double logarithmic_norm(const ModelMatrix& jacobian, int n) {
  std::vector<Interval> negated;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      negated.push_back(-(jacobian[i * n + j] + jacobian[j * n + i]).range() / 2.0);
  if (!std::ranges::all_of(negated, &Interval::is_finite))
    return HUGE_VAL;
  return std::max(0.0, -enclosure::least_eigenvalue(enclosure::matrix_below(negated, n)));
}

} // namespace

double norm_of(const ModelMatrix& matrix) {
  Interval sum;
  for (const TaylorModel& entry : matrix)
    sum = sum + square(entry.range());
  return enclosure::norm_from_square(sum).upper;
}

double Ellipsoid::radius() const {
  Interval trace;
  for (int i = 0; i < shape_.rows(); ++i)
    trace = trace + shape_[i][i];
  return std::min(length_, enclosure::norm_from_square(trace).upper);
}

void Ellipsoid::widen(double by) {
  BasicTable<Interval> shape(shape_.rows(), shape_.rows());
  std::copy(shape_[0], shape_[shape_.rows()], shape[0]);
  length_ = rounded_up(radius() + by);
  assign(shape, by);
}

// This p makes the trace least.
void Ellipsoid::assign(const BasicTable<Interval>& shape, double ball) {
  const int n = shape_.rows();
  double trace = 0;
  for (int i = 0; i < n; ++i)
    trace += shape[i][i].magnitude();
  constexpr double extreme_ratio = 1e30;
  const double best = std::sqrt(trace / n) / rounded_up(ball);
  const Interval p = std::isnan(best) ? 1 : std::clamp(best, 1 / extreme_ratio, extreme_ratio);
  std::vector<Interval> negated;
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      negated.push_back(
          -((1.0 + 1.0 / p) * shape[i][j] + (i == j ? (1.0 + p) * square(Interval(ball)) : 0.0)));
  const bool is_finite = std::ranges::all_of(negated, &Interval::is_finite);
  const Table below = is_finite ? enclosure::matrix_below(negated, n) : Table(n, n);
  for (int k = 0; k < n * n; ++k)
    shape_[0][k] = is_finite ? -below[0][k] : HUGE_VAL;
}

double Ellipsoid::advance(const ModelMatrix& jacobian, const Interval& duration, double residual) {
  const int n = shape_.rows();
  const Interval reach = (norm_of(jacobian) * duration).upper;
  const Interval before = radius();
  if (!(reach.upper <= 1)) {
    const double after =
        (exp(logarithmic_norm(jacobian, n) * duration) * (before + duration * residual)).upper;
    assign(BasicTable<Interval>(n, n), after);
    length_ = after;
    return after;
  }
  const BasicTable<Interval> fundamental = picard_sum(jacobian, n, duration);
  Interval rest = exp(reach);
  for (int k = 1; k <= effort::n_iterations + 1; ++k)
    rest = rest * reach / Interval(k);
  Interval squared_radii;
  BasicTable<Interval> half_turned(n, n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) {
      squared_radii = squared_radii + square(Interval(fundamental[i][j].radius()));
      for (int k = 0; k < n; ++k)
        half_turned[i][j] = half_turned[i][j] + Interval(fundamental[i][k].middle()) * shape_[k][j];
    }
  BasicTable<Interval> turned(n, n);
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      for (int k = 0; k < n; ++k)
        turned[i][j] = turned[i][j] + half_turned[i][k] * fundamental[j][k].middle();
  assign(turned,
         ((enclosure::norm_from_square(squared_radii) + rest) * before + exp(reach) * duration * residual)
             .upper);
  length_ =
      (exp(min(reach, logarithmic_norm(jacobian, n) * duration)) * (before + duration * residual)).upper;
  return length_;
}

} // namespace pinncheck::proof
