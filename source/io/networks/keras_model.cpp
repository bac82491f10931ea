// Follows the connections between the layers in the config.json of a Keras model. keras_layers.h traces each
// layer.
//
// A Sequential model runs its layers in order. A Functional model lists for each layer its calls, as
// "inbound_nodes", each with its arguments. An array is named there by a *reference*: [name of a layer,
// number of its call, number of that call's output]. Either kind of model may be a layer of another.

#include "io/networks/keras_layers.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::io {
namespace {

using Json = nlohmann::json;

/// By the name of a layer, the outputs of each of its calls so far.
using CallResults = std::map<std::string, std::vector<SymbolicArrays>>;

[[noreturn]] void refuse_damaged() {
  throw GraphError(
      "its config.json is damaged, or is not that of a built model of Keras 3. Save it again with Keras 3");
}

std::string text_of(const Json& value) {
  return value.get<std::string>();
}

bool is_functional(const Json& layer) {
  return layer.at("class_name") == "Functional";
}

bool is_model(const Json& layer) {
  return layer.at("class_name") == "Sequential" || is_functional(layer);
}

/// The references in nested lists, in order.
std::vector<Json> references_in(const Json& nested) {
  if (!nested.is_array())
    refuse_keras_feature("a dict of inputs or outputs");
  if (!nested.empty() && nested[0].is_string())
    return std::vector<Json>(1, nested);
  std::vector<Json> references;
  for (const Json& inner : nested)
    append(references, references_in(inner));
  return references;
}

const SymbolicArray& resolve(const Json& reference, const CallResults& results) {
  const std::vector<SymbolicArrays>& calls = results.at(text_of(reference.at(0)));
  return calls.at(reference.at(1).get<std::size_t>()).at(reference.at(2).get<std::size_t>());
}

/// Appends the arrays in one argument of a call: a reference, a constant, or a list or tuple of those.
/// Returns false if one of them is not computed yet.
bool append_arrays(const Json& argument, const CallResults& results, SymbolicArrays& arrays) {
  if (argument.is_array() && !argument.empty() && argument[0].is_object())
    return std::all_of(argument.begin(), argument.end(),
                       [&](const Json& inner) { return append_arrays(inner, results, arrays); });
  if (argument.is_object() && argument.at("class_name") == "__tuple__")
    return append_arrays(argument.at("config").at("value"), results, arrays);
  if (!argument.is_object() || argument.at("class_name") != "__keras_tensor__") {
    arrays.push_back(keras_constant(argument));
    return true;
  }
  const Json& reference = argument.at("config").at("keras_history");
  const auto calls = results.find(text_of(reference.at(0)));
  if (calls == results.end() || reference.at(1) >= calls->second.size())
    return false;
  arrays.push_back(resolve(reference, results));
  return true;
}

/// Refuses keyword arguments that might change what a call computes.
void check_keywords(const Json& call, const std::string& layer_name) {
  for (const auto& [key, value] : call.at("kwargs").items())
    if (!value.is_null() && !(key == "training" && value == false) && key != "mask")
      refuse_keras_feature(fmt::format("the argument '{}' of layer '{}'", key, layer_name));
}

/// The HDF5 group of each layer of the model in `model_group`. It is named after the layer's class in snake
/// case, and not after the layer: that of the second Dense layer is "layers/dense_1/".
std::vector<std::string> groups_of(const Json& layers, const std::string& model_group) {
  // Of the classes that have variables, those whose snake case is not just their lower case.
  static const std::map<std::string, std::string> snake_case{{"BatchNormalization", "batch_normalization"},
                                                             {"LayerNormalization", "layer_normalization"},
                                                             {"PReLU", "p_re_lu"}};
  std::map<std::string, int> n_of_class;
  std::vector<std::string> groups;
  for (const Json& layer : layers) {
    const std::string type = text_of(layer.at("class_name"));
    std::string name = snake_case.contains(type) ? snake_case.at(type) : lower_case(type);
    if (!is_keras_operation(layer)) {
      if (n_of_class[type] > 0)
        name += fmt::format("_{}", n_of_class[type]);
      ++n_of_class[type];
    }
    groups.push_back(model_group + "layers/" + name + "/");
  }
  return groups;
}

IntegerList input_widths(const Json& model) {
  const Json& config = model.at("config");
  std::vector<Json> shapes;
  if (is_functional(model)) {
    for (const Json& reference : references_in(config.at("input_layers")))
      for (const Json& layer : config.at("layers"))
        if (layer.at("name") == reference.at(0))
          shapes.push_back(layer.at("config").at("batch_shape"));
  } else {
    const Json& first = config.at("layers").at(0).at("config");
    shapes.push_back(has_keras_setting(first, "batch_shape") ? first.at("batch_shape")
                                                             : config.at("build_input_shape"));
  }
  IntegerList widths;
  for (const Json& shape : shapes) {
    if (shape.size() != 2 || !shape.at(1).is_number_integer() || shape.at(1) < 1)
      refuse_keras_feature("an input of the shape " + shape.dump());
    widths.push_back(n_elements({shape.at(1).get<long long>()}));
  }
  return widths;
}

class ModelTracer {
public:
  ModelTracer(GraphBuilder& builder, KerasVariables& variables) : builder_(builder), variables_(variables) {}

  /// The model's outputs. `group` is its HDF5 group, with a last slash; it is empty for the outermost model.
  SymbolicArrays trace_model(const Json& model, const std::string& group, SymbolicArrays inputs) {
    const Json& layers = model.at("config").at("layers");
    const std::vector<std::string> groups = groups_of(layers, group);
    if (is_functional(model))
      return trace_functional(model.at("config"), groups, inputs);
    for (int k = 0; k < count(layers); ++k)
      inputs = trace_call(layers.at(k), groups[k], inputs);
    return inputs;
  }

private:
  SymbolicArrays trace_functional(const Json& config, const std::vector<std::string>& groups,
                                  const SymbolicArrays& inputs) {
    CallResults results;
    const std::vector<Json> input_layers = references_in(config.at("input_layers"));
    for (int k = 0; k < count(input_layers); ++k)
      results[text_of(input_layers[k].at(0))] = {{inputs.at(k)}};
    // A layer that is called twice may wait for one that is listed after it. So the list is swept until
    // nothing is new.
    bool has_advanced = true;
    while (has_advanced) {
      has_advanced = false;
      for (int k = 0; k < count(groups); ++k)
        while (trace_next_call(config.at("layers").at(k), groups[k], results))
          has_advanced = true;
    }
    SymbolicArrays outputs;
    for (const Json& reference : references_in(config.at("output_layers")))
      outputs.push_back(resolve(reference, results));
    return outputs;
  }

  /// Returns false if the layer has no call left, or if the arguments of the next are not there yet.
  bool trace_next_call(const Json& layer, const std::string& group, CallResults& results) {
    count_call();
    const Json& calls = layer.at("inbound_nodes");
    const std::string name = text_of(layer.at("name"));
    if (is_functional(layer) && calls.size() > 1)
      refuse_keras_feature("a nested Functional model that is called twice");
    const std::size_t n_done = results[name].size();
    if (n_done >= calls.size())
      return false;
    check_keywords(calls.at(n_done), name);
    const Json& arguments = calls.at(n_done).at("args");
    // The second argument of an index is no array.
    const bool is_index = is_keras_operation(layer) && layer.at("class_name") == "GetItem";
    const int n_array_arguments = is_index ? 1 : count(arguments);
    SymbolicArrays inputs;
    for (int k = 0; k < n_array_arguments; ++k)
      if (!append_arrays(arguments.at(k), results, inputs))
        return false;
    const SymbolicArrays outputs = is_index ? SymbolicArrays{trace_keras_index(inputs.at(0), arguments.at(1))}
                                            : trace_call(layer, group, inputs);
    results[name].push_back(outputs);
    // Versions of Keras count the calls of a nested Functional model from 0 or from 1. Its one call serves as
    // both.
    if (is_functional(layer))
      results[name].push_back(outputs);
    return true;
  }

  SymbolicArrays trace_call(const Json& layer, const std::string& group, const SymbolicArrays& inputs) {
    count_call();
    const std::string module = has_keras_setting(layer, "module") ? text_of(layer.at("module")) : "";
    if (module != "keras" && !module.starts_with("keras."))
      refuse_keras_feature("the class " + text_of(layer.at("class_name")) +
                           ", whose code is not in the file,");
    if (is_model(layer))
      return trace_model(layer, group, inputs);
    return {trace_keras_layer(builder_, layer, group, variables_, inputs)};
  }

  /// Nested models that are each called several times could make a small file take exponential time.
  void count_call() {
    constexpr int max_calls = 100'000; // Far above real use. Attempts that have to wait count too.
    ++n_calls_;
    if (n_calls_ > max_calls)
      throw GraphError(fmt::format("it has more than the limit of {} layers", max_calls));
  }

  GraphBuilder& builder_;
  KerasVariables& variables_;
  int n_calls_ = 0;
};

/// Several inputs or outputs are joined in order.
network::Graph graph_of(const Json& model, const WeightFile& weights) {
  if (!is_model(model))
    refuse_keras_code(
        fmt::format("the class {} is code that is not in the file", text_of(model.at("class_name"))));
  const IntegerList widths = input_widths(model);
  GraphBuilder builder(n_elements({std::accumulate(widths.begin(), widths.end(), 0LL)}));
  const Operands all_inputs = builder.input();
  SymbolicArrays inputs;
  auto next = all_inputs.begin();
  for (const long long width : widths) {
    inputs.push_back({.shape = {1, width}, .elements = Operands(next, next + width)});
    next += width;
  }
  KerasVariables variables(weights);
  Operands outputs;
  for (const SymbolicArray& output : ModelTracer(builder, variables).trace_model(model, "", inputs))
    append(outputs, output.elements);
  if (!variables.unused().empty())
    refuse_keras_feature("the weight '" + *variables.unused().begin() + "', which no layer is known to use,");
  if (inputs.empty() || outputs.empty())
    throw GraphError("the model has no input or no output. Save it again");
  network::Graph graph = builder.finish(outputs);
  check_finite(graph);
  return graph;
}

/// The functions here recurse as deep as the JSON is nested.
bool check_depth(int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
  if (depth >= limits::nesting)
    refuse_damaged();
  return true;
}

} // namespace

network::Graph read_keras_model(const std::string& config, const std::string& weights,
                                const std::string& source) {
  const WeightFile variables = read_keras_variables(weights, source);
  try {
    return graph_of(Json::parse(config, check_depth), variables);
  } catch (const Json::exception&) {
    refuse_damaged();
  } catch (const std::out_of_range&) {
    refuse_damaged();
  }
}

} // namespace pinncheck::io
