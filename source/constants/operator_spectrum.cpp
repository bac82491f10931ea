#include "constants/operator_spectrum.h"

#include "fem/coefficients.h"
#include "support/text.h"

namespace pinncheck {
namespace {

LinearMap product_with(const Matrix& matrix) {
  return [matrix](const Coefficients& x) { return times(matrix, x); };
}

LinearMap approximate_inverse(const Discretization& discretization, const Matrix& matrix) {
  return [solver = std::make_shared<LinearSolver>(matrix, discretization.multigrid_modes())](
             const Coefficients& x) { return solver->precondition(x); };
}

/// Turns a pair whose value is `sign` * sigma^`power` into one whose value is sigma.
Eigenpair as_singular_value(Eigenpair pair, double sign, double power) {
  const double raised = std::max(0.0, sign * pair.value);
  pair.value = std::pow(raised, 1 / power);
  pair.slack = std::abs(std::pow(std::max(0.0, raised - sign * pair.slack), 1 / power) - pair.value);
  return pair;
}

} // namespace

OperatorSpectrum::OperatorSpectrum(const Discretization& discretization, EnergyNorm norm,
                                   const FieldFunction& state, const SymbolRange& symbol)
    : discretization_(discretization), symbol_(symbol),
      operator_(discretization.jacobian(weak_form(discretization.problem()), state)),
      gram_(discretization.jacobian(gram_form(discretization.problem(), norm))),
      leading_(discretization.zero()), multipliers_(leading_) {
  const Space& space = discretization.space();
  Coefficients free = discretization.zero();
  for (int i = 0; i < space.owned; ++i)
    free[i] = discretization.system().is_constrained(space.first_owned + i) ? 0 : 1;
  for (int b = 0; b < count(space.elements); ++b) {
    const Block& block = space.elements[b].block;
    const Coefficients all = discretization.indicator(b);
    const Coefficients own = masked(all, free);
    Coefficients& mask = block.role == Role::multiplier ? multipliers_ : leading_;
    mask = plus(mask, 1, own);
    if (block.role == Role::primal &&
        euclidean_norm(plus(discretization.system().completed(own, 0), -1, all)) < 1e-8)
      constants_.push_back(own);
    if (block.role == Role::multiplier && contains(discretization.problem().floating, block.first))
      multiplier_constants_.push_back(own);
  }
}

LinearMap OperatorSpectrum::inverse_gram() {
  if (!gram_solver_)
    gram_solver_ = std::make_unique<LinearSolver>(gram_);
  return [this](const Coefficients& x) { return gram_solver_->precondition(x); };
}

Eigenpair OperatorSpectrum::alpha() const {
  const auto symmetric_part = [&](const Coefficients& x) {
    return is_symmetric() ? times(operator_, x)
                          : scaled(0.5, plus(times(operator_, x), 1, times(operator_, x, true)));
  };
  const Matrix similar = discretization_.jacobian(preconditioning_form(discretization_.problem()));
  return least_eigenpair({symmetric_part,
                          product_with(gram_),
                          approximate_inverse(discretization_, similar),
                          leading_,
                          {},
                          symbol_.least});
}

Eigenpair OperatorSpectrum::continuity() {
  const LinearMap inverse = inverse_gram();
  const Coefficients free = plus(leading_, 1, multipliers_);
  const auto negated_square = [&](const Coefficients& x) {
    return scaled(-1, times(operator_, inverse(times(operator_, x)), true));
  };
  return as_singular_value(
      least_eigenpair({negated_square, product_with(gram_), inverse, free, {}, -symbol_.most * symbol_.most}),
      -1, 2);
}

Eigenpair OperatorSpectrum::constraint_inf_sup() {
  const LinearMap inverse = inverse_gram();
  const auto schur = [&](const Coefficients& q) {
    return times(operator_, inverse(masked(times(operator_, q, true), leading_)));
  };
  return as_singular_value(
      least_eigenpair({schur, product_with(gram_), inverse, multipliers_, multiplier_constants_}), 1, 2);
}

Eigenpair OperatorSpectrum::inf_sup() {
  if (discretization_.problem().form.has(Role::multiplier))
    return constraint_inf_sup();
  try {
    const auto forward = std::make_shared<LinearSolver>(operator_);
    const auto backward = is_symmetric() ? forward : std::make_shared<LinearSolver>(transposed(operator_));
    const auto negated_inverse_square = [&](const Coefficients& x) {
      return scaled(
          -1, times(gram_, backward->precondition(times(gram_, forward->precondition(times(gram_, x))))));
    };
    return as_singular_value(least_eigenpair({negated_inverse_square,
                                              product_with(gram_),
                                              inverse_gram(),
                                              leading_,
                                              {},
                                              -std::pow(symbol_.least, -2)}),
                             -1, -2);
  } catch (const SingularMatrix&) {
    return {};
  }
}

Eigenpair OperatorSpectrum::laplacian() const {
  const Problem& problem = discretization_.problem();
  const Matrix stiffness = discretization_.jacobian(gram_form(problem, EnergyNorm::h1_semi));
  const Matrix mass = discretization_.jacobian(gram_form(problem, EnergyNorm::l2));
  const Matrix similar =
      admits_constants() ? discretization_.jacobian(gram_form(problem, EnergyNorm::h1,
                                                              std::pow(diameter(problem.domain.mesh), -2)))
                         : stiffness;
  return least_eigenpair({product_with(stiffness), product_with(mass),
                          approximate_inverse(discretization_, similar), leading_, constants_});
}

} // namespace pinncheck
