#pragma once

#include "measure/over_time.h"
#include "reference/approximation.h"
#include "reference/tolerance_loop.h"

#include <pinncheck/verification.h>

// Measures the distance of one approximation from a solution with time, stretch by stretch.
namespace pinncheck::reference {

/// What all comparisons with one solution share. Its references must outlive them.
struct ComparisonSetting {
  const forms::Formulation& formulation;
  const evolution::Schedule& schedule;
  const measure::Seminorms& seminorms;
  Expr window;
  /// Those of the history, in order.
  std::vector<double> times;
  /// If set, it takes the place of computed steps.
  const Approximation* exact = nullptr;
  /// How far that may be off, relative to its size.
  double relative_defect = 0;
};

/// How the figures of each kind converge.
using ConvergenceOf = std::function<Convergence(int kind)>;

/// `add` is collective.
class EvolutionComparison {
public:
  /// On `span`, with a solution of this degree in space. `earlier` may be the same comparison in an earlier
  /// pass.
  EvolutionComparison(const ComparisonSetting& setting, Approximation approximation, const TimeSpan& span,
                      int degree, const EvolutionComparison* earlier);

  /// Stretches must come in order. With an exact solution they need no steps.
  void add(const evolution::Stretch& stretch);

  /// Has later calls of `add` show where the errors lie. Row m is the square of the error in seminorm m.
  void visit_partitions(std::function<void(const measure::Partition&)> visit) {
    measure_.visit_partitions(std::move(visit));
  }
  /// For each seminorm: how far the solution may be off, which bounds what it adds to the uncertainty of any
  /// network's error.
  [[nodiscard]] std::vector<double> errors_of_solution(const ConvergenceOf& convergence) const;

  /// What the solution must meet for these norms; an empty list stands for all.
  [[nodiscard]] Assessment assess(const std::vector<Norm>& norms) const;

  [[nodiscard]] std::vector<Expected<NormError>> errors_by_seminorm(const ConvergenceOf& convergence) const;
  [[nodiscard]] std::vector<FieldErrors> errors(const std::vector<Norm>& norms,
                                                const ConvergenceOf& convergence) const;
  /// Those at times beyond the span have no figures.
  [[nodiscard]] std::vector<Moment> moments(const ConvergenceOf& convergence) const;
  [[nodiscard]] std::vector<FirstPassage> first_passages() const;
  /// The square of a field's error in L2, against time.
  [[nodiscard]] const measure::Curve& squared_error_curve(int field) const;

private:
  /// Relative to the solution. The steps leave this much rounding, whatever the tolerance.
  static constexpr double relative_rounding = 1e-12;
  /// Likewise. A derivative, or an equation that amplifies it, may make this much of that.
  static constexpr double amplified_rounding = 1e-7;

  /// The integrand has these five rows for each seminorm: the squares of the error, of the solution, and of
  /// the difference between the two computed solutions; and how much the first and the second are larger for
  /// the coarse solution.
  enum class Row { error, solution, difference, change, change_of_solution };
  /// The figures of one seminorm that the loop is asked to settle.
  enum class Figure { error, solution, difference, largest_in_time, history };

  [[nodiscard]] int row(Row kind, int seminorm) const;
  /// After all those comes one that is 1 in the window.
  [[nodiscard]] int volume_row() const;
  [[nodiscard]] static int kind_of(Figure figure, int seminorm);
  [[nodiscard]] const measure::RowResult& result(Row kind, int seminorm) const;
  [[nodiscard]] std::optional<std::string> absence(int seminorm) const;
  [[nodiscard]] std::vector<measure::RowGoal> row_goals(const EvolutionComparison* earlier) const;
  [[nodiscard]] Exprs wanted_rows(const problem::Ansatz& ansatz) const;

  [[nodiscard]] measure::SliceFunctions slice_at(double time, const evolution::Stretch& stretch,
                                                 bool is_initial);
  [[nodiscard]] measure::Integrand solution_rows(double time, const evolution::Step& step,
                                                 std::vector<int> cells, bool is_initial) const;
  [[nodiscard]] Table squares(const Table& network, const Table& fine, const Table& coarse,
                              const mesh::MappedPoints& points) const;
  void look_while_blind(double time, const evolution::Stretch& stretch);
  void look_at_dirichlet_values(double time, const evolution::Stretch& stretch);

  /// One seminorm of one row over the whole span, and how far the quadrature or the search may have missed
  /// it.
  struct Size {
    double value = 0;
    double uncertainty = 0;
    bool is_infinite = false;
  };
  [[nodiscard]] Size size_of(Row kind, int seminorm, bool is_largest_in_time = false) const;
  [[nodiscard]] double change_of_error(int seminorm, bool is_largest_in_time = false) const;
  [[nodiscard]] std::optional<measure::Peak> higher_blind_peak(int seminorm) const;
  [[nodiscard]] double change_of_solution(int seminorm) const;
  [[nodiscard]] double least_error_of_interest(int seminorm) const;
  [[nodiscard]] double scale_of_moment(int seminorm, int moment) const;
  [[nodiscard]] double change_of_history(int seminorm) const;
  [[nodiscard]] Expected<NormError> seminorm_error(int seminorm, bool is_largest_in_time,
                                                   const ConvergenceOf& convergence) const;
  [[nodiscard]] NormError with_uncertainties(int seminorm, const Size& error, const Size& solution,
                                             double of_error, double of_solution) const;

  ComparisonSetting setting_;
  Approximation approximation_;
  TimeSpan span_;
  /// `wanted_rows` of the approximation, of the exact solution, and in terms of fields and rate components.
  problem::Formula network_rows_;
  std::optional<problem::Formula> exact_rows_;
  Tape solution_rows_;
  int space_order_ = 0;
  int time_order_ = 0;
  /// The initial values, with their derivatives to `space_order_`.
  Tape initial_values_;
  Tape window_;
  /// Where no formula of the approximation, the quantities or the window changes its branch.
  std::vector<TimeSpan> smooth_spans_;

  /// As `measure::rounding_by_seminorm` gives it.
  std::vector<double> network_rounding_;

  measure::SpaceTimeMeasure measure_;
  std::optional<evolution::Overlay> overlay_;
  std::vector<measure::Piece> pieces_;
  double mean_error_ = 0;
  /// By seminorm: the error that is surely the largest of those while maxima are blind. Its value and its
  /// error are no squares.
  std::map<int, measure::Peak> blind_peaks_;
  /// Set while `look_while_blind` is at work.
  bool sees_all_ = false;
  /// For each of the history's times so far, the integrals of all rows.
  std::vector<std::vector<measure::Integral>> moments_;
};

} // namespace pinncheck::reference
