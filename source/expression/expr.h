#pragma once

#include "numerics/partial.h"

#include <functional>
#include <string>
#include <vector>

namespace pinncheck::inline expression {

/// A free variable of an expression.
struct Symbol {
  enum class Kind {
    coordinate,
    /// A coordinate that is moved into the cell by a few roundings. `atan2` takes this one, so that on its
    /// cut it gives the limit from within the cell.
    limit,
    /// A coordinate of a point just inside the cell. Comparisons test this one, so that a closed cell keeps
    /// its own branch of `if` up to its faces.
    inside,
    /// As `inside`, but a point of the boundary stays on it. A comparison that picks out a part of the
    /// boundary, as `y == 1` does, tests this one.
    on_boundary,
    normal,
    region,
    /// The longest edge of the cell.
    cell_size,
    /// A component of the unknown fields, or a derivative of it. A negative index is left for the caller to
    /// bind.
    field,
    /// An output of the network, or a derivative of it with respect to the coordinates.
    output
  };
  Kind kind = Kind::coordinate;
  int index = 0;
  Partial partial = {};

  bool operator==(const Symbol&) const = default;
};

enum class Op {
  constant,
  symbol,
  add,
  subtract,
  multiply,
  divide,
  negate,
  power,
  sin,
  cos,
  tan,
  exp,
  log,
  sqrt,
  abs,
  tanh,
  sinh,
  cosh,
  atan,
  atan2,
  min,
  max,
  /// These give 1 or 0.
  less,
  less_equal,
  equal,
  /// The second argument where the first is not zero, else the third.
  select,
  /// The derivative of the argument along axis `value`, left unexpanded so that a flux stays visible.
  divergence_term
};

/// What an expression depends on: a set of these bits.
namespace uses {
constexpr unsigned position = 1U << 0U;
constexpr unsigned normal = 1U << 1U;
constexpr unsigned region = 1U << 2U;
constexpr unsigned field_value = 1U << 3U;
constexpr unsigned field_gradient = 1U << 4U;
constexpr unsigned field_hessian = 1U << 5U;
constexpr unsigned field_higher = 1U << 6U;
constexpr unsigned output = 1U << 7U;
/// A comparison, or a function with a kink or a cut.
constexpr unsigned branch = 1U << 8U;
constexpr unsigned divergence_term = 1U << 9U;
constexpr unsigned field_derivative = field_gradient | field_hessian | field_higher;
constexpr unsigned field = field_value | field_derivative;
} // namespace uses

/// A scalar expression: a handle to an immutable node of a graph that lives as long as the process.
/// Equal expressions share one node, so `==` is cheap and common parts are evaluated once.
class Expr {
public:
  struct Node;

  Expr() : Expr(0.0) {}
  Expr(double value);
  explicit Expr(const Symbol& symbol);

  /// A node, after folding constants and dropping neutral operands.
  static Expr make(Op op, std::vector<Expr> arguments, double value = 0);

  [[nodiscard]] Op op() const;
  [[nodiscard]] double value() const;
  [[nodiscard]] const Symbol& symbol() const;
  [[nodiscard]] const std::vector<Expr>& arguments() const;
  /// Distinct for distinct expressions.
  [[nodiscard]] int id() const;
  /// Whether any of the `uses` bits in `mask` applies.
  [[nodiscard]] bool has(unsigned mask) const;
  [[nodiscard]] bool is_constant() const { return op() == Op::constant; }
  [[nodiscard]] bool is(double number) const { return is_constant() && value() == number; }

  bool operator==(const Expr&) const = default;

private:
  explicit Expr(Node node);
  const Node* node_;
};

using Exprs = std::vector<Expr>;

inline Expr operator+(Expr a, Expr b) {
  return Expr::make(Op::add, {a, b});
}
inline Expr operator-(Expr a, Expr b) {
  return Expr::make(Op::subtract, {a, b});
}
inline Expr operator*(Expr a, Expr b) {
  return Expr::make(Op::multiply, {a, b});
}
inline Expr operator/(Expr a, Expr b) {
  return Expr::make(Op::divide, {a, b});
}
inline Expr operator-(Expr a) {
  return Expr::make(Op::negate, {a});
}
inline Expr power(Expr base, Expr exponent) {
  return Expr::make(Op::power, {base, exponent});
}
inline Expr select(Expr test, Expr yes, Expr no) {
  return Expr::make(Op::select, {test, yes, no});
}
inline Expr call(Op function, Expr argument) {
  return Expr::make(function, {argument});
}

inline Expr coordinate(int axis) {
  return Expr(Symbol{Symbol::Kind::coordinate, axis});
}
inline Expr normal(int axis) {
  return Expr(Symbol{Symbol::Kind::normal, axis});
}
inline Expr field(int component, Partial partial = {}) {
  return Expr(Symbol{Symbol::Kind::field, component, std::move(partial)});
}

/// `a op b` for one of the three comparisons, tested just inside the cell.
Expr compare(Op op, Expr a, Expr b);

/// Whether a node is one of the three comparisons.
bool compares(Expr node);

/// Whether a symbol is a coordinate of any kind.
bool is_position(const Symbol& symbol);

/// `expression` with every coordinate made one of this kind.
Expr with_positions(Expr expression, Symbol::Kind kind);

/// Whether any of `expressions` has any of the `uses` bits in `mask`.
bool any_has(const Exprs& expressions, unsigned mask);

/// Every node below `roots` once, each after its arguments.
Exprs nodes_of(const Exprs& roots);

/// Computes `rule(node, results for its arguments)` from the leaves up, once for each node.
Expr fold(Expr root, const std::function<Expr(Expr, const Exprs&)>& rule);

/// `node` with other arguments.
Expr rebuilt(Expr node, const Exprs& arguments);

/// `root` with each symbol replaced by `replacement(symbol)`.
Expr substitute(Expr root, const std::function<Expr(const Symbol&)>& replacement);

/// The symbols of one kind that occur in `roots`.
std::vector<Symbol> symbols_of(const Exprs& roots, Symbol::Kind kind);

} // namespace pinncheck::inline expression
