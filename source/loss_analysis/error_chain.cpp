#include "loss_analysis/error_chain.h"

#include "expression/calculus.h"
#include "fem/discretization.h"
#include "forms/natural_norm.h"
#include "linear_algebra/linear_solver.h"
#include "problem/pointwise.h"
#include "reference/hp_mesh.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <numeric>

namespace pinncheck::loss_analysis {
namespace {

using linear_algebra::DofVector;

/// A network's error is rougher than the solution, so the reference's space may be too small for its
/// residual. It is refined uniformly within these sizes, which are empirical: what one cheap factorisation
/// can take.
constexpr double max_dofs_in_1d = 2e3;
constexpr double max_dofs = 3e4;
/// Of the solves with the Gram matrix. It is far below the discretisation error of the figures.
constexpr double solver_tolerance = 1e-8;

/// A refined copy of the reference's triangulation, or a refinement of the coarse mesh if there is no
/// reference.
reference::HpMesh refined_mesh(const forms::Formulation& formulation, const reference::Verifier& verifier) {
  const reference::RefinementLimits limits = reference::refinement_limits(formulation);
  const std::optional<reference::ComputedSolution>& computed = verifier.computed();
  reference::HpMesh hp_mesh =
      computed ? reference::HpMesh(*computed->triangulation, limits) : reference::HpMesh(formulation, limits);
  if (computed)
    hp_mesh.set_degree(computed->solution.degree);
  const double cap = formulation.dim() == 1 ? max_dofs_in_1d : max_dofs;
  while (hp_mesh.predicted_dofs_after_halving(HUGE_VAL) <= cap)
    hp_mesh.halve(hp_mesh.all_marks());
  return hp_mesh;
}

/// Collective.
double natural_norm_of(const forms::Formulation& formulation, const fem::PiecewisePolynomial& fields) {
  Exprs terms;
  for (const forms::Block& block : formulation.form.blocks)
    append(terms, forms::norm_terms(block, formulation.dim()));
  const Tape integrand({dot(terms, terms)});
  std::vector<double> squares(fields.active_cells.size());
  parallel::for_each_together(count(squares), [&](int cell) {
    const mesh::MappedPoints points = mesh::mapped_quadrature(
        formulation.coarse_mesh(), fields.active_cells[cell], gauss(fields.pieces[cell].degree + 1));
    const Table values = problem::evaluate(integrand, points, fields.on(cell, points, 1));
    squares[cell] = std::inner_product(points.JxW.begin(), points.JxW.end(), values[0], 0.0);
  });
  return std::sqrt(parallel::sum(std::accumulate(squares.begin(), squares.end(), 0.0)));
}

struct WeakResidual {
  /// |z|
  double lifting_norm = 0;
  /// The squared dual norms of the multipliers' equations, and of all others. Inexact solves may leave one
  /// that is near zero slightly negative.
  double constraint_square = 0;
  double primal_square = 0;
};

WeakResidual measure_weak_residual(const forms::Formulation& formulation, const fem::FieldFunction& network,
                                   const reference::Verifier& verifier) {
  const reference::HpMesh hp_mesh = refined_mesh(formulation, verifier);
  const fem::Discretization discretization(forms::galerkin_problem(formulation), hp_mesh.triangulation(),
                                           hp_mesh.degree());
  const fem::FieldFunction solution = verifier.solution();
  const auto as_test_function = [&](const DofVector& x) {
    return discretization.distribute_constraints(x, fem::Inhomogeneity::zero);
  };

  // z is any function with the error's Dirichlet values, less its orthogonal projection onto the test
  // functions.
  const DofVector error = discretization.approximate([&](const mesh::MappedPoints& points, int order) {
    return Jets{points.dim, order, network(points, order).table - solution(points, order).table};
  });
  const DofVector boundary_error = error - as_test_function(error);
  const fem::LinearizedForm gram = discretization.linearize(
      discretization.compile(forms::gram_form(formulation.form.blocks, formulation.dim())),
      discretization.zero(), boundary_error);
  linear_algebra::LinearSolver gram_solver(gram.jacobian.matrix, discretization.near_null_space());
  const DofVector lifting =
      boundary_error - as_test_function(gram_solver.solve(gram.directional_derivative, solver_tolerance));

  // A functional's squared dual norm is its value on its Riesz representer.
  const DofVector residual = discretization.residual(discretization.form(), network, lifting);
  const DofVector representer = gram_solver.solve(residual, solver_tolerance);
  WeakResidual result{.lifting_norm = natural_norm_of(formulation, discretization.to_piecewise(lifting))};
  for (int b = 0; b < count(formulation.form.blocks); ++b) {
    const bool is_constraint = formulation.form.blocks[b].role == forms::Role::multiplier;
    double& square = is_constraint ? result.constraint_square : result.primal_square;
    square += inner_product(entrywise_product(residual, discretization.block_indicator(b)), representer);
  }
  return result;
}

/// The bound on |e - z|, if the problem is well posed. With the dual norm f of the residual, it is f / beta.
///
/// At a saddle point it is Brezzi's. With the dual norms f and g of the primal equations and of the
/// constraint, the constraint's inf-sup constant beta, and the continuity constant gamma,
///
///   |u| <= f / alpha + (1 + gamma / alpha) g / beta,   |p| <= (f + gamma |u|) / beta.
std::optional<double> stability_bound(const forms::Formulation& formulation,
                                      const constants::Constants& constants, const WeakResidual& residual) {
  if (constants.is_well_posed.optional() != true || !constants.inf_sup || !constants.alpha ||
      !constants.continuity)
    return std::nullopt;
  const double f = std::sqrt(std::abs(residual.primal_square));
  const double beta = constants.inf_sup->value;
  if (!formulation.form.has(forms::Role::multiplier))
    return f / beta;
  const double g = std::sqrt(std::abs(residual.constraint_square));
  const double alpha = constants.alpha->value;
  const double gamma = constants.continuity->value;
  const double u = f / alpha + (1 + gamma / alpha) * g / beta;
  return std::hypot(u, (f + gamma * u) / beta);
}

} // namespace

ErrorChain follow_chain(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                        const reference::Verifier& verifier) {
  show_progress("Measuring the weak residual");
  const fem::FieldFunction network = reference::as_function(ansatz);
  const WeakResidual residual = measure_weak_residual(formulation, network, verifier);

  const Norm norm = constants::energy_norm(formulation);
  const constants::Linearization at_network{nullptr, formulation.is_linear ? fem::FieldFunction() : network};
  ErrorChain chain{.norm = reference::name_of(norm),
                   .lifting = residual.lifting_norm,
                   .dual_norm = std::sqrt(std::abs(residual.primal_square + residual.constraint_square)),
                   .constants =
                       constants::compute_constants(formulation, norm, at_network, constants::Effort::all)};
  if (const std::optional<double> bound = stability_bound(formulation, chain.constants, residual))
    chain.bound = chain.lifting + *bound;
  if (!formulation.is_linear)
    chain.notes.emplace_back("The problem is nonlinear, so the constants are those of its linearisation at "
                             "the network, and the bound is only an indication.");
  if (formulation.form.has(forms::Role::multiplier))
    chain.notes.emplace_back("The error of a pressure is measured in l2.");
  return chain;
}

} // namespace pinncheck::loss_analysis
