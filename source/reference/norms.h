#pragma once

#include "measure/integrate.h"
#include "reference/reference.h"

namespace pinncheck::reference {

/// A norm that is reported, and the parts whose squares add up to its square.
struct Norm {
  std::string name;
  std::vector<measure::SeminormKind> parts;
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
struct ReferenceSolution {
  /// This rank's part of the domain.
  std::vector<mesh::Subcell> active_cells;
  /// `Measures::rows` of the solution, on a leaf.
  measure::Integrand rows;
  /// Enough quadrature points along an axis for a function like it.
  int points = 6;
  std::vector<ErrorEstimate> estimates = {};
  /// How far it may be off beyond `accuracy`, relative to its size.
  double defect = 0;
};

ReferenceSolution computed_solution(const measure::Seminorms& seminorms, const fem::Solution& solution,
                                    const std::vector<ErrorEstimate>& accuracy);

/// A network as it is compared: without the mean of a floating field.
struct Approximation {
  problem::Ansatz ansatz;
  /// For each measure: why the network lacks it, if it does.
  std::vector<std::string> absences = {};
  /// How far the mean that was removed may be off.
  double mean_error = 0;
};

/// Collective.
Approximation make_approximation(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                 problem::Ansatz ansatz);

/// Collective. The errors that a reference may have for the candidate's to be known to about 1%.
std::vector<double> goals_for(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                              const Approximation& candidate, const ReferenceSolution& truth);

/// Collective. One for each of the problem's quantities.
std::vector<QuantityErrors> measure_errors(const forms::Formulation& formulation,
                                           const measure::Seminorms& seminorms,
                                           const Approximation& candidate, const ReferenceSolution& truth);

} // namespace pinncheck::reference
