#pragma once

#include <pinncheck/problem.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pinncheck {

/// The map x -> weights * x + bias.
struct DenseLayer {
  int n_inputs = 0;
  int n_outputs = 0;
  /// Row by row, as in PyTorch: the weight of input j in output i is weights[i * n_inputs + j].
  std::vector<double> weights = {};
  /// One for each output; or empty, for a layer without a bias.
  std::vector<double> bias = {};
};

/// A copy of a network's graph and weights. It never changes, and copies share their data. It knows no
/// problem. What makes one throws an InputError if the network is damaged or not supported.
class Network {
public:
  /// Collective. From a file of any format. Weights alone need an `activation`.
  static Network read(const std::filesystem::path& file, std::string_view activation = {});
  /// The same, with the activation that the problem's [network] or its options name, if any. If that table
  /// has parts, they are read too, and `file` may be their folder, or empty.
  static Network read(const std::filesystem::path& file, const Problem& problem);
  /// From the bytes of an ONNX model without external data.
  static Network from_onnx(std::string_view bytes);
  /// A multilayer perceptron, with `activation` after each layer but the last.
  static Network from_layers(std::vector<DenseLayer> layers, std::string_view activation);

  [[nodiscard]] int n_inputs() const;
  [[nodiscard]] int n_outputs() const;
  /// What the user should know of how the network was read. Results do not repeat these.
  [[nodiscard]] std::vector<std::string> warnings() const;

  /// For the library's own use.
  struct Data;
  explicit Network(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  [[nodiscard]] const Data& data() const { return *data_; }

private:
  std::shared_ptr<const Data> data_;
};

} // namespace pinncheck
