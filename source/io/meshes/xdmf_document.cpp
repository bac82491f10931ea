#include "io/meshes/xdmf_document.h"

#include "io/meshes/words.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>

namespace pinncheck::io {
namespace {

/// The limit on cells, at ten nodes each.
constexpr long long most_values = 10 * limits::cells;

} // namespace

std::string setting(const pugi::xml_node& node, const char* name, const std::string& otherwise) {
  return lower_case(trimmed(node.attribute(name).as_string(otherwise.c_str())));
}

XdmfDocument::XdmfDocument(const std::string& bytes, const std::string& source) : source_(source) {
  if (const pugi::xml_parse_result parsed = document_.load_buffer(bytes.data(), bytes.size()); !parsed)
    fail(fmt::format("the file is truncated or is not XML ({} at byte {})", parsed.description(),
                     parsed.offset));
  if (root().empty())
    fail("this is no XDMF file, whose outermost element is <Xdmf>");
}

void XdmfDocument::fail(const std::string& what) const {
  throw InputError(
      fmt::format("{}: {}. Export one unstructured mesh, as DOLFINx or meshio does.", source_, what));
}

std::vector<pugi::xml_node> XdmfDocument::select(std::string_view xpath) const {
  // Each search within a search multiplies the work. Real files have paths with one or two conditions.
  constexpr int most_conditions = 4;
  const std::size_t search = xpath.find("//");
  const bool is_simple = std::count(xpath.begin(), xpath.end(), '[') <= most_conditions &&
                         (search == std::string_view::npos || search == xpath.rfind("//"));
  std::vector<pugi::xml_node> nodes;
  try {
    for (const pugi::xpath_node& found : document_.select_nodes(is_simple ? std::string(xpath).c_str() : ""))
      nodes.push_back(found.node());
  } catch (const pugi::xpath_exception&) {
    nodes.clear();
  }
  if (nodes.empty())
    fail(fmt::format("the reference '{}' cannot be followed", xpath.substr(0, 100)));
  return nodes;
}

std::vector<pugi::xml_node> XdmfDocument::children(const pugi::xml_node& parent,
                                                   std::string_view name) const {
  std::vector<pugi::xml_node> nodes;
  for (const pugi::xml_node child : parent.children()) {
    const std::string_view reference = child.attribute("Reference").value();
    if (std::string_view(child.name()).ends_with(":include")) {
      constexpr std::string_view opening = "xpointer(";
      const std::string_view pointer = trimmed(child.attribute("xpointer").value());
      if (!child.attribute("href").empty() || !pointer.starts_with(opening))
        fail("it includes another XML file, or uses a pointer that is no XPath");
      append(nodes, select(pointer.substr(opening.size(), pointer.size() - opening.size() - 1)));
    } else if (child.name() == name && !reference.empty()) {
      nodes.push_back(select(trimmed(reference == "XML" ? child.child_value() : reference))[0]);
    } else {
      nodes.push_back(child);
    }
  }
  std::erase_if(nodes, [&](const pugi::xml_node& node) { return node.name() != name; });
  return nodes;
}

std::filesystem::path XdmfDocument::beside(std::string_view name) const {
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == "..")
    throw InputError(
        fmt::format("{}: its data file '{}' lies outside its folder, and is not read. Put that file "
                    "beside it, and give the bare name.",
                    source_, name.substr(0, 100)));
  return std::filesystem::path(source_).parent_path() / path;
}

std::vector<double> XdmfDocument::hdf5_numbers(std::string_view address) {
  const std::size_t colon = std::min(address.find(":/"), address.rfind(':'));
  if (colon == std::string_view::npos)
    fail(fmt::format("'{}' is not of the form FILE:/DATASET", address.substr(0, 100)));
  const std::filesystem::path path = beside(address.substr(0, colon));
  if (!files_.contains(path))
    files_.try_emplace(path, read_file(path, "mesh's data"), path.string());
  return files_.at(path).array(std::string(address.substr(colon + 1)), most_values).values;
}

std::vector<double> XdmfDocument::binary_numbers(const pugi::xml_node& item) const {
  const std::string kind = setting(item, "NumberType", setting(item, "DataType", "float"));
  const std::optional<NumberType> type =
      number_type(fmt::format("{}{}", kind, 8LL * item.attribute("Precision").as_int(4)));
  if (!type || setting(item, "Compression", "raw") != "raw")
    fail("a binary array is compressed, or has an unknown type of number");
  const std::string bytes = read_file(beside(trimmed(item.child_value())), "mesh's data");
  const std::size_t start = std::min<std::size_t>(item.attribute("Seek").as_ullong(), bytes.size());
  return decode(std::string_view(bytes).substr(start, most_values * size_of(*type)), *type,
                setting(item, "Endian", "native") == "big");
}

std::vector<double> XdmfDocument::numbers(const pugi::xml_node& item) {
  if (setting(item, "ItemType", "uniform") != "uniform")
    fail("an array is a selection or a function of others, which is not supported");
  const std::vector<std::string_view> extents = words_of(item.attribute("Dimensions").value());
  double size = 1;
  for (const std::string_view extent : extents)
    size *= parse_number(extent).value_or(NAN);
  const std::string format = setting(item, "Format", "xml");
  std::vector<double> values;
  if (format == "hdf") {
    values = hdf5_numbers(trimmed(item.child_value()));
  } else if (format == "binary") {
    values = binary_numbers(item);
    // One file may hold several arrays.
    if (!extents.empty() && size >= 0 && size < count(values))
      values.resize(static_cast<std::size_t>(size));
  } else {
    for (const std::string_view word : words_of(item.child_value()))
      values.push_back(parse_number(word).value_or(NAN));
  }
  if (!extents.empty() && size != count(values))
    fail(fmt::format("an array has {}, but its Dimensions are '{:.30}'", counted(count(values), "number"),
                     item.attribute("Dimensions").value()));
  return values;
}

} // namespace pinncheck::io
