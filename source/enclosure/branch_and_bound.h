#pragma once

#include "enclosure/enclosed_formula.h"
#include "enclosure/subcell_bounds.h"

#include <chrono>

/// Proven bounds on a supremum or an L2 norm, by branch and bound. A search keeps a partition of the domain
/// into subcells, with bounds on each, and halves those that contribute most to the gap between the overall
/// bounds.
namespace pinncheck::enclosure {

/// Two proven bounds on a number that is not negative.
struct Enclosure {
  double lower = 0;
  /// Infinite if none was found.
  double upper = HUGE_VAL;
  /// The middle of the subcell with the largest upper bound.
  Point at = {};
  /// This rank's part of the last partition, if `Stopping` asked for it. It is fine near the highest peaks. A
  /// search over a span of time leaves it empty.
  mesh::CellsOrFaces cover = {};
  /// With time: that of `at`.
  double time = 0;
};

/// When a search stops. All of this steers only: the bounds hold whenever it does. It also stops at an
/// interrupt, and throws Interrupted if that comes before the first bounds.
struct Stopping {
  /// The wanted ratio of the upper bound to the lower one. The default is that of --gap.
  double gap = 1.02;
  /// The first pass over all subcells is finished even after this time.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// An absolute tolerance on top of that ratio, without which a function that vanishes could never meet it.
  /// The default is empirical. Below it, an upper bound is mostly rounding, which halving does not reduce.
  double slack = 5e-11;
  /// Whether to fill in `Enclosure::cover`.
  bool keeps_cover = false;

  [[nodiscard]] bool is_met(double lower, double upper) const { return upper <= gap * lower + slack; }
  [[nodiscard]] bool is_late() const { return std::chrono::steady_clock::now() > deadline; }
  /// The same, with 1 / `parts` of the time that is left. Use it for the first of that many searches.
  [[nodiscard]] Stopping part(int parts) const {
    const auto now = std::chrono::steady_clock::now();
    return {gap, now + (deadline - now) / parts, slack, keeps_cover};
  }
};

/// The time that many seconds from now.
inline std::chrono::steady_clock::time_point deadline_in(double seconds) {
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(std::llround(1000 * seconds));
}

/// A vector function v, given by the models of its rows on any prism. An `EnclosedFormula` is
/// one. Several threads call it at once.
using Enclosing = std::function<Cases(const EnclosedGeometry&)>;

/// Steers only. An integral needs narrow models on all prisms, and a supremum only near the peaks. So a
/// higher order pays.
constexpr int integral_order = 6;

/// Collective. The supremum of the Euclidean length of v over `prisms`, of which every rank gives the whole
/// list. It is zero if that is empty. The models' order steers only: a higher one needs fewer prisms, but
/// each costs more. Throws Unproven for cells in 3D during more than an instant, since Taylor models have
/// three variables at most.
Enclosure enclose_supremum(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms,
                           const Enclosing& function, const Stopping& stopping, int order = 4);

/// Collective. The L2 norm of v, likewise. The list may mix subcells and subfaces, whose integrals are added,
/// but those of one kind must not overlap.
Enclosure enclose_l2(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms, const Enclosing& function,
                     const Stopping& stopping);

/// Collective. The integral of a v with one row, likewise. The wanted width is the slack of `stopping`.
Interval enclose_integral(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms,
                          const Enclosing& function, const Stopping& stopping);

} // namespace pinncheck::enclosure
