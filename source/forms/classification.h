#pragma once

// Decides which boundary conditions are essential and which natural. That is done face by face: u_x = 0 gives
// the flux only where the normal is along x.

#include "expression/tape.h"
#include "forms/flux_match.h"
#include "mesh/mapped_points.h"

namespace pinncheck::forms {

/// One scalar equation of a condition.
struct ConditionRow {
  /// An index into the problem's conditions. Empty for an outflow row: where only the pressure is given, such
  /// rows ask that the tangential velocity have no normal derivative, as far as the others leave room.
  std::optional<int> condition;
  Expr residual;
  FluxMatch as_flux;
  /// Set if it is a condition on the derivatives of this component, whose equation is of order three or four.
  std::optional<int> higher_order_component = {};
  /// Whether it is one of the rows that give a whole gradient. Other rows then stand for its parts.
  bool is_merged = false;
};

/// What is imposed on a component of order three or four.
struct HigherOrderRows {
  int component = 0;
  bool has_value = false;
  /// The rows that give its first, second and third normal derivative.
  std::optional<int> slope = {};
  std::optional<int> second = {};
  std::optional<int> third = {};
  /// The row that gives its derivative along the face, if that takes the place of its value.
  std::optional<int> tangential = {};

  auto operator<=>(const HigherOrderRows&) const = default; // NOLINT(modernize-use-nullptr)
};

/// What becomes of the rows on one face, as indices. A row in no list follows from the others.
struct Classification {
  /// Independent rows on the values, and on the fluxes. Gram-Schmidt is stable on them in this order.
  std::vector<int> essential = {};
  std::vector<int> natural = {};
  /// Rows on a multiplier where the values are given already, as a pressure on a wall. They can only fix the
  /// constant in that multiplier.
  std::vector<int> gauges = {};
  /// Rows that the others and a constraint leave no room for. They are measured, but not imposed.
  std::vector<int> overdetermined = {};
  /// Rows that the other conditions leave no room for, and that are only measured too. Those of the second
  /// list could be imposed if a condition were missing elsewhere in the system.
  std::vector<int> surplus = {};
  std::vector<int> doubled = {};
  /// Rows on an axis, where boundedness takes their place.
  std::vector<int> on_axis = {};
  std::vector<HigherOrderRows> higher_order = {};
  /// Whether some direction of the flux has neither an essential nor a natural condition.
  bool has_free_flux = false;

  auto operator<=>(const Classification&) const = default; // NOLINT(modernize-use-nullptr)
};

/// What to do with a value and a flux, or the like, that one table gives for the same component.
enum class Doubles { measure, refuse };

/// Classifies the rows of some conditions that hold together.
class ConditionClassifier {
public:
  /// `conditions` are indices into those of `problem`. Checks among them, which are only measured, are left
  /// out. `problem` and `form` must outlive this object. In the rows, eliminated components have become their
  /// formulas.
  ConditionClassifier(const problem::Problem& problem, const DivergenceForm& form,
                      const std::vector<int>& conditions);

  /// The rows of one condition are consecutive.
  [[nodiscard]] const std::vector<ConditionRow>& rows() const { return rows_; }

  /// `point` is a single point of a boundary face. Throws an InputError if the conditions conflict there, or
  /// cannot be imposed.
  [[nodiscard]] Classification classify(const mesh::MappedPoints& point,
                                        Doubles doubles = Doubles::measure) const;

private:
  class AtPoint;

  void add_rows(std::optional<int> condition, const Exprs& residuals);
  void merge_whole_gradient(int component);

  const problem::Problem& problem_;
  const DivergenceForm& whole_form_;
  /// Without the fluxes of order three and four.
  DivergenceForm form_;
  std::vector<ConditionRow> rows_;
  /// The indices of the rows, grouped by condition. Those with derivatives that no flux of `form_` can match
  /// are left out.
  std::vector<std::vector<int>> rows_by_condition_;
  /// For each row, what evaluates its coefficients.
  std::vector<Tape> tapes_;
};

} // namespace pinncheck::forms
