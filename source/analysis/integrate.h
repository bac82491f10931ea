#pragma once

#include "mesh/sample.h"

#include <functional>

namespace pinncheck {

/// A patch, and the place in the caller's list of the patch that it was cut from.
struct Piece {
  Patch patch;
  int origin = 0;
};

/// Some functions, one row each, at a sample within the patch `origin`.
using Density = std::function<Table(int origin, const Sample&)>;

/// Collective. `patches`, halved evenly until all ranks together have some hundreds.
std::vector<Piece> pieces_of(const std::vector<Patch>& patches, int dim);

struct Integral {
  double value = 0;
  /// An estimate: how far two rules differ.
  double error = 0;
  /// The integrand is not finite, or has a pole that halving does not tame.
  bool diverges = false;

  [[nodiscard]] double root() const { return std::sqrt(value); }
  [[nodiscard]] double root_error() const;
};

struct Quadrature {
  /// Along each axis of a piece.
  int points = 6;
  double tolerance = 2e-4;
  /// For each row: an error so small that it does not matter. Its length is the number of rows.
  std::vector<double> floors = {};
};

/// Collective. Halves pieces until the two rules agree, or some millions of points are spent.
/// `pieces` is left as fine as the integrands needed.
std::vector<Integral> integrate(const Domain& domain, std::vector<Piece>& pieces, const Density& density,
                                const Quadrature& quadrature);

/// Collective. Of indicators on all ranks, the least that must be taken, with all larger ones, to make up
/// `share` of their sum. It does not depend on how they are shared out.
double bulk_threshold(const std::vector<double>& indicators, double share);

} // namespace pinncheck
