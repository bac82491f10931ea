#include <pinncheck/training_run.h>

#include "api/call.h"
#include "api/inputs.h"
#include "api/option_checks.h"
#include "io/networks/onnx_writer.h"
#include "measure/regularity.h"
#include "network/reverse.h"
#include "report/training_report.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "training/trainer.h"

namespace pinncheck {
namespace {

training::Recipe recipe_of(const TrainingRecipe& options, const Problem& problem) {
  std::string activation = lower_case(api::activation_of(api::formulation_of(problem).problem.file));
  if (activation.empty())
    activation = "tanh";
  if (activation == "swish")
    activation = "silu";
  api::training_choice("--activation", activation, training::smooth_activations());
  return {.widths = options.widths,
          .activation = activation,
          .design = options.design,
          .sobolev_order = options.sobolev_order,
          .seed = options.seed,
          .adam_steps = options.adam_steps,
          .rate = options.learning_rate,
          .optimizer = options.optimizer,
          .steps = options.steps};
}

struct StoppableRun {
  training::Trained trained;
  bool is_interrupted = false;
};

/// Collective. The ranks agree after each step on whether to stop, so that they keep the same network.
StoppableRun train_until_stopped(const forms::Formulation& formulation, const training::Recipe& recipe,
                                 const Monitor& monitor) {
  const MonitorScope scope(monitor);
  bool is_interrupted = false;
  // Returns whether any rank still trains. With other processors, one might take more steps than the rest.
  const auto meet = [&](bool is_training) {
    const std::vector<double> any =
        parallel::max(std::vector{is_training ? 1.0 : 0.0, is_stop_requested() ? 1.0 : 0.0});
    is_interrupted = is_interrupted || any[1] > 0;
    return any[0] > 0;
  };
  const auto should_continue = [&](const std::string& progress) {
    show_progress(progress);
    meet(true);
    return !is_interrupted;
  };
  try {
    training::Trained trained = training::train_network(formulation, recipe, should_continue);
    while (meet(false)) {
    }
    return {std::move(trained), is_interrupted};
  } catch (const network::UnknownDerivative& error) {
    throw InputError(fmt::format("--sobolev-order {}: {}. Lower it.", recipe.sobolev_order, error.what()));
  }
}

/// A small loss can come from its weights alone, or from too few points. The thresholds are empirical.
std::vector<std::string> loss_warnings(const forms::Formulation& formulation, const loss::Loss& loss,
                                       const training::Trained& trained, const TrainingRun& run) {
  // By which a term should be smaller than for fields that are zero.
  constexpr double min_gain = 4;
  constexpr double min_diameter = 0.05;
  constexpr double max_diameter = 50;
  // Of the loss on fresh points, over that on those of the training.
  constexpr double max_overfit = 100;

  std::vector<std::string> warnings;
  const problem::Ansatz zero{.dim = formulation.dim(),
                             .components = Exprs(formulation.components()),
                             .has_time = formulation.problem.variables().has_time};
  const loss::ByTerm<double> of_zero = loss::mean_squares(loss, zero, trained.points);
  for (int k = 0; k < count(loss.terms); ++k) {
    const loss::LossTerm& term = loss.terms[k];
    const double untrained = of_zero.at(term.kind);
    if (term.weight > 0 && untrained > 0 && run.terms[k].mean_square > untrained / min_gain)
      warnings.push_back(fmt::format("The {0} term is hardly smaller than for fields that are zero. Train "
                                     "longer, or raise --{0}-weight.",
                                     term.name));
  }
  // The square of a second derivative scales with the length to the power -4.
  const double diameter = mesh::diameter(formulation.coarse_mesh().input);
  const bool has_equal_weights = loss::term_of(loss.terms, loss::TermKind::residual).weight ==
                                 loss::term_of(loss.terms, loss::TermKind::boundary).weight;
  if (has_equal_weights && !formulation.problem.evolution &&
      (diameter < min_diameter || diameter > max_diameter))
    warnings.push_back(
        fmt::format("The domain is {:.2g} across, so equal weights do not balance the residual term against "
                    "the boundary term. With coefficients near 1, try --residual-weight {:.0e}.",
                    diameter, std::pow(diameter, 4)));
  if (run.fresh_loss > max_overfit * run.loss)
    warnings.push_back(
        fmt::format("The loss is over {} times larger on fresh points. Train on more points.", max_overfit));
  return warnings;
}

TrainingRun measure_run(const forms::Formulation& formulation, const training::Recipe& recipe,
                        const training::Trained& trained) {
  const auto data = std::make_shared<Network::Data>();
  data->network.source = "the trained network";
  data->network.graph = trained.ansatz.graph;
  TrainingRun run{.network = Network(data)};
  run.onnx = io::to_onnx(*trained.ansatz.graph);
  run.n_parameters = count(network::parameters_of(*trained.ansatz.graph));
  run.history = trained.history;
  run.optimizer = trained.optimizer;
  run.seed = recipe.seed;

  const loss::Loss loss(formulation, recipe.sobolev_order);
  loss::Random random = loss::random_stream(recipe.seed, loss::streams::fresh_points);
  const loss::ByTerm<double> seen = loss::mean_squares(loss, trained.ansatz, trained.points);
  const loss::ByTerm<double> fresh =
      loss::mean_squares(loss, trained.ansatz, loss.draw(loss::Design::random, random));
  run.loss = loss::weighted_sum(loss, seen);
  run.fresh_loss = loss::weighted_sum(loss, fresh);
  for (const loss::LossTerm& term : loss.terms)
    run.terms.push_back({.name = term.name,
                         .weight = term.weight,
                         .n_points = term.points,
                         .mean_square = seen.at(term.kind),
                         .fresh_mean_square = fresh.at(term.kind),
                         .is_sampled = term.is_sampled()});
  run.warnings = loss.notes;
  append(run.warnings, loss_warnings(formulation, loss, trained, run));
  return run;
}

} // namespace

TrainingRun train_network(const Problem& problem, const TrainingRecipe& options) {
  api::check_options(options);
  const training::Recipe recipe = recipe_of(options, problem);
  return api::result_of_call({}, [&] {
    const forms::Formulation& formulation = api::formulation_of(problem);
    // Before the training, so that no failure here can lose it.
    const bool has_interface =
        !formulation.obstacle && !measure::find_regularity(formulation).flux_discontinuities.empty();
    const auto [trained, is_interrupted] = train_until_stopped(formulation, recipe, options.monitor);
    TrainingRun run = measure_run(formulation, recipe, trained);
    run.is_interrupted = is_interrupted;
    if (has_interface)
      run.warnings.emplace_back(
          "A coefficient jumps, and the loss does not see the flux across that jump. Expect a large error.");
    return run;
  });
}

std::string to_json(const TrainingRun& run) {
  return report::json_text(report::with_messages(report::training_json(run), run.warnings));
}

} // namespace pinncheck
