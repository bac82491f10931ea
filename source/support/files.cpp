#include "support/files.h"

#include "support/errors.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace pinncheck {
namespace fs = std::filesystem;
namespace {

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
  if (fs::is_regular_file(status) && fs::file_size(path, ignored) > static_cast<std::uintmax_t>(most_bytes))
    throw fail(fmt::format("is larger than the limit of {} MB. Check that it is the right file.",
                           most_bytes / 1000000));
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    throw fail(fmt::format("cannot be opened: {}. Check the path.", last_error()));
  std::ostringstream bytes;
  bytes << stream.rdbuf();
  if (bytes.view().empty())
    throw fail("is empty. Save it again.");
  return std::move(bytes).str();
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

void check_folder(const fs::path& folder) {
  std::error_code error;
  fs::path existing = fs::absolute(folder, error);
  while (!fs::exists(existing, error) && existing.has_relative_path())
    existing = existing.parent_path();
  if (!fs::is_directory(existing, error))
    cannot_write(folder, fmt::format("{} is a file", existing.string()));
  const TemporaryFolder trial(existing);
}

void write_files(const fs::path& folder, const std::vector<std::pair<std::string, std::string>>& files) {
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
    fs::rename(staging.path() / file.first, folder / file.first, error);
    if (error)
      cannot_write(folder, error.message());
  }
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = (parent / ".pinncheck-XXXXXX").string();
  if (::mkdtemp(pattern.data()) == nullptr)
    cannot_write(parent, last_error());
  path_ = pattern;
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
    cannot_write(path_.parent_path(), reason);
  return file;
}

} // namespace pinncheck
