#include "training/optimizers.h"

#include "numerics/dense.h"
#include "support/containers.h"

#include <lbfgs.h>

#include <numeric>

namespace pinncheck::training {
namespace {

using Vector = std::vector<double>;

/// a + scale * b
Vector plus(Vector a, double scale, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] += scale * b[i];
  return a;
}

Vector scaled(double scale, const Vector& vector) {
  return plus(Vector(vector.size()), scale, vector);
}

double squared_norm(const Vector& vector) {
  return std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0);
}

/// The residuals r and their Jacobian J at some parameters. The damped step can be written in two ways,
///   -(J^T J + mu I)^-1 J^T r = -J^T (J J^T + mu I)^-1 r,
/// and the one with the smaller matrix is used.
struct Linearization {
  Table jacobian;
  Vector residuals;
  /// The lower triangle of J^T J if J is tall, and else of J J^T.
  Table gram;

  [[nodiscard]] bool is_tall() const { return jacobian.rows() >= jacobian.points(); }

  void update(Objective& objective, const Vector& parameters) {
    residuals = objective.residuals(parameters, jacobian);
    gram = lower_gram(jacobian, is_tall() ? GramOf::columns : GramOf::rows);
  }

  [[nodiscard]] double trace() const {
    double sum = 0;
    for (int i = 0; i < gram.rows(); ++i)
      sum += gram[i][i];
    return sum;
  }

  /// The damped step, with `right` in the place of r. `factor` is Cholesky's, of `gram` + mu I.
  [[nodiscard]] Vector damped_step(const Table& factor, const Vector& right) const {
    const auto times_transpose = [&](const Vector& vector) {
      return times(jacobian, vector, Transpose::yes);
    };
    if (is_tall())
      return scaled(-1, solve_factored(factor, times_transpose(right)));
    return scaled(-1, times_transpose(solve_factored(factor, right)));
  }
};

struct Iterate {
  Vector parameters;
  double loss = 0;
};

/// One step with the damping mu. It is empty if it does not lower the loss, or if mu is too weak.
///
/// Along the damped step v, the residuals are r(x + h v) = r + h J v + h^2 r_vv / 2 + O(h^3). Geodesic
/// acceleration adds the damped step that cancels r_vv / 2, and takes that from one evaluation at a small h.
std::optional<Iterate> try_step(Objective& objective, const Vector& x, const Linearization& linearization,
                                double mu) {
  // Short enough for the cubic term to be small, and long enough for the difference to keep its digits.
  constexpr double h = 0.1;
  // The expansion is not trusted if the correction is longer than this fraction of v. Empirical.
  constexpr double max_correction = 0.5;

  const std::optional<Table> factor = cholesky_factor(linearization.gram, mu);
  if (!factor)
    return std::nullopt;
  const Vector v = linearization.damped_step(*factor, linearization.residuals);
  const Vector change = plus(objective.residuals(plus(x, h, v)), -1, linearization.residuals);
  const Vector quadratic_change = plus(change, -h, times(linearization.jacobian, v));
  const Vector correction = linearization.damped_step(*factor, scaled(1 / (h * h), quadratic_change));
  if (!(squared_norm(correction) <= max_correction * max_correction * squared_norm(v)))
    return std::nullopt;
  Iterate next{plus(plus(x, 1, v), 1, correction)};
  next.loss = squared_norm(objective.residuals(next.parameters));
  if (!(next.loss < squared_norm(linearization.residuals)))
    return std::nullopt;
  return next;
}

/// What libLBFGS hands back to its callbacks.
struct LbfgsContext {
  Objective& objective;
  const StepObserver& observe;
  /// The library sees the loss times this, so that it starts at 1 whatever the problem's units are.
  double scale;
};

double lbfgs_evaluate(void* instance, const double* x, double* scaled_gradient, int n, double /*step*/) {
  const auto& context = *static_cast<LbfgsContext*>(instance);
  Vector gradient;
  const double loss = context.objective.value_and_gradient({x, x + n}, gradient);
  std::ranges::transform(gradient, scaled_gradient, [&](double entry) { return context.scale * entry; });
  return context.scale * loss;
}

/// Anything but zero stops the library.
int lbfgs_progress(void* instance, const double* x, const double* /*gradient*/, double scaled_loss,
                   double /*x_norm*/, double /*gradient_norm*/, double /*step*/, int n, int /*iteration*/,
                   int /*n_evaluations*/) {
  const auto& context = *static_cast<LbfgsContext*>(instance);
  return context.observe({x, x + n}, scaled_loss / context.scale) ? 0 : 1;
}

} // namespace

void run_adam(Objective& objective, std::vector<double> parameters, int n_steps, double learning_rate,
              const StepObserver& observe) {
  // The customary values: the weights of a new gradient in the running means of the gradient and of its
  // square, and the term that keeps the quotient finite.
  constexpr double first_weight = 0.1;
  constexpr double second_weight = 0.001;
  constexpr double epsilon = 1e-8;

  Vector gradient;
  Vector first_moment(parameters.size());
  Vector second_moment(parameters.size());
  if (!observe(parameters, objective.value_and_gradient(parameters, gradient)))
    return;
  for (int step = 1; step <= n_steps; ++step) {
    // The means start at zero, and these undo the bias that this gives them.
    const double step_size = learning_rate / (1 - std::pow(1 - first_weight, step));
    const double second_correction = 1 / (1 - std::pow(1 - second_weight, step));
    for (int k = 0; k < count(parameters); ++k) {
      first_moment[k] += first_weight * (gradient[k] - first_moment[k]);
      second_moment[k] += second_weight * (gradient[k] * gradient[k] - second_moment[k]);
      parameters[k] -=
          step_size * first_moment[k] / (std::sqrt(second_correction * second_moment[k]) + epsilon);
    }
    if (!observe(parameters, objective.value_and_gradient(parameters, gradient)))
      return;
  }
}

void run_gauss_newton(Objective& objective, std::vector<double> parameters, int n_steps,
                      const StepObserver& observe) {
  // The damping is relative to the trace of the normal equations, which bounds their eigenvalues. Above 1,
  // the step is a short one along the gradient, and if even that fails, the loss is at a minimum or at its
  // rounding. The least damping is lost in the rounding of the largest entries.
  constexpr double max_damping = 1;
  constexpr double min_damping = 2e-17;
  // Empirical. A failed step costs a factorisation, so the damping falls more slowly than it rises.
  constexpr double initial_damping = 1e-4;
  constexpr double increase = 3;
  constexpr double decrease = 2;

  Linearization linearization;
  double damping = initial_damping;
  for (int step = 0; step < n_steps; ++step) {
    linearization.update(objective, parameters);
    const double trace = linearization.trace();
    std::optional<Iterate> next = try_step(objective, parameters, linearization, damping * trace);
    while (!next) {
      damping *= increase;
      if (damping > max_damping)
        return;
      next = try_step(objective, parameters, linearization, damping * trace);
    }
    parameters = std::move(next->parameters);
    if (!observe(parameters, next->loss))
      return;
    damping = std::max(damping / decrease, min_damping);
  }
}

void run_lbfgs(Objective& objective, std::vector<double> parameters, int n_steps,
               const StepObserver& observe) {
  // These losses are ill conditioned, and gain from a long history. Its cost is small beside a gradient's.
  constexpr int history_length = 50;

  LbfgsContext context{objective, observe, 1 / squared_norm(objective.residuals(parameters))};
  // To the library, zero iterations mean no limit. A loss of zero has no scale, and needs no step.
  if (n_steps <= 0 || !std::isfinite(context.scale))
    return;
  lbfgs_parameter_t settings;
  lbfgs_parameter_init(&settings);
  settings.m = history_length;
  // A small gradient is no reason to stop, since the loss is to fall by many orders.
  settings.epsilon = 0;
  settings.max_iterations = n_steps;
  lbfgs(count(parameters), parameters.data(), nullptr, lbfgs_evaluate, lbfgs_progress, &context, &settings);
}

} // namespace pinncheck::training
