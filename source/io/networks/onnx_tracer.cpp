#include "io/networks/onnx_tracer.h"

#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>

#include <set>

namespace pinncheck::io {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using Opsets = google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>;

/// What one trace may spend, with functions inlined and loops unrolled.
constexpr long long most_elements = 10 * limits::parameters;
constexpr int most_nodes = 1'000'000;
constexpr int deepest_nesting = 64;
constexpr int oldest_opset = 7;

constexpr std::string_view own_domain = "pinncheck";

const Operators& operators() {
  static const Operators all = [] {
    Operators table = elementwise_operators();
    for (const auto more : {reduction_operators, linear_operators, layout_operators, indexing_operators})
      table.merge(more());
    return table;
  }();
  return all;
}

/// The operators that the tracer runs itself, as they take graphs or sequences, with their attributes.
const std::map<std::string, std::vector<std::string>>& structural_operators() {
  static const std::map<std::string, std::vector<std::string>> all{{"If", {"then_branch", "else_branch"}},
                                                                   {"Loop", {"body"}},
                                                                   {"SequenceAt", {}},
                                                                   {"SequenceConstruct", {}},
                                                                   {"SequenceEmpty", {"dtype"}},
                                                                   {"SequenceInsert", {}},
                                                                   {"SequenceLength", {}},
                                                                   {"SequenceMap", {"body"}}};
  return all;
}

bool is_standard(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

std::string unsupported(const onnx::NodeProto& node) {
  return fmt::format("the operator {}{} is not supported. docs/networks.md lists those that are",
                     is_standard(node.domain()) ? "" : node.domain() + ".", node.op_type());
}

int opset_of(const Opsets& opsets, int otherwise) {
  for (const auto& opset : opsets)
    if (is_standard(opset.domain())) {
      if (opset.version() < oldest_opset)
        throw GraphError(fmt::format("opset {} is too old. Export with opset 11 or later", opset.version()));
      return static_cast<int>(std::min<long long>(opset.version(), 1000));
    }
  return otherwise;
}

/// The texts or messages in a field that is newer than the ONNX headers may be, by its number in onnx.proto.
std::vector<std::string> field_of(const google::protobuf::MessageLite& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> found;
  for (int k = 0; k < fields.field_count(); ++k)
    if (const auto& field = fields.field(k);
        field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      found.push_back(field.length_delimited());
  return found;
}
constexpr int node_overload = 8;
constexpr int function_defaults = 11;
constexpr int function_overload = 13;

/// A tensor, a sequence of them, or with neither an optional input that was left out.
struct Value {
  std::vector<std::shared_ptr<const TracedArray>> items = {};
  bool is_sequence = false;

  [[nodiscard]] bool is_absent() const { return items.empty() && !is_sequence; }
  [[nodiscard]] const Array& array() const {
    if (is_sequence || items.empty())
      throw GraphError("a tensor is missing, or a sequence stands in its place");
    return items[0]->array;
  }
};
using Values = std::vector<Value>;
using Attributes = std::map<std::string, const onnx::AttributeProto*>;

/// The names within a graph or a function.
struct Scope {
  int opset = 0;
  int depth = 0;
  /// Those of the call, within a function.
  Attributes attributes = {};
  /// The graph around a branch or the body of a loop.
  const Scope* outer = nullptr;
  std::map<std::string, Value> values = {};

  [[nodiscard]] const Value& find(const std::string& name) const {
    if (const auto found = values.find(name); found != values.end())
      return found->second;
    if (outer == nullptr)
      throw GraphError(fmt::format("nothing computes '{}'. Export it again", name));
    return outer->find(name);
  }
};

/// Counts the uses of each name, those within branches and loops too.
void count_readers(const Nodes& nodes, std::map<std::string, int>& readers) {
  for (const onnx::NodeProto& node : nodes) {
    for (const std::string& name : node.input())
      ++readers[name];
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      count_readers(attribute.g().node(), readers);
      for (const onnx::ValueInfoProto& output : attribute.g().output())
        ++readers[output.name()];
    }
  }
}

Attributes attributes_of(const onnx::NodeProto& node, const Scope& scope) {
  Attributes found;
  for (const onnx::AttributeProto& attribute : node.attribute())
    if (attribute.ref_attr_name().empty())
      found[attribute.name()] = &attribute;
    else if (scope.attributes.contains(attribute.ref_attr_name()))
      found[attribute.name()] = scope.attributes.at(attribute.ref_attr_name());
  return found;
}

void check_attributes(const Attributes& given, const std::vector<std::string>& known) {
  for (const auto& entry : given)
    if (!contains(known, entry.first))
      throw GraphError(fmt::format("its attribute '{}' is not supported", entry.first));
}

bool holds(const Value& condition) {
  return known_values(condition.array()).at(0) != 0;
}

class Tracer {
public:
  Tracer(const onnx::ModelProto& model, TensorReader& tensors, network::GraphBuilder& builder)
      : tensors_(tensors), builder_(builder) {
    for (const onnx::FunctionProto& function : model.functions())
      functions_[{function.domain(), function.name()}][joined(field_of(function, function_overload))] =
          &function;
  }

  [[nodiscard]] const std::string& mixing_node() const { return mixing_node_; }

  Value value_of(TracedArray traced) {
    elements_ += count(traced.array.elements);
    if (elements_ > most_elements)
      throw GraphError(
          "the graph is too large. If it has a fixed batch, export it with a batch of one point");
    return {{std::make_shared<const TracedArray>(std::move(traced))}};
  }

  /// `scope` holds the graph's inputs.
  Values run(const onnx::GraphProto& graph, Scope scope) {
    for (const onnx::TensorProto& tensor : graph.initializer())
      scope.values.try_emplace(tensor.name(), value_of({tensors_.read(tensor)}));
    std::vector<std::string> outputs;
    for (const onnx::ValueInfoProto& output : graph.output())
      outputs.push_back(output.name());
    return run(graph.node(), outputs, scope);
  }

private:
  Values run(const Nodes& nodes, const std::vector<std::string>& outputs, Scope& scope) {
    spend();
    if (scope.depth > deepest_nesting)
      throw GraphError("functions, branches or loops are nested beyond the limit");
    std::map<std::string, int> readers;
    count_readers(nodes, readers);
    for (const std::string& name : outputs)
      ++readers[name];
    for (const onnx::NodeProto& node : nodes) {
      const Values results = run_named(node, scope);
      for (const std::string& name : node.input())
        if (--readers[name] == 0)
          scope.values.erase(name);
      for (int k = 0; k < node.output_size() && k < count(results); ++k)
        scope.values[node.output(k)] = results[k];
    }
    Values results;
    for (const std::string& name : outputs)
      results.push_back(scope.find(name));
    return results;
  }

  void spend() {
    if (++nodes_ > most_nodes)
      throw GraphError(fmt::format("the graph unrolls to more than the limit of {} nodes", most_nodes));
  }

  /// Runs a node, and names it in what goes wrong.
  Values run_named(const onnx::NodeProto& node, const Scope& scope) {
    const auto described = [&] { return fmt::format("node '{}' ({})", node.name(), node.op_type()); };
    try {
      Values results = run(node, scope);
      for (const Value& result : results)
        if (mixing_node_.empty() && !result.items.empty() &&
            contains(result.items[0]->array.elements, of_several_points))
          mixing_node_ = described();
      return results;
    } catch (const NodeError&) {
      throw;
    } catch (const GraphError& error) {
      throw NodeError(described() + ": " + error.what());
    } catch (const std::out_of_range&) {
      throw NodeError(described() + " is malformed. Export it again");
    }
  }

  Values run(const onnx::NodeProto& node, const Scope& scope) {
    spend();
    Values inputs;
    for (const std::string& name : node.input())
      inputs.push_back(name.empty() ? Value() : scope.find(name));
    const Attributes attributes = attributes_of(node, scope);
    const std::string& name = node.op_type();
    if (const auto local = functions_.find({node.domain(), name}); local != functions_.end())
      return call(*local->second.at(joined(field_of(node, node_overload))), inputs, attributes, scope);
    if (node.domain() == own_domain)
      return apply(name, arctangent_of_quotient(), {}, inputs);
    if (!is_standard(node.domain()) || !(operators().contains(name) || structural_operators().contains(name)))
      throw GraphError(unsupported(node));
    if (structural_operators().contains(name)) {
      check_attributes(attributes, structural_operators().at(name));
      if (name == "If")
        return run(attributes.at(holds(inputs.at(0)) ? "then_branch" : "else_branch")->g(), within(scope));
      if (name == "Loop")
        return loop(attributes.at("body")->g(), inputs, scope);
      if (name == "SequenceMap")
        return mapped(attributes.at("body")->g(), inputs, scope);
      return {on_sequence(name, inputs)};
    }
    const Operator& op = operators().at(name);
    check_attributes(attributes, op.attributes);
    if (count(inputs) > op.most_inputs)
      throw GraphError(
          fmt::format("it has {}, and takes {} at most", counted(count(inputs), "input"), op.most_inputs));
    if (name == "Identity")
      return {inputs.at(0)};
    Node traced{{}, node.output_size(), scope.opset};
    while (traced.outputs > 1 && name != "Split" && node.output(traced.outputs - 1).empty())
      --traced.outputs;
    for (const auto& [key, attribute] : attributes)
      add_attribute(key, *attribute, traced);
    if (name == "ConcatFromSequence")
      return apply(name, op, traced, items_of(inputs.at(0)));
    const Values results = apply(name, op, traced, inputs);
    return name == "SplitToSequence" ? Values{sequence_of(results)} : results;
  }

  Values apply(const std::string& name, const Operator& op, Node node, const Values& inputs) {
    std::vector<BatchAxis> axes;
    for (const Value& input : inputs) {
      node.inputs.push_back(input.is_absent() ? nullptr : &input.array());
      axes.push_back(input.is_absent() ? BatchAxis() : input.items[0]->batch);
    }
    std::vector<Array> arrays = op.run(node, builder_);
    axes = follow_batch(name, op, node, axes, arrays);
    Values results;
    for (int k = 0; k < count(arrays); ++k)
      results.push_back(value_of({std::move(arrays[k]), axes[k]}));
    return results;
  }

  void add_attribute(const std::string& name, const onnx::AttributeProto& attribute, Node& node) const {
    using Proto = onnx::AttributeProto;
    Array array;
    if (attribute.has_s() || attribute.type() == Proto::STRING) {
      node.texts[name] = attribute.s();
      return;
    }
    if (attribute.has_t()) {
      array = tensors_.read(attribute.t());
    } else if (attribute.has_f() || attribute.type() == Proto::FLOAT) {
      array = scalar(attribute.f());
    } else if (attribute.has_i() || attribute.type() == Proto::INT) {
      array = scalar(static_cast<double>(attribute.i()), ElementType::whole);
    } else {
      std::vector<double> values(attribute.floats().begin(), attribute.floats().end());
      array.type =
          values.empty() && attribute.type() != Proto::FLOATS ? ElementType::whole : ElementType::real;
      values.insert(values.end(), attribute.ints().begin(), attribute.ints().end());
      std::transform(values.begin(), values.end(), std::back_inserter(array.elements),
                     network::constant_operand);
      array.shape = {count(values)};
    }
    node.attributes[name] = std::move(array);
  }

  Values call(const onnx::FunctionProto& function, const Values& inputs, const Attributes& attributes,
              const Scope& caller) {
    Scope scope{opset_of(function.opset_import(), caller.opset), caller.depth + 1, attributes};
    const auto [entry, is_new] = defaults_.try_emplace(&function);
    if (is_new)
      for (const std::string& bytes : field_of(function, function_defaults))
        entry->second.emplace_back().ParseFromString(bytes);
    for (const onnx::AttributeProto& fallback : entry->second)
      scope.attributes.try_emplace(fallback.name(), &fallback);
    if (count(inputs) > function.input_size())
      throw GraphError("it has more inputs than its function");
    for (int k = 0; k < function.input_size(); ++k)
      scope.values[function.input(k)] = k < count(inputs) ? inputs[k] : Value();
    return run(function.node(), {function.output().begin(), function.output().end()}, scope);
  }

  static Scope within(const Scope& scope) { return {scope.opset, scope.depth + 1, scope.attributes, &scope}; }

  /// The inputs are the most rounds, a condition, and the values that each round hands on. The body takes the
  /// round's number in place of the first. It gives the condition, those values, and then values to be
  /// stacked.
  Values loop(const onnx::GraphProto& body, const Values& inputs, const Scope& scope) {
    const long long rounds = inputs.at(0).is_absent() ? most_nodes : known_integers(inputs[0].array()).at(0);
    const bool has_condition = !inputs.at(1).is_absent();
    Values state(inputs.begin() + 1, inputs.end());
    if (!has_condition)
      state[0] = value_of({scalar(1, ElementType::truth)});
    if (body.input_size() != count(inputs) || body.output_size() < count(state))
      throw GraphError("its body does not fit its inputs");
    std::vector<Values> stacks(body.output_size() - state.size());
    for (int round = 0; round < rounds && (!has_condition || holds(state[0])); ++round) {
      Scope inner = within(scope);
      inner.values[body.input(0).name()] = value_of({scalar(round, ElementType::whole)});
      for (int k = 0; k < count(state); ++k)
        inner.values[body.input(k + 1).name()] = state[k];
      const Values results = run(body, inner);
      std::copy_n(results.begin(), state.size(), state.begin());
      for (int k = 0; k < count(stacks); ++k)
        stacks[k].push_back(results[state.size() + k]);
    }
    Values results(state.begin() + 1, state.end());
    const std::string stacking = "ConcatFromSequence";
    for (const Values& stack : stacks)
      append(results, apply(stacking, operators().at(stacking),
                            {{}, 1, scope.opset, {{"new_axis", scalar(1)}}}, stack));
    return results;
  }

  /// Runs the body on each item of the first input, with the same item of any other sequence.
  Values mapped(const onnx::GraphProto& body, const Values& inputs, const Scope& scope) {
    if (body.input_size() != count(inputs))
      throw GraphError("its body does not fit its inputs");
    Values sequences(body.output_size(), Value{{}, true});
    for (int item = 0; item < count(inputs.at(0).items); ++item) {
      Scope inner = within(scope);
      for (int k = 0; k < count(inputs); ++k)
        inner.values[body.input(k).name()] =
            inputs[k].is_sequence ? Value{{inputs[k].items.at(item)}} : inputs[k];
      const Values results = run(body, inner);
      for (int k = 0; k < count(results); ++k)
        sequences[k].items.push_back(results[k].items.at(0));
    }
    return sequences;
  }

  static Values items_of(const Value& sequence) {
    if (!sequence.is_sequence)
      throw GraphError("it needs a sequence");
    Values items;
    for (const auto& item : sequence.items)
      items.push_back({{item}});
    return items;
  }

  Value sequence_of(const Values& tensors) {
    Value sequence{{}, true};
    for (const Value& tensor : tensors) {
      spend();
      append(sequence.items, tensor.items);
    }
    return sequence;
  }

  Value on_sequence(const std::string& name, const Values& inputs) {
    if (name == "SequenceConstruct" || name == "SequenceEmpty")
      return sequence_of(inputs);
    Values items = items_of(inputs.at(0));
    if (name == "SequenceLength")
      return value_of({scalar(count(items), ElementType::whole)});
    if (name == "SequenceAt")
      return items[position_of({count(items)}, known_integers(inputs.at(1).array()))];
    long long place = count(items);
    if (count(inputs) > 2 && !inputs[2].is_absent())
      place = clamped(known_integers(inputs[2].array()).at(0), place, 0, place);
    items.insert(items.begin() + place, inputs.at(1));
    return sequence_of(items);
  }

  TensorReader& tensors_;
  network::GraphBuilder& builder_;
  /// By domain and name, and then by overload.
  std::map<std::pair<std::string, std::string>, std::map<std::string, const onnx::FunctionProto*>> functions_;
  /// The default attributes of the functions that were called.
  std::map<const onnx::FunctionProto*, std::vector<onnx::AttributeProto>> defaults_;
  std::string mixing_node_;
  long long elements_ = 0;
  int nodes_ = 0;
};

void steady_arctangents(Nodes& nodes) {
  std::map<std::string, const onnx::NodeProto*> quotients;
  std::set<std::string> choices;
  for (const onnx::NodeProto& node : nodes) {
    if (node.domain() == own_domain)
      throw GraphError(unsupported(node));
    if (is_standard(node.domain()) && node.op_type() == "Div" && node.output_size() == 1 &&
        node.input_size() == 2)
      quotients[node.output(0)] = &node;
    if (node.op_type() == "Where")
      choices.insert(node.input().begin(), node.input().end());
  }
  for (onnx::NodeProto& node : nodes) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute())
      if (attribute.has_g())
        steady_arctangents(*attribute.mutable_g()->mutable_node());
    if (is_standard(node.domain()) && node.op_type() == "Atan" && node.input_size() == 1 &&
        node.output_size() == 1 && quotients.contains(node.input(0)) && choices.contains(node.output(0))) {
      *node.mutable_input() = quotients.at(node.input(0))->input();
      node.set_domain(std::string(own_domain));
    }
  }
}

} // namespace

Trace trace(const onnx::ModelProto& model, const std::map<std::string, TracedArray>& inputs,
            TensorReader& tensors, network::GraphBuilder& builder) {
  Tracer tracer(model, tensors, builder);
  Scope scope{opset_of(model.opset_import(), oldest_opset)};
  for (const auto& [name, input] : inputs)
    scope.values[name] = tracer.value_of(input);
  Trace result;
  for (const Value& output : tracer.run(model.graph(), std::move(scope)))
    result.outputs.push_back(output.array());
  result.mixing_node = tracer.mixing_node();
  return result;
}

void steady_arctangents(onnx::ModelProto& model) {
  steady_arctangents(*model.mutable_graph()->mutable_node());
  for (onnx::FunctionProto& function : *model.mutable_functions())
    steady_arctangents(*function.mutable_node());
}

} // namespace pinncheck::io
