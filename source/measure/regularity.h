#pragma once

#include "forms/formulation.h"
#include "measure/corner_singularities.h"
#include "problem/ansatz.h"
#include "problem/discontinuities.h"

/// Finds, before anything is solved, what in a problem's geometry and data can make its solution rough. That
/// decides which norms of the solution exist, and where a mesh must be graded. Jumps are found by sampling.
/// Nothing here is collective: every rank examines the whole coarse mesh, and gets the same result.
namespace pinncheck::measure {

/// The default value stands for a problem of which nothing is known.
struct Regularity {
  std::vector<CornerSingularity> corner_singularities;
  /// Where a coefficient in the flux jumps. The solution has a kink there.
  std::vector<problem::Discontinuity> flux_discontinuities;
  /// Where the source jumps. So do the solution's second derivatives.
  std::vector<problem::Discontinuity> source_discontinuities;
  /// Where Neumann data jump along a smooth part of the boundary. The solution is like r log r there.
  std::vector<problem::Discontinuity> given_flux_discontinuities;
  /// Where Dirichlet values jump. Then the solution is not in H1.
  std::vector<Point> value_jumps;
  /// Where the gradient that an equation of order four is given jumps, as at the lid of a cavity. Then the
  /// solution is not in H2.
  std::vector<Point> slope_jumps = {};

  [[nodiscard]] std::vector<Point> value_and_slope_jumps() const {
    std::vector<Point> all = value_jumps;
    all.insert(all.end(), slope_jumps.begin(), slope_jumps.end());
    return all;
  }
};

/// The formulation must have a weak form. If it has time, only `flux_discontinuities` and the jumps in values
/// and slopes are sought, at some instants.
Regularity find_regularity(const forms::Formulation& formulation);

/// For each expression in turn, its partial derivatives of exactly this order.
Exprs partials_of_order(const Exprs& expressions, int dim, int order);

/// Where a partial derivative of exactly this order of one of the expressions jumps, for fields given by
/// `ansatz`. An ansatz without branches is not searched, even if the expressions have some.
std::vector<problem::Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                         const problem::Ansatz& ansatz,
                                                         const Exprs& expressions, int order,
                                                         std::optional<double> time = {});

} // namespace pinncheck::measure
