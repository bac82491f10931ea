// The part of OnnxTracer that runs local functions, branches, loops and sequences. All are resolved while
// tracing, so the graph keeps nothing of them.

#include "io/networks/onnx_tracer.h"
#include "support/containers.h"

namespace pinncheck::io {
namespace {

bool is_true(const SymbolicArray& condition) {
  return known_values(condition).at(0) != 0;
}

} // namespace

const std::map<std::string, std::vector<std::string>>& OnnxTracer::control_flow_operators() {
  static const std::map<std::string, std::vector<std::string>> operators{
      {"If", {"then_branch", "else_branch"}},
      {"Loop", {"body"}},
      {"SequenceAt", {}},
      {"SequenceConstruct", {}},
      {"SequenceEmpty", {"dtype"}},
      {"SequenceInsert", {}},
      {"SequenceLength", {}},
      {"SequenceMap", {"body"}},
  };
  return operators;
}

OnnxTracer::Values OnnxTracer::run_control_flow(const std::string& name, const Values& inputs,
                                                const Attributes& attributes, const Scope& scope) {
  if (name == "If") {
    const std::string branch = is_true(inputs.at(0).array()) ? "then_branch" : "else_branch";
    return run_graph(attributes.at(branch)->g(), scope.inner());
  }
  if (name == "Loop")
    return run_loop(attributes.at("body")->g(), inputs, scope);
  if (name == "SequenceMap")
    return run_sequence_map(attributes.at("body")->g(), inputs, scope);
  return {run_sequence_operator(name, inputs)};
}

OnnxTracer::Values OnnxTracer::run_function(const onnx::FunctionProto& function, const Values& inputs,
                                            const Attributes& attributes, const Scope& caller) {
  Scope scope{.opset = standard_opset(function.opset_import(), caller.opset),
              .depth = caller.depth + 1,
              .call_attributes = attributes};
  if (!defaults_.contains(&function))
    defaults_[&function] = default_attributes(function);
  for (const onnx::AttributeProto& fallback : defaults_.at(&function))
    scope.call_attributes.try_emplace(fallback.name(), &fallback);
  if (count(inputs) > function.input_size())
    throw GraphError("it has more inputs than its function");
  for (int k = 0; k < function.input_size(); ++k)
    scope.values[function.input(k)] = k < count(inputs) ? inputs[k] : Value();
  return run_nodes(function.node(), {function.output().begin(), function.output().end()}, scope);
}

// The node takes  (maximum of iterations, condition, carried values...), of which the first two are optional.
// The body takes  (iteration number,      condition, carried values...),
// and gives                              (condition, carried values..., scan outputs...).
// The node gives the last carried values, and then each scan output, stacked over the iterations.
OnnxTracer::Values OnnxTracer::run_loop(const onnx::GraphProto& body, const Values& inputs,
                                        const Scope& scope) {
  // A loop without a maximum ends at the limit on nodes, at the latest.
  const long long max_iterations =
      inputs.at(0).is_absent() ? std::numeric_limits<int>::max() : known_integers(inputs[0].array()).at(0);
  const bool has_condition = !inputs.at(1).is_absent();
  // The condition and the carried values.
  Values state(inputs.begin() + 1, inputs.end());
  if (!has_condition)
    state[0] = make_tensor({scalar_array(1, ArrayType::boolean)});
  if (body.input_size() != count(inputs) || body.output_size() < count(state))
    throw GraphError("its body does not fit its inputs");
  std::vector<Values> scan_outputs(body.output_size() - state.size());
  for (int iteration = 0; iteration < max_iterations; ++iteration) {
    if (has_condition && !is_true(state[0].array()))
      break;
    Scope inner = scope.inner();
    inner.values[body.input(0).name()] = make_tensor({scalar_array(iteration, ArrayType::integer)});
    for (int k = 0; k < count(state); ++k)
      inner.values[body.input(k + 1).name()] = state[k];
    const Values results = run_graph(body, inner);
    std::copy_n(results.begin(), state.size(), state.begin());
    for (int k = 0; k < count(scan_outputs); ++k)
      scan_outputs[k].push_back(results[state.size() + k]);
  }
  Values results(state.begin() + 1, state.end());
  const std::string stack = "ConcatFromSequence";
  const OnnxNode along_new_axis{.opset = scope.opset, .attributes = {{"new_axis", scalar_array(1)}}};
  for (const Values& tensors : scan_outputs)
    append(results, apply(stack, onnx_operators().at(stack), along_new_axis, tensors));
  return results;
}

// Runs the body on each item of the first input, with the same item of any other sequence.
OnnxTracer::Values OnnxTracer::run_sequence_map(const onnx::GraphProto& body, const Values& inputs,
                                                const Scope& scope) {
  if (body.input_size() != count(inputs))
    throw GraphError("its body does not fit its inputs");
  Values sequences(body.output_size(), Value{.is_sequence = true});
  for (int item = 0; item < count(inputs.at(0).items); ++item) {
    Scope inner = scope.inner();
    for (int k = 0; k < count(inputs); ++k)
      inner.values[body.input(k).name()] =
          inputs[k].is_sequence ? Value{.items = {inputs[k].items.at(item)}} : inputs[k];
    const Values results = run_graph(body, inner);
    for (int k = 0; k < count(results); ++k)
      sequences[k].items.push_back(results[k].items.at(0));
  }
  return sequences;
}

OnnxTracer::Values OnnxTracer::Value::tensors() const {
  if (!is_sequence)
    throw GraphError("it needs a sequence");
  Values result;
  for (const auto& item : items)
    result.push_back({.items = {item}});
  return result;
}

OnnxTracer::Value OnnxTracer::make_sequence(const Values& tensors) {
  Value sequence{.is_sequence = true};
  for (const Value& tensor : tensors) {
    count_node();
    append(sequence.items, tensor.items);
  }
  return sequence;
}

OnnxTracer::Value OnnxTracer::run_sequence_operator(const std::string& name, const Values& inputs) {
  if (name == "SequenceConstruct" || name == "SequenceEmpty")
    return make_sequence(inputs);
  Values tensors = inputs.at(0).tensors();
  const int length = count(tensors);
  if (name == "SequenceLength")
    return make_tensor({scalar_array(length, ArrayType::integer)});
  if (name == "SequenceAt")
    return tensors[flat_position({length}, known_integers(inputs.at(1).array()))];
  // SequenceInsert, which appends unless it is given a position.
  long long position = length;
  if (count(inputs) > 2 && !inputs[2].is_absent())
    position = clamped_index(known_integers(inputs[2].array()).at(0), length, 0, length);
  tensors.insert(tensors.begin() + position, inputs.at(1));
  return make_sequence(tensors);
}

} // namespace pinncheck::io
