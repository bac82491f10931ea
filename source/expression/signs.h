#pragma once

#include "expression/expr.h"

/// What the form of an expression alone shows of its sign, and so of where it is defined. The tests are
/// one-sided, and hold for all values of the symbols.
namespace pinncheck::inline expression {

/// As for a sum of squares. An enclosure of x^2 + y^2 may reach below zero at the origin, and yet its root is
/// defined there.
bool is_never_negative(const Expr& node);

/// Whether a node is a root or a fractional power whose base may be negative. Such a node can have a finite
/// enclosure on a subcell where it is NaN at some points. So can those that use it.
bool may_be_root_of_negative(const Expr& node);

/// Whether any node may be NaN on a whole piece of the domain, as a root, a logarithm and 0/0 may.
bool may_be_undefined(const Exprs& expressions);

} // namespace pinncheck::inline expression
