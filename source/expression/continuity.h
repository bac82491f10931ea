#pragma once

#include "expression/expr.h"

/// Symbolic tests of continuity. The chain rule and integration by parts need it.
///
/// The tests are one-sided: a function that they cannot show to be continuous may still be so. They do not
/// look for poles, and so pass 1 / x and sqrt(x^2) / x. Every enclosure of such a function is the whole line
/// at the pole, so a proof must also enclose the function that it tests. Fields and a network's outputs are
/// taken to be continuous.
namespace pinncheck::inline expression {

/// Whether an expression holds anything that can jump: a region, a comparison, a choice or atan2. The kinks
/// of abs, min and max are no jumps.
bool may_jump(Expr expression);

/// Whether an expression is shown to be continuous within each region. Unlike `may_jump`, it accepts a choice
/// whose branches become the same formula where its test changes, as in if(x < 1, x, 1).
///
/// ASSUMED: the branches are compared after their constants are folded in floating point, and constants that
/// then agree to 2^-50 of their size are equal. So a jump as small as those roundings goes unseen.
bool is_continuous(Expr expression);

/// The same, and the expression does not depend on the region.
bool is_continuous_everywhere(Expr expression);

/// Whether a node is a divergence term whose operand is not shown to be so. Working it out would lose a Dirac
/// measure.
bool hides_a_jump(const Expr& node);

} // namespace pinncheck::inline expression
