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
        phase = phase + 3 * wave * next() / size * (coordinate(axis) - problem.domain.vertices[0][axis]);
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

/// `divisors` has an entry for each block of equations.
Coefficients probing_load(const Discretization& discretization, const std::vector<double>& divisors) {
  const Problem& problem = discretization.problem();
  Exprs load = irregular_load(problem);
  for (int b = 0; b < count(divisors); ++b) {
    const Block& block = discretization.space().elements[b].block;
    for (int c = block.first; c < block.first + block.size; ++c)
      load[c] = load[c] / divisors[b];
  }
  return discretization.residual(load_form(problem, load), discretization.zero());
}

/// `fields` are those of the coefficients `u`.
std::vector<double> component_amplitudes(const Discretization& discretization, const Table& gains,
                                         const Coefficients& u, const Piecewise& fields) {
  const std::vector<double> norms = block_norms(discretization.space(), u);
  const std::vector<double> raised = amplitudes_of(gains, norms);
  std::vector<double> amplitudes = largest_means(discretization.problem(), fields);
  for (int b = 0; b < count(norms); ++b) {
    const Block& block = discretization.space().elements[b].block;
    const auto first = amplitudes.begin() + block.first;
    const double largest = *std::max_element(first, first + block.size);
    std::fill_n(first, block.size, norms[b] > 0 ? largest * (raised[b] / norms[b]) : 0);
  }
  return amplitudes;
}

/// The linearised problem's response to the irregular load. Throws SingularMatrix if rounding decides it.
Coefficients probe_of(const Discretization& discretization, const Root& root, const Coefficients& load) {
  ConstrainedSolver& solver = *root.solver;
  ConstrainedSolver::Result response = solver.solve(load, 1e-5);
  // Far from the origin, rounding has changed the domain's size by more than it changes the matrix. The cap
  // keeps the threshold above the noise of problems that are only ill conditioned.
  constexpr double most_remote = 1e4;
  const double tolerated =
      singular_noise / std::clamp(remoteness(discretization.problem().domain.mesh), 1.0, most_remote);
  if (!solver.is_direct() || response.noise <= tolerated)
    return response.x;
  if (discretization.problem().is_linear) {
    // The operator is the residual less that of the data, which would swamp a far smaller response.
    const WeakForm form = weak_form(discretization.problem(), discretization.degree());
    const Coefficients data = discretization.residual(form, discretization.zero());
    const double factor = std::max(1.0, euclidean_norm(root.solution.x) / euclidean_norm(response.x));
    solver.correct(response, [&](const Coefficients& x) {
      return plus(scaled(-1, load), 1 / factor,
                  plus(discretization.residual(form, scaled(factor, x)), -1, data));
    });
  }
  if (!(response.noise <= tolerated))
    throw SingularMatrix();
  return response.x;
}

/// Nothing if that does not suit the problem, or fails.
std::optional<Solution> solve_without_matrix(const Discretization& discretization, const Forest& forest,
                                             const SolveSettings& settings) {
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
    const Coefficients u = plus(lift, -1, found->x);
    Solution solution{settled(discretization, u),
                      discretization.degree(),
                      discretization.space().size,
                      found->noise,
                      {},
                      {},
                      found->iterations};
    solution.amplitudes = component_amplitudes(discretization, solver.gains(), u, solution.fields);
    if (!settings.wants_probe)
      return solution;
    solution.probe_divisors = settings.probe_divisors.value_or(std::vector<double>());
    const auto response = solver.solve(probing_load(discretization, solution.probe_divisors), 1e-4);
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
    if (auto solution = solve_without_matrix(discretization, forest, settings))
      return std::move(*solution);
  const Root root = find_root(discretization, start_of(discretization, settings), settings.continuation);
  Solution solution{settled(discretization, root.solution.x), degree, discretization.space().size,
                    root.solution.noise, root.solution.imbalance};
  if (!(solution.noise <= singular_noise))
    throw SingularMatrix();
  solution.amplitudes =
      component_amplitudes(discretization, root.solver->scaling().gains, root.solution.x, solution.fields);
  if (settings.wants_probe) {
    // In the scaled system, every equation then gets a load of one size.
    solution.probe_divisors = settings.probe_divisors.value_or(root.solver->scaling().block_rows);
    const Coefficients load = probing_load(discretization, solution.probe_divisors);
    solution.probe = settled(discretization, probe_of(discretization, root, load));
  }
  return solution;
}

std::vector<double> largest_means(const Problem& problem, const Piecewise& fields) {
  std::vector<double> largest(problem.components());
  for (const Polynomial& piece : fields.pieces)
    for (int c = 0; c < count(largest); ++c)
      largest[c] = std::max(largest[c], std::abs(piece.coefficients[c][0]));
  return parallel::max(largest);
}

std::vector<int> mean_free_components(const Problem& problem) {
  std::vector<int> components = problem.floating;
  std::erase_if(components, [&](int c) { return !gauges_of(problem, c).empty(); });
  return components;
}

} // namespace pinncheck
