// VTK's legacy format: a header, and then sections. Each section is a line of keywords and sizes, followed by
// its numbers, either as text or as big-endian binary data.

#include "io/meshes/readers.h"
#include "io/meshes/vtk_grid.h"
#include "io/meshes/words.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// Sizes are kept as doubles until they are checked against what is left of the file, so no product
/// overflows.
class VtkReader {
public:
  VtkReader(std::string_view bytes, const std::string& source) : rest_(bytes), source_(source) {}

  VtkGrid run() {
    if (take_line(rest_).find("vtk DataFile") == std::string_view::npos)
      fail("this is not a legacy VTK file, which starts with '# vtk DataFile'");
    take_line(rest_); // The title.
    is_binary_ = read_word() == "binary";
    if (read_word() != "dataset" || read_word() != "unstructured_grid")
      fail("the data set is no UNSTRUCTURED_GRID");
    while (!peek_word().empty())
      read_section(read_word());
    return std::move(grid_);
  }

private:
  [[noreturn]] void fail(const std::string& what) const {
    throw InputError(fmt::format("{}: {}. Export the mesh again, as an unstructured grid.", source_, what));
  }

  /// In lower case. Empty at the end of the file.
  std::string read_word() { return lower_case(take_word(rest_)); }

  [[nodiscard]] std::string peek_word() const {
    std::string_view rest = rest_;
    return lower_case(take_word(rest));
  }

  double read_number() {
    const std::string word = read_word();
    if (word.empty())
      fail("the file is truncated");
    const std::optional<double> value = parse_number(word);
    if (!value && word != "nan")
      fail(not_a_number(word));
    return value.value_or(NAN);
  }

  std::vector<double> read_array(double size, const std::string& type_name) {
    const std::optional<NumberType> type = number_type(type_name);
    if (!type)
      fail(fmt::format("the number type '{:.30}' is not supported", type_name));
    if (is_binary_)
      take_line(rest_);
    const double min_bytes = is_binary_ ? size * size_of(*type) : size;
    if (!(size >= 0 && min_bytes <= static_cast<double>(rest_.size())))
      fail("the file is truncated");
    const auto n_values = static_cast<std::size_t>(size);
    if (is_binary_) {
      const std::string_view bytes = rest_.substr(0, n_values * size_of(*type));
      rest_.remove_prefix(bytes.size());
      return decode(bytes, *type, std::endian::big);
    }
    std::vector<double> values(n_values);
    for (double& value : values)
      value = read_number();
    return values;
  }

  void read_section(const std::string& keyword) {
    if (keyword == "points") {
      const double n_points = read_number();
      grid_.points = read_array(3 * n_points, read_word());
    } else if (keyword == "cells") {
      read_cells();
    } else if (keyword == "cell_types") {
      grid_.types = read_array(read_number(), "int");
    } else if (keyword == "cell_data" || keyword == "point_data") {
      is_cell_data_ = keyword == "cell_data";
      n_tuples_ = read_number();
    } else if (keyword == "scalars" || keyword == "vectors" || keyword == "normals" || keyword == "tensors") {
      read_attribute(keyword);
    } else if (keyword == "field") {
      read_field();
    } else if (keyword == "metadata") {
      skip_metadata();
    } else {
      fail(fmt::format("the section '{:.30}' is not supported", keyword));
    }
  }

  /// From version 5 on, the cells are two arrays, OFFSETS and CONNECTIVITY.
  void read_cells() {
    const double n_offsets = read_number();
    const double size = read_number();
    if (peek_word() != "offsets") {
      split_cell_list(read_array(size, "int"));
      return;
    }
    read_word(); // OFFSETS
    grid_.ends = read_array(n_offsets, read_word());
    if (!grid_.ends.empty())
      grid_.ends.erase(grid_.ends.begin());
    read_word(); // CONNECTIVITY
    grid_.connectivity = read_array(size, read_word());
  }

  /// Before version 5, they are one list, in which each cell's nodes follow their number.
  void split_cell_list(const std::vector<double>& list) {
    int n_nodes_left = 0;
    for (const double value : list) {
      if (n_nodes_left > 0) {
        grid_.connectivity.push_back(value);
        --n_nodes_left;
      } else {
        n_nodes_left = to_integer(value);
        grid_.ends.push_back(count(grid_.connectivity) + static_cast<double>(n_nodes_left));
      }
    }
  }

  /// Values on points are read only to get past them.
  void read_data(const std::string& name, double size, const std::string& type_name) {
    std::vector<double> values = read_array(size, type_name);
    if (is_cell_data_)
      grid_.cell_data.push_back({.name = name,
                                 .values = std::move(values),
                                 .is_integer = is_integer_type(*number_type(type_name))});
  }

  /// "VECTORS name type", or "SCALARS name type [components]" and a line "LOOKUP_TABLE name".
  void read_attribute(const std::string& keyword) {
    const std::string name = read_word();
    const std::string type_name = read_word();
    double n_components = keyword == "tensors" ? 9 : 3;
    if (keyword == "scalars") {
      n_components = parse_number(trimmed(take_line(rest_))).value_or(1);
      read_word();
      read_word();
    }
    read_data(name, n_components * n_tuples_, type_name);
  }

  /// "FIELD name arrays", and for each array "name components tuples type".
  void read_field() {
    read_word();
    const int n_arrays = to_integer(read_number());
    for (int k = 0; k < n_arrays; ++k) {
      if (peek_word() == "metadata") {
        read_word();
        skip_metadata();
      }
      const std::string name = read_word();
      const double n_components = read_number();
      const double n_tuples = read_number();
      read_data(name, n_components * n_tuples, read_word());
    }
  }

  /// It runs from the next line to a blank one.
  void skip_metadata() {
    take_line(rest_);
    while (!rest_.empty())
      if (trimmed(take_line(rest_)).empty())
        return;
  }

  /// What is not read yet.
  std::string_view rest_;
  const std::string& source_;
  bool is_binary_ = false;
  /// Whether the arrays that follow are on the cells or on the points, and how many of those there are.
  bool is_cell_data_ = false;
  double n_tuples_ = 0;
  VtkGrid grid_;
};

} // namespace

mesh::RawMesh read_vtk(const std::string& bytes, const std::string& source) {
  return to_raw_mesh(VtkReader(bytes, source).run(), source);
}

} // namespace pinncheck::io
