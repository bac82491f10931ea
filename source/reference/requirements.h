#pragma once

#include "reference/norms.h"

namespace pinncheck::reference {

/// A limit on an error: `[FIELD.]NORM.value=LIMIT` or `[FIELD.]NORM.relative=LIMIT`.
struct Requirement {
  /// Empty for every field.
  std::string quantity;
  std::string norm;
  bool is_relative = false;
  double limit = 0;
};

/// The norms that a quantity has; for an empty name, those that any field has.
std::vector<std::string> norms_of(const forms::Formulation& formulation, const std::string& quantity);

/// If `is_sampled`, the norms are rms and max.
Requirement parse_requirement(const std::string& text, const forms::Formulation& formulation,
                              bool is_sampled = false);

enum class Ruling { met, undecided, failed };

struct RequirementCheck {
  /// "u.l2.relative"
  std::string key;
  double limit = 0;
  /// Empty if there is no such figure.
  std::optional<double> value;
  /// Met or failed only if that holds over the whole uncertainty.
  Ruling ruling = Ruling::undecided;
};

std::vector<RequirementCheck> check_requirements(const std::vector<Requirement>& requirements,
                                                 const std::vector<QuantityErrors>& errors);

/// The limit after the '=' of a requirement.
double limit_of(const std::string& text);

} // namespace pinncheck::reference
