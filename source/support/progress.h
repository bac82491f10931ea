#pragma once

#include <string>

namespace pinncheck::inline support {

/// Shows one line on standard error, in place of the last, if that is a terminal. An empty text clears it.
/// With PINNCHECK_LOG set in the environment, every line is kept, terminal or not.
void show_progress(const std::string& text);

} // namespace pinncheck::inline support
