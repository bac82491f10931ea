#pragma once

#include "analysis/norms.h"
#include "analysis/residuals.h"

namespace pinncheck {

/// How wrong one network is.
struct Verdict {
  /// As it was compared, without the mean of a floating field.
  Ansatz ansatz;
  /// Empty if there is no reference.
  std::vector<QuantityErrors> errors = {};
  Residuals residuals = {};
  std::vector<std::string> warnings = {};
};

struct Verification {
  /// With [exact] it has only shown that the solution is unique.
  std::optional<Reference> reference;
  /// The solution on `leaves`; empty if there is none.
  FieldFunction solution;
  std::vector<Patch> leaves;
  /// If not empty: why there is no reference.
  std::string failure;
  /// One for each network.
  std::vector<Verdict> verdicts;
};

/// Collective. Compares networks with one reference that is good enough for the best of them. Errors are
/// measured where `window` is not zero, and residuals everywhere.
Verification verify_networks(const Problem& problem, const std::vector<Ansatz>& networks, Expr window = 1.0);

/// Collective. A reference whose estimated relative error in L2, over all fields, is below `tolerance`.
Reference solve_problem(const Problem& problem, double tolerance, std::vector<std::string>& warnings);

/// With derivatives up to order 1.
FieldFunction as_function(const Ansatz& ansatz);

/// Throws an InputError if the ansatz is NaN or infinite at a point of the domain.
void check_finite(const Problem& problem, const Ansatz& ansatz);

} // namespace pinncheck
