// Freeze the coefficients of one component's equation -div(A grad u) + dot(b, grad u) + c u = f at a point of
// the boundary with the outward normal n. At the depth s it has the solution exp(-k s), where
//
//   a k^2 - dot(b, n) k - c = 0,   with a = dot(n, A n).
//
// So 1 / k is the width of a layer: a / dot(b, n) at an outflow, and sqrt(a / c) under a reaction. The data
// vary along the boundary, over the domain's diameter L at most. With the tangent t, that adds
// |dot(b, t)| / L + dot(t, A t) / L^2 to c, and gives the layers along a wall and those of an anisotropic A.
//
// This only shapes the first mesh. A layer that it misses is found by the adaptive loop, at a higher cost.

#include "forms/boundary_layers.h"

#include "expression/calculus.h"
#include "mesh/layers.h"
#include "problem/pointwise.h"
#include "problem/time.h"

#include <algorithm>

namespace pinncheck::forms {
namespace {

/// In widths of the layer. Cells that are thinner than the first resolve it after a few halvings. Once layers
/// of cells are made, the thinnest is below the second, where degree 4 follows the exponential to 0.1%.
constexpr double resolvable_thickness = 20;
constexpr double final_thickness = 2;

/// The k of the formula above.
Expr decay_rate(const DivergenceForm& form, int component, double diameter) {
  const Exprs normal = normal_vector(2);
  const Exprs tangent = plane_tangent();
  const Exprs& flux = form.flux[component];
  Expr across;
  Expr along;
  Expr outflow;
  Expr drift;
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) {
      const Expr diffusion = derivative(flux[i], field(component, {j}));
      across = across + normal[i] * diffusion * normal[j];
      along = along + tangent[i] * diffusion * tangent[j];
    }
    const Expr velocity =
        derivative(form.source[component], field(component, {i})) - derivative(flux[i], field(component));
    // A velocity that depends on the solution is not known yet.
    if (!velocity.has(uses::field)) {
      outflow = outflow + velocity * normal[i];
      drift = drift + velocity * tangent[i];
    }
  }
  // A negative reaction gives waves, and no layer. Of a nonlinear one, only the size is known.
  const Expr reaction = derivative(form.source[component], field(component));
  const Expr damping =
      reaction.has(uses::field) ? call(Op::abs, reaction) : Expr::make(Op::max, {reaction, 0.0});
  const Expr c = damping + call(Op::abs, drift) / diameter + along / (diameter * diameter);
  return problem::at_generic_state((outflow + call(Op::sqrt, outflow * outflow + 4 * across * c)) /
                                   (2 * across));
}

/// That of the cell at a face of the boundary, in widths of the thinnest layer there.
double relative_thickness(const Tape& decay_rates, const mesh::CoarseMesh& coarse_mesh,
                          const mesh::Subface& face) {
  const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, face, gauss(2));
  const Table rates = problem::evaluate(decay_rates, points);
  double largest = 0;
  for (int row = 0; row < rates.rows(); ++row)
    for (int q = 0; q < points.size(); ++q)
      if (std::isfinite(rates[row][q]))
        largest = std::max(largest, rates[row][q] / length(points.coordinate_gradient(face.face.axis(), q)));
  return largest;
}

/// With the coefficient a_j of the normal derivative of order j, exp(-k s) solves an equation of order four
/// only if |k| is at most twice the largest |a_j / a_4|^(1 / (4 - j)): Fujiwara's bound on the roots of a
/// polynomial.
Exprs decay_rates_of_order_four(const DivergenceForm& form) {
  Exprs rates;
  for (int c = 0; c < form.components(); ++c)
    for (int j = 0; j < 4 && form.orders[c] == 4; ++j) {
      const auto coefficient = [&](int order) {
        return by_directional_derivative(form.strong[c], c, order, normal_vector(form.dim()));
      };
      const Expr ratio = (j == 0 ? derivative(form.strong[c], field(c)) : coefficient(j)) / coefficient(4);
      // The advection of vorticity depends on the solution, which is not known yet.
      if (form.dim() == 1 || !ratio.has(uses::field_derivative))
        rates.push_back(problem::at_generic_state(power(call(Op::abs, ratio), 1.0 / (4 - j))));
    }
  return rates;
}

/// Whether a face is clamped, and its cell is more than so many widths thick. Under other conditions, a layer
/// changes the solution by the square of its width or less.
bool is_clamped_and_thick(double n_widths, const Tape& rates, const Formulation& formulation,
                          const mesh::Subface& face) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const Boundary& boundary = formulation.boundary;
  const auto is_clamped = [](const HigherOrderConditions& given) { return given.is_held() && given.slope; };
  return std::ranges::any_of(boundary.condition_sets[boundary.set_of(coarse_mesh, face)].higher_order,
                             is_clamped) &&
         relative_thickness(rates, coarse_mesh, face) > n_widths;
}

Tape rates_at_start(const Formulation& formulation) {
  const std::optional<problem::Evolution>& evolution = formulation.problem.evolution;
  return Tape(
      problem::at_time(decay_rates_of_order_four(formulation.form), evolution ? evolution->span.start : 0));
}

bool can_have_layers_of_cells(const Formulation& formulation) {
  return formulation.dim() == 2 && !formulation.obstacle && !formulation.problem.evolution &&
         formulation.form.curl_components.empty() && formulation.form.axes.empty() &&
         !formulation.problem.file.discretization.keeps_mesh;
}

} // namespace

std::vector<bool> hides_layer_of_beam(const Formulation& formulation,
                                      const std::vector<mesh::Subcell>& cells) {
  constexpr double max_thickness = 2 * final_thickness;
  const Tape rates = rates_at_start(formulation);
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<bool> hides;
  for (const mesh::Subcell& cell : cells)
    hides.push_back(
        std::ranges::any_of(mesh::boundary_faces(coarse_mesh, cell), [&](const mesh::Subface& face) {
          // Small cells cost a problem with time far more.
          return formulation.problem.evolution ? is_clamped_and_thick(max_thickness, rates, formulation, face)
                                               : relative_thickness(rates, coarse_mesh, face) > max_thickness;
        }));
  return hides;
}

std::vector<std::string> hidden_layer_warnings(const Formulation& formulation) {
  if (formulation.dim() == 1 || formulation.form.highest_order() < 4 || can_have_layers_of_cells(formulation))
    return {};
  const Tape rates = rates_at_start(formulation);
  for (const mesh::Subface& face : mesh::boundary_faces(formulation.coarse_mesh()))
    if (is_clamped_and_thick(resolvable_thickness, rates, formulation, face))
      return {"The term of order four is so small that it makes a boundary layer far thinner than the cells. "
              "The reference may miss that layer, and is then off by about its width times the slope, "
              "whatever the uncertainty says. Give a mesh with thin cells along the clamped boundary."};
  return {};
}

std::optional<Formulation> with_boundary_layers(const Formulation& formulation) {
  if (!can_have_layers_of_cells(formulation))
    return std::nullopt;
  const mesh::CoarseMesh& original = formulation.coarse_mesh();
  Exprs rates = decay_rates_of_order_four(formulation.form);
  for (int component = 0; component < formulation.components(); ++component)
    if (formulation.form.orders[component] == 2)
      rates.push_back(decay_rate(formulation.form, component, mesh::diameter(original.input)));
  const Tape tape(rates);

  if (std::ranges::none_of(mesh::boundary_faces(original), [&](const mesh::Subface& face) {
        return relative_thickness(tape, original, face) > resolvable_thickness;
      }))
    return std::nullopt;

  Formulation layered = formulation;
  layered.problem.coarse_mesh = mesh::with_boundary_layers(
      original.input, [&](const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
        return relative_thickness(tape, coarse_mesh, face) > final_thickness;
      });
  return layered;
}

} // namespace pinncheck::forms
