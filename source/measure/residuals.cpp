#include "measure/residuals.h"

#include "expression/calculus.h"
#include "measure/interfaces.h"
#include "measure/maximize.h"
#include "measure/network_pieces.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::measure {
namespace {

/// The norms of some residuals, each alone and all together.
struct GroupNorms {
  std::vector<ResidualNorms> groups;
  ResidualNorms total = {};
  std::vector<std::string> warnings = {};
};

/// `square` and `peak` are the integral and the maximum of the squared residual.
void set_norms(const Integral& square, const Peak& peak, ResidualNorms& norms) {
  norms.at = peak.at;
  if (!square.diverges)
    norms.l2 = square.root();
  if (!square.diverges && !peak.is_unbounded)
    norms.max = std::sqrt(peak.value);
}

std::optional<std::string> warning_for(const ResidualNorms& norms, const Integral& square, int dim) {
  // The relative accuracy that figures are promised to.
  constexpr double promised_accuracy = 0.01;
  // A smaller norm is taken for the rounding of an exact solution, whose digits interest nobody.
  constexpr double negligible_norm = 1e-10;

  if (!norms.l2 || !norms.max)
    return fmt::format("The residual of '{}' has no {}: it is unbounded or NaN near {}.", norms.name,
                       norms.l2 ? "largest value" : "L2 norm and no largest value", describe(norms.at, dim));
  if (square.root_error() > promised_accuracy * *norms.l2 && *norms.l2 > negligible_norm)
    return fmt::format("The L2 norm of the residual of '{}' is known only to {:.0f}%: it varies too fast, or "
                       "is only rounding.",
                       norms.name, 100 * square.root_error() / *norms.l2);
  return std::nullopt;
}

/// Collective. `groups` bring their names, and `squares` has the rows of `grouped_squares` for them.
GroupNorms measure_groups(const mesh::CoarseMesh& coarse_mesh, std::vector<Piece> pieces,
                          const Integrand& squares, std::vector<ResidualNorms> groups) {
  // Of the squared norm. The norm then has a twentieth of the 1% that it is promised to.
  constexpr double relative_tolerance = 1e-3;
  // The square of 1e-14, which is rounding for terms of size 1. No refinement makes that converge.
  constexpr double absolute_tolerance = 1e-28;

  const int n_groups = count(groups);
  const std::vector<Integral> integrals =
      integrate(coarse_mesh, pieces, squares,
                {.points = usual_gauss_points(coarse_mesh.dim()),
                 .tolerance = relative_tolerance,
                 .floors = std::vector(n_groups + 1, absolute_tolerance)});
  const std::vector<Peak> peaks = maximize(coarse_mesh, pieces, squares, n_groups + 1);
  GroupNorms result{std::move(groups)};
  set_norms(integrals.back(), peaks.back(), result.total);
  for (int k = 0; k < n_groups; ++k) {
    set_norms(integrals[k], peaks[k], result.groups[k]);
    if (const auto warning = warning_for(result.groups[k], integrals[k], coarse_mesh.dim()))
      result.warnings.push_back(*warning);
  }
  return result;
}

/// `expression` with `atan2` taken at the point itself, and not a few roundings inside the cell.
Expr without_limits(Expr expression) {
  return substitute(expression, [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::limit ? coordinate(symbol.index) : Expr(symbol);
  });
}

/// The absolute values of the residuals of `ansatz`, but zero where they are only what rounding leaves of
/// terms that cancel.
Exprs without_rounding(Exprs residuals, const problem::Ansatz& ansatz) {
  // Some hundred roundings of the terms.
  constexpr double relative_rounding = 1e-13;
  for (Expr& residual : residuals) {
    const Expr value = ansatz.substituted(residual);
    // Near the origin of an `atan2`, its step into the cell keeps the terms from cancelling. On its cut, the
    // smaller of the two errs low, and the points beside the cut give the maximum.
    const Expr size = Expr::make(Op::min, {call(Op::abs, value), call(Op::abs, without_limits(value))});
    residual = select(Expr::make(Op::less, {size, relative_rounding * magnitude(value)}), 0.0, size);
  }
  return residuals;
}

GroupNorms measure_equations(const problem::Problem& problem, const problem::Ansatz& ansatz,
                             const std::vector<Piece>& pieces) {
  std::vector<ResidualNorms> equations;
  std::vector<int> group_sizes;
  for (int f = 0; f < count(problem.fields()); ++f) {
    equations.push_back({.name = problem.equations[f].source.text, .part = problem.fields()[f].name});
    group_sizes.push_back(problem.fields()[f].size);
  }
  const auto norms_of = [&](const Exprs& residuals) {
    const problem::Formula formula(ansatz, residuals);
    const auto squares = [&](int, const mesh::MappedPoints& points) {
      return grouped_squares(formula(points), group_sizes);
    };
    return measure_groups(problem.coarse_mesh, pieces, squares, equations);
  };
  GroupNorms norms = norms_of(problem.residuals());
  // A network with a corner's singular function built in has terms that grow without bound, and cancel. Their
  // rounding looks like a pole.
  if (!norms.total.max)
    norms = norms_of(without_rounding(problem.residuals(), ansatz));
  return norms;
}

GroupNorms measure_conditions(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                              const std::vector<mesh::Subcell>& active_cells) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const forms::Boundary& boundary = formulation.boundary;
  const std::vector<mesh::Period>& periods = coarse_mesh.input.periods;
  std::vector<ResidualNorms> groups;
  for (const problem::Condition& condition : boundary.conditions)
    groups.push_back({.name = condition.source.text, .part = condition.part});
  for (const mesh::Period& period : periods)
    groups.push_back({.name = "periodic value and flux", .part = period.name});

  // For each condition set: its residuals in the order of the groups. A group that does not hold has no rows.
  std::vector<problem::Formula> formulas;
  std::vector<std::vector<int>> group_sizes;
  for (const forms::BoundaryConditions& conditions : boundary.condition_sets) {
    Exprs rows;
    std::vector<int>& sizes = group_sizes.emplace_back(groups.size());
    for (const auto& [condition, residual] :
         std::map(conditions.measured.begin(), conditions.measured.end())) {
      append(rows, residual);
      sizes[condition] = count(residual);
    }
    formulas.emplace_back(ansatz, rows);
  }
  const PeriodicResidual periodic_residual(formulation, ansatz);
  const auto squares = [&](int, const mesh::MappedPoints& points) {
    if (const std::optional<int> period = period_of(coarse_mesh, points.on.as_face())) {
      const Table differences = periodic_residual(periods[*period], points);
      std::vector<int> sizes(groups.size());
      sizes[count(boundary.conditions) + *period] = differences.rows();
      return grouped_squares(differences, sizes);
    }
    const int set = boundary.set_of(coarse_mesh, points.on.as_face());
    return grouped_squares(formulas[set](points), group_sizes[set]);
  };

  std::vector<mesh::Subface> faces;
  for (const mesh::Subcell& cell : active_cells) {
    append(faces, mesh::boundary_faces(coarse_mesh, cell));
    for (const mesh::Period& period : periods)
      append(faces, mesh::periodic_faces(coarse_mesh, cell, period));
  }
  return measure_groups(coarse_mesh, pieces_of(coarse_mesh, faces), squares, groups);
}

} // namespace

Table grouped_squares(const Table& values, const std::vector<int>& group_sizes) {
  Table sums(count(group_sizes) + 1, values.points());
  double* total = sums[count(group_sizes)];
  int first_row = 0;
  for (int group = 0; group < count(group_sizes); ++group) {
    const int end_row = first_row + group_sizes[group];
    PINNCHECK_DEBUG_ASSERT(end_row <= values.rows(), "group {} ends beyond {} rows", group, values.rows());
    for (int row = first_row; row < end_row; ++row)
      for (int q = 0; q < values.points(); ++q) {
        const double square = values[row][q] * values[row][q];
        sums[group][q] += square;
        total[q] += square;
      }
    first_row = end_row;
  }
  return sums;
}

Residuals measure_residuals(const forms::Formulation& formulation, const Regularity& regularity,
                            const problem::Ansatz& ansatz, const std::vector<mesh::Subcell>& active_cells,
                            const std::vector<Point>& narrow_peaks) {
  const GroupNorms equations = measure_equations(
      formulation.problem, ansatz, network_pieces(formulation.coarse_mesh(), active_cells, narrow_peaks));
  const GroupNorms conditions = measure_conditions(formulation, ansatz, active_cells);
  Residuals result{.interior = equations.total,
                   .equations = equations.groups,
                   .boundary = conditions.total,
                   .conditions = conditions.groups,
                   .interfaces = flux_jumps(formulation, regularity, ansatz),
                   .warnings = equations.warnings};
  append(result.warnings, conditions.warnings);
  for (const ResidualNorms& interface : result.interfaces)
    if (!interface.l2)
      result.warnings.push_back(
          fmt::format("A coefficient jumps inside a cell, near {}. The jump in flux there has a "
                      "largest sampled value but no L2 norm. A mesh that follows the interface "
                      "gives both, and a far better reference.",
                      describe(interface.at, formulation.dim())));
  return result;
}

} // namespace pinncheck::measure
