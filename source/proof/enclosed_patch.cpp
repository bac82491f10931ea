#include "proof/enclosed_patch.h"

#include "mesh/cell_shape.h"
#include "mesh/sample.h"
#include "proof/taylor_arithmetic.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
namespace {

using Models = std::vector<TaylorModel>;
using Vector = std::array<TaylorModel, 3>;

/// A box's map is trusted to this share of the size of the coordinates.
constexpr double map_rounding = 2e-14;

/// The Legendre polynomials on [0, 1] at `t`, and their derivatives.
std::array<Models, 2> legendre_models(int degree, const TaylorModel& t) {
  const TaylorModel s = 2.0 * t - 1.0;
  Models values{1.0, s};
  Models slopes{0.0, 2.0};
  for (int k = 2; k <= degree; ++k) {
    values.push_back(TaylorModel(Interval(2 * k - 1) / k) * s * values[k - 1] -
                     TaylorModel(Interval(k - 1) / k) * values[k - 2]);
    slopes.push_back(slopes[k - 2] + 2.0 * (2 * k - 1) * values[k - 1]);
  }
  return {values, slopes};
}

/// One function of `map`, with the basis `bases[axis]` along each axis.
TaylorModel contracted(const Polynomial& map, int function, const std::array<const Models*, 3>& bases) {
  Models terms(map.coefficients[function], map.coefficients[function + 1]);
  for (int axis = 0; axis < map.dim; ++axis) {
    Models sums(terms.size() / (map.degree + 1));
    for (int k = 0; k < count(terms); ++k)
      sums[k / (map.degree + 1)] =
          sums[k / (map.degree + 1)] + terms[k] * (*bases[axis])[k % (map.degree + 1)];
    terms = std::move(sums);
  }
  return terms[0];
}

Vector cross(const Vector& a, const Vector& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
TaylorModel dot(const Vector& a, const Vector& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
Vector offset(const Vector& x, const Point& centre) {
  return {x[0] - centre[0], x[1] - centre[1], x[2] - centre[2]};
}

/// The circle or sphere that a side of a box lies on, if there is one.
const Round* round_of(const Domain& domain, const Patch& side) {
  const Cell& cell = domain.mesh.cells[domain.boxes[side.box].cell];
  const int face = face_of(domain, side);
  for (const Round& round : cell.rounds)
    if (face >= 0 && nodes_at(cell, round.corners) == domain.mesh.faces[face].nodes)
      return &round;
  return nullptr;
}

} // namespace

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
      const Vector radius = offset({node[0], node[1], node[2]}, round->centre);
      for (const Patch& part : children({.box = box, .side = side}, domain.dim())) {
        const Vector ray = offset((*this)(part).x, round->centre);
        misses[box] =
            std::max(misses[box], (sqrt(dot(ray, ray)) - sqrt(dot(radius, radius))).range().magnitude());
      }
    }
  });
  slack_ =
      map_rounding * (size + diameter(domain.mesh)) + 2 * *std::max_element(misses.begin(), misses.end());
  order_ = order;
}

EnclosedPatch PatchEncloser::operator()(const Patch& patch) const {
  const int dim = domain_.dim();
  const Box& box = domain_.boxes[patch.box];
  EnclosedPatch result{.regions = &domain_.mesh.cells[box.cell].groups};
  const Monomials& monomials = Monomials::of(std::max(1, dim - (patch.side >= 0 ? 1 : 0)), order_);
  std::array<std::array<Models, 2>, 3> bases;
  for (int axis = 0; axis < dim; ++axis) {
    const TaylorModel own = patch.side >= 0 && axis == patch.side / 2
                                ? 2 * (patch.side % 2) - 1.0
                                : TaylorModel::variable(monomials, result.variables++);
    bases[axis] = legendre_models(box.map.degree, patch.lower[axis] + patch.size / 2 + patch.size / 2 * own);
  }
  // A derivative of a polynomial is at most 2 degree^2 times its size.
  const Interval doubt(-slack_, slack_);
  std::array<Vector, 3> tangents{{{1.0, 0.0, 0.0}, {0.0, 1.0, 0.0}, {0.0, 0.0, 1.0}}};
  for (int i = 0; i < dim; ++i)
    for (int along = -1; along < dim; ++along) {
      const auto basis = [&](int axis) { return &bases[axis][axis == along ? 1 : 0]; };
      (along < 0 ? result.x[i] : tangents[along][i]) =
          contracted(box.map, i, {basis(0), basis(1), basis(2)}) +
          doubt * (along < 0 ? 1.0 : 2.0 * box.map.degree * box.map.degree);
    }
  if (patch.side < 0) {
    result.volume = std::pow(patch.size, dim) * dot(tangents[0], cross(tangents[1], tangents[2]));
    return result;
  }
  const int axis = patch.side / 2;
  Vector outward = cross(tangents[(axis + 1) % 3], tangents[(axis + 2) % 3]);
  double sign = patch.side % 2 == 0 ? -1 : 1;
  if (const Round* round = round_of(domain_, patch)) {
    const Vector ray = offset(result.x, round->centre);
    sign *= std::copysign(1.0, dot(ray, outward).coefficients[0]);
    outward = ray;
  }
  const TaylorModel scale = sign * composed(Elementary::Kind::power, dot(outward, outward), -0.5);
  for (int i = 0; i < dim; ++i)
    result.normal[i] = scale * outward[i];
  return result;
}

} // namespace pinncheck
