// Reads a zip archive in memory. The files of torch.save, numpy.savez and Keras 3 are such archives.

#pragma once

#include "support/limits.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

struct zip;

namespace pinncheck::io {

/// Nothing is ever unpacked to disk. Throws GraphError for a damaged archive.
class ZipArchive {
public:
  /// `bytes` must outlive the archive.
  explicit ZipArchive(const std::string& bytes);

  /// The paths of the entries, in the archive's order.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// The first of them that ends so.
  [[nodiscard]] std::optional<std::string> name_ending(std::string_view ending) const;

  /// The content of an entry. All calls together may unpack up to `limits::file_bytes`.
  std::string read(const std::string& name);

private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
  unsigned long long bytes_left_ = limits::file_bytes;
};

} // namespace pinncheck::io
