#pragma once

#include "analysis/ridges.h"
#include "problem/ansatz.h"
#include "problem/seams.h"

namespace pinncheck {

/// What in a problem's data and shape can make its solution rough.
struct Regularity {
  std::vector<Ridge> ridges;
  /// Where a coefficient in the flux jumps, and where one in the source does.
  std::vector<Seam> flux_seams;
  std::vector<Seam> source_seams;
  /// Where a flux that is given on a smooth part of the boundary jumps.
  std::vector<Seam> given_flux_seams;
  /// Where the values on the boundary jump.
  std::vector<Point> value_jumps;
};

Regularity find_regularity(const Problem& problem);

/// Where the derivatives of one `order` of these expressions jump, for fields given by `ansatz`.
std::vector<Seam> seams_of(const Domain& domain, const Ansatz& ansatz, const Exprs& expressions, int order);

} // namespace pinncheck
