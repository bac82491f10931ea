// The activations that a user can name. A name is parsed once, where it enters the library.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinncheck::network {

/// `GraphBuilder::activate` writes each of these as steps of a graph.
enum class Activation {
  tanh,
  sin,
  sigmoid,
  /// x sigmoid(x), also called swish.
  silu,
  /// x (1 + erf(x / sqrt(2))) / 2
  gelu,
  /// GELU, with its erf approximated by a tanh.
  gelu_tanh,
  softplus,
  /// x for x > 0, else exp(x) - 1.
  elu,
  relu
};

/// The name of each Activation, in the order of the enum.
const std::vector<std::string>& activation_names();
const std::string& name_of(Activation activation);

/// The activation of that name, in any letter case; "swish" is `silu`. Nothing if there is none.
std::optional<Activation> parse_activation(std::string_view name);

} // namespace pinncheck::network
