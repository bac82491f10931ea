#include "proof/common/attempt.h"

#include "enclosure/unproven.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/rank_errors.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::proof {

std::optional<std::string> failure_of(const std::function<void()>& stage) {
  try {
    parallel::together(throw_if_stop_requested);
    parallel::together_or_abort(stage);
    return std::nullopt;
  } catch (const InputError&) {
    throw;
  } catch (const enclosure::Unproven& reason) {
    return reason.what();
  } catch (const Interrupted& reason) {
    return reason.what();
  } catch (const std::bad_alloc&) {
    return "the memory ran out";
  } catch (const std::exception& error) {
    return fmt::format("a computation failed ({})", error.what());
  }
}

} // namespace pinncheck::proof
