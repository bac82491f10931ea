#include "reference/approximation.h"

#include "expression/calculus.h"
#include "fem/solution.h"
#include "measure/integrate.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Of a mean, relative to the mean magnitude. A large constant must not hide a small error of the network.
constexpr double mean_tolerance = 1e-11;

measure::Integrand integrand_of(const problem::Ansatz& ansatz, const Exprs& rows) {
  return
      [formula = problem::Formula(ansatz, rows)](int, const mesh::MappedPoints& at) { return formula(at); };
}

/// Collective.
void remove_mean(const problem::Problem& problem, int component, Approximation& approximation) {
  problem::Ansatz& ansatz = approximation.ansatz;
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  std::vector<measure::Piece> pieces =
      measure::pieces_of(problem.coarse_mesh, parallel::locally_owned(mesh::all_coarse_cells(coarse_mesh)));
  const double magnitude =
      measure::integrate(coarse_mesh, pieces, integrand_of(ansatz, {call(Op::abs, field(component))}),
                         {.points = 2, .tolerance = 1, .floors = {0}})[0]
          .value;
  const std::vector<measure::Integral> integrals =
      measure::integrate(coarse_mesh, pieces, integrand_of(ansatz, {field(component), 1.0}),
                         {.points = measure::usual_gauss_points(problem.dim()) + 2,
                          .tolerance = mean_tolerance,
                          .floors = {mean_tolerance * magnitude, 0}});
  const double volume = integrals[1].value;
  const double mean = integrals[0].value / volume;
  ansatz.components[component] = ansatz.components[component] - mean;
  approximation.mean_error += integrals[0].error / volume;
  // A stress that the network gives as an output of its own holds the same constant.
  for (const problem::Quantity& quantity : problem.quantities) {
    const auto direct = ansatz.direct_quantities.find(quantity.name);
    if (direct == ansatz.direct_quantities.end())
      continue;
    for (int k = 0; k < count(quantity.entries); ++k)
      direct->second[k] =
          direct->second[k] - mean * derivative(expanded(quantity.entries[k]), field(component));
  }
}

/// By field: the first point in the window where its derivatives of this order jump.
std::map<int, Point> find_jumps(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                const problem::Ansatz& ansatz, int order) {
  std::map<int, Point> points;
  for (int f = 0; f < count(formulation.fields()); ++f)
    for (const problem::Discontinuity& jump : measure::find_discontinuities(
             formulation.coarse_mesh(), ansatz, formulation.problem.quantities[f].entries, order))
      if (seminorms.sees(jump.near) && seminorms.sees(jump.far))
        points.try_emplace(f, jump.near.x[0]);
  return points;
}

} // namespace

std::optional<std::string> Approximation::absence(const measure::Seminorm& seminorm) const {
  // The normal part of an exact curl-curl field jumps between materials, and it has a curl all the same.
  if (seminorm.kind == measure::SeminormKind::curl && !ansatz.graph)
    return std::nullopt;
  const std::string subject = ansatz.graph ? "the network" : "the solution";
  if (seminorm.order >= 1 && jumps.contains(seminorm.quantity))
    return fmt::format("{} jumps at {}", subject, describe(jumps.at(seminorm.quantity), ansatz.dim));
  if (seminorm.order >= 2 && kinks.contains(seminorm.quantity))
    return fmt::format("{} has a kink at {}", subject, describe(kinks.at(seminorm.quantity), ansatz.dim));
  return std::nullopt;
}

Approximation make_approximation(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                 const problem::Ansatz& ansatz) {
  Approximation approximation{.original = ansatz, .ansatz = ansatz};
  for (const int component : fem::mean_free_components(formulation))
    remove_mean(formulation.problem, component, approximation);
  approximation.jumps = find_jumps(formulation, seminorms, approximation.ansatz, 0);
  approximation.kinks = find_jumps(formulation, seminorms, approximation.ansatz, 1);
  return approximation;
}

fem::FieldFunction as_function(const problem::Ansatz& ansatz) {
  const Exprs fields = problem::all_components(count(ansatz.components));
  const std::array by_order{problem::Formula(ansatz, fields),
                            problem::Formula(ansatz, with_partials(fields, ansatz.dim, 1))};
  return [by_order](const mesh::MappedPoints& at, int order) {
    return Jets{at.dim, order, by_order.at(order)(at)};
  };
}

void check_finite(const problem::Problem& problem, const problem::Ansatz& ansatz) {
  const problem::Formula formula(ansatz, problem::all_components(problem.components()));
  for (const mesh::MappedPoints& at :
       problem::sample_points(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh))) {
    const Table values = formula(at);
    for (int component = 0; component < values.rows(); ++component)
      for (int q = 0; q < at.size(); ++q)
        if (!std::isfinite(values[component][q]))
          throw InputError(fmt::format("{}: the network gives NaN or infinity at {}. Check that it was "
                                       "trained on this domain, and the inputs and outputs under [network].",
                                       ansatz.name, describe(at.x[q], at.dim)));
  }
}

} // namespace pinncheck::reference
