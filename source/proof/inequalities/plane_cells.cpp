// Proof. Let Gamma be the best constant in Friedrichs' inequality |h|^2 <= Gamma |g|^2, for conjugate
// harmonic functions h and g of which h has mean zero. Then 1 / b^2 = Gamma + 1 will do (Horgan and Payne;
// Costabel and Dauge prove it for any bounded domain). The mean is the constant that makes |h| least, so it
// is enough to treat an h with h(c) = 0.
//
// Scale to R = 1, and let the boundary be s = f(theta) <= 1 in polar coordinates about c. Shrinking the
// domain a little about c makes h and g smooth up to it. P = h^2 - g^2 and Q = 2 h g are conjugate too, so
// dP/ds = (dQ/dtheta) / s. Integrate that along the rays from c, where P <= 0, and then over the domain:
//   int P / f^2 <= int int (dQ/dtheta) (1 - s^2 / f^2) / (2 s) ds dtheta.
// The weight vanishes on the boundary, so integrating by parts in theta leaves
//   int (h^2 - g^2) / f^2 <= int 2 |h g f'| / f^3.
// For 0 < a < 1, Young's inequality bounds the last integrand by
//   (1 / f^2 - a) h^2 + f'^2 / (f^4 (1 - a f^2)) g^2.
// On the boundary, (x - c) . n = f^2 / sqrt(f^2 + f'^2) >= r, so f'^2 <= f^4 / r^2 - f^2. That leaves
//   a |h|^2 <= (1 / r^2 - a) / (1 - a) |g|^2.
// The best a gives Gamma <= (1 + sqrt(1 - r^2))^2 / r^2.

#include "proof/inequalities/plane_cells.h"

#include "enclosure/definite.h"
#include "enclosure/unproven.h"
#include "expression/taylor_arithmetic.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// The search for an eigenvalue falls from above all by this factor, this many times at most. It then bisects
/// the logarithm until the two ends have the last ratio.
constexpr double descent = 16;
constexpr int max_descents = 16;
constexpr double eigenvalue_ratio = 1.2;
} // namespace effort

/// The ranges of models are overestimated less on small pieces.
mesh::CellsOrFaces quarters_of(const mesh::CellOrFace& piece) {
  mesh::CellsOrFaces quarters;
  for (const mesh::CellOrFace& half : mesh::children(piece, 2))
    append(quarters, mesh::children(half, 2));
  return quarters;
}

/// With the singular values s1 >= s2 of G, the ratio s1 / s2 is at most s1 / s2 + s2 / s1 = q, the sum of the
/// squares of G's entries over det G. More closely, it is (q + sqrt(q^2 - 4)) / 2.
double distortion_of(const enclosure::GeometryEncloser& encloser, const mesh::Subcell& cell) {
  double largest = 2;
  for (const mesh::CellOrFace& piece : quarters_of(cell)) {
    const enclosure::EnclosedGeometry geometry = encloser(piece);
    const TaylorModel squares =
        dot(geometry.tangents[0], geometry.tangents[0]) + dot(geometry.tangents[1], geometry.tangents[1]);
    largest = std::max(largest, (squares / geometry.stretch).range().magnitude());
  }
  return ((largest + sqrt(max(square(Interval(largest)) - 4.0, 0.0))) / 2.0).upper;
}

} // namespace

double star_shaped_constant(const enclosure::GeometryEncloser& encloser,
                            const std::vector<mesh::Subface>& boundary, const Point& centre) {
  double inner = HUGE_VAL;
  double squared_outer = 0;
  for (const mesh::Subface& face : boundary)
    for (const mesh::CellOrFace& piece : quarters_of(face)) {
      const enclosure::EnclosedGeometry geometry = encloser(piece);
      const enclosure::ModelVector ray{geometry.x[0] - centre[0], geometry.x[1] - centre[1], 0.0};
      inner = std::min(inner, dot(ray, geometry.normal).range().lower);
      squared_outer = std::max(squared_outer, dot(ray, ray).range().upper);
    }
  const Interval ratio = (inner / sqrt(Interval(squared_outer))).lower;
  if (!(ratio.lower > 0))
    return 0;
  return (ratio / sqrt(2.0 * (1.0 + sqrt(max(1.0 - square(ratio), 0.0))))).lower;
}

std::vector<PlaneCell> plane_cells(const mesh::CoarseMesh& coarse_mesh,
                                   const enclosure::GeometryEncloser& encloser) {
  std::vector<PlaneCell> cells(coarse_mesh.cells.size());
  parallel::for_each(count(cells), [&](int k) {
    const mesh::Subcell cell{k};
    std::vector<mesh::Subface> boundary;
    for (const mesh::LocalFace face : mesh::local_faces(2))
      boundary.push_back({cell, face});
    const Point centre = mesh::mapped_quadrature(coarse_mesh, cell, gauss(1)).x[0];
    cells[k] = {.centre = centre,
                .area = encloser(cell).measure().mean().upper,
                .inf_sup = star_shaped_constant(encloser, boundary, centre),
                .distortion = distortion_of(encloser, cell)};
    if (!(cells[k].inf_sup > 0 && std::isfinite(cells[k].area + cells[k].distortion)))
      throw enclosure::Unproven("the cell at " + describe(centre, 2) +
                                " is too bent to be proven star-shaped");
  });
  return cells;
}

std::optional<double> least_weighted_eigenvalue(std::vector<std::pair<int, int>> pattern,
                                                std::vector<Interval> values,
                                                const std::vector<double>& weights, int n_skipped) {
  const int n = count(weights);
  std::vector<double> diagonal(n);
  for (int k = 0; k < count(values); ++k)
    if (pattern[k].first == pattern[k].second)
      diagonal[pattern[k].first] += values[k].upper;
  double failed = 0;
  for (int row = 0; row < n; ++row) {
    pattern.emplace_back(row, row);
    if (weights[row] > 0)
      failed = std::max(failed, effort::descent * diagonal[row] / weights[row]);
  }
  using Factors = enclosure::DefinitenessTest::Factors;
  enclosure::DefinitenessTest test(n, pattern, n_skipped == 0 ? Factors::llt : Factors::ldlt);
  values.resize(pattern.size());
  const auto passes = [&](double t) {
    std::ranges::transform(weights, values.end() - n, [&](double weight) { return -Interval(t) * weight; });
    return t > 0 && test.count_not_positive(values).value_or(n + 1) <= n_skipped;
  };
  for (int descents = 0; descents < effort::max_descents; ++descents) {
    double proven = failed / effort::descent;
    if (!passes(proven)) {
      failed = proven;
      continue;
    }
    while (failed > effort::eigenvalue_ratio * proven) {
      const double middle = std::sqrt(proven * failed);
      (passes(middle) ? proven : failed) = middle;
    }
    return proven;
  }
  return std::nullopt;
}

} // namespace pinncheck::proof
