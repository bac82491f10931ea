#include "fem/piecewise.h"

#include "expression/calculus.h"
#include "numerics/polynomial_at_point.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::fem {
namespace {

Jets values_at_scattered(const Polynomial& piece, const mesh::Subcell& cell,
                         const mesh::MappedPoints& points) {
  Jets jets = Jets::zero(points.dim, 0, piece.coefficients.rows(), points.size());
  for (int q = 0; q < points.size(); ++q) {
    const BasisAtPoint basis(piece.dim, piece.degree, (1 / cell.size) * (points.unit_points[q] - cell.lower));
    for (int function = 0; function < jets.functions(); ++function)
      jets.row(function)[q] = basis.value(piece, function);
  }
  return jets;
}

} // namespace

Jets PiecewisePolynomial::on(int cell, const mesh::MappedPoints& points, int order) const {
  if (!points.unit_points.empty()) {
    PINNCHECK_ASSERT(order == 0, "scattered points have no derivatives");
    return values_at_scattered(pieces[cell], active_cells[cell], points);
  }
  const Grid grid = mesh::relative_to(active_cells[cell], points.dim, points.grid);
  return mesh::to_physical(evaluate(pieces[cell], grid, order), points, active_cells[cell].size);
}

bool holds(const mesh::Subcell& cell, const mesh::Location& location) {
  for (int axis = 0; axis < count(location.unit); ++axis) {
    const double t = std::clamp(location.unit[axis], 0.0, std::nextafter(1.0, 0.0));
    if (t < cell.lower[axis] || t >= cell.lower[axis] + cell.size)
      return false;
  }
  return cell.coarse_cell == location.coarse_cell;
}

ActiveCellIndex::ActiveCellIndex(const std::vector<mesh::Subcell>& active_cells) {
  for (int cell = 0; cell < count(active_cells); ++cell)
    indices_[active_cells[cell]] = cell;
}

std::optional<int> ActiveCellIndex::holding(mesh::Subcell subcell) const {
  while (subcell.size <= 1) {
    const auto found = indices_.find(subcell);
    if (found != indices_.end())
      return found->second;
    subcell = mesh::parent(subcell);
  }
  return std::nullopt;
}

std::optional<int> ActiveCellIndex::holding(int coarse_cell, const Point& unit_point) const {
  // Below the size of any active cell, and large enough that its corners are exact in double precision.
  constexpr double min_size = 0x1p-40;
  mesh::Subcell around_point{.coarse_cell = coarse_cell};
  while (around_point.size >= min_size) {
    const double size = around_point.size;
    for (int axis = 0; axis < count(unit_point); ++axis)
      around_point.lower[axis] = std::min(std::floor(unit_point[axis] / size) * size, 1 - size);
    if (const auto found = indices_.find(around_point); found != indices_.end())
      return found->second;
    around_point.size /= 2;
  }
  return std::nullopt;
}

int ActiveCellIndex::at(const mesh::Subcell& subcell) const {
  const std::optional<int> cell = holding(subcell);
  PINNCHECK_ASSERT(cell.has_value(), "a subcell of coarse cell {} lies outside the active cells",
                   subcell.coarse_cell);
  return *cell;
}

FieldFunction as_function(PiecewisePolynomial fields) {
  ActiveCellIndex cells(fields.active_cells);
  return
      [index = std::move(cells), function = std::move(fields)](const mesh::MappedPoints& points, int order) {
        return function.on(index.at(points.on.cell), points, order);
      };
}

double value_at(const mesh::CoarseMesh& coarse_mesh, const PiecewisePolynomial& fields, Expr expression,
                const Point& x, double time) {
  const mesh::Location location = mesh::locate(coarse_mesh, {x})[0].value();
  const int order = field_order({expression});
  double value = 0;
  for (int cell = 0; cell < count(fields.active_cells); ++cell)
    if (holds(fields.active_cells[cell], location)) {
      const mesh::MappedPoints point = mesh::at_time(
          mesh::mapped_point(coarse_mesh, fields.active_cells[cell], location.unit, order), time);
      value = problem::evaluate(Tape({expression}), point, fields.on(cell, point, order))[0][0];
    }
  return parallel::sum(value);
}

PiecewisePolynomial gathered(const PiecewisePolynomial& fields, int dim, int degree, int n_functions) {
  std::vector<double> coefficients;
  for (const Polynomial& piece : fields.pieces) {
    PINNCHECK_ASSERT(piece.coefficients.rows() == n_functions && piece.degree == degree,
                     "a piece has {} functions of degree {}", piece.coefficients.rows(), piece.degree);
    coefficients.insert(coefficients.end(), piece.coefficients[0], piece.coefficients[n_functions]);
  }
  coefficients = parallel::gather(coefficients);
  PiecewisePolynomial all{.active_cells = parallel::gather(fields.active_cells), .pieces = {}};
  const int per_piece = count(coefficients) / count(all.active_cells);
  for (int cell = 0; cell < count(all.active_cells); ++cell) {
    Polynomial piece = zero_polynomial(dim, degree, n_functions);
    std::copy_n(&coefficients[cell * per_piece], per_piece, piece.coefficients[0]);
    all.pieces.push_back(std::move(piece));
  }
  return all;
}

} // namespace pinncheck::fem
