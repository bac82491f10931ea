#include "enclosure/inlined_quotients.h"

#include "enclosure/unproven.h"
#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::enclosure {
namespace {

using Kind = network::Step::Kind;

/// Steers only. A distance function has a term for each side of a polygon; a hidden layer is wider, or has a
/// dense matrix before it.
constexpr int max_narrow_width = 12;

bool is_singular_power(double exponent) {
  return exponent < 0 || std::fmod(exponent, 1) != 0;
}

bool is_singular(const network::Step& step) {
  return step.kind == Kind::apply && step.function == network::Function::power &&
         is_singular_power(step.exponent);
}

/// Throws Unproven for a function that formulas lack.
Expr applied(const network::Step& step, Expr x) {
  using network::Function;
  static const std::map<Function, Op> operations{
      {Function::tanh, Op::tanh}, {Function::sin, Op::sin},   {Function::cos, Op::cos},
      {Function::sinh, Op::sinh}, {Function::cosh, Op::cosh}, {Function::atan, Op::atan},
      {Function::exp, Op::exp},   {Function::log, Op::log},   {Function::erf, Op::erf}};
  if (step.function == Function::power)
    return power(x, step.exponent);
  if (step.function == Function::positive || step.function == Function::not_negative)
    return Expr::make(step.function == Function::positive ? Op::less : Op::less_equal, {0.0, x});
  if (!operations.contains(step.function))
    throw Unproven("formulas lack a function of the network");
  return call(operations.at(step.function), x);
}

class Inliner {
public:
  explicit Inliner(const problem::Ansatz& ansatz)
      : ansatz_(ansatz), steps_(ansatz.graph->steps), is_inlined_(steps_.size()) {
    // Whether all steps up to one are narrow, and whether it follows a quotient of such steps.
    std::vector<bool> is_narrow;
    for (int k = 0; k < count(steps_); ++k) {
      const std::vector<int>& sources = steps_[k].sources;
      is_narrow.push_back(steps_[k].width <= max_narrow_width &&
                          std::ranges::all_of(sources, [&](int source) { return is_narrow[source]; }));
      is_inlined_[k] = (is_narrow[k] && is_singular(steps_[k])) ||
                       std::ranges::any_of(sources, [&](int source) { return is_inlined_[source]; });
    }
    if (!is_inlined_.back())
      return;
    // What the quotients are made of must be seen too, and so must the numerators: all narrow steps that
    // follow no activation of a dense layer.
    std::vector<bool> is_elementary;
    for (const network::Step& step : steps_) {
      const bool is_hidden_layer = step.kind == Kind::apply && step.function != network::Function::power &&
                                   steps_[step.sources[0]].kind == Kind::dense;
      is_elementary.push_back(!is_hidden_layer && std::ranges::all_of(step.sources, [&](int source) {
        return is_elementary[source];
      }));
    }
    for (int k = 0; k < count(steps_); ++k)
      is_inlined_[k] = is_inlined_[k] || (is_narrow[k] && is_elementary[k]);
  }

  problem::Ansatz run() {
    const int last = count(steps_) - 1;
    if (!is_inlined_[last])
      return ansatz_;
    const auto with_tail = [&](Expr formula) {
      return substitute(formula, [&](const Symbol& symbol) {
        return symbol.kind == Symbol::Kind::output
                   ? total_derivative(element(last, symbol.index), symbol.partial)
                   : Expr(symbol);
      });
    };
    problem::Ansatz result = ansatz_;
    result.direct_quantities.clear();
    std::ranges::transform(result.components, result.components.begin(), with_tail);
    if (outputs_.operands.empty())
      return result;
    network::Graph head = *ansatz_.graph;
    outputs_.width = count(outputs_.operands);
    head.steps.push_back(outputs_);
    result.graph = std::make_shared<const network::Graph>(network::pruned(head, last + 1));
    return result;
  }

private:
  Expr element(int step, int index) {
    if (!elements_.contains({step, index}))
      elements_.emplace(std::pair(step, index),
                        is_inlined_[step] ? formula_of(steps_[step], index) : new_output(step, index));
    return elements_.at({step, index});
  }

  Expr new_output(int step, int index) {
    outputs_.operands.push_back({.step = step, .index = index});
    if (!contains(outputs_.sources, step))
      outputs_.sources.push_back(step);
    return Expr(Symbol{Symbol::Kind::output, count(outputs_.operands) - 1});
  }

  Expr formula_of(const network::Step& step, int i) {
    if (step.width > max_narrow_width)
      throw Unproven("a quotient feeds a wide layer");
    const auto source = [&](int k) { return element(step.sources[k], i); };
    switch (step.kind) {
    case Kind::input: return ansatz_.inputs[i];
    case Kind::affine: return step.weights[i] * source(0) + step.bias[i];
    case Kind::gather:
      return step.operands[i].is_constant() ? step.operands[i].constant
                                            : element(step.operands[i].step, step.operands[i].index);
    case Kind::apply: return applied(step, source(0));
    case Kind::add: return source(0) + source(1);
    case Kind::subtract: return source(0) - source(1);
    case Kind::multiply: return source(0) * source(1);
    case Kind::choose: return select(Expr::make(Op::less, {0.0, source(0)}), source(1), source(2));
    case Kind::dense: break;
    }
    const int n = steps_[step.sources[0]].width;
    Expr sum = step.bias[i];
    for (int j = 0; j < n; ++j)
      sum = sum + step.weights[i * n + j] * element(step.sources[0], j);
    return sum;
  }

  const problem::Ansatz& ansatz_;
  const std::vector<network::Step>& steps_;
  std::vector<bool> is_inlined_;
  /// By step and index.
  std::map<std::pair<int, int>, Expr> elements_;
  /// What the formulas need of the steps that stay in the graph.
  network::Step outputs_{.kind = Kind::gather};
};

} // namespace

problem::Ansatz with_inlined_quotients(const problem::Ansatz& ansatz) {
  if (!ansatz.graph)
    return ansatz;
  try {
    return Inliner(ansatz).run();
  } catch (const Unproven&) {
    return ansatz;
  }
}

bool has_quotients(const problem::Ansatz& ansatz) {
  const auto divides = [](const Expr& node) {
    const Exprs& arguments = node.arguments();
    return node.op() == Op::sqrt || (node.op() == Op::divide && !arguments[1].is_constant()) ||
           (node.op() == Op::power && arguments[1].is_constant() && is_singular_power(arguments[1].value()));
  };
  return std::ranges::any_of(nodes_of(ansatz.formulas()), divides) ||
         (ansatz.graph && std::ranges::any_of(ansatz.graph->steps, is_singular));
}

} // namespace pinncheck::enclosure
