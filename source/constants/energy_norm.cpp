#include "constants/energy_norm.h"

#include "support/text.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::constants {

std::optional<Norm> parse_energy_norm(const std::string& name) {
  if (name.empty())
    return std::nullopt;
  if (name == "h1-semi")
    return Norm::h1_semi;
  std::vector<std::string> names;
  for (const Norm norm : {Norm::h1, Norm::h1_semi, Norm::l2, Norm::hcurl}) {
    if (name_of(norm) == name)
      return norm;
    names.push_back(name_of(norm));
  }
  throw InputError(fmt::format("--norm {}: there is no such norm.{} Write one of: {}.", name,
                               suggestion(name, names), joined(names)));
}

Norm energy_norm(const forms::Formulation& formulation, const std::optional<Norm>& wanted) {
  const bool has_edge_elements = formulation.form.has(forms::Role::edge);
  if (!wanted)
    return has_edge_elements ? Norm::hcurl : Norm::h1;
  const std::string& name = name_of(*wanted);
  const Norm norm = parse_energy_norm(name).value();
  // With no weak form the elements are unknown, and the caller has the better message.
  if (norm == Norm::l2 || formulation.obstacle)
    return norm;
  if (has_edge_elements && norm != Norm::hcurl)
    throw InputError(
        fmt::format("--norm {}: a curl-curl field need not have a gradient. Use hcurl or l2.", name));
  if (!has_edge_elements && norm == Norm::hcurl)
    throw InputError(
        fmt::format("--norm {}: the problem has no curl-curl field. Use h1, h1_semi or l2.", name));
  return norm;
}

} // namespace pinncheck::constants
