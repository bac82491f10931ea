#include "proof/time/tube.h"

#include <fmt/format.h>

#include <span>

namespace pinncheck::proof {
namespace {

namespace effort {
/// The radius of a tube, relative to the size of w, or to the second number if that is larger.
constexpr double relative_radius = 0.02;
constexpr double min_scale = 1e-6;
} // namespace effort

/// Holds the values of w at all times.
Interval values_of(const Surrogate& surrogate) {
  Interval values = surrogate[0].range(0);
  for (const Reconstruction& step : std::span(surrogate).subspan(1))
    values = hull(values, step.range(0));
  return values;
}

} // namespace

SurrogateErrors errors_in_tube(const Surrogate& surrogate,
                               const std::function<SurrogateErrors(const Interval&)>& errors_within) {
  const Interval values = values_of(surrogate);
  const double radius = effort::relative_radius * std::max(values.magnitude(), effort::min_scale);
  SurrogateErrors errors = errors_within(values + Interval(-radius, radius));
  const Expected<double>& largest = errors.at(surrogate[0].system().problem->fields()[0], Norm::c0);
  if (!largest)
    throw enclosure::Unproven(largest.reason());
  if (!(*largest < radius))
    throw enclosure::Unproven(
        "the nonlinear term may let errors grow faster than a finite element solution can make up for");
  errors.hypotheses.push_back(
      {fmt::format("the solution stays within about {:.2g} of the finite element "
                   "solution, where the nonlinear term has a bounded slope",
                   radius),
       "the bound on the finite element solution's largest error is below that distance"});
  return errors;
}

} // namespace pinncheck::proof
