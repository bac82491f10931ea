// VTK's XML format. A DataArray holds its numbers as text, or as a binary block. That block stands in the
// element, in base64, or at an offset in the AppendedData at the end of the file, in base64 or raw.

#include "io/meshes/readers.h"
#include "io/meshes/vtk_grid.h"
#include "io/meshes/words.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/limits.h"
#include <pinncheck/errors.h>

#include <boost/beast/core/detail/base64.hpp>
#include <fmt/format.h>
#include <pugixml.hpp>
#include <zlib.h>

namespace pinncheck::io {
namespace {

/// A block's header and its data may be encoded apart, so padding can stand in the middle of the text.
std::string from_base64(std::string_view text) {
  constexpr std::string_view separators = "= \t\r\n";
  std::string bytes;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(text.size(), piece.size() + 1));
    const std::size_t old_size = bytes.size();
    // Each four characters give three bytes, and the last few at most as many.
    bytes.resize(old_size + 3 * (piece.size() / 4 + 1));
    const std::size_t n_decoded =
        boost::beast::detail::base64::decode(&bytes[old_size], piece.data(), piece.size()).first;
    bytes.resize(old_size + n_decoded);
  }
  return bytes;
}

std::string_view attribute_of(const pugi::xml_node& node, const char* name) {
  return node.attribute(name).value();
}

/// Sizes are kept as doubles until they are checked, so no product overflows.
class VtuReader {
public:
  VtuReader(std::string bytes, const std::string& source) : source_(source) {
    cut_out_appended_data(bytes);
    const pugi::xml_parse_result parsed = document_.load_buffer(bytes.data(), bytes.size());
    if (!parsed)
      fail(fmt::format("the file is truncated or is not XML ({} at byte {})", parsed.description(),
                       parsed.offset));
    root_ = document_.child("VTKFile");
    byte_order_ = attribute_of(root_, "byte_order") == "BigEndian" ? std::endian::big : std::endian::little;
  }

  [[nodiscard]] VtkGrid run() const {
    const pugi::xml_node piece = root_.child("UnstructuredGrid").child("Piece");
    if (piece.empty() || !piece.next_sibling("Piece").empty())
      fail("the file does not hold one piece of an UnstructuredGrid");
    const pugi::xml_node cells = piece.child("Cells");
    VtkGrid grid{.points = read_array(piece.child("Points").child("DataArray")),
                 .connectivity = read_array(cells.find_child_by_attribute("Name", "connectivity")),
                 .ends = read_array(cells.find_child_by_attribute("Name", "offsets")),
                 .types = read_array(cells.find_child_by_attribute("Name", "types"))};
    for (const pugi::xml_node array : piece.child("CellData").children("DataArray")) {
      const std::string name(attribute_of(array, "Name"));
      const std::optional<NumberType> type = number_type(attribute_of(array, "type"));
      const bool is_integer = type && is_integer_type(*type);
      if (is_integer || is_group_array(name))
        grid.cell_data.push_back({.name = name, .values = read_array(array), .is_integer = is_integer});
    }
    const int n_cells = piece.attribute("NumberOfCells").as_int(count(grid.types));
    const double n_points = piece.attribute("NumberOfPoints").as_double(std::floor(count(grid.points) / 3.0));
    if (n_cells != count(grid.types) || 3 * n_points != count(grid.points))
      fail("it does not have the numbers of points and cells that it announces");
    return grid;
  }

private:
  [[noreturn]] void fail(const std::string& what) const {
    throw InputError(fmt::format("{}: {}. Export the mesh again, as ASCII or with zlib.", source_, what));
  }

  /// Raw bytes are no XML, so the parser must not see them. They start after an underscore.
  void cut_out_appended_data(std::string& bytes) {
    const std::size_t opening_tag = bytes.find("<AppendedData");
    if (opening_tag == std::string::npos)
      return;
    const std::size_t underscore = bytes.find('_', opening_tag);
    const std::size_t closing_tag = bytes.rfind("</AppendedData>");
    if (underscore >= closing_tag || closing_tag == std::string::npos)
      fail("the file is truncated");
    appended_data_ = bytes.substr(underscore + 1, closing_tag - underscore - 1);
    bytes.erase(underscore, closing_tag - underscore);
  }

  /// Takes the first `size` bytes off `rest`.
  std::string_view take_bytes(std::string_view& rest, double size) const {
    if (!(size >= 0 && size <= static_cast<double>(rest.size())))
      fail("an array is truncated");
    const std::string_view bytes = rest.substr(0, static_cast<std::size_t>(size));
    rest.remove_prefix(bytes.size());
    return bytes;
  }

  /// Takes that many integers of a block's header off `rest`.
  std::vector<double> take_header(std::string_view& rest, double n_integers) const {
    const NumberType type =
        attribute_of(root_, "header_type") == "UInt64" ? NumberType::int64 : NumberType::int32;
    return decode(take_bytes(rest, n_integers * size_of(type)), type, byte_order_);
  }

  /// The data of the block at the start of `rest`. Uncompressed, its header is their size. Compressed, they
  /// come in chunks, and the header is: the number of chunks, the size of a chunk, that of the last one, and
  /// the compressed size of each.
  [[nodiscard]] std::string unpack_block(std::string_view rest) const {
    const std::string_view compressor = attribute_of(root_, "compressor");
    if (compressor.empty()) {
      const double size = take_header(rest, 1)[0];
      return std::string(take_bytes(rest, size));
    }
    if (compressor != "vtkZLibDataCompressor")
      fail("its compressor is not supported");
    const std::vector<double> header = take_header(rest, 3);
    const double n_chunks = header[0];
    const double chunk_size = header[1];
    if (chunk_size < 0 || n_chunks * chunk_size > limits::file_bytes)
      fail(fmt::format("an array unpacks to more than the limit of {} bytes", limits::file_bytes));
    std::string bytes;
    for (const double compressed_size : take_header(rest, n_chunks)) {
      const std::string_view chunk = take_bytes(rest, compressed_size);
      const std::size_t old_size = bytes.size();
      auto size = static_cast<uLongf>(chunk_size);
      bytes.resize(old_size + size);
      if (uncompress(reinterpret_cast<Bytef*>(&bytes[old_size]), &size,
                     reinterpret_cast<const Bytef*>(chunk.data()), chunk.size()) != Z_OK)
        fail("an array is damaged");
      bytes.resize(old_size + size);
    }
    return bytes;
  }

  [[nodiscard]] std::vector<double> read_array(const pugi::xml_node& array) const {
    const std::optional<NumberType> type = number_type(attribute_of(array, "type"));
    if (!type)
      fail("an array of points or cells is missing");
    const std::string_view format = attribute_of(array, "format");
    if (format == "ascii")
      return numbers_of(array.child_value());
    const bool is_appended = format == "appended";
    std::string_view block = is_appended ? std::string_view(appended_data_) : array.child_value();
    take_bytes(block, array.attribute("offset").as_double());
    const bool is_raw = is_appended && attribute_of(root_.child("AppendedData"), "encoding") == "raw";
    const std::string bytes = is_raw ? unpack_block(block) : unpack_block(from_base64(block));
    return decode(bytes, *type, byte_order_);
  }

  const std::string& source_;
  std::string appended_data_;
  pugi::xml_document document_;
  pugi::xml_node root_;
  std::endian byte_order_ = std::endian::little;
};

} // namespace

mesh::RawMesh read_vtu(const std::string& bytes, const std::string& source) {
  return to_raw_mesh(VtuReader(bytes, source).run(), source);
}

} // namespace pinncheck::io
