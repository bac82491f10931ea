#include "constants/operator_spectrum.h"

#include "fem/dof_vector.h"
#include "support/containers.h"

#include <limits>

namespace pinncheck::constants {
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
double slack_for(const problem::Problem& problem) {
  return problem.dim() == 3 ? 1e-7 : fem::Pencil{}.tolerance;
}

fem::LinearMap product_with(const fem::Matrix& matrix) {
  return [matrix](const fem::DofVector& x) { return fem::times(matrix, x); };
}

fem::LinearMap approximate_inverse(const fem::Discretization& discretization, const fem::Matrix& matrix) {
  return [solver = std::make_shared<fem::LinearSolver>(matrix, discretization.multigrid_modes())](
             const fem::DofVector& x) { return solver->precondition(x); };
}

/// Turns a pair whose value is `sign` * sigma^`power` into one whose value is sigma.
fem::Eigenpair as_singular_value(fem::Eigenpair pair, double sign, double power) {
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
double mass_weight(const forms::Formulation& formulation, EnergyNorm norm, const SymbolRange& symbol) {
  constexpr double share = 1e-4;
  constexpr double distance = 10;
  if (norm != EnergyNorm::hcurl || formulation.form.blocks.size() > 1)
    return 1;
  return std::max(1.0, std::min(share * std::pow(mesh::diameter(formulation.coarse_mesh().input), -2),
                                symbol.least_reaction / symbol.least_stiffness / distance));
}

/// The sum of |diagonal entry| x^2: about the size of the terms in x^T M x.
double diagonal_terms(const fem::Matrix& matrix, const fem::DofVector& x) {
  fem::DofVector sizes = fem::diagonal_of(matrix);
  for (double& size : sizes)
    size = std::abs(size);
  return fem::inner_product(x, fem::multiplied(x, sizes));
}

} // namespace

OperatorSpectrum::OperatorSpectrum(const fem::Discretization& discretization, EnergyNorm norm,
                                   const fem::FieldFunction& state, const SymbolRange& symbol)
    : discretization_(discretization), norm_(norm), symbol_(symbol),
      weight_(mass_weight(discretization.formulation(), norm, symbol)),
      operator_(discretization.jacobian(fem::weak_form(discretization.formulation()), state)),
      gram_(discretization.jacobian(gram_form(discretization.formulation(), norm, weight_))),
      leading_(discretization.zero()), multipliers_(leading_) {
  const fem::Space& space = discretization.space();
  fem::DofVector free = discretization.zero();
  for (int i = 0; i < space.n_locally_owned_dofs; ++i)
    free[i] = discretization.assembler().is_constrained(space.first_owned + i) ? 0 : 1;
  for (int b = 0; b < count(space.elements); ++b) {
    const forms::Block& block = space.elements[b].block;
    const fem::DofVector all = discretization.indicator(b);
    const fem::DofVector own = fem::masked(all, free);
    fem::DofVector& mask = block.role == forms::Role::multiplier ? multipliers_ : leading_;
    mask = fem::plus(mask, 1, own);
    if (block.role == forms::Role::primal &&
        fem::euclidean_norm(fem::plus(discretization.assembler().completed(own, 0), -1, all)) < 1e-8) {
      constants_.push_back(own);
      Exprs source(discretization.formulation().components());
      source[block.first] = 1.0;
      if (norm == EnergyNorm::h1)
        masses_.push_back(discretization.residual(fem::load_form(discretization.formulation(), source),
                                                  discretization.zero()));
    }
    if (block.role == forms::Role::multiplier &&
        contains(discretization.formulation().constant_null_space, block.first))
      multiplier_constants_.push_back(own);
  }
}

fem::DofVector OperatorSpectrum::without_means(fem::DofVector x) const {
  for (int k = 0; k < count(masses_); ++k)
    x = fem::plus(x, -fem::inner_product(masses_[k], x) / fem::inner_product(masses_[k], constants_[k]),
                  constants_[k]);
  return x;
}

fem::DofVector OperatorSpectrum::without_sums(fem::DofVector load) const {
  for (int k = 0; k < count(masses_); ++k)
    load = fem::plus(load,
                     -fem::inner_product(constants_[k], load) / fem::inner_product(masses_[k], constants_[k]),
                     masses_[k]);
  return load;
}

// A constant is orthogonal in H1 to the functions of mean zero, and its squared norm is the volume.
fem::LinearMap OperatorSpectrum::gram() const {
  return [this](const fem::DofVector& x) {
    fem::DofVector image = without_sums(fem::times(gram_, without_means(x)));
    for (int k = 0; k < count(masses_); ++k)
      image =
          fem::plus(image, fem::inner_product(masses_[k], x) / fem::inner_product(masses_[k], constants_[k]),
                    masses_[k]);
    return image;
  };
}

fem::LinearMap OperatorSpectrum::inverse_gram(bool exact) {
  if (!gram_solver_ || (exact && !gram_solver_->is_direct())) {
    const forms::Formulation& formulation = discretization_.formulation();
    const double weight = least_mass_weight * std::pow(mesh::diameter(formulation.coarse_mesh().input), -2);
    const bool reweighs = weight > 1 && !masses_.empty();
    gram_solver_ = std::make_unique<fem::LinearSolver>(
        reweighs ? discretization_.jacobian(gram_form(formulation, norm_, weight)) : gram_,
        exact ? std::vector<fem::DofVector>{} : discretization_.multigrid_modes());
  }
  return [this](const fem::DofVector& load) {
    fem::DofVector x = without_means(gram_solver_->precondition(without_sums(load)));
    for (int k = 0; k < count(masses_); ++k)
      x = fem::plus(x,
                    fem::inner_product(constants_[k], load) / fem::inner_product(masses_[k], constants_[k]),
                    constants_[k]);
    return x;
  };
}

DiscreteConstant OperatorSpectrum::with_rounding(const fem::Eigenpair& pair) const {
  // A function with a curl has a wave number of about 1 / diameter or more.
  const double reweighing =
      (weight_ - 1) * std::pow(mesh::diameter(discretization_.formulation().coarse_mesh().input), 2);
  const double in_norm = entry_rounding * diagonal_terms(gram_, without_means(pair.vector)) + reweighing;
  return {pair, entry_rounding * diagonal_terms(operator_, pair.vector) + std::abs(pair.value) * in_norm};
}

DiscreteConstant OperatorSpectrum::alpha(double least_reaction) const {
  const auto symmetric_part = [&](const fem::DofVector& x) {
    return is_symmetric()
               ? fem::times(operator_, x)
               : fem::scaled(0.5, fem::plus(fem::times(operator_, x), 1, fem::times(operator_, x, true)));
  };
  // The best preconditioner is K - alpha N. This is about what alpha takes off the term of order zero.
  const double shift =
      norm_ == EnergyNorm::h1_semi ? 0 : std::max(0.0, std::min(least_reaction, symbol_.least.value));
  const fem::Matrix similar =
      discretization_.jacobian(preconditioning_form(discretization_.formulation(), shift));
  fem::Pencil pencil{symmetric_part, gram(), approximate_inverse(discretization_, similar),
                     leading_,       {},     symbol_.least.value};
  pencil.tolerance = slack_for(discretization_.formulation().problem);
  DiscreteConstant alpha = with_rounding(fem::least_eigenpair(pencil));
  // On a small domain a constant has so small a norm that the iteration can overlook it.
  for (const fem::DofVector& constant : constants_) {
    const fem::DofVector x =
        fem::scaled(1 / std::sqrt(fem::inner_product(constant, pencil.b(constant))), constant);
    const DiscreteConstant level = with_rounding({fem::inner_product(x, symmetric_part(x)), x});
    if (level.value + level.rounding < alpha.value - alpha.rounding) {
      pencil.head_start = [&](const fem::DofVector&) { return constant; };
      alpha = with_rounding(fem::least_eigenpair(pencil));
    } else {
      alpha.rounding = std::max(alpha.rounding, alpha.value - level.value + level.rounding);
    }
  }
  alpha.terms = fem::inner_product(alpha.vector, fem::times(similar, alpha.vector));
  return alpha;
}

DiscreteConstant OperatorSpectrum::continuity() {
  const fem::LinearMap inverse = inverse_gram(true);
  const fem::DofVector free = fem::plus(leading_, 1, multipliers_);
  const auto negated_square = [&](const fem::DofVector& x) {
    return fem::scaled(-1, fem::times(operator_, inverse(fem::times(operator_, x)), true));
  };
  return with_rounding(as_singular_value(
      fem::least_eigenpair({negated_square, gram(), inverse, free, {}, -std::pow(symbol_.most.value, 2)}), -1,
      2));
}

// In h1 the Schur complement is like -laplacian / (1 - laplacian), whose inverse is 1 + 1 / (-laplacian).
fem::LinearMap OperatorSpectrum::schur_preconditioner() {
  constexpr double small_domain = 4; // Up to this diameter, the second term is the smaller.
  const forms::Formulation& formulation = discretization_.formulation();
  const double size = mesh::diameter(formulation.coarse_mesh().input);
  if (norm_ != EnergyNorm::h1 || size < small_domain)
    return inverse_gram(true);
  std::vector<Exprs> flux(formulation.components());
  Exprs source;
  for (int c = 0; c < formulation.components(); ++c) {
    for (int axis = 0; axis < formulation.dim(); ++axis)
      flux[c].push_back(field(c, {axis}));
    source.push_back(field(c) / (size * size));
  }
  const fem::Matrix laplacian = discretization_.jacobian(
      {fem::CompiledIntegrand(flux, source, formulation.form.blocks, formulation.dim())});
  return [first = inverse_gram(true), second = approximate_inverse(discretization_, laplacian)](
             const fem::DofVector& load) { return fem::plus(first(load), 1, second(load)); };
}

DiscreteConstant OperatorSpectrum::constraint_inf_sup() {
  const fem::LinearMap inverse = inverse_gram(true);
  const auto schur = [&](const fem::DofVector& q) {
    return fem::times(operator_, inverse(fem::masked(fem::times(operator_, q, true), leading_)));
  };
  const fem::Eigenpair pair = as_singular_value(
      fem::least_eigenpair({schur, gram(), schur_preconditioner(), multipliers_, multiplier_constants_}), 1,
      2);
  // The square of the constant is what gets rounded.
  const double squared_rounding = entry_rounding * pair.typical * pair.typical;
  return {pair, std::sqrt(pair.value * pair.value + squared_rounding) - pair.value, pair.typical};
}

DiscreteConstant OperatorSpectrum::inf_sup() {
  const forms::Formulation& formulation = discretization_.formulation();
  if (formulation.form.has(forms::Role::multiplier))
    return constraint_inf_sup();
  try {
    const auto forward = std::make_shared<fem::LinearSolver>(operator_);
    const auto backward =
        is_symmetric() ? forward : std::make_shared<fem::LinearSolver>(fem::transposed(operator_));
    const fem::LinearMap norm = gram();
    const auto inverse_square = [&](const fem::DofVector& x) {
      return fem::masked(backward->precondition(norm(forward->precondition(norm(x)))), leading_);
    };
    const auto power_method = [&](fem::DofVector x) {
      for (int step = 0; step < power_steps; ++step)
        x = inverse_square(fem::scaled(1 / fem::euclidean_norm(x), x));
      return fem::scaled(1 / fem::euclidean_norm(x), x);
    };
    const auto negated = [&](const fem::DofVector& x) { return fem::scaled(-1, norm(inverse_square(x))); };
    const double cluster = -std::pow(symbol_.nearest_zero.value, -2);
    DiscreteConstant least = with_rounding(as_singular_value(
        fem::least_eigenpair({negated, norm, inverse_gram(false), leading_, {}, cluster, power_method}), -1,
        -2));
    // Near zero, the terms of lower order cancel those of the second.
    const fem::DofVector x = discretization_.assembler().completed(least.vector, 0);
    least.terms =
        fem::inner_product(least.vector, discretization_.residual(preconditioning_form(formulation, 0), x));
    return least;
  } catch (const fem::SingularMatrix&) {
    return {};
  }
}

DiscreteConstant OperatorSpectrum::laplacian() const {
  const forms::Formulation& formulation = discretization_.formulation();
  const fem::Matrix stiffness = discretization_.jacobian(gram_form(formulation, EnergyNorm::h1_semi));
  const fem::Matrix mass = discretization_.jacobian(gram_form(formulation, EnergyNorm::l2));
  const fem::Matrix similar =
      admits_constants()
          ? discretization_.jacobian(gram_form(formulation, EnergyNorm::h1,
                                               std::pow(mesh::diameter(formulation.coarse_mesh().input), -2)))
          : stiffness;
  fem::Pencil pencil{product_with(stiffness), product_with(mass),
                     approximate_inverse(discretization_, similar), leading_, constants_};
  pencil.tolerance = slack_for(formulation.problem);
  const fem::Eigenpair pair = fem::least_eigenpair(pencil);
  return {pair, entry_rounding * diagonal_terms(stiffness, pair.vector)};
}

} // namespace pinncheck::constants
