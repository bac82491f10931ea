#include "problem/conditions.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "mesh/periodic.h"
#include "problem/face_selection.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::problem {
namespace {

/// Decides where the tests in a condition are made.
///
/// One that divides the domain, or that the equations hold too, marks materials. On the boundary it is the
/// limit from inside. Any other, such as `y >= 1` on a lid, picks out a part of the boundary, and is made
/// right on it.
class BoundaryTests {
public:
  BoundaryTests(const mesh::CoarseMesh& coarse_mesh, const Exprs& equations) : coarse_mesh_(coarse_mesh) {
    for (const Expr equation : equations)
      append(in_equations_, nodes_of({expanded(equation)}));
  }

  [[nodiscard]] Expr placed(Expr residual) const {
    std::map<int, Expr> selectors;
    for (const Expr node : nodes_of({residual}))
      if (compares(node) && node.has(uses::position) && !marks_materials(node))
        selectors[node.id()] = with_positions(node, Symbol::Kind::on_boundary);
    return replaced(residual, selectors);
  }

  /// Whether a test in `residuals` comes out otherwise on one of these faces than just inside.
  [[nodiscard]] bool differ_from_limits(const Exprs& residuals, const std::set<int>& faces) const {
    Exprs rows;
    for (const Expr step : steps_in(residuals))
      if (!contains(in_equations_, step))
        rows.push_back(step - with_positions(step, Symbol::Kind::on_boundary));
    if (rows.empty())
      return false;
    const Tape tape({dot(rows, rows)});
    const std::vector<mesh::Subface> sides = mesh::boundary_faces(coarse_mesh_);
    return std::any_of(sides.begin(), sides.end(), [&](const mesh::Subface& side) {
      return faces.contains(mesh::input_face_of(coarse_mesh_, side)) &&
             evaluate(tape, mesh::mapped_quadrature(coarse_mesh_, side, gauss(1)))[0][0] != 0;
    });
  }

private:
  [[nodiscard]] bool marks_materials(Expr test) const {
    if (contains(in_equations_, test))
      return true;
    // An angle is a limit wherever it stands, and a test of it must agree with its value.
    const Exprs nodes = nodes_of({test});
    if (std::any_of(nodes.begin(), nodes.end(), [](Expr node) { return node.op() == Op::atan2; }))
      return true;
    if (test.op() == Op::equal || !is_geometric(test))
      return false;
    const Tape tape({test});
    std::set<double> truths;
    for (const mesh::MappedPoints& at : sample_points(coarse_mesh_, mesh::all_coarse_cells(coarse_mesh_))) {
      const Table values = evaluate(tape, at);
      truths.insert(values[0], values[0] + at.size());
    }
    return truths.size() > 1;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  Exprs in_equations_;
};

std::string part_name(const BoundaryEntry& entry) {
  std::vector<std::string> words;
  for (const SourceText& name : entry.on)
    words.push_back(name.text);
  if (entry.where)
    words.push_back("where " + entry.where->text);
  return joined(words);
}

Condition read_condition(const SourceText& source, const BoundaryEntry& entry, bool is_check, Scope& scope,
                         const BoundaryTests& tests) {
  Condition condition{source, part_name(entry), scope.residual(source).entries, is_check};
  for (Expr& row : condition.residual)
    row = tests.placed(replaced(expanded(row), scope.vocabulary().cellwise));
  if (!any_has(condition.residual, uses::field))
    fail_in(source, "this condition holds no field. Name one, as in \"u = 0\".");
  if (field_order(condition.residual) > (is_check ? 2 : 1))
    fail_in(source,
            "a condition with a derivative of this order is not supported. One of second order can be "
            "measured without being imposed: list it under 'checks'.");
  return condition;
}

} // namespace

std::vector<int> faces_named(const SourceText& name, const mesh::Mesh& mesh) {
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
    const mesh::Face& face = mesh.faces[index];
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

std::string describe_faces(const std::vector<int>& faces, const mesh::Mesh& mesh) {
  std::map<int, int> sizes;
  std::map<int, int> chosen;
  for (const mesh::Face& face : mesh.faces)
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

Conditions read_conditions(const std::vector<BoundaryEntry>& entries, const mesh::CoarseMesh& coarse_mesh,
                           Scope& scope, const Exprs& equations) {
  Conditions conditions{{}, std::vector<std::vector<int>>(coarse_mesh.input.faces.size())};
  const BoundaryTests tests(coarse_mesh, equations);
  for (const BoundaryEntry& entry : entries) {
    const std::set<int> faces = select_faces(entry, coarse_mesh, scope, conditions.warnings);
    for (const bool is_check : {false, true})
      for (const SourceText& source : is_check ? entry.checks : entry.conditions) {
        const Condition& added =
            conditions.all.emplace_back(read_condition(source, entry, is_check, scope, tests));
        if (tests.differ_from_limits(added.residual, faces))
          conditions.warnings.push_back(fmt::format(
              "{}: a test in '{}' changes right on the boundary, and counts there as it does just inside the "
              "domain. To pick out that part of the boundary, use 'on' or 'where'.",
              source.place, source.text));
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

void tie_periodic(const ProblemFile& file, mesh::Mesh& mesh) {
  for (const auto& [from, to] : file.periodic)
    mesh::add_period(mesh, faces_named(from, mesh), faces_named(to, mesh), from.text + " and " + to.text,
                     from.place);
}

} // namespace pinncheck::problem
