#include "expression/tape.h"

#include "expression/calculus.h"
#include "support/containers.h"

#include <unordered_map>

namespace pinncheck::inline expression {

Tape::Tape(const Exprs& expressions) {
  for (const Expr expression : expressions)
    expressions_.push_back(expanded(expression));
  const Exprs nodes = nodes_of(expressions_);

  // A slot is reused after its last reader, which keeps a batch within the cache.
  std::unordered_map<int, int> readers;
  for (const Expr node : nodes)
    for (const Expr argument : node.arguments())
      ++readers[argument.id()];
  for (const Expr expression : expressions_)
    ++readers[expression.id()];

  std::unordered_map<int, int> slot_of;
  std::vector<int> free_slots;
  for (const Expr node : nodes) {
    if (free_slots.empty())
      free_slots.push_back(slots_++);
    Instruction step{.node = node, .op = node.op(), .out = free_slots.back()};
    free_slots.pop_back();
    slot_of[node.id()] = step.out;
    for (int k = 0; k < count(node.arguments()); ++k) {
      const int argument = node.arguments()[k].id();
      step.in[k] = slot_of[argument];
      if (--readers[argument] == 0)
        free_slots.push_back(step.in[k]);
    }
    steps_.push_back(step);
  }
  for (const Expr expression : expressions_)
    results_.push_back(slot_of[expression.id()]);
}

} // namespace pinncheck::inline expression
