#include "constants/energy_norm.h"

#include "forms/stated_operator.h"
#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::constants {
namespace {

/// A stabilisation of a second-order form may multiply second derivatives too, but with a power of h.
bool is_of_order_four(const forms::Formulation& formulation) {
  if (!formulation.problem.typed_form)
    return formulation.form.highest_order() == 4;
  return std::ranges::any_of(forms::bilinear_terms(formulation.problem.typed_form->in_cells),
                             [](const forms::BilinearTerm& term) {
                               return term.order() == 4 && !depends_on_mesh({term.coefficient});
                             });
}

} // namespace

std::optional<Norm> parse_energy_norm(const std::string& name, const std::vector<std::string>& own_names) {
  if (name.empty() || contains(own_names, name))
    return std::nullopt;
  if (name == "h1-semi")
    return Norm::h1_semi;
  std::vector<std::string> names;
  for (const Norm norm : {Norm::h1, Norm::h1_semi, Norm::l2, Norm::h2, Norm::hcurl}) {
    if (name_of(norm) == name)
      return norm;
    names.push_back(name_of(norm));
  }
  append(names, own_names);
  throw InputError(
      fmt::format("--norm {}: there is no such norm.{} Write one of: {}. Or define it under [norms].", name,
                  suggestion(name, names), joined(names)));
}

Norm energy_norm(const forms::Formulation& formulation, const std::optional<Norm>& wanted) {
  const bool has_edge_elements = formulation.form.has(forms::Role::edge);
  if (!wanted && has_edge_elements)
    return Norm::hcurl;
  if (!wanted)
    return is_of_order_four(formulation) ? Norm::h2 : Norm::h1;
  const std::string& name = name_of(*wanted);
  const Norm norm = parse_energy_norm(name).value();
  // With no weak form the elements are unknown, and the caller has the better message.
  if (norm == Norm::l2 || (formulation.obstacle && !formulation.problem.typed_form))
    return norm;
  if (has_edge_elements && norm != Norm::hcurl)
    throw InputError(
        fmt::format("--norm {}: a curl-curl field need not have a gradient. Use hcurl or l2.", name));
  if (!has_edge_elements && norm == Norm::hcurl)
    throw InputError(fmt::format(
        "--norm {}: the problem has no curl-curl field. Use another, or define it under [norms].", name));
  return norm;
}

} // namespace pinncheck::constants
