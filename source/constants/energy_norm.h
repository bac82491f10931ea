#pragma once

#include "fem/weak_form.h"

namespace pinncheck::constants {

/// The norm that an operator's constants refer to. A multiplier is always measured in L2.
enum class EnergyNorm { h1, h1_semi, l2, hcurl };

std::string name_of(EnergyNorm norm);

/// The norm of this name, or for an empty name the problem's own: hcurl for a curl-curl field, else h1.
/// Throws an InputError if it does not suit the fields.
EnergyNorm energy_norm(const std::string& name, const forms::Formulation& formulation);

/// The form whose Jacobian is the norm's Gram matrix. `weight` scales its L2 part, but for a multiplier's.
fem::WeakForm gram_form(const forms::Formulation& formulation, EnergyNorm norm, double weight = 1);

/// A symmetric positive definite form that resembles the operator less `shift` times the identity.
fem::WeakForm preconditioning_form(const forms::Formulation& formulation, double shift);

} // namespace pinncheck::constants
