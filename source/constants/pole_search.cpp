#include "constants/pole_search.h"

#include "expression/calculus.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/containers.h"

#include <numbers>
#include <set>

namespace pinncheck::constants {
namespace {

/// The growth is read between these two distances, relative to the coarse cell: near enough for the leading
/// term to stand out, and far enough for the rounding of the coordinates not to.
constexpr double far_distance = 1e-4;
constexpr double near_distance = 1e-6;
/// A lower power is taken for a bounded or logarithmic potential. log(r) reads as 0.09.
constexpr double min_power = 0.2;

/// The potential of one component, and then the symmetric part of its second-order coefficients, row by row.
Exprs coefficients_of(const forms::DivergenceForm& form, int component) {
  const Expr source = form.source[component];
  const Exprs& flux = form.flux[component];
  Exprs rows{derivative(source, field(component))};
  for (int i = 0; i < form.dim(); ++i) {
    const Expr advection = derivative(source, field(component, {i})) + derivative(flux[i], field(component));
    rows[0] = rows[0] - 0.5 * spatial_derivative(advection, i);
    for (int j = 0; j < form.dim(); ++j)
      rows.push_back(
          0.5 * (derivative(flux[i], field(component, {j})) + derivative(flux[j], field(component, {i}))));
  }
  for (Expr& row : rows)
    row = at_zero_fields(row);
  return rows;
}

/// The angle that a cell in 2D fills at a point, from the outward normals of its faces through that point.
double angle_between_faces(const std::vector<Point>& normals) {
  if (normals.size() == 2)
    return std::acos(-dot(normals[0], normals[1]));
  return normals.empty() ? 2 * std::numbers::pi : std::numbers::pi;
}

class PoleSearch {
public:
  PoleSearch(const forms::Formulation& formulation, int component)
      : formulation_(formulation), coarse_mesh_(formulation.coarse_mesh()), dim_(formulation.dim()),
        component_(component), coefficients_(coefficients_of(formulation.form, component)),
        potential_({coefficients_.expressions()[0]}) {}

  /// The coarse cells on which interval arithmetic cannot bound the potential.
  [[nodiscard]] std::vector<mesh::Subcell> suspect_cells() const {
    if (!potential_.has(uses::position))
      return {};
    std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(coarse_mesh_);
    std::erase_if(cells, [&](const mesh::Subcell& cell) {
      const mesh::MappedPoints grid = mesh::mapped_quadrature(coarse_mesh_, cell, uniform(3));
      return problem::enclose(potential_, problem::bounding_box(grid.x), {}, *grid.regions)[0].is_finite();
    });
    return cells;
  }

  /// Nothing unless the potential grows towards all of this face of the boundary.
  [[nodiscard]] std::optional<FacePole> pole_on(const mesh::Subface& face) const {
    // The ends are left out, as two faces may meet there.
    const Quadrature inset_grid{.nodes = {0.01, 0.5, 0.99}, .weights = {0, 0, 0}};
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh_, face, inset_grid);
    FacePole pole{.face = face};
    for (int q = 0; q < points.size(); ++q) {
      FacePole::Ray ray{.origin = points.x[q], .normal = points.normal[q]};
      if (!add_ray(points, q, -1 * ray.normal, ray.growth))
        return std::nullopt;
      pole.rays.push_back(ray);
    }
    pole.is_essential = is_essential(face);
    return pole;
  }

  /// If a coarse cell has a pole at a point, adds the cell to that entry of `poles`, or to a new one.
  void add_point_pole(const mesh::Subcell& cell, std::vector<PointPole>& poles) const {
    const Point unit_point = peak_of(cell);
    const mesh::MappedPoints peak = mesh::mapped_point(coarse_mesh_, cell, unit_point);
    const auto known = std::ranges::find_if(poles, [&](const PointPole& pole) {
      return length(pole.cells.front().at - peak.x[0]) < pole_tolerance * peak.longest_edge;
    });
    PointPole pole = known == poles.end() ? PointPole{} : *known;
    bool grows = false;
    for (const Point& target : mesh::mapped_quadrature(coarse_mesh_, cell, gauss(2)).x)
      if (add_ray(peak, 0, unit(target - peak.x[0]), pole.growth))
        grows = true;
    if (!grows)
      return;
    pole.cells.push_back({.cell = cell, .unit_point = unit_point, .at = peak.x[0]});
    add_to_cone(cell, unit_point, pole);
    if (known == poles.end())
      poles.push_back(pole);
    else
      *known = pole;
  }

private:
  /// Adds the ray from point `q` of `origins` to `growth`, if the potential grows along it. Returns whether
  /// it does.
  ///
  /// If the potential is kappa / r^power, then r^2 times it is kappa r^(2 - power). So its values at two
  /// distances give the power.
  bool add_ray(const mesh::MappedPoints& origins, int q, const Point& direction, Growth& growth) const {
    // Only the position of this point is moved along the ray, as the coefficients need no more.
    mesh::MappedPoints point = mesh::mapped_point(coarse_mesh_, mesh::Subcell{origins.on.cell.coarse_cell},
                                                  mesh::grid_point(origins.grid, q));
    const auto coefficients_at = [&](double r) {
      point.x = {origins.x[q] + r * direction};
      point.inside = point.x;
      return problem::evaluate(coefficients_, point);
    };
    const double far_r = far_distance * point.longest_edge;
    const double near_r = near_distance * point.longest_edge;
    const double far_kappa = far_r * far_r * coefficients_at(far_r)[0][0];
    const Table near_values = coefficients_at(near_r);
    const double near_kappa = near_r * near_r * near_values[0][0];
    const double power =
        2 + std::log(std::abs(near_kappa / far_kappa)) / std::log(far_distance / near_distance);
    if (!(power > min_power) || far_kappa == 0)
      return false;

    // A term like 1 / r adds a multiple of r to both readings, so their difference tells what it adds to the
    // near one. That gets a margin of 2.
    const double next_order = std::abs(near_kappa - far_kappa) * 2 * near_distance / far_distance;
    // The rounding of the coordinates blurs r, whose square is in the reading. That too gets a margin of 2.
    const double rounding =
        4 * std::numeric_limits<double>::epsilon() * length(point.x[0]) / near_r * std::abs(near_kappa);
    const double error = std::abs(power - 2) <= power_margin ? next_order + rounding : 0;
    growth.power = std::max(growth.power, power);
    growth.kappa.add(near_kappa - error);
    growth.kappa.add(near_kappa + error);
    growth.diffusion = Table(dim_, dim_);
    for (int i = 0; i < dim_; ++i)
      for (int j = 0; j < dim_; ++j)
        growth.diffusion[i][j] = near_values[1 + i * dim_ + j][0];
    return true;
  }

  /// Whether the essential conditions at the centre of a face involve the component.
  [[nodiscard]] bool is_essential(const mesh::Subface& face) const {
    const forms::Boundary& boundary = formulation_.boundary;
    const Exprs& projector = boundary.condition_sets[boundary.set_of(coarse_mesh_, face)].dirichlet_projector;
    if (projector.empty())
      return false;
    const Tape diagonal_entry({projector[component_ * formulation_.components() + component_]});
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh_, face, gauss(1));
    return problem::evaluate(diagonal_entry, centre)[0][0] > pole_tolerance;
  }

  /// In unit coordinates: where the potential is largest in magnitude on a coarse cell. It zooms in on the
  /// best point of a grid.
  [[nodiscard]] Point peak_of(const mesh::Subcell& cell) const {
    // The last window is 3e-14 wide, which is about a hundred roundings.
    constexpr int n_zooms = 46;
    Point best = cell.lower;
    double largest = -1;
    mesh::Subcell window = cell;
    for (int zoom = 0; zoom < n_zooms; ++zoom) {
      const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh_, window, uniform(5));
      const Table values = problem::evaluate(potential_, points);
      for (int q = 0; q < points.size(); ++q)
        if (std::abs(values[0][q]) > largest) {
          largest = std::abs(values[0][q]);
          best = mesh::grid_point(points.grid, q);
        }
      if (std::isinf(largest))
        break;
      window.size /= 2;
      for (int axis = 0; axis < dim_; ++axis)
        window.lower[axis] = std::clamp(best[axis] - window.size / 2, 0.0, 1 - window.size);
    }
    return best;
  }

  /// Adds the walls and the angle that a coarse cell has at `unit_point`.
  void add_to_cone(const mesh::Subcell& cell, const Point& unit_point, PointPole& pole) const {
    std::vector<Point> normals;
    for (const mesh::LocalFace local_face : mesh::local_faces(dim_)) {
      if (std::abs(unit_point[local_face.axis()] - local_face.coordinate()) > pole_tolerance)
        continue;
      const mesh::Subface face{cell, local_face};
      normals.push_back(mesh::mapped_point(coarse_mesh_, face, unit_point).normal[0]);
      if (coarse_mesh_.cells[cell.coarse_cell].at_boundary(local_face))
        pole.walls.push_back({normals.back(), is_essential(face)});
    }
    if (dim_ == 2)
      pole.angle += angle_between_faces(normals);
  }

  const forms::Formulation& formulation_;
  const mesh::CoarseMesh& coarse_mesh_;
  int dim_;
  int component_;
  Tape coefficients_;
  Tape potential_;
};

/// In 1D a face is a point, and is left to the search for those.
std::vector<FacePole> face_poles(const PoleSearch& search, const mesh::CoarseMesh& coarse_mesh,
                                 const std::vector<mesh::Subcell>& suspects) {
  if (coarse_mesh.dim() == 1)
    return {};
  std::vector<FacePole> poles;
  for (const mesh::Subcell& cell : suspects)
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, cell))
      if (const std::optional<FacePole> pole = search.pole_on(face))
        poles.push_back(*pole);
  return poles;
}

std::set<int> vertices_of(const std::vector<FacePole>& poles, const mesh::CoarseMesh& coarse_mesh) {
  std::set<int> vertices;
  for (const FacePole& pole : poles)
    for (int v = 0; v < 1 << coarse_mesh.dim(); ++v)
      if (pole.face.face.has_vertex(v))
        vertices.insert(coarse_mesh.cells[pole.face.cell.coarse_cell].vertices[v]);
  return vertices;
}

} // namespace

FoundPoles search_poles(const forms::Formulation& formulation, int component) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const PoleSearch search(formulation, component);
  const std::vector<mesh::Subcell> suspects = search.suspect_cells();
  FoundPoles found{.faces = face_poles(search, coarse_mesh, suspects), .points = {}};
  // In a cell that touches such a face, the search for a point would only find that face again.
  const std::set<int> singular_vertices = vertices_of(found.faces, coarse_mesh);
  for (const mesh::Subcell& cell : suspects) {
    const std::array<int, 8>& vertices = coarse_mesh.cells[cell.coarse_cell].vertices;
    if (std::none_of(vertices.begin(), vertices.begin() + (1 << coarse_mesh.dim()),
                     [&](int vertex) { return singular_vertices.contains(vertex); }))
      search.add_point_pole(cell, found.points);
  }
  return found;
}

} // namespace pinncheck::constants
