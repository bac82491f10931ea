#include "support/assertions.h"

#include <filesystem>
#include <stdexcept>

namespace pinncheck::inline support {

void fail_assertion(const char* file, int line, const char* condition, const std::string& message) {
  const std::string file_name = std::filesystem::path(file).filename().string();
  throw std::logic_error(fmt::format("{}:{}: {} ({} is false)", file_name, line, message, condition));
}

} // namespace pinncheck::inline support
