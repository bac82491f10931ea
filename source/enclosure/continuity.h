#pragma once

#include "problem/ansatz.h"

namespace pinncheck::enclosure {

/// Whether an expression could jump. abs, min and max are continuous.
bool may_jump(Expr expression);

/// Whether an expression is continuous within each region: wherever a comparison turns, the formulas on its
/// two sides become the same one. Fields and outputs are taken to be continuous.
bool is_continuous(Expr typed);

/// The same for a network between its transforms. A choice within it must be between two values that agree
/// where it turns, as in ReLU, ELU, abs, min and max.
bool is_continuous(const problem::Ansatz& ansatz);

} // namespace pinncheck::enclosure
