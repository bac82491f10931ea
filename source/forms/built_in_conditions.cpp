#include "forms/built_in_conditions.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::forms {
namespace {

/// A quantity below this fraction of its scale vanishes by construction. Training leaves more, and constants
/// in single precision leave less.
constexpr double vanishes_by_construction = 1e-6;
/// Empirical. A flux through a face below this fraction of that in the domain meets the implied condition, so
/// nothing is missing there.
constexpr double negligible_flux = 1e-4;
/// Gauss points along each axis of a face. Only orders of magnitude are compared, so few will do.
constexpr int n_face_points = 3;

/// Root mean squares of one component over some points.
struct RootMeanSquares {
  double value = 0;
  double gradient = 0;
  /// On a face, the gradient's part along it.
  double tangential_gradient = 0;
  double flux = 0;
  /// The change in the value when the weights are perturbed.
  double sensitivity = 0;
};

/// The network with other biases in its hidden layers.
problem::Ansatz with_perturbed_biases(problem::Ansatz ansatz) {
  // A narrower layer may be a transform of up to three coordinates, which must stay.
  constexpr int min_hidden_width = 4;
  // Enough to move an activation clearly, and too little to saturate it.
  constexpr double perturbation = 0.1;
  if (!ansatz.graph)
    return ansatz;
  network::Graph graph = *ansatz.graph;
  for (network::Step& step : graph.steps)
    if (step.kind == network::Step::Kind::dense && step.width >= min_hidden_width)
      for (int k = 0; k < count(step.bias); ++k)
        step.bias[k] += perturbation * std::sin(1 + k);
  ansatz.graph = std::make_shared<const network::Graph>(std::move(graph));
  return ansatz;
}

/// Measures one component of a network.
class ComponentSampler {
public:
  /// `flux` is the component's flux vector, or its normal flux alone.
  ComponentSampler(const problem::Ansatz& ansatz, const problem::Ansatz& perturbed, int component,
                   const Exprs& flux)
      : jet_(ansatz, with_partials({field(component)}, ansatz.dim, 1)),
        squared_flux_(ansatz, {dot(flux, flux)}), perturbed_value_(perturbed, {field(component)}) {}

  [[nodiscard]] RootMeanSquares over(const std::vector<mesh::MappedPoints>& point_sets) const {
    RootMeanSquares sums;
    int n_points = 0;
    for (const mesh::MappedPoints& points : point_sets) {
      const Table jet = jet_(points);
      const Table squared_flux = squared_flux_(points);
      const Table perturbed_value = perturbed_value_(points);
      for (int q = 0; q < points.size(); ++q) {
        Point gradient;
        for (int axis = 0; axis < points.dim; ++axis)
          gradient[axis] = jet[1 + axis][q];
        const Point tangential = points.normal.empty() ? gradient : cross(points.normal[q], gradient);
        sums.value += jet[0][q] * jet[0][q];
        sums.gradient += dot(gradient, gradient);
        sums.tangential_gradient += dot(tangential, tangential);
        sums.flux += squared_flux[0][q];
        sums.sensitivity += std::pow(perturbed_value[0][q] - jet[0][q], 2);
      }
      n_points += points.size();
    }
    for (double* sum :
         {&sums.value, &sums.gradient, &sums.tangential_gradient, &sums.flux, &sums.sensitivity})
      *sum = std::sqrt(*sum / n_points);
    return sums;
  }

private:
  problem::Formula jet_;
  problem::Formula squared_flux_;
  problem::Formula perturbed_value_;
};

bool has_fixed_value(const RootMeanSquares& on_face, const RootMeanSquares& in_domain, int dim) {
  if (on_face.sensitivity < vanishes_by_construction * in_domain.sensitivity)
    return true;
  // On the end of an interval every function is constant, so only a value of zero is telling.
  if (dim == 1)
    return on_face.value <= vanishes_by_construction * in_domain.value;
  return on_face.tangential_gradient <= vanishes_by_construction * on_face.gradient;
}

/// For each condition set on which zero flux is implied: the part of each component's flux that this is for.
std::map<int, Exprs> implied_zero_fluxes(const Boundary& boundary) {
  std::map<int, Exprs> fluxes;
  for (int set = 0; set < count(boundary.condition_sets); ++set)
    for (const auto& [condition, residuals] : boundary.condition_sets[set].measured)
      if (boundary.conditions[condition].source.text == zero_flux)
        fluxes.emplace(set, residuals);
  return fluxes;
}

/// The faces of the input mesh on which a condition on one component looks built in.
std::set<int> faces_with_built_in_value(const Formulation& formulation, const problem::Ansatz& ansatz,
                                        const problem::Ansatz& perturbed, int component) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const RootMeanSquares in_domain =
      ComponentSampler(ansatz, perturbed, component, formulation.form.flux[component])
          .over(problem::sample_points(formulation.problem, mesh::all_coarse_cells(coarse_mesh)));
  std::set<int> faces;
  for (const auto& [set, fluxes] : implied_zero_fluxes(formulation.boundary)) {
    const ComponentSampler sampler(ansatz, perturbed, component, {fluxes[component]});
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh)) {
      if (formulation.boundary.set_of(coarse_mesh, face) != set)
        continue;
      std::vector<mesh::MappedPoints> points{
          mesh::mapped_quadrature(coarse_mesh, face, gauss(n_face_points))};
      // At the start, an initial condition may be what is built in.
      if (formulation.problem.evolution)
        points = problem::at_time(points, formulation.problem.evolution->span.at(0.5));
      const RootMeanSquares on_face = sampler.over(points);
      if (on_face.flux > negligible_flux * in_domain.flux &&
          has_fixed_value(on_face, in_domain, formulation.dim()))
        faces.insert(mesh::input_face_of(coarse_mesh, face));
    }
  }
  return faces;
}

} // namespace

problem::Ansatz checked_ansatz(const Formulation& formulation, const network::Network& network) {
  if (formulation.obstacle && !formulation.obstacle->has_strong_form)
    throw InputError(formulation.obstacle->reason);
  problem::Ansatz ansatz = problem::network_ansatz(formulation.problem, network);
  if (implied_zero_fluxes(formulation.boundary).empty())
    return ansatz;
  const problem::Ansatz perturbed = with_perturbed_biases(ansatz);
  for (int c = 0; c < formulation.components(); ++c) {
    // A plain formula was not trained, so no condition can be missing from its loss.
    if (formulation.form.is_multiplier(c) || !ansatz.components[c].has(uses::output))
      continue;
    const std::set<int> faces = faces_with_built_in_value(formulation, ansatz, perturbed, c);
    if (!faces.empty())
      throw InputError(fmt::format(
          "{0}: no condition on {1} is given on {2}, which means zero flux. But the flux of {3} is not zero "
          "there, and its {1} is fixed, as if a condition were built into it. Add that condition in a "
          "[[boundary]] table, as in conditions = [\"{1} = 0\"], although the loss has no term for it. If "
          "the flux is meant to be zero, write that condition.",
          formulation.problem.file.path.string(), component_name(c, formulation.fields()),
          problem::describe_faces({faces.begin(), faces.end()}, formulation.coarse_mesh().input),
          ansatz.name));
  }
  return ansatz;
}

} // namespace pinncheck::forms
