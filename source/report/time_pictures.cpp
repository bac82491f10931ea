#include "report/time_pictures.h"

#include "report/column_images.h"
#include "report/pictures.h"
#include "report/plot.h"
#include "report/text_table.h"
#include "support/containers.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::report {
namespace {

/// The pixels of an x-t picture, and the points of a curve: about one for each pixel of the figure.
constexpr int pixels_in_space = 201;
constexpr int pixels_in_time = 250;
constexpr int points_of_curve = 500;

std::vector<double> even_times(const TimeSpan& span, int n_times) {
  std::vector<double> times;
  for (int k = 0; k < n_times; ++k)
    times.push_back(span.at(k / (n_times - 1.0)));
  return times;
}

/// The start, the end, and the time of the first worst point. If that is one of them, the middle takes its
/// place. In 3D a snapshot has twelve pictures, so the start is left out.
std::vector<double> snapshot_times(const Animation& animation, int dim) {
  const TimeSpan& span = animation.span;
  double between = span.at(0.5);
  const auto worst =
      std::ranges::find_if(animation.worst_times, [](const auto& time) { return time.has_value(); });
  if (worst != animation.worst_times.end() && worst->value() > span.start && worst->value() < span.end)
    between = worst->value();
  if (dim == 3)
    return {between, span.end};
  return {span.start, between, span.end};
}

/// Collective. A worst point is marked only at its own time.
std::vector<Figure> snapshot(const mesh::CoarseMesh& coarse_mesh, const Animation& animation, Drawing drawing,
                             double time) {
  for (int k = 0; k < count(drawing.columns); ++k)
    if (animation.worst_times[k] != time)
      drawing.columns[k].worst.reset();
  std::vector<Figure> figures = pictures_of(coarse_mesh, drawing);
  for (Figure& figure : figures)
    figure.group += fmt::format(" at t = {:.4g}", time);
  return figures;
}

/// Lines in space, one for each time, as one raster in which time runs to the right and x upward.
RasterValues side_by_side(const std::vector<RasterValues>& lines, const TimeSpan& span) {
  const Raster& line = lines.front().raster;
  RasterValues all{
      .raster = {.bounding_box = {line.bounding_box[0], Interval(span.start, span.end), Interval(0.0)},
                 .horizontal_axis = 1,
                 .vertical_axis = 0,
                 .width = count(lines),
                 .height = line.width,
                 .axis_names = {line.axis_names[0], "t", ""}}};
  all.values = Table(all.raster.width * all.raster.height, lines.front().values.points());
  for (int pixel = 0; pixel < all.values.rows(); ++pixel) {
    const RasterValues& from = lines[pixel % all.raster.width];
    const int along_x = all.raster.height - 1 - pixel / all.raster.width;
    all.is_in_domain.push_back(from.is_in_domain[along_x]);
    std::copy_n(from.values[along_x], all.values.points(), all.values[pixel]);
  }
  return all;
}

std::vector<Figure> x_t_pictures(const RasterValues& sampled, const Animation& animation) {
  std::vector<Column> columns = animation.columns;
  for (int k = 0; k < count(columns); ++k)
    if (std::optional<Point>& worst = columns[k].worst)
      (*worst)[1] = animation.worst_times[k].value();
  const std::vector<Column> fields = fields_of(columns);
  std::vector<Figure> figures;
  for (const Column& field : fields)
    for (const RasterImage& image : images_of(sampled, columns, field.field, 0, 1))
      figures.push_back(
          colour_map(fields.size() == columns.size() ? "Fields" : field.field, sampled.raster, image, {}));
  return figures;
}

/// For ODEs. The network and the reference share a plot.
std::vector<Figure> curves(const RasterValues& sampled, const std::vector<double>& times,
                           const Animation& animation) {
  const bool has_one_kind = fields_of(animation.columns).size() == animation.columns.size();
  std::vector<Figure> figures;
  for (const Column& field : fields_of(animation.columns)) {
    std::vector<Plot> plots;
    for (int k = 0; k < count(animation.columns); ++k) {
      const Column& column = animation.columns[k];
      if (column.field != field.field)
        continue;
      const bool is_value = column.kind != "error" && column.kind != "residual";
      if (column.kind != "reference")
        plots.push_back({.title = one_line(column.field) + (is_value ? "" : ", " + column.kind),
                         .x_label = "t",
                         .is_logarithmic = false,
                         .mark = animation.worst_times[k]});
      Series& series = plots.back().series.emplace_back(
          Series{.label = is_value ? column.kind : "",
                 .style = column.kind == "reference" ? Series::Style::dashed : Series::Style::line});
      for (int i = 0; i < count(times); ++i)
        series.points.emplace_back(times[i], sampled.values[i][k]);
    }
    for (const Plot& plot : plots)
      figures.push_back(to_figure(has_one_kind ? "Fields" : field.field, plot));
  }
  return figures;
}

} // namespace

TimePictures pictures_in_time(const problem::Problem& problem, const Animation& animation, int n_frames) {
  // All frames are held in memory until they are written.
  constexpr int max_frames = 101;
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  const int n_axes = problem.variables().named_axes();
  const std::vector<double> frame_times =
      n_axes > 0 ? even_times(animation.span, std::min(n_frames, max_frames)) : std::vector<double>();
  const std::vector<double> picture_times =
      n_axes > 1 ? snapshot_times(animation, n_axes)
                 : even_times(animation.span, n_axes == 1 ? pixels_in_time : points_of_curve);
  std::set<double> times(frame_times.begin(), frame_times.end());
  times.insert(picture_times.begin(), picture_times.end());

  TimePictures result;
  std::vector<std::pair<double, std::string>> frames;
  const Raster line{.bounding_box = bounding_box_of(coarse_mesh),
                    .width = n_axes == 1 ? pixels_in_space : 2,
                    .axis_names = problem.variables().axes};
  std::vector<RasterValues> lines;
  animation.play({times.begin(), times.end()}, [&](double time, const Drawing& drawing) {
    show_progress("Drawing");
    if (contains(frame_times, time)) {
      frames.emplace_back(time, fmt::format("fields-{:04}.vtu", frames.size()));
      result.files.emplace_back(frames.back().second, to_vtu(coarse_mesh, drawing));
    }
    if (contains(picture_times, time) && n_axes > 1)
      append(result.figures, snapshot(coarse_mesh, animation, drawing, time));
    else if (contains(picture_times, time))
      lines.push_back(evaluate_on(line, coarse_mesh, drawing));
  });

  if (n_axes == 0) {
    result.figures = curves(side_by_side(lines, animation.span), picture_times, animation);
    return result;
  }
  if (n_axes == 1)
    result.figures = x_t_pictures(side_by_side(lines, animation.span), animation);
  std::string last_frame = result.files.back().second;
  result.files.emplace_back("fields.vtu", std::move(last_frame));
  result.files.emplace_back("fields.pvd", to_pvd(frames));
  return result;
}

std::vector<Figure> error_history_plots(const reference::Comparison& comparison) {
  const reference::EvolutionVerifier& verifier = *comparison.verifier.in_time;
  const std::shared_ptr<const reference::EvolutionComparison> measured =
      verifier.compare(comparison.approximation, comparison.index);
  std::vector<Figure> figures;
  for (int f = 0; measured && f < count(verifier.formulation().fields()); ++f) {
    const FieldErrors& errors = comparison.verification.errors[f];
    if (!errors.norms.contains(Norm::l2) || !errors.norms.at(Norm::l2))
      continue;
    const bool has_domain = verifier.formulation().problem.variables().has_domain;
    Series curve{.label = "", .style = Series::Style::line};
    for (const double time : even_times(verifier.span(), points_of_curve))
      curve.points.emplace_back(time, std::sqrt(measured->squared_error_curve(f).at(time)));
    Plot plot{.title =
                  fmt::format("{}rror of {} (estimated)", has_domain ? "L2 e" : "E", one_line(errors.name)),
              .x_label = "t",
              .series = {curve},
              .has_linear_x = true};
    // The levels of the first passages, as far as the error comes near them.
    const Norm over_time = has_domain ? Norm::l2_max : Norm::c0;
    const Expected<NormError> largest =
        errors.norms.contains(over_time) ? errors.norms.at(over_time) : Absence{"it was not asked for"};
    for (const double percent : {1.0, 10.0}) {
      if (!largest || !largest->relative || 1000 * *largest->relative < percent)
        break;
      const double level = percent / 100 * largest->solution_norm;
      plot.series.push_back({fmt::format("{}% of the solution's largest norm", percent),
                             Series::Style::dashed,
                             {{verifier.span().start, level}, {verifier.span().end, level}}});
    }
    figures.push_back(to_figure("Error against time", plot));
  }
  return figures;
}

} // namespace pinncheck::report
