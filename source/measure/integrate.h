#pragma once

#include "mesh/mapped_points.h"

#include <functional>

namespace pinncheck::measure {

/// A patch, and the place in the caller's list of the patch that it was cut from.
struct Piece {
  mesh::CellOrFace on;
  int origin = 0;
};

/// Some functions, one row each, at a sample within the patch `origin`.
using Integrand = std::function<Table(int origin, const mesh::MappedPoints&)>;

/// Collective. `patches`, halved evenly until all ranks together have some hundreds.
std::vector<Piece> pieces_of(const mesh::CellsOrFaces& patches, int dim);

struct Integral {
  double value = 0;
  /// An estimate: how far two rules differ.
  double error = 0;
  /// The integrand is not finite, or has a pole that halving does not tame.
  bool diverges = false;

  [[nodiscard]] double root() const { return std::sqrt(value); }
  [[nodiscard]] double root_error() const;
};

struct IntegrationOptions {
  /// Along each axis of a piece.
  int points = 6;
  double tolerance = 2e-4;
  /// For each row: an error so small that it does not matter. Its length is the number of rows.
  std::vector<double> floors = {};
};

/// Collective. Halves pieces until the two rules agree, or some millions of points are spent.
/// `pieces` is left as fine as the integrands needed.
std::vector<Integral> integrate(const mesh::CoarseMesh& coarse_mesh, std::vector<Piece>& pieces,
                                const Integrand& density, const IntegrationOptions& quadrature);

/// Collective. Of indicators on all ranks, the least that must be taken, with all larger ones, to make up
/// `share` of their sum. It does not depend on how they are shared out.
double doerfler_threshold(const std::vector<double>& indicators, double share);

} // namespace pinncheck::measure
