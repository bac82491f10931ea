#include "numerics/quadrature.h"

#include "numerics/dense.h"
#include "support/assertions.h"

#include <boost/math/special_functions/legendre.hpp>
#include <boost/math/tools/roots.hpp>

#include <algorithm>
#include <mutex>

namespace pinncheck::inline numerics {
namespace {

/// The most that any caller asks for.
constexpr int max_points = 33;

/// How far the end nodes of `inset_lobatto` lie inside [0, 1]. A jump that is nearer to the end goes unseen,
/// and the exactness beyond degree n - 1 is lost in proportion. A smaller value gives a singularity on the
/// boundary more weight. Between these, the choice is empirical.
constexpr double lobatto_inset = 1e-5;

Quadrature make_gauss(int n_points) {
  // On [-1, 1] the nodes are the zeros x of P_n, and the weights 2 / ((1 - x^2) P_n'(x)^2).
  // Boost lists only the zeros that are not negative.
  std::vector<double> zeros;
  for (const double x : boost::math::legendre_p_zeros<double>(n_points)) {
    zeros.push_back(x);
    if (x != 0)
      zeros.push_back(-x);
  }
  std::ranges::sort(zeros);
  Quadrature quadrature;
  for (const double x : zeros) {
    const double derivative = boost::math::legendre_p_prime(n_points, x);
    quadrature.nodes.push_back((1 + x) / 2);
    quadrature.weights.push_back(1 / ((1 - x * x) * derivative * derivative));
  }
  return quadrature;
}

/// The weights with which n given nodes integrate P_0, ..., P_(n-1) exactly: to 1, 0, ..., 0.
std::vector<double> interpolatory_weights(const std::vector<double>& nodes) {
  const int n = static_cast<int>(nodes.size());
  Table vandermonde(n, n);
  for (int q = 0; q < n; ++q) {
    const std::vector<double> values = legendre(n - 1, 0, nodes[q]);
    for (int k = 0; k < n; ++k)
      vandermonde[k][q] = values[k];
  }
  std::vector<double> integrals(n);
  integrals[0] = 1;
  return solve_dense(vandermonde, integrals);
}

Quadrature make_inset_lobatto(int n_points) {
  // The inner nodes are the zeros of P_(n-1)'. One lies between each two zeros of P_(n-1).
  const std::vector<double>& zeros = gauss(n_points - 1).nodes;
  const auto derivative = [&](double t) { return legendre(n_points - 1, 1, t).back(); };
  const boost::math::tools::eps_tolerance<double> full_precision;
  std::vector<double> nodes{lobatto_inset};
  for (int i = 0; i < n_points - 2; ++i)
    nodes.push_back(boost::math::tools::bisect(derivative, zeros[i], zeros[i + 1], full_precision).first);
  nodes.push_back(1 - lobatto_inset);
  return {.nodes = nodes, .weights = interpolatory_weights(nodes)};
}

Quadrature make_trapezoidal(int n_points) {
  const int n_intervals = n_points - 1;
  Quadrature quadrature{.nodes = {}, .weights = std::vector(n_points, 1.0 / n_intervals)};
  for (int i = 0; i < n_points; ++i)
    quadrature.nodes.push_back(static_cast<double>(i) / n_intervals);
  quadrature.weights.front() /= 2;
  quadrature.weights.back() /= 2;
  return quadrature;
}

/// The quadratures of one kind, for every number of points. Each is made when it is first asked for, since
/// making all would take longer than a small solve.
class QuadratureFamily {
public:
  QuadratureFamily(int min_points, Quadrature (*make)(int)) : min_points_(min_points), make_(make) {}

  [[nodiscard]] const Quadrature& with(int n_points) const {
    PINNCHECK_ASSERT(min_points_ <= n_points && n_points <= max_points, "a quadrature of {} points",
                     n_points);
    std::call_once(is_made_[n_points], [&] { quadratures_[n_points] = make_(n_points); });
    return quadratures_[n_points];
  }

private:
  int min_points_;
  Quadrature (*make_)(int);
  mutable std::array<std::once_flag, max_points + 1> is_made_;
  mutable std::array<Quadrature, max_points + 1> quadratures_;
};

} // namespace

const Quadrature& gauss(int n_points) {
  static const QuadratureFamily family(1, make_gauss);
  return family.with(n_points);
}

const Quadrature& inset_lobatto(int n_points) {
  static const QuadratureFamily family(2, make_inset_lobatto);
  return family.with(n_points);
}

const Quadrature& uniform(int n_points) {
  static const QuadratureFamily family(2, make_trapezoidal);
  return family.with(n_points);
}

const Quadrature& off_centre() {
  static const Quadrature one_point{.nodes = {0.4384}, .weights = {1}};
  return one_point;
}

std::vector<double> legendre(int degree, int derivative_order, double t, std::vector<double> storage) {
  std::vector<double> p = std::move(storage);
  p.assign(degree + 1, 1.0);
  const auto second_below = [&](int k) { return k >= 2 ? p[k - 2] : 0.0; };
  // Bonnet's recurrence: k P_k = (2k - 1) (2t - 1) P_(k-1) - (k - 1) P_(k-2).
  for (int k = 1; k <= degree; ++k)
    p[k] = ((2 * k - 1) * (2 * t - 1) * p[k - 1] - (k - 1) * second_below(k)) / k;
  // P_k' = P_(k-2)' + 2 (2k - 1) P_(k-1). This holds as well for any derivative in place of P, so each pass
  // differentiates the whole array once, in place.
  for (int pass = 0; pass < derivative_order; ++pass) {
    double undifferentiated_below = std::exchange(p[0], 0.0);
    for (int k = 1; k <= degree; ++k) {
      const double derivative = second_below(k) + 2 * (2 * k - 1) * undifferentiated_below;
      undifferentiated_below = std::exchange(p[k], derivative);
    }
  }
  return p;
}

} // namespace pinncheck::inline numerics
