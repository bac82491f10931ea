#pragma once

#include "mesh/subcell.h"
#include "numerics/variables.h"

/// The pieces of space and time on which functions are enclosed.
namespace pinncheck::enclosure {

/// A span of time, or a part of one that repeated halving gave. It is to a time step what a subcell is to a
/// coarse cell: `lower` and `size` are dyadic fractions of the whole, so its parts leave no gap.
struct Subspan {
  TimeSpan whole;
  /// Which step `whole` is, for a caller that has several.
  int step = 0;
  double lower = 0;
  /// Zero for the instant at `lower`.
  double size = 1;

  [[nodiscard]] bool is_instant() const { return size == 0; }
  /// Rounded, and so for messages only.
  [[nodiscard]] double middle() const { return whole.at(lower + size / 2); }
  [[nodiscard]] Subspan first_instant() const { return {whole, step, lower, 0}; }
  [[nodiscard]] Subspan last_instant() const { return {whole, step, lower + size, 0}; }
};

/// A subcell or subface during a subspan. In a stationary problem it is just the subcell or subface.
struct Prism {
  mesh::CellOrFace on;
  std::optional<Subspan> during = {};

  [[nodiscard]] bool lasts() const { return during && !during->is_instant(); }
};

using Prisms = std::vector<Prism>;

/// Each of `subcells`, during one subspan.
Prisms prisms_over(const mesh::CellsOrFaces& subcells, const std::optional<Subspan>& during = {});

/// The parts from halving in space alone, in time alone, and in both. What has no extent is not halved.
Prisms halves_in_space(const Prism& prism, int dim);
Prisms halves_in_time(const Prism& prism);
Prisms children(const Prism& prism, int dim);

} // namespace pinncheck::enclosure
