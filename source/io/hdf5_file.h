#pragma once

#include "support/limits.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

/// Reads HDF5 files, in which Keras keeps weights and XDMF keeps meshes.
namespace pinncheck::io {

/// An entry of a group.
struct Hdf5Member {
  enum class Kind { group, dataset, other };

  /// From the root, without a leading slash: "layers/dense/vars/0".
  std::string path;
  /// Soft and external links are `other`, whatever they point to.
  Kind kind = Kind::other;
};

struct Hdf5Array {
  /// Empty for a scalar.
  std::vector<long long> shape;
  /// The last index runs fastest.
  std::vector<double> values;
};

/// An open HDF5 file. Nothing outside its bytes is read or loaded: not a link to another file, nor external
/// or virtual storage, nor a filter plugin. Whatever is wrong with it gives an InputError that starts with
/// `source`.
///
/// HDF5 may crash on a damaged file, so each object holds a process of the worker (support/worker.h). Keep
/// few at once, and use each from one thread at a time.
class Hdf5File {
public:
  /// `bytes` is the whole file, and `source` names it in messages.
  Hdf5File(std::string bytes, std::string source);
  ~Hdf5File();

  /// All that lies below a group, at any depth, depth first and in the order of the names.
  [[nodiscard]] std::vector<Hdf5Member> members(const std::string& group = "/") const;

  /// A dataset of integers or floating-point numbers. One with more than `max_values` is refused unread.
  [[nodiscard]] Hdf5Array array(const std::string& path,
                                long long max_values = limits::tensor_elements) const;

  /// An attribute of a group or dataset; nothing if it has none of that name that holds one string.
  [[nodiscard]] std::optional<std::string> text_attribute(const std::string& path,
                                                          const std::string& name) const;

private:
  /// A WorkerJob, declared so that callers need not parse Boost.Serialization.
  struct Job;
  std::unique_ptr<Job> job_;
};

} // namespace pinncheck::io
