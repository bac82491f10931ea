#include "report/training_report.h"

#include "plotting/plot.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

const std::string& optimizer_of(const TrainingRun& run) {
  return optimizer_names().at(static_cast<int>(run.optimizer));
}

/// The history starts before the first step.
int n_steps(const TrainingRun& run) {
  return count(run.history) - 1;
}

} // namespace

const std::vector<std::string>& optimizer_names() {
  static const std::vector<std::string> names{"auto", "gauss-newton", "lbfgs"};
  return names;
}

Json training_json(const TrainingRun& run) {
  Json json = result_object();
  json["loss"]["total"] = run.loss;
  json["fresh_loss"]["total"] = run.fresh_loss;
  for (const TrainingRun::LossTerm& term : run.terms) {
    json["loss"][term.name] = term.mean_square;
    json["fresh_loss"][term.name] = term.fresh_mean_square;
  }
  json["steps"] = n_steps(run);
  json["optimizer"] = optimizer_of(run);
  json["parameters"] = run.n_parameters;
  json["seed"] = run.seed;
  json["interrupted"] = run.is_interrupted;
  return json;
}

Section training_section(const TrainingRun& run) {
  Section section{"Mean squares (measured)", {{"term", "weight", "points", "on those", "on fresh points"}}};
  for (const TrainingRun::LossTerm& term : run.terms)
    if (term.n_points > 0)
      section.rows.push_back({term.name, fmt::format("{:g}", term.weight), std::to_string(term.n_points),
                              figure(term.mean_square),
                              term.is_sampled ? figure(term.fresh_mean_square) : "-"});
  return section;
}

std::string training_summary(const TrainingRun& run) {
  return fmt::format(
      "After {} of Adam and {}, the loss is {} (measured); 'pinncheck verify' tells the error.",
      counted(n_steps(run), "step"), optimizer_of(run), figure(run.loss, 2));
}

plotting::Figure training_plot(const TrainingRun& run) {
  // The axis is logarithmic, so later steps are thinned out, to about this many for each factor of e.
  constexpr int density = 500;
  plotting::Plot plot{
      .title = "Loss", .x_label = "step", .y_label = "loss", .series = {{"", plotting::Series::Style::line}}};
  for (int step = 1; step < count(run.history); step += 1 + step / density)
    plot.series[0].points.emplace_back(step, run.history[step]);
  return plotting::to_figure("Training", plot);
}

} // namespace pinncheck::report
