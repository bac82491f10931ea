#include "reference/verification_warnings.h"

#include "expression/printer.h"
#include "measure/integrate.h"
#include "measure/residuals.h"
#include "problem/time.h"
#include "reference/approximation.h"
#include "reference/norms.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Collective. The L2 distance of the network's first field from that of `fields`, to about 1%.
double distance_of_first_field(const forms::Formulation& formulation, const fem::FieldFunction& network,
                               const fem::PiecewisePolynomial& fields) {
  std::vector<measure::Piece> pieces = measure::pieces_of(formulation.coarse_mesh(), fields.active_cells);
  const measure::Integrand squares = [&](int cell, const mesh::MappedPoints& at) {
    return measure::grouped_squares(network(at, 0).table - fields.on(cell, at, 0).table,
                                    {formulation.fields()[0].size});
  };
  const measure::IntegrationOptions options{.points = 4, .tolerance = 1e-2, .floors = {0, 0}};
  return measure::integrate(formulation.coarse_mesh(), pieces, squares, options)[0].root();
}

} // namespace

std::vector<std::string> null_space_warnings(const forms::Formulation& formulation) {
  std::vector<std::string> warnings;
  const std::vector<int> mean_free = fem::mean_free_components(formulation);
  for (const int component : formulation.constant_null_space) {
    const std::string name = component_name(component, formulation.fields());
    if (contains(mean_free, component))
      warnings.push_back(
          name + (formulation.problem.evolution
                      ? " is fixed only up to a function of time, so its mean is removed at each time."
                      : " is fixed only up to a constant, so its mean is removed."));
    else if (formulation.form.is_multiplier(component) &&
             std::ranges::count(formulation.point_constraints, component,
                                &forms::PointConstraint::component) == 0)
      warnings.push_back(fmt::format("The condition on {} holds in the mean only: with the velocity given "
                                     "there too, it can only fix the constant.",
                                     name));
  }
  return warnings;
}

std::vector<std::string> absence_warnings(const std::vector<FieldErrors>& errors) {
  std::vector<std::string> warnings;
  for (const FieldErrors& quantity : errors) {
    // The names of the norms, by the reason.
    std::map<std::string, std::vector<std::string>> without_value;
    std::map<std::string, std::vector<std::string>> without_relative;
    for (const auto& [norm, error] : quantity.norms) {
      if (!error)
        without_value[error.reason()].push_back(name_of(norm));
      else if (!error->relative)
        without_relative[error->relative.reason()].push_back(name_of(norm));
    }
    for (const auto& [reason, norms] : without_value)
      warnings.push_back(
          fmt::format("The error of {} in {} cannot be given: {}.", quantity.name, joined(norms), reason));
    for (const auto& [reason, norms] : without_relative)
      warnings.push_back(fmt::format("The relative error of {} in {} cannot be given: {}.", quantity.name,
                                     joined(norms), reason));
  }
  return warnings;
}

std::vector<std::string> uncertainty_warnings(const std::vector<FieldErrors>& errors,
                                              const std::optional<std::string>& shortfall) {
  std::vector<std::string> figures;
  for (const FieldErrors& quantity : errors)
    for (const auto& [norm, error] : quantity.norms) {
      if (!error)
        continue;
      const double allowed = warning_margin * promised_uncertainty(norm);
      const std::string key = quantity.name + "." + name_of(norm);
      if (error->uncertainty > allowed * error->value)
        figures.push_back(key);
      else if (shortfall && error->relative && error->solution_uncertainty > allowed * error->solution_norm)
        figures.push_back(key + ".relative");
    }
  if (figures.empty())
    return {};
  const std::string reason = shortfall ? "the reference is not accurate enough, as " + *shortfall
                                       : "the error is near rounding, or varies too fast for the quadrature";
  return {fmt::format("The uncertainty is above 1% of the error in {}: {}.", joined(figures), reason)};
}

std::vector<std::string> kink_warnings(const problem::Problem& problem, const measure::Regularity& regularity,
                                       const problem::Ansatz& ansatz) {
  // Where a coefficient jumps, a kink that the transforms put there is meant.
  const bool has_kinked_activation = ansatz.graph && network::has_branches(*ansatz.graph);
  if (!regularity.flux_discontinuities.empty() && !has_kinked_activation)
    return {};
  if (problem::space_order(problem.residuals(), problem.variables()) < 2 && !problem.evolution)
    return {};
  for (const problem::Discontinuity& kink : measure::find_discontinuities(
           problem.coarse_mesh, ansatz, problem::all_components(problem.components()), 1,
           instants_to_sample(problem, ansatz).front()))
    if (!kink.on_face)
      return {fmt::format("The network's gradient jumps, as at {}: an activation such as ReLU has no second "
                          "derivative. The residual misses these kinks, so it says little about the error. "
                          "Train with a smooth activation, such as tanh.",
                          describe(kink.near.x[0], problem.dim()))};
  return {};
}

std::vector<std::string> other_solution_warnings(const forms::Formulation& formulation,
                                                 const ComputedSolution& computed,
                                                 const problem::Ansatz& ansatz, const NormError& error,
                                                 bool may_solve) {
  // Empirical. Nearer than this, in relative L2, Newton's method returns to the reference.
  constexpr double min_relative_error = 0.05;
  // Two computed solutions are one if they differ by less than this, plus so many times their estimated
  // error.
  constexpr double same_solution = 1e-3;
  constexpr double error_margin = 10;

  if (error.value < min_relative_error * error.solution_norm)
    return {};
  if (!may_solve)
    return {"The problem is nonlinear, and the network may be near another solution. None was sought."};

  const fem::FieldFunction network = as_function(ansatz);
  fem::Solution other;
  try {
    other = fem::solve_on(formulation, *computed.triangulation, computed.solution.degree,
                          {.start = network, .continuation = false});
  } catch (const ComputationError&) {
    return {};
  }
  const FieldDistance apart = compare_fields(formulation, other.fields, computed.solution.fields);
  if (apart.distance <= (same_solution + error_margin * computed.relative_l2_error()) * apart.size)
    return {};
  return {fmt::format("The problem has another solution: Newton's method finds it when started from the "
                      "network. In L2 the network's {} is about {:.3g} from it, and {:.3g} from the "
                      "reference. To compare with that solution, give a starting guess near it in [initial].",
                      formulation.fields()[0].name,
                      distance_of_first_field(formulation, network, other.fields), error.value)};
}

std::vector<std::string> trivial_solution_warnings(const std::vector<FieldErrors>& errors) {
  // Of the error.
  constexpr double zero = 1e-10;
  bool is_trivial = false;
  for (const FieldErrors& quantity : errors) {
    if (!quantity.is_field)
      continue;
    const auto error = quantity.norms.find(Norm::l2);
    if (error == quantity.norms.end() || !error->second ||
        error->second->solution_norm > zero * error->second->value)
      return {};
    is_trivial = is_trivial || error->second->value > error->second->uncertainty;
  }
  if (!is_trivial)
    return {};
  return {
      "The solution is zero, and the network is not. If it was trained to find an eigenfunction: eigenvalue "
      "problems are out of scope, and only the residuals say something of it."};
}

} // namespace pinncheck::reference
