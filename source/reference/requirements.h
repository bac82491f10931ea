#pragma once

// The limits of --require, and whether errors meet them.

#include "reference/norms.h"

namespace pinncheck::reference {

/// A limit on an error: `[FIELD.]NORM.value=LIMIT` or `[FIELD.]NORM.relative=LIMIT`; or on that of a
/// functional, `NAME.error=LIMIT` or `NAME.relative=LIMIT`. NORM may be a name in [norms], without a field.
struct Requirement {
  /// The name of a field or a quantity. Nothing for every field.
  std::optional<std::string> quantity;
  Norm norm = Norm::l2;
  Coverage coverage = Coverage::domain;
  bool is_relative = false;
  double limit = 0;
  /// Whether the norm is the broken one. Where the network does not jump, that is the norm itself.
  bool is_broken = false;
  /// If set, only `is_relative` and `limit` apply besides.
  std::optional<std::string> functional = {};
  /// The same for an entry of [norms].
  std::optional<std::string> own_norm = {};

  [[nodiscard]] bool is_on_built_in_norm() const { return !functional && !own_norm; }
};

/// The norms that a field or a quantity has. Without a name, those that any field has.
std::vector<Norm> norms_of(const forms::Formulation& formulation, const std::optional<std::string>& quantity);

/// Throws an InputError unless the problem has such a figure.
Requirement parse_requirement(const std::string& text, const forms::Formulation& formulation,
                              Coverage coverage = Coverage::domain);

/// The limit after the '=' of a requirement. Throws an InputError if there is none.
double limit_of(const std::string& text);

enum class Ruling { met, undecided, failed };

/// For a figure that lies between `lower` and `upper`. It is met or failed only if that holds for all of
/// them.
Ruling ruling_on(double lower, double upper, double limit);

struct RequirementCheck {
  /// "u.l2.relative"
  std::string key;
  double limit = 0;
  /// Empty if there is no such figure.
  std::optional<double> value = {};
  Ruling ruling = Ruling::undecided;
};

/// One for each requirement and each field or quantity that it applies to. If the errors `end_early`, later
/// times can only add to them, so a limit on a value can be failed, and nothing else is decided.
std::vector<RequirementCheck> check_requirements(const std::vector<Requirement>& requirements,
                                                 const std::vector<FieldErrors>& errors,
                                                 bool end_early = false,
                                                 const std::vector<FunctionalValue>& functionals = {},
                                                 const std::vector<OwnNormError>& own_norms = {});

} // namespace pinncheck::reference
