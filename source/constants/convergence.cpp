#include "constants/convergence.h"

#include <algorithm>
#include <cmath>

namespace pinncheck::constants {
namespace {

/// The range of powers that is searched. The lowest is slower than 1 / log(h)^2 on any mesh that can be had.
constexpr double lowest_power = 0.04;
constexpr double highest_power = 50;
/// The error is this many times the extrapolated tail, and at least this share of the last step.
constexpr double tail_safety = 2;
constexpr double least_step_share = 0.1;

/// The s for which resolution^-s takes two steps in this `ratio`, if the resolution grows by the factors
/// `first` and `second`.
double power_for(double ratio, double first, double second) {
  double low = lowest_power;
  double high = highest_power;
  for (int halving = 0; halving < 40; ++halving) {
    const double s = (low + high) / 2;
    if ((1 - std::pow(second, -s)) / (std::pow(first, s) - 1) > ratio)
      low = s;
    else
      high = s;
  }
  return low;
}

} // namespace

double Sequence::last_step() const {
  return size() < 2 ? HUGE_VAL : last().value - terms_[size() - 2].value;
}

Estimated Sequence::limit() const {
  if (terms_.empty())
    return {0, HUGE_VAL};
  const double latest = last_step();
  const double noise = last().slack + last().rounding;
  if (size() < 3 || std::abs(latest) <= noise)
    return {last().value, std::abs(latest) + noise};
  const Term& first = terms_[size() - 3];
  const Term& middle = terms_[size() - 2];
  const double ratio = latest / (middle.value - first.value);
  if (!(ratio > 0))
    return {last().value, std::abs(latest) + noise};
  const double growth = last().resolution / middle.resolution;
  const double power = power_for(ratio, middle.resolution / first.resolution, growth);
  const double tail = latest / (std::pow(growth, power) - 1);
  return {last().value + tail,
          std::max(tail_safety * std::abs(tail), least_step_share * std::abs(latest)) + noise};
}

} // namespace pinncheck::constants
