#include "constants/convergence.h"

#include "support/assertions.h"

#include <algorithm>

// Richardson extrapolation with an unknown order. Assume v_i = limit + C r_i^-s for the values v_1, v_2, v_3
// at the resolutions r_1, r_2, r_3, which grow by g_1 = r_2 / r_1 and g_2 = r_3 / r_2. Then
//
//   (v_3 - v_2) / (v_2 - v_1) = (1 - g_2^-s) / (g_1^s - 1)                 (1)
//
// gives the order s, and what remains after the last value is
//
//   limit - v_3 = -C r_3^-s = (v_3 - v_2) / (g_2^s - 1).                   (2)

namespace pinncheck::constants {
namespace {

/// The slowest convergence that is expected is 1 / log(r)^2, at a pole. Its local order 2 / log(r) stays
/// above this up to r = exp(50), which no mesh reaches.
constexpr double min_order = 0.04;
/// At this order nothing worth extrapolating remains.
constexpr double max_order = 50;
/// Empirical. The error is this many times the extrapolated remainder.
constexpr double safety_factor = 2;
/// Empirical. It is at least this fraction of the last step, in case that was small by chance.
constexpr double min_step_fraction = 0.1;

/// Solves (1) by bisection, as its right side falls with s. It returns an end of the range if the root lies
/// beyond that.
double convergence_order(double step_ratio, double first_growth, double second_growth) {
  // They leave 5e-11 of the order open.
  constexpr int n_bisections = 40;
  double low = min_order;
  double high = max_order;
  for (int bisection = 0; bisection < n_bisections; ++bisection) {
    const double s = (low + high) / 2;
    if ((1 - std::pow(second_growth, -s)) / (std::pow(first_growth, s) - 1) > step_ratio)
      low = s;
    else
      high = s;
  }
  return low;
}

} // namespace

const Sequence::Term& Sequence::last() const {
  PINNCHECK_ASSERT(!terms_.empty(), "the constant was computed in no space");
  return terms_.back();
}

double Sequence::last_step() const {
  return size() < 2 ? HUGE_VAL : last().value - terms_[size() - 2].value;
}

Estimate Sequence::limit() const {
  if (terms_.empty())
    return {0, HUGE_VAL};
  const double step = last_step();
  const double algebraic_error = last().slack + last().rounding;
  const Estimate without_rate{last().value, std::abs(step) + algebraic_error};
  if (size() < 3 || std::abs(step) <= algebraic_error)
    return without_rate;
  const Term& first = terms_[size() - 3];
  const Term& second = terms_[size() - 2];
  const double step_ratio = step / (second.value - first.value);
  if (!(step_ratio > 0))
    return without_rate;

  const double growth = last().resolution / second.resolution;
  const double order = convergence_order(step_ratio, second.resolution / first.resolution, growth);
  const double remainder = step / (std::pow(growth, order) - 1);
  const double error = std::max(safety_factor * std::abs(remainder), min_step_fraction * std::abs(step));
  return {last().value + remainder, error + algebraic_error};
}

std::optional<double> observed_order(const std::array<Sequence::Term, 3>& terms, double noise) {
  const auto& [first, second, third] = terms;
  const double step_ratio = (third.value - second.value) / (second.value - first.value);
  if (!(step_ratio > 0) || !(std::abs(third.value - second.value) > noise))
    return std::nullopt;
  const double order = convergence_order(step_ratio, second.resolution / first.resolution,
                                         third.resolution / second.resolution);
  // At an end of its range, the bisection has found no root.
  return order > 2 * min_order && order < max_order - min_order ? std::optional(order) : std::nullopt;
}

} // namespace pinncheck::constants
