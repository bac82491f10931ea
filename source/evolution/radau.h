#pragma once

#include "numerics/table.h"

#include <complex>
#include <vector>

// The Radau IIA collocation methods (Hairer and Wanner, Solving Ordinary Differential Equations II, IV.5 and
// IV.8). On each step the solution is the polynomial of degree s that starts at the last value, and satisfies
// the equations at s stages, of which the last is the step's end. That polynomial has the order s + 1, and
// its end the order 2 s - 1. The methods are L-stable and stiffly accurate, so one family serves diffusion,
// waves and constraints.
namespace pinncheck::evolution {

struct RadauMethod {
  explicit RadauMethod(int n_stages);

  [[nodiscard]] int stages() const { return static_cast<int>(nodes.size()); }

  /// The stages' times, as rising fractions of a step.
  std::vector<double> nodes;
  /// D. If z holds the polynomial at the stages less its start, D z is its derivative there, for a unit step.
  Table differentiation;

  /// The eigenvalues of D, with one of each conjugate pair. In D's eigenvectors, Newton's system for all
  /// stages falls apart into one for each of these.
  std::vector<std::complex<double>> shifts;
  /// From the stages to the real and imaginary parts for each shift, and back.
  Table to_shifts;
  Table from_shifts;

  /// From the values at the start and at the stages to the Legendre coefficients of the polynomial.
  Table to_legendre;
  /// The same for the polynomial of degree s - 1 through the stages alone. An algebraic component has no
  /// value at the start that the method would use.
  Table stages_to_legendre;
};

} // namespace pinncheck::evolution
