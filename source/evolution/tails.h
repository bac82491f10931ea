#pragma once

#include "evolution/step.h"
#include "forms/formulation.h"
#include "mesh/refinement.h"

// Error indicators from the highest Legendre coefficients of a step, in time and in space, and the mesh that
// they ask for. They only steer: the uncertainty of a figure comes from comparing two whole solutions.
//
// Each is a root mean square over the domain and the step, in units of the error that each component is
// allowed. That is infinite for a component that does not steer.
namespace pinncheck::evolution {

class Tails {
public:
  /// For elements of `degree`. `formulation` must outlive it.
  Tails(const forms::Formulation& formulation, int degree);

  [[nodiscard]] double in_time(const Step& step, const std::vector<double>& allowed) const;

  /// For each cell, scaled so that their root mean square is that over the domain. Cells of equal indicators
  /// then give the least error for their number.
  [[nodiscard]] std::vector<double> in_space(const Step& step, const std::vector<double>& allowed) const;

  /// The mesh of `step`, with children merged again and again while the indicator of their parent stays below
  /// `limit`. What `kept` halves stays halved.
  [[nodiscard]] mesh::HalvedCells coarsened(const Step& step, const std::vector<double>& allowed,
                                            double limit, const mesh::HalvedCells& kept) const;

private:
  /// The fraction of the domain that a cell takes up, as if its coarse cell were affine.
  [[nodiscard]] double volume_fraction(const mesh::Subcell& cell) const;
  [[nodiscard]] double spatial_tail(const Polynomial& piece, const std::vector<double>& allowed) const;

  const forms::Formulation& formulation_;
  int degree_;
  std::vector<double> coarse_fractions_;
};

} // namespace pinncheck::evolution
