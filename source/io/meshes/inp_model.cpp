#include "io/meshes/inp_model.h"

#include "io/meshes/inp_elements.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

using Names = std::set<std::string>;

Names keys_of(const InpSets& sets) {
  Names keys;
  for (const auto& [key, set] : sets)
    keys.insert(key);
  return keys;
}

int dimension_of(const mesh::Element& element) {
  return mesh::element_type(element.type)->dim;
}

std::vector<long long> sorted_nodes(mesh::Element element) {
  std::ranges::sort(element.nodes);
  return element.nodes;
}

/// Groups get their ids in the order in which they are added.
class GroupBuilder {
public:
  GroupBuilder(const InpScope& meshed, const std::string& source)
      : meshed_(meshed), source_(source), raw_{meshed.nodes, meshed.elements, {}} {
    for (const mesh::Element& element : raw_.elements)
      dim_ = std::max(dim_, dimension_of(element));
  }

  mesh::RawMesh run(const InpScope& assembly) {
    // Node sets and surfaces both name pieces of the boundary, so either kind hides the other.
    Names boundary_names = keys_of(assembly.node_sets);
    for (const InpSurface& surface : assembly.surfaces)
      boundary_names.insert(lower_case(surface.name));

    for (const InpSurface& surface : meshed_.surfaces)
      if (keeps_bare_name(surface.name, boundary_names))
        add_surface(surface, surface.name);
    for (const InpSurface& surface : assembly.surfaces)
      add_surface(surface, surface.name);
    const Names element_set_names = keys_of(assembly.element_sets);
    for (const auto& [name, set] :
         by_bare_name(meshed_.element_sets, assembly.element_sets, element_set_names))
      add_elements(set->members, name);
    for (const auto& [name, set] : by_bare_name(meshed_.node_sets, assembly.node_sets, boundary_names))
      add_nodes(set->members, name);
    if (!meshed_.name.empty())
      add_qualified_groups(meshed_.name + ".");

    if (!hidden_names_.empty())
      raw_.warnings.push_back(fmt::format(
          "{}: both the assembly and its instance define {}. The bare name means the assembly's, and "
          "\"{}.{}\" the instance's.",
          source_, joined({hidden_names_.begin(), hidden_names_.end()}), meshed_.name,
          *hidden_names_.begin()));
    return std::move(raw_);
  }

private:
  /// False, with a note for the warning, if the assembly has taken a name of the meshed scope.
  bool keeps_bare_name(const std::string& name, const Names& assembly_names) {
    const bool is_hidden = assembly_names.contains(lower_case(name));
    if (is_hidden)
      hidden_names_.insert(name);
    return !is_hidden;
  }

  /// The sets that a name without its scope stands for.
  std::map<std::string, const InpSet*> by_bare_name(const InpSets& meshed_sets, const InpSets& assembly_sets,
                                                    const Names& assembly_names) {
    std::map<std::string, const InpSet*> sets;
    for (const auto& [key, set] : meshed_sets)
      if (keeps_bare_name(set.name, assembly_names))
        sets[set.name] = &set;
    for (const auto& [key, set] : assembly_sets)
      sets[set.name] = &set;
    return sets;
  }

  void add_qualified_groups(const std::string& prefix) {
    for (const InpSurface& surface : meshed_.surfaces)
      add_surface(surface, prefix + surface.name);
    for (const auto& [key, set] : meshed_.element_sets)
      add_elements(set.members, prefix + set.name);
    for (const auto& [key, set] : meshed_.node_sets)
      add_nodes(set.members, prefix + set.name);
  }

  /// Adds the group if it is new. It may hold elements of any dimension.
  int group_id(const std::string& name) {
    const int id = group_ids_.try_emplace(name, count(group_ids_) + 1).first->second;
    for (int dim = 0; dim <= 3; ++dim)
      raw_.group_names[{dim, id}] = name;
    return id;
  }

  /// Nothing for a connector.
  [[nodiscard]] std::optional<int> element_index(long long number, const std::string& group) const {
    const auto found = meshed_.element_indices.find(number);
    if (found == meshed_.element_indices.end())
      throw InputError(fmt::format("{}: '{}' holds element {}, which does not exist. Export the mesh again.",
                                   source_, group, number));
    return found->second;
  }

  void add_elements(const std::vector<long long>& numbers, const std::string& group) {
    const int id = group_id(group);
    for (const long long number : numbers)
      if (const std::optional<int> index = element_index(number, group))
        raw_.elements[*index].groups.push_back(id);
  }

  void add_nodes(const std::vector<long long>& numbers, const std::string& group) {
    mesh::NodeSet& set = raw_.node_sets[group_id(group)];
    set.name = group;
    append(set.nodes, numbers);
  }

  /// Each face becomes an element of its own.
  void add_surface(const InpSurface& surface, const std::string& group) {
    if (!surface.nodes.empty())
      add_nodes(surface.nodes, group);
    for (const auto& [number, label] : surface.faces)
      if (const std::optional<int> index = element_index(number, group))
        for (mesh::Element& face : faces_with_label(meshed_.elements[*index], label, group)) {
          face.groups = {group_id(group)};
          raw_.elements.push_back(face);
        }
  }

  /// S1, S2, ... are the faces of a solid, E1, E2, ... the edges of a shell, and END1 and END2 the ends of a
  /// line. SPOS and SNEG are the two sides of a shell: that is a face if it covers a solid, and none if it is
  /// a cell.
  std::vector<mesh::Element> faces_with_label(const mesh::Element& element, const std::string& label,
                                              const std::string& group) {
    const bool is_cell = dimension_of(element) == dim_;
    if (label == "spos" || label == "sneg" || (label.empty() && !is_cell))
      return is_cell ? std::vector<mesh::Element>{} : std::vector{element};
    std::vector<mesh::Element> faces = abaqus_faces(element);
    if (label.empty() || label == "edge") {
      std::erase_if(faces, [&](const mesh::Element& face) { return !is_on_boundary(face); });
      return faces;
    }
    const std::string letters = label.substr(0, label.size() - 1);
    const int index = label.back() - '1';
    if (!contains(std::array{"s", "e", "end"}, letters) || index < 0 || index >= count(faces))
      throw InputError(
          fmt::format("{}: the surface '{}' asks for the face '{:.30}' of element {}, which has none "
                      "such. Name faces as S1, S2 and so on.",
                      source_, group, label, element.number));
    return {faces[index]};
  }

  bool is_on_boundary(const mesh::Element& face) {
    if (n_cells_at_face_.empty())
      for (const mesh::Element& element : meshed_.elements)
        if (dimension_of(element) == dim_)
          for (const mesh::Element& cell_face : abaqus_faces(element))
            ++n_cells_at_face_[sorted_nodes(cell_face)];
    return n_cells_at_face_[sorted_nodes(face)] == 1;
  }

  const InpScope& meshed_;
  const std::string& source_;
  mesh::RawMesh raw_;
  /// That of the cells.
  int dim_ = 0;
  Names hidden_names_;
  std::map<std::string, int> group_ids_;
  /// By a face's sorted nodes. It is filled when first needed.
  std::map<std::vector<long long>, int> n_cells_at_face_;
};

} // namespace

mesh::RawMesh to_raw_mesh(const InpScope& meshed, const InpScope& assembly, const std::string& source) {
  return GroupBuilder(meshed, source).run(assembly);
}

} // namespace pinncheck::io
