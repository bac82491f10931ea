#pragma once

#include <string>

/// The status line that a user sees during a long computation.
namespace pinncheck::inline support {

/// Shows one line on standard error in place of the last, if that is a terminal. An empty text clears it.
/// With PINNCHECK_LOG set in the environment, every line is printed and stays, terminal or not.
/// Any rank may call it, but only rank 0 prints.
void show_progress(const std::string& text);

} // namespace pinncheck::inline support
