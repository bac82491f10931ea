#include "problem/problem.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "problem/materials.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

void check_name(const NamedText& entry, const Vocabulary& vocabulary) {
  if (const std::string reason = why_name_is_taken(entry.name, vocabulary); !reason.empty())
    throw InputError(fmt::format("{}: the name '{}' cannot be used: {}. Choose another.", entry.source.place,
                                 entry.name, reason));
}

/// Refuses a table that has an entry for something else than a field, or, if `complete`, lacks one.
void check_fields(const std::vector<NamedText>& entries, const ProblemFile& file, const std::string& table,
                  bool complete) {
  const std::vector<std::string> names = names_of(file.fields);
  for (const NamedText& entry : entries)
    if (!contains(names, entry.name))
      throw InputError(
          fmt::format("{0}: '{1}' in {2} is no field; the fields are {3}.{4} To add it, write fields = "
                      "{{ {1} = \"scalar\" }}.",
                      entry.source.place, entry.name, table, joined(names), suggestion(entry.name, names)));
  for (const std::string& name : names)
    if (complete && find_named(entries, name) == nullptr)
      throw InputError(
          fmt::format("{0}: {1} has no entry for the field {2}. Add one, as in {1} = {{ {2} = \"...\" }}.",
                      entries.empty() ? file.path.string() : entries[0].source.place, table, name));
}

Exprs checked(const Tensor& tensor, const SourceText& source, const std::vector<int>& shape,
              unsigned forbidden, const std::string& what) {
  const std::size_t size = shape.empty() ? 1 : shape[0] * (shape.size() > 1 ? shape[1] : 1);
  const bool is_zero = tensor.rank() == 0 && tensor.entries[0].is(0);
  if (tensor.shape != shape && !is_zero && (size != 1 || tensor.entries.size() != 1))
    fail_in(source, fmt::format("{} must be {}, but this is {}.", what, describe_shape(shape),
                                describe_shape(tensor.shape)));
  if (any_has(tensor.entries, forbidden & uses::normal))
    fail_in(source, fmt::format("{} cannot use the normal n, which exists on the boundary only.", what));
  if (any_has(tensor.entries, forbidden))
    fail_in(source, fmt::format("{} cannot depend on the fields. Write it with the coordinates.", what));
  return is_zero ? Exprs(size) : tensor.entries;
}

Exprs with_materials(Exprs expressions, const Vocabulary& vocabulary) {
  for (Expr& expression : expressions)
    expression = replaced(expression, vocabulary.cellwise);
  return expressions;
}

std::vector<Equation> read_equations(const ProblemFile& file, Scope& scope) {
  check_fields(file.equations, file, "equations", true);
  std::vector<Equation> equations;
  for (const Field& f : scope.vocabulary().fields) {
    const SourceText& source = find_named(file.equations, f.name)->source;
    const Exprs residual =
        checked(scope.residual(source), source, f.shape(), uses::normal, "the equation of " + f.name);
    if (!any_has(residual, uses::field))
      fail_in(source, "this equation holds no field. Write it for the unknown, as in \"-laplacian(u) = 1\".");
    if (field_order(residual) > 2)
      fail_in(source,
              "an equation of order above two is not supported. Write it as a system of second order.");
    equations.push_back({source, residual});
  }
  return equations;
}

Exprs read_state(const std::vector<NamedText>& entries, const ProblemFile& file, const std::string& table,
                 Scope& scope) {
  Exprs state;
  if (entries.empty())
    return state;
  check_fields(entries, file, table, table == "exact");
  for (const Field& f : scope.vocabulary().fields) {
    const NamedText* entry = find_named(entries, f.name);
    append(state, entry == nullptr ? Exprs(f.size)
                                   : read_tensor(scope, entry->source, f.shape(), uses::normal | uses::field,
                                                 fmt::format("the {} {}", table, f.name)));
  }
  return state;
}

std::vector<Quantity> read_quantities(const ProblemFile& file, Scope& scope) {
  std::vector<Quantity> quantities;
  for (const Field& f : scope.vocabulary().fields) {
    quantities.push_back({f.name, {}, true});
    for (int c = f.first; c < f.first + f.size; ++c)
      quantities.back().entries.push_back(field(c));
  }
  const auto add = [&](const NamedText& entry, const Tensor& value) {
    if (std::any_of(quantities.begin(), quantities.end(),
                    [&](const Quantity& q) { return q.name == entry.name; }))
      fail_in(entry.source, fmt::format("'{}' is reported already. Choose another name.", entry.name));
    if (any_has(value.entries, uses::normal) || field_order(value.entries) > 2)
      fail_in(entry.source, "a quantity cannot use the normal n, nor a derivative of order above two.");
    quantities.push_back({entry.name, with_materials(value.entries, scope.vocabulary())});
  };
  for (const NamedText& entry : file.network.outputs) {
    if (find_named(file.definitions, entry.name) != nullptr)
      add(entry, scope.definition(entry.name));
    else
      check_fields({entry}, file, "outputs", false);
  }
  for (const NamedText& entry : file.quantities) {
    if (!is_name(entry.name))
      check_name(entry, scope.vocabulary());
    add(entry, scope.expression(entry.source));
  }
  return quantities;
}

/// Refuses data that is NaN or infinite where the fields vanish and in a generic state alike.
void check_finite(const SourceText& source, const Exprs& residual,
                  const std::vector<mesh::MappedPoints>& points) {
  Exprs rows;
  for (const Expr entry : residual)
    append(rows, {at_zero_fields(expanded(entry)), at_generic_state(entry, points.front().dim)});
  const Tape tape(rows);
  for (const mesh::MappedPoints& at : points) {
    const Table values = evaluate(tape, at);
    for (int row = 0; row < values.rows(); row += 2)
      for (int q = 0; q < at.size(); ++q)
        if (!std::isfinite(values[row + 1][q]) &&
            (!std::isfinite(values[row][q]) || is_affine(residual[row / 2])))
          fail_in(
              source,
              fmt::format("this gives NaN or infinity at {}. Look in it and its definitions for a division "
                          "by zero, or the root or logarithm of a negative number.",
                          describe(at.x[q], at.dim)));
  }
}

void check_data(const Problem& problem, const Conditions& conditions) {
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  const std::vector<mesh::MappedPoints> points =
      sample_points(coarse_mesh, mesh::all_coarse_cells(coarse_mesh));
  for (const Equation& equation : problem.equations)
    check_finite(equation.source, equation.residual, points);
  std::map<int, std::vector<mesh::Subface>> sides;
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh))
    for (const int condition : conditions.on_face[mesh::input_face_of(coarse_mesh, side)])
      sides[condition].push_back(side);
  for (const auto& [condition, own] : sides)
    check_finite(conditions.all[condition].source, conditions.all[condition].residual,
                 sample_points(coarse_mesh, own));
}

/// Reads the equations, and writes the steps that the mesh follows as regions.
void add_equations(Problem& problem, Exprs followed) {
  Scope scope(problem.vocabulary);
  problem.equations = read_equations(problem.file, scope);
  Exprs others = steps_in(problem.residuals());
  std::erase_if(others, [&](Expr step) { return contains(followed, step); });
  append(followed, steps_followed_by(problem.coarse_mesh, others));
  add_materials(followed, problem.coarse_mesh, problem.vocabulary);
  for (Equation& equation : problem.equations)
    equation.residual = with_materials(equation.residual, problem.vocabulary);
}

} // namespace

Exprs Problem::residuals() const {
  Exprs all;
  for (const Equation& equation : equations)
    append(all, equation.residual);
  return all;
}

Exprs read_tensor(Scope& scope, const SourceText& source, const std::vector<int>& shape, unsigned forbidden,
                  const std::string& what) {
  return with_materials(checked(scope.expression(source), source, shape, forbidden, what),
                        scope.vocabulary());
}

Vocabulary make_vocabulary(const ProblemFile& file, const mesh::Mesh& mesh) {
  Vocabulary vocabulary{mesh.dim};
  int components = 0;
  for (const NamedText& entry : file.fields) {
    check_name(entry, vocabulary);
    const bool is_vector = entry.source.text == "vector";
    vocabulary.fields.push_back({entry.name, is_vector, components, is_vector ? mesh.dim : 1});
    components += vocabulary.fields.back().size;
  }
  for (const NamedText& entry : file.definitions) {
    check_name(entry, vocabulary);
    vocabulary.definitions[entry.name] = entry.source;
  }
  for (const auto& region : mesh.regions)
    vocabulary.regions[std::to_string(region.first)] = region.first;
  for (const auto& [id, name] : mesh.regions)
    if (!name.empty())
      vocabulary.regions[name] = id;
  return vocabulary;
}

Problem make_problem(const ProblemFile& file, mesh::Mesh mesh, const Exprs& followed_steps) {
  tie_periodic(file, mesh);
  Problem problem{file, mesh::make_coarse_mesh(std::move(mesh))};
  problem.warnings = problem.coarse_mesh.input.warnings;
  problem.vocabulary = make_vocabulary(file, problem.coarse_mesh.input);
  add_equations(problem, followed_steps);
  Scope scope(problem.vocabulary);
  for (const NamedText& definition : file.definitions)
    scope.definition(definition.name);
  problem.exact = read_state(file.exact, file, "exact", scope);
  problem.initial = read_state(file.initial, file, "initial", scope);
  problem.quantities = read_quantities(file, scope);
  problem.conditions = read_conditions(file.boundaries, problem.coarse_mesh, scope, problem.residuals());
  append(problem.warnings, problem.conditions.warnings);
  check_data(problem, problem.conditions);
  return problem;
}

} // namespace pinncheck::problem
