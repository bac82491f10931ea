#include "report/study_plots.h"

#include "plotting/plot.h"
#include "report/text_table.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using plotting::Plot;
using plotting::Series;
using study::Study;

/// By rising x: the runs whose mean is a point of a curve.
using RunsByAbscissa = std::map<double, std::vector<int>>;

struct CurveOfRuns {
  std::string label;
  RunsByAbscissa runs = {};
  /// The part of the label that names a group or a network.
  std::string networks = {};
};

/// The label is made of those of two texts that are not empty.
void add_to_curve(std::vector<CurveOfRuns>& curves, const std::string& networks, const std::string& setting,
                  double x, int run) {
  const std::string label = networks + (networks.empty() || setting.empty() ? "" : ", ") + setting;
  const auto known = std::ranges::find(curves, label, &CurveOfRuns::label);
  (known == curves.end() ? curves.emplace_back(CurveOfRuns{label, {}, networks}) : *known)
      .runs[x]
      .push_back(run);
}

Series mean_series(const Study& study, const CurveOfRuns& curve, int field, study::ErrorKind kind) {
  Series series{one_line(curve.label)};
  for (const auto& [x, runs] : curve.runs) {
    const std::optional<study::Statistics> found = study::statistics_of(study, runs, field, kind);
    series.points.emplace_back(x, found ? found->mean : NAN);
    if (study.is_grouped())
      series.deviations.push_back(found ? found->deviation.value_or(NAN) : NAN);
  }
  return series;
}

/// One curve for each group or network, whatever the other parameters are.
std::vector<CurveOfRuns> by_networks_alone(const std::vector<CurveOfRuns>& curves) {
  std::vector<CurveOfRuns> merged;
  for (const CurveOfRuns& curve : curves)
    for (const auto& [x, runs] : curve.runs)
      for (const int run : runs)
        add_to_curve(merged, curve.networks, "mean over the sweep", x, run);
  return merged;
}

/// In place of more curves than colours tell apart.
std::vector<Series> mean_and_worst(const Study& study, const std::vector<CurveOfRuns>& curves, int field) {
  RunsByAbscissa all;
  for (const CurveOfRuns& curve : curves)
    for (const auto& [x, runs] : curve.runs)
      append(all[x], runs);
  Series mean{"mean of the runs"};
  Series worst{"worst of the runs"};
  for (const auto& [x, runs] : all) {
    const std::optional<study::Statistics> found = study::statistics_of(study, runs, field, {});
    mean.points.emplace_back(x, found ? found->mean : NAN);
    worst.points.emplace_back(x, found ? found->worst : NAN);
  }
  return {mean, worst};
}

Plot empty_plot(const Study& study, int field, const std::string& x_label) {
  return {.title = fmt::format("Error of {} against {} (estimated)", one_line(study.quantities()[field].name),
                               x_label),
          .x_label = x_label,
          .y_label = "relative L2 error",
          .x_scale = plotting::Scale::by_spacing,
          .y_scale = plotting::Scale::automatic};
}

/// A single curve is drawn in each of the main norms, and several in L2.
Plot plot_of_curves(const Study& study, std::vector<CurveOfRuns> curves, int field,
                    const std::string& x_label) {
  Plot plot = empty_plot(study, field, x_label);
  if (const std::vector<CurveOfRuns> merged = by_networks_alone(curves);
      count(curves) > plotting::max_series && count(merged) > 1)
    curves = merged;
  if (count(curves) > plotting::max_series) {
    plot.series = mean_and_worst(study, curves, field);
  } else if (count(curves) > 1) {
    for (const CurveOfRuns& curve : curves)
      plot.series.push_back(mean_series(study, curve, field, {}));
  } else {
    plot.y_label = "relative error";
    for (const study::ErrorKind& kind : study::main_kinds_of(study))
      if (contains(study::kinds_of(study, field), kind))
        plot.series.push_back(mean_series(study, {kind.name(), curves[0].runs}, field, kind));
  }
  if (!plot.series[0].deviations.empty())
    plot.y_label += " (mean ± std)";
  return plot;
}

std::vector<CurveOfRuns> curves_over_steps(const Study& study) {
  std::vector<CurveOfRuns> curves;
  for (const int k : study::natural_order(study)) {
    const study::Run& run = study.runs[k];
    const study::Member& member = study.members.all[run.member];
    if (member.step)
      add_to_curve(curves, member.group.value_or(member.training), study.setting_of(run.point), *member.step,
                   k);
  }
  return curves;
}

std::vector<CurveOfRuns> curves_over_parameter(const Study& study, int parameter) {
  const std::vector<study::Subject> subjects = study::subjects_of(study);
  std::vector<CurveOfRuns> curves;
  for (const study::Subject& subject : subjects)
    for (const int k : study::runs_of(study, subject)) {
      const int point = study.runs[k].point;
      add_to_curve(curves, subjects.size() > 1 ? subject.name : "", study.setting_of(point, parameter),
                   study.points[point][parameter], k);
    }
  return curves;
}

/// A dot for each run, in the colour of its group.
Plot plot_over_residual(const Study& study, int field) {
  Plot plot = empty_plot(study, field, "the residual");
  plot.x_label = "L2 norm of the equations' residual";
  plot.x_scale = plotting::Scale::automatic;
  const bool colours_groups = study.is_grouped() && count(study::subjects_of(study)) <= plotting::max_series;
  for (const study::Subject& subject : study::subjects_of(study)) {
    if (colours_groups || plot.series.empty())
      plot.series.push_back({colours_groups ? one_line(subject.name) : "", Series::Style::dots});
    for (const int k : study::runs_of(study, subject)) {
      const std::optional<Residuals>& residuals = study.runs[k].verification.residuals;
      const std::optional<study::Statistics> error = study::statistics_of(study, {k}, field, {});
      if (residuals && residuals->interior.l2 && error)
        plot.series.back().points.emplace_back(*residuals->interior.l2, error->mean);
    }
  }
  return plot;
}

bool shows_anything(const Plot& plot) {
  return std::ranges::any_of(plot.series, [](const Series& series) {
    return std::ranges::any_of(series.points, [](const auto& point) { return std::isfinite(point.second); });
  });
}

} // namespace

std::vector<plotting::Figure> study_plots(const Study& study) {
  std::vector<plotting::Figure> figures;
  for (int field = 0; field < count(study.quantities()); ++field) {
    if (!study.quantities()[field].is_field)
      continue;
    std::vector<Plot> plots;
    if (!study.members.step_name.empty())
      plots.push_back(plot_of_curves(study, curves_over_steps(study), field, study.members.step_name));
    for (int k = 0; k < count(study.parameters); ++k)
      plots.push_back(plot_of_curves(study, curves_over_parameter(study, k), field, study.parameters[k]));
    plots.push_back(plot_over_residual(study, field));
    for (const Plot& plot : plots)
      if (shows_anything(plot))
        figures.push_back(plotting::to_figure("All runs", plot));
  }
  return figures;
}

} // namespace pinncheck::report
