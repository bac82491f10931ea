#include "forms/formulation.h"

#include "expression/calculus.h"
#include "io/meshes/mesh_file.h"
#include "io/problems/fitted_mesh.h"
#include "io/problems/geometry_reader.h"
#include "problem/pointwise.h"
#include "support/containers.h"

namespace pinncheck::forms {
namespace {

/// Whether adding a constant to a component changes no equation and no imposed condition.
bool floats(const Formulation& formulation, int c) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const auto ignore_it = [&](const Exprs& residuals, const mesh::CellsOrFaces& patches) {
    const std::vector<mesh::MappedPoints> points = problem::sample_points(coarse_mesh, patches);
    return std::all_of(residuals.begin(), residuals.end(),
                       [&](Expr e) { return problem::vanishes(derivative(e, field(c)), points); });
  };
  std::vector<std::vector<mesh::Subface>> sides(formulation.boundary.condition_sets.size());
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh))
    sides[formulation.boundary.set_of(coarse_mesh, side)].push_back(side);
  for (int rule = 0; rule < count(sides); ++rule)
    if (!ignore_it(formulation.boundary.condition_sets[rule].imposed, sides[rule]))
      return false;
  Exprs inner = formulation.form.strong;
  if (formulation.form.roles[c] != Role::multiplier)
    append(inner, formulation.form.all_fluxes());
  return ignore_it(inner, mesh::all_coarse_cells(coarse_mesh));
}

Formulation formulate_on(const problem::ProblemFile& file, io::FittedMesh fitted) {
  return formulate(problem::make_problem(file, std::move(fitted.mesh), fitted.followed));
}

} // namespace

Formulation formulate(problem::Problem posed) {
  Formulation formulation{std::move(posed)};
  const problem::Problem& problem = formulation.problem;
  formulation.warnings = problem.warnings;
  try {
    formulation.form = make_divergence_form(problem.equations, problem.fields(), problem.coarse_mesh,
                                            problem.file.discretization.elements);
  } catch (const ComputationError& error) {
    formulation.obstacle = Obstacle{error.what(), dynamic_cast<const NotElliptic*>(&error) == nullptr};
    formulation.boundary = measuring_boundary(problem.conditions, problem.coarse_mesh.input);
    return formulation;
  }
  formulation.boundary =
      make_boundary(problem.conditions, formulation.form, problem.coarse_mesh, problem.vocabulary);
  Exprs all = formulation.form.strong;
  for (const BoundaryConditions& rule : formulation.boundary.condition_sets)
    append(all, rule.imposed);
  formulation.is_linear = std::all_of(all.begin(), all.end(), is_affine);
  for (const Field& f : problem.fields())
    if (!f.is_vector && formulation.form.roles[f.first] != Role::edge && floats(formulation, f.first))
      formulation.constant_null_space.push_back(f.first);
  append(formulation.warnings, formulation.form.warnings);
  append(formulation.warnings, formulation.boundary.warnings);
  return formulation;
}

Formulation load_formulation(const problem::ProblemFile& file) {
  if (!file.mesh.empty())
    return formulate(problem::make_problem(file, io::read_mesh(file.mesh)));
  const io::Geometry geometry = io::read_geometry(file);
  const mesh::Mesh plain = io::mesh_geometry(geometry);
  Scope scope(problem::make_vocabulary(file, plain));
  try {
    return formulate_on(file, io::fit_mesh(file, geometry, plain, scope, true));
  } catch (const InputError&) {
    // With wide room for rounding, as in "x > 0.99", a `where` reaches round a corner into other conditions.
    // It then goes by whole faces, with a warning.
    const auto has_where = [](const problem::BoundaryEntry& entry) { return entry.where.has_value(); };
    if (std::none_of(file.boundaries.begin(), file.boundaries.end(), has_where))
      throw;
    const std::exception_ptr first = std::current_exception();
    try {
      return formulate_on(file, io::fit_mesh(file, geometry, plain, scope, false));
    } catch (const InputError&) {
      std::rethrow_exception(first);
    }
  }
}

} // namespace pinncheck::forms
