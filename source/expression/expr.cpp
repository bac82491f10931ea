#include "expression/expr.h"

#include "expression/arithmetic.h"
#include "support/containers.h"

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace pinncheck::inline expression {

struct Expr::Node {
  Op op = Op::constant;
  double value = 0;
  Symbol symbol = {};
  Exprs arguments = {};
  unsigned uses = 0;
  int id = 0;
};

namespace {

unsigned uses_of(const Symbol& symbol) {
  switch (symbol.kind) {
  case Symbol::Kind::coordinate:
  case Symbol::Kind::limit:
  case Symbol::Kind::on_boundary:
  case Symbol::Kind::cell_size:
  case Symbol::Kind::inside: return uses::position;
  case Symbol::Kind::normal: return uses::normal;
  case Symbol::Kind::region: return uses::region;
  case Symbol::Kind::output: return uses::output;
  case Symbol::Kind::field: break;
  }
  return uses::field_value << std::min<std::size_t>(symbol.partial.size(), 3);
}

unsigned uses_of(Op op) {
  switch (op) {
  case Op::abs:
  case Op::atan2:
  case Op::min:
  case Op::max:
  case Op::less:
  case Op::less_equal:
  case Op::equal: return uses::branch;
  case Op::divergence_term: return uses::divergence_term;
  default: return 0;
  }
}

std::optional<Expr> simplified_sum(Expr a, Expr b) {
  if (a.is(0))
    return b;
  if (b.is(0))
    return a;
  if (b.op() == Op::negate)
    return a - b.arguments()[0];
  if (a.op() == Op::negate)
    return b - a.arguments()[0];
  return std::nullopt;
}

std::optional<Expr> simplified_difference(Expr a, Expr b) {
  if (b.is(0))
    return a;
  if (a.is(0))
    return -b;
  if (a == b)
    return Expr(0.0);
  if (b.op() == Op::negate)
    return a + b.arguments()[0];
  return std::nullopt;
}

std::optional<Expr> simplified_product(Expr a, Expr b) {
  if (b.is_constant())
    return b * a;
  if (a.is(0))
    return a;
  if (a.is(1))
    return b;
  if (a.is(-1))
    return -b;
  if (a.op() == Op::negate)
    return -(a.arguments()[0] * b);
  if (b.op() == Op::negate)
    return -(a * b.arguments()[0]);
  if (a.is_constant() && b.op() == Op::multiply && b.arguments()[0].is_constant())
    return (a * b.arguments()[0]) * b.arguments()[1];
  return std::nullopt;
}

std::optional<Expr> simplified_quotient(Expr a, Expr b) {
  if (a.is(0) || b.is(1))
    return a;
  if (b.is(-1))
    return -a;
  if (a == b)
    return Expr(1.0);
  if (a.op() == Op::negate)
    return -(a.arguments()[0] / b);
  if (b.op() == Op::negate)
    return -(a / b.arguments()[0]);
  return std::nullopt;
}

/// At least one of the arguments is not a constant.
std::optional<Expr> simplified(Op op, const Exprs& x) {
  switch (op) {
  case Op::add: return simplified_sum(x[0], x[1]);
  case Op::subtract: return simplified_difference(x[0], x[1]);
  case Op::multiply: return simplified_product(x[0], x[1]);
  case Op::divide: return simplified_quotient(x[0], x[1]);
  case Op::negate: return x[0].op() == Op::negate ? std::optional(x[0].arguments()[0]) : std::nullopt;
  case Op::power:
    if (x[1].is(0))
      return Expr(1.0);
    return x[1].is(1) ? std::optional(x[0]) : std::nullopt;
  case Op::select:
    if (x[0].is_constant())
      return x[0].is(0) ? x[2] : x[1];
    return x[1] == x[2] ? std::optional(x[1]) : std::nullopt;
  default: return std::nullopt;
  }
}

} // namespace

Expr::Expr(Node node) {
  std::vector<std::int64_t> key{static_cast<int>(node.op), std::bit_cast<std::int64_t>(node.value),
                                static_cast<int>(node.symbol.kind), node.symbol.index};
  key.insert(key.end(), node.symbol.partial.begin(), node.symbol.partial.end());
  for (const Expr argument : node.arguments) {
    key.push_back(argument.id());
    node.uses |= argument.node_->uses;
  }
  static std::mutex mutex;
  static std::map<std::vector<std::int64_t>, Node> nodes;
  const std::lock_guard lock(mutex);
  node.id = count(nodes);
  node_ = &nodes.try_emplace(std::move(key), std::move(node)).first->second;
}

Expr::Expr(double value) : Expr(Node{.value = value == 0 ? 0.0 : value}) {}

Expr::Expr(const Symbol& symbol) : Expr(Node{.op = Op::symbol, .symbol = symbol, .uses = uses_of(symbol)}) {}

Expr Expr::make(Op op, Exprs arguments, double value) {
  if (std::all_of(arguments.begin(), arguments.end(), [](Expr e) { return e.is_constant(); })) {
    if (op == Op::divergence_term)
      return 0.0;
    std::array<double, 3> x{};
    std::transform(arguments.begin(), arguments.end(), x.begin(), [](Expr e) { return e.value(); });
    double result = 0;
    apply(op, 1, x.data(), &x[1], &x[2], &result);
    return result;
  }
  if (const auto simpler = simplified(op, arguments))
    return *simpler;
  return Expr(Node{.op = op, .value = value, .arguments = std::move(arguments), .uses = uses_of(op)});
}

Op Expr::op() const {
  return node_->op;
}
double Expr::value() const {
  return node_->value;
}
const Symbol& Expr::symbol() const {
  return node_->symbol;
}
const Exprs& Expr::arguments() const {
  return node_->arguments;
}
int Expr::id() const {
  return node_->id;
}
bool Expr::has(unsigned mask) const {
  return (node_->uses & mask) != 0;
}

Expr compare(Op op, Expr a, Expr b) {
  return with_positions(Expr::make(op, {a, b}), Symbol::Kind::inside);
}

bool compares(Expr node) {
  return node.op() == Op::less || node.op() == Op::less_equal || node.op() == Op::equal;
}

bool is_position(const Symbol& symbol) {
  using Kind = Symbol::Kind;
  return contains(std::array{Kind::coordinate, Kind::limit, Kind::inside, Kind::on_boundary}, symbol.kind);
}

Expr with_positions(Expr expression, Symbol::Kind kind) {
  return substitute(expression, [&](Symbol symbol) {
    if (is_position(symbol))
      symbol.kind = kind;
    return Expr(symbol);
  });
}

bool any_has(const Exprs& expressions, unsigned mask) {
  return std::any_of(expressions.begin(), expressions.end(), [&](Expr e) { return e.has(mask); });
}

Exprs nodes_of(const Exprs& roots) {
  // A stack of our own: a long sum is a deep graph.
  Exprs order;
  std::unordered_set<int> seen;
  std::vector<std::pair<Expr, int>> stack;
  const auto visit = [&](Expr node) {
    if (seen.insert(node.id()).second)
      stack.emplace_back(node, 0);
  };
  for (const Expr root : roots)
    for (visit(root); !stack.empty();) {
      auto& [node, next] = stack.back();
      if (next < count(node.arguments())) {
        visit(node.arguments()[next++]);
      } else {
        order.push_back(node);
        stack.pop_back();
      }
    }
  return order;
}

Expr fold(Expr root, const std::function<Expr(Expr, const Exprs&)>& rule) {
  std::unordered_map<int, Expr> results;
  for (const Expr node : nodes_of({root})) {
    Exprs arguments;
    for (const Expr argument : node.arguments())
      arguments.push_back(results.at(argument.id()));
    results.emplace(node.id(), rule(node, arguments));
  }
  return results.at(root.id());
}

Expr rebuilt(Expr node, const Exprs& arguments) {
  return arguments == node.arguments() ? node : Expr::make(node.op(), arguments, node.value());
}

Expr substitute(Expr root, const std::function<Expr(const Symbol&)>& replacement) {
  return fold(root, [&](Expr node, const Exprs& arguments) {
    return node.op() == Op::symbol ? replacement(node.symbol()) : rebuilt(node, arguments);
  });
}

std::vector<Symbol> symbols_of(const Exprs& roots, Symbol::Kind kind) {
  std::vector<Symbol> symbols;
  for (const Expr node : nodes_of(roots))
    if (node.op() == Op::symbol && node.symbol().kind == kind)
      symbols.push_back(node.symbol());
  return symbols;
}

} // namespace pinncheck::inline expression
