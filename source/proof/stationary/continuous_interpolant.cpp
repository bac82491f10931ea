// Method. Interpolate at Chebyshev points, on the largest cells first. A node that lies in an earlier cell
// takes its value from there. conforming_correction.cpp shows that this gives a continuous function.

#include "proof/stationary/continuous_interpolant.h"

#include "problem/pointwise.h"
#include "proof/common/faces.h"
#include "support/containers.h"

#include <numbers>
#include <numeric>

namespace pinncheck::proof {
namespace {

/// The two ends are exact.
Quadrature chebyshev_points(int degree) {
  Quadrature points{.nodes = {0}, .weights = std::vector<double>(degree + 1, 1)};
  for (int k = 1; k < degree; ++k)
    points.nodes.push_back((1 - std::cos(k * std::numbers::pi / degree)) / 2);
  points.nodes.push_back(1);
  return points;
}

/// The polynomials with these values on the tensor grid of `nodes`.
Polynomial interpolate_at(const std::vector<double>& nodes, int dim, Table values) {
  const int n = count(nodes);
  const std::vector<double>& targets = gauss(n).nodes;
  // Lagrange's polynomials, at the Gauss points.
  Table basis(n, n);
  for (int q = 0; q < n; ++q)
    for (int i = 0; i < n; ++i) {
      basis[q][i] = 1;
      for (int j = 0; j < n; ++j)
        basis[q][i] *= j == i ? 1 : (targets[q] - nodes[j]) / (nodes[i] - nodes[j]);
    }
  for (int stride = 1; stride < values.points(); stride *= n) {
    Table next(values.rows(), values.points());
    for (int row = 0; row < values.rows(); ++row)
      for (int point = 0; point < values.points(); ++point) {
        const int q = point / stride % n;
        for (int i = 0; i < n; ++i)
          next[row][point] += basis[q][i] * values[row][point + (i - q) * stride];
      }
    values = next;
  }
  return interpolate(dim, n - 1, values);
}

class Interpolator {
public:
  Interpolator(const DivergenceSystem& system, const std::vector<mesh::Subcell>& cells)
      : system_(system), index_(cells), result_{cells, std::vector<Polynomial>(cells.size())} {
    for (const BoundaryPart& part : system.parts) {
      Exprs values;
      for (const std::optional<Expr>& value : part.values)
        values.push_back(value.value_or(0.0));
      dirichlet_.emplace_back(values);
    }
  }

  /// `values` are the cell's own, at `nodes`.
  void add_cell(int cell, const std::vector<double>& nodes, Table values) {
    const mesh::Subcell& subcell = result_.active_cells[cell];
    const Grid grid = mesh::grid_on(subcell, system_.dim(), nodes);
    for (int q = 0; q < values.points(); ++q) {
      const std::vector<mesh::PointInCell> copies =
          mesh::copies_of(system_.coarse_mesh(), {subcell, mesh::grid_point(grid, q)});
      if (!take_from_earlier_cell(copies, values, q))
        take_dirichlet_values(copies, values, q);
    }
    result_.pieces[cell] = interpolate_at(nodes, system_.dim(), values);
  }

  [[nodiscard]] const fem::PiecewisePolynomial& result() const { return result_; }

private:
  bool take_from_earlier_cell(const std::vector<mesh::PointInCell>& copies, Table& values, int q) const {
    for (const auto& [subcell, unit] : copies) {
      const std::optional<int> cell = index_.holding(subcell);
      if (!cell || result_.pieces[*cell].coefficients.rows() == 0)
        continue;
      const Grid point =
          mesh::relative_to(result_.active_cells[*cell], system_.dim(), {{{unit[0]}, {unit[1]}, {unit[2]}}});
      const Jets known = evaluate(result_.pieces[*cell], point, 0);
      for (int row = 0; row < values.rows(); ++row)
        values[row][q] = known.row(row)[0];
      return true;
    }
    return false;
  }

  void take_dirichlet_values(const std::vector<mesh::PointInCell>& copies, Table& values, int q) const {
    for (const auto& [subcell, unit] : copies)
      for (const mesh::Subface& face : mesh::boundary_faces(system_.coarse_mesh(), subcell)) {
        if (unit[face.face.axis()] != face.face.coordinate())
          continue;
        const Table given = problem::evaluate(dirichlet_[system_.index_of_part(face)],
                                              mesh::mapped_point(system_.coarse_mesh(), face, unit));
        for (int row = 0; row < values.rows(); ++row)
          if (system_.is_held(row, face))
            values[row][q] = given[row][0];
      }
  }

  const DivergenceSystem& system_;
  fem::ActiveCellIndex index_;
  fem::PiecewisePolynomial result_;
  /// For each part.
  std::vector<Tape> dirichlet_;
};

} // namespace

fem::PiecewisePolynomial continuous_interpolant(const DivergenceSystem& system,
                                                const fem::PiecewisePolynomial& solution,
                                                const Exprs& expressions) {
  const std::vector<mesh::Subcell>& cells = solution.active_cells;
  const Quadrature points = chebyshev_points(solution.pieces[0].degree);
  const Tape tape(expressions);
  std::vector<int> order(cells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int cell) { return cells[cell].size; });
  Interpolator interpolator(system, cells);
  for (const int cell : order) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(system.coarse_mesh(), cells[cell], points);
    interpolator.add_cell(cell, points.nodes, problem::evaluate(tape, at, solution.on(cell, at, 1)));
  }
  return interpolator.result();
}

} // namespace pinncheck::proof
