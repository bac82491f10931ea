#include "network/program.h"

#include "support/text.h"

#include <algorithm>
#include <array>

namespace pinncheck {

bool is_piecewise_constant(Function function) {
  using enum Function;
  return contains(std::array{positive, not_negative, is_nan, floor, round}, function);
}

bool has_branches(const Program& program) {
  return std::any_of(program.steps.begin(), program.steps.end(), [](const Step& step) {
    return step.kind == Step::Kind::choose ||
           (step.kind == Step::Kind::apply && is_piecewise_constant(step.function));
  });
}

Program pruned(const Program& program, int output) {
  std::vector<bool> needed(output + 1);
  needed.front() = needed.back() = true;
  for (int index = output; index > 0; --index)
    for (const int source : program.steps[index].sources)
      needed[source] = needed[source] || needed[index];
  Program result;
  std::vector<int> renumbered(output + 1);
  for (int index = 0; index <= output; ++index) {
    if (!needed[index])
      continue;
    renumbered[index] = count(result.steps);
    Step& step = result.steps.emplace_back(program.steps[index]);
    for (int& source : step.sources)
      source = renumbered[source];
    for (Pick& pick : step.picks)
      if (pick.step >= 0)
        pick.step = renumbered[pick.step];
  }
  return result;
}

} // namespace pinncheck
