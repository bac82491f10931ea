#pragma once

// What study.h finds out about an operator, and conclusions.h reads. It is the same on all ranks, but for
// `modes`.

#include "constants/constants.h"
#include "constants/convergence.h"
#include "constants/poles.h"
#include "constants/symbol_range.h"

namespace pinncheck::constants {

struct Evidence {
  // The problem.

  Norm norm = Norm::h1;
  int dim = 1;
  double diameter = 0;
  bool is_saddle = false;
  bool has_edge_elements = false;
  /// The relative error at which alpha and the Poincaré constant are settled.
  double goal = 0;

  // The limits that no space attains.

  SymbolRange symbol = {};
  Poles poles = {};

  // The operator's structure. The last two come from samples of the coefficients, and so are no proof.

  bool is_symmetric = false;
  /// Whether there are terms of order zero and all of them raise alpha. A tiny alpha is then not taken for
  /// zero.
  bool only_absorbs = false;
  /// Whether the coefficients show, point by point, that alpha is `symbol.least` itself.
  bool alpha_is_symbol_minimum = false;

  // The values in the spaces. A sequence ends once its constant is settled, so their lengths differ.

  Sequence alphas = {};
  /// The spaces of `alphas`, and the eigenfunctions in the last.
  std::vector<Level> levels = {};
  std::vector<Mode> modes = {};
  /// The size of the terms that cancel in alpha, against which it may count as zero.
  double alpha_terms = 0;
  /// `truncation_excess` of the poles in the last space of `alphas`.
  double pole_truncation = 0;

  Sequence continuities = {};
  /// `ShortWaves::continuity` in the last space of `continuities`.
  double short_wave_continuity = 0;

  Sequence inf_sups = {};
  double inf_sup_terms = 0;
  /// `ShortWaves::Dispersion::absolute` in the last space that inf-sup was wanted in, and in the one before.
  double dispersion = 0;
  double previous_dispersion = 0;

  /// The Laplacian's smallest eigenvalue.
  Sequence laplacians = {};

  /// The solver's message, if the spaces ended because a factorisation did not fit.
  std::optional<std::string> memory_shortage = {};

  /// Proven.
  Expected<double> alpha_lower = {};
};

} // namespace pinncheck::constants
