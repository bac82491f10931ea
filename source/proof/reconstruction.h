#pragma once

#include "proof/equilibration.h"
#include "proof/lifting.h"

namespace pinncheck::proof {

/// What stands in for the solution in a proof: a continuous function w with exactly the given boundary
/// values, and a flux y with a continuous normal part. They are a finite element solution and its balanced
/// flux, plus corrections of which only bounds are known. The proofs hold for any such pair, however it was
/// computed.
class Reconstruction {
public:
  /// `solution` holds the leaves of all ranks. `stiffness` is as for `equilibrate`.
  Reconstruction(const forms::Formulation& formulation, fem::PiecewisePolynomial solution, double stiffness);

  [[nodiscard]] const std::vector<mesh::Subcell>& active_cells() const { return solution_.active_cells; }
  /// About the largest value of w.
  [[nodiscard]] double scale() const { return scale_; }
  /// For each leaf: how far the slope of the finite element solution is from that of the given values.
  [[nodiscard]] const std::vector<double>& misfits() const { return misfits_; }

  /// A formula in the symbols below, on a patch within a leaf. w may be off by `more` besides.
  [[nodiscard]] enclosure::Cases enclose(const enclosure::EnclosedFormula& formula,
                                         const enclosure::EnclosedGeometry& patch,
                                         const W1InfinityBound& more = {}) const;

  /// Derivatives carry the map's Jacobian as a factor, so that they cancel before anything is divided by it.
  static Expr value() { return enclosure::given(0); }
  static Expr jacobian() { return enclosure::given(1); }
  static Expr scaled_gradient(int axis) { return enclosure::given(2 + axis); }
  static Expr scaled_flux(int axis) { return enclosure::given(5 + axis); }
  static Expr scaled_divergence() { return enclosure::given(8); }
  /// On a side: dot(y, n).
  static Expr outflow() { return enclosure::given(9); }

  /// The Jacobian times an expression at w. It must be affine in the gradient.
  static Expr scaled(Expr expression);

private:
  [[nodiscard]] enclosure::EnclosedGeometry bind(enclosure::EnclosedGeometry patch,
                                                 const W1InfinityBound& more) const;
  void lift_misfit();
  [[nodiscard]] W1InfinityBound misfit_on(const enclosure::EnclosedGeometry& side,
                                          const enclosure::EnclosedFormula& values) const;
  [[nodiscard]] bool is_within_reach(const mesh::CellOrFace& patch) const;

  const forms::Formulation& formulation_;
  fem::PiecewisePolynomial solution_;
  fem::ActiveCellIndex index_;
  EquilibratedFlux flux_;
  double scale_ = 0;
  /// How far the stored pieces may be from a function that is exactly continuous.
  double rounding_ = 0;
  std::vector<double> misfits_;
  /// What lifts the misfit on the boundary, within `reach_` of the sides that have these vertices.
  W1InfinityBound lifting_;
  double reach_ = 0.5;
  std::vector<bool> has_value_;
};

} // namespace pinncheck::proof
