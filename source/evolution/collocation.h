#pragma once

#include "evolution/radau.h"
#include "evolution/semidiscretization.h"

// One step of a Radau method on one mesh, by the simplified Newton method. It knows no tolerance for the
// error, and no choice of steps.
namespace pinncheck::evolution {

/// Where a step starts: one cell vector each.
struct State {
  Table values;
  /// The time derivative. Only equations of second order need it. For the others it is a guess.
  Table rates;
};

/// For each component: whether it is the multiplier of a constraint on differential components alone, as the
/// pressure is for div(v) = 0. The system then has index 2: errors of size e in the others leave one of size
/// e / step in it, so no tolerance can hold for it.
std::vector<bool> index_two_multipliers(const forms::Formulation& formulation);

/// How closely Newton's method solves.
struct NewtonGoal {
  /// Relative to the amplitude of each component.
  double tolerance = 0;
  /// For each component: the least that counts as its amplitude.
  std::vector<double> amplitudes;
};

/// A step that was solved.
struct Collocation {
  State end;
  Step step;
  /// For each component: the larger of the goal's amplitude and the largest DoF of its field.
  std::vector<double> amplitudes;
  /// For each component: the error that rounding alone may leave in it.
  std::vector<double> rounding;
  /// For each component of the constant null space: the source by which its data miss being compatible.
  std::vector<double> compatibility_defects;
};

/// It keeps its factorisation from step to step for as long as that serves. All methods are collective.
class CollocationSolver {
public:
  /// Both must outlive it.
  CollocationSolver(Semidiscretization& system, const RadauMethod& method);

  /// Nothing if Newton's method does not converge, or meets a singular matrix or a NaN: `failure` then says
  /// which. With `projects`, the start is first moved onto the constraints of index 2.
  std::optional<Collocation> solve(const TimeSpan& span, State start, const NewtonGoal& goal, bool projects);

  /// As a clause.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  /// The operations since the last call, weighted so that 1e9 take about a second.
  double take_work() { return std::exchange(work_, 0); }

private:
  [[nodiscard]] StageValues stages_of(const TimeSpan& span, const State& start, const Table& values) const;
  [[nodiscard]] Table first_guess(const TimeSpan& span, const State& start);
  void factorize(const TimeSpan& span, const StageValues& stages);
  void project(const TimeSpan& span, State& start);
  std::optional<Collocation> iterate(const TimeSpan& span, const State& start, Table& values,
                                     const NewtonGoal& goal);
  [[nodiscard]] std::vector<double> largest_by_component(const Table& cell_vectors) const;
  [[nodiscard]] std::vector<double> rounding_of(const std::vector<double>& amplitudes) const;
  [[nodiscard]] Step make_step(const StageValues& stages, const TimeSpan& span, const State& start) const;

  Semidiscretization& system_;
  const RadauMethod& method_;
  std::vector<bool> is_index_two_;
  /// Components whose errors are measured against one size.
  std::vector<std::vector<int>> vectors_;
  /// The length of the step that the factorisation is for; zero if there is none.
  double factorized_step_ = 0;
  /// The factor by which the last iteration shrank the correction.
  double contraction_ = 1;
  std::string failure_;
  double work_ = 0;
};

} // namespace pinncheck::evolution
