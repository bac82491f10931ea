#pragma once

// The norm in which a problem is posed, and the symmetric positive definite forms that are built on it.

#include "forms/formulation.h"
#include "forms/weak_form.h"

namespace pinncheck::forms {

/// The norm of H1 for a primal block, of H(curl) for an edge block, and of L2 for a multiplier:
///
///   |u|^2 = integral of |u / length|^2 + |D u|^2,   where D is the gradient, the curl or nothing.
///
/// For an equation of order four, D is the Hessian and the length is squared.
struct NaturalNorm {
  enum class Parts { both, values, derivatives };
  /// `values` leaves the L2 norm, and `derivatives` the seminorm.
  Parts parts = Parts::both;
  /// It gives the L2 part the weight 1 / length^2. With the domain's diameter, the two parts have one unit.
  double length = 1;
};

/// Expressions in the fields of one block, whose squares add up to the norm's integrand.
Exprs norm_terms(const Block& block, int dim, const NaturalNorm& norm = {});

/// The norm's inner product, summed over all blocks. Its Jacobian is the Gram matrix. A multiplier counts in
/// plain L2 here, whatever `norm` says.
WeakForm gram_form(const std::vector<Block>& blocks, int dim, const NaturalNorm& norm = {});

/// A symmetric positive definite form that resembles the problem's operator less `shift` times the identity,
/// and so preconditions its eigenproblems. It is the natural inner product, weighted by the coefficients with
/// which each block acts on itself in the generic state.
WeakForm preconditioning_form(const Formulation& formulation, double shift);

} // namespace pinncheck::forms
