// What a single layer of a Keras 3 model computes. keras_model.cpp connects the layers.
//
// In config.json, a layer is an object with its "module", its "class_name", and its settings under "config".
// A call of a function of keras.ops, an *operation*, is stored as a layer is. The supported layers never mix
// points in inference, so one point is traced, and each array has the shape [1, width].
//
// What is not supported is a GraphError. Damaged JSON throws an nlohmann::json::exception or
// std::out_of_range.

#pragma once

#include "io/networks/array_arithmetic.h"
#include "io/networks/keras.h"

#include <nlohmann/json.hpp>

#include <map>
#include <set>

namespace pinncheck::io {

/// The variables of a model, by their paths. It notes which were used, since one that is left over shows that
/// a layer does more than we know.
class KerasVariables {
public:
  /// `file` must outlive this.
  explicit KerasVariables(const WeightFile& file);

  /// Refuses a variable that is missing, or not finite.
  const SymbolicArray& use(const std::string& path);
  [[nodiscard]] const std::set<std::string>& unused() const { return unused_; }

private:
  std::map<std::string, const NamedTensor*> tensors_;
  std::set<std::string> unused_;
};

/// One call of a layer or an operation that is no model. `group` is the path of the layer's HDF5 group, with
/// a last slash.
SymbolicArray trace_keras_layer(GraphBuilder& builder, const nlohmann::json& layer, const std::string& group,
                                KerasVariables& variables, const SymbolicArrays& inputs);

/// x[key], the operation GetItem. Only x[:, from:to] and x[..., from:to] are taken, as x[:, i] would drop an
/// axis.
SymbolicArray trace_keras_index(const SymbolicArray& x, nlohmann::json key);

bool is_keras_operation(const nlohmann::json& layer);

/// A number or a list of numbers, which may have been a NumPy array or a tensor.
SymbolicArray keras_constant(const nlohmann::json& value);

/// Whether `config` has the key, with another value than Python's None.
bool has_keras_setting(const nlohmann::json& config, const std::string& key);

/// Throws the GraphError "`what` is not supported", with the advice to export as ONNX.
[[noreturn]] void refuse_keras_feature(const std::string& what);

/// Likewise for a model's own class or activation, which `fault` says is not in the file.
[[noreturn]] void refuse_keras_code(const std::string& fault);

} // namespace pinncheck::io
