#pragma once

// A stated operator's constants in one space. docs/constants.md defines them as eigenvalues.

#include "linear_algebra/pencil.h"
#include "spectra/galerkin_space.h"
#include "spectra/numerical_range.h"

namespace pinncheck::spectra {

using linear_algebra::PencilPair;
using linear_algebra::PencilSearch;

/// All that is assembled.
struct Statement {
  forms::StatedOperator stated;
  forms::WeakForm norm;
  /// Linear functionals that vanish on the space, besides the conditions at points.
  std::vector<forms::WeakForm> constraints = {};
  /// See `forms::conformity_penalty`. They are empty in a space of the user's choice.
  forms::WeakForm form_penalty = {};
  forms::WeakForm norm_penalty = {};

  [[nodiscard]] bool has_penalty() const {
    return !form_penalty.interior_faces.empty() || !norm_penalty.interior_faces.empty();
  }
};

/// The least eigenvalues of the form's symmetric part, without the multipliers.
struct Coercivity {
  /// The first is alpha. Of a sesquilinear form, they are those of Re(exp(-i angle) a), and alpha stands
  /// apart.
  std::vector<PencilPair> pairs = {};
  PencilPair alpha = {};
  /// The size of the terms that cancel in alpha, against which it may count as zero.
  double terms = 0;
  /// Of a sesquilinear form.
  std::optional<RangeDistance> range = {};
};

struct InfSup {
  PencilPair pair = {};
  /// A scale against which it may count as zero.
  double terms = 0;
  /// If it is zero at a saddle point: how many multipliers no primal function feels, and the constant without
  /// them.
  int n_spurious = 0;
  std::optional<double> reduced = {};
  /// At a saddle point: whether Brezzi's theorem applies. Its two blocks of constraints must be multiples of
  /// each other, row by row, and a block between the multipliers must have the sign of a penalty.
  bool is_sufficient = true;
  /// False if there is such a block, which may make up for an unstable constraint.
  bool is_necessary = true;
};

/// All its methods are collective. They throw `linear_algebra::OutOfMemory` if a factorisation does not fit.
class SpaceSpectrum {
public:
  /// Both must outlive this object.
  SpaceSpectrum(const Statement& statement, const GalerkinSpace& space);

  [[nodiscard]] bool is_symmetric() const { return is_symmetric_; }

  /// Nothing if the form has no lower bound. `limits` and `first_angle` are for a sesquilinear one. Throws a
  /// ComputationError if the norm vanishes on the whole space.
  [[nodiscard]] std::optional<Coercivity>
  coercivity(const PencilSearch& search, const RangeLimits& limits = {}, double first_angle = 0) const;
  /// Of a sesquilinear form: `known` points of its numerical range, and more from the boundary of that.
  [[nodiscard]] std::vector<Complex> outline(const RangeLimits& limits,
                                             const std::vector<Complex>& known) const;
  /// Nothing if the form is unbounded. The search's `cluster_start` and `guess` are for this constant.
  [[nodiscard]] std::optional<PencilPair> continuity(PencilSearch search) const;
  /// At a saddle point it is that of the constraint. Nothing if it is infinite.
  [[nodiscard]] std::optional<InfSup> inf_sup(const PencilSearch& search, const Coercivity& coercivity) const;

private:
  /// Re(exp(-i angle) a) against the norm, on the primal DoFs.
  [[nodiscard]] linear_algebra::Pencil rotated_pencil(double angle) const;
  [[nodiscard]] std::optional<std::vector<PencilPair>> rotated_pairs(double angle,
                                                                     const PencilSearch& search) const;
  [[nodiscard]] SupportPoint support_point(const PencilPair& pair) const;
  /// Its eigenvalues are the singular values of a matrix in a norm, and their negatives.
  [[nodiscard]] linear_algebra::Pencil singular_value_pencil(const LocalMatrix& matrix,
                                                             const LocalMatrix& norm) const;
  [[nodiscard]] std::optional<InfSup> saddle_inf_sup(const PencilSearch& search) const;
  [[nodiscard]] std::optional<InfSup> constraint_inf_sup(const LocalMatrix& b,
                                                         const PencilSearch& search) const;
  [[nodiscard]] std::vector<LocalVector> constants_of_multipliers(const LocalMatrix& constraint) const;
  [[nodiscard]] LocalMatrix matrix_of(const forms::WeakForm& form) const;

  const Statement& statement_;
  const GalerkinSpace& space_;
  LocalMatrix form_;
  LocalMatrix norm_;
  LocalMatrix form_penalty_;
  LocalMatrix norm_penalty_;
  /// The norm, with its penalty unless the form has one: that keeps kinks out of a least quotient.
  LocalMatrix norm_for_minimum_;
  /// The imaginary parts of a sesquilinear form and of its penalty, and else zero.
  LocalMatrix imaginary_form_;
  LocalMatrix imaginary_penalty_;
  std::vector<LocalVector> constraints_;
  /// Their columns are unit vectors.
  LocalMatrix primal_;
  LocalMatrix multipliers_;
  bool is_symmetric_ = false;
};

} // namespace pinncheck::spectra
