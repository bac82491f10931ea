#pragma once

#include "evolution/collocation.h"
#include "evolution/posedness_watch.h"
#include "evolution/schedule.h"
#include "evolution/tails.h"

#include <pinncheck/errors.h>

// One solution of a problem with time, step by step. It chooses its steps and its meshes for one tolerance,
// and holds only the latest step.
namespace pinncheck::evolution {

struct StepperSettings {
  /// The size that the `Tails` may have, relative to the largest value of each field so far.
  double tolerance = 0;
  /// In space and in time.
  int degree = 0;
  int stages = 0;
  double max_dofs = 0;
  /// In the units of `CollocationSolver::take_work`.
  double max_work = HUGE_VAL;
  /// For each component, or empty: the largest value of its field in an earlier solution.
  std::vector<double> expected_amplitudes = {};
};

/// The solution cannot be followed any further.
class Breakdown : public ComputationError {
public:
  enum class Kind {
    /// The steps have shrunk to nothing. A smaller tolerance may get further.
    collapse,
    /// Two solutions of different tolerances have drifted apart. Likewise.
    divergence,
    /// A shock forms, the problem becomes ill posed, or the data have no solution.
    certain,
    /// The limit on the work is reached.
    effort
  };

  Breakdown(Kind of_kind, forms::Horizon reached)
      : ComputationError(reached.reason), kind(of_kind), horizon(std::move(reached)) {}

  Kind kind;
  forms::Horizon horizon;
};

/// What a solution has taken so far.
struct StepperStatistics {
  long long n_steps = 0;
  /// Of the largest mesh.
  long long n_dofs = 0;
  double work = 0;
  /// The largest fraction of the tolerance that a step has used.
  double used_tolerance = 0;
  /// Whether `max_dofs` or the smallest cell has kept the mesh from being refined.
  bool is_capped = false;
  /// For each component: the largest value of its field, and the error that the latest step was allowed.
  std::vector<double> amplitudes = {};
  std::vector<double> allowed_errors = {};
};

/// All its functions but the accessors are collective.
class Stepper {
public:
  /// It solves up to `end`. The first two arguments must outlive it.
  Stepper(const forms::Formulation& formulation, const Schedule& schedule, double end,
          StepperSettings settings);

  [[nodiscard]] double time() const { return time_; }
  [[nodiscard]] bool is_done() const { return time_ >= end_; }
  [[nodiscard]] const StepperStatistics& statistics() const { return statistics_; }

  /// The next step. None passes the end of a slab. Throws Breakdown, `linear_algebra::OutOfMemory`, and an
  /// InputError if a Dirichlet value is not finite.
  std::shared_ptr<const Step> advance();

private:
  [[nodiscard]] const measure::TimeSlab& slab() const { return schedule_.slabs[slab_]; }
  [[nodiscard]] double tolerance_at(double time) const;
  [[nodiscard]] std::vector<double> allowed_errors(const std::vector<double>& amplitudes,
                                                   const std::vector<double>& rounding,
                                                   double tolerance) const;
  [[nodiscard]] TimeSpan next_span() const;

  [[nodiscard]] mesh::HalvedCells mesh_for_initial_values();
  [[nodiscard]] std::unique_ptr<fem::Triangulation> triangulate(const mesh::HalvedCells& halved) const;
  void use_mesh(std::unique_ptr<fem::Triangulation> triangulation);
  void restart();
  void enter_next_slab();

  bool mark_cells(const Step& step, const std::vector<double>& allowed, mesh::HalvedCells& halved);
  void coarsen_if_worthwhile();
  void shorten_step(const TimeSpan& rejected, double factor, const std::string& cause);
  void accept(Collocation solved, double time_error);
  void look_ahead(const Collocation& attempt);
  void check_effort();
  void check_for_shock();
  void check_compatibility(const Collocation& solved) const;

  const forms::Formulation& formulation_;
  const Schedule& schedule_;
  TimeSpan span_;
  double end_;
  StepperSettings settings_;
  RadauMethod method_;
  Tails tails_;
  PosednessWatch watch_;
  std::vector<bool> is_index_two_;
  std::vector<int> shock_forming_;
  /// Unrefined. Its copies share the finite elements that it has made.
  fem::Triangulation coarse_triangulation_;

  mesh::HalvedCells halved_;
  std::unique_ptr<Semidiscretization> system_;
  std::unique_ptr<CollocationSolver> solver_;

  int slab_ = 0;
  double time_;
  double step_length_;
  State state_;
  /// Whether `state_` was made by `restart`, and not by a step.
  bool is_restarted_ = true;
  /// Where Newton's method starts for the algebraic components of the first step.
  double algebraic_guess_ = 0;
  /// Whether no step has been tried since the start, or since a switch of the data.
  bool is_first_attempt_ = true;
  std::shared_ptr<const Step> latest_step_;
  StepperStatistics statistics_;
  /// The largest amplitude after the last step that was not tiny beside the time so far.
  double calm_amplitude_ = HUGE_VAL;
  /// The steepness of the initial values: see `check_for_shock`.
  std::optional<double> first_steepness_;
  /// For `check_effort`: the time for each unit of work, the time and the work at its last look.
  double pace_at_check_ = 0;
  double time_at_check_;
  double work_at_check_ = 0;
};

} // namespace pinncheck::evolution
