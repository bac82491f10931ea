#include "io/meshes/readers.h"
#include "io/meshes/vtk_grid.h"
#include "io/meshes/words.h"
#include "io/meshes/xdmf_document.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// XDMF orders the nodes of an element as VTK does.
struct Topology {
  std::vector<std::string> names;
  /// Its number in a mixed topology.
  int code = 0;
  int vtk_type = 0;
  int nodes = 0;
};

const std::vector<Topology> topologies{{{"polyvertex"}, 1, 1, 1},
                                       {{"polyline"}, 2, 3, 2},
                                       {{"polygon"}, 3, 7, 0},
                                       {{"triangle"}, 4, 5, 3},
                                       {{"quadrilateral"}, 5, 9, 4},
                                       {{"tetrahedron"}, 6, 10, 4},
                                       {{"hexahedron"}, 9, 12, 8},
                                       {{"edge_3"}, 34, 21, 3},
                                       {{"quadrilateral_9", "quad_9"}, 35, 28, 9},
                                       {{"triangle_6", "tri_6"}, 36, 22, 6},
                                       {{"quadrilateral_8", "quad_8"}, 37, 23, 8},
                                       {{"tetrahedron_10", "tet_10"}, 38, 24, 10},
                                       {{"hexahedron_20", "hex_20"}, 48, 25, 20},
                                       {{"hexahedron_27", "hex_27"}, 50, 29, 27}};

/// Up to this code, the number of nodes is stated with the element.
constexpr int last_open_code = 3;

/// Tags that would clash with earlier ones get ids from here on, far above those in use.
constexpr int first_spare_id = 1'000'000'000;

class XdmfReader {
public:
  XdmfReader(const std::string& bytes, const std::string& source)
      : source_(source), document_(bytes, source) {}

  mesh::RawMesh run() {
    for (const pugi::xml_node domain : document_.root().children("Domain"))
      for (const pugi::xml_node grid : document_.children(domain, "Grid"))
        add_grid(grid, 0, false);
    if (topologies_read_.empty())
      document_.fail("it has no grid with a topology");
    return std::move(raw_);
  }

private:
  void add_grid(const pugi::xml_node& grid, int depth, bool is_in_time) {
    if (depth > limits::nesting || !grids_read_.insert(grid).second)
      document_.fail("its grids are nested too deeply, or include each other");
    const std::string kind = setting(grid, "GridType", "uniform");
    if (kind == "collection" || kind == "tree") {
      // The steps of a series in time hold results. The first holds the mesh too, or refers to it.
      const bool is_series = setting(grid, "CollectionType", "spatial") == "temporal";
      for (const pugi::xml_node member : document_.children(grid, "Grid")) {
        add_grid(member, depth + 1, is_in_time || is_series);
        if (is_series)
          break;
      }
      return;
    }
    const std::vector<pugi::xml_node> topology = document_.children(grid, "Topology");
    const std::vector<pugi::xml_node> geometry = document_.children(grid, "Geometry");
    if (kind != "uniform" || topology.empty() || geometry.empty())
      document_.fail(
          fmt::format("the grid '{}' is a subset, or lacks a topology or a geometry", name_of(grid)));
    if (!topologies_read_.insert(topology[0]).second && is_in_time)
      return;
    add_nodes(geometry[0]);
    std::vector<mesh::Element> elements = elements_of(topology[0]);
    if (!elements.empty())
      add_tags(grid, is_in_time, elements);
    append(raw_.elements, elements);
    if (count(raw_.elements) > limits::cells)
      document_.fail(fmt::format("it has more than the limit of {} elements", limits::cells));
  }

  static std::string name_of(const pugi::xml_node& node) { return node.attribute("Name").value(); }

  /// All grids must have the same nodes: one holds the cells, and the others put tags on cells and facets.
  void add_nodes(const pugi::xml_node& geometry) {
    if (!geometries_read_.insert(geometry).second)
      return;
    const std::string kind = setting(geometry, "GeometryType", setting(geometry, "Type", "xyz"));
    const std::vector<pugi::xml_node> items = document_.children(geometry, "DataItem");
    const bool is_interlaced = kind == "x" || kind == "xy" || kind == "xyz";
    const int axes = is_interlaced ? count(kind) : (count(kind) + 1) / 2;
    if ((!is_interlaced && kind != "x_y" && kind != "x_y_z") || count(items) < (is_interlaced ? 1 : axes))
      document_.fail(fmt::format("its geometry, of the type '{}', is not a list of points", kind));
    for (const std::string_view word : words_of(geometry.attribute("Origin").value()))
      if (parse_number(word) != 0.0)
        document_.fail("its geometry has an origin of its own, which is not supported");
    std::map<long long, std::array<double, 3>> nodes;
    const int stride = is_interlaced ? axes : 1;
    for (int item = 0; item < axes / stride; ++item) {
      const std::vector<double> values = document_.numbers(items[item]);
      if (count(values) % stride != 0 || (item > 0 && values.size() != nodes.size()))
        document_.fail("the coordinates do not fit the type of the geometry");
      for (int k = 0; k < count(values); ++k)
        nodes[k / stride][item + k % stride] = values[k];
    }
    if (geometries_read_.size() > 1 && nodes != raw_.nodes)
      document_.fail("it holds several meshes, whose grids have different nodes");
    raw_.nodes = std::move(nodes);
  }

  [[nodiscard]] const Topology& topology_of(const std::string& name, long long code) const {
    for (const Topology& topology : topologies)
      if (contains(topology.names, name) || topology.code == code)
        return topology;
    throw InputError(fmt::format("{}: elements of the type {} are not supported. {}", source_,
                                 name == "mixed" ? std::to_string(code) : "'" + name + "'",
                                 mesh::supported_kinds));
  }

  std::vector<mesh::Element> elements_of(const pugi::xml_node& node) {
    const std::string name = setting(node, "TopologyType", setting(node, "Type", ""));
    const bool is_mixed = name == "mixed";
    const Topology* topology = is_mixed ? nullptr : &topology_of(name, -1);
    const std::vector<pugi::xml_node> items = document_.children(node, "DataItem");
    if (items.empty() || !node.attribute("Order").empty())
      document_.fail("a topology lists no nodes, or has an Order of its own");
    const std::vector<double> values = document_.numbers(items[0]);
    const long long base = node.attribute("BaseOffset").as_int();
    std::size_t next = 0;
    const auto take = [&] {
      if (next == values.size())
        document_.fail("a topology is truncated");
      return whole(values[next++]);
    };
    std::vector<mesh::Element> elements;
    while (next < values.size() && count(elements) <= limits::cells) {
      if (is_mixed)
        topology = &topology_of(name, take());
      long long size = topology->nodes;
      if (topology->code <= last_open_code)
        size = is_mixed ? take() : node.attribute("NodesPerElement").as_int(topology->nodes);
      std::vector<long long> nodes{take() - base};
      while (count(nodes) < size)
        nodes.push_back(take() - base);
      elements.push_back(from_vtk(topology->vtk_type, nodes));
      elements.back().number = count(elements) - 1;
    }
    if (node.attribute("NumberOfElements").as_int(count(elements)) != count(elements))
      document_.fail("a topology does not have the number of elements that it announces");
    return elements;
  }

  /// DOLFINx states no type for its tags, so whole values count too, except among results.
  void add_tags(const pugi::xml_node& grid, bool is_in_time, std::vector<mesh::Element>& elements) {
    std::vector<CellData> arrays;
    for (const pugi::xml_node attribute : document_.children(grid, "Attribute")) {
      const std::vector<pugi::xml_node> items = document_.children(attribute, "DataItem");
      if (setting(attribute, "Center", "node") != "cell" || items.size() != 1)
        continue;
      CellData data{name_of(attribute), document_.numbers(items[0])};
      const std::string type = setting(items[0], "NumberType", setting(items[0], "DataType", ""));
      data.is_integer = type.empty() ? !is_in_time : type != "float";
      for (const double value : data.values)
        data.is_integer = data.is_integer && value == std::round(value);
      arrays.push_back(std::move(data));
    }
    if (!document_.children(grid, "Set").empty())
      raw_.warnings.push_back(fmt::format("{}: the sets of the grid '{}' are not read. Give tags as an "
                                          "attribute of its cells.",
                                          source_, name_of(grid)));
    if (const CellData* tags = choose_groups(arrays, count(elements), source_, raw_.warnings))
      assign_tags(*tags, elements);
  }

  /// Two sets of tags on the same kind of element may use one number for different things.
  void assign_tags(const CellData& tags, std::vector<mesh::Element>& elements) {
    std::map<std::pair<int, int>, int> ids;
    for (int k = 0; k < count(elements); ++k) {
      const mesh::ElementType* type = mesh::element_type(elements[k].type);
      const auto tag = static_cast<int>(whole(tags.values[k]));
      if (type == nullptr || tag < 0)
        continue;
      const auto [entry, is_new] = ids.try_emplace({type->dim, tag}, tag);
      if (is_new && !raw_.group_names.try_emplace(entry->first).second) {
        const std::string name = fmt::format("{}:{}", tags.name, tag);
        entry->second = first_spare_id + count(raw_.group_names);
        raw_.group_names[{type->dim, entry->second}] = name;
        raw_.warnings.push_back(fmt::format("{}: several grids use the tag {}. That number means the first "
                                            "grid's, and \"{}\" the later one's.",
                                            source_, tag, name));
      }
      elements[k].groups = {entry->second};
    }
  }

  const std::string& source_;
  XdmfDocument document_;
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
