#include "constants/energy_norm.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

const std::vector<std::string>& names() {
  static const std::vector<std::string> all{"h1", "h1_semi", "l2", "hcurl"};
  return all;
}

/// The flux whose form is the inner product of gradients, or for an edge block that of curls.
Exprs unit_flux(const Block& block, int c, int dim) {
  Exprs flux(dim);
  for (int axis = 0; axis < dim && block.role != Role::multiplier; ++axis)
    flux[axis] = field(c, {axis}) -
                 (block.role == Role::edge ? field(block.first + axis, {c - block.first}) : Expr(0.0));
  return flux;
}

} // namespace

std::string name_of(EnergyNorm norm) {
  return names().at(static_cast<int>(norm));
}

EnergyNorm energy_norm(const std::string& name, const Problem& problem) {
  const bool has_edges = problem.form.has(Role::edge);
  if (name.empty())
    return has_edges ? EnergyNorm::hcurl : EnergyNorm::h1;
  const auto found = std::find(names().begin(), names().end(), name == "h1-semi" ? "h1_semi" : name);
  if (found == names().end())
    throw InputError(fmt::format("--norm {}: there is no such norm.{} Write one of: {}.", name,
                                 suggestion(name, names()), joined(names())));
  const auto norm = static_cast<EnergyNorm>(found - names().begin());
  if (norm != EnergyNorm::l2 && (norm == EnergyNorm::hcurl) != has_edges && problem.obstacle.empty())
    throw InputError(fmt::format("--norm {}: {}", name,
                                 has_edges ? "a curl-curl field need not have a gradient. Use hcurl or l2."
                                           : "the problem has no curl-curl field. Use h1, h1_semi or l2."));
  return norm;
}

WeakForm gram_form(const Problem& problem, EnergyNorm norm, double weight) {
  std::vector<Exprs> flux;
  Exprs source;
  for (const Block& block : problem.form.blocks)
    for (int c = block.first; c < block.first + block.size; ++c) {
      flux.push_back(norm == EnergyNorm::l2 ? Exprs(problem.dim()) : unit_flux(block, c, problem.dim()));
      if (block.role == Role::multiplier)
        source.push_back(field(c));
      else
        source.push_back(norm == EnergyNorm::h1_semi && block.role == Role::primal ? 0.0 : weight * field(c));
    }
  return {Integrand(flux, source, problem.form.blocks, problem.dim())};
}

WeakForm preconditioning_form(const Problem& problem, double shift) {
  const int dim = problem.dim();
  const Form& form = problem.form;
  const auto coefficient = [&](Expr term, Expr by) { return at_generic_state(derivative(term, by), dim); };
  std::vector<Exprs> flux;
  Exprs source;
  for (const Block& block : form.blocks) {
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
        own[i] = block.role == Role::edge ? stiffness * own[i] : Expr(0.0);
        for (int j = 0; j < dim && block.role == Role::primal; ++j)
          own[i] = own[i] + 0.5 *
                                (coefficient(form.flux[c][i], field(c, {j})) +
                                 coefficient(form.flux[c][j], field(c, {i}))) *
                                field(c, {j});
      }
      source.push_back((block.role == Role::multiplier
                            ? Expr(1.0)
                            : reaction + stiffness / std::pow(diameter(problem.domain.mesh), 2)) *
                       field(c));
    }
  }
  return {Integrand(flux, source, form.blocks, dim)};
}

} // namespace pinncheck
