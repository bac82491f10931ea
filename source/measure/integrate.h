#pragma once

#include "mesh/mapped_points.h"

#include <algorithm>
#include <functional>

/// Adaptive quadrature over subcells or subfaces. It knows the geometry and an `Integrand`, and nothing of
/// problems, networks or finite elements, so it serves any function that can be evaluated in batches.
namespace pinncheck::measure {

/// One part of a domain of integration. Adaptive quadrature halves pieces along all their axes.
struct Piece {
  mesh::CellOrFace on;
  /// The index, in the list that `pieces_of` was given, of the cell or face that this piece is a part of.
  int origin = 0;
  /// The fraction of the usual number of points along an axis that it gets, because it is small.
  double point_fraction = 1;

  [[nodiscard]] int n_points(int usual, int least) const {
    return std::min(usual, std::max(least, static_cast<int>(std::ceil(point_fraction * usual))));
  }
};

/// Evaluates several functions at a batch of points: entry [i][q] is function i at point q. All points lie in
/// entry `origin` of the list that `pieces_of` was given, so a finite element function need not search for
/// its cell. It is called from several threads at once.
using Integrand = std::function<Table(int origin, const mesh::MappedPoints&)>;

/// A problem with time is integrated at a hundred times or more, and so starts from fewer pieces at each.
enum class Sampling { once, at_many_times };

/// Collective. The pieces that `integrate` and `maximize` start from: this rank's cells or faces, halved
/// until they are small beside the domain. Smaller ones get fewer points, so that points lie about equally
/// dense on any mesh.
std::vector<Piece> pieces_of(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& cells_or_faces,
                             Sampling sampling = Sampling::once);

struct Integral {
  double value = 0;
  /// An estimate of the absolute error, from the difference of two quadratures. It is no bound.
  double error = 0;
  /// The integrand is not finite, or has a pole that is not integrable. Then `value` means nothing.
  bool diverges = false;

  /// If the integrand is a square: the L2 norm, and how far `error` can move that.
  [[nodiscard]] double root() const { return std::sqrt(value); }
  [[nodiscard]] double root_error() const;
};

struct IntegrationOptions {
  /// The number of Gauss points along each axis of a piece. A small piece gets fewer at first.
  int points = 6;
  /// Relative. The default gives an L2 norm to 1e-4, a hundredth of the 1% that figures are promised to.
  double tolerance = 2e-4;
  /// The absolute tolerance of each row of the integrand, which is added to the relative one. There must be
  /// one for each row that is to be integrated.
  std::vector<double> floors = {};
  /// Refinement may cost as much as the first pass, and this many evaluations more. That limits the time
  /// spent on an integrand that never converges, such as one that is all rounding.
  double extra_evaluations = 2.5e6;
};

/// A choice of `IntegrationOptions::points` for functions that are no polynomials. It is lower in 3D, where
/// the cost of a piece grows with its cube.
constexpr int usual_gauss_points(int dim) {
  return dim == 3 ? 4 : 6;
}

/// Collective. The integral of each row of `integrand` over the pieces of all ranks, which must be all cells
/// or all faces. It stops at the tolerances, or at the limit on the evaluations: check `Integral::error`.
/// On return `pieces` holds the refined partition, which is a good start for `maximize`. If `by_piece` is
/// given, its entry [i][row] becomes the integral over piece i.
std::vector<Integral> integrate(const mesh::CoarseMesh& coarse_mesh, std::vector<Piece>& pieces,
                                const Integrand& integrand, const IntegrationOptions& options,
                                Table* by_piece = nullptr);

/// Where the integrals over the domain come from, as the quadrature has found it.
struct Partition {
  /// This rank's, and entry [i][row] for the integral over piece i.
  std::vector<Piece> pieces = {};
  Table integrals = {};
  /// With time: one node of the quadrature in time, and its weight.
  std::optional<double> time = {};
  double weight = 1;
};

/// Collective. The threshold of Dörfler marking: the indicators of all ranks that reach it make up at least
/// `fraction` of their sum. It comes from a histogram, so it does not depend on which rank holds which
/// indicator. Indicators that are not finite are left out of the sum. It is infinite if the sum is zero.
double doerfler_threshold(const std::vector<double>& indicators, double fraction);

} // namespace pinncheck::measure
