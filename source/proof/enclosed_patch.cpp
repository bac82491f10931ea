#include "proof/enclosed_patch.h"

#include "mesh/cell_shape.h"
#include "mesh/sample.h"
#include "proof/taylor_arithmetic.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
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

PatchEncloser::PatchEncloser(const Domain& domain, int order) : domain_(domain), order_(8) {
  double size = 0;
  for (const Point& node : domain.mesh.nodes)
    size = std::max(size, length(node));
  std::vector<double> misses(domain.boxes.size());
  parallel::for_each(count(misses), [&](int box) {
    for (int side = 0; side < 2 * domain.dim(); ++side) {
      const Round* round = round_of(domain, {.box = box, .side = side});
      if (round == nullptr)
        continue;
      const Point node = domain.mesh.nodes[domain.mesh.faces[domain.boxes[box].faces[side]].nodes[0]];
      const ModelVector radius = offset({node[0], node[1], node[2]}, round->centre);
      for (const Patch& part : children({.box = box, .side = side}, domain.dim())) {
        const ModelVector ray = offset((*this)(part).x, round->centre);
        misses[box] =
            std::max(misses[box], (sqrt(dot(ray, ray)) - sqrt(dot(radius, radius))).range().magnitude());
      }
    }
  });
  slack_ =
      map_rounding * (size + diameter(domain.mesh)) + 2 * *std::max_element(misses.begin(), misses.end());
  order_ = order;
}

EnclosedPatch PatchEncloser::operator()(int box, const Frame& frame) const {
  const Polynomial& map = domain_.boxes[box].map;
  const PolynomialEncloser enclose(frame, map.dim, map.degree, order_);
  EnclosedPatch result{.patch = {box},
                       .regions = &domain_.mesh.cells[domain_.boxes[box].cell].groups,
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

EnclosedPatch PatchEncloser::operator()(const Patch& patch) const {
  const int dim = domain_.dim();
  EnclosedPatch result = (*this)(patch.box, frame_of(patch, dim));
  result.patch = patch;
  const std::array<ModelVector, 3>& tangents = result.tangents;
  if (patch.side < 0) {
    result.stretch = dot(tangents[0], cross(tangents[1], tangents[2]));
    return result;
  }
  const int axis = patch.side / 2;
  ModelVector outward = cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
  result.stretch = sqrt(dot(outward, outward));
  double sign = patch.side % 2 == 0 ? -1 : 1;
  if (const Round* round = round_of(domain_, patch)) {
    const ModelVector ray = offset(result.x, round->centre);
    sign *= std::copysign(1.0, dot(ray, outward).coefficients[0]);
    outward = ray;
  }
  const TaylorModel scale = sign * composed(Elementary::Kind::power, dot(outward, outward), -0.5);
  for (int i = 0; i < dim; ++i)
    result.normal[i] = scale * outward[i];
  return result;
}

Interval volume_of(const Domain& domain) {
  const PatchEncloser encloser(domain, 4);
  Interval volume;
  for (const Patch& box : all_boxes(domain))
    volume = volume + encloser(box).measure().mean();
  return volume;
}

} // namespace pinncheck
