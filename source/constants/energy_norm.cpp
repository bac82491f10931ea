#include "constants/energy_norm.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::constants {
namespace {

const std::vector<std::string>& names() {
  static const std::vector<std::string> all{"h1", "h1_semi", "l2", "hcurl"};
  return all;
}

/// The flux whose form is the inner product of gradients, or for an edge block that of curls.
Exprs unit_flux(const forms::Block& block, int c, int dim) {
  Exprs flux(dim);
  for (int axis = 0; axis < dim && block.role != forms::Role::multiplier; ++axis)
    flux[axis] = field(c, {axis}) -
                 (block.role == forms::Role::edge ? field(block.first + axis, {c - block.first}) : Expr(0.0));
  return flux;
}

} // namespace

std::string name_of(EnergyNorm norm) {
  return names().at(static_cast<int>(norm));
}

EnergyNorm energy_norm(const std::string& name, const forms::Formulation& formulation) {
  const bool has_edges = formulation.form.has(forms::Role::edge);
  if (name.empty())
    return has_edges ? EnergyNorm::hcurl : EnergyNorm::h1;
  const auto found = std::find(names().begin(), names().end(), name == "h1-semi" ? "h1_semi" : name);
  if (found == names().end())
    throw InputError(fmt::format("--norm {}: there is no such norm.{} Write one of: {}.", name,
                                 suggestion(name, names()), joined(names())));
  const auto norm = static_cast<EnergyNorm>(found - names().begin());
  if (norm != EnergyNorm::l2 && (norm == EnergyNorm::hcurl) != has_edges && !formulation.obstacle)
    throw InputError(fmt::format("--norm {}: {}", name,
                                 has_edges ? "a curl-curl field need not have a gradient. Use hcurl or l2."
                                           : "the problem has no curl-curl field. Use h1, h1_semi or l2."));
  return norm;
}

fem::WeakForm gram_form(const forms::Formulation& formulation, EnergyNorm norm, double weight) {
  std::vector<Exprs> flux;
  Exprs source;
  for (const forms::Block& block : formulation.form.blocks)
    for (int c = block.first; c < block.first + block.size; ++c) {
      flux.push_back(norm == EnergyNorm::l2 ? Exprs(formulation.dim())
                                            : unit_flux(block, c, formulation.dim()));
      if (block.role == forms::Role::multiplier)
        source.push_back(field(c));
      else
        source.push_back(
            norm == EnergyNorm::h1_semi && block.role == forms::Role::primal ? 0.0 : weight * field(c));
    }
  return {fem::CompiledIntegrand(flux, source, formulation.form.blocks, formulation.dim())};
}

fem::WeakForm preconditioning_form(const forms::Formulation& formulation, double shift) {
  const int dim = formulation.dim();
  const forms::DivergenceForm& form = formulation.form;
  const auto coefficient = [&](Expr term, Expr by) {
    return problem::at_generic_state(derivative(term, by), dim);
  };
  std::vector<Exprs> flux;
  Exprs source;
  for (const forms::Block& block : form.blocks) {
    Expr stiffness;
    Expr reaction;
    for (int c = block.first; c < block.first + block.size; ++c) {
      for (int axis = 0; axis < dim; ++axis)
        stiffness = stiffness + coefficient(form.flux[c][axis], field(c, {axis})) / (dim * block.size);
      // Only the positive part counts: the smoothest functions minimise a negative one, whatever its size.
      const Expr excess = coefficient(form.source[c], field(c)) - shift;
      reaction = reaction + (excess + call(Op::abs, excess)) / (2 * block.size);
    }
    for (int c = block.first; c < block.first + block.size; ++c) {
      Exprs& own = flux.emplace_back(unit_flux(block, c, dim));
      for (int i = 0; i < dim; ++i) {
        own[i] = block.role == forms::Role::edge ? stiffness * own[i] : Expr(0.0);
        for (int j = 0; j < dim && block.role == forms::Role::primal; ++j)
          own[i] = own[i] + 0.5 *
                                (coefficient(form.flux[c][i], field(c, {j})) +
                                 coefficient(form.flux[c][j], field(c, {i}))) *
                                field(c, {j});
      }
      source.push_back(
          (block.role == forms::Role::multiplier
               ? Expr(1.0)
               : reaction + stiffness / std::pow(mesh::diameter(formulation.coarse_mesh().input), 2)) *
          field(c));
    }
  }
  return {fem::CompiledIntegrand(flux, source, form.blocks, dim)};
}

} // namespace pinncheck::constants
