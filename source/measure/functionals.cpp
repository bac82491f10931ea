#include "measure/functionals.h"

#include "expression/calculus.h"
#include "expression/steps.h"
#include "fem/piecewise.h"
#include "measure/hidden_features.h"
#include "measure/maximize.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <numeric>

namespace pinncheck::measure {
namespace {

using Kind = problem::Functional::Kind;

/// Collective.
Taken take_value(const mesh::CoarseMesh& coarse_mesh, const mesh::Location& point,
                 const FunctionalInput& input) {
  std::vector<double> rows(2);
  parallel::together([&] {
    if (const std::optional<int> cell =
            fem::ActiveCellIndex(input.cells).holding(point.coarse_cell, point.unit)) {
      const Table found = input.rows(*cell, mesh::mapped_point(coarse_mesh, input.cells[*cell], point.unit));
      rows = {found[0][0], found[1][0]};
    }
  });
  rows = parallel::sum(rows);
  return {.value = rows[0], .size = rows[1], .is_finite = std::isfinite(rows[0])};
}

/// Collective. The integral of the size, to a digit or so, and that of 1.
std::pair<double, double> size_and_measure(const mesh::CoarseMesh& coarse_mesh,
                                           const std::vector<Piece>& pieces, const Integrand& rows) {
  Table sums(2, count(pieces));
  parallel::for_each_together(count(pieces), [&](int i) {
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, pieces[i].on, gauss(2));
    const Table values = rows(pieces[i].origin, points);
    for (int q = 0; q < points.size(); ++q) {
      sums[0][i] += std::isfinite(values[1][q]) ? points.JxW[q] * values[1][q] : 0;
      sums[1][i] += points.JxW[q];
    }
  });
  return {parallel::sum(std::accumulate(sums[0], sums[1], 0.0)),
          parallel::sum(std::accumulate(sums[1], sums[2], 0.0))};
}

/// Collective. `maximize` takes a positive function, and knows a pole by the growth of a square. With the
/// `scale` s, exp(2 asinh(f / s)) is one that rises with f, and like f^2 where that is large.
Taken take_extreme(const problem::Problem& problem, const std::vector<Piece>& pieces, const Integrand& rows,
                   const FunctionalInput& input, double signed_scale) {
  const Integrand rising = [&](int origin, const mesh::MappedPoints& points) {
    Table values = rows(origin, points);
    for (int q = 0; q < points.size(); ++q) {
      const auto is_in_hole = [&](const Point& centre) {
        return length(points.x[q] - centre) < input.hole_radius;
      };
      values[0][q] = std::ranges::any_of(input.holes, is_in_hole)
                         ? 0
                         : std::exp(2 * std::asinh(values[0][q] / signed_scale));
    }
    return values;
  };
  const auto original = [&](double value) { return signed_scale * std::sinh(std::log(value) / 2); };
  const Peak peak = maximize(problem.coarse_mesh, pieces, rising, 1, problem.table_points)[0];
  const double value = original(peak.value);
  return {.value = value,
          .error = std::abs(original(peak.value + peak.error) - value),
          .size = std::max(std::abs(value), std::abs(signed_scale)),
          .is_finite = !peak.is_unbounded && std::isfinite(value),
          .at = peak.at};
}

} // namespace

Support::Support(const problem::Problem& problem, const problem::Functional& functional)
    : coarse_mesh_(problem.coarse_mesh), functional_(functional) {
  if (functional.kind == Kind::value)
    point_ = mesh::locate(coarse_mesh_, {functional.at})[0];
}

mesh::CellsOrFaces Support::cell_or_faces(const mesh::Subcell& cell) const {
  if (!functional_.faces.empty()) {
    std::vector<mesh::Subface> faces = mesh::boundary_faces(coarse_mesh_, cell);
    std::erase_if(faces, [&](const mesh::Subface& face) {
      return !functional_.faces.contains(mesh::input_face_of(coarse_mesh_, face));
    });
    return faces;
  }
  const std::vector<int>& regions = coarse_mesh_.input_cell_of(cell.coarse_cell).groups;
  const bool is_inside = functional_.regions.empty() ||
                         std::ranges::find_first_of(regions, functional_.regions) != regions.end();
  return is_inside ? std::vector{cell} : std::vector<mesh::Subcell>();
}

mesh::CellsOrFaces Support::within(const mesh::Subcell& cell) const {
  if (!point_)
    return cell_or_faces(cell);
  // A quarter of the cell along each axis, over which the error of a polynomial swings once or so.
  constexpr int n_halvings = 2;
  const auto holds_point = [&](const mesh::Subcell& part) { return fem::holds(part, *point_); };
  if (!holds_point(cell))
    return {};
  mesh::Subcell part = cell;
  for (int halving = 0; halving < n_halvings; ++halving) {
    const std::vector<mesh::Subcell> children = mesh::children(part, coarse_mesh_.dim());
    part = *std::ranges::find_if(children, holds_point);
  }
  return std::vector{part};
}

bool Support::touches(const Point& x) const {
  const double rounding = mesh::six_digit_rounding * mesh::diameter(coarse_mesh_.input);
  if (point_)
    return length(x - functional_.at) <= rounding;
  if (functional_.faces.empty() && functional_.regions.empty())
    return true;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh_))
    for (const mesh::CellOrFace& part : cell_or_faces(cell))
      if (mesh::bounding_box_of(mesh::mapped_quadrature(coarse_mesh_, part, uniform(3)).x).holds(x, rounding))
        return true;
  return false;
}

Exprs with_size(Expr expression, const std::vector<double>& amplitudes, double diameter) {
  constexpr double fraction = 0.1;
  Expr change;
  for (const Symbol& symbol :
       amplitudes.empty() ? std::vector<Symbol>() : symbols_of({expression}, Symbol::Kind::field)) {
    const double shift = amplitudes.at(symbol.index) / std::pow(diameter, count(symbol.partial));
    const Expr moved =
        call(Op::abs, replaced(expression, {{Expr(symbol), Expr(symbol) + shift}}) - expression);
    // The shift may leave the domain of a root, and NaN fails this test.
    change = change + select(Expr::make(Op::less, {moved, HUGE_VAL}), moved, 0.0);
  }
  return {expression, Expr::make(Op::max, {call(Op::abs, expression), fraction * change})};
}

Taken take_functional(const problem::Problem& problem, const problem::Functional& functional,
                      const FunctionalInput& input) {
  // Of an integral, relative to its size. It is far below what a reference is refined to.
  constexpr double tolerance = 1e-9;
  // It is taken in each cycle, or at each of many times, so an integrand that jumps gets only this much.
  constexpr double extra_evaluations = 5e5;
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  const Support support(problem, functional);
  if (const std::optional<mesh::Location>& point = support.point())
    return take_value(coarse_mesh, *point, input);

  mesh::CellsOrFaces parts;
  std::vector<int> cell_of_part;
  for (int cell = 0; cell < count(input.cells); ++cell) {
    append(parts, support.within(input.cells[cell]));
    cell_of_part.resize(parts.size(), cell);
  }
  const Integrand rows = [&](int part, const mesh::MappedPoints& points) {
    return input.rows(cell_of_part[part], points);
  };
  std::vector<Piece> pieces =
      pieces_of(coarse_mesh, parts, problem.evolution ? Sampling::at_many_times : Sampling::once);
  // The fields are polynomials of full degree on the smallest cell too.
  for (Piece& piece : pieces)
    piece.point_fraction = 1;
  resolve_bumps(coarse_mesh, functional.expression, pieces);
  const auto [size, measure] = size_and_measure(coarse_mesh, pieces, rows);
  if (functional.kind != Kind::integral) {
    const double scale = size > 0 ? size / measure : 1;
    return take_extreme(problem, pieces, rows, input, functional.kind == Kind::max ? scale : -scale);
  }
  const Integral integral = integrate(coarse_mesh, pieces, rows,
                                      {.points = input.n_points,
                                       .tolerance = 0,
                                       .floors = {tolerance * size},
                                       .extra_evaluations = extra_evaluations})[0];
  return {.value = integral.value, .error = integral.error, .size = size, .is_finite = !integral.diverges};
}

} // namespace pinncheck::measure
