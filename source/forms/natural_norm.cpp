#include "forms/natural_norm.h"

#include "expression/calculus.h"
#include "expression/tensor.h"
#include "problem/pointwise.h"
#include "support/containers.h"

namespace pinncheck::forms {
namespace {

Exprs values_of(const Block& block) {
  Exprs values;
  for (int c = block.first; c < block.end(); ++c)
    values.push_back(field(c));
  return values;
}

/// The entries of D u.
Exprs derivatives_of(const Block& block, int dim) {
  if (block.role == Role::edge)
    return apply_function("curl", {vector_of(values_of(block))}, dim).entries;
  Exprs derivatives;
  if (block.role == Role::primal)
    for (const Partial& partial : partials_up_to(dim, 2))
      if (count(partial) == (block.order == 4 ? 2 : 1))
        derivatives.push_back(field(block.first, partial));
  return derivatives;
}

/// The sum of weight * t(u) t(v) over the terms t.
Expr inner_product_of(const Exprs& terms, Expr weight = 1.0) {
  Expr sum;
  for (const Expr& term : terms)
    sum = sum + weight * term * with_test_functions(term);
  return sum;
}

/// The coefficient of `variable` in `term`, in the generic state.
Expr coefficient(Expr term, Expr variable) {
  return problem::at_generic_state(derivative(term, variable));
}

/// dot(A grad u, grad v) for a primal component, with the symmetric part A of its diffusion matrix.
Expr symmetric_diffusion(const DivergenceForm& form, int component) {
  const Exprs& flux = form.flux[component];
  const int dim = form.dim();
  Expr sum;
  for (int i = 0; i < dim; ++i) {
    Expr symmetric_flux;
    for (int j = 0; j < dim; ++j) {
      const Expr entry =
          0.5 * (coefficient(flux[i], field(component, {j})) + coefficient(flux[j], field(component, {i})));
      symmetric_flux = symmetric_flux + entry * field(component, {j});
    }
    sum = sum + symmetric_flux * test_function(component, {i});
  }
  return sum;
}

Expr preconditioning_integrand(const Formulation& formulation, const Block& block, double shift) {
  if (block.role == Role::multiplier)
    return inner_product_of(values_of(block));
  const DivergenceForm& form = formulation.form;
  const int dim = form.dim();
  // The means over the block of the diagonal coefficients of second order, and of order zero.
  Expr diffusion;
  Expr reaction;
  for (int c = block.first; c < block.end(); ++c) {
    for (int axis = 0; axis < dim; ++axis)
      diffusion = diffusion + coefficient(form.flux[c][axis], field(c, {axis})) / (dim * block.size);
    // Only the positive part counts: the smoothest functions minimise a negative one, whatever its size.
    const Expr excess = coefficient(form.source[c], field(c)) - shift;
    reaction = reaction + (excess + call(Op::abs, excess)) / (2 * block.size);
  }
  // The second term keeps the form definite with no essential condition, and is no larger than the diffusion
  // of the smoothest function that is not constant.
  const Expr mass = reaction + diffusion / std::pow(mesh::diameter(formulation.coarse_mesh().input), 2);
  const Expr second_order = block.role == Role::edge ? inner_product_of(derivatives_of(block, dim), diffusion)
                                                     : symmetric_diffusion(form, block.first);
  return second_order + inner_product_of(values_of(block), mass);
}

} // namespace

Exprs norm_terms(const Block& block, int dim, const NaturalNorm& norm) {
  Exprs terms;
  if (norm.parts != NaturalNorm::Parts::derivatives)
    for (const Expr& value : values_of(block))
      terms.push_back(value / std::pow(norm.length, block.order == 4 ? 2 : 1));
  if (norm.parts != NaturalNorm::Parts::values)
    append(terms, derivatives_of(block, dim));
  return terms;
}

WeakForm gram_form(const std::vector<Block>& blocks, int dim, const NaturalNorm& norm) {
  Exprs terms;
  for (const Block& block : blocks)
    append(terms, norm_terms(block, dim, block.role == Role::multiplier ? NaturalNorm{} : norm));
  return cell_form(inner_product_of(terms));
}

WeakForm preconditioning_form(const Formulation& formulation, double shift) {
  Expr integrand;
  for (const Block& block : formulation.form.blocks)
    integrand = integrand + preconditioning_integrand(formulation, block, shift);
  return cell_form(integrand);
}

} // namespace pinncheck::forms
