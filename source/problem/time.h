#pragma once

#include "numerics/interval.h"
#include "problem/problem.h"

// Expressions that depend on the time: their derivatives by it, their values at one instant, and where they
// jump.
//
// Space is discretised first, and for that a time derivative is just another field. So weak forms hold *rate
// components*: with n components, u_t of component c is component n + c, and u_tt is component 2 n + c.
namespace pinncheck::problem {

/// The fields and their derivatives that occur in `expressions`, with divergence terms worked out.
std::vector<Symbol> field_symbols(Exprs expressions);

/// How often a symbol is differentiated in time.
int time_order(const Symbol& symbol, const Variables& variables);
/// The highest order of a field's derivative in time, and in space; 0 if there is none.
int time_order(const Exprs& expressions, const Variables& variables);
int space_order(const Exprs& expressions, const Variables& variables);

/// The number of components, with those for the rates if the problem has time.
int components_with_rates(const Problem& problem);
/// `expression` with rate components in place of its time derivatives, and the reverse.
Expr with_rate_components(Expr expression, const Problem& problem);
Expr with_time_derivatives(Expr expression, const Problem& problem);
/// The reverse for one symbol of a field. `dim` is the dimension of space.
Symbol as_time_derivative(Symbol symbol, int n_components, int dim);

/// With a number in place of the time.
Expr at_time(Expr expression, double time);
Exprs at_time(Exprs expressions, double time);
std::vector<mesh::MappedPoints> at_time(std::vector<mesh::MappedPoints> point_sets, double time);

/// Cuts `span` wherever a test on the time alone, such as `t < 0.5` or that of `abs(sin(t))`, changes its
/// outcome. The pieces come in order, with gaps of a few roundings between them, so that each keeps its
/// branches up to both of its ends. A test that changes too often to be followed is passed over.
std::vector<TimeSpan> smooth_spans(const Exprs& expressions, const TimeSpan& span);

/// Some instants within `span`, for tests by sampling. Each of the `smooth_spans` has at least one.
std::vector<double> sample_times(const Exprs& expressions, const TimeSpan& span);

/// The `sample_points` of pointwise.h. If the problem has time, each point gets one of its own, and those
/// are spread evenly over the interval.
std::vector<mesh::MappedPoints> sample_points(const Problem& problem, const mesh::CellsOrFaces& entities);

/// The stationary problem that is left at one instant if all time derivatives are dropped.
Problem frozen_at(Problem problem, double time);

} // namespace pinncheck::problem
