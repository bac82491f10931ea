#include "fem/cell_operator.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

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

} // namespace

CellOperator::CellOperator(const Discretization& discretization, const BlockElement& coarse_element)
    : n_nodes_(discretization.degree() + 1), n_coarse_nodes_(count(coarse_element.nodes)),
      n_components_(discretization.problem().components()),
      to_gauss_points_(
          lagrange_matrix(discretization.space().elements[0].nodes, gauss(n_nodes_).nodes, Evaluate::values)),
      differentiation_(lagrange_matrix(gauss(n_nodes_).nodes, gauss(n_nodes_).nodes, Evaluate::derivatives)),
      prolongation_(
          lagrange_matrix(coarse_element.nodes, discretization.space().elements[0].nodes, Evaluate::values)),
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
  store_coefficients(discretization);
  store_boundary_entries(discretization);
}

void CellOperator::store_coefficients(const Discretization& discretization) {
  const forms::VariationalProblem& problem = discretization.problem();
  const std::vector<Partial> partials = partials_up_to(dim, 1);
  std::vector<Slot> slots;
  for (int c = 0; c < n_components_; ++c)
    for (int partial = 0; partial < Slot::per_component; ++partial)
      slots.push_back({c, partial});

  // The terms of the form, with derivatives in space.
  Expr integrand;
  for (const forms::CellIntegral& integral : problem.form.cells)
    integrand = integrand + integral.integrand;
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
    for (const Slot& trial : std::span(slots).first(test.index() + 1)) {
      std::vector<int> indices;
      for (int k = 0; k < count(space_terms); ++k)
        if (are_mixed(test, space_terms[k].test) && are_mixed(trial, space_terms[k].trial))
          indices.push_back(k);
      if (!indices.empty()) {
        terms_.push_back({test, trial});
        space_terms_of.push_back(indices);
      }
    }

  const Tape tape(space_coefficients);
  coefficients_.resize(discretization.space().n_owned_cells);
  parallel::for_each_together(count(coefficients_), [&](int cell) {
    const mesh::MappedPoints points =
        mesh::mapped_quadrature(problem.coarse_mesh, discretization.space().cells[cell], gauss(n_nodes_));
    const Table values = problem::evaluate(tape, points);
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

void CellOperator::store_boundary_entries(const Discretization& discretization) {
  const mesh::CoarseMesh& coarse_mesh = discretization.problem().coarse_mesh;
  const Space& space = discretization.space();
  const ShapeTables tables(coarse_mesh, space, gauss(n_nodes_), 1, ShapeTables::On::cells_and_faces);
  const int n_dofs = space.dofs_per_cell();
  const auto store = [&](int cell, mesh::LocalFace face, const CompiledIntegrand& integrand) {
    LocalIntegrals local{.vectors = Table(1, n_dofs), .matrix = Table(n_dofs, n_dofs)};
    const ShapeValues shapes = tables.on_face(cell, face);
    // An integrand that is not finite is reported when the right side is assembled.
    integrand.add_to(local, shapes, Jets::zero(dim, 1, n_components_, shapes.points.size()));
    const auto [min, max] = std::minmax_element(local.matrix[0], local.matrix[n_dofs]);
    for (int i = 0; i < n_dofs; ++i)
      for (int j = 0; j <= i; ++j)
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
void CellOperator::add_cell_integral(int cell, const double* in, double* out) const {
  constexpr int n_points = cubed(N);
  constexpr int component_size = Slot::per_component * n_points;
  thread_local std::vector<double> memory;
  memory.assign(2UL * n_components_ * component_size, 0);
  double* trials = memory.data();
  double* tests = trials + n_components_ * component_size;
  const AxisMatrixView interpolation = to_gauss_points_.view();
  const AxisMatrixView differentiation = differentiation_.view();

  for (int c = 0; c < n_components_; ++c) {
    double* values = trials + c * component_size;
    fem::add_tensor_product<N>(on_all_axes(interpolation), in + c * n_points, values);
    add_along_axis<N, 0>(differentiation, values, values + n_points);
    add_along_axis<N, 1>(differentiation, values, values + 2 * n_points);
    add_along_axis<N, 2>(differentiation, values, values + 3 * n_points);
  }

  const auto add_term = [&](const double* coefficient, int test, int trial) {
    double* __restrict sum = tests + test * n_points;
    for (int q = 0; q < n_points; ++q)
      sum[q] += coefficient[q] * trials[trial * n_points + q];
  };
  for (int k = 0; k < count(terms_); ++k) {
    const int test = terms_[k].test.index();
    const int trial = terms_[k].trial.index();
    add_term(coefficients_[cell][k], test, trial);
    if (test != trial)
      add_term(coefficients_[cell][k], trial, test);
  }

  for (int c = 0; c < n_components_; ++c) {
    double* values = tests + c * component_size;
    add_along_axis<N, 0>(differentiation.transposed(), values + n_points, values);
    add_along_axis<N, 1>(differentiation.transposed(), values + 2 * n_points, values);
    add_along_axis<N, 2>(differentiation.transposed(), values + 3 * n_points, values);
    fem::add_tensor_product<N>(on_all_axes(interpolation.transposed()), values, out + c * n_points);
  }
}

void CellOperator::apply(int cell, const double* in, double* out) const {
  constexpr std::array kernels{&CellOperator::add_cell_integral<3>, &CellOperator::add_cell_integral<4>,
                               &CellOperator::add_cell_integral<5>, &CellOperator::add_cell_integral<6>,
                               &CellOperator::add_cell_integral<7>};
  std::fill_n(out, n_components_ * cubed(n_nodes_), 0.0);
  (this->*kernels.at(n_nodes_ - min_nodes))(cell, in, out);
  for (const auto& [row, column, value] : boundary_entries_[cell]) {
    out[row] += value * in[column];
    if (row != column)
      out[column] += value * in[row];
  }
}

// A term adds sum_q coefficient(q) D v_i(q) D' v_i(q) to entry i. That product of a shape function with
// itself is a tensor product too.
void CellOperator::diagonal(int cell, double* out) const {
  std::fill_n(out, n_components_ * cubed(n_nodes_), 0.0);
  for (int k = 0; k < count(terms_); ++k) {
    const Term& term = terms_[k];
    if (term.test.component != term.trial.component)
      continue;
    TensorProduct products;
    for (int axis = 0; axis < dim; ++axis) {
      const int n_derivatives =
          (term.test.partial == 1 + axis ? 1 : 0) + (term.trial.partial == 1 + axis ? 1 : 0);
      products[axis] = shape_products_[n_derivatives].view().transposed();
    }
    const int multiplicity = term.test.partial == term.trial.partial ? 1 : 2;
    for (int copy = 0; copy < multiplicity; ++copy)
      add_tensor_product(n_nodes_, products, coefficients_[cell][k],
                         out + term.test.component * cubed(n_nodes_));
  }
  for (const auto& [row, column, value] : boundary_entries_[cell])
    if (row == column)
      out[row] += value;
}

int CellOperator::padded_index(int k) const {
  const int m = n_coarse_nodes_;
  return k % m + n_nodes_ * (k / m % m + n_nodes_ * (k / m / m));
}

void CellOperator::prolongate(const double* coarse, double* fine) const {
  const int n_coarse = cubed(n_coarse_nodes_);
  std::fill_n(fine, n_components_ * cubed(n_nodes_), 0.0);
  for (int c = 0; c < n_components_; ++c) {
    NodeCube padded{};
    for (int k = 0; k < n_coarse; ++k)
      padded[padded_index(k)] = coarse[c * n_coarse + k];
    add_tensor_product(n_nodes_, on_all_axes(prolongation_.view()), padded.data(),
                       fine + c * cubed(n_nodes_));
  }
}

void CellOperator::restrict_to_coarse(const double* fine, double* coarse) const {
  const int n_coarse = cubed(n_coarse_nodes_);
  for (int c = 0; c < n_components_; ++c) {
    NodeCube padded{};
    add_tensor_product(n_nodes_, on_all_axes(prolongation_.view().transposed()), fine + c * cubed(n_nodes_),
                       padded.data());
    for (int k = 0; k < n_coarse; ++k)
      coarse[c * n_coarse + k] = padded[padded_index(k)];
  }
}

} // namespace pinncheck::fem
