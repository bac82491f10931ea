#include "training/trainer.h"

#include "forms/built_in_conditions.h"
#include "network/builder.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"
#include "training/optimizers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::training {
namespace {

/// The network's inputs, mapped so that their ranges over the domain's sample points are [-1, 1].
network::Operands scaled_inputs(const problem::Problem& problem, const Exprs& inputs,
                                network::GraphBuilder& builder) {
  // An input that varies by less than this fraction of its size is constant but for rounding. It is only
  // shifted, since scaling would blow that rounding up.
  constexpr double constant_tolerance = 1e-12;

  std::vector<double> minima(inputs.size(), HUGE_VAL);
  std::vector<double> maxima(inputs.size(), -HUGE_VAL);
  const Tape tape(inputs);
  for (const mesh::MappedPoints& points :
       problem::sample_points(problem, mesh::all_coarse_cells(problem.coarse_mesh))) {
    const Table values = problem::evaluate(tape, points);
    for (int i = 0; i < count(inputs); ++i) {
      const auto [min, max] = std::minmax_element(values[i], values[i] + points.size());
      minima[i] = std::min(minima[i], *min);
      maxima[i] = std::max(maxima[i], *max);
    }
  }
  network::Operands scales;
  network::Operands shifts;
  for (int i = 0; i < count(inputs); ++i) {
    const double middle = (minima[i] + maxima[i]) / 2;
    const double width = maxima[i] - minima[i];
    const double scale = width > constant_tolerance * std::abs(middle) ? 2 / width : 1;
    scales.push_back(network::constant_operand(scale));
    shifts.push_back(network::constant_operand(-scale * middle));
  }
  return builder.add(builder.multiply(builder.input(), scales), shifts);
}

/// The fewest outputs with which the problem's [network] can be read. Only reading it tells: it may index
/// `out`, or use it as a whole.
int count_outputs(forms::Formulation formulation, int n_inputs) {
  // It only ends the search. The fields and definitions of a problem in 3D need far fewer.
  constexpr int max_outputs = 64;

  // The trial networks have widths and no values, so nothing may probe them for conditions that are built in.
  formulation.boundary.condition_sets.clear();
  const auto check_fit = [&](int n_outputs) {
    const network::Graph graph{{{.width = n_inputs}, {.width = n_outputs}}};
    forms::checked_ansatz(formulation, {"the new network", std::make_shared<const network::Graph>(graph)});
  };
  for (int n_outputs = 1; n_outputs <= max_outputs; ++n_outputs)
    try {
      check_fit(n_outputs);
      return n_outputs;
    } catch (const InputError&) {
      continue;
    }
  // None fits, so [network] itself is faulty. The likeliest number gives the best message for it.
  check_fit(formulation.components());
  return formulation.components();
}

/// A network may give a quantity, such as a stress, as outputs of its own. Those must agree with its formula
/// in the fields, so their difference joins the residual term.
void add_direct_quantities(const problem::Problem& problem, const problem::Ansatz& ansatz, loss::Loss& loss) {
  Exprs& rows = loss::term_of(loss.terms, loss::TermKind::residual).row_sets[0];
  for (const problem::Quantity& quantity : problem.quantities) {
    if (!ansatz.direct_quantities.contains(quantity.name))
      continue;
    const Exprs outputs = ansatz.entries_of(quantity);
    for (int k = 0; k < count(outputs); ++k)
      rows.push_back(outputs[k] - quantity.entries[k]);
  }
}

loss::ByTerm<loss::PointGroups> draw_training_points(const loss::Loss& loss, const Recipe& recipe) {
  loss::Random random = loss::random_stream(recipe.seed, loss::streams::training_points);
  loss::ByTerm<loss::PointGroups> points;
  for (const loss::LossTerm& term : loss.terms) {
    // Even a few points on the boundary should reach each part of it.
    const loss::Design design = term.kind == loss::TermKind::boundary ? loss::Design::latin : recipe.design;
    points[term.kind] = loss.draw(term.kind, term.points, design, random);
  }
  return points;
}

/// Resolves `automatic`, and refuses a Gauss-Newton that would not fit into memory.
Optimizer choose_optimizer(Optimizer requested, int n_residuals, int n_parameters) {
  // The multiplications that form the normal equations in one step. This many take of the order of a second,
  // and allow some 3500 residuals and as many parameters. Beyond that, L-BFGS's cheap steps are preferred.
  constexpr double max_automatic_work = 4e10;
  // Gauss-Newton's memory, in bytes. It is what a small machine can spare, and running out would end the
  // process with the training lost. It is fixed, so that a command is refused or run alike on every machine.
  constexpr double max_gauss_newton_bytes = 8e9;
  // The Jacobian, the normal equations and their factor. The last two are no larger than the first.
  constexpr int n_dense_matrices = 3;

  const double jacobian_entries = static_cast<double>(n_residuals) * n_parameters;
  Optimizer optimizer = requested;
  if (requested == Optimizer::automatic) {
    const double work = jacobian_entries * std::min(n_residuals, n_parameters);
    optimizer = work <= max_automatic_work ? Optimizer::gauss_newton : Optimizer::lbfgs;
  }
  const double bytes = n_dense_matrices * jacobian_entries * sizeof(double);
  if (optimizer == Optimizer::gauss_newton && bytes > max_gauss_newton_bytes)
    throw InputError(fmt::format(
        "Gauss-Newton would need {:.0f} GB for {} residuals and {} parameters. Use --optimizer lbfgs.",
        bytes / 1e9, n_residuals, n_parameters));
  return optimizer;
}

} // namespace

const std::vector<std::string>& smooth_activations() {
  static const std::vector<std::string> names{"tanh", "sin", "sigmoid", "softplus", "silu", "gelu"};
  return names;
}

problem::Ansatz untrained(const forms::Formulation& formulation, const Recipe& recipe) {
  const Exprs inputs = problem::network_inputs(formulation.problem);
  network::GraphBuilder builder(count(inputs));
  loss::Random random = loss::random_stream(recipe.seed, loss::streams::initial_weights);
  const auto dense_layer = [&](const network::Operands& previous, int width) {
    // Glorot's weights are uniform, with the variance 2 / (inputs + outputs).
    const double max_weight = std::sqrt(6.0 / (width + count(previous)));
    std::vector<double> weights(previous.size() * width);
    std::ranges::generate(weights, [&] { return max_weight * (2 * loss::uniform_number(random) - 1); });
    return builder.dense(previous, weights);
  };
  network::Operands layer = scaled_inputs(formulation.problem, inputs, builder);
  for (const int width : recipe.widths)
    layer = builder.activate(recipe.activation, dense_layer(layer, width));
  layer = dense_layer(layer, count_outputs(formulation, count(inputs)));
  return forms::checked_ansatz(
      formulation, {"the trained network", std::make_shared<const network::Graph>(builder.finish(layer))});
}

Trained train_network(const forms::Formulation& formulation, const Recipe& recipe,
                      const std::function<bool(const std::string& progress)>& should_continue) {
  // Empirical. A step of L-BFGS costs far less than one of Gauss-Newton, and gains far less.
  constexpr int default_gauss_newton_steps = 200;
  constexpr int default_lbfgs_steps = 5000;

  Trained result{untrained(formulation, recipe)};
  loss::Loss loss(formulation, recipe.sobolev_order);
  add_direct_quantities(formulation.problem, result.ansatz, loss);
  result.points = draw_training_points(loss, recipe);
  Objective objective(loss.terms, result.points, result.ansatz);
  if (objective.n_residuals() == 0)
    throw InputError("every weight of the loss is zero. Raise one, under [loss] or by an option such as "
                     "--residual-weight.");
  std::vector<double> best_parameters = network::parameters_of(*result.ansatz.graph);
  result.optimizer = choose_optimizer(recipe.optimizer, objective.n_residuals(), count(best_parameters));

  double best_loss = HUGE_VAL;
  bool is_cancelled = false;
  const auto observer_for = [&](const std::string& stage) {
    return [&, stage](const std::vector<double>& parameters, double value) {
      const int step = count(result.history);
      if (step == 0 && !std::isfinite(value))
        throw InputError(formulation.problem.file.path.string() +
                         ": the loss of a new network is NaN or infinite. Look for a division by zero, or "
                         "the root or logarithm of a negative number.");
      if (value < best_loss) {
        best_loss = value;
        best_parameters = parameters;
      }
      result.history.push_back(value);
      if (should_continue)
        is_cancelled = !should_continue(fmt::format("{}: step {}, loss {:.3e}", stage, step, value));
      // A stage that has diverged ends, and the next starts from the best parameters.
      return !is_cancelled && std::isfinite(value);
    };
  };
  run_adam(objective, best_parameters, recipe.adam_steps, recipe.rate, observer_for("Adam"));
  if (!is_cancelled) {
    if (result.optimizer == Optimizer::gauss_newton)
      run_gauss_newton(objective, best_parameters, recipe.steps.value_or(default_gauss_newton_steps),
                       observer_for("Gauss-Newton"));
    else
      run_lbfgs(objective, best_parameters, recipe.steps.value_or(default_lbfgs_steps),
                observer_for("L-BFGS"));
  }
  result.ansatz.graph =
      std::make_shared<const network::Graph>(network::with_parameters(*result.ansatz.graph, best_parameters));
  return result;
}

} // namespace pinncheck::training
