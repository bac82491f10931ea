#include "spectra/galerkin_space.h"

#include "discrete/assembly.h"
#include "fem/discretization.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::spectra {
namespace {

constexpr int fixed_dof = -1;

/// A Discretization, with the numbers of its free DoFs.
struct Gathered {
  fem::Discretization discretization;
  /// For each DoF of all ranks: its number among the free ones, or `fixed_dof`.
  std::vector<int> numbers = {};
  std::vector<int> components = {};

  Gathered(forms::VariationalProblem problem, const fem::Triangulation& triangulation, int degree)
      : discretization(std::move(problem), triangulation, degree) {
    const fem::Space& space = discretization.space();
    std::vector<int> owned;
    for (int i = 0; i < space.n_owned_dofs(); ++i)
      owned.push_back(discretization.assembler().is_constrained(space.first_owned_dof + i)
                          ? fixed_dof
                          : space.elements[space.block_of_owned_dof[i]].block.first);
    for (const int component : parallel::gather(owned)) {
      numbers.push_back(component == fixed_dof ? fixed_dof : count(components));
      if (component != fixed_dof)
        components.push_back(component);
    }
  }

  [[nodiscard]] LocalMatrix matrix(const forms::WeakForm& form, const fem::FieldFunction& state) const {
    std::vector<linear_algebra::MatrixEntry> owned =
        discretization.jacobian(discretization.compile(form), state).matrix.local_entries();
    std::erase_if(owned, [&](const linear_algebra::MatrixEntry& entry) {
      return entry.value == 0 || numbers[entry.row] == fixed_dof || numbers[entry.column] == fixed_dof;
    });
    linear_algebra::LocalEntries entries;
    for (const auto& [row, column, value] : parallel::gather(owned))
      entries.emplace_back(numbers[row], numbers[column], value);
    return linear_algebra::matrix_from(count(components), count(components), entries);
  }

  [[nodiscard]] LocalVector vector(const forms::WeakForm& form) const {
    const linear_algebra::DofVector owned =
        discretization.residual(discretization.compile(form), discretization.zero());
    const std::vector<double> all =
        parallel::gather(std::vector(owned.values().begin(), owned.values().end()));
    LocalVector free(count(components));
    for (int dof = 0; dof < count(all); ++dof)
      if (numbers[dof] != fixed_dof)
        free[numbers[dof]] = all[dof];
    return free;
  }

  [[nodiscard]] constants::Mode mode(const LocalVector& free) const {
    linear_algebra::DofVector dofs = discretization.zero();
    for (int i = 0; i < count(dofs.values()); ++i)
      if (const int number = numbers[discretization.space().first_owned_dof + i]; number != fixed_dof)
        dofs.values()[i] = free[number];
    return constants::mode_of(
        discretization.to_piecewise(discretization.distribute_constraints(dofs, fem::Inhomogeneity::zero)));
  }
};

/// This rank's part of the coarse cells, halved so that a drawing on them resolves the elements.
std::vector<mesh::Subcell> cells_to_draw(const discrete::LagrangeSpace& space) {
  // More would make the file for ParaView unwieldy.
  constexpr int max_cells = 20000;
  const int dim = space.coarse_mesh.dim();
  std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(space.coarse_mesh);
  for (int level = 0; level < space.mesh.n_refinements && (count(cells) << dim) <= max_cells; ++level) {
    std::vector<mesh::Subcell> finer;
    for (const mesh::Subcell& cell : cells)
      append(finer, mesh::children(cell, dim));
    cells = std::move(finer);
  }
  return parallel::locally_owned(cells);
}

} // namespace

LocalVector GalerkinSpace::constant_of(int component) const {
  LocalVector constant(count(components));
  for (int i = 0; i < constant.size(); ++i)
    constant[i] = components[i] == component ? 1 : 0;
  return constant;
}

GalerkinSpace space_on(const fem::Triangulation& triangulation, int degree, forms::VariationalProblem problem,
                       bool needs_faces, const fem::FieldFunction& state) {
  const double cell_size = constants::largest_cell_size(problem.coarse_mesh, triangulation.active_cells());
  // The problem's own form is never assembled, and only decides which cells are coupled.
  problem.form = {};
  if (needs_faces)
    problem.form.interior_faces.push_back({0.0});
  const auto gathered = std::make_shared<const Gathered>(std::move(problem), triangulation, degree);
  return {.n_dofs = gathered->discretization.space().n_dofs,
          .cell_size = cell_size,
          .components = gathered->components,
          .matrix = [gathered, state](const forms::WeakForm& form) { return gathered->matrix(form, state); },
          .vector = [gathered](const forms::WeakForm& form) { return gathered->vector(form); },
          .mode = [gathered](const LocalVector& free) { return gathered->mode(free); }};
}

GalerkinSpace space_of(const std::shared_ptr<const discrete::LagrangeSpace>& space,
                       const fem::FieldFunction& state) {
  double cell_size = 0;
  for (const discrete::Element& element : space->mesh.elements)
    cell_size = std::max(cell_size, space->mesh.longest_edge(element));
  return {
      .n_dofs = space->n_dofs,
      .cell_size = cell_size,
      .components = space->component_of_free,
      .matrix = [space, state](
                    const forms::WeakForm& form) { return discrete::assemble(*space, form, state).matrix; },
      .vector = [space](const forms::WeakForm& form) { return discrete::assemble(*space, form, {}).vector; },
      .mode =
          [space](const LocalVector& free) {
            return constants::Mode{.active_cells = cells_to_draw(*space),
                                   .function = discrete::as_function(space, free)};
          }};
}

} // namespace pinncheck::spectra
