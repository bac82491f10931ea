#include "numerics/monomials.h"

#include "support/assertions.h"
#include "support/containers.h"

namespace pinncheck::inline numerics {
namespace {

Monomials make_monomials(int variables, int order) {
  Monomials monomials{.variables = variables, .order = order};
  for (int degree = 0; degree <= order + 1; ++degree)
    monomials.degree_starts.push_back(count_partials(variables, degree - 1));
  for (const Partial& factors : partials_up_to(variables, order)) {
    Monomials::Exponents& exponents = monomials.exponents.emplace_back();
    for (const int variable : factors)
      ++exponents[variable];
  }
  const std::vector<Monomials::Exponents>& all = monomials.exponents;
  for (const Monomials::Exponents& product : all) {
    for (int left = 0; left < count(all); ++left) {
      Monomials::Exponents quotient{};
      std::ranges::transform(product, all[left], quotient.begin(), std::minus());
      const auto right = std::ranges::find(all, quotient) - all.begin();
      if (right < count(all))
        monomials.factor_pairs.push_back(
            {static_cast<Monomials::Index>(left), static_cast<Monomials::Index>(right)});
    }
    monomials.pair_starts.push_back(count(monomials.factor_pairs));
  }
  return monomials;
}

/// By order, and within one order by the number of variables.
std::vector<Monomials> make_all_monomials() {
  std::vector<Monomials> all;
  for (int order = 0; order <= Monomials::max_order; ++order)
    for (int variables = 1; variables <= Monomials::max_variables; ++variables)
      all.push_back(make_monomials(variables, order));
  return all;
}

} // namespace

const Monomials& Monomials::of(int variables, int order) {
  PINNCHECK_ASSERT(variables >= 1 && variables <= max_variables, "monomials in {} variables", variables);
  PINNCHECK_ASSERT(order >= 0 && order <= max_order, "monomials of order {}", order);
  static const std::vector<Monomials> all = make_all_monomials();
  return all[max_variables * order + variables - 1];
}

} // namespace pinncheck::inline numerics
