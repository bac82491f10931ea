// Proof. If v vanishes on the boundary, integrating by parts twice gives
//   2 |eps(v)|^2 = |grad v|^2 + |div v|^2.
// Otherwise let r, on each cell T, be the rigid motion for which z = v - r has a rotation curl z of mean
// zero, and itself has mean zero in unit coordinates.
//
// Step 1. |grad z|_T^2 = |eps|_T^2 + |curl z|_T^2 / 2. Take a field y that is zero round T, with
//   div y = curl z,      |grad y| <= |curl z| / b.
// The matrix Y with the rows (dy_i/dx_2, -dy_i/dx_1) has rows without divergence or normal part, so the
// integral of grad z : Y is zero. Its skew part has the norm |div y| / sqrt(2). Hence
//   |curl z|^2 / 2 = |int eps : Y| <= |eps| |curl z| sqrt(1 / b^2 - 1 / 2).
// So |curl z|^2 / 2 <= (2 / b^2 - 1) |eps|^2, and |grad z|_T^2 <= K_T^2 |eps|_T^2.
//
// Step 2. On [0, 1], with m the mean of f, (f(0) + f(1)) / 2 = m + int (t - 1/2) f'. Hence
//   f(0)^2 + f(1)^2 <= 2 (|m| + |f'| / sqrt(12))^2 + |f'|^2 / 2 <= 4 m^2 + (5/6) |f'|^2.
// On the unit square, m is a function of the other coordinate; integrate along that. If m has mean zero, the
// integral of m^2 is at most 1 / pi^2 times that of its squared derivative. As 5/6 + 4 / pi^2 < 4/3, the
// averages of |z|^2 on the four faces add up to at most
//   (4/3) D_T |grad z|_T^2 <= c_T |eps|_T^2.
//
// Step 3. v is continuous, so r jumps as z does, and
//   |z - z'|^2 / (c + c') <= |z|^2 / c + |z'|^2 / c'.
// Where a component of v is held, that of r is -z. So j(r) <= |eps|^2. Leaving out the periodic faces only
// lowers j.
//
// Step 4. grad r is constant and skew on T, and so orthogonal to grad z. Hence
//   |grad v|^2 = |grad z|^2 + |grad r|^2.
//
// On a cell with the centre c, r = (a_0 - w (x_1 - c_1), a_1 + w (x_0 - c_0)), and |grad r|^2 = 2 w^2 area.
// The average square of a component on a face is its square at the average of x, plus w^2 times the variance
// of the other coordinate.

#include "proof/inequalities/korn.h"

#include "enclosure/unproven.h"
#include "proof/common/faces.h"
#include "proof/inequalities/plane_cells.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

namespace effort {
constexpr int geometry_order = 6;
} // namespace effort

/// The matrix of j. Cell k has the unknowns 3 k to 3 k + 2: a_0, a_1 and w.
class JumpForm {
public:
  JumpForm(const std::vector<PlaneCell>& cells, const enclosure::GeometryEncloser& encloser)
      : cells_(cells), encloser_(encloser) {}

  /// Adds the term of one component on a face, which is its jump if there is a neighbour.
  void add(const mesh::Subface& face, std::optional<int> neighbour, int component) {
    const int own = face.cell.coarse_cell;
    const int other_axis = 1 - component;
    const TaylorModel offset = encloser_(face).x[other_axis] - cells_[own].centre[other_axis];
    const Interval mean = offset.mean();
    const Interval variance = std::max(0.0, (square(offset.rms()) - square(mean)).lower);
    const double sign = component == 0 ? -1 : 1;
    Combination at_mean{{3 * own + component, 1.0}, {3 * own + 2, sign * mean}};
    Combination rotation{{3 * own + 2, 1.0}};
    Interval cost = face_constant(own);
    if (neighbour) {
      const Interval arm = mean + cells_[own].centre[other_axis] - cells_[*neighbour].centre[other_axis];
      append(at_mean, {{3 * *neighbour + component, -1.0}, {3 * *neighbour + 2, -sign * arm}});
      rotation.emplace_back(3 * *neighbour + 2, -1.0);
      cost = cost + face_constant(*neighbour);
    }
    add_square(at_mean, 1.0 / cost);
    add_square(rotation, variance / cost);
  }

  /// t.
  [[nodiscard]] std::optional<double> least_eigenvalue() const {
    std::vector<double> weights;
    for (const PlaneCell& cell : cells_)
      append(weights, {0, 0, 2 * cell.area});
    return least_weighted_eigenvalue(pattern_, values_, weights, 0);
  }

  /// K_T^2.
  static Interval squared_constant(const PlaneCell& cell) { return 2.0 / square(Interval(cell.inf_sup)); }

private:
  /// Unknowns, which all differ, and their coefficients.
  using Combination = std::vector<std::pair<int, Interval>>;

  /// c_T.
  [[nodiscard]] Interval face_constant(int cell) const {
    return (4.0 * squared_constant(cells_[cell]) * cells_[cell].distortion / 3.0).upper;
  }

  void add_square(const Combination& terms, const Interval& factor) {
    for (const auto& [row, a] : terms)
      for (const auto& [column, b] : terms)
        if (row >= column) {
          pattern_.emplace_back(row, column);
          values_.push_back(factor * a * b);
        }
  }

  const std::vector<PlaneCell>& cells_;
  const enclosure::GeometryEncloser& encloser_;
  std::vector<std::pair<int, int>> pattern_;
  std::vector<Interval> values_;
};

} // namespace

double squared_korn_constant(const DivergenceSystem& system, int first) {
  bool is_clamped = true;
  for (int c = first; c < first + system.dim(); ++c)
    is_clamped = is_clamped && system.is_held_all_round(c);
  if (is_clamped)
    return 2;
  if (system.dim() != 2)
    throw enclosure::Unproven("in 3D, Korn's constant is known only if the whole boundary is clamped");
  const mesh::CoarseMesh& coarse_mesh = system.coarse_mesh();
  const enclosure::GeometryEncloser encloser(coarse_mesh, effort::geometry_order, system.mapping_error);
  const std::vector<PlaneCell> cells = plane_cells(coarse_mesh, encloser);
  JumpForm jumps(cells, encloser);
  for (const mesh::Subface& face : mesh::all_coarse_faces(coarse_mesh)) {
    const int neighbour = coarse_mesh.cells[face.cell.coarse_cell].neighbours[face.face.number];
    for (int component = 0; component < 2; ++component)
      if (system.is_held(first + component, face))
        jumps.add(face, std::nullopt, component);
      else if (neighbour > face.cell.coarse_cell && !mesh::is_periodic(coarse_mesh, face))
        jumps.add(face, neighbour, component);
  }
  const std::optional<double> eigenvalue = jumps.least_eigenvalue();
  if (!eigenvalue)
    throw enclosure::Unproven("the Dirichlet conditions are not proven to rule out every rigid motion");
  return (JumpForm::squared_constant(std::ranges::min(cells, {}, &PlaneCell::inf_sup)) +
          1.0 / Interval(*eigenvalue))
      .upper;
}

} // namespace pinncheck::proof
