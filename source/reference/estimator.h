#pragma once

// The error estimator of the reference. It is heuristic, and no bound.
//
// Let d be the difference between the solutions of the two highest degrees, in some seminorm, and r its ratio
// to the difference before. If all further differences fall by r too, they add up to d r / (1 - r), which by
// the triangle inequality bounds the error of the highest degree. The estimate is twice that, plus rounding.
// A ratio near 1 may also mean that the solution has no such seminorm. The estimator tells the two apart.

#include "reference/differences.h"

namespace pinncheck::reference {

/// What is known of one seminorm of the solution.
struct ErrorEstimate {
  /// That seminorm of the reference, and an estimate of that of its error.
  double size = 0;
  double error = 0;
  /// The most that rounding could add to the error.
  double worst_rounding = 0;
  /// The factor by which the latest degree shrank the difference.
  double ratio = 0;
  /// The differences are at the level of rounding, so no finer reference would be better.
  bool is_at_rounding = false;
  /// If set: why there is no figure for this seminorm, as a clause.
  std::optional<std::string> absence = {};
  /// Whether further refinement may lift that absence.
  bool is_undecided = false;

  [[nodiscard]] bool is_known_absent() const { return absence && !is_undecided; }
};

/// It remembers earlier meshes, to see whether refinement helps. Its arguments must outlive it.
class Estimator {
public:
  Estimator(const forms::Formulation& formulation, const measure::Regularity& regularity,
            const measure::Seminorms& seminorms)
      : formulation_(formulation), regularity_(regularity), seminorms_(seminorms),
        hotspots_(seminorms.size()) {}

  /// Collective. One for each seminorm. `differences` are those of `levels`. Call it once in each cycle.
  std::vector<ErrorEstimate> estimate(const std::vector<fem::Solution>& levels,
                                      const Differences& differences);

private:
  /// The cell on which the latest difference in one seminorm is largest.
  struct Hotspot {
    /// Negative on a rank that has no cell.
    double local_square = -1;
    double cell_size = 0;
    Point centre = {};
    /// The difference over the whole domain.
    double difference = 0;
  };

  /// Collective. Why seminorm `m` is infinite at a corner of the domain, if it is.
  [[nodiscard]] std::optional<std::string> absence_at_corner(int m, const std::vector<fem::Solution>& levels,
                                                             const Differences& differences) const;
  /// Collective. For a seminorm that converges slowly for no known reason: sets its absence, unless
  /// refinement has been seen to help.
  void follow_hotspot(int m, const std::vector<mesh::Subcell>& active_cells, const Differences& differences,
                      ErrorEstimate& estimate);

  const forms::Formulation& formulation_;
  const measure::Regularity& regularity_;
  const measure::Seminorms& seminorms_;
  /// For each seminorm: its hotspots on the meshes so far, all at `hotspot_degree_`.
  std::vector<std::vector<Hotspot>> hotspots_;
  int hotspot_degree_ = 0;
};

} // namespace pinncheck::reference
