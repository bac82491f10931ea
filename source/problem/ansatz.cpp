#include "problem/ansatz.h"

#include "expression/calculus.h"
#include "problem/one_sided_limits.h"
#include "problem/time.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

Exprs read_inputs(const Problem& problem, const network::Network& network) {
  Exprs inputs = network_inputs(problem);
  const std::vector<SourceText>& sources = problem.file.network.inputs;
  if (count(inputs) != network.graph->inputs())
    throw InputError(
        fmt::format("{}: the network takes {}, but {} gives it {}. List them in order under [network], "
                    "as in inputs = [\"x\", \"y\", \"k\"].",
                    network.source, counted(network.graph->inputs(), "input"),
                    sources.empty() ? problem.file.path.string() : sources[0].place, inputs.size()));
  return inputs;
}

Exprs read_output(Scope& scope, const NamedText& entry, const std::vector<int>& shape) {
  Exprs entries =
      read_tensor(scope, entry.source, shape, uses::field | uses::normal, "the output " + entry.name);
  // The equations and the norms differentiate the formula further.
  constexpr int max_order = network::highest_order - max_quantity_order;
  for (const Symbol& symbol : symbols_of(entries, Symbol::Kind::output))
    if (count(symbol.partial) > max_order)
      fail_in(entry.source, "an output may use derivatives of 'out' up to order two.");
  return entries;
}

/// The formulas of a field that [network] outputs does not list: the outputs with the numbers of its
/// components.
Exprs default_outputs(const Problem& problem, const network::Network& network, const Field& unknown) {
  const int n_outputs = network.graph->outputs();
  // Without any such table, spare outputs are more likely a mistake than meant.
  const bool has_table = !problem.file.network.outputs.empty();
  const bool fits = has_table ? n_outputs >= unknown.first + unknown.size : n_outputs == problem.components();
  if (!fits)
    throw InputError(
        fmt::format("{}: the network has {}, but the fields of {} have {}. Say under [network] which "
                    "is which, as in outputs = {{ {} = \"{}\" }}.",
                    network.source, counted(n_outputs, "output"), problem.file.path.string(),
                    counted(problem.components(), "component"), unknown.name,
                    unknown.is_vector ? "[out[0], out[1]]" : "out[0]"));
  Exprs outputs;
  for (int k = 0; k < unknown.size; ++k)
    outputs.emplace_back(Symbol{Symbol::Kind::output, unknown.first + k});
  return outputs;
}

/// Throws an InputError if a residual needs more derivatives than a network has.
void check_order(const SourceText& source, const Exprs& residuals, const Ansatz& ansatz) {
  for (const Symbol& in_field : field_symbols(residuals))
    for (const Symbol& in_output : symbols_of({ansatz.components[in_field.index]}, Symbol::Kind::output))
      if (count(in_field.partial) + count(in_output.partial) > network::highest_order)
        fail_in(source,
                "this needs a derivative of the network of order above four, in space and time together, "
                "which is not supported.");
}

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
  return substitute(expanded(expression), [&](const Symbol& symbol) {
    // A negative index is a placeholder that the caller binds.
    if (symbol.kind != Symbol::Kind::field || symbol.index < 0)
      return Expr(symbol);
    const Symbol plain = as_time_derivative(symbol, count(components), dim);
    return total_derivative(components[plain.index], plain.partial);
  });
}

Exprs Ansatz::entries_of(const Quantity& quantity) const {
  const auto found = direct_quantities.find(quantity.name);
  return found == direct_quantities.end() ? quantity.entries : found->second;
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
    sentences.push_back(fmt::format("The residuals take {0} from its definition in the fields, not from the "
                                    "network's own {0}. Only the error of {0} in verify judges that.",
                                    quantity));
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

Exprs network_inputs(const Problem& problem) {
  Exprs inputs;
  if (problem.file.network.inputs.empty())
    for (int variable = problem.variables().first_named(); variable < problem.variables().size(); ++variable)
      inputs.push_back(independent_variable(problem.variables(), variable));
  // An entry of any shape gives as many inputs as it has components.
  Scope scope(problem.vocabulary);
  for (const SourceText& source : problem.file.network.inputs)
    append(inputs, read_tensor(scope, source, scope.expression(source).shape, uses::field | uses::normal,
                               "an input"));
  return inputs;
}

Ansatz network_ansatz(const Problem& problem, const network::Network& network) {
  Ansatz ansatz{.dim = problem.dim(),
                .graph = network.graph,
                .inputs = read_inputs(problem, network),
                .name = network.source,
                .has_time = problem.variables().has_time};
  Vocabulary vocabulary = problem.vocabulary;
  vocabulary.network_outputs = network.graph->outputs();
  Scope scope(vocabulary);
  const std::vector<NamedText>& outputs = problem.file.network.outputs;
  for (const Field& unknown : problem.fields()) {
    if (const NamedText* entry = find_named(outputs, unknown.name))
      append(ansatz.components, read_output(scope, *entry, unknown.shape()));
    else
      append(ansatz.components, default_outputs(problem, network, unknown));
  }
  for (const NamedText& entry : outputs)
    if (vocabulary.definitions.contains(entry.name))
      ansatz.direct_quantities[entry.name] = read_output(scope, entry, scope.definition(entry.name).shape);
  for (const Equation& equation : problem.equations)
    check_order(equation.source, equation.residual, ansatz);
  for (const Condition& condition : problem.conditions.all)
    check_order(condition.source, condition.residual, ansatz);
  for (const PointCondition& point : problem.conditions.at_points)
    check_order(point.condition.source, point.condition.residual, ansatz);
  return ansatz;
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
