#pragma once

// The way into this folder.

#include "reference/evolution_verifier.h"

namespace pinncheck::reference {

/// The verifier of a problem with or without time. Exactly one of the two is set. Copies share it.
struct AnyVerifier {
  std::shared_ptr<Verifier> stationary;
  std::shared_ptr<EvolutionVerifier> in_time;

  /// Calls `function` with the one that is set.
  template <class Function>
  decltype(auto) visit(const Function& function) const {
    return stationary ? function(*stationary) : function(*in_time);
  }

  [[nodiscard]] const forms::Formulation& formulation() const;
  [[nodiscard]] const measure::Seminorms& seminorms() const;
  [[nodiscard]] Expr window() const;
  [[nodiscard]] std::optional<std::string> failure() const;
  [[nodiscard]] bool uses_exact() const;
  /// Empty until a finite element solution has been refined.
  [[nodiscard]] std::optional<ReferenceSummary> summary() const;
  /// Collective. A row for each location. It holds NaN after the time at which the solution ends.
  [[nodiscard]] Table values_at(const std::vector<mesh::Location>& locations) const;
};

/// Collective. `formulation` must outlive it.
AnyVerifier make_verifier(const forms::Formulation& formulation, const EvolutionVerifier::Options& options);

/// One ansatz, measured against a solution.
struct Comparison {
  AnyVerifier verifier;
  Approximation approximation;
  Verification verification;
  /// Its place among those that the solution was last refined for, unless it may be refined for others yet.
  std::optional<int> index = 0;
};

/// Collective. Against a solution of its own, with all norms, the residuals, and the search for other
/// solutions. `formulation` must outlive the result.
Comparison compare_with_solution(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                                 Expr window = 1.0);

} // namespace pinncheck::reference
