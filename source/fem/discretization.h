#pragma once

#include "fem/forest.h"
#include "fem/piecewise.h"
#include "fem/system.h"
#include "fem/weak_form.h"

#include "support/errors.h"

namespace pinncheck {

/// An integrand that is NaN or infinite somewhere.
class NotFinite : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// A problem's finite element space with its essential conditions, on a forest that must stay as it is.
/// All methods are collective.
class Discretization {
public:
  /// `sees_rims` swaps the Gauss rule for one that notices a jump near the rim of a leaf.
  Discretization(const Problem& problem, const Forest& forest, int degree, bool sees_rims = false);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] const System& system() const { return system_; }
  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] Coefficients zero() const { return Coefficients(space_.owned); }

  /// The form's value at `state` for each test function.
  [[nodiscard]] Coefficients residual(const WeakForm& form, const Coefficients& state) const;
  /// The same at any function less `shift`.
  [[nodiscard]] Coefficients residual(const WeakForm& form, const FieldFunction& state,
                                      const Coefficients& shift) const;

  /// The Jacobian at `state`, and two vectors: the residual, and its derivative along `lift`, which need not
  /// vanish where the unknowns are constrained.
  [[nodiscard]] Assembled linearize(const WeakForm& form, const Coefficients& state,
                                    const Coefficients& lift) const;
  /// The Jacobian at any function, or at zero if `state` is empty.
  [[nodiscard]] Matrix jacobian(const WeakForm& form, const FieldFunction& state = {}) const;

  /// Coefficients near `fields`, which need not meet the constraints.
  [[nodiscard]] Coefficients approximate(const FieldFunction& fields) const;
  [[nodiscard]] Piecewise to_piecewise(const Coefficients& u) const;

  /// 1 at each unknown of a block, and 0 elsewhere.
  [[nodiscard]] Coefficients indicator(int block) const;
  /// Whether many leaves are far thinner than they are long. Multigrid does not converge on those.
  [[nodiscard]] bool has_flat_leaves() const;
  /// What multigrid needs to know of the space; nothing where a factorisation is better.
  [[nodiscard]] std::vector<Coefficients> multigrid_modes() const;

private:
  using State = std::function<Jets(int leaf, const ShapeTables&, const Shapes&)>;
  [[nodiscard]] Assembled assemble(const WeakForm& form, const State& state, bool with_matrix,
                                   const Table* lift) const;

  const Problem& problem_;
  int degree_;
  Space space_;
  System system_;
  Rule rule_;
  ShapeTables tables_;
};

} // namespace pinncheck
