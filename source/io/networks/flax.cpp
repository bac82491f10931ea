// Flax's msgpack files, as flax/serialization.py defines them: maps within maps. An array is a msgpack
// *extension*, whose bytes are msgpack again: the list (shape, name of the type, bytes). A tensor is named by
// its path of keys.

#include "io/networks/weights.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/limits.h"

#include <msgpack/adaptor/int.hpp>
#include <msgpack/adaptor/string.hpp>
#include <msgpack/adaptor/vector.hpp>
#include <msgpack/object.hpp>
#include <msgpack/unpack.hpp>

#include <span>

namespace pinncheck::io {
namespace {

/// The number of the extension type that Flax gives its arrays.
constexpr int array_extension = 1;

// Limits far above real use. They bound the memory and the stack that a damaged file can claim: msgpack takes
// the memory for a list as soon as it has read its length, and each entry keeps a copy of its path.
constexpr std::size_t max_entries = 10'000;
constexpr std::size_t max_depth = 32;
constexpr int max_path_length = 1000;

[[noreturn]] void refuse_damaged() {
  throw GraphError(
      "the file is truncated, or is not what flax.serialization.to_bytes writes. Save or copy it again");
}

/// The one object that `bytes` must hold.
msgpack::object_handle unpack(std::string_view bytes) {
  const msgpack::unpack_limit limit(max_entries, max_entries, bytes.size(), bytes.size(), bytes.size(),
                                    max_depth);
  std::size_t end = 0;
  msgpack::object_handle handle = msgpack::unpack(bytes.data(), bytes.size(), end, nullptr, nullptr, limit);
  if (end != bytes.size())
    refuse_damaged();
  return handle;
}

class FlaxReader {
public:
  WeightFile read(const msgpack::object& root) {
    add(root, "");
    return std::move(file_);
  }

private:
  void add(const msgpack::object& value, const std::string& path) {
    if (value.type == msgpack::type::EXT && value.via.ext.type() == array_extension)
      add_array(value.via.ext, path);
    else if (value.type == msgpack::type::MAP)
      add_map({value.via.map.ptr, value.via.map.size}, path);
    else
      add_unread(value, path);
  }

  /// In a tree of variables or a training state, the weights are what lies under "params".
  void add_map(std::span<const msgpack::object_kv> entries, const std::string& path) {
    const bool has_params = std::ranges::any_of(
        entries, [](const msgpack::object_kv& entry) { return entry.key.as<std::string>() == "params"; });
    for (const auto& [key, value] : entries) {
      const auto name = key.as<std::string>();
      const std::string entry_path = path.empty() ? name : path + "/" + name;
      if (count(entry_path) > max_path_length)
        refuse_damaged();
      if (name == "opt_state" || (is_training_record(name) && value.type != msgpack::type::MAP))
        continue;
      if (has_params && name != "params")
        add_unread(value, entry_path);
      else
        add(value, name == "value" ? path : entry_path); // Flax NNX keeps each array under "value".
    }
  }

  void add_unread(const msgpack::object& value, const std::string& path) {
    const bool is_empty =
        value.type == msgpack::type::NIL || (value.type == msgpack::type::MAP && value.via.map.size == 0);
    if (!is_empty)
      file_.unread.push_back(path);
  }

  void add_array(const msgpack::object_ext& extension, const std::string& path) {
    const msgpack::object_handle handle = unpack({extension.data(), extension.size});
    const auto parts = handle->as<std::vector<msgpack::object>>();
    if (parts.size() != 3 || parts[2].type != msgpack::type::BIN)
      refuse_damaged();
    const auto shape = parts[0].as<ArrayShape>();
    const auto type_name = parts[1].as<std::string>();
    const std::string_view data(parts[2].via.bin.ptr, parts[2].via.bin.size);
    const std::optional<NumberType> type = number_type(type_name == "bfloat16" ? "bf16" : type_name);
    const long long size = n_elements(shape);
    n_parameters_ += size;
    if (!type || n_parameters_ > limits::parameters)
      throw GraphError("tensor '" + path +
                       "' is not of a real number type, or is past the limit on parameters");
    if (std::ssize(data) != size * size_of(*type))
      refuse_damaged();
    std::vector<double> values = decode(data, *type);
    if (type_name.starts_with("uint"))
      restore_unsigned(values, *type);
    file_.tensors.push_back({path, constant_array(shape, values)});
  }

  WeightFile file_;
  long long n_parameters_ = 0;
};

} // namespace

WeightFile read_flax(const std::string& bytes) {
  try {
    return FlaxReader().read(unpack(bytes).get());
  } catch (const msgpack::unpack_error&) {
    refuse_damaged();
  } catch (const msgpack::type_error&) {
    refuse_damaged();
  }
}

} // namespace pinncheck::io
