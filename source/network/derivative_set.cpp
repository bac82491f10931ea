#include "network/derivative_set.h"

#include "support/assertions.h"
#include "support/containers.h"

#include <map>
#include <set>

namespace pinncheck::network {
namespace {

enum class Differentiation { chain_rule, product_rule };

/// A term in a derivative of f(z) or of a b: for each factor, the partial that is taken of it. The factor
/// f^(n)(z) is not listed, as n is the number of the others.
using Term = std::vector<Partial>;

/// The terms of one partial derivative of f(z) or of a b, equal ones repeated. It differentiates by one
/// variable after another, which acts on each factor in turn. Acting on f^(n)(z), it adds a factor.
std::vector<Term> expand(const Partial& partial, Differentiation method) {
  std::vector<Term> terms{Term(method == Differentiation::product_rule ? 2 : 0)};
  for (const int variable : partial) {
    std::vector<Term> differentiated;
    for (const Term& term : terms) {
      for (int k = 0; k < count(term); ++k)
        differentiated.emplace_back(term)[k] = with_variable(term[k], variable);
      if (method == Differentiation::chain_rule)
        differentiated.emplace_back(term).push_back({variable});
    }
    terms = std::move(differentiated);
  }
  return terms;
}

/// The terms of all channels, with equal ones merged.
std::vector<Summand> summands(const DerivativeSet& channels, Differentiation method) {
  PINNCHECK_ASSERT(channels.order() <= highest_order, "order {} is too high", channels.order());
  // By target, and then by factors.
  std::vector<std::map<std::vector<int>, double>> coefficients(channels.size());
  const auto add_terms = [&](int target, const Partial& partial, double weight) {
    for (const Term& term : expand(partial, method)) {
      // A factor that takes the whole partial is the target's own channel, even if that is the combined one.
      std::vector<int> factors;
      for (const Partial& factor : term)
        factors.push_back(factor == partial ? target : channels.index_of(factor));
      if (method == Differentiation::chain_rule)
        std::ranges::sort(factors);
      // A term such as f' z_xx has the coefficient 1. That also holds for the combined channel, since the
      // combined channel of z has the weights in it already.
      double& coefficient = coefficients[target][factors];
      coefficient = contains(factors, target) ? 1 : coefficient + weight;
    }
  };
  for (int channel = 0; channel < count(channels.partials); ++channel)
    add_terms(channel, channels.partials[channel], 1);
  for (const auto& [partial, weight] : channels.combined)
    add_terms(channels.size() - 1, partial, weight);

  std::vector<Summand> result;
  for (int target = 0; target < channels.size(); ++target)
    for (const auto& [factors, coefficient] : coefficients[target]) {
      result.push_back({.target = target, .coefficient = coefficient, .size = count(factors)});
      std::ranges::copy(factors, result.back().factors.begin());
    }
  return result;
}

} // namespace

DerivativeSet DerivativeSet::holding(const std::vector<Partial>& wanted,
                                     const std::vector<std::pair<Partial, double>>& combined) {
  std::set<Partial> closure{{}};
  for (const Partial& partial : wanted) {
    if (count(partial) > highest_order)
      throw UnknownDerivative(fmt::format("derivatives of a network stop at order {}", highest_order));
    // The product rule takes each subset of the variables to its first factor.
    for (const Term& term : expand(partial, Differentiation::product_rule))
      closure.insert(term.front());
  }
  for (const auto& [partial, weight] : combined)
    for (const int variable : partial)
      closure.insert({variable});
  DerivativeSet channels{.partials = {closure.begin(), closure.end()}, .combined = combined};
  std::ranges::stable_sort(channels.partials, {}, count<Partial>);
  return channels;
}

int DerivativeSet::order() const {
  return std::max(count(partials.back()), combined.empty() ? 0 : 2);
}

int DerivativeSet::index_of(const Partial& partial) const {
  const auto found = std::ranges::find(partials, partial);
  PINNCHECK_ASSERT(found != partials.end() || (!combined.empty() && combined[0].first == partial),
                   "no channel carries this derivative of order {}", partial.size());
  // The combined channel comes after the last partial, which is where a failed search ends.
  return static_cast<int>(found - partials.begin());
}

DerivativePattern pattern_of(const DerivativeSet& channels) {
  using Second = DerivativePattern::Second;
  std::vector<std::pair<Partial, double>> laplacian;
  for (int variables = 1; variables <= DerivativePattern::max_variables; ++variables) {
    laplacian.push_back({{variables - 1, variables - 1}, 1});
    // In one variable, the only second derivative is the Laplacian.
    if (channels.partials == partials_up_to(variables, 2) && channels.combined.empty())
      return {variables, variables == 1 ? Second::laplacian : Second::all};
    if (channels.partials != partials_up_to(variables, 1))
      continue;
    if (channels.combined.empty())
      return {variables, Second::none};
    if (channels.combined == laplacian)
      return {variables, Second::laplacian};
  }
  return {};
}

std::vector<Summand> chain_summands(const DerivativeSet& channels) {
  return summands(channels, Differentiation::chain_rule);
}

std::vector<Summand> product_summands(const DerivativeSet& channels) {
  return summands(channels, Differentiation::product_rule);
}

// Each summand of the chain rule is differentiated by each channel of z that it depends on.
std::vector<AdjointSummand> chain_adjoint_summands(const DerivativeSet& channels) {
  std::vector<AdjointSummand> result;
  for (const Summand& forward : chain_summands(channels)) {
    // By the value of z, which stands in f^(n)(z[0]) alone.
    Summand by_value = forward;
    by_value.target = 0;
    result.push_back({.summand = by_value, .derivative = forward.size + 1, .source = forward.target});
    // By a factor, which then drops out. One that stands m times gives m equal summands, which are merged.
    for (int k = 0; k < forward.size; ++k) {
      if (k > 0 && forward.factors[k] == forward.factors[k - 1]) {
        result.back().summand.coefficient += forward.coefficient;
        continue;
      }
      Summand by_factor = forward;
      by_factor.target = forward.factors[k];
      by_factor.size = forward.size - 1;
      by_factor.factors[k] = forward.factors[by_factor.size]; // The last factor fills the gap.
      result.push_back({.summand = by_factor, .derivative = forward.size, .source = forward.target});
    }
  }
  std::ranges::stable_sort(result, {}, [](const AdjointSummand& adjoint) { return adjoint.summand.target; });
  return result;
}

std::vector<Summand> product_adjoint_summands(const DerivativeSet& channels) {
  std::vector<Summand> result = product_summands(channels);
  for (Summand& summand : result)
    std::swap(summand.target, summand.factors[0]);
  std::ranges::stable_sort(result, {}, &Summand::target);
  return result;
}

} // namespace pinncheck::network
