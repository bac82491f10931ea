#include "support/assertions.h"

#include <filesystem>
#include <stdexcept>

namespace pinncheck::inline support {

void fail_assertion(const char* file, int line, const char* condition, const std::string& message) {
  throw std::logic_error(fmt::format(
      "{}:{}: {} ({} is false)", std::filesystem::path(file).filename().string(), line, message, condition));
}

} // namespace pinncheck::inline support
