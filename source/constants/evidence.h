#pragma once

#include "constants/poles.h"
#include "constants/short_waves.h"
#include "constants/symbol_range.h"

namespace pinncheck::constants {

/// All that has been found of an operator's constants.
struct Evidence {
  EnergyNorm norm = EnergyNorm::h1;
  bool is_saddle = false;
  bool is_symmetric = false;
  /// Whether the terms of order zero can only raise alpha, so that a tiny alpha need not be zero.
  bool only_absorbs = false;

  /// Whether the coefficients show, point by point, that alpha is no less than the symbol's least value.
  bool symbol_is_least = false;

  /// What no mesh attains.
  SymbolRange symbol = {};
  Poles poles = {};
  /// `Poles::truncation` for the last space of `alphas`.
  double truncation = 0;
  /// `ShortWaves::continuity` for the last space of `continuities`.
  double short_wave_continuity = 0;
  /// `ShortWaves::dispersion` for the last two spaces of `inf_sups`.
  std::array<double, 2> dispersions = {};

  Sequence alphas = {};
  Sequence continuities = {};
  Sequence inf_sups = {};
  /// The Laplacian's least eigenvalue.
  Sequence laplacians = {};
  /// The size of the terms that cancel where alpha, or inf-sup, is zero.
  double alpha_terms = 0;
  double inf_sup_terms = 0;
  /// Proven.
  std::optional<double> alpha_lower = {};
};

/// What the evidence says of one constant.
struct Conclusion {
  /// The value or its error may be infinite.
  Estimated estimate = {0, HUGE_VAL};
  /// If not empty: why the estimate is no figure to report.
  std::string absence = {};
  /// No finer space is needed, or none would help.
  bool is_settled = false;
  /// Whether it is positive; empty if that lies within its error.
  std::optional<bool> is_positive = {};
};

/// `goal` is the relative error at which a constant is settled.
Conclusion conclude_alpha(const Evidence& evidence, double goal, int dim);
Conclusion conclude_continuity(const Evidence& evidence, int dim);
/// At a saddle point: that of the constraint.
Conclusion conclude_inf_sup(const Evidence& evidence, const Conclusion& alpha);
Conclusion conclude_poincare(const Evidence& evidence, double goal, double diameter);
Conclusion conclude_embedding(const Estimated& found);

/// The constants that depend on the coefficients.
struct OperatorConclusions {
  Conclusion alpha = {};
  Conclusion continuity = {};
  Conclusion inf_sup = {};
};

/// Widens `found` to hold the constants of `ends`, for which the cut leaves were filled with their lowest and
/// their highest material. Withholds a figure that they move too far, and a verdict that they do not share.
OperatorConclusions allowing_for_cuts(OperatorConclusions found,
                                      const std::array<OperatorConclusions, 2>& ends,
                                      const std::string& place);

/// Widens `found` for a jump that lies this far from the faces, relative to the domain.
OperatorConclusions allowing_for_misfit(OperatorConclusions found, double misfit);

/// A smaller alpha is zero to rounding.
double alpha_rounding(const Evidence& evidence);

} // namespace pinncheck::constants
