#include "fem/solution.h"

#include "expression/calculus.h"
#include "fem/eliminated_fields.h"
#include "fem/marching.h"
#include "fem/newton.h"
#include "fem/newton_starts.h"
#include "fem/wall_balance.h"
#include "forms/walls.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <fmt/format.h>

namespace pinncheck::fem {
namespace {

/// An algebraic error this large means that rounding decides the answer. Empirical: a singular matrix gives
/// about 1, and one that is only ill conditioned stays below this.
constexpr double singular_error = 1e-3;
/// Far from the origin, rounding has changed the domain's size by more than it changes the matrix, and so
/// moves a singular problem off its eigenvalue. The threshold for a probe is lowered by that remoteness, up
/// to this cap, which keeps it above the error of problems that are only ill conditioned.
constexpr double max_remoteness = 1e4;

/// Probes are compared only to see whether they converge, so a few digits are enough.
constexpr double probe_tolerance = 1e-5;

/// For each condition set on the boundary: its gauge for component c, if it has one. That is an expression
/// u_c - value which only fixes the constant in u_c. The list is empty if no set has one.
std::vector<Exprs> gauges_of(const forms::Formulation& formulation, int component) {
  std::vector<Exprs> gauges;
  for (const forms::BoundaryConditions& set : formulation.boundary.condition_sets) {
    Exprs& of_set = gauges.emplace_back();
    for (const Expr& residual : set.gauges) {
      const Expr coefficient = derivative(residual, field(component));
      if (!coefficient.is(0) && of_set.empty())
        of_set.push_back(residual / coefficient);
    }
  }
  if (std::ranges::all_of(gauges, [](const Exprs& of_set) { return of_set.empty(); }))
    gauges.clear();
  return gauges;
}

/// For each component but the multipliers, a sum of plane waves of several lengths and directions, so that no
/// symmetry hides a null vector from it. It is the same in every call.
Exprs irregular_load(const forms::Formulation& formulation) {
  // Wave k turns by up to 3 k radians across the domain, which even a coarse mesh resolves.
  constexpr int n_waves = 4;
  constexpr double max_phase = 3;
  // The fractional parts of k^2 times an irrational number are spread evenly, with no pattern.
  constexpr double golden_ratio_fraction = 0.6180339887;
  double n_drawn = 0;
  const auto draw_between_minus_one_and_one = [&] {
    n_drawn += 1;
    return 2 * std::fmod(n_drawn * n_drawn * golden_ratio_fraction, 1.0) - 1;
  };
  const double diameter = mesh::diameter(formulation.coarse_mesh().input);
  const Point& origin = formulation.coarse_mesh().vertices[0];
  Exprs load(formulation.components());
  for (int c = 0; c < count(load); ++c) {
    if (formulation.form.is_multiplier(c) || formulation.form.eliminated.contains(c))
      continue;
    for (int wave = 1; wave <= n_waves; ++wave) {
      Expr phase = max_phase * draw_between_minus_one_and_one();
      for (int axis = 0; axis < formulation.dim(); ++axis) {
        const double wave_number = max_phase * wave * draw_between_minus_one_and_one() / diameter;
        phase = phase + wave_number * (coordinate(axis) - origin[axis]);
      }
      load[c] = load[c] + formulation.form.weight * call(Op::sin, phase);
    }
  }
  return load;
}

/// Collective. Supports and walls are stiff springs. What they give way by is the same at all degrees, so no
/// difference shows it. It is relative to the amplitudes.
double give_of_springs(const forms::Formulation& formulation, const Solution& solution) {
  // More is the error of quadrature on two walls, or an imbalance. Refinement must go on for those.
  constexpr double max_give_of_walls = 1e-6;
  using Use = forms::PointConstraint::Use;
  const auto relative = [&](double give, int component) {
    return std::abs(give) / std::max(solution.amplitudes[component], std::numeric_limits<double>::min());
  };
  double largest = 0;
  for (const int c : forms::components_with_walls(formulation))
    largest = std::max(largest, std::min(relative(wall_balance(formulation, solution.fields, c).give, c),
                                         max_give_of_walls));
  for (const forms::PointConstraint& spring : formulation.point_constraints) {
    const bool is_shifted = contains(formulation.constant_null_space, spring.component);
    if (spring.use == Use::support || (spring.use == Use::anchor && !is_shifted))
      largest = std::fmax(
          largest, relative(value_at(formulation.coarse_mesh(), solution.fields, spring.misfit(), spring.at),
                            spring.component));
  }
  return largest;
}

/// One call of `solve_on`. All methods are collective.
class ProblemSolver {
public:
  ProblemSolver(const forms::Formulation& formulation, const Triangulation& triangulation, int degree,
                const SolveSettings& settings)
      : formulation_(formulation), settings_(settings),
        discretization_(forms::stabilized_problem(formulation, degree), triangulation, degree,
                        settings.uses_gauss_lobatto ? QuadratureKind::gauss_lobatto : QuadratureKind::gauss) {
  }

  [[nodiscard]] Solution solve() const {
    const auto [root, is_from_further_start] = find_root();
    if (!(root.solution.algebraic_error <= singular_error))
      throw linear_algebra::SingularMatrix();
    Solution solution = to_solution(root.solution, root.solver->scaling());
    solution.is_from_further_start = is_from_further_start;
    if (settings_.wants_probe) {
      // In the equilibrated system, every equation then gets a load of one size.
      solution.probe_divisors = settings_.probe_divisors.value_or(root.solver->scaling().rows);
      solution.probe = to_fields(probe_response(root, probe_load(solution.probe_divisors)));
    }
    return solution;
  }

private:
  /// With whether it came from one of the further starts.
  [[nodiscard]] std::pair<NewtonResult, bool> find_root() const {
    if (formulation_.is_linear || !settings_.continuation)
      return {solve_by_newton(discretization_, start(), Continuation::forbidden), false};
    std::optional<NoConvergence> best;
    const auto try_from = [&](const DofVector& start,
                              Continuation continuation) -> std::optional<NewtonResult> {
      try {
        return solve_by_newton(discretization_, start, continuation);
      } catch (const NoConvergence& failure) {
        if (!best || failure.load_factor > best->load_factor)
          best = failure;
        return std::nullopt;
      }
    };
    if (std::optional<NewtonResult> root = try_from(start(), Continuation::allowed))
      return {std::move(*root), false};
    std::vector<DofVector> starts{start_from_conditions(formulation_, discretization_)};
    if (std::optional<DofVector> marched = marched_start(formulation_, discretization_, starts[0]))
      starts[0] = std::move(*marched);
    for (const FieldFunction& function : settings_.further_starts)
      starts.push_back(discretization_.approximate(function));
    // Continuation is dear, and gets no further than before unless the first start was to blame.
    constexpr double little_progress = 0.01;
    const Continuation continuation =
        best.value().load_factor < little_progress ? Continuation::allowed : Continuation::forbidden;
    for (int k = 0; k < count(starts); ++k)
      if (std::optional<NewtonResult> root = try_from(starts[k], continuation))
        return {std::move(*root), k > 0};
    const NoConvergence& failure = best.value();
    throw NoConvergence(fmt::format("{}\nIt was also started from the boundary values{}. {}", failure.what(),
                                    starts.size() > 1 ? " and from the network" : "",
                                    likely_cause_of_failure(formulation_, failure.load_factor)),
                        failure.load_factor);
  }

  [[nodiscard]] DofVector start() const {
    if (formulation_.is_linear)
      return discretization_.zero();
    if (settings_.start)
      return discretization_.approximate(settings_.start);
    if (formulation_.problem.initial.empty())
      return discretization_.zero();
    const Tape initial(formulation_.problem.initial);
    return discretization_.approximate([&](const mesh::MappedPoints& points, int /*order*/) {
      return Jets{.variables = points.dim, .order = 0, .table = problem::evaluate(initial, points)};
    });
  }

  [[nodiscard]] PiecewisePolynomial to_fields(const DofVector& u) const {
    PiecewisePolynomial fields = discretization_.to_piecewise(u);
    for (const int component : formulation_.constant_null_space) {
      const double offset = offset_from_gauge(formulation_, component, fields);
      // The first Legendre polynomial is the constant 1.
      for (Polynomial& piece : fields.pieces)
        piece.coefficients[component][0] -= offset;
    }
    return fields;
  }

  /// All but the probe.
  [[nodiscard]] Solution to_solution(const DiscreteSolution& discrete, const BlockScaling& scaling) const {
    Solution solution{.fields = to_fields(discrete.x),
                      .degree = discretization_.degree(),
                      .n_dofs = discretization_.space().n_dofs,
                      .algebraic_error = discrete.algebraic_error,
                      .compatibility_defects = discrete.compatibility_defects,
                      .iterations = discrete.iterations};
    // A block's means are raised by the factor by which its amplitude exceeds its norm.
    const std::vector<double> norms = block_norms(discretization_.space(), discrete.x);
    const std::vector<double> amplitudes = block_amplitudes(scaling.gains, norms);
    complete_eliminated(formulation_, solution.fields);
    solution.amplitudes = largest_means(formulation_.problem, solution.fields);
    for (int b = 0; b < count(norms); ++b) {
      const forms::Block& block = formulation_.form.blocks[b];
      if (block.role == forms::Role::eliminated)
        continue;
      const std::span<double> of_block = std::span(solution.amplitudes).subspan(block.first, block.size);
      const double raised = norms[b] > 0 ? std::ranges::max(of_block) * (amplitudes[b] / norms[b]) : 0;
      std::ranges::fill(of_block, raised);
    }
    raise_eliminated_amplitudes(formulation_, solution.amplitudes);
    solution.algebraic_error = std::fmax(solution.algebraic_error, give_of_springs(formulation_, solution));
    return solution;
  }

  /// `divisors` has an entry for each block of equations, or none.
  [[nodiscard]] DofVector probe_load(const std::vector<double>& divisors) const {
    Exprs load = irregular_load(formulation_);
    for (int b = 0; b < count(divisors); ++b) {
      const forms::Block& block = formulation_.form.blocks[b];
      for (int c = block.first; c < block.end(); ++c)
        load[c] = load[c] / divisors[b];
    }
    return discretization_.load_vector(load);
  }

  /// Solves with the Jacobian at `root`. Throws SingularMatrix if rounding decides the result.
  [[nodiscard]] DofVector probe_response(const NewtonResult& root, const DofVector& load) const {
    JacobianSolver& solver = *root.solver;
    DiscreteSolution response = solver.solve(load, probe_tolerance);
    const double remoteness = mesh::remoteness(formulation_.coarse_mesh().input);
    const double max_error = singular_error / std::clamp(remoteness, 1.0, max_remoteness);
    // An iteration converges only on a regular matrix, and its error is that of its tolerance.
    if (!solver.is_direct() || response.algebraic_error <= max_error)
      return response.x;
    if (formulation_.is_linear) {
      // The operator is A x = (F(s x) - F(0)) / s. The factor s keeps the data F(0) from swamping a response
      // that is far smaller than the solution.
      const CompiledForm& form = discretization_.form();
      const DofVector data = discretization_.residual(form, discretization_.zero());
      const double s = std::max(1.0, l2_norm(root.solution.x) / l2_norm(response.x));
      solver.correct_defect(response, [&](const DofVector& x) {
        return 1 / s * (discretization_.residual(form, s * x) - data) - load;
      });
    }
    if (!(response.algebraic_error <= max_error))
      throw linear_algebra::SingularMatrix();
    return response.x;
  }

  const forms::Formulation& formulation_;
  const SolveSettings& settings_;
  Discretization discretization_;
};

} // namespace

Solution solve_on(const forms::Formulation& formulation, const Triangulation& triangulation, int degree,
                  const SolveSettings& settings) {
  return ProblemSolver(formulation, triangulation, degree, settings).solve();
}

double offset_from_gauge(const forms::Formulation& formulation, int component,
                         const PiecewisePolynomial& fields, double time) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  if (const forms::PointConstraint* gauge =
          formulation.find_constraint(component, forms::PointConstraint::Use::gauge))
    return value_at(coarse_mesh, fields, gauge->misfit(), gauge->at, time);
  double integral = 0;
  double measure = 0;
  const auto integrate = [&](const Tape& tape, int cell, const mesh::CellOrFace& where) {
    // As in assembly, one point more than a mass matrix needs.
    const mesh::MappedPoints points = mesh::at_time(
        mesh::mapped_quadrature(coarse_mesh, where, gauss(fields.pieces[cell].degree + 2)), time);
    const Table values = problem::evaluate(tape, points, fields.on(cell, points, 0));
    for (int q = 0; q < points.size(); ++q) {
      integral += points.JxW[q] * values[0][q];
      measure += points.JxW[q];
    }
  };
  const std::vector<Exprs> gauges = gauges_of(formulation, component);
  const std::vector<Tape> gauge_tapes(gauges.begin(), gauges.end());
  const Tape value_tape({field(component)});
  for (int cell = 0; cell < count(fields.active_cells); ++cell) {
    if (gauges.empty()) {
      integrate(value_tape, cell, fields.active_cells[cell]);
      continue;
    }
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, fields.active_cells[cell])) {
      const int set = formulation.boundary.set_of(coarse_mesh, face);
      if (!gauges[set].empty())
        integrate(gauge_tapes[set], cell, face);
    }
  }
  const std::vector<double> totals = parallel::sum(std::vector{integral, measure});
  return totals[0] / totals[1];
}

std::vector<double> largest_means(const problem::Problem& problem, const PiecewisePolynomial& fields) {
  std::vector<double> largest(problem.components());
  // The mean of a Legendre series is its first coefficient.
  for (const Polynomial& piece : fields.pieces)
    for (int c = 0; c < count(largest); ++c)
      largest[c] = std::max(largest[c], std::abs(piece.coefficients[c][0]));
  return parallel::max(largest);
}

std::vector<int> mean_free_components(const forms::Formulation& formulation) {
  std::vector<int> components = formulation.constant_null_space;
  std::erase_if(components, [&](int c) {
    return !gauges_of(formulation, c).empty() ||
           formulation.find_constraint(c, forms::PointConstraint::Use::gauge) != nullptr;
  });
  return components;
}

} // namespace pinncheck::fem
