#pragma once

#include "expression/expr.h"

#include <optional>

/// Symbolic differentiation, and questions about the form of an expression.
///
/// Derivatives are piecewise: the jump of an `if` or a `region` adds no Dirac delta to them, and at a kink
/// they are those of one of the two branches.
///
/// A divergence term is a spatial derivative that is not yet worked out: see `Op::divergence_term`.
namespace pinncheck::inline expression {

/// The partial derivative by `variable`, which is a symbol or a divergence term. All other symbols and
/// divergence terms are held fixed, so u and u_x count as independent. Use it to linearise an equation.
Expr derivative(Expr expression, Expr variable);

/// The total derivative by each variable of `partial` in turn, time included: u becomes u_x, and likewise an
/// output of the network and a test function. Parameters, normals, regions and the cell size count as
/// constants.
Expr total_derivative(Expr expression, const Partial& partial);

/// The total derivative along one axis of space.
Expr spatial_derivative(Expr expression, int axis);

/// `expression` with each divergence term replaced by the derivative that it stands for.
Expr expanded(Expr expression);

/// The derivative of `operand` along `axis`, as a divergence term. Those within the operand are worked out,
/// unless they differentiate a second derivative: a weak form integrates these by parts too.
Expr divergence_term(Expr operand, int axis);

/// The derivative of `expression` by the derivative of this `order` of a component along `direction`, with
/// those across it held fixed. `direction` has length 1.
Expr by_directional_derivative(Expr expression, int component, int order, const Exprs& direction);

/// The components of the normal.
Exprs normal_vector(int dim);
/// In 2D: the tangent that has the domain on its left.
Exprs plane_tangent();
/// The derivative of `expression` along the normal.
Expr normal_derivative(Expr expression, int dim);

/// `expression` with all fields and their derivatives set to zero. Of an affine one, that leaves the data.
Expr at_zero_fields(Expr expression);

/// Whether an expression holds an operation that can jump as a field changes. Derivatives do not show that:
/// those of `u > 0` and of `atan2(0, u)` are zero.
bool may_jump_with_fields(Expr expression);

/// Whether `expression` is linear in the fields and their derivatives, but for a term without them.
/// The test is symbolic: true is certain, but false is also given for u*(u + 1) - u*u.
bool is_affine(Expr expression);

/// The highest order of a field's derivative in `expressions`, divergence terms included; 0 if there is none.
int field_order(const Exprs& expressions);

/// Each of `expressions` followed by its derivatives by the first `n_variables` variables up to `order`, as
/// the rows of Jets are laid out. With the dimension of space, those are the spatial ones.
Exprs with_partials(const Exprs& expressions, int n_variables, int order);

/// `expression` with a placeholder for each largest subexpression that has none of the `uses` bits in
/// `varying`, so that those can be evaluated once. They join `fixed_terms`, unless they are there already.
/// Term k becomes the field with the index `placeholder_index(k)`.
Expr extract_fixed_terms(Expr expression, unsigned varying, Exprs& fixed_terms);
/// The same formula turns that index back into k. No true field has a negative one.
constexpr int placeholder_index(int k) {
  return -1 - k;
}

/// The sum of a[i] b[i] over the entries of `a`.
Expr dot(const Exprs& a, const Exprs& b);

/// An upper bound on |expression| in which no terms cancel: a - b gives |a| + |b|. It is the scale against
/// which to judge whether a computed value is zero but for rounding.
Expr magnitude(Expr expression);

/// If the operation of `node` is an inequality, abs, min, max or atan2: a comparison that changes between 0
/// and 1 wherever the node changes its branch. That of atan2(y, x) is y < 0, which also changes for x > 0.
/// A given function has one for each of its listed kinks.
Exprs branch_tests_of_node(Expr node);

/// Those comparisons for all nodes of `roots`. Some may be equal.
Exprs branch_tests(const Exprs& roots);

} // namespace pinncheck::inline expression
