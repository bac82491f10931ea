#include "problem/ansatz.h"

#include "expression/calculus.h"
#include "network/external.h"
#include "problem/one_sided_limits.h"
#include "problem/time.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

bool is_second_derivative_of_output(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::output && symbol.partial.size() == 2;
}

/// Whether a node is linear in those of its arguments for which `varies` holds, with factors that do not
/// vary.
bool is_linear_in(Expr node, const std::function<bool(Expr)>& varies) {
  const Exprs& arguments = node.arguments();
  switch (node.op()) {
  case Op::add:
  case Op::subtract:
  case Op::negate: return true;
  case Op::multiply: return !varies(arguments[0]) || !varies(arguments[1]);
  case Op::divide: return !varies(arguments[1]);
  case Op::select: return !varies(arguments[0]);
  default: return false;
  }
}

/// Whether `expressions` depend on the second derivatives `summands` of each output through their sum alone.
///
/// A linear function does so exactly if its derivatives by the summands are equal. Equal derivatives say
/// nothing of a function that may jump: those of `u_xx > 0` are all zero. So the test is also made of each
/// argument of each nonlinear operation. By induction from the symbols up, every such operation then is a
/// function of the sums, and each expression is linear in those functions and in the sums.
bool depends_on_sum_alone(const Exprs& expressions, const std::vector<Partial>& summands) {
  std::vector<Symbol> second_derivatives;
  // The nodes that depend on one of those.
  ExprSet varying;
  const auto varies = [&](Expr node) { return varying.contains(node); };
  Exprs to_test = expressions;
  for (const Expr& node : nodes_of(expressions)) {
    if (node.op() == Op::symbol && is_second_derivative_of_output(node.symbol())) {
      second_derivatives.push_back(node.symbol());
      varying.insert(node);
    } else if (std::ranges::any_of(node.arguments(), varies)) {
      varying.insert(node);
      if (!is_linear_in(node, varies))
        append(to_test, node.arguments());
    }
  }
  for (const Expr& expression : to_test)
    for (const Symbol& symbol : second_derivatives)
      for (const Partial& summand : summands)
        if (derivative(expression, Expr(symbol)) !=
            derivative(expression, Expr(Symbol{symbol.kind, symbol.index, summand})))
          return false;
  return true;
}

} // namespace

Exprs all_components(int n_components) {
  Exprs symbols;
  for (int component = 0; component < n_components; ++component)
    symbols.push_back(field(component));
  return symbols;
}

Expr Ansatz::substituted(Expr expression) const {
  Exprs own_outputs;
  for (const auto& [quantity, entries] : direct_quantities)
    append(own_outputs, entries);
  return substitute(expanded(expression), [&](const Symbol& symbol) {
    if (symbol.kind == Symbol::Kind::output && symbol.index < 0)
      return total_derivative(own_outputs.at(placeholder_index(symbol.index)), symbol.partial);
    // A negative index is a placeholder that the caller binds.
    if (symbol.kind != Symbol::Kind::field || symbol.index < 0)
      return Expr(symbol);
    const Symbol plain = as_time_derivative(symbol, count(components), dim);
    return total_derivative(components[plain.index], plain.partial);
  });
}

Exprs Ansatz::entries_of(const Quantity& quantity) const {
  const auto found = direct_quantities.find(quantity.name);
  if (found != direct_quantities.end())
    return found->second;
  return direct_quantities.empty() || quantity.own_entries.empty() ? quantity.entries : quantity.own_entries;
}

Expr Ansatz::expression_of(const Functional& functional) const {
  return direct_quantities.empty() ? functional.expression
                                   : functional.own_expression.value_or(functional.expression);
}

Exprs Ansatz::input_rows(const network::DerivativeSet& channels) const {
  Exprs rows;
  for (const Expr& input : inputs) {
    for (const Partial& partial : channels.partials)
      rows.push_back(total_derivative(input, partial));
    if (channels.combined.empty())
      continue;
    Expr sum;
    for (const auto& [partial, weight] : channels.combined)
      sum = sum + weight * total_derivative(input, partial);
    rows.push_back(sum);
  }
  return rows;
}

std::vector<std::string> Ansatz::notes() const {
  std::vector<std::string> sentences;
  for (const auto& [quantity, entries] : direct_quantities)
    sentences.push_back(fmt::format(
        "The residuals take {0} from its definition in the fields, not from the network's own {0}. The "
        "command verify also reports the residuals that use the network's own {0}, and the error of {0}.",
        quantity));
  if (graph && graph->external)
    sentences.push_back(
        fmt::format("{} is evaluated by its own framework, since {}. The framework's rounding error is "
                    "included in the uncertainty of the errors, and adds to the residuals.",
                    name, graph->external->reason));
  return sentences;
}

Exprs Ansatz::formulas() const {
  Exprs all = components;
  append(all, inputs);
  for (const auto& [quantity, entries] : direct_quantities)
    append(all, entries);
  return all;
}

bool Ansatz::has_branches() const {
  constexpr unsigned piecewise = uses::branch | uses::region;
  return any_has(components, piecewise) || any_has(inputs, piecewise) ||
         (graph && network::has_branches(*graph));
}

network::DerivativeSet derivatives_needed(const Exprs& expressions) {
  std::vector<Partial> partials;
  for (const Symbol& symbol : symbols_of(expressions, Symbol::Kind::output))
    partials.push_back(symbol.partial);
  return network::DerivativeSet::holding(partials);
}

network::DerivativeSet smallest_derivative_set(Exprs& expressions) {
  network::DerivativeSet separate = derivatives_needed(expressions);
  std::vector<Partial> lower;
  std::vector<Partial> second;
  std::ranges::partition_copy(separate.partials, std::back_inserter(lower), std::back_inserter(second),
                              [](const Partial& partial) { return partial.size() < 2; });
  if (separate.order() != 2 || second.size() < 2 || !depends_on_sum_alone(expressions, second))
    return separate;
  for (Expr& expression : expressions)
    expression = substitute(expression, [&](const Symbol& symbol) {
      const bool is_absorbed = is_second_derivative_of_output(symbol) && symbol.partial != second[0];
      return is_absorbed ? Expr(0.0) : Expr(symbol);
    });
  std::vector<std::pair<Partial, double>> unweighted_sum;
  for (const Partial& partial : second)
    unweighted_sum.emplace_back(partial, 1);
  return network::DerivativeSet::holding(lower, unweighted_sum);
}

Formula::Formula(const Ansatz& ansatz, const Exprs& expressions) {
  Exprs in_outputs;
  for (const Expr& expression : expressions)
    in_outputs.push_back(ansatz.substituted(expression));
  const network::DerivativeSet channels = smallest_derivative_set(in_outputs);
  tape_ = Tape(in_outputs);
  needs_limits_ = !is_entire(in_outputs);
  if (!any_has(in_outputs, uses::output))
    return;
  evaluator_.emplace(ansatz.graph, channels);
  inputs_ = Tape(ansatz.input_rows(evaluator_->derivatives()));
  needs_limits_ = needs_limits_ || !is_entire(inputs_.expressions()) || !is_entire(*ansatz.graph);
}

Table Formula::operator()(const mesh::MappedPoints& points, const std::vector<double>& parameters) const {
  const bool is_on_face = !points.normal.empty();
  if (needs_limits_ && is_on_face)
    return limits_on_face(points,
                          [&](const mesh::MappedPoints& nearby) { return values_at(nearby, parameters); });
  return values_at(points, parameters);
}

Table Formula::values_at(const mesh::MappedPoints& points, const std::vector<double>& parameters) const {
  const auto bind_parameter = [&](const Symbol& symbol, double* row) {
    PINNCHECK_ASSERT(symbol.kind == Symbol::Kind::parameter && symbol.index < count(parameters),
                     "symbol {} of the kind {} has no value", symbol.index, static_cast<int>(symbol.kind));
    std::fill_n(row, points.size(), parameters[symbol.index]);
  };
  if (!evaluator_)
    return evaluate(tape_, points, bind_parameter);
  const std::optional<mesh::MappedPoints> moved =
      network::has_branches(evaluator_->graph()) ? moved_off_interfaces(points) : std::nullopt;
  const Table outputs = (*evaluator_)(evaluate(inputs_, moved ? *moved : points, bind_parameter));
  const network::DerivativeSet& channels = evaluator_->derivatives();
  return evaluate(tape_, points, [&](const Symbol& symbol, double* row) {
    if (symbol.kind == Symbol::Kind::output)
      std::copy_n(outputs[symbol.index * channels.size() + channels.index_of(symbol.partial)], points.size(),
                  row);
    else
      bind_parameter(symbol, row);
  });
}

} // namespace pinncheck::problem
