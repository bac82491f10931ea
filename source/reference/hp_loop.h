#pragma once

// The adaptive loop of the reference: solve, estimate, and raise the degree or halve cells.

#include "reference/estimator.h"
#include "reference/levels.h"

namespace pinncheck::reference {

/// One round of the loop.
struct RefinementCycle {
  /// With time, those of the largest mesh at all stages of all steps.
  long long n_dofs = 0;
  int degree = 0;
  /// The largest of any field; estimated.
  double relative_l2_error = 0;
};

/// Where the loop has paused. Going on with the loop does not change it.
struct ComputedSolution {
  std::shared_ptr<const fem::Triangulation> triangulation;
  fem::Solution solution = {};
  /// One for each seminorm.
  std::vector<ErrorEstimate> estimates = {};
  /// The last cycle is that of `solution`.
  std::vector<RefinementCycle> history = {};
  /// If the goals were not all met: why refinement stopped, as a clause.
  std::optional<std::string> shortfall = {};
  /// See `HpLoop::set_further_starts`.
  bool is_from_further_start = false;

  [[nodiscard]] double relative_l2_error() const { return history.back().relative_l2_error; }
};

/// Collective. For each seminorm: the error that the reference may have, given the latest solution and its
/// estimates. An entry is infinite for a seminorm that does not matter.
using Goals = std::function<std::vector<double>(const fem::Solution&, const std::vector<ErrorEstimate>&)>;

/// Goals that any solution meets. With them, the loop only shows that the solution is unique.
Goals no_goals();

/// Goals that bring the relative error of each field in L2 below `tolerance`. A field that cannot be told
/// from zero beside the others has none. The arguments must outlive the result.
Goals relative_goals(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                     double tolerance);

/// All its functions are collective.
class HpLoop {
public:
  /// Grades the first mesh. The arguments must outlive it. Throws a ComputationError if the formulation has
  /// an obstacle, or the coarse mesh is too large.
  HpLoop(const forms::Formulation& formulation, const measure::Regularity& regularity,
         const measure::Seminorms& seminorms);

  /// Raises the degree where the solution is smooth, and halves cells where it is not, until the goals are
  /// met, rounding is reached, or the DoFs are capped. If rounding has made the last solution worse than an
  /// earlier one, or the last solve fails for rounding or memory, the earlier one is returned.
  ///
  /// A later call goes on from there, and solves nothing if the goals are met. Once it has gone back to an
  /// earlier solution, it never refines again. Throws a ComputationError if the problem is singular or
  /// nothing converges. After any exception the loop is of no more use.
  ComputedSolution run(const Goals& goals);

  /// Where Newton's method starts if it fails from all else.
  void set_further_starts(std::vector<fem::FieldFunction> starts) {
    levels_.set_further_starts(std::move(starts));
  }

private:
  /// A solution that the loop may have to return to.
  struct Checkpoint {
    fem::Solution solution;
    std::vector<ErrorEstimate> estimates;
    /// The lengths of `refinements_` and `history_` at that time.
    int n_refinements = 0;
    int n_cycles = 0;
  };
  /// One refinement of the mesh. p4est cannot undo it, but it can be repeated on a new mesh.
  struct Refinement {
    Marks marks;
    bool rebalances = true;
  };

  void start_mesh();
  void choose_first_degree();
  void run_cycles(const Goals& goals);
  std::optional<std::string> solve_levels();
  void estimate(const Goals& goals);
  void set_allowed_errors(const Goals& goals);
  void record_cycle();

  [[nodiscard]] const fem::Solution& solution() const;
  [[nodiscard]] bool is_past_precision(int m) const;
  [[nodiscard]] std::vector<int> unmet_seminorms() const;
  [[nodiscard]] bool meets_goals() const;
  [[nodiscard]] bool is_thin_domain() const;

  bool try_advance();
  bool try_halve_cells(const std::vector<int>& unmet);
  [[nodiscard]] Marks mark_cells(const std::vector<int>& unmet, double fraction) const;
  void apply(const Refinement& refinement);

  [[nodiscard]] double loss_to_rounding(const Checkpoint& checkpoint, bool of_second_derivatives) const;
  [[nodiscard]] bool is_setback() const;
  void return_to_checkpoint(const std::string& reason);

  [[nodiscard]] std::optional<std::string> shortfall() const;
  void check_convergence(const std::optional<std::string>& shortfall) const;
  [[nodiscard]] ComputedSolution result() const;

  const forms::Formulation& formulation_;
  const measure::Regularity& regularity_;
  const measure::Seminorms& seminorms_;
  RefinementLimits limits_;
  /// Results share it, so it is copied before the loop goes on.
  std::shared_ptr<HpMesh> hp_mesh_;
  std::vector<Refinement> refinements_;
  Levels levels_;
  Estimator estimator_;
  /// The part of each goal that the estimate may use.
  double goal_fraction_ = 1;

  /// Of the latest cycle. The vectors have an entry for each seminorm.
  Differences differences_;
  std::vector<ErrorEstimate> estimates_;
  std::vector<double> allowed_errors_;
  std::vector<RefinementCycle> history_;

  /// The best solution so far that was seen to be unique, and the number of worse ones since.
  std::optional<Checkpoint> checkpoint_;
  int n_setbacks_ = 0;
  /// Set once the loop has returned to its checkpoint for good: why it can go no further.
  std::optional<std::string> dead_end_;
};

} // namespace pinncheck::reference
