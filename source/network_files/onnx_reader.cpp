#include "network_files/onnx_reader.h"

#include "network_files/onnx_node.h"
#include "network_files/onnx_tensor.h"
#include "support/limits.h"
#include "support/text.h"

#include "support/errors.h"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace pinncheck {
namespace {

/// An input of one axis no longer than this is one point.
constexpr int longest_point = 16;
/// The elements that all traced tensors together may have.
constexpr long long most_traced = 10 * limits::parameters;

const Operators& operators() {
  static const Operators all = [] {
    Operators table = arithmetic_operators();
    table.merge(layout_operators());
    return table;
  }();
  return all;
}

void check_operators(const onnx::GraphProto& graph) {
  std::set<std::string> unknown;
  for (const onnx::NodeProto& node : graph.node())
    if (!operators().contains(node.op_type()) || !(node.domain().empty() || node.domain() == "ai.onnx"))
      unknown.insert(node.domain().empty() ? node.op_type() : node.domain() + "." + node.op_type());
  if (unknown.empty())
    return;
  std::vector<std::string> known;
  for (const auto& entry : operators())
    known.push_back(entry.first);
  throw GraphError(fmt::format("the operator {} is not supported. Write the network with these: {}",
                               fmt::join(unknown, ", "), joined(known)));
}

struct Input {
  std::string name;
  Shape shape = {};
  long long points = 1;
};

/// The inputs that are not stored tensors. A batch of open length gets `open_batch` points.
std::vector<Input> inputs_of(const onnx::GraphProto& graph, int open_batch) {
  std::set<std::string> stored;
  for (const onnx::TensorProto& tensor : graph.initializer())
    stored.insert(tensor.name());
  std::vector<Input> inputs;
  for (const onnx::ValueInfoProto& info : graph.input()) {
    if (stored.contains(info.name()))
      continue;
    const auto& type = info.type().tensor_type();
    Input input{info.name()};
    for (const auto& extent : type.shape().dim())
      input.shape.push_back(extent.dim_value());
    if (!type.has_shape() || std::any_of(input.shape.begin() + (input.shape.empty() ? 0 : 1),
                                         input.shape.end(), [](long long extent) { return extent <= 0; }))
      throw GraphError(fmt::format(
          "input '{}' has no fixed width. Export it with only the first axis dynamic", info.name()));
    if (!input.shape.empty() && input.shape[0] <= 0)
      input.points = input.shape[0] = open_batch;
    else if (input.shape.size() > 1 || size_of(input.shape) > longest_point)
      input.points = input.shape[0];
    inputs.push_back(input);
  }
  if (inputs.empty())
    throw GraphError("the graph has no input. Export it again");
  return inputs;
}

int count_inputs(const std::vector<Input>& inputs) {
  long long total = 0;
  for (const Input& input : inputs)
    total += size_of(input.shape) / input.points;
  return size_of(Shape{total});
}

class Tracer {
public:
  Tracer(const onnx::GraphProto& graph, std::filesystem::path folder, const std::vector<Input>& inputs)
      : graph_(graph), folder_(std::move(folder)), builder_(count_inputs(inputs)) {
    for (const onnx::NodeProto& node : graph.node())
      for (const std::string& name : node.input())
        ++readers_[name];
    for (const onnx::ValueInfoProto& output : graph.output())
      ++readers_[output.name()];
    for (const onnx::TensorProto& tensor : graph.initializer())
      keep(tensor.name(), read_tensor(tensor, folder_));
    const Picks coordinates = builder_.input();
    auto next = coordinates.begin();
    for (const Input& input : inputs) {
      Array array{input.shape, Picks(size_of(input.shape), foreign)};
      const long long width = count(array.elements) / input.points;
      std::copy_n(std::exchange(next, next + width), width, array.elements.begin());
      keep(input.name, std::move(array));
      points_ = std::max(points_, input.points);
    }
  }

  Program run() {
    for (const onnx::NodeProto& node : graph_.node())
      try {
        trace(node);
      } catch (const GraphError& error) {
        throw GraphError(fmt::format("node '{}' ({}): {}", node.name(), node.op_type(), error.what()));
      } catch (const std::out_of_range&) {
        throw GraphError(
            fmt::format("node '{}' ({}) is malformed. Export it again", node.name(), node.op_type()));
      }
    Picks outputs;
    for (const onnx::ValueInfoProto& output : graph_.output()) {
      const Picks& elements = find(output.name()).elements;
      const auto before = outputs.size();
      std::copy_n(elements.begin(), count(elements) / points_, std::back_inserter(outputs));
      if (count(elements) % points_ != 0 || outputs.size() == before ||
          std::any_of(outputs.begin(), outputs.end(), is_foreign))
        throw GraphError(
            fmt::format("output '{}' at one point depends on the other points of the batch, or has "
                        "no row for each point. Export a network that treats each point alone",
                        output.name()));
    }
    if (outputs.empty())
      throw GraphError("the graph has no output. Export it again");
    return builder_.finish(outputs);
  }

private:
  void keep(const std::string& name, Array array) {
    traced_ += count(array.elements);
    if (traced_ > most_traced)
      throw GraphError(
          "the graph is too large. If it has a fixed batch, export it with a batch of one point");
    arrays_[name] = std::move(array);
  }

  [[nodiscard]] const Array& find(const std::string& name) const {
    const auto found = arrays_.find(name);
    if (found == arrays_.end())
      throw GraphError(fmt::format("nothing computes '{}'. Export it again", name));
    return found->second;
  }

  void add_attribute(const onnx::AttributeProto& attribute, Node& node) const {
    std::vector<double> values(attribute.floats().begin(), attribute.floats().end());
    values.insert(values.end(), attribute.ints().begin(), attribute.ints().end());
    Array array{{count(values)}, {}, attribute.has_i() || attribute.ints_size() > 0};
    if (attribute.has_f() || attribute.has_i() || attribute.type() == onnx::AttributeProto::INT ||
        attribute.type() == onnx::AttributeProto::FLOAT) {
      values = {attribute.has_f() ? attribute.f() : static_cast<double>(attribute.i())};
      array.shape.clear();
    }
    std::transform(values.begin(), values.end(), std::back_inserter(array.elements), constant_pick);
    if (attribute.has_s())
      node.texts[attribute.name()] = attribute.s();
    else if (attribute.has_t() || !attribute.has_sparse_tensor())
      node.attributes[attribute.name()] = attribute.has_t() ? read_tensor(attribute.t(), folder_) : array;
  }

  void trace(const onnx::NodeProto& proto) {
    Node node{{}, proto.output_size()};
    for (const std::string& name : proto.input())
      node.inputs.push_back(name.empty() ? nullptr : &find(name));
    for (const onnx::AttributeProto& attribute : proto.attribute())
      add_attribute(attribute, node);
    std::vector<Array> results = operators().at(proto.op_type())(node, builder_);
    for (const std::string& name : proto.input())
      if (--readers_[name] == 0)
        arrays_.erase(name);
    for (int k = 0; k < proto.output_size(); ++k)
      keep(proto.output(k), std::move(results.at(k)));
  }

  const onnx::GraphProto& graph_;
  std::filesystem::path folder_;
  Builder builder_;
  std::map<std::string, Array> arrays_;
  std::map<std::string, int> readers_;
  long long points_ = 1;
  long long traced_ = 0;
};

Program lower(const onnx::GraphProto& graph, const std::filesystem::path& folder) {
  check_operators(graph);
  // Two points show whether the graph mixes points. Some exporters declare an open batch and yet fix its
  // length at one inside the graph; only that may fail with two points and pass with one.
  try {
    return Tracer(graph, folder, inputs_of(graph, 2)).run();
  } catch (const GraphError& error) {
    if (!std::string_view(error.what()).starts_with("node"))
      throw;
  }
  return Tracer(graph, folder, inputs_of(graph, 1)).run();
}

} // namespace

Program read_onnx(const std::string& bytes, const std::filesystem::path& path) {
  constexpr int oldest_opset = 7;
  const google::protobuf::LogSilencer quiet;
  onnx::ModelProto model;
  try {
    if (!model.ParseFromString(bytes) || !model.has_graph() || model.opset_import().empty())
      throw GraphError("the file is truncated, or is not an ONNX model. Export or copy it again");
    for (const auto& opset : model.opset_import())
      if (opset.domain().empty() && opset.version() < oldest_opset)
        throw GraphError(fmt::format("opset {} is too old. Export with opset 11 or later", opset.version()));
    return lower(model.graph(), path.parent_path());
  } catch (const GraphError& error) {
    throw InputError(fmt::format("{}: {}.", path.string(), error.what()));
  }
}

} // namespace pinncheck
