#include "enclosure/enclosed_geometry.h"

#include "expression/taylor_arithmetic.h"
#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::enclosure {
namespace {

/// A box's map is trusted to this share of the size of the coordinates.
constexpr double map_rounding = 2e-14;

ModelVector offset(const ModelVector& x, const Point& centre) {
  return {x[0] - centre[0], x[1] - centre[1], x[2] - centre[2]};
}

} // namespace

ModelVector cross(const ModelVector& a, const ModelVector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

TaylorModel dot(const ModelVector& a, const ModelVector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

GeometryEncloser::GeometryEncloser(const mesh::CoarseMesh& coarse_mesh, int order)
    : coarse_mesh_(coarse_mesh), order_(8) {
  double size = 0;
  for (const Point& node : coarse_mesh.input.nodes)
    size = std::max(size, length(node));
  std::vector<double> misses(coarse_mesh.cells.size());
  parallel::for_each(count(misses), [&](int box) {
    for (int side = 0; side < 2 * coarse_mesh.dim(); ++side) {
      const mesh::SphericalManifold* round =
          mesh::spherical_manifold_of(coarse_mesh, mesh::Subface{{box}, {side}});
      if (round == nullptr)
        continue;
      const Point node =
          coarse_mesh.input.nodes[coarse_mesh.input.faces[coarse_mesh.cells[box].input_faces[side]].nodes[0]];
      const ModelVector radius = offset({node[0], node[1], node[2]}, round->centre);
      for (const mesh::Subface& part : mesh::children(mesh::Subface{{box}, {side}}, coarse_mesh.dim())) {
        const ModelVector ray = offset((*this)(part).x, round->centre);
        misses[box] =
            std::max(misses[box], (sqrt(dot(ray, ray)) - sqrt(dot(radius, radius))).range().magnitude());
      }
    }
  });
  slack_ = map_rounding * (size + mesh::diameter(coarse_mesh.input)) +
           2 * *std::max_element(misses.begin(), misses.end());
  order_ = order;
}

EnclosedGeometry GeometryEncloser::operator()(int box, const Frame& frame) const {
  const Polynomial& map = coarse_mesh_.cells[box].mapping;
  const PolynomialEncloser enclose(frame, map.dim, map.degree, order_);
  EnclosedGeometry result{.on = mesh::Subcell{box},
                          .regions = &coarse_mesh_.input.cells[coarse_mesh_.cells[box].input_cell].groups,
                          .order = order_,
                          .tangents = {{{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 0.0, 1.0}}}};
  const Interval doubt(-slack_, slack_);
  for (int i = 0; i < map.dim; ++i) {
    result.variables += frame.half[i] > 0 ? 1 : 0;
    result.x[i] = enclose(map, i) + doubt;
    // A derivative of a polynomial is at most 2 degree^2 times its size.
    for (int along = 0; along < map.dim; ++along)
      result.tangents[along][i] = enclose(map, i, along) + doubt * (2.0 * map.degree * map.degree);
  }
  return result;
}

EnclosedGeometry GeometryEncloser::operator()(const mesh::CellOrFace& patch) const {
  const int dim = coarse_mesh_.dim();
  EnclosedGeometry result = (*this)(patch.cell.coarse_cell, frame_of(patch, dim));
  result.on = patch;
  const std::array<ModelVector, 3>& tangents = result.tangents;
  if (!patch.is_face()) {
    result.stretch = dot(tangents[0], cross(tangents[1], tangents[2]));
    return result;
  }
  const int axis = patch.face->axis();
  ModelVector outward = cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
  result.stretch = sqrt(dot(outward, outward));
  double sign = patch.face->outward_sign();
  if (const mesh::SphericalManifold* round = mesh::spherical_manifold_of(coarse_mesh_, patch.as_face())) {
    const ModelVector ray = offset(result.x, round->centre);
    sign *= std::copysign(1.0, dot(ray, outward).coefficients[0]);
    outward = ray;
  }
  const TaylorModel scale = sign * composed(Elementary::Kind::power, dot(outward, outward), -0.5);
  for (int i = 0; i < dim; ++i)
    result.normal[i] = scale * outward[i];
  return result;
}

Interval volume_of(const mesh::CoarseMesh& coarse_mesh) {
  const GeometryEncloser encloser(coarse_mesh, 4);
  Interval volume;
  for (const mesh::Subcell& box : mesh::all_coarse_cells(coarse_mesh))
    volume = volume + encloser(box).measure().mean();
  return volume;
}

} // namespace pinncheck::enclosure
