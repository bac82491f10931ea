#include "reference/norms.h"

#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::reference {

const std::vector<NormDefinition>& norm_definitions() {
  using enum measure::SeminormKind;
  static const std::vector<NormDefinition> definitions{{Norm::l2, "l2", {value}},
                                                       {Norm::h1_semi, "h1_semi", {gradient}},
                                                       {Norm::h1, "h1", {value, gradient}},
                                                       {Norm::h2, "h2", {value, gradient, hessian}},
                                                       {Norm::hcurl, "hcurl", {value, curl}},
                                                       {Norm::c0, "c0", {largest}},
                                                       {Norm::l2_max, "l2_max", {value}}};
  return definitions;
}

const NormDefinition& definition_of(Norm norm) {
  return norm_definitions().at(static_cast<std::size_t>(norm));
}

const std::string& name_of(Norm norm) {
  return definition_of(norm).name;
}

std::set<measure::SeminormKind> kinds_in(const std::vector<Norm>& norms) {
  std::set<measure::SeminormKind> kinds;
  for (const NormDefinition& definition : norm_definitions())
    if (norms.empty() || contains(norms, definition.norm))
      kinds.insert(definition.parts.begin(), definition.parts.end());
  return kinds;
}

std::string name_of(Norm norm, Coverage coverage) {
  if (coverage == Coverage::domain)
    return name_of(norm);
  PINNCHECK_ASSERT(norm == Norm::l2 || norm == Norm::c0, "points give no {}", name_of(norm));
  return norm == Norm::l2 ? "rms" : "max";
}

// A norm is the Euclidean length of the vector of its parts, so by the triangle inequality it is off by at
// most the length of their uncertainties.
Expected<NormError> joined_error(const std::vector<Expected<NormError>>& parts) {
  NormError sum;
  for (const Expected<NormError>& part : parts) {
    if (!part)
      return part;
    sum.value = std::hypot(sum.value, part->value);
    sum.uncertainty = std::hypot(sum.uncertainty, part->uncertainty);
    sum.solution_norm = std::hypot(sum.solution_norm, part->solution_norm);
    sum.solution_uncertainty = std::hypot(sum.solution_uncertainty, part->solution_uncertainty);
  }
  return with_relative(sum);
}

NormError with_relative(NormError error) {
  // Closer to zero than this many uncertainties, the quotient could be off by more than a factor of two.
  constexpr double min_significance = 2;
  if (error.solution_norm > min_significance * error.solution_uncertainty)
    error.relative = error.value / error.solution_norm;
  else
    error.relative = Absence{"the solution's own norm cannot be told from zero"};
  return error;
}

} // namespace pinncheck::reference
