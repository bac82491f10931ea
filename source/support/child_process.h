#pragma once

#include <functional>
#include <optional>
#include <string>

namespace pinncheck::inline support {

/// The bytes that `work` returns, computed in a child process with its output silenced. Nothing if the child
/// crashes or outlasts `seconds`. An InputError in the child is thrown again here. A signal that ends
/// this process ends the child first.
///
/// This shields the caller from a library that crashes, hangs or exits on a damaged file.
std::optional<std::string> in_child_process(const std::function<std::string()>& work, unsigned seconds);

} // namespace pinncheck::inline support
