#pragma once

// The norms that are reported: their names, what they are made of, and how well they are promised.

#include "measure/seminorms.h"

#include <pinncheck/verification.h>

namespace pinncheck::reference {

struct NormDefinition {
  Norm norm = Norm::l2;
  /// In JSON, in tables and in options.
  std::string name;
  /// The seminorms whose squares add up to its square. The last is the one that not every quantity has.
  std::vector<measure::SeminormKind> parts;
};

/// One for each Norm, in the order of that enum.
const std::vector<NormDefinition>& norm_definitions();
const NormDefinition& definition_of(Norm norm);
const std::string& name_of(Norm norm);

/// What the name of a broken norm ends in.
constexpr auto broken_suffix = "_broken";

/// The seminorms that these norms are made of. An empty list stands for all norms.
std::set<measure::SeminormKind> kinds_in(const std::vector<Norm>& norms);

/// For an ODE it would be `c0` again.
inline bool has_l2_max(const problem::Problem& problem) {
  return problem.evolution && problem.variables().has_domain;
}

/// How a model was compared with the solution.
enum class Coverage {
  domain,
  /// At the points of a table. Then `Norm::l2` is the root mean square, and `Norm::c0` the maximum, over
  /// them.
  points
};
/// For `Coverage::points` the names are "rms" and "max".
std::string name_of(Norm norm, Coverage coverage);

/// The uncertainty that is promised, relative to the error. Second derivatives converge more slowly.
constexpr double promised_uncertainty(Norm norm) {
  return norm == Norm::h2 ? 0.02 : 0.01;
}
/// The part of that promise which the reference may use. The rest is left for the quadrature.
constexpr double reference_fraction = 0.8;

/// The uncertainty is itself an estimate, so an excess by this factor earns no warning.
constexpr double warning_margin = 1.25;

/// The error in a norm whose square is the sum of those of `parts`. It is absent if one of them is.
Expected<NormError> joined_error(const std::vector<Expected<NormError>>& parts);

/// `error` with its `relative` filled in.
NormError with_relative(NormError error);

} // namespace pinncheck::reference
