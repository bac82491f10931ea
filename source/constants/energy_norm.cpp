#include "constants/energy_norm.h"

#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::constants {
namespace {

/// In the order of EnergyNorm.
std::vector<std::string> norm_names() {
  return {"h1", "h1_semi", "l2", "hcurl"};
}

} // namespace

std::string name_of(EnergyNorm norm) {
  return norm_names().at(static_cast<int>(norm));
}

EnergyNorm energy_norm(const std::string& name, const forms::Formulation& formulation) {
  const bool has_edge_elements = formulation.form.has(forms::Role::edge);
  if (name.empty())
    return has_edge_elements ? EnergyNorm::hcurl : EnergyNorm::h1;
  const std::vector<std::string> names = norm_names();
  const auto found = std::ranges::find(names, name == "h1-semi" ? "h1_semi" : name);
  if (found == names.end())
    throw InputError(fmt::format("--norm {}: there is no such norm.{} Write one of: {}.", name,
                                 suggestion(name, names), joined(names)));
  const auto norm = static_cast<EnergyNorm>(found - names.begin());
  // With no weak form the elements are unknown, and the caller has the better message.
  if (norm == EnergyNorm::l2 || formulation.obstacle)
    return norm;
  if (has_edge_elements && norm != EnergyNorm::hcurl)
    throw InputError(
        fmt::format("--norm {}: a curl-curl field need not have a gradient. Use hcurl or l2.", name));
  if (!has_edge_elements && norm == EnergyNorm::hcurl)
    throw InputError(
        fmt::format("--norm {}: the problem has no curl-curl field. Use h1, h1_semi or l2.", name));
  return norm;
}

} // namespace pinncheck::constants
