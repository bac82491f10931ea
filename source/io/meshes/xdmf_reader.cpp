// An XDMF file is a tree of grids. Each has a Geometry, which is its nodes, a Topology, which is its
// elements, and Attributes, which are arrays of values. One grid holds the cells of the mesh. Others, on the
// same nodes, list some cells or faces again, with an attribute of tags: those become the groups.

#include "io/meshes/element_codes.h"
#include "io/meshes/readers.h"
#include "io/meshes/vtk_grid.h"
#include "io/meshes/words.h"
#include "io/meshes/xdmf_document.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/limits.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// A kind of element. XDMF orders its nodes as VTK does.
struct TopologyType {
  /// In lower case.
  std::vector<std::string> names;
  /// Its number in a mixed topology.
  int code = 0;
  int vtk_type = 0;
  int n_nodes = 0;

  /// Whether the file states the number of nodes. `n_nodes` is then only the default.
  [[nodiscard]] bool has_any_nodes() const { return names[0].starts_with("poly"); }
};

const std::vector<TopologyType> topology_types{
    {{"polyvertex"}, 1, vtk_code::vertex, 1},
    {{"polyline"}, 2, vtk_code::line, 2},
    {{"polygon"}, 3, vtk_code::polygon, 0},
    {{"triangle"}, 4, vtk_code::triangle, 3},
    {{"quadrilateral"}, 5, vtk_code::quadrilateral, 4},
    {{"tetrahedron"}, 6, vtk_code::tetrahedron, 4},
    {{"hexahedron"}, 9, vtk_code::hexahedron, 8},
    {{"edge_3"}, 34, vtk_code::line_3, 3},
    {{"quadrilateral_9", "quad_9"}, 35, vtk_code::quadrilateral_9, 9},
    {{"triangle_6", "tri_6"}, 36, vtk_code::triangle_6, 6},
    {{"quadrilateral_8", "quad_8"}, 37, vtk_code::quadrilateral_8, 8},
    {{"tetrahedron_10", "tet_10"}, 38, vtk_code::tetrahedron_10, 10},
    {{"hexahedron_20", "hex_20"}, 48, vtk_code::hexahedron_20, 20},
    {{"hexahedron_27", "hex_27"}, 50, vtk_code::hexahedron_27, 27}};

/// A tag that clashes with an earlier one gets an id from here on: far above the tags that people choose, and
/// within an `int`.
constexpr int first_spare_id = 1'000'000'000;

/// The attributes of a step of a time series are mostly results, and seldom tags.
enum class GridRole { mesh, time_step };

std::string name_of(const pugi::xml_node& node) {
  return node.attribute("Name").value();
}

class XdmfReader {
public:
  XdmfReader(const std::string& bytes, const std::string& source)
      : source_(source), document_(bytes, source) {}

  mesh::RawMesh run() {
    for (const pugi::xml_node domain : document_.root().children("Domain"))
      for (const pugi::xml_node grid : document_.children(domain, "Grid"))
        read_grid(grid, /*depth=*/0, GridRole::mesh);
    if (topologies_read_.empty())
      document_.fail("it has no grid with a topology");
    return std::move(raw_);
  }

private:
  void read_grid(const pugi::xml_node& grid, int depth, GridRole role) {
    const bool is_new = grids_read_.insert(grid).second;
    if (depth > limits::nesting || !is_new)
      document_.fail("its grids are nested too deeply, or include each other");
    const std::string kind = keyword_of(grid, "GridType", "uniform");
    if (kind == "collection" || kind == "tree") {
      read_collection(grid, depth, role);
      return;
    }
    const std::vector<pugi::xml_node> topologies = document_.children(grid, "Topology");
    const std::vector<pugi::xml_node> geometries = document_.children(grid, "Geometry");
    if (kind != "uniform" || topologies.empty() || geometries.empty())
      document_.fail(
          fmt::format("the grid '{}' is a subset, or lacks a topology or a geometry", name_of(grid)));
    const bool is_new_topology = topologies_read_.insert(topologies[0]).second;
    if (!is_new_topology && role == GridRole::time_step)
      return;
    add_nodes(geometries[0]);
    std::vector<mesh::Element> elements = read_elements(topologies[0]);
    if (!elements.empty())
      read_tags(grid, role, elements);
    append(raw_.elements, elements);
    if (count(raw_.elements) > limits::cells)
      document_.fail(fmt::format("it has more than the limit of {} elements", limits::cells));
  }

  void read_collection(const pugi::xml_node& collection, int depth, GridRole role) {
    const std::vector<pugi::xml_node> members = document_.children(collection, "Grid");
    if (keyword_of(collection, "CollectionType", "spatial") != "temporal") {
      for (const pugi::xml_node member : members)
        read_grid(member, depth + 1, role);
    } else if (!members.empty()) {
      // The first step holds the mesh, or refers to it.
      read_grid(members[0], depth + 1, GridRole::time_step);
    }
  }

  /// All grids must have the same nodes.
  void add_nodes(const pugi::xml_node& geometry) {
    const bool is_new = geometries_read_.insert(geometry).second;
    if (!is_new)
      return;
    std::map<long long, std::array<double, 3>> nodes = read_nodes(geometry);
    if (geometries_read_.size() > 1 && nodes != raw_.nodes)
      document_.fail("it holds several meshes, whose grids have different nodes");
    raw_.nodes = std::move(nodes);
  }

  /// The type "xy" has one array, with the coordinates of each node in turn. "x_y" has an array for each
  /// axis.
  std::map<long long, std::array<double, 3>> read_nodes(const pugi::xml_node& geometry) {
    const std::string kind = keyword_of(geometry, "GeometryType", keyword_of(geometry, "Type", "xyz"));
    const std::vector<pugi::xml_node> items = document_.children(geometry, "DataItem");
    const int n_arrays = 1 + static_cast<int>(std::ranges::count(kind, '_'));
    const int axes_per_array = n_arrays == 1 ? count(kind) : 1;
    if (!contains(std::array{"x", "xy", "xyz", "x_y", "x_y_z"}, kind) || count(items) < n_arrays)
      document_.fail(fmt::format("its geometry, of the type '{}', is not a list of points", kind));
    for (const double coordinate : numbers_of(geometry.attribute("Origin").value()))
      if (coordinate != 0)
        document_.fail("its geometry has an origin of its own, which is not supported");
    std::map<long long, std::array<double, 3>> nodes;
    for (int array = 0; array < n_arrays; ++array) {
      const std::vector<double> values = document_.read_array(items[array]);
      if (count(values) % axes_per_array != 0 || (array > 0 && values.size() != nodes.size()))
        document_.fail("the coordinates do not fit the type of the geometry");
      for (int k = 0; k < count(values); ++k)
        nodes[k / axes_per_array][array + k % axes_per_array] = values[k];
    }
    return nodes;
  }

  [[noreturn]] void refuse_type(const std::string& type) const {
    throw InputError(fmt::format("{}: elements of the type {} are not supported. {}", source_, type,
                                 mesh::supported_kinds));
  }

  [[nodiscard]] const TopologyType& type_named(const std::string& name) const {
    for (const TopologyType& type : topology_types)
      if (contains(type.names, name))
        return type;
    refuse_type("'" + name + "'");
  }

  [[nodiscard]] const TopologyType& type_with_code(int code) const {
    const auto found = std::ranges::find(topology_types, code, &TopologyType::code);
    if (found == topology_types.end())
      refuse_type(std::to_string(code));
    return *found;
  }

  /// A topology is one list of all its elements' nodes. In a mixed one, each element starts with the code of
  /// its type, and then, if that type has any number of nodes, with that number.
  std::vector<mesh::Element> read_elements(const pugi::xml_node& topology) {
    const std::string name = keyword_of(topology, "TopologyType", keyword_of(topology, "Type", ""));
    const bool is_mixed = name == "mixed";
    const TopologyType* common_type = is_mixed ? nullptr : &type_named(name);
    const std::vector<pugi::xml_node> items = document_.children(topology, "DataItem");
    if (items.empty() || !topology.attribute("Order").empty())
      document_.fail("a topology lists no nodes, or has an Order of its own");
    const std::vector<double> values = document_.read_array(items[0]);
    const long long first_node = topology.attribute("BaseOffset").as_int();

    std::size_t next = 0;
    const auto take_integer = [&] {
      if (next == values.size())
        document_.fail("a topology is truncated");
      return to_integer(values[next++]);
    };
    std::vector<mesh::Element> elements;
    while (next < values.size()) {
      const TopologyType& type = is_mixed ? type_with_code(take_integer()) : *common_type;
      int n_nodes = type.n_nodes;
      if (type.has_any_nodes())
        n_nodes = is_mixed ? take_integer() : topology.attribute("NodesPerElement").as_int(type.n_nodes);
      // At least one is taken, so that the loop moves on.
      std::vector<long long> nodes;
      for (int k = 0; k < std::max(1, n_nodes); ++k)
        nodes.push_back(take_integer() - first_node);
      elements.push_back(from_vtk(type.vtk_type, nodes));
      elements.back().number = count(elements) - 1;
      if (count(elements) > limits::cells)
        document_.fail(fmt::format("it has more than the limit of {} elements", limits::cells));
    }
    if (topology.attribute("NumberOfElements").as_int(count(elements)) != count(elements))
      document_.fail("a topology does not have the number of elements that it announces");
    return elements;
  }

  /// Puts the elements of a grid into the groups that its attributes give.
  void read_tags(const pugi::xml_node& grid, GridRole role, std::vector<mesh::Element>& elements) {
    std::vector<CellData> arrays;
    for (const pugi::xml_node attribute : document_.children(grid, "Attribute")) {
      const std::vector<pugi::xml_node> items = document_.children(attribute, "DataItem");
      if (keyword_of(attribute, "Center", "node") != "cell" || items.size() != 1)
        continue;
      CellData& array =
          arrays.emplace_back(CellData{.name = name_of(attribute), .values = document_.read_array(items[0])});
      // DOLFINx states no type for its tags.
      const std::string stated_type = number_class_of(items[0], "");
      const bool may_be_integer = stated_type.empty() ? role == GridRole::mesh : stated_type != "float";
      array.is_integer = may_be_integer && std::ranges::all_of(array.values, [](double value) {
                           return value == std::round(value);
                         });
    }
    if (!document_.children(grid, "Set").empty())
      raw_.warnings.push_back(fmt::format("{}: the sets of the grid '{}' are not read. Give tags as an "
                                          "attribute of its cells.",
                                          source_, name_of(grid)));
    if (const CellData* tags = find_group_array(arrays, count(elements), source_, raw_.warnings))
      assign_groups(*tags, elements);
  }

  void assign_groups(const CellData& tags, std::vector<mesh::Element>& elements) {
    // By dimension and tag.
    std::map<std::pair<int, int>, int> ids;
    for (int k = 0; k < count(elements); ++k) {
      const mesh::ElementType* type = mesh::element_type(elements[k].type);
      const int tag = to_integer(tags.values[k]);
      if (type == nullptr || tag < 0)
        continue;
      if (!ids.contains({type->dim, tag}))
        ids[{type->dim, tag}] = add_group(type->dim, tag, tags.name);
      elements[k].groups = {ids.at({type->dim, tag})};
    }
  }

  /// Returns its id. That is the tag, unless an earlier grid has used the tag for something else.
  int add_group(int dim, int tag, const std::string& attribute) {
    const bool is_free = raw_.group_names.try_emplace({dim, tag}).second;
    if (is_free)
      return tag;
    const int id = first_spare_id + count(raw_.group_names);
    const std::string name = fmt::format("{}:{}", attribute, tag);
    raw_.group_names[{dim, id}] = name;
    raw_.warnings.push_back(fmt::format("{}: several grids use the tag {}. That number means the first "
                                        "grid's, and \"{}\" the later one's.",
                                        source_, tag, name));
    return id;
  }

  const std::string& source_;
  XdmfDocument document_;
  /// References let one XML element turn up several times.
  std::set<pugi::xml_node> grids_read_;
  std::set<pugi::xml_node> topologies_read_;
  std::set<pugi::xml_node> geometries_read_;
  mesh::RawMesh raw_;
};

} // namespace

mesh::RawMesh read_xdmf(const std::string& bytes, const std::string& source) {
  return XdmfReader(bytes, source).run();
}

} // namespace pinncheck::io
