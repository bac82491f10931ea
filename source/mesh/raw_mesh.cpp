#include "mesh/raw_mesh.h"

#include "mesh/cell_shape.h"
#include "mesh/conformity.h"
#include "mesh/element_types.h"
#include "mesh/pinches.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <bit>
#include <unordered_map>

namespace pinncheck::mesh {
namespace {

/// Relative to the size of the mesh or of a cell: a deviation from a plane or from a straight edge that is
/// only rounding. It is well above what mesh generators leave in double precision, and below any modelled
/// shape.
constexpr double coordinate_rounding = 1e-9;

void insert_sorted(std::vector<int>& ids, int id) {
  const auto place = std::ranges::lower_bound(ids, id);
  if (place == ids.end() || *place != id)
    ids.insert(place, id);
}

class MeshBuilder {
public:
  MeshBuilder(const RawMesh& raw, const std::string& source)
      : raw_(raw), mesh_{.source = source, .warnings = raw.warnings} {}

  Mesh run(Origin origin) {
    if (count(raw_.elements) > limits::cells)
      fail(fmt::format(
          "it has more than the limit of {} elements. Give a coarser mesh: it is refined as needed.",
          limits::cells));
    mesh_.dim = 0;
    for (const Element& element : raw_.elements)
      mesh_.dim = std::max(mesh_.dim, type_of(element).dim);
    if (mesh_.dim == 0)
      fail("the mesh is empty: it has no cells. Mesh the geometry before saving it.");

    for (const Element& element : raw_.elements)
      if (type_of(element).dim == mesh_.dim)
        add_cell(element);
    clear_unused_coordinates();
    find_faces();
    for (const Element& element : raw_.elements)
      if (type_of(element).dim == mesh_.dim - 1)
        add_face_to_parts(element);
    for (const auto& [id, node_set] : raw_.node_sets)
      add_node_set(id, node_set);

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

  /// Refuses an unsupported kind, or a wrong number of nodes.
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

  /// The position of the element's k-th node. Refuses a node that is missing, or whose length would overflow.
  [[nodiscard]] Point node_position(const Element& element, int k) const {
    const auto found = raw_.nodes.find(element.nodes[k]);
    if (found == raw_.nodes.end())
      fail(fmt::format("element {} uses node {}, which does not exist. Export the mesh again.",
                       element.number, element.nodes[k]));
    const auto [x, y, z] = found->second;
    if (!std::isfinite(x * x + y * y + z * z))
      fail(fmt::format("node {} has a coordinate that is NaN or too large. Mend it.", element.nodes[k]));
    return {x, y, z};
  }

  /// Adds the element's groups to the `ids` of its cell or face, and their names to the mesh's `names`.
  void add_groups(const Element& element, std::vector<int>& ids, std::map<int, std::string>& names) const {
    for (const int id : element.groups) {
      insert_sorted(ids, id);
      const auto name = raw_.group_names.find({type_of(element).dim, id});
      names[id] = name == raw_.group_names.end() ? "" : name->second;
    }
  }

  void add_cell(const Element& element) {
    const ElementType& type = type_of(element);
    Cell cell{.nodes = std::vector<int>(type.corners), .number = element.number};
    for (int k = 0; k < type.corners; ++k) {
      const auto [entry, is_new] = node_by_number_.try_emplace(element.nodes[k], count(mesh_.nodes));
      if (is_new)
        mesh_.nodes.push_back(node_position(element, k));
      const int corner = std::countr_zero(type.nodes[k]);
      cell.nodes[corner] = entry->second;
    }
    const std::vector<int> nodes = nodes_at(cell, all_corners(cell));
    if (std::ranges::adjacent_find(nodes) != nodes.end())
      fail(fmt::format("element {} is degenerate: it uses a node twice. Mesh again.", element.number));
    // Some formats write a cell once for each of its groups.
    const auto [entry, is_new] = cell_by_nodes_.try_emplace(nodes, count(mesh_.cells));
    if (is_new) {
      mesh_.cells.push_back(cell);
      add_node_offsets(element, entry->second);
      add_spherical_manifolds(element, mesh_.cells.back());
    }
    add_groups(element, mesh_.cells[entry->second].groups, mesh_.regions);
  }

  /// Turns the mid-nodes into offsets. Gmsh lists edges, then faces, then the centre, so each offset is taken
  /// from a mapping that has all lower terms. A cell whose mid-nodes need none stays straight.
  void add_node_offsets(const Element& element, int index) {
    const ElementType& type = type_of(element);
    Cell& cell = mesh_.cells[index];
    const double edge_length = length(node_position(element, 1) - node_position(element, 0));
    for (int k = type.corners; k < count(type.nodes); ++k) {
      const Point reference = reference_centroid(cell, mesh_.dim, type.nodes[k]);
      const Point offset = node_position(element, k) - position(mesh_, index, reference);
      if (length(offset) > coordinate_rounding * edge_length)
        cell.node_offsets.push_back({.corners = type.nodes[k], .offset = offset});
    }
  }

  /// Looks up each edge of a simplex, and then each face. Its corners are in the order of the element's
  /// nodes.
  void add_spherical_manifolds(const Element& element, Cell& cell) const {
    if (raw_.sphere_centres.empty())
      return;
    for (const int n_corners : {2, 3})
      for (Corners corners = 0; corners <= all_corners(cell); ++corners) {
        if (std::popcount(corners) != n_corners)
          continue;
        std::vector<long long> numbers;
        for (int k = 0; k < count(cell.nodes); ++k)
          if (has_corner(corners, k))
            numbers.push_back(element.nodes[k]);
        std::ranges::sort(numbers);
        const auto found = raw_.sphere_centres.find(numbers);
        if (found == raw_.sphere_centres.end())
          continue;
        const auto [x, y, z] = found->second;
        cell.spherical_manifolds.push_back({corners, {x, y, z}});
      }
  }

  /// A mesh in 1D must lie on the x axis, and one in 2D in the plane z = 0. This makes that exact.
  void clear_unused_coordinates() {
    const double tolerance = coordinate_rounding * diameter(mesh_);
    const bool is_1d = mesh_.dim == 1;
    for (Point& node : mesh_.nodes)
      for (int axis = mesh_.dim; axis < 3; ++axis) {
        if (std::abs(node[axis]) > tolerance)
          fail(fmt::format(
              "the mesh has no {1} cells, and its {0} leave the {2}, as at {3}. If it has physical "
              "groups, add a physical {1}: Gmsh saves only the elements of groups. Otherwise move "
              "the mesh into the {2}.",
              is_1d ? "lines" : "faces", is_1d ? "surface" : "volume", is_1d ? "x axis" : "plane z = 0",
              describe(node, 3)));
        node[axis] = 0;
      }
  }

  void find_faces() {
    for (int cell = 0; cell < count(mesh_.cells); ++cell)
      for (const Corners corners : faces_of(mesh_.cells[cell], mesh_.dim)) {
        const auto [entry, is_new] =
            face_by_nodes_.try_emplace(nodes_at(mesh_.cells[cell], corners), count(mesh_.faces));
        if (is_new)
          mesh_.faces.push_back({.nodes = entry->first});
        Face& face = mesh_.faces[entry->second];
        face.cells.push_back(cell);
        if (face.cells.size() > 2)
          fail(fmt::format("element {} and two others share one face, near {}: cells overlap. Mesh again.",
                           mesh_.cells[cell].number, describe(mesh_.nodes[face.nodes[0]], mesh_.dim)));
      }
  }

  void add_face_to_parts(const Element& element) {
    const int n_corners = type_of(element).corners;
    std::vector<int> nodes;
    for (int k = 0; k < n_corners; ++k) {
      // A node that does not exist is refused; one that is no corner of a cell only makes the face a stray.
      static_cast<void>(node_position(element, k));
      if (const auto found = node_by_number_.find(element.nodes[k]); found != node_by_number_.end())
        nodes.push_back(found->second);
    }
    std::ranges::sort(nodes);
    const auto face = face_by_nodes_.find(nodes);
    if (count(nodes) == n_corners && face != face_by_nodes_.end())
      add_groups(element, mesh_.faces[face->second].groups, mesh_.parts);
    else
      stray_faces_.push_back(&element);
  }

  /// They may be all that is left of cells that were not saved, and no condition can hold on them.
  void warn_of_stray_faces() {
    if (stray_faces_.empty())
      return;
    constexpr std::array kinds{"point", "line", "face"};
    const Element& first = *stray_faces_[0];
    mesh_.warnings.push_back(
        fmt::format("{}: the mesh has {} on the boundary of no cell, such as element {} at {}. These are "
                    "ignored, so no condition holds on them. Check that all cells were saved.",
                    mesh_.source, counted(count(stray_faces_), kinds.at(mesh_.dim - 1)), first.number,
                    describe(node_position(first, 0), mesh_.dim)));
  }

  void add_node_set(int id, const NodeSet& node_set) {
    std::vector<bool> is_listed(mesh_.nodes.size());
    for (const long long number : node_set.nodes)
      if (const auto found = node_by_number_.find(number); found != node_by_number_.end())
        is_listed[found->second] = true;
    if (mesh_.parts.contains(id)) {
      warn_of_ignored_nodes(id, node_set.name, is_listed);
      return;
    }
    for (Face& face : mesh_.faces)
      if (face.on_boundary() && std::ranges::all_of(face.nodes, [&](int node) { return is_listed[node]; })) {
        insert_sorted(face.groups, id);
        mesh_.parts[id] = node_set.name;
      }
  }

  /// Writers often give a part both as faces and as their nodes. Only nodes beyond those faces earn a
  /// warning.
  void warn_of_ignored_nodes(int id, const std::string& name, std::vector<bool> is_listed) {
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
  std::unordered_map<long long, int> node_by_number_;
  // The keys are nodes in rising order.
  std::map<std::vector<int>, int> cell_by_nodes_;
  std::map<std::vector<int>, int> face_by_nodes_;
  /// Elements of a face's dimension that are the face of no cell.
  std::vector<const Element*> stray_faces_;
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
  return MeshBuilder(raw, source).run(origin);
}

} // namespace pinncheck::mesh
