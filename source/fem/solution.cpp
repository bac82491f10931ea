#include "fem/solution.h"

#include "expression/calculus.h"
#include "fem/coefficients.h"
#include "fem/matrix_free.h"
#include "fem/newton.h"
#include "problem/pointwise.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// A step of iterative refinement this large means that rounding decides the answer.
constexpr double singular_noise = 1e-3;

/// Waves of several lengths and directions, so that no symmetry hides a mode from them.
Exprs irregular_load(const Problem& problem) {
  const double size = diameter(problem.domain.mesh);
  double seed = 0;
  const auto next = [&] {
    seed += 1;
    return 2 * std::fmod(seed * seed * 0.6180339887, 1.0) - 1;
  };
  Exprs load(problem.components());
  for (int c = 0; c < count(load); ++c)
    for (int wave = 1; wave <= 4 && problem.form.roles[c] != Role::multiplier; ++wave) {
      Expr phase = 3 * next();
      for (int axis = 0; axis < problem.dim(); ++axis)
        phase = phase + 3 * wave * next() / size * coordinate(axis);
      load[c] = load[c] + call(Op::sin, phase);
    }
  return load;
}

/// The residuals, for each rule of the boundary, that fix the constant in a component.
std::vector<Exprs> gauges_of(const Problem& problem, int component) {
  std::vector<Exprs> gauges;
  bool found = false;
  for (const FaceRule& rule : problem.boundary.rules) {
    Exprs& own = gauges.emplace_back();
    for (const Expr gauge : rule.gauges)
      if (const Expr slope = derivative(gauge, field(component)); !slope.is(0) && own.empty())
        own = {gauge / slope};
    found = found || !own.empty();
  }
  return found ? gauges : std::vector<Exprs>{};
}

/// Shifts a floating component so that its gauge, or else the component itself, has mean zero.
void fix_constant(const Problem& problem, int component, Piecewise& fields) {
  const std::vector<Exprs> gauges = gauges_of(problem, component);
  const std::vector<Tape> tapes(gauges.begin(), gauges.end());
  const Tape itself({field(component)});
  std::vector<double> sums(2);
  for (int leaf = 0; leaf < count(fields.leaves); ++leaf) {
    const Patch& cube = fields.leaves[leaf];
    for (const Patch& patch : gauges.empty() ? std::vector{cube} : boundary_sides(problem.domain, cube)) {
      const Sample at = sample(problem.domain, patch, gauss(fields.pieces[leaf].degree + 2));
      const Tape& tape = gauges.empty() ? itself : tapes[problem.boundary.rule_of(problem.domain, patch)];
      const Table values = evaluate(tape, at, fields.on(leaf, at, 0));
      for (int q = 0; q < at.size() && values.rows() > 0; ++q) {
        sums[0] += at.weight[q] * values[0][q];
        sums[1] += at.weight[q];
      }
    }
  }
  sums = parallel::sum(sums);
  for (Polynomial& piece : fields.pieces)
    piece.coefficients[component][0] -= sums[0] / sums[1];
}

Piecewise settled(const Discretization& discretization, const Coefficients& u) {
  Piecewise fields = discretization.to_piecewise(u);
  for (const int component : discretization.problem().floating)
    fix_constant(discretization.problem(), component, fields);
  return fields;
}

Coefficients probing_load(const Discretization& discretization) {
  return discretization.residual(
      load_form(discretization.problem(), irregular_load(discretization.problem())), discretization.zero());
}

/// Nothing if that does not suit the problem, or fails.
std::optional<Solution> solve_without_matrix(const Discretization& discretization, const Forest& forest,
                                             bool wants_probe) {
  if (!MatrixFreeSolver::suits(discretization.problem()))
    return std::nullopt;
  try {
    const WeakForm form = weak_form(discretization.problem());
    MatrixFreeSolver solver(discretization, forest, form);
    if (!solver.is_ready())
      return std::nullopt;
    const Coefficients lift = discretization.system().completed(discretization.zero(), 1);
    const auto found = solver.solve(discretization.residual(form, lift), 1e-11);
    if (!found)
      return std::nullopt;
    Solution solution{settled(discretization, plus(lift, -1, found->x)),
                      discretization.degree(),
                      discretization.space().size,
                      found->noise,
                      {},
                      {},
                      found->iterations};
    if (!wants_probe)
      return solution;
    const auto response = solver.solve(probing_load(discretization), 1e-4);
    if (!response)
      return std::nullopt;
    solution.probe = settled(discretization, response->x);
    return solution;
  } catch (const ComputationError&) {
    return std::nullopt; // The solver with a matrix will say what is wrong.
  }
}

Coefficients start_of(const Discretization& discretization, const SolveSettings& settings) {
  const Problem& problem = discretization.problem();
  if (problem.is_linear || (!settings.start && problem.initial.empty()))
    return discretization.zero();
  const Tape initial(problem.initial);
  return discretization.approximate(settings.start ? settings.start : [&](const Sample& at, int) {
    return Jets{at.dim, 0, evaluate(initial, at)};
  });
}

} // namespace

Solution solve_on(const Problem& problem, const Forest& forest, int degree, const SolveSettings& settings) {
  const Discretization discretization(problem, forest, degree, settings.sees_rims);
  if (!settings.sees_rims)
    if (auto solution = solve_without_matrix(discretization, forest, settings.wants_probe))
      return std::move(*solution);
  const Root root = find_root(discretization, start_of(discretization, settings), settings.continuation);
  Solution solution{settled(discretization, root.solution.x), degree, discretization.space().size,
                    root.solution.noise, root.solution.imbalance};
  if (solution.noise > singular_noise)
    throw SingularMatrix();
  if (settings.wants_probe) {
    const ConstrainedSolver::Result response = root.solver->solve(probing_load(discretization), 1e-5);
    if (root.solver->is_direct() && response.noise > singular_noise)
      throw SingularMatrix();
    solution.probe = settled(discretization, response.x);
  }
  return solution;
}

std::vector<int> mean_free_components(const Problem& problem) {
  std::vector<int> components = problem.floating;
  std::erase_if(components, [&](int c) { return !gauges_of(problem, c).empty(); });
  return components;
}

} // namespace pinncheck
