#include "io/meshes/inp_model.h"

#include "io/meshes/inp_elements.h"
#include "mesh/element_types.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

std::vector<long long> sorted_nodes(mesh::Element element) {
  std::sort(element.nodes.begin(), element.nodes.end());
  return element.nodes;
}

class Grouper {
public:
  Grouper(const InpScope& meshed, const InpScope& assembly, const std::string& source)
      : meshed_(meshed), assembly_(assembly), source_(source), raw_{meshed.nodes, meshed.elements, {}} {
    for (const mesh::Element& element : raw_.elements)
      dim_ = std::max(dim_, mesh::element_type(element.type)->dim);
    for (const auto& entry : assembly.node_sets)
      assembly_parts_.insert(entry.first);
    for (const InpSurface& surface : assembly.surfaces)
      assembly_parts_.insert(lower_case(surface.name));
  }

  /// A name of the instance is known as INSTANCE.NAME, and as NAME too unless the assembly uses that.
  mesh::RawMesh run() {
    for (const InpSurface& surface : meshed_.surfaces)
      if (!is_hidden(surface.name, assembly_parts_))
        add_surface(surface, surface.name);
    for (const InpSurface& surface : assembly_.surfaces)
      add_surface(surface, surface.name);
    for (const auto& [name, set] :
         visible(meshed_.element_sets, assembly_.element_sets, assembly_.element_sets))
      add_elements(set->members, name);
    for (const auto& [name, set] : visible(meshed_.node_sets, assembly_.node_sets, assembly_parts_))
      add_nodes(set->members, name);
    if (!meshed_.name.empty())
      add_qualified_names(meshed_.name + ".");
    if (!hidden_.empty())
      raw_.warnings.push_back(fmt::format(
          "{0}: both the assembly and its instance define {1}. The bare name means the assembly's, and "
          "\"{2}.{3}\" the instance's.",
          source_, joined({hidden_.begin(), hidden_.end()}), meshed_.name, *hidden_.begin()));
    return std::move(raw_);
  }

private:
  template <class Names>
  bool is_hidden(const std::string& name, const Names& of_assembly) {
    if (of_assembly.contains(lower_case(name)))
      hidden_.insert(name);
    return of_assembly.contains(lower_case(name));
  }

  template <class Names>
  std::map<std::string, const InpSet*> visible(const std::map<std::string, InpSet>& inner,
                                               const std::map<std::string, InpSet>& outer,
                                               const Names& hiding) {
    std::map<std::string, const InpSet*> sets;
    for (const auto& [key, set] : inner)
      if (!is_hidden(set.name, hiding))
        sets[set.name] = &set;
    for (const auto& [key, set] : outer)
      sets[set.name] = &set;
    return sets;
  }

  void add_qualified_names(const std::string& prefix) {
    for (const InpSurface& surface : meshed_.surfaces)
      add_surface(surface, prefix + surface.name);
    for (const auto& [key, set] : meshed_.element_sets)
      add_elements(set.members, prefix + set.name);
    for (const auto& [key, set] : meshed_.node_sets)
      add_nodes(set.members, prefix + set.name);
  }

  int group(const std::string& name) {
    const int id = ids_.try_emplace(name, count(ids_) + 1).first->second;
    for (int dim = 0; dim <= 3; ++dim)
      raw_.group_names[{dim, id}] = name;
    return id;
  }

  /// -1 for an element that is left out.
  [[nodiscard]] int index_of(long long number, const std::string& name) const {
    const auto found = meshed_.index.find(number);
    if (found == meshed_.index.end())
      throw InputError(fmt::format("{}: '{}' holds element {}, which does not exist. Export the mesh again.",
                                   source_, name, number));
    return found->second;
  }

  void add_elements(const std::vector<long long>& numbers, const std::string& name) {
    const int id = group(name);
    for (const long long number : numbers)
      if (const int index = index_of(number, name); index >= 0)
        raw_.elements[index].groups.push_back(id);
  }

  void add_nodes(const std::vector<long long>& numbers, const std::string& name) {
    mesh::NodeSet& set = raw_.node_sets[group(name)];
    set.name = name;
    append(set.nodes, numbers);
  }

  bool is_outer(const mesh::Element& face) {
    if (cells_at_.empty())
      for (const mesh::Element& element : meshed_.elements)
        if (mesh::element_type(element.type)->dim == dim_)
          for (const mesh::Element& side : abaqus_faces(element))
            ++cells_at_[sorted_nodes(side)];
    return cells_at_[sorted_nodes(face)] == 1;
  }

  /// A label is S or E and a number for a side, END1 or END2 for a line's end, and SPOS or SNEG for a shell.
  std::vector<mesh::Element> faces_named(const mesh::Element& element, const std::string& label,
                                         const std::string& name) {
    const bool is_cell = mesh::element_type(element.type)->dim == dim_;
    if (label == "spos" || label == "sneg" || (label.empty() && !is_cell))
      return is_cell ? std::vector<mesh::Element>{} : std::vector{element};
    std::vector<mesh::Element> faces = abaqus_faces(element);
    if (label.empty() || label == "edge") {
      std::erase_if(faces, [&](const mesh::Element& face) { return !is_outer(face); });
      return faces;
    }
    const int side = label.back() - '1';
    if (!contains(std::array{"s", "e", "end"}, label.substr(0, label.size() - 1)) || side < 0 ||
        side >= count(faces))
      throw InputError(
          fmt::format("{}: the surface '{}' asks for the face '{:.30}' of element {}, which has none "
                      "such. Name faces as S1, S2 and so on.",
                      source_, name, label, element.number));
    return {faces[side]};
  }

  void add_surface(const InpSurface& surface, const std::string& name) {
    if (!surface.nodes.empty())
      add_nodes(surface.nodes, name);
    for (const auto& [number, label] : surface.faces)
      if (const int index = index_of(number, name); index >= 0)
        for (mesh::Element& face : faces_named(meshed_.elements[index], label, name)) {
          face.groups = {group(name)};
          raw_.elements.push_back(face);
        }
  }

  const InpScope& meshed_;
  const InpScope& assembly_;
  const std::string& source_;
  mesh::RawMesh raw_;
  int dim_ = 0;
  /// The assembly's node sets and surfaces, in lower case.
  std::set<std::string> assembly_parts_;
  std::set<std::string> hidden_;
  std::map<std::string, int> ids_;
  /// How many cells have each face; found when first needed.
  std::map<std::vector<long long>, int> cells_at_;
};

} // namespace

mesh::RawMesh to_raw_mesh(const InpScope& meshed, const InpScope& assembly, const std::string& source) {
  return Grouper(meshed, assembly, source).run();
}

} // namespace pinncheck::io
