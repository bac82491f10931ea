#pragma once

#include <algorithm>
#include <vector>

namespace pinncheck::inline numerics {

/// A partial derivative: the variables that it differentiates by, in rising order. {0, 0, 1} is d3/dx2dy,
/// and {} is the value itself.
using Partial = std::vector<int>;

inline Partial with_variable(Partial partial, int variable) {
  partial.insert(std::upper_bound(partial.begin(), partial.end(), variable), variable);
  return partial;
}

/// Each distinct partial derivative up to `order`: by rising order, and lexicographic within one order.
inline std::vector<Partial> partials_up_to(int variables, int order) {
  std::vector<Partial> all{{}};
  for (std::size_t next = 0; next < all.size() && static_cast<int>(all[next].size()) < order; ++next)
    for (int variable = all[next].empty() ? 0 : all[next].back(); variable < variables; ++variable)
      all.push_back(with_variable(all[next], variable));
  return all;
}

/// The length of `partials_up_to(variables, order)`; zero for order -1.
constexpr int count_partials(int variables, int order) {
  int result = order < 0 ? 0 : 1;
  for (int k = 1; k <= order; ++k)
    result = result * (variables + k) / k;
  return result;
}

/// The position of `partial` in `partials_up_to(variables, ...)`.
inline int partial_position(int variables, const Partial& partial) {
  const int order = static_cast<int>(partial.size());
  int position = count_partials(variables, order - 1);
  for (int k = 0; k < order; ++k)
    for (int skipped = k == 0 ? 0 : partial[k - 1]; skipped < partial[k]; ++skipped)
      position += count_partials(variables - skipped - 1, order - k - 1);
  return position;
}

} // namespace pinncheck::inline numerics
