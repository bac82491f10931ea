#include "commands/command.h"
#include "io/networks/onnx_writer.h"
#include "network/reverse.h"
#include "report/plot.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "support/limits.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include "training/trainer.h"
#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

const std::vector<std::string>& optimizer_names() {
  static const std::vector<std::string> names{"auto", "gauss-newton", "lbfgs"};
  return names;
}

int choice(const std::string& option, const std::string& word, const std::vector<std::string>& words) {
  if (!contains(words, word))
    throw InputError(fmt::format("{} {}: it cannot be trained with.{} Write one of: {}.", option, word,
                                 suggestion(word, words), joined(words)));
  return static_cast<int>(std::find(words.begin(), words.end(), word) - words.begin());
}

template <class Number>
Number within(const std::string& option, Number value, Number least, Number most) {
  if (!(value >= least && value <= most))
    throw InputError(fmt::format("{} {}: write a number from {} to {}.", option, value, least, most));
  return value;
}

problem::ProblemFile with_loss(problem::ProblemFile file, const TrainOptions& options) {
  problem::LossTable& loss = file.loss;
  loss.residual = {
      within("--residual-weight", options.residual_weight.value_or(loss.residual.weight), 0.0, 1e30),
      within("--points", options.points.value_or(loss.residual.points), 2, limits::points)};
  loss.boundary = {
      within("--boundary-weight", options.boundary_weight.value_or(loss.boundary.weight), 0.0, 1e30),
      within("--boundary-points", options.boundary_points.value_or(loss.boundary.points), 2, limits::points)};
  loss.data_weight = within("--data-weight", options.data_weight.value_or(loss.data_weight), 0.0, 1e30);
  return file;
}

training::Recipe recipe_of(const TrainOptions& options, const problem::ProblemFile& file) {
  within("--widths, the number of layers", count(options.widths), 1, 50);
  for (const int width : options.widths)
    within("--widths", width, 1, 1000);
  within("--steps", options.steps.value_or(0), 0, 100'000'000);
  const std::string activation = lower_case(!options.problem.activation.empty() ? options.problem.activation
                                            : file.network.activation ? file.network.activation->text
                                                                      : "tanh");
  return {options.widths,
          training::smooth_activations()[choice("--activation", activation == "swish" ? "silu" : activation,
                                                training::smooth_activations())],
          static_cast<loss::Design>(choice("--design", options.design, loss::design_names())),
          within("--sobolev-order", options.sobolev_order, 0, 2),
          options.seed,
          within("--adam-steps", options.adam_steps, 0, 100'000'000),
          within("--learning-rate", options.learning_rate, 1e-12, 10.0),
          static_cast<training::Optimizer>(choice("--optimizer", options.optimizer, optimizer_names())),
          options.steps};
}

std::filesystem::path folder_of(const std::filesystem::path& network) {
  return network.has_parent_path() ? network.parent_path() : ".";
}

void check_destination(const std::filesystem::path& network) {
  std::error_code ignored;
  if (std::filesystem::is_directory(network, ignored))
    throw InputError(fmt::format("-o {}: this is a folder. Name a file.", network.string()));
  check_folder(folder_of(network));
}

/// A network whose training was cut short may be worse than the one that it replaces, so that one is kept.
void write_network(const std::filesystem::path& path, const network::Graph& graph, bool is_interrupted,
                   CommandOutput& output) {
  std::error_code ignored;
  const bool keeps = is_interrupted && std::filesystem::is_regular_file(path, ignored);
  const std::filesystem::path backup = backup_path(path);
  write_files(folder_of(path), {{path.filename().string(), io::to_onnx(graph)}},
              keeps ? Existing::keep : Existing::replace);
  if (keeps)
    output.warnings.push_back(fmt::format("The earlier {} is kept as {}.", path.string(), backup.string()));
}

training::Trained train_until_interrupted(const forms::Formulation& formulation,
                                          const training::Recipe& recipe) {
  try {
    return training::train_network(formulation, recipe, [](const std::string& progress) {
      show_progress(progress);
      return !InterruptGuard::is_raised();
    });
  } catch (const network::UnknownDerivative& error) {
    throw InputError(fmt::format("--sobolev-order {}: {}. Lower it.", recipe.sobolev_order, error.what()));
  }
}

/// A small loss can come from its weights alone.
void warn_of_balance(const forms::Formulation& formulation, const loss::Loss& loss,
                     const training::Trained& trained, const loss::ByTerm<double>& means,
                     CommandOutput& output) {
  const loss::ByTerm<double> idle =
      loss::mean_squares(loss, {formulation.dim(), Exprs(formulation.components())}, trained.points);
  for (const loss::LossTerm& term : loss.terms)
    if (idle.at(term.kind) > 0 && means.at(term.kind) > idle.at(term.kind) / 4 && term.weight > 0)
      output.warnings.push_back(fmt::format("The {0} term is hardly smaller than for fields that are zero. "
                                            "Train longer, or raise --{0}-weight.",
                                            term.name));
  if (const double size = mesh::diameter(formulation.coarse_mesh().input);
      (size < 0.05 || size > 50) && loss::term_of(loss.terms, loss::TermKind::residual).weight ==
                                        loss::term_of(loss.terms, loss::TermKind::boundary).weight)
    output.warnings.push_back(fmt::format("The domain is {:.2g} across, which unbalances equal weights. "
                                          "With coefficients near 1, try --residual-weight {:.0e}.",
                                          size, std::pow(size, 4)));
}

void report(const forms::Formulation& formulation, const training::Recipe& recipe,
            const training::Trained& trained, CommandOutput& output) {
  const loss::Loss loss(formulation, recipe.sobolev_order);
  append(output.warnings, loss.notes);
  loss::Random random = loss::random_stream(recipe.seed, loss::streams::fresh_points);
  const loss::ByTerm<double> own = loss::mean_squares(loss, trained.ansatz, trained.points);
  const loss::ByTerm<double> fresh =
      loss::mean_squares(loss, trained.ansatz, loss.draw(loss::Design::random, random));
  report::Section table{"Mean squares (measured)",
                        {{"term", "weight", "points", "on those", "on fresh points"}}};
  output.json["loss"]["total"] = loss::weighted_sum(loss, own);
  output.json["fresh_loss"]["total"] = loss::weighted_sum(loss, fresh);
  for (const loss::LossTerm& term : loss.terms) {
    output.json["loss"][term.name] = own.at(term.kind);
    output.json["fresh_loss"][term.name] = fresh.at(term.kind);
    if (term.points > 0)
      table.rows.push_back({term.name, fmt::format("{:g}", term.weight), std::to_string(term.points),
                            report::figure(own.at(term.kind)),
                            term.is_sampled() ? report::figure(fresh.at(term.kind)) : "-"});
  }
  const std::string& optimizer = optimizer_names()[static_cast<int>(trained.optimizer)];
  output.json["steps"] = trained.history.size() - 1;
  output.json["optimizer"] = optimizer;
  output.json["parameters"] = network::parameters_of(*trained.ansatz.graph).size();
  output.json["seed"] = recipe.seed;
  output.sections = {table};
  output.summary =
      fmt::format("After {} of Adam and {}, the loss is {} (measured); 'pinncheck verify' tells the error.",
                  counted(count(trained.history) - 1, "step"), optimizer,
                  report::figure(loss::weighted_sum(loss, own), 2));
  warn_of_balance(formulation, loss, trained, own, output);
  if (loss::weighted_sum(loss, fresh) > 100 * loss::weighted_sum(loss, own))
    output.warnings.emplace_back("The loss is over 100 times larger on fresh points. Train on more points.");
  if (!formulation.obstacle && !measure::find_regularity(formulation).flux_discontinuities.empty())
    output.warnings.emplace_back(
        "A coefficient jumps, and the loss does not see the flux across that jump. Expect a large error.");
  report::Plot plot{"Loss", "step", true, {{"", report::Series::Style::line}}};
  for (int step = 1; step < count(trained.history); step += 1 + step / 500)
    plot.series[0].points.emplace_back(step, trained.history[step]);
  output.plots = {report::to_figure("Training", plot)};
}

} // namespace
} // namespace pinncheck::commands

namespace pinncheck {

Outcome train(const TrainOptions& options) {
  return commands::run_command(options.out, [&](commands::CommandOutput& output) {
    if (lower_case(options.network.extension().string()) != ".onnx")
      throw InputError(fmt::format("-o {}: the network is written as ONNX. End its name with .onnx.",
                                   options.network.string()));
    const ReadWatcher watcher([&](const std::filesystem::path& input, std::string_view) {
      if (is_same_file(input, options.network))
        throw InputError(fmt::format("-o {}: this would overwrite the input {}. Name another file.",
                                     options.network.string(), input.string()));
    });
    const problem::ProblemFile file =
        commands::with_loss(commands::load_problem_file(options.problem), options);
    const training::Recipe recipe = commands::recipe_of(options, file);
    commands::on_leader([&] { commands::check_destination(options.network); });
    const forms::Formulation formulation = commands::load_problem(file, output);

    // Every rank trains the same network.
    const InterruptGuard guard;
    const training::Trained trained = commands::train_until_interrupted(formulation, recipe);
    const bool is_interrupted = parallel::any(InterruptGuard::is_raised());
    commands::on_leader(
        [&] { commands::write_network(options.network, *trained.ansatz.graph, is_interrupted, output); });
    commands::report(formulation, recipe, trained, output);
    output.json["interrupted"] = is_interrupted;
    if (is_interrupted)
      output.warnings.emplace_back("The training was interrupted. The file holds the best network so far.");
    if (!options.out.empty())
      commands::add_drawing(
          formulation,
          report::draw_fields(formulation.problem,
                              parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh())),
                              reference::as_function(trained.ansatz), "network"),
          output);
  });
}

} // namespace pinncheck
