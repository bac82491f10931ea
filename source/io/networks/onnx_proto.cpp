#include "io/networks/onnx_proto.h"

#include "io/networks/graph_error.h"
#include "support/text.h"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>

#include <limits>

namespace pinncheck::io {
namespace {

/// The numbers in onnx.proto of fields that are newer than the ONNX headers may be, and so have no accessor.
constexpr int node_overload_field = 8;
constexpr int function_defaults_field = 11;
constexpr int function_overload_field = 13;

/// The strings, or the serialised messages, in a field.
std::vector<std::string> field_by_number(const google::protobuf::MessageLite& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> found;
  for (int k = 0; k < fields.field_count(); ++k) {
    const google::protobuf::UnknownField& field = fields.field(k);
    if (field.number() == number && field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      found.push_back(field.length_delimited());
  }
  return found;
}

} // namespace

bool is_standard_domain(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

int standard_opset(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
                   int fallback) {
  for (const onnx::OperatorSetIdProto& opset : imports) {
    if (!is_standard_domain(opset.domain()))
      continue;
    if (opset.version() < oldest_opset)
      throw GraphError(fmt::format("opset {} is too old. Export with opset 11 or later", opset.version()));
    return static_cast<int>(std::min<long long>(opset.version(), std::numeric_limits<int>::max()));
  }
  return fallback;
}

void refuse_operator(const onnx::NodeProto& node) {
  throw GraphError(fmt::format("the operator {}{} is not supported. docs/networks.md lists those that are",
                               is_standard_domain(node.domain()) ? "" : node.domain() + ".", node.op_type()));
}

std::string overload_of(const onnx::NodeProto& call) {
  return joined(field_by_number(call, node_overload_field));
}

std::string overload_of(const onnx::FunctionProto& function) {
  return joined(field_by_number(function, function_overload_field));
}

std::vector<onnx::AttributeProto> default_attributes(const onnx::FunctionProto& function) {
  std::vector<onnx::AttributeProto> attributes;
  for (const std::string& bytes : field_by_number(function, function_defaults_field))
    attributes.emplace_back().ParseFromString(bytes);
  return attributes;
}

} // namespace pinncheck::io
