#pragma once

/// Runs one stage of a longer work, so that the results of the other stages hold whatever becomes of it.

#include <pinncheck/expected.h>

#include <functional>
#include <optional>
#include <string>
#include <type_traits>

namespace pinncheck::proof {

/// Collective. Runs `stage`, unless the run has been interrupted. Returns why it failed, as a clause, or
/// nothing if it did not. A failed hypothesis, an interrupt, a lack of memory and a failed computation all
/// end here, on every rank alike. Only an InputError passes.
std::optional<std::string> failure_of(const std::function<void()>& stage);

/// Collective. The same for a stage with a result: that result, or why there is none.
template <class Stage>
Expected<std::invoke_result_t<Stage>> attempt(const Stage& stage) {
  Expected<std::invoke_result_t<Stage>> result;
  if (const std::optional<std::string> failure = failure_of([&] { result = stage(); }))
    return Absence{*failure};
  return result;
}

} // namespace pinncheck::proof
