#pragma once

/// The symbols by which expressions read a reconstruction (reconstruction.h): its functions w_c, and its
/// fluxes y_k. With J the Jacobian determinant of the coarse cell, "scaled" means times J. Scaled quantities
/// are polynomials, so they can cancel before a division by J widens their Taylor models.

#include "enclosure/enclosed_formula.h"
#include "proof/common/divergence_system.h"

namespace pinncheck::proof {

/// What one entry of `EnclosedGeometry::given` holds.
struct SurrogateSymbol {
  enum class Kind {
    determinant,
    /// Of a function. The rate is its time derivative.
    value,
    rate,
    scaled_gradient,
    /// Of a flux. The normal flux is y . n, on a face.
    scaled_flux,
    scaled_flux_rate,
    scaled_divergence,
    normal_flux
  };
  Kind kind = Kind::determinant;
  /// That of the function or of the equation.
  int index = 0;
  int axis = 0;

  [[nodiscard]] int entry() const { return (index * n_kinds + static_cast<int>(kind)) * 3 + axis; }
  static SurrogateSymbol of_entry(int entry) {
    return {static_cast<Kind>(entry / 3 % n_kinds), entry / 3 / n_kinds, entry % 3};
  }
  [[nodiscard]] Expr expression() const { return enclosure::given(entry()); }

private:
  static constexpr int n_kinds = static_cast<int>(Kind::normal_flux) + 1;
};

/// An entry of y_k, its time derivative, and div y_k.
Expr surrogate_flux(int equation, int axis);
Expr surrogate_flux_rate(int equation, int axis);
Expr surrogate_divergence(int equation);

/// An expression in the fields of `system`, with the functions w in their place. It must be affine in their
/// gradients, and hold no higher derivative.
Expr at_surrogate(const DivergenceSystem& system, Expr expression);

/// The expression itself, which a network is to be put in, less that.
Expr less_surrogate(const DivergenceSystem& system, Expr expression);

/// The residuals of w and y in one equation, in the notation of all theorems:
///   F = y - flux(w),      rho = div y - source(w),      rho_N = g_N(w) - y . n.
/// The last has an entry for each part of the boundary, which is empty unless the part is natural.
Exprs flux_defect(const DivergenceSystem& system, int equation);
Expr source_defect(const DivergenceSystem& system, int equation);
std::vector<Exprs> natural_defect(const DivergenceSystem& system, int equation);

} // namespace pinncheck::proof
