#pragma once

// The norms that an operator's constants can refer to. `h1` and `hcurl` are `forms::NaturalNorm`, and
// `h1_semi` and `l2` its two parts. A multiplier is always measured in L2.

#include "forms/formulation.h"
#include "reference/norms.h"

namespace pinncheck::constants {

using reference::name_of;

/// The norm that --norm names; nothing for an empty name. Throws an InputError if it is none of the four.
std::optional<Norm> parse_energy_norm(const std::string& name);

/// `wanted`, or else the problem's natural norm: hcurl for a field with edge elements, and otherwise h1.
/// Throws an InputError if `wanted` is none of the four, or does not suit the fields.
Norm energy_norm(const forms::Formulation& formulation, const std::optional<Norm>& wanted = std::nullopt);

} // namespace pinncheck::constants
