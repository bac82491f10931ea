#include "network/dense_layers.h"

#include "network/builder.h"
#include "support/containers.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <cmath>

namespace pinncheck::network {
namespace {

void check_layer(const std::vector<DenseLayer>& layers, int index) {
  const DenseLayer& layer = layers[index];
  const auto error = [&](const std::string& fault) {
    return InputError(fmt::format("Dense layer {}, from {} inputs to {} outputs: {}.", index + 1,
                                  layer.n_inputs, layer.n_outputs, fault));
  };
  if (layer.n_inputs < 1 || layer.n_outputs < 1)
    throw error("it needs at least one of each");
  if (index > 0 && layer.n_inputs != layers[index - 1].n_outputs)
    throw error(fmt::format("the layer before it has {} outputs. Check the order of the layers",
                            layers[index - 1].n_outputs));
  if (std::ssize(layer.weights) != static_cast<long long>(layer.n_inputs) * layer.n_outputs)
    throw error(fmt::format("it has {} weights. Give one for each input and output", layer.weights.size()));
  if (!layer.bias.empty() && count(layer.bias) != layer.n_outputs)
    throw error(fmt::format("it has {} biases. Give one for each output, or none", layer.bias.size()));
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (!std::ranges::all_of(layer.weights, is_finite) || !std::ranges::all_of(layer.bias, is_finite))
    throw error("it holds NaN or infinity, so the training diverged. Give an earlier checkpoint");
}

} // namespace

Graph chain_dense_layers(std::vector<DenseLayer> layers, Activation activation) {
  if (layers.empty())
    throw InputError("A network needs at least one dense layer.");
  for (int index = 0; index < count(layers); ++index)
    check_layer(layers, index);

  GraphBuilder builder(layers.front().n_inputs);
  Operands x = builder.input();
  for (DenseLayer& layer : layers) {
    x = builder.dense(x, std::move(layer.weights));
    if (!layer.bias.empty())
      x = builder.add(x, constant_operands(layer.bias));
    if (&layer != &layers.back())
      x = builder.activate(activation, x);
  }
  return builder.finish(x);
}

} // namespace pinncheck::network
