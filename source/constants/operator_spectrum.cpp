#include "constants/operator_spectrum.h"

#include "fem/coefficients.h"
#include "support/text.h"

#include <limits>

namespace pinncheck {
namespace {

/// Each entry of a matrix is off by a few roundings.
constexpr double entry_rounding = 2 * std::numeric_limits<double>::epsilon();
/// The least weight of the L2 part in a Gram matrix that is factorised, times the domain's squared diameter.
/// It is far above rounding, and changes the norm of a function of mean zero by less than this share.
constexpr double least_mass_weight = 1e-6;
/// Steps of the power method before LOBPCG seeks the inf-sup constant. They need no inverse of the Gram
/// matrix.
constexpr int power_steps = 8;

/// Iterations are dear in 3D, and no space that fits there gives more than five digits.
double slack_for(const Problem& problem) {
  return problem.dim() == 3 ? 1e-7 : Pencil{}.tolerance;
}

LinearMap product_with(const Matrix& matrix) {
  return [matrix](const Coefficients& x) { return times(matrix, x); };
}

LinearMap approximate_inverse(const Discretization& discretization, const Matrix& matrix) {
  return [solver = std::make_shared<LinearSolver>(matrix, discretization.multigrid_modes())](
             const Coefficients& x) { return solver->precondition(x); };
}

/// Turns a pair whose value is `sign` * sigma^`power` into one whose value is sigma.
Eigenpair as_singular_value(Eigenpair pair, double sign, double power) {
  const bool has_failed = std::isinf(pair.slack);
  const double raised = std::max(0.0, sign * pair.value);
  pair.value = std::pow(raised, 1 / power);
  pair.slack = std::abs(std::pow(std::max(0.0, raised - sign * pair.slack), 1 / power) - pair.value);
  if (has_failed)
    pair.slack = HUGE_VAL;
  pair.typical = std::pow(pair.typical, 1 / power);
  return pair;
}

/// The weight of the L2 part in the norm's matrix. A gradient has no other part in hcurl, and on a small
/// domain that is lost in the rounding of the curls. A larger weight changes the quotients of functions with
/// a curl by a known small share. It shrinks those of gradients, which the symbol gives, and keeps them above
/// the rest.
double mass_weight(const Problem& problem, EnergyNorm norm, const SymbolRange& symbol) {
  constexpr double share = 1e-4;
  constexpr double distance = 10;
  if (norm != EnergyNorm::hcurl || problem.form.blocks.size() > 1)
    return 1;
  return std::max(1.0, std::min(share * std::pow(diameter(problem.domain.mesh), -2),
                                symbol.least_reaction / symbol.least_stiffness / distance));
}

/// The sum of |diagonal entry| x^2: about the size of the terms in x^T M x.
double diagonal_terms(const Matrix& matrix, const Coefficients& x) {
  Coefficients sizes = diagonal_of(matrix);
  for (double& size : sizes)
    size = std::abs(size);
  return inner_product(x, multiplied(x, sizes));
}

} // namespace

OperatorSpectrum::OperatorSpectrum(const Discretization& discretization, EnergyNorm norm,
                                   const FieldFunction& state, const SymbolRange& symbol)
    : discretization_(discretization), norm_(norm), symbol_(symbol),
      weight_(mass_weight(discretization.problem(), norm, symbol)),
      operator_(discretization.jacobian(weak_form(discretization.problem()), state)),
      gram_(discretization.jacobian(gram_form(discretization.problem(), norm, weight_))),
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
        euclidean_norm(plus(discretization.system().completed(own, 0), -1, all)) < 1e-8) {
      constants_.push_back(own);
      Exprs source(discretization.problem().components());
      source[block.first] = 1.0;
      if (norm == EnergyNorm::h1)
        masses_.push_back(
            discretization.residual(load_form(discretization.problem(), source), discretization.zero()));
    }
    if (block.role == Role::multiplier && contains(discretization.problem().floating, block.first))
      multiplier_constants_.push_back(own);
  }
}

Coefficients OperatorSpectrum::without_means(Coefficients x) const {
  for (int k = 0; k < count(masses_); ++k)
    x = plus(x, -inner_product(masses_[k], x) / inner_product(masses_[k], constants_[k]), constants_[k]);
  return x;
}

Coefficients OperatorSpectrum::without_sums(Coefficients load) const {
  for (int k = 0; k < count(masses_); ++k)
    load = plus(load, -inner_product(constants_[k], load) / inner_product(masses_[k], constants_[k]),
                masses_[k]);
  return load;
}

// A constant is orthogonal in H1 to the functions of mean zero, and its squared norm is the volume.
LinearMap OperatorSpectrum::gram() const {
  return [this](const Coefficients& x) {
    Coefficients image = without_sums(times(gram_, without_means(x)));
    for (int k = 0; k < count(masses_); ++k)
      image =
          plus(image, inner_product(masses_[k], x) / inner_product(masses_[k], constants_[k]), masses_[k]);
    return image;
  };
}

LinearMap OperatorSpectrum::inverse_gram(bool exact) {
  if (!gram_solver_ || (exact && !gram_solver_->is_direct())) {
    const Problem& problem = discretization_.problem();
    const double weight = least_mass_weight * std::pow(diameter(problem.domain.mesh), -2);
    const bool reweighs = weight > 1 && !masses_.empty();
    gram_solver_ = std::make_unique<LinearSolver>(
        reweighs ? discretization_.jacobian(gram_form(problem, norm_, weight)) : gram_,
        exact ? std::vector<Coefficients>{} : discretization_.multigrid_modes());
  }
  return [this](const Coefficients& load) {
    Coefficients x = without_means(gram_solver_->precondition(without_sums(load)));
    for (int k = 0; k < count(masses_); ++k)
      x = plus(x, inner_product(constants_[k], load) / inner_product(masses_[k], constants_[k]),
               constants_[k]);
    return x;
  };
}

DiscreteConstant OperatorSpectrum::with_rounding(const Eigenpair& pair) const {
  // A function with a curl has a wave number of about 1 / diameter or more.
  const double reweighing = (weight_ - 1) * std::pow(diameter(discretization_.problem().domain.mesh), 2);
  const double in_norm = entry_rounding * diagonal_terms(gram_, without_means(pair.vector)) + reweighing;
  return {pair, entry_rounding * diagonal_terms(operator_, pair.vector) + std::abs(pair.value) * in_norm};
}

DiscreteConstant OperatorSpectrum::alpha(double least_reaction) const {
  const auto symmetric_part = [&](const Coefficients& x) {
    return is_symmetric() ? times(operator_, x)
                          : scaled(0.5, plus(times(operator_, x), 1, times(operator_, x, true)));
  };
  // The best preconditioner is K - alpha N. This is about what alpha takes off the term of order zero.
  const double shift =
      norm_ == EnergyNorm::h1_semi ? 0 : std::max(0.0, std::min(least_reaction, symbol_.least.value));
  const Matrix similar = discretization_.jacobian(preconditioning_form(discretization_.problem(), shift));
  Pencil pencil{symmetric_part, gram(), approximate_inverse(discretization_, similar),
                leading_,       {},     symbol_.least.value};
  pencil.tolerance = slack_for(discretization_.problem());
  DiscreteConstant alpha = with_rounding(least_eigenpair(pencil));
  // On a small domain a constant has so small a norm that the iteration can overlook it.
  for (const Coefficients& constant : constants_) {
    const Coefficients x = scaled(1 / std::sqrt(inner_product(constant, pencil.b(constant))), constant);
    const DiscreteConstant level = with_rounding({inner_product(x, symmetric_part(x)), x});
    if (level.value + level.rounding < alpha.value - alpha.rounding) {
      pencil.head_start = [&](const Coefficients&) { return constant; };
      alpha = with_rounding(least_eigenpair(pencil));
    } else {
      alpha.rounding = std::max(alpha.rounding, alpha.value - level.value + level.rounding);
    }
  }
  alpha.terms = inner_product(alpha.vector, times(similar, alpha.vector));
  return alpha;
}

DiscreteConstant OperatorSpectrum::continuity() {
  const LinearMap inverse = inverse_gram(true);
  const Coefficients free = plus(leading_, 1, multipliers_);
  const auto negated_square = [&](const Coefficients& x) {
    return scaled(-1, times(operator_, inverse(times(operator_, x)), true));
  };
  return with_rounding(as_singular_value(
      least_eigenpair({negated_square, gram(), inverse, free, {}, -std::pow(symbol_.most.value, 2)}), -1, 2));
}

// In h1 the Schur complement is like -laplacian / (1 - laplacian), whose inverse is 1 + 1 / (-laplacian).
LinearMap OperatorSpectrum::schur_preconditioner() {
  constexpr double small_domain = 4; // Up to this diameter, the second term is the smaller.
  const Problem& problem = discretization_.problem();
  const double size = diameter(problem.domain.mesh);
  if (norm_ != EnergyNorm::h1 || size < small_domain)
    return inverse_gram(true);
  std::vector<Exprs> flux(problem.components());
  Exprs source;
  for (int c = 0; c < problem.components(); ++c) {
    for (int axis = 0; axis < problem.dim(); ++axis)
      flux[c].push_back(field(c, {axis}));
    source.push_back(field(c) / (size * size));
  }
  const Matrix laplacian =
      discretization_.jacobian({Integrand(flux, source, problem.form.blocks, problem.dim())});
  return [first = inverse_gram(true), second = approximate_inverse(discretization_, laplacian)](
             const Coefficients& load) { return plus(first(load), 1, second(load)); };
}

DiscreteConstant OperatorSpectrum::constraint_inf_sup() {
  const LinearMap inverse = inverse_gram(true);
  const auto schur = [&](const Coefficients& q) {
    return times(operator_, inverse(masked(times(operator_, q, true), leading_)));
  };
  const Eigenpair pair = as_singular_value(
      least_eigenpair({schur, gram(), schur_preconditioner(), multipliers_, multiplier_constants_}), 1, 2);
  // The square of the constant is what gets rounded.
  const double squared_rounding = entry_rounding * pair.typical * pair.typical;
  return {pair, std::sqrt(pair.value * pair.value + squared_rounding) - pair.value, pair.typical};
}

DiscreteConstant OperatorSpectrum::inf_sup() {
  const Problem& problem = discretization_.problem();
  if (problem.form.has(Role::multiplier))
    return constraint_inf_sup();
  try {
    const auto forward = std::make_shared<LinearSolver>(operator_);
    const auto backward = is_symmetric() ? forward : std::make_shared<LinearSolver>(transposed(operator_));
    const LinearMap norm = gram();
    const auto inverse_square = [&](const Coefficients& x) {
      return masked(backward->precondition(norm(forward->precondition(norm(x)))), leading_);
    };
    const auto power_method = [&](Coefficients x) {
      for (int step = 0; step < power_steps; ++step)
        x = inverse_square(scaled(1 / euclidean_norm(x), x));
      return scaled(1 / euclidean_norm(x), x);
    };
    const auto negated = [&](const Coefficients& x) { return scaled(-1, norm(inverse_square(x))); };
    const double cluster = -std::pow(symbol_.nearest_zero.value, -2);
    DiscreteConstant least = with_rounding(as_singular_value(
        least_eigenpair({negated, norm, inverse_gram(false), leading_, {}, cluster, power_method}), -1, -2));
    // Near zero, the terms of lower order cancel those of the second.
    const Coefficients x = discretization_.system().completed(least.vector, 0);
    least.terms = inner_product(least.vector, discretization_.residual(preconditioning_form(problem, 0), x));
    return least;
  } catch (const SingularMatrix&) {
    return {};
  }
}

DiscreteConstant OperatorSpectrum::laplacian() const {
  const Problem& problem = discretization_.problem();
  const Matrix stiffness = discretization_.jacobian(gram_form(problem, EnergyNorm::h1_semi));
  const Matrix mass = discretization_.jacobian(gram_form(problem, EnergyNorm::l2));
  const Matrix similar =
      admits_constants() ? discretization_.jacobian(gram_form(problem, EnergyNorm::h1,
                                                              std::pow(diameter(problem.domain.mesh), -2)))
                         : stiffness;
  Pencil pencil{product_with(stiffness), product_with(mass), approximate_inverse(discretization_, similar),
                leading_, constants_};
  pencil.tolerance = slack_for(problem);
  const Eigenpair pair = least_eigenpair(pencil);
  return {pair, entry_rounding * diagonal_terms(stiffness, pair.vector)};
}

} // namespace pinncheck
