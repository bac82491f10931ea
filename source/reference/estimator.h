#pragma once

#include "reference/differences.h"

namespace pinncheck::reference {

/// What is known of one measure of the true solution.
struct ErrorEstimate {
  /// That of the reference.
  double size = 0;
  /// An estimate of the same measure of the reference's error.
  double error = 0;
  /// The factor by which the latest degree shrank the difference.
  double ratio = 0;
  /// No finer reference would be better.
  bool at_rounding = false;
  /// If not empty: why the measure does not exist, or why that is still open.
  std::string absence = {};
  /// Further refinement can tell whether it exists.
  bool is_open = false;
  /// The part of `error` that is put down to rounding.
  double rounding = 0;
};

/// Estimates errors from the differences between degrees, and tells a norm that converges slowly from one
/// that does not exist. It remembers earlier meshes for that.
class Estimator {
public:
  Estimator(const forms::Formulation& formulation, const measure::Regularity& regularity,
            const measure::Seminorms& seminorms)
      : formulation_(formulation), regularity_(regularity), seminorms_(seminorms),
        history_(seminorms.size()) {}

  /// Collective. One for each measure.
  std::vector<ErrorEstimate> estimate(const std::vector<fem::Solution>& levels,
                                      const Differences& differences);

private:
  /// Where the latest difference of one measure is largest.
  struct Hotspot {
    double weight = -1;
    double leaf_size = 0;
    Point at = {};
    /// The difference over the whole domain.
    double difference = 0;
  };

  [[nodiscard]] std::string rough_ridge(int m, const std::vector<fem::Solution>& levels,
                                        const Differences& differences) const;
  void follow_hotspot(int m, const std::vector<mesh::Subcell>& active_cells, const Differences& differences,
                      ErrorEstimate& accuracy);

  const forms::Formulation& formulation_;
  const measure::Regularity& regularity_;
  const measure::Seminorms& seminorms_;
  int degree_ = 0;
  std::vector<std::vector<Hotspot>> history_;
};

} // namespace pinncheck::reference
