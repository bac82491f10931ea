#include "problem/problem.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "mesh_files/mesh_file.h"
#include "problem/domain_reader.h"
#include "problem/fitted_mesh.h"
#include "problem/materials.h"
#include "problem/pointwise.h"
#include "support/text.h"

#include "support/errors.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

void check_name(const NamedText& entry, const Vocabulary& vocabulary) {
  if (const std::string reason = why_name_is_taken(entry.name, vocabulary); !reason.empty())
    throw InputError(fmt::format("{}: the name '{}' cannot be used: {}. Choose another.", entry.source.place,
                                 entry.name, reason));
}

Vocabulary make_vocabulary(const ProblemFile& file, const Mesh& mesh) {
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
void check_finite(const SourceText& source, const Exprs& residual, const std::vector<Sample>& points) {
  Exprs rows;
  for (const Expr entry : residual)
    append(rows, {at_zero_fields(expanded(entry)), at_generic_state(entry, points.front().dim)});
  const Tape tape(rows);
  for (const Sample& at : points) {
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
  const Domain& domain = problem.domain;
  const std::vector<Sample> points = survey(domain, all_boxes(domain));
  for (const Equation& equation : problem.equations)
    check_finite(equation.source, equation.residual, points);
  std::map<int, std::vector<Patch>> sides;
  for (const Patch& side : boundary_sides(domain))
    for (const int condition : conditions.on_face[face_of(domain, side)])
      sides[condition].push_back(side);
  for (const auto& [condition, own] : sides)
    check_finite(conditions.all[condition].source, conditions.all[condition].residual, survey(domain, own));
}

/// Whether adding a constant to a component changes no equation and no imposed condition.
bool floats(const Problem& problem, int c) {
  const Domain& domain = problem.domain;
  const auto ignore_it = [&](const Exprs& residuals, const std::vector<Patch>& patches) {
    const std::vector<Sample> points = survey(domain, patches);
    return std::all_of(residuals.begin(), residuals.end(),
                       [&](Expr e) { return vanishes(derivative(e, field(c)), points); });
  };
  std::vector<std::vector<Patch>> sides(problem.boundary.rules.size());
  for (const Patch& side : boundary_sides(domain))
    sides[problem.boundary.rule_of(domain, side)].push_back(side);
  for (int rule = 0; rule < count(sides); ++rule)
    if (!ignore_it(problem.boundary.rules[rule].imposed, sides[rule]))
      return false;
  Exprs inner = problem.form.strong;
  if (problem.form.roles[c] != Role::multiplier)
    append(inner, problem.form.all_fluxes());
  return ignore_it(inner, all_boxes(domain));
}

void add_weak_form(Problem& problem, const Conditions& conditions) {
  try {
    problem.form =
        make_form(problem.equations, problem.fields(), problem.domain, problem.file.discretization.elements);
  } catch (const ComputationError& error) {
    problem.obstacle = error.what();
    problem.is_elliptic = dynamic_cast<const NotElliptic*>(&error) == nullptr;
    problem.boundary = measuring_boundary(conditions, problem.domain.mesh);
    return;
  }
  problem.boundary = make_boundary(conditions, problem.form, problem.domain, problem.vocabulary);
  Exprs all = problem.form.strong;
  for (const FaceRule& rule : problem.boundary.rules)
    append(all, rule.imposed);
  problem.is_linear = std::all_of(all.begin(), all.end(), is_affine);
  for (const Field& f : problem.fields())
    if (!f.is_vector && problem.form.roles[f.first] != Role::edge && floats(problem, f.first))
      problem.floating.push_back(f.first);
  append(problem.warnings, problem.form.warnings);
  append(problem.warnings, problem.boundary.warnings);
}

/// Reads the equations, and writes the steps that the mesh follows as regions.
void add_equations(Problem& problem, Exprs followed) {
  Scope scope(problem.vocabulary);
  problem.equations = read_equations(problem.file, scope);
  Exprs others = steps_in(problem.residuals());
  std::erase_if(others, [&](Expr step) { return contains(followed, step); });
  append(followed, steps_followed_by(problem.domain, others));
  add_materials(followed, problem.domain, problem.vocabulary);
  for (Equation& equation : problem.equations)
    equation.residual = with_materials(equation.residual, problem.vocabulary);
}

Problem problem_on(const ProblemFile& file, FittedMesh fitted) {
  tie_periodic(file, fitted.mesh);
  Problem problem{file, make_domain(std::move(fitted.mesh))};
  problem.warnings = problem.domain.mesh.warnings;
  problem.vocabulary = make_vocabulary(file, problem.domain.mesh);
  add_equations(problem, fitted.followed);
  Scope scope(problem.vocabulary);
  for (const NamedText& definition : file.definitions)
    scope.definition(definition.name);
  problem.exact = read_state(file.exact, file, "exact", scope);
  problem.initial = read_state(file.initial, file, "initial", scope);
  problem.quantities = read_quantities(file, scope);
  const Conditions conditions = read_conditions(file.boundaries, problem.domain, scope, problem.residuals());
  append(problem.warnings, conditions.warnings);
  check_data(problem, conditions);
  add_weak_form(problem, conditions);
  return problem;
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

Problem make_problem(const ProblemFile& file) {
  if (!file.mesh.empty())
    return make_problem(file, read_mesh(file.mesh));
  const Geometry geometry = read_geometry(file);
  const Mesh plain = mesh_geometry(geometry);
  Scope scope(make_vocabulary(file, plain));
  try {
    return problem_on(file, fit_mesh(file, geometry, plain, scope, true));
  } catch (const InputError&) {
    // With wide room for rounding, as in "x > 0.99", a `where` reaches round a corner into other conditions.
    // It then goes by whole faces, with a warning.
    const auto has_where = [](const BoundaryEntry& entry) { return entry.where.has_value(); };
    if (std::none_of(file.boundaries.begin(), file.boundaries.end(), has_where))
      throw;
    const std::exception_ptr first = std::current_exception();
    try {
      return problem_on(file, fit_mesh(file, geometry, plain, scope, false));
    } catch (const InputError&) {
      std::rethrow_exception(first);
    }
  }
}

Problem make_problem(const ProblemFile& file, Mesh mesh) {
  return problem_on(file, {std::move(mesh)});
}

} // namespace pinncheck
