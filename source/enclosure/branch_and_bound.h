#pragma once

#include "enclosure/enclosed_formula.h"

#include <chrono>

namespace pinncheck::enclosure {

/// Two proven bounds on a number that is not negative.
struct Enclosure {
  double lower = 0;
  /// Infinite if none was found.
  double upper = HUGE_VAL;
  /// Where the upper bound is largest.
  Point at = {};
  /// The patches that were looked at.
  long long patches = 0;
  /// This rank's part of the last partition, if `Stopping` asked for it. It is fine round the highest peaks.
  mesh::CellsOrFaces cover = {};
};

/// When to stop. The bounds hold whenever that is. An interrupt stops a search too, and one that has no
/// bounds yet then throws Interrupted.
struct Stopping {
  /// The wanted ratio of the two bounds.
  double gap = 1.02;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// How far the upper bound may lie beyond that ratio. Below the default it is mostly rounding.
  double slack = 5e-11;
  bool keeps_cover = false;

  [[nodiscard]] bool is_met(double lower, double upper) const { return upper <= gap * lower + slack; }
  [[nodiscard]] bool is_late() const { return std::chrono::steady_clock::now() > deadline; }
  /// The same, with one of `parts` equal parts of the time that is left.
  [[nodiscard]] Stopping part(int parts) const {
    const auto now = std::chrono::steady_clock::now();
    return {gap, now + (deadline - now) / parts, slack, keeps_cover};
  }
};

inline std::chrono::steady_clock::time_point deadline_in(double seconds) {
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(std::llround(1000 * seconds));
}

/// Models of some functions on any patch.
using Enclosing = std::function<Cases(const EnclosedGeometry&)>;

/// On one patch: the supremum of the Euclidean length of the rows from `first` to before `end`, and the
/// integral of its square.
Interval supremum_on(const EnclosedGeometry& patch, const Cases& cases, int first, int end);
Interval integral_on(const EnclosedGeometry& patch, const Cases& cases, int first, int end);

/// Collective. The supremum of the Euclidean length of the rows. Every rank gives all `patches`.
Enclosure enclose_supremum(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
                           const Enclosing& rows, const Stopping& stopping, int order = 4);

/// Collective. Their L2 norm, over cubes and sides alike.
Enclosure enclose_l2(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& patches,
                     const Enclosing& rows, const Stopping& stopping);

} // namespace pinncheck::enclosure
