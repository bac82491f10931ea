#include "enclosure/enclosed_geometry.h"

#include "expression/taylor_arithmetic.h"
#include "mesh/mapped_points.h"
#include "support/assertions.h"

namespace pinncheck::enclosure {
namespace {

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

/// With s the last of the models' variables, the subspan is the image of [-1, 1] under
///   t = start + (end - start) (lower + size (1 + s) / 2).
/// Both coefficients are enclosed, so the model holds that exact map. In particular the ends and the middle,
/// at which lower bounds are taken, are times within the subspan.
TaylorModel time_model(const Subspan& during, int variables, int order) {
  const Interval duration = Interval(during.whole.end) - during.whole.start;
  const Interval middle = during.whole.start + duration * (during.lower + during.size / 2);
  // An instant takes in the times just after it, so that a kink or a jump right at it counts both ways.
  if (during.is_instant())
    return Interval(middle.lower,
                    std::nextafter(middle.upper, HUGE_VAL) + std::numeric_limits<double>::min());
  const TaylorModel s = TaylorModel::variable(Monomials::of(variables, order), variables - 1);
  return TaylorModel(middle) + TaylorModel(during.size / 2 * duration) * s;
}

} // namespace

TaylorModel EnclosedGeometry::measure() const {
  if (!during || during->is_instant())
    return measure_in_space();
  return during->size * (Interval(during->whole.end) - during->whole.start) * measure_in_space();
}

TaylorModel EnclosedGeometry::measure_in_space() const {
  const int n_axes = during && !during->is_instant() ? variables - 1 : variables;
  // A power of two, and so exact.
  double unit_volume = 1;
  for (int k = 0; k < n_axes; ++k)
    unit_volume *= on.cell.size;
  return unit_volume * stretch;
}

GeometryEncloser::GeometryEncloser(const mesh::CoarseMesh& coarse_mesh, int order)
    : GeometryEncloser(coarse_mesh, order, mapping_error_of(coarse_mesh)) {}

EnclosedGeometry GeometryEncloser::operator()(int coarse_cell, Frame frame,
                                              const std::optional<Subspan>& during) const {
  frame.has_time = during && !during->is_instant();
  PINNCHECK_ASSERT(frame.variables() <= Monomials::max_variables, "models have no {} variables",
                   frame.variables());
  EnclosedGeometry geometry = enclose_stored_mapping(coarse_mesh_, coarse_cell, frame, order_);
  geometry.during = during;
  if (during)
    geometry.time = time_model(*during, frame.variables(), order_);
  const int degree = coarse_mesh_.cells[coarse_cell].mapping.degree;
  const TaylorModel position_error = Interval(-error_.position, error_.position);
  const TaylorModel tangent_error =
      Interval(-error_.tangent_scale, error_.tangent_scale) * (2.0 * degree * degree);
  for (int i = 0; i < coarse_mesh_.dim(); ++i) {
    geometry.x[i] = geometry.x[i] + position_error;
    for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
      geometry.tangents[axis][i] = geometry.tangents[axis][i] + tangent_error;
  }
  return geometry;
}

EnclosedGeometry GeometryEncloser::operator()(const mesh::CellOrFace& subcell) const {
  return (*this)(Prism{subcell});
}

EnclosedGeometry GeometryEncloser::operator()(const Prism& prism) const {
  return on_subcell(prism.on,
                    (*this)(prism.on.cell.coarse_cell, frame_of(prism.on, coarse_mesh_.dim()), prism.during));
}

EnclosedGeometry GeometryEncloser::on_subcell(const mesh::CellOrFace& subcell,
                                              EnclosedGeometry geometry) const {
  const int dim = coarse_mesh_.dim();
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
  if (const std::optional<Point> exact = axis_normal(coarse_mesh_, subface)) {
    geometry.normal = {(*exact)[0], (*exact)[1], (*exact)[2]};
    return geometry;
  }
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

// In the exact domain, a face of the boundary that has neither a sphere nor node offsets is flat.
std::optional<Point> axis_normal(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  const int cell = face.cell.coarse_cell;
  if (!mesh::is_in_coarse_face(face) || !coarse_mesh.cells[cell].at_boundary(face.face) ||
      !coarse_mesh.input_cell_of(cell).node_offsets.empty() ||
      mesh::spherical_manifold_of(coarse_mesh, face) != nullptr)
    return std::nullopt;
  const mesh::Mesh& input = coarse_mesh.input;
  const std::vector<Point> corners =
      mesh::positions_of(input, input.faces[mesh::input_face_of(coarse_mesh, face)].nodes);
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
    if (std::ranges::all_of(corners, [&](const Point& corner) { return corner[axis] == corners[0][axis]; })) {
      Point normal;
      normal[axis] = std::copysign(1.0, mesh::mapped_quadrature(coarse_mesh, face, gauss(1)).normal[0][axis]);
      return normal;
    }
  return std::nullopt;
}

Interval volume_of(const mesh::CoarseMesh& coarse_mesh) {
  // The order steers only, and so does halving the curved cells. The volume enters constants that need about
  // two digits, and whole cells leave that of a ball uncertain by 40%.
  constexpr int order = 4;
  const GeometryEncloser encloser(coarse_mesh, order);
  Interval volume;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh)) {
    const bool is_curved = coarse_mesh.cells[cell.coarse_cell].is_curved();
    for (const mesh::Subcell& part : is_curved ? mesh::children(cell, coarse_mesh.dim()) : std::vector{cell})
      volume = volume + encloser(part).measure().mean();
  }
  return volume;
}

} // namespace pinncheck::enclosure
