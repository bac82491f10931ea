#include "expression/scope.h"

#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>

namespace pinncheck::inline expression {
namespace {

constexpr int longest_chain = 500;
constexpr std::string_view axes = "xyz";

Exprs numbered(int size, const std::function<Expr(int)>& entry) {
  Exprs entries;
  for (int i = 0; i < size; ++i)
    entries.push_back(entry(i));
  return entries;
}

/// The letters after "u_" if `name` looks like a derivative of the field `u`.
std::optional<std::string> subscript_of(const std::string& name, const Field& field) {
  if (!name.starts_with(field.name + "_") || name.size() == field.name.size() + 1)
    return std::nullopt;
  std::string letters = name.substr(field.name.size() + 1);
  if (letters.find_first_not_of("xyzt") != std::string::npos)
    return std::nullopt;
  return letters;
}

} // namespace

std::string why_name_is_taken(const std::string& name, const Vocabulary& vocabulary) {
  if (!is_name(name))
    return "a name has ASCII letters, digits and '_' only, and does not start with a digit";
  if (name.size() == 1 && axes.substr(0, vocabulary.dim).find(name) != std::string::npos)
    return "it is a coordinate";
  if (name == "n")
    return "it is the outward normal";
  if (name == "I")
    return "it is the identity matrix";
  const std::vector<std::string> functions = function_names();
  if (name == "pi" || name == "out" || std::find(functions.begin(), functions.end(), name) != functions.end())
    return "it is built in";
  for (const Field& field : vocabulary.fields) {
    if (name == field.name)
      return "it is a field";
    const auto letters = subscript_of(name, field);
    if (letters && !field.is_vector &&
        letters->find_first_not_of(axes.substr(0, vocabulary.dim)) == std::string::npos)
      return fmt::format("it is a derivative of {}", field.name);
  }
  return "";
}

Tensor Scope::expression(const SourceText& source) {
  return run(source, parse_expression(source));
}

Tensor Scope::residual(const SourceText& source) {
  return run(source, parse_equation(source));
}

Tensor Scope::definition(const std::string& name) {
  if (const auto found = known_.find(name); found != known_.end())
    return found->second;
  const SourceText& source = vocabulary_.definitions.at(name);
  if (const auto first = std::find(open_.begin(), open_.end(), name); first != open_.end())
    fail_in(source,
            fmt::format("the definitions form a cycle: {} -> {}. Write one of them without the others.",
                        fmt::join(first, open_.end(), " -> "), name));
  if (count(open_) > longest_chain)
    fail_in(source, fmt::format("more than {} definitions build on one another. Merge some.", longest_chain));
  open_.push_back(name);
  Tensor value = expression(source);
  open_.pop_back();
  return known_[name] = std::move(value);
}

Tensor Scope::step(const SourceText& source, const Term& term, const std::vector<Tensor>& operands) {
  try {
    switch (term.kind) {
    case Term::Kind::number: return scalar(term.number);
    case Term::Kind::name: return named(source, term);
    case Term::Kind::region: return region(source, term);
    case Term::Kind::list: return stacked(operands);
    case Term::Kind::call: break;
    }
    return apply_function(term.text, operands, vocabulary_.dim);
  } catch (const OperandError& error) {
    fail_at(source, term.offset, fmt::format("'{}' {}", term.text.empty() ? "[" : term.text, error.what()));
  }
}

Tensor Scope::run(const SourceText& source, const Postfix& terms) {
  std::vector<Tensor> stack;
  for (const Term& term : terms) {
    const std::vector<Tensor> operands(stack.end() - term.operands, stack.end());
    stack.resize(stack.size() - term.operands);
    stack.push_back(step(source, term, operands));
    for (const Expr entry : stack.back().entries)
      if (entry.is_constant() && !std::isfinite(entry.value()))
        fail_at(source, term.offset,
                fmt::format("this gives {}. Look for a division by zero, or the root or logarithm of a "
                            "negative number.",
                            std::isnan(entry.value()) ? "NaN" : "infinity"));
  }
  return stack.back();
}

Tensor Scope::named(const SourceText& source, const Term& term) {
  if (vocabulary_.definitions.contains(term.text))
    return definition(term.text);
  if (auto value = field_or_derivative(source, term))
    return *value;
  if (auto value = built_in(term.text))
    return *value;
  unknown(source, term);
}

std::optional<Tensor> Scope::built_in(const std::string& name) const {
  const int dim = vocabulary_.dim;
  if (const auto axis = axes.substr(0, dim).find(name); name.size() == 1 && axis != std::string::npos)
    return scalar(coordinate(static_cast<int>(axis)));
  if (name == "pi")
    return scalar(std::numbers::pi);
  if (name == "n")
    return vector_of(numbered(dim, normal));
  if (name == "I")
    return Tensor{{dim, dim}, numbered(dim * dim, [&](int i) { return i % (dim + 1) == 0 ? 1.0 : 0.0; })};
  if (name == "out" && vocabulary_.network_outputs > 0)
    return vector_of(numbered(vocabulary_.network_outputs, [](int i) {
      return Expr(Symbol{Symbol::Kind::output, i});
    }));
  return std::nullopt;
}

std::optional<Tensor> Scope::field_or_derivative(const SourceText& source, const Term& term) const {
  for (const Field& f : vocabulary_.fields)
    if (term.text == f.name)
      return Tensor{f.shape(), numbered(f.size, [&](int i) { return field(f.first + i); })};
  for (const Field& f : vocabulary_.fields) {
    const auto letters = subscript_of(term.text, f);
    if (!letters)
      continue;
    if (letters->find('t') != std::string::npos)
      fail_at(source, term.offset, "a time derivative is not supported: the problem must be steady.");
    if (f.is_vector)
      fail_at(source, term.offset,
              fmt::format("subscripts differentiate scalar fields only. Write grad({0})[i][j] for a "
                          "derivative, or {0}[i] for a component.",
                          f.name));
    Partial partial;
    for (const char letter : *letters) {
      if (letter - 'x' >= vocabulary_.dim)
        fail_at(source, term.offset,
                fmt::format("there is no {} in this {}D domain.", letter, vocabulary_.dim));
      partial = with_variable(partial, letter - 'x');
    }
    return scalar(field(f.first, partial));
  }
  return std::nullopt;
}

Tensor Scope::region(const SourceText& source, const Term& term) const {
  if (const auto found = vocabulary_.regions.find(term.text); found != vocabulary_.regions.end())
    return scalar(Expr(Symbol{Symbol::Kind::region, found->second}));
  std::vector<std::string> names;
  for (const auto& entry : vocabulary_.regions)
    names.push_back(entry.first);
  fail_at(source, term.offset,
          fmt::format("the mesh has no region '{}'.{} {}", term.text, suggestion(term.text, names),
                      names.empty() ? "It has none: give its cells physical groups."
                                    : "Its regions, by id and by name: " + joined(names) + "."));
}

void Scope::unknown(const SourceText& source, const Term& term) const {
  const std::string& name = term.text;
  if (name == "y" || name == "z")
    fail_at(source, term.offset, fmt::format("there is no {} in this {}D domain.", name, vocabulary_.dim));
  if (name == "out")
    fail_at(source, term.offset, "'out' stands in [network] outputs only.");
  std::vector<std::string> names;
  for (const auto& entry : vocabulary_.definitions)
    names.push_back(entry.first);
  for (const Field& f : vocabulary_.fields)
    names.push_back(f.name);
  names.insert(names.end(), {"x", "pi", "n", "I"});
  const std::string hint = suggestion(name, names);
  const std::vector<std::string> functions = function_names();
  if (std::find(functions.begin(), functions.end(), name) != functions.end())
    fail_at(source, term.offset, fmt::format("'{0}' is a function. Write {0}(...).", name));
  fail_at(source, term.offset,
          fmt::format("unknown name '{}'.{}", name,
                      hint.empty() ? " Give it a value in [define], or list it in 'fields'." : hint));
}

} // namespace pinncheck::inline expression
