#include "expression/printer.h"

#include "expression/calculus.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <unordered_map>

namespace pinncheck::inline expression {
namespace {

constexpr int longest = 600;

enum Precedence { comparison, sum, product, sign, exponent, atom };

struct Printed {
  std::string text;
  Precedence precedence = atom;

  [[nodiscard]] std::string at_least(int wanted) const {
    return precedence < wanted ? "(" + text + ")" : text;
  }
};

std::string symbol_text(const Symbol& symbol, const Vocabulary& vocabulary) {
  switch (symbol.kind) {
  case Symbol::Kind::coordinate:
  case Symbol::Kind::limit:
  case Symbol::Kind::on_boundary:
  case Symbol::Kind::inside: return {static_cast<char>('x' + symbol.index)};
  case Symbol::Kind::cell_size: return "h";
  case Symbol::Kind::normal: return fmt::format("n[{}]", symbol.index);
  case Symbol::Kind::region: {
    for (const Material& material : vocabulary.materials)
      if (material.region == symbol.index)
        return "(" + to_text(material.test, vocabulary) + ")";
    std::string name;
    for (const auto& [key, index] : vocabulary.regions)
      if (index == symbol.index)
        name = key;
    return fmt::format("region(\"{}\")", name);
  }
  case Symbol::Kind::field:
  case Symbol::Kind::output: break;
  }
  std::string text = symbol.kind == Symbol::Kind::field ? component_name(symbol.index, vocabulary.fields)
                                                        : fmt::format("out[{}]", symbol.index);
  const bool subscripts = is_name(text);
  if (subscripts && !symbol.partial.empty())
    text += '_';
  for (const int axis : symbol.partial)
    text = subscripts ? text + static_cast<char>('x' + axis) : fmt::format("grad({})[{}]", text, axis);
  return text;
}

Printed operation_text(Op op, const std::vector<Printed>& x) {
  const auto infix = [&](std::string_view between, Precedence own, int left, int right) {
    return Printed{fmt::format("{}{}{}", x[0].at_least(left), between, x[1].at_least(right)), own};
  };
  switch (op) {
  case Op::add: return infix(" + ", sum, sum, sum);
  case Op::subtract: return infix(" - ", sum, sum, product);
  case Op::multiply: return infix("*", product, product, product);
  case Op::divide: return infix("/", product, product, exponent);
  case Op::power: return infix("^", exponent, atom, exponent);
  case Op::less: return infix(" < ", comparison, sum, sum);
  case Op::less_equal: return infix(" <= ", comparison, sum, sum);
  case Op::equal: return infix(" == ", comparison, sum, sum);
  case Op::negate: return {"-" + x[0].at_least(product), product};
  default: break;
  }
  static const std::unordered_map<Op, std::string> names{
      {Op::sin, "sin"},   {Op::cos, "cos"},     {Op::tan, "tan"},   {Op::exp, "exp"},   {Op::log, "log"},
      {Op::sqrt, "sqrt"}, {Op::abs, "abs"},     {Op::tanh, "tanh"}, {Op::sinh, "sinh"}, {Op::cosh, "cosh"},
      {Op::atan, "atan"}, {Op::atan2, "atan2"}, {Op::min, "min"},   {Op::max, "max"},   {Op::select, "if"}};
  std::vector<std::string> arguments;
  arguments.reserve(x.size());
  for (const Printed& argument : x)
    arguments.push_back(argument.text);
  return {fmt::format("{}({})", names.at(op), joined(arguments))};
}

} // namespace

std::string to_text(Expr expression, const Vocabulary& vocabulary) {
  expression = expanded(expression);
  std::unordered_map<int, Printed> printed;
  for (const Expr node : nodes_of({expression})) {
    std::vector<Printed> arguments;
    for (const Expr argument : node.arguments())
      arguments.push_back(printed.at(argument.id()));
    Printed result;
    if (node.is_constant())
      result = {fmt::format("{}", node.value()), node.value() < 0 ? sign : atom};
    else if (node.op() == Op::symbol)
      result = {symbol_text(node.symbol(), vocabulary)};
    else
      result = operation_text(node.op(), arguments);
    if (count(result.text) > longest)
      result.text = result.text.substr(0, longest) + "...";
    printed[node.id()] = result;
  }
  return printed.at(expression.id()).text;
}

std::string component_name(int component, const std::vector<Field>& fields) {
  for (const Field& f : fields)
    if (component < f.first + f.size)
      return f.is_vector ? fmt::format("{}[{}]", f.name, component - f.first) : f.name;
  throw std::out_of_range("no field has this component");
}

} // namespace pinncheck::inline expression
