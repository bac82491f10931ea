#include "api/call.h"
#include "api/inputs.h"
#include "forms/built_in_conditions.h"
#include "io/networks/model_reader.h"
#include "io/networks/onnx_reader.h"
#include "network/dense_layers.h"
#include "reference/approximation.h"
#include "support/parallel.h"
#include "support/text.h"

#include <pinncheck/errors.h>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

namespace pinncheck::api {
namespace {

std::size_t hash_of(const network::Graph& graph) {
  std::size_t hash = 0;
  for (const network::Step& step : graph.steps) {
    boost::hash_combine(
        hash, std::tie(step.kind, step.sources, step.weights, step.bias, step.function, step.exponent));
    for (const network::Operand& operand : step.operands)
      boost::hash_combine(hash, std::tie(operand.step, operand.index, operand.constant));
  }
  return hash;
}

} // namespace

Network read_network(const std::filesystem::path& path, const std::string& activation,
                     const problem::ProblemFile& file) {
  const auto data = std::make_shared<Network::Data>();
  parallel::together([&] { data->network = io::read_model(path, activation, file, data->warnings); });
  return Network(data);
}

problem::ProblemFile with_learned_scalars(problem::ProblemFile file, const Network& network) {
  for (const problem::NamedText& scalar : file.network.scalars)
    if (!file.overridden.contains(scalar.name))
      problem::override_definition(
          file, fmt::format("{}={}", scalar.name, network.data().network.scalars.at(scalar.source.text)),
          "the learned");
  return file;
}

problem::Ansatz ansatz_of(const Problem& problem, const Network& network) {
  if (parallel::ranks() > 1)
    check_same_on_all_ranks(hash_of(*network.data().network.graph), "networks");
  return forms::checked_ansatz(formulation_of(problem), network.data().network);
}

problem::Ansatz finite_ansatz(const Problem& problem, const Network& network) {
  problem::Ansatz ansatz = ansatz_of(problem, network);
  reference::check_finite(formulation_of(problem).problem, ansatz);
  return ansatz;
}

} // namespace pinncheck::api

namespace pinncheck {
namespace {

Network from_graph(const std::string& source, network::Graph graph) {
  const auto data = std::make_shared<Network::Data>();
  data->network.source = source;
  data->network.graph = std::make_shared<const network::Graph>(std::move(graph));
  return Network(data);
}

} // namespace

Network Network::read(const std::filesystem::path& file, std::string_view activation) {
  return api::result_of_call({}, [&] { return api::read_network(file, std::string(activation), {}); });
}

Network Network::read(const std::filesystem::path& file, const Problem& problem) {
  return api::result_of_call(
      {}, [&] { return api::read_network(file, "", api::formulation_of(problem).problem.file); });
}

Network Network::from_onnx(std::string_view bytes) {
  return from_graph("the ONNX model", io::read_onnx(bytes));
}

Network Network::from_layers(std::vector<DenseLayer> layers, std::string_view activation) {
  const std::optional<network::Activation> known = network::parse_activation(activation);
  if (!known)
    throw InputError(fmt::format("There is no activation '{}'.{} Write one of: {}.", activation,
                                 suggestion(activation, network::activation_names()),
                                 joined(network::activation_names())));
  return from_graph("the perceptron", network::chain_dense_layers(std::move(layers), *known));
}

int Network::n_inputs() const {
  return data_->network.graph->inputs();
}

int Network::n_outputs() const {
  return data_->network.graph->outputs();
}

std::vector<std::string> Network::warnings() const {
  return data_->warnings;
}

} // namespace pinncheck
