#include "support/progress.h"

#include "support/parallel.h"
#include "support/printable.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace pinncheck::inline support {
namespace {

/// The customary width, for a terminal that does not tell its own.
constexpr int default_terminal_width = 80;
/// A carriage return, and the ANSI sequence that erases to the end of the line.
constexpr std::string_view erase_line = "\r\033[K";

} // namespace

void show_progress(const std::string& text) {
  if (parallel::rank() != 0)
    return;
  if (std::getenv("PINNCHECK_LOG") != nullptr) {
    if (!text.empty())
      std::cerr << printable(text) << '\n';
  } else if (::isatty(STDERR_FILENO) != 0) {
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int width = window.ws_col > 1 ? window.ws_col : default_terminal_width;
    // A line that filled the last column might wrap, and could then not be erased.
    const std::string shortened = printable(text).substr(0, width - 1);
    // The cut may have split a UTF-8 character.
    std::cerr << erase_line << printable(shortened) << std::flush;
  }
}

} // namespace pinncheck::inline support
