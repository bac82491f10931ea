#include "constants/embedding.h"

#include "mesh/mapped_points.h"
#include "numerics/dense.h"
#include "problem/enclose.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <map>

namespace pinncheck::constants {
namespace {

/// The function that attains the constant decays within a few units of length. What lies farther than this
/// from its peak changes the constant by less than `window_error` of itself.
constexpr double window_radius = 3.5;
constexpr double window_error = 0.005;

double shortest_piece(const mesh::CoarseMesh& coarse_mesh) {
  double shortest = mesh::diameter(coarse_mesh.input);
  for (const mesh::Subface& end : mesh::boundary_faces(coarse_mesh)) {
    double length = 0;
    for (int box = end.cell.coarse_cell; box >= 0;
         box = coarse_mesh.cells[box].neighbours[1 - end.face.number])
      length += mesh::longest_edge(coarse_mesh, mesh::Subcell{box});
    shortest = std::min(shortest, length);
  }
  return shortest;
}

/// Products of Legendre polynomials on a box, up to a total degree.
class Basis {
public:
  Basis(int dim, const problem::IntervalPoint& bounds)
      : dim_(dim), degree_(dim_ == 2 ? 20 : 9), bounds_(bounds) {
    for (const Partial& monomial : partials_up_to(dim_, degree_))
      degrees_.push_back(counts(monomial));
  }

  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] int size() const { return count(degrees_); }

  /// One row for each function: point by point, its derivatives up to `order`, times the root of the weight.
  [[nodiscard]] Table at(const std::vector<Point>& points, const std::vector<double>& weights,
                         int order) const {
    const std::vector<Partial> partials = partials_up_to(dim_, order);
    Table rows(size(), count(points) * count(partials));
    for (int q = 0, column = 0; q < count(points); ++q)
      for (const Partial& partial : partials) {
        std::array<std::vector<double>, 3> factors{{{1.0}, {1.0}, {1.0}}};
        double scale = std::sqrt(weights[q]);
        for (int axis = 0; axis < dim_; ++axis) {
          const double width = bounds_[axis].upper - bounds_[axis].lower;
          factors[axis] =
              legendre(degree_, counts(partial)[axis], (points[q][axis] - bounds_[axis].lower) / width);
          scale /= std::pow(width, counts(partial)[axis]);
        }
        for (int i = 0; i < size(); ++i)
          rows[i][column] =
              scale * factors[0][degrees_[i][0]] * factors[1][degrees_[i][1]] * factors[2][degrees_[i][2]];
        ++column;
      }
    return rows;
  }

private:
  static std::array<int, 3> counts(const Partial& partial) {
    std::array<int, 3> result{};
    for (const int axis : partial)
      ++result[axis];
    return result;
  }

  int dim_;
  int degree_;
  problem::IntervalPoint bounds_;
  std::vector<std::array<int, 3>> degrees_;
};

/// Over `patches`, whose union has the diameter `size`.
Table gram_matrix(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& patches, double size,
                  const Basis& basis) {
  const std::vector<mesh::Subcell> boxes = parallel::locally_owned(patches);
  const int n = basis.size();
  constexpr int lanes = 8;
  std::vector<std::vector<double>> sums(lanes, std::vector<double>(static_cast<std::size_t>(n) * n));
  parallel::for_each_together(lanes, [&](int lane) {
    for (int k = lane; k < count(boxes); k += lanes) {
      const double points = 1.5 + 2.5 * basis.degree() * mesh::longest_edge(coarse_mesh, boxes[k]) / size;
      const mesh::MappedPoints at = mesh::mapped_quadrature(
          coarse_mesh, boxes[k], gauss(std::clamp(static_cast<int>(points), 2, basis.degree() + 1)));
      const Table rows = basis.at(at.x, at.JxW, 2);
      const Table part = times_transposed(rows, rows);
      std::transform(sums[lane].begin(), sums[lane].end(), part[0], sums[lane].begin(), std::plus());
    }
  });
  Table gram(n, n);
  for (const std::vector<double>& sum : sums)
    std::transform(gram[0], gram[n], parallel::sum(sum).begin(), gram[0], std::plus());
  // The functions are nearly dependent on a domain that does not fill its box. This only lowers the result.
  for (int i = 0; i < n; ++i)
    gram[i][i] *= 1 + 1e-12;
  return gram;
}

/// The constant of the union of `patches`, for values at `points`. Its square is the largest value on the
/// diagonal of the reproducing kernel.
Estimated constant_of(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& patches,
                      const std::vector<Point>& points) {
  std::vector<Point> corners;
  for (const mesh::Subcell& patch : patches)
    append(corners, mesh::mapped_quadrature(coarse_mesh, patch, uniform(2)).x);
  const problem::IntervalPoint bounds = problem::bounding_box(corners);
  Point diagonal;
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
    diagonal[axis] = bounds[axis].upper - bounds[axis].lower;
  const Basis basis(coarse_mesh.dim(), bounds);
  const Table gram = gram_matrix(coarse_mesh, patches, length(diagonal), basis);
  const Table values = basis.at(points, std::vector(points.size(), 1.0), 0);
  // The functions stand by rising degree. It rises by two, as a symmetry may hide the odd or the even ones.
  Sequence constants;
  for (int degree = basis.degree() - 4; degree <= basis.degree(); degree += 2) {
    const int n = count_partials(coarse_mesh.dim(), degree);
    Table leading(n, n);
    Table rows(n, values.points());
    for (int i = 0; i < n; ++i) {
      std::copy_n(gram[i], n, leading[i]);
      std::copy_n(values[i], values.points(), rows[i]);
    }
    const std::vector<double> kernel = inverse_forms(leading, rows);
    constants.add({1.0 * degree * degree, std::sqrt(*std::max_element(kernel.begin(), kernel.end()))});
  }
  return {constants.last().value, constants.limit().error};
}

/// The points at which the constant is sought.
std::vector<Point> outline_of(const mesh::CoarseMesh& coarse_mesh) {
  std::vector<Point> points;
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh))
    append(points, mesh::mapped_quadrature(coarse_mesh, side, uniform(2)).x);
  for (const mesh::Face& face : coarse_mesh.input.faces)
    for (int k = 0; k < count(face.nodes) && face.is_periodic; ++k)
      points.push_back(coarse_mesh.input.nodes[face.nodes[k]]);
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  return points;
}

/// The angle between two edges, or the solid angle between three.
double angle_between(const std::vector<Point>& edges) {
  if (edges.size() == 2)
    return std::acos(dot(edges[0], edges[1]));
  return 2 * std::atan2(std::abs(dot(edges[0], cross(edges[1], edges[2]))),
                        1 + dot(edges[0], edges[1]) + dot(edges[1], edges[2]) + dot(edges[2], edges[0]));
}

/// The vertex at which the domain fills the least angle. Nothing if a box is far thinner than the window,
/// since a narrow part may then matter more than a corner.
std::optional<Point> sharpest_corner(const mesh::CoarseMesh& coarse_mesh) {
  const int dim = coarse_mesh.dim();
  std::map<int, std::pair<double, Point>> angles;
  for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh)) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, box, uniform(2));
    for (int v = 0; v < at.size(); ++v) {
      std::vector<Point> edges;
      for (int axis = 0; axis < dim; ++axis) {
        Point edge;
        for (int i = 0; i < dim; ++i) {
          edge[i] = at.mapping.row(i, 1 + axis)[v];
          if (std::abs(at.inverse_jacobian[axis * dim + i][v]) > 2 * window_radius)
            return std::nullopt;
        }
        edges.push_back((((v >> axis) & 1) == 0 ? 1 : -1) * unit(edge));
      }
      auto& [angle, place] = angles[coarse_mesh.cells[box.coarse_cell].vertices[v]];
      angle += angle_between(edges);
      place = at.x[v];
    }
  }
  return std::min_element(angles.begin(), angles.end(),
                          [](const auto& a, const auto& b) { return a.second.first < b.second.first; })
      ->second.second;
}

/// Patches that about fill the part of the domain within the window round a point. Nothing if the boxes are
/// so flat that too many would be needed.
std::vector<mesh::Subcell> window_round(const mesh::CoarseMesh& coarse_mesh, const Point& point) {
  constexpr int most_patches = 4000;
  std::vector<mesh::Subcell> window;
  std::vector<mesh::Subcell> open = mesh::all_coarse_cells(coarse_mesh);
  while (!open.empty() && count(window) < most_patches) {
    const mesh::Subcell patch = open.back();
    open.pop_back();
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, patch, gauss(1));
    const double distance = length(centre.x[0] - point);
    if (centre.longest_edge <= window_radius / 2) {
      if (distance < window_radius)
        window.push_back(patch);
    } else if (distance < window_radius + coarse_mesh.dim() * centre.longest_edge / 2) {
      append(open, mesh::children(patch, coarse_mesh.dim()));
    }
  }
  return open.empty() ? window : std::vector<mesh::Subcell>{};
}

} // namespace

Estimated embedding_constant(const mesh::CoarseMesh& coarse_mesh) {
  if (coarse_mesh.dim() == 1)
    return {std::sqrt(1 / std::tanh(shortest_piece(coarse_mesh))), 0};
  const Estimated whole =
      constant_of(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), outline_of(coarse_mesh));
  const bool is_large = mesh::diameter(coarse_mesh.input) > 3 * window_radius;
  if (!is_large || whole.error <= window_error * whole.value)
    return whole;
  // Polynomials on a large domain cannot peak within a unit of length, but those on a window can.
  const std::optional<Point> corner = sharpest_corner(coarse_mesh);
  const std::vector<mesh::Subcell> window =
      corner ? window_round(coarse_mesh, *corner) : std::vector<mesh::Subcell>{};
  if (window.empty())
    return whole;
  const Estimated local = constant_of(coarse_mesh, window, {*corner});
  return {local.value, local.error + window_error * local.value};
}

} // namespace pinncheck::constants
