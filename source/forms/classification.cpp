#include "forms/classification.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "expression/tensor.h"
#include "forms/axes.h"
#include "forms/higher_order_conditions.h"
#include "forms/row_coefficients.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// Directions this close count as the same, and terms this small beside others as zero. A mesh's normals are
/// seldom more accurate.
constexpr double tolerance = 1e-7;
/// A row this small beside the largest of its condition is zero but for some tens of roundings.
constexpr double row_rounding = tolerance * tolerance;
/// A unit direction of the flux is free if the conditions leave this much of it. Any value far above
/// `tolerance` and far below 1 would do.
constexpr double free_direction_threshold = 1e-4;

double norm(const LinearEquation& equation) {
  return LinearConditions<double>::length(equation);
}

/// Whether `expression` holds a derivative of exactly this order of a multiplier.
bool has_multiplier(Expr expression, const DivergenceForm& form, int order) {
  return std::ranges::any_of(symbols_of({expression}, Symbol::Kind::field), [&](const Symbol& symbol) {
    return symbol.index < form.components() && form.is_multiplier(symbol.index) &&
           count(symbol.partial) == order;
  });
}

bool holds_a_rate(Expr expression, const DivergenceForm& form) {
  return std::ranges::any_of(symbols_of({expression}, Symbol::Kind::field),
                             [&](const Symbol& symbol) { return symbol.index >= form.components(); });
}

/// Whether some equation has no flux: a constraint, or with time one of first order in space.
bool has_equation_without_flux(const DivergenceForm& form) {
  for (int c = 0; c < form.components(); ++c)
    if (form.orders[c] < 2 && form.roles[c] != Role::eliminated)
      return true;
  return false;
}

DivergenceForm second_order_part(DivergenceForm form) {
  for (int c = 0; c < form.components(); ++c)
    if (form.orders[c] > 2) {
      form.flux[c] = Exprs(form.dim());
      form.moment[c].clear();
    }
  return form;
}

/// True for p = 0, and false for a traction.
bool gives_multiplier_value(Expr residual, const DivergenceForm& form) {
  return has_multiplier(residual, form, 0) && !residual.has(uses::field_derivative);
}

/// The tangential part of the velocity's normal derivative. The velocity along an axis is the component whose
/// flux along that axis holds a multiplier. Empty if there is no such vector.
Exprs outflow_residuals(const DivergenceForm& form) {
  Exprs normal_derivative;
  Exprs n;
  for (int axis = 0; axis < form.dim(); ++axis) {
    const auto velocity_flux = std::ranges::find_if(
        form.flux, [&](const Exprs& flux) { return has_multiplier(flux[axis], form, 0); });
    if (velocity_flux == form.flux.end())
      return {};
    const int velocity = static_cast<int>(velocity_flux - form.flux.begin());
    normal_derivative.push_back(expression::normal_derivative(field(velocity), form.dim()));
    n.push_back(normal(axis));
  }
  Exprs tangential;
  for (int axis = 0; axis < form.dim(); ++axis)
    tangential.push_back(normal_derivative[axis] - n[axis] * dot(normal_derivative, n));
  return tangential;
}

} // namespace

/// Gram-Schmidt on the rows: first on the essential ones, and then on the natural ones, which must be
/// orthogonal to them. A row that depends on earlier ones must agree with them.
class ConditionClassifier::AtPoint {
public:
  AtPoint(const ConditionClassifier& classifier, const mesh::MappedPoints& point, Doubles doubles)
      : classifier_(classifier), form_(classifier.form_), point_(point), axis_(axis_at(form_, point)),
        doubles_(doubles) {
    for (const Tape& tape : classifier.tapes_)
      coefficients_.push_back(evaluate_coefficients(tape, point, classifier.problem_));
  }

  Classification classify() {
    for (const std::vector<int>& rows : classifier_.rows_by_condition_)
      take_essential_rows(rows);
    for (const std::vector<int>& rows : classifier_.rows_by_condition_)
      take_natural_rows(rows);
    for (const Block& block : form_.blocks)
      if (block.role == Role::edge)
        check_edge_field(block);
    for (int c = 0; c < form_.components(); ++c) {
      const double left_free = norm(natural_.remainder(essential_.remainder(unit_flux(c))));
      if (form_.has_flux(c) && left_free > free_direction_threshold && axis_ == nullptr)
        result_.has_free_flux = true;
      if (form_.orders[c] > 2)
        result_.higher_order.push_back({.component = c, .has_value = left_free <= free_direction_threshold});
    }
    take_other_rows();
    return result_;
  }

private:
  /// Those that are in no group of `rows_by_condition_`.
  void take_other_rows() {
    const std::vector<ConditionRow>& rows = classifier_.rows_;
    for (int row = 0; row < count(rows); ++row)
      if (rows[row].is_merged || (!rows[row].higher_order_component && field_order({rows[row].residual}) > 1))
        (axis_ != nullptr ? result_.on_axis : result_.surplus).push_back(row);
    const bool lacks_condition =
        choose_higher_order_rows(classifier_.problem_, classifier_.whole_form_, rows, point_, result_);
    // A whole gradient is imposed if both of its parts are.
    for (const HigherOrderRows& chosen : result_.higher_order)
      if (chosen.slope && chosen.tangential)
        std::erase_if(result_.surplus, [&](int row) {
          return rows[row].is_merged &&
                 higher_order_component_of(rows[row].residual, form_) == chosen.component;
        });
    if (doubles_ == Doubles::refuse && !result_.doubled.empty())
      fail_for_conflict(result_.doubled.front());
    // A zero flux that is only implied must not take the place of a condition that was written.
    if (!result_.surplus.empty() && (result_.has_free_flux || lacks_condition))
      fail_for_no_flux(result_.surplus.front());
  }

  /// On an axis, a value can be given only to a component that a term such as v / r^2 holds there.
  [[nodiscard]] bool is_lost_on_axis(int row) const {
    if (axis_ == nullptr || classifier_.problem_.evolution)
      return false;
    for (int c = 0; c < form_.components(); ++c)
      if (coefficients_[row].on_values.direction[c] != 0 && form_.has_flux(c) && !contains(axis_->held, c))
        return true;
    return false;
  }

  /// Whether one table gives both this row and a value. They are then meant together.
  [[nodiscard]] bool stands_beside_a_value(int row) const {
    const auto part_of = [&](int k) {
      return classifier_.problem_.conditions.all[classifier_.rows_[k].condition.value()].part;
    };
    return std::ranges::any_of(result_.essential, [&](int other) { return part_of(other) == part_of(row); });
  }

  [[nodiscard]] bool is_essential(int row) const { return coefficients_[row].derivative_weight == 0; }

  /// As min(dot(b, n), 0) does on a wall along b.
  [[nodiscard]] bool cancels_to_rounding(int row) const {
    const RowCoefficients& coefficients = coefficients_[row];
    return norm(coefficients.on_values) < problem::cancellation_tolerance * coefficients.value_magnitude;
  }

  /// Removes and returns the row of `rows` that adds most to the equations `taken` so far. This pivoting
  /// matters where a condition has a spare row, as cross(n, E) = 0 has.
  int pop_most_independent(std::vector<int>& rows, const LinearConditions<double>& taken,
                           LinearEquation RowCoefficients::*equation) const {
    const auto best = std::ranges::max_element(
        rows, {}, [&](int row) { return norm(taken.remainder(coefficients_[row].*equation)); });
    const int row = *best;
    rows.erase(best);
    return row;
  }

  /// `rows` are those of one condition. Some may vanish here, with a component of the normal.
  void take_essential_rows(std::vector<int> rows) {
    for (const int row : rows)
      if (is_essential(row) && holds_a_rate(classifier_.rows_[row].residual, form_))
        fail(row,
             "this condition holds a time derivative and gives no flux, so it cannot be imposed. Write it "
             "for the field itself, as in \"u = sin(t)\", or list it under 'checks'.");
    std::erase_if(rows, [&](int row) { return !is_essential(row) || cancels_to_rounding(row); });
    std::erase_if(rows, [&](int row) {
      if (!is_lost_on_axis(row))
        return false;
      result_.on_axis.push_back(row);
      result_.gauges.push_back(row);
      return true;
    });
    double largest = 0;
    for (const int row : rows)
      largest = std::max(largest, norm(coefficients_[row].on_values));
    double sibling_norm = 0;
    while (!rows.empty()) {
      const int row = pop_most_independent(rows, essential_, &RowCoefficients::on_values);
      if (norm(coefficients_[row].on_values) > row_rounding * largest)
        take_essential(row, sibling_norm);
      sibling_norm = largest;
    }
  }

  void take_natural_rows(std::vector<int> rows) {
    std::erase_if(rows, [&](int row) { return is_essential(row); });
    if (axis_ != nullptr) {
      for (const int row : rows) {
        if (classifier_.rows_[row].condition)
          result_.on_axis.push_back(row);
        if (gives_multiplier_value(classifier_.rows_[row].residual, form_))
          result_.gauges.push_back(row);
      }
      return;
    }
    double largest = 0;
    for (const int row : rows)
      largest = std::max(largest, coefficients_[row].derivative_weight);
    while (!rows.empty()) {
      const int row = pop_most_independent(rows, natural_, &RowCoefficients::on_fluxes);
      if (coefficients_[row].derivative_weight > tolerance * largest)
        take_natural(row);
    }
  }

  /// Imposes the row if it is independent of those taken, and else checks that it agrees with them.
  /// `sibling_norm` is that of the largest row of the same condition, or zero for the first one taken. A
  /// remainder within `row_rounding` of it is no new direction, however large it is beside this row.
  void take_essential(int row, double sibling_norm) {
    const RowCoefficients& coefficients = coefficients_[row];
    if (!is_affine(classifier_.rows_[row].residual))
      fail(row, "this condition is not linear in the field. Solve it for the field, as in \"u = 1\".");
    const LinearEquation remainder = essential_.remainder(coefficients.on_values);
    if (norm(remainder) > tolerance * std::max(norm(coefficients.on_values), tolerance * sibling_norm)) {
      essential_.add(coefficients.on_values);
      result_.essential.push_back(row);
    } else if (std::abs(remainder.value) > tolerance * std::max(coefficients.magnitude, sibling_norm)) {
      fail_for_conflict(row);
    }
  }

  /// Imposes the row if it gives a flux in a new direction. Otherwise it is dropped, listed or refused.
  void take_natural(int row) {
    const RowCoefficients& coefficients = coefficients_[row];
    const LinearEquation& equation = coefficients.on_fluxes;
    const Expr residual = classifier_.rows_[row].residual;
    // The fluxes must account for some of its derivatives, and no flux holds a multiplier's gradient.
    const bool gives_flux = coefficients.flux_weight > tolerance * coefficients.derivative_weight &&
                            !has_multiplier(residual, form_, 1);
    // The test functions vanish in the directions of the essential conditions, so no flux can be given there.
    const bool is_unconstrained = norm(essential_.remainder(equation)) > (1 - tolerance) * norm(equation);
    const bool can_be_imposed = gives_flux && is_unconstrained;
    const LinearEquation remainder = natural_.remainder(equation);
    if (can_be_imposed && norm(remainder) > tolerance * norm(equation)) {
      natural_.add(equation);
      result_.natural.push_back(row);
      return;
    }
    const bool is_outflow_row = !classifier_.rows_[row].condition;
    const bool is_redundant =
        can_be_imposed && std::abs(remainder.value) <= tolerance * coefficients.magnitude;
    if (is_outflow_row || is_redundant)
      return;
    // A pressure on a wall is a gauge. Under a constraint, a spare condition such as u_x = 0 at an outlet
    // is no error, unless it gives a flux where the values are given.
    if (gives_multiplier_value(residual, form_) && !is_unconstrained)
      result_.gauges.push_back(row);
    else if (has_equation_without_flux(form_) && (is_unconstrained || !gives_flux))
      result_.overdetermined.push_back(row);
    else if (!gives_flux)
      result_.surplus.push_back(row);
    // All entries of a stress may be given, of which the traction takes only some.
    else if (is_unconstrained ? !form_.eliminated.empty() : stands_beside_a_value(row))
      result_.doubled.push_back(row);
    else
      fail_for_conflict(row);
  }

  /// The unit vector of a component. For a curl-curl field it is only the tangential part of that, since its
  /// flux has no other.
  [[nodiscard]] LinearEquation unit_flux(int component) const {
    LinearEquation result{std::vector<double>(form_.components())};
    result.direction[component] = 1;
    const auto found = std::ranges::find(form_.curl_components, component);
    if (found == form_.curl_components.end())
      return result;
    const int axis = static_cast<int>(found - form_.curl_components.begin()) % point_.dim;
    const Point& n = point_.normal[0];
    for (int i = 0; i < point_.dim; ++i)
      result.direction[component - axis + i] -= n[axis] * n[i];
    return result;
  }

  /// Edge elements take the whole tangential part of a vector as an essential condition, or nothing.
  void check_edge_field(const Block& block) const {
    // It is zero only if the conditions fix every tangential direction.
    double left_free = 0;
    for (int c = block.first; c < block.end(); ++c)
      left_free += std::pow(norm(essential_.remainder(unit_flux(c))), 2);
    for (const int row : result_.essential)
      for (int c = block.first; c < block.end(); ++c)
        if (left_free > tolerance && coefficients_[row].on_values.direction[c] != 0)
          fail(row, "a curl-curl field takes its whole tangential part as a Dirichlet condition, and no "
                    "other value. Write cross(n, E) = ..., and list the rest under 'checks'.");
  }

  /// Outflow rows have no source. They are taken last and never fail, so no message names one.
  [[nodiscard]] const SourceText& source_of(int row) const {
    return classifier_.problem_.conditions.all[classifier_.rows_[row].condition.value()].source;
  }

  [[noreturn]] void fail(int row, const std::string& message) const {
    fail_in(source_of(row), fmt::format("on the face at {}, {}", describe(point_.x[0], point_.dim), message));
  }

  [[noreturn]] void fail_for_conflict(int row) const {
    std::vector<int> imposed = result_.essential;
    append(imposed, result_.natural);
    for (const HigherOrderRows& rows : result_.higher_order)
      for (const std::optional<int>& other : {rows.slope, rows.second, rows.third, rows.tangential})
        if (other)
          imposed.push_back(*other);
    if (imposed.empty())
      fail(row, "the coefficient of the derivative in this condition is too small to solve for. Choose the "
                "part on which it vanishes with 'where', and give the value there.");
    std::vector<std::string> others;
    for (const int other : imposed) {
      const std::string text = fmt::format("'{}' ({})", source_of(other).text, source_of(other).place);
      if (!contains(others, text))
        others.push_back(text);
    }
    const bool is_value_and_slope = form_.dim() == 1 && !is_essential(row) && !result_.essential.empty();
    const std::string_view on_slopes =
        " A value and a slope at one end need an equation that is written with fourth derivatives, or else a "
        "stationary one that has no point load and differentiates nothing that jumps.";
    fail(row, fmt::format("this condition conflicts with {}. Narrow 'on' or 'where' so that one holds there, "
                          "or list one under 'checks'.{}",
                          joined(others, " and "), is_value_and_slope ? on_slopes : ""));
  }

  [[noreturn]] void fail_for_no_flux(int row) const {
    if (!result_.higher_order.empty())
      fail(
          row,
          "this condition cannot stand in for the one that is missing. An equation of order four takes two "
          "conditions on each face: one on the first or the second normal derivative, and one on the value "
          "or the third normal derivative. In 2D, the derivative along the face may stand for the value. For "
          "example, a stream function takes psi_x = 0 and psi_xxx = 0 at an outlet that is normal to x.");
    std::vector<std::string> fluxes;
    for (int c = 0; c < form_.components(); ++c)
      if (form_.roles[c] != Role::eliminated)
        fluxes.push_back(to_text(problem::with_time_derivatives(form_.normal_flux(c), classifier_.problem_),
                                 classifier_.problem_.vocabulary));
    fail(row, fmt::format("the derivatives in this condition are no multiple of the flux through the face, "
                          "so it cannot be imposed. Write it with that flux, which is {}, add a Dirichlet "
                          "condition on that face, or list it under 'checks'.",
                          joined(fluxes, "; ")));
  }

  const ConditionClassifier& classifier_;
  const DivergenceForm& form_;
  const mesh::MappedPoints& point_;
  /// Null unless the point lies on one.
  const Axis* axis_;
  Doubles doubles_;
  std::vector<RowCoefficients> coefficients_;
  /// The equations that were taken so far.
  LinearConditions<double> essential_;
  LinearConditions<double> natural_;
  Classification result_;
};

ConditionClassifier::ConditionClassifier(const problem::Problem& problem, const DivergenceForm& form,
                                         const std::vector<int>& conditions)
    : problem_(problem), whole_form_(form), form_(second_order_part(form)) {
  for (const int index : conditions)
    if (!problem.conditions.all[index].is_check)
      add_rows(index, problem.conditions.all[index].residual);
  for (int c = 0; c < form.components(); ++c)
    if (form.has_flux(c) && form.dim() > 1 && !contains(form.curl_components, c))
      merge_whole_gradient(c);
  const auto gives_pressure = [&](const ConditionRow& row) {
    return gives_multiplier_value(row.residual, form);
  };
  if (std::ranges::any_of(rows_, gives_pressure))
    add_rows(std::nullopt, outflow_residuals(form));
}

void ConditionClassifier::add_rows(std::optional<int> condition, const Exprs& residuals) {
  std::vector<int>& indices = rows_by_condition_.emplace_back();
  for (const Expr& as_written : residuals) {
    const Expr residual =
        expanded(with_eliminated(problem::with_rate_components(as_written, problem_), form_.eliminated));
    const std::optional<int> higher = higher_order_component_of(residual, form_);
    const bool may_give_flux = !higher && field_order({residual}) <= 1;
    const Expr matched = may_give_flux ? residual : Expr(0.0);
    const FluxMatch as_flux = match_flux(matched, form_);
    tapes_.push_back(coefficient_tape(matched, as_flux, form_));
    if (may_give_flux)
      indices.push_back(count(rows_));
    rows_.push_back({condition, residual, as_flux, higher});
  }
}

/// On a curved face, neither u_x = a nor u_y = b gives the flux everywhere, but together they do. With the
/// residuals r and their derivatives J by the gradient, dot(n, inv(J) r) holds the normal derivative alone.
void ConditionClassifier::merge_whole_gradient(int component) {
  const int dim = form_.dim();
  const auto is_foreign = [&](const Symbol& symbol) {
    const bool is_multiplier = form_.is_multiplier(symbol.index % form_.components());
    return is_multiplier || (!symbol.partial.empty() && symbol.index != component);
  };
  std::vector<int> parts;
  Tensor jacobian{{dim, dim}, {}};
  Exprs residuals;
  for (int row = 0; row < count(rows_); ++row) {
    const Expr residual = rows_[row].residual;
    if (field_order({residual}) != 1 || residual.has(uses::normal) ||
        std::ranges::any_of(symbols_of({residual}, Symbol::Kind::field), is_foreign))
      continue;
    parts.push_back(row);
    residuals.push_back(residual);
    for (int axis = 0; axis < dim; ++axis)
      jacobian.entries.push_back(derivative(residual, field(component, {axis})));
  }
  // Factors with branches may choose different parts of a face.
  if (count(parts) != dim || any_has(jacobian.entries, uses::branch) ||
      apply_function("det", {jacobian}, dim).entries[0].is(0))
    return;
  for (const int row : parts) {
    rows_[row].is_merged = true;
    rows_[row].higher_order_component.reset();
    for (std::vector<int>& indices : rows_by_condition_)
      std::erase(indices, row);
  }
  const Tensor misfit =
      apply_function("dot", {apply_function("inv", {jacobian}, dim), vector_of(residuals)}, dim);
  std::vector<Exprs> directions{normal_vector(dim)};
  if (dim == 2 && form_.orders[component] == 4)
    directions.push_back(plane_tangent());
  for (const Exprs& direction : directions)
    add_rows(rows_[parts[0]].condition,
             {problem::with_time_derivatives(dot(direction, misfit.entries), problem_)});
}

Classification ConditionClassifier::classify(const mesh::MappedPoints& point, Doubles doubles) const {
  PINNCHECK_ASSERT(point.size() == 1 && point.on.is_face(), "one point of a face is needed, not {}",
                   point.size());
  return AtPoint(*this, point, doubles).classify();
}

} // namespace pinncheck::forms
