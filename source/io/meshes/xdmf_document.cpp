#include "io/meshes/xdmf_document.h"

#include "io/meshes/words.h"
#include "io/stored_numbers.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// Of one array: the limit on cells, at the ten nodes of a tetrahedron of second order.
constexpr long long max_values = 10 * limits::cells;

/// Each search within a search multiplies the work, so a short XPath could run for hours. Real files have
/// paths with one or two predicates, and at most one search of all descendants.
bool is_cheap(std::string_view xpath) {
  constexpr int max_predicates = 4;
  return std::ranges::count(xpath, '[') <= max_predicates && xpath.find("//") == xpath.rfind("//");
}

} // namespace

std::string keyword_of(const pugi::xml_node& node, const char* attribute, const std::string& fallback) {
  return lower_case(trimmed(node.attribute(attribute).as_string(fallback.c_str())));
}

std::string number_class_of(const pugi::xml_node& item, const std::string& fallback) {
  return keyword_of(item, "NumberType", keyword_of(item, "DataType", fallback));
}

XdmfDocument::XdmfDocument(const std::string& bytes, const std::string& source) : source_(source) {
  const pugi::xml_parse_result parsed = document_.load_buffer(bytes.data(), bytes.size());
  if (!parsed)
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
  std::vector<pugi::xml_node> nodes;
  try {
    if (is_cheap(xpath))
      for (const pugi::xpath_node& found : document_.select_nodes(std::string(xpath).c_str()))
        nodes.push_back(found.node());
  } catch (const pugi::xpath_exception&) {
    // A malformed path selects nothing.
  }
  if (nodes.empty())
    fail(fmt::format("the reference '{:.100}' cannot be followed", xpath));
  return nodes;
}

std::vector<pugi::xml_node> XdmfDocument::children(const pugi::xml_node& parent,
                                                   std::string_view name) const {
  std::vector<pugi::xml_node> nodes;
  for (const pugi::xml_node child : parent.children()) {
    const std::string_view reference = child.attribute("Reference").value();
    if (std::string_view(child.name()).ends_with(":include")) {
      // <xi:include xpointer="xpointer(XPATH)"/>
      constexpr std::string_view opening = "xpointer(";
      const std::string_view pointer = trimmed(child.attribute("xpointer").value());
      if (!child.attribute("href").empty() || !pointer.starts_with(opening))
        fail("it includes another XML file, or uses a pointer that is no XPath");
      append(nodes, select(pointer.substr(opening.size(), pointer.size() - opening.size() - 1)));
    } else if (child.name() == name && !reference.empty()) {
      // <Name Reference="XML">XPATH</Name>, or <Name Reference="XPATH"/>
      const std::string_view xpath = reference == "XML" ? child.child_value() : reference;
      nodes.push_back(select(trimmed(xpath))[0]);
    } else {
      nodes.push_back(child);
    }
  }
  std::erase_if(nodes, [&](const pugi::xml_node& node) { return node.name() != name; });
  return nodes;
}

std::filesystem::path XdmfDocument::data_path(std::string_view name) const {
  const std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == "..")
    throw InputError(
        fmt::format("{}: its data file '{:.100}' lies outside its folder, and is not read. Put that "
                    "file beside it, and give the bare name.",
                    source_, name));
  return std::filesystem::path(source_).parent_path() / path;
}

std::vector<double> XdmfDocument::read_hdf5_array(std::string_view address) {
  // Either name may hold colons, and the dataset's may lack its leading slash.
  const std::size_t colon = std::min(address.find(":/"), address.rfind(':'));
  if (colon == std::string_view::npos)
    fail(fmt::format("'{:.100}' is not of the form FILE:/DATASET", address));
  const std::filesystem::path path = data_path(address.substr(0, colon));
  if (!hdf5_file_ || path != hdf5_path_) {
    hdf5_file_.emplace(read_file(path, "mesh's data"), path.string());
    hdf5_path_ = path;
  }
  return hdf5_file_->array(std::string(address.substr(colon + 1)), max_values).values;
}

std::vector<double> XdmfDocument::read_binary_array(const pugi::xml_node& item) const {
  // In bytes. The format's default is single precision.
  const long long precision = item.attribute("Precision").as_int(sizeof(float));
  const std::optional<NumberType> type =
      number_type(number_class_of(item, "float") + std::to_string(8 * precision));
  if (!type || keyword_of(item, "Compression", "raw") != "raw")
    fail("a binary array is compressed, or has an unknown type of number");
  const std::string bytes = read_file(data_path(trimmed(item.child_value())), "mesh's data");
  const std::size_t start = std::min<std::size_t>(item.attribute("Seek").as_ullong(), bytes.size());
  const std::endian byte_order =
      keyword_of(item, "Endian", "native") == "big" ? std::endian::big : std::endian::little;
  return decode(std::string_view(bytes).substr(start, max_values * size_of(*type)), *type, byte_order);
}

std::vector<double> XdmfDocument::read_array(const pugi::xml_node& item) {
  if (keyword_of(item, "ItemType", "uniform") != "uniform")
    fail("an array is a selection or a function of others, which is not supported");
  const std::string_view dimensions = item.attribute("Dimensions").value();
  const std::vector<double> shape = numbers_of(dimensions);
  double size = 1;
  for (const double extent : shape)
    size *= extent;

  const std::string format = keyword_of(item, "Format", "xml");
  std::vector<double> values;
  if (format == "hdf") {
    values = read_hdf5_array(trimmed(item.child_value()));
  } else if (format == "binary") {
    values = read_binary_array(item);
    // Further arrays may follow in the same file.
    if (!shape.empty() && size >= 0 && size < count(values))
      values.resize(static_cast<std::size_t>(size));
  } else {
    values = numbers_of(item.child_value());
  }
  if (!shape.empty() && size != count(values))
    fail(fmt::format("an array has {}, but its Dimensions are '{:.30}'", counted(count(values), "number"),
                     dimensions));
  return values;
}

} // namespace pinncheck::io
