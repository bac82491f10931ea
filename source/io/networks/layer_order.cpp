#include "io/networks/layer_order.h"

#include "support/assertions.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

namespace pinncheck::io {
namespace {

using Layers = std::vector<LayerShape>;
/// Indices of layers, in an order in which the outputs of each fit the inputs of the next.
using Chain = std::vector<int>;
using Chains = std::vector<Chain>;

// Limits on the work of the search. A file beyond them is refused, as one whose order is open.
/// The different words at one place in the names. Each order of them is tried: 7! = 5040.
constexpr int max_words = 7;
/// The chains that are kept for one group of layers.
constexpr int max_chains = 200;
/// It bounds the depth of the recursion.
constexpr int max_name_length = 1000;

constexpr std::string_view digits = "0123456789";

[[noreturn]] void refuse_open_order() {
  throw GraphError("the order of the layers cannot be told from their names and shapes");
}

/// 0, 1, ..., n - 1
std::vector<int> indices_up_to(int n) {
  std::vector<int> indices(n);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Words and numbers in turn, a word first: "fc1_2" is "fc", "1", "_", "2". The first word may be empty.
std::vector<std::string> split_name(const std::string& name) {
  std::vector<std::string> parts(1);
  for (const char c : name) {
    const bool is_in_number = parts.size() % 2 == 0;
    if (contains(digits, c) != is_in_number)
      parts.emplace_back();
    parts.back() += c;
  }
  return parts;
}

/// Finds the chains that the names allow. Numbers run in rising order, and a name before those that extend
/// it: fc1, fc1_1, fc2. Words may run in any order in which the shapes fit, but the layers of one word stay
/// together.
class ChainSearch {
public:
  explicit ChainSearch(const Layers& layers) : layers_(layers) {
    for (const LayerShape& layer : layers) {
      if (count(layer.name) > max_name_length)
        refuse_open_order();
      name_parts_.push_back(split_name(layer.name));
    }
  }

  /// The chains of a `group` of layers whose names agree before part `depth`, which is a word.
  [[nodiscard]] Chains chains_by_word(const std::vector<int>& group, int depth) const {
    // A word without a number, as "fc" beside "fc1", counts as another word: it may come first or last.
    struct Word {
      std::string text;
      bool has_number;
      bool operator<(const Word& other) const {
        return std::tie(text, has_number) < std::tie(other.text, other.has_number);
      }
    };
    std::map<Word, std::vector<int>> layers_by_word;
    Chain name_ends_here;
    for (const int layer : group) {
      const std::vector<std::string>& parts = name_parts_[layer];
      if (count(parts) == depth)
        name_ends_here.push_back(layer);
      else
        layers_by_word[{.text = parts[depth], .has_number = count(parts) > depth + 1}].push_back(layer);
    }
    if (count(layers_by_word) > max_words || name_ends_here.size() > 1)
      refuse_open_order();
    std::vector<Chains> chains_of_words;
    for (const auto& [word, members] : layers_by_word)
      chains_of_words.push_back(word.has_number ? chains_by_number(members, depth + 1) : Chains{members});
    Chains found;
    std::vector<int> word_order = indices_up_to(count(chains_of_words));
    do {
      Chains chains{name_ends_here};
      for (const int word : word_order)
        chains = linked(chains, chains_of_words[word]);
      append(found, chains);
      if (count(found) > max_chains)
        refuse_open_order();
    } while (std::ranges::next_permutation(word_order).found);
    return found;
  }

private:
  /// The same where part `depth` is a number.
  [[nodiscard]] Chains chains_by_number(const std::vector<int>& group, int depth) const {
    std::map<double, std::vector<int>> layers_by_number;
    for (const int layer : group)
      layers_by_number[parse_number(name_parts_[layer][depth]).value_or(0)].push_back(layer);
    Chains chains{Chain()};
    for (const auto& [number, members] : layers_by_number)
      chains = linked(chains, chains_by_word(members, depth + 1));
    return chains;
  }

  /// Each of `heads`, followed by each of `tails` that fits.
  [[nodiscard]] Chains linked(const Chains& heads, const Chains& tails) const {
    Chains chains;
    for (const Chain& head : heads)
      for (const Chain& tail : tails)
        if (head.empty() || layers_[head.back()].n_outputs == layers_[tail.front()].n_inputs)
          append(chains.emplace_back(head), tail);
    if (count(chains) > max_chains)
      refuse_open_order();
    return chains;
  }

  const Layers& layers_;
  std::vector<std::vector<std::string>> name_parts_;
};

bool are_encoder_and_decoder(const LayerShape& first, const LayerShape& second) {
  return lower_case(first.name).find("enc") != std::string::npos &&
         lower_case(second.name).find("dec") != std::string::npos;
}

/// Where the shapes close to a ring, as 2-16 and 16-2 do, a chain may start at several layers. A network has
/// few inputs and widens them. So the candidates are the chains with the fewest inputs, and any other whose
/// first layer widens a few. Between those, the words "encoder" and "decoder" decide, and then the order of
/// definition.
Chain likeliest_chain(const Layers& layers, Chains chains, const std::optional<Chain>& as_defined) {
  constexpr int max_plausible_inputs = 8; // Space, time and a few parameters.
  const auto n_inputs = [&](const Chain& chain) { return layers[chain[0]].n_inputs; };
  std::ranges::stable_sort(chains, {}, n_inputs);
  const long long min_inputs = n_inputs(chains[0]);
  std::erase_if(chains, [&](const Chain& chain) {
    const bool is_plausible =
        n_inputs(chain) <= max_plausible_inputs && layers[chain[0]].n_outputs > n_inputs(chain);
    return n_inputs(chain) > min_inputs && !is_plausible;
  });
  if (chains.size() == 1)
    return chains[0];
  // Two chains with as many inputs differ in more than where they cut a ring.
  if (std::ranges::adjacent_find(chains, {}, n_inputs) != chains.end())
    refuse_open_order();
  for (const Chain& chain : chains)
    if (are_encoder_and_decoder(layers[chain.front()], layers[chain.back()]))
      return chain;
  if (!as_defined || !contains(chains, *as_defined))
    refuse_open_order();
  return *as_defined;
}

/// The name up to its last number: "nets.0." for "nets.0.2", and "fc_u" for "fc_u1".
std::string stem_of(const LayerShape& layer) {
  const std::size_t last_digit = layer.name.find_last_of(digits);
  if (last_digit == std::string::npos)
    return layer.name;
  return layer.name.substr(0, layer.name.find_last_not_of(digits, last_digit) + 1);
}

/// Where a chain narrows to the width of its input, the next layer may take that input: the layers are then
/// two networks side by side. Refuses if the names change there, or the width is 1, through which no one
/// would chain. Otherwise it returns a warning.
std::optional<std::string> check_one_network(const Layers& layers, const Chain& chain) {
  const long long n_inputs = layers[chain[0]].n_inputs;
  std::optional<std::string> doubt;
  for (int k = 1; k < count(chain); ++k) {
    const LayerShape& before = layers[chain[k - 1]];
    const LayerShape& after = layers[chain[k]];
    const bool narrows_to_input = before.n_inputs > n_inputs && after.n_inputs == n_inputs;
    if (!narrows_to_input || are_encoder_and_decoder(before, after))
      continue;
    const std::string clause = fmt::format(
        "layer '{}' may follow '{}', or start a second network of the same input", after.name, before.name);
    if (n_inputs == 1 || stem_of(before) != stem_of(after))
      throw GraphError(clause);
    doubt = "By its shape, " + clause;
  }
  return doubt;
}

/// The order of the file, if that is the order of definition and the shapes fit in it.
std::optional<Chain> chain_as_defined(const Layers& layers, TensorOrder file_order) {
  // A dict that was sorted as text, with 10 before 2, has lost the order of definition. Activations take a
  // number too in PyTorch's Sequential, so the sixth layer is the first with two digits.
  constexpr int min_layers_with_two_digits = 6;
  const bool may_be_sorted =
      count(layers) >= min_layers_with_two_digits && std::ranges::is_sorted(layers, {}, &LayerShape::name);
  const auto do_not_fit = [](const LayerShape& a, const LayerShape& b) { return a.n_outputs != b.n_inputs; };
  if (file_order != TensorOrder::as_defined || may_be_sorted ||
      std::ranges::adjacent_find(layers, do_not_fit) != layers.end())
    return std::nullopt;
  return indices_up_to(count(layers));
}

} // namespace

LayerOrder order_layers(const Layers& layers, TensorOrder file_order) {
  PINNCHECK_ASSERT(!layers.empty(), "there are no layers to order");
  const Chains chains = ChainSearch(layers).chains_by_word(indices_up_to(count(layers)), 0);
  if (chains.empty())
    throw GraphError("the shapes of the layers form no chain");
  const std::optional<Chain> as_defined = chain_as_defined(layers, file_order);
  const Chain chain = likeliest_chain(layers, chains, as_defined);
  // The names and the order of definition give two networks of the same input, and either may be the true
  // one.
  if (as_defined && !contains(chains, *as_defined) && layers[0].n_inputs == layers[chain[0]].n_inputs) {
    const auto [stored, named] = std::ranges::mismatch(*as_defined, chain);
    throw GraphError(fmt::format("layer '{}' is stored before '{}', but their names give the other order",
                                 layers[*stored].name, layers[*named].name));
  }
  return {.layers = chain, .doubt = check_one_network(layers, chain)};
}

} // namespace pinncheck::io
