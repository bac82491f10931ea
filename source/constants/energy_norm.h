#pragma once

// The built-in norms that an operator's constants can refer to. A multiplier is always measured in L2.

#include "forms/formulation.h"
#include "reference/norms.h"

namespace pinncheck::constants {

using reference::name_of;

/// The built-in norm that --norm names; nothing for an empty name, and for one of `own_names`. Throws an
/// InputError for any other.
std::optional<Norm> parse_energy_norm(const std::string& name,
                                      const std::vector<std::string>& own_names = {});

/// `wanted`, or else the problem's natural norm: hcurl for a field with edge elements, h2 for order four, and
/// otherwise h1. Throws an InputError if `wanted` does not suit the fields.
Norm energy_norm(const forms::Formulation& formulation, const std::optional<Norm>& wanted = std::nullopt);

} // namespace pinncheck::constants
