#include "fitting/least_squares.h"

#include "numerics/dense.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck::fitting {
namespace {

double inner(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// a + factor b
Vector plus(Vector a, double factor, const Vector& b) {
  for (int i = 0; i < count(a); ++i)
    a[i] += factor * b[i];
  return a;
}

/// A column of the Jacobian, with the length of its error.
struct Column {
  Vector values;
  double noise = 0;
};

/// A difference quotient, and how far the model is from linear over its step.
struct Quotient {
  Column column;
  double step = 0;
  /// The length of the second difference, scaled as the column is. It is zero for a one-sided quotient.
  double bend = 0;
};

/// Central if the model has a solution on both sides.
Quotient difference_quotient(const Minimum& at, int j, double step) {
  // Relative to the model's values: what its solvers leave.
  constexpr double rounding = 1e-11;
  // Two adaptive solutions for nearly the same constants have nearly the same error. Empirical: this much
  // differs.
  constexpr double scattered_fraction = 0.1;
  std::array<Vector, 2> ends;
  double width = 0;
  for (int side = 0; side < 2; ++side) {
    Vector constants = at.constants;
    constants[j] += side == 0 ? -step : step;
    const std::optional<Vector> residuals = at.misfit.nearby(constants);
    ends[side] = residuals.value_or(at.misfit.residuals);
    width += residuals ? step : 0;
  }
  if (width == 0)
    throw ComputationError("the fit cannot go on: the problem has no solution if a constant is raised or "
                           "lowered slightly. Try other starting values with --set.");
  const double noise =
      rounding * at.misfit.size + (at.misfit.is_smooth ? 0 : scattered_fraction * at.misfit.model_error);
  const Vector second_difference = plus(plus(ends[0], 1, ends[1]), -2, at.misfit.residuals);
  return {.column = {plus(Vector(ends[0].size()), 1 / width, plus(ends[1], -1, ends[0])), noise / width},
          .step = step,
          .bend = width > step ? length_of(second_difference) / width : 0};
}

/// The step is a fraction of the constant. If that moves the model too little, it is that fraction of its
/// scale. It shrinks while the model bends over it, as it does for a temperature in kelvin or a year.
Quotient derivative_by(const Minimum& at, int j, double scale) {
  // Their squares are the relative errors of the quotients. The noise of an adaptive model needs the larger
  // one.
  constexpr double smooth_fraction = 1e-3;
  constexpr double adaptive_fraction = 1e-2;
  constexpr double clear_signal = 100;
  // Relative to the column. If the model changes over a length L, the bend is about step / (2 L), and the
  // error of the quotient (step / L)^2 / 6, which is less than the square of the bend.
  constexpr double max_bend = 0.02;
  // A bend below this many times the noise may be noise.
  constexpr double clear_bend = 30;
  constexpr double shrinking = 5;
  constexpr int max_shrinkings = 8;
  const double fraction = at.misfit.is_smooth ? smooth_fraction : adaptive_fraction;
  const double size = std::abs(at.constants[j]);
  Quotient found = difference_quotient(at, j, fraction * (size > 0 ? size : scale));
  const auto bends = [&] {
    return found.bend > std::max(max_bend * length_of(found.column.values), clear_bend * found.column.noise);
  };
  if (size > 0 && size < scale / 2 && !bends() &&
      length_of(found.column.values) < clear_signal * found.column.noise)
    found = difference_quotient(at, j, fraction * scale);
  for (int k = 0; k < max_shrinkings && bends(); ++k)
    found = difference_quotient(at, j, found.step / shrinking);
  found.column.noise += std::max(fraction * fraction * length_of(found.column.values),
                                 max_bend * std::min(found.bend, max_bend * length_of(found.column.values)));
  return found;
}

/// Gram-Schmidt, which leaves out a column that the earlier ones give to within the noise.
class Span {
public:
  /// The part of `column` that is orthogonal to the span. Nothing if that is no more than noise.
  [[nodiscard]] std::optional<Column> remainder(Column column) const {
    // The noise is itself a rough estimate.
    constexpr double margin = 3;
    for (const Column& unit : basis_) {
      const double share = inner(column.values, unit.values);
      column = {plus(column.values, -share, unit.values), column.noise + std::abs(share) * unit.noise};
    }
    return length_of(column.values) > margin * column.noise ? std::optional(column) : std::nullopt;
  }

  void add(const Column& column) {
    if (const std::optional<Column> rest = remainder(column)) {
      const double size = length_of(rest->values);
      basis_.push_back({plus(Vector(rest->values.size()), 1 / size, rest->values), rest->noise / size});
    }
  }

  [[nodiscard]] int rank() const { return count(basis_); }

private:
  std::vector<Column> basis_;
};

Span span_without(const std::vector<Column>& columns, const std::vector<int>& left_out) {
  Span span;
  for (int j = 0; j < count(columns); ++j)
    if (!contains(left_out, j))
      span.add(columns[j]);
  return span;
}

void add_sensitivities(const std::vector<Column>& columns, Minimum& at) {
  at.rank = span_without(columns, {}).rank();
  at.sensitivities.clear();
  for (int j = 0; j < count(columns); ++j) {
    const std::optional<Column> own = span_without(columns, {j}).remainder(columns[j]);
    const bool is_zero = !Span().remainder(columns[j]);
    at.sensitivities.push_back(
        {is_zero ? Vector(columns[j].values.size()) : columns[j].values, own ? own->values : Vector()});
  }
  const auto is_tied = [&](int j) {
    return at.sensitivities[j].own_part.empty() && length_of(at.sensitivities[j].column) > 0;
  };
  for (int j = 0; j < count(columns); ++j)
    for (int other = 0; other < count(columns); ++other)
      if (other != j && is_tied(j) && is_tied(other))
        at.sensitivities[j].partners.push_back(other);
}

/// Solves (J^T J + damping diag(J^T J)) step = -J^T r, with columns scaled to length 1.
Vector damped_step(const Minimum& at, double damping) {
  const int n = count(at.constants);
  Vector scales;
  for (const Sensitivity& sensitivity : at.sensitivities)
    scales.push_back(length_of(sensitivity.column) > 0 ? 1 / length_of(sensitivity.column) : 0);
  Table matrix(n, n);
  Vector descent(n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      matrix[i][j] = scales[i] * scales[j] * inner(at.sensitivities[i].column, at.sensitivities[j].column);
    matrix[i][i] += damping;
    descent[i] = -scales[i] * inner(at.sensitivities[i].column, at.misfit.residuals);
  }
  Vector step = solve_dense(matrix, descent);
  for (int j = 0; j < n; ++j)
    step[j] *= scales[j];
  return step;
}

/// A diffusivity that one step takes to almost zero makes a very dear model. So a constant shrinks or grows
/// by a bounded factor, and changes its sign only once it is small beside its scale.
Vector bounded_step(Vector step, const Vector& constants, const Vector& scales) {
  constexpr double max_factor = 5;
  constexpr double small = 0.01;
  double fraction = 1;
  for (int j = 0; j < count(step); ++j) {
    const double size = std::abs(constants[j]);
    const bool shrinks = step[j] * constants[j] < 0 && size > small * scales[j];
    const double longest = shrinks ? (1 - 1 / max_factor) * size : max_factor * std::max(size, scales[j]);
    fraction = std::min(fraction, longest / std::max(std::abs(step[j]), longest));
  }
  return plus(Vector(step.size()), fraction, step);
}

/// Of the residuals, in the linearised model.
Vector change_by(const Minimum& at, const Vector& step) {
  Vector change(at.misfit.residuals.size());
  for (int j = 0; j < count(step); ++j)
    change = plus(change, step[j], at.sensitivities[j].column);
  return change;
}

/// The last step is so short that the linearised model serves for it.
Minimum after_last_step(Minimum at, const Vector& step) {
  at.constants = plus(at.constants, 1, step);
  at.misfit.residuals = plus(at.misfit.residuals, 1, change_by(at, step));
  at.last_step = step;
  at.has_converged = true;
  return at;
}

/// Whether the undamped step is not worth a solve. It changes the residuals by `change`, and so moves no
/// constant by more than `change` / sigma standard errors.
bool is_negligible(const Minimum& at, const Vector& step, const Vector& allowed_steps) {
  constexpr double fraction_of_standard_error = 0.003;
  const Vector change = change_by(at, step);
  bool is_within_tolerance = true;
  for (int j = 0; j < count(step); ++j)
    is_within_tolerance = is_within_tolerance && std::abs(step[j]) <= allowed_steps[j];
  const double sigma = length_of(at.misfit.residuals) / std::sqrt(count(change));
  return is_within_tolerance ||
         length_of(change) <= std::max(fraction_of_standard_error * sigma, at.misfit.model_error / 10);
}

} // namespace

double length_of(const Vector& vector) {
  return std::sqrt(inner(vector, vector));
}

Minimum minimize(const Model& model, Minimum start, const Vector& scales, double tolerance) {
  constexpr int max_iterations = 60;
  constexpr double damping_factor = 10;
  constexpr double first_damping = 1e-3;
  // With more, a step is too short to show a gain above the model's noise.
  constexpr double max_damping = 1e4;
  // Of the step of a difference quotient. Over this much, the model is as good as linear.
  constexpr double linear_fraction = 0.01;
  Minimum at = std::move(start);
  at.has_converged = false;
  double damping = 0;
  for (int iteration = 0;; ++iteration) {
    std::vector<Column> columns;
    Vector allowed_steps;
    for (int j = 0; j < count(scales); ++j) {
      const Quotient quotient = derivative_by(at, j, scales[j]);
      columns.push_back(quotient.column);
      allowed_steps.push_back(
          std::min(tolerance * std::abs(at.constants[j]), linear_fraction * quotient.step));
    }
    add_sensitivities(columns, at);
    // Where columns depend on each other, noise must not steer the step along the valley.
    const double least_damping = at.rank < count(columns) ? 1e-4 : 1e-14;
    const Vector whole_step = damped_step(at, least_damping);
    if (is_negligible(at, whole_step, allowed_steps))
      return after_last_step(at, bounded_step(whole_step, at.constants, scales));
    if (iteration == max_iterations)
      return at;
    while (true) {
      const Vector constants =
          plus(at.constants, 1,
               bounded_step(damped_step(at, std::max(damping, least_damping)), at.constants, scales));
      std::optional<Misfit> trial = model(constants);
      // Two solutions on different meshes may differ by their errors, whatever the constants.
      if (trial && length_of(trial->residuals) <
                       length_of(at.misfit.residuals) +
                           (damping == 0 ? std::min(trial->model_error, at.misfit.model_error) : 0)) {
        at = {constants, std::move(*trial)};
        damping = damping > first_damping ? damping / damping_factor : 0;
        break;
      }
      damping = std::max(first_damping, damping_factor * damping);
      if (damping > max_damping)
        return at;
    }
  }
}

} // namespace pinncheck::fitting
