#pragma once

/// Encloses the error of a network from both sides, by way of a reconstruction w (reconstruction.h).
///
/// Theorem. In any norm, if the error u - w of the reconstruction is at most E, then by the triangle
/// inequality the error of the network lies within E of the distance from U to w.
///
/// The distance is enclosed by Taylor models. Each class of problems has its own E, and w is refined until
/// that is small beside the distance.

#include "proof/common/figures.h"
#include "proof/reconstruction/reconstruction.h"

namespace pinncheck::proof {

/// One norm of U - w.
struct Distance {
  enum class Kind { l2, supremum, largest_l2 };

  /// That of its figure.
  std::string key;
  Kind kind = Kind::l2;
  /// The vector whose norm it is, in the network's fields and the symbols of symbols.h. An L2 norm may have
  /// terms on the boundary: an entry for each part.
  Exprs in_cells = {};
  std::vector<Exprs> on_parts = {};
  /// The components of U that must be continuous for it to be a norm of U - w at all.
  std::vector<int> continuous = {};
  /// Whether a small jump of those between regions can be enclosed: the rows must read them as functions of
  /// w.
  bool allows_small_jumps = true;
  /// Whether the mean of the one row is taken off.
  bool is_mean_free = false;
};

/// Those of all figures but `hcurl`, where function c of `system` stands for component c.
std::vector<Distance> distances_of(const forms::Formulation& formulation, const DivergenceSystem& system);

/// One reconstruction, or one for each step of time. The steps are numbered in order, and fill the interval.
using Surrogate = std::vector<Reconstruction>;

/// About the largest value of each function, and of any.
std::vector<double> scales_of(const Surrogate& surrogate);
double scale_of(const Surrogate& surrogate);

/// Collective. The largest ratio of an E to its goal, which is a fraction of the distance as estimated at
/// some points. It only steers the work.
double shortfall_of(const Surrogate& surrogate, const SurrogateErrors& errors,
                    const std::vector<Distance>& distances, const problem::Ansatz& ansatz, double gap);

/// Collective. The theorem, for each key of `errors`. A failure becomes the reason why a bound is absent.
ErrorBounds enclose_errors(const Surrogate& surrogate, const SurrogateErrors& errors,
                           const std::vector<Distance>& distances, const problem::Ansatz& ansatz,
                           const enclosure::Stopping& stopping);

} // namespace pinncheck::proof
