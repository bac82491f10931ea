#include "network/graph.h"

#include "support/containers.h"

#include <algorithm>
#include <array>

namespace pinncheck::network {

bool is_piecewise_constant(Function function) {
  using enum Function;
  return contains(std::array{positive, not_negative, is_nan, floor, round}, function);
}

bool has_branches(const Graph& graph) {
  return std::any_of(graph.steps.begin(), graph.steps.end(), [](const Step& step) {
    return step.kind == Step::Kind::choose ||
           (step.kind == Step::Kind::apply && is_piecewise_constant(step.function));
  });
}

Graph pruned(const Graph& graph, int output) {
  std::vector<bool> needed(output + 1);
  needed.front() = needed.back() = true;
  for (int index = output; index > 0; --index)
    for (const int source : graph.steps[index].sources)
      needed[source] = needed[source] || needed[index];
  Graph result;
  std::vector<int> renumbered(output + 1);
  for (int index = 0; index <= output; ++index) {
    if (!needed[index])
      continue;
    renumbered[index] = count(result.steps);
    Step& step = result.steps.emplace_back(graph.steps[index]);
    for (int& source : step.sources)
      source = renumbered[source];
    for (Operand& pick : step.operands)
      if (pick.step >= 0)
        pick.step = renumbered[pick.step];
  }
  return result;
}

} // namespace pinncheck::network
