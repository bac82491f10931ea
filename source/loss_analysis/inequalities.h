#pragma once

#include <cmath>

namespace pinncheck::loss_analysis {

/// The inequalities of docs/stability.md. `failure` is the probability that is allowed for a bound to fail.

/// The loss changes by at most this under a perturbation of amplitude `delta`.
inline double perturbation_bound(double s, double q, double delta) {
  return 2 * delta * s + delta * delta * q;
}

/// The amplitude at which that bound reaches `tolerance`.
inline double admissible_amplitude(double s, double q, double tolerance) {
  return tolerance / (s + std::sqrt(s * s + q * tolerance));
}

/// As published, with the two coefficients exchanged. It is not safe.
inline double published_amplitude(double s, double q, double tolerance) {
  return 2 * tolerance / (q + std::sqrt(q * q + 8 * s * tolerance));
}

/// McDiarmid's deviation to one side. `spread` sums range^2 / points over independent means of numbers in
/// [0, range].
inline double mcdiarmid(double spread, double failure) {
  return std::sqrt(spread * std::log(1 / failure) / 2);
}

/// As published, for both sides. It is safe but wasteful.
inline double published_mcdiarmid(double spread, double failure) {
  return 4 * mcdiarmid(spread, failure);
}

/// The points of one term with which McDiarmid's deviation to either side is `tolerance`, for the fewest
/// points in all. `ranges` sums the ranges of all terms.
inline double points_needed(double range, double ranges, double tolerance, double failure) {
  return std::ceil(range * ranges * std::log(2 / failure) / (2 * tolerance * tolerance));
}

/// The deviation of one mean to one side, from its sample variance (Maurer and Pontil, arXiv:0907.3740,
/// theorem 4).
inline double bernstein(double range, double variance, int points, double failure) {
  return std::sqrt(2 * variance * std::log(2 / failure) / points) +
         7 * range * std::log(2 / failure) / (3 * (points - 1));
}

} // namespace pinncheck::loss_analysis
