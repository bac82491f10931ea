#include "fem/discretization.h"

#include "fem/essential.h"
#include "fem/flatness.h"
#include "numerics/dense.h"
#include "problem/pointwise.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

#include <mutex>
#include <numeric>

namespace pinncheck {
namespace {

/// In 3D a factorisation is the faster way below this many unknowns; in 1D and 2D it always is.
constexpr Dof fewest_for_multigrid = 12000;
/// A mesher's slivers are fewer than this share of the leaves.
constexpr double many_leaves = 0.02;

Rule assembly_rule(const Problem& problem, int degree, bool sees_rims) {
  const int points = degree + (problem.dim() == 3 && problem.is_linear ? 1 : 2);
  return sees_rims ? inset_lobatto(points + 1) : gauss(points);
}

bool needs_upwinding(const Problem& problem, const WeakForm& form, const Patch& leaf) {
  if (!form.upwind)
    return false;
  const Table peclet = evaluate(form.upwind->second, sample(problem.domain, leaf, gauss(2)));
  return *std::max_element(peclet[0], peclet[0] + peclet.points()) > 1;
}

Jets zero_state(const Problem& problem, const Shapes& shapes) {
  return Jets::zero(problem.dim(), 2, problem.components(), shapes.at.size());
}

/// A vector's components have one unit, and conditions may mix them where no equation does.
void join_components(const Problem& problem, Table& gains) {
  const std::vector<Block>& blocks = problem.form.blocks;
  for (const Field& vector : problem.fields()) {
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

Discretization::Discretization(const Problem& problem, const Forest& forest, int degree, bool sees_rims)
    : problem_(problem), degree_(degree), space_(forest.space(degree)),
      system_(space_, essential_constraints(problem, space_)),
      rule_(assembly_rule(problem, degree, sees_rims)), tables_(problem.domain, space_, rule_, 1, true) {}

Assembled Discretization::assemble(const WeakForm& form, const State& state, bool with_matrix,
                                   const Table* lift) const {
  const int n = space_.local_size();
  const ShapeTables second_derivatives(problem_.domain, space_, rule_, form.upwind ? 2 : 0, false);
  std::mutex mutex;
  std::vector<Point> faults;
  Assembled result = system_.assemble(with_matrix, lift != nullptr ? 2 : 1, [&](int leaf) {
    Contribution part{Table(with_matrix ? n : 0, n), Table(2, n)};
    const auto add = [&](const Integrand& integrand, const ShapeTables& tables, const Patch& patch) {
      if (integrand.is_zero())
        return;
      const Shapes shapes = tables.on(leaf, patch);
      if (const auto fault =
              integrand.add(space_, shapes, state(leaf, tables, shapes), part.vectors[0], part.matrix)) {
        const std::lock_guard lock(mutex);
        faults = {faults.empty() ? *fault : std::min(faults[0], *fault)};
      }
    };
    const Patch& cube = space_.leaves[leaf];
    if (needs_upwinding(problem_, form, cube))
      add(form.upwind->first, second_derivatives, cube);
    else
      add(form.inside, tables_, cube);
    for (const Patch& side : boundary_sides(problem_.domain, cube))
      if (!form.boundary.empty())
        add(form.boundary[problem_.boundary.rule_of(problem_.domain, side)], tables_, side);
    for (int i = 0; i < n && lift != nullptr; ++i)
      part.vectors[1][i] = std::inner_product(part.matrix[i], part.matrix[i] + n, (*lift)[leaf], 0.0);
    return part;
  });
  if (faults = parallel::gather(faults); !faults.empty())
    throw NotFinite(fmt::format("an equation or a condition gives NaN or infinity at {}",
                                describe(faults[0], problem_.dim())));
  if (with_matrix)
    join_components(problem_, result.matrix.scaling.gains);
  return result;
}

Coefficients Discretization::residual(const WeakForm& form, const Coefficients& state) const {
  const Table values = system_.by_leaf(state);
  const auto combine = [&](int leaf, const ShapeTables& tables, const Shapes& shapes) {
    return tables.combine(shapes, values[leaf]);
  };
  return assemble(form, combine, false, nullptr).vectors[0];
}

Coefficients Discretization::residual(const WeakForm& form, const FieldFunction& state,
                                      const Coefficients& shift) const {
  const Table values = system_.by_leaf(shift);
  const auto shifted = [&](int leaf, const ShapeTables& tables, const Shapes& shapes) {
    Jets jets = state(shapes.at, 1);
    jets.table -= tables.combine(shapes, values[leaf]).table;
    return jets;
  };
  return assemble(form, shifted, false, nullptr).vectors[0];
}

Assembled Discretization::linearize(const WeakForm& form, const Coefficients& state,
                                    const Coefficients& lift) const {
  const Table values = system_.by_leaf(state);
  const Table lifted = system_.by_leaf(lift);
  const auto combine = [&](int leaf, const ShapeTables& tables, const Shapes& shapes) {
    return tables.combine(shapes, values[leaf]);
  };
  return assemble(form, combine, true, &lifted);
}

Matrix Discretization::jacobian(const WeakForm& form, const FieldFunction& state) const {
  const auto given = [&](int, const ShapeTables&, const Shapes& shapes) {
    return state ? state(shapes.at, 1) : zero_state(problem_, shapes);
  };
  return assemble(form, given, true, nullptr).matrix;
}

Coefficients Discretization::approximate(const FieldFunction& fields) const {
  const ShapeTables tables(problem_.domain, space_, gauss(degree_ + 1), 0, false);
  Table by_leaf(count(space_.leaves), space_.local_size());
  parallel::for_each_together(by_leaf.rows(), [&](int leaf) {
    const Shapes shapes = tables.on(leaf, space_.leaves[leaf]);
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
  return system_.averaged(by_leaf);
}

Piecewise Discretization::to_piecewise(const Coefficients& u) const {
  // An edge function is rational on a leaf that is no parallelogram. Two more degrees follow it closely.
  const int degree = degree_ + (problem_.form.has(Role::edge) ? 2 : 0);
  const ShapeTables tables(problem_.domain, space_, gauss(degree + 1), 0, false);
  const Table values = system_.by_leaf(u);
  Piecewise result{space_.leaves, std::vector<Polynomial>(space_.leaves.size())};
  parallel::for_each_together(values.rows(), [&](int leaf) {
    result.pieces[leaf] = interpolate(
        problem_.dim(), degree, tables.combine(tables.on(leaf, space_.leaves[leaf]), values[leaf]).table);
  });
  return result;
}

Coefficients Discretization::indicator(int block) const {
  Coefficients result = zero();
  const BlockElement& element = space_.elements[block];
  for (const std::vector<Dof>& dofs : space_.dofs)
    for (int i = element.offset; i < element.offset + element.size; ++i)
      if (space_.owns(dofs[i]))
        result[dofs[i] - space_.first_owned] = 1;
  return result;
}

bool Discretization::has_flat_leaves() const {
  return flat_share(problem_.domain, space_.leaves) > many_leaves;
}

std::vector<Coefficients> Discretization::multigrid_modes() const {
  std::vector<Coefficients> modes;
  if (problem_.dim() == 3 && space_.size >= fewest_for_multigrid && !problem_.form.has(Role::multiplier) &&
      problem_.form.curl_components.empty() && !has_flat_leaves())
    for (int block = 0; block < count(space_.elements); ++block)
      modes.push_back(indicator(block));
  // Elasticity barely resists a rotation either. Up to degree 2, a node's three unknowns stand side by side.
  for (int axis = 0; axis < 3 && !modes.empty() && degree_ <= 2 && problem_.components() == 3; ++axis)
    modes.push_back(approximate([&](const Sample& at, int) {
      Jets rotation = Jets::zero(3, 0, 3, at.size());
      for (int q = 0; q < at.size(); ++q) {
        const Point arm = at.x[q] - problem_.domain.vertices[0];
        rotation.row((axis + 1) % 3)[q] = -arm[(axis + 2) % 3];
        rotation.row((axis + 2) % 3)[q] = arm[(axis + 1) % 3];
      }
      return rotation;
    }));
  return modes;
}

} // namespace pinncheck
