#pragma once

#include "numerics/partial.h"
#include "numerics/variables.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

/// Scalar symbolic expressions. Every formula of a problem becomes one: equations, conditions, the ansatz.
///
/// A text takes this way: parser.h gives its terms in postfix order; scope.h looks up its names; tensor.h
/// works out vectors and operators, leaving one Expr for each component; calculus.h differentiates those; and
/// tape.h evaluates them at many points.
namespace pinncheck::inline expression {

struct GivenFunction;

/// A free variable of an expression. Whoever evaluates the expression supplies its values.
///
/// Four kinds are coordinates. They have the same value in exact arithmetic, and differ only in which branch
/// of a discontinuous formula is taken at a point that lies right on the discontinuity.
struct Symbol {
  enum class Kind {
    /// Coordinate `index` of the point itself.
    coordinate,
    /// That of the point moved into its cell by a few rounding errors. `atan2` uses it, so that on its branch
    /// cut it gives the limit from within the cell, with no noticeable change of its value.
    limit,
    /// That of a point just inside the cell. Comparisons use it, so that a cell keeps its branch of
    /// `if(x < 0.5, ...)` up to and including its faces.
    inside,
    /// As `inside`, but a point on the boundary of the domain stays on it. A comparison that selects a part
    /// of the boundary uses it, such as `y == 1`.
    on_boundary,
    /// The time. `index` is its number among the Variables.
    time,
    /// Entry `index` of a list of numbers that are given at each evaluation. Unlike a constant it is never
    /// folded, so one tape serves all its values.
    parameter,
    /// Component `index` of the outward unit normal. With one axis in `partial`, its derivative along the
    /// face: an entry of the face's curvature tensor.
    normal,
    /// 1 in the cells of the region whose id is `index`, and 0 elsewhere.
    region,
    /// A length of the cell. `index` is one of `cell_sizes`.
    cell_size,
    /// Component `index` of the unknown fields, differentiated by `partial`. A negative index is a
    /// placeholder, whose meaning is up to the code that made it.
    field,
    /// Output `index` of the network, differentiated by `partial` with respect to the variables.
    output,
    /// In a weak form: the test function of component `index`, differentiated by `partial`.
    test_function
  };
  Kind kind = Kind::coordinate;
  int index = 0;
  /// Empty but for fields, outputs, test functions and the normal.
  Partial partial = {};

  bool operator==(const Symbol&) const = default;
};

namespace cell_sizes {
/// The longest edge, but on a stretched cell a few times its thickness.
constexpr int for_upwinding = 0;
/// On a face: the thickness across it.
constexpr int thickness = 1;
constexpr int longest_edge = 2;
/// See `typed_cell_size`.
constexpr int typed = 3;
} // namespace cell_sizes

/// What a node of an expression computes.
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
  erf,
  /// Its arguments are y and x, as in C.
  atan2,
  min,
  max,
  /// The three comparisons give 1 or 0. `a > b` is stored as `b < a`.
  less,
  less_equal,
  equal,
  /// The second argument where the first is not zero, else the third.
  select,
  /// `Expr::function()` of the arguments, differentiated by those that `Expr::symbol().partial` lists.
  given,
  /// The derivative of the argument along the axis `Expr::value()`, not yet worked out. `div(k*grad(u))` is a
  /// sum of these, so that the weak form can find the flux `k*grad(u)` and integrate by parts. A term of
  /// order three or four may hold others, around a bending moment. See `expanded`.
  divergence_term
};

/// Bits that say what occurs in an expression. `Expr::has` tests them without walking the graph.
namespace uses {
/// A coordinate of any kind, or the cell size.
constexpr unsigned position = 1U << 0U;
constexpr unsigned normal = 1U << 1U;
constexpr unsigned region = 1U << 2U;
/// A field's derivatives of order 0, 1, 2, and 3 or more. The derivative that a divergence term stands for is
/// not counted.
constexpr unsigned field_value = 1U << 3U;
constexpr unsigned field_gradient = 1U << 4U;
constexpr unsigned field_hessian = 1U << 5U;
constexpr unsigned field_higher = 1U << 6U;
constexpr unsigned output = 1U << 7U;
/// A comparison, a function with a kink (abs, min, max, a given one), or one with a branch cut (atan2).
constexpr unsigned branch = 1U << 8U;
constexpr unsigned divergence_term = 1U << 9U;
constexpr unsigned time = 1U << 10U;
constexpr unsigned parameter = 1U << 11U;
constexpr unsigned test_function = 1U << 12U;
constexpr unsigned field_derivative = field_gradient | field_hessian | field_higher;
constexpr unsigned field = field_value | field_derivative;
} // namespace uses

/// A scalar expression: a counted pointer to an immutable node, which is freed when nothing refers to it.
/// Any thread may make, read and drop expressions. Pass it by value. A copy changes an atomic counter,
/// though, so a loop that many threads run over the same nodes takes references.
///
/// Expressions of the same structure share one node, so `==` is cheap and a common part is evaluated once.
/// `==` knows no algebra, though: x + y and y + x differ.
class Expr {
public:
  struct Node;
  enum class Id : std::uint64_t {};

  /// Zero.
  Expr() : Expr(0.0) {}
  Expr(double value);
  explicit Expr(const Symbol& symbol);
  /// There is no move, so that no expression is ever empty.
  Expr(const Expr&) = default;
  Expr& operator=(const Expr&) = default;

  /// `op` applied to `arguments`. `value` is the axis of a divergence term, and otherwise zero.
  /// Constants are folded, and identities such as a + 0 = a, 0 a = 0 and a / a = 1 are applied, whether or
  /// not a is finite. So the result may have another operation than `op`.
  static Expr make(Op op, std::vector<Expr> arguments, double value = 0);

  /// A node of Op::given. It is a constant if the arguments are.
  static Expr given(std::shared_ptr<const GivenFunction> function, std::vector<Expr> arguments,
                    Partial partial = {});

  [[nodiscard]] Op op() const;
  /// Null but for Op::given.
  [[nodiscard]] const std::shared_ptr<const GivenFunction>& function() const&;
  void function() const&& = delete;
  /// The number of a constant, or the axis of a divergence term.
  [[nodiscard]] double value() const;
  /// Meaningful for Op::symbol and Op::given only.
  [[nodiscard]] const Symbol& symbol() const&;
  [[nodiscard]] const std::vector<Expr>& arguments() const&;
  /// Those two refer into the node, which a temporary may take with it.
  void symbol() const&& = delete;
  void arguments() const&& = delete;
  /// A number that no other node has or ever had. It may differ between runs and between ranks, and an
  /// expression that is freed and made again gets a new one. So it is a key only while something else holds
  /// the expression. ExprMap and ExprSet hold their keys.
  [[nodiscard]] Id id() const;
  /// Whether any of the `uses` bits in `mask` applies.
  [[nodiscard]] bool has(unsigned mask) const;
  [[nodiscard]] bool is_constant() const { return op() == Op::constant; }
  /// Whether it is the constant `number`. False does not prove that its values differ from that.
  [[nodiscard]] bool is(double number) const { return is_constant() && value() == number; }

  bool operator==(const Expr&) const = default;

private:
  /// Finds the living node of this structure, or makes one.
  explicit Expr(Node node);
  std::shared_ptr<const Node> node_;
};

using Exprs = std::vector<Expr>;

struct ExprHash {
  std::size_t operator()(const Expr& expression) const { return static_cast<std::size_t>(expression.id()); }
};
/// For look-up only: the order of their entries may differ between runs and between ranks.
template <class Value>
using ExprMap = std::unordered_map<Expr, Value, ExprHash>;
using ExprSet = std::unordered_set<Expr, ExprHash>;

/// How many nodes exist in the process.
std::size_t count_living_nodes();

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
/// `if_true` where `condition` is not zero, else `if_false`.
inline Expr select(Expr condition, Expr if_true, Expr if_false) {
  return Expr::make(Op::select, {condition, if_true, if_false});
}
/// A function of one argument, as in `call(Op::sin, x)`.
inline Expr call(Op function, Expr argument) {
  return Expr::make(function, {argument});
}

/// The three most common symbols. `field(0, {0, 1})` is u_xy.
inline Expr coordinate(int axis) {
  return Expr(Symbol{Symbol::Kind::coordinate, axis});
}
inline Expr normal(int axis) {
  return Expr(Symbol{Symbol::Kind::normal, axis});
}
inline Expr field(int component, Partial partial = {}) {
  return Expr(Symbol{Symbol::Kind::field, component, std::move(partial)});
}

/// The variable of this number: a coordinate, or the time.
inline Expr independent_variable(const Variables& variables, int number) {
  return variables.is_time(number) ? Expr(Symbol{Symbol::Kind::time, number}) : coordinate(number);
}

/// `a op b` for one of the three comparisons. Its divergence terms are worked out, and its coordinates become
/// those just inside the cell.
Expr compare(Op op, Expr a, Expr b);

/// Whether the operation of this node is one of the three comparisons.
bool compares(const Expr& node);

/// Whether the operation of this node is a comparison, atan2, or the derivative of a given function. These
/// jump, and their derivatives do not show it.
bool is_jump_operation(const Expr& node);

/// Whether a symbol is one of the four kinds of coordinate.
bool is_position(const Symbol& symbol);

/// `expression` with every coordinate changed to `kind`, which is one of those four.
Expr with_positions(Expr expression, Symbol::Kind kind);

/// Whether any of `expressions` has any of the `uses` bits in `mask`.
bool any_has(const Exprs& expressions, unsigned mask);

/// `roots` and all their subexpressions, each once, and each after its arguments. The order depends only on
/// the structure, and not on ids.
Exprs nodes_of(const Exprs& roots);

/// Transforms an expression from the bottom up. `transform(node, results)` is called once for each node,
/// where `results[k]` is what it returned for the node's argument k. Returns the result for `root`.
Expr fold(Expr root, const std::function<Expr(Expr, const Exprs&)>& transform);

/// The operation of `node` on other arguments, simplified. In a `fold`, return this for a node that needs no
/// special treatment.
Expr rebuilt(Expr node, const Exprs& arguments);

/// `root` with each symbol replaced by `replacement(symbol)`. Return `Expr(symbol)` to keep one.
Expr substitute(Expr root, const std::function<Expr(const Symbol&)>& replacement);

/// The symbols of one kind that occur in `roots`, each once.
std::vector<Symbol> symbols_of(const Exprs& roots, Symbol::Kind kind);

} // namespace pinncheck::inline expression
