#pragma once

// The finite element solution at the points of the data, as a function of the unknown constants.

#include "fitting/least_squares.h"
#include "reference/predictions.h"

namespace pinncheck::fitting {

/// Collective. Gives the formulation that a reference is computed for.
using Loader = std::function<std::shared_ptr<const forms::Formulation>(const problem::ProblemFile&)>;

/// All its functions are collective.
class ForwardModel {
public:
  /// Reads the data, and throws an InputError if they or the problem are faulty. `file` must name both
  /// unknowns and data.
  ForwardModel(problem::ProblemFile file, Loader load);

  /// The values that the file gives the unknowns.
  [[nodiscard]] const Vector& start() const { return start_; }
  /// For each residual: the component that it is of.
  [[nodiscard]] const std::vector<int>& components() const { return components_; }
  /// The problem's, and those on how the data are read and compared.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// With a reference of this relative `tolerance` in L2. Throws a ComputationError or an InputError if there
  /// is none. The result refers to this model.
  [[nodiscard]] Misfit solve(const Vector& constants, double tolerance) const;
  /// The same, but nothing in place of those two.
  [[nodiscard]] std::optional<Misfit> try_solve(const Vector& constants, double tolerance) const;
  /// The Euclidean length of the data less the mean of each component.
  [[nodiscard]] double variation() const;

private:
  [[nodiscard]] std::shared_ptr<const forms::Formulation> formulation_for(const Vector& constants) const;
  [[nodiscard]] std::vector<mesh::Location> places_in(const problem::Problem& problem) const;
  [[nodiscard]] Vector compared(const forms::Formulation& formulation, Table values) const;

  problem::ProblemFile file_;
  Loader load_;
  Vector start_;
  reference::Predictions data_;
  /// Those of the data. An unknown may move the mesh, so they are located in each anew.
  std::vector<std::vector<double>> coordinates_;
  std::vector<int> components_;
  std::vector<std::string> warnings_;
};

} // namespace pinncheck::fitting
