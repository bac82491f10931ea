#include "enclosure/continuity.h"

#include "enclosure/enclosed_formula.h"
#include "expression/calculus.h"
#include "network/builder.h"
#include "support/containers.h"

// No switch in this file has a default, so the compiler points out each one that lacks a new enumerator.
// Until it is listed, that gets the answer from which nothing can be proven.
namespace pinncheck::enclosure {
namespace {

using network::Function;
using network::Step;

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

Jump jump_of(Op op) {
  switch (op) {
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
  case Op::min:
  case Op::max: return Jump::none;
  case Op::less:
  case Op::less_equal: return Jump::inequality;
  case Op::equal: return Jump::equality;
  case Op::select: return Jump::choice;
  // atan2 jumps on the negative x axis, and a derivative jumps at a kink. Callers work out derivatives first.
  case Op::atan2:
  case Op::divergence_term: break;
  }
  return Jump::other;
}

bool is_inequality(Expr node) {
  return jump_of(node.op()) == Jump::inequality;
}

bool has_jumping_operation(Expr expression) {
  return std::ranges::any_of(nodes_of({expression}),
                             [](Expr node) { return jump_of(node.op()) != Jump::none; });
}

/// Whether its form alone shows that, as for 1 + x^2.
bool is_never_zero(Expr node) {
  const auto is_positive = [](Expr term) {
    return term.op() == Op::exp || (term.is_constant() && term.value() > 0);
  };
  if (node.op() == Op::add)
    return std::ranges::all_of(node.arguments(), is_never_negative) &&
           std::ranges::any_of(node.arguments(), is_positive);
  return is_positive(node) || (node.is_constant() && node.value() < 0);
}

/// Whether a node may be NaN on a whole piece of the domain, as a root, a logarithm and 0/0 may.
bool is_partial_operation(Expr node) {
  const Exprs& arguments = node.arguments();
  if (node.op() == Op::divide)
    return !is_never_zero(arguments[1]);
  const bool may_divide =
      node.op() == Op::power && !is_never_negative(arguments[1]) && !is_never_zero(arguments[0]);
  return may_divide || may_be_root_of_negative(node) || node.op() == Op::log;
}

/// An inequality fails where an argument is NaN, so it can also change where that ceases to be defined. Its
/// own enclosure is finite there, and so does not show that place.
bool may_be_undefined(const Exprs& expressions) {
  return std::ranges::any_of(nodes_of(expressions), is_partial_operation);
}

bool is_partial_function(const Step& step) {
  constexpr std::array with_partial_domain{Function::log, Function::asin, Function::acos, Function::acosh,
                                           Function::atanh};
  if (step.kind != Step::Kind::apply)
    return false;
  if (step.function == Function::power)
    return step.exponent < 0 || step.exponent != std::floor(step.exponent);
  return contains(with_partial_domain, step.function);
}

/// Whether an inequality reads an output of the network that may be undefined.
bool compares_doubtful_output(const problem::Ansatz& ansatz) {
  const auto compares_output = [](Expr node) { return is_inequality(node) && node.has(uses::output); };
  if (!ansatz.graph || std::ranges::none_of(nodes_of(ansatz.components), compares_output))
    return false;
  return may_be_undefined(ansatz.inputs) || std::ranges::any_of(ansatz.graph->steps, is_partial_function);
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

/// Whether a network's function is continuous wherever it is defined.
bool is_continuous(Function function) {
  switch (function) {
  case Function::tanh:
  case Function::sigmoid:
  case Function::softplus:
  case Function::sin:
  case Function::cos:
  case Function::sinh:
  case Function::cosh:
  case Function::asin:
  case Function::acos:
  case Function::atan:
  case Function::asinh:
  case Function::acosh:
  case Function::atanh:
  case Function::exp:
  case Function::log:
  case Function::erf:
  case Function::power: return true;
  case Function::positive:
  case Function::not_negative:
  case Function::is_nan:
  case Function::floor:
  case Function::round: break;
  }
  return false;
}

/// The value of element `i` of step `index` wherever element `i` of step `test` is zero. Empty if that alone
/// is not seen to fix it.
///
/// ASSUMED: values that are equal as computed here, in doubles, are equal. For ReLU, ELU and abs nothing is
/// rounded.
std::optional<double> value_where_zero(const network::Graph& graph, int index, int test, int i) {
  if (index == test)
    return 0;
  // If the test is w x + b with w = 1 or -1, then x = -b w, exactly.
  const Step& test_step = graph.steps[test];
  if (test_step.kind == Step::Kind::affine && test_step.sources[0] == index &&
      std::abs(test_step.weights[i]) == 1)
    return -test_step.bias[i] * test_step.weights[i];

  const Step& step = graph.steps[index];
  switch (step.kind) {
  case Step::Kind::gather:
    if (step.operands[i].step < 0)
      return step.operands[i].constant;
    break;
  case Step::Kind::affine:
    if (const std::optional<double> x = value_where_zero(graph, step.sources[0], test, i))
      return step.weights[i] * *x + step.bias[i];
    break;
  case Step::Kind::apply:
    if (const std::optional<double> x = value_where_zero(graph, step.sources[0], test, i))
      return network::value_of(step.function, *x, step.exponent);
    break;
  case Step::Kind::input:
  case Step::Kind::dense:
  case Step::Kind::add:
  case Step::Kind::subtract:
  case Step::Kind::multiply:
  case Step::Kind::choose: break;
  }
  return std::nullopt;
}

/// Whether the two branches of a choice agree wherever its test is zero. A continuous test can change sign
/// only there.
bool branches_agree(const network::Graph& graph, const Step& choice) {
  const int test = choice.sources[0];
  // In min and max, the test is the difference of the branches.
  const Step& test_step = graph.steps[test];
  if (test_step.kind == Step::Kind::subtract &&
      std::ranges::is_permutation(test_step.sources, std::array{choice.sources[1], choice.sources[2]}))
    return true;
  for (int i = 0; i < choice.width; ++i) {
    const std::optional<double> yes = value_where_zero(graph, choice.sources[1], test, i);
    if (!yes || yes != value_where_zero(graph, choice.sources[2], test, i))
      return false;
  }
  return true;
}

/// Whether a step is continuous if all earlier ones are. If that holds for each, the network is, by
/// induction.
bool is_continuous(const network::Graph& graph, const Step& step) {
  switch (step.kind) {
  case Step::Kind::input:
  case Step::Kind::dense:
  case Step::Kind::affine:
  case Step::Kind::gather:
  case Step::Kind::add:
  case Step::Kind::subtract:
  case Step::Kind::multiply: return true;
  case Step::Kind::apply: return is_continuous(step.function);
  case Step::Kind::choose: return branches_agree(graph, step);
  }
  return false;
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
//     near a point p, only the differences that vanish at p can have another sign than at p.
//  3. For each such difference, changing its sign alone does not change the branch's value at p, whatever the
//     other signs.
// Any branch that occurs near p is reached from that of p by changing such signs one at a time. So all those
// branches have one value at p. They are finitely many and continuous, so the expression is continuous at p.
bool is_continuous(Expr expression) {
  // Comparisons test a point just inside the cell. Here that must be the same symbol as the coordinate
  // itself.
  const Expr root = with_positions(expanded(expression), Symbol::Kind::coordinate);
  return std::ranges::all_of(nodes_of({root}), [&](Expr node) {
    switch (jump_of(node.op())) {
    case Jump::none: return true;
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

bool is_continuous(const problem::Ansatz& ansatz) {
  // A field may be made of derivatives of the network's outputs, as a velocity is of a stream function. Those
  // jump at a kink.
  const bool uses_derivatives = problem::derivatives_needed(ansatz.components).size() > 1;
  if ((ansatz.has_branches() && uses_derivatives) || compares_doubtful_output(ansatz))
    return false;
  Exprs transforms = ansatz.components;
  append(transforms, ansatz.inputs);
  if (!std::ranges::all_of(transforms, [](Expr transform) { return is_continuous(transform); }))
    return false;
  return !ansatz.graph || std::ranges::all_of(ansatz.graph->steps, [&](const Step& step) {
    return is_continuous(*ansatz.graph, step);
  });
}

} // namespace pinncheck::enclosure
