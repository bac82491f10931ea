#include "forms/built_in_conditions.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// Training leaves a misfit above this fraction of a quantity's size; constants in single precision leave
/// less.
constexpr double by_construction = 1e-6;
/// Below this fraction of the flux in the domain, that through a face counts as zero.
constexpr double no_flux = 1e-4;

/// The root mean squares of one component over some points.
struct Sizes {
  double value = 0;
  double gradient = 0;
  /// On a face, the gradient's part along it.
  double tangential = 0;
  /// On a face the normal flux, and in the domain the whole.
  double flux = 0;
  /// How much the value changes with the weights.
  double response = 0;
};

/// The network with other biases in its hidden layers. A narrow layer may be part of a transform, and stays.
problem::Ansatz with_other_weights(problem::Ansatz ansatz) {
  constexpr int narrowest_hidden_layer = 4;
  if (!ansatz.graph)
    return ansatz;
  network::Graph graph = *ansatz.graph;
  for (network::Step& step : graph.steps)
    if (step.kind == network::Step::Kind::dense && step.width >= narrowest_hidden_layer)
      for (int k = 0; k < count(step.bias); ++k)
        step.bias[k] += 0.1 * std::sin(1 + k);
  ansatz.graph = std::make_shared<const network::Graph>(std::move(graph));
  return ansatz;
}

class ComponentProbe {
public:
  ComponentProbe(const problem::Ansatz& ansatz, const problem::Ansatz& other, int component,
                 const Exprs& flux)
      : jet_(ansatz, with_partials({field(component)}, ansatz.dim, 1)), flux_(ansatz, {dot(flux, flux)}),
        other_value_(other, {field(component)}) {}

  [[nodiscard]] Sizes over(const std::vector<mesh::MappedPoints>& samples) const {
    Sizes sums;
    int points = 0;
    for (const mesh::MappedPoints& at : samples) {
      const Table jet = jet_(at);
      const Table flux = flux_(at);
      const Table other_value = other_value_(at);
      for (int q = 0; q < at.size(); ++q) {
        Point gradient;
        for (int axis = 0; axis < at.dim; ++axis)
          gradient[axis] = jet[1 + axis][q];
        const Point along = at.normal.empty() ? gradient : cross(at.normal[q], gradient);
        sums.value += jet[0][q] * jet[0][q];
        sums.gradient += dot(gradient, gradient);
        sums.tangential += dot(along, along);
        sums.flux += flux[0][q];
        sums.response += std::pow(other_value[0][q] - jet[0][q], 2);
      }
      points += at.size();
    }
    const auto root = [&](double sum) { return std::sqrt(sum / points); };
    return {root(sums.value), root(sums.gradient), root(sums.tangential), root(sums.flux),
            root(sums.response)};
  }

private:
  problem::Formula jet_;
  problem::Formula flux_;
  problem::Formula other_value_;
};

bool is_fixed(const Sizes& face, const Sizes& domain, int dim) {
  if (face.response < by_construction * domain.response)
    return true;
  // On the end of an interval every function is constant, so only a value of zero is telling.
  if (dim == 1)
    return face.value <= by_construction * domain.value;
  return face.tangential <= by_construction * face.gradient;
}

/// The part of each component's flux that no condition gives; none if they give all.
Exprs open_flux(const Boundary& boundary, const BoundaryConditions& rule) {
  for (const auto& [condition, residual] : rule.measured)
    if (boundary.conditions[condition].source.text == zero_flux)
      return residual;
  return {};
}

[[noreturn]] void ask_for_condition(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                    int component, const std::vector<mesh::Subface>& sides) {
  std::vector<int> faces;
  for (const mesh::Subface& side : sides)
    faces.push_back(mesh::input_face_of(problem.coarse_mesh, side));
  std::sort(faces.begin(), faces.end());
  faces.erase(std::unique(faces.begin(), faces.end()), faces.end());
  throw InputError(fmt::format("{0}: no condition on {1} is given on {2}, which means zero flux. But the "
                               "flux of {3} is not zero there, "
                               "and its {1} is fixed, as if a condition were built into it. Add that "
                               "condition in a [[boundary]] table, "
                               "as in conditions = [\"{1} = 0\"], although the loss has no term for it. If "
                               "the flux is meant to be zero, "
                               "write that condition.",
                               problem.file.path.string(), component_name(component, problem.fields()),
                               problem::describe_faces(faces, problem.coarse_mesh.input), ansatz.name));
}

/// The sides of a rule on which one component looks built in.
std::vector<mesh::Subface> fixed_sides(const Formulation& formulation, int rule, const ComponentProbe& probe,
                                       const Sizes& in_domain) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<mesh::Subface> fixed;
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh)) {
    if (formulation.boundary.set_of(coarse_mesh, side) != rule)
      continue;
    const Sizes on_side = probe.over({mesh::mapped_quadrature(coarse_mesh, side, gauss(3))});
    if (on_side.flux > no_flux * in_domain.flux && is_fixed(on_side, in_domain, formulation.dim()))
      fixed.push_back(side);
  }
  return fixed;
}

} // namespace

void check_built_in_conditions(const Formulation& formulation, const problem::Ansatz& ansatz) {
  const std::vector<BoundaryConditions>& rules = formulation.boundary.condition_sets;
  const auto is_open = [&](const BoundaryConditions& rule) {
    return !open_flux(formulation.boundary, rule).empty();
  };
  if (std::none_of(rules.begin(), rules.end(), is_open))
    return;
  const problem::Ansatz other = with_other_weights(ansatz);
  const std::vector<mesh::MappedPoints> points =
      problem::sample_points(formulation.coarse_mesh(), mesh::all_coarse_cells(formulation.coarse_mesh()));
  for (int c = 0; c < formulation.components(); ++c) {
    if (formulation.form.roles[c] == Role::multiplier)
      continue;
    const Sizes in_domain = ComponentProbe(ansatz, other, c, formulation.form.flux[c]).over(points);
    std::vector<mesh::Subface> fixed;
    for (int rule = 0; rule < count(rules); ++rule)
      if (const Exprs flux = open_flux(formulation.boundary, rules[rule]); !flux.empty())
        append(fixed, fixed_sides(formulation, rule, ComponentProbe(ansatz, other, c, {flux[c]}), in_domain));
    if (!fixed.empty())
      ask_for_condition(formulation.problem, ansatz, c, fixed);
  }
}

problem::Ansatz checked_ansatz(const Formulation& formulation, const network::Network& network) {
  problem::Ansatz ansatz = problem::network_ansatz(formulation.problem, network);
  check_built_in_conditions(formulation, ansatz);
  return ansatz;
}

} // namespace pinncheck::forms
