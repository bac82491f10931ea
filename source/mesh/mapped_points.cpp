#include "mesh/mapped_points.h"

#include <algorithm>

namespace pinncheck::mesh {
namespace {

/// In unit coordinates: well above the noise in a mesh file's nodes, and below anything that is resolved.
constexpr double hair = 1e-8;
/// The same where a polynomial stands in for a curved interface. The meshes of shapes are made to meet it.
constexpr double fitted_hair = 1e-5;

Point between(const Point& a, const Point& b, double t) {
  return t == 1 ? b : a + t * (b - a);
}

/// A curved cell's map leaves rounding in the coordinate that is constant on a flat face. A test such as
/// `z == 1` needs that coordinate exactly.
void snap_to_flat_side(const CoarseMesh& coarse_mesh, MappedPoints& at) {
  const CoarseCell& box = coarse_mesh.cells[at.on.cell.coarse_cell];
  const int side = at.on.face->number;
  const std::vector<int>& nodes = coarse_mesh.input.faces[box.input_faces[side]].nodes;
  const double rounding =
      1e-13 * (length(coarse_mesh.input.nodes[nodes[0]]) + at.longest_edge / at.on.cell.size);
  for (int i = 0; i < at.dim; ++i) {
    const double plane = coarse_mesh.input.nodes[nodes[0]][i];
    if (std::any_of(nodes.begin(), nodes.end(),
                    [&](int node) { return coarse_mesh.input.nodes[node][i] != plane; }))
      continue;
    for (Point& x : at.x)
      if (std::abs(x[i] - plane) <= rounding)
        x[i] = plane;
  }
}

void add_positions(const CoarseMesh& coarse_mesh, MappedPoints& at) {
  const CoarseCell& box = coarse_mesh.cells[at.on.cell.coarse_cell];
  if (box.mapping.degree == 1) {
    std::array<Point, 8> vertices;
    for (int vertex = 0; vertex < 1 << at.dim; ++vertex)
      vertices[vertex] = coarse_mesh.vertices[box.vertices[vertex]];
    at.x = multilinear(vertices, at.dim, at.grid);
    return;
  }
  at.x.resize(at.mapping.points());
  for (int q = 0; q < at.size(); ++q)
    for (int i = 0; i < at.dim; ++i)
      at.x[q][i] = at.mapping.row(i)[q];
  if (at.on.is_face() && box.neighbours[at.on.face->number] < 0)
    snap_to_flat_side(coarse_mesh, at);
}

Point just_inside(const CoarseMesh& coarse_mesh, const MappedPoints& at, int q) {
  const CellOrFace& patch = at.on;
  const bool on_boundary =
      patch.is_face() && coarse_mesh.cells[patch.cell.coarse_cell].neighbours[patch.face->number] < 0;
  const double margin =
      std::min(interface_tolerance(coarse_mesh, patch.cell.coarse_cell), patch.cell.size / 4);
  const Point t = grid_point(at.grid, q);
  Point result = at.x[q];
  for (int axis = 0; axis < at.dim; ++axis) {
    const double step = std::clamp(t[axis], patch.cell.lower[axis] + margin,
                                   patch.cell.lower[axis] + patch.cell.size - margin) -
                        t[axis];
    if (step == 0 || (on_boundary && axis == patch.face->axis()))
      continue;
    // A move that is only rounding would take the point off a flat face.
    const double rounding = 1e-17 * at.longest_edge / patch.cell.size;
    for (int i = 0; i < at.dim; ++i)
      if (const double move = step * at.mapping.row(i, 1 + axis)[q];
          std::abs(move) > std::max(rounding, 1e-15 * std::abs(result[i])))
        result[i] += move;
  }
  return result;
}

/// The weights are the elements of volume or area alone.
MappedPoints sample_on(const CoarseMesh& coarse_mesh, const CellOrFace& patch, Grid grid) {
  const int dim = coarse_mesh.dim();
  const CoarseCell& box = coarse_mesh.cells[patch.cell.coarse_cell];
  MappedPoints at{dim, patch, std::move(grid), &coarse_mesh.input.cells[box.input_cell].groups,
                  longest_edge(coarse_mesh, patch)};
  at.mapping = evaluate(box.mapping, at.grid, 2);
  add_positions(coarse_mesh, at);
  at.inverse_jacobian = Table(dim * dim, at.size());
  at.inside.reserve(at.size());
  at.JxW.reserve(at.size());
  for (int q = 0; q < at.size(); ++q) {
    std::array<Point, 3> tangents{Point(1, 0, 0), Point(0, 1, 0), Point(0, 0, 1)};
    for (int axis = 0; axis < dim; ++axis)
      for (int i = 0; i < dim; ++i)
        tangents[axis][i] = at.mapping.row(i, 1 + axis)[q];
    const std::array<Point, 3> across{cross(tangents[1], tangents[2]), cross(tangents[2], tangents[0]),
                                      cross(tangents[0], tangents[1])};
    const double volume = dot(tangents[0], across[0]);
    for (int axis = 0; axis < dim; ++axis)
      for (int i = 0; i < dim; ++i)
        at.inverse_jacobian[axis * dim + i][q] = across[axis][i] / volume;
    at.JxW.push_back(!patch.is_face() ? volume : length(across[patch.face->axis()]));
    if (patch.is_face())
      at.normal.push_back((patch.face->outward_sign()) * unit(across[patch.face->axis()]));
    at.inside.push_back(just_inside(coarse_mesh, at, q));
  }
  for (int side = 0; side < 2 * dim; ++side)
    if (const int beyond = box.neighbours[side]; beyond >= 0 && box.input_faces[side] >= 0)
      at.is_interface[side] =
          coarse_mesh.input.cells[coarse_mesh.cells[beyond].input_cell].groups != *at.regions;
  const auto deciding = coarse_mesh.deciding_points.find(
      {patch.cell.coarse_cell, patch.cell.size, patch.cell.lower, patch.face});
  if (deciding != coarse_mesh.deciding_points.end())
    at.inside.assign(at.size(), deciding->second);
  return at;
}

void add_product(int n, double scale, const double* a, const double* b, double* __restrict sum) {
  for (int q = 0; q < n; ++q)
    sum[q] += scale * a[q] * b[q];
}

/// The position in a jet of the second derivative by two variables.
int second(int dim, int a, int b) {
  const auto [low, high] = std::minmax(a, b);
  return 1 + dim + low * dim - low * (low + 1) / 2 + high;
}

void add_hessian(const Jets& jets, const MappedPoints& at, double size, int f, Jets& result) {
  const int dim = at.dim;
  const int n = at.size();
  // What remains of each second derivative once the map's own bending is taken out.
  Table straight(jets.partials(), n);
  for (int pair = 1 + dim; pair < jets.partials(); ++pair) {
    std::transform(jets.row(f, pair), jets.row(f, pair) + n, straight[pair],
                   [&](double value) { return value / (size * size); });
    for (int i = 0; i < dim; ++i)
      add_product(n, -1, result.row(f, 1 + i), at.mapping.row(i, pair), straight[pair]);
  }
  Table half(dim * dim, n);
  for (int a = 0; a < dim; ++a)
    for (int j = 0; j < dim; ++j) {
      for (int b = 0; b < dim; ++b)
        add_product(n, 1, straight[second(dim, a, b)], at.inverse_jacobian[b * dim + j], half[a * dim + j]);
      for (int i = 0; i <= j; ++i)
        add_product(n, 1, at.inverse_jacobian[a * dim + i], half[a * dim + j],
                    result.row(f, second(dim, i, j)));
    }
}

} // namespace

MappedPoints mapped_quadrature(const CoarseMesh& coarse_mesh, const CellOrFace& patch,
                               const Quadrature& rule) {
  const int dim = coarse_mesh.dim();
  MappedPoints at = sample_on(coarse_mesh, patch, grid_on(patch, dim, rule.nodes));
  Grid weights{{{1.0}, {1.0}, {1.0}}};
  double scale = 1;
  for (int axis = 0; axis < dim; ++axis)
    if (!patch.is_normal_to(axis)) {
      weights[axis] = rule.weights;
      scale *= patch.cell.size;
    }
  auto weight = at.JxW.begin();
  for (const double w2 : weights[2])
    for (const double w1 : weights[1])
      for (const double w0 : weights[0])
        *weight++ *= scale * w0 * w1 * w2;
  return at;
}

double interface_tolerance(const CoarseMesh& coarse_mesh, int box) {
  const CoarseCell& own = coarse_mesh.cells[box];
  const bool is_fitted =
      own.mapping.degree > 2 && !coarse_mesh.input.cells[own.input_cell].node_offsets.empty();
  return is_fitted ? fitted_hair : hair;
}

MappedPoints mapped_point(const CoarseMesh& coarse_mesh, const CellOrFace& patch, const Point& unit_point) {
  return sample_on(coarse_mesh, patch, {{{unit_point[0]}, {unit_point[1]}, {unit_point[2]}}});
}

Jets to_physical(const Jets& jets, const MappedPoints& at, double size) {
  const int dim = at.dim;
  Jets result = Jets::zero(dim, jets.order, jets.functions(), at.size());
  for (int f = 0; f < jets.functions(); ++f) {
    std::copy_n(jets.row(f), at.size(), result.row(f));
    for (int i = 0; i < dim && jets.order > 0; ++i)
      for (int a = 0; a < dim; ++a)
        add_product(at.size(), 1 / size, jets.row(f, 1 + a), at.inverse_jacobian[a * dim + i],
                    result.row(f, 1 + i));
    if (jets.order > 1)
      add_hessian(jets, at, size, f, result);
  }
  return result;
}

std::vector<int> matching_points(const MappedPoints& own, const MappedPoints& other) {
  std::vector<int> matches;
  // Across a periodic face the two lie a period apart.
  Point shift;
  for (int q = 0; q < own.size(); ++q)
    shift = shift + (1.0 / own.size()) * (other.x[q] - own.x[q]);
  for (Point x : own.x) {
    x = x + shift;
    const auto nearest =
        std::min_element(other.x.begin(), other.x.end(), [&](const Point& a, const Point& b) {
          return dot(a - x, a - x) < dot(b - x, b - x);
        });
    matches.push_back(static_cast<int>(nearest - other.x.begin()));
  }
  return matches;
}

double longest_edge(const CoarseMesh& coarse_mesh, const CellOrFace& patch) {
  const CoarseCell& box = coarse_mesh.cells[patch.cell.coarse_cell];
  double longest = 0;
  for (int vertex = 0; vertex < 1 << coarse_mesh.dim(); ++vertex)
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      longest = std::max(longest, length(coarse_mesh.vertices[box.vertices[vertex]] -
                                         coarse_mesh.vertices[box.vertices[vertex | (1 << axis)]]));
  return longest * patch.cell.size;
}

std::vector<Point> multilinear(const std::array<Point, 8>& vertices, int dim, const Grid& grid) {
  std::vector<Point> points;
  points.reserve(grid[0].size() * grid[1].size() * grid[2].size());
  for (const double t2 : grid[2]) {
    std::array<Point, 4> plane;
    for (int k = 0; k < 4; ++k)
      plane[k] = dim > 2 ? between(vertices[k], vertices[k + 4], t2) : vertices[k];
    for (const double t1 : grid[1]) {
      const Point from = between(plane[0], plane[2], t1);
      const Point to = between(plane[1], plane[3], t1);
      for (const double t0 : grid[0])
        points.push_back(between(from, to, t0));
    }
  }
  return points;
}

} // namespace pinncheck::mesh
