// Flax's msgpack files, as flax/serialization.py defines them: maps within maps, whose arrays are extensions
// that hold (shape, name of the type, bytes).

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

constexpr int array_extension = 1;
constexpr int longest_path = 1000;

[[noreturn]] void damaged() {
  throw GraphError(
      "the file is truncated, or is not what flax.serialization.to_bytes writes. Save or copy it again");
}

msgpack::object_handle unpacked(std::string_view bytes) {
  // Memory is taken for a list as soon as its length is read.
  constexpr std::size_t most_entries = 10'000;
  constexpr std::size_t deepest = 32;
  const msgpack::unpack_limit limit(most_entries, most_entries, bytes.size(), bytes.size(), bytes.size(),
                                    deepest);
  std::size_t end = 0;
  msgpack::object_handle handle = msgpack::unpack(bytes.data(), bytes.size(), end, nullptr, nullptr, limit);
  if (end != bytes.size())
    damaged();
  return handle;
}

class FlaxReader {
public:
  /// In a tree of variables or a training state, the weights are what lies under "params".
  void add(const msgpack::object& value, const std::string& path) {
    if (value.type == msgpack::type::EXT && value.via.ext.type() == array_extension) {
      add_array(value.via.ext, path);
      return;
    }
    if (value.type != msgpack::type::MAP) {
      add_unread(value, path);
      return;
    }
    const std::span entries(value.via.map.ptr, value.via.map.size);
    const bool has_params = std::any_of(entries.begin(), entries.end(), [](const msgpack::object_kv& entry) {
      return entry.key.as<std::string>() == "params";
    });
    for (const auto& [key, inner] : entries) {
      const auto name = key.as<std::string>();
      const std::string inner_path = path.empty() ? name : path + "/" + name;
      if (count(inner_path) > longest_path)
        damaged();
      if (name == "opt_state" || (is_bookkeeping(name) && inner.type != msgpack::type::MAP))
        continue;
      if (has_params && name != "params")
        add_unread(inner, inner_path);
      else
        add(inner, name == "value" ? path : inner_path); // NNX keeps each array under "value".
    }
  }

  Weights weights;

private:
  void add_unread(const msgpack::object& value, const std::string& path) {
    if (value.type != msgpack::type::NIL && !(value.type == msgpack::type::MAP && value.via.map.size == 0))
      weights.unread.push_back(path);
  }

  void add_array(const msgpack::object_ext& extension, const std::string& path) {
    const msgpack::object_handle handle = unpacked({extension.data(), extension.size});
    const auto parts = handle->as<std::vector<msgpack::object>>();
    if (parts.size() != 3 || parts[2].type != msgpack::type::BIN)
      damaged();
    const auto shape = parts[0].as<Shape>();
    const auto type_name = parts[1].as<std::string>();
    const auto type = number_type(type_name == "bfloat16" ? "bf16" : type_name);
    total_ += size_of(shape);
    if (!type || total_ > limits::parameters)
      throw GraphError("tensor '" + path +
                       "' is not of a real number type, or is past the limit on parameters");
    if (parts[2].via.bin.size != static_cast<std::size_t>(size_of(shape)) * size_of(*type))
      damaged();
    weights.tensors.push_back(
        {path, array_of(shape, decode({parts[2].via.bin.ptr, parts[2].via.bin.size}, *type))});
  }

  long long total_ = 0;
};

} // namespace

Weights read_flax(const std::string& bytes) {
  FlaxReader reader;
  try {
    reader.add(unpacked(bytes).get(), "");
  } catch (const msgpack::unpack_error&) {
    damaged();
  } catch (const msgpack::type_error&) {
    damaged();
  }
  return std::move(reader.weights);
}

} // namespace pinncheck::io
