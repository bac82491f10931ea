#include "io/meshes/readers.h"
#include "io/meshes/vtk_grid.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/limits.h"
#include "support/text.h"

#include <boost/beast/core/detail/base64.hpp>
#include <fmt/format.h>
#include <pugixml.hpp>
#include <zlib.h>

#include <sstream>

namespace pinncheck::io {
namespace {

/// A header and its data may be encoded apart, so padding can stand in the middle.
std::string from_base64(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; (at = text.find_first_not_of("= \t\r\n", at)) != std::string_view::npos;) {
    const std::size_t length = std::min(text.find_first_of("= \t\r\n", at), text.size()) - at;
    const std::size_t before = bytes.size();
    bytes.resize(before + length / 4 * 3 + 3);
    bytes.resize(before + boost::beast::detail::base64::decode(&bytes[before], &text[at], length).first);
    at += length;
  }
  return bytes;
}

class XmlReader {
public:
  XmlReader(std::string bytes, const std::string& source) : source_(source) {
    // Raw appended data is no XML, so it is cut out first.
    if (const auto tag = bytes.find("<AppendedData"); tag != std::string::npos) {
      const auto start = bytes.find('_', tag);
      const auto end = bytes.rfind("</AppendedData>");
      if (start >= end || end == std::string::npos)
        fail("the file is truncated");
      appended_ = bytes.substr(start + 1, end - start - 1);
      bytes.erase(start, end - start);
    }
    if (const pugi::xml_parse_result parsed = document_.load_buffer(bytes.data(), bytes.size()); !parsed)
      fail(fmt::format("the file is truncated or is not XML ({} at byte {})", parsed.description(),
                       parsed.offset));
    root_ = document_.child("VTKFile");
  }

  VtkGrid run() {
    const pugi::xml_node piece = root_.child("UnstructuredGrid").child("Piece");
    if (piece.empty() || !piece.next_sibling("Piece").empty())
      fail("the file does not hold one piece of an UnstructuredGrid");
    const auto cells = [&](const char* name) {
      return array(piece.child("Cells").find_child_by_attribute("Name", name));
    };
    VtkGrid grid{array(piece.child("Points").child("DataArray")),
                 cells("connectivity"),
                 cells("offsets"),
                 cells("types"),
                 {}};
    for (const pugi::xml_node data : piece.child("CellData").children("DataArray")) {
      const std::string name = data.attribute("Name").value();
      const bool is_integer = number_type(data.attribute("type").value()) > NumberType::float64;
      if (is_integer || names_groups(name))
        grid.labels.push_back({name, array(data), is_integer});
    }
    if (piece.attribute("NumberOfCells").as_int(count(grid.types)) != count(grid.types) ||
        3 * piece.attribute("NumberOfPoints").as_double(std::floor(count(grid.points) / 3.0)) !=
            count(grid.points))
      fail("it does not have the numbers of points and cells that it announces");
    return grid;
  }

private:
  [[noreturn]] void fail(const std::string& what) const {
    throw InputError(fmt::format("{}: {}. Export the mesh again, as ASCII or with zlib.", source_, what));
  }

  [[nodiscard]] bool is(const char* attribute, std::string_view value) const {
    return root_.attribute(attribute).value() == value;
  }

  std::string_view take(std::string_view& rest, double size) const {
    if (!(size >= 0 && size <= static_cast<double>(rest.size())))
      fail("an array is truncated");
    const std::string_view taken = rest.substr(0, static_cast<std::size_t>(size));
    rest.remove_prefix(taken.size());
    return taken;
  }

  [[nodiscard]] std::string unpacked(std::string_view rest) const {
    const NumberType type = is("header_type", "UInt64") ? NumberType::int64 : NumberType::int32;
    const auto header = [&](double size) {
      return decode(take(rest, size * size_of(type)), type, is("byte_order", "BigEndian"));
    };
    if (is("compressor", ""))
      return std::string(take(rest, header(1)[0]));
    if (!is("compressor", "vtkZLibDataCompressor"))
      fail("its compressor is not supported");
    const std::vector<double> sizes = header(3);
    if (sizes[1] < 0 || sizes[0] * sizes[1] > limits::file_bytes)
      fail(fmt::format("an array unpacks to more than the limit of {} bytes", limits::file_bytes));
    std::string bytes;
    for (const double packed_size : header(sizes[0])) {
      const std::string_view packed = take(rest, packed_size);
      const std::size_t before = bytes.size();
      auto size = static_cast<uLongf>(sizes[1]);
      bytes.resize(before + size);
      if (uncompress(reinterpret_cast<Bytef*>(&bytes[before]), &size,
                     reinterpret_cast<const Bytef*>(packed.data()), packed.size()) != Z_OK)
        fail("an array is damaged");
      bytes.resize(before + size);
    }
    return bytes;
  }

  [[nodiscard]] std::vector<double> array(const pugi::xml_node& node) const {
    const auto type = number_type(node.attribute("type").value());
    if (!type)
      fail("an array of points or cells is missing");
    const std::string_view format = node.attribute("format").value();
    if (format == "ascii") {
      std::vector<double> values;
      std::istringstream words(node.child_value());
      for (std::string word; words >> word;)
        values.push_back(parse_number(word).value_or(NAN));
      return values;
    }
    std::string_view stored = format == "appended" ? std::string_view(appended_) : node.child_value();
    take(stored, node.attribute("offset").as_double());
    const bool is_raw = format == "appended" &&
                        std::string_view(root_.child("AppendedData").attribute("encoding").value()) == "raw";
    return decode(is_raw ? unpacked(stored) : unpacked(from_base64(stored)), *type,
                  is("byte_order", "BigEndian"));
  }

  const std::string& source_;
  std::string appended_;
  pugi::xml_document document_;
  pugi::xml_node root_;
};

} // namespace

mesh::RawMesh read_vtu(const std::string& bytes, const std::string& source) {
  return to_raw_mesh(XmlReader(bytes, source).run(), source);
}

} // namespace pinncheck::io
