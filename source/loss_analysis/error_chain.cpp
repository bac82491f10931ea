#include "loss_analysis/error_chain.h"

#include "expression/calculus.h"
#include "fem/discretization.h"
#include "fem/dof_vector.h"
#include "fem/eigen_solver.h"
#include "fem/linear_solver.h"
#include "problem/pointwise.h"
#include "reference/first_mesh.h"
#include "support/containers.h"
#include "support/progress.h"

namespace pinncheck::loss_analysis {
namespace {

/// The error is rougher than the solution, so a small space is refined further.
std::shared_ptr<fem::Triangulation> forest_for(const forms::Formulation& formulation,
                                               const reference::JointVerification& verification, int degree) {
  auto triangulation =
      verification.reference
          ? verification.reference->triangulation
          : std::make_shared<fem::Triangulation>(formulation.coarse_mesh(), formulation.form.blocks);
  const reference::RefinementLimits limits = reference::refinement_limits(formulation);
  while (
      limits.predicted_dofs(static_cast<double>(triangulation->n_global_active_cells() << formulation.dim()),
                            degree) <= (formulation.dim() == 1 ? 2e3 : 3e4))
    triangulation->refine_all();
  return triangulation;
}

double norm_of(const forms::Formulation& formulation, const fem::PiecewisePolynomial& fields) {
  Exprs rows = problem::all_components(formulation.components());
  for (const forms::Block& block : formulation.form.blocks)
    for (int a = 0; a < block.size; ++a)
      for (int axis = 0; axis < formulation.dim(); ++axis)
        if (block.role == forms::Role::primal)
          rows.push_back(field(block.first, {axis}));
        else if (block.role == forms::Role::edge && axis < a)
          rows.push_back(field(block.first + a, {axis}) - field(block.first + axis, {a}));
  const Tape squares({dot(rows, rows)});
  std::vector<double> parts(fields.active_cells.size());
  parallel::for_each_together(count(parts), [&](int leaf) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(
        formulation.coarse_mesh(), fields.active_cells[leaf], gauss(fields.pieces[leaf].degree + 1));
    parts[leaf] = std::inner_product(at.JxW.begin(), at.JxW.end(),
                                     problem::evaluate(squares, at, fields.on(leaf, at, 1))[0], 0.0);
  });
  return std::sqrt(parallel::sum(std::accumulate(parts.begin(), parts.end(), 0.0)));
}

/// `leading` and `constraint` are the dual norms of the two kinds of equations. At a saddle point the bound
/// is Brezzi's.
std::optional<double> bound_from(const forms::Formulation& formulation, const constants::Constants& constants,
                                 double leading, double constraint) {
  if (constants.is_well_posed != true || !constants.inf_sup || !constants.alpha || !constants.continuity)
    return std::nullopt;
  const double beta = constants.inf_sup->value;
  if (!formulation.form.has(forms::Role::multiplier))
    return leading / beta;
  const double gamma = constants.continuity->value;
  const double primal =
      leading / constants.alpha->value + (1 + gamma / constants.alpha->value) * constraint / beta;
  return std::hypot(primal, (leading + gamma * primal) / beta);
}

} // namespace

ErrorChain follow_chain(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                        const reference::JointVerification& verification) {
  show_progress("Measuring the weak residual");
  const constants::EnergyNorm norm = constants::energy_norm("", formulation);
  const int degree = verification.reference ? verification.reference->solution.degree
                                            : reference::refinement_limits(formulation).first_degree;
  const std::shared_ptr<fem::Triangulation> triangulation = forest_for(formulation, verification, degree);
  const fem::Discretization space(formulation, *triangulation, degree);
  const fem::FieldFunction network = reference::as_function(ansatz);
  const fem::DofVector error = space.approximate([&](const mesh::MappedPoints& at, int order) {
    return Jets{at.dim, order, network(at, order).table - verification.solution(at, order).table};
  });
  const fem::DofVector misfit = fem::plus(error, -1, space.assembler().completed(error, 0));
  const fem::Assembled gram = space.linearize(constants::gram_form(formulation, norm), space.zero(), misfit);
  fem::LinearSolver riesz(gram.matrix, space.multigrid_modes());
  const fem::DofVector lifting =
      fem::plus(misfit, -1, space.assembler().completed(riesz.solve(gram.vectors[1], 1e-8), 0));
  const fem::DofVector residual = space.residual(fem::weak_form(formulation), network, lifting);
  const fem::DofVector representer = riesz.solve(residual, 1e-8);
  std::array<double, 2> squares{};
  for (int b = 0; b < count(formulation.form.blocks); ++b)
    squares[formulation.form.blocks[b].role == forms::Role::multiplier ? 1 : 0] +=
        fem::inner_product(fem::masked(residual, space.indicator(b)), representer);

  ErrorChain chain{constants::name_of(norm), norm_of(formulation, space.to_piecewise(lifting)),
                   std::sqrt(std::abs(squares[0] + squares[1])),
                   constants::compute_constants(
                       formulation, norm, {nullptr, formulation.is_linear ? fem::FieldFunction() : network},
                       constants::Effort::all)};
  if (const auto inner = bound_from(formulation, chain.constants, std::sqrt(std::abs(squares[0])),
                                    std::sqrt(std::abs(squares[1]))))
    chain.bound = chain.lifting + *inner;
  if (!formulation.is_linear)
    chain.notes.emplace_back("The constants are those at the network, and so only an indication.");
  if (formulation.form.has(forms::Role::multiplier))
    chain.notes.emplace_back("A pressure counts in l2.");
  return chain;
}

} // namespace pinncheck::loss_analysis
