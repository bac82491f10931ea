#pragma once

// Finds the constants of [unknown] that bring the finite element solution nearest to the data, in least
// squares.

#include "fitting/forward_model.h"

#include <pinncheck/expected.h>

namespace pinncheck::fitting {

struct FittedConstant {
  std::string name;
  double start = 0;
  /// Absent if the data do not determine it.
  Expected<double> value = {};
  /// From the scatter of the data about the model, if their errors are independent, and alike within each
  /// component.
  Expected<double> standard_error = {};
  /// How far the discretisation may have moved the value; estimated.
  double uncertainty = 0;
};

struct ConstantFit {
  std::vector<FittedConstant> constants;
  int n_values = 0;
  /// The root mean square of the model less the data.
  double misfit = 0;
  std::vector<std::string> warnings = {};
  /// Whether that is more than noise explains. A warning says so too.
  bool misses_data = false;
};

/// Collective. `tolerance` is as in FitOptions. Throws an InputError if the file has no unknowns or no data,
/// and a ComputationError if no minimum is found.
ConstantFit fit_constants(const problem::ProblemFile& file, const Loader& load, double tolerance);

} // namespace pinncheck::fitting
