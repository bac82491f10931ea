#include "reference/evolution_verifier.h"

#include "expression/calculus.h"
#include "measure/point_values.h"
#include "measure/residuals.h"
#include "numerics/polynomial_at_point.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "reference/comparison.h"
#include "reference/exact.h"
#include "reference/norms.h"
#include "reference/own_norm_errors.h"
#include "reference/public_residuals.h"
#include "reference/time_warnings.h"
#include "reference/verification_warnings.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck::reference {
namespace {

measure::SeminormSelection selection_for(const EvolutionVerifier::Options& options) {
  // The gradient leads the quadrature to narrow peaks.
  std::set<measure::SeminormKind> kinds = kinds_in(options.norms);
  kinds.insert(measure::SeminormKind::gradient);
  const bool wants_all = options.quantities == Quantities::all;
  return {.kinds = kinds, .has_all_quantities = wants_all, .has_own_norms = wants_all};
}

TimeSpan span_of_window(Expr window, TimeSpan span) {
  const TimeSpan whole = span;
  for (const TimeSpan& piece : problem::smooth_spans({window}, whole))
    if (!problem::at_time(window, piece.at(0.5)).is(0))
      span.end = piece.end;
  return span;
}

/// The components of a step at one location, whose time lies in it.
void evaluate_step(const evolution::Step& step, const mesh::Location& location, double* values) {
  const int cell = step.mesh->index.holding(location.coarse_cell, location.unit).value();
  const mesh::Subcell& subcell = step.mesh->cells[cell];
  const Polynomial fields = step.on_cell(cell, location.time.value());
  const BasisAtPoint basis(fields.dim, fields.degree, (1 / subcell.size) * (location.unit - subcell.lower));
  for (int c = 0; c < step.n_components; ++c)
    values[c] = basis.value(fields, c);
}

/// Collective. Calls `visit(i, stretch)` on all threads for each location i that a stretch of the pass holds.
void visit_locations(const Replay& replay, const TimeSpan& span, const std::vector<mesh::Location>& locations,
                     const std::function<void(int, const evolution::Stretch&)>& visit) {
  std::vector<int> by_time(locations.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::ranges::stable_sort(by_time, {}, [&](int i) { return locations[i].time; });
  auto next = by_time.begin();
  replay([&](const evolution::Stretch& stretch) {
    const auto end = std::find_if(next, by_time.end(),
                                  [&](int i) { return !is_due(locations[i].time.value(), stretch, span); });
    parallel::for_each_together(static_cast<int>(end - next), [&](int k) { visit(next[k], stretch); });
    next = end;
  });
}

/// As a step evaluates them: with their divergences worked out, and rate components for derivatives in time.
Exprs with_rates(const Exprs& expressions, const problem::Problem& problem) {
  Exprs rows;
  for (const Expr& expression : expressions)
    rows.push_back(problem::with_rate_components(expanded(expression), problem));
  return rows;
}

} // namespace

EvolutionVerifier::EvolutionVerifier(const forms::Formulation& formulation, Options options)
    : formulation_(formulation), options_(std::move(options)),
      regularity_(formulation.obstacle ? measure::Regularity{} : measure::find_regularity(formulation)),
      seminorms_(formulation, regularity_, options_.window, selection_for(options_)),
      with_functionals_(formulation, regularity_, options_.window,
                        {.kinds = {},
                         .has_all_quantities = false,
                         .has_functionals = options_.functionals == Functionals::all}),
      schedule_(evolution::make_schedule(formulation)),
      wanted_span_(span_of_window(options_.window, formulation.problem.evolution.value().span)) {}

Approximation EvolutionVerifier::prepare(const problem::Ansatz& ansatz) const {
  check_finite(formulation_.problem, ansatz);
  return make_approximation(formulation_, with_functionals_, ansatz, times());
}

std::vector<double> EvolutionVerifier::times() const {
  std::vector<double> all;
  for (int k = 0; k < options_.n_times; ++k)
    all.push_back(formulation_.problem.evolution.value().span.at(k / (options_.n_times - 1.0)));
  return all;
}

ComparisonSetting EvolutionVerifier::setting() const {
  ComparisonSetting setting{formulation_, schedule_, seminorms_, options_.window, times()};
  if (exact_) {
    setting.exact = &*exact_;
    setting.relative_defect = exact_defect_;
  }
  return setting;
}

void EvolutionVerifier::refine(const Assessor& assess) {
  if (failure_ && !exact_)
    throw ComputationError(*failure_);
  try {
    // The work is done on a copy, so that an interruption leaves the loop as it was.
    auto loop = loop_ ? std::make_unique<ToleranceLoop>(*loop_)
                      : std::make_unique<ToleranceLoop>(formulation_, schedule_, wanted_span_.end,
                                                        options_.window, options_.max_kept_bytes);
    loop->run(assess);
    loop_ = std::move(loop);
    comparisons_.clear();
  } catch (const ComputationError& error) {
    loop_.reset();
    comparisons_.clear();
    if (formulation_.problem.exact.empty())
      failure_ = error.what();
    throw;
  }
}

/// As `refine`, with the functionals taken in each pass, and demands on them too.
void EvolutionVerifier::refine_with_functionals(const Assessor& assess,
                                                const FunctionalHistory::Allowance& allowed) {
  std::optional<FunctionalHistory> latest;
  refine([&](const Replay& replay, const TimeSpan& span) {
    FunctionalHistory history(formulation_, schedule_, with_functionals_, times(), span);
    const Replay watched = [&](const evolution::StretchVisitor& visit) {
      return replay([&](const evolution::Stretch& stretch) {
        history.add(stretch);
        visit(stretch);
      });
    };
    Assessment assessment = assess(watched, span);
    append(assessment.demands, history.demands(allowed));
    latest.emplace(history);
    return assessment;
  });
  functionals_ = latest.value().estimates(*loop_);
}

std::vector<std::vector<FunctionalEstimate>> EvolutionVerifier::functionals() const {
  const std::vector<FunctionalEstimate> absent(with_functionals_.of_functionals().size(),
                                               Absence{"there is no reference"});
  std::vector all(options_.n_times, absent);
  if (!exact_)
    return loop_ && !functionals_.empty() ? functionals_ : all;
  for (int moment = 0; moment < count(exact_->functionals); ++moment)
    all[moment] = functionals_of_exact(exact_->functionals[moment], exact_defect_);
  return all;
}

void EvolutionVerifier::add_functionals(const Approximation& approximation, Verification& result) const {
  if (approximation.functionals.empty())
    return;
  const std::vector<std::vector<FunctionalEstimate>> of_solution = functionals();
  std::vector<Moment>& moments = result.history.value().moments;
  for (int k = 0; k < count(moments); ++k)
    moments[k].functionals =
        functional_values(formulation_.problem, of_solution[k], approximation.functionals[k]);
  result.functionals =
      functional_values(formulation_.problem, of_solution.back(), approximation.functionals.back());
  if (!result.failure)
    append(result.warnings, functional_warnings(result.functionals, /*has_network=*/true));
}

void EvolutionVerifier::adopt_exact() {
  exact_defect_ = relative_error_of_exact(check_exact(formulation_, regularity_, schedule_.slabs));
  exact_ = make_approximation(formulation_, with_functionals_, exact_ansatz(formulation_.problem), times());
}

Refinement EvolutionVerifier::refine_for(const std::vector<Approximation>& approximations,
                                         const std::vector<Norm>& norms) {
  if (failure_)
    return {};
  std::vector<std::shared_ptr<const EvolutionComparison>> latest;
  const Assessor assess = [&](const Replay& replay, const TimeSpan& span) {
    std::vector<std::shared_ptr<EvolutionComparison>> comparisons;
    replay([&](const evolution::Stretch& stretch) {
      for (int k = count(comparisons); k < count(approximations); ++k)
        comparisons.push_back(std::make_shared<EvolutionComparison>(
            setting(), approximations[k], span, stretch.fine[0]->pieces[0].degree,
            latest.empty() ? nullptr : latest[k].get()));
      for (const auto& comparison : comparisons)
        comparison->add(stretch);
    });
    latest.assign(comparisons.begin(), comparisons.end());
    Assessment all;
    for (const auto& comparison : comparisons) {
      const Assessment one = comparison->assess(norms);
      append(all.demands, one.demands);
      all.wanted_tolerance = std::min(all.wanted_tolerance, one.wanted_tolerance);
    }
    return all;
  };
  try {
    if (!formulation_.problem.exact.empty()) {
      if (!exact_)
        adopt_exact();
      for (const Approximation& approximation : approximations)
        latest.push_back(compare_anew(approximation));
      comparisons_ = latest;
      return {};
    }
    refine_with_functionals(assess, [&](int moment, int k, const FunctionalEstimate& value) {
      double least = HUGE_VAL;
      for (const Approximation& approximation : approximations)
        least = std::min(least, allowed_uncertainty(value, approximation.functionals[moment][k]));
      return least;
    });
  } catch (const ComputationError& error) {
    failure_ = error.what();
    return {};
  }
  comparisons_ = latest;
  return {.shortfall = loop_->shortfall()};
}

Refinement EvolutionVerifier::refine_to(double tolerance) {
  // A field whose norm is below this fraction of the largest cannot be told from zero.
  constexpr double negligible_field = 1e-10;
  // Above the kinds of any comparison.
  constexpr int first_kind = 1'000'000;
  if (!formulation_.problem.exact.empty() && !exact_)
    check_exact(formulation_, regularity_, schedule_.slabs);
  const Assessor assess = [&](const Replay& replay, const TimeSpan&) {
    const evolution::PairStatistics statistics = replay([](const evolution::Stretch&) {});
    Assessment assessment{.demands = {}, .wanted_tolerance = tolerance};
    for (int f = 0; f < count(statistics.sizes); ++f) {
      const double size = statistics.sizes[f];
      assessment.demands.push_back(
          {.kind = first_kind + f,
           .change = statistics.differences[f],
           .allowed =
               size > negligible_field * std::ranges::max(statistics.sizes) ? tolerance * size : HUGE_VAL,
           .is_essential = !formulation_.form.is_multiplier(formulation_.fields()[f].first)});
    }
    return assessment;
  };
  refine_with_functionals(assess, [&](int /*moment*/, int /*k*/, const FunctionalEstimate& value) {
    return allowed_uncertainty(value, tolerance);
  });
  Refinement refinement{.shortfall = loop_->shortfall(), .warnings = null_space_warnings(formulation_)};
  append(refinement.warnings, schedule_.warnings);
  if (!refinement.shortfall && loop_->history().back().relative_l2_error > tolerance)
    refinement.shortfall = "a field does not settle under refinement";
  if (refinement.shortfall)
    refinement.warnings.push_back(
        fmt::format("The reference does not meet the tolerance: {}.", *refinement.shortfall));
  if (const std::optional<std::string> sentence = cut_short()) {
    refinement.shortfall = loop_->cut_short();
    refinement.warnings.push_back(*sentence);
  }
  return refinement;
}

TimeSpan EvolutionVerifier::span() const {
  return loop_ && !exact_ ? loop_->span() : wanted_span_;
}

std::optional<std::string> EvolutionVerifier::cut_short() const {
  if (exact_ || !loop_ || !loop_->cut_short())
    return std::nullopt;
  return fmt::format("{}: the reference can be trusted only up to t = {:g}, and all figures of it end there. "
                     "The reason: {}.",
                     formulation_.problem.file.path.string(), span().end, loop_->cut_short().value());
}

std::optional<ReferenceSummary> EvolutionVerifier::summary() const {
  if (!loop_)
    return std::nullopt;
  const evolution::StepperStatistics& fine = loop_->statistics().fine;
  ReferenceSummary summary{.relative_l2_error = loop_->history().back().relative_l2_error,
                           .n_steps = fine.n_steps,
                           .time_degree = loop_->fine_settings().stages};
  summary.n_dofs = formulation_.problem.variables().has_domain ? fine.n_dofs : formulation_.components();
  if (formulation_.problem.variables().has_domain) {
    summary.degree = loop_->fine_settings().degree;
    summary.elements = elements_of(formulation_, summary.degree);
  }
  return summary;
}

std::shared_ptr<const EvolutionComparison>
EvolutionVerifier::compare_anew(const Approximation& approximation,
                                const std::function<void(const measure::Partition&)>& visit_partition) const {
  const auto comparison = std::make_shared<EvolutionComparison>(
      setting(), approximation, span(), exact_ ? 0 : loop_->fine_settings().degree, nullptr);
  comparison->visit_partitions(visit_partition);
  if (!exact_) {
    loop_->replay([&](const evolution::Stretch& stretch) { comparison->add(stretch); });
    return comparison;
  }
  for (const measure::TimeSlab& slab : schedule_.slabs)
    for (const TimeSpan& span : measure::intersections(slab.span, {wanted_span_}))
      comparison->add({.span = span, .fine = {}, .coarse = {}});
  return comparison;
}

ConvergenceOf EvolutionVerifier::convergence_of() const {
  return [this](int kind) { return exact_ ? Convergence{} : loop_->convergence(kind); };
}

ErrorLayout EvolutionVerifier::layout_of(const Approximation& approximation,
                                         const std::vector<Norm>& /*norms*/) const {
  // Some 300 MB.
  constexpr long long max_pieces = 2'000'000;
  ErrorLayout layout{seminorms_};
  long long n_pieces = 0;
  const auto keep = [&](const measure::Partition& partition) {
    n_pieces += count(partition.pieces);
    if (n_pieces > max_pieces) {
      layout.partitions.clear();
      return;
    }
    layout.partitions.push_back(partition);
    layout.partitions.back().integrals = columns_of(partition.integrals, 0, seminorms_.size());
  };
  layout.errors_of_solution = compare_anew(approximation, keep)->errors_of_solution(convergence_of());
  return layout;
}

std::shared_ptr<const EvolutionComparison> EvolutionVerifier::compare(const Approximation& approximation,
                                                                      std::optional<int> index) const {
  if (!has_solution())
    return nullptr;
  if (index && *index < count(comparisons_))
    return comparisons_[*index];
  return compare_anew(approximation);
}

Verification EvolutionVerifier::verify(const Approximation& approximation, const VerifyRequest& request,
                                       std::optional<int> index, bool is_refined_for) const {
  const problem::Problem& problem = formulation_.problem;
  const problem::Ansatz& network = approximation.original;
  const TimeSpan& whole = problem.evolution.value().span;
  Verification result{.network = network.name, .warnings = time_warnings(problem, network)};
  result.history = ErrorHistory{.start = whole.start,
                                .end = whole.end,
                                .trusted_until = whole.start,
                                .has_domain = problem.variables().has_domain};
  append(result.warnings, network.notes());
  if (request.residuals) {
    append(result.warnings, kink_warnings(problem, regularity_, network));
    show_progress("Measuring the residuals of " + network.name);
    const measure::Residuals residuals = measure::measure_residuals(formulation_, schedule_.slabs, network);
    result.residuals = to_public(residuals, problem.variables());
    append(result.warnings, residuals.warnings);
  }
  if (const std::shared_ptr<const EvolutionComparison> comparison = compare(approximation, index)) {
    add_errors(*comparison, approximation, request.norms, is_refined_for, result);
  } else {
    result.failure = failure_.value_or("The reference is not ready. Call refine_for first.");
    result.errors = absent_errors(problem, seminorms_, request.norms, {"there is no reference"});
    result.own_norms = absent_own_norms(problem, seminorms_, {"there is no reference"});
  }
  add_functionals(approximation, result);
  return result;
}

void EvolutionVerifier::add_errors(const EvolutionComparison& comparison, const Approximation& approximation,
                                   const std::vector<Norm>& norms, bool is_refined_for,
                                   Verification& result) const {
  const ConvergenceOf convergence = convergence_of();
  result.errors = comparison.errors(norms, convergence);
  approximation.mark_broken_norms(result.errors);
  result.own_norms =
      own_norm_errors(formulation_.problem, seminorms_, comparison.errors_by_seminorm(convergence));
  append(result.warnings, own_norm_warnings(result.own_norms));
  ErrorHistory& history = result.history.value();
  history.cut_short = cut_short();
  history.trusted_until = history.cut_short ? span().end : history.end;
  history.moments = comparison.moments(convergence);
  const std::vector<FieldErrors> in_l2 = comparison.errors({Norm::l2, Norm::l2_max}, convergence);
  const std::vector<FirstPassage> passages = comparison.first_passages();
  for (int f = 0; f < count(passages); ++f) {
    const auto has_relative = [](const auto& entry) { return entry.second && entry.second->relative; };
    if (std::ranges::all_of(in_l2[f].norms, has_relative))
      history.first_passages.push_back(passages[f]);
  }

  std::vector<std::string>& warnings = result.warnings;
  std::optional<std::string> shortfall;
  if (exact_ && formulation_.obstacle)
    warnings.push_back(
        "It is not checked that [exact] is the only solution, since no reference can be computed. " +
        formulation_.obstacle->reason);
  if (exact_ && formulation_.horizon)
    warnings.push_back(fmt::format("[exact] is a solution, but {}.", formulation_.horizon->reason));
  if (!exact_) {
    result.reference = summary();
    shortfall = is_refined_for ? loop_->shortfall() : "it was not refined for this network";
    append(warnings, schedule_.warnings);
  }
  if (!exact_ && !schedule_.jump_times.empty() && !schedule_.lasting_jump)
    warnings.push_back(fmt::format(
        "The data make the solution jump at t = {:.5g}. For {:.2g} after such a jump no mesh resolves it, so "
        "c0 may miss an error in the thin layer at the jump during that time.",
        schedule_.jump_times.front(), schedule_.blind_duration));
  append(warnings, null_space_warnings(formulation_));
  append(warnings, absence_warnings(result.errors));
  append(warnings, uncertainty_warnings(result.errors, shortfall));
}

void EvolutionVerifier::throw_unless_solved() const {
  if (!exact_ && !loop_)
    throw ComputationError(
        failure_.value_or("The reference has not been computed yet. Call refine_to first."));
}

void EvolutionVerifier::visit_snapshots(const std::vector<double>& times, const Exprs& expressions,
                                        const std::function<void(const Snapshot&)>& visit) const {
  throw_unless_solved();
  if (exact_) {
    const problem::Formula formula(exact_->ansatz, expressions);
    const std::vector<mesh::Subcell> cells =
        mesh::leaves_of(formulation_.coarse_mesh(), schedule_.slabs.front().least_mesh);
    for (const double time : times)
      visit(
          {time, cells, [&, means = means_at(formulation_, *exact_, time)](const mesh::MappedPoints& points) {
             return formula(points, means.values);
           }});
    return;
  }
  const Exprs rows = with_rates(expressions, formulation_.problem);
  const int time_order = problem::time_order(expressions, formulation_.problem.variables());
  auto next = times.begin();
  loop_->replay([&](const evolution::Stretch& stretch) {
    while (next != times.end() && is_due(*next, stretch, span())) {
      const evolution::Step& step = evolution::step_at(stretch.fine, *next);
      const fem::FieldFunction fields = fem::as_function(step.at(*next, time_order));
      visit(
          {*next, step.mesh->cells, measure::function_of(formulation_.coarse_mesh(), fields, rows), fields});
      ++next;
    }
  });
}

ValuesInTime EvolutionVerifier::values_in_pass(const Replay& replay, const TimeSpan& span,
                                               const std::vector<mesh::Location>& locations) const {
  const problem::Problem& problem = formulation_.problem;
  ValuesInTime values{Table(count(locations), problem.components()), {}};
  std::fill(values.fine[0], values.fine[count(locations)], NAN);
  values.coarse = values.fine;
  visit_locations(replay, span, locations, [&](int i, const evolution::Stretch& stretch) {
    evaluate_step(evolution::step_at(stretch.fine, locations[i].time.value()), locations[i], values.fine[i]);
    evaluate_step(evolution::step_at(stretch.coarse, locations[i].time.value()), locations[i],
                  values.coarse[i]);
  });

  // At the start, the steps have only the projection of the initial values.
  const Tape initial(problem.initial);
  for (int i = 0; i < count(locations); ++i) {
    if (locations[i].time != span.start)
      continue;
    const Table given =
        problem::evaluate_limits(initial, measure::mapped_point_at(problem.coarse_mesh, locations[i]));
    for (int c = 0; c < problem.components(); ++c)
      if (problem.evolution.value().time_orders[c] > 0)
        values.fine[i][c] = values.coarse[i][c] = given[c][0];
  }
  return values;
}

Table EvolutionVerifier::values_at(const std::vector<mesh::Location>& locations) const {
  throw_unless_solved();
  if (!exact_)
    return values_in_pass(std::bind_front(&ToleranceLoop::replay, loop_.get()), span(), locations).fine;
  return expressions_at(problem::all_components(formulation_.components()), locations);
}

Table EvolutionVerifier::expressions_at(const Exprs& expressions,
                                        const std::vector<mesh::Location>& locations) const {
  throw_unless_solved();
  const problem::Problem& problem = formulation_.problem;
  if (exact_)
    return measure::formulas_at(problem.coarse_mesh, exact_->original, expressions, locations);
  const Exprs rows = with_rates(expressions, problem);
  const Tape tape(rows);
  const int order = field_order(rows);
  Table values(count(locations), count(rows));
  std::fill(values[0], values[count(locations)], NAN);
  visit_locations(
      std::bind_front(&ToleranceLoop::replay, loop_.get()), span(), locations,
      [&](int i, const evolution::Stretch& stretch) {
        const mesh::Location& location = locations[i];
        const double time = location.time.value();
        const evolution::Step& step = evolution::step_at(stretch.fine, time);
        const int cell = step.mesh->index.holding(location.coarse_cell, location.unit).value();
        const fem::PiecewisePolynomial piece{{step.mesh->cells[cell]}, {step.on_cell(cell, time, 1)}};
        const mesh::MappedPoints at = mesh::at_time(
            mesh::mapped_point(problem.coarse_mesh, piece.active_cells[0], location.unit), time);
        std::copy_n(problem::evaluate(tape, at, piece.on(0, at, order))[0], count(rows), values[i]);
      });
  return values;
}

} // namespace pinncheck::reference
