#include "problem/learned_fields.h"

#include "expression/given_function.h"
#include "problem/materials.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

/// One output of the network, as a function of the variables that the user knows.
std::shared_ptr<const GivenFunction> output_function(const Ansatz& ansatz, const Variables& variables,
                                                     int output) {
  std::map<Partial, Formula> formulas;
  for (const Partial& by_arguments :
       partials_up_to(variables.size() - variables.first_named(), network::highest_order)) {
    Partial partial = by_arguments;
    for (int& variable : partial)
      variable += variables.first_named();
    formulas.try_emplace(by_arguments, ansatz, Exprs{Expr(Symbol{Symbol::Kind::output, output, partial})});
  }
  const auto values = [formulas, variables](const Partial& partial, const std::vector<Point>& arguments) {
    if (!formulas.contains(partial))
      throw ComputationError("the field of --learned would have to be differentiated more than four times, "
                             "which is not supported.");
    mesh::MappedPoints points{.dim = variables.space, .x = std::vector<Point>(arguments.size())};
    for (int q = 0; q < points.size(); ++q) {
      std::copy_n(arguments[q].begin(), variables.named_axes(), points.x[q].begin());
      if (variables.has_time)
        points.times.push_back(arguments[q][variables.named_axes()]);
    }
    points.inside = points.x;
    const Table found = formulas.at(partial)(points);
    return std::vector(found[0], found[1]);
  };
  return std::make_shared<const GivenFunction>(GivenFunction{fmt::format("out[{}]", output), values});
}

} // namespace

Tensor learned_field(const Problem& problem, const Ansatz& ansatz, const std::string& name) {
  const auto refuse = [&](const std::string& reason) {
    throw InputError(fmt::format("--learned {}: {}", name, reason));
  };
  if (!ansatz.direct_quantities.contains(name))
    refuse(
        fmt::format("the network has no such output. Put {0} in [define], and add it under [network], as in "
                    "outputs = {{ {0} = \"out[1]\" }}.",
                    name));
  Tensor value = Scope(problem.vocabulary).definition(name);
  if (any_has(value.entries, uses::field))
    refuse(
        "this definition depends on the fields. Only a coefficient or a load can be taken from the network.");
  const Variables& variables = problem.variables();
  Exprs arguments;
  for (int variable = variables.first_named(); variable < variables.size(); ++variable)
    arguments.push_back(independent_variable(variables, variable));
  if (arguments.size() > Point().size() || any_has(ansatz.inputs, uses::region))
    refuse("this option needs a problem with at most three variables, space and time together, and no "
           "region(...) in [network] inputs.");

  std::map<int, std::shared_ptr<const GivenFunction>> functions;
  const auto as_given = [&](Symbol symbol) {
    if (symbol.kind != Symbol::Kind::output)
      return Expr(symbol);
    if (!functions.contains(symbol.index))
      functions[symbol.index] = output_function(ansatz, variables, symbol.index);
    for (int& variable : symbol.partial)
      variable -= variables.first_named();
    return Expr::given(functions.at(symbol.index), arguments, symbol.partial);
  };
  value.entries.clear();
  for (const Expr& entry : ansatz.direct_quantities.at(name))
    value.entries.push_back(substitute(as_typed(ansatz.substituted(entry), problem.vocabulary), as_given));
  return value;
}

} // namespace pinncheck::problem
