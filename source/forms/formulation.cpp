#include "forms/formulation.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "forms/axes.h"
#include "forms/boundary_layers.h"
#include "forms/crossed_equations.h"
#include "forms/elimination.h"
#include "forms/first_order.h"
#include "forms/higher_order_conditions.h"
#include "forms/point_constraints.h"
#include "forms/side_conditions.h"
#include "forms/typed_boundary.h"
#include "forms/variational_problem.h"
#include "forms/walls.h"
#include "forms/well_posedness.h"
#include "io/meshes/mesh_file.h"
#include "io/problems/fitted_mesh.h"
#include "io/problems/geometry_reader.h"
#include "mesh/raw_mesh.h"
#include "problem/lean_mesh.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"
#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// Whether adding a constant to a component changes no equation and no imposed condition, by sampling.
bool is_fixed_up_to_constant(const Formulation& formulation, int component) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const Boundary& boundary = formulation.boundary;
  const std::optional<problem::Evolution>& evolution = formulation.problem.evolution;
  if (evolution && !formulation.problem.variables().has_domain)
    return false;
  const auto are_unchanged = [&](const Exprs& expressions, const mesh::CellsOrFaces& where) {
    const std::vector<mesh::MappedPoints> points = problem::sample_points(formulation.problem, where);
    // With time, the constant may change from instant to instant.
    for (int k = component; k < problem::components_with_rates(formulation.problem);
         k += formulation.components())
      for (const Expr& expression : expressions) {
        // A slope that holds the value itself may vanish in the generic state alone, as that of tanh(50 u)
        // does.
        const Expr slope = derivative(expression, field(k));
        if (contains(nodes_of({slope}), field(k)) || !problem::vanishes(slope, points))
          return false;
      }
    return true;
  };
  const std::vector<std::vector<mesh::Subface>> faces_by_set = boundary.faces_by_set(coarse_mesh);
  for (int set = 0; set < count(faces_by_set); ++set)
    if (!are_unchanged(boundary.condition_sets[set].imposed, faces_by_set[set]))
      return false;
  // The fluxes count too, since they must be continuous across interfaces. A constant in a pressure shifts
  // the flux alike everywhere.
  Exprs in_cells = formulation.form.strong;
  for (const Expr& loads : formulation.form.point_loads)
    if (contains(nodes_of({loads}), field(component)))
      return false;
  if (!formulation.form.is_multiplier(component))
    append(in_cells, formulation.form.fluxes_and_moments());
  return are_unchanged(in_cells, mesh::all_coarse_cells(coarse_mesh));
}

std::vector<int> find_constant_null_space(const Formulation& formulation) {
  std::vector<int> components;
  for (const Field& unknown : formulation.fields())
    for (int c = unknown.first; c < unknown.first + unknown.size; ++c)
      if (!unknown.is_vector && formulation.form.roles[c] != Role::edge &&
          formulation.form.roles[c] != Role::eliminated && is_fixed_up_to_constant(formulation, c))
        components.push_back(c);
  return components;
}

bool has_only_affine_equations(const Formulation& formulation) {
  Exprs residuals = formulation.form.strong;
  for (const BoundaryConditions& set : formulation.boundary.condition_sets)
    append(residuals, set.imposed);
  append(residuals, formulation.form.point_loads);
  for (const SideCondition& condition : formulation.side_conditions)
    residuals.push_back(condition.residual);
  return std::ranges::all_of(residuals, is_affine);
}

/// Where the ODEs of `file` are posed.
mesh::Mesh unit_interval(const problem::ProblemFile& file) {
  constexpr int line_element = 1;
  if (!file.points.empty())
    fail_in(file.points[0].at,
            "there is no domain for this point. A system of ODEs takes all its conditions in [initial].");
  if (!file.boundaries.empty() || !file.periodic.empty())
    throw InputError(
        fmt::format("{}: there is no domain for this table to apply to. Add a [geometry] or a mesh. A system "
                    "of ODEs takes all its conditions in [initial].",
                    file.boundaries.empty() ? file.periodic[0][0].place : file.boundaries[0].place));
  const mesh::RawMesh raw{.nodes = {{1, {0, 0, 0}}, {2, {1, 0, 0}}},
                          .elements = {{.type = line_element, .nodes = {1, 2}}},
                          .group_names = {}};
  return mesh::connect(raw, file.path.string());
}

/// Throws a ComputationError for the equations that collocation serves better, or that have no stable weak
/// form.
void check_suits_galerkin(const problem::Problem& problem, const DivergenceForm& form) {
  if (problem.evolution)
    return;
  const bool is_on_interval = problem.dim() == 1 && problem.coarse_mesh.input.periods.empty();
  for (int c = 0; c < form.components(); ++c) {
    const bool is_odd = form.roles[c] == Role::primal && form.orders[c] % 2 == 1;
    if (is_on_interval && (is_odd || (form.orders[c] == 4 && is_singular_at_an_end(problem, form, c))))
      throw ComputationError(
          fmt::format("{}: on an interval, an equation of odd order, or one of order four that is singular "
                      "at an end, needs as many independent conditions as its order. It must have no point "
                      "load, and must differentiate nothing that jumps.",
                      problem.file.path.string()));
    if (is_odd && form.orders[c] == 3 && problem.dim() > 1)
      throw ComputationError(problem.file.path.string() +
                             ": a stationary equation of order three has a reference on an interval only.");
  }
}

/// Throws a ComputationError unless the natural conditions of a typed weak form are imposed, and no others.
void check_conditions_are_the_forms(const Formulation& formulation) {
  const Boundary& boundary = formulation.boundary;
  const auto is_zero_flux = [](const problem::Condition& condition) {
    return condition.source.text == zero_flux;
  };
  if (boundary.has_unimposed_conditions || std::ranges::any_of(boundary.conditions, is_zero_flux))
    throw ComputationError(
        formulation.problem.file.weak.form.value().place +
        ": the natural boundary conditions that this form implies do not suit its equations, so there is no "
        "reference. Integrate each second derivative, and the gradient of a pressure, by parts, as in "
        "\"dot(grad(u), grad(test(u))) - p*div(test(u))\".");
}

/// Sets all that follows from the problem for a Galerkin method on `system`. Throws a ComputationError if
/// there is no weak form, and an InputError if the conditions do not fit it.
void set_weak_form(const System& system, Formulation& formulation) {
  const problem::Problem& problem = formulation.problem;
  formulation.form = make_divergence_form(problem, system);
  check_suits_galerkin(problem, formulation.form);
  add_axes(problem, formulation.form);
  adopt_poisson_ratio(problem, formulation.form);
  if (!problem.evolution || !try_crossed_boundary(formulation))
    formulation.boundary = make_boundary(problem, formulation.form);
  if (problem.typed_form)
    check_conditions_are_the_forms(formulation);
  formulation.warnings = problem.warnings;
  append(formulation.warnings, formulation.form.warnings);
  append(formulation.warnings, formulation.boundary.warnings);
  if (problem.evolution) {
    check_dirichlet_directions(formulation);
    append(formulation.warnings, check_inflow_conditions(formulation));
    formulation.horizon = find_ill_posedness(formulation);
  } else {
    orient_steady_transport(formulation);
  }
  // Called for its check of the conditions on third derivatives.
  if (formulation.form.highest_order() > 2)
    galerkin_problem(formulation);
}

bool try_weak_form(const System& system, Formulation& formulation) {
  try {
    set_weak_form(system, formulation);
    return true;
  } catch (const InputError&) {
    return false;
  } catch (const ComputationError&) {
    return false;
  }
}

/// For a stationary problem that has no weak form as it is typed. Returns whether one of the other ways
/// serves.
bool try_other_forms(Formulation& formulation) {
  if (formulation.problem.evolution)
    return false;
  formulation.warnings = formulation.problem.warnings;
  return try_collocation(formulation) ||
         std::ranges::any_of(eliminations(formulation.problem),
                             [&](const System& system) { return try_weak_form(system, formulation); });
}

/// Why a problem has no form at all, given why it has none as it is typed. What is wrong after an elimination
/// tells a user more.
Obstacle obstacle_of(Formulation& formulation, const ComputationError& as_typed) {
  Obstacle obstacle{.reason = as_typed.what(),
                    .is_elliptic = dynamic_cast<const NotElliptic*>(&as_typed) == nullptr};
  if (formulation.problem.evolution || !obstacle.is_elliptic)
    return obstacle;
  if (const std::string miscount = miscount_of_conditions(formulation.problem); !miscount.empty())
    return {.reason = miscount};
  for (const System& system : eliminations(formulation.problem)) {
    try {
      set_weak_form(system, formulation);
    } catch (const InputError& error) {
      return {.reason = error.what()};
    } catch (const ComputationError&) {
      continue;
    }
  }
  return obstacle;
}

/// Only the residuals can be measured then.
Formulation with_obstacle(Formulation formulation, const Obstacle& obstacle) {
  formulation.obstacle = obstacle;
  formulation.form = {};
  formulation.constant_null_space.clear();
  formulation.point_constraints.clear();
  formulation.boundary = make_measured_boundary(formulation.problem);
  formulation.warnings = formulation.problem.warnings;
  return formulation;
}

} // namespace

Expr PointConstraint::misfit() const {
  return residual / derivative(residual, field(component));
}

std::vector<int> Formulation::singular_components() const {
  std::vector<int> components = constant_null_space;
  std::erase_if(components,
                [&](int c) { return find_constraint(c, PointConstraint::Use::anchor) != nullptr; });
  return components;
}

const PointConstraint* Formulation::find_constraint(int component, PointConstraint::Use use) const {
  const auto found = std::ranges::find_if(point_constraints, [&](const PointConstraint& constraint) {
    return constraint.component == component && constraint.use == use;
  });
  return found == point_constraints.end() ? nullptr : &*found;
}

std::optional<std::string> why_not_of_second_order(const Formulation& formulation) {
  const DivergenceForm& form = formulation.form;
  if (!formulation.side_conditions.empty())
    return "with these orders and conditions the reference is computed by collocation, and there is no "
           "bilinear form";
  if (!form.eliminated.empty())
    return fmt::format("{} is a field of its own, which an equation gives in terms of the others. Make it a "
                       "definition, and give the network's value in [network] outputs",
                       component_name(form.eliminated.begin()->first, formulation.fields()));
  for (int c = 0; c < form.components(); ++c)
    if (form.orders[c] != 2 && !form.is_multiplier(c))
      return fmt::format("the equation of {} is not of second order",
                         component_name(c, formulation.fields()));
  return std::nullopt;
}

Formulation formulate(problem::Problem posed) {
  Formulation formulation{.problem = std::move(posed)};
  const problem::Problem& problem = formulation.problem;
  if (problem.typed_form) {
    formulation.is_linear = std::ranges::all_of(problem.typed_integrands(), is_affine);
    for (const std::string& warning : idle_term_warnings(problem))
      if (!contains(problem.warnings, warning))
        formulation.problem.warnings.push_back(warning);
    if (const std::optional<std::string> reason = why_no_strong_form(problem))
      return with_obstacle(std::move(formulation), {.reason = *reason, .has_strong_form = false});
    add_natural_conditions(formulation.problem);
  }
  try {
    set_weak_form(typed_system(problem), formulation);
    // On an interval, conditions at points make up for those that the ends lack.
    if (formulation.boundary.has_missing_conditions && try_collocation(formulation))
      formulation.warnings = problem.warnings;
  } catch (const InputError& error) {
    if (!try_other_forms(formulation)) {
      if (!problem.typed_form)
        throw;
      // Its written conditions are sound, so the form keeps its constants.
      return with_obstacle(std::move(formulation), {.reason = error.what()});
    }
  } catch (const ComputationError& error) {
    if (!try_other_forms(formulation)) {
      const Obstacle obstacle = obstacle_of(formulation, error);
      return with_obstacle(std::move(formulation), obstacle);
    }
  }
  if (const std::optional<std::string> reason = source_on_an_axis(problem, formulation.form))
    return with_obstacle(std::move(formulation), {.reason = *reason});
  formulation.is_linear = has_only_affine_equations(formulation);
  if (formulation.side_conditions.empty()) {
    formulation.constant_null_space = find_constant_null_space(formulation);
    if (const std::optional<std::string> reason = anchor_walls(formulation))
      return with_obstacle(std::move(formulation), {.reason = *reason});
    add_point_constraints(formulation);
    append(formulation.warnings, hidden_layer_warnings(formulation));
  }
  return formulation;
}

Formulation formulate_on(const problem::ProblemFile& file, mesh::Mesh mesh, const Exprs& followed_steps) {
  return formulate(problem::make_problem(file, problem::lean_mesh(file, std::move(mesh)), followed_steps));
}

Formulation load_formulation(const problem::ProblemFile& file) {
  if (file.is_system_of_odes())
    return formulate(problem::make_problem(file, unit_interval(file)));
  if (!file.mesh.empty())
    return formulate_on(file, io::read_mesh(file.mesh));
  const io::Geometry geometry = io::read_geometry(file);
  const mesh::Mesh unfitted = io::mesh_geometry(geometry);
  Scope scope(problem::make_vocabulary(file, unfitted));
  const auto formulate_with = [&](io::BoundaryFit boundary_fit) {
    io::FittedMesh fitted = io::fit_mesh(file, geometry, unfitted, scope, boundary_fit);
    return formulate_on(file, std::move(fitted.mesh), fitted.followed);
  };
  std::exception_ptr first_error;
  try {
    return formulate_with(io::BoundaryFit::data_and_where);
  } catch (const InputError&) {
    const auto has_where = [](const problem::BoundaryEntry& entry) { return entry.where.has_value(); };
    if (std::ranges::none_of(file.boundaries, has_where))
      throw;
    first_error = std::current_exception();
  }
  // A `where` with wide room for rounding, as in "x > 0.99", reaches round a corner. A mesh that is fitted to
  // it has faces there on which conditions conflict. Without that fit it selects whole faces, with a warning.
  try {
    return formulate_with(io::BoundaryFit::data);
  } catch (const InputError&) {
    std::rethrow_exception(first_error);
  }
}

} // namespace pinncheck::forms
