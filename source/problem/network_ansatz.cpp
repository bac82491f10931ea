// Applies a problem's [network] table to a network: the functions of ansatz.h that read texts.

#include "problem/ansatz.h"

#include "expression/calculus.h"
#include "problem/own_outputs.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

/// Empty `sources` stand for the variables.
Exprs inputs_from(const std::vector<SourceText>& sources, const Problem& problem) {
  Exprs inputs;
  if (sources.empty())
    for (int variable = problem.variables().first_named(); variable < problem.variables().size(); ++variable)
      inputs.push_back(independent_variable(problem.variables(), variable));
  // An entry of any shape gives as many inputs as it has components.
  Scope scope(problem.vocabulary);
  for (const SourceText& source : sources)
    append(inputs, read_tensor(scope, source, scope.expression(source).shape, uses::field | uses::normal,
                               "an input"));
  return inputs;
}

/// A single network is the one part "out".
std::vector<network::Network::Part> parts_of(const network::Network& network, const ProblemFile& file) {
  if (!network.parts.empty())
    return network.parts;
  if (!file.network.parts.empty())
    throw InputError(fmt::format("{}: [network] parts describes a model of several networks, but {} is one "
                                 "network. Remove 'parts' to train or check it.",
                                 file.network.parts[0].place, network.source));
  return {{"out", network.source, network.graph->inputs(), network.graph->outputs()}};
}

Exprs read_inputs(const Problem& problem, const network::Network::Part& part) {
  const NetworkTable& table = problem.file.network;
  const auto entry = std::ranges::find(table.parts, part.name, &NetworkPart::name);
  const std::vector<SourceText>& sources =
      entry == table.parts.end() || entry->inputs.empty() ? table.inputs : entry->inputs;
  Exprs inputs = inputs_from(sources, problem);
  if (count(inputs) != part.n_inputs)
    throw InputError(
        fmt::format("{}: the network takes {}, but {} gives it {}. List them in order under [network], "
                    "as in inputs = [\"x\", \"y\", \"k\"].",
                    part.source, counted(part.n_inputs, "input"),
                    sources.empty() ? problem.file.path.string() : sources[0].place, inputs.size()));
  return inputs;
}

/// The problem's, with a vector of outputs under the name of each part.
Vocabulary with_outputs(const Problem& problem, const std::vector<network::Network::Part>& parts) {
  Vocabulary vocabulary = problem.vocabulary;
  for (const NetworkPart& part : problem.file.network.parts) {
    const bool may_be_taken = find_named(problem.file.network.outputs, part.name) != nullptr;
    std::optional<std::string> reason = why_name_is_taken(part.name, vocabulary);
    if (!reason && vocabulary.definitions.contains(part.name))
      reason = "it is a definition";
    if (reason && !may_be_taken)
      throw InputError(fmt::format("{}: the name '{}' cannot be used: {}. Choose another.", part.place,
                                   part.name, *reason));
  }
  int n_outputs = 0;
  for (const network::Network::Part& part : parts) {
    Exprs outputs;
    for (int k = 0; k < part.n_outputs; ++k)
      outputs.emplace_back(Symbol{Symbol::Kind::output, n_outputs++});
    vocabulary.values[part.name] = vector_of(outputs);
  }
  return vocabulary;
}

/// Throws an InputError for one of several networks that gives nothing.
void check_parts_are_used(const network::Network& network, const ProblemFile& file) {
  std::set<std::string> names;
  for (const NamedText& output : file.network.outputs)
    for (const Term& term : parse_expression(output.source))
      names.insert(term.text);
  for (const NamedText& unknown : file.fields)
    if (find_named(file.network.outputs, unknown.name) == nullptr)
      names.insert("out");
  for (const network::Network::Part& part : network.parts)
    if (!names.contains(part.name))
      throw InputError(fmt::format(
          "{}: [network] outputs does not use this network, which is '{}' there. Use it, or leave it out.",
          part.source, part.name));
}

void check_scalars_are_set(const ProblemFile& file, const network::Network& network) {
  for (const NamedText& scalar : file.network.scalars)
    if (network.scalars.contains(scalar.source.text) && !file.overridden.contains(scalar.name))
      fail_in(
          scalar.source,
          fmt::format(
              "the problem does not have this learned value yet. Give {0} the value {1}, or "
              "the true one: with --set, with set= for a Reference in Python, or with Problem::with in C++.",
              scalar.name, network.scalars.at(scalar.source.text)));
}

Exprs checked_output(const NamedText& entry, const Exprs& entries) {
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
  if (!network.parts.empty() && network.parts[0].name != "out")
    throw InputError(
        fmt::format("{0}: no part gives {1}. Name one of the [network] parts {1}, or write under [network] "
                    "which output is {1}, as in outputs = {{ {1} = \"{2}[0]\" }}.",
                    problem.file.network.parts[0].place, unknown.name, network.parts[0].name));
  const int n_outputs = network.parts.empty() ? network.graph->outputs() : network.parts[0].n_outputs;
  // Without any such table, spare outputs are more likely a mistake than meant.
  const bool has_table = !problem.file.network.outputs.empty();
  const bool fits = has_table ? n_outputs >= unknown.first + unknown.size : n_outputs == problem.components();
  if (!fits)
    throw InputError(
        fmt::format("{}: the network has {}, but the fields of {} have {}. Say under [network] which "
                    "is which, as in outputs = {{ {} = \"{}\" }}.",
                    network.source, counted(n_outputs, "output"), problem.file.path.string(),
                    counted(problem.components(), "component"), unknown.name,
                    unknown.size > 1 ? "[out[0], out[1]]" : "out[0]"));
  Exprs outputs;
  for (int k = 0; k < unknown.size; ++k)
    outputs.emplace_back(Symbol{Symbol::Kind::output, unknown.first + k});
  return outputs;
}

/// Throws an InputError if a residual needs more derivatives than a network has.
void check_order(const SourceText& source, const Exprs& residuals, const Ansatz& ansatz) {
  Exprs differentiated;
  for (const Symbol& symbol : field_symbols(residuals))
    differentiated.push_back(ansatz.substituted(Expr(symbol)));
  for (const Symbol& symbol : symbols_of(residuals, Symbol::Kind::output))
    differentiated.push_back(ansatz.substituted(Expr(symbol)));
  for (const Symbol& symbol : symbols_of(differentiated, Symbol::Kind::output))
    if (count(symbol.partial) > network::highest_order)
      fail_in(source,
              "this needs a derivative of the network of order above four, in space and time together, "
              "which is not supported.");
}

} // namespace

Exprs network_inputs(const Problem& problem) {
  return inputs_from(problem.file.network.inputs, problem);
}

Ansatz network_ansatz(const Problem& problem, const network::Network& network) {
  check_scalars_are_set(problem.file, network);
  Ansatz ansatz{.dim = problem.dim(),
                .graph = network.graph,
                .name = network.source,
                .has_time = problem.variables().has_time};
  const std::vector<network::Network::Part> parts = parts_of(network, problem.file);
  for (const network::Network::Part& part : parts)
    append(ansatz.inputs, read_inputs(problem, part));
  Scope plain(problem.vocabulary);
  Scope scope(with_outputs(problem, parts));
  const std::vector<NamedText>& outputs = problem.file.network.outputs;
  for (const Field& unknown : problem.fields()) {
    if (const NamedText* entry = find_named(outputs, unknown.name))
      append(ansatz.components, checked_output(*entry, read_components(scope, entry->source, unknown,
                                                                       "the output " + entry->name)));
    else
      append(ansatz.components, default_outputs(problem, network, unknown));
  }
  for (const NamedText& entry : outputs)
    if (is_own_output(entry, problem.file))
      ansatz.direct_quantities[entry.name] =
          checked_output(entry, read_tensor(scope, entry.source, plain.definition(entry.name).shape,
                                            uses::field | uses::normal, "the output " + entry.name));
  check_parts_are_used(network, problem.file);
  for (const Equation& equation : problem.equations) {
    check_order(equation.source, equation.residual, ansatz);
    check_order(equation.source, equation.own_residual, ansatz);
  }
  for (const Condition& condition : problem.conditions.all) {
    check_order(condition.source, condition.residual, ansatz);
    check_order(condition.source, condition.own_residual, ansatz);
  }
  for (const PointCondition& point : problem.conditions.at_points)
    check_order(point.condition.source, point.condition.residual, ansatz);
  return ansatz;
}

} // namespace pinncheck::problem
