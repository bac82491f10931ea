#include "constants/operator_spectrum.h"

#include "forms/natural_norm.h"
#include "support/containers.h"

#include <limits>

namespace pinncheck::constants {
namespace {

using linear_algebra::DofVector;
using linear_algebra::Eigenpair;
using linear_algebra::Eigenproblem;
using linear_algebra::LinearMap;
using linear_algebra::LinearSolver;
using linear_algebra::Matrix;

/// Each entry of a matrix is off by a few roundings.
constexpr double entry_rounding = 2 * std::numeric_limits<double>::epsilon();
/// The smallest weight of the L2 part in a Gram matrix that is factorised, times the domain's squared
/// diameter. It is far above rounding, and changes the norm of a function of mean zero by less than this
/// fraction.
constexpr double min_l2_weight = 1e-6;
/// Empirical. Steps of the power method before LOBPCG seeks the inf-sup constant. They are cheaper than its
/// own, as they need no inverse of the Gram matrix.
constexpr int power_steps = 8;
/// Distributing the constraints changes a constant that meets them by rounding, and any other by about 1.
constexpr double unchanged_by_constraints = 1e-8;
/// Iterations are dear in 3D, and no space that fits there gives more than five digits.
constexpr double eigenvalue_tolerance_in_3d = 1e-7;

double eigenvalue_tolerance(int dim) {
  return dim == 3 ? eigenvalue_tolerance_in_3d : Eigenproblem{}.tolerance;
}

/// `matrix` must outlive the result.
LinearMap product_with(const Matrix& matrix) {
  return [&matrix](const DofVector& x) { return matrix * x; };
}

/// The solver finds smallest eigenvalues only, so a singular value sigma is sought as the eigenvalue
/// sign * sigma^power.
struct SingularValueTransform {
  double sign = 1;
  double power = 2;

  [[nodiscard]] double eigenvalue_of(double sigma) const { return sign * std::pow(sigma, power); }

  /// Turns the figures of an eigenpair into those of sigma.
  [[nodiscard]] Eigenpair inverted(Eigenpair pair) const {
    const double raised = std::max(0.0, sign * pair.value);
    pair.value = std::pow(raised, 1 / power);
    if (!std::isinf(pair.slack))
      pair.slack = std::abs(std::pow(std::max(0.0, raised - sign * pair.slack), 1 / power) - pair.value);
    pair.typical_value = std::pow(pair.typical_value, 1 / power);
    return pair;
  }
};

/// The weight of the L2 part in the Gram matrix. In H(curl) a gradient has no other part, and on a small
/// domain that is lost in the rounding of the curls. A larger weight changes the quotients of functions with
/// a curl by a known small fraction. It shrinks those of gradients, which the symbol gives anyway.
double l2_weight_for(const forms::Formulation& formulation, Norm norm, const SymbolRange& symbol) {
  // That fraction, which is reported as part of the rounding.
  constexpr double max_relative_change = 1e-4;
  // The gradients' quotients stay this many times above the others, so that they never become the smallest.
  constexpr double separation = 10;
  if (norm != Norm::hcurl || formulation.form.blocks.size() > 1)
    return 1;
  const double diameter = mesh::diameter(formulation.coarse_mesh().input);
  return std::max(1.0, std::min(max_relative_change * std::pow(diameter, -2),
                                symbol.least_reaction / symbol.least_stiffness / separation));
}

/// sum_i |A_ii| x_i^2: about the size of the terms in x^T A x.
double size_of_terms(const Matrix& matrix, const DofVector& x) {
  DofVector magnitudes = matrix.diagonal();
  for (double& entry : magnitudes.values())
    entry = std::abs(entry);
  return inner_product(x, entrywise_product(x, magnitudes));
}

DofVector free_dofs_of(const fem::Discretization& discretization) {
  DofVector mask = discretization.zero();
  const std::span<double> entries = mask.values();
  for (int i = 0; i < count(entries); ++i)
    entries[i] =
        discretization.assembler().is_constrained(discretization.space().first_owned_dof + i) ? 0 : 1;
  return mask;
}

} // namespace

OperatorSpectrum::OperatorSpectrum(const forms::Formulation& formulation,
                                   const fem::Discretization& discretization, Norm norm,
                                   const fem::FieldFunction& state, const SymbolRange& symbol)
    : formulation_(formulation), discretization_(discretization), norm_(norm), symbol_(symbol),
      diameter_(mesh::diameter(formulation.coarse_mesh().input)),
      l2_weight_(l2_weight_for(formulation, norm, symbol)),
      operator_(discretization.jacobian(discretization.form(), state).matrix),
      gram_(gram_matrix(norm, l2_weight_)), multiplier_mask_(discretization.zero()),
      primal_mask_(discretization.zero()) {
  const DofVector free_dofs = free_dofs_of(discretization);
  for (int block = 0; block < count(formulation.form.blocks); ++block)
    add_block(block, free_dofs);
}

void OperatorSpectrum::add_block(int block, const DofVector& free_dofs) {
  const forms::Role role = formulation_.form.blocks[block].role;
  const int component = formulation_.form.blocks[block].first;
  const DofVector ones = discretization_.block_indicator(block);
  const DofVector free_ones = entrywise_product(ones, free_dofs);
  if (role == forms::Role::multiplier) {
    multiplier_mask_ += free_ones;
    if (contains(formulation_.constant_null_space, component))
      multiplier_constants_.push_back(free_ones);
    return;
  }
  primal_mask_ += free_ones;
  if (role == forms::Role::edge)
    return;
  const DofVector admissible = discretization_.distribute_constraints(free_ones, fem::Inhomogeneity::zero);
  if (l2_norm(admissible - ones) >= unchanged_by_constraints)
    return;
  constant_functions_.push_back(free_ones);
  if (norm_ == Norm::h1) {
    const DofVector integral = discretization_.unit_load_vector(component);
    split_constants_.push_back(
        {.function = free_ones, .integral = integral, .volume = inner_product(integral, free_ones)});
  }
}

Matrix OperatorSpectrum::gram_matrix(Norm norm, double l2_weight) const {
  forms::NaturalNorm natural{.length = 1 / std::sqrt(l2_weight)};
  if (norm == Norm::l2)
    natural.parts = forms::NaturalNorm::Parts::values;
  if (norm == Norm::h1_semi)
    natural.parts = forms::NaturalNorm::Parts::derivatives;
  return discretization_.matrix(forms::gram_form(formulation_.form.blocks, formulation_.dim(), natural));
}

DofVector OperatorSpectrum::without_means(DofVector x) const {
  for (const SplitConstant& constant : split_constants_)
    x -= inner_product(constant.integral, x) / constant.volume * constant.function;
  return x;
}

DofVector OperatorSpectrum::without_totals(DofVector load) const {
  for (const SplitConstant& constant : split_constants_)
    load -= inner_product(constant.function, load) / constant.volume * constant.integral;
  return load;
}

// A constant is orthogonal in H1 to the functions of mean zero, and its squared norm is the volume.
LinearMap OperatorSpectrum::gram() const {
  return [this](const DofVector& x) {
    DofVector image = without_totals(gram_ * without_means(x));
    for (const SplitConstant& constant : split_constants_)
      image += inner_product(constant.integral, x) / constant.volume * constant.integral;
    return image;
  };
}

LinearMap OperatorSpectrum::inverse_gram(Inverse inverse) {
  const bool is_exact = inverse == Inverse::exact;
  if (!gram_solver_ || (is_exact && !gram_solver_->is_direct())) {
    const double safe_weight = min_l2_weight * std::pow(diameter_, -2);
    const bool is_nearly_singular = safe_weight > 1 && !split_constants_.empty();
    gram_solver_ = std::make_unique<LinearSolver>(
        is_nearly_singular ? gram_matrix(norm_, safe_weight) : gram_,
        is_exact ? std::vector<DofVector>() : discretization_.near_null_space());
  }
  return [this](const DofVector& load) {
    DofVector x = without_means(gram_solver_->precondition(without_totals(load)));
    for (const SplitConstant& constant : split_constants_)
      x += inner_product(constant.function, load) / constant.volume * constant.function;
    return x;
  };
}

LinearMap OperatorSpectrum::approximate_inverse(const Matrix& matrix) const {
  const auto solver = std::make_shared<LinearSolver>(matrix, discretization_.near_null_space());
  return [solver](const DofVector& load) { return solver->precondition(load); };
}

// The value is x^T K x for x^T N x = 1. So it moves by the error in the first, and by itself times that in
// the second.
DiscreteConstant OperatorSpectrum::with_rounding(const Eigenpair& pair) const {
  // A function with a curl has a wave number of about 1 / diameter or more.
  const double from_l2_weight = (l2_weight_ - 1) * std::pow(diameter_, 2);
  const double in_norm = entry_rounding * size_of_terms(gram_, without_means(pair.vector)) + from_l2_weight;
  return {pair, entry_rounding * size_of_terms(operator_, pair.vector) + std::abs(pair.value) * in_norm};
}

DiscreteConstant OperatorSpectrum::alpha(double min_reaction) const {
  const auto symmetric_part = [&](const DofVector& x) {
    return is_symmetric() ? operator_ * x : 0.5 * (operator_ * x + operator_.transpose_times(x));
  };
  // The best preconditioner inverts K - alpha N. This is about what alpha takes off the term of order zero.
  const double shift =
      norm_ == Norm::h1_semi ? 0 : std::max(0.0, std::min(min_reaction, symbol_.least.value));
  const Matrix definite = discretization_.matrix(forms::preconditioning_form(formulation_, shift));
  Eigenproblem problem{.a = symmetric_part,
                       .b = gram(),
                       .preconditioner = approximate_inverse(definite),
                       .mask = primal_mask_,
                       .cluster_start = symbol_.least.value,
                       .tolerance = eigenvalue_tolerance(formulation_.dim())};
  DiscreteConstant alpha = with_rounding(smallest_eigenpair(problem));
  // On a small domain a constant has so small a norm that the iteration can overlook it. If its quotient is
  // clearly lower, the iteration starts again from there, and otherwise it widens the uncertainty.
  for (const DofVector& constant : constant_functions_) {
    const DofVector x = 1 / std::sqrt(inner_product(constant, problem.b(constant))) * constant;
    const DiscreteConstant quotient =
        with_rounding({.value = inner_product(x, symmetric_part(x)), .vector = x});
    if (quotient.value + quotient.rounding < alpha.value - alpha.rounding) {
      problem.improve_start = [&](const DofVector&) { return constant; };
      alpha = with_rounding(smallest_eigenpair(problem));
    } else {
      alpha.rounding = std::max(alpha.rounding, alpha.value - quotient.value + quotient.rounding);
    }
  }
  alpha.terms = inner_product(alpha.vector, definite * alpha.vector);
  return alpha;
}

// -K^T N^-1 K x = -sigma^2 N x
DiscreteConstant OperatorSpectrum::continuity() {
  constexpr SingularValueTransform transform{.sign = -1, .power = 2};
  const LinearMap inverse = inverse_gram(Inverse::exact);
  const Eigenproblem problem{
      .a = [&](const DofVector& x) { return -operator_.transpose_times(inverse(operator_ * x)); },
      .b = gram(),
      .preconditioner = inverse,
      .mask = primal_mask_ + multiplier_mask_,
      .cluster_start = transform.eigenvalue_of(symbol_.largest.value)};
  return with_rounding(transform.inverted(smallest_eigenpair(problem)));
}

// In H1 the Schur complement is like -laplacian / (1 - laplacian), whose inverse is 1 + 1 / (-laplacian).
LinearMap OperatorSpectrum::schur_preconditioner() {
  // The second term is at most about (diameter / pi)^2, so up to this diameter it is not worth its solver.
  constexpr double small_diameter = 4;
  if (norm_ != Norm::h1 || diameter_ < small_diameter)
    return inverse_gram(Inverse::exact);
  // The inner product of H1 for all components, the multipliers too.
  std::vector<forms::Block> blocks = formulation_.form.blocks;
  for (forms::Block& block : blocks)
    block.role = forms::Role::primal;
  const Matrix laplacian =
      discretization_.matrix(forms::gram_form(blocks, formulation_.dim(), {.length = diameter_}));
  return [first = inverse_gram(Inverse::exact), second = approximate_inverse(laplacian)](
             const DofVector& load) { return first(load) + second(load); };
}

// B N^-1 B^T q = beta^2 N q, for the block B of K that holds the constraint.
DiscreteConstant OperatorSpectrum::constraint_inf_sup() {
  constexpr SingularValueTransform transform{.sign = 1, .power = 2};
  const LinearMap inverse = inverse_gram(Inverse::exact);
  const auto schur_complement = [&](const DofVector& q) {
    return operator_ * inverse(entrywise_product(operator_.transpose_times(q), primal_mask_));
  };
  const Eigenpair pair =
      transform.inverted(linear_algebra::smallest_eigenpair({.a = schur_complement,
                                                             .b = gram(),
                                                             .preconditioner = schur_preconditioner(),
                                                             .mask = multiplier_mask_,
                                                             .deflated = multiplier_constants_}));
  // The square of the constant is what gets rounded.
  const double squared_rounding = entry_rounding * pair.typical_value * pair.typical_value;
  return {pair, std::sqrt(pair.value * pair.value + squared_rounding) - pair.value, pair.typical_value};
}

// -N K^-T N K^-1 N x = -sigma^-2 N x. Inverting K sets the smallest singular value well apart from the rest.
DiscreteConstant OperatorSpectrum::smallest_singular_value() {
  constexpr SingularValueTransform transform{.sign = -1, .power = -2};
  const auto solver = std::make_shared<LinearSolver>(operator_);
  const auto transposed_solver =
      is_symmetric() ? solver : std::make_shared<LinearSolver>(operator_.transposed());
  const LinearMap n = gram();
  const auto inverse_square = [&](const DofVector& x) {
    return entrywise_product(transposed_solver->precondition(n(solver->precondition(n(x)))), primal_mask_);
  };
  const auto power_method = [&](DofVector x) {
    for (int step = 0; step < power_steps; ++step)
      x = inverse_square(1 / l2_norm(x) * x);
    return 1 / l2_norm(x) * x;
  };
  const Eigenproblem problem{.a = [&](const DofVector& x) { return -n(inverse_square(x)); },
                             .b = n,
                             .preconditioner = inverse_gram(Inverse::approximate),
                             .mask = primal_mask_,
                             .cluster_start = transform.eigenvalue_of(symbol_.nearest_zero.value),
                             .improve_start = power_method};
  DiscreteConstant smallest = with_rounding(transform.inverted(smallest_eigenpair(problem)));
  // Near zero, the terms of lower order cancel those of the second.
  const fem::CompiledForm definite = discretization_.compile(forms::preconditioning_form(formulation_, 0));
  const DofVector function =
      discretization_.distribute_constraints(smallest.vector, fem::Inhomogeneity::zero);
  smallest.terms = inner_product(smallest.vector, discretization_.residual(definite, function));
  return smallest;
}

DiscreteConstant OperatorSpectrum::inf_sup() {
  if (formulation_.form.has(forms::Role::multiplier))
    return constraint_inf_sup();
  try {
    return smallest_singular_value();
  } catch (const linear_algebra::SingularMatrix&) {
    return {};
  }
}

DiscreteConstant OperatorSpectrum::laplacian() const {
  const Matrix stiffness = gram_matrix(Norm::h1_semi);
  const Matrix mass = gram_matrix(Norm::l2);
  const Matrix definite =
      constant_functions_.empty() ? stiffness : gram_matrix(Norm::h1, std::pow(diameter_, -2));
  const Eigenpair pair =
      linear_algebra::smallest_eigenpair({.a = product_with(stiffness),
                                          .b = product_with(mass),
                                          .preconditioner = approximate_inverse(definite),
                                          .mask = primal_mask_,
                                          .deflated = constant_functions_,
                                          .tolerance = eigenvalue_tolerance(formulation_.dim())});
  return {pair, entry_rounding * size_of_terms(stiffness, pair.vector)};
}

} // namespace pinncheck::constants
