#pragma once

/// The pair that stands in for the solution and its flux in the proofs.
///
/// Theorem. Let u_h and y_h be any piecewise polynomials on a triangulation, and let the Dirichlet values g_D
/// be continuous (dirichlet_continuity.h checks that). Then there are a function w in H1 with w = g_D on the
/// Dirichlet faces, and a flux y in H(div), that lie within the Taylor models of `Reconstruction::enclose`.
///
/// w and y are never computed: they are u_h and y_h plus corrections of which only bounds are known. So no
/// proof depends on how well the finite element problem was solved.

#include "enclosure/enclosed_formula.h"
#include "proof/equilibration.h"
#include "proof/lifting.h"

namespace pinncheck::proof {

class Reconstruction {
public:
  /// Collective. For a scalar problem without periodic parts. `solution` is u_h, with the cells of all ranks;
  /// y_h is its equilibrated flux, and `eigenvalue` is as for `equilibrate`. `formulation` must outlive this
  /// object. Throws Unproven if u_h is far from continuous, or g_D or its tangential derivative may be
  /// unbounded.
  Reconstruction(const forms::Formulation& formulation, fem::PiecewisePolynomial solution, double eigenvalue);

  [[nodiscard]] const std::vector<mesh::Subcell>& active_cells() const { return solution_.active_cells; }
  /// About sup|w|.
  [[nodiscard]] double scale() const { return scale_; }
  /// For each active cell: a bound on the derivatives of g_D - u_h by the unit coordinates along its
  /// Dirichlet faces, or 0 if it has none. Refining where it is large makes the lifting smaller.
  [[nodiscard]] const std::vector<double>& derivative_misfits() const { return derivative_misfits_; }

  /// Encloses a formula in the symbols below, on a subcell or subface within one active cell. The result also
  /// holds with w + c for w, for every c within `perturbation`.
  [[nodiscard]] enclosure::Cases enclose(const enclosure::EnclosedFormula& formula,
                                         const enclosure::EnclosedGeometry& geometry,
                                         const W1InfinityBound& perturbation = {}) const;

  /// The symbols. With J the Jacobian determinant of the coarse cell, "scaled" means times J. Scaled
  /// quantities are polynomials, so they can cancel before a division by J widens their Taylor models.
  static Expr value() { return enclosure::given(value_slot); }
  static Expr determinant() { return enclosure::given(determinant_slot); }
  static Expr scaled_gradient(int axis) { return enclosure::given(gradient_slot + axis); }
  static Expr scaled_flux(int axis) { return enclosure::given(flux_slot + axis); }
  static Expr scaled_divergence() { return enclosure::given(divergence_slot); }
  /// y . n, on a face.
  static Expr normal_flux() { return enclosure::given(normal_flux_slot); }

  /// J times `expression`, with w for u. It must be affine in grad u, and hold no higher derivative.
  static Expr scaled(Expr expression);
  /// `expression` / J.
  static Expr unscaled(Expr expression) { return expression * (1.0 / determinant()); }

private:
  /// Where each symbol's model stands in `EnclosedGeometry::given`. A vector takes three places.
  enum Slot {
    value_slot,
    determinant_slot,
    gradient_slot,
    flux_slot = gradient_slot + 3,
    divergence_slot = flux_slot + 3,
    normal_flux_slot,
    n_slots
  };

  /// `geometry` with the models of all symbols, for w - z plus any function within `perturbation`.
  [[nodiscard]] enclosure::EnclosedGeometry with_symbols(enclosure::EnclosedGeometry geometry,
                                                         const W1InfinityBound& perturbation) const;
  /// Bounds c on an active cell.
  [[nodiscard]] W1InfinityBound conforming_correction(int cell) const;
  /// Bounds m on a Dirichlet face. The rows of `dirichlet` are g_D and, beyond 1D, its gradient.
  [[nodiscard]] W1InfinityBound misfit_on(const enclosure::EnclosedGeometry& face,
                                          const enclosure::EnclosedFormula& dirichlet) const;
  void bound_flux_jumps();
  void lift_misfit();
  /// False only if z vanishes on `cell`.
  [[nodiscard]] bool may_meet_lifting(const mesh::Subcell& cell) const;

  // The letters are those of the proof.
  const forms::Formulation& formulation_;
  fem::PiecewisePolynomial solution_;
  fem::ActiveCellIndex index_;
  EquilibratedFlux flux_;
  double scale_ = 0;
  /// At least sup|c|.
  double max_correction_ = 0;
  /// j, for each active cell.
  std::vector<double> flux_jumps_;
  std::vector<double> derivative_misfits_;
  /// The bounds on z, and its width.
  W1InfinityBound lifting_;
  double lifting_width_ = max_lifting_width;
  /// For each vertex of the coarse mesh: whether it lies on a Dirichlet face.
  std::vector<bool> is_dirichlet_vertex_;
};

} // namespace pinncheck::proof
