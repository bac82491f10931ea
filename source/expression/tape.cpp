#include "expression/tape.h"

#include "expression/calculus.h"
#include "support/containers.h"

#include <unordered_map>

namespace pinncheck::inline expression {

Tape::Tape(const Exprs& expressions) {
  std::ranges::transform(expressions, std::back_inserter(expressions_), expanded);
  const Exprs nodes = nodes_of(expressions_);

  // A register is reused once its value has been read for the last time, which keeps a batch within the
  // cache. The results are read at the very end, so their registers are never released.
  std::unordered_map<Expr::Id, int> remaining_reads_by_id;
  for (const Expr& node : nodes)
    for (const Expr& argument : node.arguments())
      ++remaining_reads_by_id[argument.id()];
  for (const Expr& expression : expressions_)
    ++remaining_reads_by_id[expression.id()];

  std::unordered_map<Expr::Id, int> register_by_id;
  std::vector<int> free_registers;
  for (const Expr& node : nodes) {
    if (free_registers.empty())
      free_registers.push_back(n_registers_++);
    // The result takes its register before the arguments release theirs, so it never overwrites one.
    Instruction instruction{.node = node, .op = node.op(), .result_register = free_registers.back()};
    free_registers.pop_back();
    register_by_id[node.id()] = instruction.result_register;
    for (int k = 0; k < count(node.arguments()); ++k) {
      const Expr::Id argument_id = node.arguments()[k].id();
      instruction.argument_registers[k] = register_by_id[argument_id];
      if (--remaining_reads_by_id[argument_id] == 0)
        free_registers.push_back(instruction.argument_registers[k]);
    }
    instructions_.push_back(instruction);
  }
  for (const Expr& expression : expressions_)
    result_registers_.push_back(register_by_id[expression.id()]);
}

} // namespace pinncheck::inline expression
