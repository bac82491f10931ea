#include "cad_model.h"

#include "support/containers.h"

#include <gmsh.h>

#include <numbers>

// Each function add_... returns the tag of the entity that it adds.
namespace pinncheck::worker {
namespace {

namespace occ = gmsh::model::occ;
using io::CadCoordinates;
using io::Solid;

Point along_axis(int axis, double length = 1) {
  Point x;
  x[axis] = length;
  return x;
}

std::vector<Point> to_kernel(std::vector<Point> points, const CadCoordinates& coordinates) {
  for (Point& x : points)
    x = coordinates.to_kernel(x);
  return points;
}

int add_point(const Point& x) {
  return occ::addPoint(x[0], x[1], x[2]);
}

std::vector<int> add_points(const std::vector<Point>& points) {
  std::vector<int> tags;
  for (const Point& x : points)
    tags.push_back(add_point(x));
  return tags;
}

int add_line(const Point& start, const Point& end) {
  // Gmsh numbers the nodes of a mesh in the order of the points' tags, so that order is fixed here.
  const int end_tag = add_point(end);
  return occ::addLine(add_point(start), end_tag);
}

int add_polygon(const std::vector<Point>& points) {
  const std::vector<int> corners = add_points(points);
  std::vector<int> lines;
  for (int k = 0; k < count(corners); ++k)
    lines.push_back(occ::addLine(corners[k], corners[(k + 1) % corners.size()]));
  return occ::addPlaneSurface({occ::addCurveLoop(lines)});
}

int add_box(const Point& lower, const Point& upper, int dim) {
  const Point size = upper - lower;
  if (dim == 1)
    return add_line(lower, upper);
  if (dim == 2)
    return occ::addRectangle(lower[0], lower[1], 0, size[0], size[1]);
  return occ::addBox(lower[0], lower[1], lower[2], size[0], size[1], size[2]);
}

int add_ball(const Point& centre, double radius, int dim) {
  if (dim == 2)
    return occ::addDisk(centre[0], centre[1], 0, radius, radius);
  return occ::addSphere(centre[0], centre[1], centre[2], radius);
}

/// `vertex` is an end of its longer axis.
int add_ellipse(const Point& centre, const Point& vertex, double shorter_radius) {
  const Point axis = vertex - centre;
  const int ellipse = occ::addDisk(centre[0], centre[1], 0, length(axis), shorter_radius);
  occ::rotate({{2, ellipse}}, centre[0], centre[1], 0, 0, 0, 1, std::atan2(axis[1], axis[0]));
  return ellipse;
}

int add_cylinder(const Point& start, const Point& end, double radius) {
  const Point axis = end - start;
  return occ::addCylinder(start[0], start[1], start[2], axis[0], axis[1], axis[2], radius);
}

int add_primitive(const Solid& solid, int dim, const CadCoordinates& coordinates) {
  const std::vector<Point> points = to_kernel(solid.points, coordinates);
  if (solid.kind == Solid::Kind::ball)
    return add_ball(points[0], solid.radius / coordinates.scale(), dim);
  if (solid.kind == Solid::Kind::ellipse)
    return add_ellipse(points[0], points[1], solid.radius / coordinates.scale());
  if (solid.kind == Solid::Kind::cylinder)
    return add_cylinder(points[0], points[1], solid.radius / coordinates.scale());
  if (solid.kind == Solid::Kind::polygon)
    return add_polygon(points);
  return add_box(points[0], points[1], dim);
}

/// A point in 1D, a segment in 2D, and a square in 3D.
int add_plane(const Point& centre, const Point& normal, double half_width, int dim) {
  if (dim == 1)
    return add_point(centre);
  if (dim == 2) {
    const Point tangent = half_width * cross(normal, along_axis(2));
    return add_line(centre - tangent, centre + tangent);
  }
  // An axis at 30 degrees or more to the unit normal, so that their cross product is not small.
  const int oblique_axis = std::abs(normal[0]) < 0.5 ? 0 : 1;
  const Point first = half_width * unit(cross(normal, along_axis(oblique_axis)));
  const Point second = cross(normal, first);
  return add_polygon(
      {centre - first - second, centre + first - second, centre + first + second, centre - first + second});
}

/// Its surface alone.
int add_ellipsoid(const Point& centre, const Point& radii) {
  const Entity ball{3, add_ball(centre, radii[0], 3)};
  if (radii != radii[0] * Point(1, 1, 1))
    occ::dilate({ball}, centre[0], centre[1], centre[2], 1, radii[1] / radii[0], radii[2] / radii[0]);
  occ::synchronize();
  const int surface = boundary_of(ball).at(0);
  occ::remove({ball});
  return surface;
}

int add_circle(const Point& centre, double radius, int normal_axis) {
  const int circle = occ::addCircle(centre[0], centre[1], centre[2], radius);
  if (normal_axis != 2) {
    const Point hinge = along_axis(1 - normal_axis);
    occ::rotate({{1, circle}}, centre[0], centre[1], centre[2], hinge[0], hinge[1], hinge[2],
                std::numbers::pi / 2);
  }
  return circle;
}

/// A closed spline if the last point repeats the first.
int add_spline(const std::vector<Point>& points) {
  std::vector<int> tags = add_points({points.begin(), points.end() - 1});
  const bool is_closed = points.back() == points.front();
  tags.push_back(is_closed ? tags.front() : add_point(points.back()));
  return occ::addSpline(tags);
}

/// The surface that a curve sweeps along an axis, from `half_length` before its place to as far beyond.
int add_extrusion(int curve, int axis, double half_length) {
  const Point shift = along_axis(axis, half_length);
  occ::translate({{1, curve}}, -shift[0], -shift[1], -shift[2]);
  std::vector<Entity> entities;
  occ::extrude({{1, curve}}, 2 * shift[0], 2 * shift[1], 2 * shift[2], entities);
  return std::ranges::find(entities, 2, &Entity::first)->second;
}

/// A bicubic B-spline that nearly interpolates a square grid of points. At a knot, a uniform cubic B-spline
/// is (p[k - 1] + 4 p[k] + p[k + 1]) / 6: its control point plus a sixth of the second difference. So that
/// much is taken off the points first, along each of the two directions.
int add_spline_surface(std::vector<Point> points) {
  const int n_per_row = static_cast<int>(std::lround(std::sqrt(points.size())));
  for (const int stride : {1, n_per_row}) {
    const std::vector<Point> p = points;
    for (int k = 0; k < count(points); ++k) {
      const int position = k / stride % n_per_row;
      if (position > 0 && position < n_per_row - 1)
        points[k] = p[k] - (1.0 / 6) * (p[k - stride] - 2 * p[k] + p[k + stride]);
    }
  }
  return occ::addBSplineSurface(add_points(points), n_per_row);
}

/// For each face of some fragments, by tag: how many of them it bounds.
std::map<int, int> count_neighbours(const std::set<int>& fragments, int dim) {
  std::map<int, int> n_neighbours;
  for (const int fragment : fragments)
    for (const int face : boundary_of({dim, fragment}))
      ++n_neighbours[face];
  return n_neighbours;
}

/// Whether a fragment is in the result of a Boolean operation, given the fragments of the solids before it.
bool is_in_result(const Solid& operation, int fragment, const std::vector<std::set<int>>& of_solid) {
  const bool is_in_first = of_solid[operation.operands[0]].contains(fragment);
  const bool is_in_second = of_solid[operation.operands[1]].contains(fragment);
  if (operation.kind == Solid::Kind::sum)
    return is_in_first || is_in_second;
  if (operation.kind == Solid::Kind::intersection)
    return is_in_first && is_in_second;
  return is_in_first && !is_in_second;
}

} // namespace

Entity add_interface(const mesh::Interface& interface, const Point& centre, const io::Geometry& geometry) {
  using Kind = mesh::Interface::Kind;
  const int dim = geometry.dim;
  const CadCoordinates coordinates(geometry);
  const double half_width = geometry.jumps.bounding_box.diagonal() / coordinates.scale();
  const Point kernel_centre = coordinates.to_kernel(centre);
  const Point radii = (1 / coordinates.scale()) * interface.radii;
  int tag = 0;
  switch (interface.kind) {
  case Kind::plane:
    tag = interface.points.empty() ? add_plane(kernel_centre, interface.normal, half_width, dim)
                                   : add_line(coordinates.to_kernel(interface.points[0]),
                                              coordinates.to_kernel(interface.points[1]));
    break;
  case Kind::sphere:
  case Kind::ellipsoid:
    tag = dim == 2 ? add_circle(kernel_centre, radii[0], 2) : add_ellipsoid(kernel_centre, radii);
    break;
  case Kind::cylinder:
    tag = add_circle(kernel_centre, radii[(interface.axis + 1) % 3], interface.axis);
    tag = add_extrusion(tag, interface.axis, half_width);
    break;
  case Kind::curve:
    tag = add_spline(to_kernel(interface.points, coordinates));
    if (dim == 3)
      tag = add_extrusion(tag, interface.axis, half_width);
    break;
  case Kind::sheet: tag = add_spline_surface(to_kernel(interface.points, coordinates)); break;
  case Kind::outline: break;
  }
  return {dim - 1, tag};
}

std::set<int> Fragments::boundary_faces(int solid) const {
  std::set<int> faces;
  for (const auto& [face, n_neighbours] : count_neighbours(of_solid[solid], dim))
    if (n_neighbours % 2 == 1)
      faces.insert(face);
  return faces;
}

std::set<int> Fragments::interior_faces(int solid) const {
  std::set<int> faces;
  for (const auto& [face, n_neighbours] : count_neighbours(of_solid[solid], dim))
    if (n_neighbours == 2)
      faces.insert(face);
  return faces;
}

Fragments fragment(const io::Geometry& geometry, const std::vector<Entity>& cuts) {
  const CadCoordinates coordinates(geometry);
  std::vector<Entity> inputs;
  for (const Solid& solid : geometry.solids)
    if (solid.is_primitive())
      inputs.emplace_back(geometry.dim, add_primitive(solid, geometry.dim, coordinates));
  append(inputs, cuts);
  // A single input is its own only piece.
  std::vector<std::vector<Entity>> pieces_of_input{inputs};
  std::vector<Entity> unused;
  if (inputs.size() > 1)
    occ::fragment({inputs[0]}, {inputs.begin() + 1, inputs.end()}, unused, pieces_of_input);
  occ::synchronize();

  Fragments result{.dim = geometry.dim,
                   .of_solid = {},
                   .of_cut = {pieces_of_input.end() - count(cuts), pieces_of_input.end()}};
  const std::vector<Entity> fragments = all_entities(geometry.dim);
  int input = 0;
  for (const Solid& solid : geometry.solids) {
    std::set<int> members;
    for (const auto& [dim, tag] : fragments) {
      const bool is_member = solid.is_primitive() ? contains(pieces_of_input[input], Entity{dim, tag})
                                                  : is_in_result(solid, tag, result.of_solid);
      if (is_member)
        members.insert(tag);
    }
    result.of_solid.push_back(members);
    if (solid.is_primitive())
      ++input;
  }
  return result;
}

std::vector<int> boundary_of(const Entity& entity) {
  std::vector<Entity> boundary;
  gmsh::model::getBoundary({entity}, boundary, /*combined=*/false, /*oriented=*/false);
  std::vector<int> tags;
  for (const auto& [dim, tag] : boundary)
    tags.push_back(std::abs(tag));
  return tags;
}

Point centre_of_mass(const Entity& entity) {
  const auto [dim, tag] = entity;
  if (dim == 0) {
    std::vector<double> x;
    gmsh::model::getValue(0, tag, {}, x);
    return {x.at(0), x.at(1), x.at(2)};
  }
  Point centre;
  occ::getCenterOfMass(dim, tag, centre[0], centre[1], centre[2]);
  return centre;
}

bool is_plane(int surface) {
  std::string type;
  gmsh::model::getType(2, surface, type);
  return type == "Plane";
}

std::vector<Point> points_along(int curve, const std::vector<double>& fractions) {
  std::vector<double> from;
  std::vector<double> to;
  gmsh::model::getParametrizationBounds(1, curve, from, to);
  std::vector<Point> points;
  for (const double fraction : fractions) {
    std::vector<double> x;
    gmsh::model::getValue(1, curve, {std::lerp(from[0], to[0], fraction)}, x);
    points.emplace_back(x[0], x[1], x[2]);
  }
  return points;
}

// Three points define a circle, and two more test it. The end is not among them, since on a closed curve it
// repeats the start. With the chords a and b from the first point, and n = a x b, the centre lies
// (|a|^2 b - |b|^2 a) x n / (2 |n|^2) from that point.
std::optional<Point> circle_centre(int curve) {
  const std::vector<Point> x = points_along(curve, {0, 0.4, 0.8, 0.2, 0.6});
  const Point a = x[1] - x[0];
  const Point b = x[2] - x[0];
  const Point n = cross(a, b);
  const bool is_straight = length(n) <= io::kernel_tolerance * dot(b, b);
  if (is_straight)
    return std::nullopt;
  const Point centre = x[0] + (0.5 / dot(n, n)) * cross(dot(a, a) * b - dot(b, b) * a, n);
  const auto is_on_circle = [&](const Point& y) {
    return std::abs(length(y - centre) - length(x[0] - centre)) <= io::kernel_tolerance * length(b);
  };
  if (!is_on_circle(x[3]) || !is_on_circle(x[4]))
    return std::nullopt;
  return centre;
}

} // namespace pinncheck::worker
