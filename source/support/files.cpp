#include "support/files.h"

#include "support/errors.h"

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

thread_local std::vector<const ReadWatcher::Callback*> watchers;

std::string last_error() {
  return std::generic_category().message(errno);
}

[[noreturn]] void cannot_write(const fs::path& folder, const std::string& reason) {
  throw InputError(fmt::format("{}: cannot write to this folder: {}. Choose another, or make room.",
                               folder.string(), reason));
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR)
      return false;
    content.remove_prefix(written < 0 ? 0 : written);
  }
  return ::fsync(descriptor) == 0;
}

} // namespace

std::string read_file(const fs::path& path, std::string_view role, long long most_bytes) {
  const auto fail = [&](std::string_view what) {
    return InputError(fmt::format("{}: the {} file {}", path.string(), role, what));
  };
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (fs::is_directory(status))
    throw fail("is a folder. Name the file itself.");
  if (fs::is_character_file(status) || fs::is_block_file(status))
    throw fail("is a device. Name a regular file.");
  const auto check_size = [&](std::uintmax_t size) {
    if (size > static_cast<std::uintmax_t>(most_bytes))
      throw fail(fmt::format("is larger than the limit of {} MB. Check that it is the right file.",
                             most_bytes / 1000000));
  };
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw fail(fmt::format("cannot be opened: {}. Check the path.", last_error()));
  std::string bytes;
  if (fs::is_regular_file(status)) {
    const std::uintmax_t size = fs::file_size(path, ignored);
    check_size(size);
    bytes.reserve(size);
  }
  // The size of a pipe shows only as it is read.
  std::array<char, 65536> buffer{};
  while (stream) {
    stream.read(buffer.data(), buffer.size());
    check_size(bytes.size() + stream.gcount());
    bytes.append(buffer.data(), stream.gcount());
  }
  if (stream.bad())
    throw fail(fmt::format("cannot be read to its end: {}. Copy it again.", last_error()));
  if (bytes.empty())
    throw fail("is empty. Save it again.");
  for (const ReadWatcher::Callback* watcher : watchers)
    (*watcher)(path, bytes);
  return bytes;
}

std::string read_text_file(const fs::path& path, std::string_view role, long long most_bytes) {
  const std::string bytes = read_file(path, role, most_bytes);
  if (bytes.find('\0') != std::string::npos)
    throw InputError(fmt::format("{}: the {} file is not UTF-8 text: it is binary or UTF-16. Check that this "
                                 "is the right file, and save it as UTF-8.",
                                 path.string(), role));
  std::string text;
  for (std::size_t i = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < bytes.size(); ++i) {
    if (bytes[i] != '\r')
      text += bytes[i];
    else if (bytes[i + 1] != '\n')
      text += '\n';
  }
  return text;
}

ReadWatcher::ReadWatcher(Callback callback) : callback_(std::move(callback)) {
  watchers.push_back(&callback_);
}

ReadWatcher::~ReadWatcher() {
  std::erase(watchers, &callback_);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return fs::equivalent(a, b, ignored);
}

fs::path backup_path(const fs::path& file) {
  const auto name_for = [&](int number) {
    return fs::path(file).replace_extension(fmt::format(
        ".previous{}{}", number == 1 ? "" : fmt::format("-{}", number), file.extension().string()));
  };
  std::error_code ignored;
  int number = 1;
  while (fs::exists(fs::symlink_status(name_for(number), ignored)))
    ++number;
  return name_for(number);
}

void check_folder(const fs::path& folder) {
  std::error_code error;
  fs::path existing = fs::absolute(folder, error);
  while (!fs::exists(existing, error) && existing.has_relative_path())
    existing = existing.parent_path();
  if (!fs::is_directory(existing, error))
    cannot_write(folder, fmt::format("{} is a file", existing.string()));
  const TemporaryFolder trial(existing);
}

void write_files(const fs::path& folder, const std::vector<std::pair<std::string, std::string>>& files,
                 Existing existing) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    cannot_write(folder, error.message());
  TemporaryFolder staging(folder);
  for (const auto& [name, content] : files) {
    if (fs::is_directory(folder / name))
      cannot_write(folder, fmt::format("{} is itself a folder", name));
    staging.store(name, content);
  }
  for (const auto& file : files) {
    const fs::path target = folder / file.first;
    std::error_code ignored;
    if (existing == Existing::keep && fs::is_regular_file(target, ignored))
      fs::rename(target, backup_path(target), error);
    if (!error)
      fs::rename(staging.path() / file.first, target, error);
    if (error)
      cannot_write(folder, error.message());
  }
}

TemporaryFolder::TemporaryFolder() : is_in_tmpdir_(true) {
  const char* named = std::getenv("TMPDIR");
  const fs::path parent = named != nullptr && *named != '\0' ? named : P_tmpdir;
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  create(parent);
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  create(parent);
}

void TemporaryFolder::create(const fs::path& parent) {
  path_ = parent / ".pinncheck-XXXXXX";
  std::string pattern = path_.string();
  if (::mkdtemp(pattern.data()) == nullptr)
    fail(last_error());
  path_ = pattern;
}

void TemporaryFolder::fail(const std::string& reason) const {
  if (!is_in_tmpdir_)
    cannot_write(path_.parent_path(), reason);
  throw InputError(fmt::format("{}: temporary files cannot be written here: {}. Set TMPDIR to a folder with "
                               "room that you can write to.",
                               path_.parent_path().string(), reason));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::store(const std::string& name, std::string_view content) {
  fs::path file = path_ / name;
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  const bool written = descriptor >= 0 && write_all(descriptor, content);
  const std::string reason = last_error();
  if (descriptor >= 0)
    ::close(descriptor);
  if (!written)
    fail(reason);
  return file;
}

} // namespace pinncheck::inline support
