#include "io/networks/keras_layers.h"

#include "io/networks/array_sums.h"
#include "io/networks/onnx_node.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

using Json = nlohmann::json;

/// Each array is [points, features].
constexpr int feature_axis = 1;

/// Whether the value is one of Python's own objects, which Keras stores under class names such as
/// "__slice__".
bool is_python_object(const Json& value, const std::string& class_name) {
  return value.is_object() && value.at("class_name") == class_name;
}

long long slice_bound(const Json& slice, const std::string& name, long long fallback) {
  const Json& config = slice.at("config");
  return has_keras_setting(config, name) ? known_integers(keras_constant(config.at(name))).at(0) : fallback;
}

/// One call of one layer. It takes the layer's variables in the order in which Keras creates them.
class LayerCall {
public:
  LayerCall(GraphBuilder& builder, const Json& config, const std::string& group, KerasVariables& variables)
      : builder_(builder), config_(config), group_(group), variables_(variables) {}

  SymbolicArray operation(const std::string& type, const SymbolicArrays& inputs) {
    static const std::map<std::string, std::string> onnx_names{
        {"Add", "Add"},        {"Subtract", "Sub"},    {"Multiply", "Mul"}, {"Divide", "Div"},
        {"TrueDivide", "Div"}, {"Power", "Pow"},       {"Negative", "Neg"}, {"Sin", "Sin"},
        {"Cos", "Cos"},        {"Tan", "Tan"},         {"Sinh", "Sinh"},    {"Cosh", "Cosh"},
        {"Tanh", "Tanh"},      {"Exp", "Exp"},         {"Log", "Log"},      {"Sqrt", "Sqrt"},
        {"Absolute", "Abs"},   {"Sigmoid", "Sigmoid"}, {"Maximum", "Max"},  {"Minimum", "Min"}};
    // Its axis defaults to that of the points, so it must be stated.
    if (type == "Concatenate" && config_.contains("axis"))
      return merge(type, inputs);
    if (type == "Square")
      return power(builder_, inputs.at(0), 2);
    if (!onnx_names.contains(type))
      refuse_keras_feature("the operation " + type);
    return as_onnx(onnx_names.at(type), inputs);
  }

  SymbolicArray layer(const std::string& type, const SymbolicArrays& inputs) {
    // Dropout and noise act in training alone.
    static const std::set<std::string> identities{
        "InputLayer",   "Identity",        "Flatten",       "Dropout",
        "AlphaDropout", "GaussianDropout", "GaussianNoise", "ActivityRegularization"};
    const SymbolicArray& x = inputs.at(0);
    if (inputs.size() > 1)
      return merge(type, inputs);
    if (identities.contains(type))
      return x;
    if (type == "Dense")
      return dense(x);
    if (type == "Activation")
      return activation(x);
    if (type == "ReLU")
      return relu(x);
    if (type == "LeakyReLU")
      return as_onnx("LeakyRelu", {x}, {{"alpha", constant("negative_slope")}});
    if (type == "ELU")
      return as_onnx("Elu", {x}, {{"alpha", keras_constant(config_.value("alpha", Json(1.0)))}});
    if (type == "PReLU")
      return as_onnx("PRelu", {x, next_variable()});
    if (type == "Rescaling")
      return add(builder_, multiply(builder_, x, constant("scale")), constant("offset"));
    if (type == "Normalization")
      return normalization(x);
    if (type == "BatchNormalization" || type == "LayerNormalization")
      return trained_normalization(type, x);
    return merge(type, inputs);
  }

private:
  /// Call it at most once in an expression, whose order of evaluation may be any.
  const SymbolicArray& next_variable() {
    return variables_.use(fmt::format("{}vars/{}", group_, n_variables_++));
  }

  [[nodiscard]] SymbolicArray constant(const std::string& key) const {
    return keras_constant(config_.at(key));
  }

  /// Most functions of Keras are operators of ONNX too, whose code then serves.
  SymbolicArray as_onnx(const std::string& name, const SymbolicArrays& inputs,
                        const std::map<std::string, SymbolicArray>& attributes = {}) {
    const OnnxOperator& op = onnx_operators().at(name);
    if (count(inputs) > op.max_inputs)
      refuse_keras_feature(name + " of so many arguments");
    OnnxNode node{.attributes = attributes};
    for (const SymbolicArray& input : inputs)
      node.inputs.push_back(&input);
    return op.run(node, builder_).at(0);
  }

  void check_feature_axis() const {
    const Json axis = config_.value("axis", Json(-1));
    if (!contains(std::vector<Json>{-1, feature_axis, Json::array({-1}), Json::array({feature_axis})}, axis))
      refuse_keras_feature("the axis " + axis.dump() + ", which may mix the points of a batch,");
  }

  SymbolicArray activation(const SymbolicArray& x) {
    static const std::map<std::string, std::string> onnx_names{
        {"tanh", "Tanh"},   {"sigmoid", "Sigmoid"}, {"softplus", "Softplus"}, {"silu", "Swish"},
        {"swish", "Swish"}, {"gelu", "Gelu"},       {"elu", "Elu"},           {"relu", "Relu"},
        {"mish", "Mish"},   {"exponential", "Exp"}, {"softsign", "Softsign"}};
    // Keras's defaults, where they differ from those of ONNX.
    constexpr double leaky_relu_alpha = 0.2;
    constexpr double selu_alpha = 1.6732632423543772;
    constexpr double selu_gamma = 1.0507009873554805;
    const Json& setting = config_.at("activation");
    if (setting.is_object())
      refuse_keras_code(fmt::format("the activation {} is a function whose code is not in the file",
                                    setting.at("config").dump().substr(0, max_quoted_length)));
    const std::string name = setting.is_null() ? "linear" : setting.get<std::string>();
    if (name == "linear")
      return x;
    if (name == "softmax")
      return softmax(builder_, x, {feature_axis});
    if (name == "leaky_relu")
      return as_onnx("LeakyRelu", {x}, {{"alpha", scalar_array(leaky_relu_alpha)}});
    if (name == "selu")
      return as_onnx("Selu", {x}, {{"alpha", scalar_array(selu_alpha)}, {"gamma", scalar_array(selu_gamma)}});
    if (!onnx_names.contains(name))
      refuse_keras_feature("the activation " + name);
    return as_onnx(onnx_names.at(name), {x});
  }

  SymbolicArray dense(const SymbolicArray& x) {
    SymbolicArray sums = matrix_product(builder_, x, next_variable());
    if (config_.value("use_bias", true))
      sums = add(builder_, sums, next_variable());
    return activation(sums);
  }

  /// x above the threshold, else negative_slope (x - threshold); and at most max_value.
  SymbolicArray relu(const SymbolicArray& x) {
    const SymbolicArray excess = affine(builder_, x, 1, -config_.value("threshold", 0.0));
    const SymbolicArray result =
        chosen(builder_, excess, x, affine(builder_, excess, config_.value("negative_slope", 0.0)));
    return has_keras_setting(config_, "max_value")
               ? elementwise(builder_, minimum, result, constant("max_value"))
               : result;
  }

  /// With the mean and the variance that it was given, or else that it was adapted to.
  SymbolicArray normalization(const SymbolicArray& x) {
    constexpr double min_deviation = 1e-7; // Keras's own: keras.backend.epsilon().
    if (has_keras_setting(config_, "axis") && !config_.at("axis").empty())
      check_feature_axis();
    const bool is_given = has_keras_setting(config_, "mean");
    const SymbolicArray mean = is_given ? constant("mean") : next_variable();
    const SymbolicArray variance = is_given ? constant("variance") : next_variable();
    if (!is_given)
      next_variable(); // The number of points that it was adapted to.
    const SymbolicArray deviation =
        elementwise(builder_, maximum, power(builder_, variance, 0.5), scalar_array(min_deviation));
    if (config_.value("invert", false))
      return add(builder_, multiply(builder_, x, deviation), mean);
    return divide(builder_, subtract(builder_, x, mean), deviation);
  }

  /// BatchNormalization, by the statistics that training has stored; or LayerNormalization, by those of the
  /// point's own features. Both then scale and shift.
  SymbolicArray trained_normalization(const std::string& type, const SymbolicArray& x) {
    check_feature_axis();
    if (config_.value("rms_scaling", false))
      refuse_keras_feature("rms_scaling");
    const double epsilon = config_.at("epsilon").get<double>();
    const SymbolicArray scale = config_.value("scale", true) ? next_variable() : scalar_array(1);
    const SymbolicArray shift = config_.value("center", true) ? next_variable() : scalar_array(0);
    SymbolicArray standard;
    if (type == "BatchNormalization") {
      const SymbolicArray& mean = next_variable();
      const SymbolicArray& variance = next_variable();
      standard =
          multiply(builder_, subtract(builder_, x, mean), inverse_deviation(builder_, variance, epsilon));
    } else {
      standard = standardised(builder_, x, {feature_axis}, epsilon).values;
    }
    return add(builder_, multiply(builder_, standard, scale), shift);
  }

  /// A layer that joins several inputs. It refuses any other type.
  SymbolicArray merge(const std::string& type, const SymbolicArrays& inputs) {
    static const std::map<std::string, BinaryOperandFunction> functions{{"Add", &GraphBuilder::add},
                                                                        {"Subtract", &GraphBuilder::subtract},
                                                                        {"Multiply", &GraphBuilder::multiply},
                                                                        {"Maximum", maximum},
                                                                        {"Minimum", minimum}};
    if (type == "Average")
      return as_onnx("Mean", inputs);
    if (type != "Concatenate" && !functions.contains(type))
      refuse_keras_feature(type == "Lambda" ? "a Lambda layer, which is code," : "the layer " + type);
    check_feature_axis();
    if (type == "Concatenate")
      return concatenated(inputs, feature_axis);
    SymbolicArray result = inputs.at(0);
    for (int k = 1; k < count(inputs); ++k)
      result = elementwise(builder_, functions.at(type), result, inputs[k]);
    return result;
  }

  GraphBuilder& builder_;
  const Json& config_;
  const std::string& group_;
  KerasVariables& variables_;
  int n_variables_ = 0;
};

} // namespace

KerasVariables::KerasVariables(const WeightFile& file) {
  for (const NamedTensor& tensor : file.tensors) {
    tensors_[tensor.name] = &tensor;
    unused_.insert(tensor.name);
  }
}

const SymbolicArray& KerasVariables::use(const std::string& path) {
  if (!tensors_.contains(path))
    throw GraphError(fmt::format("its weights lack '{}'. Build the model, and save it again", path));
  unused_.erase(path);
  check_finite(*tensors_.at(path));
  return tensors_.at(path)->array;
}

SymbolicArray trace_keras_layer(GraphBuilder& builder, const Json& layer, const std::string& group,
                                KerasVariables& variables, const SymbolicArrays& inputs) {
  const auto type = layer.at("class_name").get<std::string>();
  LayerCall call(builder, layer.at("config"), group, variables);
  SymbolicArray result = is_keras_operation(layer) ? call.operation(type, inputs) : call.layer(type, inputs);
  if (result.rank() != 2 || result.shape[0] != 1 || result.elements.empty())
    refuse_keras_feature("a result of " + type + " that is not one row for each point");
  return result;
}

SymbolicArray trace_keras_index(const SymbolicArray& x, Json key) {
  if (is_python_object(key, "__tuple__"))
    key = Json(key.at("config").at("value"));
  if (!key.is_array() || key.size() != 2 || !is_python_object(key[1], "__slice__") ||
      slice_bound(key[1], "step", 1) < 1)
    refuse_keras_feature("an index other than [:, from:to]");
  const Json& points = key[0];
  const Json& features = key[1];
  const bool is_full_slice = is_python_object(points, "__slice__") && slice_bound(points, "start", 0) == 0 &&
                             !has_keras_setting(points.at("config"), "stop") &&
                             slice_bound(points, "step", 1) == 1;
  if (!is_full_slice && !is_python_object(points, "__ellipsis__"))
    refuse_keras_feature("an index into the points of a batch");
  return sliced(x, feature_axis, slice_bound(features, "start", 0),
                slice_bound(features, "stop", x.shape.at(feature_axis)), slice_bound(features, "step", 1));
}

bool is_keras_operation(const Json& layer) {
  return has_keras_setting(layer, "module") &&
         layer.at("module").get<std::string>().starts_with("keras.src.ops.");
}

SymbolicArray keras_constant(const Json& value) {
  if (value.is_object())
    return keras_constant(value.at("config").at("value"));
  if (value.is_number())
    return scalar_array(value.get<double>());
  // A matrix of one row.
  if (value.is_array() && value.size() == 1 && value.at(0).is_array())
    return keras_constant(value.at(0));
  const auto list = value.get<std::vector<double>>();
  return constant_array({count(list)}, list);
}

bool has_keras_setting(const Json& config, const std::string& key) {
  return config.contains(key) && !config.at(key).is_null();
}

void refuse_keras_feature(const std::string& what) {
  throw GraphError(what + " is not supported. " + keras_export_advice());
}

void refuse_keras_code(const std::string& fault) {
  throw GraphError(
      fault +
      ". If the model is a plain multilayer perceptron, give what model.save_weights writes, and "
      "--activation. Or: " +
      keras_export_advice());
}

} // namespace pinncheck::io
