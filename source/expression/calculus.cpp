#include "expression/calculus.h"

#include <stdexcept>

namespace pinncheck::inline expression {
namespace {

/// The derivative of an operation, given the derivatives `d` of its arguments.
Expr chain_rule(Expr f, const Exprs& d) {
  if (std::all_of(d.begin(), d.end(), [](Expr e) { return e.is(0); }))
    return 0.0;
  const Expr a = f.arguments().front();
  const Expr b = f.arguments().back();
  switch (f.op()) {
  case Op::add: return d[0] + d[1];
  case Op::subtract: return d[0] - d[1];
  case Op::multiply: return d[0] * b + a * d[1];
  case Op::divide: return (d[0] - f * d[1]) / b;
  case Op::negate: return -d[0];
  case Op::power:
    return b * power(a, b - 1.0) * d[0] + (d[1].is(0) ? Expr(0.0) : f * call(Op::log, a) * d[1]);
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
  case Op::atan2: return (b * d[0] - a * d[1]) / (a * a + b * b);
  case Op::min: return select(compare(Op::less, a, b), d[0], d[1]);
  case Op::max: return select(compare(Op::less, a, b), d[1], d[0]);
  case Op::select: return select(a, d[1], d[2]);
  case Op::less:
  case Op::less_equal:
  case Op::equal:
  case Op::constant:
  case Op::symbol:
  case Op::divergence_term: break;
  }
  return 0.0;
}

} // namespace

Expr derivative(Expr expression, Expr variable) {
  return fold(expression,
              [&](Expr node, const Exprs& d) { return node == variable ? Expr(1.0) : chain_rule(node, d); });
}

Expr spatial_derivative(Expr expression, int axis) {
  return fold(expanded(expression), [&](Expr node, const Exprs& d) -> Expr {
    if (node.op() != Op::symbol)
      return chain_rule(node, d);
    const Symbol& symbol = node.symbol();
    if (symbol.kind == Symbol::Kind::field || symbol.kind == Symbol::Kind::output)
      return Expr(Symbol{symbol.kind, symbol.index, with_variable(symbol.partial, axis)});
    const bool varies = symbol.kind == Symbol::Kind::coordinate || symbol.kind == Symbol::Kind::limit;
    return varies && symbol.index == axis ? 1.0 : 0.0;
  });
}

Expr spatial_derivative(Expr expression, const Partial& partial) {
  for (const int axis : partial)
    expression = spatial_derivative(expression, axis);
  return expression;
}

Expr expanded(Expr expression) {
  if (!expression.has(uses::divergence_term))
    return expression;
  return fold(expression, [](Expr node, const Exprs& arguments) {
    return node.op() == Op::divergence_term ? spatial_derivative(arguments[0], static_cast<int>(node.value()))
                                            : rebuilt(node, arguments);
  });
}

Expr at_zero_fields(Expr expression) {
  return substitute(expression, [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::field ? Expr(0.0) : Expr(symbol);
  });
}

bool is_affine(Expr expression) {
  expression = expanded(expression);
  const std::vector<Symbol> symbols = symbols_of({expression}, Symbol::Kind::field);
  const Exprs nodes = nodes_of({expression});
  // A step, as atan2(0, u) is too, has the derivative zero, and is not affine for all that.
  const auto is_step = [](Expr node) {
    if (node.op() == Op::select)
      return node.arguments()[0].has(uses::field);
    return (compares(node) || node.op() == Op::atan2) && node.has(uses::field);
  };
  return std::none_of(nodes.begin(), nodes.end(), is_step) &&
         std::none_of(symbols.begin(), symbols.end(), [&](const Symbol& symbol) {
           return derivative(expression, Expr(symbol)).has(uses::field);
         });
}

int field_order(const Exprs& expressions) {
  std::size_t order = 0;
  for (const Expr expression : expressions)
    for (const Symbol& symbol : symbols_of({expanded(expression)}, Symbol::Kind::field))
      order = std::max(order, symbol.partial.size());
  return static_cast<int>(order);
}

Exprs with_partials(const Exprs& expressions, int dim, int order) {
  Exprs rows;
  for (const Expr expression : expressions)
    for (const Partial& partial : partials_up_to(dim, order))
      rows.push_back(spatial_derivative(expression, partial));
  return rows;
}

Expr dot(const Exprs& a, const Exprs& b) {
  Expr sum;
  for (std::size_t i = 0; i < a.size(); ++i)
    sum = sum + a[i] * b[i];
  return sum;
}

Expr magnitude(Expr expression) {
  return fold(expression, [](Expr node, const Exprs& size) {
    switch (node.op()) {
    case Op::add:
    case Op::subtract: return size[0] + size[1];
    case Op::multiply: return size[0] * size[1];
    case Op::divide: return size[0] / call(Op::abs, node.arguments()[1]);
    case Op::negate: return size[0];
    case Op::select: return select(node.arguments()[0], size[1], size[2]);
    default: return call(Op::abs, node);
    }
  });
}

Exprs branch_tests(const Exprs& roots) {
  Exprs tests;
  for (const Expr node : nodes_of(roots)) {
    const Exprs& x = node.arguments();
    if (node.op() == Op::less || node.op() == Op::less_equal)
      tests.push_back(node);
    else if (node.op() == Op::abs || node.op() == Op::atan2)
      tests.push_back(compare(Op::less, x[0], 0.0));
    else if (node.op() == Op::min || node.op() == Op::max)
      tests.push_back(compare(Op::less, x[0], x[1]));
  }
  return tests;
}

} // namespace pinncheck::inline expression
