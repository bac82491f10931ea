#include "forms/formulation.h"

#include "expression/calculus.h"
#include "forms/first_order.h"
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
  if (evolution && (evolution->time_orders[component] > 0 || !formulation.problem.variables().has_domain))
    return false;
  const auto are_unchanged = [&](const Exprs& expressions, const mesh::CellsOrFaces& where) {
    const std::vector<mesh::MappedPoints> points = problem::sample_points(formulation.problem, where);
    return std::ranges::all_of(expressions, [&](Expr expression) {
      return problem::vanishes(derivative(expression, field(component)), points);
    });
  };
  std::vector<std::vector<mesh::Subface>> faces_by_set(boundary.condition_sets.size());
  for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh))
    faces_by_set[boundary.set_of(coarse_mesh, face)].push_back(face);
  for (int set = 0; set < count(faces_by_set); ++set)
    if (!are_unchanged(boundary.condition_sets[set].imposed, faces_by_set[set]))
      return false;
  // The fluxes count too, since they must be continuous across interfaces. A constant in a pressure shifts
  // the flux alike everywhere.
  Exprs in_cells = formulation.form.strong;
  if (!formulation.form.is_multiplier(component))
    append(in_cells, formulation.form.all_fluxes());
  return are_unchanged(in_cells, mesh::all_coarse_cells(coarse_mesh));
}

std::vector<int> find_constant_null_space(const Formulation& formulation) {
  std::vector<int> components;
  for (const Field& unknown : formulation.fields())
    if (!unknown.is_vector && formulation.form.roles[unknown.first] != Role::edge &&
        is_fixed_up_to_constant(formulation, unknown.first))
      components.push_back(unknown.first);
  return components;
}

bool has_only_affine_equations(const Formulation& formulation) {
  Exprs residuals = formulation.form.strong;
  for (const BoundaryConditions& set : formulation.boundary.condition_sets)
    append(residuals, set.imposed);
  return std::ranges::all_of(residuals, is_affine);
}

/// Where the ODEs of `file` are posed.
mesh::Mesh unit_interval(const problem::ProblemFile& file) {
  constexpr int line_element = 1;
  if (!file.boundaries.empty() || !file.periodic.empty())
    throw InputError(
        fmt::format("{}: there is no domain for this to hold on. Add a [geometry] or a mesh. A system "
                    "of ODEs takes all its conditions in [initial].",
                    file.boundaries.empty() ? file.periodic[0][0].place : file.boundaries[0].place));
  const mesh::RawMesh raw{.nodes = {{1, {0, 0, 0}}, {2, {1, 0, 0}}},
                          .elements = {{.type = line_element, .nodes = {1, 2}}},
                          .group_names = {}};
  return mesh::connect(raw, file.path.string());
}

} // namespace

Formulation formulate(problem::Problem posed) {
  Formulation formulation{.problem = std::move(posed)};
  formulation.warnings = formulation.problem.warnings;
  try {
    formulation.form = make_divergence_form(formulation.problem);
  } catch (const NotElliptic& error) {
    formulation.obstacle = Obstacle{.reason = error.what(), .is_elliptic = false};
  } catch (const ComputationError& error) {
    formulation.obstacle = Obstacle{.reason = error.what()};
  }
  if (formulation.obstacle) {
    formulation.boundary = make_measured_boundary(formulation.problem);
    return formulation;
  }
  formulation.boundary = make_boundary(formulation.problem, formulation.form);
  formulation.is_linear = has_only_affine_equations(formulation);
  formulation.constant_null_space = find_constant_null_space(formulation);
  append(formulation.warnings, formulation.form.warnings);
  append(formulation.warnings, formulation.boundary.warnings);
  if (formulation.problem.evolution) {
    check_dirichlet_directions(formulation);
    append(formulation.warnings, check_inflow_conditions(formulation));
    formulation.horizon = find_ill_posedness(formulation);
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
