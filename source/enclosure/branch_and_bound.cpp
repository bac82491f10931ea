#include "enclosure/branch_and_bound.h"

#include "enclosure/partition.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::enclosure {
namespace {

/// It steers only. The terms of second and higher degree show along which variable a model is least linear.
/// They say nothing at a jump or a pole, nor of a steep factor, which sits in the remainder.
Split choose_split(const EnclosedGeometry& geometry, const Cases& cases) {
  constexpr double max_relative_remainder = 0.03;
  const int n_axes = geometry.variables - 1;
  double in_time = 0;
  double in_space = 0;
  double remainder = 0;
  for (const TaylorModel& row : cases.at(0).rows) {
    remainder += row.remainder;
    for (int i = 1; i < row.size(); ++i) {
      const Monomials::Exponents& powers = row.monomials->exponents[i];
      const int degree = powers[0] + powers[1] + powers[2];
      if (degree < 2)
        continue;
      in_time += powers[n_axes] * std::abs(row.coefficients[i]);
      in_space += (degree - powers[n_axes]) * std::abs(row.coefficients[i]);
    }
  }
  if (cases.size() > 1 || !(remainder < max_relative_remainder * (in_time + in_space)))
    return Split::better;
  return n_axes * in_time > in_space ? Split::time : Split::space;
}

void bound_supremum(const EnclosedGeometry& geometry, const Cases& cases, BoundedPrism& part) {
  part.bounds = supremum_on(geometry, cases, 0, count(cases.at(0).rows));
  if (part.prism.lasts())
    part.split = choose_split(geometry, cases);
}

void bound_integral_of_square(const EnclosedGeometry& geometry, const Cases& cases, BoundedPrism& part) {
  part.bounds = integral_on(geometry, cases, 0, count(cases.at(0).rows));
}

void bound_signed_integral(const EnclosedGeometry& geometry, const Cases& cases, BoundedPrism& part) {
  part.bounds = (hull_of(cases).at(0) * geometry.measure()).mean();
}

double width_of(const BoundedPrism& part) {
  return part.bounds.upper - part.bounds.lower;
}

} // namespace

// The supremum is the largest of those on the parts. A lower bound stays valid after its part is halved, so
// the best one so far is kept. A part is halved while its upper bound alone would miss the wanted gap.
Enclosure enclose_supremum(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms,
                           const Enclosing& function, const Stopping& stopping, int order) {
  Partition partition(coarse_mesh, prisms, function, bound_supremum, order);
  Interval supremum;
  const auto excess = [&](const BoundedPrism& part) {
    return part.bounds.upper - (stopping.gap * supremum.lower + stopping.slack);
  };
  do {
    supremum.upper = 0;
    for (const BoundedPrism& part : partition.parts())
      supremum = {std::max(supremum.lower, part.bounds.lower), std::max(supremum.upper, part.bounds.upper)};
    supremum = {parallel::max(supremum.lower), parallel::max(supremum.upper)};
    show_progress(fmt::format("A supremum lies between {:.4g} and {:.4g}", supremum.lower, supremum.upper));
  } while (partition.refine(excess, stopping));
  return partition.result(supremum, stopping);
}

// The square of the norm is the sum of the parts' integrals. The widest of those intervals are halved first.
Enclosure enclose_l2(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms, const Enclosing& function,
                     const Stopping& stopping) {
  Partition partition(coarse_mesh, prisms, function, bound_integral_of_square, integral_order);
  Interval norm;
  const auto priority = [&](const BoundedPrism& part) {
    return stopping.is_met(norm.lower, norm.upper) ? 0 : width_of(part);
  };
  do {
    norm = norm_from_square(partition.sum());
    show_progress(fmt::format("An L2 norm lies between {:.4g} and {:.4g}", norm.lower, norm.upper));
  } while (partition.refine(priority, stopping));
  return partition.result(norm, stopping);
}

Interval enclose_integral(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms,
                          const Enclosing& function, const Stopping& stopping) {
  Partition partition(coarse_mesh, prisms, function, bound_signed_integral, integral_order);
  Interval integral;
  const auto priority = [&](const BoundedPrism& part) {
    return integral.upper - integral.lower <= stopping.slack ? 0 : width_of(part);
  };
  do
    integral = partition.sum();
  while (partition.refine(priority, stopping));
  return integral;
}

} // namespace pinncheck::enclosure
