#include "proof/time/odes.h"

#include "expression/calculus.h"
#include "problem/time.h"
#include "proof/common/faces.h"
#include "proof/time/ellipsoid.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// The radii of the tube that are tried, relative to the amplitudes. The width of J grows with them.
constexpr std::array relative_radii{1e-7, 1e-4, 1e-2};
/// No amplitude counts as less than this fraction of the largest, or than the second number.
constexpr double min_relative_amplitude = 1e-8;
constexpr double min_amplitude = 1e-30;
/// A step is halved until the norm of J times its length is below this, but no more often than the second
/// number.
constexpr double max_reach = 0.5;
constexpr int max_depth = 9;
} // namespace effort

/// The highest derivatives, from equations that are affine in them, by Gauss-Jordan elimination. The inverses
/// of the pivots follow them in the result, for the caller to prove finite.
Exprs solved_for(Exprs equations, const Exprs& unknowns) {
  const int n = count(unknowns);
  const auto without_unknowns = [&](Expr expression) {
    return substitute(expression, [&](const Symbol& symbol) {
      return contains(unknowns, Expr(symbol)) ? 0.0 : Expr(symbol);
    });
  };
  std::vector<Exprs> rows;
  for (const Expr& equation : equations) {
    Exprs& row = rows.emplace_back();
    for (const Expr& unknown : unknowns)
      row.push_back(derivative(equation, unknown));
    if (may_jump_with_fields(equation) || !std::ranges::equal(row, row, {}, {}, without_unknowns))
      throw enclosure::Unproven(
          "an equation may jump as the solution changes, or is nonlinear in a highest derivative");
    row.push_back(-without_unknowns(equation));
  }
  for (int column = 0; column < n; ++column) {
    // Constants are folded in floating point, so the largest is the safest.
    const auto pivot = std::ranges::max_element(rows.begin() + column, rows.end(), {}, [&](const Exprs& row) {
      return row[column].is_constant() ? std::abs(row[column].value()) : 1;
    });
    if ((*pivot)[column].is(0))
      throw enclosure::Unproven("the equations cannot be solved for the highest derivatives");
    std::iter_swap(rows.begin() + column, pivot);
    for (int row = 0; row < n; ++row) {
      const Expr factor = row == column ? 0.0 : rows[row][column] / rows[column][column];
      for (int k = column; k <= n; ++k)
        rows[row][k] = rows[row][k] - factor * rows[column][k];
    }
  }

  for (int row = 0; row < n; ++row)
    equations[row] = rows[row][n] / rows[row][row];
  for (int row = 0; row < n; ++row)
    equations.push_back(1.0 / rows[row][row]);
  return equations;
}

struct FirstOrderSystem {
  /// The components of second order. Their derivatives follow the components in y.
  std::vector<int> differentiated = {};
  /// G, with y as the fields.
  Exprs slopes = {};
  Exprs initial = {};
  /// These must be finite for G to be the same as the typed equations.
  Exprs inverse_pivots = {};
};

FirstOrderSystem first_order_system(const problem::Problem& problem) {
  const problem::Evolution& evolution = problem.evolution.value();
  const int n = problem.components();
  FirstOrderSystem system{.initial = problem.initial};
  Exprs highest;
  for (int c = 0; c < n; ++c) {
    if (evolution.time_orders[c] == 0)
      throw enclosure::Unproven("a component has no time derivative");
    highest.push_back(field(evolution.time_orders[c] * n + c));
    if (evolution.time_orders[c] == 2) {
      system.differentiated.push_back(c);
      system.initial.push_back(evolution.initial_rates[c]);
    }
  }
  Exprs equations;
  for (const Expr& residual : problem.residuals())
    equations.push_back(problem::with_rate_components(expanded(residual), problem));
  const auto derivative_of = [&](int c) {
    return field(
        n + static_cast<int>(std::ranges::find(system.differentiated, c) - system.differentiated.begin()));
  };
  Exprs solved = solved_for(equations, highest);
  for (Expr& expression : solved)
    expression = substitute(expression, [&](const Symbol& symbol) {
      return symbol.kind == Symbol::Kind::field && symbol.index >= n ? derivative_of(symbol.index - n)
                                                                     : Expr(symbol);
    });
  for (int c = 0; c < n; ++c)
    system.slopes.push_back(evolution.time_orders[c] == 2 ? derivative_of(c) : solved[c]);
  for (const int c : system.differentiated)
    system.slopes.push_back(solved[c]);
  system.inverse_pivots.assign(solved.begin() + n, solved.end());
  return system;
}

/// Follows the error through all steps, for one tube.
class Propagation {
public:
  Propagation(const FirstOrderSystem& equations, const Surrogate& surrogate,
              const std::vector<double>& amplitudes, double relative_radius)
      : surrogate_(surrogate), amplitudes_(amplitudes), n_(count(amplitudes)), ellipsoid_(n_),
        formula_({}, rows_of(equations, surrogate[0].system())),
        encloser_(surrogate[0].system().coarse_mesh(), Monomials::max_order,
                  surrogate[0].system().mapping_error) {
    for (const double amplitude : amplitudes)
      tube_.push_back({.value = rounded_up(relative_radius * amplitude)});
  }

  /// The norms of the scaled error.
  NormsOverTime run(const std::vector<StepSizes>& steps) {
    for (int k = 0; k < count(steps); ++k) {
      ellipsoid_.widen(scaled_length(steps[k].at_start));
      const mesh::CellOrFace point =
          as_domain(*surrogate_[k].system().problem, surrogate_[k].active_cells()).at(0);
      advance({point, surrogate_[k].during()}, steps[k].duration, scaled_length(steps[k].during), 0);
    }
    return norms_;
  }

private:
  static Exprs rows_of(const FirstOrderSystem& equations, const DivergenceSystem& system) {
    Exprs rows;
    for (const Expr& slope : equations.slopes)
      for (int j = 0; j < system.n_functions; ++j)
        rows.push_back(at_surrogate(system, derivative(slope, field(j))));
    for (const Expr& inverse : equations.inverse_pivots)
      rows.push_back(at_surrogate(system, inverse));
    return rows;
  }

  [[nodiscard]] double scaled_length(const Sizes& sizes) const {
    Interval sum;
    for (int i = 0; i < n_; ++i)
      sum = sum + square(sizes[i].largest / Interval(amplitudes_[i]));
    return enclosure::norm_from_square(sum).upper;
  }

  /// J in the scaled components. It is not finite if a pivot may vanish.
  [[nodiscard]] ModelMatrix jacobian_on(const enclosure::Prism& span) const {
    ModelMatrix rows =
        enclosure::hull_of(surrogate_[span.during.value().step].enclose(formula_, encloser_(span), tube_));
    if (!std::isfinite(norm_of(rows)))
      rows[0] = Interval::whole();
    rows.resize(amplitudes_.size() * amplitudes_.size());
    for (int k = 0; k < count(rows); ++k)
      rows[k] = TaylorModel(amplitudes_[k % n_] / Interval(amplitudes_[k / n_])) * rows[k];
    return rows;
  }

  void advance(const enclosure::Prism& span, const Interval& duration, double residual, int depth) {
    if (!std::isfinite(ellipsoid_.radius())) {
      norms_.add_step(Interval::whole(), duration);
      return;
    }
    const ModelMatrix jacobian = jacobian_on(span);
    // One halving narrows the models of a nonlinear J by much.
    if (depth == effort::max_depth ||
        (depth > 0 && norm_of(jacobian) * duration.upper <= effort::max_reach)) {
      norms_.add_step(ellipsoid_.advance(jacobian, duration, residual), duration);
      return;
    }
    for (const enclosure::Prism& half : enclosure::halves_in_time(span))
      advance(half, duration / 2.0, residual, depth + 1);
  }

  const Surrogate& surrogate_;
  const std::vector<double>& amplitudes_;
  int n_;
  Ellipsoid ellipsoid_;
  enclosure::EnclosedFormula formula_;
  enclosure::GeometryEncloser encloser_;
  std::vector<W1InfinityBound> tube_;
  NormsOverTime norms_;
};

std::vector<double> amplitudes_of(const Surrogate& surrogate) {
  std::vector<double> amplitudes = scales_of(surrogate);
  for (double& amplitude : amplitudes)
    amplitude =
        std::max({amplitude, effort::min_relative_amplitude * scale_of(surrogate), effort::min_amplitude});
  return amplitudes;
}

SurrogateErrors errors_of(const FirstOrderSystem& equations, const Surrogate& surrogate,
                          const std::vector<StepSizes>& steps) {
  const std::vector<double> amplitudes = amplitudes_of(surrogate);
  const bool is_linear =
      std::ranges::all_of(equations.slopes, is_affine) && !any_has(equations.inverse_pivots, uses::field);
  for (const double radius : effort::relative_radii) {
    const NormsOverTime norms = Propagation(equations, surrogate, amplitudes, radius).run(steps);
    if (!(norms.largest() < (is_linear ? HUGE_VAL : radius)))
      continue;
    SurrogateErrors errors{.hypotheses = {{is_linear ? "the ODEs are linear"
                                                     : "the solution of the ODEs exists, and stays so close "
                                                       "to the computed one that their Jacobian is bounded",
                                           "an enclosure of the fundamental matrix, step by step"}}};
    for (const Field& field : surrogate[0].system().problem->fields()) {
      const Interval amplitude =
          *std::max_element(amplitudes.begin() + field.first, amplitudes.begin() + field.first + field.size);
      errors.set(field, Norm::l2, (amplitude * norms.l2()).upper);
      errors.set(field, Norm::c0, (amplitude * norms.largest()).upper);
    }
    return errors;
  }
  throw enclosure::Unproven("errors may grow faster than a computed solution can make up for, or the ODEs "
                            "are too stiff or have a pole");
}

} // namespace

TimeMajorant ode_majorant(const forms::Formulation& formulation) {
  const FirstOrderSystem equations = first_order_system(formulation.problem);
  const int n = count(equations.slopes);
  TimeMajorant majorant{.system = empty_system(formulation, n), .differentiated = equations.differentiated};
  const DivergenceSystem& system = majorant.system;
  for (int i = 0; i < n; ++i) {
    const Expr value = at_surrogate(system, field(i));
    majorant.terms.push_back({.in_cells = {at_surrogate(system, equations.slopes[i] - field(n + i))},
                              .weight = std::sqrt(formulation.problem.evolution.value().span.duration())});
    majorant.state.push_back({.in_cells = {value}, .weight = 1});
    majorant.initial_misfits.push_back({.in_cells = {expanded(equations.initial[i]) - value}, .weight = 1});
  }
  majorant.distances = distances_of(formulation, system);
  majorant.conclude = std::bind_front(errors_of, equations);
  return majorant;
}

} // namespace pinncheck::proof
