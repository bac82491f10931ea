#pragma once

#include "support/assertions.h"

#include <algorithm>
#include <vector>

/// Names for partial derivatives, and the one order in which all arrays of derivatives are laid out: by
/// rising order of the derivative, and lexicographically within one order. For a function of x and y:
///
///   position     0    1     2     3       4       5       6          ...
///   partial      {}   {0}   {1}   {0, 0}  {0, 1}  {1, 1}  {0, 0, 0}
///   derivative   u    u_x   u_y   u_xx    u_xy    u_yy    u_xxx
///
/// A mixed derivative is stored once. A position does not depend on the order at which the array ends.
namespace pinncheck::inline numerics {

/// A partial derivative, as the sorted list of the variables that it differentiates by. Its size is its
/// order. {0, 0, 1} is d^3 / dx^2 dy, and {} is the value itself. The same lists name monomials: {0, 0, 1} is
/// x^2 y.
using Partial = std::vector<int>;

/// `partial` differentiated once more by `variable`: {0, 2} with 1 gives {0, 1, 2}.
inline Partial with_variable(Partial partial, int variable) {
  partial.insert(std::ranges::upper_bound(partial, variable), variable);
  return partial;
}

/// The number of partials of the orders 0 to m in n variables: the binomial coefficient
///
///   C(n + m, m) = (n + 1) (n + 2) ... (n + m) / m!.
///
/// It is zero for m = -1, so that `count_partials(n, m - 1)` is always the position at which order m starts.
constexpr int count_partials(int n_variables, int max_order) {
  if (max_order < 0)
    return 0;
  int binomial = 1;
  // Each division is exact, as its result is C(n + k, k).
  for (int k = 1; k <= max_order; ++k)
    binomial = binomial * (n_variables + k) / k;
  return binomial;
}

/// All partials of the orders 0 to `max_order`, each at its position.
inline std::vector<Partial> partials_up_to(int n_variables, int max_order) {
  // A partial has one parent: itself without its last variable. So each parent in turn is extended by every
  // variable that keeps it sorted, and the children come out in lexicographic order.
  std::vector<Partial> partials{Partial{}};
  const int n_parents = count_partials(n_variables, max_order - 1);
  for (int parent = 0; parent < n_parents; ++parent) {
    const int last_variable = partials[parent].empty() ? 0 : partials[parent].back();
    for (int variable = last_variable; variable < n_variables; ++variable)
      partials.push_back(with_variable(partials[parent], variable));
  }
  return partials;
}

/// The index of `partial` in `partials_up_to(n_variables, ...)`, found by counting the partials before it.
///
/// Those are all of a lower order, and those of its own order that first differ from it at some entry k by
/// having a smaller variable v there. Their r further entries are any sorted choice from the n - v variables
/// v, ..., n - 1, and there are C(n - v - 1 + r, r) = count_partials(n - v - 1, r) such choices.
inline int partial_position(int n_variables, const Partial& partial) {
  PINNCHECK_DEBUG_ASSERT(std::ranges::is_sorted(partial), "the variables of a partial are not sorted");
  const int order = static_cast<int>(partial.size());
  int position = count_partials(n_variables, order - 1);
  int previous_variable = 0;
  for (int k = 0; k < order; ++k) {
    const int n_further_entries = order - k - 1;
    for (int v = previous_variable; v < partial[k]; ++v)
      position += count_partials(n_variables - v - 1, n_further_entries);
    previous_variable = partial[k];
  }
  return position;
}

} // namespace pinncheck::inline numerics
