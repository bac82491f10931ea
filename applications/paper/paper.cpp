#include "paper/paper.h"

#include "commands/command.h"
#include "io/problems/problem_reader.h"
#include "plotting/plot.h"
#include "reference/exact.h"
#include "report/stability_report.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include "training/trainer.h"

#include <boost/math/statistics/bivariate_statistics.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <fmt/format.h>

// As in the paper, N_f is the number of collocation points inside the domain, and N_d that on its boundary.

namespace pinncheck {
namespace {

/// The paper's problem.
constexpr auto poisson_problem = R"toml(equations = { u = "u_xx = -pi^2*sin(pi*x)" }
geometry = { line = "interval(0, 1)" }
boundary = [{ on = "all", conditions = ["u = 0"] }]
exact = { u = "sin(pi*x)" }
)toml";

/// A system, with a boundary on which N_d can vary. Its solution w is manufactured.
constexpr auto elasticity_problem = R"toml(fields = { v = "vector" }
equations = { v = "laplacian(v - w) + 2*grad(div(v - w)) = 0" }
define = { w = "[sin(2*x)*y, cos(x + y)]" }
geometry = { square = "rectangle([0, 0], [1, 1])" }
boundary = [{ on = "all", conditions = ["v = w"] }]
exact = { v = "w" }
)toml";

/// The heading of all plots in the report.
constexpr auto plot_group = "Figures";

/// One network, trained by Adam alone on random points.
struct Trial {
  int n_f = 0;
  int n_d = 0;
  int seed = 0;
  problem::Ansatz ansatz = {};
  /// The largest on a grid.
  double error = 0;
  /// On the training points; and on the problem's default numbers of fresh points, of Sobolev order 0 and 1.
  double training_loss = 0;
  double fresh_loss = 0;
  double sobolev_loss = 0;
};

forms::Formulation with_points(forms::Formulation formulation, int n_f, int n_d) {
  formulation.problem.file.loss.residual.points = n_f;
  formulation.problem.file.loss.boundary.points = n_d;
  return formulation;
}

/// The largest error at equally spaced points: the paper's 100 of the unit interval, or 30 by 30 of the
/// square.
double grid_error(const forms::Formulation& formulation, const problem::Ansatz& ansatz) {
  const int dim = formulation.dim();
  const int n_nodes = dim == 1 ? 100 : 30;
  const int n_points = dim == 1 ? n_nodes : n_nodes * n_nodes;
  std::vector<double> nodes;
  for (int k = 0; k < n_nodes; ++k)
    nodes.push_back(k / (n_nodes - 1.0));
  const Grid grid = tensor_grid(dim, nodes);
  mesh::MappedPoints points{.dim = dim};
  for (int q = 0; q < n_points; ++q)
    points.x.push_back(mesh::grid_point(grid, q));
  const Exprs fields = problem::all_components(formulation.components());
  const problem::Formula network(ansatz, fields);
  const problem::Formula exact(reference::exact_ansatz(formulation.problem), fields);
  return std::sqrt(std::ranges::max(loss::squared_lengths({network(points) - exact(points)})));
}

/// One trial for each N_d, N_f and seed. The seed varies fastest, and N_d slowest.
std::vector<Trial> run_trials(const forms::Formulation& formulation, const std::vector<int>& all_n_f,
                              const std::vector<int>& all_n_d, int n_seeds, const training::Recipe& recipe) {
  std::vector<Trial> trials;
  for (const int n_d : all_n_d)
    for (const int n_f : all_n_f)
      for (int seed = 1; seed <= n_seeds; ++seed)
        trials.push_back({.n_f = n_f, .n_d = n_d, .seed = seed});
  show_progress(fmt::format("Training {} networks", trials.size()));
  parallel::for_each(count(trials), [&](int k) {
    Trial& trial = trials[k];
    training::Recipe seeded_recipe = recipe;
    seeded_recipe.seed = trial.seed;
    const training::Trained trained =
        training::train_network(with_points(formulation, trial.n_f, trial.n_d), seeded_recipe);
    trial.ansatz = trained.ansatz;
    trial.error = grid_error(formulation, trial.ansatz);
    trial.training_loss = std::ranges::min(trained.history);
    trial.fresh_loss = loss::fresh_loss(loss::Loss(formulation), trial.ansatz, trial.seed);
    trial.sobolev_loss = loss::fresh_loss(loss::Loss(formulation, 1), trial.ansatz, trial.seed);
  });
  return trials;
}

/// A row of the paper's Table 2.
struct TableRow {
  /// In JSON.
  std::string key;
  std::string title;
  std::optional<std::string> published = {};
  /// One for each seed, or one for all of them.
  std::vector<double> ours = {};
};

/// The table must be the output's first section.
void add_row(const TableRow& row, commands::CommandOutput& output) {
  const report::Json published = row.published ? report::Json(*row.published) : report::Json();
  output.json["table"][row.key] = {{"published", published}, {"ours", row.ours}};
  std::string range = fmt::format("{:.2g}", std::ranges::min(row.ours));
  if (row.ours.size() > 1)
    range += fmt::format(" to {:.2g}", std::ranges::max(row.ours));
  output.sections.front().rows.push_back({row.title, row.published.value_or("-"), range});
}

/// How close the change of the loss comes to its bound, under delta sin(pi x). `formulation` must have the
/// trials' numbers of points.
void study_perturbation(const forms::Formulation& formulation, const std::vector<Trial>& trials,
                        commands::CommandOutput& output) {
  // The paper claims that the bound is sharp up to the first. The second lies well within that range.
  constexpr double large_delta = 0.05;
  constexpr double small_delta = 0.001;
  // Any will do, since the plot does not show the admissible amplitude.
  constexpr double tolerance = 0.1;

  const loss::Loss loss(formulation);
  const loss_analysis::PerturbationShape shape = loss_analysis::sine_shape(formulation.problem, 1);
  TableRow large_row{"change_over_bound", "change over its bound, delta = 0.05", "0.95 or more"};
  TableRow small_row{"small_change_over_bound", "the same, delta = 0.001", "0.95 or more"};
  TableRow rms_row{"change_over_rms_bound", "change over the rms bound, delta = 0.05"};
  for (const Trial& trial : trials) {
    // Inside the domain, these are the points that the network was trained on.
    loss::Random random = loss::random_stream(trial.seed, loss::streams::training_points);
    const loss::ByTerm<loss::PointGroups> points = loss.draw(loss::Design::random, random);
    const loss_analysis::Response large =
        loss_analysis::response_to(loss, points, trial.ansatz, shape, large_delta);
    const loss_analysis::Response small =
        loss_analysis::response_to(loss, points, trial.ansatz, shape, small_delta);
    large_row.ours.push_back(large.change / large.bound());
    small_row.ours.push_back(small.change / small.bound());
    rms_row.ours.push_back(large.change / large.rms_bound);
    if (trial.seed == 1)
      output.plots.push_back(report::response_plot(
          plot_group, loss_analysis::analyze_perturbation(loss, points, trial.ansatz, shape, tolerance)));
  }
  for (const TableRow& row : {large_row, small_row, rms_row})
    add_row(row, output);
}

/// How the standard deviation of the loss between draws falls with N_f.
void study_spread(const forms::Formulation& formulation, const std::vector<Trial>& trials,
                  commands::CommandOutput& output) {
  // As in the paper.
  constexpr int n_draws = 50;

  loss::Loss loss(formulation);
  // The paper's two boundary points are not random, and so add no spread.
  loss::term_of(loss.terms, loss::TermKind::boundary).weight = 0;
  plotting::Plot plot{.title = fmt::format("Standard deviation of the loss, {} draws", n_draws),
                      .x_label = "N_f",
                      .y_label = "standard deviation"};
  TableRow few_row{"std_20", "standard deviation of the loss, N_f = 20", "0.024"};
  TableRow many_row{"std_200", "the same, N_f = 200", "0.006"};
  TableRow ratio_row{"std_ratio", "their ratio (3.16 in theory)", "4"};
  for (const Trial& trial : trials) {
    std::map<int, double> spreads;
    for (const int n_f : {20, 50, 100, 200})
      spreads[n_f] =
          loss_analysis::drawn_spread(loss, trial.ansatz, n_f, loss::Design::random, n_draws, trial.seed)
              .measured;
    plot.series.push_back(
        {.label = fmt::format("seed {}", trial.seed), .points = {spreads.begin(), spreads.end()}});
    few_row.ours.push_back(spreads.at(20));
    many_row.ours.push_back(spreads.at(200));
    ratio_row.ours.push_back(spreads.at(20) / spreads.at(200));
  }
  for (const TableRow& row : {few_row, many_row, ratio_row})
    add_row(row, output);
  output.plots.push_back(plotting::to_figure(plot_group, plot));
}

/// The slope of the least-squares line through the logarithms of some points (x, y).
double log_log_slope(const std::vector<std::pair<double, double>>& points) {
  std::vector<double> log_x;
  std::vector<double> log_y;
  for (const auto& [x, y] : points) {
    log_x.push_back(std::log(x));
    log_y.push_back(std::log(y));
  }
  return boost::math::statistics::covariance(log_x, log_y) / boost::math::statistics::variance(log_x);
}

/// With which power of the loss the error goes, as N_f varies. The paper finds 0.51, and its theory 1/2.
void study_error_against_loss(const std::vector<Trial>& trials, commands::CommandOutput& output) {
  struct LossKind {
    std::string key;
    std::string name;
    double Trial::*value;
  };
  const std::vector<LossKind> kinds{{"training", "training loss", &Trial::training_loss},
                                    {"fresh", "loss on fresh points", &Trial::fresh_loss},
                                    {"sobolev", "Sobolev loss of order 1", &Trial::sobolev_loss}};
  plotting::Plot plot{
      .title = "Largest error against the loss", .x_label = "loss", .y_label = "largest error"};
  for (const LossKind& kind : kinds) {
    std::vector<std::pair<double, double>> pooled;
    std::map<int, std::vector<std::pair<double, double>>> by_seed;
    for (const Trial& trial : trials) {
      pooled.emplace_back(trial.*kind.value, trial.error);
      by_seed[trial.seed].push_back(pooled.back());
    }
    TableRow row{"slope_" + kind.key, "slope of log error on log " + kind.name, "0.51"};
    for (const auto& [seed, points] : by_seed)
      row.ours.push_back(log_log_slope(points));
    add_row(row, output);
    const double pooled_slope = log_log_slope(pooled);
    add_row({"pooled_slope_" + kind.key, "the same, all seeds pooled", "0.51", {pooled_slope}}, output);
    plot.series.push_back(
        {fmt::format("{}: slope {:.2f}", kind.name, pooled_slope), plotting::Series::Style::dots, pooled});
  }
  output.plots.push_back(plotting::to_figure(plot_group, plot));
}

/// The geometric mean of the errors over the seeds, against N_f, for each N_d. `trials` are as `run_trials`
/// gives them.
void study_error_against_points(const std::string& key, const std::string& title,
                                const std::vector<Trial>& trials, int n_seeds,
                                commands::CommandOutput& output) {
  plotting::Plot plot{.title = title, .x_label = "N_f", .y_label = "largest error"};
  report::Section table{title + " (sampled; geometric mean over the seeds)", {{"N_f", "N_d", "error"}}};
  for (int first = 0; first < count(trials); first += n_seeds) {
    double error = 1;
    for (int k = first; k < first + n_seeds; ++k)
      error *= std::pow(trials[k].error, 1.0 / n_seeds);
    const int n_f = trials[first].n_f;
    const int n_d = trials[first].n_d;
    if (n_f == trials.front().n_f)
      plot.series.push_back({fmt::format("N_d = {}", n_d)});
    plot.series.back().points.emplace_back(n_f, error);
    table.rows.push_back({std::to_string(n_f), std::to_string(n_d), report::figure(error, 2)});
    output.json[key].push_back({{"N_f", n_f}, {"N_d", n_d}, {"error", error}});
  }
  output.sections.push_back(table);
  output.plots.push_back(plotting::to_figure(plot_group, plot));
}

} // namespace

Outcome reproduce_paper(const PaperOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    // The networks for the studies of one network at a time. An interval has two boundary points.
    constexpr int usual_n_f = 100;
    constexpr int interval_n_d = 2;

    // The paper's network, with no second stage.
    training::Recipe recipe{
        .widths = {32, 32}, .design = loss::Design::random, .adam_steps = options.adam_steps, .steps = 0};
    const forms::Formulation poisson =
        forms::load_formulation(io::parse_problem_file(poisson_problem, "poisson"));
    const std::vector<Trial> trials =
        run_trials(poisson, {10, 20, 50, usual_n_f, 200}, {interval_n_d}, options.n_seeds, recipe);
    std::vector<Trial> usual_trials = trials;
    std::erase_if(usual_trials, [](const Trial& trial) { return trial.n_f != usual_n_f; });
    output.sections = {
        {"The paper's Table 2 (measured; the range over the seeds)", {{"figure", "published", "ours"}}}};
    study_perturbation(with_points(poisson, usual_n_f, interval_n_d), usual_trials, output);
    study_spread(poisson, usual_trials, output);
    study_error_against_loss(trials, output);
    study_error_against_points("poisson", "Largest error, Poisson", trials, options.n_seeds, output);

    recipe.widths = {16, 16};
    const forms::Formulation elasticity =
        forms::load_formulation(io::parse_problem_file(elasticity_problem, "elasticity"));
    study_error_against_points("elasticity", "Largest error, elasticity",
                               run_trials(elasticity, {10, 40, 160}, {4, 16, 64}, options.n_seeds, recipe),
                               options.n_seeds, output);
    output.summary =
        fmt::format("The paper's experiments were run with {}; nothing was tuned to match its figures.",
                    counted(options.n_seeds, "seed"));
  });
}

} // namespace pinncheck
