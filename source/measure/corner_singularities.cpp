#include "measure/corner_singularities.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/containers.h"

#include <numbers>
#include <set>

namespace pinncheck::measure {
namespace {

using std::numbers::pi;
using Wedge = std::array<int, 3>;

/// Larger exponents do no harm to any norm.
constexpr double largest_exponent = 3;
/// The exponents of elasticity and Stokes flow reach down to about this share of the Laplacian's.
constexpr double system_share = 0.75;

/// A wedge in the coordinates that make its diffusion isotropic.
struct Sector {
  double angle = 0;
  double conductivity = 1;
};

/// The least exponent of r^e f(angle) that solves the homogeneous problem. f and its flux are carried round
/// sector by sector. `ends` tells for an open fan whether each end is essential.
double least_exponent(const std::vector<Sector>& sectors, const std::optional<std::array<bool, 2>>& ends) {
  constexpr double step = 0.004;
  for (int i = 1; i * step < largest_exponent; ++i) {
    std::array<std::array<double, 2>, 2> solutions{{{1, 0}, {0, 1}}};
    for (const auto& [angle, k] : sectors)
      for (auto& f : solutions) {
        const double turn = i * step * angle;
        f = {f[0] * std::cos(turn) + f[1] * std::sin(turn) / k,
             f[1] * std::cos(turn) - f[0] * std::sin(turn) * k};
      }
    const bool found =
        !ends
            ? i * step > 0.97 || solutions[0][0] + solutions[1][1] >= 2
            : solutions[(*ends)[0] ? 1 : 0][(*ends)[1] ? 0 : 1] * (!(*ends)[0] && !(*ends)[1] ? -1 : 1) <= 0;
    if (found)
      return std::max(step / 2, (i - 1) * step);
  }
  return largest_exponent;
}

class RidgeFinder {
public:
  explicit RidgeFinder(const forms::Formulation& formulation)
      : formulation_(formulation), coarse_mesh_(formulation.coarse_mesh()), dim_(formulation.dim()) {
    const int c =
        static_cast<int>(std::find_if(formulation.form.roles.begin(), formulation.form.roles.end(),
                                      [](forms::Role role) { return role != forms::Role::multiplier; }) -
                         formulation.form.roles.begin());
    Exprs entries;
    Expr trace;
    for (int i = 0; i < dim_ * dim_; ++i) {
      entries.push_back(problem::at_generic_state(
          derivative(formulation.form.flux[c][i / dim_], field(c, {i % dim_})), dim_));
      trace = i % (dim_ + 1) == 0 ? trace + entries.back() : trace;
    }
    for (int i = 0; i < dim_ * dim_ && formulation.components() > 1; ++i)
      entries[i] = i % (dim_ + 1) == 0 ? trace : Expr(0.0);
    is_piecewise_ = any_has(entries, uses::branch | uses::region);
    diffusion_ = Tape(entries);
  }

  std::vector<CornerSingularity> run() {
    // Fans that start on the boundary come first, so that what is left are closed ones.
    for (const bool open : {true, false})
      for (int box = 0; box < count(coarse_mesh_.cells) && (open || is_piecewise_); ++box)
        for (int from = 0; from < 2 * dim_; ++from)
          for (int to = 0; to < 2 * dim_; ++to)
            if (from / 2 != to / 2 && (coarse_mesh_.cells[box].neighbours[from] < 0) == open &&
                !seen_.contains({box, from, to}))
              add(fan({box, from, to}), open);
    return ridges_;
  }

private:
  [[nodiscard]] std::set<int> vertices_of(const Wedge& wedge) const {
    std::set<int> vertices;
    for (int v = 0; v < 1 << dim_; ++v)
      if (((v >> (wedge[1] / 2)) & 1) == wedge[1] % 2 && ((v >> (wedge[2] / 2)) & 1) == wedge[2] % 2)
        vertices.insert(coarse_mesh_.periodic_ids[coarse_mesh_.cells[wedge[0]].vertices[v]]);
    return vertices;
  }

  /// Each wedge is entered by its first side and left by its second.
  std::vector<Wedge> fan(Wedge wedge) {
    const std::set<int> ridge = vertices_of(wedge);
    std::vector<Wedge> wedges;
    while (wedge[0] >= 0 && seen_.insert(wedge).second) {
      seen_.insert({wedge[0], wedge[2], wedge[1]});
      wedges.push_back(wedge);
      const mesh::CoarseCell& box = coarse_mesh_.cells[wedge[0]];
      wedge = {box.neighbours[wedge[2]], box.neighbour_faces[wedge[2]], 0};
      while (wedge[0] >= 0 && (wedge[1] / 2 == wedge[2] / 2 || vertices_of(wedge) != ridge))
        ++wedge[2];
    }
    return wedges;
  }

  /// On the ridge, as a point of one of the wedge's sides, or of the box for side -1.
  [[nodiscard]] mesh::MappedPoints on_ridge(const Wedge& wedge, int side) const {
    Point unit = mesh::grid_point(tensor_grid(dim_, {0.5}), 0);
    unit[wedge[1] / 2] = wedge[1] % 2;
    unit[wedge[2] / 2] = wedge[2] % 2;
    if (side < 0)
      return mesh::mapped_point(coarse_mesh_, mesh::Subcell{wedge[0]}, unit);
    return mesh::mapped_point(coarse_mesh_, mesh::Subface{{wedge[0]}, {side}}, unit);
  }

  [[nodiscard]] Sector sector_of(const Wedge& wedge) const {
    const Table matrix = problem::evaluate_limits(diffusion_, on_ridge(wedge, -1));
    const auto product = [&](const Point& a, const Point& b) {
      double sum = 0;
      for (int i = 0; i < dim_ * dim_; ++i)
        sum += matrix[i][0] * (a[i / dim_] * b[i % dim_] + b[i / dim_] * a[i % dim_]) / 2;
      return sum;
    };
    const Point a = on_ridge(wedge, wedge[1]).normal[0];
    const Point b = on_ridge(wedge, wedge[2]).normal[0];
    const double area = std::sqrt(product(a, a) * product(b, b) - product(a, b) * product(a, b));
    if (!(area > 0 && std::isfinite(area)))
      return {std::acos(-dot(a, b)), 1};
    return {std::atan2(area, -product(a, b)), area / length(cross(a, b))};
  }

  void add(const std::vector<Wedge>& wedges, bool open) {
    std::vector<Sector> sectors;
    double angle = 0;
    bool is_uniform = true;
    for (const Wedge& wedge : wedges) {
      angle += sectors.emplace_back(sector_of(wedge)).angle;
      is_uniform = is_uniform && std::abs(sectors.back().conductivity / sectors[0].conductivity - 1) < 1e-6;
    }
    std::optional<std::array<bool, 2>> ends;
    if (open) {
      const int first =
          formulation_.boundary.set_of(coarse_mesh_, mesh::Subface{{wedges.front()[0]}, {wedges.front()[1]}});
      const int last =
          formulation_.boundary.set_of(coarse_mesh_, mesh::Subface{{wedges.back()[0]}, {wedges.back()[2]}});
      const forms::BoundaryConditions& a = formulation_.boundary.condition_sets[first];
      const forms::BoundaryConditions& b = formulation_.boundary.condition_sets[last];
      const double slack = coarse_mesh_.cells[wedges[0][0]].mapping.degree > 1 ? 0.05 : 1e-6;
      if (is_uniform && a.measured == b.measured && std::abs(angle - pi) < slack)
        return;
      ends = {!a.dirichlet_values.empty(), !b.dirichlet_values.empty()};
      // Conditions on different components act as a change of kind.
      if (formulation_.components() > 1 && a.dirichlet_projector != b.dirichlet_projector)
        ends = {true, false};
    } else if (is_uniform) {
      return;
    }
    const double exponent = least_exponent(sectors, ends);
    if (open || exponent < 0.96)
      ridges_.push_back({on_ridge(wedges[0], -1).x[0],
                         exponent * (formulation_.components() > 1 ? system_share : 1), wedges});
  }

  const forms::Formulation& formulation_;
  const mesh::CoarseMesh& coarse_mesh_;
  int dim_;
  Tape diffusion_;
  bool is_piecewise_ = false;
  std::set<Wedge> seen_;
  std::vector<CornerSingularity> ridges_;
};

} // namespace

std::vector<CornerSingularity> find_corner_singularities(const forms::Formulation& formulation) {
  return RidgeFinder(formulation).run();
}

std::vector<std::vector<int>> touching(const std::vector<CornerSingularity>& ridges,
                                       const std::vector<mesh::Subcell>& active_cells) {
  std::multimap<int, std::pair<int, Wedge>> by_box;
  for (int ridge = 0; ridge < count(ridges); ++ridge)
    for (const Wedge& wedge : ridges[ridge].wedges)
      by_box.insert({wedge[0], {ridge, wedge}});
  std::vector<std::vector<int>> result;
  for (const mesh::Subcell& leaf : active_cells) {
    const auto reaches = [&](int side) { return leaf.lower[side / 2] + side % 2 * leaf.size == side % 2; };
    std::vector<int>& own = result.emplace_back();
    for (auto [entry, end] = by_box.equal_range(leaf.coarse_cell); entry != end; ++entry)
      if (reaches(entry->second.second[1]) && reaches(entry->second.second[2]))
        own.push_back(entry->second.first);
  }
  return result;
}

} // namespace pinncheck::measure
