#include "io/meshes/cad_model.h"

#include "support/containers.h"

#include <gmsh.h>

#include <numbers>

namespace pinncheck::io {
namespace {

namespace occ = gmsh::model::occ;

Point along(int axis, double length = 1) {
  Point x;
  x[axis] = length;
  return x;
}

int add_point(const Point& x) {
  return occ::addPoint(x[0], x[1], x[2]);
}

int add_polygon(const std::vector<Point>& points) {
  std::vector<int> corners;
  std::vector<int> lines;
  std::transform(points.begin(), points.end(), std::back_inserter(corners), add_point);
  for (int k = 0; k < count(corners); ++k)
    lines.push_back(occ::addLine(corners[k], corners[(k + 1) % corners.size()]));
  return occ::addPlaneSurface({occ::addCurveLoop(lines)});
}

std::vector<Point> to_kernel(std::vector<Point> points, const CadCoordinates& coordinates) {
  for (Point& x : points)
    x = coordinates.to_kernel(x);
  return points;
}

int add_primitive(const Solid& solid, int dim, const CadCoordinates& coordinates) {
  const std::vector<Point> points = to_kernel(solid.points, coordinates);
  const Point& x = points[0];
  const double radius = solid.radius / coordinates.unit();
  if (solid.kind == Solid::Kind::ball)
    return dim == 2 ? occ::addDisk(x[0], x[1], 0, radius, radius) : occ::addSphere(x[0], x[1], x[2], radius);
  if (solid.kind == Solid::Kind::polygon)
    return add_polygon(points);
  const Point size = points[1] - x;
  if (dim == 1)
    return occ::addLine(add_point(x), add_point(points[1]));
  return dim == 2 ? occ::addRectangle(x[0], x[1], 0, size[0], size[1])
                  : occ::addBox(x[0], x[1], x[2], size[0], size[1], size[2]);
}

/// `reach` is half its width.
int add_plane(const Point& centre, const Point& normal, double reach, int dim) {
  if (dim == 1)
    return add_point(centre);
  if (dim == 2) {
    const Point tangent = reach * cross(normal, along(2));
    return occ::addLine(add_point(centre - tangent), add_point(centre + tangent));
  }
  const Point first = reach * unit(cross(normal, along(std::abs(normal[0]) < 0.5 ? 0 : 1)));
  const Point second = cross(normal, first);
  return add_polygon(
      {centre - first - second, centre + first - second, centre + first + second, centre - first + second});
}

int add_ellipsoid(const Point& centre, const Point& radii) {
  const int ball = occ::addSphere(centre[0], centre[1], centre[2], radii[0]);
  if (radii != radii[0] * Point(1, 1, 1))
    occ::dilate({{3, ball}}, centre[0], centre[1], centre[2], 1, radii[1] / radii[0], radii[2] / radii[0]);
  occ::synchronize();
  const int surface = boundary_of({3, ball}).at(0);
  occ::remove({{3, ball}});
  return surface;
}

/// A circle at right angles to an axis.
int add_circle(const Point& centre, double radius, int axis) {
  const int circle = occ::addCircle(centre[0], centre[1], centre[2], radius);
  if (axis != 2) {
    const Point hinge = along(1 - axis);
    occ::rotate({{1, circle}}, centre[0], centre[1], centre[2], hinge[0], hinge[1], hinge[2],
                std::numbers::pi / 2);
  }
  return circle;
}

int add_spline(const std::vector<Point>& points) {
  std::vector<int> tags;
  std::transform(points.begin(), points.end() - 1, std::back_inserter(tags), add_point);
  tags.push_back(points.back() == points.front() ? tags.front() : add_point(points.back()));
  return occ::addSpline(tags);
}

/// Sweeps a curve along an axis, from `reach` before it to `reach` beyond.
int sweep(int curve, int axis, double reach) {
  const Point shift = along(axis, reach);
  occ::translate({{1, curve}}, -shift[0], -shift[1], -shift[2]);
  gmsh::vectorpair swept;
  occ::extrude({{1, curve}}, 2 * shift[0], 2 * shift[1], 2 * shift[2], swept);
  return std::find_if(swept.begin(), swept.end(), [](const Entity& e) { return e.first == 2; })->second;
}

/// A cubic B-spline through a square grid. It averages its control points with the weights 1/6, 2/3 and 1/6,
/// which adds a sixth of their second difference. So that is taken off them first.
int add_sheet(std::vector<Point> points) {
  const int n = static_cast<int>(std::lround(std::sqrt(points.size())));
  for (const int stride : {1, n}) {
    const std::vector<Point> old = points;
    for (int k = 0; k < count(points); ++k)
      if (const int place = k / stride % n; place > 0 && place < n - 1)
        points[k] = old[k] - (1.0 / 6) * (old[k - stride] - 2 * old[k] + old[k + stride]);
  }
  std::vector<int> tags;
  std::transform(points.begin(), points.end(), std::back_inserter(tags), add_point);
  return occ::addBSplineSurface(tags, n);
}

/// For each face of some fragments: how many of them it bounds.
std::map<int, int> count_faces(const std::set<int>& fragments, int dim) {
  std::map<int, int> counts;
  for (const int fragment : fragments)
    for (const int face : boundary_of({dim, fragment}))
      ++counts[face];
  return counts;
}

bool is_member(const Solid& solid, int fragment, const std::vector<std::set<int>>& earlier) {
  const bool in_first = earlier[solid.operands[0]].contains(fragment);
  const bool in_second = earlier[solid.operands[1]].contains(fragment);
  if (solid.kind == Solid::Kind::sum)
    return in_first || in_second;
  return in_first && in_second == (solid.kind == Solid::Kind::intersection);
}

} // namespace

CadCoordinates::CadCoordinates(const Geometry& geometry) : unit_(size_of(geometry)) {
  // Within this many sizes of the origin, a shift would gain less than two digits.
  constexpr double near = 64;
  for (int axis = 0; axis < geometry.dim; ++axis)
    if (const double sizes = std::round(geometry.solids[0].points[0][axis] / unit_); std::abs(sizes) > near)
      origin_[axis] = sizes * unit_;
  for (int axis = 0; axis < geometry.dim; ++axis) {
    for (const mesh::Interface& interface : geometry.jumps.interfaces)
      if (interface.kind == mesh::Interface::Kind::plane && std::abs(interface.normal[axis]) == 1)
        planes_[axis].push_back(interface.point[axis]);
    for (const Solid& solid : geometry.solids)
      if (solid.kind == Solid::Kind::box)
        append(planes_[axis], {solid.points[0][axis], solid.points[1][axis]});
  }
}

Point CadCoordinates::to_space(const Point& x) const {
  // What the kernel's arithmetic leaves in a coordinate.
  constexpr double rounding = 1e-12;
  Point result = origin_ + unit_ * x;
  for (int axis = 0; axis < 3; ++axis)
    for (const double plane : planes_[axis])
      if (std::abs(result[axis] - plane) < rounding * unit_)
        result[axis] = plane;
  return result;
}

Entity add_interface(const mesh::Interface& interface, const Geometry& geometry) {
  using Kind = mesh::Interface::Kind;
  const int dim = geometry.dim;
  const CadCoordinates coordinates(geometry);
  const Point middle = geometry.jumps.bounding_box.centre();
  const double reach = geometry.jumps.bounding_box.diagonal() / coordinates.unit();
  const Point centre = coordinates.to_kernel(interface.point);
  const Point radii = (1 / coordinates.unit()) * interface.radii;
  int tag = 0;
  switch (interface.kind) {
  case Kind::plane:
    tag = add_plane(coordinates.to_kernel(mesh::project({interface.level}, middle)), interface.normal, reach,
                    dim);
    break;
  case Kind::sphere:
  case Kind::ellipsoid:
    tag = dim == 2 ? add_circle(centre, radii[0], 2) : add_ellipsoid(centre, radii);
    break;
  case Kind::cylinder:
    tag = sweep(add_circle(centre, radii[(interface.axis + 1) % 3], interface.axis), interface.axis, reach);
    break;
  case Kind::curve:
    tag = add_spline(to_kernel(interface.points, coordinates));
    if (dim == 3)
      tag = sweep(tag, interface.axis, reach);
    break;
  case Kind::sheet: tag = add_sheet(to_kernel(interface.points, coordinates)); break;
  }
  return {dim - 1, tag};
}

std::set<int> Fragments::outline(int solid) const {
  std::set<int> faces;
  for (const auto& [face, fragments] : count_faces(of_solid[solid], dim))
    if (fragments % 2 == 1)
      faces.insert(face);
  return faces;
}

std::set<int> Fragments::inner_faces(int solid) const {
  std::set<int> faces;
  for (const auto& [face, fragments] : count_faces(of_solid[solid], dim))
    if (fragments == 2)
      faces.insert(face);
  return faces;
}

Fragments fragment(const Geometry& geometry, const std::vector<Entity>& cuts) {
  const CadCoordinates coordinates(geometry);
  gmsh::vectorpair inputs;
  for (const Solid& solid : geometry.solids)
    if (!solid.points.empty())
      inputs.emplace_back(geometry.dim, add_primitive(solid, geometry.dim, coordinates));
  append(inputs, cuts);
  gmsh::vectorpair all;
  std::vector<gmsh::vectorpair> pieces{inputs};
  if (inputs.size() > 1)
    occ::fragment({inputs[0]}, {inputs.begin() + 1, inputs.end()}, all, pieces);
  occ::synchronize();
  gmsh::model::getEntities(all, geometry.dim);

  Fragments result{geometry.dim, {}, {pieces.end() - count(cuts), pieces.end()}};
  auto primitive = pieces.begin();
  for (const Solid& solid : geometry.solids) {
    const bool is_primitive = !solid.points.empty();
    std::set<int> members;
    for (const Entity& entity : all)
      if (is_primitive ? contains(*primitive, entity) : is_member(solid, entity.second, result.of_solid))
        members.insert(entity.second);
    result.of_solid.push_back(members);
    primitive += is_primitive ? 1 : 0;
  }
  return result;
}

std::vector<int> boundary_of(const Entity& entity) {
  gmsh::vectorpair entities;
  gmsh::model::getBoundary({entity}, entities, false, false);
  std::vector<int> tags;
  for (const Entity& part : entities)
    tags.push_back(std::abs(part.second));
  return tags;
}

Point centre_of(const Entity& entity) {
  Point centre;
  std::vector<double> xyz;
  if (entity.first == 0)
    gmsh::model::getValue(0, entity.second, {}, xyz);
  else
    occ::getCenterOfMass(entity.first, entity.second, centre[0], centre[1], centre[2]);
  std::copy(xyz.begin(), xyz.end(), centre.begin());
  return centre;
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

} // namespace pinncheck::io
