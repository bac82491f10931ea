#include "expression/calculus.h"

#include "expression/given_function.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <numbers>
#include <numeric>

namespace pinncheck::inline expression {
namespace {

Expr chain_rule_of_given(const Expr& f, const Exprs& d) {
  Expr sum;
  for (int k = 0; k < count(d); ++k)
    sum = sum + Expr::given(f.function(), f.arguments(), with_variable(f.symbol().partial, k)) * d[k];
  return sum;
}

/// The derivative of the node f, where d[k] is that of its argument k. Below, a is its first argument and b
/// its last.
Expr chain_rule(Expr f, const Exprs& d) {
  if (std::ranges::all_of(d, [](Expr of_argument) { return of_argument.is(0); }))
    return 0.0;
  const Expr a = f.arguments().front();
  const Expr b = f.arguments().back();
  switch (f.op()) {
  case Op::add: return d[0] + d[1];
  case Op::subtract: return d[0] - d[1];
  case Op::multiply: return d[0] * b + a * d[1];
  case Op::divide: return (d[0] - f * d[1]) / b;
  case Op::negate: return -d[0];
  case Op::power: {
    // A fixed exponent must not bring in log(a), since the base may then be negative.
    const Expr through_exponent = d[1].is(0) ? Expr(0.0) : f * call(Op::log, a) * d[1];
    return b * power(a, b - 1.0) * d[0] + through_exponent;
  }
  case Op::sin: return call(Op::cos, a) * d[0];
  case Op::cos: return -call(Op::sin, a) * d[0];
  case Op::tan: return (1.0 + f * f) * d[0];
  case Op::exp: return f * d[0];
  case Op::log: return d[0] / a;
  case Op::sqrt: return 0.5 * d[0] / f;
  case Op::abs: return select(compare(Op::less, a, 0.0), -d[0], d[0]);
  case Op::tanh: return (1.0 - f * f) * d[0];
  case Op::sinh: return call(Op::cosh, a) * d[0];
  case Op::cosh: return call(Op::sinh, a) * d[0];
  case Op::atan: return d[0] / (1.0 + a * a);
  case Op::erf: return 2 * std::numbers::inv_sqrtpi * call(Op::exp, -(a * a)) * d[0];
  case Op::atan2: return (b * d[0] - a * d[1]) / (a * a + b * b);
  case Op::min: return select(compare(Op::less, a, b), d[0], d[1]);
  case Op::max: return select(compare(Op::less, a, b), d[1], d[0]);
  case Op::select: return select(a, d[1], d[2]);
  case Op::given: return chain_rule_of_given(f, d);
  // Comparisons are piecewise constant. The rest are variables that are held fixed.
  case Op::less:
  case Op::less_equal:
  case Op::equal:
  case Op::constant:
  case Op::symbol:
  case Op::divergence_term: break;
  }
  return 0.0;
}

Expr total_derivative_of_symbol(const Symbol& symbol, int variable) {
  using Kind = Symbol::Kind;
  switch (symbol.kind) {
  case Kind::field:
  case Kind::output:
  case Kind::test_function:
    return Expr(Symbol{symbol.kind, symbol.index, with_variable(symbol.partial, variable)});
  case Kind::coordinate:
  case Kind::limit:
  case Kind::time: return symbol.index == variable ? 1.0 : 0.0;
  // These two are coordinates too, but occur only within comparisons, whose derivative is zero.
  case Kind::inside:
  case Kind::on_boundary:
  // These count as constants.
  case Kind::parameter:
  case Kind::normal:
  case Kind::region:
  case Kind::cell_size: break;
  }
  return 0.0;
}

} // namespace

Expr derivative(Expr expression, Expr variable) {
  return fold(expression, [&](Expr node, const Exprs& argument_derivatives) {
    return node == variable ? Expr(1.0) : chain_rule(node, argument_derivatives);
  });
}

Expr total_derivative(Expr expression, const Partial& partial) {
  for (const int variable : partial)
    expression = fold(expanded(expression), [&](Expr node, const Exprs& argument_derivatives) {
      if (node.op() == Op::symbol)
        return total_derivative_of_symbol(node.symbol(), variable);
      return chain_rule(node, argument_derivatives);
    });
  return expression;
}

Expr spatial_derivative(Expr expression, int axis) {
  return total_derivative(expression, {axis});
}

Expr expanded(Expr expression) {
  if (!expression.has(uses::divergence_term))
    return expression;
  return fold(expression, [](Expr node, const Exprs& arguments) {
    if (node.op() != Op::divergence_term)
      return rebuilt(node, arguments);
    const int axis = static_cast<int>(node.value());
    return spatial_derivative(arguments[0], axis);
  });
}

Expr divergence_term(Expr operand, int axis) {
  const Expr kept = fold(operand, [](Expr node, const Exprs& arguments) {
    if (node.op() != Op::divergence_term || field_order(arguments) >= 2)
      return rebuilt(node, arguments);
    return spatial_derivative(arguments[0], static_cast<int>(node.value()));
  });
  return Expr::make(Op::divergence_term, {kept}, axis);
}

// With that derivative alone, u_ij.. is d_i d_j ... times it.
Expr by_directional_derivative(Expr expression, int component, int order, const Exprs& direction) {
  Expr sum;
  for (const Partial& partial : partials_up_to(count(direction), order)) {
    if (count(partial) < order)
      continue;
    Expr term = derivative(expression, field(component, partial));
    for (const int axis : partial)
      term = term * direction[axis];
    sum = sum + term;
  }
  return sum;
}

Exprs normal_vector(int dim) {
  Exprs components;
  for (int axis = 0; axis < dim; ++axis)
    components.push_back(normal(axis));
  return components;
}

Exprs plane_tangent() {
  return {-normal(1), normal(0)};
}

Expr normal_derivative(Expr expression, int dim) {
  Expr sum;
  for (int axis = 0; axis < dim; ++axis)
    sum = sum + spatial_derivative(expression, axis) * normal(axis);
  return sum;
}

Expr at_zero_fields(Expr expression) {
  return substitute(expression, [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::field ? Expr(0.0) : Expr(symbol);
  });
}

bool may_jump_with_fields(Expr expression) {
  return std::ranges::any_of(nodes_of({expression}), [](Expr node) {
    if (node.op() == Op::select)
      return node.arguments()[0].has(uses::field);
    return is_jump_operation(node) && node.has(uses::field);
  });
}

bool is_affine(Expr expression) {
  expression = expanded(expression);
  if (may_jump_with_fields(expression))
    return false;
  return std::ranges::none_of(symbols_of({expression}, Symbol::Kind::field), [&](const Symbol& symbol) {
    return derivative(expression, Expr(symbol)).has(uses::field);
  });
}

int field_order(const Exprs& expressions) {
  int order = 0;
  for (const Expr& expression : expressions)
    for (const Symbol& symbol : symbols_of({expanded(expression)}, Symbol::Kind::field))
      order = std::max(order, count(symbol.partial));
  return order;
}

Exprs with_partials(const Exprs& expressions, int n_variables, int order) {
  Exprs rows;
  for (const Expr& expression : expressions)
    for (const Partial& partial : partials_up_to(n_variables, order))
      rows.push_back(total_derivative(expression, partial));
  return rows;
}

Expr dot(const Exprs& a, const Exprs& b) {
  PINNCHECK_ASSERT(a.size() <= b.size(), "the product of vectors of {} and {}", a.size(), b.size());
  return std::inner_product(a.begin(), a.end(), b.begin(), Expr(0.0));
}

Expr magnitude(Expr expression) {
  return fold(expression, [](Expr node, const Exprs& magnitudes) {
    switch (node.op()) {
    case Op::add:
    case Op::subtract: return magnitudes[0] + magnitudes[1];
    case Op::multiply: return magnitudes[0] * magnitudes[1];
    // Cancellation in a denominator makes the quotient larger, so it is kept.
    case Op::divide: return magnitudes[0] / call(Op::abs, node.arguments()[1]);
    case Op::abs:
    case Op::negate: return magnitudes[0];
    case Op::select: return select(node.arguments()[0], magnitudes[1], magnitudes[2]);
    case Op::min: return select(Expr::make(Op::less, node.arguments()), magnitudes[0], magnitudes[1]);
    case Op::max: return select(Expr::make(Op::less, node.arguments()), magnitudes[1], magnitudes[0]);
    default: return call(Op::abs, node);
    }
  });
}

Exprs branch_tests_of_node(Expr node) {
  switch (node.op()) {
  case Op::less:
  case Op::less_equal: return {node};
  case Op::abs:
  case Op::atan2: return {compare(Op::less, node.arguments()[0], 0.0)};
  case Op::min:
  case Op::max: return {compare(Op::less, node.arguments()[0], node.arguments()[1])};
  case Op::given: break;
  default: return {};
  }
  Exprs tests;
  for (int k = 0; k < count(node.arguments()); ++k)
    for (const double kink : node.function()->kinks.at(k))
      if (!node.arguments()[k].is_constant())
        tests.push_back(compare(Op::less, node.arguments()[k], kink));
  return tests;
}

Exprs branch_tests(const Exprs& roots) {
  Exprs tests;
  for (const Expr& node : nodes_of(roots))
    append(tests, branch_tests_of_node(node));
  return tests;
}

Expr extract_fixed_terms(Expr expression, unsigned varying, Exprs& fixed_terms) {
  const auto replace_if_fixed = [&](Expr term) {
    if (term.is_constant() || term.has(varying))
      return term;
    const int k = static_cast<int>(std::ranges::find(fixed_terms, term) - fixed_terms.begin());
    if (k == count(fixed_terms))
      fixed_terms.push_back(term);
    return field(placeholder_index(k));
  };
  return replace_if_fixed(fold(expression, [&](Expr node, Exprs arguments) {
    if (!node.has(varying))
      return node;
    std::ranges::transform(arguments, arguments.begin(), replace_if_fixed);
    return rebuilt(node, arguments);
  }));
}

} // namespace pinncheck::inline expression
