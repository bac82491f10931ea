#pragma once

#include "mesh/patch.h"
#include "problem/conditions.h"
#include "problem/form.h"

namespace pinncheck {

/// What holds on a set of faces, in the terms of the weak form.
struct FaceRule {
  /// The conditions to measure there, each with its residual on these faces.
  std::vector<std::pair<int, Exprs>> measured = {};
  /// The essential conditions, as projector * u = target. The projector is stored row by row. Both are empty
  /// where there is none.
  Exprs projector = {};
  Exprs target = {};
  /// The normal flux of each component, as the natural conditions give it.
  Exprs flux = {};
  /// The residuals of all that is imposed, written or implied.
  Exprs imposed = {};
  /// Residuals that can only fix the constant in a multiplier.
  Exprs gauges = {};
};

/// The text of the condition that is implied where none is written.
constexpr std::string_view zero_flux = "zero flux";

/// The residuals of all conditions and checks of a rule.
Exprs measured_rows(const FaceRule& rule);

struct Boundary {
  /// Those that were written, then those that are implied.
  std::vector<Condition> conditions;
  std::vector<FaceRule> rules = {};
  /// For each face of the mesh: its rule, or -1 inside the domain.
  std::vector<int> rule_of_face = {};
  std::vector<std::string> warnings = {};

  [[nodiscard]] int rule_of(const Domain& domain, const Patch& side) const {
    return rule_of_face[face_of(domain, side)];
  }
};

/// Sorts the conditions into essential and natural ones, and gives zero flux to what they leave open.
Boundary make_boundary(const Conditions& conditions, const Form& form, const Domain& domain,
                       const Vocabulary& vocabulary);

/// For equations with no weak form: rules that only measure.
Boundary measuring_boundary(const Conditions& conditions, const Mesh& mesh);

} // namespace pinncheck
