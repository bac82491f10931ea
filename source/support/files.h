#pragma once

#include "support/interrupt.h"
#include "support/limits.h"

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Reading input files and writing results. Every failure is an InputError that names the path.
namespace pinncheck::inline support {

/// The bytes of a regular file or a pipe. Throws if it cannot be read, is empty, or exceeds `max_bytes`.
/// `role` says in that message what the file is for: "mesh" gives "the mesh file is empty".
/// Read every input through this function, so that a ReadWatcher sees it.
std::string read_file(const std::filesystem::path& path, std::string_view role,
                      long long max_bytes = limits::file_bytes);

/// As `read_file`, for UTF-8 text. A byte-order mark is dropped, and "\r\n" and "\r" become "\n".
/// Throws also if the file holds a zero byte, as binary files and UTF-16 do.
std::string read_text_file(const std::filesystem::path& path, std::string_view role,
                           long long max_bytes = limits::file_bytes);

/// While a watcher lives, its callback is given each file that `read_file` reads on the same thread.
/// Use it to learn all inputs of a run, including those that other files name. The callback may throw to
/// refuse a file.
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

/// While it lives, `read_file` on the same thread takes these paths for files with these contents. One may
/// live at a time.
class FilesInMemory {
public:
  explicit FilesInMemory(std::map<std::filesystem::path, std::string> contents);
  ~FilesInMemory();
  FilesInMemory(const FilesInMemory&) = delete;
  FilesInMemory& operator=(const FilesInMemory&) = delete;
};

/// Whether both paths lead to one existing file, directly or through symbolic or hard links.
bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b);

/// An unused name beside NAME.EXT: the first of NAME.previous.EXT, NAME.previous-2.EXT and so on.
std::filesystem::path backup_path(const std::filesystem::path& file);

/// Throws unless files can be written in `folder`, or it can be created. It leaves nothing behind.
/// Call it before a long computation, so that the result is not lost at the end.
void check_folder(const std::filesystem::path& folder);

/// What becomes of an existing file that has the name of a new one.
enum class Existing {
  replace,
  /// It moves to its `backup_path`.
  keep
};

/// Writes `files`, given as (name, content), into `folder`, which is created if need be.
/// No existing file is touched until all the new ones are on disk, so a full disk destroys nothing.
void write_files(const std::filesystem::path& folder,
                 const std::vector<std::pair<std::string, std::string>>& files,
                 Existing existing = Existing::replace);

/// A new, empty folder that only this user can open. The destructor removes it with its content.
/// It holds a SignalDelay, so that Ctrl-C cannot leave it behind: keep its life short.
class TemporaryFolder {
public:
  /// In the folder that TMPDIR names, which is created if need be, or else in /tmp.
  TemporaryFolder();
  /// In `parent`, which must exist. Files can then be renamed into `parent`, being on its file system.
  explicit TemporaryFolder(const std::filesystem::path& parent);
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Writes a file in the folder, waits until it is on disk, and returns its path.
  std::filesystem::path store(const std::string& name, std::string_view content);

private:
  void create_in(const std::filesystem::path& parent);
  [[noreturn]] void fail(const std::string& reason) const;

  SignalDelay signal_delay_;
  /// Decides whether an error advises setting TMPDIR.
  bool is_in_tmpdir_ = false;
  std::filesystem::path path_;
};

} // namespace pinncheck::inline support
