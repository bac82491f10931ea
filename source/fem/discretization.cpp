#include "fem/discretization.h"

#include "fem/flatness.h"
#include "fem/interior_faces.h"
#include "numerics/dense.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {
namespace {

/// Empirical. In 3D a factorisation is faster below this size; in 1D and 2D it always is.
constexpr Dof min_dofs_for_multigrid = 12000;
/// Empirical. Multigrid stalls on a mesh of flat cells, but copes with a mesher's slivers, which are a
/// smaller fraction than this.
constexpr double max_flat_fraction_for_multigrid = 0.02;
/// An edge function is rational on a cell that is no parallelogram. Polynomials of this many more degrees
/// follow it closely.
constexpr int extra_degrees_for_edges = 2;

/// Along each axis, degree + 1 Gauss points integrate a mass matrix exactly on a parallelogram. One more
/// allows for coefficients, mappings and nonlinear terms. Linear problems in 3D do without it: it is dear
/// there, and CellOperator needs as many points as nodes.
Quadrature assembly_quadrature(const forms::VariationalProblem& problem, int degree, QuadratureKind kind) {
  const int n_gauss_points = degree + (problem.dim() == 3 && problem.is_linear ? 1 : 2);
  return kind == QuadratureKind::gauss ? gauss(n_gauss_points) : inset_lobatto(n_gauss_points + 1);
}

Space make_space(const forms::VariationalProblem& problem, const Triangulation& triangulation, int degree) {
  const bool needs_faces = !problem.form.interior_faces.empty() || problem.is_collocated;
  Space space =
      triangulation.space(problem.blocks, degree, needs_faces ? Coupling::cells_and_faces : Coupling::cells);
  if (problem.is_collocated)
    space.interior_faces = CollocationRows(problem, space).couplings();
  else if (needs_faces)
    space.interior_faces = find_interior_faces(problem.coarse_mesh, space);
  return space;
}

Jets zero_state(int /*cell*/, const ShapeValues& shapes) {
  return Jets::zero(shapes.points.dim, shapes.order(), shapes.blocks.back().block.end(),
                    shapes.points.size());
}

} // namespace

Discretization::Discretization(forms::VariationalProblem problem, const Triangulation& triangulation,
                               int degree, QuadratureKind quadrature)
    : problem_(std::move(problem)), triangulation_(triangulation), quadrature_kind_(quadrature),
      form_(compile(problem_.form)), degree_(degree),
      assembler_(problem_, make_space(problem_, triangulation, degree)),
      quadrature_(assembly_quadrature(problem_, degree, quadrature)),
      tables_(problem_.coarse_mesh, space(), quadrature_, 1, ShapeTables::On::cells_and_faces) {
  if (problem_.is_collocated)
    collocation_.emplace(problem_, space());
}

ShapeTables Discretization::shape_tables(int order) const {
  return {problem_.coarse_mesh, space(), quadrature_, order, ShapeTables::On::cells_and_faces};
}

CompiledForm Discretization::compile(const forms::WeakForm& form) const {
  return {form, problem_.blocks, problem_.dim()};
}

DofVector Discretization::block_indicator(int block) const {
  std::vector<double> value_of_block(problem_.blocks.size());
  value_of_block.at(block) = 1;
  return assembler_.blockwise(value_of_block);
}

Assembled Discretization::assemble(FormAssembly assembly) const {
  int order = assembly.form.order();
  if (collocation_) {
    assembly.collocation = &*collocation_;
    order = std::max(order, form_.order());
  }
  if (order <= 1)
    return assemble_form(problem_.coarse_mesh, assembler_, {tables_, tables_}, assembly);
  return assemble_form(problem_.coarse_mesh, assembler_, {tables_, shape_tables(order)}, assembly);
}

State Discretization::state_of(const DofVector& u) const {
  return [values = assembler_.cell_values(u)](int cell, const ShapeValues& shapes) {
    return shapes.fields(values[cell]);
  };
}

DofVector Discretization::residual(const CompiledForm& form, const DofVector& u) const {
  return std::move(assemble({.form = form, .state = state_of(u)}).vectors[0]);
}

DofVector Discretization::residual(const CompiledForm& form, const FieldFunction& function,
                                   const DofVector& subtracted) const {
  const State subtracted_state = state_of(subtracted);
  const auto difference = [&](int cell, const ShapeValues& shapes) {
    Jets jets = function(shapes.points, shapes.order());
    jets.table -= subtracted_state(cell, shapes).table;
    return jets;
  };
  return std::move(assemble({.form = form, .state = difference}).vectors[0]);
}

DofVector Discretization::load_vector(const Exprs& source) const {
  const CompiledForm form = compile(forms::cell_form(forms::source_integrand(source)));
  return std::move(assemble({.form = form, .state = zero_state}).vectors[0]);
}

DofVector Discretization::unit_load_vector(int component) const {
  Exprs source(problem_.components());
  source.at(component) = 1.0;
  return load_vector(source);
}

LinearizedForm Discretization::linearize(const CompiledForm& form, const DofVector& u,
                                         const DofVector& direction) const {
  Assembled assembled = assemble({.form = form,
                                  .state = state_of(u),
                                  .with_matrix = true,
                                  .direction = assembler_.cell_values(direction)});
  return {.jacobian = std::move(assembled.jacobian.value()),
          .residual = std::move(assembled.vectors[0]),
          .directional_derivative = std::move(assembled.vectors[1])};
}

Jacobian Discretization::jacobian(const CompiledForm& form, const FieldFunction& function) const {
  State state = zero_state;
  if (function)
    state = [&](int /*cell*/, const ShapeValues& shapes) { return function(shapes.points, shapes.order()); };
  return assemble({.form = form, .state = state, .with_matrix = true}).jacobian.value();
}

linear_algebra::Matrix Discretization::matrix(const forms::WeakForm& form) const {
  return jacobian(compile(form)).matrix;
}

DofVector Discretization::approximate(const FieldFunction& function) const {
  const ShapeTables tables(problem_.coarse_mesh, space(), gauss(degree_ + 1), 0, ShapeTables::On::cells);
  Table cell_values(space().n_owned_cells, space().dofs_per_cell());
  parallel::for_each_together(cell_values.rows(), [&](int cell) {
    const ShapeValues on_cell = tables.on_cell(cell);
    const Jets fields = function(on_cell.points, 0);
    for (const BlockShapes& shapes : on_cell.blocks) {
      if (shapes.n_dofs == 0)
        continue;
      Table values(shapes.block.size, on_cell.points.size());
      std::copy_n(fields.row(shapes.block.first), values.rows() * values.points(), values[0]);
      const LocalProjection projection = local_projection(on_cell.points, shapes, values);
      std::ranges::copy(solve_dense(projection.mass_matrix, projection.right_side),
                        cell_values[cell] + shapes.first_dof);
    }
  });
  return assembler_.average(cell_values);
}

PiecewisePolynomial Discretization::to_piecewise(const DofVector& u) const {
  const Table by_cell = assembler_.cell_values(u);
  Table in_one_row(1, space().n_owned_cells * space().dofs_per_cell());
  std::copy_n(by_cell[0], in_one_row.points(), in_one_row[0]);
  return to_piecewise(in_one_row);
}

PiecewisePolynomial Discretization::to_piecewise(const Table& cell_vectors) const {
  const bool has_edges = problem_.has(forms::Role::edge);
  const int dim = problem_.dim();
  const int degree = degree_ + (has_edges ? extra_degrees_for_edges : 0);
  const int n_components = problem_.components();
  // A Lagrange function is the same polynomial on every cell. An edge function goes through the mapping.
  std::vector<Table> legendre_coefficients;
  for (const BlockElement& element : space().elements)
    legendre_coefficients.push_back(
        has_edges || element.n_dofs == 0 ? Table() : with_degree(element.basis, degree).coefficients);
  std::optional<ShapeTables> tables;
  if (has_edges)
    tables.emplace(problem_.coarse_mesh, space(), gauss(degree + 1), 0, ShapeTables::On::cells);

  std::vector<Polynomial> pieces(space().n_owned_cells);
  parallel::for_each_together(count(pieces), [&](int cell) {
    const int first_dof = cell * space().dofs_per_cell();
    pieces[cell] = zero_polynomial(dim, degree, cell_vectors.rows() * n_components);
    Table& coefficients = pieces[cell].coefficients;
    if (tables) {
      const ShapeValues shapes = tables->on_cell(cell);
      for (int k = 0; k < cell_vectors.rows(); ++k) {
        const Table one =
            interpolate(dim, degree, shapes.fields(cell_vectors[k] + first_dof).table).coefficients;
        std::copy(one[0], one[n_components], coefficients[k * n_components]);
      }
      return;
    }
    for (int c = 0; c < n_components; ++c) {
      const BlockElement& element = space().elements[c];
      if (element.n_dofs == 0)
        continue;
      const Table product = times(columns_of(cell_vectors, first_dof + element.first_dof, element.n_dofs),
                                  legendre_coefficients[c]);
      for (int k = 0; k < product.rows(); ++k)
        std::copy_n(product[k], product.points(), coefficients[k * n_components + c]);
    }
  });
  return {.active_cells = space().owned_cells(), .pieces = std::move(pieces)};
}

bool Discretization::suits_multigrid() const {
  // Saddle points and the large null space of a curl would each need a preconditioner of their own.
  if (problem_.dim() < 3 || space().n_dofs < min_dofs_for_multigrid ||
      problem_.has(forms::Role::multiplier) || problem_.has_curl_curl_field)
    return false;
  const auto is_elliptic = [](const forms::Block& block) {
    return block.order == 2 || block.role == forms::Role::eliminated;
  };
  return std::ranges::all_of(problem_.blocks, is_elliptic) && !has_flat_cells();
}

bool Discretization::has_flat_cells() const {
  return flat_fraction(problem_.coarse_mesh, space().owned_cells()) > max_flat_fraction_for_multigrid;
}

DofVector Discretization::rotation_about(int axis) const {
  const int next = (axis + 1) % 3;
  const int last = (axis + 2) % 3;
  return approximate([&](const mesh::MappedPoints& points, int /*order*/) {
    Jets rotation = Jets::zero(3, 0, 3, points.size());
    for (int q = 0; q < points.size(); ++q) {
      // About a point of the mesh: far from the origin, a rotation about that would be nearly a translation.
      const Point arm = points.x[q] - problem_.coarse_mesh.vertices[0];
      rotation.row(next)[q] = -arm[last];
      rotation.row(last)[q] = arm[next];
    }
    return rotation;
  });
}

std::vector<DofVector> Discretization::near_null_space() const {
  std::vector<DofVector> modes;
  if (!suits_multigrid())
    return modes;
  for (int block = 0; block < count(problem_.blocks); ++block)
    if (space().elements[block].n_dofs > 0)
      modes.push_back(block_indicator(block));
  // Rotations need the three DoFs of a node side by side. deal.II numbers them so only up to degree 2.
  if (problem_.components() == 3 && modes.size() == 3 && degree_ <= 2)
    for (int axis = 0; axis < 3; ++axis)
      modes.push_back(rotation_about(axis));
  return modes;
}

DofVector Discretization::lowest_order_dofs() const {
  constexpr int n_edges = 12;
  // FE_NedelecSZ lists the DoFs edge by edge, each by rising order.
  Table cell_values(space().n_owned_cells, space().dofs_per_cell());
  for (int cell = 0; cell < cell_values.rows(); ++cell)
    for (int edge = 0; edge < n_edges; ++edge)
      cell_values[cell][edge * degree_] = 1;
  return assembler_.average(cell_values);
}

} // namespace pinncheck::fem
