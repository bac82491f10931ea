#pragma once

#include "measure/regularity.h"
#include "mesh/locate.h"
#include "reference/evolution_comparison.h"
#include "reference/functional_history.h"
#include "reference/verifier.h"

// What Verifier is for a stationary problem, for one with time.
namespace pinncheck::reference {

/// The solution at one time, on all cells of all ranks.
struct Snapshot {
  double time = 0;
  std::vector<mesh::Subcell> cells;
  /// The expressions that were asked for. Its points must have that time.
  measure::PointFunction values;
  /// The finite element solution. It is empty if [exact] is in use.
  fem::FieldFunction fields = {};
};

/// Entry [i][c] of each is component c at location i.
struct ValuesInTime {
  Table fine;
  Table coarse;
};

/// The memory for the steps of a solution that is to be drawn, or evaluated. Those that do not fit are
/// computed again.
constexpr double usual_kept_bytes = 2e8;

/// All that is not a plain accessor is collective.
class EvolutionVerifier {
public:
  struct Options {
    Expr window = 1.0;
    std::vector<Norm> norms = {};
    Quantities quantities = Quantities::all;
    /// As in ReferenceOptions.
    int n_times = 21;
    double max_kept_bytes = 0;
    Functionals functionals = Functionals::none;
  };

  /// `formulation` must outlive it.
  EvolutionVerifier(const forms::Formulation& formulation, Options options);
  EvolutionVerifier(const EvolutionVerifier&) = delete;
  EvolutionVerifier& operator=(const EvolutionVerifier&) = delete;

  /// These are as in Verifier. `refine_for` measures the errors on the way.
  [[nodiscard]] Approximation prepare(const problem::Ansatz& ansatz) const;
  Refinement refine_for(const std::vector<Approximation>& approximations,
                        const std::vector<Norm>& norms = {});
  Refinement refine_to(double tolerance);
  /// Runs the loop for other goals. Throws a ComputationError if there is no solution.
  void refine(const Assessor& assess);
  /// Checks [exact], which must be there, and makes it the solution.
  void adopt_exact();

  /// The errors of an approximation: as `refine_for` left them if it was entry `index` there, and else
  /// measured anew. Null if there is no solution.
  [[nodiscard]] std::shared_ptr<const EvolutionComparison> compare(const Approximation& approximation,
                                                                   std::optional<int> index) const;
  [[nodiscard]] Verification verify(const Approximation& approximation, const VerifyRequest& request,
                                    std::optional<int> index, bool is_refined_for = true) const;

  /// As in Verifier.
  [[nodiscard]] ErrorLayout layout_of(const Approximation& approximation,
                                      const std::vector<Norm>& norms) const;

  /// For each of `times`, which must rise within `span`. It shows [exact] if that is in use. Throws a
  /// ComputationError if there is no solution.
  void visit_snapshots(const std::vector<double>& times, const Exprs& expressions,
                       const std::function<void(const Snapshot&)>& visit) const;
  /// Likewise at some locations within `span`, with a row for each.
  [[nodiscard]] Table values_at(const std::vector<mesh::Location>& locations) const;
  /// The same for expressions in the fields and their derivatives.
  [[nodiscard]] Table expressions_at(const Exprs& expressions,
                                     const std::vector<mesh::Location>& locations) const;
  /// For each of `times`, as far as they were asked for: the functionals of the solution.
  [[nodiscard]] std::vector<std::vector<FunctionalEstimate>> functionals() const;
  /// Those of the history.
  [[nodiscard]] std::vector<double> times() const;
  /// As `values_at`, in a pass of the loop. Locations beyond its span get NaN.
  [[nodiscard]] ValuesInTime values_in_pass(const Replay& replay, const TimeSpan& span,
                                            const std::vector<mesh::Location>& locations) const;

  [[nodiscard]] const forms::Formulation& formulation() const { return formulation_; }
  [[nodiscard]] const measure::Seminorms& seminorms() const { return seminorms_; }
  [[nodiscard]] const measure::Regularity& regularity() const { return regularity_; }
  [[nodiscard]] const evolution::Schedule& schedule() const { return schedule_; }
  [[nodiscard]] Expr window() const { return options_.window; }
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  [[nodiscard]] bool uses_exact() const { return exact_.has_value(); }
  /// How far [exact] may be off, relative to its size.
  [[nodiscard]] double exact_defect() const { return exact_defect_; }
  [[nodiscard]] bool has_solution() const {
    return formulation_.problem.exact.empty() ? loop_ != nullptr : uses_exact();
  }
  /// Null until a solution has been computed.
  [[nodiscard]] const ToleranceLoop* loop() const { return loop_.get(); }
  [[nodiscard]] std::optional<ReferenceSummary> summary() const;
  /// Where the solution is known, and if that ends early, a sentence that says why.
  [[nodiscard]] TimeSpan span() const;
  [[nodiscard]] std::optional<std::string> cut_short() const;

private:
  [[nodiscard]] ComparisonSetting setting() const;
  [[nodiscard]] std::shared_ptr<const EvolutionComparison>
  compare_anew(const Approximation& approximation,
               const std::function<void(const measure::Partition&)>& visit_partition = {}) const;
  [[nodiscard]] ConvergenceOf convergence_of() const;
  void refine_with_functionals(const Assessor& assess, const FunctionalHistory::Allowance& allowed);
  void throw_unless_solved() const;
  void add_functionals(const Approximation& approximation, Verification& result) const;
  void add_errors(const EvolutionComparison& comparison, const Approximation& approximation,
                  const std::vector<Norm>& norms, bool is_refined_for, Verification& result) const;

  const forms::Formulation& formulation_;
  Options options_;
  measure::Regularity regularity_;
  measure::Seminorms seminorms_;
  /// Those that tell of the functionals.
  measure::Seminorms with_functionals_;
  evolution::Schedule schedule_;
  /// The problem's interval, less what follows the last time at which the window holds.
  TimeSpan wanted_span_;

  std::unique_ptr<ToleranceLoop> loop_;
  /// Of the approximations that `refine_for` was last given.
  std::vector<std::shared_ptr<const EvolutionComparison>> comparisons_;
  std::vector<std::vector<FunctionalEstimate>> functionals_;
  std::optional<Approximation> exact_;
  double exact_defect_ = 0;
  std::optional<std::string> failure_;
};

} // namespace pinncheck::reference
