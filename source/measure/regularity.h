#pragma once

#include "forms/formulation.h"
#include "measure/corner_singularities.h"
#include "problem/ansatz.h"
#include "problem/discontinuities.h"

namespace pinncheck::measure {

/// What in a problem's data and shape can make its solution rough.
struct Regularity {
  std::vector<CornerSingularity> corner_singularities;
  /// Where a coefficient in the flux jumps, and where one in the source does.
  std::vector<problem::Discontinuity> flux_discontinuities;
  std::vector<problem::Discontinuity> source_discontinuities;
  /// Where a flux that is given on a smooth part of the boundary jumps.
  std::vector<problem::Discontinuity> given_flux_discontinuities;
  /// Where the values on the boundary jump.
  std::vector<Point> value_jumps;
};

Regularity find_regularity(const forms::Formulation& formulation);

/// Where the derivatives of one `order` of these expressions jump, for fields given by `ansatz`.
std::vector<problem::Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                         const problem::Ansatz& ansatz,
                                                         const Exprs& expressions, int order);

} // namespace pinncheck::measure
