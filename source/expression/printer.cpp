#include "expression/printer.h"

#include "expression/calculus.h"
#include "expression/given_function.h"
#include "expression/scalar_functions.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <unordered_map>

namespace pinncheck::inline expression {
namespace {

/// A few lines of a terminal. Every subexpression is cut to this, since a shared node is spelled out wherever
/// it is used, and so the full text can be exponentially longer than the graph.
constexpr int max_text_length = 600;

/// From the loosest binding to the tightest.
enum class Precedence { comparison, sum, product, negative_number, exponent, atom };

struct Printed {
  std::string text;
  /// That of its outermost operator.
  Precedence precedence = Precedence::atom;

  /// The text, in brackets if it binds more loosely than `required`.
  [[nodiscard]] std::string as_operand(Precedence required) const {
    return precedence < required ? "(" + text + ")" : text;
  }
};

/// "u_xy", or "v[0]_xy".
std::string derivative_text(std::string text, const Partial& partial, const Variables& variables) {
  if (!partial.empty())
    text += '_';
  for (const int variable : partial)
    text += variables.name(variable);
  return text;
}

std::string region_text(int region_id, const Vocabulary& vocabulary) {
  const auto material = std::ranges::find(vocabulary.materials, region_id, &Material::region);
  if (material != vocabulary.materials.end())
    return "(" + to_text(material->test, vocabulary) + ")";
  // A region is listed under its id and under its name. The last is taken, as letters sort after digits.
  std::string last_name;
  for (const auto& [name, id] : vocabulary.regions)
    if (id == region_id)
      last_name = name;
  return fmt::format("region(\"{}\")", last_name);
}

std::string symbol_text(const Symbol& symbol, const Vocabulary& vocabulary) {
  const auto differentiated = [&](const std::string& text) {
    return derivative_text(text, symbol.partial, vocabulary.variables);
  };
  switch (symbol.kind) {
  case Symbol::Kind::coordinate:
  case Symbol::Kind::limit:
  case Symbol::Kind::on_boundary:
  case Symbol::Kind::inside: return vocabulary.variables.name(symbol.index);
  case Symbol::Kind::time: return "t";
  case Symbol::Kind::parameter: return fmt::format("parameter[{}]", symbol.index);
  case Symbol::Kind::cell_size: return "h";
  case Symbol::Kind::normal: return differentiated(fmt::format("n[{}]", symbol.index));
  case Symbol::Kind::region: return region_text(symbol.index, vocabulary);
  case Symbol::Kind::output: return differentiated(fmt::format("out[{}]", symbol.index));
  case Symbol::Kind::test_function: return differentiated(fmt::format("test[{}]", symbol.index));
  case Symbol::Kind::field: break;
  }
  return differentiated(component_name(symbol.index, vocabulary.fields));
}

Printed function_call(std::string_view name, const std::vector<Printed>& arguments) {
  std::vector<std::string> texts;
  for (const Printed& argument : arguments)
    texts.push_back(argument.text);
  return {fmt::format("{}({})", name, joined(texts))};
}

Printed printed_node(Expr node, const std::vector<Printed>& arguments, const Vocabulary& vocabulary) {
  using P = Precedence;
  // `left` and `right` are what the operands must reach to stand without brackets.
  const auto infix = [&](const char* symbol, P precedence, P left, P right) {
    return Printed{arguments[0].as_operand(left) + symbol + arguments[1].as_operand(right), precedence};
  };
  switch (node.op()) {
  case Op::constant: return {fmt::to_string(node.value()), node.value() < 0 ? P::negative_number : P::atom};
  case Op::symbol: return {symbol_text(node.symbol(), vocabulary)};
  case Op::add: return infix(" + ", P::sum, P::sum, P::sum);
  case Op::subtract: return infix(" - ", P::sum, P::sum, P::product);
  case Op::multiply: return infix("*", P::product, P::product, P::product);
  case Op::divide: return infix("/", P::product, P::product, P::exponent);
  case Op::power: return infix("^", P::exponent, P::atom, P::exponent);
  case Op::less: return infix(" < ", P::comparison, P::sum, P::sum);
  case Op::less_equal: return infix(" <= ", P::comparison, P::sum, P::sum);
  case Op::equal: return infix(" == ", P::comparison, P::sum, P::sum);
  case Op::negate:
    if (arguments[0].precedence >= P::product && arguments[0].text.starts_with('-'))
      return {arguments[0].text.substr(1), P::product};
    return {"-" + arguments[0].as_operand(P::product), P::product};
  case Op::select: return function_call("if", arguments);
  case Op::given:
    return function_call(node.function()->name + std::string(node.symbol().partial.size(), '\''), arguments);
  default: break;
  }
  const auto function = std::ranges::find(scalar_function_spellings, node.op(), &ScalarFunctionSpelling::op);
  PINNCHECK_ASSERT(function != scalar_function_spellings.end(), "operation {} has no name",
                   static_cast<int>(node.op()));
  return function_call(function->name, arguments);
}

} // namespace

std::string to_text(Expr expression, const Vocabulary& vocabulary) {
  expression = expanded(expression);
  std::unordered_map<Expr::Id, Printed> printed_by_id;
  for (const Expr& node : nodes_of({expression})) {
    std::vector<Printed> arguments;
    for (const Expr& argument : node.arguments())
      arguments.push_back(printed_by_id.at(argument.id()));
    Printed printed = printed_node(node, arguments, vocabulary);
    if (count(printed.text) > max_text_length)
      printed.text = printed.text.substr(0, max_text_length) + "...";
    printed_by_id[node.id()] = std::move(printed);
  }
  return printed_by_id.at(expression.id()).text;
}

std::string component_name(int component, const std::vector<Field>& fields) {
  const Field& owner = field_of(component, fields);
  if (owner.is_complex)
    return fmt::format("{}({})", component == owner.first ? "real" : "imag", owner.name);
  return owner.is_vector ? fmt::format("{}[{}]", owner.name, component - owner.first) : owner.name;
}

} // namespace pinncheck::inline expression
