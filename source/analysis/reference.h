#pragma once

#include "analysis/estimator.h"
#include "fem/forest.h"

namespace pinncheck {

/// One round of the adaptive loop.
struct Cycle {
  long long unknowns = 0;
  int degree = 0;
  /// The largest estimated relative error of any field, in L2.
  double error = 0;
};

struct Reference {
  std::shared_ptr<Forest> forest;
  Solution solution = {};
  /// One for each measure.
  std::vector<Accuracy> accuracy = {};
  std::vector<Cycle> history = {};
  /// If the goals were not all met: why refinement stopped.
  std::string shortfall = {};
};

/// Collective. For each measure, the error that the reference may have; infinite where it does not matter.
using Goals = std::function<std::vector<double>(const Solution&, const std::vector<Accuracy>&)>;

/// Collective. Raises the degree where the solution is smooth and refines the mesh where it is not, until the
/// goals are met, rounding is reached, or the unknowns are capped. If rounding has made the last solution
/// worse than an earlier one, or the last solve fails for rounding or memory, the earlier one is returned.
/// Throws a ComputationError if the problem is singular or nothing converges.
Reference compute_reference(const Problem& problem, const Regularity& regularity, const Measures& measures,
                            const Goals& goals);

/// Goals that bring the relative error of each field in L2 below `tolerance`. A field that cannot be told
/// from zero beside the others has none. The arguments must outlive the result.
Goals relative_goals(const Problem& problem, const Measures& measures, double tolerance);

} // namespace pinncheck
