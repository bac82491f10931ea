#include "expression/continuity.h"

#include "expression/calculus.h"
#include "expression/signs.h"
#include "support/containers.h"

#include <cmath>

// No switch in this file has a default, so the compiler points out each one that lacks a new enumerator.
// Until it is listed, that gets the answer from which nothing can be proven.
namespace pinncheck::inline expression {
namespace {

/// How an operation can jump although its arguments are continuous.
enum class Jump {
  /// It is continuous wherever it is defined.
  none,
  /// a < b or a <= b, which change on the set a = b.
  inequality,
  /// a == b
  equality,
  /// A choice, which changes where its test becomes zero.
  choice,
  /// In a way that is not analysed.
  other
};

Jump jump_of(const Expr& node) {
  switch (node.op()) {
  case Op::constant:
  case Op::symbol:
  case Op::add:
  case Op::subtract:
  case Op::multiply:
  case Op::divide:
  case Op::negate:
  case Op::power:
  case Op::sin:
  case Op::cos:
  case Op::tan:
  case Op::exp:
  case Op::log:
  case Op::sqrt:
  case Op::abs:
  case Op::tanh:
  case Op::sinh:
  case Op::cosh:
  case Op::atan:
  case Op::erf:
  case Op::min:
  case Op::max: return Jump::none;
  case Op::less:
  case Op::less_equal: return Jump::inequality;
  case Op::equal: return Jump::equality;
  case Op::select: return Jump::choice;
  // In 3D a scattered table may jump where five points lie on a sphere. No proof rests on that: each that
  // needs its continuity also needs its derivative, which has no enclosure.
  case Op::given: return node.symbol().partial.empty() ? Jump::none : Jump::other;
  // atan2 jumps on the negative x axis, and a derivative jumps at a kink. Callers work out derivatives first.
  case Op::atan2:
  case Op::divergence_term: break;
  }
  return Jump::other;
}

bool is_inequality(Expr node) {
  return jump_of(node) == Jump::inequality;
}

bool has_jumping_operation(Expr expression) {
  return std::ranges::any_of(nodes_of({expression}), [](Expr node) { return jump_of(node) != Jump::none; });
}

/// Whether a node may be abs(a) / a or a / abs(a), with any factors. That is how people write the sign of a.
bool is_sign_function(Expr node) {
  if (node.op() != Op::divide)
    return false;
  const Expr divisor = node.arguments()[1];
  const Expr partner = divisor.op() == Op::abs ? divisor.arguments()[0] : call(Op::abs, divisor);
  return !divisor.is_constant() && contains(nodes_of({node.arguments()[0]}), partner);
}

/// Whether the outcomes of the inequalities and the region fix the value of `test`: whether every path from
/// it to another symbol leads through an inequality.
bool is_fixed_by_inequalities(Expr test) {
  ExprSet varying;
  const auto varies = [&](Expr node) { return varying.contains(node); };
  for (const Expr& node : nodes_of({test})) {
    const bool is_varying_symbol = node.op() == Op::symbol && !node.has(uses::region);
    if (is_varying_symbol || (!is_inequality(node) && std::ranges::any_of(node.arguments(), varies)))
      varying.insert(node);
  }
  return !varies(test);
}

/// Whether the two arguments of an inequality are constants that are clearly apart.
///
/// ASSUMED: folding constants in floating point has not changed them by 1e-12 of their size, which is 9000
/// unit roundoffs. Cancellation can break that: any residue counts as apart from zero. A larger margin would
/// be safer, and would refuse only tests that change almost at the same place.
bool are_distinct_constants(const Exprs& arguments) {
  constexpr double relative_margin = 1e-12;
  if (!arguments[0].is_constant() || !arguments[1].is_constant())
    return false;
  const double a = arguments[0].value();
  return std::abs(a - arguments[1].value()) > relative_margin * std::abs(a);
}

/// `expression` on the set a = b, with all inequalities between a and b decided as if a - b had this `sign`:
/// -1, 0 or 1.
///
/// On that set, a may be replaced by b. If that turns another inequality into one of two distinct constants,
/// it has that outcome near the set too. Any other inequality may change there as well. It is left as it is,
/// and so stands for both of its outcomes.
Expr branch_where_equal(Expr expression, Expr a, Expr b, double sign) {
  return fold(expression, [&](Expr node, const Exprs& arguments) {
    if (node == a)
      return b;
    if (!is_inequality(node))
      return rebuilt(node, arguments);
    if (node.arguments() == Exprs{a, b})
      return rebuilt(node, {sign, 0.0});
    if (node.arguments() == Exprs{b, a})
      return rebuilt(node, {0.0, sign});
    return are_distinct_constants(arguments) ? rebuilt(node, arguments) : node;
  });
}

/// Whether two branches are one formula, or constants that differ by rounding.
bool are_same_branch(Expr first, Expr second) {
  // ASSUMED to be no jump: 4 to 8 units in the last place. In doubles, 0.1 + 0.2 and 0.3 differ by one.
  constexpr double relative_rounding = 0x1p-50;
  if (first == second)
    return true;
  return first.is_constant() && second.is_constant() &&
         std::abs(first.value() - second.value()) <= relative_rounding * std::abs(second.value());
}

/// For an inequality between a and b: whether the branches of `expression` for a < b, a = b and a > b agree
/// on the set a = b, whatever the outcomes of the other inequalities are. The branch for a = b counts too,
/// since with min or max that set can have an interior.
bool branches_agree(Expr expression, Expr inequality) {
  Expr a = inequality.arguments()[0];
  Expr b = inequality.arguments()[1];
  if (a.is_constant())
    std::swap(a, b);
  const Expr where_equal = branch_where_equal(expression, a, b, 0);
  return are_same_branch(branch_where_equal(expression, a, b, -1), where_equal) &&
         are_same_branch(branch_where_equal(expression, a, b, 1), where_equal);
}

} // namespace

bool may_jump(Expr expression) {
  return expression.has(uses::region) || has_jumping_operation(expanded(expression));
}

// The test asks for three things.
//  1. The outcomes of the inequalities and the region fix every choice and every equality, and nothing else
//     jumps. So for given signs of all the differences a - b, the expression is one continuous formula: a
//     branch.
//  2. The arguments a and b of each inequality are continuous, and hold no root that may be undefined. So
//     near a point p, only the differences that vanish at p can have another sign than at p. An inequality
//     fails where an argument is NaN, so it would also change where that ceases to be defined.
//  3. For each such difference, changing its sign alone does not change the branch's value at p, whatever the
//     other signs.
// Any branch that occurs near p is reached from that of p by changing such signs one at a time. So all those
// branches have one value at p. They are finitely many and continuous, so the expression is continuous at p.
bool is_continuous(Expr expression) {
  // Comparisons test a point just inside the cell. Here that must be the same symbol as the coordinate
  // itself.
  const Expr root = with_positions(expanded(expression), Symbol::Kind::coordinate);
  return std::ranges::all_of(nodes_of({root}), [&](Expr node) {
    switch (jump_of(node)) {
    case Jump::none: return !is_sign_function(node);
    case Jump::inequality:
      return std::ranges::none_of(node.arguments(), has_jumping_operation) &&
             !may_be_undefined(node.arguments()) && branches_agree(root, node);
    case Jump::equality: return is_fixed_by_inequalities(node);
    case Jump::choice: return is_fixed_by_inequalities(node.arguments()[0]);
    case Jump::other: break;
    }
    return false;
  });
}

bool is_continuous_everywhere(Expr expression) {
  return !expression.has(uses::region) && is_continuous(expression);
}

bool hides_a_jump(const Expr& node) {
  return node.op() == Op::divergence_term && !is_continuous_everywhere(node.arguments()[0]);
}

} // namespace pinncheck::inline expression
