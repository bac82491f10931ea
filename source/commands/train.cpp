#include "commands/command.h"
#include "network/reverse.h"
#include "network_files/onnx_writer.h"
#include "report/plot.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "support/limits.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include "training/trainer.h"
#include <fmt/format.h>

namespace pinncheck {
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

ProblemFile with_loss(ProblemFile file, const TrainOptions& options) {
  LossTable& loss = file.loss;
  loss.residual = {
      within("--residual-weight", options.residual_weight.value_or(loss.residual.weight), 0.0, 1e30),
      within("--points", options.points.value_or(loss.residual.points), 2, limits::points)};
  loss.boundary = {
      within("--boundary-weight", options.boundary_weight.value_or(loss.boundary.weight), 0.0, 1e30),
      within("--boundary-points", options.boundary_points.value_or(loss.boundary.points), 2, limits::points)};
  loss.data_weight = within("--data-weight", options.data_weight.value_or(loss.data_weight), 0.0, 1e30);
  return file;
}

Recipe recipe_of(const TrainOptions& options, const ProblemFile& file) {
  within("--widths, the number of layers", count(options.widths), 1, 50);
  for (const int width : options.widths)
    within("--widths", width, 1, 1000);
  within("--steps", options.steps.value_or(0), 0, 100'000'000);
  const std::string activation = lower_case(!options.problem.activation.empty() ? options.problem.activation
                                            : file.network.activation ? file.network.activation->text
                                                                      : "tanh");
  return {options.widths,
          smooth_activations()[choice("--activation", activation == "swish" ? "silu" : activation,
                                      smooth_activations())],
          static_cast<Design>(choice("--design", options.design, design_names())),
          within("--sobolev-order", options.sobolev_order, 0, 2),
          options.seed,
          within("--adam-steps", options.adam_steps, 0, 100'000'000),
          within("--learning-rate", options.learning_rate, 1e-12, 10.0),
          static_cast<Optimizer>(choice("--optimizer", options.optimizer, optimizer_names())),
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
void write_network(const std::filesystem::path& path, const Program& program, bool is_interrupted,
                   Findings& findings) {
  std::error_code ignored;
  const bool keeps = is_interrupted && std::filesystem::is_regular_file(path, ignored);
  const std::filesystem::path backup = backup_path(path);
  write_files(folder_of(path), {{path.filename().string(), to_onnx(program)}},
              keeps ? Existing::keep : Existing::replace);
  if (keeps)
    findings.warnings.push_back(fmt::format("The earlier {} is kept as {}.", path.string(), backup.string()));
}

Trained train_until_interrupted(const Problem& problem, const Recipe& recipe) {
  try {
    return train_network(problem, recipe, [](const std::string& progress) {
      show_progress(progress);
      return !InterruptGuard::is_raised();
    });
  } catch (const UnknownDerivative& error) {
    throw InputError(fmt::format("--sobolev-order {}: {}. Lower it.", recipe.sobolev_order, error.what()));
  }
}

/// A small loss can come from its weights alone.
void warn_of_balance(const Problem& problem, const Loss& loss, const Trained& trained,
                     const std::array<double, 3>& means, Findings& findings) {
  const std::array<double, 3> idle =
      mean_squares(loss, {problem.dim(), Exprs(problem.components())}, trained.points);
  for (int t = 0; t < count(means); ++t)
    if (idle[t] > 0 && means[t] > idle[t] / 4 && loss.terms[t].weight > 0)
      findings.warnings.push_back(fmt::format("The {0} term is hardly smaller than for fields that are zero. "
                                              "Train longer, or raise --{0}-weight.",
                                              loss.terms[t].name));
  if (const double size = diameter(problem.domain.mesh);
      (size < 0.05 || size > 50) && loss.terms[Loss::residual].weight == loss.terms[Loss::boundary].weight)
    findings.warnings.push_back(fmt::format("The domain is {:.2g} across, which unbalances equal weights. "
                                            "With coefficients near 1, try --residual-weight {:.0e}.",
                                            size, std::pow(size, 4)));
}

void report(const Problem& problem, const Recipe& recipe, const Trained& trained, Findings& findings) {
  const Loss loss(problem, recipe.sobolev_order);
  append(findings.warnings, loss.notes);
  Random random = random_stream(recipe.seed, 2);
  const std::array<double, 3> own = mean_squares(loss, trained.ansatz, trained.points);
  const std::array<double, 3> fresh = mean_squares(loss, trained.ansatz, loss.draw(Design::random, random));
  Section table{"Mean squares (measured)", {{"term", "weight", "points", "on those", "on fresh points"}}};
  findings.json["loss"]["total"] = weighted_sum(loss, own);
  findings.json["fresh_loss"]["total"] = weighted_sum(loss, fresh);
  for (int t = 0; t < count(own); ++t) {
    const LossTerm& term = loss.terms[t];
    findings.json["loss"][term.name] = own[t];
    findings.json["fresh_loss"][term.name] = fresh[t];
    if (term.points > 0)
      table.rows.push_back({term.name, fmt::format("{:g}", term.weight), std::to_string(term.points),
                            figure(own[t]), t == Loss::data ? "-" : figure(fresh[t])});
  }
  const std::string& optimizer = optimizer_names()[static_cast<int>(trained.optimizer)];
  findings.json["steps"] = trained.history.size() - 1;
  findings.json["optimizer"] = optimizer;
  findings.json["parameters"] = parameters_of(*trained.ansatz.program).size();
  findings.json["seed"] = recipe.seed;
  findings.sections = {table};
  findings.verdict =
      fmt::format("After {} of Adam and {}, the loss is {} (measured); 'pinncheck verify' tells the error.",
                  counted(count(trained.history) - 1, "step"), optimizer, figure(weighted_sum(loss, own), 2));
  warn_of_balance(problem, loss, trained, own, findings);
  if (weighted_sum(loss, fresh) > 100 * weighted_sum(loss, own))
    findings.warnings.emplace_back(
        "The loss is over 100 times larger on fresh points. Train on more points.");
  if (problem.obstacle.empty() && !find_regularity(problem).flux_seams.empty())
    findings.warnings.emplace_back(
        "A coefficient jumps, and the loss does not see the flux across that jump. Expect a large error.");
  Plot plot{"Loss", "step", true, {{"", Series::Style::line}}};
  for (int step = 1; step < count(trained.history); step += 1 + step / 500)
    plot.series[0].points.emplace_back(step, trained.history[step]);
  findings.plots = {to_figure("Training", plot)};
}

} // namespace

Outcome train(const TrainOptions& options) {
  return run_command(options.out, [&](Findings& findings) {
    if (lower_case(options.network.extension().string()) != ".onnx")
      throw InputError(fmt::format("-o {}: the network is written as ONNX. End its name with .onnx.",
                                   options.network.string()));
    const ReadWatcher watcher([&](const std::filesystem::path& input, std::string_view) {
      if (is_same_file(input, options.network))
        throw InputError(fmt::format("-o {}: this would overwrite the input {}. Name another file.",
                                     options.network.string(), input.string()));
    });
    const ProblemFile file = with_loss(load_problem_file(options.problem), options);
    const Recipe recipe = recipe_of(options, file);
    on_leader([&] { check_destination(options.network); });
    const Problem problem = load_problem(file, findings);

    // Every rank trains the same network.
    const InterruptGuard guard;
    const Trained trained = train_until_interrupted(problem, recipe);
    const bool is_interrupted = parallel::any(InterruptGuard::is_raised());
    on_leader([&] { write_network(options.network, *trained.ansatz.program, is_interrupted, findings); });
    report(problem, recipe, trained, findings);
    findings.json["interrupted"] = is_interrupted;
    if (is_interrupted)
      findings.warnings.emplace_back("The training was interrupted. The file holds the best network so far.");
    if (!options.out.empty())
      add_drawing(problem,
                  draw_fields(problem, parallel::share(all_boxes(problem.domain)),
                              as_function(trained.ansatz), "network"),
                  findings);
  });
}

} // namespace pinncheck
