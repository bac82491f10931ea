#pragma once

// The norms that an operator's constants can refer to, and their names on the command line and in JSON.

#include "expression/tape.h"
#include "forms/formulation.h"
#include "mesh/mapped_points.h"

#include <memory>

namespace pinncheck::constants {

/// `h1` and `hcurl` are `forms::NaturalNorm`, and the others its two parts. A multiplier is always measured
/// in L2.
enum class EnergyNorm { h1, h1_semi, l2, hcurl };

std::string name_of(EnergyNorm norm);

/// The norm that --norm names. For an empty name it is the problem's natural one: hcurl for a field with edge
/// elements, and else h1. Throws an InputError if there is no such norm, or it does not suit the fields.
EnergyNorm energy_norm(const std::string& name, const forms::Formulation& formulation);

} // namespace pinncheck::constants
