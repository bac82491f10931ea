#pragma once

/// What a theorem on a class of problems with time gives to the refinement loop of time_bounds.h.
///
/// In this folder |v| is the L2 norm in space at one instant, and e = u - w is the error of the
/// reconstruction. Each theorem is about one step, of length h, and integrals in time run over that step. w
/// may jump from one step to the next, as it does where the mesh changes; that jump is added to the error at
/// the start.

#include "enclosure/subcell_bounds.h"
#include "proof/reconstruction/distances.h"
#include "proof/reconstruction/terms.h"

namespace pinncheck::proof {

/// The sizes of the terms in the whole domain.
struct StepSizes {
  /// h.
  Interval duration;
  /// Of `TimeMajorant::terms`, in space and time.
  Sizes during;
  /// Of the jumps of `TimeMajorant::state` at its start. In the first step, of the `initial_misfits`.
  Sizes at_start;

  /// At least the integral of |term| in time, by Cauchy and Schwarz.
  [[nodiscard]] Interval integral_of_norm(int term) const { return sqrt(duration) * during[term].l2(); }
};

struct TimeMajorant {
  /// What is to be reconstructed.
  DivergenceSystem system;
  /// The residuals that the theorem needs.
  std::vector<Term> terms = {};
  /// What must be carried from step to step, and by how much the same misses its initial values. The second
  /// list may go on with further terms.
  std::vector<Term> state = {};
  std::vector<Term> initial_misfits = {};
  /// The norms that it may bound.
  std::vector<Distance> distances = {};
  /// The theorem itself, step by step. It throws Unproven if a hypothesis on the surrogate fails, which a
  /// finer one may mend.
  std::function<SurrogateErrors(const Surrogate&, const std::vector<StepSizes>&)> conclude = {};
  /// The system's first functions are the problem's components. The time derivatives of these follow them.
  std::vector<int> differentiated = {};
  /// By how much the initial values may have to be mended, so as to meet the conditions on the boundary.
  double initial_mending = 0;
};

/// The norms in space and time, from bounds on the norm in space during each step.
class NormsOverTime {
public:
  void add_step(const Interval& bound, const Interval& duration) {
    squared_ = squared_ + square(bound) * duration;
    largest_ = max(largest_, bound);
  }
  [[nodiscard]] double l2() const { return enclosure::norm_from_square(squared_).upper; }
  [[nodiscard]] double largest() const { return largest_.upper; }

private:
  Interval squared_;
  Interval largest_;
};

/// With the problem's one component as its state.
TimeMajorant scalar_time_majorant(const forms::Formulation& formulation, DivergenceSystem system);

/// The coefficient m of `rate` in the one equation of `system`, and a positive lower bound on it. If m is
/// negative, the equation and its natural conditions are first turned round. Throws Unproven if m may vanish,
/// or depends on more than the position; or if a flux, or a derivative in space, holds a time derivative.
struct Mass {
  Expr coefficient;
  double least = 0;
};
Mass with_positive_mass(DivergenceSystem& system, Expr rate);

/// Whether an expression holds a derivative in both space and time. The problem has one component.
bool has_mixed_derivative(Expr expression);

} // namespace pinncheck::proof
