#include "io/networks/state_dict.h"
#include "io/networks/zip_archive.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>
#include <regex>

namespace pinncheck::io {
namespace {

Array read_npy(const std::string& name, const std::string& bytes) {
  const auto unreadable = [&] {
    return GraphError(fmt::format("'{}' is no plain array of real numbers. Save each weight as an array of "
                                  "its own, not in a dict or a list",
                                  name));
  };
  const std::size_t end = bytes.substr(0, 2000).find('\n', 10);
  if (!bytes.starts_with("\x93NUMPY") || end == std::string::npos)
    throw unreadable();
  const std::string header = bytes.substr(0, end);
  std::smatch descr;
  std::smatch extents;
  if (!std::regex_search(header, descr, std::regex("'descr': *'([<>|])([fiu])([1248])'")) ||
      !std::regex_search(header, extents, std::regex("'shape': *\\(([0-9, ]{0,200})\\)")))
    throw unreadable();
  const auto type =
      number_type(fmt::format("{}{}", descr[2] == "f" ? "float" : "int", 8 * std::stoi(descr[3])));
  if (!type)
    throw unreadable();
  Shape shape;
  const std::regex digits("[0-9]+");
  for (std::sregex_iterator next(extents[1].first, extents[1].second, digits); next != std::sregex_iterator();
       ++next)
    shape.push_back(static_cast<long long>(std::min(parse_number(next->str()).value_or(1e9), 1e9)));
  Shape axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (header.find("'fortran_order': True") != std::string::npos) {
    std::reverse(shape.begin(), shape.end());
    std::reverse(axes.begin(), axes.end());
  }
  const std::size_t size = size_of(shape);
  return permuted(array_of(shape, decode(std::string_view(bytes).substr(end + 1, size * size_of(*type)),
                                         *type, descr[1] == ">")),
                  axes);
}

} // namespace

Weights read_archive(const std::string& bytes) {
  Zip zip(bytes);
  const auto entry_ending = [&](std::string_view end) {
    return std::find_if(zip.names().begin(), zip.names().end(),
                        [&](const std::string& name) { return name.ends_with(end); });
  };
  if (entry_ending("/constants.pkl") != zip.names().end())
    throw GraphError("it is a TorchScript archive, which holds code. " + export_advice());
  if (const auto pickle = entry_ending("/data.pkl"); pickle != zip.names().end()) {
    if (const auto order = entry_ending("/byteorder");
        order != zip.names().end() && zip.read(*order) != "little")
      throw GraphError("its numbers are big-endian. Load and save it on a little-endian machine");
    const std::string folder = pickle->substr(0, pickle->size() - 4) + "/";
    return read_state_dict(read_pickle(zip.read(*pickle)),
                           [&](const std::string& key) { return zip.read(folder + key); });
  }
  Weights weights{.tensors = {}, .is_as_defined = true};
  long long total = 0;
  for (const std::string& name : zip.names()) {
    if (!name.ends_with(".npy"))
      throw GraphError("the archive was written by none of torch.save, numpy.savez and Keras 3. " +
                       export_advice());
    weights.tensors.push_back({name.substr(0, name.size() - 4), read_npy(name, zip.read(name))});
    if ((total += count(weights.tensors.back().array.elements)) > limits::parameters)
      throw GraphError(fmt::format("it has more than the limit of {} parameters", limits::parameters));
  }
  return weights;
}

} // namespace pinncheck::io
