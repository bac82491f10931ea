#include "reference/approximation.h"

#include "expression/calculus.h"
#include "fem/solution.h"
#include "measure/integrate.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>
#include <utility>

namespace pinncheck::reference {
namespace {

/// Of a mean, relative to the mean magnitude. A large constant must not hide a small error of the network.
constexpr double mean_tolerance = 1e-11;

/// The same with time, where it is found at each of some hundred instants.
constexpr double mean_tolerance_with_time = 1e-8;

/// Collective. The mean of a component over the domain, and an estimate of its error.
measure::Integral mean_of(const problem::Problem& problem, const problem::Ansatz& ansatz, int component,
                          std::optional<double> time = {}) {
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  const auto integrand_of = [&](const Exprs& rows) -> measure::Integrand {
    return [&, formula = problem::Formula(ansatz, rows)](int, const mesh::MappedPoints& at) {
      return time ? formula(mesh::at_time(at, *time)) : formula(at);
    };
  };
  std::vector<measure::Piece> pieces =
      measure::pieces_of(coarse_mesh, parallel::locally_owned(mesh::all_coarse_cells(coarse_mesh)),
                         time ? measure::Sampling::at_many_times : measure::Sampling::once);
  const double magnitude =
      measure::integrate(coarse_mesh, pieces, integrand_of({call(Op::abs, field(component))}),
                         {.points = 2, .tolerance = 1, .floors = {0}})[0]
          .value;
  measure::IntegrationOptions options{.points = measure::usual_gauss_points(problem.dim()) + 2,
                                      .tolerance = mean_tolerance};
  if (time)
    options = {.points = measure::usual_gauss_points(problem.dim()),
               .tolerance = mean_tolerance_with_time,
               .extra_evaluations = 0};
  options.floors = {options.tolerance * magnitude, 0};
  const std::vector<measure::Integral> integrals =
      measure::integrate(coarse_mesh, pieces, integrand_of({field(component), 1.0}), options);
  const double volume = integrals[1].value;
  return {.value = integrals[0].value / volume, .error = integrals[0].error / volume};
}

void subtract_mean(const forms::Formulation& formulation, int component, Expr mean, problem::Ansatz& ansatz) {
  const problem::Problem& problem = formulation.problem;
  for (const auto& [stress, formula] : formulation.form.eliminated)
    ansatz.components[stress] =
        ansatz.components[stress] - mean * derivative(expanded(formula), field(component));
  ansatz.components[component] = ansatz.components[component] - mean;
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

} // namespace

std::map<int, Point> find_jumps(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                const problem::Ansatz& ansatz, int order) {
  std::map<int, Point> points;
  for (const std::optional<double>& time : instants_to_sample(formulation.problem, ansatz))
    for (int f = 0; f < count(formulation.fields()); ++f)
      for (const problem::Discontinuity& jump : measure::find_discontinuities(
               formulation.coarse_mesh(), ansatz, formulation.problem.quantities[f].entries, order, time))
        if (seminorms.sees(jump.near) && seminorms.sees(jump.far))
          points.try_emplace(f, jump.near.x[0]);
  return points;
}

std::optional<std::string> Approximation::absence(const measure::Seminorm& seminorm) const {
  // The normal part of an exact curl-curl field jumps between materials, and it has a curl all the same.
  if (seminorm.kind == measure::SeminormKind::curl && !ansatz.graph)
    return std::nullopt;
  if (seminorm.kind == measure::SeminormKind::gradient && ansatz.graph)
    return std::nullopt;
  const std::string subject = ansatz.graph ? "the network" : "the solution";
  // A norm of the user's own may hold any field.
  const auto jump = seminorm.own_norm ? jumps.begin() : jumps.find(seminorm.quantity);
  const auto kink = seminorm.own_norm ? kinks.begin() : kinks.find(seminorm.quantity);
  if (seminorm.order >= 1 && jump != jumps.end())
    return fmt::format("{} jumps at {}", subject, describe(jump->second, ansatz.dim));
  if (seminorm.order >= 2 && kink != kinks.end())
    return fmt::format("{} has a kink at {}", subject, describe(kink->second, ansatz.dim));
  return std::nullopt;
}

void Approximation::mark_broken_norms(std::vector<FieldErrors>& errors) const {
  for (const auto& [field, x] : jumps)
    for (auto& [norm, error] : errors[field].norms)
      if (error && (norm == Norm::h1_semi || norm == Norm::h1))
        errors[field].broken_norms[norm] =
            std::exchange(error, Absence{fmt::format("the network jumps at {}. The broken norms are given "
                                                     "instead, which take its gradient piece by piece",
                                                     describe(x, ansatz.dim))});
}

Approximation make_approximation(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                 const problem::Ansatz& ansatz, const std::vector<double>& times) {
  Approximation approximation{.original = ansatz, .ansatz = ansatz};
  const std::vector<int> components = fem::mean_free_components(formulation);
  for (int k = 0; k < count(components); ++k) {
    Expr mean(Symbol{Symbol::Kind::parameter, k});
    if (!formulation.problem.evolution) {
      const measure::Integral found = mean_of(formulation.problem, ansatz, components[k]);
      mean = found.value;
      approximation.mean_error += found.error;
    }
    subtract_mean(formulation, components[k], mean, approximation.ansatz);
  }
  const problem::Ansatz& searched = formulation.problem.evolution ? ansatz : approximation.ansatz;
  approximation.jumps = find_jumps(formulation, seminorms, searched, 0);
  approximation.kinks = find_jumps(formulation, seminorms, searched, 1);
  if (!formulation.problem.evolution)
    approximation.functionals = {functionals_of(formulation.problem, seminorms, approximation.ansatz)};
  else if (!seminorms.of_functionals().empty())
    for (const double time : times)
      approximation.functionals.push_back(functionals_of(formulation.problem, seminorms, approximation.ansatz,
                                                         time,
                                                         means_at(formulation, approximation, time).values));
  return approximation;
}

Means means_at(const forms::Formulation& formulation, const Approximation& approximation, double time) {
  Means means;
  for (const int component : fem::mean_free_components(formulation)) {
    const measure::Integral mean = mean_of(formulation.problem, approximation.original, component, time);
    means.values.push_back(mean.value);
    means.error += mean.error;
  }
  return means;
}

std::vector<std::optional<double>> instants_to_sample(const problem::Problem& problem,
                                                      const problem::Ansatz& ansatz) {
  if (!problem.evolution)
    return {std::nullopt};
  const std::vector<double> times = problem::sample_times(ansatz.formulas(), problem.evolution->span);
  return {times.begin(), times.end()};
}

fem::FieldFunction as_function(const problem::Ansatz& ansatz, int max_order) {
  const Exprs fields = problem::all_components(count(ansatz.components));
  std::vector<problem::Formula> by_order;
  for (int order = 0; order <= max_order; ++order)
    by_order.emplace_back(ansatz, with_partials(fields, ansatz.dim, order));
  return [by_order](const mesh::MappedPoints& at, int order) {
    return Jets{at.dim, order, by_order.at(order)(at)};
  };
}

void check_finite(const problem::Problem& problem, const problem::Ansatz& ansatz) {
  const problem::Formula formula(ansatz, problem::all_components(problem.components()));
  const std::vector<mesh::MappedPoints> samples =
      problem::sample_points(problem, mesh::all_coarse_cells(problem.coarse_mesh));
  parallel::for_each(count(samples), [&](int k) {
    const mesh::MappedPoints& at = samples[k];
    const Table values = formula(at);
    for (int component = 0; component < values.rows(); ++component)
      for (int q = 0; q < at.size(); ++q)
        // The Python package's monitor tells a diverged training by the first words of this message.
        if (!std::isfinite(values[component][q]))
          throw InputError(fmt::format("{}: the network gives NaN or infinity at {}. Check that it was "
                                       "trained on this domain, and the inputs and outputs under [network].",
                                       ansatz.name, problem.describe(at, q)));
  });
}

} // namespace pinncheck::reference
