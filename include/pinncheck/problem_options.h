#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pinncheck {

/// A problem file, and what replaces some of its entries. An empty path or text is an option that is not
/// given.
struct ProblemOptions {
  std::filesystem::path file;
  /// In place of the file's own domain.
  std::filesystem::path mesh = {};
  /// "NAME=VALUE", in place of entries of [define].
  std::vector<std::string> definitions = {};
  std::optional<long long> max_unknowns = {};
  /// For a network's weights alone, in place of that under [network].
  std::string activation = {};
};

} // namespace pinncheck
