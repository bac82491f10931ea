#include "io/networks/layer_order.h"

#include "io/networks/symbolic_array.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

namespace pinncheck::io {
namespace {

using Chain = std::vector<int>;
using Chains = std::vector<Chain>;
using Layers = std::vector<LayerShape>;

/// Beyond these, names say too little to be worth the search.
constexpr int most_words = 7;
constexpr int most_chains = 200;
constexpr int longest_name = 1000;

[[noreturn]] void order_is_open() {
  throw GraphError("the order of the layers cannot be told from their names and shapes");
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// Words and numbers in turn, a word first: "fc1_2" is "fc", "1", "_", "2". Words may be empty.
std::vector<std::string> parts_of(const std::string& name) {
  std::vector<std::string> parts(1);
  for (const char c : name) {
    if (is_digit(c) != (parts.size() % 2 == 0))
      parts.emplace_back();
    parts.back() += c;
  }
  return parts;
}

/// The chains that the names allow. Numbers run in rising order, and a name before those that extend it: fc1,
/// fc1_1, fc2. Words may run in any order in which the shapes fit, but the layers of one word stay together.
class ChainSearch {
public:
  explicit ChainSearch(const Layers& layers) : layers_(layers) {
    for (const LayerShape& layer : layers) {
      if (count(layer.name) > longest_name)
        order_is_open();
      parts_.push_back(parts_of(layer.name));
    }
  }

  /// Of layers whose names agree before part `depth`, which is a word.
  [[nodiscard]] Chains by_words(const Chain& group, int depth) const {
    Chain ended;
    // A word without a number, as "fc" beside "fc1", may come first or last.
    std::map<std::pair<std::string, bool>, Chain> words;
    for (const int layer : group)
      if (count(parts_[layer]) == depth)
        ended.push_back(layer);
      else
        words[{parts_[layer][depth], count(parts_[layer]) > depth + 1}].push_back(layer);
    if (count(words) > most_words || ended.size() > 1)
      order_is_open();
    std::vector<Chains> pieces;
    for (const auto& [word, members] : words)
      pieces.push_back(word.second ? by_numbers(members, depth + 1) : Chains{members});
    Chain order(pieces.size());
    std::iota(order.begin(), order.end(), 0);
    Chains found;
    do {
      Chains chains{ended};
      for (const int piece : order)
        chains = linked(chains, pieces[piece]);
      append(found, chains);
      if (count(found) > most_chains)
        order_is_open();
    } while (std::next_permutation(order.begin(), order.end()));
    return found;
  }

private:
  [[nodiscard]] Chains by_numbers(const Chain& group, int depth) const {
    std::map<double, Chain> numbers;
    for (const int layer : group)
      numbers[parse_number(parts_[layer][depth]).value_or(0)].push_back(layer);
    Chains chains(1);
    for (const auto& entry : numbers)
      chains = linked(chains, by_words(entry.second, depth + 1));
    return chains;
  }

  /// Each of `heads`, followed by each of `tails` that fits.
  [[nodiscard]] Chains linked(const Chains& heads, const Chains& tails) const {
    Chains chains;
    for (const Chain& head : heads)
      for (const Chain& tail : tails)
        if (head.empty() || layers_[head.back()].outputs == layers_[tail.front()].inputs)
          append(chains.emplace_back(head), tail);
    if (count(chains) > most_chains)
      order_is_open();
    return chains;
  }

  const Layers& layers_;
  std::vector<std::vector<std::string>> parts_;
};

bool name_has(const LayerShape& layer, std::string_view word) {
  return lower_case(layer.name).find(word) != std::string::npos;
}

/// Layers whose shapes close to a ring form a chain from each of them. A network has few inputs and widens
/// them, so other chains are set aside. Between the rest, the order of definition or the word "encoder"
/// decides.
Chain likeliest(const Layers& layers, Chains chains, const Chain& as_defined) {
  constexpr int most_inputs = 8; // Space, time and a few parameters.
  const auto inputs = [&](const Chain& chain) { return layers[chain[0]].inputs; };
  std::stable_sort(chains.begin(), chains.end(),
                   [&](const Chain& a, const Chain& b) { return inputs(a) < inputs(b); });
  const long long narrowest = inputs(chains[0]);
  std::erase_if(chains, [&](const Chain& chain) {
    return inputs(chain) > narrowest &&
           (inputs(chain) > most_inputs || layers[chain[0]].outputs <= inputs(chain));
  });
  if (chains.size() == 1)
    return chains[0];
  const auto has_same_inputs = [&](const Chain& a, const Chain& b) { return inputs(a) == inputs(b); };
  if (std::adjacent_find(chains.begin(), chains.end(), has_same_inputs) != chains.end())
    order_is_open();
  for (const Chain& chain : chains)
    if (name_has(layers[chain.front()], "enc") && name_has(layers[chain.back()], "dec"))
      return chain;
  if (!contains(chains, as_defined))
    order_is_open();
  return as_defined;
}

/// The name without the layer's own number: "nets.0." for "nets.0.2", and "fc_u" for "fc_u1".
std::string family_of(const LayerShape& layer) {
  const std::size_t last_digit = layer.name.find_last_of("0123456789");
  if (last_digit == std::string::npos)
    return layer.name;
  return layer.name.substr(0, layer.name.find_last_not_of("0123456789", last_digit) + 1);
}

/// Where a chain narrows to the width of its input, the next layer may take that input: the layers are then
/// two networks side by side. Refuses if the names change there, or the width is 1, through which no one
/// would chain.
std::string check_one_network(const Layers& layers, const Chain& chain) {
  const long long inputs = layers[chain[0]].inputs;
  std::string doubt;
  for (int k = 1; k < count(chain); ++k) {
    const LayerShape& before = layers[chain[k - 1]];
    const LayerShape& after = layers[chain[k]];
    if (after.inputs != inputs || before.inputs <= inputs ||
        (name_has(before, "enc") && name_has(after, "dec")))
      continue;
    const std::string clause = fmt::format(
        "layer '{}' may follow '{}', or start a second network of the same input", after.name, before.name);
    if (inputs == 1 || family_of(before) != family_of(after))
      throw GraphError(clause);
    doubt = "By its shape, " + clause;
  }
  return doubt;
}

bool is_chain(const Layers& layers) {
  return std::adjacent_find(layers.begin(), layers.end(), [](const LayerShape& a, const LayerShape& b) {
           return a.outputs != b.inputs;
         }) == layers.end();
}

} // namespace

LayerOrder order_layers(const Layers& layers, bool is_as_defined) {
  Chain all(layers.size());
  std::iota(all.begin(), all.end(), 0);
  const Chains chains = ChainSearch(layers).by_words(all, 0);
  if (chains.empty())
    throw GraphError("the shapes of the layers form no chain");
  // A dict that was sorted as text, with 10 before 2, has lost the order of definition.
  constexpr int fewest_with_two_digits = 6;
  const bool is_sorted = std::is_sorted(
      layers.begin(), layers.end(), [](const LayerShape& a, const LayerShape& b) { return a.name < b.name; });
  const bool has_order =
      is_as_defined && is_chain(layers) && !(is_sorted && count(layers) >= fewest_with_two_digits);
  const Chain chain = likeliest(layers, chains, has_order ? all : Chain());
  if (has_order && !contains(chains, all) && layers[0].inputs == layers[chain[0]].inputs) {
    const auto [stored, named] = std::mismatch(all.begin(), all.end(), chain.begin());
    throw GraphError(fmt::format("layer '{}' is stored before '{}', but their names give the other order",
                                 layers[*stored].name, layers[*named].name));
  }
  return {chain, check_one_network(layers, chain)};
}

} // namespace pinncheck::io
