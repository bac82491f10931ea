#include "io/networks/zip_archive.h"

#include "io/networks/graph_error.h"

#include <fmt/format.h>
#include <zip.h>

namespace pinncheck::io {
namespace {

[[noreturn]] void refuse_damaged() {
  throw GraphError("the archive is truncated or damaged. Save or copy it again");
}

} // namespace

ZipArchive::ZipArchive(const std::string& bytes) : archive_(nullptr, zip_discard) {
  // The archive takes the source over only if it opens.
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (!archive_) {
    zip_source_free(source);
    refuse_damaged();
  }
  for (zip_int64_t k = 0; k < zip_get_num_entries(archive_.get(), 0); ++k)
    if (const char* name = zip_get_name(archive_.get(), k, 0))
      names_.emplace_back(name);
}

std::optional<std::string> ZipArchive::name_ending(std::string_view ending) const {
  for (const std::string& name : names_)
    if (name.ends_with(ending))
      return name;
  return std::nullopt;
}

std::string ZipArchive::read(const std::string& name) {
  zip_stat_t entry;
  if (zip_stat(archive_.get(), name.c_str(), 0, &entry) != 0)
    refuse_damaged();
  if (entry.size > bytes_left_)
    throw GraphError(fmt::format("it unpacks to more than the limit of {} bytes", limits::file_bytes));
  bytes_left_ -= entry.size;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(archive_.get(), name.c_str(), 0),
                                                               zip_fclose);
  std::string bytes(entry.size, '\0');
  if (!file || zip_fread(file.get(), bytes.data(), entry.size) != std::ssize(bytes))
    refuse_damaged();
  // Reading past the end makes libzip check the checksum.
  char past_end = 0;
  if (zip_fread(file.get(), &past_end, 1) != 0)
    refuse_damaged();
  return bytes;
}

} // namespace pinncheck::io
