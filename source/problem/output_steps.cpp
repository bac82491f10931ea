#include "problem/output_steps.h"

#include "expression/steps.h"
#include "support/containers.h"

namespace pinncheck::problem {

Exprs steps_between_networks(const ProblemFile& file, Scope& scope) {
  if (file.network.parts.empty())
    return {};
  const auto names_outputs = [&](const Term& term) {
    return term.kind == Term::Kind::name &&
           (term.text == "out" || std::ranges::count(file.network.parts, term.text, &NetworkPart::name) > 0);
  };
  // The largest parts of the formulas that hold no output. On the stack, one that holds any is empty.
  Exprs known;
  for (const NamedText& output : file.network.outputs) {
    std::vector<std::optional<Tensor>> stack;
    for (const Term& term : parse_expression(output.source)) {
      std::vector<Tensor> operands;
      for (int k = count(stack) - term.operands; k < count(stack); ++k)
        if (const std::optional<Tensor>& operand = stack[k])
          operands.push_back(*operand);
      stack.resize(stack.size() - term.operands);
      if (count(operands) == term.operands && !names_outputs(term)) {
        stack.emplace_back(scope.value_of_term(output.source, term, operands));
        continue;
      }
      stack.emplace_back();
      for (const Tensor& operand : operands)
        append(known, operand.entries);
    }
  }
  return steps_in(known);
}

} // namespace pinncheck::problem
