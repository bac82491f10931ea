#include "mesh/raw_mesh.h"

#include "mesh/cell_shape.h"
#include "mesh/conformity.h"
#include "mesh/element_types.h"
#include "mesh/pinches.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace pinncheck::mesh {
namespace {

/// Relative to the size of the mesh or of a cell, what is only the noise of printed coordinates.
constexpr double noise = 1e-9;

class Connector {
public:
  Connector(const RawMesh& raw, const std::string& source) : raw_(raw), mesh_{source} {}

  Mesh run(Origin origin) {
    mesh_.warnings = raw_.warnings;
    if (count(raw_.elements) > limits::cells)
      fail(fmt::format(
          "it has more than the limit of {} elements. Give a coarse mesh: it is refined as needed.",
          limits::cells));
    mesh_.dim = 0;
    for (const Element& element : raw_.elements)
      mesh_.dim = std::max(mesh_.dim, type_of(element).dim);
    if (mesh_.dim == 0)
      fail("the mesh is empty: it has no cells. Mesh the geometry before saving it.");
    for (const Element& element : raw_.elements)
      if (type_of(element).dim == mesh_.dim)
        add_cell(element);
    flatten();
    find_faces();
    for (const Element& element : raw_.elements)
      if (type_of(element).dim == mesh_.dim - 1)
        tag_face(element);
    for (const auto& [id, set] : raw_.node_sets)
      tag_faces_among(id, set);
    if (origin == Origin::file) {
      check_conformity(mesh_);
      warn_of_stray_faces();
    }
    separate_pinches(mesh_);
    return std::move(mesh_);
  }

private:
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError(mesh_.source + ": " + message);
  }

  [[nodiscard]] const ElementType& type_of(const Element& element) const {
    const ElementType* type = element_type(element.type);
    if (type == nullptr)
      fail(fmt::format("element {} is a prism, a pyramid, a polygon, or of an order above two. {}",
                       element.number, supported_kinds));
    if (type->nodes.size() != element.nodes.size())
      fail(fmt::format("element {} has {}, but its kind needs {}. Export the mesh again.", element.number,
                       counted(count(element.nodes), "node"), type->nodes.size()));
    return *type;
  }

  [[nodiscard]] Point point(const Element& element, int k) const {
    const auto found = raw_.nodes.find(element.nodes[k]);
    if (found == raw_.nodes.end())
      fail(fmt::format("element {} uses node {}, which does not exist. Export the mesh again.",
                       element.number, element.nodes[k]));
    const auto [x, y, z] = found->second;
    if (!std::isfinite(x * x + y * y + z * z))
      fail(fmt::format("node {} has a coordinate that is NaN or too large. Mend it.", element.nodes[k]));
    return {x, y, z};
  }

  void add_groups(const Element& element, std::vector<int>& groups, std::map<int, std::string>& names) const {
    for (const int id : element.groups) {
      if (const auto at = std::lower_bound(groups.begin(), groups.end(), id); at == groups.end() || *at != id)
        groups.insert(at, id);
      const auto name = raw_.group_names.find({type_of(element).dim, id});
      names[id] = name == raw_.group_names.end() ? "" : name->second;
    }
  }

  void add_cell(const Element& element) {
    const ElementType& type = type_of(element);
    Cell cell{.nodes = std::vector<int>(type.corners), .number = element.number};
    for (int k = 0; k < type.corners; ++k) {
      const auto [entry, is_new] = node_index_.try_emplace(element.nodes[k], count(mesh_.nodes));
      if (is_new)
        mesh_.nodes.push_back(point(element, k));
      cell.nodes[std::countr_zero(type.nodes[k])] = entry->second;
    }
    const std::vector<int> key = nodes_at(cell, ~0U);
    if (std::adjacent_find(key.begin(), key.end()) != key.end())
      fail(fmt::format("element {} is degenerate: it uses a node twice. Mesh again.", element.number));
    // Some formats write a cell once for each of its groups.
    const auto [entry, is_new] = cell_index_.try_emplace(key, count(mesh_.cells));
    if (is_new) {
      mesh_.cells.push_back(cell);
      add_bulges(element, entry->second);
      add_rounds(element, mesh_.cells.back());
    }
    add_groups(element, mesh_.cells[entry->second].groups, mesh_.regions);
  }

  void add_bulges(const Element& element, int index) {
    const ElementType& type = type_of(element);
    Cell& cell = mesh_.cells[index];
    const double size = length(point(element, 1) - point(element, 0));
    for (int k = type.corners; k < count(type.nodes); ++k) {
      const Point shift =
          point(element, k) - position(mesh_, index, reference_middle(cell, mesh_.dim, type.nodes[k]));
      if (length(shift) > noise * size)
        cell.node_offsets.push_back({type.nodes[k], shift});
    }
  }

  void add_rounds(const Element& element, Cell& cell) const {
    for (int size = 2; size <= 3 && !raw_.sphere_centres.empty(); ++size)
      for (Corners corners = 0; corners < 1U << cell.nodes.size(); ++corners) {
        std::vector<long long> key;
        for (int k = 0; k < count(cell.nodes); ++k)
          if (((corners >> k) & 1U) != 0)
            key.push_back(element.nodes[k]);
        std::sort(key.begin(), key.end());
        if (const auto found = raw_.sphere_centres.find(key);
            found != raw_.sphere_centres.end() && count(key) == size)
          cell.spherical_manifolds.push_back(
              {corners, {found->second[0], found->second[1], found->second[2]}});
      }
  }

  /// A mesh of fewer dimensions must lie along the first axes.
  void flatten() {
    const double size = diameter(mesh_);
    for (Point& node : mesh_.nodes)
      for (int axis = mesh_.dim; axis < 3; ++axis) {
        if (std::abs(node[axis]) > noise * size)
          fail(fmt::format(
              "the mesh has no {1} cells, and its {0} leave the {2}, as at {3}. If it has physical "
              "groups, add a physical {1}: Gmsh saves only the elements of groups. Otherwise move "
              "the mesh into the {2}.",
              mesh_.dim == 1 ? "lines" : "faces", mesh_.dim == 1 ? "surface" : "volume",
              mesh_.dim == 1 ? "x axis" : "plane z = 0", describe(node, 3)));
        node[axis] = 0;
      }
  }

  void find_faces() {
    for (int cell = 0; cell < count(mesh_.cells); ++cell)
      for (const Corners corners : faces_of(mesh_.cells[cell], mesh_.dim)) {
        const auto [entry, is_new] =
            face_index_.try_emplace(nodes_at(mesh_.cells[cell], corners), count(mesh_.faces));
        if (is_new)
          mesh_.faces.push_back({entry->first});
        Face& face = mesh_.faces[entry->second];
        face.cells.push_back(cell);
        if (face.cells.size() > 2)
          fail(fmt::format("element {} and two others share one face, near {}: cells overlap. Mesh again.",
                           mesh_.cells[cell].number, describe(mesh_.nodes[face.nodes[0]], mesh_.dim)));
      }
  }

  void tag_face(const Element& element) {
    std::vector<int> key;
    for (int k = 0; k < type_of(element).corners; ++k) {
      static_cast<void>(point(element, k));
      const auto found = node_index_.find(element.nodes[k]);
      key.push_back(found == node_index_.end() ? -1 : found->second);
    }
    std::sort(key.begin(), key.end());
    if (const auto face = face_index_.find(key); face != face_index_.end())
      add_groups(element, mesh_.faces[face->second].groups, mesh_.parts);
    else
      strays_.push_back(&element);
  }

  /// They may be all that is left of cells that were not saved, and no condition can hold on them.
  void warn_of_stray_faces() {
    constexpr std::array kinds{"point", "line", "face"};
    if (!strays_.empty())
      mesh_.warnings.push_back(fmt::format("{}: the mesh has {} on the side of no cell, such as element {} "
                                           "at {}. These are left out, of their "
                                           "groups too. Check that all cells were saved.",
                                           mesh_.source, counted(count(strays_), kinds.at(mesh_.dim - 1)),
                                           strays_[0]->number, describe(point(*strays_[0], 0), mesh_.dim)));
  }

  void tag_faces_among(int id, const NodeSet& set) {
    std::vector<bool> is_listed(mesh_.nodes.size());
    for (const long long number : set.nodes)
      if (const auto found = node_index_.find(number); found != node_index_.end())
        is_listed[found->second] = true;
    if (mesh_.parts.contains(id)) {
      warn_of_further_nodes(id, set.name, is_listed);
      return;
    }
    for (Face& face : mesh_.faces)
      if (face.on_boundary() &&
          std::all_of(face.nodes.begin(), face.nodes.end(), [&](int node) { return is_listed[node]; })) {
        face.groups.insert(std::lower_bound(face.groups.begin(), face.groups.end(), id), id);
        mesh_.parts[id] = set.name;
      }
  }

  /// Writers often give a group both as faces and as their nodes. The nodes add nothing then.
  void warn_of_further_nodes(int id, const std::string& name, std::vector<bool> is_listed) {
    for (const Face& face : mesh_.faces)
      if (contains(face.groups, id))
        for (const int node : face.nodes)
          is_listed[node] = false;
    if (contains(is_listed, true))
      mesh_.warnings.push_back(
          fmt::format("{}: '{}' names both some faces and a set of other nodes. It is taken "
                      "to mean the faces. Rename one of the two to use the nodes.",
                      mesh_.source, name));
  }

  const RawMesh& raw_;
  Mesh mesh_;
  std::unordered_map<long long, int> node_index_;
  std::map<std::vector<int>, int> cell_index_;
  std::map<std::vector<int>, int> face_index_;
  std::vector<const Element*> strays_;
};

} // namespace

Element reordered(Element element, const std::vector<int>& order) {
  const std::vector<long long> nodes = element.nodes;
  if (order.size() == nodes.size())
    for (int k = 0; k < count(order); ++k)
      element.nodes[k] = nodes[order[k]];
  return element;
}

Mesh connect(const RawMesh& raw, const std::string& source, Origin origin) {
  return Connector(raw, source).run(origin);
}

} // namespace pinncheck::mesh
