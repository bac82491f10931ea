#pragma once

#include "expression/tape.h"
#include "forms/flux_match.h"
#include "mesh/mapped_points.h"
#include "problem/conditions.h"

namespace pinncheck::forms {

/// One scalar row of a condition.
struct ConditionRow {
  /// Its condition, or -1 for the rows that complete an outlet with a condition on the pressure alone.
  int condition = 0;
  Expr residual;
  FluxMatch match;
};

/// What becomes of each row on one face, as indices into the rows.
struct FacePlan {
  /// The independent rows that are imposed, in an order that is safe to eliminate in.
  std::vector<int> essential = {};
  std::vector<int> natural = {};
  /// Rows on a multiplier where the flux is not free. They can only fix its constant.
  std::vector<int> gauges = {};
  /// Rows that the others leave no room for. They are measured only.
  std::vector<int> surplus = {};
  /// Whether some direction of the flux has no condition.
  bool has_free_flux = false;

  auto operator<=>(const FacePlan&) const = default; // NOLINT(modernize-use-nullptr)
};

/// Sorts the rows of one set of conditions, face by face: whether `u_x = 0` gives the flux depends on the
/// normal.
class FacePlanner {
public:
  FacePlanner(const std::vector<int>& chosen, const problem::Conditions& conditions,
              const DivergenceForm& form, const Vocabulary& vocabulary);

  [[nodiscard]] const std::vector<ConditionRow>& rows() const { return rows_; }

  /// Throws an InputError if the conditions conflict at this point, or cannot be imposed.
  [[nodiscard]] FacePlan plan(const mesh::MappedPoints& at) const;

private:
  class Sorter;

  const problem::Conditions& conditions_;
  const DivergenceForm& form_;
  const Vocabulary& vocabulary_;
  std::vector<ConditionRow> rows_;
  std::vector<Tape> tapes_;
};

} // namespace pinncheck::forms
