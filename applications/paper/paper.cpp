#include "paper/paper.h"

#include "commands/command.h"
#include "io/problems/problem_reader.h"
#include "reference/exact.h"
#include "report/plot.h"
#include "report/stability_report.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include "training/trainer.h"
#include <fmt/format.h>

namespace pinncheck {
namespace {

constexpr auto poisson = R"toml(equations = { u = "u_xx = -pi^2*sin(pi*x)" }
geometry = { line = "interval(0, 1)" }
boundary = [{ on = "all", conditions = ["u = 0"] }]
exact = { u = "sin(pi*x)" }
)toml";

constexpr auto elasticity = R"toml(fields = { v = "vector" }
equations = { v = "laplacian(v - w) + 2*grad(div(v - w)) = 0" }
define = { w = "[sin(2*x)*y, cos(x + y)]" }
geometry = { square = "rectangle([0, 0], [1, 1])" }
boundary = [{ on = "all", conditions = ["v = w"] }]
exact = { v = "w" }
)toml";

/// One network, trained by Adam alone on random points.
struct Trial {
  int inside = 0;
  int on_boundary = 0;
  int seed = 0;
  training::Trained trained = {};
  /// The largest on a grid.
  double error = 0;
  /// On its own points; then on 1000 fresh ones, of Sobolev order 0 and 1.
  std::array<double, 3> losses = {};
};

forms::Formulation with_points(forms::Formulation formulation, int inside, int on_boundary) {
  formulation.problem.file.loss.residual.points = inside;
  formulation.problem.file.loss.boundary.points = on_boundary;
  return formulation;
}

/// At 100 equally spaced points of the unit interval, or 30 by 30 of the square.
double grid_error(const forms::Formulation& formulation, const problem::Ansatz& ansatz) {
  const int side = formulation.dim() == 1 ? 100 : 30;
  std::vector<double> nodes;
  for (int k = 0; k < side; ++k)
    nodes.push_back(k / (side - 1.0));
  const Grid grid = tensor_grid(formulation.dim(), nodes);
  mesh::MappedPoints at{formulation.dim()};
  for (int k = 0; k < (formulation.dim() == 1 ? side : side * side); ++k)
    at.x.push_back(mesh::grid_point(grid, k));
  const Exprs fields = problem::all_components(formulation.components());
  const std::vector<double> squares =
      loss::squared_lengths({problem::Formula(ansatz, fields)(at) -
                             problem::Formula(reference::exact_ansatz(formulation.problem), fields)(at)});
  return std::sqrt(*std::max_element(squares.begin(), squares.end()));
}

std::vector<Trial> run_trials(const forms::Formulation& formulation, const std::vector<int>& insides,
                              const std::vector<int>& boundaries, int seeds, const training::Recipe& recipe) {
  std::vector<Trial> trials;
  for (const int on_boundary : boundaries)
    for (const int inside : insides)
      for (int seed = 1; seed <= seeds; ++seed)
        trials.push_back({inside, on_boundary, seed});
  show_progress(fmt::format("Training {} networks", trials.size()));
  parallel::for_each(count(trials), [&](int k) {
    Trial& trial = trials[k];
    training::Recipe own = recipe;
    own.seed = trial.seed;
    trial.trained = training::train_network(with_points(formulation, trial.inside, trial.on_boundary), own);
    // They refer to a problem that is gone.
    trial.trained.points = {};
    trial.error = grid_error(formulation, trial.trained.ansatz);
    trial.losses[0] = *std::min_element(trial.trained.history.begin(), trial.trained.history.end());
    for (const int order : {0, 1}) {
      const loss::Loss loss(formulation, order);
      loss::Random random = loss::random_stream(trial.seed, 2);
      trial.losses[1 + order] = loss::weighted_sum(
          loss, loss::mean_squares(loss, trial.trained.ansatz, loss.draw(loss::Design::random, random)));
    }
  });
  return trials;
}

/// Of the least-squares line through the logarithms.
double slope_of(const std::vector<std::pair<double, double>>& points) {
  std::vector<double> x;
  std::vector<double> sums;
  std::vector<double> y;
  for (const auto& [a, b] : points) {
    x.push_back(std::log(a));
    y.push_back(std::log(b));
    sums.push_back(std::log(a * b));
  }
  return (loss::variance_of(sums) - loss::variance_of(x) - loss::variance_of(y)) / (2 * loss::variance_of(x));
}

/// A row of the table, with the range of our values over the seeds.
void add_row(const std::string& key, const std::string& title, const std::string& published,
             const std::vector<double>& values, commands::CommandOutput& output) {
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  output.json["table"][key] = {{"published", published.empty() ? report::Json() : report::Json(published)},
                               {"ours", values}};
  output.sections[0].rows.push_back(
      {title, published.empty() ? "-" : published,
       values.size() == 1 ? fmt::format("{:.2g}", *least) : fmt::format("{:.2g} to {:.2g}", *least, *most)});
}

void study_perturbation(const forms::Formulation& formulation, const std::vector<Trial>& trials,
                        commands::CommandOutput& output) {
  const loss::Loss loss(formulation);
  const loss_analysis::PerturbationShape shape = loss_analysis::sine_shape(formulation.problem, 1);
  std::array<std::vector<double>, 3> ratios;
  for (const Trial& trial : trials) {
    loss::Random random = loss::random_stream(trial.seed, 1);
    const std::array<loss::PointGroups, 3> points = loss.draw(loss::Design::random, random);
    const loss_analysis::Response large =
        loss_analysis::respond(loss, points, trial.trained.ansatz, shape, 0.05);
    const loss_analysis::Response small =
        loss_analysis::respond(loss, points, trial.trained.ansatz, shape, 0.001);
    ratios[0].push_back(large.change / large.bound());
    ratios[1].push_back(small.change / small.bound());
    ratios[2].push_back(large.change / large.rms_bound);
    if (trial.seed == 1)
      output.plots.push_back(report::response_plot(
          "Figures", loss_analysis::perturb(loss, points, trial.trained.ansatz, shape, 0.1)));
  }
  add_row("change_over_bound", "change over its bound, delta = 0.05", "0.95 or more", ratios[0], output);
  add_row("small_change_over_bound", "the same, delta = 0.001", "0.95 or more", ratios[1], output);
  add_row("change_over_rms_bound", "change over the rms bound, delta = 0.05", "", ratios[2], output);
}

void study_spread(const forms::Formulation& formulation, const std::vector<Trial>& trials,
                  commands::CommandOutput& output) {
  loss::Loss loss(formulation);
  // The two ends are always the same.
  loss.terms[loss::Loss::boundary].weight = 0;
  report::Plot plot{"Standard deviation of the loss, 50 draws", "N_f"};
  std::array<std::vector<double>, 3> values;
  for (const Trial& trial : trials) {
    report::Series& series = plot.series.emplace_back(report::Series{fmt::format("seed {}", trial.seed)});
    for (const int points : {20, 50, 100, 200})
      series.points.emplace_back(points, loss_analysis::drawn_spread(loss, trial.trained.ansatz, points,
                                                                     loss::Design::random, 50, trial.seed)
                                             .measured.deviation);
    values[0].push_back(series.points.front().second);
    values[1].push_back(series.points.back().second);
    values[2].push_back(values[0].back() / values[1].back());
  }
  add_row("std_20", "standard deviation of the loss, N_f = 20", "0.024", values[0], output);
  add_row("std_200", "the same, N_f = 200", "0.006", values[1], output);
  add_row("std_ratio", "their ratio (3.16 in theory)", "4", values[2], output);
  output.plots.push_back(report::to_figure("Figures", plot));
}

void study_slopes(const std::vector<Trial>& trials, int seeds, commands::CommandOutput& output) {
  const std::array<std::pair<std::string, std::string>, 3> kinds{{{"training", "training loss"},
                                                                  {"fresh", "loss on fresh points"},
                                                                  {"sobolev", "Sobolev loss of order 1"}}};
  report::Plot plot{"Largest error against the loss", "loss"};
  for (int kind = 0; kind < count(kinds); ++kind) {
    report::Series& all = plot.series.emplace_back(report::Series{"", report::Series::Style::dots});
    std::vector<std::vector<std::pair<double, double>>> by_seed(seeds);
    for (const Trial& trial : trials)
      by_seed[trial.seed - 1].push_back(all.points.emplace_back(trial.losses[kind], trial.error));
    std::vector<double> slopes;
    std::transform(by_seed.begin(), by_seed.end(), std::back_inserter(slopes), slope_of);
    all.label = fmt::format("{}: slope {:.2f}", kinds[kind].second, slope_of(all.points));
    add_row("slope_" + kinds[kind].first, "slope of log error on log " + kinds[kind].second, "0.51", slopes,
            output);
    add_row("pooled_slope_" + kinds[kind].first, "the same, all seeds pooled", "0.51", {slope_of(all.points)},
            output);
  }
  output.plots.push_back(report::to_figure("Figures", plot));
}

/// The geometric mean of the errors over the seeds, against N_f, for each N_d.
void study_points(const std::string& key, const std::string& title, const std::vector<Trial>& trials,
                  int seeds, commands::CommandOutput& output) {
  report::Plot plot{title, "N_f"};
  report::Section table{title + " (sampled; geometric mean over the seeds)", {{"N_f", "N_d", "error"}}};
  for (auto first = trials.begin(); first != trials.end(); first += seeds) {
    double error = 1;
    for (auto trial = first; trial != first + seeds; ++trial)
      error *= std::pow(trial->error, 1.0 / seeds);
    if (first->inside == trials[0].inside)
      plot.series.push_back({fmt::format("N_d = {}", first->on_boundary)});
    plot.series.back().points.emplace_back(first->inside, error);
    table.rows.push_back(
        {std::to_string(first->inside), std::to_string(first->on_boundary), report::figure(error, 2)});
    output.json[key].push_back({{"N_f", first->inside}, {"N_d", first->on_boundary}, {"error", error}});
  }
  output.sections.push_back(table);
  output.plots.push_back(report::to_figure("Figures", plot));
}

} // namespace

Outcome reproduce_paper(const PaperOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    const forms::Formulation line = forms::load_formulation(io::parse_problem_file(poisson, "poisson"));
    training::Recipe recipe{
        .widths = {32, 32}, .design = loss::Design::random, .adam_steps = options.steps, .steps = 0};
    const std::vector<Trial> trials = run_trials(line, {10, 20, 50, 100, 200}, {2}, options.seeds, recipe);
    std::vector<Trial> usual;
    std::copy_if(trials.begin(), trials.end(), std::back_inserter(usual),
                 [](const Trial& trial) { return trial.inside == 100; });
    output.sections = {
        {"The paper's Table 2 (measured; the range over the seeds)", {{"figure", "published", "ours"}}}};
    study_perturbation(with_points(line, 100, 2), usual, output);
    study_spread(line, usual, output);
    study_slopes(trials, options.seeds, output);
    study_points("poisson", "Largest error, Poisson", trials, options.seeds, output);

    recipe.widths = {16, 16};

    const forms::Formulation square =
        forms::load_formulation(io::parse_problem_file(elasticity, "elasticity"));
    study_points("elasticity", "Largest error, elasticity",
                 run_trials(square, {10, 40, 160}, {4, 16, 64}, options.seeds, recipe), options.seeds,
                 output);
    output.summary =
        fmt::format("The paper's experiments were run with {}; nothing was tuned to match its figures.",
                    counted(options.seeds, "seed"));
  });
}

} // namespace pinncheck
