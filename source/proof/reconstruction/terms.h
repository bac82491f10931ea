#pragma once

/// Upper bounds on the residuals of a reconstruction, which are the terms of every majorant. The integrals
/// are enclosed by Taylor models: no quadrature enters. With time, they are over the step too.

#include "proof/reconstruction/reconstruction.h"

namespace pinncheck::proof {

/// A vector function v in the symbols of symbols.h. It lives in the cells, or on some parts of the boundary.
struct Term {
  Exprs in_cells = {};
  /// Empty, or an entry for each part.
  std::vector<Exprs> on_parts = {};
  /// Steers only: about what a unit of its L2 norm adds to the majorant.
  double weight = 0;
};

/// Upper bounds on one term.
struct Size {
  /// int |v|^2, int |v| and sup|v|.
  double squared = 0;
  double absolute = 0;
  double largest = 0;

  [[nodiscard]] double l2() const { return rounded_up(std::sqrt(squared)); }
};

/// One for each term.
using Sizes = std::vector<Size>;

/// Those of the union of the cells, rounded up.
Sizes sum_of(const std::vector<Sizes>& by_cell);

/// The sum of the weighted L2 norms.
double weighted_size(const std::vector<Term>& terms, const Sizes& sizes);

/// Collective. On each active cell with its faces on the boundary, on every rank. No work is spent on making
/// the `weighted_size` of their sum much smaller than `precision`.
std::vector<Sizes> sizes_by_cell(const Reconstruction& reconstruction, const std::vector<Term>& terms,
                                 double precision);

/// Collective. In the whole domain, at the start of the step.
Sizes sizes_at_start(const Reconstruction& reconstruction, const std::vector<Term>& terms, double precision);

/// Collective. Likewise those of the terms at the end of one step, less the same at the start of the next.
Sizes sizes_of_jumps(const Reconstruction& before, const Reconstruction& after,
                     const std::vector<Term>& terms, double precision);

} // namespace pinncheck::proof
