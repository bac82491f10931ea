#include "api/option_checks.h"
#include "commands/command.h"
#include "loss/sampler.h"
#include "report/statement.h"
#include "report/training_report.h"
#include "support/files.h"
#include "support/interrupt.h"
#include "support/limits.h"
#include "support/parallel.h"

namespace pinncheck::commands {
namespace {

/// `file` with the options in place of the entries of its [loss].
problem::ProblemFile with_loss(problem::ProblemFile file, const TrainOptions& options) {
  // Far above real use, and its product with a squared residual does not overflow.
  constexpr double max_weight = 1e30;
  // A sample variance needs two.
  constexpr int min_points = 2;
  const auto replace_weight = [&](const char* option, const std::optional<double>& given, double& weight) {
    weight = api::in_range(option, given.value_or(weight), 0.0, max_weight);
  };
  const auto replace_points = [&](const char* option, const std::optional<int>& given, int& points) {
    points = api::in_range(option, given.value_or(points), min_points, limits::points);
  };
  replace_weight("--residual-weight", options.residual_weight, file.loss.residual.weight);
  replace_points("--points", options.points, file.loss.residual.points);
  replace_weight("--boundary-weight", options.boundary_weight, file.loss.boundary.weight);
  replace_points("--boundary-points", options.boundary_points, file.loss.boundary.points);
  if (!file.time && (options.initial_weight || options.initial_points))
    throw InputError(fmt::format("--initial-{}: {} has no time. Leave this out.",
                                 options.initial_weight ? "weight" : "points", file.path.string()));
  replace_weight("--initial-weight", options.initial_weight, file.loss.initial.weight);
  replace_points("--initial-points", options.initial_points, file.loss.initial.points);
  replace_weight("--data-weight", options.data_weight, file.loss.data_weight);
  return file;
}

TrainingRecipe typed_options(const TrainOptions& options) {
  const int design = api::training_choice("--design", options.design, loss::design_names());
  const int optimizer = api::training_choice("--optimizer", options.optimizer, report::optimizer_names());
  return {.widths = options.widths,
          .seed = options.seed,
          .design = static_cast<TrainingRecipe::Design>(design),
          .sobolev_order = options.sobolev_order,
          .adam_steps = options.adam_steps,
          .learning_rate = options.learning_rate,
          .optimizer = static_cast<TrainingRecipe::Optimizer>(optimizer),
          .steps = options.steps,
          .monitor = {.should_stop = InterruptGuard::is_raised}};
}

std::filesystem::path folder_of(const std::filesystem::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// Throws an InputError unless the network could be written there.
void check_destination(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    throw InputError(fmt::format("-o {}: this is a folder. Name a file.", path.string()));
  check_folder(folder_of(path));
}

/// A network whose training was cut short may be worse than the one that it replaces, so that one is kept.
void write_network(const std::filesystem::path& path, const TrainingRun& run, CommandOutput& output) {
  std::error_code ignored;
  const bool keeps_earlier = run.is_interrupted && std::filesystem::is_regular_file(path, ignored);
  const std::filesystem::path backup = backup_path(path);
  write_files(folder_of(path), {{path.filename().string(), run.onnx}},
              keeps_earlier ? Existing::keep : Existing::replace);
  if (keeps_earlier)
    output.warnings.push_back(fmt::format("The earlier {} is kept as {}.", path.string(), backup.string()));
}

Scene scene_of_network(const Problem& problem, const Network& network) {
  const forms::Formulation& formulation = api::formulation_of(problem);
  const problem::Ansatz ansatz = problem::network_ansatz(formulation.problem, network.data().network);
  if (problem.has_time())
    return {formulation, report::animate_ansatz(formulation.problem, ansatz, "network")};
  const std::vector<mesh::Subcell> cells =
      parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh()));
  return {formulation,
          report::draw_fields(formulation.problem, cells, reference::as_function(ansatz), "network")};
}

void run_train(const TrainOptions& options, CommandOutput& output) {
  if (lower_case(options.network.extension().string()) != ".onnx")
    throw InputError(fmt::format("-o {}: the network is written as ONNX. End its name with .onnx.",
                                 options.network.string()));
  const ReadWatcher watcher([&](const std::filesystem::path& input, std::string_view) {
    if (is_same_file(input, options.network))
      throw InputError(fmt::format("-o {}: this would overwrite the input {}. Name another file.",
                                   options.network.string(), input.string()));
  });
  const problem::ProblemFile file = with_loss(api::read_problem_file(options.problem), options);
  const TrainingRecipe training_options = typed_options(options);
  api::check_options(training_options);
  on_leader([&] { check_destination(options.network); });
  const Problem problem = load_problem(file, output);

  const InterruptGuard guard;
  const TrainingRun run = train_network(problem, training_options);
  on_leader([&] { write_network(options.network, run, output); });
  output.json = report::training_json(run);
  output.sections = {report::training_section(run)};
  output.summary = report::training_summary(run);
  output.explanation = report::explain_training();
  output.network_statement = report::network_statement(run.network.data().network, file);
  output.plots = {report::training_plot(run)};
  append(output.warnings, run.warnings);
  if (run.is_interrupted)
    output.warnings.emplace_back("The training was interrupted. The file holds the best network so far.");
  output.scene = std::bind_front(scene_of_network, problem, run.network);
}

} // namespace
} // namespace pinncheck::commands

pinncheck::Outcome pinncheck::train(const TrainOptions& options) {
  return commands::run_command(options.out, std::bind_front(commands::run_train, options));
}
