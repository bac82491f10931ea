#include "measure/over_time.h"

#include "support/containers.h"
#include "support/parallel.h"

#include <boost/math/special_functions/chebyshev.hpp>
#include <boost/math/tools/minima.hpp>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numbers>

namespace pinncheck::measure {
namespace {

using Search = RowGoal::Search;

/// Of a squared norm, in space and again in time. The norm then has a tenth of the 1% that it is promised to.
constexpr double tolerance = 1e-3;
/// A maximum is sought to this fraction of its square.
constexpr double peak_tolerance = 1e-3;
/// That of the polynomial through a panel's slices.
constexpr int panel_degree = 8;

/// The extrema of a Chebyshev polynomial. The ends and the middle are exact, so halves share them.
double panel_node(const TimeSpan& span, int j) {
  return span.at(2 * j == panel_degree ? 0.5 : (1 - std::cos(std::numbers::pi * j / panel_degree)) / 2);
}

/// The series through `values` at the nodes, with its first coefficient doubled as Clenshaw's sum takes it.
std::vector<double> chebyshev_coefficients(const std::vector<double>& values) {
  std::vector<double> coefficients(panel_degree + 1);
  for (int k = 0; k <= panel_degree; ++k)
    for (int j = 0; j <= panel_degree; ++j) {
      const double weight = (j == 0 || j == panel_degree ? 1.0 : 2.0) / panel_degree;
      coefficients[k] +=
          weight * values[j] * std::cos(std::numbers::pi * k * (panel_degree - j) / panel_degree);
    }
  coefficients.back() /= 2;
  return coefficients;
}

/// The mean of that series: that of T_k is 1 / (1 - k^2) for an even k.
double mean_of(const std::vector<double>& coefficients) {
  double mean = coefficients[0] / 2;
  for (int k = 2; k < count(coefficients); k += 2)
    mean += coefficients[k] / (1 - k * k);
  return mean;
}

/// An estimate of the error of that mean. The factor makes it about right at a jump, and generous otherwise.
/// Three coefficients are unlikely to vanish together by symmetry or by aliasing.
double error_of_mean(const std::vector<double>& coefficients) {
  constexpr double factor = 0.2;
  double tail = 0;
  for (int k = panel_degree - 2; k <= panel_degree; ++k)
    tail += std::abs(coefficients[k]);
  return factor * tail;
}

/// A function of time at one of its samples.
struct Sample {
  double time = 0;
  double value = 0;
};

/// The largest value of the parabola through three samples, between the first and the last.
double parabolic_maximum(const Sample& a, const Sample& b, const Sample& c) {
  const double left_slope = (b.value - a.value) / (b.time - a.time);
  const double curvature = ((c.value - b.value) / (c.time - b.time) - left_slope) / (c.time - a.time);
  const double highest = std::max({a.value, b.value, c.value});
  if (!(curvature < 0))
    return highest;
  const double vertex = std::clamp((a.time + b.time - left_slope / curvature) / 2, a.time, c.time);
  return std::fmax(highest, a.value + (vertex - a.time) * (left_slope + curvature * (vertex - b.time)));
}

void keep_higher(const Peak& candidate, Peak& best) {
  const bool is_unbounded = best.is_unbounded || candidate.is_unbounded;
  if (candidate.value > best.value)
    best = candidate;
  best.is_unbounded = is_unbounded;
}

Peak peak_of_slice(double time, const Integral& integral) {
  return {.value = integral.value, .error = integral.error, .is_unbounded = integral.diverges, .time = time};
}

/// Wraps an integrand: it gives the points their time, and notes the highest values that come up.
class WatchedIntegrand {
public:
  WatchedIntegrand(const Integrand& integrand, double time, const std::vector<RowGoal>& goals)
      : integrand_(integrand), time_(time), goals_(goals), sightings_(goals.size()) {}

  Table operator()(int origin, const mesh::MappedPoints& points) {
    Table values = integrand_(origin, mesh::at_time(points, time_));
    const std::lock_guard lock(mutex_);
    for (int row = 0; row < count(goals_); ++row) {
      if (goals_[row].pointwise == Search::none)
        continue;
      Sighting best{.piece = {points.on, origin}};
      for (int q = 0; q < points.size(); ++q)
        if (values[row][q] > best.value)
          best = {.value = values[row][q], .at = points.x[q], .piece = best.piece};
      sightings_[row].push_back(best);
    }
    return values;
  }

  /// Collective. Fills in the peaks and their pieces.
  void report_to(Slice& slice) {
    // The maximum lies in the piece with the highest sample or, if that is at a face, in one of the next.
    constexpr int n_kept_pieces = 3;
    std::vector<Peak> peaks(goals_.size());
    slice.highest_pieces.resize(goals_.size());
    for (int row = 0; row < count(goals_); ++row) {
      // Threads list them in any order.
      std::ranges::sort(sightings_[row], [](const Sighting& a, const Sighting& b) {
        return std::tie(b.value, a.piece.on, a.at) < std::tie(a.value, b.piece.on, b.at);
      });
      if (!sightings_[row].empty())
        peaks[row] = {.value = sightings_[row][0].value, .at = sightings_[row][0].at, .time = time_};
      std::vector<Piece>& kept = slice.highest_pieces[row];
      for (const Sighting& sighting : sightings_[row]) {
        const auto is_same = [&](const Piece& piece) {
          return !(piece.on < sighting.piece.on || sighting.piece.on < piece.on);
        };
        if (count(kept) == n_kept_pieces)
          break;
        if (std::ranges::none_of(kept, is_same))
          kept.push_back(sighting.piece);
      }
    }
    const std::vector<Peak> of_all_ranks = parallel::gather(peaks);
    slice.sampled_peaks.assign(goals_.size(), {.time = time_});
    for (int k = 0; k < count(of_all_ranks); ++k)
      keep_higher(of_all_ranks[k], slice.sampled_peaks[k % goals_.size()]);
  }

private:
  struct Sighting {
    double value = 0;
    Point at = {};
    Piece piece = {};
  };

  const Integrand& integrand_;
  double time_;
  const std::vector<RowGoal>& goals_;
  std::mutex mutex_;
  std::vector<std::vector<Sighting>> sightings_;
};

} // namespace

/// The work on one span. All its functions are collective.
class SpaceTimeMeasure::SpanMeasure {
public:
  SpanMeasure(SpaceTimeMeasure& measure, const TimeSpan& span, const Slicer& slicer)
      : measure_(measure), goals_(measure.goals_), span_(span), slicer_(slicer) {}

  void run() {
    integrate();
    for (const auto& [time, slice] : slices_)
      measure_.take_sampled_maxima(time, slice);
    for (int row = 0; row < count(goals_); ++row) {
      if (goals_[row].pointwise == Search::refined)
        refine_pointwise_maximum(row);
      if (goals_[row].of_slices == Search::refined)
        refine_maximum_of_slices(row);
    }
  }

private:
  struct Panel {
    TimeSpan span;
    /// For each row: the series of its integrals over space, its integral over the panel with the error from
    /// time alone, and the error from space.
    std::vector<std::vector<double>> coefficients = {};
    std::vector<Integral> integrals = {};
    std::vector<double> spatial_errors = {};
  };

  const Slice& slice_at(double time) {
    if (!slices_.contains(time))
      slices_.emplace(time, finite_slice(time));
    return slices_.at(time);
  }

  /// A formula may be 0/0 at one instant, as u_t / t is at the start. The slice is then taken close by, and
  /// compared with one a hundred times farther off to tell whether there is a pole.
  Slice finite_slice(double time) {
    constexpr double relative_distance = 1e-9;
    // The growth of a square from there: above the first it is unbounded, and above the second not
    // integrable.
    constexpr double bounded_growth = 1.5;
    constexpr double integrable_growth = 80;
    Slice slice = measure_.measure_slice(time, slicer_);
    if (std::ranges::all_of(slice.integrals,
                            [](const Integral& integral) { return std::isfinite(integral.value); }))
      return slice;
    const double shift = relative_distance * span_.duration() * (time < span_.at(0.5) ? 1 : -1);
    slice = measure_.measure_slice(time + shift, slicer_);
    const Slice farther = measure_.measure_slice(time + 100 * shift, slicer_);
    for (int row = 0; row < count(goals_); ++row) {
      const double growth = slice.integrals[row].value / farther.integrals[row].value;
      RowResult& result = measure_.results_[row];
      if (growth > bounded_growth)
        result.pointwise.is_unbounded = result.of_slices.is_unbounded = true;
      if (growth > integrable_growth)
        result.integral.diverges = true;
    }
    return slice;
  }

  Panel make_panel(const TimeSpan& span) {
    Panel panel{span};
    for (int row = 0; row < count(goals_); ++row) {
      std::vector<double> values;
      std::vector<double> errors;
      bool diverges = false;
      for (int j = 0; j <= panel_degree; ++j) {
        const Integral& integral = slice_at(panel_node(span, j)).integrals[row];
        values.push_back(goals_[row].is_absolute ? std::abs(integral.value) : integral.value);
        errors.push_back(integral.error);
        diverges = diverges || integral.diverges;
      }
      const std::vector<double>& coefficients =
          panel.coefficients.emplace_back(chebyshev_coefficients(values));
      panel.integrals.push_back({.value = span.duration() * mean_of(coefficients),
                                 .error = span.duration() * error_of_mean(coefficients),
                                 .diverges = diverges});
      panel.spatial_errors.push_back(span.duration() * mean_of(chebyshev_coefficients(errors)));
    }
    return panel;
  }

  /// For each row: the error that the panels may have together; infinite if it does not matter.
  [[nodiscard]] std::vector<double> allowed_errors() const {
    // Each span may use this part of the tolerance on the whole integral. Few spans need it.
    constexpr double part_of_whole = 0.02;
    std::vector<double> totals(goals_.size());
    std::vector<double> allowed(goals_.size());
    for (const Panel& panel : panels_)
      for (int row = 0; row < count(goals_); ++row) {
        totals[row] += panel.integrals[row].value;
        allowed[row] += panel.spatial_errors[row];
      }
    for (int row = 0; row < count(goals_); ++row) {
      const RowGoal& goal = goals_[row];
      const double whole = std::max(goal.expected_integral, measure_.results_[row].integral.value);
      allowed[row] += tolerance * (totals[row] + part_of_whole * whole) + goal.floor * span_.duration();
      for (const auto& [other, factor] : goal.floor_terms)
        allowed[row] += factor * totals[other];
      if (!goal.drives || !std::isfinite(allowed[row]))
        allowed[row] = HUGE_VAL;
    }
    return allowed;
  }

  /// The panel with the largest error in a row that misses its tolerance.
  [[nodiscard]] std::optional<int> worst_panel() const {
    const std::vector<double> allowed = allowed_errors();
    std::optional<int> worst;
    double worst_excess = 0;
    for (int row = 0; row < count(goals_); ++row) {
      double error = 0;
      double on_poles = 0;
      for (const Panel& panel : panels_) {
        error += panel.integrals[row].error;
        on_poles += can_be_halved(panel.span) ? 0 : panel.integrals[row].error;
      }
      if (!(error > allowed[row]) || on_poles > allowed[row])
        continue;
      for (int k = 0; k < count(panels_); ++k)
        if (const double excess = panels_[k].integrals[row].error / allowed[row];
            excess > worst_excess && can_be_halved(panels_[k].span)) {
          worst = k;
          worst_excess = excess;
        }
    }
    return worst;
  }

  /// Whether the nodes of its halves keep a few digits of their distances.
  [[nodiscard]] bool can_be_halved(const TimeSpan& panel) const {
    return panel.duration() > std::max(1e-11 * std::abs(panel.end), 1e-10 * span_.duration());
  }

  void integrate() {
    // By the number of axes: the panels that the whole interval has at least, and how often one may be
    // halved. Empirical: fewer miss shorter events of a network, and each costs 8 slices.
    constexpr std::array min_panels{64, 16, 8, 4};
    constexpr std::array halvings_per_panel{500, 60, 30, 15};
    const int n_axes = measure_.problem_.variables().named_axes();
    // A span that passes a whole number of panels by rounding does not get one more.
    const int n_panels =
        std::max(1, static_cast<int>(std::ceil(0.999 * min_panels.at(n_axes) * span_.duration() /
                                               measure_.whole_.duration())));
    for (int k = 0; k < n_panels; ++k)
      panels_.push_back(make_panel({span_.at(1.0 * k / n_panels), span_.at((k + 1.0) / n_panels)}));
    for (int halving = 0; halving < halvings_per_panel.at(n_axes) * n_panels; ++halving) {
      const std::optional<int> worst = worst_panel();
      if (!worst)
        break;
      const TimeSpan whole = panels_[*worst].span;
      panels_[*worst] = make_panel({whole.start, whole.at(0.5)});
      panels_.insert(panels_.begin() + *worst + 1, make_panel({whole.at(0.5), whole.end}));
    }
    for (const Panel& panel : panels_)
      add_to_results(panel);
    if (measure_.visit_partition_)
      hand_over_partitions();
  }

  /// The weight of a node is the integral of the polynomial that is 1 there, and 0 at the others.
  void hand_over_partitions() const {
    std::map<double, double> weights;
    for (int j = 0; j <= panel_degree; ++j) {
      std::vector<double> values(panel_degree + 1);
      values[j] = 1;
      const double mean = mean_of(chebyshev_coefficients(values));
      for (const Panel& panel : panels_)
        weights[panel_node(panel.span, j)] += panel.span.duration() * mean;
    }
    for (const auto& [time, weight] : weights) {
      Partition partition = slices_.at(time).partition;
      partition.weight = weight;
      measure_.visit_partition_(partition);
    }
  }

  void add_to_results(const Panel& panel) {
    for (int row = 0; row < count(goals_); ++row) {
      RowResult& result = measure_.results_[row];
      const Integral& part = panel.integrals[row];
      // A panel that is as short as can be, and still holds a part of the integral, sits on a pole.
      const bool is_on_pole = goals_[row].drives && !can_be_halved(panel.span) && can_be_halved(span_) &&
                              part.error > tolerance * total_of(row);
      result.integral.value += part.value;
      result.integral.error += part.error + panel.spatial_errors[row];
      result.integral.diverges = result.integral.diverges || part.diverges || is_on_pole;
      if (goals_[row].keeps_curve)
        result.curve.panels.push_back({panel.span, panel.coefficients[row]});
    }
  }

  [[nodiscard]] double total_of(int row) const {
    double total = measure_.results_[row].integral.value;
    for (const Panel& panel : panels_)
      total += panel.integrals[row].value;
    return total;
  }

  void refine_pointwise_maximum(int row) {
    std::vector<Sample> samples;
    for (const auto& [time, slice] : slices_)
      samples.push_back({time, slice.sampled_peaks[row].value});
    const auto peak_at = [&](double time) {
      return measure_.refined_peak(row, time, slice_at(time), slicer_);
    };
    // The quadrature's points may miss a peak by this much of its square.
    constexpr double sampling_loss = 0.2;
    search_in_time(samples, sampling_loss, peak_at, measure_.results_[row].pointwise);
  }

  void refine_maximum_of_slices(int row) {
    std::vector<Sample> samples;
    for (const auto& [time, slice] : slices_)
      samples.push_back({time, slice.integrals[row].value});
    const auto peak_at = [&](double time) { return peak_of_slice(time, slice_at(time).integrals[row]); };
    search_in_time(samples, 10 * peak_tolerance, peak_at, measure_.results_[row].of_slices);
  }

  /// Raises `best` to the maximum of `peak_at`, which at the times of `samples` is at most a fraction `loss`
  /// above them. Only the highest local maxima of the samples are followed.
  static void search_in_time(const std::vector<Sample>& samples, double loss,
                             const std::function<Peak(double)>& peak_at, Peak& best) {
    constexpr int max_candidates = 4;
    const int n = count(samples);
    if (n < 3)
      return;
    std::vector<std::pair<double, int>> candidates;
    for (int k = 0; k < n; ++k) {
      const int middle = std::clamp(k, 1, n - 2);
      if (samples[k].value >= samples[std::max(k - 1, 0)].value &&
          samples[k].value >= samples[std::min(k + 1, n - 1)].value)
        candidates.emplace_back(parabolic_maximum(samples[middle - 1], samples[middle], samples[middle + 1]),
                                k);
    }
    std::ranges::sort(candidates, std::greater());
    candidates.resize(std::min(count(candidates), max_candidates));
    for (const auto& [height, k] : candidates)
      if (height > 0 && height > (1 - loss) * best.value && !best.is_unbounded)
        climb_from(k, samples, peak_at, best);
  }

  /// Walks uphill over the samples' times, and searches between them if a parabola promises a gain.
  static void climb_from(int k, const std::vector<Sample>& samples,
                         const std::function<Peak(double)>& peak_at, Peak& best) {
    // Brent's method then has the time to 1% of the bracket.
    constexpr int bits = 8;
    std::uintmax_t max_iterations = 8;
    const auto value_at = [&](double time) {
      const Peak peak = peak_at(time);
      keep_higher(peak, best);
      return peak.value;
    };
    std::map<int, Sample> known;
    const auto sample = [&](int index) {
      if (!known.contains(index))
        known[index] = {samples[index].time, value_at(samples[index].time)};
      return known[index];
    };
    const int last = count(samples) - 1;
    const auto is_higher = [&](int index) {
      return index >= 0 && index <= last && sample(index).value > (1 + peak_tolerance) * sample(k).value;
    };
    while (is_higher(k - 1) || is_higher(k + 1))
      k += is_higher(k - 1) ? -1 : 1;
    const int middle = std::clamp(k, 1, last - 1);
    const double promised = parabolic_maximum(sample(middle - 1), sample(middle), sample(middle + 1));
    const double gain =
        promised - std::max({sample(middle - 1).value, sample(middle).value, sample(middle + 1).value});
    // A peak that is no parabola may gain a few times as much.
    constexpr double safety = 4;
    if (safety * gain <= peak_tolerance * best.value || promised + safety * gain <= best.value)
      return;
    const TimeSpan bracket{samples[middle - 1].time, samples[middle + 1].time};
    boost::math::tools::brent_find_minima([&](double fraction) { return -value_at(bracket.at(fraction)); },
                                          0.0, 1.0, bits, max_iterations);
  }

  SpaceTimeMeasure& measure_;
  const std::vector<RowGoal>& goals_;
  TimeSpan span_;
  const Slicer& slicer_;
  std::map<double, Slice> slices_;
  std::vector<Panel> panels_;
};

SpaceTimeMeasure::SpaceTimeMeasure(const problem::Problem& problem, const TimeSpan& whole,
                                   std::vector<RowGoal> goals, int n_points)
    : problem_(problem), whole_(whole), goals_(std::move(goals)), n_points_(n_points),
      results_(goals_.size()) {
  for (RowResult& result : results_)
    result.pointwise.time = result.of_slices.time = whole.start;
}

void SpaceTimeMeasure::add_span(const TimeSpan& span, const Slicer& slicer) {
  SpanMeasure(*this, span, slicer).run();
  for (RowResult& result : results_)
    for (Peak* peak : {&result.pointwise, &result.of_slices})
      peak->error = std::max(peak->error, peak_tolerance * peak->value);
}

Slice SpaceTimeMeasure::look_at(double time, const Slicer& slicer) {
  Slice slice = measure_slice(time, slicer);
  if (std::ranges::any_of(slice.integrals,
                          [](const Integral& integral) { return !std::isfinite(integral.value); }))
    return slice;
  take_sampled_maxima(time, slice);
  return slice;
}

void SpaceTimeMeasure::offer_peak(int row, const Peak& peak) {
  keep_higher(peak, results_[row].pointwise);
}

Slice SpaceTimeMeasure::measure_slice(double time, const Slicer& slicer) {
  // By the number of axes. Enough to follow a front or a jump, at each of some hundred slices.
  constexpr std::array extra_evaluations{0.0, 4e4, 6e4, 6e4};
  SliceFunctions functions = slicer(time);
  const int n_axes = problem_.variables().named_axes();
  IntegrationOptions options{.points = n_axes == 0 ? 1 : n_points_,
                             .tolerance = tolerance,
                             .extra_evaluations = extra_evaluations.at(n_axes)};
  for (const RowGoal& goal : goals_) {
    double floor = goal.floor;
    if (!latest_integrals_.empty())
      for (const auto& [other, factor] : goal.floor_terms)
        floor += factor * std::fmax(0, latest_integrals_[other].value);
    options.floors.push_back(goal.drives ? floor : HUGE_VAL);
  }
  WatchedIntegrand watched(functions.integrand, time, goals_);
  Table by_piece;
  Slice slice{integrate(problem_.coarse_mesh, functions.pieces, std::ref(watched), options,
                        visit_partition_ ? &by_piece : nullptr)};
  if (visit_partition_)
    slice.partition = {.pieces = functions.pieces, .integrals = std::move(by_piece), .time = time};
  // The quadrature has not followed the poles of the other rows, so it cannot judge them.
  for (int row = 0; row < count(goals_); ++row)
    if (!goals_[row].drives)
      slice.integrals[row].diverges = !std::isfinite(slice.integrals[row].value);
  watched.report_to(slice);
  latest_integrals_ = slice.integrals;
  return slice;
}

Peak SpaceTimeMeasure::refined_peak(int row, double time, const Slice& slice, const Slicer& slicer) const {
  if (!problem_.variables().has_domain)
    return slice.sampled_peaks[row];
  // The slice may have been taken a little off `time`.
  time = slice.sampled_peaks[row].time;
  const Integrand all_rows = slicer(time).integrand;
  const auto one_row = [&](int origin, const mesh::MappedPoints& points) {
    Table values(1, points.size());
    std::copy_n(all_rows(origin, mesh::at_time(points, time))[row], points.size(), values[0]);
    return values;
  };
  Peak peak = maximize(problem_.coarse_mesh, slice.highest_pieces[row], one_row, 1)[0];
  peak.time = time;
  // Rounding looks like a pole.
  for (const auto& [other, factor] : goals_[row].floor_terms)
    if (peak.value <= factor * slice.sampled_peaks[other].value)
      peak.is_unbounded = false;
  return peak;
}

void SpaceTimeMeasure::take_sampled_maxima(double time, const Slice& slice) {
  for (int row = 0; row < count(goals_); ++row) {
    if (goals_[row].pointwise != Search::none)
      keep_higher(slice.sampled_peaks[row], results_[row].pointwise);
    Peak of_slice = peak_of_slice(time, slice.integrals[row]);
    if (goals_[row].is_absolute)
      of_slice.value = std::abs(of_slice.value);
    if (goals_[row].of_slices != Search::none)
      keep_higher(of_slice, results_[row].of_slices);
  }
}

double Curve::Panel::at(double time) const {
  const double x = std::clamp(2 * (time - span.start) / span.duration() - 1, -1.0, 1.0);
  return boost::math::chebyshev_clenshaw_recurrence(coefficients.data(), coefficients.size(), x);
}

double Curve::at(double time) const {
  const auto after =
      std::ranges::upper_bound(panels, time, {}, [](const Panel& panel) { return panel.span.start; });
  return (after == panels.begin() ? *after : *std::prev(after)).at(time);
}

std::optional<double> Curve::first_above(double level) const {
  // The series are resolved, so they do not rise and fall again between so many points. Bisection then gives
  // more digits than the curve has.
  constexpr int n_intervals = 32;
  constexpr int n_bisections = 20;
  for (const Panel& panel : panels)
    for (int k = 0; k <= n_intervals; ++k) {
      TimeSpan bracket{panel.span.at(std::max(0.0, k - 1.0) / n_intervals),
                       panel.span.at(1.0 * k / n_intervals)};
      if (!(panel.at(bracket.end) > level))
        continue;
      for (int bisection = 0; bisection < n_bisections; ++bisection) {
        const double middle = bracket.at(0.5);
        (panel.at(middle) > level ? bracket.end : bracket.start) = middle;
      }
      return bracket.end;
    }
  return std::nullopt;
}

std::vector<Piece> slice_pieces(const problem::Problem& problem, const mesh::CellsOrFaces& cells_or_faces) {
  if (problem.variables().has_domain)
    return pieces_of(problem.coarse_mesh, cells_or_faces, Sampling::at_many_times);
  std::vector<Piece> pieces;
  for (int origin = 0; origin < count(cells_or_faces); ++origin)
    pieces.push_back({.on = cells_or_faces[origin], .origin = origin});
  return pieces;
}

} // namespace pinncheck::measure
