#pragma once

#include "network/program.h"

#include <filesystem>
#include <memory>
#include <string>

namespace pinncheck {

struct Network {
  /// The file's name, for messages.
  std::string source;
  std::shared_ptr<const Program> program;
};

Network read_network(const std::filesystem::path& path);

} // namespace pinncheck
