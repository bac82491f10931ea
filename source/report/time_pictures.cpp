#include "report/time_pictures.h"

#include "plotting/plot.h"
#include "report/curves.h"
#include "report/field_maps.h"
#include "report/pictures.h"
#include "report/point_sampler.h"
#include "report/text_table.h"
#include "report/vtu.h"
#include "support/containers.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::report {
namespace {

std::vector<double> even_times(const TimeSpan& span, int n_times) {
  std::vector<double> times;
  for (int k = 0; k < n_times; ++k)
    times.push_back(span.at(k / (n_times - 1.0)));
  return times;
}

/// The start, the end, and the time of the first worst point. If that is one of them, the middle takes its
/// place. In 3D a snapshot has twelve pictures, so the start is left out unless it is the worst.
std::vector<double> snapshot_times(const Animation& animation, int dim) {
  const TimeSpan& span = animation.span;
  const auto marked = std::ranges::find_if(
      animation.columns, [](const Column& column) { return column.worst_time.has_value(); });
  const double worst = marked == animation.columns.end() ? span.start : marked->worst_time.value();
  const double between = worst > span.start && worst < span.end ? worst : span.at(0.5);
  if (dim == 3 && (marked == animation.columns.end() || worst > span.start))
    return {between, span.end};
  return {span.start, between, span.end};
}

/// A worst point is marked only at its own time.
Drawing with_marks_at(double time, Drawing drawing) {
  for (Column& column : drawing.columns)
    if (column.worst_time != time)
      column.worst.reset();
  return drawing;
}

/// For ODEs the whole span, and in 1D the whole interval at the times of the snapshots.
std::vector<Line> default_lines(const problem::Problem& problem, const Animation& animation) {
  if (!problem.variables().has_domain)
    return {{"", {animation.span.start}, {animation.span.end}}};
  std::vector<Line> lines;
  if (problem.dim() == 1)
    for (const double time : snapshot_times(animation, 1))
      lines.push_back(line_along(problem, 0, {0, time}));
  return lines;
}

/// The pictures of a problem in 1D, in which time runs to the right and x upward. Each time gives a column of
/// pixels.
class SpaceTimePicture {
public:
  SpaceTimePicture(const problem::Problem& problem, const Animation& animation)
      : coarse_mesh_(problem.coarse_mesh), locate_(mesh::locator_of(coarse_mesh_)),
        times_(even_times(animation.span, plotting::print_pixels)) {
    // Three quarters of the width, and one more than a multiple of the raster's stride.
    constexpr int pixels_in_space = 601;
    const mesh::BoundingBox box = mesh::domain_bounding_box(coarse_mesh_);
    const TimeSpan& span = animation.span;
    plane_.raster = {
        .horizontal = {1, "t", span.start, span.end, count(times_), true},
        .vertical = {0, problem.variables().name(0), box.lower[0], box.upper[0], pixels_in_space, true}};
    plane_.values = Table(plane_.raster.size(), n_components(animation.columns));
    plane_.columns = animation.columns;
    plane_.dim = 1;
    for (Column& column : plane_.columns)
      if (column.worst)
        (*column.worst)[1] = column.worst_time.value();
  }

  [[nodiscard]] const std::vector<double>& times() const { return times_; }
  [[nodiscard]] const PlaneValues& plane() const { return plane_; }

  /// Collective. It does nothing unless `time` is among `times`.
  void take(double time, const Drawing& drawing) {
    const auto [first, end] = std::ranges::equal_range(times_, time);
    if (first == end)
      return;
    const Raster line{.horizontal = plane_.raster.vertical, .vertical = {.axis = 1, .name = ""}};
    const Table values = evaluate_on(line, coarse_mesh_, locate_, drawing);
    for (auto column = first - times_.begin(); column < end - times_.begin(); ++column)
      for (int row = 0; row < values.rows(); ++row)
        std::copy_n(values[row], values.points(),
                    plane_.values[row * count(times_) + static_cast<int>(column)]);
  }

private:
  const mesh::CoarseMesh& coarse_mesh_;
  mesh::Locator locate_;
  std::vector<double> times_;
  PlaneValues plane_;
};

} // namespace

TimePictures pictures_in_time(const problem::Problem& problem, const Animation& animation, const Cuts& cuts,
                              int n_frames) {
  // All frames are held in memory until they are written.
  constexpr int max_frames = 101;
  const int n_axes = problem.variables().named_axes();
  const std::vector<double> frame_times =
      even_times(animation.span, n_axes > 0 ? std::min(n_frames, max_frames) : 0);
  const std::vector<double> map_times =
      n_axes > 1 ? snapshot_times(animation, n_axes) : std::vector<double>();
  std::optional<SpaceTimePicture> space_time;
  if (n_axes == 1)
    space_time.emplace(problem, animation);
  const std::vector<Line> lines = cuts.lines.empty() ? default_lines(problem, animation) : cuts.lines;
  std::vector<PointSampler> samplers;
  for (const Line& line : lines)
    samplers.emplace_back(problem, line.points(), animation.columns);

  std::vector<double> times = frame_times;
  append(times, space_time ? space_time->times() : map_times);
  for (const PointSampler& sampler : samplers)
    append(times, sampler.times_until(animation.span.end));
  const std::set<double> distinct_times(times.begin(), times.end());

  TimePictures result;
  std::vector<std::pair<double, std::string>> frames;
  animation.play({distinct_times.begin(), distinct_times.end()}, [&](double time, const Drawing& drawing) {
    show_progress("Drawing");
    if (contains(frame_times, time)) {
      frames.emplace_back(time, fmt::format("fields-{:04}.vtu", frames.size()));
      result.files.emplace_back(frames.back().second, to_vtu(problem.coarse_mesh, drawing));
    }
    if (contains(map_times, time))
      append(result.figures, maps_on_planes(problem, with_marks_at(time, drawing), cuts.slices, time));
    if (space_time)
      space_time->take(time, drawing);
    for (PointSampler& sampler : samplers)
      sampler.take(time, drawing);
  });

  if (space_time)
    result.figures = maps_of(space_time->plane());
  for (int k = 0; k < count(lines); ++k) {
    append(result.figures,
           curves_along(lines[k], samplers[k].values(), animation.columns, problem.variables()));
    if (std::max(lines[k].from.back(), lines[k].to.back()) > animation.span.end)
      result.warnings.push_back(
          fmt::format("The curves {} have no values after t = {:g}, where the reference ends.", lines[k].name,
                      animation.span.end));
  }
  if (frames.empty())
    return result;
  std::string last_frame = result.files.back().second;
  result.files.emplace_back("fields.vtu", std::move(last_frame));
  result.files.emplace_back("fields.pvd", to_pvd(frames));
  return result;
}

std::vector<plotting::Figure> error_history_plots(const reference::Comparison& comparison) {
  const reference::EvolutionVerifier& verifier = *comparison.verifier.in_time;
  const std::shared_ptr<const reference::EvolutionComparison> measured =
      verifier.compare(comparison.approximation, comparison.index);
  std::vector<plotting::Figure> figures;
  for (int f = 0; measured && f < count(verifier.formulation().fields()); ++f) {
    const FieldErrors& errors = comparison.verification.errors[f];
    if (!errors.norms.contains(Norm::l2) || !errors.norms.at(Norm::l2))
      continue;
    const bool has_domain = verifier.formulation().problem.variables().has_domain;
    plotting::Series curve{.label = "", .style = plotting::Series::Style::line};
    for (const double time : even_times(verifier.span(), plotting::print_pixels))
      curve.points.emplace_back(time, std::sqrt(measured->squared_error_curve(f).at(time)));
    plotting::Plot plot{
        .title = fmt::format("{}rror of {} (estimated)", has_domain ? "L2 e" : "E", one_line(errors.name)),
        .x_label = "t",
        .y_label = has_domain ? "L2 error" : "|error|",
        .x_scale = plotting::Scale::linear,
        .series = {curve}};
    // The levels of the first passages, as far as the error comes near them.
    const Norm over_time = has_domain ? Norm::l2_max : Norm::c0;
    const Expected<NormError> largest =
        errors.norms.contains(over_time) ? errors.norms.at(over_time) : Absence{"it was not asked for"};
    for (const double percent : {1.0, 10.0}) {
      if (!largest || !largest->relative || 1000 * *largest->relative < percent)
        break;
      const double level = percent / 100 * largest->solution_norm;
      plot.series.push_back({fmt::format("{}% of the solution's largest norm", percent),
                             plotting::Series::Style::dashed,
                             {{verifier.span().start, level}, {verifier.span().end, level}}});
    }
    figures.push_back(plotting::to_figure("Error against time", plot));
  }
  return figures;
}

} // namespace pinncheck::report
