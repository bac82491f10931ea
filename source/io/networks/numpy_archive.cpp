// NumPy's .npz files: zip archives with one .npy file for each array. That holds a magic string, a version,
// the length of a header, the header, and then the numbers. The header is one line of Python, such as
//   {'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }

#include "io/networks/weights.h"
#include "io/networks/zip_archive.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <climits>
#include <cmath>
#include <regex>

namespace pinncheck::io {
namespace {

/// The magic string, the version and the length, whose bytes may look like a line break.
constexpr int preamble_bytes = 10;
/// The header of a plain array is far shorter. std::regex recurses on each character, so its input is
/// bounded.
constexpr int max_header_bytes = 2000;

/// From the text between the parentheses.
ArrayShape parse_shape(const std::string& text) {
  const std::regex digits("[0-9]+");
  ArrayShape shape;
  for (std::sregex_iterator next(text.begin(), text.end(), digits); next != std::sregex_iterator(); ++next)
    shape.push_back(saturated_integer(parse_number(next->str()).value_or(INFINITY)));
  return shape;
}

} // namespace

SymbolicArray read_npy(const std::string& name, const std::string& bytes) {
  const auto unreadable = [&] {
    return GraphError(fmt::format("'{}' is no plain array of real numbers. Save each weight as an array of "
                                  "its own, not in a dict or a list",
                                  name));
  };
  const std::size_t header_end = bytes.substr(0, max_header_bytes).find('\n', preamble_bytes);
  if (!bytes.starts_with("\x93NUMPY") || header_end == std::string::npos)
    throw unreadable();
  const std::string header = bytes.substr(0, header_end);
  // The type is a byte order, a letter for float, signed or unsigned, and a size in bytes.
  std::smatch type_text;
  std::smatch shape_text;
  if (!std::regex_search(header, type_text, std::regex("'descr': *'([<>|])([fiu])([1248])'")) ||
      !std::regex_search(header, shape_text, std::regex("'shape': *\\(([0-9, ]{0,200})\\)")))
    throw unreadable();
  const std::endian byte_order = type_text[1] == ">" ? std::endian::big : std::endian::little;
  const int n_bits = CHAR_BIT * std::stoi(type_text[3]);
  const std::optional<NumberType> type =
      number_type(fmt::format("{}{}", type_text[2] == "f" ? "float" : "int", n_bits));
  if (!type)
    throw unreadable();

  // An array in Fortran's order is stored as its transpose is in C's.
  ArrayShape stored_shape = parse_shape(shape_text[1]);
  ArrayAxes axes = axes_from(0, count(stored_shape));
  if (header.find("'fortran_order': True") != std::string::npos) {
    std::ranges::reverse(stored_shape);
    std::ranges::reverse(axes);
  }
  const std::size_t size = n_elements(stored_shape);
  const std::string_view data = std::string_view(bytes).substr(header_end + 1, size * size_of(*type));
  std::vector<double> values = decode(data, *type, byte_order);
  if (type_text[2] == "u")
    restore_unsigned(values, *type);
  return permuted(constant_array(stored_shape, values), axes);
}

WeightFile read_npz(ZipArchive& archive) {
  constexpr std::string_view extension = ".npy";
  WeightFile file{.order = TensorOrder::as_defined};
  long long n_parameters = 0;
  for (const std::string& name : archive.names()) {
    if (!name.ends_with(extension))
      throw GraphError("the archive was written by none of torch.save, numpy.savez and Keras 3. " +
                       pytorch_export_advice());
    file.tensors.push_back(
        {name.substr(0, name.size() - extension.size()), read_npy(name, archive.read(name))});
    n_parameters += count(file.tensors.back().array.elements);
    if (n_parameters > limits::parameters)
      throw GraphError(fmt::format("it has more than the limit of {} parameters", limits::parameters));
  }
  return file;
}

} // namespace pinncheck::io
