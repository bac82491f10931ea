#include "fem/weak_form.h"

#include "expression/calculus.h"

namespace pinncheck::fem {
namespace {

std::optional<std::pair<CompiledIntegrand, Tape>> upwinded(const forms::Formulation& formulation,
                                                           int degree) {
  const forms::DivergenceForm& form = formulation.form;
  const int dim = formulation.dim();
  Exprs velocity;
  Expr diffusion;
  for (int axis = 0; axis < dim; ++axis) {
    velocity.push_back(derivative(form.source[0], field(0, {axis})) -
                       derivative(form.flux[0][axis], field(0)));
    diffusion = diffusion + derivative(form.flux[0][axis], field(0, {axis})) / dim;
  }
  const Expr speed = call(Op::sqrt, dot(velocity, velocity));
  if (speed.is(0))
    return std::nullopt;
  const Expr h(Symbol{Symbol::Kind::cell_size});
  // The second rate keeps the added term below what an inverse inequality allows.
  const Expr rate = 2.0 * degree * speed / h + 2 * std::pow(degree, 4) * diffusion / (h * h);
  std::vector<Exprs> flux = form.flux;
  for (int axis = 0; axis < dim; ++axis)
    flux[0][axis] = flux[0][axis] + velocity[axis] * form.strong[0] / rate;
  return std::pair{CompiledIntegrand(flux, form.source, form.blocks, dim),
                   Tape({speed * h / (2.0 * degree * diffusion)})};
}

} // namespace

WeakForm weak_form(const forms::Formulation& formulation, int degree) {
  const forms::DivergenceForm& form = formulation.form;
  WeakForm weak{CompiledIntegrand(form.flux, form.source, form.blocks, formulation.dim())};
  for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets) {
    Exprs source;
    for (const Expr flux : rule.flux)
      source.push_back(-flux);
    weak.boundary.push_back(load_form(formulation, source).inside);
  }
  if (degree > 0 && formulation.is_linear && formulation.components() == 1)
    weak.upwind = upwinded(formulation, degree);
  return weak;
}

WeakForm load_form(const forms::Formulation& formulation, const Exprs& source) {
  return {CompiledIntegrand({}, source, formulation.form.blocks, formulation.dim())};
}

} // namespace pinncheck::fem
