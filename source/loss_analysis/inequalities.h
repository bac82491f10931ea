#pragma once

#include <cmath>

/// The inequalities of docs/stability.md, as plain formulas. The loss is L = sum_t w_t mean |R_t|^2, over
/// N_t points for term t. "Published" refers to the paper that docs/stability.md names. `failure` is the
/// probability p with which a bound may fail.
namespace pinncheck::loss_analysis {

/// A perturbation of the network of amplitude delta changes the loss, on fixed points, by at most
///   2 delta S + delta^2 Q,   with S = sum_t w_t C_t mean |R_t| and Q = sum_t w_t C_t^2.
///
/// Hypothesis: at each point of term t, the residual changes by a vector D_t with |D_t| <= C_t delta. The
/// problem need not be linear, but then C_t depends on delta.
///
/// Derivation: |R + D|^2 - |R|^2 = 2 R.D + |D|^2, which is at most 2 |R| C_t delta + (C_t delta)^2 in size.
/// Take the mean over the points, and the weighted sum over the terms.
inline double perturbation_bound(double s, double q, double delta) {
  return 2 * delta * s + delta * delta * q;
}

/// The same change is at most 2 sqrt(L) D + D^2, with D^2 = sum_t w_t mean |D_t|^2. That is the
/// Cauchy-Schwarz inequality for the weighted mean of R.D, and needs no hypothesis.
inline double rms_perturbation_bound(double loss, double d_squared) {
  return 2 * std::sqrt(loss * d_squared) + d_squared;
}

/// The amplitude at which `perturbation_bound` reaches `tolerance`: the positive root of
/// Q delta^2 + 2 S delta = tolerance, in the form in which nothing cancels. It is infinite if S = Q = 0.
inline double admissible_amplitude(double s, double q, double tolerance) {
  return tolerance / (s + std::sqrt(s * s + q * tolerance));
}

/// The amplitude as published: the root of 2 S delta^2 + Q delta = tolerance, with the two coefficients
/// exchanged. It is not safe: its bound exceeds the tolerance whenever (2 S - Q) (1 - delta) > 0.
inline double published_amplitude(double s, double q, double tolerance) {
  return 2 * tolerance / (q + std::sqrt(q * q + 8 * s * tolerance));
}

/// With probability at least 1 - p, L exceeds its expectation by at most sqrt(W log(1/p) / 2). The same holds
/// for falling short of it; for both at once, pass p / 2. Here W = sum_t a_t^2 / N_t.
///
/// Hypotheses: all points are independent, and drawn after the network is fixed; and w_t |R_t|^2 lies in
/// [0, a_t] everywhere. The largest value at the points is no such a_t.
///
/// Derivation: moving one point of term t changes L by at most c = a_t / N_t, so the sum of c^2 over all
/// points is W. McDiarmid's inequality of bounded differences then gives P(L - E L >= d) <= exp(-2 d^2 / W).
inline double mcdiarmid(double w, double failure) {
  return std::sqrt(w * std::log(1 / failure) / 2);
}

/// The deviation as published, sqrt(8 W log(1/p)), which takes c four times too large and uses one tail for
/// both. The slack of the first makes up for the second if p <= 0.95, so it is safe there, but wasteful.
inline double published_mcdiarmid(double w, double failure) {
  return 4 * mcdiarmid(w, failure);
}

/// The N_t with which `mcdiarmid` bounds both tails by `tolerance`, using the fewest points in all. `range`
/// is a_t, and `total_range` the sum of all of them.
///
/// Derivation: the bound needs W <= 2 tolerance^2 / log(2/p). By the Cauchy-Schwarz inequality,
/// (sum a_t)^2 <= W sum N_t, with equality if N_t is in proportion to a_t.
inline double points_needed(double range, double total_range, double tolerance, double failure) {
  return std::ceil(range * total_range * std::log(2 / failure) / (2 * tolerance * tolerance));
}

/// The empirical Bernstein bound (Maurer and Pontil, arXiv:0907.3740, theorem 4, scaled from [0, 1]). With
/// probability at least 1 - p, the expectation of X exceeds the mean of N values by at most
///   sqrt(2 V log(2/p) / N) + 7 a log(2/p) / (3 (N - 1)),
/// with V their unbiased sample variance. Applied to a - X, it bounds the other tail alike.
///
/// Hypotheses: the N >= 2 values are independent and identically distributed in [0, a], with a = `range`.
/// It beats `mcdiarmid` if N is large and V far below a^2, as for a residual with narrow peaks.
inline double bernstein(double range, double variance, int n_points, double failure) {
  return std::sqrt(2 * variance * std::log(2 / failure) / n_points) +
         7 * range * std::log(2 / failure) / (3 * (n_points - 1));
}

} // namespace pinncheck::loss_analysis
