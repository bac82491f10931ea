#pragma once

// Extrapolating a constant from its values in ever finer spaces.

#include "constants/range.h"

#include <array>
#include <optional>
#include <vector>

namespace pinncheck::constants {

/// The values of one constant, in the order of rising resolution.
class Sequence {
public:
  struct Term {
    /// p^2 / h for the degree p and the cell size h, in any unit. The nodes of a cell lie about h / p^2 apart
    /// at its ends. So at a singular vertex the error is a power of this, whether p rises or h falls.
    double resolution = 0;
    double value = 0;
    /// What the eigensolver may have left in the value, with a margin. It is infinite if it broke down.
    double slack = 0;
    /// What rounding may have left in it.
    double rounding = 0;
  };

  void add(const Term& term) { terms_.push_back(term); }
  [[nodiscard]] int size() const { return static_cast<int>(terms_.size()); }
  /// There must be a term.
  [[nodiscard]] const Term& last() const;
  /// The last value minus the one before it. It is infinite if there are fewer than two.
  [[nodiscard]] double last_step() const;

  /// The limit, extrapolated from the last three terms. It assumes that the error falls as a power of the
  /// resolution, which overrates it where it falls faster. If the terms show no rate, the result is the last
  /// value, and its error the last step. The error is a heuristic, and infinite with fewer than two terms.
  [[nodiscard]] Estimate limit() const;

private:
  std::vector<Term> terms_;
};

/// The s for which the error of three successive values falls as resolution^-s. Nothing unless they converge
/// from one side, by steps above `noise`.
std::optional<double> observed_order(const std::array<Sequence::Term, 3>& terms, double noise);

} // namespace pinncheck::constants
