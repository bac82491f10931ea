#include "constants/reproducing_kernel.h"

#include "constants/convergence.h"
#include "mesh/bounding_box.h"
#include "mesh/mapped_points.h"
#include "numerics/dense.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::constants {
namespace {

/// How often each axis occurs in a partial derivative, or in a monomial.
std::array<int, 3> multi_index(const Partial& partial) {
  std::array<int, 3> counts{};
  for (const int axis : partial)
    ++counts[axis];
  return counts;
}

/// Products of Legendre polynomials on a bounding box, by rising total degree.
class LegendreBasis {
public:
  /// The degrees give 231 functions in 2D, and 220 in 3D.
  LegendreBasis(int dim, const mesh::BoundingBox& bounds)
      : dim_(dim), degree_(dim == 2 ? 20 : 9), bounds_(bounds) {
    for (const Partial& monomial : partials_up_to(dim_, degree_))
      degrees_.push_back(multi_index(monomial));
  }

  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] int size() const { return count(degrees_); }
  [[nodiscard]] const mesh::BoundingBox& bounds() const { return bounds_; }

  /// One row for each function. It holds, point by point, all partials up to `order`, times the root of the
  /// point's weight. So the dot product of two rows is a quadrature of the Sobolev inner product.
  [[nodiscard]] Table weighted_partials(const std::vector<Point>& points, const std::vector<double>& weights,
                                        int order) const {
    const std::vector<Partial> partials = partials_up_to(dim_, order);
    Table rows(size(), count(points) * count(partials));
    for (int q = 0; q < count(points); ++q)
      for (int k = 0; k < count(partials); ++k) {
        const std::array<int, 3> orders = multi_index(partials[k]);
        std::array<std::vector<double>, 3> factors{{{1.0}, {1.0}, {1.0}}};
        double scale = std::sqrt(weights[q]);
        for (int axis = 0; axis < dim_; ++axis) {
          const double width = bounds_.upper[axis] - bounds_.lower[axis];
          factors[axis] = legendre(degree_, orders[axis], (points[q][axis] - bounds_.lower[axis]) / width);
          scale /= std::pow(width, orders[axis]);
        }
        for (int i = 0; i < size(); ++i)
          rows[i][q * count(partials) + k] =
              scale * factors[0][degrees_[i][0]] * factors[1][degrees_[i][1]] * factors[2][degrees_[i][2]];
      }
    return rows;
  }

private:
  int dim_;
  int degree_;
  mesh::BoundingBox bounds_;
  /// For each function: its degree along each axis.
  std::vector<std::array<int, 3>> degrees_;
};

/// An empirical number of Gauss points an axis. A polynomial varies less on a smaller part of its box, and
/// degree + 1 points are exact on an affine cell with edges along the axes.
int n_gauss_points(const LegendreBasis& basis, double cell_size) {
  const double wanted = 1.5 + 2.5 * basis.degree() * cell_size / basis.bounds().diagonal();
  return std::clamp(static_cast<int>(wanted), 2, basis.degree() + 1);
}

/// Collective. In the inner product of H2 over `subcells`.
Table gram_matrix(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& subcells,
                  const LegendreBasis& basis) {
  // A fixed number of partial sums keeps the result independent of the number of threads.
  constexpr int n_partial_sums = 8;
  // The functions are nearly dependent on a domain that does not fill its box. Raising the diagonal by this
  // fraction keeps the matrix definite under rounding, and can only lower the constant.
  constexpr double regularization = 1e-12;

  const std::vector<mesh::Subcell> local_cells = parallel::locally_owned(subcells);
  const int n = basis.size();
  std::vector partial_sums(n_partial_sums, std::vector<double>(static_cast<std::size_t>(n) * n));
  parallel::for_each_together(n_partial_sums, [&](int first) {
    std::vector<double>& sum = partial_sums[first];
    for (int k = first; k < count(local_cells); k += n_partial_sums) {
      const int n_points = n_gauss_points(basis, mesh::longest_edge(coarse_mesh, local_cells[k]));
      const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, local_cells[k], gauss(n_points));
      const Table rows = basis.weighted_partials(points.x, points.JxW, 2);
      const Table cell_matrix = times_transposed(rows, rows);
      std::transform(sum.begin(), sum.end(), cell_matrix[0], sum.begin(), std::plus());
    }
  });
  Table gram(n, n);
  for (const std::vector<double>& sum : partial_sums)
    std::transform(gram[0], gram[n], parallel::sum(sum).begin(), gram[0], std::plus());
  for (int i = 0; i < n; ++i)
    gram[i][i] *= 1 + regularization;
  return gram;
}

Table upper_left(const Table& table, int n_rows, int n_columns) {
  Table part(n_rows, n_columns);
  for (int i = 0; i < n_rows; ++i)
    std::copy_n(table[i], n_columns, part[i]);
  return part;
}

} // namespace

Estimate point_value_constant(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& subcells,
                              const std::vector<Point>& points) {
  PINNCHECK_ASSERT(coarse_mesh.dim() > 1 && !points.empty(), "{} points in {}D", points.size(),
                   coarse_mesh.dim());
  std::vector<Point> vertices;
  for (const mesh::Subcell& subcell : subcells)
    append(vertices, mesh::mapped_quadrature(coarse_mesh, subcell, uniform(2)).x);
  const LegendreBasis basis(coarse_mesh.dim(), mesh::bounding_box_of(vertices));
  const Table gram = gram_matrix(coarse_mesh, subcells, basis);
  const Table values = basis.weighted_partials(points, std::vector(points.size(), 1.0), 0);

  // The last three degrees, in steps of two, as a symmetry may leave the odd or the even ones without effect.
  Sequence constants;
  for (int degree = basis.degree() - 4; degree <= basis.degree(); degree += 2) {
    const int n = count_partials(coarse_mesh.dim(), degree);
    const std::vector<double> kernel =
        inverse_forms(upper_left(gram, n, n), upper_left(values, n, values.points()));
    constants.add({.resolution = 1.0 * degree * degree, .value = std::sqrt(std::ranges::max(kernel))});
  }
  return {constants.last().value, constants.limit().uncertainty};
}

} // namespace pinncheck::constants
