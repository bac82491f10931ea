#include "evolution/step.h"

#include "numerics/quadrature.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <algorithm>
#include <cmath>

namespace pinncheck::evolution {
namespace {

/// Entry (k, j) is the coefficient of P_k on [0, 1] in the function that is P_j on one half, and zero on the
/// other.
Table half_to_whole(int degree, int half) {
  const Quadrature& quadrature = gauss(degree + 1);
  Table matrix(degree + 1, degree + 1);
  for (int q = 0; q <= degree; ++q) {
    const std::vector<double> on_half = legendre(degree, 0, quadrature.nodes[q]);
    const std::vector<double> on_whole = legendre(degree, 0, (half + quadrature.nodes[q]) / 2);
    for (int k = 0; k <= degree; ++k)
      for (int j = 0; j <= degree; ++j)
        matrix[k][j] += (2 * k + 1) * quadrature.weights[q] / 2 * on_whole[k] * on_half[j];
  }
  return matrix;
}

/// Applies a matrix to the index that has this stride, in each row of `coefficients`.
Table along_axis(const Table& matrix, int stride, const Table& coefficients) {
  const int n = matrix.rows();
  Table result(coefficients.rows(), coefficients.points());
  const int n_entries = coefficients.rows() * coefficients.points();
  for (int block = 0; block < n_entries; block += n * stride)
    for (int k = 0; k < n; ++k)
      for (int j = 0; j < n; ++j)
        for (int i = 0; i < stride; ++i)
          result[0][block + k * stride + i] += matrix[k][j] * coefficients[0][block + j * stride + i];
  return result;
}

Polynomial on_any_cell(const mesh::Subcell& cell, const fem::PiecewisePolynomial& fields,
                       const fem::ActiveCellIndex& index) {
  if (const std::optional<int> holder = index.holding(cell))
    return on_part(fields.pieces[*holder], fields.active_cells[*holder], cell);
  std::vector<Polynomial> on_children;
  for (const mesh::Subcell& child : mesh::children(cell, fields.pieces.front().dim))
    on_children.push_back(on_any_cell(child, fields, index));
  std::vector<const Polynomial*> parts;
  for (const Polynomial& part : on_children)
    parts.push_back(&part);
  return merged(parts);
}

} // namespace

Polynomial Step::on_cell(int cell, double time, int order) const {
  const Polynomial& piece = pieces[cell];
  const int degree = time_degree();
  const int n_entries = n_components * piece.coefficients.points();
  Polynomial result = zero_polynomial(piece.dim, piece.degree, (order + 1) * n_components);
  for (int derivative = 0; derivative <= order; ++derivative) {
    const std::vector<double> basis = legendre(degree, derivative, (time - span.start) / span.duration());
    double* sum = result.coefficients[derivative * n_components];
    for (int k = 0; k <= degree; ++k) {
      const double factor = basis[k] / std::pow(span.duration(), derivative);
      const double* term = piece.coefficients[k * n_components];
      for (int i = 0; i < n_entries; ++i)
        sum[i] += factor * term[i];
    }
  }
  return result;
}

fem::PiecewisePolynomial Step::at(double time, int order) const {
  fem::PiecewisePolynomial fields{.active_cells = mesh->cells, .pieces = {}};
  for (int cell = 0; cell < count(pieces); ++cell)
    fields.pieces.push_back(on_cell(cell, time, order));
  return fields;
}

double Step::bytes() const {
  const Table& coefficients = pieces.front().coefficients;
  return sizeof(double) * static_cast<double>(pieces.size()) * coefficients.rows() * coefficients.points();
}

const Step& step_at(const Steps& steps, double time) {
  const auto found =
      std::ranges::lower_bound(steps, time, {}, [](const auto& step) { return step->span.end; });
  return found == steps.end() ? *steps.back() : **found;
}

Polynomial on_part(const Polynomial& polynomial, const mesh::Subcell& cell, const mesh::Subcell& part) {
  if (part.size == cell.size)
    return polynomial;
  const Grid grid = mesh::grid_on(part, polynomial.dim, gauss(polynomial.degree + 1).nodes);
  return interpolate(polynomial.dim, polynomial.degree,
                     evaluate(polynomial, mesh::relative_to(cell, polynomial.dim, grid), 0).table);
}

Polynomial merged(const std::vector<const Polynomial*>& children) {
  const Polynomial& first = *children.front();
  const std::array matrices{half_to_whole(first.degree, 0), half_to_whole(first.degree, 1)};
  Polynomial sum = zero_polynomial(first.dim, first.degree, first.coefficients.rows());
  for (int child = 0; child < count(children); ++child) {
    Table part = children[child]->coefficients;
    int stride = 1;
    for (int axis = 0; axis < first.dim; ++axis) {
      part = along_axis(matrices.at(mesh::vertex_coordinate(child, axis)), stride, part);
      stride *= first.degree + 1;
    }
    std::transform(part[0], part[part.rows()], sum.coefficients[0], sum.coefficients[0], std::plus());
  }
  return sum;
}

fem::PiecewisePolynomial restricted_to(const std::vector<mesh::Subcell>& cells,
                                       const fem::PiecewisePolynomial& fields) {
  const fem::ActiveCellIndex index(fields.active_cells);
  fem::PiecewisePolynomial result{.active_cells = cells, .pieces = std::vector<Polynomial>(cells.size())};
  parallel::for_each(count(cells), [&](int k) { result.pieces[k] = on_any_cell(cells[k], fields, index); });
  return result;
}

} // namespace pinncheck::evolution
