#include "fem/discretization.h"

#include "fem/essential.h"
#include "fem/flatness.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <mutex>
#include <numeric>

namespace pinncheck::fem {
namespace {

/// In 3D a factorisation is the faster way below this many unknowns; in 1D and 2D it always is.
constexpr Dof fewest_for_multigrid = 12000;
/// A mesher's slivers are fewer than this share of the leaves.
constexpr double many_leaves = 0.02;

Quadrature assembly_rule(const forms::Formulation& formulation, int degree, bool sees_rims) {
  const int points = degree + (formulation.dim() == 3 && formulation.is_linear ? 1 : 2);
  return sees_rims ? inset_lobatto(points + 1) : gauss(points);
}

bool needs_upwinding(const problem::Problem& problem, const WeakForm& form, const mesh::Subcell& leaf) {
  if (!form.upwind)
    return false;
  const Table peclet =
      problem::evaluate(form.upwind->second, mesh::mapped_quadrature(problem.coarse_mesh, leaf, gauss(2)));
  return *std::max_element(peclet[0], peclet[0] + peclet.points()) > 1;
}

Jets zero_state(const problem::Problem& problem, const ShapeValues& shapes) {
  return Jets::zero(problem.dim(), 2, problem.components(), shapes.at.size());
}

/// A vector's components have one unit, and conditions may mix them where no equation does.
void join_components(const forms::Formulation& formulation, Table& gains) {
  const std::vector<forms::Block>& blocks = formulation.form.blocks;
  for (const Field& vector : formulation.fields()) {
    const auto is_within = [&](int b) {
      return blocks[b].first >= vector.first && blocks[b].first < vector.first + vector.size;
    };
    for (int a = 0; a < count(blocks); ++a)
      for (int b = 0; b < count(blocks); ++b)
        if (is_within(a) && is_within(b))
          gains[a][b] = 1;
  }
}

} // namespace

Discretization::Discretization(const forms::Formulation& formulation, const Triangulation& triangulation,
                               int degree, bool sees_rims)
    : formulation_(formulation), degree_(degree), space_(triangulation.space(degree)),
      assembler_(space_, essential_constraints(formulation, space_)),
      rule_(assembly_rule(formulation, degree, sees_rims)),
      tables_(formulation.coarse_mesh(), space_, rule_, 1, true) {}

Assembled Discretization::assemble(const WeakForm& form, const State& state, bool with_matrix,
                                   const Table* lift) const {
  const int n = space_.dofs_per_cell();
  const ShapeTables second_derivatives(formulation_.coarse_mesh(), space_, rule_, form.upwind ? 2 : 0, false);
  std::mutex mutex;
  std::vector<Point> faults;
  Assembled result = assembler_.assemble(with_matrix, lift != nullptr ? 2 : 1, [&](int leaf) {
    Contribution part{Table(with_matrix ? n : 0, n), Table(2, n)};
    const auto add = [&](const CompiledIntegrand& integrand, const ShapeTables& tables,
                         const mesh::CellOrFace& patch) {
      if (integrand.is_zero())
        return;
      const ShapeValues shapes = tables.on(leaf, patch);
      if (const auto fault =
              integrand.add(space_, shapes, state(leaf, tables, shapes), part.vectors[0], part.matrix)) {
        const std::lock_guard lock(mutex);
        faults = {faults.empty() ? *fault : std::min(faults[0], *fault)};
      }
    };
    const mesh::Subcell& cube = space_.active_cells[leaf];
    if (needs_upwinding(formulation_.problem, form, cube))
      add(form.upwind->first, second_derivatives, cube);
    else
      add(form.inside, tables_, cube);
    for (const mesh::Subface& side : mesh::boundary_faces(formulation_.coarse_mesh(), cube))
      if (!form.boundary.empty())
        add(form.boundary[formulation_.boundary.set_of(formulation_.coarse_mesh(), side)], tables_, side);
    for (int i = 0; i < n && lift != nullptr; ++i)
      part.vectors[1][i] = std::inner_product(part.matrix[i], part.matrix[i] + n, (*lift)[leaf], 0.0);
    return part;
  });
  if (faults = parallel::gather(faults); !faults.empty())
    throw NotFinite(fmt::format("an equation or a condition gives NaN or infinity at {}",
                                describe(faults[0], formulation_.dim())));
  if (with_matrix)
    join_components(formulation_, result.matrix.scaling.gains);
  return result;
}

DofVector Discretization::residual(const WeakForm& form, const DofVector& state) const {
  const Table values = assembler_.by_cell(state);
  const auto combine = [&](int leaf, const ShapeTables& tables, const ShapeValues& shapes) {
    return tables.combine(shapes, values[leaf]);
  };
  return assemble(form, combine, false, nullptr).vectors[0];
}

DofVector Discretization::residual(const WeakForm& form, const FieldFunction& state,
                                   const DofVector& shift) const {
  const Table values = assembler_.by_cell(shift);
  const auto shifted = [&](int leaf, const ShapeTables& tables, const ShapeValues& shapes) {
    Jets jets = state(shapes.at, 1);
    jets.table -= tables.combine(shapes, values[leaf]).table;
    return jets;
  };
  return assemble(form, shifted, false, nullptr).vectors[0];
}

Assembled Discretization::linearize(const WeakForm& form, const DofVector& state,
                                    const DofVector& lift) const {
  const Table values = assembler_.by_cell(state);
  const Table lifted = assembler_.by_cell(lift);
  const auto combine = [&](int leaf, const ShapeTables& tables, const ShapeValues& shapes) {
    return tables.combine(shapes, values[leaf]);
  };
  return assemble(form, combine, true, &lifted);
}

Matrix Discretization::jacobian(const WeakForm& form, const FieldFunction& state) const {
  const auto given = [&](int, const ShapeTables&, const ShapeValues& shapes) {
    return state ? state(shapes.at, 1) : zero_state(formulation_.problem, shapes);
  };
  return assemble(form, given, true, nullptr).matrix;
}

DofVector Discretization::approximate(const FieldFunction& fields) const {
  const ShapeTables tables(formulation_.coarse_mesh(), space_, gauss(degree_ + 1), 0, false);
  Table by_leaf(count(space_.active_cells), space_.dofs_per_cell());
  parallel::for_each_together(by_leaf.rows(), [&](int leaf) {
    const ShapeValues shapes = tables.on(leaf, space_.active_cells[leaf]);
    const Jets all = fields(shapes.at, 0);
    for (int b = 0; b < count(space_.elements); ++b) {
      const BlockElement& element = space_.elements[b];
      Table values(element.block.size, shapes.at.size());
      std::copy_n(all.row(element.block.first), values.rows() * values.points(), values[0]);
      const Projection projection = project(shapes.at, *shapes.blocks[b], values);
      const std::vector<double> solution = solve_dense(projection.gram, projection.right);
      std::copy(solution.begin(), solution.end(), by_leaf[leaf] + element.offset);
    }
  });
  return assembler_.averaged(by_leaf);
}

PiecewisePolynomial Discretization::to_piecewise(const DofVector& u) const {
  // An edge function is rational on a leaf that is no parallelogram. Two more degrees follow it closely.
  const int degree = degree_ + (formulation_.form.has(forms::Role::edge) ? 2 : 0);
  const ShapeTables tables(formulation_.coarse_mesh(), space_, gauss(degree + 1), 0, false);
  const Table values = assembler_.by_cell(u);
  PiecewisePolynomial result{space_.active_cells, std::vector<Polynomial>(space_.active_cells.size())};
  parallel::for_each_together(values.rows(), [&](int leaf) {
    result.pieces[leaf] =
        interpolate(formulation_.dim(), degree,
                    tables.combine(tables.on(leaf, space_.active_cells[leaf]), values[leaf]).table);
  });
  return result;
}

DofVector Discretization::indicator(int block) const {
  DofVector result = zero();
  const BlockElement& element = space_.elements[block];
  for (const std::vector<Dof>& dofs : space_.dofs)
    for (int i = element.offset; i < element.offset + element.size; ++i)
      if (space_.owns(dofs[i]))
        result[dofs[i] - space_.first_owned] = 1;
  return result;
}

bool Discretization::has_flat_cells() const {
  return flat_fraction(formulation_.coarse_mesh(), space_.active_cells) > many_leaves;
}

std::vector<DofVector> Discretization::multigrid_modes() const {
  std::vector<DofVector> modes;
  if (formulation_.dim() == 3 && space_.n_dofs >= fewest_for_multigrid &&
      !formulation_.form.has(forms::Role::multiplier) && formulation_.form.curl_components.empty() &&
      !has_flat_cells())
    for (int block = 0; block < count(space_.elements); ++block)
      modes.push_back(indicator(block));
  // Elasticity barely resists a rotation either. Up to degree 2, a node's three unknowns stand side by side.
  for (int axis = 0; axis < 3 && !modes.empty() && degree_ <= 2 && formulation_.components() == 3; ++axis)
    modes.push_back(approximate([&](const mesh::MappedPoints& at, int) {
      Jets rotation = Jets::zero(3, 0, 3, at.size());
      for (int q = 0; q < at.size(); ++q) {
        const Point arm = at.x[q] - formulation_.coarse_mesh().vertices[0];
        rotation.row((axis + 1) % 3)[q] = -arm[(axis + 2) % 3];
        rotation.row((axis + 2) % 3)[q] = arm[(axis + 1) % 3];
      }
      return rotation;
    }));
  return modes;
}

} // namespace pinncheck::fem
