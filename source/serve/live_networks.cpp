#include "serve/live_networks.h"

#include "api/option_checks.h"
#include "io/networks/onnx_proto.h"
#include "io/networks/onnx_reader.h"
#include "network/external.h"

namespace pinncheck::serve {
namespace {

/// The first that has Gelu.
constexpr int opset = 20;

void set_attribute(const std::string& name, const Json& value, onnx::AttributeProto& attribute) {
  attribute.set_name(name);
  if (value.is_string()) {
    attribute.set_type(onnx::AttributeProto::STRING);
    attribute.set_s(value.get<std::string>());
  } else if (value.is_array()) {
    attribute.set_type(onnx::AttributeProto::INTS);
    for (const Json& entry : value)
      attribute.add_ints(entry.get<std::int64_t>());
  } else if (value.is_number_float()) {
    attribute.set_type(onnx::AttributeProto::FLOAT);
    attribute.set_f(value.get<float>());
  } else {
    attribute.set_type(onnx::AttributeProto::INT);
    attribute.set_i(value.get<std::int64_t>());
  }
}

void add_node(const Json& listed, onnx::GraphProto& graph) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(listed.at("op").get<std::string>());
  for (const Json& input : listed.at("inputs"))
    node.add_input(input.get<std::string>());
  node.add_output(listed.at("output").get<std::string>());
  const Json attributes = listed.value("attributes", Json::object());
  for (const auto& [name, value] : attributes.items())
    set_attribute(name, value, *node.add_attribute());
}

onnx::TensorProto& add_tensor(const std::string& name, const std::vector<int>& shape,
                              onnx::TensorProto::DataType type, onnx::GraphProto& graph) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(type);
  for (const int extent : shape)
    tensor.add_dims(extent);
  return tensor;
}

network::LostPart lost_part(const Json& description, int n_inputs, int n_outputs) {
  if (!description.contains("lost"))
    return {};
  network::LostPart lost{.sizes = description["lost"].at("sizes").get<std::vector<double>>(),
                         .lengths = description["lost"].at("lengths").get<std::vector<double>>()};
  if (count(lost.sizes) != n_outputs || count(lost.lengths) != n_inputs ||
      std::ranges::min(lost.lengths) <= 0)
    throw InputError("'lost' does not fit the network. Give a size for each output, and a positive length "
                     "for each input.");
  return lost;
}

} // namespace

ListedGraph listed_graph(const Json& request) {
  onnx::ModelProto model;
  model.add_opset_import()->set_version(opset);
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::ValueInfoProto& input = *graph.add_input();
  input.set_name("x");
  onnx::TypeProto::Tensor& type = *input.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::DOUBLE);
  for (const Json& extent : request.at("input"))
    type.mutable_shape()->add_dim()->set_dim_value(extent.get<std::int64_t>());
  for (const Json& node : request.at("nodes"))
    add_node(node, graph);
  graph.add_output()->set_name(request.at("output").get<std::string>());
  const Json integers = request.value("integers", Json::object());
  for (const auto& [name, listed] : integers.items()) {
    onnx::TensorProto& tensor =
        add_tensor(name, listed.at("shape").get<std::vector<int>>(), onnx::TensorProto::INT64, graph);
    for (const Json& value : listed.at("values"))
      tensor.add_int64_data(value.get<std::int64_t>());
  }
  return {model.SerializeAsString(), request.at("weights").get<std::vector<std::vector<int>>>()};
}

network::Graph with_weights(const ListedGraph& graph, const std::vector<double>& weights) {
  onnx::ModelProto tensors;
  double n_needed = 0;
  for (int k = 0; k < count(graph.weight_shapes); ++k) {
    double size = 1;
    for (const int extent : graph.weight_shapes[k])
      size *= std::max(0, extent);
    onnx::TensorProto& tensor = add_tensor(fmt::format("w{}", k), graph.weight_shapes[k],
                                           onnx::TensorProto::DOUBLE, *tensors.mutable_graph());
    if (size > 0 && n_needed + size <= count(weights))
      tensor.set_raw_data(&weights[static_cast<int>(n_needed)], static_cast<int>(size) * sizeof(double));
    n_needed += size;
  }
  if (n_needed != count(weights))
    throw InputError(fmt::format("The graph has {} weights, and {} were sent.", n_needed, weights.size()));
  // Two serialised messages in a row read as their union.
  return io::read_onnx(graph.model + tensors.SerializeAsString());
}

network::Graph evaluated_graph(const Json& description, long long handle, Connection& connection) {
  // Far above real use.
  constexpr int max_width = 100'000;
  const int n_inputs = api::in_range("inputs", description.at("inputs").get<int>(), 1, max_width);
  const int n_outputs = api::in_range("outputs", description.at("outputs").get<int>(), 1, max_width);
  const auto evaluate = [handle, n_outputs, &connection](const std::vector<Partial>& partials,
                                                         const Table& points) {
    const Message answer = connection.ask(
        {{{"evaluate", handle}, {"partials", partials}}, {{"points", array_of(transposed(points))}}});
    const Array& values = answer.array("values");
    const std::vector<int> shape{n_outputs, count(partials), points.points()};
    if (values.shape != shape)
      throw InputError(
          fmt::format("The network's values have the shape ({}). Send ({}): output, partial and point.",
                      fmt::join(values.shape, ", "), fmt::join(shape, ", ")));
    Table table(n_outputs * count(partials), points.points());
    std::ranges::copy(values.numbers, table[0]);
    return table;
  };
  return network::external_graph(
      n_inputs, n_outputs,
      {.evaluate = evaluate,
       .epsilon = api::in_range("epsilon", description.at("epsilon").get<double>(), 0.0, 1.0),
       .reason = description.value("reason", "its graph was not sent"),
       .lost = lost_part(description, n_inputs, n_outputs)});
}

} // namespace pinncheck::serve
