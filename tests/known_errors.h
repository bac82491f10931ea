#pragma once

// Problems with a manufactured solution, to which a known error is added. Its norms come from Gauss
// quadrature, which shares nothing with the Taylor models of the proofs.

#include "fixtures.h"
#include "proof/certificate.h"

namespace pinncheck::testing {

/// A problem whose data are written in terms of definitions that hold its solution. Its domain must lie in
/// the unit cube, and its interval of time be [0, 1].
struct Manufactured {
  /// The keys before the first table, and the lines of [define].
  std::string head;
  std::string definitions = {};
  /// (part, condition)
  std::vector<std::pair<std::string, std::string>> conditions = {};
  /// (field, formula). The field u's solution is defined as `su`.
  std::vector<std::pair<std::string, std::string>> solution = {};
  /// The domain: one shape, which is named g, or the lines of [geometry]; or else the box of these cells, or
  /// else none.
  std::string shape = {};
  std::optional<Cells> cells = {};
  /// The keys that must have both bounds.
  std::vector<std::string> proven = {};

  /// With these formulas added to the solution, one for each field.
  [[nodiscard]] forms::Formulation formulation(const std::vector<std::string>& changes = {}) const;
};

/// "L(u) = L(su)", where `left_side` is L with @ for its argument.
std::string equation_of(const std::string& left_side);

/// Checks that the errors of the solution plus `errors` are enclosed, and those of `proven` to this ratio.
proof::Certificate check_known_error(const Manufactured& problem, const std::vector<std::string>& errors,
                                     double ratio = 1.1);

/// The same for a smooth error, a narrow spike, one at the boundary and, with time, one that grows. The seed
/// sets their places and sizes.
void check_kinds_of_error(const Manufactured& problem, unsigned seed, double ratio = 1.1);

/// Takes the finite element solution of the problem with the solution plus `changes` as the surrogate, and
/// that solution as the network. Their distance is then about zero, so E alone must cover the error. It is
/// tried with the fluxes of either problem, which puts the defect into different terms.
void check_spoiled_surrogate(const Manufactured& problem, const std::vector<std::string>& changes);

/// By what fraction each function of a surrogate grows, and its fluxes.
struct Excess {
  std::vector<double> of_functions;
  double of_fluxes = 0;
};

/// The same with the problem's own finite element solution and fluxes, scaled. That can leave the whole
/// defect in a term that equilibration would relieve. The Dirichlet values should be zero.
void check_scaled_surrogate(const Manufactured& problem, const Excess& excess);

/// Checks that the figure has no upper bound, for a reason with these words.
void check_unproven(const Manufactured& problem, const std::string& key, const std::string& words);

} // namespace pinncheck::testing
