#include "problem/problem.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "mesh/bounding_box.h"
#include "mesh/cell_shape.h"
#include "mesh/locate.h"
#include "problem/equations.h"
#include "problem/functionals.h"
#include "problem/initial_conditions.h"
#include "problem/own_outputs.h"
#include "problem/pointwise.h"
#include "problem/table_values.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/progress.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

void check_name(const NamedText& entry, const Vocabulary& vocabulary) {
  if (const std::optional<std::string> reason = why_name_is_taken(entry.name, vocabulary))
    throw InputError(fmt::format("{}: the name '{}' cannot be used: {}. Choose another.", entry.source.place,
                                 entry.name, *reason));
}

/// A table of formulas by field, as one expression for each component. A field that it leaves out is zero. An
/// empty table gives an empty list.
Exprs read_field_values(const std::vector<NamedText>& entries, const ProblemFile& file,
                        const std::string& table, Scope& scope) {
  if (entries.empty())
    return {};
  check_entries_are_fields(entries, file, table);
  Exprs components;
  for (const Field& unknown : scope.vocabulary().fields) {
    if (const NamedText* entry = find_named(entries, unknown.name))
      append(components,
             read_components(scope, entry->source, unknown, fmt::format("the {} {}", table, unknown.name)));
    else
      append(components, Exprs(unknown.size));
  }
  return components;
}

std::vector<Quantity> read_quantities(const ProblemFile& file, Scope& scope, Scope& own) {
  std::vector<Quantity> quantities;
  for (const Field& unknown : scope.vocabulary().fields) {
    Exprs entries;
    for (int k = 0; k < unknown.size; ++k)
      entries.push_back(field(unknown.first + k));
    quantities.push_back(
        {.name = unknown.name,
         .entries = entries,
         .is_field = true,
         .shape = unknown.is_vector || unknown.is_complex ? std::vector{unknown.size} : std::vector<int>(),
         .is_complex = unknown.is_complex});
  }
  const auto add = [&](const NamedText& entry, const Tensor& value) {
    if (std::ranges::count(quantities, entry.name, &Quantity::name) > 0)
      fail_in(entry.source,
              fmt::format(
                  "'{}' is reported already, as a field or as an output of the network. Choose another name.",
                  entry.name));
    refuse_dirac(value.entries, entry.source);
    refuse_terms_of_forms(value.entries, entry.source);
    if (any_has(value.entries, uses::normal) || field_order(value.entries) > max_quantity_order)
      fail_in(entry.source, "a quantity cannot use the normal n, nor a derivative of order above two.");
    if (time_order(value.entries, scope.vocabulary().variables) > 1)
      fail_in(entry.source, "a quantity cannot use a second derivative in time.");
    quantities.push_back({.name = entry.name,
                          .entries = with_material_regions(value.entries, scope.vocabulary()),
                          .shape = value.shape,
                          .is_complex = value.is_complex});
  };
  for (const NamedText& entry : file.network.outputs) {
    if (is_own_output(entry, file))
      add(entry, scope.definition(entry.name));
    else if (!file.learned_fields.contains(entry.name))
      check_entries_are_fields({entry}, file, "outputs");
  }
  for (const NamedText& entry : file.quantities) {
    // No expression refers to a quantity, so its name need only be well formed: it may repeat a definition's.
    if (!is_name(entry.name))
      check_name(entry, scope.vocabulary());
    add(entry, scope.expression(entry.source));
  }
  for (const NamedText& entry : file.quantities) {
    Quantity copy = *std::ranges::find(quantities, entry.name, &Quantity::name);
    copy.name += own_suffix;
    copy.own_entries = own_entries(own, own.expression(entry.source));
    if (!copy.own_entries.empty() && std::ranges::count(quantities, copy.name, &Quantity::name) == 0)
      quantities.push_back(copy);
  }
  return quantities;
}

/// Refuses a residual whose data are NaN or infinite at one of the sample points. A nonlinear residual may be
/// undefined for some values of the fields, as log(u) and sqrt(u - 273) are. So it is refused only if it
/// fails in each of several multiples of the generic state.
void check_finite(const Problem& problem, const SourceText& source, const Exprs& residual,
                  const std::vector<mesh::MappedPoints>& samples) {
  for (const Expr& entry : residual) {
    Exprs rows;
    for (const double factor : is_affine(entry) ? std::vector{1.0} : std::vector{1.0, 0.0, -1.0, 1e2, 1e4})
      rows.push_back(at_generic_state(substitute(expanded(entry), [&](const Symbol& symbol) {
        return symbol.kind == Symbol::Kind::field ? factor * Expr(symbol) : Expr(symbol);
      })));
    const Tape tape(rows);
    for (const mesh::MappedPoints& points : samples) {
      const Table values = evaluate(tape, points);
      for (int q = 0; q < points.size(); ++q) {
        bool is_finite = false;
        for (int state = 0; state < values.rows(); ++state)
          is_finite = is_finite || std::isfinite(values[state][q]);
        if (!is_finite)
          fail_in(
              source,
              fmt::format("this gives NaN or infinity at {}. Look in it and its definitions for a division "
                          "by zero, or the root or logarithm of a negative number.",
                          problem.describe(points, q)));
      }
    }
  }
}

void check_data_are_finite(const Problem& problem) {
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  const std::vector<mesh::MappedPoints> samples = sample_points(problem, mesh::all_coarse_cells(coarse_mesh));
  for (const Equation& equation : problem.equations)
    check_finite(problem, equation.source, equation.residual, samples);
  if (problem.evolution)
    for (const Condition& condition : problem.evolution->initial_conditions)
      check_finite(problem, condition.source, condition.residual,
                   at_time(samples, problem.evolution->span.start));
  std::map<int, std::vector<mesh::Subface>> faces_by_condition;
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh))
    for (const int index : problem.conditions.on_face[mesh::input_face_of(coarse_mesh, face)])
      faces_by_condition[index].push_back(face);
  for (const auto& [index, faces] : faces_by_condition) {
    const Condition& condition = problem.conditions.all[index];
    check_finite(problem, condition.source, condition.residual, sample_points(problem, faces));
  }
}

void check_point_loads(Problem& problem) {
  const std::vector<std::optional<mesh::Location>> found =
      mesh::locate(problem.coarse_mesh, problem.loaded_points);
  for (const Equation& equation : problem.equations)
    for (const Symbol& load : symbols_of(equation.point_loads, Symbol::Kind::parameter)) {
      const std::string place = describe(problem.loaded_points[load.index], problem.dim());
      if (!found[load.index])
        fail_in(equation.source, fmt::format("the point load at {} lies outside the domain.", place));
      problem.warnings.push_back(
          fmt::format("{}: the point load at {} acts on the reference solution. The network's residual "
                      "leaves that load out, so it does not show whether the network carries that load.",
                      equation.source.place, place));
    }
  if (!std::exchange(problem.exact, {}).empty())
    problem.warnings.push_back(problem.file.exact[0].source.place +
                               ": [exact] is not used, since it cannot be checked against a point load. The "
                               "errors are measured against a computed reference.");
}

/// Gives the axes the names that the file lists.
void rename_axes(const std::vector<SourceText>& names, Vocabulary& vocabulary) {
  Variables& variables = vocabulary.variables;
  if (names.size() > variables.axes.size())
    throw InputError(names[0].place +
                     ": more than three dimensions of space are out of scope. A parameter of the "
                     "network goes in [define], and the time in 'time'.");
  if (count(names) != variables.named_axes())
    throw InputError(
        fmt::format("{}: 'coordinates' must list {}, one for each axis of space. The time is always t.",
                    names[0].place, counted(variables.named_axes(), "name")));
  variables.axes = {};
  for (int axis = 0; axis < count(names); ++axis) {
    check_name({names[axis].text, names[axis]}, vocabulary);
    if (contains(names[axis].text, '_'))
      fail_in(names[axis], "a coordinate is also a subscript, so its name cannot hold '_'. Choose another.");
    variables.axes[axis] = names[axis].text;
  }
}

/// Of each variable, for a domain within `bounds`.
std::vector<Interval> ranges_of(const ProblemFile& file, const mesh::BoundingBox& bounds,
                                const Vocabulary& vocabulary) {
  std::vector<Interval> ranges;
  for (int axis = 0; axis < vocabulary.variables.space; ++axis)
    ranges.emplace_back(bounds.lower[axis], bounds.upper[axis]);
  if (file.time) {
    Scope scope(vocabulary);
    const TimeSpan span = read_span(*file.time, scope);
    ranges.emplace_back(span.start, span.end);
  }
  return ranges;
}

void check_tables_and_unknowns(Problem& problem, Scope& scope) {
  const ProblemFile& file = problem.file;
  for (const TableEntry& table : file.tables) {
    const mesh::BoundingBox domain = mesh::domain_bounding_box(problem.coarse_mesh);
    append(problem.warnings,
           table_warnings(table, problem.variables(), ranges_of(file, domain, problem.vocabulary)));
    if (!problem.variables().has_time)
      append(problem.table_points, points_in_space(table, problem.variables(), domain));
  }
  for (const std::string& name : file.unknowns) {
    const SourceText& source = find_named(file.definitions, name)->source;
    const Tensor value = scope.definition(name);
    if (value.rank() > 0 || !value.entries[0].is_constant())
      fail_in(source,
              "an entry of [unknown] must be one constant. Give a number to start from. A coefficient that "
              "the network learns as a function goes in [define] and in [network] outputs.");
    if (!file.overridden.contains(name))
      problem.warnings.push_back(
          fmt::format("{0}: the unknown {1} keeps its starting value, {2:g}. Give the learned one "
                      "with --set {1}=VALUE, or under [network] scalars.",
                      source.place, name, value.entries[0].value()));
  }
}

/// The search for a maximum expects a function that is smooth on the scale of its grids, but for the
/// `table_points`. There are none with time, and a boundary may pass between them.
void warn_of_peaks_of_tables(Problem& problem) {
  for (const TableEntry& table : problem.file.tables)
    if (problem.evolution && problem.variables().has_domain && !table.kinks.empty())
      problem.warnings.push_back(
          fmt::format("In a problem with time, the search for a maximum may miss a peak at a point of the "
                      "table {}, and the uncertainty does not cover that.",
                      table.name));
  const auto is_linear_table = [](const Expr& node) { return node.op() == Op::given && !is_step(node); };
  for (const Functional& functional : problem.functionals) {
    const bool is_extreme =
        functional.kind == Functional::Kind::max || functional.kind == Functional::Kind::min;
    if (is_extreme && (!functional.faces.empty() || problem.evolution) &&
        std::ranges::any_of(nodes_of({functional.expression}), is_linear_table))
      problem.warnings.push_back(fmt::format(
          "The functional {} uses a table from [define]. The search for its extreme value may miss a peak of "
          "the table that is narrower than the cells of the mesh, and the uncertainty does not cover that.",
          functional.name));
  }
}

} // namespace

Exprs Problem::residuals() const {
  Exprs all;
  for (const Equation& equation : equations)
    append(all, equation.residual);
  return all;
}

std::vector<Quantity> Problem::quantities_of_solution() const {
  std::vector<Quantity> kept = quantities;
  std::erase_if(kept, [](const Quantity& quantity) { return !quantity.own_entries.empty(); });
  return kept;
}

Exprs Problem::typed_integrands() const {
  if (!typed_form)
    return {};
  Exprs all{typed_form->in_cells, typed_form->on_interior_faces};
  for (const BoundaryTerm& term : conditions.weak_terms)
    all.push_back(term.integrand);
  return all;
}

Exprs Evolution::initial_residuals() const {
  Exprs all;
  for (const Condition& condition : initial_conditions)
    append(all, condition.residual);
  return all;
}

Vocabulary make_vocabulary(const ProblemFile& file, const mesh::Mesh& mesh) {
  Vocabulary vocabulary{.variables = {.space = mesh.dim,
                                      .has_time = file.time.has_value(),
                                      .has_domain = !file.is_system_of_odes()},
                        .has_integrands = file.weak.form || !file.norms.empty()};
  if (!file.coordinates.empty())
    rename_axes(file.coordinates, vocabulary);
  int n_components = 0;
  for (const NamedText& entry : file.fields) {
    check_name(entry, vocabulary);
    const bool is_vector = entry.source.text == "vector";
    if (is_vector && file.is_system_of_odes())
      throw InputError(
          fmt::format("{}: the vector field {} has as many components as the domain has axes, and "
                      "there is no domain. In a system of ODEs, list each component as a \"scalar\".",
                      entry.source.place, entry.name));
    Field unknown{.name = entry.name,
                  .is_vector = is_vector,
                  .first = n_components,
                  .size = is_vector ? mesh.dim : 1,
                  .is_complex = entry.source.text == "complex"};
    if (unknown.is_complex)
      unknown.size = 2;
    vocabulary.fields.push_back(unknown);
    n_components += unknown.size;
  }
  for (const NamedText& entry : file.definitions) {
    check_name(entry, vocabulary);
    vocabulary.definitions[entry.name] = entry.source;
  }
  // A region goes by its name or its id. If one's name is another's id, the name prevails.
  for (const auto& [id, name] : mesh.regions) {
    vocabulary.regions.try_emplace(std::to_string(id), id);
    if (!name.empty())
      vocabulary.regions[name] = id;
  }
  vocabulary.values = file.learned_fields;
  for (const TableEntry& table : file.tables)
    vocabulary.values.try_emplace(table.name, scalar(value_of_table(table, vocabulary.variables)));
  // Relative. A curved face reaches less far than this beyond the nodes.
  constexpr double padding = 0.15;
  vocabulary.ranges = ranges_of(
      file, mesh::bounding_box_of(mesh.nodes).padded(mesh::has_curved_cells(mesh) ? padding : 0), vocabulary);
  return vocabulary;
}

Problem make_problem(const ProblemFile& file, mesh::Mesh mesh, const Exprs& followed_steps) {
  show_progress(fmt::format("Posing the problem on {} cells", mesh.cells.size()));
  add_periods(file, mesh);
  Problem problem{.file = file, .coarse_mesh = mesh::make_coarse_mesh(std::move(mesh))};
  problem.warnings = problem.coarse_mesh.input.warnings;
  problem.vocabulary = make_vocabulary(file, problem.coarse_mesh.input);
  add_equations_and_materials(problem, followed_steps);

  Scope scope(problem.vocabulary);
  // A mistake in a definition is reported even if nothing uses it.
  for (const NamedText& definition : file.definitions)
    scope.definition(definition.name);
  check_tables_and_unknowns(problem, scope);
  if (!file.exact.empty())
    check_one_entry_per_field(file.exact, file, "exact");
  problem.exact = read_field_values(file.exact, file, "exact", scope);
  if (file.time)
    add_evolution(problem, scope);
  else
    problem.initial = read_field_values(file.initial, file, "initial", scope);
  Scope own = own_scope(file, scope);
  if (!problem.typed_form)
    for (Equation& equation : problem.equations)
      equation.own_residual = own_entries(own, own.residual(equation.source));
  problem.quantities = read_quantities(file, scope, own);
  problem.functionals = read_functionals(file, problem.coarse_mesh, scope, own);
  warn_of_peaks_of_tables(problem);
  problem.conditions = read_conditions(file, problem.coarse_mesh, scope, own, problem.residuals());
  append(problem.warnings, problem.conditions.warnings);
  check_form_holds_all_fields(problem);
  problem.own_norms =
      read_own_norms(file, problem.coarse_mesh, scope, problem.evolution ? problem.evolution->span.end : 0);
  check_data_are_finite(problem);
  if (!problem.loaded_points.empty())
    check_point_loads(problem);
  return problem;
}

} // namespace pinncheck::problem
