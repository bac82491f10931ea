#pragma once

#include <vector>

namespace pinncheck::constants {

/// A constant that was extrapolated from several spaces, with an estimate of its error.
struct Estimated {
  double value = 0;
  double error = 0;
};

/// The values of one constant in ever finer spaces.
class Sequence {
public:
  struct Term {
    /// The square of the degree over the size of the cells, in any unit. Near a singularity the error is a
    /// power of this, whether the degree rises or the cells are halved.
    double resolution = 0;
    double value = 0;
    /// What the eigensolver, and what rounding, may have left in the value.
    double slack = 0;
    double rounding = 0;
  };

  void add(const Term& term) { terms_.push_back(term); }
  [[nodiscard]] int size() const { return static_cast<int>(terms_.size()); }
  [[nodiscard]] const Term& last() const { return terms_.back(); }
  /// The last value less the one before it; infinite if there is none.
  [[nodiscard]] double last_step() const;

  /// Takes the error to fall as a power of the resolution, which overrates it where it falls faster.
  /// The error is infinite if there are fewer than two terms.
  [[nodiscard]] Estimated limit() const;

private:
  std::vector<Term> terms_;
};

} // namespace pinncheck::constants
