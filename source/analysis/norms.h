#pragma once

#include "analysis/integrate.h"
#include "analysis/reference.h"

namespace pinncheck {

/// A norm that is reported, and the parts whose squares add up to its square.
struct Norm {
  std::string name;
  std::vector<Part> parts;
};

/// l2, h1_semi, h1, h2, hcurl and c0.
const std::vector<Norm>& all_norms();

/// The error in one norm. It is estimated, not proven.
struct NormError {
  std::string norm;
  /// If not empty: why there is no figure.
  std::string absence = {};
  double value = 0;
  /// How far `value` may be off, because the reference and the quadrature are not exact.
  double uncertainty = 0;
  /// The same norm of the solution, and how far that may be off.
  double size = 0;
  double size_uncertainty = 0;

  /// Empty if the solution's norm cannot be told from zero.
  [[nodiscard]] std::optional<double> relative() const;
};

struct QuantityErrors {
  std::string name;
  bool is_field = true;
  std::vector<NormError> norms = {};
  /// Where the error is largest.
  Point worst = {};
};

/// The solution that a network is compared with, exact or computed.
struct Truth {
  /// This rank's part of the domain.
  std::vector<Patch> leaves;
  /// `Measures::rows` of the solution, on a leaf.
  Density rows;
  /// Enough quadrature points along an axis for a function like it.
  int points = 6;
  std::vector<Accuracy> accuracy = {};
  /// How far it may be off beyond `accuracy`, relative to its size.
  double defect = 0;
};

Truth computed_truth(const Measures& measures, const Solution& solution,
                     const std::vector<Accuracy>& accuracy);

/// A network as it is compared: without the mean of a floating field.
struct Candidate {
  Ansatz ansatz;
  /// For each measure: why the network lacks it, if it does.
  std::vector<std::string> absences = {};
  /// How far the mean that was removed may be off.
  double mean_error = 0;
};

/// Collective.
Candidate make_candidate(const Problem& problem, const Measures& measures, Ansatz ansatz);

/// Collective. The errors that a reference may have for the candidate's to be known to about 1%.
std::vector<double> goals_for(const Problem& problem, const Measures& measures, const Candidate& candidate,
                              const Truth& truth);

/// Collective. One for each of the problem's quantities.
std::vector<QuantityErrors> measure_errors(const Problem& problem, const Measures& measures,
                                           const Candidate& candidate, const Truth& truth);

} // namespace pinncheck
