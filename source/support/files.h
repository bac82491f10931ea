#pragma once

#include "support/limits.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinncheck {

/// The bytes of a file that is not empty. `role` names it in errors: "mesh", "network".
std::string read_file(const std::filesystem::path& path, std::string_view role,
                      long long most_bytes = limits::file_bytes);

/// As `read_file`, as UTF-8 without a byte-order mark and with '\n' ending the lines.
std::string read_text_file(const std::filesystem::path& path, std::string_view role,
                           long long most_bytes = limits::file_bytes);

/// Checks that files can be written in `folder`, or that it can be created. It leaves nothing behind.
void check_folder(const std::filesystem::path& folder);

/// Writes (name, content) pairs, and creates the folder if need be.
/// No earlier file is replaced until all the new ones are on disk.
void write_files(const std::filesystem::path& folder,
                 const std::vector<std::pair<std::string, std::string>>& files);

/// An empty private folder, removed with its content when the object goes.
class TemporaryFolder {
public:
  explicit TemporaryFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Stores a file in the folder, and returns its path.
  std::filesystem::path store(const std::string& name, std::string_view content);

private:
  std::filesystem::path path_;
};

} // namespace pinncheck
