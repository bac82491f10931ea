// Proof. Expand v in the eigenfunctions, with the eigenvalues mu_i. Let z be v with the sign of each term
// changed where mu_i < 0. Then |||z||| = |||v|||, and a(v, z) >= |||v|||^2 min |mu_i| / (mu_i + m). No mu_i
// lies between -delta and delta, so that ratio is at least delta / (m + delta).
//
// crouzeix_raviart.h shows that at most j eigenvalues lie below delta. At least j lie below -delta if
// a(v, v) + delta |v|^2 is negative on j dimensions of the continuous functions that are linear on each
// simplex. The matrix of that form is at most the one that has, on each simplex, a constant matrix above A
// and the largest value of sigma + delta omega. On a natural face, v^2 is convex, so its mean is at most that
// of its values at the vertices. With l_i the barycentric coordinates,
//   mean(l_i l_j) = (1 + [i = j]) / ((d + 1) (d + 2)).

#include "proof/inequalities/spectral_gap.h"

#include "enclosure/coefficient_range.h"
#include "proof/inequalities/coercivity_bound.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// delta falls from m / 2 by this factor at each attempt.
constexpr double delta_ratio = 3;
constexpr int n_deltas = 7;
/// The meshes that are tried, as multiples of `affordable_simplices`.
constexpr std::array mesh_sizes{0.25, 4.0};
} // namespace effort

using Factors = enclosure::DefinitenessTest::Factors;

/// Counts eigenvalues from above, by linear elements.
class ConformingTest {
public:
  explicit ConformingTest(const FormMesh& mesh) : mesh_(mesh) {
    std::set<int> held;
    for (const FormSimplex& cell : mesh.cells)
      for (int face = 0; face <= mesh.dim; ++face)
        for (int i = 0; i <= mesh.dim; ++i)
          if (!cell.faces[face] && i != face)
            held.insert(cell.vertices[i]);
    for (const FormSimplex& cell : mesh.cells)
      for (int i = 0; i <= mesh.dim; ++i)
        if (!held.contains(cell.vertices[i]))
          dofs_.try_emplace(cell.vertices[i], count(dofs_));
  }

  /// At least this many eigenvalues lie below t.
  [[nodiscard]] int count_below(double t) const {
    std::vector<std::pair<int, int>> pattern;
    std::vector<Interval> negated;
    for (const FormSimplex& cell : mesh_.cells) {
      std::vector<Interval> ranges = cell.diffusion;
      std::ranges::transform(ranges, ranges.begin(), std::negate());
      const Table negated_diffusion = enclosure::matrix_below(ranges, mesh_.dim);
      for (int i = 0; i <= mesh_.dim; ++i)
        for (int j = 0; j <= i; ++j)
          if (dofs_.contains(cell.vertices[i]) && dofs_.contains(cell.vertices[j])) {
            const auto [column, row] = std::minmax(dofs_.at(cell.vertices[i]), dofs_.at(cell.vertices[j]));
            pattern.emplace_back(row, column);
            negated.push_back(negated_entry(cell, negated_diffusion, i, j, t));
          }
    }
    if (dofs_.empty())
      return 0;
    const int n = count(dofs_);
    return n - enclosure::DefinitenessTest(n, pattern, Factors::ldlt).count_not_positive(negated).value_or(n);
  }

private:
  [[nodiscard]] Interval negated_entry(const FormSimplex& cell, const Table& negated_diffusion, int i, int j,
                                       double t) const {
    const Interval d = mesh_.dim;
    const enclosure::SimplexGeometry& geometry = cell.geometry;
    const Interval mass =
        (cell.sigma - t * cell.weight).upper * ((i == j ? 2.0 : 1.0) / ((d + 1.0) * (d + 2.0)));
    Interval entry = geometry.volume *
                     (dot(times(negated_diffusion, geometry.gradients[i]), geometry.gradients[j]) - mass);
    for (int face = 0; face <= mesh_.dim; ++face)
      if (i == j && face != i)
        entry = entry - cell.face_terms[face].upper / d;
    return entry;
  }

  const FormMesh& mesh_;
  /// By vertex.
  std::map<int, int> dofs_;
};

struct Gap {
  double delta = 0;
  int n_negative = 0;
};

std::optional<Gap> find_gap(const FormMesh& mesh, double shift) {
  CrouzeixRaviartTest from_below(mesh, {.gradient = false, .value = true}, Factors::ldlt);
  const ConformingTest from_above(mesh);
  double delta = shift / 2;
  for (int attempt = 0; attempt < effort::n_deltas; ++attempt) {
    const std::optional<int> at_most = from_below.count_below(delta);
    if (at_most && (*at_most == 0 || from_above.count_below(-delta) >= *at_most))
      return Gap{delta, *at_most};
    delta /= effort::delta_ratio;
  }
  return std::nullopt;
}

} // namespace

EnergyConstants constants_from_spectral_gap(const ScalarModel& model, const ValuesOn& values_on,
                                            const Interval& all_values) {
  if (!model.is_symmetric)
    throw enclosure::Unproven("the operator is not proven to be coercive, and is not symmetric");
  if (model.negative_part_of_beta() > 0)
    throw enclosure::Unproven(
        "the operator is not proven to be coercive, and a Robin coefficient beta may be negative");
  const double diffusion = enclosure::least_diffusion(*model.problem, model.diffusion);
  const double shift = -2 * enclosure::least_in_domain({*model.problem, {all_values}}, model.sigma).value;
  if (!(shift > 0 && std::isfinite(shift)))
    throw enclosure::Unproven("the operator is not proven to be coercive");
  for (const double size : effort::mesh_sizes) {
    const int n_simplices = static_cast<int>(size * affordable_simplices(model.dim()));
    const std::optional<Gap> gap = find_gap(mapped_form_mesh(model, n_simplices, values_on), shift);
    if (!gap)
      continue;
    EnergyConstants constants = constants_from(model, diffusion, sqrt(2.0 / Interval(shift)).upper);
    constants.coercivity = (gap->delta / (Interval(shift) + gap->delta)).lower;
    constants.hypotheses.push_back({fmt::format("the operator is symmetric; {} of its eigenvalues are "
                                                "negative, and none lies within about {:.3g} of zero",
                                                gap->n_negative, gap->delta),
                                    "counts of eigenvalues with linear and with Crouzeix-Raviart elements"});
    return constants;
  }
  throw enclosure::Unproven(
      "the operator is not proven to be coercive, nor its eigenvalues to stay away from zero");
}

} // namespace pinncheck::proof
