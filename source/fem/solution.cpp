#include "fem/solution.h"

#include "expression/calculus.h"
#include "fem/dof_vector.h"
#include "fem/matrix_free.h"
#include "fem/newton.h"
#include "problem/pointwise.h"
#include "support/containers.h"

namespace pinncheck::fem {
namespace {

/// A step of iterative refinement this large means that rounding decides the answer.
constexpr double singular_noise = 1e-3;

/// Waves of several lengths and directions, so that no symmetry hides a mode from them.
Exprs irregular_load(const forms::Formulation& formulation) {
  const double size = mesh::diameter(formulation.coarse_mesh().input);
  double seed = 0;
  const auto next = [&] {
    seed += 1;
    return 2 * std::fmod(seed * seed * 0.6180339887, 1.0) - 1;
  };
  Exprs load(formulation.components());
  for (int c = 0; c < count(load); ++c)
    for (int wave = 1; wave <= 4 && formulation.form.roles[c] != forms::Role::multiplier; ++wave) {
      Expr phase = 3 * next();
      for (int axis = 0; axis < formulation.dim(); ++axis)
        phase = phase +
                3 * wave * next() / size * (coordinate(axis) - formulation.coarse_mesh().vertices[0][axis]);
      load[c] = load[c] + call(Op::sin, phase);
    }
  return load;
}

/// The residuals, for each rule of the boundary, that fix the constant in a component.
std::vector<Exprs> gauges_of(const forms::Formulation& formulation, int component) {
  std::vector<Exprs> gauges;
  bool found = false;
  for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets) {
    Exprs& own = gauges.emplace_back();
    for (const Expr gauge : rule.gauges)
      if (const Expr slope = derivative(gauge, field(component)); !slope.is(0) && own.empty())
        own = {gauge / slope};
    found = found || !own.empty();
  }
  return found ? gauges : std::vector<Exprs>{};
}

/// Shifts a floating component so that its gauge, or else the component itself, has mean zero.
void fix_constant(const forms::Formulation& formulation, int component, PiecewisePolynomial& fields) {
  const std::vector<Exprs> gauges = gauges_of(formulation, component);
  const std::vector<Tape> tapes(gauges.begin(), gauges.end());
  const Tape itself({field(component)});
  std::vector<double> sums(2);
  for (int leaf = 0; leaf < count(fields.active_cells); ++leaf) {
    const mesh::Subcell& cube = fields.active_cells[leaf];
    for (const mesh::CellOrFace& patch :
         gauges.empty() ? mesh::CellsOrFaces{cube}
                        : mesh::CellsOrFaces(mesh::boundary_faces(formulation.coarse_mesh(), cube))) {
      const mesh::MappedPoints at =
          mesh::mapped_quadrature(formulation.coarse_mesh(), patch, gauss(fields.pieces[leaf].degree + 2));
      const Tape& tape = gauges.empty()
                             ? itself
                             : tapes[formulation.boundary.set_of(formulation.coarse_mesh(), patch.as_face())];
      const Table values = problem::evaluate(tape, at, fields.on(leaf, at, 0));
      for (int q = 0; q < at.size() && values.rows() > 0; ++q) {
        sums[0] += at.JxW[q] * values[0][q];
        sums[1] += at.JxW[q];
      }
    }
  }
  sums = parallel::sum(sums);
  for (Polynomial& piece : fields.pieces)
    piece.coefficients[component][0] -= sums[0] / sums[1];
}

PiecewisePolynomial settled(const Discretization& discretization, const DofVector& u) {
  PiecewisePolynomial fields = discretization.to_piecewise(u);
  for (const int component : discretization.formulation().constant_null_space)
    fix_constant(discretization.formulation(), component, fields);
  return fields;
}

/// `divisors` has an entry for each block of equations.
DofVector probing_load(const Discretization& discretization, const std::vector<double>& divisors) {
  const forms::Formulation& formulation = discretization.formulation();
  Exprs load = irregular_load(formulation);
  for (int b = 0; b < count(divisors); ++b) {
    const forms::Block& block = discretization.space().elements[b].block;
    for (int c = block.first; c < block.first + block.size; ++c)
      load[c] = load[c] / divisors[b];
  }
  return discretization.residual(load_form(formulation, load), discretization.zero());
}

/// `fields` are those of the coefficients `u`.
std::vector<double> component_amplitudes(const Discretization& discretization, const Table& gains,
                                         const DofVector& u, const PiecewisePolynomial& fields) {
  const std::vector<double> norms = block_norms(discretization.space(), u);
  const std::vector<double> raised = amplitudes_of(gains, norms);
  std::vector<double> amplitudes = largest_means(discretization.formulation().problem, fields);
  for (int b = 0; b < count(norms); ++b) {
    const forms::Block& block = discretization.space().elements[b].block;
    const auto first = amplitudes.begin() + block.first;
    const double largest = *std::max_element(first, first + block.size);
    std::fill_n(first, block.size, norms[b] > 0 ? largest * (raised[b] / norms[b]) : 0);
  }
  return amplitudes;
}

/// The linearised problem's response to the irregular load. Throws SingularMatrix if rounding decides it.
DofVector probe_of(const Discretization& discretization, const NewtonResult& root, const DofVector& load) {
  ConstrainedSolver& solver = *root.solver;
  ConstrainedSolver::Result response = solver.solve(load, 1e-5);
  // Far from the origin, rounding has changed the domain's size by more than it changes the matrix. The cap
  // keeps the threshold above the noise of problems that are only ill conditioned.
  constexpr double most_remote = 1e4;
  const double tolerated =
      singular_noise /
      std::clamp(mesh::remoteness(discretization.formulation().coarse_mesh().input), 1.0, most_remote);
  if (!solver.is_direct() || response.algebraic_error <= tolerated)
    return response.x;
  if (discretization.formulation().is_linear) {
    // The operator is the residual less that of the data, which would swamp a far smaller response.
    const WeakForm form = weak_form(discretization.formulation(), discretization.degree());
    const DofVector data = discretization.residual(form, discretization.zero());
    const double factor = std::max(1.0, euclidean_norm(root.solution.x) / euclidean_norm(response.x));
    solver.correct(response, [&](const DofVector& x) {
      return plus(scaled(-1, load), 1 / factor,
                  plus(discretization.residual(form, scaled(factor, x)), -1, data));
    });
  }
  if (!(response.algebraic_error <= tolerated))
    throw SingularMatrix();
  return response.x;
}

/// Nothing if that does not suit the problem, or fails.
std::optional<Solution> solve_without_matrix(const Discretization& discretization,
                                             const Triangulation& triangulation,
                                             const SolveSettings& settings) {
  if (!MatrixFreeSolver::suits(discretization.formulation()))
    return std::nullopt;
  try {
    const WeakForm form = weak_form(discretization.formulation());
    MatrixFreeSolver solver(discretization, triangulation, form);
    if (!solver.is_ready())
      return std::nullopt;
    const DofVector lift = discretization.assembler().completed(discretization.zero(), 1);
    const auto found = solver.solve(discretization.residual(form, lift), 1e-11);
    if (!found)
      return std::nullopt;
    const DofVector u = plus(lift, -1, found->x);
    Solution solution{settled(discretization, u),
                      discretization.degree(),
                      discretization.space().n_dofs,
                      found->algebraic_error,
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

DofVector start_of(const Discretization& discretization, const SolveSettings& settings) {
  const forms::Formulation& formulation = discretization.formulation();
  if (formulation.is_linear || (!settings.start && formulation.problem.initial.empty()))
    return discretization.zero();
  const Tape initial(formulation.problem.initial);
  return discretization.approximate(settings.start ? settings.start : [&](const mesh::MappedPoints& at, int) {
    return Jets{at.dim, 0, problem::evaluate(initial, at)};
  });
}

} // namespace

Solution solve_on(const forms::Formulation& formulation, const Triangulation& triangulation, int degree,
                  const SolveSettings& settings) {
  const Discretization discretization(formulation, triangulation, degree, settings.uses_gauss_lobatto);
  if (!settings.uses_gauss_lobatto)
    if (auto solution = solve_without_matrix(discretization, triangulation, settings))
      return std::move(*solution);
  const NewtonResult root =
      solve_by_newton(discretization, start_of(discretization, settings), settings.continuation);
  Solution solution{settled(discretization, root.solution.x), degree, discretization.space().n_dofs,
                    root.solution.algebraic_error, root.solution.compatibility_defects};
  if (!(solution.algebraic_error <= singular_noise))
    throw SingularMatrix();
  solution.amplitudes =
      component_amplitudes(discretization, root.solver->scaling().gains, root.solution.x, solution.fields);
  if (settings.wants_probe) {
    // In the scaled system, every equation then gets a load of one size.
    solution.probe_divisors = settings.probe_divisors.value_or(root.solver->scaling().block_rows);
    const DofVector load = probing_load(discretization, solution.probe_divisors);
    solution.probe = settled(discretization, probe_of(discretization, root, load));
  }
  return solution;
}

std::vector<double> largest_means(const problem::Problem& problem, const PiecewisePolynomial& fields) {
  std::vector<double> largest(problem.components());
  for (const Polynomial& piece : fields.pieces)
    for (int c = 0; c < count(largest); ++c)
      largest[c] = std::max(largest[c], std::abs(piece.coefficients[c][0]));
  return parallel::max(largest);
}

std::vector<int> mean_free_components(const forms::Formulation& formulation) {
  std::vector<int> components = formulation.constant_null_space;
  std::erase_if(components, [&](int c) { return !gauges_of(formulation, c).empty(); });
  return components;
}

} // namespace pinncheck::fem
