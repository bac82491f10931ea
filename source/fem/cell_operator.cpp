#include "fem/cell_operator.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::fem {
namespace {

constexpr int dim = 3;
constexpr int min_nodes = CellOperator::min_degree + 1;
constexpr int max_nodes = CellOperator::max_degree + 1;
using NodeCube = std::array<double, std::size_t{max_nodes} * max_nodes * max_nodes>;

/// A face's matrix is zero for the nodes off that face, up to this rounding relative to the range of its
/// entries.
constexpr double negligible_entry = 1e-14;

constexpr int cubed(int n) {
  return n * n * n;
}

enum class Evaluate { values, derivatives };

/// Entry (q, i) is Lagrange's polynomial of node i, or its derivative, at point q. There must be no more
/// nodes than points, and further columns are zero.
AxisMatrix lagrange_matrix(const std::vector<double>& nodes, const std::vector<double>& points,
                           Evaluate what) {
  AxisMatrix matrix(count(points));
  for (int q = 0; q < count(points); ++q)
    for (int i = 0; i < count(nodes); ++i) {
      double value = 1;
      double derivative = 0;
      for (const double other : nodes)
        if (other != nodes[i]) {
          derivative = (derivative * (points[q] - other) + value) / (nodes[i] - other);
          value *= (points[q] - other) / (nodes[i] - other);
        }
      matrix.set(q, i, what == Evaluate::values ? value : derivative);
    }
  return matrix;
}

/// `add_tensor_product` for a size that is known only at run time.
void add_tensor_product(int n, const TensorProduct& matrices, const double* in, double* out) {
  constexpr std::array kernels{fem::add_tensor_product<3>, fem::add_tensor_product<4>,
                               fem::add_tensor_product<5>, fem::add_tensor_product<6>,
                               fem::add_tensor_product<7>};
  static_assert(min_nodes == 3 && max_nodes == 7);
  kernels.at(n - min_nodes)(matrices, in, out);
}

/// The chain rule at point q: the factor with which a partial along the cell's axes enters one in space. Both
/// are positions in a jet, and either both are values or both are derivatives.
double chain_factor(const mesh::MappedPoints& points, int cell_partial, int space_partial, int q) {
  if (cell_partial == 0)
    return 1;
  return points.inverse_jacobian[(cell_partial - 1) * dim + space_partial - 1][q] / points.on.cell.size;
}

/// Where node k of a cube of m^3 nodes lies in one of n^3.
int padded_index(int k, int m, int n) {
  return k % m + n * (k / m % m + n * (k / m / m));
}

NodeCube padded(const double* values, int m, int n) {
  NodeCube cube{};
  for (int k = 0; k < cubed(m); ++k)
    cube[padded_index(k, m, n)] = values[k];
  return cube;
}

void unpad(const NodeCube& cube, int m, int n, double* values) {
  for (int k = 0; k < cubed(m); ++k)
    values[k] = cube[padded_index(k, m, n)];
}

/// Those of the first block with this role; none if there is none.
std::vector<double> nodes_of(const Space& space, forms::Role role) {
  for (const BlockElement& element : space.elements)
    if (element.block.role == role)
      return element.nodes;
  return {};
}

/// On [0, 1], for n nodes. With as many Gauss points, the mass matrix is B^T W B, where B interpolates from
/// the nodes to the points and W holds the weights. B^-1 interpolates back.
AxisMatrix inverse_mass_matrix(const std::vector<double>& nodes, int padded_size) {
  AxisMatrix inverse(padded_size);
  if (nodes.empty())
    return inverse;
  const Quadrature& quadrature = gauss(count(nodes));
  const AxisMatrix back = lagrange_matrix(quadrature.nodes, nodes, Evaluate::values);
  for (int i = 0; i < count(nodes); ++i)
    for (int j = 0; j < count(nodes); ++j) {
      double sum = 0;
      for (int q = 0; q < count(nodes); ++q)
        sum += back(i, q) * back(j, q) / quadrature.weights[q];
      inverse.set(i, j, sum);
    }
  return inverse;
}

/// The w for which the Schur complement C - D A^-1 G of a multiplier m is like the mass matrix with the
/// weight w. On a wave along axis j, G and D are i g_cj and i d_cj, and A is a_cj for component c. So the
/// complement is C + sum_c d_cj g_cj / a_cj, and this is its mean over the axes. For Stokes flow it is one
/// over the viscosity.
Expr schur_weight(Expr integrand, const std::vector<forms::Block>& blocks, int m) {
  const auto coefficient = [&](int test, const Partial& test_partial, int trial,
                               const Partial& trial_partial) {
    return derivative(derivative(integrand, test_function(test, test_partial)), field(trial, trial_partial));
  };
  Expr weight = coefficient(m, {}, m, {});
  for (const forms::Block& block : blocks) {
    const int c = block.first;
    if (block.role == forms::Role::multiplier)
      continue;
    for (int j = 0; j < dim; ++j) {
      const Expr gradient = coefficient(c, {}, m, {j}) - coefficient(c, {j}, m, {});
      const Expr divergence = coefficient(m, {}, c, {j}) - coefficient(m, {j}, c, {});
      if (!gradient.is(0) && !divergence.is(0))
        weight = weight + divergence * gradient / (dim * coefficient(c, {j}, c, {j}));
    }
  }
  return weight;
}

} // namespace

CellOperator::CellOperator(const Discretization& discretization, const FieldFunction& state,
                           linear_algebra::Symmetry symmetry, const BlockElement& coarse_element)
    : space_(discretization.space()), n_nodes_(discretization.degree() + 1),
      n_coarse_nodes_(count(coarse_element.nodes)), n_components_(discretization.problem().components()),
      to_gauss_points_(
          lagrange_matrix(nodes_of(space_, forms::Role::primal), gauss(n_nodes_).nodes, Evaluate::values)),
      multiplier_to_gauss_points_(lagrange_matrix(nodes_of(space_, forms::Role::multiplier),
                                                  gauss(n_nodes_).nodes, Evaluate::values)),
      inverse_mass_(inverse_mass_matrix(nodes_of(space_, forms::Role::multiplier), n_nodes_)),
      differentiation_(lagrange_matrix(gauss(n_nodes_).nodes, gauss(n_nodes_).nodes, Evaluate::derivatives)),
      prolongation_(
          lagrange_matrix(coarse_element.nodes, nodes_of(space_, forms::Role::primal), Evaluate::values)),
      shape_products_(3, AxisMatrix(n_nodes_)) {
  PINNCHECK_ASSERT(n_nodes_ >= min_nodes && n_nodes_ <= max_nodes, "no kernel has {} nodes", n_nodes_);
  for (int q = 0; q < n_nodes_; ++q)
    for (int i = 0; i < n_nodes_; ++i) {
      const double value = to_gauss_points_(q, i);
      double derivative = 0;
      for (int k = 0; k < n_nodes_; ++k)
        derivative += differentiation_(q, k) * to_gauss_points_(k, i);
      shape_products_[0].set(q, i, value * value);
      shape_products_[1].set(q, i, derivative * value);
      shape_products_[2].set(q, i, derivative * derivative);
    }
  store_coefficients(discretization, state, symmetry);
  store_boundary_entries(discretization, state);
}

void CellOperator::store_coefficients(const Discretization& discretization, const FieldFunction& state,
                                      linear_algebra::Symmetry symmetry) {
  const forms::VariationalProblem& problem = discretization.problem();
  const std::vector<Partial> partials = partials_up_to(dim, 1);
  std::vector<Slot> slots;
  for (int c = 0; c < n_components_; ++c)
    for (int partial = 0; partial < Slot::per_component; ++partial)
      slots.push_back({c, partial});

  // The terms of the form, with derivatives in space.
  const Expr integrand = forms::unconditional_integrand(problem.form);
  std::vector<Term> space_terms;
  Exprs space_coefficients;
  for (const forms::TestTerm& test : forms::test_terms(integrand))
    for (const Slot& trial : slots) {
      const Expr coefficient = derivative(test.factor, field(trial.component, partials[trial.partial]));
      if (!coefficient.is(0)) {
        space_terms.push_back({{test.component, partial_position(dim, test.partial)}, trial});
        space_coefficients.push_back(coefficient);
      }
    }

  // The mapping mixes the derivatives of a component, and leaves its value alone.
  const auto are_mixed = [](const Slot& a, const Slot& b) {
    return a.component == b.component && (a.partial == 0) == (b.partial == 0);
  };
  std::vector<std::vector<int>> space_terms_of;
  for (const Slot& test : slots)
    for (const Slot& trial : slots) {
      const bool is_symmetric = symmetry == linear_algebra::Symmetry::symmetric && is_primal({test, trial});
      if (is_symmetric && trial.index() > test.index())
        continue;
      std::vector<int> indices;
      for (int k = 0; k < count(space_terms); ++k)
        if (are_mixed(test, space_terms[k].test) && are_mixed(trial, space_terms[k].trial))
          indices.push_back(k);
      if (!indices.empty()) {
        terms_.push_back(
            {.test = test, .trial = trial, .is_mirrored = is_symmetric && trial.index() != test.index()});
        space_terms_of.push_back(indices);
      }
    }

  const int first_schur_row = count(space_coefficients);
  for (int c = 0; c < n_components_; ++c)
    space_coefficients.push_back(is_multiplier(c) ? schur_weight(integrand, problem.blocks, c) : Expr(0.0));
  const Tape tape(space_coefficients);
  schur_integrals_ = Table(space_.n_owned_cells, n_components_);
  coefficients_.resize(discretization.space().n_owned_cells);
  parallel::for_each_together(count(coefficients_), [&](int cell) {
    const mesh::MappedPoints points =
        mesh::mapped_quadrature(problem.coarse_mesh, discretization.space().cells[cell], gauss(n_nodes_));
    const Table values = problem::evaluate(tape, points, state(points, 1));
    for (int c = 0; c < n_components_; ++c)
      schur_integrals_[cell][c] =
          std::inner_product(points.JxW.begin(), points.JxW.end(), values[first_schur_row + c], 0.0);
    Table coefficients(count(terms_), points.size());
    for (int k = 0; k < count(terms_); ++k)
      for (const int row : space_terms_of[k])
        for (int q = 0; q < points.size(); ++q)
          coefficients[k][q] +=
              points.JxW[q] * values[row][q] *
              chain_factor(points, terms_[k].test.partial, space_terms[row].test.partial, q) *
              chain_factor(points, terms_[k].trial.partial, space_terms[row].trial.partial, q);
    coefficients_[cell] = std::move(coefficients);
  });
}

void CellOperator::store_boundary_entries(const Discretization& discretization, const FieldFunction& state) {
  const mesh::CoarseMesh& coarse_mesh = discretization.problem().coarse_mesh;
  const Space& space = discretization.space();
  const ShapeTables tables(coarse_mesh, space, gauss(n_nodes_), 1, ShapeTables::On::cells_and_faces);
  const int n_dofs = space.dofs_per_cell();
  const auto store = [&](int cell, mesh::LocalFace face, const CompiledIntegrand& integrand) {
    LocalIntegrals local{.vectors = Table(1, n_dofs), .matrix = Table(n_dofs, n_dofs)};
    const ShapeValues shapes = tables.on_face(cell, face);
    // An integrand that is not finite is reported when the right side is assembled.
    integrand.add_to(local, shapes, state(shapes.points, 1));
    const auto [min, max] = std::minmax_element(local.matrix[0], local.matrix[n_dofs]);
    for (int i = 0; i < n_dofs; ++i)
      for (int j = 0; j < n_dofs; ++j)
        if (std::abs(local.matrix[i][j]) > negligible_entry * (*max - *min))
          boundary_entries_[cell].push_back({i, j, local.matrix[i][j]});
  };
  boundary_entries_.resize(space.n_owned_cells);
  parallel::for_each_together(space.n_owned_cells, [&](int cell) {
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, space.cells[cell]))
      for (const CompiledIntegrand* integrand : discretization.form().on_boundary_face(coarse_mesh, face))
        if (integrand->depends_on_fields())
          store(cell, face.face, *integrand);
  });
}

// Evaluates all slots at the Gauss points, multiplies by the coefficients there, and tests by the transpose
// of the evaluation.
template <int N>
void CellOperator::add_cell_integral(int cell, Part part, const double* in, double* out) const {
  constexpr int n_points = cubed(N);
  constexpr int component_size = Slot::per_component * n_points;
  thread_local std::vector<double> memory;
  memory.assign(2UL * n_components_ * component_size, 0);
  double* trials = memory.data();
  double* tests = trials + n_components_ * component_size;
  const AxisMatrixView interpolation = to_gauss_points_.view();
  const AxisMatrixView multiplier_interpolation = multiplier_to_gauss_points_.view();
  const AxisMatrixView differentiation = differentiation_.view();

  for (int c = 0; c < n_components_; ++c) {
    const double* dofs = in + space_.elements[c].first_dof;
    double* values = trials + c * component_size;
    if (!is_multiplier(c))
      fem::add_tensor_product<N>(on_all_axes(interpolation), dofs, values);
    else if (part == Part::whole)
      fem::add_tensor_product<N>(on_all_axes(multiplier_interpolation), padded(dofs, N - 1, N).data(),
                                 values);
    else
      continue;
    add_along_axis<N, 0>(differentiation, values, values + n_points);
    add_along_axis<N, 1>(differentiation, values, values + 2 * n_points);
    add_along_axis<N, 2>(differentiation, values, values + 3 * n_points);
  }

  const auto add_term = [&](const double* coefficient, const Slot& test, const Slot& trial) {
    double* __restrict sum = tests + test.index() * n_points;
    const double* factor = trials + trial.index() * n_points;
    for (int q = 0; q < n_points; ++q)
      sum[q] += coefficient[q] * factor[q];
  };
  for (int k = 0; k < count(terms_); ++k) {
    const Term& term = terms_[k];
    if (part == Part::primal && !is_primal(term))
      continue;
    add_term(coefficients_[cell][k], term.test, term.trial);
    if (term.is_mirrored)
      add_term(coefficients_[cell][k], term.trial, term.test);
  }

  for (int c = 0; c < n_components_; ++c) {
    if (part == Part::primal && is_multiplier(c))
      continue;
    double* dofs = out + space_.elements[c].first_dof;
    double* values = tests + c * component_size;
    add_along_axis<N, 0>(differentiation.transposed(), values + n_points, values);
    add_along_axis<N, 1>(differentiation.transposed(), values + 2 * n_points, values);
    add_along_axis<N, 2>(differentiation.transposed(), values + 3 * n_points, values);
    if (is_multiplier(c)) {
      NodeCube cube{};
      fem::add_tensor_product<N>(on_all_axes(multiplier_interpolation.transposed()), values, cube.data());
      unpad(cube, N - 1, N, dofs);
    } else {
      fem::add_tensor_product<N>(on_all_axes(interpolation.transposed()), values, dofs);
    }
  }
}

void CellOperator::clear_multipliers(double* values) const {
  for (const BlockElement& element : space_.elements)
    if (element.block.role == forms::Role::multiplier)
      std::fill_n(values + element.first_dof, element.n_dofs, 0.0);
}

void CellOperator::apply(int cell, Part part, const double* in, double* out) const {
  constexpr std::array kernels{&CellOperator::add_cell_integral<3>, &CellOperator::add_cell_integral<4>,
                               &CellOperator::add_cell_integral<5>, &CellOperator::add_cell_integral<6>,
                               &CellOperator::add_cell_integral<7>};
  std::fill_n(out, space_.dofs_per_cell(), 0.0);
  (this->*kernels.at(n_nodes_ - min_nodes))(cell, part, in, out);
  for (const auto& [row, column, value] : boundary_entries_[cell])
    out[row] += value * in[column];
  if (part == Part::primal)
    clear_multipliers(out);
}

// A term adds sum_q coefficient(q) D v_i(q) D' v_i(q) to entry i. That product of a shape function with
// itself is a tensor product too.
void CellOperator::diagonal(int cell, double* out) const {
  std::fill_n(out, space_.dofs_per_cell(), 0.0);
  for (int k = 0; k < count(terms_); ++k) {
    const Term& term = terms_[k];
    if (term.test.component != term.trial.component || !is_primal(term))
      continue;
    TensorProduct products;
    for (int axis = 0; axis < dim; ++axis) {
      const int n_derivatives =
          (term.test.partial == 1 + axis ? 1 : 0) + (term.trial.partial == 1 + axis ? 1 : 0);
      products[axis] = shape_products_[n_derivatives].view().transposed();
    }
    for (int copy = 0; copy < (term.is_mirrored ? 2 : 1); ++copy)
      add_tensor_product(n_nodes_, products, coefficients_[cell][k],
                         out + space_.elements[term.test.component].first_dof);
  }
  for (const auto& [row, column, value] : boundary_entries_[cell])
    if (row == column)
      out[row] += value;
  clear_multipliers(out);
}

// The weight and the Jacobian determinant are taken as constant on the cell.
void CellOperator::apply_schur_inverse(int cell, const double* in, double* out) const {
  std::fill_n(out, space_.dofs_per_cell(), 0.0);
  for (int c = 0; c < n_components_; ++c) {
    if (!is_multiplier(c))
      continue;
    const int first = space_.elements[c].first_dof;
    NodeCube cube{};
    add_tensor_product(n_nodes_, on_all_axes(inverse_mass_.view()),
                       padded(in + first, n_nodes_ - 1, n_nodes_).data(), cube.data());
    for (double& value : cube)
      value /= schur_integrals_[cell][c];
    unpad(cube, n_nodes_ - 1, n_nodes_, out + first);
  }
}

void CellOperator::prolongate(const double* coarse, double* fine) const {
  std::fill_n(fine, space_.dofs_per_cell(), 0.0);
  for (int c = 0; c < n_components_; ++c) {
    if (is_multiplier(c))
      continue;
    add_tensor_product(n_nodes_, on_all_axes(prolongation_.view()),
                       padded(coarse, n_coarse_nodes_, n_nodes_).data(), fine + space_.elements[c].first_dof);
    coarse += cubed(n_coarse_nodes_);
  }
}

void CellOperator::restrict_to_coarse(const double* fine, double* coarse) const {
  for (int c = 0; c < n_components_; ++c) {
    if (is_multiplier(c))
      continue;
    NodeCube cube{};
    add_tensor_product(n_nodes_, on_all_axes(prolongation_.view().transposed()),
                       fine + space_.elements[c].first_dof, cube.data());
    unpad(cube, n_coarse_nodes_, n_nodes_, coarse);
    coarse += cubed(n_coarse_nodes_);
  }
}

// A shape function is about 1 at one Gauss point, and each derivative multiplies it by about the number of
// nodes.
Table CellOperator::block_sizes() const {
  std::vector<double> sizes(static_cast<std::size_t>(n_components_) * n_components_);
  const auto raise = [&](const Slot& test, const Slot& trial, double size) {
    double& entry = sizes[test.component * n_components_ + trial.component];
    entry = std::max(entry, size);
  };
  for (const Table& coefficients : coefficients_)
    for (int k = 0; k < count(terms_); ++k) {
      const Term& term = terms_[k];
      const auto [min, max] = std::minmax_element(coefficients[k], coefficients[k + 1]);
      const double size = std::max(-*min, *max) * (term.test.partial > 0 ? n_nodes_ : 1) *
                          (term.trial.partial > 0 ? n_nodes_ : 1);
      raise(term.test, term.trial, size);
      if (term.is_mirrored)
        raise(term.trial, term.test, size);
    }
  Table table(n_components_, n_components_);
  std::ranges::copy(parallel::max(sizes), table[0]);
  return table;
}

double CellOperator::schur_integral(int component) const {
  double sum = 0;
  for (int cell = 0; cell < schur_integrals_.rows(); ++cell)
    sum += schur_integrals_[cell][component];
  return parallel::sum(sum);
}

} // namespace pinncheck::fem
