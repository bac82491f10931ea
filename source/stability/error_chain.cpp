#include "stability/error_chain.h"

#include "analysis/first_mesh.h"
#include "expression/calculus.h"
#include "fem/coefficients.h"
#include "fem/discretization.h"
#include "fem/eigen_solver.h"
#include "fem/linear_solver.h"
#include "problem/pointwise.h"
#include "support/progress.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// The error is rougher than the solution, so a small space is refined further.
std::shared_ptr<Forest> forest_for(const Problem& problem, const Verification& verification, int degree) {
  auto forest = verification.reference ? verification.reference->forest
                                       : std::make_shared<Forest>(problem.domain, problem.form.blocks);
  const Budget budget = make_budget(problem);
  while (budget.unknowns(static_cast<double>(forest->count_leaves() << problem.dim()), degree) <=
         (problem.dim() == 1 ? 2e3 : 3e4))
    forest->refine_all();
  return forest;
}

double norm_of(const Problem& problem, const Piecewise& fields) {
  Exprs rows = all_components(problem.components());
  for (const Block& block : problem.form.blocks)
    for (int a = 0; a < block.size; ++a)
      for (int axis = 0; axis < problem.dim(); ++axis)
        if (block.role == Role::primal)
          rows.push_back(field(block.first, {axis}));
        else if (block.role == Role::edge && axis < a)
          rows.push_back(field(block.first + a, {axis}) - field(block.first + axis, {a}));
  const Tape squares({dot(rows, rows)});
  std::vector<double> parts(fields.leaves.size());
  parallel::for_each_together(count(parts), [&](int leaf) {
    const Sample at = sample(problem.domain, fields.leaves[leaf], gauss(fields.pieces[leaf].degree + 1));
    parts[leaf] = std::inner_product(at.weight.begin(), at.weight.end(),
                                     evaluate(squares, at, fields.on(leaf, at, 1))[0], 0.0);
  });
  return std::sqrt(parallel::sum(std::accumulate(parts.begin(), parts.end(), 0.0)));
}

/// `leading` and `constraint` are the dual norms of the two kinds of equations. At a saddle point the bound
/// is Brezzi's.
std::optional<double> bound_from(const Problem& problem, const Constants& constants, double leading,
                                 double constraint) {
  if (constants.is_well_posed != true || !constants.inf_sup || !constants.alpha || !constants.continuity)
    return std::nullopt;
  const double beta = constants.inf_sup->value;
  if (!problem.form.has(Role::multiplier))
    return leading / beta;
  const double gamma = constants.continuity->value;
  const double primal =
      leading / constants.alpha->value + (1 + gamma / constants.alpha->value) * constraint / beta;
  return std::hypot(primal, (leading + gamma * primal) / beta);
}

} // namespace

ErrorChain follow_chain(const Problem& problem, const Ansatz& ansatz, const Verification& verification) {
  show_progress("Measuring the weak residual");
  const EnergyNorm norm = energy_norm("", problem);
  const int degree =
      verification.reference ? verification.reference->solution.degree : make_budget(problem).first_degree;
  const std::shared_ptr<Forest> forest = forest_for(problem, verification, degree);
  const Discretization space(problem, *forest, degree);
  const FieldFunction network = as_function(ansatz);
  const Coefficients error = space.approximate([&](const Sample& at, int order) {
    return Jets{at.dim, order, network(at, order).table - verification.solution(at, order).table};
  });
  const Coefficients misfit = plus(error, -1, space.system().completed(error, 0));
  const Assembled gram = space.linearize(gram_form(problem, norm), space.zero(), misfit);
  LinearSolver riesz(gram.matrix, space.multigrid_modes());
  const Coefficients lifting =
      plus(misfit, -1, space.system().completed(riesz.solve(gram.vectors[1], 1e-8), 0));
  const Coefficients residual = space.residual(weak_form(problem), network, lifting);
  const Coefficients representer = riesz.solve(residual, 1e-8);
  std::array<double, 2> squares{};
  for (int b = 0; b < count(problem.form.blocks); ++b)
    squares[problem.form.blocks[b].role == Role::multiplier ? 1 : 0] +=
        inner_product(masked(residual, space.indicator(b)), representer);

  ErrorChain chain{name_of(norm), norm_of(problem, space.to_piecewise(lifting)),
                   std::sqrt(std::abs(squares[0] + squares[1])),
                   compute_constants(problem, norm, {nullptr, problem.is_linear ? FieldFunction() : network},
                                     Effort::all)};
  if (const auto inner = bound_from(problem, chain.constants, std::sqrt(std::abs(squares[0])),
                                    std::sqrt(std::abs(squares[1]))))
    chain.bound = chain.lifting + *inner;
  if (!problem.is_linear)
    chain.notes.emplace_back("The constants are those at the network, and so only an indication.");
  if (problem.form.has(Role::multiplier))
    chain.notes.emplace_back("A pressure counts in l2.");
  return chain;
}

} // namespace pinncheck
