#include "enclosure/enclosed_geometry.h"

#include "expression/taylor_arithmetic.h"
#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::enclosure {
namespace {

/// ASSUMED: a stored mapping lies within this fraction of the size of the coordinates from a polynomial of
/// the same degree that fits its neighbours and the mesh's nodes exactly. It is 180 unit roundoffs. The
/// mapping is interpolated in floating point by `mesh::make_coarse_mesh`, and no bound on that is derived.
constexpr double relative_mapping_rounding = 2e-14;

ModelVector offset_from(const Point& centre, const ModelVector& x) {
  return {x[0] - centre[0], x[1] - centre[1], x[2] - centre[2]};
}

/// Models of the stored mapping and its derivatives, with nothing added for its errors.
EnclosedGeometry enclose_stored_mapping(const mesh::CoarseMesh& coarse_mesh, int coarse_cell,
                                        const Frame& frame, int order) {
  const mesh::CoarseCell& cell = coarse_mesh.cells[coarse_cell];
  const Polynomial& mapping = cell.mapping;
  const PolynomialEncloser enclose(frame, mapping.dim, mapping.degree, order);
  EnclosedGeometry geometry{.on = mesh::Subcell{coarse_cell},
                            .regions = &coarse_mesh.input.cells[cell.input_cell].groups,
                            .variables = frame.variables(),
                            .order = order,
                            .tangents = {{{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 0.0, 1.0}}}};
  for (int i = 0; i < mapping.dim; ++i) {
    geometry.x[i] = enclose(mapping, i);
    for (int axis = 0; axis < mapping.dim; ++axis)
      geometry.tangents[axis][i] = enclose(mapping, i, axis);
  }
  return geometry;
}

/// A bound on | |F - c| - R | over a face of a coarse cell, where F is the stored mapping and the face is
/// meant to lie on the circle or sphere with centre c. The radius R is the distance of the face's first node.
/// Zero for any other face, and infinite if it is not small beside R.
double distance_from_sphere(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  const mesh::SphericalManifold* sphere = mesh::spherical_manifold_of(coarse_mesh, face);
  if (sphere == nullptr)
    return 0;
  const auto distance_from_centre = [&](const ModelVector& x) {
    const ModelVector ray = offset_from(sphere->centre, x);
    return sqrt(dot(ray, ray));
  };
  const mesh::Mesh& input = coarse_mesh.input;
  const Point& node = input.nodes[input.faces[mesh::input_face_of(coarse_mesh, face)].nodes[0]];
  const TaylorModel radius = distance_from_centre({node[0], node[1], node[2]});
  // The highest order and one halving steer only. They keep the models' own remainders small.
  double distance = 0;
  for (const mesh::Subface& child : mesh::children(face, input.dim)) {
    const EnclosedGeometry geometry = enclose_stored_mapping(
        coarse_mesh, face.cell.coarse_cell, frame_of(child, input.dim), Monomials::max_order);
    distance = std::max(distance, (distance_from_centre(geometry.x) - radius).range().magnitude());
  }
  // The bound on the tangents, below, needs m <= R / 25.
  constexpr double max_relative_distance = 1.0 / 25;
  return distance <= max_relative_distance * radius.range().lower ? distance : HUGE_VAL;
}

/// The largest of those distances in the mesh.
double max_distance_from_spheres(const mesh::CoarseMesh& coarse_mesh) {
  std::vector<double> distances(coarse_mesh.cells.size());
  parallel::for_each(count(distances), [&](int cell) {
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim()))
      distances[cell] = std::max(distances[cell], distance_from_sphere(coarse_mesh, {{cell}, face}));
  });
  return std::ranges::max(distances);
}

} // namespace

TaylorModel EnclosedGeometry::measure() const {
  // A power of two, and so exact.
  double unit_volume = 1;
  for (int k = 0; k < variables; ++k)
    unit_volume *= on.cell.size;
  return unit_volume * stretch;
}

// Let F be the stored mapping of a cell, of degree p. Its exact mapping differs from F in two ways. Both
// bounds use Markov's inequality: on [0, 1], a polynomial of degree n has |q'| <= 2 n^2 max |q|.
//
// Rounding. The difference is a polynomial of degree p that is at most r in size, so its derivatives are at
// most 2 p^2 r.
//
// Circles and spheres. On a face that should lie on one, with centre c and radius R, write
//   F = c + (R + e) n,   |n| = 1,   |e| <= m <= R / 25,
// where m is the largest proven distance in the mesh. The displacement d = -e n puts the face on the sphere.
// Let ' be the derivative by a unit coordinate along the face.
//  1. q = |F - c|^2 - R^2 = e (2 R + e) is a polynomial of degree 2 p, and q' = 2 (R + e) e'. So
//       |e'| <= 2 (2 p)^2 m (2 R + m) / (2 (R - m)) <= 8 p^2 m k,   with k = (R + m) / (R - m) <= 13 / 12.
//  2. Each component of F - c, in any direction, is at most R + m. So |F'| <= 2 p^2 (R + m), and
//       |e n'| <= m |F'| / (R - m) <= 2 p^2 m k.
//  3. n and n' are orthogonal. So |d'| <= sqrt(8^2 + 2^2) p^2 m k <= 8.94 p^2 m.
//  4. Extend each component of d to the other vertices by zero, and then to the other edges, the other faces
//     and the cells in turn. Measure distance by the sum of the changes in the unit coordinates. On the
//     boundary of an edge, face or cell, two points are either joined within the boundary by a path of that
//     length, or are at least 1 apart. So the data there have the Lipschitz constant max(8.94 p^2 m, 2 m).
//     McShane's extension keeps that constant, and cutting it off at -m and m keeps the bound too. A cell
//     that has no edge on a sphere sees only the 2 m.
// F + d is then continuous across cells, and has its curved faces on the spheres. It lies within m of F, and
// its derivatives lie within 9 p^2 m of those of F. With positive Jacobians, it is a mapping of the exact
// domain.
//
// ASSUMED: where a sphere meets a plane or another sphere, d is the displacement to the curve in which they
// meet, and still obeys these bounds, with 2 m for the position. That is not derived: the distance from the
// curve grows as the angle between the surfaces shrinks. In 2D, curves meet in nodes, and nothing is assumed.
GeometryEncloser::GeometryEncloser(const mesh::CoarseMesh& coarse_mesh, int order)
    : coarse_mesh_(coarse_mesh), order_(order) {
  double farthest_node = 0;
  for (const Point& node : coarse_mesh.input.nodes)
    farthest_node = std::max(farthest_node, length(node));
  const double rounding = relative_mapping_rounding * (farthest_node + mesh::diameter(coarse_mesh.input));
  const double distance = max_distance_from_spheres(coarse_mesh);
  position_error_ = rounding + 2 * distance;
  // 9 p^2 m = 2 p^2 * 4.5 m. The roundings here are far below the step from 8.94 to 9.
  tangent_error_scale_ = rounding + 4.5 * distance;
}

EnclosedGeometry GeometryEncloser::operator()(int coarse_cell, const Frame& frame) const {
  EnclosedGeometry geometry = enclose_stored_mapping(coarse_mesh_, coarse_cell, frame, order_);
  const int degree = coarse_mesh_.cells[coarse_cell].mapping.degree;
  const TaylorModel position_error = Interval(-position_error_, position_error_);
  const TaylorModel tangent_error =
      Interval(-tangent_error_scale_, tangent_error_scale_) * (2.0 * degree * degree);
  for (int i = 0; i < coarse_mesh_.dim(); ++i) {
    geometry.x[i] = geometry.x[i] + position_error;
    for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
      geometry.tangents[axis][i] = geometry.tangents[axis][i] + tangent_error;
  }
  return geometry;
}

EnclosedGeometry GeometryEncloser::operator()(const mesh::CellOrFace& subcell) const {
  const int dim = coarse_mesh_.dim();
  EnclosedGeometry geometry = (*this)(subcell.cell.coarse_cell, frame_of(subcell, dim));
  geometry.on = subcell;
  const std::array<ModelVector, 3>& tangents = geometry.tangents;
  if (!subcell.is_face()) {
    geometry.stretch = dot(tangents[0], cross(tangents[1], tangents[2]));
    return geometry;
  }

  // The cross product of the two other tangents is the Jacobian determinant times the gradient of the unit
  // coordinate along `axis`. So it points to where that rises, and its length is the element of area.
  const mesh::Subface subface = subcell.as_face();
  const int axis = subface.face.axis();
  ModelVector direction = cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
  geometry.stretch = sqrt(dot(direction, direction));
  Interval sign = subface.face.outward_sign();
  if (const mesh::SphericalManifold* sphere = mesh::spherical_manifold_of(coarse_mesh_, subface)) {
    // The ray from the centre is parallel to that direction, and has a narrower model. Neither vanishes, so
    // their product has one sign on the whole subface, which its middle shows.
    const ModelVector ray = offset_from(sphere->centre, geometry.x);
    const Interval alignment = dot(ray, direction).at({});
    sign = sign * (alignment.contains(0) ? Interval(-1, 1) : std::copysign(1.0, alignment.lower));
    direction = ray;
  }
  const TaylorModel scale = sign * composed(Elementary::Kind::power, dot(direction, direction), -0.5);
  for (int i = 0; i < dim; ++i)
    geometry.normal[i] = scale * direction[i];
  return geometry;
}

Interval volume_of(const mesh::CoarseMesh& coarse_mesh) {
  // Steers only. The volume enters constants that need a few digits.
  constexpr int order = 4;
  const GeometryEncloser encloser(coarse_mesh, order);
  Interval volume;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh))
    volume = volume + encloser(cell).measure().mean();
  return volume;
}

} // namespace pinncheck::enclosure
