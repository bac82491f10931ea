#include "evolution/radau.h"

#include "numerics/dense.h"
#include "numerics/quadrature.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <boost/math/tools/roots.hpp>

namespace pinncheck::evolution {
namespace {

/// The roots of P_s - P_(s-1). One is 1, and the others lie between neighbouring roots of P_s.
std::vector<double> radau_nodes(int n_stages) {
  const auto radau_polynomial = [&](double t) {
    const std::vector<double> values = legendre(n_stages, 0, t);
    return values[n_stages] - values[n_stages - 1];
  };
  const std::vector<double>& brackets = gauss(n_stages).nodes;
  std::vector<double> nodes;
  for (int k = 0; k + 1 < n_stages; ++k)
    nodes.push_back(boost::math::tools::bisect(radau_polynomial, brackets[k], brackets[k + 1],
                                               boost::math::tools::eps_tolerance<double>())
                        .first);
  nodes.push_back(1);
  return nodes;
}

/// Entry (i, k) is a derivative of P_k at node i, for k up to `degree`.
Table legendre_at(const std::vector<double>& nodes, int degree, int derivative_order) {
  Table values(count(nodes), degree + 1);
  for (int i = 0; i < count(nodes); ++i)
    std::ranges::copy(legendre(degree, derivative_order, nodes[i]), values[i]);
  return values;
}

} // namespace

RadauMethod::RadauMethod(int n_stages) : nodes(radau_nodes(n_stages)) {
  const int s = n_stages;
  std::vector<double> with_start{0};
  append(with_start, nodes);
  to_legendre = inverse(legendre_at(with_start, s, 0));
  differentiation = columns_of(times(legendre_at(nodes, s, 1), to_legendre), 1, s);

  const Table through_stages = inverse(legendre_at(nodes, s - 1, 0));
  stages_to_legendre = Table(s + 1, s + 1);
  for (int k = 0; k < s; ++k)
    std::copy_n(through_stages[k], s, stages_to_legendre[k] + 1);

  // Let v = a + i b be the eigenvector of the shift. A real vector x a + y b is the real part of (x - i y) v,
  // so D acts on x - i y as the shift does.
  const RealEigenbasis basis = real_eigenbasis(differentiation);
  const Table to_basis = inverse(basis.vectors);
  to_shifts = Table(2 * ((s + 1) / 2), s);
  from_shifts = Table(s, to_shifts.rows());
  for (int k = 0; k < s; ++k) {
    const std::complex<double> eigenvalue = basis.eigenvalues[k];
    if (eigenvalue.imag() >= 0)
      shifts.push_back(eigenvalue);
    const bool is_imaginary_part = eigenvalue.imag() < 0;
    const int row = 2 * (count(shifts) - 1) + (is_imaginary_part ? 1 : 0);
    PINNCHECK_ASSERT(row < to_shifts.rows(), "a Radau method has one real eigenvalue at most");
    const double sign = is_imaginary_part ? -1 : 1;
    for (int i = 0; i < s; ++i) {
      to_shifts[row][i] = sign * to_basis[k][i];
      from_shifts[i][row] = sign * basis.vectors[i][k];
    }
  }
}

} // namespace pinncheck::evolution
