#include "io/meshes/readers.h"
#include "io/meshes/vtk_grid.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

class LegacyReader {
public:
  LegacyReader(std::string_view bytes, const std::string& source) : rest_(bytes), source_(source) {}

  VtkGrid run() {
    if (line().find("vtk DataFile") == std::string_view::npos)
      fail("this is not a legacy VTK file, which starts with '# vtk DataFile'");
    line();
    is_binary_ = word() == "binary";
    if (word() != "dataset" || word() != "unstructured_grid")
      fail("the data set is no UNSTRUCTURED_GRID");
    for (std::string key = word(); !key.empty(); key = word())
      section(key);
    return grid_;
  }

private:
  [[noreturn]] void fail(const std::string& what) const {
    throw InputError(fmt::format("{}: {}. Export the mesh again, as an unstructured grid.", source_, what));
  }

  std::string_view line() {
    const std::string_view taken = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(rest_.size(), taken.size() + 1));
    return taken;
  }

  std::string word() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n")));
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(" \t\r\n"));
    rest_.remove_prefix(taken.size());
    return lower_case(taken);
  }

  double number() {
    const std::string text = word();
    const auto value = parse_number(text);
    if (!value && text != "nan")
      fail(text.empty() ? "the file is truncated"
                        : fmt::format("'{}' stands where a number should", text.substr(0, 30)));
    return value.value_or(NAN);
  }

  std::vector<double> array(double size, const std::string& type_name) {
    const auto type = number_type(type_name);
    if (!type)
      fail(fmt::format("the number type '{}' is not supported", type_name.substr(0, 30)));
    if (is_binary_)
      line();
    if (!(size >= 0 && size * (is_binary_ ? size_of(*type) : 1) <= static_cast<double>(rest_.size())))
      fail("the file is truncated");
    std::vector<double> values(static_cast<std::size_t>(size));
    if (!is_binary_) {
      std::generate(values.begin(), values.end(), [&] { return number(); });
      return values;
    }
    const std::string_view bytes = rest_.substr(0, values.size() * size_of(*type));
    rest_.remove_prefix(bytes.size());
    return decode(bytes, *type, true);
  }

  void cells() {
    const double entries = number();
    const double size = number();
    if (const std::string_view before = rest_; word() != "offsets") {
      rest_ = before;
      const std::vector<double> lists = array(size, "int");
      for (int i = 0, left = 0; i < count(lists); ++i) {
        if (left-- > 0) {
          grid_.connectivity.push_back(lists[i]);
          continue;
        }
        left = lists[i] >= 0 && lists[i] < 1e3 ? static_cast<int>(lists[i]) : 0;
        grid_.ends.push_back(count(grid_.connectivity) + left);
      }
      return;
    }
    grid_.ends = array(entries, word());
    grid_.ends.erase(grid_.ends.begin(), grid_.ends.begin() + (grid_.ends.empty() ? 0 : 1));
    word();
    grid_.connectivity = array(size, word());
  }

  void data(const std::string& name, double size, const std::string& type) {
    std::vector<double> values = array(size, type);
    if (is_cell_data_)
      grid_.labels.push_back({name, std::move(values), number_type(type) > NumberType::float64});
  }

  void section(const std::string& key) {
    if (key == "points") {
      const double points = number();
      grid_.points = array(3 * points, word());
    } else if (key == "cells") {
      cells();
    } else if (key == "cell_types") {
      grid_.types = array(number(), "int");
    } else if (key == "cell_data" || key == "point_data") {
      is_cell_data_ = key == "cell_data";
      items_ = number();
    } else if (key == "scalars" || key == "vectors" || key == "normals" || key == "tensors") {
      const std::string name = word();
      const std::string type = word();
      const double width = key == "scalars"   ? parse_number(trimmed(line())).value_or(1)
                           : key == "tensors" ? 9
                                              : 3;
      for (int k = 0; k < 2 && key == "scalars"; ++k)
        word();
      data(name, width * items_, type);
    } else if (key == "field") {
      word();
      for (auto arrays = static_cast<int>(std::fmin(number(), 1e6)); arrays > 0; --arrays)
        field_array();
    } else if (key == "metadata") {
      skip_metadata();
    } else {
      fail(fmt::format("the section '{}' is not supported", key.substr(0, 30)));
    }
  }

  void field_array() {
    std::string name = word();
    if (name == "metadata") {
      skip_metadata();
      name = word();
    }
    const double width = number();
    const double size = width * number();
    data(name, size, word());
  }

  void skip_metadata() {
    for (line(); !trimmed(line()).empty();) {
    }
  }

  std::string_view rest_;
  const std::string& source_;
  bool is_binary_ = false;
  bool is_cell_data_ = false;
  double items_ = 0;
  VtkGrid grid_;
};

} // namespace

mesh::RawMesh read_vtk(const std::string& bytes, const std::string& source) {
  return to_raw_mesh(LegacyReader(bytes, source).run(), source);
}

} // namespace pinncheck::io
