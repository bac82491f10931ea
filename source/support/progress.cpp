#include "support/progress.h"

#include "support/parallel.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace pinncheck {

void show_progress(const std::string& text) {
  if (parallel::rank() != 0)
    return;
  if (std::getenv("PINNCHECK_LOG") != nullptr) {
    std::cerr << text << (text.empty() ? "" : "\n");
  } else if (::isatty(STDERR_FILENO) != 0) {
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    std::cerr << "\r\033[K" << text.substr(0, window.ws_col > 1 ? window.ws_col - 1 : 79) << std::flush;
  }
}

} // namespace pinncheck
