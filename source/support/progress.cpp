#include "support/progress.h"

#include "support/parallel.h"
#include "support/printable.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace pinncheck::inline support {

void show_progress(const std::string& text) {
  if (parallel::rank() != 0)
    return;
  if (std::getenv("PINNCHECK_LOG") != nullptr) {
    std::cerr << printable(text) << (text.empty() ? "" : "\n");
  } else if (::isatty(STDERR_FILENO) != 0) {
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int width = window.ws_col > 1 ? window.ws_col - 1 : 79;
    // The cut may fall within a character.
    std::cerr << "\r\033[K" << printable(printable(text).substr(0, width)) << std::flush;
  }
}

} // namespace pinncheck::inline support
