#include "expression/test_functions.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <array>

namespace pinncheck::inline expression {
namespace {

/// A symbol belongs to the neighbour if its `partial` ends in this. It is above every variable, so it stays
/// at the end when the symbol is differentiated.
constexpr int neighbour_mark = 1000;

Expr own_cell_size() {
  return Expr(Symbol{Symbol::Kind::cell_size, cell_sizes::longest_edge});
}

Expr with_cell_size(Expr expression, Expr size) {
  return substitute(expression, [&](const Symbol& symbol) {
    return Expr(symbol) == typed_cell_size() ? size : Expr(symbol);
  });
}

} // namespace

Expr test_function(int component, Partial partial) {
  return Expr(Symbol{Symbol::Kind::test_function, component, std::move(partial)});
}

Expr with_test_functions(Expr expression) {
  return substitute(expression, [](const Symbol& symbol) {
    PINNCHECK_ASSERT(symbol.kind != Symbol::Kind::test_function,
                     "the expression holds a test function already");
    return symbol.kind == Symbol::Kind::field ? test_function(symbol.index, symbol.partial) : Expr(symbol);
  });
}

Expr at_zero_test_functions(Expr expression) {
  return substitute(expression, [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::test_function ? Expr(0.0) : Expr(symbol);
  });
}

Expr from_neighbour(Expr expression) {
  return substitute(expression, [](Symbol symbol) {
    PINNCHECK_ASSERT(!is_from_neighbour(symbol), "a face has no neighbour of a neighbour");
    if (!contains(std::array{Symbol::Kind::normal, Symbol::Kind::time, Symbol::Kind::parameter}, symbol.kind))
      symbol.partial.push_back(neighbour_mark);
    return Expr(symbol);
  });
}

Expr jump(Expr expression) {
  return expression - from_neighbour(expression);
}

Expr mean(Expr expression) {
  return 0.5 * (expression + from_neighbour(expression));
}

bool is_from_neighbour(const Symbol& symbol) {
  return contains(symbol.partial, neighbour_mark);
}

Symbol in_own_cell(Symbol symbol) {
  std::erase(symbol.partial, neighbour_mark);
  return symbol;
}

bool has_neighbour(const Exprs& expressions) {
  return std::ranges::any_of(nodes_of(expressions), [](const Expr& node) {
    return node.op() == Op::symbol && is_from_neighbour(node.symbol());
  });
}

Expr typed_cell_size() {
  return Expr(Symbol{Symbol::Kind::cell_size, cell_sizes::typed});
}

Expr with_own_cell_size(Expr expression) {
  return with_cell_size(expression, own_cell_size());
}

Expr with_mean_cell_size(Expr integrand) {
  return with_cell_size(integrand, mean(own_cell_size()));
}

bool depends_on_mesh(const Exprs& expressions) {
  return has_neighbour(expressions) || !symbols_of(expressions, Symbol::Kind::cell_size).empty();
}

} // namespace pinncheck::inline expression
