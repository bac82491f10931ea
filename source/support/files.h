#pragma once

#include "support/interrupt.h"
#include "support/limits.h"

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pinncheck::inline support {

/// The bytes of a file that is not empty. `role` names it in errors: "mesh", "network".
/// Every input is read by this function, so that a ReadWatcher sees it.
std::string read_file(const std::filesystem::path& path, std::string_view role,
                      long long most_bytes = limits::file_bytes);

/// As `read_file`, as UTF-8 without a byte-order mark and with '\n' ending the lines.
std::string read_text_file(const std::filesystem::path& path, std::string_view role,
                           long long most_bytes = limits::file_bytes);

/// While one lives, it is shown each file that its thread reads. It may throw to refuse the file.
class ReadWatcher {
public:
  using Callback = std::function<void(const std::filesystem::path&, std::string_view bytes)>;

  explicit ReadWatcher(Callback callback);
  ~ReadWatcher();
  ReadWatcher(const ReadWatcher&) = delete;
  ReadWatcher& operator=(const ReadWatcher&) = delete;

private:
  Callback callback_;
};

/// Whether both paths lead to one existing file, through links of either kind.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// For NAME.EXT: NAME.previous.EXT or, if that is taken, NAME.previous-2.EXT and so on.
std::filesystem::path backup_path(const std::filesystem::path& file);

/// Checks that files can be written in `folder`, or that it can be created. It leaves nothing behind.
void check_folder(const std::filesystem::path& folder);

/// What becomes of a file that bears the name of a new one. One that is kept moves to its `backup_path`.
enum class Existing { replace, keep };

/// Writes (name, content) pairs, and creates the folder if need be.
/// No earlier file is replaced until all the new ones are on disk.
void write_files(const std::filesystem::path& folder,
                 const std::vector<std::pair<std::string, std::string>>& files,
                 Existing existing = Existing::replace);

/// An empty private folder, removed with its content when the object goes. Until then, signals wait.
class TemporaryFolder {
public:
  /// In the folder that TMPDIR names, which is created if need be, or else in /tmp.
  TemporaryFolder();
  explicit TemporaryFolder(const std::filesystem::path& parent);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Stores a file in the folder, and returns its path.
  std::filesystem::path store(const std::string& name, std::string_view content);

private:
  void create(const std::filesystem::path& parent);
  [[noreturn]] void fail(const std::string& reason) const;

  SignalDelay delay_;
  bool is_in_tmpdir_ = false;
  std::filesystem::path path_;
};

} // namespace pinncheck::inline support
