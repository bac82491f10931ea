#include "network/derivative_set.h"

#include "support/containers.h"

#include <map>
#include <set>
#include <stdexcept>

namespace pinncheck::network {
namespace {

using Product = std::vector<Partial>;

/// Differentiates by one variable after another. Each goes to one of the factors, or, if `may_grow`, starts
/// a new one.
std::vector<Product> spread(const Partial& partial, const Product& start, bool may_grow) {
  std::vector<Product> products{start};
  for (const int variable : partial) {
    std::vector<Product> next;
    for (const Product& product : products) {
      for (int k = 0; k < count(product); ++k)
        next.emplace_back(product)[k] = with_variable(product[k], variable);
      if (may_grow)
        next.emplace_back(product).push_back({variable});
    }
    products = std::move(next);
  }
  return products;
}

std::vector<Summand> summands(const DerivativeSet& channels, const Product& start, bool is_chain) {
  std::map<std::pair<int, std::vector<int>>, double> merged;
  const auto add = [&](int target, const Partial& partial, double weight) {
    for (const Product& product : spread(partial, start, is_chain)) {
      std::vector<int> factors;
      for (const Partial& factor : product)
        factors.push_back(factor == partial ? target : channels.index_of(factor));
      if (is_chain)
        std::sort(factors.begin(), factors.end());
      // The combined channel of a factor already holds the weights, and enters once.
      const bool whole = std::find(factors.begin(), factors.end(), target) != factors.end();
      double& coefficient = merged[{target, factors}];
      coefficient = whole ? 1 : coefficient + weight;
    }
  };
  for (int channel = 0; channel < count(channels.partials); ++channel)
    add(channel, channels.partials[channel], 1);
  for (const auto& [partial, weight] : channels.combined)
    add(channels.size() - 1, partial, weight);
  std::vector<Summand> result;
  for (const auto& [key, coefficient] : merged) {
    result.push_back({key.first, coefficient, count(key.second)});
    std::copy(key.second.begin(), key.second.end(), result.back().factors.begin());
  }
  return result;
}

} // namespace

DerivativeSet DerivativeSet::holding(const std::vector<Partial>& wanted,
                                     const std::vector<std::pair<Partial, double>>& combined) {
  std::set<Partial> all{{}};
  for (const Partial& partial : wanted) {
    if (count(partial) > highest_order)
      throw UnknownDerivative("derivatives of a network stop at order 4");
    for (const Product& product : spread(partial, {{}, {}}, false))
      all.insert(product.front());
  }
  for (const auto& term : combined)
    for (const int variable : term.first)
      all.insert({variable});
  DerivativeSet channels{{all.begin(), all.end()}, combined};
  std::stable_sort(channels.partials.begin(), channels.partials.end(),
                   [](const Partial& a, const Partial& b) { return a.size() < b.size(); });
  return channels;
}

int DerivativeSet::order() const {
  return std::max(count(partials.back()), combined.empty() ? 0 : 2);
}

int DerivativeSet::index_of(const Partial& partial) const {
  const auto found = std::find(partials.begin(), partials.end(), partial);
  if (found == partials.end() && (combined.empty() || combined[0].first != partial))
    throw std::invalid_argument("no channel carries this derivative");
  return static_cast<int>(found - partials.begin());
}

std::vector<Summand> chain_summands(const DerivativeSet& channels) {
  return summands(channels, {}, true);
}

std::vector<Summand> product_summands(const DerivativeSet& channels) {
  return summands(channels, {{}, {}}, false);
}

std::vector<Adjoint> chain_adjoints(const DerivativeSet& channels) {
  std::vector<Adjoint> all;
  for (const Summand& summand : chain_summands(channels)) {
    all.push_back(
        {{0, summand.coefficient, summand.size, summand.factors}, summand.size + 1, summand.target});
    for (int k = 0; k < summand.size; ++k) {
      if (k > 0 && summand.factors[k] == summand.factors[k - 1]) {
        all.back().summand.coefficient += summand.coefficient;
        continue;
      }
      Summand rest{summand.factors[k], summand.coefficient, summand.size - 1, summand.factors};
      rest.factors[k] = summand.factors[rest.size];
      all.push_back({rest, summand.size, summand.target});
    }
  }
  std::stable_sort(all.begin(), all.end(),
                   [](const Adjoint& a, const Adjoint& b) { return a.summand.target < b.summand.target; });
  return all;
}

std::vector<Summand> product_adjoints(const DerivativeSet& channels) {
  std::vector<Summand> all = product_summands(channels);
  for (Summand& summand : all)
    std::swap(summand.target, summand.factors[0]);
  std::stable_sort(all.begin(), all.end(),
                   [](const Summand& a, const Summand& b) { return a.target < b.target; });
  return all;
}

Pattern pattern_of(const DerivativeSet& channels) {
  for (int variables = 1; variables <= 3; ++variables) {
    std::vector<std::pair<Partial, double>> laplacian;
    for (int axis = 0; axis < variables; ++axis)
      laplacian.push_back({{axis, axis}, 1});
    if (channels.partials == partials_up_to(variables, 2) && channels.combined.empty())
      return {variables, variables == 1 ? Pattern::Second::sum : Pattern::Second::all};
    if (channels.partials == partials_up_to(variables, 1) &&
        (channels.combined.empty() || channels.combined == laplacian))
      return {variables, channels.combined.empty() ? Pattern::Second::none : Pattern::Second::sum};
  }
  return {};
}

} // namespace pinncheck::network
