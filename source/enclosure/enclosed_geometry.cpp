#include "enclosure/enclosed_geometry.h"

#include "expression/taylor_arithmetic.h"
#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::enclosure {
namespace {

/// ASSUMED: in each coordinate, a stored mapping lies close to a polynomial of the same degree that fits its
/// neighbours and the exact nodes. `mesh::make_coarse_mesh` interpolates each cell by itself, in floating
/// point, and no bound on that is derived. The distance is taken to be the sum of two parts.
///
/// The first is this fraction of the size of the coordinates: 180 unit roundoffs. It also bounds how far the
/// mesh's nodes lie from the exact ones, which are on their circles and spheres.
constexpr double relative_mapping_rounding = 2e-14;
/// The second is this fraction of the largest proven distance from a circle or sphere. A cell at one is no
/// polynomial, so the interpolants of neighbours differ by more than rounding. The fraction is empirical: on
/// the unit sphere, with edges of 45 to 75 degrees, they differ by 1e-13 to 2e-10, and the proven distance is
/// over 4000 times that.
constexpr double relative_interpolation_error = 1e-3;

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

/// How closely the stored mappings F follow their circles or spheres, on some faces. For each face, c is the
/// centre and R the distance of its first node from that.
struct SphereFit {
  /// An upper bound on | |F - c| - R |.
  double distance = 0;
  /// A lower bound on R. It is infinite if none of the faces is meant to lie on a circle or sphere.
  double radius = HUGE_VAL;
};

SphereFit joined(const SphereFit& a, const SphereFit& b) {
  return {std::max(a.distance, b.distance), std::min(a.radius, b.radius)};
}

/// On one face of a coarse cell.
SphereFit sphere_fit(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  const mesh::SphericalManifold* sphere = mesh::spherical_manifold_of(coarse_mesh, face);
  if (sphere == nullptr)
    return {};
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
  return {distance, radius.range().lower};
}

/// On all faces of the mesh.
SphereFit sphere_fit(const mesh::CoarseMesh& coarse_mesh) {
  std::vector<SphereFit> fits(coarse_mesh.cells.size());
  parallel::for_each(count(fits), [&](int cell) {
    for (const mesh::LocalFace face : mesh::local_faces(coarse_mesh.dim()))
      fits[cell] = joined(fits[cell], sphere_fit(coarse_mesh, {{cell}, face}));
  });
  return std::accumulate(fits.begin(), fits.end(), SphereFit(), joined);
}

} // namespace

TaylorModel EnclosedGeometry::measure() const {
  // A power of two, and so exact.
  double unit_volume = 1;
  for (int k = 0; k < variables; ++k)
    unit_volume *= on.cell.size;
  return unit_volume * stretch;
}

// The exact mapping of a cell is reached from the stored one, of degree p, in two steps. Both bounds use
// Markov's inequality: on [0, 1], a polynomial of degree n has |q'| <= 2 n^2 max |q|.
//
// Fitting the neighbours. Let F be the polynomial that does so, as assumed at the top of this file. It
// differs from the stored one by at most r in each coordinate, and so by at most 2 p^2 r in each derivative.
//
// Circles and spheres. Let the stored mappings be proven to lie within M of the spheres through the faces'
// first nodes. Going over to F and to the exact radii adds at most sqrt(3) r each. So with m = M + 4 r, on a
// face that should lie on the sphere with centre c and radius R,
//   F = c + (R + e) n,   |n| = 1,   |e| <= m <= R / 25.
// The last inequality is checked. The displacement d = -e n puts the face on the sphere, and is zero at
// nodes. Let ' be the derivative by a unit coordinate along the face.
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
// meet, is extended within that plane, and still obeys these bounds, with 2 m for the position. That is not
// derived: the distance from the curve grows as the angle between the surfaces shrinks. In 2D, curves meet in
// nodes, and this is not needed.
GeometryEncloser::GeometryEncloser(const mesh::CoarseMesh& coarse_mesh, int order)
    : coarse_mesh_(coarse_mesh), order_(order) {
  double farthest_node = 0;
  for (const Point& node : coarse_mesh.input.nodes)
    farthest_node = std::max(farthest_node, length(node));
  const double rounding = relative_mapping_rounding * (farthest_node + mesh::diameter(coarse_mesh.input));
  const SphereFit fit = sphere_fit(coarse_mesh);
  const double r = rounding + relative_interpolation_error * fit.distance;
  double m = fit.radius == HUGE_VAL ? 0 : fit.distance + 4 * r;
  // An exact radius is at least fit.radius - m, so this gives m <= R / 25.
  if (!(26 * m <= fit.radius))
    m = HUGE_VAL;
  position_error_ = r + 2 * m;
  // 9 p^2 m = 2 p^2 * 4.5 m. The roundings here are far below the step from 8.94 to 9.
  tangent_error_scale_ = r + 4.5 * m;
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
