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

#include <algorithm>

namespace pinncheck::forms {
namespace {

/// In widths of the layer. Cells that are thinner than the first resolve it after a few halvings. Once layers
/// of cells are made, the thinnest is below the second, where degree 4 follows the exponential to 0.1%.
constexpr double resolvable_thickness = 20;
constexpr double final_thickness = 2;

/// The k of the formula above.
Expr decay_rate(const DivergenceForm& form, int component, double diameter) {
  const std::array normal{Expr(Symbol{Symbol::Kind::normal, 0}), Expr(Symbol{Symbol::Kind::normal, 1})};
  const std::array tangent{-normal[1], normal[0]};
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

/// On an interval, exp(-k s) solves a_4 u_xxxx + ... + a_0 u = 0 only if |k| is at most twice the largest
/// |a_j / a_4|^(1 / (4 - j)): Fujiwara's bound on the roots of a polynomial.
Exprs decay_rates_of_beams(const DivergenceForm& form) {
  Exprs rates;
  for (int c = 0; c < form.components(); ++c)
    for (int j = 0; j < 4 && form.orders[c] == 4; ++j) {
      const Expr ratio = derivative(form.strong[c], field(c, Partial(j, 0))) /
                         derivative(form.strong[c], field(c, Partial(4, 0)));
      rates.push_back(problem::at_generic_state(power(call(Op::abs, ratio), 1.0 / (4 - j))));
    }
  return rates;
}

} // namespace

std::vector<bool> hides_layer_of_beam(const Formulation& formulation,
                                      const std::vector<mesh::Subcell>& cells) {
  const Tape rates(decay_rates_of_beams(formulation.form));
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<bool> hides;
  for (const mesh::Subcell& cell : cells)
    hides.push_back(
        std::ranges::any_of(mesh::boundary_faces(coarse_mesh, cell), [&](const mesh::Subface& face) {
          return relative_thickness(rates, coarse_mesh, face) > 2 * final_thickness;
        }));
  return hides;
}

std::optional<Formulation> with_boundary_layers(const Formulation& formulation) {
  if (formulation.dim() != 2 || formulation.obstacle || formulation.problem.evolution ||
      !formulation.form.curl_components.empty() || !formulation.form.axes.empty() ||
      formulation.problem.file.discretization.keeps_mesh)
    return std::nullopt;
  const mesh::CoarseMesh& original = formulation.coarse_mesh();
  Exprs rates;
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
