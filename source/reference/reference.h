#pragma once

#include "fem/triangulation.h"
#include "reference/estimator.h"

namespace pinncheck::reference {

/// One round of the adaptive loop.
struct RefinementCycle {
  long long n_dofs = 0;
  int degree = 0;
  /// The largest estimated relative error of any field, in L2.
  double error = 0;
};

struct Reference {
  std::shared_ptr<fem::Triangulation> triangulation;
  fem::Solution solution = {};
  /// One for each measure.
  std::vector<ErrorEstimate> estimates = {};
  std::vector<RefinementCycle> history = {};
  /// If the goals were not all met: why refinement stopped.
  std::string shortfall = {};
};

/// Collective. For each measure, the error that the reference may have; infinite where it does not matter.
using Goals = std::function<std::vector<double>(const fem::Solution&, const std::vector<ErrorEstimate>&)>;

/// Collective. Raises the degree where the solution is smooth and refines the mesh where it is not, until the
/// goals are met, rounding is reached, or the unknowns are capped. If rounding has made the last solution
/// worse than an earlier one, or the last solve fails for rounding or memory, the earlier one is returned.
/// Throws a ComputationError if the problem is singular or nothing converges.
Reference compute_reference(const forms::Formulation& formulation, const measure::Regularity& regularity,
                            const measure::Seminorms& seminorms, const Goals& goals);

/// Goals that bring the relative error of each field in L2 below `tolerance`. A field that cannot be told
/// from zero beside the others has none. The arguments must outlive the result.
Goals relative_goals(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                     double tolerance);

} // namespace pinncheck::reference
