#pragma once

#include "numerics/partial.h"

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

/// The basis in which Taylor models store their polynomials, with its multiplication table.
namespace pinncheck::inline numerics {

/// The monomials of total degree up to `order` in t_0, ..., t_(variables - 1). They are numbered as
/// `partials_up_to` numbers derivatives: 1, t_0, t_1, t_0^2, t_0 t_1, t_1^2, ... in two variables.
struct Monomials {
  /// The counts of roundings in taylor_model.cpp rest on these limits, and the volume of a comparison's
  /// region in enclosed_formula.cpp rests on the first. Both files check theirs when they are compiled.
  static constexpr int max_variables = 3;
  static constexpr int max_order = 8;
  static constexpr int max_size = count_partials(max_variables, max_order);

  /// The number of a monomial. One byte keeps the largest multiplication table, of 3003 pairs, within 6 kB.
  using Index = std::uint8_t;
  static_assert(max_size - 1 <= std::numeric_limits<Index>::max(), "the monomials need a wider index");

  using Exponents = std::array<int, max_variables>;
  struct FactorPair {
    Index left = 0;
    Index right = 0;
  };

  int variables = 0;
  int order = 0;
  /// For each monomial, the power of each variable. It is zero beyond `variables`.
  std::vector<Exponents> exponents = {};
  /// The monomials of degree d have the numbers from degree_starts[d] to before degree_starts[d + 1].
  std::vector<int> degree_starts = {};
  /// The ordered pairs whose product is monomial k stand from pair_starts[k] to before pair_starts[k + 1].
  std::vector<FactorPair> factor_pairs = {};
  std::vector<int> pair_starts = {0};

  /// The one table for 1 to `max_variables` variables and an order from 0 to `max_order`. It lives as long as
  /// the process, and threads may share it.
  static const Monomials& of(int variables, int order);
  [[nodiscard]] int size() const { return static_cast<int>(exponents.size()); }
};

} // namespace pinncheck::inline numerics
