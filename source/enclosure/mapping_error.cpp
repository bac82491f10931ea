#include "enclosure/mapping_error.h"

#include "enclosure/enclosed_polynomial.h"
#include "expression/taylor_arithmetic.h"
#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "numerics/vector_algebra.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

// Claim. The exact domain has a continuous mapping that lies within r + m* of the stored one, of degree p, in
// each coordinate, and within 2 p^2 (r + 4.5 m*) in each derivative by a unit coordinate.
//
// The proof moves the stored mapping in three stages. A node is a vertex of the input mesh; the other
// vertices of the coarse cells are the midpoints and centroids at which it was split. Two tools recur.
//  - Markov's inequality: on [0, 1], a polynomial of degree n has |q'| <= 2 n^2 max |q|.
//  - McShane's extension: if f has the Lipschitz constant L on a set, then min over y of f(y) + L dist(x, y)
//    extends it with the same constant.
//
// Stage 1: fitting the neighbours. Let F be the polynomial that does so, as assumed below. It differs from
// the stored one by at most r in each coordinate, and so by at most 2 p^2 r in each derivative.
//
// Stage 2: circles and spheres. Let the stored mappings be proven to lie within M of the spheres through the
// faces' first nodes. Going over to F and to the exact radii adds at most sqrt(3) r each. So with m = M + 4
// r, on a face that should lie on the sphere with centre c and radius R,
//   F = c + (R + e) n,   |n| = 1,   |e| <= m <= R / 25.
// The last inequality is checked. The displacement d = -e n puts the face on the sphere, and is zero at
// nodes. Let ' be the derivative by a unit coordinate along the face.
//  1. q = |F - c|^2 - R^2 = e (2 R + e) is a polynomial of degree 2 p, and q' = 2 (R + e) e'. So
//       |e'| <= 2 (2 p)^2 m (2 R + m) / (2 (R - m)) <= 8 p^2 m k,   with k = (R + m) / (R - m) <= 13 / 12.
//  2. Each component of F - c, in any direction, is at most R + m. So |F'| <= 2 p^2 (R + m), and
//       |e n'| <= m |F'| / (R - m) <= 2 p^2 m k.
//  3. n and n' are orthogonal. So |d'| <= sqrt(8^2 + 2^2) p^2 m k <= L m,   with L = 8.94 p^2.
//  4. Extend each component of d: by zero to the other vertices, linearly to the other edges, and then to the
//     other faces and the cells in turn. Measure distance by the sum of the changes in the unit coordinates.
//     On the boundary of a face or cell, two points are either joined within the boundary by a path of that
//     length, or are at least 1 apart. So the data there have the Lipschitz constant max(L m, 2 m) = L m.
//     McShane's extension keeps that, and cutting it off at -m and m keeps the bound too. On a flat face,
//     extend the two components in its plane, so that it stays there. Extend zero data by zero. So a cell
//     of degree 1, which meets spheres in nodes at most, does not move, and p may be each cell's own degree.
//
// Stage 3: creases. In 3D, an edge may lie on a sphere and on a second surface, a plane or another sphere. It
// must then go to the circle in which they meet, which is far away if they meet at a small angle.
//  5. Let t lead from F to the nearest point of that circle. `distance_from_circle` finds a tau with
//     |t| <= tau and |t'| <= L tau on all such edges. t is zero at nodes.
//  6. Extend t to the faces on spheres and planes as in step 4. With up to three components,
//     |t| <= s = sqrt(3) tau and |t'| <= L s there. On a flat face, t is the whole displacement D.
//  7. On a sphere, let P(x) = c + R (x - c) / |x - c|, and D = P(F + t) - F. On a crease that is t again,
//     and faces on one sphere agree on their common edges. With d = P(F) - F as before,
//       D - d = P(F + t) - P(F),   (D - d)' = J(F + t) t' + (J(F + t) - J(F)) F'.
//     Here J = R (I - n n^T) / l is the Jacobian matrix of P at the distance l from c, of norm R / l.
//     Its derivative in a unit direction a n + w, with w orthogonal to n, is
//       -R (a (I - n n^T) + w n^T + n w^T) / l^2,   of norm <= (|a| + |w|) R / l^2 <= sqrt(2) R / l^2.
//     It is checked that m + s <= R / 25, so R / l <= 25 / 24. So
//       |D - d| <= (25 / 24) s <= 1.81 tau,
//       |(D - d)'| <= (25 / 24) L s + sqrt(2) (25 / 24)^2 s 2 p^2 (26 / 25) <= (1.81 + 0.62) L tau.
//  8. So on all these faces |D| <= m* and |D'| <= L m*, with m* = m + 2.5 tau. Extend D as in step 4.
//
// Without creases, tau = 0 and D = d. F + D is continuous across cells, and has its faces on their spheres
// and planes. With positive Jacobians, it is a mapping of the exact domain.

namespace pinncheck::enclosure {
namespace {

/// ASSUMED: in each coordinate, a stored mapping lies close to a polynomial of the same degree that fits its
/// neighbours, the exact nodes and the exact planes. Interpolation at Gauss-Lobatto points in exact
/// arithmetic would give one. `mesh::make_coarse_mesh` interpolates each cell by itself, in floating point,
/// and no bound on that is derived. The distance is taken to be the sum of two parts.
///
/// The first is this fraction of the size of the coordinates: 180 unit roundoffs. It also bounds how far the
/// mesh's nodes lie from the exact ones, which are on their circles and spheres.
constexpr double relative_mapping_rounding = 2e-14;
/// The second is this fraction of the `rough_distance` from a circle or sphere. A cell at one is no
/// polynomial, so the interpolants of neighbours differ by more than rounding. The fraction is empirical: on
/// the unit sphere, with edges of 45 to 75 degrees, they differ by 1e-13 to 2e-10, and that distance is over
/// 4000 times as large.
constexpr double relative_interpolation_error = 1e-3;

/// The circle or sphere that a face lies on.
struct Sphere {
  Point centre;
  /// The distance of the face's first node from the centre.
  Interval radius;
};

Interval distance_between(const Point& a, const Point& b) {
  Interval sum;
  for (int i = 0; i < 3; ++i)
    sum = sum + square(Interval(a[i]) - b[i]);
  return sqrt(sum);
}

/// The corners of the input face that a face of a coarse cell lies in.
std::vector<Point> input_corners(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  const mesh::Mesh& input = coarse_mesh.input;
  return mesh::positions_of(input, input.faces[mesh::input_face_of(coarse_mesh, face)].nodes);
}

/// In 3D, also that of a face within a region. It need not be followed, but its cells are no polynomials
/// either.
std::optional<Sphere> sphere_of(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  const mesh::SphericalManifold* manifold = mesh::spherical_manifold_of(coarse_mesh, face);
  const int input_face = mesh::input_face_of(coarse_mesh, face);
  if (coarse_mesh.dim() == 3 && input_face != mesh::no_input_face)
    manifold = mesh::find_spherical_manifold(coarse_mesh.input_cell_of(face.cell.coarse_cell),
                                             coarse_mesh.input.faces[input_face].nodes);
  if (manifold == nullptr)
    return std::nullopt;
  return Sphere{manifold->centre, distance_between(input_corners(coarse_mesh, face)[0], manifold->centre)};
}

/// An upper bound on the distance of a stored mapping from a sphere, on a frame.
double distance_from(const Sphere& sphere, const Polynomial& mapping, const Frame& frame) {
  // The highest order steers only. It keeps the models' own remainders small.
  const PolynomialEncloser enclose(frame, mapping.dim, mapping.degree, Monomials::max_order);
  std::array<TaylorModel, 3> ray{};
  for (int i = 0; i < mapping.dim; ++i)
    ray[i] = enclose(mapping, i) - sphere.centre[i];
  return (sqrt(dot(ray, ray)) - sphere.radius).range().magnitude();
}

/// How closely the stored mappings follow their circles or spheres, on some faces.
struct SphereFit {
  /// M of the derivation.
  double distance = 0;
  /// A cruder M, from faces that were halved once only. On a sphere it is mostly the models' own remainder.
  double rough_distance = 0;
  /// A lower bound on the radii. It is infinite if none of the faces is meant to lie on a circle or sphere.
  double radius = HUGE_VAL;
};

SphereFit joined(const SphereFit& a, const SphereFit& b) {
  return {std::max(a.distance, b.distance), std::max(a.rough_distance, b.rough_distance),
          std::min(a.radius, b.radius)};
}

SphereFit sphere_fit(const mesh::CoarseMesh& coarse_mesh) {
  const int dim = coarse_mesh.dim();
  std::vector<SphereFit> fits(coarse_mesh.cells.size());
  parallel::for_each(count(fits), [&](int cell) {
    for (const mesh::LocalFace local_face : mesh::local_faces(dim)) {
      const mesh::Subface face{{cell}, local_face};
      const std::optional<Sphere> sphere = sphere_of(coarse_mesh, face);
      if (!sphere)
        continue;
      const auto distance_on = [&](const mesh::Subface& part) {
        return distance_from(*sphere, coarse_mesh.cells[cell].mapping, frame_of(part, dim));
      };
      for (const mesh::Subface& child : mesh::children(face, dim)) {
        SphereFit fit{.rough_distance = distance_on(child), .radius = sphere->radius.lower};
        // The second halving gains a factor of 400 on the unit sphere.
        for (const mesh::Subface& grandchild : mesh::children(child, dim))
          fit.distance = std::max(fit.distance, distance_on(grandchild));
        fits[cell] = joined(fits[cell], fit);
      }
    }
  });
  return std::accumulate(fits.begin(), fits.end(), SphereFit(), joined);
}

/// An edge of a coarse cell, as part of a face that bounds the domain or a region.
struct SurfaceEdge {
  mesh::Subface face;
  Frame frame;
  /// Empty if the face is flat.
  std::optional<Sphere> sphere;
};

/// All of them, by the numbers of their two vertices in rising order.
std::map<std::pair<int, int>, std::vector<SurfaceEdge>> surface_edges(const mesh::CoarseMesh& coarse_mesh) {
  const mesh::Mesh& input = coarse_mesh.input;
  std::map<std::pair<int, int>, std::vector<SurfaceEdge>> edges;
  for (const mesh::Subface& face : mesh::all_coarse_faces(coarse_mesh)) {
    const int input_face = mesh::input_face_of(coarse_mesh, face);
    if (input_face == mesh::no_input_face || !mesh::bounds_a_region(input, input.faces[input_face]))
      continue;
    const std::array<int, 8>& vertices = coarse_mesh.cells[face.cell.coarse_cell].vertices;
    for (const auto& [from, to] : mesh::edges_of(face.face))
      edges[std::minmax(vertices[from], vertices[to])].push_back(
          {face, frame_between(from, to), sphere_of(coarse_mesh, face)});
  }
  return edges;
}

/// Its upper end bounds q = |F - c|^2 - R^2 in size, on an edge. With m as in the derivation, but for this
/// edge alone, |q| <= m (2 R + m), and the exact R exceeds the sphere's by less than m.
Interval sphere_equation_defect(const mesh::CoarseMesh& coarse_mesh, const SurfaceEdge& edge,
                                const Sphere& sphere, double r) {
  // Steers only. What is found here gets amplified, so the edge is resolved more finely than a face.
  constexpr int n_pieces = 8;
  const Polynomial& mapping = coarse_mesh.cells[edge.face.cell.coarse_cell].mapping;
  const Point half = (1.0 / n_pieces) * edge.frame.half;
  double distance = 0;
  for (int piece = 0; piece < n_pieces; ++piece) {
    const Point centre = edge.frame.centre + (2 * piece + 1 - n_pieces) * half;
    distance = std::max(distance, distance_from(sphere, mapping, {centre, half}));
  }
  const Interval m = distance + Interval(4) * r;
  return m * (2 * sphere.radius + 3 * m);
}

/// tau of step 5, for an edge on `sphere` and on `other`, which is a plane if it is empty.
///
/// Let the circle have the centre c0 and the radius rho, and lie in a plane with the unit normal a. Write
/// F = G + h a, with G in that plane. G and h are polynomials of degree p.
///  a. If the second surface is a plane, h = 0. If it is a sphere, the difference of the two spheres' q is
///     affine in F, is zero on the circle, and has the gradient 2 (c2 - c1). So |h| <= eta, with
///       eta = (|q1| + |q2|) / (2 |c2 - c1|).
///  b. Let c1 lie h0 below the plane, so that R^2 = rho^2 + h0^2 and |F - c1|^2 = |G - c0|^2 + (h + h0)^2.
///     Then |G - c0|^2 - rho^2 = q1 - h (h + 2 h0). Dividing by |G - c0| + rho >= rho,
///       | |G - c0| - rho | <= mu = (|q1| + eta (eta + 2 R)) / rho.
///  c. Two nodes of the face lie on the circle, so rho is at least half its shortest side.
///  d. It is checked that mu <= rho / 25. So steps 1 to 3 apply to G: it reaches the circle by a d with
///     |d| <= mu and |d'| <= L mu. Markov's inequality gives |h'| <= L eta. With t = d - h a, tau = mu + eta.
double distance_from_circle(const mesh::CoarseMesh& coarse_mesh, const SurfaceEdge& edge,
                            const Sphere& sphere, const std::optional<Sphere>& other, double r) {
  // An exact node lies within sqrt(3) r of the stored one.
  const Interval node_error = Interval(2) * r;
  const Interval q = sphere_equation_defect(coarse_mesh, edge, sphere, r);
  Interval eta;
  if (other)
    eta = (q + sphere_equation_defect(coarse_mesh, edge, *other, r)) /
          (2 * distance_between(sphere.centre, other->centre));

  const std::vector<Point> corners = input_corners(coarse_mesh, edge.face);
  const Interval shortest_side =
      min(distance_between(corners[0], corners[1]),
          min(distance_between(corners[1], corners[2]), distance_between(corners[2], corners[0])));
  const double rho = (shortest_side / 2 - node_error).lower;
  const Interval mu = (q + eta * (eta + 2 * (sphere.radius + node_error))) / rho;
  if (!(rho > 0 && (25 * mu).upper <= rho))
    return HUGE_VAL;
  return (mu + eta).upper;
}

/// Whether an edge of a flat face lies in its plane, as F is assumed to. The edge is half of an arc between
/// two nodes of the face, which either lies in the plane or leaves it by far more than r.
bool lies_in_its_plane(const mesh::CoarseMesh& coarse_mesh, const SurfaceEdge& edge, double r) {
  // Times r. The plane is known from three rounded nodes.
  constexpr double max_height = 100;
  const std::vector<Point> corners = input_corners(coarse_mesh, edge.face);
  const Point normal = unit(cross(corners[1] - corners[0], corners[2] - corners[0]));
  const Point middle = mesh::mapped_point(coarse_mesh, edge.face.cell, edge.frame.centre).x[0];
  return std::abs(dot(middle - corners[0], normal)) <= max_height * r;
}

/// tau of step 5: zero if there is no crease.
double distance_from_creases(const mesh::CoarseMesh& coarse_mesh, double r) {
  double tau = 0;
  for (const auto& [ends, copies] : surface_edges(coarse_mesh)) {
    const auto on_sphere =
        std::ranges::find_if(copies, [](const SurfaceEdge& edge) { return edge.sphere.has_value(); });
    if (on_sphere == copies.end())
      continue;
    const Sphere& sphere = on_sphere->sphere.value();
    // Spheres with a common edge and a common centre are one. If a third surface holds the edge, it holds
    // the same circle, so any second one will do.
    const auto on_other = std::ranges::find_if(copies, [&](const SurfaceEdge& edge) {
      return !edge.sphere || edge.sphere->centre != sphere.centre;
    });
    if (on_other == copies.end())
      continue;
    if (!on_other->sphere && !lies_in_its_plane(coarse_mesh, *on_other, r))
      return HUGE_VAL;
    tau = std::max(tau, distance_from_circle(coarse_mesh, *on_sphere, sphere, on_other->sphere, r));
  }
  return tau;
}

} // namespace

MappingError mapping_error_of(const mesh::CoarseMesh& coarse_mesh) {
  double farthest_node = 0;
  for (const Point& node : coarse_mesh.input.nodes)
    farthest_node = std::max(farthest_node, length(node));
  const double rounding = relative_mapping_rounding * (farthest_node + mesh::diameter(coarse_mesh.input));
  const SphereFit fit = sphere_fit(coarse_mesh);
  const double r = rounding + relative_interpolation_error * fit.rough_distance;
  if (fit.radius == HUGE_VAL)
    return {.position = r, .tangent_scale = r};

  // In 2D, curves meet in nodes.
  const double tau = coarse_mesh.dim() == 3 ? distance_from_creases(coarse_mesh, r) : 0;
  const double m_star = rounded_up(fit.distance + 4 * r + 2.5 * tau);
  // An exact radius is at least fit.radius - m*, so this gives m + s <= m* <= R / 25.
  if (!(26 * m_star <= fit.radius))
    return {.position = HUGE_VAL, .tangent_scale = HUGE_VAL};
  // L m* = 2 p^2 * 4.47 m*.
  return {.position = rounded_up(r + m_star), .tangent_scale = rounded_up(r + 4.5 * m_star)};
}

} // namespace pinncheck::enclosure
