#include "network/activation.h"

#include "support/text.h"

namespace pinncheck::network {

const std::vector<std::string>& activation_names() {
  static const std::vector<std::string> names{"tanh",      "sin",      "sigmoid", "silu", "gelu",
                                              "gelu_tanh", "softplus", "elu",     "relu"};
  return names;
}

const std::string& name_of(Activation activation) {
  return activation_names()[static_cast<int>(activation)];
}

std::optional<Activation> parse_activation(std::string_view name) {
  const std::string lowered = lower_case(name);
  if (lowered == "swish")
    return Activation::silu;
  const auto found = std::ranges::find(activation_names(), lowered);
  if (found == activation_names().end())
    return std::nullopt;
  return static_cast<Activation>(found - activation_names().begin());
}

} // namespace pinncheck::network
