#include "problem/conditions.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/text.h"

#include "support/errors.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck {
namespace {

Point middle_of(const Face& face, const Mesh& mesh) {
  Point offset;
  for (const int node : face.nodes)
    offset = offset + (mesh.nodes[node] - mesh.nodes[face.nodes[0]]);
  return mesh.nodes[face.nodes[0]] + (1.0 / count(face.nodes)) * offset;
}

/// The geometry at the centre of each face of the boundary.
std::map<int, Sample> face_centres(const Domain& domain) {
  std::map<int, Sample> centres;
  for (const Patch& side : boundary_sides(domain)) {
    const int face = face_of(domain, side);
    const Point middle = middle_of(domain.mesh.faces[face], domain.mesh);
    // Of a cell that was split, the face's centre is the far vertex of each of its sides.
    const bool is_split = domain.boxes.size() > domain.mesh.cells.size();
    Sample at = sample_at(domain, side, grid_point(grid_on(side, domain.dim(), {is_split ? 1 : 0.5}), 0));
    if (domain.boxes[side.box].map.degree == 1)
      at.x = {middle};
    at.inside = at.x;
    centres.try_emplace(face, std::move(at));
  }
  return centres;
}

std::set<int> select_faces(const BoundaryEntry& entry, const Domain& domain, Scope& scope) {
  std::set<int> faces;
  for (const SourceText& name : entry.on.empty() ? std::vector{SourceText{"all", entry.place}} : entry.on)
    for (const int face : faces_named(name, domain.mesh))
      faces.insert(face);
  if (!entry.where)
    return faces;
  const Tensor test = scope.expression(*entry.where);
  if (test.rank() != 0 || test.entries[0].has(uses::field))
    fail_in(*entry.where, "'where' must be one comparison of coordinates, as in \"x > 1 - 1e-9\".");
  const Tape tape(test.entries);
  const std::map<int, Sample> centres = face_centres(domain);
  std::erase_if(faces, [&](int face) { return evaluate(tape, centres.at(face))[0][0] == 0; });
  if (faces.empty())
    fail_in(*entry.where,
            "this selects no face of the boundary. It is tested at the centres of faces: allow for "
            "rounding, as in \"x > 1 - 1e-9\". A condition at a single point is not supported; a "
            "pressure needs none.");
  return faces;
}

std::string part_name(const BoundaryEntry& entry) {
  std::vector<std::string> words;
  for (const SourceText& name : entry.on)
    words.push_back(name.text);
  if (entry.where)
    words.push_back("where " + entry.where->text);
  return joined(words);
}

Condition read_condition(const SourceText& source, const BoundaryEntry& entry, bool is_check, Scope& scope) {
  Condition condition{source, part_name(entry), scope.residual(source).entries, is_check};
  for (Expr& row : condition.residual)
    row = expanded(row);
  if (!any_has(condition.residual, uses::field))
    fail_in(source, "this condition holds no field. Name one, as in \"u = 0\".");
  if (field_order(condition.residual) > (is_check ? 2 : 1))
    fail_in(source,
            "a condition with a derivative of this order is not supported. One of second order can be "
            "measured without being imposed: list it under 'checks'.");
  return condition;
}

} // namespace

std::vector<int> faces_named(const SourceText& name, const Mesh& mesh) {
  std::vector<int> ids;
  std::vector<std::string> names{"all"};
  std::vector<std::string> listed;
  for (const auto& [id, own_name] : mesh.parts) {
    if (name.text == own_name)
      ids.push_back(id);
    names.push_back(own_name);
    listed.push_back(own_name.empty() ? std::to_string(id) : fmt::format("{} ({})", own_name, id));
  }
  for (const auto& part : mesh.parts)
    if (ids.empty() && name.text == std::to_string(part.first))
      ids.push_back(part.first);
  const bool is_all = ids.empty() && name.text == "all";
  if (ids.empty() && !is_all)
    throw InputError(fmt::format("{}: {} has no boundary part '{}'.{} {}", name.place, mesh.source, name.text,
                                 suggestion(name.text, names),
                                 listed.empty() ? "It has none: use \"all\" or 'where'."
                                                : "Its parts are: " + joined(listed) + ", and \"all\"."));
  std::vector<int> faces;
  for (int index = 0; index < count(mesh.faces); ++index) {
    const Face& face = mesh.faces[index];
    const bool is_in =
        std::find_first_of(ids.begin(), ids.end(), face.groups.begin(), face.groups.end()) != ids.end();
    if (is_in && face.is_periodic)
      throw InputError(fmt::format("{}: part '{}' is periodic at {}, and so takes no other condition. Name "
                                   "the other sides one by one.",
                                   name.place, name.text, describe(middle_of(face, mesh), mesh.dim)));
    if (is_in && !face.on_boundary())
      throw InputError(
          fmt::format("{}: part '{}' lies inside the domain, at {}. Conditions hold on the boundary "
                      "only: leave this part out, or narrow the group in the mesh.",
                      name.place, name.text, describe(middle_of(face, mesh), mesh.dim)));
    if (is_in || (is_all && face.on_boundary()))
      faces.push_back(index);
  }
  return faces;
}

std::string describe_faces(const std::vector<int>& faces, const Mesh& mesh) {
  std::map<int, int> sizes;
  std::map<int, int> chosen;
  for (const Face& face : mesh.faces)
    for (const int id : face.groups)
      ++sizes[id];
  for (const int face : faces)
    for (const int id : mesh.faces[face].groups)
      ++chosen[id];
  // Each face goes by its smallest part.
  std::set<std::string> names;
  std::string unnamed;
  for (const int face : faces) {
    const std::vector<int>& groups = mesh.faces[face].groups;
    const auto id =
        std::min_element(groups.begin(), groups.end(), [&](int a, int b) { return sizes[a] < sizes[b]; });
    if (id != groups.end())
      names.insert((chosen[*id] < sizes[*id] ? "some of " : "") +
                   (mesh.parts.at(*id).empty() ? std::to_string(*id) : mesh.parts.at(*id)));
    else if (unnamed.empty())
      unnamed = "faces such as the one at " + describe(middle_of(mesh.faces[face], mesh), mesh.dim);
  }
  std::vector<std::string> words(names.begin(), names.end());
  if (!unnamed.empty())
    words.push_back(unnamed);
  return joined(words);
}

Conditions read_conditions(const std::vector<BoundaryEntry>& entries, const Domain& domain, Scope& scope) {
  Conditions conditions{{}, std::vector<std::vector<int>>(domain.mesh.faces.size())};
  for (const BoundaryEntry& entry : entries) {
    const std::set<int> faces = select_faces(entry, domain, scope);
    for (const bool is_check : {false, true})
      for (const SourceText& source : is_check ? entry.checks : entry.conditions) {
        const Condition& added = conditions.all.emplace_back(read_condition(source, entry, is_check, scope));
        const auto is_twin = [&](int other) {
          return conditions.all[other].residual == added.residual &&
                 conditions.all[other].is_check == is_check;
        };
        for (const int face : faces)
          if (std::vector<int>& here = conditions.on_face[face];
              std::none_of(here.begin(), here.end(), is_twin))
            here.push_back(count(conditions.all) - 1);
      }
  }
  return conditions;
}

} // namespace pinncheck
