// Lowers the layers in the config.json of a Keras model. Each array has the shape [1, width].

#include "io/networks/array_arithmetic.h"
#include "io/networks/keras.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>
#include <set>

namespace pinncheck::io {
namespace {

using Json = nlohmann::json;
using Arrays = std::vector<Array>;

/// Layers that are called, with those of nested models counted at each call.
constexpr int most_calls = 100'000;

[[noreturn]] void unsupported(const std::string& what) {
  throw GraphError(what + " is not supported. " + keras_export_advice());
}

std::string text_of(const Json& value) {
  return value.get<std::string>();
}

bool has(const Json& config, const std::string& key) {
  return config.contains(key) && !config.at(key).is_null();
}

/// A number, or a list of them, which may have been a NumPy array or a tensor.
Array constant_of(const Json& value) {
  if (value.is_object())
    return constant_of(value.at("config").at("value"));
  if (value.is_number())
    return scalar(value.get<double>());
  if (value.is_array() && value.size() == 1 && value.at(0).is_array())
    return constant_of(value.at(0));
  const auto list = value.get<std::vector<double>>();
  return array_of({count(list)}, list);
}

void check_last_axis(const Json& config) {
  const Json axis = config.value("axis", Json(-1));
  if (!contains(std::vector<Json>{-1, 1, Json::array({-1}), Json::array({1})}, axis))
    unsupported("the axis " + axis.dump() + ", which may mix the points of a batch,");
}

/// x[:, i] would drop an axis, so only x[:, from:to] and x[..., from:to] are taken.
Array columns_of(const Array& x, Json key) {
  if (key.is_object() && key.at("class_name") == "__tuple__")
    key = Json(key.at("config").at("value"));
  const auto is_slice = [](const Json& part) {
    return part.is_object() && part.at("class_name") == "__slice__";
  };
  const auto bound = [](const Json& slice, const std::string& name, long long otherwise) {
    const Json& config = slice.at("config");
    return has(config, name) ? known_integers(constant_of(config.at(name))).at(0) : otherwise;
  };
  if (!key.is_array() || key.size() != 2 || !is_slice(key[1]) || bound(key[1], "step", 1) < 1)
    unsupported("an index other than [:, from:to]");
  const Json& rows = key[0];
  const bool takes_all = is_slice(rows) ? bound(rows, "start", 0) == 0 && !has(rows.at("config"), "stop") &&
                                              bound(rows, "step", 1) == 1
                                        : rows.is_object() && rows.at("class_name") == "__ellipsis__";
  if (!takes_all)
    unsupported("an index into the points of a batch");
  return sliced(x, 1, bound(key[1], "start", 0), bound(key[1], "stop", x.shape[1]), bound(key[1], "step", 1));
}

bool is_model(const Json& layer) {
  return layer.at("class_name") == "Sequential" || layer.at("class_name") == "Functional";
}

bool is_operation(const Json& layer) {
  return layer.value("module", Json()).dump().starts_with("\"keras.src.ops.");
}

/// The references [layer, call, output] in a nest of lists.
void add_references(const Json& nest, std::vector<Json>& references) {
  if (!nest.is_array())
    unsupported("a dict of inputs or outputs");
  if (!nest.empty() && nest[0].is_string())
    references.push_back(nest);
  else
    for (const Json& inner : nest)
      add_references(inner, references);
}

std::vector<Json> references_in(const Json& nest) {
  std::vector<Json> references;
  add_references(nest, references);
  return references;
}

/// The widths of a model's inputs.
Shape input_widths(const Json& model) {
  const Json& config = model.at("config");
  std::vector<Json> shapes;
  if (model.at("class_name") == "Sequential") {
    const Json& first = config.at("layers").at(0).at("config");
    shapes.push_back(has(first, "batch_shape") ? first.at("batch_shape") : config.at("build_input_shape"));
  } else {
    for (const Json& reference : references_in(config.at("input_layers")))
      for (const Json& layer : config.at("layers"))
        if (layer.at("name") == reference.at(0))
          shapes.push_back(layer.at("config").at("batch_shape"));
  }
  Shape widths;
  for (const Json& shape : shapes) {
    if (shape.size() != 2 || !shape.at(1).is_number_integer() || shape.at(1) < 1)
      unsupported("an input of the shape " + shape.dump());
    widths.push_back(size_of(Shape{shape.at(1).get<long long>()}));
  }
  return widths;
}

class Lowering {
public:
  Lowering(network::GraphBuilder& builder, const Weights& weights) : builder_(builder) {
    for (const Weight& weight : weights.tensors) {
      variables_[weight.name] = &weight.array;
      unused_.insert(weight.name);
    }
  }

  [[nodiscard]] const std::set<std::string>& unused() const { return unused_; }

  /// `group` is where the model's weights lie, with a slash at its end unless it is the root.
  Arrays model(const Json& model, const std::string& group, Arrays inputs) {
    const Json& layers = model.at("config").at("layers");
    const std::vector<std::string> groups = groups_of(layers, group);
    if (model.at("class_name") == "Functional")
      return graph(model.at("config"), groups, inputs);
    for (int k = 0; k < count(layers); ++k)
      inputs = call(layers.at(k), groups[k], inputs);
    return inputs;
  }

private:
  /// By layer, what each of its calls gave.
  using Results = std::map<std::string, std::vector<Arrays>>;

  /// The weights of the second Dense layer lie in "layers/dense_1", whatever its name.
  static std::vector<std::string> groups_of(const Json& layers, const std::string& group) {
    static const std::map<std::string, std::string> names{{"BatchNormalization", "batch_normalization"},
                                                          {"LayerNormalization", "layer_normalization"},
                                                          {"PReLU", "p_re_lu"}};
    std::map<std::string, int> seen;
    std::vector<std::string> groups;
    for (const Json& layer : layers) {
      const std::string type = text_of(layer.at("class_name"));
      const int earlier = is_operation(layer) ? 0 : seen[type]++;
      groups.push_back(fmt::format("{}layers/{}{}/", group,
                                   names.contains(type) ? names.at(type) : lower_case(type),
                                   earlier == 0 ? "" : "_" + std::to_string(earlier)));
    }
    return groups;
  }

  /// Adds the arrays in a nest of arguments. Returns false if one is not computed yet.
  static bool add_arguments(const Json& nest, const Results& results, Arrays& arguments) {
    if (nest.is_array() && !nest.empty() && nest[0].is_object())
      return std::all_of(nest.begin(), nest.end(),
                         [&](const Json& inner) { return add_arguments(inner, results, arguments); });
    if (nest.is_object() && nest.at("class_name") == "__tuple__")
      return add_arguments(nest.at("config").at("value"), results, arguments);
    if (!nest.is_object() || nest.at("class_name") != "__keras_tensor__") {
      arguments.push_back(constant_of(nest));
      return true;
    }
    const Json& reference = nest.at("config").at("keras_history");
    const auto found = results.find(text_of(reference.at(0)));
    if (found == results.end() || reference.at(1) >= found->second.size())
      return false;
    arguments.push_back(result_at(reference, results));
    return true;
  }

  static const Array& result_at(const Json& reference, const Results& results) {
    return results.at(text_of(reference.at(0)))
        .at(reference.at(1).get<std::size_t>())
        .at(reference.at(2).get<std::size_t>());
  }

  /// Makes the layer's next call, if its arguments are there.
  bool advance(const Json& layer, const std::string& group, Results& results) {
    spend();
    const Json& calls = layer.at("inbound_nodes");
    const std::string name = text_of(layer.at("name"));
    // Versions of Keras count the calls of a nested Functional model from 0 or from 1. One call serves as
    // both.
    const bool is_nested = layer.at("class_name") == "Functional";
    if (is_nested && calls.size() > 1)
      unsupported("a nested Functional model that is called twice");
    const std::size_t done = results[name].size();
    if (done >= calls.size())
      return false;
    for (const auto& [key, value] : calls.at(done).at("kwargs").items())
      if (!value.is_null() && !(key == "training" && value == false) && key != "mask")
        unsupported(fmt::format("the argument '{}' of layer '{}'", key, name));
    const Json& given = calls.at(done).at("args");
    const bool is_index = is_operation(layer) && layer.at("class_name") == "GetItem";
    Arrays arguments;
    for (int k = 0; k < (is_index ? 1 : count(given)); ++k)
      if (!add_arguments(given.at(k), results, arguments))
        return false;
    const Arrays outputs =
        is_index ? Arrays{columns_of(arguments.at(0), given.at(1))} : call(layer, group, arguments);
    results[name].insert(results[name].end(), is_nested ? 2 : 1, outputs);
    return true;
  }

  Arrays graph(const Json& config, const std::vector<std::string>& groups, const Arrays& inputs) {
    Results results;
    const std::vector<Json> sources = references_in(config.at("input_layers"));
    for (int k = 0; k < count(sources); ++k)
      results[text_of(sources[k].at(0))] = {{inputs.at(k)}};
    // A layer that is called twice may wait for one that is listed after it.
    for (bool has_moved = true; has_moved;) {
      has_moved = false;
      for (int k = 0; k < count(groups); ++k)
        while (advance(config.at("layers").at(k), groups[k], results))
          has_moved = true;
    }
    Arrays outputs;
    for (const Json& reference : references_in(config.at("output_layers")))
      outputs.push_back(result_at(reference, results));
    return outputs;
  }

  void spend() {
    if (++calls_ > most_calls)
      throw GraphError(fmt::format("it has more than the limit of {} layers", most_calls));
  }

  Arrays call(const Json& layer, const std::string& group, const Arrays& inputs) {
    spend();
    const std::string type = text_of(layer.at("class_name"));
    const std::string module = has(layer, "module") ? text_of(layer.at("module")) : "";
    if (module != "keras" && !module.starts_with("keras."))
      unsupported("the class " + type + ", whose code is not in the file,");
    if (is_model(layer))
      return model(layer, group, inputs);
    next_variable_ = 0;
    group_ = group;
    const Json& config = layer.at("config");
    Array result = is_operation(layer) ? operation(type, config, inputs) : builtin(type, config, inputs);
    if (result.rank() != 2 || result.shape[0] != 1 || result.elements.empty())
      unsupported("a result of " + type + " that is not one row for each point");
    return {result};
  }

  /// The layer's next weight.
  const Array& variable() {
    const std::string path = group_ + "vars/" + std::to_string(next_variable_++);
    if (!variables_.contains(path))
      throw GraphError(fmt::format("its weights lack '{}'. Build the model, and save it again", path));
    unused_.erase(path);
    check_trained(path, *variables_.at(path));
    return *variables_.at(path);
  }

  Array run(const std::string& onnx_name, const Arrays& inputs,
            const std::map<std::string, Array>& attributes = {}) {
    static const Operators operators = elementwise_operators();
    const Operator& op = operators.at(onnx_name);
    if (count(inputs) > op.most_inputs)
      unsupported(onnx_name + " of so many arguments");
    Node node{.inputs = {}, .attributes = attributes};
    for (const Array& input : inputs)
      node.inputs.push_back(&input);
    return op.run(node, builder_).at(0);
  }

  /// A function of keras.ops.
  Array operation(const std::string& type, const Json& config, const Arrays& inputs) {
    static const std::map<std::string, std::string> onnx_names{
        {"Add", "Add"},        {"Subtract", "Sub"},    {"Multiply", "Mul"}, {"Divide", "Div"},
        {"TrueDivide", "Div"}, {"Power", "Pow"},       {"Negative", "Neg"}, {"Sin", "Sin"},
        {"Cos", "Cos"},        {"Tan", "Tan"},         {"Sinh", "Sinh"},    {"Cosh", "Cosh"},
        {"Tanh", "Tanh"},      {"Exp", "Exp"},         {"Log", "Log"},      {"Sqrt", "Sqrt"},
        {"Absolute", "Abs"},   {"Sigmoid", "Sigmoid"}, {"Maximum", "Max"},  {"Minimum", "Min"}};
    if (type == "Concatenate" && config.contains("axis"))
      return merged(type, config, inputs);
    if (type == "Square")
      return applied(builder_, network::Function::power, inputs.at(0), 2);
    if (!onnx_names.contains(type))
      unsupported("the operation " + type);
    return run(onnx_names.at(type), inputs);
  }

  Array activated(const Json& activation, const Array& x) {
    static const std::map<std::string, std::string> onnx_names{
        {"tanh", "Tanh"},   {"sigmoid", "Sigmoid"}, {"softplus", "Softplus"}, {"silu", "Swish"},
        {"swish", "Swish"}, {"gelu", "Gelu"},       {"elu", "Elu"},           {"relu", "Relu"},
        {"mish", "Mish"},   {"exponential", "Exp"}, {"softsign", "Softsign"}};
    if (activation.is_object())
      throw GraphError(
          fmt::format("the activation {} is a function whose code is not in the file. If the model is a "
                      "plain multilayer perceptron, give what model.save_weights writes, and "
                      "--activation. Or: {}",
                      activation.at("config").dump().substr(0, 60), keras_export_advice()));
    const std::string name = activation.is_null() ? "linear" : text_of(activation);
    if (name == "linear")
      return x;
    if (name == "softmax")
      return softmax(builder_, x, {1});
    if (name == "leaky_relu")
      return run("LeakyRelu", {x}, {{"alpha", scalar(0.2)}});
    if (name == "selu")
      return run("Selu", {x}, {{"alpha", scalar(1.6732632423543772)}, {"gamma", scalar(1.0507009873554805)}});
    if (!onnx_names.contains(name))
      unsupported("the activation " + name);
    return run(onnx_names.at(name), {x});
  }

  Array dense(const Json& config, const Array& x) {
    Array sums = matrix_product(builder_, x, variable());
    if (config.value("use_bias", true))
      sums = run("Add", {sums, variable()});
    return activated(config.at("activation"), sums);
  }

  Array rectified(const Json& config, const Array& x) {
    const double threshold = config.value("threshold", 0.0);
    const Array excess = scaled(builder_, x, 1, -threshold);
    const Array result =
        chosen(builder_, excess, x, scaled(builder_, excess, config.value("negative_slope", 0.0)));
    return has(config, "max_value") ? run("Min", {result, constant_of(config.at("max_value"))}) : result;
  }

  /// With the mean and the variance that it was given, or adapted to.
  Array normalised(const Json& config, const Array& x) {
    constexpr double least_deviation = 1e-7; // keras.backend.epsilon()
    if (has(config, "axis") && !config.at("axis").empty())
      check_last_axis(config);
    const bool is_given = has(config, "mean");
    const Array centre = is_given ? constant_of(config.at("mean")) : variable();
    const Array variance = is_given ? constant_of(config.at("variance")) : variable();
    if (!is_given)
      variable(); // The number of samples.
    const Array deviation = run("Max", {run("Sqrt", {variance}), scalar(least_deviation)});
    if (config.value("invert", false))
      return run("Add", {run("Mul", {x, deviation}), centre});
    return run("Div", {run("Sub", {x, centre}), deviation});
  }

  /// Batch normalisation as in inference, or layer normalisation.
  Array standardised_layer(const Json& config, const Array& x, bool is_of_batch) {
    check_last_axis(config);
    if (config.value("rms_scaling", false))
      unsupported("rms_scaling");
    const double epsilon = config.at("epsilon").get<double>();
    const Array scale = config.value("scale", true) ? variable() : scalar(1);
    const Array shift = config.value("center", true) ? variable() : scalar(0);
    Array values;
    if (is_of_batch) {
      const Array centred = run("Sub", {x, variable()});
      values = run("Mul", {centred, applied(builder_, network::Function::power,
                                            scaled(builder_, variable(), 1, epsilon), -0.5)});
    } else {
      values = standardised(builder_, x, {1}, epsilon).values;
    }
    return run("Add", {run("Mul", {values, scale}), shift});
  }

  Array merged(const std::string& type, const Json& config, const Arrays& inputs) {
    static const std::map<std::string, std::string> onnx_names{
        {"Add", "Sum"}, {"Subtract", "Sub"}, {"Multiply", "Mul"}, {"Maximum", "Max"}, {"Minimum", "Min"}};
    if (type == "Average")
      return run("Mean", inputs);
    if (type != "Concatenate" && !onnx_names.contains(type))
      unsupported(type == "Lambda" ? "a Lambda layer, which is code," : "the layer " + type);
    check_last_axis(config);
    Array result = inputs.at(0);
    for (int k = 1; k < count(inputs); ++k)
      result = type == "Concatenate" ? concatenated({&result, &inputs[k]}, 1)
                                     : run(onnx_names.at(type), {result, inputs[k]});
    return result;
  }

  Array builtin(const std::string& type, const Json& config, const Arrays& inputs) {
    // Noise acts in training alone.
    static const std::set<std::string> idle{
        "InputLayer",   "Identity",        "Flatten",       "Dropout",
        "AlphaDropout", "GaussianDropout", "GaussianNoise", "ActivityRegularization"};
    const Array& x = inputs.at(0);
    if (inputs.size() > 1)
      return merged(type, config, inputs);
    if (idle.contains(type))
      return x;
    if (type == "Dense")
      return dense(config, x);
    if (type == "Activation")
      return activated(config.at("activation"), x);
    if (type == "ReLU")
      return rectified(config, x);
    if (type == "LeakyReLU")
      return run("LeakyRelu", {x}, {{"alpha", constant_of(config.at("negative_slope"))}});
    if (type == "ELU")
      return run("Elu", {x}, {{"alpha", constant_of(config.value("alpha", Json(1.0)))}});
    if (type == "PReLU")
      return run("PRelu", {x, variable()});
    if (type == "Rescaling")
      return run("Add", {run("Mul", {x, constant_of(config.at("scale"))}), constant_of(config.at("offset"))});
    if (type == "Normalization")
      return normalised(config, x);
    if (type == "BatchNormalization" || type == "LayerNormalization")
      return standardised_layer(config, x, type == "BatchNormalization");
    return merged(type, config, inputs);
  }

  network::GraphBuilder& builder_;
  std::map<std::string, const Array*> variables_;
  std::set<std::string> unused_;
  /// Of the layer that is being called.
  std::string group_;
  int next_variable_ = 0;
  int calls_ = 0;
};

network::Graph lower(const Json& model, const Weights& weights) {
  if (!is_model(model))
    throw GraphError(
        fmt::format("the class {} is code that is not in the file. If the model is a plain multilayer "
                    "perceptron, give what model.save_weights writes, and --activation. Or: {}",
                    text_of(model.at("class_name")), keras_export_advice()));
  const Shape widths = input_widths(model);
  network::GraphBuilder builder(size_of(Shape{std::accumulate(widths.begin(), widths.end(), 0LL)}));
  const Array all{{1, count(builder.input())}, builder.input()};
  Arrays inputs;
  long long start = 0;
  for (const long long width : widths) {
    inputs.push_back(sliced(all, 1, start, start + width));
    start += width;
  }
  Lowering lowering(builder, weights);
  network::Operands outputs;
  for (const Array& output : lowering.model(model, "", inputs))
    append(outputs, output.elements);
  if (!lowering.unused().empty())
    unsupported("the weight '" + *lowering.unused().begin() + "', which no layer is known to use,");
  if (inputs.empty() || outputs.empty())
    throw GraphError("the model has no input or no output. Save it again");
  return builder.finish(outputs);
}

} // namespace

network::Graph read_keras_model(const std::string& config, const std::string& weights,
                                const std::string& source) {
  const auto damaged = [] {
    return GraphError(
        "its config.json is damaged, or is not that of a built model of Keras 3. Save it again with Keras 3");
  };
  const auto is_shallow = [&](int depth, Json::parse_event_t, Json&) {
    return depth < limits::nesting ? true : throw damaged();
  };
  try {
    return lower(Json::parse(config, is_shallow), keras_variables(weights, source));
  } catch (const Json::exception&) {
    throw damaged();
  } catch (const std::out_of_range&) {
    throw damaged();
  }
}

} // namespace pinncheck::io
