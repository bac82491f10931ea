// The second half of EvolutionComparison: from what it has measured to figures, their uncertainties, and the
// demands on the solution.

#include "reference/comparison.h"
#include "reference/evolution_comparison.h"
#include "reference/norms.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pinncheck::reference {
namespace {

using measure::SeminormKind;

/// The part of a figure that the solution may be off by.
constexpr double allowed_fraction = reference_fraction * promised_uncertainty(Norm::l2);
/// An error at one time is not needed more closely than if it were this fraction of the largest.
constexpr double small_moment = 0.02;

/// The difference of the solutions bounds how much the error changes, by the triangle inequality. For a rough
/// solution that is far too much: what a mesh misses is then nearly orthogonal to the error. So the change of
/// the squared error itself is taken, with its absolute value at each time, and as no less than the squared
/// difference.
double change_of_norm(double error, double difference, double change_of_square) {
  return std::fmin(difference, std::max(change_of_square, difference * difference) / (2 * error));
}

/// What the solution adds to the uncertainty of a norm, from its two estimates.
double from_either(double by_triangle, double by_change, double norm) {
  // Orthogonality is not relied on for a smaller uncertainty than this fraction of the norm.
  constexpr double min_fraction = 0.004;
  return std::min(by_triangle, std::max(by_change, min_fraction * norm));
}

std::string unbounded_after_jump(const evolution::Schedule& schedule) {
  return fmt::format("it contains a derivative, which is unbounded where the solution jumps at t = {:g}",
                     schedule.jump_times.front());
}

/// The first slice after the initial values lies a few roundings after the start.
double snapped_to_start(double time, const TimeSpan& span) {
  constexpr double rounding = 2e-14;
  return time <= std::nextafter(span.at(rounding), span.end) ? span.start : time;
}

} // namespace

int EvolutionComparison::kind_of(Figure figure, int seminorm) {
  return (static_cast<int>(Figure::history) + 1) * seminorm + static_cast<int>(figure);
}

/// What is known before anything is measured.
std::optional<std::string> EvolutionComparison::absence(int seminorm) const {
  const measure::Seminorm& it = setting_.seminorms[seminorm];
  if (it.absence)
    return it.absence;
  if (const std::optional<std::string> reason = approximation_.absence(it))
    return reason;
  if (setting_.exact != nullptr)
    return setting_.exact->absence(it);
  if (it.kind == SeminormKind::largest && it.order > 0 && !setting_.schedule.jump_times.empty())
    return unbounded_after_jump(setting_.schedule);
  const std::optional<std::string>& jump = setting_.schedule.lasting_jump;
  if (jump && it.kind == SeminormKind::largest)
    return *jump + ". Nothing smooths that jump, and no reference converges uniformly at it";
  if (jump && it.order > 0)
    return *jump + ". Nothing smooths that jump, so the solution has no such derivative";
  return std::nullopt;
}

std::optional<measure::Peak> EvolutionComparison::higher_blind_peak(int seminorm) const {
  const auto found = blind_peaks_.find(seminorm);
  if (setting_.seminorms[seminorm].kind != SeminormKind::largest || found == blind_peaks_.end() ||
      found->second.value - found->second.error <= size_of(Row::error, seminorm).value)
    return std::nullopt;
  return found->second;
}

EvolutionComparison::Size EvolutionComparison::size_of(Row kind, int seminorm,
                                                       bool is_largest_in_time) const {
  const measure::RowResult& found = result(kind, seminorm);
  if (!is_largest_in_time && setting_.seminorms[seminorm].kind != SeminormKind::largest) {
    const measure::Integral integral{std::max(0.0, found.integral.value), found.integral.error};
    return {integral.root(), quadrature_safety * integral.root_error(), found.integral.diverges};
  }
  const measure::Peak& peak = is_largest_in_time ? found.of_slices : found.pointwise;
  // The largest difference is only sampled, and that of a rough solution is spiky.
  constexpr double sampling_margin = 1.5;
  const double value =
      std::sqrt(peak.value) * (kind == Row::difference && !is_largest_in_time ? sampling_margin : 1);
  return {value, std::sqrt(peak.value + quadrature_safety * peak.error) - value,
          peak.is_unbounded || !std::isfinite(value)};
}

double EvolutionComparison::change_of_error(int seminorm, bool is_largest_in_time) const {
  const double difference = size_of(Row::difference, seminorm, is_largest_in_time).value;
  if (setting_.seminorms[seminorm].kind == SeminormKind::largest)
    return difference;
  const measure::RowResult& change = result(Row::change, seminorm);
  return change_of_norm(size_of(Row::error, seminorm, is_largest_in_time).value, difference,
                        is_largest_in_time ? change.of_slices.value : change.integral.value);
}

double EvolutionComparison::change_of_solution(int seminorm) const {
  const double difference = size_of(Row::difference, seminorm).value;
  if (setting_.seminorms[seminorm].kind == SeminormKind::largest)
    return difference;
  return change_of_norm(size_of(Row::solution, seminorm).value, difference,
                        result(Row::change_of_solution, seminorm).integral.value);
}

/// The error at one of the history's times, or what is too small to matter.
double EvolutionComparison::scale_of_moment(int seminorm, int moment) const {
  const double floor = small_moment * size_of(Row::error, seminorm, true).value +
                       relative_rounding / allowed_fraction * size_of(Row::solution, seminorm, true).value;
  return std::max(floor, moments_[moment][row(Row::error, seminorm)].root());
}

/// The largest at any of the history's times, relative to its scale. At a single time it may vanish by
/// chance.
double EvolutionComparison::change_of_history(int seminorm) const {
  double largest = 0;
  for (int k = 0; k < count(moments_); ++k) {
    const auto integral = [&](Row kind) { return moments_[k][row(kind, seminorm)]; };
    const double change = change_of_norm(integral(Row::error).root(), integral(Row::difference).root(),
                                         std::abs(integral(Row::change).value));
    largest = std::fmax(largest, change / scale_of_moment(seminorm, k));
  }
  return largest;
}

/// The gradient of an error vanishes if that is a constant, and no solution could give that to 1%. So one
/// that cannot be told from zero is followed only down to the size that the error of the values suggests.
double EvolutionComparison::least_error_of_interest(int seminorm) const {
  const measure::Seminorm& it = setting_.seminorms[seminorm];
  if (it.order == 0 || size_of(Row::error, seminorm).value > size_of(Row::difference, seminorm).value)
    return 0;
  const int of_values = setting_.seminorms.index_of(it.quantity, SeminormKind::value);
  const double relative =
      std::fmin(1, size_of(Row::error, of_values).value / size_of(Row::solution, of_values).value);
  return relative * size_of(Row::solution, seminorm).value;
}

Assessment EvolutionComparison::assess(const std::vector<Norm>& norms) const {
  // Of the relative error. Whatever both solutions lose below that tolerance cannot matter in L2.
  constexpr double wanted_fraction = 0.01;
  const std::set<SeminormKind> kinds = kinds_in(norms);
  const forms::Formulation& formulation = setting_.formulation;
  Assessment assessment;
  for (int m = 0; m < setting_.seminorms.size(); ++m) {
    const measure::Seminorm& seminorm = setting_.seminorms[m];
    if (absence(m) || !kinds.contains(seminorm.kind))
      continue;
    const bool is_value = seminorm.kind == SeminormKind::value;
    const bool is_essential = is_value && seminorm.quantity < count(formulation.fields()) &&
                              !formulation.form.is_multiplier(formulation.fields()[seminorm.quantity].first);
    const auto demand = [&](Figure figure, double change, double error, double solution) {
      assessment.demands.push_back({kind_of(figure, m), change,
                                    allowed_fraction * error + relative_rounding * solution, is_essential});
    };
    const double error = size_of(Row::error, m).value;
    const double solution = size_of(Row::solution, m).value;
    demand(Figure::error, change_of_error(m), std::max(error, least_error_of_interest(m)), solution);
    if (seminorm.kind != SeminormKind::largest)
      assessment.demands.back().value = error;
    // The solution's norm divides the error, so it must be known as well.
    demand(Figure::solution, change_of_solution(m), std::max(solution, negligible_solution * error),
           solution);
    // This is only watched, for its rate.
    demand(Figure::difference, size_of(Row::difference, m).value, HUGE_VAL, 0);
    if (is_value && !seminorm.own_norm) {
      demand(Figure::largest_in_time, change_of_error(m, true), size_of(Row::error, m, true).value,
             size_of(Row::solution, m, true).value);
      demand(Figure::history, change_of_history(m), 1, 0);
    }
    if (is_essential)
      assessment.wanted_tolerance =
          std::fmin(assessment.wanted_tolerance, wanted_fraction * error / solution);
  }
  return assessment;
}

/// `of_error` and `of_solution` are what the computed solution adds to the two uncertainties.
NormError EvolutionComparison::with_uncertainties(int seminorm, const Size& error, const Size& solution,
                                                  double of_error, double of_solution) const {
  // The error of a mean, and rounding, move a maximum by themselves, and an L2 norm by the root of the volume
  // times that.
  const double volume = measure_.results()[volume_row()].integral.value * std::max(1.0, 1 / span_.duration());
  const double at_a_point =
      network_rounding_[seminorm] + (setting_.seminorms[seminorm].order == 0 ? mean_error_ : 0);
  const double rounding = setting_.exact != nullptr ? setting_.relative_defect : relative_rounding;
  const double common =
      underflow_floor + rounding * solution.value + at_a_point * std::max(1.0, std::sqrt(volume));
  // Two solutions that agree to more digits than this may still share a loss, as at the gap of a switch.
  constexpr double min_relative_uncertainty = 1e-5;
  return {.value = error.value,
          .uncertainty =
              std::max(min_relative_uncertainty * error.value, error.uncertainty + of_error + common),
          .solution_norm = solution.value,
          .solution_uncertainty = solution.uncertainty + of_solution + common};
}

Expected<NormError> EvolutionComparison::seminorm_error(int seminorm, bool is_largest_in_time,
                                                        const ConvergenceOf& convergence) const {
  // A figure that does not converge and may be off by this fraction of itself is none, unless rounding can
  // explain that.
  constexpr double max_unsettled_fraction = 0.1;
  if (const std::optional<std::string> reason = absence(seminorm))
    return Absence{*reason};
  const Size error = size_of(Row::error, seminorm, is_largest_in_time);
  const Size solution = size_of(Row::solution, seminorm, is_largest_in_time);
  const measure::Seminorm& it = setting_.seminorms[seminorm];
  if (is_largest_in_time && it.order > 0 && setting_.exact == nullptr &&
      !setting_.schedule.jump_times.empty())
    return Absence{unbounded_after_jump(setting_.schedule)};
  // No maximum is finite if the norm in L2 is not.
  const int of_values = setting_.seminorms.index_of(it.quantity, SeminormKind::value);
  const bool is_maximum = is_largest_in_time || it.kind == SeminormKind::largest;
  if (solution.is_infinite || (is_maximum && size_of(Row::solution, of_values).is_infinite))
    return Absence{"it is infinite for the solution"};
  if (error.is_infinite || (is_maximum && size_of(Row::error, of_values).is_infinite))
    return Absence{"it is infinite for the network"};
  const double natural_size =
      it.kind == SeminormKind::gradient
          ? std::max(solution.value, size_of(Row::solution, of_values).value /
                                         mesh::diameter(setting_.formulation.coarse_mesh().input))
          : solution.value;

  const Convergence of_difference = convergence(kind_of(Figure::difference, seminorm));
  const Convergence of_change =
      convergence(kind_of(is_largest_in_time ? Figure::largest_in_time : Figure::error, seminorm));
  const double by_triangle =
      of_difference.factor * size_of(Row::difference, seminorm, is_largest_in_time).value;
  const double of_error =
      from_either(by_triangle, of_change.factor * change_of_error(seminorm, is_largest_in_time), error.value);
  if (of_difference.is_stalled && of_error > max_unsettled_fraction * error.value &&
      of_error > amplified_rounding * natural_size)
    return Absence{"it does not settle under refinement, so the solution seems too rough for it"};
  const double by_change =
      convergence(kind_of(Figure::solution, seminorm)).factor * change_of_solution(seminorm);
  if (const std::optional<measure::Peak> peak = higher_blind_peak(seminorm))
    return with_uncertainties(seminorm, {peak->value, peak->error}, solution, of_error, by_triangle);
  return with_uncertainties(seminorm, error, solution, of_error,
                            is_largest_in_time ? by_triangle
                                               : from_either(by_triangle, by_change, solution.value));
}

std::vector<double> EvolutionComparison::errors_of_solution(const ConvergenceOf& convergence) const {
  std::vector<double> errors;
  for (int m = 0; m < setting_.seminorms.size(); ++m)
    errors.push_back(convergence(kind_of(Figure::difference, m)).factor * size_of(Row::difference, m).value);
  return errors;
}

std::vector<Expected<NormError>>
EvolutionComparison::errors_by_seminorm(const ConvergenceOf& convergence) const {
  std::vector<Expected<NormError>> errors;
  for (int m = 0; m < setting_.seminorms.size(); ++m)
    errors.push_back(seminorm_error(m, false, convergence));
  return errors;
}

std::vector<FieldErrors> EvolutionComparison::errors(const std::vector<Norm>& norms,
                                                     const ConvergenceOf& convergence) const {
  const measure::Seminorms& seminorms = setting_.seminorms;
  const problem::Problem& problem = setting_.formulation.problem;
  const std::vector<Expected<NormError>> by_seminorm = errors_by_seminorm(convergence);
  std::vector<FieldErrors> errors = absent_errors(problem, seminorms, norms, {});
  for (int q = 0; q < count(errors); ++q)
    for (auto& [norm, error] : errors[q].norms) {
      if (norm == Norm::l2_max)
        error = seminorm_error(seminorms.index_of(q, SeminormKind::value), true, convergence);
      else
        error = norm_error(seminorms, q, norm, by_seminorm);
      if (error)
        error = with_relative(*error);
      if (norm == Norm::c0 && error) {
        const int largest = seminorms.index_of(q, SeminormKind::largest);
        const measure::Peak peak = higher_blind_peak(largest).value_or(result(Row::error, largest).pointwise);
        errors[q].worst_point =
            coordinates_of(peak.at, snapped_to_start(peak.time, span_), problem.variables());
      }
    }
  return errors;
}

std::vector<Moment> EvolutionComparison::moments(const ConvergenceOf& convergence) const {
  std::vector<double> changes;
  for (int m = 0; m < setting_.seminorms.size(); ++m)
    if (setting_.seminorms[m].kind == SeminormKind::value)
      changes.push_back(change_of_history(m));
  std::vector<Moment> moments;
  for (int k = 0; k < count(setting_.times); ++k) {
    const bool is_measured = k < count(moments_) && moments_[k][volume_row()].value > 0;
    Moment& moment = moments.emplace_back(
        Moment{setting_.times[k], absent_errors(setting_.formulation.problem, setting_.seminorms, {Norm::l2},
                                                {"no error is measured at this time"})});
    if (!is_measured)
      continue;
    for (int q = 0; q < count(moment.errors); ++q) {
      const int m = setting_.seminorms.index_of(q, SeminormKind::value);
      const auto size = [&](Row kind) {
        const measure::Integral& integral = moments_[k][row(kind, m)];
        return Size{integral.root(), quadrature_safety * integral.root_error(), integral.diverges};
      };
      const Convergence of_history = convergence(kind_of(Figure::history, m));
      const double from_solution =
          convergence(kind_of(Figure::difference, m)).factor * size(Row::difference).value;
      const double of_error = from_either(
          from_solution, of_history.factor * changes[q] * scale_of_moment(m, k), size(Row::error).value);
      Expected<NormError>& error = moment.errors[q].norms.at(Norm::l2);
      if (const std::optional<std::string> reason = absence(m))
        error = Absence{*reason};
      else if (size(Row::error).is_infinite || size(Row::solution).is_infinite)
        error = Absence{"it is not finite"};
      else if (of_history.is_stalled && from_solution > size(Row::error).value &&
               from_solution > 0.1 * size(Row::solution).value)
        error = Absence{"it does not settle under refinement"};
      else
        error = with_relative(
            with_uncertainties(m, size(Row::error), size(Row::solution), of_error, from_solution));
    }
  }
  return moments;
}

const measure::Curve& EvolutionComparison::squared_error_curve(int field) const {
  return result(Row::error, setting_.seminorms.index_of(field, SeminormKind::value)).curve;
}

std::vector<FirstPassage> EvolutionComparison::first_passages() const {
  std::vector<FirstPassage> passages;
  for (int f = 0; f < count(setting_.formulation.fields()); ++f) {
    const double size =
        size_of(Row::solution, setting_.seminorms.index_of(f, SeminormKind::value), true).value;
    const auto first_above = [&](double fraction) -> std::optional<double> {
      const std::optional<double> time = squared_error_curve(f).first_above(std::pow(fraction * size, 2));
      return time ? std::optional(snapped_to_start(*time, span_)) : std::nullopt;
    };
    passages.push_back({setting_.formulation.fields()[f].name, first_above(0.01), first_above(0.1)});
  }
  return passages;
}

} // namespace pinncheck::reference
