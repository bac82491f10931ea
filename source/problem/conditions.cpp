#include "problem/conditions.h"

#include "expression/calculus.h"
#include "expression/complex.h"
#include "expression/steps.h"
#include "mesh/locate.h"
#include "mesh/periodic.h"
#include "problem/own_outputs.h"
#include "problem/pointwise.h"
#include "problem/problem.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

/// Chooses where each comparison in a condition is decided.
///
/// A comparison that divides the domain, or that occurs in the equations too, marks materials. It is decided
/// just inside the domain, so that a face has the material of its cell. Any other, such as `y >= 1` on the
/// lid of a cavity, selects a part of the boundary. It would be false just inside, so it is decided on the
/// boundary itself.
class BoundaryComparisons {
public:
  BoundaryComparisons(const mesh::CoarseMesh& coarse_mesh, const Exprs& equations)
      : coarse_mesh_(coarse_mesh) {
    for (const Expr& equation : equations)
      append(nodes_in_equations_, nodes_of({expanded(equation)}));
  }

  /// `residual` with the comparisons of the second kind moved onto the boundary.
  [[nodiscard]] Expr with_selectors_on_boundary(Expr residual) const {
    ExprMap<Expr> selectors;
    for (const Expr& node : nodes_of({residual}))
      if (compares(node) && node.has(uses::position) && !marks_materials(node))
        selectors[node] = with_positions(node, Symbol::Kind::on_boundary);
    return replaced(residual, selectors);
  }

  /// Whether a step function that only the condition has would come out otherwise on the boundary than it
  /// does just inside, at the centre of one of these input faces. The user may then have meant the other
  /// value.
  [[nodiscard]] bool is_ambiguous(const Exprs& residual, const std::set<int>& faces) const {
    Exprs differences;
    for (const Expr& step : steps_in(residual))
      if (!contains(nodes_in_equations_, step))
        differences.push_back(step - with_positions(step, Symbol::Kind::on_boundary));
    if (differences.empty())
      return false;
    const Tape sum_of_squares({dot(differences, differences)});
    return std::ranges::any_of(mesh::boundary_faces(coarse_mesh_), [&](const mesh::Subface& face) {
      return faces.contains(mesh::input_face_of(coarse_mesh_, face)) &&
             evaluate(sum_of_squares, mesh::mapped_quadrature(coarse_mesh_, face, gauss(1)))[0][0] != 0;
    });
  }

private:
  [[nodiscard]] bool marks_materials(Expr comparison) const {
    if (contains(nodes_in_equations_, comparison))
      return true;
    // On its cut, atan2 is always the limit from inside, and a comparison of it must agree with its value.
    if (std::ranges::count(nodes_of({comparison}), Op::atan2, &Expr::op) > 0)
      return true;
    if (comparison.op() == Op::equal || !is_geometric(comparison))
      return false;
    const Tape tape({comparison});
    std::set<double> outcomes;
    for (const mesh::MappedPoints& points :
         sample_points(coarse_mesh_, mesh::all_coarse_cells(coarse_mesh_))) {
      const Table values = evaluate(tape, points);
      outcomes.insert(values[0], values[0] + points.size());
    }
    return outcomes.size() > 1;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  Exprs nodes_in_equations_;
};

/// The conditions and checks of one table, without their residuals.
template <class Entry>
std::vector<Condition> list_conditions(const Entry& entry, const std::string& part) {
  std::vector<Condition> conditions;
  for (const SourceText& source : entry.conditions)
    conditions.push_back({.source = source, .part = part, .residual = {}});
  for (const SourceText& source : entry.checks)
    conditions.push_back({.source = source, .part = part, .residual = {}, .is_check = true});
  return conditions;
}

std::string part_of(const BoundaryEntry& entry) {
  std::vector<std::string> words;
  for (const SourceText& name : entry.on)
    words.push_back(name.text);
  if (entry.where)
    words.push_back("where " + entry.where->text);
  return joined(words);
}

Exprs read_residual(const Condition& condition, Scope& scope, const BoundaryComparisons& comparisons) {
  const Tensor value = scope.residual(condition.source);
  if (value.is_complex && !any_has(imaginary_part(value).entries, uses::field))
    fail_in(
        condition.source,
        "this condition sets a real expression equal to a complex value. Declare the field as \"complex\".");
  Exprs residual = value.entries;
  refuse_dirac(residual, condition.source);
  for (Expr& entry : residual)
    entry = comparisons.with_selectors_on_boundary(replaced(expanded(entry), scope.vocabulary().cellwise));
  if (!any_has(residual, uses::field))
    fail_in(condition.source, "this condition holds no field. Name one, as in \"u = 0\".");
  if (time_order(residual, scope.vocabulary().variables) > max_time_order ||
      space_order(residual, scope.vocabulary().variables) > max_equation_order)
    fail_in(condition.source, "a derivative of order above four in space, or two in time, is not supported.");
  return residual;
}

/// Lists the condition on each of `faces` that has no equal one yet.
void add_condition(const Condition& condition, const std::set<int>& faces, Conditions& conditions) {
  const auto is_equal = [&](int index) {
    const Condition& other = conditions.all[index];
    return other.residual == condition.residual && other.is_check == condition.is_check;
  };
  for (const int face : faces)
    if (std::ranges::none_of(conditions.on_face[face], is_equal))
      conditions.on_face[face].push_back(count(conditions.all));
  conditions.all.push_back(condition);
}

/// Where the whole boundary is periodic, "all" can only mean the periodic parts.
void name_periodic_parts(const ProblemFile& file, BoundaryEntry& entry) {
  const auto is_all = [](const SourceText& name) { return name.text == "all"; };
  if (entry.where || file.periodic.empty() || std::ranges::none_of(entry.on, is_all))
    return;
  entry.on.clear();
  for (const auto& [first, second] : file.periodic)
    append(entry.on, {first, second});
}

/// Lists the table's conditions for each periodic part that it names, and takes those names out of it.
void take_periodic_parts(BoundaryEntry& entry, const mesh::Mesh& mesh,
                         const std::function<Exprs(const Condition&)>& residual_of, Conditions& conditions) {
  std::erase_if(entry.on, [&](const SourceText& name) {
    const std::optional<PeriodicPart> part = entry.where ? std::nullopt : periodic_part_named(name, mesh);
    if (!part)
      return false;
    for (Condition& condition : list_conditions(entry, name.text)) {
      condition.residual = residual_of(condition);
      conditions.on_periods.push_back({condition, part->period, part->is_first, part->at});
    }
    return true;
  });
}

/// The face of the input mesh that is the point `x`, if that is an end of an interval.
std::optional<int> end_at(const Point& x, const mesh::Mesh& mesh) {
  for (int index = 0; index < count(mesh.faces); ++index) {
    const mesh::Face& face = mesh.faces[index];
    if (mesh.dim == 1 && face.on_boundary() &&
        length(mesh.nodes[face.nodes[0]] - x) <= mesh::six_digit_rounding * mesh::diameter(mesh))
      return index;
  }
  return std::nullopt;
}

} // namespace

Conditions read_conditions(const ProblemFile& file, const mesh::CoarseMesh& coarse_mesh, Scope& scope,
                           Scope& own, const Exprs& equations) {
  Conditions conditions;
  conditions.on_face.resize(coarse_mesh.input.faces.size());
  const BoundaryComparisons comparisons(coarse_mesh, equations);
  const auto residual_of = [&](const Condition& condition) {
    return read_residual(condition, scope, comparisons);
  };
  for (BoundaryEntry entry : file.boundaries) {
    // A term of a weak form has no place on a periodic part, which `select_faces` will say.
    if (entry.weak.is_empty()) {
      if (mesh::boundary_faces(coarse_mesh).empty())
        name_periodic_parts(file, entry);
      take_periodic_parts(entry, coarse_mesh.input, residual_of, conditions);
    }
    if (entry.on.empty() && !entry.where)
      continue;
    const std::set<int> faces = select_faces(entry, coarse_mesh, scope, conditions.warnings);
    if (faces.empty()) {
      conditions.warnings.push_back(
          entry.place + ": this [[boundary]] table holds on no face of the boundary, so it is neither "
                        "imposed on the reference solution nor measured on the network. Check its 'on'.");
      continue;
    }
    if (!entry.weak.is_empty()) {
      const Expr integrand = read_integrand(entry.weak, Place::boundary, coarse_mesh, scope).first;
      conditions.weak_terms.push_back(
          {entry.weak.form ? *entry.weak.form : entry.weak.load.value(),
           comparisons.with_selectors_on_boundary(replaced(integrand, scope.vocabulary().cellwise)),
           {faces.begin(), faces.end()}});
    }
    for (Condition& condition : list_conditions(entry, part_of(entry))) {
      condition.residual = residual_of(condition);
      for (const Expr& row : own_entries(own, own.residual(condition.source)))
        condition.own_residual.push_back(comparisons.with_selectors_on_boundary(row));
      if (comparisons.is_ambiguous(condition.residual, faces))
        conditions.warnings.push_back(fmt::format(
            "{}: a comparison in '{}' changes right on the boundary. It is given the value that it has just "
            "inside the domain. To select that part of the boundary, use 'on' or 'where'.",
            condition.source.place, condition.source.text));
      add_condition(condition, faces, conditions);
    }
  }
  for (const PointEntry& entry : file.points) {
    const Point at = read_point(entry.at, coarse_mesh, scope);
    for (Condition& condition : list_conditions(entry, "the point " + describe(at, coarse_mesh.dim()))) {
      condition.residual = residual_of(condition);
      if (const std::optional<int> face = end_at(at, coarse_mesh.input))
        add_condition(condition, {*face}, conditions);
      else if (any_has(condition.residual, uses::normal))
        fail_in(condition.source, "a point has no normal. Write the direction, as in u_x or v[0].");
      else
        conditions.at_points.push_back({condition, at});
    }
  }
  return conditions;
}

Point read_point(const SourceText& source, const mesh::CoarseMesh& coarse_mesh, Scope& scope) {
  const Exprs coordinates = scope.expression(source).entries;
  if (count(coordinates) != coarse_mesh.dim() || !std::ranges::all_of(coordinates, &Expr::is_constant))
    fail_in(source, fmt::format("'at' must list {} in space, as numbers or constants.",
                                counted(coarse_mesh.dim(), "coordinate")));
  Point at;
  std::ranges::transform(coordinates, at.begin(), &Expr::value);
  if (!mesh::locate(coarse_mesh, {at})[0])
    fail_in(source, "this point lies outside the domain. Check its coordinates and their units.");
  return at;
}

void add_periods(const ProblemFile& file, mesh::Mesh& mesh) {
  for (const auto& [first, second] : file.periodic)
    mesh::add_period(mesh, faces_named(first, mesh), faces_named(second, mesh),
                     first.text + " and " + second.text, first.place);
}

} // namespace pinncheck::problem
