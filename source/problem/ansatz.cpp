#include "problem/ansatz.h"

#include "expression/calculus.h"
#include "problem/one_sided_limits.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

#include <set>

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
  for (const Symbol& symbol : symbols_of(entries, Symbol::Kind::output))
    if (count(symbol.partial) > network::highest_order - 2)
      fail_in(entry.source, "an output may use derivatives of 'out' up to order two.");
  return entries;
}

/// Whether a node is linear in those of its arguments that `varies`, with factors that do not vary.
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

/// Whether `expressions` depend on the `second` derivatives of each output through their sum alone.
///
/// A linear function does so exactly if its derivatives by the summands are equal. Equal derivatives say
/// nothing of a function that may jump: those of `u_xx > 0` are all zero. So the test is also made of each
/// argument of each nonlinear operation. By induction from the leaves, every such operation then is a
/// function of the sums, and each expression is linear in those functions and in the sums.
bool depends_on_sum_alone(const Exprs& expressions, const std::vector<std::pair<Partial, double>>& second) {
  std::vector<Symbol> symbols;
  std::set<int> varying;
  const auto varies = [&](Expr node) { return varying.contains(node.id()); };
  Exprs to_test = expressions;
  for (const Expr node : nodes_of(expressions)) {
    const Symbol& symbol = node.symbol();
    if (node.op() == Op::symbol && symbol.kind == Symbol::Kind::output && symbol.partial.size() == 2) {
      symbols.push_back(symbol);
      varying.insert(node.id());
    } else if (std::any_of(node.arguments().begin(), node.arguments().end(), varies)) {
      varying.insert(node.id());
      if (!is_linear_in(node, varies))
        append(to_test, node.arguments());
    }
  }
  for (const Expr expression : to_test)
    for (const Symbol& symbol : symbols)
      for (const auto& other : second)
        if (derivative(expression, Expr(symbol)) !=
            derivative(expression, Expr(Symbol{symbol.kind, symbol.index, other.first})))
          return false;
  return true;
}

} // namespace

Exprs all_components(int components) {
  Exprs entries;
  for (int c = 0; c < components; ++c)
    entries.push_back(field(c));
  return entries;
}

Expr Ansatz::substituted(Expr expression) const {
  return substitute(expanded(expression), [&](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::field && symbol.index >= 0
               ? spatial_derivative(components[symbol.index], symbol.partial)
               : Expr(symbol);
  });
}

Exprs Ansatz::entries_of(const Quantity& quantity) const {
  const auto found = direct_quantities.find(quantity.name);
  return found == direct_quantities.end() ? quantity.entries : found->second;
}

Exprs Ansatz::input_rows(const network::DerivativeSet& channels) const {
  Exprs rows;
  for (const Expr input : inputs) {
    for (const Partial& partial : channels.partials)
      rows.push_back(spatial_derivative(input, partial));
    if (!channels.combined.empty())
      rows.emplace_back();
    for (const auto& [partial, weight] : channels.combined)
      rows.back() = rows.back() + weight * spatial_derivative(input, partial);
  }
  return rows;
}

network::DerivativeSet derivatives_needed(const Exprs& expressions) {
  std::vector<Partial> wanted;
  for (const Symbol& symbol : symbols_of(expressions, Symbol::Kind::output))
    wanted.push_back(symbol.partial);
  return network::DerivativeSet::holding(wanted);
}

network::DerivativeSet smallest_derivative_set(Exprs& expressions) {
  network::DerivativeSet plain = derivatives_needed(expressions);
  std::vector<Partial> lower;
  std::vector<std::pair<Partial, double>> second;
  for (const Partial& partial : plain.partials)
    if (partial.size() < 2)
      lower.push_back(partial);
    else
      second.emplace_back(partial, 1);
  if (plain.order() != 2 || second.size() < 2 || !depends_on_sum_alone(expressions, second))
    return plain;
  for (Expr& expression : expressions)
    expression = substitute(expression, [&](const Symbol& symbol) {
      return symbol.kind == Symbol::Kind::output && symbol.partial.size() == 2 &&
                     symbol.partial != second[0].first
                 ? Expr(0.0)
                 : Expr(symbol);
    });
  return network::DerivativeSet::holding(lower, second);
}

Exprs network_inputs(const Problem& problem) {
  Exprs inputs;
  Scope scope(problem.vocabulary);
  const std::vector<SourceText>& sources = problem.file.network.inputs;
  for (const SourceText& source : sources)
    append(inputs, read_tensor(scope, source, scope.expression(source).shape, uses::field | uses::normal,
                               "an input"));
  for (int axis = 0; axis < problem.dim() && sources.empty(); ++axis)
    inputs.push_back(coordinate(axis));
  return inputs;
}

std::vector<std::string> Ansatz::notes() const {
  std::vector<std::string> all;
  for (const auto& entry : direct_quantities)
    all.push_back(fmt::format("The residuals take {0} from its definition in the fields, not from the "
                              "network's own {0}. Only the error of {0} in verify judges that.",
                              entry.first));
  return all;
}

bool Ansatz::has_branches() const {
  constexpr unsigned piecewise = uses::branch | uses::region;
  return any_has(components, piecewise) || any_has(inputs, piecewise) ||
         (graph && network::has_branches(*graph));
}

Ansatz network_ansatz(const Problem& problem, const network::Network& network) {
  Ansatz ansatz{problem.dim(), {}, network.graph, read_inputs(problem, network), {}, network.source};
  Vocabulary vocabulary = problem.vocabulary;
  const int outputs = vocabulary.network_outputs = network.graph->outputs();
  Scope scope(vocabulary);
  const std::vector<NamedText>& given = problem.file.network.outputs;
  for (const Field& f : problem.fields()) {
    if (const NamedText* entry = find_named(given, f.name)) {
      append(ansatz.components, read_output(scope, *entry, f.shape()));
      continue;
    }
    if (given.empty() ? outputs != problem.components() : outputs < f.first + f.size)
      throw InputError(fmt::format(
          "{}: the network has {}, but the fields of {} have {}. Say under [network] which "
          "is which, as in outputs = {{ {} = \"{}\" }}.",
          network.source, counted(outputs, "output"), problem.file.path.string(),
          counted(problem.components(), "component"), f.name, f.is_vector ? "[out[0], out[1]]" : "out[0]"));
    for (int c = f.first; c < f.first + f.size; ++c)
      ansatz.components.emplace_back(Symbol{Symbol::Kind::output, c});
  }
  for (const NamedText& entry : given)
    if (vocabulary.definitions.contains(entry.name))
      ansatz.direct_quantities[entry.name] = read_output(scope, entry, scope.definition(entry.name).shape);
  return ansatz;
}

Formula::Formula(const Ansatz& ansatz, const Exprs& expressions) {
  Exprs inserted;
  for (const Expr expression : expressions)
    inserted.push_back(ansatz.substituted(expression));
  const network::DerivativeSet channels = smallest_derivative_set(inserted);
  tape_ = Tape(inserted);
  needs_limits_ = !is_entire(inserted);
  if (!any_has(inserted, uses::output))
    return;
  evaluator_.emplace(ansatz.graph, channels);
  inputs_ = Tape(ansatz.input_rows(evaluator_->derivatives()));
  needs_limits_ = needs_limits_ || !is_entire(inputs_.expressions()) || !is_entire(*ansatz.graph);
}

Table Formula::operator()(const mesh::MappedPoints& at) const {
  if (!needs_limits_ || at.normal.empty())
    return values_at(at);
  return limits_on_face(at, [&](const mesh::MappedPoints& points) { return values_at(points); });
}

Table Formula::values_at(const mesh::MappedPoints& at) const {
  if (!evaluator_)
    return evaluate(tape_, at);
  const std::optional<mesh::MappedPoints> moved =
      network::has_branches(evaluator_->graph()) ? clear_of_interfaces(at) : std::nullopt;
  const Table outputs = (*evaluator_)(evaluate(inputs_, moved ? *moved : at));
  const network::DerivativeSet& channels = evaluator_->derivatives();
  return evaluate(tape_, at, [&](const Symbol& symbol, double* row) {
    std::copy_n(outputs[symbol.index * channels.size() + channels.index_of(symbol.partial)], at.size(), row);
  });
}

} // namespace pinncheck::problem
