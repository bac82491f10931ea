#include "fem/newton.h"

#include "fem/dof_vector.h"
#include "support/containers.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::fem {
namespace {

constexpr int most_steps = 30;
constexpr int most_jacobians = 250;
constexpr double least_damping = 1.0 / 64;
constexpr double least_stride = 1e-3;
/// A well-conditioned system is solved to this, by a factorisation and by an iteration.
constexpr double usual_direct_noise = 1e-11;
constexpr double usual_iterative_noise = 1e-8;
/// A correction this short, relative to the solution, that does not contract has met rounding.
constexpr double rounding_step = 1e-8;

/// Entry by entry.
std::vector<double> larger(std::vector<double> a, const std::vector<double>& b) {
  for (int i = 0; i < count(a); ++i)
    a[i] = std::max(a[i], b[i]);
  return a;
}

class Newton {
public:
  Newton(const Discretization& discretization, const DofVector& start)
      : discretization_(discretization),
        form_(weak_form(discretization.formulation(), discretization.degree())), start_(start),
        start_lift_(lift(start)) {}

  NewtonResult linear() {
    const Assembled at = discretization_.linearize(form_, start_, start_lift_);
    auto solver = std::make_unique<ConstrainedSolver>(discretization_, at.matrix);
    ConstrainedSolver::Result result = solver->solve(plus(scaled(-1, at.vectors[0]), -1, at.vectors[1]));
    result.x = plus(plus(start_, 1, start_lift_), 1, result.x);
    if (result.algebraic_error > (solver->is_direct() ? usual_direct_noise : usual_iterative_noise))
      solver->correct(result, [&](const DofVector& u) { return discretization_.residual(form_, u); });
    return {result, std::move(solver)};
  }

  NewtonResult nonlinear(bool continuation) {
    start_residual_ = discretization_.residual(form_, start_);
    DofVector reached = start_;
    double share = 0;
    for (double stride = 1; stride >= least_stride && jacobians_ < most_jacobians;) {
      const double goal = std::min(1.0, share + stride);
      std::optional<NewtonResult> root =
          attempt(reached, goal, continuation && stride < 1 ? 0.2 : least_damping);
      if (root && goal == 1)
        return std::move(*root);
      if (!continuation)
        break;
      stride = (goal - share) * (root ? 2 : 0.25);
      if (root)
        std::tie(reached, share) = std::pair{root->solution.x, goal};
    }
    throw NoConvergence(report(share), share);
  }

private:
  /// What moves `u` onto its essential conditions.
  [[nodiscard]] DofVector lift(const DofVector& u) const {
    return plus(discretization_.assembler().completed(u, 1), -1, u);
  }

  /// A Jacobian, which gives corrections for the problem with a share of its data.
  struct Tangent {
    std::unique_ptr<ConstrainedSolver> solver;
    DofVector lift;
    DofVector along_lift;
    double share;
  };

  /// `remaining` is the part of the tangent's lift that the state still lacks.
  ConstrainedSolver::Result correction(const Tangent& tangent, const DofVector& residual,
                                       double remaining) const {
    const DofVector defect = plus(residual, tangent.share - 1, start_residual_);
    ConstrainedSolver::Result result =
        tangent.solver->solve(plus(scaled(-1, defect), -remaining, tangent.along_lift), 1e-7);
    result.x = plus(result.x, remaining, tangent.lift);
    return result;
  }

  [[nodiscard]] std::optional<ConstrainedSolver::Result>
  correction_at(const Tangent& tangent, const DofVector& u, double remaining) const {
    try {
      return correction(tangent, discretization_.residual(form_, u), remaining);
    } catch (const NotFinite&) {
      return std::nullopt;
    } catch (const SingularMatrix&) {
      return std::nullopt;
    }
  }

  std::optional<NewtonResult> attempt(const DofVector& u, double share, double damping_limit) {
    history_.push_back(fmt::format("with {:.3g}% of the data:", 100 * share));
    try {
      return iterate(u, share, damping_limit);
    } catch (const NotFinite&) {
      history_.back() += " NaN";
    } catch (const SingularMatrix&) {
      history_.back() += " singular Jacobian";
    }
    return std::nullopt;
  }

  std::optional<NewtonResult> iterate(DofVector u, double share, double damping_limit) {
    const double tolerance = share == 1 ? 1e-12 : 1e-3;
    for (int step = 0; step < most_steps; ++step, ++jacobians_) {
      const DofVector own_lift = plus(lift(u), share - 1, start_lift_);
      const Assembled at = discretization_.linearize(form_, u, own_lift);
      const double residual =
          euclidean_norm(plus(plus(at.vectors[0], share - 1, start_residual_), 1, at.vectors[1]));
      history_.back() += fmt::format(" {:.1e}", residual);
      show_progress(fmt::format("Newton with {} unknowns and {:.3g}% of the data: residual {:.1e}",
                                discretization_.space().n_dofs, 100 * share, residual));
      Tangent tangent{std::make_unique<ConstrainedSolver>(discretization_, at.matrix), own_lift,
                      at.vectors[1], share};
      ConstrainedSolver::Result next = correction(tangent, at.vectors[0], 1);
      Progress progress = advance(tangent, u, next, tolerance, damping_limit);
      // A field that the others drive only to second order, as Joule's heat, lags one step behind them. Its
      // amplitude shows only in the second correction.
      if (progress == Progress::stalled && count(discretization_.space().elements) > 1)
        if (const auto after = correction_at(tangent, plus(u, 1, next.x), 0))
          progress =
              advance(tangent, u, next, tolerance, damping_limit, tangent.solver->amplitudes(after->x));
      if (progress == Progress::stalled)
        return std::nullopt;
      if (progress == Progress::converged) {
        next.algebraic_error = relative_norm(discretization_.space(), next.x, tangent.solver->amplitudes(u));
        next.x = plus(u, 1, next.x);
        return NewtonResult{next, std::move(tangent.solver)};
      }
    }
    return std::nullopt;
  }

  enum class Progress { stalled, moved, converged };

  /// Moves `u` along `next`, and on with the same Jacobian for as long as that gains a digit a step.
  /// Corrections are measured block by block against the amplitudes, which are at least `floors` if given.
  Progress advance(const Tangent& tangent, DofVector& u, ConstrainedSolver::Result& next, double tolerance,
                   double damping_limit, const std::vector<double>& floors = {}) const {
    const Space& space = discretization_.space();
    bool is_fresh = true;
    for (double damping = 1; damping >= damping_limit;) {
      const std::vector<double> amplitudes =
          larger(tangent.solver->amplitudes(u), tangent.solver->amplitudes(plus(u, 1, next.x)));
      const double length = relative_norm(space, next.x, amplitudes);
      if (length <= tolerance)
        return Progress::converged;
      const std::vector<double> units = floors.empty() ? amplitudes : larger(amplitudes, floors);
      const DofVector trial = plus(u, damping, next.x);
      const auto after = correction_at(tangent, trial, is_fresh ? 1 - damping : 0);
      const double contraction =
          after ? relative_norm(space, after->x, units) / relative_norm(space, next.x, units) : HUGE_VAL;
      if (contraction <= 1 - damping / 4) {
        u = trial;
        next = *after;
        if (damping < 1 || contraction > 0.1)
          return Progress::moved;
        is_fresh = false;
      } else if (length <= rounding_step) {
        return Progress::converged; // Rounding stops it here, and `noise` will say so.
      } else if (!is_fresh) {
        return Progress::moved;
      } else {
        damping /= 2;
      }
    }
    return Progress::stalled;
  }

  [[nodiscard]] std::string report(double share) const {
    constexpr int shown = 3;
    std::vector<std::string> lines = history_;
    if (count(lines) > 2 * shown)
      *lines.erase(lines.begin() + shown, lines.end() - shown - 1) = "...";
    return fmt::format(
        "Newton's method did not converge with {} unknowns; it reached {:.3g}% of the data. The problem "
        "may have no solution; if it has, give a start near it in [initial]. History of the residual\n  {}",
        discretization_.space().n_dofs, 100 * share, joined(lines, "\n  "));
  }

  const Discretization& discretization_;
  WeakForm form_;
  DofVector start_;
  DofVector start_lift_;
  DofVector start_residual_;
  std::vector<std::string> history_;
  int jacobians_ = 0;
};

} // namespace

NewtonResult solve_by_newton(const Discretization& discretization, const DofVector& start,
                             bool continuation) {
  Newton newton(discretization, start);
  const std::string file = discretization.formulation().problem.file.path.string();
  try {
    return discretization.formulation().is_linear ? newton.linear() : newton.nonlinear(continuation);
  } catch (const NotFinite& error) {
    if (discretization.formulation().is_linear)
      throw InputError(
          fmt::format("{}: {}. Look for a division by zero, or the root or logarithm of a negative "
                      "number.",
                      file, error.what()));
    throw ComputationError(fmt::format(
        "{}: where Newton's method starts, {}. Give another start in [initial].", file, error.what()));
  }
}

} // namespace pinncheck::fem
