#include "fem/newton_starts.h"

#include "expression/calculus.h"
#include "fem/constrained_solver.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>
#include <span>

namespace pinncheck::fem {
namespace {

/// Collective. For each block: the mean of those of its Dirichlet values that are not zero, if there are any.
std::vector<std::optional<double>> mean_given_values(const Discretization& discretization) {
  const DofVector values =
      discretization.distribute_constraints(discretization.zero(), Inhomogeneity::include);
  const Space& space = discretization.space();
  std::vector<double> sums(space.elements.size());
  std::vector<double> counts(space.elements.size());
  for (int i = 0; i < space.n_owned_dofs(); ++i) {
    sums[space.block_of_owned_dof[i]] += values.values()[i];
    counts[space.block_of_owned_dof[i]] += values.values()[i] != 0 ? 1 : 0;
  }
  sums = parallel::sum(sums);
  counts = parallel::sum(counts);
  std::vector<std::optional<double>> means(sums.size());
  for (int b = 0; b < count(sums); ++b)
    if (counts[b] > 0)
      means[b] = sums[b] / counts[b];
  return means;
}

bool has_given_values(const forms::VariationalProblem& problem, int component) {
  return std::ranges::any_of(problem.essential_conditions, [&](const forms::EssentialCondition& condition) {
    return !condition.projector[component * (problem.components() + 1)].is(0);
  });
}

/// Collective. A positive constant for one block, the others being `constants`, near which the sum of its
/// residuals changes sign.
std::optional<double> balancing_constant(const Discretization& discretization, std::vector<double> constants,
                                         int block) {
  // From 1e-6 to 1e9, by steps that Newton's method bridges.
  constexpr int lowest_power = -20;
  constexpr int highest_power = 30;
  std::optional<bool> was_positive;
  for (int power = lowest_power; power <= highest_power; ++power) {
    constants[block] = std::exp2(power);
    try {
      const DofVector residual =
          discretization.residual(discretization.form(), discretization.assembler().blockwise(constants));
      const bool is_positive = inner_product(residual, discretization.block_indicator(block)) > 0;
      if (was_positive.value_or(is_positive) != is_positive)
        return constants[block];
      was_positive = is_positive;
    } catch (const NotFinite&) {
      was_positive.reset();
    }
  }
  return std::nullopt;
}

/// For each component: the last value that a side condition gives it alone, unless that is zero; else 1.
std::vector<double> constants_of_side_conditions(const forms::Formulation& formulation) {
  std::vector<double> constants(formulation.components(), 1.0);
  for (const forms::SideCondition& condition : formulation.side_conditions) {
    const std::vector<Symbol> symbols = symbols_of({condition.residual}, Symbol::Kind::field);
    const Expr value =
        -at_zero_fields(condition.residual) / derivative(condition.residual, Expr(symbols.at(0)));
    if (symbols.size() == 1 && symbols[0].partial.empty() && value.is_constant() &&
        std::isnormal(value.value()))
      constants[symbols[0].index] = value.value();
  }
  return constants;
}

double largest_magnitude(Expr expression, const std::vector<mesh::MappedPoints>& samples) {
  const Tape tape({problem::at_generic_state(expression)});
  double largest = 0;
  for (const mesh::MappedPoints& points : samples) {
    const Table values = problem::evaluate(tape, points);
    for (const double value : std::span(values[0], values[1]))
      largest = std::fmax(largest, std::abs(value));
  }
  return largest;
}

/// U L / nu, if a component carries itself. U is the largest given value, or slope of a stream function, and
/// L the domain's diameter.
double reynolds_number(const forms::Formulation& formulation) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const forms::DivergenceForm& form = formulation.form;
  const std::vector<mesh::MappedPoints> inside =
      problem::sample_points(coarse_mesh, mesh::all_coarse_cells(coarse_mesh));
  double number = 0;
  for (int c = 0; c < form.components(); ++c) {
    const int order = form.orders[c];
    if (order != 2 && order != 4)
      continue;
    // As u u_x stands beside nu u_xx, so psi_y psi_xxx stands beside nu psi_xxxx.
    const Expr speed = order == 2 ? field(c) : field(c, {1});
    const Expr inertia = derivative(derivative(form.strong[c], field(c, Partial(order - 1, 0))), speed);
    double largest_speed = 0;
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh)) {
      const forms::BoundaryConditions& set =
          formulation.boundary.condition_sets[formulation.boundary.set_of(coarse_mesh, face)];
      Exprs speeds = order == 2 ? set.dirichlet_values : Exprs();
      for (const forms::HigherOrderConditions& given : set.higher_order)
        append(speeds,
               {at_zero_fields(given.slope.value_or(0.0)), given.tangential_derivative.value_or(0.0)});
      largest_speed =
          std::max(largest_speed, largest_magnitude(call(Op::sqrt, dot(speeds, speeds)),
                                                    {mesh::mapped_quadrature(coarse_mesh, face, gauss(2))}));
    }
    const Expr viscosity = derivative(form.strong[c], field(c, Partial(order, 0)));
    number = std::max(number, largest_magnitude(inertia / viscosity, inside) * largest_speed *
                                  mesh::diameter(coarse_mesh.input));
  }
  return number;
}

} // namespace

DofVector start_from_conditions(const forms::Formulation& formulation, const Discretization& discretization) {
  // The solution of -laplacian(w) = 1 / L^2 on a square of diameter L is about 1 / 27 high.
  constexpr double bump_source = 25;
  const forms::VariationalProblem& problem = discretization.problem();
  if (problem.is_collocated)
    return discretization.assembler().blockwise(constants_of_side_conditions(formulation));
  const std::vector<std::optional<double>> means = mean_given_values(discretization);
  std::vector<double> constants;
  for (const std::optional<double>& mean : means)
    constants.push_back(mean.value_or(0));

  // -laplacian(w) + (w - constant) / L^2 = 0, with the Dirichlet values.
  const double squared_length = std::pow(mesh::diameter(problem.coarse_mesh.input), 2);
  Expr integrand;
  for (int b = 0; b < count(problem.blocks); ++b)
    for (int c = problem.blocks[b].first; c < problem.blocks[b].end(); ++c) {
      const bool is_primal = problem.blocks[b].role == forms::Role::primal;
      if (problem.blocks[b].role == forms::Role::eliminated)
        continue;
      if (is_primal && !means[b])
        constants[b] =
            has_given_values(problem, c) ? 1 : balancing_constant(discretization, constants, b).value_or(1);
      const double target =
          is_primal && !means[b] && has_given_values(problem, c) ? bump_source : constants[b];
      integrand = integrand + (field(c) - target) / squared_length * test_function(c);
      for (int axis = 0; axis < (is_primal ? problem.dim() : 0); ++axis)
        integrand = integrand + field(c, {axis}) * test_function(c, {axis});
    }
  const DofVector lifting =
      discretization.distribute_constraints(discretization.zero(), Inhomogeneity::include);
  LinearizedForm form =
      discretization.linearize(discretization.compile(forms::cell_form(integrand)), lifting, lifting);
  return lifting + ConstrainedSolver(discretization, std::move(form.jacobian)).solve(-form.residual).x;
}

std::string likely_cause_of_failure(const forms::Formulation& formulation, double load_factor) {
  // Below this, a steady flow is seldom hard to find.
  constexpr double high_reynolds_number = 200;
  // Continuation that ends below this has not left its start.
  constexpr double least_progress = 1e-3;
  if (const double number = reynolds_number(formulation); number > high_reynolds_number)
    return fmt::format(
        "The likely cause is the Reynolds number, which is about {:.2g} for the domain's diameter and "
        "the largest given speed. Such a flow has thin layers, and may have no steady state.",
        number);
  if (load_factor < least_progress)
    return "The likely cause is that the equations degenerate, or cannot be evaluated, at each start that "
           "was tried.";
  return "The likely cause is a turning point, as in thermal runaway or buckling: no solution may exist for "
         "larger sources or boundary values.";
}

} // namespace pinncheck::fem
