#include "constants/acceptance.h"

#include <fmt/format.h>

namespace pinncheck::constants {

bool has_figure(const Estimate& estimate, double tolerance) {
  return estimate.uncertainty <= tolerance * std::abs(estimate.value);
}

bool is_settled(const Sequence& values, const Estimate& estimate, double relative_goal,
                double absolute_goal) {
  // Rounding enters an error once by itself, and twice through the step between two values.
  constexpr double roundings_in_error = 3;
  if (values.size() < min_values)
    return false;
  const Sequence::Term& last = values.last();
  if (last.rounding > std::abs(last.value) || std::isinf(last.slack))
    return true;
  return estimate.uncertainty <=
         relative_goal * std::abs(estimate.value) + absolute_goal + roundings_in_error * last.rounding;
}

bool is_zero(const Sequence::Term& last, const Estimate& estimate, double terms) {
  // A limit that cannot be told from zero counts as zero if it is known this well.
  constexpr double converged_zero = 1e-8;
  if (std::abs(last.value) <= solver_zero * terms + last.rounding && last.rounding <= rounded_zero * terms)
    return true;
  return std::abs(estimate.value) <= estimate.uncertainty && estimate.uncertainty <= converged_zero * terms;
}

std::string why_not_converged(const Sequence& values, const Estimate& estimate) {
  // Rounding gets the blame from this fraction of the error.
  constexpr double notable_fraction = 0.25;
  if (values.size() > 0 && std::isinf(values.last().slack))
    return "the eigensolver broke down";
  if (values.size() > 0 && values.last().rounding > notable_fraction * estimate.uncertainty)
    return "rounding swamps it";
  if (!(estimate.uncertainty < std::abs(estimate.value)))
    return "it did not converge within the cap on the unknowns (--max-unknowns)";
  return fmt::format("it did not converge within the cap on the unknowns (--max-unknowns), and is only known "
                     "to be {:.2g}, to within {:.0f}%",
                     estimate.value, 100 * estimate.uncertainty / std::abs(estimate.value));
}

} // namespace pinncheck::constants
