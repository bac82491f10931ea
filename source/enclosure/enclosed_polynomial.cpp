#include "enclosure/enclosed_polynomial.h"

#include "numerics/partial.h"
#include "support/containers.h"

#include <numeric>
#include <utility>

namespace pinncheck::enclosure {

Frame frame_of(const mesh::CellOrFace& patch, int dim, const mesh::Subcell& whole) {
  Frame frame;
  for (int axis = 0; axis < dim; ++axis) {
    const bool is_fixed = patch.is_normal_to(axis);
    frame.centre[axis] = (patch.cell.lower[axis] - whole.lower[axis] +
                          patch.cell.size * (is_fixed ? patch.face->coordinate() : 0.5)) /
                         whole.size;
    frame.half[axis] = is_fixed ? 0 : patch.cell.size / whole.size / 2;
  }
  return frame;
}

std::array<PolynomialEncloser::Basis, 2> PolynomialEncloser::bases_on(double centre, double half,
                                                                      int degree) {
  const int powers = half > 0 ? degree + 1 : 1;
  std::array exact{BasicTable<Interval>(degree + 1, powers), BasicTable<Interval>(degree + 1, powers)};
  auto& [values, slopes] = exact;
  values[0][0] = 1.0;
  for (int k = 1; k <= degree; ++k)
    for (int m = 0; m < std::min(powers, k + 1); ++m) {
      const Interval raised =
          (2.0 * Interval(centre) - 1.0) * values[k - 1][m] + (m > 0 ? 2 * half * values[k - 1][m - 1] : 0.0);
      values[k][m] = k == 1 ? raised : ((2.0 * k - 1) * raised - (k - 1.0) * values[k - 2][m]) / Interval(k);
      slopes[k][m] = (k > 1 ? slopes[k - 2][m] : 0.0) + (4.0 * k - 2) * values[k - 1][m];
    }
  std::array<Basis, 2> bases;
  for (int which = 0; which < 2; ++which) {
    Basis& basis = bases[which] = {Table(degree + 1, powers)};
    for (int k = 0; k <= degree; ++k) {
      double weight = 0;
      double radius = 0;
      for (int m = 0; m < powers; ++m) {
        basis.powers[k][m] = exact[which][k][m].middle();
        weight += exact[which][k][m].magnitude();
        radius += exact[which][k][m].radius();
      }
      basis.weights.push_back(which == 1 && k == 0 ? 0 : std::max(weight, 1.0));
      basis.error = std::max(basis.error, radius / std::max(weight, 1.0) + (degree + 2) * 0x1p-52);
    }
  }
  return bases;
}

PolynomialEncloser::PolynomialEncloser(const Frame& frame, int dim, int degree, int order) : frame_(frame) {
  const auto variables = std::count_if(frame.half.begin(), frame.half.end(), [](double h) { return h > 0; });
  monomials_ = &Monomials::of(std::max(1, static_cast<int>(variables)), order);
  for (int axis = 0; axis < dim; ++axis)
    bases_.push_back(bases_on(frame.centre[axis], frame.half[axis], degree));
}

TaylorModel PolynomialEncloser::operator()(const Polynomial& polynomial, int function, int along) const {
  const int n = polynomial.degree + 1;
  std::vector<double> terms(polynomial.coefficients[function], polynomial.coefficients[function + 1]);
  std::vector<double> sizes(terms.size());
  std::transform(terms.begin(), terms.end(), sizes.begin(), [](double c) { return std::abs(c); });
  std::array<int, 3> extents{1, 1, 1};
  double error = 0;
  // Each pass turns the first index from Legendre polynomials into powers, and moves it to the end.
  for (int axis = 0, variable = 0; axis < polynomial.dim; ++axis) {
    const Basis& basis = bases_[axis][axis == along ? 1 : 0];
    const int powers = frame_.half[axis] > 0 ? extents[variable++] = n : 1;
    const int rest = count(terms) / n;
    std::vector<double> next(static_cast<std::size_t>(rest) * powers);
    for (int r = 0; r < rest; ++r)
      for (int k = 0; k < n; ++k)
        for (int m = 0; m < std::min(powers, k + 1); ++m)
          next[m * rest + r] += terms[r * n + k] * basis.powers[k][m];
    terms = std::move(next);
    for (int r = 0; r < count(sizes) / n; ++r)
      sizes[r] = std::inner_product(&sizes[r * n], &sizes[r * n] + n, basis.weights.begin(), 0.0);
    sizes.resize(sizes.size() / n);
    error += 2 * basis.error;
  }
  TaylorModel model;
  model.monomials = monomials_;
  model.coefficients.assign(monomials_->size(), 0.0);
  for (int i = 0; i < model.size(); ++i)
    if (const std::array<int, 3>& e = monomials_->exponents[i];
        e[0] < extents[0] && e[1] < extents[1] && e[2] < extents[2])
      model.coefficients[i] = std::exchange(terms[e[0] + extents[0] * (e[1] + extents[1] * e[2])], 0);
  while (model.size() > 1 && model.coefficients.back() == 0)
    model.coefficients.pop_back();
  model.remainder = error * sizes[0];
  for (const double dropped : terms)
    model.remainder += std::abs(dropped);
  model.remainder = rounded_up(model.remainder, count(terms) + 50);
  return std::isfinite(model.remainder + model.absolute_sum()) ? model : Interval::whole();
}

} // namespace pinncheck::enclosure
