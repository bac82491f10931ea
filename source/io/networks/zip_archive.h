#pragma once

#include "support/limits.h"

#include <memory>
#include <string>
#include <vector>

struct zip;

namespace pinncheck::io {

/// A zip archive within `bytes`, which must outlive it. Nothing is ever unpacked to disk. Throws GraphError.
class Zip {
public:
  explicit Zip(const std::string& bytes);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  std::string read(const std::string& name);

private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
  unsigned long long left_ = limits::file_bytes;
};

} // namespace pinncheck::io
