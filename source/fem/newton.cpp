#include "fem/newton.h"

#include "support/containers.h"
#include "support/progress.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::fem {
namespace {

// The next lengths are those of a correction, relative to the solution.
/// The solution that is returned is taken to some thousand roundings.
constexpr double final_tolerance = 1e-12;
/// A solution for a smaller load factor is only the start for the next.
constexpr double intermediate_tolerance = 1e-3;
/// Below the root of the rounding unit, a step would converge at once. One that does not even contract has
/// met rounding.
constexpr double rounding_length = 1e-8;
/// The iteration repairs what a linear solve leaves, so two of these reach the final tolerance.
constexpr double linear_tolerance = 1e-7;
/// A Jacobian is kept while each step gains a digit, as a residual costs far less than a factorisation.
constexpr double max_contraction_for_reuse = 0.1;

// The rest are empirical limits on the effort. Looser ones make a problem with no solution fail more slowly,
// and tighter ones give up on some that have one.
constexpr int max_jacobians_per_load_factor = 30;
constexpr int max_jacobian_renewals = 250;
constexpr double min_damping = 1.0 / 64;
/// Once continuation has begun, a smaller increment is a better remedy than heavy damping.
constexpr double min_damping_in_continuation = 0.2;
constexpr double min_load_increment = 1e-3;
constexpr double increment_growth = 2;
constexpr double increment_reduction = 0.25;

std::vector<double> entrywise_max(std::vector<double> a, const std::vector<double>& b) {
  for (int i = 0; i < count(a); ++i)
    a[i] = std::max(a[i], b[i]);
  return a;
}

/// What must be added to `u` for it to meet its constraints.
DofVector lifting_of(const Discretization& discretization, const DofVector& u) {
  return discretization.distribute_constraints(u, Inhomogeneity::include) - u;
}

NewtonResult solve_linear(const Discretization& discretization, const DofVector& start) {
  const DofVector lifting = lifting_of(discretization, start);
  auto solver = std::make_unique<JacobianSolver>(discretization, start, lifting);
  DiscreteSolution solution = solver->solve(-solver->residual() - solver->directional_derivative());
  solution.x += start + lifting;
  if (solution.algebraic_error > (solver->is_direct() ? usual_direct_error : usual_iterative_error))
    solver->correct_defect(
        solution, [&](const DofVector& u) { return discretization.residual(discretization.form(), u); });
  return {std::move(solution), std::move(solver)};
}

class NewtonIteration {
public:
  NewtonIteration(const Discretization& discretization, const DofVector& start)
      : discretization_(discretization), start_(start), start_lifting_(lifting_of(discretization, start)),
        start_residual_(discretization.residual(discretization.form(), start)) {}

  NewtonResult run(Continuation continuation) {
    DofVector u = start_;
    double reached = 0;
    double increment = 1;
    while (increment >= min_load_increment && n_jacobian_renewals_ < max_jacobian_renewals) {
      load_factor_ = std::min(1.0, reached + increment);
      min_damping_ = increment < 1 ? min_damping_in_continuation : min_damping;
      std::optional<NewtonResult> root = try_to_solve(u);
      if (root && load_factor_ == 1)
        return std::move(*root);
      if (continuation == Continuation::forbidden)
        break;
      increment = (load_factor_ - reached) * (root ? increment_growth : increment_reduction);
      if (root) {
        u = root->solution.x;
        reached = load_factor_;
      }
    }
    throw NoConvergence(failure_message(reached), reached);
  }

private:
  /// The problem for the current load factor, linearised at an iterate.
  struct Tangent {
    /// Its direction is the lifting.
    std::unique_ptr<JacobianSolver> solver;
    /// What that iterate lacks of its Dirichlet values.
    DofVector lifting;
  };

  /// A state, and the correction that a tangent gives there.
  struct Iterate {
    DofVector u;
    DiscreteSolution correction;
  };

  enum class Outcome { stalled, needs_new_jacobian, converged };

  /// F(u) - (1 - t) F(u0), from F(u).
  [[nodiscard]] DofVector loaded(const DofVector& residual) const {
    return residual + (load_factor_ - 1) * start_residual_;
  }

  /// The Newton correction d at a state u with the `residual` F(u). That state still lacks the fraction
  /// `lacking` of the tangent's lifting l. So d = lacking l + d0, where d0 vanishes at the Dirichlet DoFs and
  ///   J d0 = -(F(u) - (1 - t) F(u0)) - lacking J l.
  [[nodiscard]] DiscreteSolution correction_for(const Tangent& tangent, const DofVector& residual,
                                                double lacking) const {
    DiscreteSolution correction = tangent.solver->solve(
        -loaded(residual) - lacking * tangent.solver->directional_derivative(), linear_tolerance);
    correction.x += lacking * tangent.lifting;
    return correction;
  }

  /// Nothing if `u` lies where the equations cannot be evaluated.
  [[nodiscard]] std::optional<DiscreteSolution> try_correction_at(const Tangent& tangent, const DofVector& u,
                                                                  double lacking) const {
    try {
      return correction_for(tangent, discretization_.residual(discretization_.form(), u), lacking);
    } catch (const NotFinite&) {
      return std::nullopt;
    } catch (const linear_algebra::SingularMatrix&) {
      return std::nullopt;
    }
  }

  /// Solves for the current load factor, and records how that went.
  std::optional<NewtonResult> try_to_solve(const DofVector& start) {
    history_.push_back(fmt::format("with {:.3g}% of the data:", 100 * load_factor_));
    try {
      return solve_from(start);
    } catch (const NotFinite&) {
      history_.back() += " NaN";
    } catch (const linear_algebra::SingularMatrix&) {
      history_.back() += " singular Jacobian";
    }
    return std::nullopt;
  }

  std::optional<NewtonResult> solve_from(const DofVector& start) {
    Iterate iterate{.u = start, .correction = {}};
    for (int step = 0; step < max_jacobians_per_load_factor; ++step) {
      const DofVector lifting = lifting_of(discretization_, iterate.u) + (load_factor_ - 1) * start_lifting_;
      Tangent tangent{.solver = std::make_unique<JacobianSolver>(discretization_, iterate.u, lifting),
                      .lifting = lifting};
      const DofVector& residual = tangent.solver->residual();
      record_residual(l2_norm(loaded(residual) + tangent.solver->directional_derivative()));
      iterate.correction = correction_for(tangent, residual, 1);
      const Outcome outcome = advance(tangent, iterate);
      if (outcome == Outcome::stalled)
        return std::nullopt;
      if (outcome == Outcome::converged) {
        DiscreteSolution& solution = iterate.correction;
        solution.algebraic_error =
            relative_norm(discretization_.space(), solution.x, tangent.solver->amplitudes(iterate.u));
        solution.x += iterate.u;
        return NewtonResult{std::move(solution), std::move(tangent.solver)};
      }
      ++n_jacobian_renewals_;
    }
    return std::nullopt;
  }

  /// Moves `iterate` as far as one tangent takes it.
  Outcome advance(const Tangent& tangent, Iterate& iterate) const {
    const int n_blocks = count(discretization_.space().elements);
    const Outcome outcome = take_damped_steps(tangent, iterate, std::vector<double>(n_blocks));
    if (outcome != Outcome::stalled || n_blocks == 1)
      return outcome;
    // A field whose source is of second order in the others, as Joule's heat is, lags one step behind them.
    // Its amplitude shows only in the second correction, which therefore looks like divergence.
    const auto second = try_correction_at(tangent, iterate.u + iterate.correction.x, 0);
    if (!second)
      return Outcome::stalled;
    return take_damped_steps(tangent, iterate, tangent.solver->amplitudes(second->x));
  }

  /// Whether an iterate will do as the start for the next load factor. Each block is measured against its own
  /// norm: a pressure that is singular on tiny cells can make the velocity's amplitude 1e5 times that. So a
  /// block that holds nothing but rounding only costs the steps to the final tolerance.
  [[nodiscard]] bool is_good_start(const Iterate& iterate) const {
    const Space& space = discretization_.space();
    const DofVector& step = iterate.correction.x;
    return load_factor_ < 1 &&
           relative_norm(space, step, block_norms(space, iterate.u + step)) <= intermediate_tolerance;
  }

  /// One damped step, and then full ones for as long as they contract fast. Corrections are compared block by
  /// block, relative to amplitudes of at least `min_amplitudes`.
  Outcome take_damped_steps(const Tangent& tangent, Iterate& iterate,
                            const std::vector<double>& min_amplitudes) const {
    const Space& space = discretization_.space();
    bool has_moved = false;
    double damping = 1;
    while (damping >= min_damping_) {
      const DofVector& step = iterate.correction.x;
      const std::vector<double> amplitudes =
          entrywise_max(tangent.solver->amplitudes(iterate.u), tangent.solver->amplitudes(iterate.u + step));
      const double step_length = relative_norm(space, step, amplitudes);
      if (step_length <= final_tolerance || is_good_start(iterate))
        return Outcome::converged;

      DofVector trial = iterate.u + damping * step;
      // Only the first step holds the lifting, and the loop goes on from it only if it was taken in full.
      const double lacking = has_moved ? 0 : 1 - damping;
      std::optional<DiscreteSolution> next = try_correction_at(tangent, trial, lacking);
      const std::vector<double> scales = entrywise_max(amplitudes, min_amplitudes);
      const double contraction =
          next ? relative_norm(space, next->x, scales) / relative_norm(space, step, scales) : HUGE_VAL;
      // A linear problem would contract by 1 - damping. A quarter of that gain is demanded.
      if (next && contraction <= 1 - damping / 4) {
        iterate = {std::move(trial), std::move(*next)};
        has_moved = true;
        if (damping < 1 || contraction > max_contraction_for_reuse)
          return Outcome::needs_new_jacobian;
      } else if (step_length <= rounding_length) {
        return Outcome::converged; // The algebraic error will say how far.
      } else if (has_moved) {
        return Outcome::needs_new_jacobian;
      } else {
        damping /= 2;
      }
    }
    return Outcome::stalled;
  }

  void record_residual(double norm) {
    history_.back() += fmt::format(" {:.1e}", norm);
    show_progress(fmt::format("Newton with {} unknowns and {:.3g}% of the data: residual {:.1e}",
                              discretization_.space().n_dofs, 100 * load_factor_, norm));
  }

  [[nodiscard]] std::string failure_message(double reached) const {
    // Of a long history, only this many lines at each end are shown.
    constexpr int n_shown = 3;
    std::vector<std::string> lines = history_;
    if (count(lines) > 2 * n_shown) {
      lines.erase(lines.begin() + n_shown, lines.end() - n_shown);
      lines.insert(lines.begin() + n_shown, "...");
    }
    return fmt::format("Newton's method did not converge with {} unknowns; it reached {:.3g}% of the data "
                       "(the sources and boundary values). The problem may have no solution; if it has, give "
                       "a start near it in [initial]. History of the residual\n  {}",
                       discretization_.space().n_dofs, 100 * reached, joined(lines, "\n  "));
  }

  const Discretization& discretization_;
  DofVector start_;
  DofVector start_lifting_;
  DofVector start_residual_;
  /// Those of the current attempt, which is one run of Newton's method at a fixed load factor.
  double load_factor_ = 1;
  double min_damping_ = min_damping;
  /// A line for each attempt.
  std::vector<std::string> history_;
  /// How often a step has asked for a new Jacobian, in all attempts together.
  int n_jacobian_renewals_ = 0;
};

} // namespace

NewtonResult solve_by_newton(const Discretization& discretization, const DofVector& start,
                             Continuation continuation) {
  const forms::VariationalProblem& problem = discretization.problem();
  try {
    if (problem.is_linear)
      return solve_linear(discretization, start);
    return NewtonIteration(discretization, start).run(continuation);
  } catch (const NotFinite& error) {
    if (problem.is_linear)
      throw InputError(
          fmt::format("{}: {}. Look for a division by zero, or the root or logarithm of a negative number.",
                      problem.file, error.what()));
    throw NoConvergence(
        fmt::format("where Newton's method starts, {}. Give another start in [initial].", error.what()), 0);
  }
}

} // namespace pinncheck::fem
