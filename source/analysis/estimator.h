#pragma once

#include "analysis/differences.h"

namespace pinncheck {

/// What is known of one measure of the true solution.
struct Accuracy {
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
  Estimator(const Problem& problem, const Regularity& regularity, const Measures& measures)
      : problem_(problem), regularity_(regularity), measures_(measures), history_(measures.size()) {}

  /// Collective. One for each measure.
  std::vector<Accuracy> estimate(const std::vector<Solution>& levels, const Differences& differences);

private:
  /// Where the latest difference of one measure is largest.
  struct Hotspot {
    double weight = -1;
    double leaf_size = 0;
    Point at = {};
    /// The difference over the whole domain.
    double difference = 0;
  };

  [[nodiscard]] std::string rough_ridge(int m, const std::vector<Solution>& levels,
                                        const Differences& differences) const;
  void follow_hotspot(int m, const std::vector<Patch>& leaves, const Differences& differences,
                      Accuracy& accuracy);

  const Problem& problem_;
  const Regularity& regularity_;
  const Measures& measures_;
  int degree_ = 0;
  std::vector<std::vector<Hotspot>> history_;
};

} // namespace pinncheck
