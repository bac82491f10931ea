#include "training/optimizers.h"

#include "numerics/dense.h"
#include "support/containers.h"
#include <lbfgs.h>

namespace pinncheck::training {
namespace {

using Numbers = std::vector<double>;

/// a + scale * b
Numbers plus(Numbers a, double scale, const Numbers& b) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] += scale * b[i];
  return a;
}

Numbers scaled(double scale, const Numbers& a) {
  return plus(Numbers(a.size()), scale, a);
}

double squared(const Numbers& x) {
  return std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
}

/// The residuals' linearisation. Its normal equations are taken in the smaller of the two spaces.
struct Linearized {
  Table jacobian;
  Numbers residuals;
  Table gram;

  [[nodiscard]] bool is_tall() const { return jacobian.rows() >= jacobian.points(); }

  /// The damped step that would remove `defect`.
  [[nodiscard]] Numbers step(const Table& factor, const Numbers& defect) const {
    return scaled(-1, is_tall() ? solve_factored(factor, times(jacobian, defect, true))
                                : times(jacobian, solve_factored(factor, defect), true));
  }
};

/// Nothing if the damping is too weak for the path's curvature.
std::optional<Numbers> damped_move(Objective& objective, const Numbers& x, const Linearized& at,
                                   double damping) {
  constexpr double probe = 0.1;
  const std::optional<Table> factor = cholesky_factor(at.gram, damping);
  if (!factor)
    return std::nullopt;
  const Numbers velocity = at.step(*factor, at.residuals);
  const Numbers bend = plus(plus(objective.residuals(plus(x, probe, velocity)), -1, at.residuals), -probe,
                            times(at.jacobian, velocity));
  const Numbers correction = at.step(*factor, scaled(1 / (probe * probe), bend));
  if (!(squared(correction) <= 0.25 * squared(velocity)))
    return std::nullopt;
  return plus(plus(x, 1, velocity), 1, correction);
}

struct LbfgsState {
  Objective& objective;
  const Watcher& watch;
  double scale;
};

} // namespace

void run_adam(Objective& objective, std::vector<double> start, int steps, double rate, const Watcher& watch) {
  Numbers x = std::move(start);
  Numbers slopes;
  Numbers mean(x.size());
  Numbers square(x.size());
  for (int step = 1; watch(x, objective.gradient(x, slopes)) && step <= steps; ++step) {
    const double pace = rate / (1 - std::pow(0.9, step));
    const double unbias = 1 / (1 - std::pow(0.999, step));
    for (int k = 0; k < count(x); ++k) {
      mean[k] += 0.1 * (slopes[k] - mean[k]);
      square[k] += 0.001 * (slopes[k] * slopes[k] - square[k]);
      x[k] -= pace * mean[k] / (std::sqrt(unbias * square[k]) + 1e-8);
    }
  }
}

void run_gauss_newton(Objective& objective, std::vector<double> start, int steps, const Watcher& watch) {
  Numbers x = std::move(start);
  Linearized at;
  // Relative to the trace of the normal equations.
  double damping = 1e-4;
  for (int step = 0; step < steps; ++step) {
    at.residuals = objective.residuals(x, at.jacobian);
    at.gram = lower_gram(at.jacobian, at.is_tall());
    double trace = 0;
    for (int i = 0; i < at.gram.rows(); ++i)
      trace += at.gram[i][i];
    for (;; damping *= 3) {
      if (damping > 1)
        return;
      const std::optional<Numbers> next = damped_move(objective, x, at, damping * trace);
      if (const double loss = next ? squared(objective.residuals(*next)) : HUGE_VAL;
          next && loss < squared(at.residuals)) {
        x = *next;
        if (!watch(x, loss))
          return;
        break;
      }
    }
    damping = std::max(damping / 2, 2e-17);
  }
}

void run_lbfgs(Objective& objective, std::vector<double> start, int steps, const Watcher& watch) {
  lbfgs_parameter_t settings;
  lbfgs_parameter_init(&settings);
  settings.m = 50;
  settings.epsilon = 0;
  settings.max_iterations = steps;
  const auto evaluate = [](void* instance, const double* x, double* gradient, int n, double /*step*/) {
    const auto& state = *static_cast<LbfgsState*>(instance);
    Numbers slopes;
    const double loss = state.objective.gradient({x, x + n}, slopes);
    std::transform(slopes.begin(), slopes.end(), gradient, [&](double slope) { return state.scale * slope; });
    return state.scale * loss;
  };
  const auto progress = [](void* instance, const double* x, const double*, double loss, double, double,
                           double, int n, int, int) {
    const auto& state = *static_cast<LbfgsState*>(instance);
    return state.watch({x, x + n}, loss / state.scale) ? 0 : 1;
  };
  LbfgsState state{objective, watch, 1 / squared(objective.residuals(start))};
  if (steps > 0 && std::isfinite(state.scale))
    lbfgs(count(start), start.data(), nullptr, evaluate, progress, &state, &settings);
}

} // namespace pinncheck::training
