#include "enclosure/enclosed_polynomial.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <numeric>
#include <utility>

namespace pinncheck::enclosure {
namespace {

/// Entry [k][m] holds the coefficient of t^m in L_k(centre + half t), where L_k is the Legendre polynomial on
/// [0, 1]. It has one column if `half` is zero. With z = 2 (centre + half t) - 1, Bonnet's recurrence is
///   L_0 = 1,   L_1 = z,   k L_k = (2 k - 1) z L_(k-1) - (k - 1) L_(k-2).
BasicTable<Interval> legendre_in_powers(double centre, double half, int degree) {
  const int powers = half > 0 ? degree + 1 : 1;
  BasicTable<Interval> legendre(degree + 1, powers);
  legendre[0][0] = 1.0;
  const Interval z_at_centre = 2.0 * Interval(centre) - 1.0;
  for (int k = 1; k <= degree; ++k)
    for (int m = 0; m < std::min(powers, k + 1); ++m) {
      const Interval times_z =
          z_at_centre * legendre[k - 1][m] + (m > 0 ? 2 * half * legendre[k - 1][m - 1] : 0.0);
      legendre[k][m] =
          k == 1 ? times_z : ((2.0 * k - 1) * times_z - (k - 1.0) * legendre[k - 2][m]) / Interval(k);
    }
  return legendre;
}

/// The same for the derivatives by the unit coordinate. On [-1, 1], P_k' = P_(k-2)' + (2 k - 1) P_(k-1).
/// Mapping to [0, 1] doubles a derivative, so L_k' = L_(k-2)' + (4 k - 2) L_(k-1).
BasicTable<Interval> derivatives_in_powers(const BasicTable<Interval>& legendre) {
  BasicTable<Interval> derivatives(legendre.rows(), legendre.points());
  for (int k = 1; k < legendre.rows(); ++k)
    for (int m = 0; m < std::min(legendre.points(), k + 1); ++m)
      derivatives[k][m] = (k > 1 ? derivatives[k - 2][m] : 0.0) + (4.0 * k - 2) * legendre[k - 1][m];
  return derivatives;
}

/// Applies a lower triangular matrix to the fastest index k of a tensor, and makes the new index m the
/// slowest:
///   result[m][r] = sum over k < n of tensor[r][k] matrix[k][m],   for m < powers.
/// After one such pass for each axis, the indices are in their first order again.
std::vector<double> contract_fastest_index(const std::vector<double>& tensor, const Table& matrix, int n,
                                           int powers) {
  const int lines = count(tensor) / n;
  std::vector<double> result(static_cast<std::size_t>(lines) * powers);
  for (int r = 0; r < lines; ++r)
    for (int k = 0; k < n; ++k)
      for (int m = 0; m < std::min(powers, k + 1); ++m)
        result[m * lines + r] += tensor[r * n + k] * matrix[k][m];
  return result;
}

/// The model of a polynomial that lies within `error` of the one with these coefficients of t_0^i t_1^j
/// t_2^k, where i runs fastest and each power is below its extent. No monomial exceeds 1 on the cube, so the
/// terms beyond the order enter the remainder by their absolute values.
TaylorModel truncated(std::vector<double> coefficients, const Monomials::Exponents& extents, double error,
                      const Monomials& monomials) {
  TaylorModel model;
  model.monomials = &monomials;
  model.coefficients.assign(monomials.size(), 0.0);
  for (int i = 0; i < model.size(); ++i) {
    const Monomials::Exponents& power = monomials.exponents[i];
    if (power[0] < extents[0] && power[1] < extents[1] && power[2] < extents[2])
      model.coefficients[i] =
          std::exchange(coefficients[power[0] + extents[0] * (power[1] + extents[1] * power[2])], 0);
  }
  // Shorter models multiply faster.
  while (model.size() > 1 && model.coefficients.back() == 0)
    model.coefficients.pop_back();
  double remainder = error;
  for (const double cut_off : coefficients)
    remainder += std::abs(cut_off);
  // One rounding for each coefficient. The others are to spare.
  constexpr int spare_roundings = 50;
  model.remainder = rounded_up(remainder, count(coefficients) + spare_roundings);
  return std::isfinite(model.remainder + model.absolute_sum()) ? model : Interval::whole();
}

} // namespace

int Frame::variables() const {
  return static_cast<int>(std::ranges::count_if(half, [](double width) { return width > 0; })) +
         (has_time ? 1 : 0);
}

// Sizes are powers of two, and corners are multiples of them in [0, 1]. So nothing here is rounded, as long
// as a subcell is no smaller than 2^-52.
Frame frame_of(const mesh::CellOrFace& subcell, int dim, const mesh::Subcell& ancestor) {
  const mesh::Subcell& cell = subcell.cell;
  Frame frame;
  for (int axis = 0; axis < dim; ++axis) {
    const bool is_fixed = subcell.is_normal_to(axis);
    const double position = is_fixed ? subcell.face.value().coordinate() : 0.5;
    frame.centre[axis] = (cell.lower[axis] - ancestor.lower[axis] + cell.size * position) / ancestor.size;
    frame.half[axis] = is_fixed ? 0 : cell.size / ancestor.size / 2;
  }
  return frame;
}

Frame frame_between(int from, int to) {
  Frame frame;
  for (int axis = 0; axis < 3; ++axis) {
    const int start = mesh::vertex_coordinate(from, axis);
    frame.half[axis] = 0.5 * (mesh::vertex_coordinate(to, axis) - start);
    frame.centre[axis] = start + frame.half[axis];
  }
  return frame;
}

// Row k of the matrix differs from the exact row by at most r_k, the sum of its radii. A pass adds
// n = degree + 1 products, which is as if each entry were changed by a relative gamma_n <= n 2^-52 (see
// taylor_model.cpp). So e = max over k of r_k / w_k + (n + 1) 2^-52 will do.
PolynomialEncloser::BasisChange::BasisChange(const BasicTable<Interval>& exact)
    : matrix(exact.rows(), exact.points()) {
  for (int k = 0; k < exact.rows(); ++k) {
    double norm = 0;
    double radius = 0;
    for (int m = 0; m < exact.points(); ++m) {
      matrix[k][m] = exact[k][m].middle();
      norm += exact[k][m].magnitude();
      radius += exact[k][m].radius();
    }
    // Any larger w_k is valid too. Near a root of L_k, raising it to 1 keeps r_k / w_k small. The derivative
    // of L_0 is an exact zero, so that a large constant term does not widen a derivative.
    const double raised_norm = std::max(norm, 1.0);
    row_norms.push_back(k == 0 && norm == 0 ? 0 : raised_norm);
    relative_error = std::max(relative_error, radius / raised_norm + (exact.rows() + 1) * 0x1p-52);
  }
}

PolynomialEncloser::PolynomialEncloser(const Frame& frame, int dim, int degree, int order)
    : monomials_(&Monomials::of(std::max(1, frame.variables()), order)), frame_(frame) {
  axes_.reserve(dim);
  for (int axis = 0; axis < dim; ++axis) {
    const BasicTable<Interval> legendre = legendre_in_powers(frame.centre[axis], frame.half[axis], degree);
    axes_.push_back({BasisChange(legendre), BasisChange(derivatives_in_powers(legendre))});
  }
}

// The polynomial is the sum of c_ijk L_i L_j L_k. The exact passes turn one such term into the tensor product
// of three rows of B, times c_ijk. In the computed passes each row is off by at most e w, summed over its
// entries. So the errors of all new coefficients add up to at most
//   ((1 + e_0) (1 + e_1) (1 + e_2) - 1) S,   with S = sum of |c_ijk| w_i w_j w_k.
// Let E = e_0 + e_1 + e_2. If E <= 1/2, the factor is at most exp(E) - 1 <= 1.3 E. The code takes 2 E. What
// is left over covers the roundings in w, e and S themselves, which are a few times the degree in number.
TaylorModel PolynomialEncloser::operator()(const Polynomial& polynomial, int function,
                                           int derivative_axis) const {
  const int n = polynomial.degree + 1;
  PINNCHECK_ASSERT(polynomial.dim == count(axes_) && n <= axes_[0].values.matrix.rows(),
                   "the bases do not suit degree {} in {} variables", polynomial.degree, polynomial.dim);
  PINNCHECK_ASSERT(function >= 0 && function < polynomial.coefficients.rows(), "no function {}", function);
  std::vector<double> coefficients(polynomial.coefficients[function], polynomial.coefficients[function + 1]);
  // Each pass sums over one index of this tensor, until S is left.
  std::vector<double> norms(coefficients.size());
  std::ranges::transform(coefficients, norms.begin(), [](double c) { return std::abs(c); });
  Monomials::Exponents extents{1, 1, 1};
  int variables = 0;
  double relative_error = 0;
  for (int axis = 0; axis < polynomial.dim; ++axis) {
    const BasisChange& basis = axis == derivative_axis ? axes_[axis].derivatives : axes_[axis].values;
    const bool is_variable = frame_.half[axis] > 0;
    if (is_variable)
      extents[variables++] = n;
    coefficients = contract_fastest_index(coefficients, basis.matrix, n, is_variable ? n : 1);
    for (int r = 0; r < count(norms) / n; ++r)
      norms[r] = std::inner_product(&norms[r * n], &norms[r * n] + n, basis.row_norms.begin(), 0.0);
    norms.resize(norms.size() / n);
    relative_error += 2 * basis.relative_error;
  }
  if (!(relative_error <= 1))
    return Interval::whole();
  return truncated(std::move(coefficients), extents, relative_error * norms[0], *monomials_);
}

} // namespace pinncheck::enclosure
