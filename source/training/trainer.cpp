#include "training/trainer.h"

#include "forms/built_in_conditions.h"
#include "network/builder.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/errors.h"
#include "training/optimizers.h"
#include <fmt/format.h>

namespace pinncheck::training {
namespace {

/// Gauss-Newton is chosen up to this many multiplications a step, and may be asked for up to this many bytes.
constexpr double most_work = 4e10;
constexpr double most_bytes = 8e9;

network::Operands scaled_inputs(const problem::Problem& problem, const Exprs& inputs,
                                network::GraphBuilder& builder) {
  std::vector<std::pair<double, double>> ranges(inputs.size(), {HUGE_VAL, -HUGE_VAL});
  const Tape tape(inputs);
  for (const mesh::MappedPoints& at :
       problem::sample_points(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh))) {
    const Table values = problem::evaluate(tape, at);
    for (int i = 0; i < values.rows(); ++i) {
      const auto [least, most] = std::minmax_element(values[i], values[i + 1]);
      ranges[i] = {std::min(ranges[i].first, *least), std::max(ranges[i].second, *most)};
    }
  }
  network::Operands scales;
  network::Operands shifts;
  for (const auto& [least, most] : ranges) {
    const double middle = (least + most) / 2;
    const double scale = most - least > 1e-12 * std::abs(middle) ? 2 / (most - least) : 1;
    scales.push_back(network::constant_operand(scale));
    shifts.push_back(network::constant_operand(-scale * middle));
  }
  return builder.add(builder.multiply(builder.input(), scales), shifts);
}

/// The fewest outputs with which the problem's [network] can be read.
int count_outputs(forms::Formulation formulation, int inputs) {
  // The trial networks have widths and no values, so nothing may probe them for conditions that are built in.
  formulation.boundary.condition_sets.clear();
  const auto try_with = [&](int outputs) {
    forms::checked_ansatz(formulation,
                          {"the new network", std::make_shared<const network::Graph>(
                                                  network::Graph{{{.width = inputs}, {.width = outputs}}})});
    return outputs;
  };
  for (int outputs = 1; outputs <= 64; ++outputs)
    try {
      return try_with(outputs);
    } catch (const InputError&) {
      continue;
    }
  return try_with(formulation.components());
}

} // namespace

const std::vector<std::string>& smooth_activations() {
  static const std::vector<std::string> names{"tanh", "sin", "sigmoid", "softplus", "silu", "gelu"};
  return names;
}

problem::Ansatz untrained(const forms::Formulation& formulation, const Recipe& recipe) {
  const Exprs inputs = problem::network_inputs(formulation.problem);
  network::GraphBuilder builder(count(inputs));
  loss::Random random = loss::random_stream(recipe.seed, 0);
  network::Operands x = scaled_inputs(formulation.problem, inputs, builder);
  const auto add_layer = [&](int width) {
    std::vector<double> weights(x.size() * width);
    for (double& weight : weights)
      weight = std::sqrt(6.0 / (width + count(x))) * (2 * loss::uniform_number(random) - 1);
    x = builder.dense(x, weights);
  };
  for (const int width : recipe.widths) {
    add_layer(width);
    x = builder.activate(recipe.activation, x);
  }
  add_layer(count_outputs(formulation, count(inputs)));
  return forms::checked_ansatz(
      formulation, {"the trained network", std::make_shared<const network::Graph>(builder.finish(x))});
}

Trained train_network(const forms::Formulation& formulation, const Recipe& recipe,
                      const std::function<bool(const std::string&)>& goes_on) {
  Trained result{untrained(formulation, recipe)};
  loss::Loss loss(formulation, recipe.sobolev_order);
  // An output that stands for a definition must agree with it.
  for (const problem::Quantity& quantity : formulation.problem.quantities)
    for (int k = 0; k < count(quantity.entries) && result.ansatz.direct_quantities.contains(quantity.name);
         ++k)
      loss.terms[loss::Loss::residual].sets[0].push_back(result.ansatz.entries_of(quantity)[k] -
                                                         quantity.entries[k]);
  loss::Random random = loss::random_stream(recipe.seed, 1);
  for (int t = 0; t < count(loss.terms);
       ++t) // Even a few points on the boundary should reach each part of it.
    result.points[t] = loss.draw(t, loss.terms[t].points,
                                 t == loss::Loss::boundary ? loss::Design::latin : recipe.design, random);
  Objective objective(loss.terms, result.points, result.ansatz);
  if (objective.size() == 0)
    throw InputError("every weight of the loss is zero. Raise one, by its option or under [loss].");

  std::vector<double> best = network::parameters_of(*result.ansatz.graph);
  const double entries = 1.0 * objective.size() * count(best);
  result.optimizer = recipe.optimizer != Optimizer::automatic ? recipe.optimizer
                     : entries * std::min(objective.size(), count(best)) <= most_work
                         ? Optimizer::gauss_newton
                         : Optimizer::lbfgs;
  if (result.optimizer == Optimizer::gauss_newton && 8 * entries > most_bytes / 3)
    throw InputError(fmt::format(
        "Gauss-Newton would need {:.0f} GB for {} residuals and {} parameters. Use --optimizer lbfgs.",
        24e-9 * entries, objective.size(), best.size()));

  double least = HUGE_VAL;
  bool is_stopped = false;
  const auto watcher = [&](const std::string& stage) {
    return [&, stage](const std::vector<double>& parameters, double value) {
      if (result.history.empty() && !std::isfinite(value))
        throw InputError(formulation.problem.file.path.string() +
                         ": the loss of a new network is NaN or infinite. Look for a division by zero, or "
                         "the root or logarithm of a negative number.");
      if (value < least)
        std::tie(least, best) = std::tie(value, parameters);
      result.history.push_back(value);
      is_stopped = goes_on &&
                   !goes_on(fmt::format("{}: step {}, loss {:.3e}", stage, result.history.size() - 1, value));
      return !is_stopped && std::isfinite(value);
    };
  };
  run_adam(objective, best, recipe.adam_steps, recipe.rate, watcher("Adam"));
  if (!is_stopped && result.optimizer == Optimizer::gauss_newton)
    run_gauss_newton(objective, best, recipe.steps.value_or(200), watcher("Gauss-Newton"));
  else if (!is_stopped)
    run_lbfgs(objective, best, recipe.steps.value_or(5000), watcher("L-BFGS"));
  result.ansatz.graph =
      std::make_shared<const network::Graph>(network::with_parameters(*result.ansatz.graph, best));
  return result;
}

} // namespace pinncheck::training
