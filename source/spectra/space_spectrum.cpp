#include "spectra/space_spectrum.h"

#include "problem/pointwise.h"
#include "support/containers.h"

namespace pinncheck::spectra {
namespace {

using linear_algebra::Pencil;
using linear_algebra::restricted;
using linear_algebra::symmetric_blocks;
using linear_algebra::symmetric_part;

double quadratic_form(const LocalMatrix& matrix, const LocalVector& x) {
  return x.dot(matrix * x);
}

LocalVector joined(const LocalVector& first, const LocalVector& second) {
  LocalVector both(first.size() + second.size());
  both << first, second;
  return both;
}

/// An orthonormal basis of their span, so that none repeats what the others or the essential conditions say.
std::vector<LocalVector> independent(const std::vector<LocalVector>& vectors) {
  // Relative: what is left of a vector that depends on the others.
  constexpr double negligible = 1e-9;
  std::vector<LocalVector> basis;
  for (LocalVector x : vectors) {
    const double size = x.norm();
    for (const LocalVector& earlier : basis)
      x -= earlier.dot(x) * earlier;
    if (x.norm() > negligible * size)
      basis.emplace_back(x.normalized());
  }
  return basis;
}

std::vector<LocalVector> constraints_on(const LocalMatrix& selected,
                                        const std::vector<LocalVector>& constraints) {
  std::vector<LocalVector> parts;
  for (const LocalVector& constraint : constraints)
    parts.emplace_back(selected.transpose() * constraint);
  return independent(parts);
}

/// A positive form in which nothing cancels: the magnitudes of the diagonal terms, and for each derivative
/// that of a function which varies once over the domain.
forms::WeakForm form_of_magnitudes(const forms::VariationalProblem& problem) {
  const double diameter = mesh::diameter(problem.coarse_mesh.input);
  Expr sum;
  for (const auto& [trial, test, coefficient] :
       forms::bilinear_terms(forms::unconditional_integrand(problem.form))) {
    if (trial.index != test.index || trial.partial != test.partial)
      continue;
    Expr product = Expr(trial) * Expr(test);
    if (!trial.partial.empty())
      product = product +
                field(trial.index) * test_function(test.index) / std::pow(diameter, 2 * count(trial.partial));
    sum = sum + call(Op::abs, problem::at_generic_state(coefficient)) * product;
  }
  return forms::cell_form(sum);
}

/// Of a complex-linear form, each eigenvalue has the functions v and i v. This keeps one of each such two.
std::vector<PencilPair> without_twins(const std::vector<PencilPair>& pairs, int n_wanted) {
  std::vector<PencilPair> kept;
  for (int k = 0; k + 1 < count(pairs); k += 2) {
    const PencilPair& next = pairs[k + 1];
    if (next.value - pairs[k].value > 2 * (next.uncertainty() + pairs[k].rounding))
      return {pairs.begin(), pairs.begin() + std::min(n_wanted, count(pairs))};
    kept.push_back(pairs[k]);
  }
  return kept;
}

} // namespace

SpaceSpectrum::SpaceSpectrum(const Statement& statement, const GalerkinSpace& space)
    : statement_(statement), space_(space), form_(matrix_of(statement.stated.problem.form)),
      norm_(symmetric_part(matrix_of(statement.norm))), form_penalty_(matrix_of(statement.form_penalty)),
      norm_penalty_(symmetric_part(matrix_of(statement.norm_penalty))),
      norm_for_minimum_(form_penalty_.nonZeros() > 0 ? norm_ : LocalMatrix(norm_ + norm_penalty_)) {
  // Rounding in the matrix stays below this, relative to its size.
  constexpr double symmetry_tolerance = 1e-13;
  const forms::VariationalProblem& problem = statement.stated.problem;
  is_symmetric_ = (form_ - symmetric_part(form_)).norm() <= symmetry_tolerance * form_.norm();
  const auto imaginary_part_of = [&](const forms::WeakForm& form) {
    const auto imaginary = [&](Expr integrand) {
      return problem::imaginary_integrand(integrand, problem.fields);
    };
    return matrix_of(statement.stated.is_sesquilinear ? forms::transformed(form, imaginary)
                                                      : forms::WeakForm());
  };
  imaginary_form_ = imaginary_part_of(problem.form);
  imaginary_penalty_ = imaginary_part_of(statement.form_penalty);

  for (const forms::WeakForm& constraint : statement.constraints)
    constraints_.push_back(space.vector(constraint));
  for (const forms::PointIntegral& condition : statement.stated.point_conditions)
    constraints_.push_back(space.vector({.points = {condition}}));
  std::vector<bool> is_multiplier;
  for (const int component : space.components)
    is_multiplier.push_back(problem.is_multiplier(component));
  multipliers_ = linear_algebra::selection(is_multiplier);
  is_multiplier.flip();
  primal_ = linear_algebra::selection(is_multiplier);
}

LocalMatrix SpaceSpectrum::matrix_of(const forms::WeakForm& form) const {
  if (forms::integrands_of(form).empty())
    return {count(space_.components), count(space_.components)};
  return space_.matrix(form);
}

Pencil SpaceSpectrum::rotated_pencil(double angle) const {
  const LocalMatrix real = form_ + form_penalty_;
  const LocalMatrix imaginary = imaginary_form_ + imaginary_penalty_;
  return {.a = restricted(symmetric_part(std::cos(angle) * real + std::sin(angle) * imaginary), primal_),
          .n = restricted(norm_for_minimum_, primal_),
          .constraints = constraints_on(primal_, constraints_),
          .sizes = primal_.transpose() * (real.diagonal().cwiseAbs() + imaginary.diagonal().cwiseAbs())};
}

// Under a penalty P, a quotient is its conforming limit less c / P. Its derivative by log P, which is the
// penalty's own part in it, is then c / P. So that part is added once more, and a fraction of it stays in
// doubt.
std::optional<std::vector<PencilPair>> SpaceSpectrum::rotated_pairs(double angle,
                                                                    const PencilSearch& search) const {
  // Generous: what is left is of the order of 1 / P of that part.
  constexpr double doubt_in_correction = 0.05;
  std::optional<std::vector<PencilPair>> pairs =
      linear_algebra::least_eigenpairs(rotated_pencil(angle), search);
  if (!pairs)
    return std::nullopt;
  if (pairs->empty())
    throw ComputationError(
        statement_.stated.problem.file +
        ": every function of the finite element space has the norm zero, so there are no constants. The "
        "Dirichlet conditions may fix all that the norm measures, or the mesh has no free node.");
  for (PencilPair& pair : *pairs) {
    pair.vector = primal_ * LocalVector(pair.vector);
    const double correction =
        std::cos(angle) * quadratic_form(form_penalty_, pair.vector) +
        std::sin(angle) * quadratic_form(imaginary_penalty_, pair.vector) -
        (form_penalty_.nonZeros() > 0 ? 0 : pair.value * quadratic_form(norm_penalty_, pair.vector));
    pair.value += correction;
    pair.rounding += doubt_in_correction * std::abs(correction);
  }
  return pairs;
}

SupportPoint SpaceSpectrum::support_point(const PencilPair& pair) const {
  const LocalVector& x = pair.vector;
  return {{quadratic_form(form_, x) + 2 * quadratic_form(form_penalty_, x),
           quadratic_form(imaginary_form_, x) + 2 * quadratic_form(imaginary_penalty_, x)},
          pair.uncertainty()};
}

std::optional<Coercivity> SpaceSpectrum::coercivity(const PencilSearch& search, const RangeLimits& limits,
                                                    double first_angle) const {
  Coercivity found;
  const auto solve = [&](double angle, const PencilSearch& of_angle) {
    std::optional<std::vector<PencilPair>> pairs = rotated_pairs(angle, of_angle);
    if (pairs)
      found.pairs = std::move(*pairs);
    return pairs.has_value();
  };
  if (statement_.stated.is_sesquilinear) {
    const Support support = [&](double angle, std::optional<double> guess) -> std::optional<SupportPoint> {
      if (!solve(angle, {.tolerance = search.tolerance, .guess = guess}))
        return std::nullopt;
      return support_point(found.pairs[0]);
    };
    found.range = distance_from_zero(support, limits, first_angle, search.tolerance);
    if (!found.range)
      return std::nullopt;
    const Complex nearest = found.range->nearest;
    found.alpha = {.value = std::abs(nearest),
                   .vector = found.pairs[0].vector,
                   .slack = found.range->slack,
                   .rounding = nearest == 0.0 ? 0 : found.pairs[0].rounding};
    if (search.n_wanted > 1 &&
        solve(nearest == 0.0 ? first_angle : std::arg(nearest), {2 * search.n_wanted, search.tolerance}))
      found.pairs = without_twins(found.pairs, search.n_wanted);
  } else {
    if (!solve(0, search))
      return std::nullopt;
    found.alpha = found.pairs[0];
  }
  found.terms = quadratic_form(matrix_of(form_of_magnitudes(statement_.stated.problem)), found.alpha.vector);
  return found;
}

std::vector<Complex> SpaceSpectrum::outline(const RangeLimits& limits,
                                            const std::vector<Complex>& known) const {
  // Finer than a picture shows.
  constexpr double tolerance = 1e-2;
  const Support support = [&](double angle, std::optional<double> guess) -> std::optional<SupportPoint> {
    const auto pairs = rotated_pairs(angle, {.tolerance = tolerance, .guess = guess});
    return pairs ? std::optional(support_point(pairs->front())) : std::nullopt;
  };
  return boundary_points(support, limits, known);
}

// With v = p + q and w = p - q, the form a(v, w) is that of [[S, W], [W^T, -S]] in (p, q), where S and W are
// the symmetric and the skew part of its matrix. Unlike [[0, K], [K^T, 0]], this has a diagonal to pivot on.
Pencil SpaceSpectrum::singular_value_pencil(const LocalMatrix& matrix, const LocalMatrix& norm) const {
  const LocalMatrix symmetric = symmetric_part(matrix);
  Pencil pencil{.a = symmetric_blocks(symmetric, matrix - symmetric, -symmetric),
                .n = symmetric_blocks(norm, LocalMatrix(norm.rows(), norm.cols()), norm)};
  const LocalVector zero = LocalVector::Zero(norm.rows());
  for (const LocalVector& constraint : independent(constraints_))
    append(pencil.constraints, {joined(constraint, zero), joined(zero, constraint)});
  return pencil;
}

std::optional<PencilPair> SpaceSpectrum::continuity(PencilSearch search) const {
  // It is the magnitude of a least eigenvalue.
  search.cluster_start = -search.cluster_start;
  if (search.guess)
    search.guess = -*search.guess;
  const LocalMatrix norm = norm_ + norm_penalty_;
  std::vector<Pencil> pencils;
  if (is_symmetric_)
    for (const double sign : {-1, 1})
      pencils.push_back({sign * symmetric_part(form_), norm, independent(constraints_)});
  else
    pencils.push_back(singular_value_pencil(form_, norm));
  PencilPair largest;
  for (const Pencil& pencil : pencils) {
    const auto pairs = linear_algebra::least_eigenpairs(pencil, search);
    if (!pairs || pairs->empty())
      return std::nullopt;
    if (-pairs->front().value > largest.value) {
      largest = pairs->front();
      largest.value = -largest.value;
    }
    // What does not pass that needs no digits.
    search.cluster_start = -largest.value;
    search.guess.reset();
  }
  return largest;
}

std::optional<InfSup> SpaceSpectrum::inf_sup(const PencilSearch& search, const Coercivity& coercivity) const {
  // The search starts this far below zero, relative to the terms of the form. So it finds a zero too.
  constexpr double below_zero = 1e-9;
  constexpr double beyond_rounding = 100;
  if (multipliers_.cols() > 0)
    return saddle_inf_sup(search);
  PencilPair alpha = coercivity.alpha;
  if (is_symmetric_ && !coercivity.range && alpha.value >= -alpha.rounding) {
    alpha.value = std::max(0.0, alpha.value);
    return InfSup{alpha, coercivity.terms};
  }
  const double terms = std::max(coercivity.terms, std::abs(alpha.value));
  const double shift = -std::max(below_zero * terms, beyond_rounding * coercivity.pairs[0].rounding);
  std::vector<PencilPair> pairs =
      linear_algebra::eigenpairs_above(singular_value_pencil(form_ + form_penalty_, norm_for_minimum_), shift,
                                       search)
          .pairs;
  if (pairs.empty())
    return std::nullopt;
  pairs[0].value = std::abs(pairs[0].value);
  return InfSup{pairs[0], terms};
}

/// For each multiplier whose constant no primal function feels: the functional that takes its integral.
std::vector<LocalVector> SpaceSpectrum::constants_of_multipliers(const LocalMatrix& constraint) const {
  // Relative. Quadrature on curved cells leaves far less of a zero, and an open boundary far more.
  constexpr double unfelt = 1e-6;
  const forms::VariationalProblem& problem = statement_.stated.problem;
  std::vector<LocalVector> integrals;
  for (const forms::Block& block : problem.blocks) {
    if (block.role != forms::Role::multiplier)
      continue;
    const LocalVector constant = space_.constant_of(block.first);
    const LocalVector ones = multipliers_.transpose() * constant;
    const LocalVector sizes = LocalMatrix(constraint.cwiseAbs()).transpose() * ones;
    if ((constraint.transpose() * ones).norm() <= unfelt * sizes.norm() ||
        contains(problem.constant_null_space, block.first))
      integrals.emplace_back(multipliers_.transpose() * (norm_ * constant));
  }
  return integrals;
}

std::optional<InfSup> SpaceSpectrum::saddle_inf_sup(const PencilSearch& search) const {
  // Relative. Integrating by parts on curved cells leaves far less.
  constexpr double same_block = 1e-6;
  const LocalMatrix of_multipliers = multipliers_.transpose();
  const LocalMatrix constraint = of_multipliers * LocalMatrix(form_ * primal_);
  const LocalMatrix gradient = of_multipliers * LocalMatrix(LocalMatrix(form_.transpose()) * primal_);
  const LocalVector ones = LocalVector::Ones(constraint.cols());
  const LocalVector squares = gradient.cwiseAbs2() * ones;
  const LocalVector factors =
      (squares.array() > 0).select((constraint.cwiseProduct(gradient) * ones).cwiseQuotient(squares), 0);
  const bool is_multiple =
      (constraint - LocalMatrix(factors.asDiagonal() * gradient)).norm() <= same_block * constraint.norm();

  std::optional<InfSup> found = constraint_inf_sup(constraint, search);
  if (found && !is_multiple)
    if (const std::optional<InfSup> other = constraint_inf_sup(gradient, search);
        other && other->pair.value < found->pair.value)
      found = other;
  if (found) {
    const LocalMatrix penalty = restricted(form_, multipliers_);
    found->is_necessary = penalty.norm() == 0;
    const bool has_sign_of_penalty =
        !statement_.stated.is_sesquilinear && factors.cwiseProduct(penalty.diagonal()).maxCoeff() <= 0;
    found->is_sufficient = is_multiple && (found->is_necessary || has_sign_of_penalty);
  }
  return found;
}

// B N^-1 B^T q = beta^2 M q, for the block B of the constraint and the two blocks N and M of the norm. With
// u = N^-1 B^T q as an unknown too, the matrices stay sparse.
std::optional<InfSup> SpaceSpectrum::constraint_inf_sup(const LocalMatrix& b,
                                                        const PencilSearch& search) const {
  // Of beta^2, relative to the quotient of a single multiplier. Below it, that is zero but for rounding.
  constexpr double zero = 1e-11;
  constexpr double below_zero = 1e-6;
  const LocalMatrix n = restricted(norm_ + norm_penalty_, primal_);
  const LocalMatrix m = restricted(norm_, multipliers_);
  const LocalVector of_n = n.diagonal();
  const LocalVector of_schur =
      LocalMatrix(b.cwiseAbs2()) * (of_n.array() > 0).select(of_n.cwiseInverse(), 0).matrix();
  Pencil pencil{.a = symmetric_blocks(-n, b, LocalMatrix(m.rows(), m.cols())),
                .n = symmetric_blocks(LocalMatrix(n.rows(), n.cols()), LocalMatrix(b.rows(), b.cols()), m),
                .sizes = joined(of_n, of_schur)};
  for (const LocalVector& constraint : constraints_on(primal_, constraints_))
    pencil.constraints.push_back(joined(constraint, LocalVector::Zero(m.rows())));
  for (const LocalVector& integral : independent(constants_of_multipliers(b)))
    pencil.constraints.push_back(joined(LocalVector::Zero(n.rows()), integral));

  const double scale = of_schur.sum() / m.diagonal().sum();
  if (!(scale > 0))
    return InfSup{.terms = 1, .n_spurious = static_cast<int>(m.rows())};
  const linear_algebra::PairsAbove all =
      linear_algebra::eigenpairs_above(pencil, -below_zero * scale, search);
  if (all.pairs.empty())
    return std::nullopt;
  const PencilPair& square = all.pairs[0];
  InfSup found{.terms = std::sqrt(scale)};
  if (square.value > zero * scale) {
    const double beta = std::sqrt(square.value);
    found.pair = {.value = beta, .slack = square.slack / beta, .rounding = square.rounding / beta};
    return found;
  }
  const linear_algebra::PairsAbove rest = linear_algebra::eigenpairs_above(pencil, zero * scale, search);
  found.n_spurious = rest.n_negative - all.n_negative;
  if (!rest.pairs.empty())
    found.reduced = std::sqrt(rest.pairs[0].value);
  return found;
}

} // namespace pinncheck::spectra
