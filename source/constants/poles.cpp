#include "constants/poles.h"

#include "constants/pole_search.h"
#include "mesh/mapped_points.h"
#include "numerics/dense.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <map>
#include <numbers>
#include <numeric>

// Hardy's constant on a cone in d dimensions. Write v = r^(1 - d/2) w(t, omega), with t = log(r) and omega on
// the cone's part of the unit sphere. After an integration by parts in t,
//
//   int v^2 / r^2   = int w^2                                             dt domega,
//   int |grad v|^2  = int w_t^2 + |grad_omega w|^2 + (d - 2)^2 / 4 w^2    dt domega.         (1)
//
// t ranges over a half line, so w_t can be made as small as one likes. Hence H = (d - 2)^2 / 4 + mu, where mu
// is the Laplacian's least eigenvalue on that part of the sphere, under the conditions on the cone's walls.
// A face of poles is the case d = 1, along its normal.

namespace pinncheck::constants {
namespace {

using std::numbers::pi;
using Wall = PointPole::Wall;

/// (d - 2)^2 / 4 for d = 1 and for d = 3.
constexpr double radial_hardy_constant = 0.25;

/// Whether two walls through one point have the same plane and kind of condition.
bool is_same_wall(const Wall& a, const Wall& b) {
  return dot(a.normal, b.normal) > 1 - pole_tolerance && a.is_essential == b.is_essential;
}

std::vector<Wall> distinct_walls(const std::vector<Wall>& walls) {
  std::vector<Wall> distinct;
  for (const Wall& wall : walls)
    if (std::ranges::none_of(distinct, [&](const Wall& other) { return is_same_wall(wall, other); }))
      distinct.push_back(wall);
  return distinct;
}

/// Whether the cone is a half, a quarter or an eighth of space: its distinct walls meet at right angles, and
/// all its cells lie behind all of them.
bool is_orthant(const PointPole& pole, const mesh::CoarseMesh& coarse_mesh) {
  for (const Wall& wall : pole.walls) {
    for (const Wall& other : pole.walls)
      if (!is_same_wall(wall, other) && std::abs(dot(wall.normal, other.normal)) >= pole_tolerance)
        return false;
    for (const PointPole::InCell& in_cell : pole.cells) {
      const Point centre = mesh::mapped_quadrature(coarse_mesh, in_cell.cell, gauss(1)).x[0];
      if (dot(centre - in_cell.at, wall.normal) >= 0)
        return false;
    }
  }
  return true;
}

/// Bounds on H at a point.
Range hardy_constant(const PointPole& pole, const mesh::CoarseMesh& coarse_mesh) {
  const auto exactly = [](double hardy) { return Range{hardy, hardy}; };
  const int dim = coarse_mesh.dim();
  const std::vector<Wall> walls = distinct_walls(pole.walls);
  const auto n_essential = static_cast<int>(std::ranges::count(walls, true, &Wall::is_essential));
  // Then mu = 0. In 1D, v need not even vanish at the pole, so that v^2 / r^2 has no integral.
  if (n_essential == 0)
    return exactly(dim == 3 ? radial_hardy_constant : 0);
  if (dim == 1)
    return exactly(radial_hardy_constant);
  // On an arc, the lowest mode is half a wave between two essential ends, and a quarter if one end is free.
  if (dim == 2)
    return exactly(std::pow(pi / pole.angle / (n_essential == count(walls) ? 1 : 2), 2));
  // The lowest mode is the harmonic x, x y or x y z, with one factor for each essential wall. For its degree
  // n, mu = n (n + 1), and H = (n + 1/2)^2.
  if (is_orthant(pole, coarse_mesh))
    return exactly(std::pow(n_essential + 0.5, 2));
  return {radial_hardy_constant, HUGE_VAL};
}

/// A pole at a point, or one ray of a face of poles, as Hardy's inequality sees it.
struct HardyModel {
  Pole pole;
  Growth growth;
  /// Bounds on H.
  Range hardy;
  /// That of a face. There the inequality holds with the normal derivative alone.
  std::optional<Point> normal = {};
};

/// Whether the pole is strong enough to leave a trace in the limit. That takes the power 2. But where the
/// pole has the codimension 1 and v need not vanish on it, even v^2 / r has no integral.
bool is_strong(const HardyModel& model, int dim) {
  const bool has_codimension_one = dim == 1 || model.normal;
  const double threshold = model.hardy.lower == 0 && has_codimension_one ? 1 : 2;
  return model.growth.power >= threshold - power_margin;
}

/// Bounds on kappa / H, which the potential adds to the quotient at most.
Range potential_term(const HardyModel& model) {
  const Range& kappa = model.growth.kappa;
  const Range& hardy = model.hardy;
  if (hardy.lower == 0 || model.growth.power > 2 + power_margin)
    return {std::copysign(HUGE_VAL, kappa.lower), std::copysign(HUGE_VAL, kappa.upper)};
  return {kappa.lower / (kappa.lower < 0 ? hardy.lower : hardy.upper),
          kappa.upper / (kappa.upper < 0 ? hardy.upper : hardy.lower)};
}

/// The extreme eigenvalues of A + shift I, or at a face those of A + shift n n^T.
Range shifted_spectrum(const HardyModel& model, double shift) {
  if (!std::isfinite(shift))
    return {shift, shift};
  Table matrix = model.growth.diffusion;
  for (int i = 0; i < matrix.rows(); ++i) {
    if (!model.normal) {
      matrix[i][i] += shift;
      continue;
    }
    for (int j = 0; j < matrix.rows(); ++j)
      matrix[i][j] += shift * ((*model.normal)[i] * (*model.normal)[j]);
  }
  const std::vector<double> eigenvalues = symmetric_eigenvalues(matrix);
  return {eigenvalues.front(), eigenvalues.back()};
}

/// Bounds on the diffusion that the functions which attain H feel. At a face they vary along the normal, and
/// at a point in all directions.
Range felt_diffusion(const HardyModel& model) {
  if (!model.normal)
    return shifted_spectrum(model, 0);
  const Table& diffusion = model.growth.diffusion;
  const std::vector<double> normal(model.normal->begin(), model.normal->begin() + diffusion.rows());
  const std::vector<double> flux = times(diffusion, normal);
  const double along_normal = std::inner_product(flux.begin(), flux.end(), normal.begin(), 0.0);
  return {along_normal, along_normal};
}

/// Adds a pole's quotients to `poles`. `least_stiffness` is that of a system, and infinite for one component.
///
/// With s = kappa / H < 0, Hardy's inequality gives a(v, v) >= int (A + s I) grad v . grad v, so the least
/// eigenvalue of A + s I is a lower bound on the quotient. The functions that attain H give the upper bound,
/// the felt diffusion plus s. For s > 0 the same two bound the largest quotient, from the other sides.
void add_quotients(const HardyModel& model, double least_stiffness, Poles& poles) {
  // A quotient below this fraction of the diffusion is the zero of a critical potential, read with rounding.
  constexpr double critical_zero = 1e-8;
  const Table& diffusion = model.growth.diffusion;
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (!is_strong(model, diffusion.rows()) ||
      !std::all_of(diffusion[0], diffusion[diffusion.rows()], is_finite))
    return;
  const Range shift = potential_term(model);
  const Range felt = felt_diffusion(model);
  // The other components of a system may soften this one, down to the least stiffness.
  const double softening = std::max(0.0, shifted_spectrum(model, 0).lower - least_stiffness);
  Range least{shifted_spectrum(model, shift.lower).lower - softening, felt.upper + shift.upper};
  if (std::max(std::abs(least.lower), std::abs(least.upper)) < critical_zero * felt.upper)
    least = {0, 0};

  Range& largest = poles.largest_quotient;
  largest.lower = std::max({largest.lower, felt.lower + shift.lower, -least.upper});
  largest.upper = std::max({largest.upper, shifted_spectrum(model, shift.upper).upper, -least.lower});
  if (model.growth.kappa.lower >= 0)
    return;
  if (least.lower < poles.least_quotient.lower) {
    poles.least_quotient.lower = least.lower;
    poles.worst = model.pole;
    poles.kappa = model.growth.kappa.lower;
    poles.hardy = model.hardy.lower;
  }
  poles.least_quotient.upper = std::min(poles.least_quotient.upper, least.upper);
}

void add_face_pole(const FacePole& found, int dim, double least_stiffness, Poles& poles) {
  // Each level doubles the cells along a face in 2D, and quadruples them in 3D.
  const int n_levels = dim == 2 ? 2 : 1;
  poles.all.push_back({.at = found.rays.front().origin, .on = found.face, .n_levels = n_levels});
  const double hardy = found.is_essential ? radial_hardy_constant : 0;
  for (const FacePole::Ray& ray : found.rays)
    add_quotients({.pole = {.at = ray.origin, .on = found.face},
                   .growth = ray.growth,
                   .hardy = {hardy, hardy},
                   .normal = ray.normal},
                  least_stiffness, poles);
}

/// Empirical.
int levels_at_point(const Growth& growth, const Range& hardy, int dim) {
  if (dim == 3)
    return 6;
  if (dim == 2)
    return 14;
  // In 1D, rounding grows with each level unless the functions vanish at the pole.
  const bool functions_vanish = hardy.lower > 0 || (growth.power >= 1 && growth.kappa.lower > 0);
  return functions_vanish ? 24 : 12;
}

void add_point_pole(const PointPole& found, const mesh::CoarseMesh& coarse_mesh, double least_stiffness,
                    Poles& poles) {
  // Empirical. Rays whose kappa agrees to this fraction belong to one isotropic pole.
  constexpr double max_spread = 0.02;
  const Growth& growth = found.growth;
  const Range hardy = hardy_constant(found, coarse_mesh);
  const int n_levels = levels_at_point(growth, hardy, coarse_mesh.dim());
  const std::size_t first = poles.all.size();
  for (const PointPole::InCell& in_cell : found.cells)
    poles.all.push_back(
        {.at = in_cell.at, .on = in_cell.cell, .unit_point = in_cell.unit_point, .n_levels = n_levels});
  const Pole pole = poles.all[first];

  const double spread = growth.kappa.upper - growth.kappa.lower;
  if (coarse_mesh.dim() == 1 || spread <= max_spread * std::abs(growth.kappa.lower)) {
    add_quotients({.pole = pole, .growth = growth, .hardy = hardy}, least_stiffness, poles);
    return;
  }
  // A kappa that varies with the direction may belong to a line or a surface of poles. H is unknown there, so
  // the quotients may be anything.
  if (growth.power < 2 - power_margin)
    return;
  poles.largest_quotient.upper = HUGE_VAL;
  if (growth.kappa.lower < 0) {
    poles.least_quotient.lower = -HUGE_VAL;
    poles.worst = pole;
  }
}

/// `cell` must be a part of the pole's coarse cell.
bool touches(const mesh::Subcell& cell, const Pole& pole, int dim) {
  if (pole.on.face)
    return mesh::is_in_coarse_face({cell, *pole.on.face});
  for (int axis = 0; axis < dim; ++axis) {
    const double from_centre = pole.unit_point[axis] - cell.lower[axis] - cell.size / 2;
    if (std::abs(from_centre) > (0.5 + pole_tolerance) * cell.size)
      return false;
  }
  return true;
}

/// Collective. The longest edge of the smallest active cell at a pole.
double cell_size_at(const Pole& pole, const mesh::CoarseMesh& coarse_mesh,
                    const std::vector<mesh::Subcell>& active_cells) {
  const int coarse_cell = pole.on.cell.coarse_cell;
  double smallest = mesh::longest_edge(coarse_mesh, mesh::Subcell{coarse_cell});
  for (const mesh::Subcell& cell : active_cells)
    if (cell.coarse_cell == coarse_cell && touches(cell, pole, coarse_mesh.dim()))
      smallest = std::min(smallest, mesh::longest_edge(coarse_mesh, cell));
  return -parallel::max(-smallest);
}

} // namespace

Poles find_poles(const forms::Formulation& formulation, double least_stiffness) {
  const double system_stiffness = formulation.components() > 1 ? least_stiffness : HUGE_VAL;
  Poles poles;
  for (int component = 0; component < formulation.components(); ++component) {
    if (formulation.form.roles[component] != forms::Role::primal)
      continue;
    const FoundPoles found = search_poles(formulation, component);
    for (const FacePole& pole : found.faces)
      add_face_pole(pole, formulation.dim(), system_stiffness, poles);
    for (const PointPole& pole : found.points)
      add_point_pole(pole, formulation.coarse_mesh(), system_stiffness, poles);
  }
  return poles;
}

std::vector<bool> cells_to_halve_at_poles(const Poles& poles, const std::vector<mesh::Subcell>& active_cells,
                                          int dim) {
  std::map<int, std::vector<Pole>> by_coarse_cell;
  for (const Pole& pole : poles.all)
    by_coarse_cell[pole.on.cell.coarse_cell].push_back(pole);
  std::vector<bool> marks;
  for (const mesh::Subcell& cell : active_cells)
    marks.push_back(std::ranges::any_of(by_coarse_cell[cell.coarse_cell], [&](const Pole& pole) {
      return cell.size > std::exp2(-pole.n_levels) && touches(cell, pole, dim);
    }));
  return marks;
}

// A space that resolves r from the diameter down to some distance confines t in (1) to an interval of the
// length L = log(diameter / distance). There int w_t^2 >= (pi / L)^2 int w^2, so H grows by (pi / L)^2.
double truncation_excess(const Poles& poles, const mesh::CoarseMesh& coarse_mesh,
                         const std::vector<mesh::Subcell>& active_cells, int degree) {
  if (!(poles.hardy > 0))
    return 0;
  // Polynomials of degree p resolve about 1 / p^2 of a cell at its end.
  const double distance = cell_size_at(poles.worst, coarse_mesh, active_cells) / (degree * degree);
  const double span = std::log(mesh::diameter(coarse_mesh.input) / distance);
  const double discrete_hardy = poles.hardy + pi * pi / (span * span);
  return std::abs(poles.kappa) * (1 / poles.hardy - 1 / discrete_hardy);
}

} // namespace pinncheck::constants
