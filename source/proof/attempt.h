#pragma once

#include <functional>
#include <string>

namespace pinncheck::proof {

/// Collective. Runs one stage of a longer work, whose earlier results hold whatever becomes of this one.
/// Returns why the stage failed, as a clause, or an empty text if it did not. Only an InputError passes.
std::string failure_of(const std::function<void()>& stage);

} // namespace pinncheck::proof
