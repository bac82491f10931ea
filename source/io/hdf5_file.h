#pragma once

#include "support/limits.h"

#include <optional>
#include <string>
#include <vector>

namespace pinncheck::io {

struct Hdf5Member {
  enum class Kind { group, dataset, other };

  /// From the root, without a leading slash: "layers/dense/vars/0".
  std::string path;
  /// Links of every sort but the ordinary, hard one are `other`.
  Kind kind = Kind::other;
};

struct Hdf5Array {
  /// Empty for a scalar.
  std::vector<long long> shape;
  /// The last index runs fastest.
  std::vector<double> values;
};

/// An HDF5 file in memory. Nothing outside its bytes is read or loaded: not a link to another file, nor
/// external or virtual storage, nor a filter plugin. Each failure is an InputError that starts with `source`.
///
/// The library may crash on a damaged file, so each call runs in a child process, at a cost of milliseconds.
class Hdf5File {
public:
  Hdf5File(std::string bytes, std::string source);

  /// All that lies below a group, at any depth, depth first and in the order of the names.
  [[nodiscard]] std::vector<Hdf5Member> members(const std::string& group = "/") const;

  /// A dataset of integers or floating-point numbers. One with more than `most_values` is refused unread.
  [[nodiscard]] Hdf5Array array(const std::string& path,
                                long long most_values = limits::tensor_elements) const;

  /// An attribute of a group or dataset; nothing if it has none of that name that holds one string.
  [[nodiscard]] std::optional<std::string> text_attribute(const std::string& path,
                                                          const std::string& name) const;

private:
  std::string bytes_;
  std::string source_;
};

} // namespace pinncheck::io
