#include "constants/poles.h"

#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numbers>
#include <numeric>
#include <set>

namespace pinncheck::constants {
namespace {

using std::numbers::pi;

/// The growth is read between these two distances, relative to the box: near enough for the leading term to
/// stand out, and far enough for the coordinates' rounding not to.
constexpr double far_distance = 1e-4;
constexpr double near_distance = 1e-6;
/// A lower power is a bounded or logarithmic coefficient. One within the margin of a threshold counts as at
/// it.
constexpr double least_power = 0.2;
constexpr double power_margin = 0.02;
/// Points, normals and strengths that agree to this share are the same.
constexpr double same = 1e-6;
/// A quotient below this share of the diffusion is the zero of a critical potential, read with rounding.
constexpr double critical = 1e-8;

/// The coefficient along rays from a pole, as kappa / r^power.
struct Growth {
  double power = 0;
  /// The range of r^2 times the coefficient, over the rays and the two distances.
  std::array<double, 2> kappa = {HUGE_VAL, -HUGE_VAL};
  /// The symmetric part of the second-order coefficients next to the pole.
  Table diffusion = {};
};

/// A side of the boundary through a pole.
struct Wall {
  Point normal;
  bool is_essential = false;
};

/// All that is found of one point, in the boxes round it.
struct PointPole {
  std::vector<Pole> places;
  Growth growth;
  std::vector<Wall> walls = {};
  /// In 2D: the angle that the domain fills.
  double angle = 0;
};

/// c - div(b) / 2 of one component, and then its second-order coefficients.
Exprs coefficients_of(const forms::DivergenceForm& form, int c, int dim) {
  Exprs rows{derivative(form.source[c], field(c))};
  for (int i = 0; i < dim; ++i) {
    const Expr velocity = derivative(form.source[c], field(c, {i})) + derivative(form.flux[c][i], field(c));
    rows[0] = rows[0] - 0.5 * spatial_derivative(velocity, i);
    for (int j = 0; j < dim; ++j)
      rows.push_back(
          0.5 * (derivative(form.flux[c][i], field(c, {j})) + derivative(form.flux[c][j], field(c, {i}))));
  }
  std::transform(rows.begin(), rows.end(), rows.begin(), at_zero_fields);
  return rows;
}

class PoleFinder {
public:
  PoleFinder(const forms::Formulation& formulation, int component, double least_stiffness, Poles& poles)
      : formulation_(formulation), coarse_mesh_(formulation.coarse_mesh()), dim_(formulation.dim()),
        component_(component), least_stiffness_(formulation.components() > 1 ? least_stiffness : HUGE_VAL),
        coefficients_(coefficients_of(formulation.form, component, dim_)),
        potential_({coefficients_.expressions()[0]}), poles_(poles) {}

  void run() {
    if (!potential_.has(uses::position))
      return;
    std::vector<mesh::Subcell> suspects = mesh::all_coarse_cells(coarse_mesh_);
    std::erase_if(suspects, [&](const mesh::Subcell& box) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, box, uniform(3));
      return problem::enclose(potential_, problem::bounding_box(at.x), {}, *at.regions)[0].is_finite();
    });
    for (const mesh::Subcell& box : suspects)
      for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh_, box))
        if (dim_ > 1)
          search_side(side);
    for (const mesh::Subcell& box : suspects) {
      const std::array<int, 8>& vertices = coarse_mesh_.cells[box.coarse_cell].vertices;
      if (std::none_of(vertices.begin(), vertices.begin() + (1 << dim_),
                       [&](int vertex) { return on_singular_sides_.contains(vertex); }))
        search_box(box);
    }
    for (const PointPole& point : points_)
      add_point(point);
  }

private:
  /// Adds the ray from point `q` of `from` to `growth`. Returns false if the coefficient does not grow along
  /// it.
  bool follow_ray(const mesh::MappedPoints& from, int q, const Point& direction, Growth& growth) const {
    mesh::MappedPoints at = mesh::mapped_point(coarse_mesh_, mesh::Subcell{from.on.cell.coarse_cell},
                                               mesh::grid_point(from.grid, q));
    std::array<double, 2> kappa{};
    double rounding = 0;
    Table values;
    for (const int k : {0, 1}) {
      const double r = (k == 0 ? far_distance : near_distance) * at.longest_edge;
      at.x = at.inside = {from.x[q] + r * direction};
      values = problem::evaluate(coefficients_, at);
      kappa.at(k) = r * r * values[0][0];
      // The coordinates' rounding blurs the distance, whose square is in kappa.
      rounding = 4 * std::numeric_limits<double>::epsilon() * length(at.x[0]) / r * std::abs(kappa.at(k));
    }
    const double power = 2 + std::log(std::abs(kappa[1] / kappa[0])) / std::log(far_distance / near_distance);
    if (!(power > least_power) || kappa[0] == 0)
      return false;
    // A term of the next order falls with the distance, which gives its share in the nearer value.
    const double next_order = std::abs(kappa[1] - kappa[0]) * 2 * near_distance / far_distance;
    const double margin = std::abs(power - 2) <= power_margin ? next_order + rounding : 0;
    growth.power = std::max(growth.power, power);
    growth.kappa = {std::min(growth.kappa[0], kappa[1] - margin),
                    std::max(growth.kappa[1], kappa[1] + margin)};
    growth.diffusion = Table(dim_, dim_);
    for (int i = 0; i < dim_ * dim_; ++i)
      growth.diffusion[0][i] = values[1 + i][0];
    return true;
  }

  [[nodiscard]] bool is_essential(const mesh::Subface& side) const {
    const forms::BoundaryConditions& rule =
        formulation_.boundary.condition_sets[formulation_.boundary.set_of(coarse_mesh_, side)];
    if (rule.dirichlet_projector.empty())
      return false;
    const Tape entry({rule.dirichlet_projector[component_ * (formulation_.components() + 1)]});
    return problem::evaluate(entry, mesh::mapped_quadrature(coarse_mesh_, side, gauss(1)))[0][0] > same;
  }

  /// Looks for a pole all along a side of the boundary. The ends are left out, as two sides may meet there.
  void search_side(const mesh::Subface& side) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, side, inset_rule_);
    std::vector<Growth> growths(at.size());
    for (int q = 0; q < at.size(); ++q)
      if (!follow_ray(at, q, -1 * at.normal[q], growths[q]))
        return;
    const double hardy = is_essential(side) ? 0.25 : 0;
    poles_.all.push_back({at.x[0], side, {}, dim_ == 2 ? 2 : 1});
    for (int q = 0; q < at.size(); ++q)
      add_quotients({at.x[q], side}, growths[q], {hardy, hardy}, at.normal[q]);
    for (int v = 0; v < 1 << dim_; ++v)
      if (side.face.has_vertex(v))
        on_singular_sides_.insert(coarse_mesh_.cells[side.cell.coarse_cell].vertices[v]);
  }

  /// The point of a box at which the coefficient is largest in size, by zooming in.
  [[nodiscard]] Point summit_of(const mesh::Subcell& box) const {
    constexpr int halvings = 46;
    Point best = box.lower;
    double largest = -1;
    mesh::Subcell window = box;
    for (int step = 0; step < halvings && std::isfinite(largest); ++step) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, window, uniform(5));
      const Table values = problem::evaluate(potential_, at);
      for (int q = 0; q < at.size(); ++q)
        if (std::abs(values[0][q]) > largest) {
          largest = std::abs(values[0][q]);
          best = mesh::grid_point(at.grid, q);
        }
      window.size /= 2;
      for (int axis = 0; axis < dim_; ++axis)
        window.lower[axis] = std::clamp(best[axis] - window.size / 2, 0.0, 1 - window.size);
    }
    return best;
  }

  void search_box(const mesh::Subcell& box) {
    const Point summit = summit_of(box);
    const mesh::MappedPoints at = mesh::mapped_point(coarse_mesh_, box, summit);
    const auto known = std::find_if(points_.begin(), points_.end(), [&](const PointPole& point) {
      return length(point.places[0].at - at.x[0]) < same * at.longest_edge;
    });
    PointPole point = known == points_.end() ? PointPole{} : *known;
    bool grows = false;
    for (const Point& target : mesh::mapped_quadrature(coarse_mesh_, box, gauss(2)).x)
      grows = follow_ray(at, 0, unit(target - at.x[0]), point.growth) || grows;
    if (!grows)
      return;
    point.places.push_back({at.x[0], box, summit});
    std::vector<Point> normals;
    for (int side = 0; side < 2 * dim_; ++side) {
      if (std::abs(summit[side / 2] - side % 2) > same)
        continue;
      const mesh::Subface face{{box.coarse_cell}, {side}};
      normals.push_back(mesh::mapped_point(coarse_mesh_, face, summit).normal[0]);
      if (coarse_mesh_.cells[box.coarse_cell].neighbours[side] < 0)
        point.walls.push_back({normals.back(), is_essential(face)});
    }
    point.angle += normals.size() == 2 ? std::acos(-dot(normals[0], normals[1])) : (2 - count(normals)) * pi;
    if (known == points_.end())
      points_.push_back(point);
    else
      *known = point;
  }

  /// Bounds on the best H in: the integral of |grad v|^2 is at least H times that of v^2 / r^2, on the cone
  /// that the domain fills at the point. H is (d - 2)^2 / 4 plus the Laplacian's least eigenvalue on the
  /// cone's part of the unit sphere, as v = r^(1 - d/2) w(log r, direction) shows.
  [[nodiscard]] std::array<double, 2> hardy_constant(const PointPole& point) const {
    std::vector<Wall> walls;
    bool is_orthant = true;
    for (const Wall& wall : point.walls) {
      bool is_new = true;
      for (const Wall& other : walls) {
        const double cosine = dot(wall.normal, other.normal);
        const bool is_same = cosine > 1 - same && wall.is_essential == other.is_essential;
        is_new = is_new && !is_same;
        is_orthant = is_orthant && (is_same || std::abs(cosine) < same);
      }
      for (const Pole& place : point.places)
        is_orthant =
            is_orthant &&
            dot(mesh::mapped_quadrature(coarse_mesh_, place.box, gauss(1)).x[0] - place.at, wall.normal) < 0;
      if (is_new)
        walls.push_back(wall);
    }
    const auto essential = static_cast<double>(
        std::count_if(walls.begin(), walls.end(), [](const Wall& wall) { return wall.is_essential; }));
    // Below 3D, a function that no wall holds need not vanish at the point, and v^2 / r^2 has no integral.
    double hardy = dim_ == 3 ? 0.25 : 0;
    if (essential == 0)
      return {hardy, hardy};
    if (dim_ == 1)
      hardy = 0.25;
    else if (dim_ == 2)
      hardy = std::pow(pi / point.angle / (essential == count(walls) ? 1 : 2), 2);
    else if (is_orthant)
      hardy = std::pow(essential + 0.5, 2); // The harmonic x, x y or x y z has the degree `essential`.
    else
      return {hardy, HUGE_VAL};
    return {hardy, hardy};
  }

  void add_point(const PointPole& point) {
    const std::array<double, 2> hardy = hardy_constant(point);
    const Growth& growth = point.growth;
    // In 1D, rounding grows with each level unless the functions vanish at the pole.
    const bool holds_zero = hardy[0] > 0 || (growth.power >= 1 && growth.kappa[0] > 0);
    const std::array depths{holds_zero ? 24 : 12, 14, 6};
    for (Pole place : point.places) {
      place.depth = depths.at(dim_ - 1);
      poles_.all.push_back(place);
    }
    // Strengths that differ with the direction may belong to a line or a surface of poles.
    const double spread = growth.kappa[1] - growth.kappa[0];
    if (dim_ == 1 || spread <= power_margin * std::abs(growth.kappa[0])) {
      add_quotients(point.places[0], growth, hardy, std::nullopt);
    } else if (growth.power >= 2 - power_margin) {
      poles_.most[1] = HUGE_VAL;
      if (growth.kappa[0] < 0) {
        poles_.least[0] = -HUGE_VAL;
        poles_.worst = point.places[0];
      }
    }
  }

  /// The least and the largest quotient of the diffusion plus `shift` in all directions, or along the normal.
  [[nodiscard]] std::array<double, 2> spectrum_with(Table diffusion, double shift,
                                                    const std::optional<Point>& normal) const {
    if (!std::isfinite(shift))
      return {shift, shift};
    for (int i = 0; i < dim_; ++i)
      for (int j = 0; j < dim_; ++j)
        diffusion[i][j] += shift * (normal ? (*normal)[i] * (*normal)[j] : static_cast<double>(i == j));
    const std::vector<double> spectrum = symmetric_eigenvalues(diffusion);
    return {spectrum.front(), spectrum.back()};
  }

  /// `normal` is that of a side of poles. There Hardy's inequality holds with the normal derivative alone.
  void add_quotients(const Pole& pole, const Growth& growth, const std::array<double, 2>& hardy,
                     const std::optional<Point>& normal) {
    // On a point in 1D, or a side, that holds no function to zero, even 1 / r has no integral.
    const double threshold = hardy[0] == 0 && (dim_ == 1 || normal) ? 1 : 2;
    const Table& diffusion = growth.diffusion;
    if (growth.power < threshold - power_margin ||
        !std::all_of(diffusion[0], diffusion[dim_], [](double x) { return std::isfinite(x); }))
      return;
    const bool is_unbounded = hardy[0] == 0 || growth.power > 2 + power_margin;
    std::array<double, 2> shift{};
    for (const int end : {0, 1}) {
      const double kappa = growth.kappa.at(end);
      shift.at(end) =
          is_unbounded ? std::copysign(HUGE_VAL, kappa) : kappa / hardy.at(kappa < 0 ? end : 1 - end);
    }
    // Functions that attain Hardy's constant vary along the normal, or at a point in all directions.
    std::array<double, 2> a = spectrum_with(diffusion, 0, {});
    const double least_diffusion = a[0];
    if (normal) {
      const std::vector<double> flux = times(diffusion, {normal->begin(), normal->begin() + dim_});
      a.fill(std::inner_product(flux.begin(), flux.end(), normal->begin(), 0.0));
    }
    // Other components may soften this one.
    const double coupling = std::max(0.0, least_diffusion - least_stiffness_);
    std::array<double, 2> least{spectrum_with(diffusion, shift[0], normal)[0] - coupling, a[1] + shift[1]};
    if (std::max(std::abs(least[0]), std::abs(least[1])) < critical * a[1])
      least = {0, 0};
    poles_.most = {std::max({poles_.most[0], a[0] + shift[0], -least[1]}),
                   std::max({poles_.most[1], spectrum_with(diffusion, shift[1], normal)[1], -least[0]})};
    if (growth.kappa[0] >= 0)
      return;
    if (least[0] < poles_.least[0])
      std::tie(poles_.worst, poles_.kappa, poles_.hardy) = std::tuple{pole, growth.kappa[0], hardy[0]};
    poles_.least = {std::min(poles_.least[0], least[0]), std::min(poles_.least[1], least[1])};
  }

  const forms::Formulation& formulation_;
  const mesh::CoarseMesh& coarse_mesh_;
  int dim_;
  int component_;
  double least_stiffness_;
  Tape coefficients_;
  Tape potential_;
  /// Where a side is sampled.
  Quadrature inset_rule_{{0.01, 0.5, 0.99}, {0, 0, 0}};
  Poles& poles_;
  std::vector<PointPole> points_;
  std::set<int> on_singular_sides_;
};

bool touches(const mesh::Subcell& leaf, const Pole& pole, int dim) {
  if (pole.box.is_face())
    return mesh::is_in_coarse_face({leaf, *pole.box.face});
  for (int axis = 0; axis < dim; ++axis)
    if (std::abs(pole.unit[axis] - leaf.lower[axis] - leaf.size / 2) > (0.5 + same) * leaf.size)
      return false;
  return true;
}

} // namespace

double Poles::truncation(double span) const {
  // In t = log r the quotient is that of -w'' + H w, and on an interval of this length -w'' is at least this.
  const double lowest_mode = pi * pi / (span * span);
  return hardy > 0 ? std::abs(kappa) * (1 / hardy - 1 / (hardy + lowest_mode)) : 0;
}

Poles find_poles(const forms::Formulation& formulation, double least_stiffness) {
  Poles poles;
  for (int c = 0; c < formulation.components(); ++c)
    if (formulation.form.roles[c] == forms::Role::primal)
      PoleFinder(formulation, c, least_stiffness, poles).run();
  return poles;
}

void grade_to_poles(fem::Triangulation& triangulation, const Poles& poles, int dim, double most_leaves) {
  std::multimap<int, Pole> by_box;
  for (const Pole& pole : poles.all)
    by_box.emplace(pole.box.cell.coarse_cell, pole);
  while (true) {
    std::vector<bool> marked;
    for (const mesh::Subcell& leaf : triangulation.active_cells()) {
      const auto [first, end] = by_box.equal_range(leaf.coarse_cell);
      marked.push_back(triangulation.can_refine(leaf) && std::any_of(first, end, [&](const auto& entry) {
                         return leaf.size > std::exp2(-entry.second.depth) &&
                                touches(leaf, entry.second, dim);
                       }));
    }
    const double chosen = parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
    if (chosen == 0 || triangulation.is_uniform() ||
        static_cast<double>(triangulation.n_global_active_cells()) + chosen * (1 << dim) > most_leaves)
      return;
    triangulation.refine(marked);
  }
}

double cell_size_at(const Pole& pole, const fem::Triangulation& triangulation,
                    const mesh::CoarseMesh& coarse_mesh) {
  double least = mesh::longest_edge(coarse_mesh, mesh::Subcell{pole.box.cell.coarse_cell});
  for (const mesh::Subcell& leaf : triangulation.active_cells())
    if (leaf.coarse_cell == pole.box.cell.coarse_cell && touches(leaf, pole, coarse_mesh.dim()))
      least = std::min(least, mesh::longest_edge(coarse_mesh, leaf));
  return -parallel::max(-least);
}

} // namespace pinncheck::constants
