#include "problem/own_outputs.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "problem/point_loads.h"

namespace pinncheck::problem {

bool is_own_output(const NamedText& output, const ProblemFile& file) {
  return find_named(file.definitions, output.name) != nullptr && !file.learned_fields.contains(output.name);
}

Scope own_scope(const ProblemFile& file, Scope& scope) {
  std::map<std::string, Tensor> outputs;
  for (const NamedText& output : file.network.outputs)
    if (is_own_output(output, file))
      outputs[output.name] = scope.definition(output.name);
  Vocabulary vocabulary = scope.vocabulary();
  int n_placeholders = 0;
  for (auto& [name, value] : outputs) {
    for (Expr& entry : value.entries)
      entry = Expr(Symbol{Symbol::Kind::output, placeholder_index(n_placeholders++)});
    vocabulary.values[name] = value;
  }
  return Scope(vocabulary);
}

Exprs own_entries(const Scope& own, const Tensor& value) {
  if (!any_has(value.entries, uses::output))
    return {};
  Exprs entries;
  for (const Expr& entry : value.entries)
    entries.push_back(replaced(expanded(without_point_loads(entry)), own.vocabulary().cellwise));
  return entries;
}

} // namespace pinncheck::problem
