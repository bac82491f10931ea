#pragma once

// An operator as its user states it: a bilinear form and the space that it acts on, with no stabilisation and
// no change of sign. Its constants in any norm are computed from this.

#include "forms/variational_problem.h"

#include <pinncheck/verification.h>

namespace pinncheck::forms {

struct StatedOperator {
  /// The bilinear form is the Jacobian of its form. Of a sesquilinear one, that is the real part.
  VariationalProblem problem;
  /// Each integrand is the residual of a condition on first derivatives, which no Lagrange element imposes.
  std::vector<BoundaryIntegral> slopes = {};
  /// Each integrand is linear in the test functions, and vanishes for the functions of the space.
  std::vector<PointIntegral> point_conditions = {};
  /// Whether all fields are complex, and the form has a numerical range.
  bool is_sesquilinear = false;
};

/// A typed weak form as it stands, and else the `galerkin_problem` for elements of `degree`. The formulation
/// must outlive the result. Throws a ComputationError if strong equations have no such form.
StatedOperator stated_operator(const Formulation& formulation, int degree);

/// Throws that error. `reason` is a clause.
[[noreturn]] void refuse_constants(const Formulation& formulation, const std::string& reason);

/// Whether the formulation has a weak form in which each equation stands at its own field, with elements for
/// all.
bool has_stated_blocks(const Formulation& formulation);

/// Whether the `galerkin_problem` has the very form that was typed, or none was typed.
bool is_galerkin_form_as_stated(const Formulation& formulation);

/// Whether the equations and the conditions, less their data, commute with a product with i. The fields must
/// all be complex. It is false for conj(u), and for a nonlinear problem.
bool is_complex_linear(const problem::Problem& problem);

/// coefficient * trial * test, where the coefficient may depend on the state.
struct BilinearTerm {
  Symbol trial;
  Symbol test;
  Expr coefficient;

  /// The number of derivatives of both functions together.
  [[nodiscard]] int order() const { return static_cast<int>(trial.partial.size() + test.partial.size()); }
};

/// The terms of an integrand's Jacobian.
std::vector<BilinearTerm> bilinear_terms(Expr integrand);

/// Whether an integrand holds a second derivative of a field or of a test function.
bool has_second_derivatives(Expr integrand);

/// The inner product of a built-in norm. A multiplier counts in L2.
WeakForm inner_product_form(const std::vector<Block>& blocks, int dim, Norm norm);
/// That of a norm of the user's own. A multiplier that it does not hold counts in L2, with this weight.
WeakForm inner_product_form(const std::vector<Block>& blocks, const problem::OwnNorm& norm, Expr weight);

/// Continuous elements have kinks, and so lie in no space with second derivatives. This penalty on the kinks,
/// and on what the `slopes` miss, makes them nearly conforming. It is sized for elements of `degree` and for
/// the part of highest order of `cell_integrand`, and is empty if that has no second derivatives.
WeakForm conformity_penalty(Expr cell_integrand, const std::vector<BoundaryIntegral>& slopes, int dim,
                            int degree);

} // namespace pinncheck::forms
