#pragma once

/// The functions and fluxes that stand in for the solution in the proofs.
///
/// Theorem. Let u_h and y_h be any piecewise polynomials on a triangulation, and let the Dirichlet values g_D
/// be continuous. Then there are functions w in H1 with w = g_D on the Dirichlet faces, and fluxes y in
/// H(div), that lie within the Taylor models of `Reconstruction::enclose`. Both are periodic where the mesh
/// is. With time, this is about one step, within which w and y are Lipschitz in time.
/// The same holds, with other w, for all continuous Dirichlet values that differ from the formulas of g_D by
/// at most twice the bounds on the misfit of u_h: in value, along the boundary and in time. That covers
/// formulas which disagree by rounding where they meet.
///
/// w and y are never computed: they are u_h and y_h plus corrections of which only bounds are known. So no
/// proof depends on how well the finite element problem was solved.

#include "proof/reconstruction/draft.h"
#include "proof/reconstruction/lifting.h"
#include "proof/reconstruction/symbols.h"

namespace pinncheck::proof {

class Reconstruction {
public:
  /// Collective. `system` must outlive this object. Throws Unproven if u_h is far from continuous, or g_D or
  /// a derivative of it along the boundary may be unbounded.
  Reconstruction(const DivergenceSystem& system, Draft draft);

  [[nodiscard]] const DivergenceSystem& system() const { return *system_; }
  [[nodiscard]] const std::vector<mesh::Subcell>& active_cells() const {
    return draft_.functions.active_cells;
  }
  [[nodiscard]] const fem::ActiveCellIndex& index() const { return index_; }
  /// The whole step, if there is time.
  [[nodiscard]] const std::optional<enclosure::Subspan>& during() const { return draft_.during; }
  /// About sup|w_c|, and the largest of those.
  [[nodiscard]] double scale(int function) const { return corrections_[function].scale; }
  [[nodiscard]] double scale() const;
  /// For each active cell: a bound on the derivatives of g_D - u_h by the unit coordinates along its
  /// Dirichlet faces, or 0 if it has none. Refining where it is large makes the lifting smaller.
  [[nodiscard]] const std::vector<double>& derivative_misfits() const { return derivative_misfits_; }

  /// Encloses a formula in the symbols of symbols.h, on a prism within one active cell and within the step.
  /// The result also holds with w + c for w, for all c that lie within their entries of `perturbations`.
  [[nodiscard]] enclosure::Cases enclose(const enclosure::EnclosedFormula& formula,
                                         const enclosure::EnclosedGeometry& geometry,
                                         const std::vector<W1InfinityBound>& perturbations = {}) const;

  /// Holds the values of a function on any subcell, and on the whole domain.
  [[nodiscard]] Interval range_on(int function, const mesh::Subcell& subcell) const;
  [[nodiscard]] Interval range(int function) const;

private:
  /// Of one function. The letters are those of the proof.
  struct Corrections {
    double scale = 0;
    /// At least sup|c|.
    double conforming = 0;
    /// The bounds on z.
    W1InfinityBound lifting = {};
  };
  /// Of one flux on one active cell: j, and the same for its time derivative.
  struct FluxJump {
    double value = 0;
    double rate = 0;
  };
  class Models;

  /// Of an active cell, for the polynomials of this degree.
  [[nodiscard]] enclosure::PolynomialEncloser encloser_on(const enclosure::EnclosedGeometry& geometry,
                                                          int cell, int degree) const;
  /// The length of the step, and Markov's factor for the time derivative of a polynomial of this degree.
  [[nodiscard]] Interval duration() const;
  [[nodiscard]] double markov_in_time(int degree) const;
  /// Bounds c on an active cell.
  [[nodiscard]] W1InfinityBound conforming_correction(int function, int cell) const;
  /// Bounds m on a Dirichlet face. The rows of `dirichlet` are g_D and its derivatives.
  [[nodiscard]] W1InfinityBound misfit_on(int function, const enclosure::EnclosedGeometry& face,
                                          const enclosure::EnclosedFormula& dirichlet) const;
  [[nodiscard]] W1InfinityBound bound_misfit(int function);
  void bound_flux_jumps();
  void bound_natural_misfits(int equation);
  void lift_misfits();
  /// False only if z vanishes on `cell`.
  [[nodiscard]] bool may_meet_lifting(const mesh::Subcell& cell) const;

  const DivergenceSystem* system_;
  Draft draft_;
  fem::ActiveCellIndex index_;
  std::vector<Corrections> corrections_;
  /// By equation and active cell.
  std::vector<std::vector<FluxJump>> flux_jumps_;
  std::vector<double> derivative_misfits_;
  double lifting_width_ = max_lifting_width;
  /// By the periodic id of a vertex of the coarse mesh: whether some function is held there.
  std::vector<bool> is_dirichlet_vertex_;
};

} // namespace pinncheck::proof
