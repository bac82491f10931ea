#include "reference/functional_figures.h"

#include "expression/calculus.h"
#include "measure/rounding.h"
#include "problem/time.h"
#include "reference/comparison.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Collective. `rows` take points without a time.
FunctionalEstimate estimate_of(const problem::Problem& problem, const problem::Functional& functional,
                               const measure::Seminorms& seminorms, measure::FunctionalInput input,
                               std::optional<double> time) {
  // Relative to the size. It covers the rounding in a sum over millions of points.
  constexpr double rounding = 1e-12;
  input.holes = seminorms.holes();
  input.hole_radius = seminorms.hole_radius();
  if (time)
    input.rows = [rows = input.rows, time](int cell, const mesh::MappedPoints& at) {
      return rows(cell, mesh::at_time(at, *time));
    };
  measure::Taken taken = measure::take_functional(problem, functional, input);
  if (!taken.is_finite)
    return Absence{"it is infinite, or NaN somewhere"};
  taken.error = quadrature_safety * taken.error + rounding * taken.size;
  return taken;
}

/// How far the rounding in an external network can move one of its functionals.
double rounding_of(const problem::Problem& problem, const problem::Functional& functional,
                   const problem::Ansatz& ansatz, std::optional<double> time) {
  const double rounding =
      measure::rounding_in(problem.coarse_mesh, ansatz, {ansatz.expression_of(functional)},
                           time ? std::optional(TimeSpan{*time, *time}) : std::nullopt)[0];
  if (rounding == 0 || functional.kind != problem::Functional::Kind::integral)
    return rounding;
  const measure::Support support(problem, functional);
  double extent = 0;
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(problem.coarse_mesh))
    for (const mesh::CellOrFace& part : support.within(cell))
      for (const double weight : mesh::mapped_quadrature(problem.coarse_mesh, part, gauss(2)).JxW)
        extent += weight;
  return rounding * extent;
}

} // namespace

std::vector<FunctionalEstimate> functionals_of(const problem::Problem& problem,
                                               const measure::Seminorms& seminorms,
                                               const problem::Ansatz& ansatz, std::optional<double> time,
                                               const std::vector<double>& parameters) {
  std::vector<FunctionalEstimate> estimates;
  for (const int m : seminorms.of_functionals()) {
    const problem::Functional& functional = problem.functionals[seminorms[m].functional.value()];
    const problem::Formula formula(ansatz, measure::with_size(ansatz.expression_of(functional), {}, 0));
    estimates.push_back(
        estimate_of(problem, functional, seminorms,
                    {.cells = parallel::locally_owned(mesh::all_coarse_cells(problem.coarse_mesh)),
                     .rows = [&](int, const mesh::MappedPoints& at) { return formula(at, parameters); },
                     .n_points = measure::usual_gauss_points(problem.dim()) + 1},
                    time));
    if (estimates.back())
      estimates.back()->error += rounding_of(problem, functional, ansatz, time);
  }
  return estimates;
}

std::vector<FunctionalEstimate> functionals_of(const problem::Problem& problem,
                                               const measure::Seminorms& seminorms,
                                               const fem::PiecewisePolynomial& fields, int degree,
                                               const std::vector<double>& amplitudes,
                                               std::optional<double> time) {
  std::vector<FunctionalEstimate> estimates;
  for (const int m : seminorms.of_functionals()) {
    if (const std::optional<std::string>& absence = seminorms[m].absence) {
      estimates.emplace_back(Absence{*absence});
      continue;
    }
    const problem::Functional& functional = problem.functionals[seminorms[m].functional.value()];
    const Tape tape(measure::with_size(problem::with_rate_components(functional.expression, problem),
                                       amplitudes, mesh::diameter(problem.coarse_mesh.input)));
    estimates.push_back(estimate_of(problem, functional, seminorms,
                                    {.cells = fields.active_cells,
                                     .rows =
                                         [&](int cell, const mesh::MappedPoints& at) {
                                           return problem::evaluate(tape, at,
                                                                    fields.on(cell, at, seminorms[m].order));
                                         },
                                     .n_points = degree + 2},
                                    time));
  }
  return estimates;
}

FunctionalEstimate with_uncertainty(FunctionalEstimate estimate, double uncertainty) {
  // Relative to its size. A figure that moves by more from one reference to the next may not exist at all.
  constexpr double max_uncertainty = 0.25;
  if (!estimate)
    return estimate;
  estimate->error += uncertainty;
  if (!(estimate->error <= max_uncertainty * estimate->size + underflow_floor))
    return Absence{"it does not settle under refinement"};
  return estimate;
}

std::vector<FunctionalEstimate> functionals_of_exact(std::vector<FunctionalEstimate> estimates,
                                                     double relative_defect) {
  for (FunctionalEstimate& estimate : estimates)
    if (estimate)
      estimate->error += relative_defect * estimate->size;
  return estimates;
}

// A derivative on the boundary converges more slowly than the fields do in L2, so it gets a digit less.
double allowed_uncertainty(const FunctionalEstimate& reference, double tolerance) {
  constexpr double one_digit = 10;
  return reference ? tolerance * std::max(one_digit * std::abs(reference->value), reference->size) : HUGE_VAL;
}

double allowed_uncertainty(const FunctionalEstimate& reference, const FunctionalEstimate& network) {
  // Relative to the size. An error may vanish by symmetry, and no reference would give that to 1%.
  constexpr double least_uncertainty = 1e-6;
  if (!reference || !network)
    return HUGE_VAL;
  // Its value is wanted too, however far off the network is.
  const double scale = std::min(std::abs(network->value - reference->value), reference->size);
  return std::max(reference_fraction * promised_uncertainty(Norm::l2) * scale,
                  least_uncertainty * reference->size);
}

std::vector<FunctionalValue> functional_values(const problem::Problem& problem,
                                               const std::vector<FunctionalEstimate>& reference,
                                               const std::vector<FunctionalEstimate>& network) {
  std::vector<FunctionalValue> values;
  for (int k = 0; k < count(reference); ++k) {
    const problem::Functional& functional = problem.functionals[k];
    if (network.empty() && functional.own_expression)
      continue;
    FunctionalValue& value = values.emplace_back(FunctionalValue{functional.name});
    const auto take = [&](const FunctionalEstimate& estimate) -> Expected<double> {
      if (!estimate)
        return Absence{estimate.reason()};
      value.uncertainty += estimate->error;
      return estimate->value;
    };
    value.reference = take(reference[k]);
    if (reference[k] && (functional.kind == problem::Functional::Kind::max ||
                         functional.kind == problem::Functional::Kind::min))
      value.at = coordinates_of(reference[k]->at, problem.dim());
    if (network.empty())
      continue;
    value.network = take(network[k]);
    if (value.reference && value.network)
      value.error = *value.network - *value.reference;
    else
      value.error = value.reference ? value.network : value.reference;
  }
  return values;
}

std::vector<std::string> functional_warnings(const std::vector<FunctionalValue>& values, bool has_network) {
  std::vector<std::string> warnings;
  for (const FunctionalValue& value : values) {
    if (!value.reference)
      warnings.push_back(
          fmt::format("The reference has no value for {}: {}.", value.name, value.reference.reason()));
    if (has_network && !value.network)
      warnings.push_back(
          fmt::format("The network has no value for {}: {}.", value.name, value.network.reason()));
    if (value.error &&
        value.uncertainty > warning_margin * promised_uncertainty(Norm::l2) * std::abs(*value.error))
      warnings.push_back(fmt::format("The uncertainty of {} is above 1% of its error.", value.name));
  }
  return warnings;
}

} // namespace pinncheck::reference
