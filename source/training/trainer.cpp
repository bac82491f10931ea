#include "training/trainer.h"

#include "network/builder.h"
#include "problem/pointwise.h"
#include "support/errors.h"
#include "support/text.h"
#include "training/optimizers.h"
#include <fmt/format.h>

namespace pinncheck {
namespace {

/// Gauss-Newton is chosen up to this many multiplications a step, and may be asked for up to this many bytes.
constexpr double most_work = 4e10;
constexpr double most_bytes = 8e9;

Picks scaled_inputs(const Problem& problem, const Exprs& inputs, Builder& builder) {
  std::vector<std::pair<double, double>> ranges(inputs.size(), {HUGE_VAL, -HUGE_VAL});
  const Tape tape(inputs);
  for (const Sample& at : survey(problem.domain, all_boxes(problem.domain))) {
    const Table values = evaluate(tape, at);
    for (int i = 0; i < values.rows(); ++i) {
      const auto [least, most] = std::minmax_element(values[i], values[i + 1]);
      ranges[i] = {std::min(ranges[i].first, *least), std::max(ranges[i].second, *most)};
    }
  }
  Picks scales;
  Picks shifts;
  for (const auto& [least, most] : ranges) {
    const double middle = (least + most) / 2;
    const double scale = most - least > 1e-12 * std::abs(middle) ? 2 / (most - least) : 1;
    scales.push_back(constant_pick(scale));
    shifts.push_back(constant_pick(-scale * middle));
  }
  return builder.add(builder.multiply(builder.input(), scales), shifts);
}

/// The fewest outputs with which the problem's [network] can be read.
int count_outputs(Problem problem, int inputs) {
  // The trial networks have widths and no values, so nothing may probe them for conditions that are built in.
  problem.boundary.rules.clear();
  const auto try_with = [&](int outputs) {
    network_ansatz(problem, {"the new network", std::make_shared<const Program>(
                                                    Program{{{.width = inputs}, {.width = outputs}}})});
    return outputs;
  };
  for (int outputs = 1; outputs <= 64; ++outputs)
    try {
      return try_with(outputs);
    } catch (const InputError&) {
      continue;
    }
  return try_with(problem.components());
}

} // namespace

const std::vector<std::string>& smooth_activations() {
  static const std::vector<std::string> names{"tanh", "sin", "sigmoid", "softplus", "silu", "gelu"};
  return names;
}

Ansatz untrained(const Problem& problem, const Recipe& recipe) {
  const Exprs inputs = network_inputs(problem);
  Builder builder(count(inputs));
  Random random = random_stream(recipe.seed, 0);
  Picks x = scaled_inputs(problem, inputs, builder);
  const auto add_layer = [&](int width) {
    std::vector<double> weights(x.size() * width);
    for (double& weight : weights)
      weight = std::sqrt(6.0 / (width + count(x))) * (2 * uniform_number(random) - 1);
    x = builder.dense(x, weights);
  };
  for (const int width : recipe.widths) {
    add_layer(width);
    x = builder.activate(recipe.activation, x);
  }
  add_layer(count_outputs(problem, count(inputs)));
  return network_ansatz(problem, {"the trained network", std::make_shared<const Program>(builder.finish(x))});
}

Trained train_network(const Problem& problem, const Recipe& recipe,
                      const std::function<bool(const std::string&)>& goes_on) {
  Trained result{untrained(problem, recipe)};
  Loss loss(problem, recipe.sobolev_order);
  // An output that stands for a definition must agree with it.
  for (const Quantity& quantity : problem.quantities)
    for (int k = 0; k < count(quantity.entries) && result.ansatz.direct.contains(quantity.name); ++k)
      loss.terms[Loss::residual].sets[0].push_back(result.ansatz.entries_of(quantity)[k] -
                                                   quantity.entries[k]);
  Random random = random_stream(recipe.seed, 1);
  for (int t = 0; t < count(loss.terms);
       ++t) // Even a few points on the boundary should reach each part of it.
    result.points[t] =
        loss.draw(t, loss.terms[t].points, t == Loss::boundary ? Design::latin : recipe.design, random);
  Objective objective(loss.terms, result.points, result.ansatz);
  if (objective.size() == 0)
    throw InputError("every weight of the loss is zero. Raise one, by its option or under [loss].");

  std::vector<double> best = parameters_of(*result.ansatz.program);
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
        throw InputError(problem.file.path.string() +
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
  result.ansatz.program = std::make_shared<const Program>(with_parameters(*result.ansatz.program, best));
  return result;
}

} // namespace pinncheck
