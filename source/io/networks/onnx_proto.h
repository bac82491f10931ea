// Questions to the protobuf messages of an ONNX model that their generated classes do not answer.

#pragma once

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

namespace pinncheck::io {

using OnnxNodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Before this, operators such as Add broadcast by attributes, and not as NumPy does.
constexpr int oldest_opset = 7;

/// A *domain* is a namespace of operators. This says whether it is that of ONNX itself.
bool is_standard_domain(const std::string& domain);

/// The opset of the standard domain among `imports`, or else `fallback`. Throws GraphError if it is too old.
int standard_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports, int fallback);

/// Throws the GraphError which says that the node's operator is not supported.
[[noreturn]] void refuse_operator(const onnx::NodeProto& node);

/// The name that tells apart local functions of one domain and name; usually empty.
std::string overload_of(const onnx::NodeProto& call);
std::string overload_of(const onnx::FunctionProto& function);

/// The attributes that a local function takes where its call gives none.
std::vector<onnx::AttributeProto> default_attributes(const onnx::FunctionProto& function);

} // namespace pinncheck::io
