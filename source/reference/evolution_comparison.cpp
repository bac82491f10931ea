#include "reference/evolution_comparison.h"

#include "expression/calculus.h"
#include "measure/rounding.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pinncheck::reference {
namespace {

using measure::SeminormKind;
using Search = measure::RowGoal::Search;

constexpr int n_row_kinds = 5;

std::vector<TimeSpan> smooth_spans_of(const ComparisonSetting& setting, const Approximation& approximation,
                                      const TimeSpan& span) {
  Exprs formulas = approximation.original.formulas();
  append(formulas, setting.seminorms.rows());
  append(formulas, setting.formulation.problem.exact);
  formulas.push_back(setting.window);
  // The weight of a norm may have a pulse that the solution knows nothing of.
  return measure::split_at_pulses(setting.formulation.problem, setting.seminorms.rows(),
                                  problem::smooth_spans(formulas, span));
}

} // namespace

int EvolutionComparison::row(Row kind, int seminorm) const {
  return static_cast<int>(kind) * setting_.seminorms.size() + seminorm;
}

int EvolutionComparison::volume_row() const {
  return n_row_kinds * setting_.seminorms.size();
}

const measure::RowResult& EvolutionComparison::result(Row kind, int seminorm) const {
  return measure_.results()[row(kind, seminorm)];
}

/// Those of absent seminorms are zero, so that no derivative is carried for them.
Exprs EvolutionComparison::wanted_rows(const problem::Ansatz& ansatz) const {
  Exprs rows = setting_.seminorms.rows(ansatz);
  for (int m = 0; m < setting_.seminorms.size(); ++m)
    if (absence(m))
      std::fill_n(rows.begin() + setting_.seminorms[m].first, setting_.seminorms[m].size, Expr(0.0));
  return rows;
}

std::vector<measure::RowGoal> EvolutionComparison::row_goals(const EvolutionComparison* earlier) const {
  // Of squares. An error need not be integrated more closely than this part of the difference between the
  // solutions.
  constexpr double part_of_difference = 0.05;
  const double squared_rounding = relative_rounding * relative_rounding;
  std::vector<measure::RowGoal> goals(volume_row() + 1);
  goals[volume_row()].pointwise = Search::sampled;
  for (int m = 0; m < setting_.seminorms.size(); ++m) {
    const SeminormKind kind = setting_.seminorms[m].kind;
    measure::RowGoal& error = goals[row(Row::error, m)];
    measure::RowGoal& solution = goals[row(Row::solution, m)];
    measure::RowGoal& difference = goals[row(Row::difference, m)];
    goals[row(Row::change, m)].is_absolute = goals[row(Row::change_of_solution, m)].is_absolute = true;
    if (kind == SeminormKind::largest) {
      error.pointwise = solution.pointwise = Search::refined;
      difference.pointwise = Search::sampled;
      error.floor_terms = {{row(Row::solution, m), std::pow(amplified_rounding, 2)},
                           {volume_row(), std::pow(network_rounding_[m], 2)}};
      continue;
    }
    for (const Row driving : {Row::error, Row::solution}) {
      measure::RowGoal& goal = goals[row(driving, m)];
      goal.drives = true;
      goal.floor_terms = {{row(Row::difference, m), part_of_difference},
                          {row(Row::solution, m), squared_rounding}};
      goal.floor_terms.emplace_back(volume_row(), std::pow(network_rounding_[m] / 2, 2));
      goal.expected_integral = earlier != nullptr ? earlier->result(driving, m).integral.value : 0;
    }
    if (kind == SeminormKind::value) {
      error.of_slices = solution.of_slices = Search::refined;
      difference.of_slices = goals[row(Row::change, m)].of_slices = Search::sampled;
      error.keeps_curve = setting_.seminorms[m].quantity < count(setting_.formulation.fields());
    }
  }
  return goals;
}

EvolutionComparison::EvolutionComparison(const ComparisonSetting& setting, Approximation approximation,
                                         const TimeSpan& span, int degree, const EvolutionComparison* earlier)
    : setting_(setting), approximation_(std::move(approximation)), span_(span),
      network_rows_(approximation_.ansatz, wanted_rows(approximation_.ansatz)), window_({setting.window}),
      smooth_spans_(smooth_spans_of(setting, approximation_, span)),
      network_rounding_(measure::rounding_by_seminorm(setting.formulation.problem, approximation_.ansatz,
                                                      setting.seminorms)),
      // With fewer points, the error of the coarse solution would vanish at all of them.
      measure_(setting.formulation.problem, span, row_goals(earlier),
               std::max(degree + 1, measure::usual_gauss_points(setting.formulation.dim()))) {
  const problem::Problem& problem = setting.formulation.problem;
  Exprs rows = wanted_rows({});
  if (setting.exact != nullptr)
    exact_rows_.emplace(setting.exact->ansatz, rows);
  space_order_ = problem::space_order(rows, problem.variables());
  time_order_ = problem::time_order(rows, problem.variables());
  for (Expr& expression : rows)
    expression = problem::with_rate_components(expanded(expression), problem);
  solution_rows_ = Tape(rows);
  initial_values_ = Tape(with_partials(problem.initial, problem.dim(), space_order_));
}

/// `cells` has the cell of the step for each origin. With `is_initial`, a component that has initial values
/// takes those themselves: the step has only their projection, which overshoots at a jump.
measure::Integrand EvolutionComparison::solution_rows(double time, const evolution::Step& step,
                                                      std::vector<int> cells, bool is_initial) const {
  const auto fields = std::make_shared<const fem::PiecewisePolynomial>(step.at(time, time_order_));
  return [this, fields, cells = std::move(cells), is_initial](int origin, const mesh::MappedPoints& points) {
    Jets jets = fields->on(cells[origin], points, space_order_);
    if (is_initial) {
      const std::vector<int>& orders = setting_.formulation.problem.evolution.value().time_orders;
      const Table given = problem::evaluate_limits(initial_values_, points);
      for (int c = 0; c < count(orders); ++c)
        if (orders[c] > 0)
          std::copy(given[c * jets.partials()], given[(c + 1) * jets.partials()], jets.row(c));
    }
    return problem::evaluate(solution_rows_, points, jets);
  };
}

Table EvolutionComparison::squares(const Table& network, const Table& fine, const Table& coarse,
                                   const mesh::MappedPoints& points) const {
  const Table window = problem::evaluate(window_, points);
  const bool is_blind = !sees_all_ && setting_.exact == nullptr && !points.on.is_face() &&
                        points.times[0] != span_.start &&
                        setting_.schedule.time_since_jump(points.times[0]) < setting_.schedule.blind_duration;
  Table sums(volume_row() + 1, points.size());
  for (int q = 0; q < points.size(); ++q) {
    if (window[0][q] == 0)
      continue;
    sums[volume_row()][q] = 1;
    for (int m = 0; m < setting_.seminorms.size(); ++m) {
      const measure::Seminorm& seminorm = setting_.seminorms[m];
      if (is_blind && seminorm.kind == SeminormKind::largest)
        continue;
      for (int k = seminorm.first; k < seminorm.first + seminorm.size; ++k) {
        const double error = network[k][q] - fine[k][q];
        const double difference = fine[k][q] - coarse[k][q];
        sums[row(Row::error, m)][q] += error * error;
        sums[row(Row::solution, m)][q] += fine[k][q] * fine[k][q];
        sums[row(Row::difference, m)][q] += difference * difference;
        sums[row(Row::change, m)][q] += difference * (2 * error + difference);
        sums[row(Row::change_of_solution, m)][q] += difference * (difference - 2 * fine[k][q]);
      }
    }
  }
  return sums;
}

measure::SliceFunctions EvolutionComparison::slice_at(double time, const evolution::Stretch& stretch,
                                                      bool is_initial) {
  const forms::Formulation& formulation = setting_.formulation;
  const Means means = means_at(formulation, approximation_, time);
  mean_error_ = std::max(mean_error_, means.error);
  if (setting_.exact != nullptr) {
    const auto integrand = [this, means, of_exact = means_at(formulation, *setting_.exact, time)](
                               int, const mesh::MappedPoints& points) {
      const Table exact = exact_rows_.value()(points, of_exact.values);
      return squares(network_rows_(points, means.values), exact, exact, points);
    };
    const auto slab = std::ranges::lower_bound(setting_.schedule.slabs, stretch.span.end, {},
                                               [](const measure::TimeSlab& it) { return it.span.end; });
    const mesh::HalvedCells& halved =
        is_initial ? setting_.schedule.slabs.front().least_mesh : slab->least_mesh;
    return {measure::slice_pieces(formulation.problem, parallel::locally_owned(mesh::leaves_of(
                                                           formulation.coarse_mesh(), halved))),
            integrand};
  }
  const evolution::Step& fine = evolution::step_at(stretch.fine, time);
  const evolution::Step& coarse = evolution::step_at(stretch.coarse, time);
  if (!overlay_ || !overlay_->fits(fine, coarse)) {
    overlay_.emplace(formulation.coarse_mesh(), fine, coarse);
    pieces_ = measure::slice_pieces(formulation.problem, overlay_->cells);
  }
  const auto integrand = [this, means, of_fine = solution_rows(time, fine, overlay_->in_fine, is_initial),
                          of_coarse = solution_rows(time, coarse, overlay_->in_coarse, is_initial)](
                             int origin, const mesh::MappedPoints& points) {
    return squares(network_rows_(points, means.values), of_fine(origin, points), of_coarse(origin, points),
                   points);
  };
  return {pieces_, integrand};
}

/// A cell in the thin layer after a jump overshoots, and differs there between the two solutions. So an error
/// counts in a cell only as far as it passes a few times that difference. The cell's points may miss a part
/// of it too.
void EvolutionComparison::look_while_blind(double time, const evolution::Stretch& stretch) {
  constexpr double safety = 3;
  constexpr double sampling_loss = 0.05;
  const measure::SliceFunctions functions = slice_at(time, stretch, false);
  const Quadrature& rule =
      gauss(setting_.formulation.problem.variables().has_domain ? stretch.fine[0]->pieces[0].degree + 2 : 1);
  const int n_seminorms = setting_.seminorms.size();
  const std::vector<mesh::Subcell>& cells = overlay_.value().cells;
  std::vector<measure::Peak> peaks(cells.size() * n_seminorms);
  sees_all_ = true;
  parallel::for_each_together(count(cells), [&](int cell) {
    const mesh::MappedPoints points =
        mesh::at_time(mesh::mapped_quadrature(setting_.formulation.coarse_mesh(), cells[cell], rule), time);
    const Table values = functions.integrand(cell, points);
    for (int m = 0; m < n_seminorms; ++m) {
      const double* errors = values[row(Row::error, m)];
      const double* differences = values[row(Row::difference, m)];
      const double* worst = std::max_element(errors, errors + points.size());
      peaks[cell * n_seminorms + m] = {
          .value = std::sqrt(*worst),
          .error = sampling_loss * std::sqrt(*worst) +
                   safety * std::sqrt(*std::max_element(differences, differences + points.size())),
          .at = points.x[worst - errors],
          .time = time};
    }
  });
  sees_all_ = false;
  peaks = parallel::gather(peaks);
  for (int k = 0; k < count(peaks); ++k) {
    measure::Peak& best = blind_peaks_[k % n_seminorms];
    if (peaks[k].value - peaks[k].error > best.value - best.error)
      best = peaks[k];
  }
}

/// While maxima are blind after a jump, the solution is still known where its values are given.
void EvolutionComparison::look_at_dirichlet_values(double time, const evolution::Stretch& stretch) {
  const forms::Formulation& formulation = setting_.formulation;
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const measure::Integrand integrand = slice_at(time, stretch, false).integrand;
  std::vector<measure::Piece> faces;
  for (const measure::Piece& piece : pieces_)
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, piece.on.cell))
      if (!formulation.boundary.condition_sets[formulation.boundary.set_of(coarse_mesh, face)]
               .dirichlet_values.empty())
        faces.push_back({face, piece.origin});
  const auto at_time = [&](int origin, const mesh::MappedPoints& points) {
    return integrand(origin, mesh::at_time(points, time));
  };
  const std::vector<measure::Peak> peaks =
      measure::maximize(coarse_mesh, faces, at_time, row(Row::change, 0));
  for (int m = 0; m < setting_.seminorms.size(); ++m) {
    // A derivative is not given there.
    if (setting_.seminorms[m].kind != SeminormKind::largest || setting_.seminorms[m].excess > 0)
      continue;
    for (const Row kind : {Row::error, Row::solution, Row::difference}) {
      measure::Peak peak = peaks[row(kind, m)];
      peak.time = time;
      measure_.offer_peak(row(kind, m), peak);
    }
  }
}

void EvolutionComparison::add(const evolution::Stretch& stretch) {
  // Relative to the interval: more than the gap at a switch.
  const double rounding = 1e-12 * std::max({span_.duration(), std::abs(span_.start), std::abs(span_.end)});
  const evolution::Schedule& schedule = setting_.schedule;
  show_progress(fmt::format("Measuring the errors of {} at t = {:.4g}", approximation_.original.name,
                            stretch.span.start));
  const measure::Slicer slicer = [&](double time) { return slice_at(time, stretch, false); };
  for (TimeSpan span : measure::intersections(stretch.span, smooth_spans_)) {
    // The start itself belongs to the initial values.
    if (span.start == span_.start)
      span.start = std::max(std::nextafter(span.start, span.end), span.at(1e-14));
    if (!problem::at_time(setting_.window, span.at(0.5)).is(0) || !setting_.window.has(uses::branch))
      measure_.add_span(span, slicer);
  }
  if (setting_.exact == nullptr)
    for (const double jump : schedule.jump_times) {
      // At times that fall geometrically over six digits.
      constexpr int n_blind_times = 36;
      constexpr double blind_ratio = 0.68;
      for (int k = 1; k <= n_blind_times; ++k)
        if (const double time = jump + schedule.blind_duration * std::pow(blind_ratio, k);
            stretch.span.start < time && time <= stretch.span.end)
          look_while_blind(time, stretch);
      if (jump == stretch.span.start)
        look_at_dirichlet_values(jump, stretch);
      if (const double time = jump + (1 + 1e-6) * schedule.blind_duration;
          stretch.span.start <= time && time < stretch.span.end)
        measure_.look_at(time, slicer);
    }
  while (count(moments_) < count(setting_.times) &&
         setting_.times[moments_.size()] <= stretch.span.end + rounding) {
    const bool is_initial = moments_.empty();
    const measure::Slicer at_moment = [&](double time) { return slice_at(time, stretch, is_initial); };
    moments_.push_back(measure_.look_at(setting_.times[moments_.size()], at_moment).integrals);
  }
}

} // namespace pinncheck::reference
