#include "numerics/quadrature.h"

#include "numerics/dense.h"

#include <boost/math/special_functions/legendre.hpp>
#include <boost/math/tools/roots.hpp>

#include <algorithm>

namespace pinncheck::inline numerics {
namespace {

constexpr int most_points = 33;
constexpr double inset = 1e-5;

Quadrature make_gauss(int points) {
  std::vector<double> zeros;
  for (const double zero : boost::math::legendre_p_zeros<double>(points)) {
    zeros.push_back(zero);
    if (zero != 0)
      zeros.push_back(-zero);
  }
  std::sort(zeros.begin(), zeros.end());
  Quadrature rule;
  for (const double zero : zeros) {
    const double slope = boost::math::legendre_p_prime(points, zero);
    rule.nodes.push_back((1 + zero) / 2);
    rule.weights.push_back(1 / ((1 - zero * zero) * slope * slope));
  }
  return rule;
}

Quadrature make_inset_lobatto(int points) {
  // The inner nodes are the extrema of a Legendre polynomial, one between each two of its zeros.
  const std::vector<double>& zeros = gauss(points - 1).nodes;
  const auto slope = [&](double t) { return legendre(points - 1, 1, t).back(); };
  Quadrature rule{{inset}, {}};
  for (int i = 0; i + 2 < points; ++i)
    rule.nodes.push_back(
        boost::math::tools::bisect(slope, zeros[i], zeros[i + 1], boost::math::tools::eps_tolerance<double>())
            .first);
  rule.nodes.push_back(1 - inset);
  Table moments(points, points);
  for (int i = 0; i < points; ++i) {
    const std::vector<double> values = legendre(points - 1, 0, rule.nodes[i]);
    for (int k = 0; k < points; ++k)
      moments[k][i] = values[k];
  }
  std::vector<double> integrals(points);
  integrals[0] = 1;
  rule.weights = solve_dense(moments, integrals);
  return rule;
}

Quadrature make_uniform(int points) {
  Quadrature rule;
  for (int i = 0; i < points; ++i) {
    rule.nodes.push_back(static_cast<double>(i) / (points - 1));
    rule.weights.push_back((i == 0 || i == points - 1 ? 0.5 : 1.0) / (points - 1));
  }
  return rule;
}

std::vector<Quadrature> all_rules(int fewest, Quadrature (*make)(int)) {
  std::vector<Quadrature> rules(fewest);
  for (int points = fewest; points <= most_points; ++points)
    rules.push_back(make(points));
  return rules;
}

} // namespace

const Quadrature& gauss(int points) {
  static const std::vector<Quadrature> rules = all_rules(1, make_gauss);
  return rules.at(points);
}

const Quadrature& inset_lobatto(int points) {
  static const std::vector<Quadrature> rules = all_rules(2, make_inset_lobatto);
  return rules.at(points);
}

const Quadrature& uniform(int points) {
  static const std::vector<Quadrature> rules = all_rules(2, make_uniform);
  return rules.at(points);
}

std::vector<double> legendre(int degree, int derivative, double t, std::vector<double> room) {
  std::vector<double> p = std::move(room);
  p.assign(degree + 1, 1.0);
  for (int k = 1; k <= degree; ++k)
    p[k] = ((2 * k - 1) * (2 * t - 1) * p[k - 1] - (k > 1 ? (k - 1) * p[k - 2] : 0)) / k;
  // P'(k) = P'(k - 2) + 2 (2k - 1) P(k - 1), and likewise for each further derivative.
  for (int order = 0; order < derivative; ++order) {
    double lower = std::exchange(p[0], 0.0);
    for (int k = 1; k <= degree; ++k)
      lower = std::exchange(p[k], (k > 1 ? p[k - 2] : 0) + 2 * (2 * k - 1) * lower);
  }
  return p;
}

} // namespace pinncheck::inline numerics
