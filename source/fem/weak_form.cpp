#include "fem/weak_form.h"

#include "expression/calculus.h"
#include "support/text.h"

namespace pinncheck {
namespace {

std::optional<std::pair<Integrand, Tape>> upwinded(const Problem& problem, int degree) {
  const Form& form = problem.form;
  const int dim = problem.dim();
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
  return std::pair{Integrand(flux, form.source, form.blocks, dim),
                   Tape({speed * h / (2.0 * degree * diffusion)})};
}

} // namespace

WeakForm weak_form(const Problem& problem, int degree) {
  const Form& form = problem.form;
  WeakForm weak{Integrand(form.flux, form.source, form.blocks, problem.dim())};
  for (const FaceRule& rule : problem.boundary.rules) {
    Exprs source;
    for (const Expr flux : rule.flux)
      source.push_back(-flux);
    weak.boundary.push_back(load_form(problem, source).inside);
  }
  if (degree > 0 && problem.is_linear && problem.components() == 1)
    weak.upwind = upwinded(problem, degree);
  return weak;
}

WeakForm load_form(const Problem& problem, const Exprs& source) {
  return {Integrand({}, source, problem.form.blocks, problem.dim())};
}

} // namespace pinncheck
