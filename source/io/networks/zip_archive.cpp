#include "io/networks/zip_archive.h"

#include "io/networks/symbolic_array.h"

#include <fmt/format.h>
#include <zip.h>

namespace pinncheck::io {
namespace {

[[noreturn]] void damaged() {
  throw GraphError("the archive is truncated or damaged. Save or copy it again");
}

} // namespace

Zip::Zip(const std::string& bytes) : archive_(nullptr, zip_discard) {
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
  archive_.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
  if (!archive_) {
    zip_source_free(source);
    damaged();
  }
  for (zip_int64_t k = 0; k < zip_get_num_entries(archive_.get(), 0); ++k)
    if (const char* name = zip_get_name(archive_.get(), k, 0))
      names_.emplace_back(name);
}

std::string Zip::read(const std::string& name) {
  zip_stat_t status;
  if (zip_stat(archive_.get(), name.c_str(), 0, &status) != 0)
    damaged();
  if (status.size > left_)
    throw GraphError(fmt::format("it unpacks to more than the limit of {} bytes", limits::file_bytes));
  left_ -= status.size;
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(archive_.get(), name.c_str(), 0),
                                                               zip_fclose);
  // Reading past the end makes libzip check the checksum.
  std::string bytes(status.size + 1, '\0');
  if (!file || zip_fread(file.get(), bytes.data(), status.size) != static_cast<zip_int64_t>(status.size) ||
      zip_fread(file.get(), &bytes.back(), 1) != 0)
    damaged();
  bytes.pop_back();
  return bytes;
}

} // namespace pinncheck::io
