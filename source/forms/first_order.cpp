#include "forms/first_order.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "numerics/dense.h"
#include "problem/ansatz.h"
#include "problem/face_selection.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>
#include <pinncheck/errors.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinncheck::forms {
namespace {

/// A speed below this fraction of the largest counts as zero. It allows for the normals of a mesh with few
/// digits, and for the root of the rounding that a double eigenvalue has.
constexpr double negligible_speed = 1e-5;

/// The coefficient of the rate of `component` in an equation.
Expr mass_coefficient(const Formulation& formulation, int equation, int component) {
  if (!formulation.problem.evolution)
    return equation == component ? 1.0 : 0.0;
  return derivative(formulation.form.source[equation], field(formulation.components() + component));
}

/// That of its derivative in a direction.
Expr advection_along(const Exprs& direction, const DivergenceForm& form, int equation, int component) {
  Expr sum;
  for (int axis = 0; axis < form.dim(); ++axis)
    sum = sum + derivative(form.source[equation], field(component, {axis})) * direction[axis];
  return sum;
}

/// b / m
Exprs velocity_of(const Formulation& formulation, int component) {
  const DivergenceForm& form = formulation.form;
  Exprs velocity;
  for (int axis = 0; axis < form.dim(); ++axis)
    velocity.push_back(derivative(form.source[component], field(component, {axis})) /
                       mass_coefficient(formulation, component, component));
  return velocity;
}

/// The matrices of M u_t + A du/ds = 0 for a direction s, row by row, and then the rows of `more`.
Tape symbol_tape(const Formulation& formulation, const std::vector<int>& components, const Exprs& direction,
                 const Exprs& more = {}) {
  Exprs rows;
  for (const int equation : components)
    for (const int component : components)
      rows.push_back(advection_along(direction, formulation.form, equation, component));
  for (const int equation : components)
    for (const int component : components)
      rows.push_back(mass_coefficient(formulation, equation, component));
  append(rows, more);
  for (Expr& row : rows)
    row = at_initial_values(row, formulation.problem);
  return Tape(rows);
}

/// The finite speeds of `n` components at point q, from the values of their `symbol_tape`.
std::vector<std::complex<double>> speeds_at(const Table& values, int q, int n) {
  Table advection(n, n);
  Table mass(n, n);
  for (int entry = 0; entry < n * n; ++entry) {
    advection[entry / n][entry % n] = values[entry][q];
    mass[entry / n][entry % n] = values[n * n + entry][q];
  }
  return generalized_eigenvalues(advection, mass);
}

double largest_magnitude(const std::vector<std::complex<double>>& speeds) {
  double largest = 0;
  for (const std::complex<double>& speed : speeds)
    largest = std::max(largest, std::abs(speed));
  return largest;
}

/// One set of conditions, with sample points on its faces.
struct SampledSet {
  const Formulation& formulation;
  int index = 0;
  std::vector<mesh::MappedPoints> points;

  [[nodiscard]] const BoundaryConditions& conditions() const {
    return formulation.boundary.condition_sets[index];
  }
  /// 1 if the component's value is given, and 0 if it is free.
  [[nodiscard]] Expr projector_entry(int component) const {
    const Exprs& projector = conditions().dirichlet_projector;
    return projector.empty() ? Expr(0.0) : projector[component * (formulation.components() + 1)];
  }
  [[nodiscard]] std::string part() const {
    return problem::describe_faces(formulation.boundary.input_faces_of(index),
                                   formulation.coarse_mesh().input);
  }
};

std::vector<SampledSet> sampled_sets(const Formulation& formulation) {
  const std::vector<std::vector<mesh::Subface>> faces =
      formulation.boundary.faces_by_set(formulation.coarse_mesh());
  std::vector<SampledSet> sets;
  for (int set = 0; set < count(faces); ++set)
    sets.push_back({formulation, set, problem::sample_points(formulation.problem, faces[set])});
  return sets;
}

double largest_speed(const Formulation& formulation, int component) {
  const Exprs velocity = velocity_of(formulation, component);
  const Tape tape({at_initial_values(call(Op::sqrt, dot(velocity, velocity)), formulation.problem)});
  double largest = 0;
  for (const mesh::MappedPoints& points :
       problem::sample_points(formulation.problem, mesh::all_coarse_cells(formulation.coarse_mesh()))) {
    const Table speeds = problem::evaluate(tape, points);
    for (int q = 0; q < points.size(); ++q)
      largest = std::fmax(largest, speeds[0][q]);
  }
  return largest;
}

void check_transported(const SampledSet& set, int component, std::vector<std::string>& warnings) {
  const problem::Problem& problem = set.formulation.problem;
  const std::string name = component_name(component, problem.fields());
  const double threshold = negligible_speed * largest_speed(set.formulation, component);
  const Tape tape(
      {at_initial_values(inflow_speed(set.formulation, component), problem), set.projector_entry(component)});
  bool has_unused_value = false;
  for (const mesh::MappedPoints& points : set.points) {
    const Table values = problem::evaluate(tape, points);
    for (int q = 0; q < points.size(); ++q) {
      const bool enters = values[0][q] > threshold;
      const bool is_given = values[1][q] > 0.5;
      if (enters && !is_given)
        throw InputError(fmt::format(
            "{0}: the flow carries {1} into the domain at {2}, and no condition gives its value there. Add "
            "one on that part of {3}, as in conditions = [\"{1} = 0\"], or make it periodic.",
            problem.file.path.string(), name, problem.describe(points, q), set.part()));
      has_unused_value = has_unused_value || (is_given && !enters);
    }
  }
  if (has_unused_value)
    warnings.push_back(fmt::format(
        "The equation of {0} has no second derivative in space, so its value on "
        "{1} is imposed only where{2} the flow enters. On an outflow it is measured and not imposed: the "
        "reference need not have it.",
        name, set.part(), problem.evolution ? " and while" : ""));
}

/// What is wrong with the inflow of a stationary component whose flow holds no field; nothing if all is well.
std::optional<std::string> inflow_fault(const Formulation& formulation, int component,
                                        std::vector<std::string>& warnings) {
  try {
    for (const SampledSet& set : sampled_sets(formulation))
      check_transported(set, component, warnings);
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

/// The sum of an expression over sample points of the domain, in the generic state.
double sampled_sum(const Formulation& formulation, Expr expression) {
  const Tape tape({problem::at_generic_state(expression)});
  double sum = 0;
  for (const mesh::MappedPoints& points :
       problem::sample_points(formulation.problem, mesh::all_coarse_cells(formulation.coarse_mesh()))) {
    const Table values = problem::evaluate(tape, points);
    sum = std::accumulate(values[0], values[1], sum);
  }
  return sum;
}

void orient_component(Formulation& formulation, int c) {
  const auto reverse = [&] {
    formulation.form.source[c] = -formulation.form.source[c];
    formulation.form.strong[c] = -formulation.form.strong[c];
  };
  const Exprs velocity = velocity_of(formulation, c);
  // Its own fields are positive in the generic state, so dot(v, grad T) then carries T along v.
  if (any_has(velocity, uses::field)) {
    if (sampled_sum(formulation, std::accumulate(velocity.begin(), velocity.end(), Expr(0.0))) < 0)
      reverse();
    return;
  }
  // If both signs will do, the solution should decay along the flow.
  if (sampled_sum(formulation, derivative(formulation.form.source[c], field(c))) < 0)
    reverse();
  std::vector<std::string> warnings;
  if (const std::optional<std::string> fault = inflow_fault(formulation, c, warnings)) {
    reverse();
    warnings.clear();
    if (inflow_fault(formulation, c, warnings))
      throw ComputationError(*fault);
  }
  append(formulation.warnings, warnings);
}

/// Each wave that enters takes one condition.
void check_hyperbolic(const SampledSet& set, const std::vector<int>& components) {
  const problem::Problem& problem = set.formulation.problem;
  const int n = count(components);
  Expr n_given;
  for (const int component : components)
    n_given = n_given + set.projector_entry(component);
  const Tape tape = symbol_tape(set.formulation, components, normal_vector(problem.dim()), {n_given});
  for (const mesh::MappedPoints& points : set.points) {
    const Table values = problem::evaluate(tape, points);
    for (int q = 0; q < points.size(); ++q) {
      const std::vector<std::complex<double>> speeds = speeds_at(values, q, n);
      // With a constraint or a second time derivative among the equations, the speeds do not tell.
      if (count(speeds) < n)
        continue;
      const double threshold = negligible_speed * largest_magnitude(speeds);
      const long n_entering =
          std::ranges::count_if(speeds, [&](auto speed) { return speed.real() < -threshold; });
      const long n_values = std::lround(values[2 * n * n][q]);
      if (n_values != n_entering)
        throw InputError(fmt::format(
            "{}: on {}, the equations of first order in space take as many Dirichlet values as there are "
            "waves that enter the domain. At {} that is {}, and the conditions give {}. {}",
            problem.file.path.string(), set.part(), problem.describe(points, q), n_entering, n_values,
            n_values > n_entering ? "List the others under 'checks', which are measured and not imposed."
                                  : "Add a condition on a value there, or make the domain periodic."));
    }
  }
}

} // namespace

Expr at_initial_values(Expr expression, const problem::Problem& problem) {
  if (!expression.has(uses::field))
    return expression;
  return problem::Ansatz{.dim = problem.dim(), .components = problem.initial}.substituted(expression);
}

FirstOrderComponents first_order_components(const Formulation& formulation) {
  const DivergenceForm& form = formulation.form;
  const std::optional<problem::Evolution>& evolution = formulation.problem.evolution;
  std::vector<int> without_flux;
  for (int c = 0; c < form.components(); ++c)
    if (!form.has_flux(c) && !form.is_multiplier(c) && form.roles[c] != Role::eliminated)
      without_flux.push_back(c);
  const auto holds_gradient = [&](int equation, int component) {
    return !advection_along(normal_vector(form.dim()), form, equation, component).is(0);
  };
  FirstOrderComponents result;
  for (const int c : without_flux) {
    const bool is_coupled = std::ranges::any_of(without_flux, [&](int other) {
      return other != c && (holds_gradient(c, other) || holds_gradient(other, c));
    });
    const bool is_first_order_in_time =
        (!evolution || evolution->time_orders[c] == 1) && !mass_coefficient(formulation, c, c).is(0);
    if (!is_coupled && is_first_order_in_time)
      result.transported.push_back(c);
    else if (is_coupled || holds_gradient(c, c))
      result.hyperbolic.push_back(c);
  }
  return result;
}

Expr inflow_speed(const Formulation& formulation, int component) {
  return -dot(velocity_of(formulation, component), normal_vector(formulation.dim()));
}

Expr upwind_speed(const Formulation& formulation, int component, Expr value) {
  const Expr u = field(component);
  return substitute(inflow_speed(formulation, component), [&](const Symbol& symbol) {
    return Expr(symbol) == u ? 0.5 * (u + value) : Expr(symbol);
  });
}

// Testing m u_t + dot(b, grad u) with u leaves dot(b, n) u^2 / 2 on the boundary, which feeds the solution's
// norm at an inflow. The term m max(speed, 0) (u - value) v outweighs that.
Expr upwind_integrand(const Formulation& formulation, int component, Expr value) {
  const Expr inflow = Expr::make(Op::max, {upwind_speed(formulation, component, value), 0.0});
  return mass_coefficient(formulation, component, component) * inflow * (field(component) - value) *
         test_function(component);
}

// The residual is tested with h / (2 p) times the derivative along the flow, as in the stationary case.
Expr streamline_integrand(const Formulation& formulation, int component, int degree) {
  const Exprs velocity = velocity_of(formulation, component);
  const Expr speed = call(Op::sqrt, dot(velocity, velocity));
  if (speed.is(0) || (speed.has(uses::field) && formulation.problem.evolution))
    return 0.0;
  Expr along_flow;
  for (int axis = 0; axis < formulation.dim(); ++axis)
    along_flow = along_flow + select(Expr::make(Op::less, {0.0, speed}), velocity[axis] / speed, 0.0) *
                                  test_function(component, {axis});
  return Expr(Symbol{Symbol::Kind::cell_size}) / (2.0 * degree) * formulation.form.source[component] *
         along_flow;
}

std::vector<std::string> check_inflow_conditions(const Formulation& formulation) {
  const FirstOrderComponents components = first_order_components(formulation);
  const bool has_waves = !components.hyperbolic.empty() && !has_complex_speeds(formulation);
  std::vector<std::string> warnings;
  for (const SampledSet& set : sampled_sets(formulation)) {
    for (const int component : components.transported)
      check_transported(set, component, warnings);
    if (has_waves)
      check_hyperbolic(set, components.hyperbolic);
  }
  return warnings;
}

void orient_steady_transport(Formulation& formulation) {
  const std::string file = formulation.problem.file.path.string();
  const FirstOrderComponents components = first_order_components(formulation);
  if (!components.hyperbolic.empty())
    throw ComputationError(file +
                           ": stationary equations of first order that are coupled through their gradients "
                           "have no reference here, unless they give a flux or a stress.");
  for (const int c : components.transported) {
    const auto is_own_derivative = [&](const Symbol& symbol) {
      return symbol.index == c && !symbol.partial.empty();
    };
    if (std::ranges::any_of(symbols_of(velocity_of(formulation, c), Symbol::Kind::field), is_own_derivative))
      throw ComputationError(fmt::format(
          "{}: the equation of {} is not linear in its gradient, like an eikonal equation. It then has many "
          "weak solutions, and no reference here. Add a small term of second order, which selects one.",
          file, component_name(c, formulation.fields())));
    orient_component(formulation, c);
  }
}

bool has_complex_speeds(const Formulation& formulation) {
  const problem::Problem& problem = formulation.problem;
  const std::vector<int> components = first_order_components(formulation).hyperbolic;
  if (components.empty())
    return false;
  const std::vector<mesh::MappedPoints> samples = problem::at_time(
      problem::sample_points(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh)),
      problem.evolution.value().span.start);
  for (int axis = 0; axis < problem.dim(); ++axis) {
    Exprs direction(problem.dim());
    direction[axis] = 1.0;
    const Tape tape = symbol_tape(formulation, components, direction);
    for (const mesh::MappedPoints& points : samples) {
      const Table values = problem::evaluate(tape, points);
      for (int q = 0; q < points.size(); ++q) {
        const std::vector<std::complex<double>> speeds = speeds_at(values, q, count(components));
        const double threshold = negligible_speed * largest_magnitude(speeds);
        if (std::ranges::any_of(speeds, [&](auto speed) { return std::abs(speed.imag()) > threshold; }))
          return true;
      }
    }
  }
  return false;
}

} // namespace pinncheck::forms
