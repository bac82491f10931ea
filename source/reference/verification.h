#pragma once

#include "measure/residuals.h"
#include "reference/norms.h"

namespace pinncheck::reference {

/// How wrong one network is.
struct Verification {
  /// As it was compared, without the mean of a floating field.
  problem::Ansatz ansatz;
  /// Empty if there is no reference.
  std::vector<QuantityErrors> errors = {};
  measure::Residuals residuals = {};
  std::vector<std::string> warnings = {};
};

struct JointVerification {
  /// With [exact] it has only shown that the solution is unique.
  std::optional<Reference> reference;
  /// The solution on `leaves`; empty if there is none.
  fem::FieldFunction solution;
  std::vector<mesh::Subcell> active_cells;
  /// If not empty: why there is no reference.
  std::string failure;
  /// One for each network.
  std::vector<Verification> verifications;
};

/// Collective. Compares networks with one reference that is good enough for the best of them. Errors are
/// measured where `window` is not zero, and residuals everywhere.
JointVerification verify_networks(const forms::Formulation& formulation,
                                  const std::vector<problem::Ansatz>& networks, Expr window = 1.0);

/// Collective. A reference whose estimated relative error in L2, over all fields, is below `tolerance`.
Reference solve_problem(const forms::Formulation& formulation, double tolerance,
                        std::vector<std::string>& warnings);

/// With derivatives up to order 1.
fem::FieldFunction as_function(const problem::Ansatz& ansatz);

/// Throws an InputError if the ansatz is NaN or infinite at a point of the domain.
void check_finite(const problem::Problem& problem, const problem::Ansatz& ansatz);

} // namespace pinncheck::reference
