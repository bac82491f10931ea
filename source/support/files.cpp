#include "support/files.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace pinncheck::inline support {
namespace fs = std::filesystem;
namespace {

/// Any large size would do. This one is the capacity of a pipe on Linux.
constexpr int read_buffer_bytes = 65536;
constexpr long long bytes_per_megabyte = 1'000'000;
constexpr std::string_view utf8_byte_order_mark = "\xEF\xBB\xBF";
/// Read and write for all, less what the user's umask removes.
constexpr mode_t new_file_permissions = 0666;

/// Those of this thread's living ReadWatchers.
thread_local std::vector<const ReadWatcher::Callback*> read_callbacks;
thread_local std::map<fs::path, std::string> files_in_memory;

std::string errno_message() {
  return std::generic_category().message(errno);
}

[[noreturn]] void fail_to_read(const fs::path& path, std::string_view role, std::string_view complaint) {
  throw InputError(fmt::format("{}: the {} file {}", path.string(), role, complaint));
}

[[noreturn]] void fail_to_write(const fs::path& folder, const std::string& reason) {
  throw InputError(fmt::format("{}: cannot write to this folder: {}. Choose another, or make room.",
                               folder.string(), reason));
}

/// Returns false, with errno set, on failure. A full disk may show only in fsync, which streams do not offer.
bool write_and_sync(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t n_written = ::write(descriptor, content.data(), content.size());
    if (n_written >= 0)
      content.remove_prefix(n_written);
    else if (errno != EINTR)
      return false;
  }
  return ::fsync(descriptor) == 0;
}

std::string read_from_disk(const fs::path& path, std::string_view role, long long max_bytes) {
  const auto check_size = [&](std::uintmax_t size) {
    if (size > static_cast<std::uintmax_t>(max_bytes))
      fail_to_read(path, role,
                   fmt::format("is larger than the limit of {} MB. Check that it is the right file.",
                               max_bytes / bytes_per_megabyte));
  };
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status))
    fail_to_read(path, role, "is a folder. Name the file itself.");
  if (fs::is_character_file(status) || fs::is_block_file(status))
    fail_to_read(path, role, "is a device. Name a regular file.");
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    fail_to_read(path, role, fmt::format("cannot be opened: {}. Check the path.", errno_message()));

  std::string bytes;
  if (fs::is_regular_file(status)) {
    const std::uintmax_t size = fs::file_size(path, ignored);
    check_size(size);
    bytes.reserve(size);
  }
  // The size of a pipe shows only as it is read.
  std::array<char, read_buffer_bytes> buffer{};
  while (stream) {
    stream.read(buffer.data(), buffer.size());
    check_size(bytes.size() + stream.gcount());
    bytes.append(buffer.data(), stream.gcount());
  }
  if (stream.bad())
    fail_to_read(path, role, fmt::format("cannot be read to its end: {}. Copy it again.", errno_message()));
  return bytes;
}

} // namespace

FilesInMemory::FilesInMemory(std::map<fs::path, std::string> contents) {
  files_in_memory = std::move(contents);
}

FilesInMemory::~FilesInMemory() {
  files_in_memory.clear();
}

std::string read_file(const fs::path& path, std::string_view role, long long max_bytes) {
  std::string bytes =
      files_in_memory.contains(path) ? files_in_memory.at(path) : read_from_disk(path, role, max_bytes);
  if (bytes.empty())
    fail_to_read(path, role, "is empty. Save it again.");

  for (const ReadWatcher::Callback* callback : read_callbacks)
    (*callback)(path, bytes);
  return bytes;
}

std::string read_text_file(const fs::path& path, std::string_view role, long long max_bytes) {
  const std::string bytes = read_file(path, role, max_bytes);
  if (bytes.find('\0') != std::string::npos)
    fail_to_read(path, role,
                 "is not UTF-8 text: it is binary or UTF-16. Check that this is the right file, and save it "
                 "as UTF-8.");
  const std::size_t start = bytes.starts_with(utf8_byte_order_mark) ? utf8_byte_order_mark.size() : 0;
  std::string text;
  for (std::size_t i = start; i < bytes.size(); ++i) {
    if (bytes[i] != '\r')
      text += bytes[i];
    else if (bytes[i + 1] != '\n')
      text += '\n';
  }
  return text;
}

ReadWatcher::ReadWatcher(Callback callback) : callback_(std::move(callback)) {
  read_callbacks.push_back(&callback_);
}

ReadWatcher::~ReadWatcher() {
  std::erase(read_callbacks, &callback_);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

fs::path backup_path(const fs::path& file) {
  const std::string extension = file.extension().string();
  fs::path backup = fs::path(file).replace_extension(".previous" + extension);
  std::error_code ignored;
  int number = 1;
  // A dangling link takes a name too.
  while (fs::exists(fs::symlink_status(backup, ignored))) {
    ++number;
    backup = fs::path(file).replace_extension(fmt::format(".previous-{}{}", number, extension));
  }
  return backup;
}

void check_folder(const fs::path& folder) {
  std::error_code ignored;
  fs::path nearest_existing = fs::absolute(folder, ignored);
  while (!fs::exists(nearest_existing, ignored) && nearest_existing.has_relative_path())
    nearest_existing = nearest_existing.parent_path();
  if (!fs::is_directory(nearest_existing, ignored))
    fail_to_write(folder, fmt::format("{} is a file", nearest_existing.string()));
  // Permissions do not show a file system that is full or read-only. Creating something does.
  const TemporaryFolder trial(nearest_existing);
}

void write_files(const fs::path& folder, const std::vector<std::pair<std::string, std::string>>& files,
                 Existing existing) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail_to_write(folder, error.message());
  TemporaryFolder staging(folder);
  for (const auto& [name, content] : files) {
    if (fs::is_directory(folder / name))
      fail_to_write(folder, fmt::format("{} is itself a folder", name));
    staging.store(name, content);
  }
  for (const auto& [name, content] : files) {
    const fs::path target = folder / name;
    std::error_code ignored;
    if (existing == Existing::keep && fs::is_regular_file(target, ignored))
      fs::rename(target, backup_path(target), error);
    if (!error)
      fs::rename(staging.path() / name, target, error);
    if (error)
      fail_to_write(folder, error.message());
  }
}

TemporaryFolder::TemporaryFolder() : is_in_tmpdir_(true) {
  const char* tmpdir = std::getenv("TMPDIR");
  const bool is_set = tmpdir != nullptr && *tmpdir != '\0';
  const fs::path parent = is_set ? tmpdir : P_tmpdir;
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  create_in(parent);
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  create_in(parent);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::store(const std::string& name, std::string_view content) {
  fs::path file = path_ / name;
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, new_file_permissions);
  if (descriptor < 0)
    fail(errno_message());
  const bool is_written = write_and_sync(descriptor, content);
  const std::string reason = errno_message(); // Taken before `close` can change errno.
  ::close(descriptor);
  if (!is_written)
    fail(reason);
  return file;
}

void TemporaryFolder::create_in(const fs::path& parent) {
  // mkdtemp replaces the X's. Until then `path_` serves `fail`, which names its parent.
  path_ = parent / ".pinncheck-XXXXXX";
  std::string name = path_.string();
  if (::mkdtemp(name.data()) == nullptr)
    fail(errno_message());
  path_ = name;
}

void TemporaryFolder::fail(const std::string& reason) const {
  if (!is_in_tmpdir_)
    fail_to_write(path_.parent_path(), reason);
  throw InputError(fmt::format("{}: temporary files cannot be written here: {}. Set TMPDIR to a folder with "
                               "room that you can write to.",
                               path_.parent_path().string(), reason));
}

} // namespace pinncheck::inline support
