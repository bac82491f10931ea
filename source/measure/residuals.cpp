#include "measure/residuals.h"

#include "expression/calculus.h"
#include "measure/interfaces.h"
#include "measure/maximize.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::measure {
namespace {

/// Fills in `misfits`, whose squares are the rows of `density`.
void measure(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches, const Integrand& density,
             std::vector<ResidualNorms>& misfits, std::vector<std::string>& warnings) {
  std::vector<Piece> pieces = pieces_of(patches, coarse_mesh.dim());
  const std::vector<Integral> integrals =
      integrate(coarse_mesh, pieces, density,
                {coarse_mesh.dim() == 3 ? 4 : 6, 1e-3, std::vector<double>(misfits.size(), 1e-28)});
  const std::vector<Peak> peaks = maximize(coarse_mesh, pieces, density, count(misfits));
  for (int k = 0; k < count(misfits); ++k) {
    ResidualNorms& misfit = misfits[k];
    misfit.at = peaks[k].at;
    if (!integrals[k].diverges)
      misfit.l2 = integrals[k].root();
    if (!peaks[k].is_unbounded && !integrals[k].diverges && std::isfinite(integrals[k].value))
      misfit.max = std::sqrt(peaks[k].value);
    if (k + 1 == count(misfits))
      continue;
    if (!misfit.l2 || !misfit.max)
      warnings.push_back(fmt::format("The residual of '{}' has no {}: it is unbounded or NaN near {}.",
                                     misfit.name,
                                     misfit.l2 ? "largest value" : "L2 norm and no largest value",
                                     describe(misfit.at, coarse_mesh.dim())));
    else if (integrals[k].root_error() > 0.01 * *misfit.l2 && *misfit.l2 > 1e-10)
      warnings.push_back(
          fmt::format("The L2 norm of the residual of '{}' is known only to {:.0f}%: it varies too fast, "
                      "or is only rounding.",
                      misfit.name, 100 * integrals[k].root_error() / *misfit.l2));
  }
}

/// `expression` with `atan2` taken at the point itself, and not a few roundings inside the cell.
Expr without_limits(Expr expression) {
  return substitute(expression, [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::limit ? coordinate(symbol.index) : Expr(symbol);
  });
}

/// The sizes of the network's `residuals`, but zero where they are only what rounding leaves of their terms.
Exprs without_rounding(Exprs residuals, const problem::Ansatz& ansatz) {
  // Some hundred roundings of the terms.
  constexpr double cancelled = 1e-13;
  for (Expr& residual : residuals) {
    const Expr value = ansatz.substituted(residual);
    // Near the origin of an `atan2`, its step into the cell keeps the terms from cancelling. On its cut, the
    // smaller of the two errs low, and the points beside the cut give the maximum.
    const Expr size = Expr::make(Op::min, {call(Op::abs, value), call(Op::abs, without_limits(value))});
    residual = select(Expr::make(Op::less, {size, cancelled * magnitude(value)}), 0.0, size);
  }
  return residuals;
}

void measure_interior(const problem::Problem& problem, const problem::Ansatz& ansatz,
                      const std::vector<mesh::Subcell>& active_cells, Residuals& result) {
  std::vector<int> sizes;
  for (int f = 0; f < count(problem.fields()); ++f) {
    result.equations.push_back({problem.equations[f].source.text, problem.fields()[f].name});
    sizes.push_back(problem.fields()[f].size);
  }
  result.equations.emplace_back();
  const auto measured = [&](const Exprs& residuals) {
    Residuals found = result;
    const problem::Formula formula(ansatz, residuals);
    const auto density = [&](int, const mesh::MappedPoints& at) {
      return grouped_squares(formula(at), sizes);
    };
    measure(problem.coarse_mesh, active_cells, density, found.equations, found.warnings);
    return found;
  };
  // A network with a corner's singular function built in has terms that grow without bound, and cancel.
  const Residuals plain = measured(problem.residuals());
  result = plain.equations.back().max ? plain : measured(without_rounding(problem.residuals(), ansatz));
  result.interior = result.equations.back();
  result.equations.pop_back();
}

void measure_boundary(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                      const std::vector<mesh::Subcell>& active_cells, Residuals& result) {
  const forms::Boundary& boundary = formulation.boundary;
  for (const problem::Condition& condition : boundary.conditions)
    result.conditions.push_back({condition.source.text, condition.part});
  const std::vector<mesh::Period>& periods = formulation.coarse_mesh().input.periods;
  for (const mesh::Period& period : periods)
    result.conditions.push_back({"periodic value and flux", period.name});
  const int groups = count(result.conditions);
  result.conditions.emplace_back();
  std::vector<problem::Formula> formulas;
  std::vector<std::vector<int>> sizes;
  for (const forms::BoundaryConditions& rule : boundary.condition_sets) {
    Exprs rows;
    sizes.emplace_back(groups);
    for (const auto& [condition, residual] : std::map(rule.measured.begin(), rule.measured.end())) {
      append(rows, residual);
      sizes.back()[condition] = count(residual);
    }
    formulas.emplace_back(ansatz, rows);
  }
  std::vector<mesh::Subface> sides;
  for (const mesh::Subcell& leaf : active_cells) {
    append(sides, mesh::boundary_faces(formulation.coarse_mesh(), leaf));
    for (const mesh::Period& period : periods)
      append(sides, mesh::periodic_faces(formulation.coarse_mesh(), leaf, period));
  }
  const PeriodicResidual periodic(formulation, ansatz);
  const auto density = [&](int, const mesh::MappedPoints& at) {
    for (int k = 0; k < count(periods); ++k)
      if (periods[k].faces.contains(mesh::input_face_of(formulation.coarse_mesh(), at.on.as_face()))) {
        const Table misfit = periodic(periods[k], at);
        std::vector<int> own(groups);
        own[count(boundary.conditions) + k] = misfit.rows();
        return grouped_squares(misfit, own);
      }
    const int rule = boundary.set_of(formulation.coarse_mesh(), at.on.as_face());
    return grouped_squares(formulas[rule](at), sizes[rule]);
  };
  measure(formulation.coarse_mesh(), sides, density, result.conditions, result.warnings);
  result.boundary = result.conditions.back();
  result.conditions.pop_back();
}

} // namespace

Table grouped_squares(const Table& values, const std::vector<int>& sizes) {
  Table sums(count(sizes) + 1, values.points());
  for (int group = 0, row = 0; group < count(sizes); ++group)
    for (const int end = row + sizes[group]; row < end; ++row)
      for (int q = 0; q < values.points(); ++q) {
        sums[group][q] += values[row][q] * values[row][q];
        sums[count(sizes)][q] += values[row][q] * values[row][q];
      }
  return sums;
}

Residuals measure_residuals(const forms::Formulation& formulation, const Regularity& regularity,
                            const problem::Ansatz& ansatz, const std::vector<mesh::Subcell>& active_cells) {
  Residuals result;
  measure_interior(formulation.problem, ansatz, active_cells, result);
  measure_boundary(formulation, ansatz, active_cells, result);
  result.interfaces = flux_jumps(formulation, regularity, ansatz);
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
