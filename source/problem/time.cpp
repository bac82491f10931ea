#include "problem/time.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "problem/sign_changes.h"
#include "support/containers.h"

#include <algorithm>
#include <cmath>

namespace pinncheck::problem {
namespace {

/// The multiples of an irrational number are spread evenly over [0, 1), and fall on no round number.
double spread_fraction(int k) {
  constexpr double golden_ratio_fraction = 0.6180339887498949;
  return std::fmod((k + 1) * golden_ratio_fraction, 1.0);
}

Expr with_time_replaced(Expr expression, Expr replacement) {
  return substitute(expression, [&](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::time ? replacement : Expr(symbol);
  });
}

/// Narrow intervals about the instants at which a test on the time alone may change, by rising start.
std::vector<Interval> switching_times(Exprs expressions, const TimeSpan& span) {
  // A flux may jump with the time although its divergence does not show it.
  for (const Expr& node : nodes_of(expressions))
    if (node.op() == Op::divergence_term)
      expressions.push_back(node.arguments()[0]);
  std::vector<Interval> instants;
  ExprSet seen;
  for (const Expr& test : branch_tests(expressions)) {
    const bool is_on_time_alone = test.has(uses::time) && !test.has(~(uses::time | uses::branch));
    if (!is_on_time_alone || !seen.insert(test).second)
      continue;
    const Expr level = with_time_replaced(test.arguments()[0] - test.arguments()[1], scalar_variable());
    if (const std::optional<SignChanges> changes = find_sign_changes(level, {span.start, span.end}))
      append(instants, changes->clusters);
  }
  std::ranges::sort(instants, {}, &Interval::lower);
  return instants;
}

} // namespace

std::vector<Symbol> field_symbols(Exprs expressions) {
  std::ranges::transform(expressions, expressions.begin(), expanded);
  return symbols_of(expressions, Symbol::Kind::field);
}

int time_order(const Symbol& symbol, const Variables& variables) {
  return static_cast<int>(std::ranges::count(symbol.partial, variables.space));
}

int time_order(const Exprs& expressions, const Variables& variables) {
  int order = 0;
  for (const Symbol& symbol : field_symbols(expressions))
    order = std::max(order, time_order(symbol, variables));
  return order;
}

int space_order(const Exprs& expressions, const Variables& variables) {
  int order = 0;
  for (const Symbol& symbol : field_symbols(expressions))
    order = std::max(order, count(symbol.partial) - time_order(symbol, variables));
  return order;
}

int components_with_rates(const Problem& problem) {
  return problem.components() * (problem.evolution ? 1 + max_time_order : 1);
}

Expr with_rate_components(Expr expression, const Problem& problem) {
  if (!problem.evolution)
    return expression;
  return substitute(expression, [&](Symbol symbol) {
    if (symbol.kind == Symbol::Kind::field)
      symbol.index += problem.components() * static_cast<int>(std::erase(symbol.partial, problem.dim()));
    return Expr(symbol);
  });
}

Symbol as_time_derivative(Symbol symbol, int n_components, int dim) {
  // The time is the last variable, so the partial stays sorted.
  symbol.partial.insert(symbol.partial.end(), symbol.index / n_components, dim);
  symbol.index %= n_components;
  return symbol;
}

Expr with_time_derivatives(Expr expression, const Problem& problem) {
  return substitute(expression, [&](const Symbol& symbol) {
    if (symbol.kind != Symbol::Kind::field)
      return Expr(symbol);
    return Expr(as_time_derivative(symbol, problem.components(), problem.dim()));
  });
}

Expr at_time(Expr expression, double time) {
  return expression.has(uses::time) ? with_time_replaced(expression, time) : expression;
}

Exprs at_time(Exprs expressions, double time) {
  for (Expr& expression : expressions)
    expression = at_time(expression, time);
  return expressions;
}

std::vector<mesh::MappedPoints> at_time(std::vector<mesh::MappedPoints> point_sets, double time) {
  for (mesh::MappedPoints& points : point_sets)
    points = mesh::at_time(std::move(points), time);
  return point_sets;
}

std::vector<TimeSpan> smooth_spans(const Exprs& expressions, const TimeSpan& span) {
  // Relative to the times. Beyond this distance from a root, rounding no longer decides a test. A piece that
  // is not far longer lies between two tests that are meant to change together.
  const double margin = 1e-14 * std::max(std::abs(span.start), std::abs(span.end));
  const double min_duration = 100 * margin;
  std::vector<TimeSpan> spans;
  double start = span.start;
  for (const Interval& instant : switching_times(expressions, span)) {
    if (instant.lower - margin > start + min_duration)
      spans.push_back({start, instant.lower - margin});
    start = std::max(start, instant.upper + margin);
  }
  if (span.end > start + min_duration)
    spans.push_back({start, span.end});
  return spans.empty() ? std::vector{span} : spans;
}

std::vector<double> sample_times(const Exprs& expressions, const TimeSpan& span) {
  constexpr int n_spread = 8;
  if (!any_has(expressions, uses::time))
    return {span.at(spread_fraction(0))};
  std::vector<double> times;
  for (int k = 0; k < n_spread; ++k)
    times.push_back(span.at(spread_fraction(k)));
  for (const TimeSpan& piece : smooth_spans(expressions, span))
    if (std::ranges::none_of(times, [&](double time) { return piece.start < time && time < piece.end; }))
      times.push_back(piece.at(spread_fraction(0)));
  return times;
}

std::vector<mesh::MappedPoints> sample_points(const Problem& problem, const mesh::CellsOrFaces& entities) {
  // The two ends of an interval would otherwise stand for all times.
  constexpr int min_points = 50;
  std::vector<mesh::MappedPoints> in_space = sample_points(problem.coarse_mesh, entities);
  if (!problem.evolution || in_space.empty())
    return in_space;
  std::vector<mesh::MappedPoints> samples;
  int n_points = 0;
  while (n_points < min_points)
    for (mesh::MappedPoints points : in_space) {
      for (int q = 0; q < points.size(); ++q)
        points.times.push_back(problem.evolution->span.at(spread_fraction(n_points++)));
      samples.push_back(std::move(points));
    }
  return samples;
}

Problem frozen_at(Problem problem, double time) {
  const Variables variables = problem.variables();
  const auto frozen = [&](Expr expression) {
    return substitute(at_time(expression, time), [&](const Symbol& symbol) {
      const bool is_rate = symbol.kind == Symbol::Kind::field && time_order(symbol, variables) > 0;
      return is_rate ? Expr(0.0) : Expr(symbol);
    });
  };
  const auto freeze = [&](Exprs& expressions) {
    std::ranges::transform(expressions, expressions.begin(), frozen);
  };
  for (Equation& equation : problem.equations) {
    freeze(equation.residual);
    freeze(equation.point_loads);
  }
  for (PointCondition& point : problem.conditions.at_points)
    freeze(point.condition.residual);
  for (PeriodicCondition& on_period : problem.conditions.on_periods)
    freeze(on_period.condition.residual);
  for (Condition& condition : problem.conditions.all)
    freeze(condition.residual);
  for (Quantity& quantity : problem.quantities)
    freeze(quantity.entries);
  if (problem.typed_form) {
    problem.typed_form->in_cells = frozen(problem.typed_form->in_cells);
    problem.typed_form->on_interior_faces = frozen(problem.typed_form->on_interior_faces);
  }
  for (BoundaryTerm& term : problem.conditions.weak_terms)
    term.integrand = frozen(term.integrand);
  for (OwnNorm& norm : problem.own_norms)
    for (Expr* integrand : {&norm.in_cells, &norm.on_boundary, &norm.on_interior_faces})
      *integrand = frozen(*integrand);
  problem.exact.clear();
  problem.evolution.reset();
  problem.vocabulary.variables.has_time = false;
  return problem;
}

} // namespace pinncheck::problem
