#pragma once

#include "expression/expr.h"

/// Symbolic differentiation. Derivatives are piecewise: a jump of `if` or `region` adds nothing to them.
namespace pinncheck::inline expression {

/// d expression / d variable, with everything else held fixed. `variable` is a symbol or a divergence term.
Expr derivative(Expr expression, Expr variable);

/// The derivative along a coordinate axis, through the fields and the network's outputs.
Expr spatial_derivative(Expr expression, int axis);
Expr spatial_derivative(Expr expression, const Partial& partial);

/// `expression` with its divergence terms worked out.
Expr expanded(Expr expression);

/// `expression` where all fields vanish.
Expr at_zero_fields(Expr expression);

/// Whether `expression` is a constant plus a linear function of the fields and their derivatives.
bool is_affine(Expr expression);

/// The highest order of a field's derivative in `expressions`; 0 if there is none.
int field_order(const Exprs& expressions);

/// Each of `expressions` with all its partial derivatives up to `order`, as the rows of Jets are laid out.
Exprs with_partials(const Exprs& expressions, int dim, int order);

Expr dot(const Exprs& a, const Exprs& b);

/// The size of the terms that cancel in `expression`: sums and differences add magnitudes.
Expr magnitude(Expr expression);

/// Expressions that are 0 or 1, and change wherever one of `roots` changes branch.
Exprs branch_tests(const Exprs& roots);

} // namespace pinncheck::inline expression
