#pragma once

// One solution of a stationary problem, against which any number of networks are measured.

#include "measure/point_values.h"
#include "reference/comparison.h"
#include "reference/cut_effects.h"

#include <pinncheck/reference.h>

namespace pinncheck::reference {

/// Which get errors.
enum class Quantities { fields, all };
enum class Functionals { none, all };

/// Where the errors of one approximation lie, as the quadrature has found it.
struct ErrorLayout {
  /// The rows of the partitions are the squares of the errors in these.
  measure::Seminorms seminorms;
  /// One, or one for each node in time. There are none if they would take too much memory.
  std::vector<measure::Partition> partitions = {};
  /// For each seminorm: how far the solution may be off.
  std::vector<double> errors_of_solution = {};
};

/// It is behind the public `Reference`, whose description holds for it too. All that is not a plain accessor
/// is collective.
class Verifier {
public:
  /// `formulation` must outlive it. Errors are measured where `window` is not zero, and residuals everywhere.
  /// An empty list of norms stands for all, here and below.
  explicit Verifier(const forms::Formulation& formulation, Expr window = 1.0,
                    const std::vector<Norm>& norms = {}, Quantities quantities = Quantities::all,
                    Functionals functionals = Functionals::none);
  Verifier(const Verifier&) = delete;
  Verifier& operator=(const Verifier&) = delete;

  /// Throws an InputError if the ansatz is not finite.
  [[nodiscard]] Approximation prepare(const problem::Ansatz& ansatz) const;

  /// Makes the solution good enough for the best of the approximations, in these norms. If there is no
  /// solution to be had, it sets `failure`. Throws an InputError if [exact] is wrong.
  Refinement refine_for(const std::vector<Approximation>& approximations,
                        const std::vector<Norm>& norms = {});
  /// Computes a solution with this relative error in L2 in each field, even if there is [exact]. Throws a
  /// ComputationError if there is none.
  Refinement refine_to(double tolerance);

  /// It leaves out the coercivity constant. `is_refined_for` says whether `refine_for` was given this
  /// approximation and these norms, which only the wording of a warning depends on.
  [[nodiscard]] Verification verify(const Approximation& approximation, const VerifyRequest& request,
                                    bool is_refined_for = true) const;

  /// There must be a solution. None of the norms may be a maximum.
  [[nodiscard]] ErrorLayout layout_of(const Approximation& approximation,
                                      const std::vector<Norm>& norms) const;
  /// Expressions in `solution`, or in `computed` if that is empty, on `active_cells`.
  [[nodiscard]] measure::PointFunction function_of(const Exprs& expressions) const;
  /// Collective. Entry [i][k] is expression k of those at location i.
  [[nodiscard]] Table expressions_at(const Exprs& expressions,
                                     const std::vector<mesh::Location>& locations) const;

  [[nodiscard]] const forms::Formulation& formulation() const { return formulation_; }
  [[nodiscard]] const measure::Seminorms& seminorms() const { return seminorms_; }
  [[nodiscard]] Expr window() const { return window_; }
  /// If set: why errors can never be measured, as a sentence.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }
  /// The finest finite element solution so far. With [exact], it may only have shown that to be unique.
  [[nodiscard]] const std::optional<ComputedSolution>& computed() const { return computed_; }
  /// Whether `computed` comes from refinement for networks or to a tolerance, and so has a whole error
  /// estimate.
  [[nodiscard]] bool is_refined() const { return loop_ != nullptr; }
  /// Whether errors are measured against [exact]. If the problem has one, they are never measured against
  /// anything else.
  [[nodiscard]] bool uses_exact() const { return exact_.has_value(); }
  /// Whether errors can be measured.
  [[nodiscard]] bool has_solution() const {
    return formulation_.problem.exact.empty() ? is_refined() : uses_exact();
  }
  /// What they are measured against, on `active_cells`. It is empty if there is nothing.
  [[nodiscard]] fem::FieldFunction solution() const;
  /// Throws a ComputationError if there is neither [exact] nor `computed`, or if cut cells leave the values
  /// unknown.
  void check_has_values() const;
  /// After that check, what to give for the solution's values: [exact] if that is in use, and else
  /// `computed`.
  [[nodiscard]] fem::FieldFunction usable_solution() const;
  /// Those of `usable_solution`, as far as they were asked for.
  [[nodiscard]] std::vector<FunctionalEstimate> functionals() const;
  [[nodiscard]] const measure::Regularity& regularity() const { return regularity_; }
  /// This rank's part of the finest mesh so far.
  [[nodiscard]] std::vector<mesh::Subcell> active_cells() const;

private:
  struct CheckedExact {
    Approximation approximation;
    /// As `check_exact` gives it.
    double defect = 0;
  };

  void run_loop(const Goals& goals, const std::vector<Approximation>& further_starts = {});
  void check_cuts_leave_values() const;
  [[nodiscard]] Verification measure_network(const Approximation& approximation, const VerifyRequest& request,
                                             bool is_refined_for,
                                             const std::vector<Point>& narrow_peaks) const;
  void add_errors(const Approximation& approximation, const VerifyRequest& request, bool is_refined_for,
                  const std::vector<Point>& narrow_peaks, Verification& result) const;
  void adopt_exact();
  [[nodiscard]] measure::Seminorms seminorms_of(const std::set<measure::SeminormKind>& kinds,
                                                Functionals functionals = Functionals::none) const;
  [[nodiscard]] std::vector<FunctionalEstimate> functionals_of(const fem::Solution& solution) const;
  [[nodiscard]] ReferenceSolution reference_for(const measure::Seminorms& some) const;

  const forms::Formulation& formulation_;
  measure::Regularity regularity_;
  Expr window_;
  Quantities quantities_;
  measure::Seminorms seminorms_;

  std::optional<ComputedSolution> computed_;
  /// These two belong to `computed_`, unless that has only shown [exact] to be unique.
  std::unique_ptr<HpLoop> loop_;
  std::optional<CutEffects> cut_effects_;
  /// What `refine_to` was last given.
  double tolerance_ = 0;
  std::optional<CheckedExact> exact_;
  std::optional<std::string> failure_;
  /// If set: why the loop can give nothing. With [exact] that need not be a `failure_`.
  std::optional<std::string> loop_failure_;
};

/// For each field, in a space of this degree.
std::vector<ReferenceSummary::Element> elements_of(const forms::Formulation& formulation, int degree);

/// The elements, the size and the accuracy of a computed solution.
ReferenceSummary summary_of(const forms::Formulation& formulation, const ComputedSolution& computed);

/// Collective. As `Verifier::refine_to`, for a solution that no network is compared with. It adds to
/// `warnings`.
ComputedSolution solve_problem(const forms::Formulation& formulation, double tolerance,
                               std::vector<std::string>& warnings);

} // namespace pinncheck::reference
