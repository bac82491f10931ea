#include "expression/scope.h"

#include "expression/calculus.h"
#include "expression/continuity.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pinncheck::inline expression {
namespace {

/// Definitions are worked out by recursion. This is far above real use, and far below what overflows the
/// stack.
constexpr int max_definition_depth = 500;

/// One for each variable, at its number: "xy", or "xt". One that has no name gets a space.
std::string letters_of(const Variables& variables) {
  std::string letters;
  for (int variable = 0; variable < variables.size(); ++variable)
    letters += variable < variables.first_named() ? ' ' : variables.letter(variable);
  return letters;
}

/// The number of the variable of this name, if there is one.
std::optional<int> variable_named(std::string_view name, const Variables& variables) {
  const std::size_t number = letters_of(variables).find(name);
  if (name.size() != 1 || number == std::string::npos)
    return std::nullopt;
  return static_cast<int>(number);
}

/// entry(0), ..., entry(size - 1).
Exprs tabulated(int size, const std::function<Expr(int)>& entry) {
  Exprs entries;
  for (int i = 0; i < size; ++i)
    entries.push_back(entry(i));
  return entries;
}

/// For the name "u_xy" and the field u, "xy". Nothing if the name is not of that form. All of x, y, z and t
/// are recognised in any dimension, so that a wrong one gets a message of its own.
std::optional<std::string> derivative_subscripts(const std::string& name, const Field& unknown) {
  if (!name.starts_with(unknown.name + "_"))
    return std::nullopt;
  std::string subscripts = name.substr(unknown.name.size() + 1);
  if (subscripts.empty() || subscripts.find_first_not_of("xyzt") != std::string::npos)
    return std::nullopt;
  return subscripts;
}

[[noreturn]] void fail_for_missing_domain(const SourceText& source, const Term& term) {
  fail_at(source, term.offset,
          fmt::format("'{}' needs a domain, and without one this is a system of ODEs. Add a [geometry], or "
                      "mesh = \"NAME.msh\" at the top, or pass --mesh.",
                      term.text));
}

[[noreturn]] void fail_for_missing_axis(const SourceText& source, const Term& term, char letter,
                                        const Variables& variables) {
  if (!variables.has_domain)
    fail_for_missing_domain(source, term);
  fail_at(source, term.offset, fmt::format("there is no {} in this {}D domain.", letter, variables.space));
}

[[noreturn]] void fail_for_missing_time(const SourceText& source, const Term& term) {
  fail_at(source, term.offset,
          fmt::format("'{}' needs a time interval. Add one at the top of the file, as in time = [0, 1], and "
                      "the values at its start in [initial].",
                      term.text));
}

/// `dt(...)`. Without time the name is free for the user, so it is not among the `function_names`.
Tensor time_derivative(const std::vector<Tensor>& operands, const Variables& variables) {
  if (operands.size() != 1)
    throw OperandError(fmt::format("takes 1 argument, not {}.", operands.size()));
  Tensor result = operands[0];
  for (Expr& entry : result.entries)
    entry = total_derivative(entry, {variables.space});
  return result;
}

/// The variables, pi, the normal n, the identity I, and the network's outputs.
std::optional<Tensor> built_in_value(const std::string& name, const Vocabulary& vocabulary) {
  const int dim = vocabulary.variables.space;
  if (const std::optional<int> variable = variable_named(name, vocabulary.variables))
    return scalar(independent_variable(vocabulary.variables, *variable));
  if (name == "pi")
    return scalar(std::numbers::pi);
  if (name == "n" && vocabulary.variables.has_domain)
    return vector_of(tabulated(dim, normal));
  if (name == "I" && vocabulary.variables.has_domain)
    return Tensor{{dim, dim}, tabulated(dim * dim, [&](int i) { return i / dim == i % dim ? 1.0 : 0.0; })};
  if (name == "out" && vocabulary.network_outputs > 0) {
    const auto output = [](int i) { return Expr(Symbol{Symbol::Kind::output, i}); };
    return vector_of(tabulated(vocabulary.network_outputs, output));
  }
  return std::nullopt;
}

/// A field such as u, or a derivative such as u_xy.
std::optional<Tensor> field_value(const SourceText& source, const Term& term, const Vocabulary& vocabulary) {
  const auto named = std::ranges::find(vocabulary.fields, term.text, &Field::name);
  if (named != vocabulary.fields.end())
    return Tensor{named->shape(), tabulated(named->size, [&](int i) { return field(named->first + i); })};
  for (const Field& unknown : vocabulary.fields) {
    const std::optional<std::string> subscripts = derivative_subscripts(term.text, unknown);
    if (!subscripts)
      continue;
    if (contains(*subscripts, 't') && !vocabulary.variables.has_time)
      fail_for_missing_time(source, term);
    if (unknown.is_vector && contains(*subscripts, 't'))
      fail_at(source, term.offset,
              fmt::format("subscripts differentiate scalar fields only. Write dt({0}) or dt(dt({0})).",
                          unknown.name));
    if (unknown.is_vector)
      fail_at(source, term.offset,
              fmt::format("subscripts differentiate scalar fields only. Write grad({0})[i][j] for a "
                          "derivative, or {0}[i] for a component.",
                          unknown.name));
    Partial partial;
    for (const char letter : *subscripts) {
      const std::optional<int> variable = variable_named({&letter, 1}, vocabulary.variables);
      if (!variable)
        fail_for_missing_axis(source, term, letter, vocabulary.variables);
      partial = with_variable(partial, *variable);
    }
    return scalar(field(unknown.first, partial));
  }
  return std::nullopt;
}

Tensor region_value(const SourceText& source, const Term& term, const Vocabulary& vocabulary) {
  if (vocabulary.regions.contains(term.text))
    return scalar(Expr(Symbol{Symbol::Kind::region, vocabulary.regions.at(term.text)}));
  std::vector<std::string> names;
  for (const auto& [name, id] : vocabulary.regions)
    names.push_back(name);
  const std::string advice = names.empty() ? "It has none: give its cells physical groups."
                                           : "Its regions, by id and by name: " + joined(names) + ".";
  fail_at(source, term.offset,
          fmt::format("the mesh has no region '{}'.{} {}", term.text, suggestion(term.text, names), advice));
}

[[noreturn]] void fail_for_unknown_name(const SourceText& source, const Term& term,
                                        const Vocabulary& vocabulary) {
  const std::string& name = term.text;
  if (name == "x" || name == "y" || name == "z")
    fail_for_missing_axis(source, term, name[0], vocabulary.variables);
  if (name == "t")
    fail_at(
        source, term.offset,
        "unknown name 't'. If it is the time, add an interval at the top of the file, as in time = [0, 1]. "
        "Otherwise give it a value in [define].");
  if (name == "out")
    fail_at(source, term.offset, "'out' stands in [network] outputs only.");
  if (contains(function_names(), name))
    fail_at(source, term.offset, fmt::format("'{0}' is a function. Write {0}(...).", name));
  std::vector<std::string> known_names;
  for (const auto& [defined_name, text] : vocabulary.definitions)
    known_names.push_back(defined_name);
  for (const Field& unknown : vocabulary.fields)
    known_names.push_back(unknown.name);
  append(known_names, {"x", "pi", "n", "I"});
  std::string advice = suggestion(name, known_names);
  if (advice.empty())
    advice = " Give it a value in [define], or list it in 'fields'.";
  fail_at(source, term.offset, fmt::format("unknown name '{}'.{}", name, advice));
}

/// Constants are folded as they arise, so a NaN or an infinity is caught at the term that made it.
void check_constants_are_finite(const Tensor& value, const SourceText& source, const Term& term) {
  for (const Expr& entry : value.entries)
    if (entry.is_constant() && !std::isfinite(entry.value()))
      fail_at(source, term.offset,
              fmt::format("this gives {}. Look for a division by zero, or the root or logarithm of a "
                          "negative number.",
                          std::isnan(entry.value()) ? "NaN" : "infinity"));
}

bool compares_a_field(const Exprs& expressions) {
  return std::ranges::any_of(nodes_of(expressions),
                             [](Expr node) { return compares(node) && node.has(uses::field); });
}

/// What `term` has done to the jumps of its operand. Those of data alone do not count.
LostJump jump_lost_by(const Term& term, const std::vector<Tensor>& operands, const Tensor& result) {
  if (term.kind != Term::Kind::call || operands.empty())
    return LostJump::none;
  Exprs jumping = term.text == "dt" ? operands[0].entries : differentiated_piecewise(term.text, operands[0]);
  std::erase_if(jumping, [](Expr part) { return !part.has(uses::field) || is_continuous_everywhere(part); });
  if (jumping.empty())
    return LostJump::none;
  return compares_a_field(jumping) && !compares_a_field(result.entries) ? LostJump::step_in_a_field
                                                                        : LostJump::possible;
}

} // namespace

std::optional<std::string> why_name_is_taken(const std::string& name, const Vocabulary& vocabulary) {
  if (!is_name(name))
    return "a name has ASCII letters, digits and '_' only, and does not start with a digit";
  if (variable_named(name, vocabulary.variables))
    return name == "t" ? "it is the time" : "it is a coordinate";
  if (name == "n" && vocabulary.variables.has_domain)
    return "it is the outward normal";
  if (name == "I" && vocabulary.variables.has_domain)
    return "it is the identity matrix";
  if (name == "pi" || name == "out" || contains(function_names(), name))
    return "it is built in";
  for (const Field& unknown : vocabulary.fields) {
    if (name == unknown.name)
      return "it is a field";
    // A name that is no valid derivative is free, such as u_t in a steady problem, or v_x for a vector field.
    const std::optional<std::string> subscripts = derivative_subscripts(name, unknown);
    if (subscripts && !unknown.is_vector &&
        subscripts->find_first_not_of(letters_of(vocabulary.variables)) == std::string::npos)
      return fmt::format("it is a derivative of {}", unknown.name);
  }
  return std::nullopt;
}

Tensor Scope::expression(const SourceText& source) {
  return evaluate_terms(source, parse_expression(source));
}

Tensor Scope::residual(const SourceText& source) {
  return evaluate_terms(source, parse_equation(source));
}

Tensor Scope::definition(const std::string& name) {
  if (definition_values_.contains(name))
    return definition_values_.at(name);
  const SourceText& source = vocabulary_.definitions.at(name);
  const auto cycle_start = std::ranges::find(definitions_in_progress_, name);
  if (cycle_start != definitions_in_progress_.end())
    fail_in(source,
            fmt::format("the definitions form a cycle: {} -> {}. Write one of them without the others.",
                        fmt::join(cycle_start, definitions_in_progress_.end(), " -> "), name));
  if (count(definitions_in_progress_) > max_definition_depth)
    fail_in(source,
            fmt::format("more than {} definitions build on one another. Merge some.", max_definition_depth));
  definitions_in_progress_.push_back(name);
  Tensor value = expression(source);
  definitions_in_progress_.pop_back();
  definition_values_[name] = value;
  return value;
}

Tensor Scope::value_of_term(const SourceText& source, const Term& term, const std::vector<Tensor>& operands) {
  try {
    switch (term.kind) {
    case Term::Kind::number: return scalar(term.number);
    case Term::Kind::name: return value_of_name(source, term);
    case Term::Kind::region: return region_value(source, term, vocabulary_);
    case Term::Kind::list: return stacked(operands);
    case Term::Kind::call: break;
    }
    const Variables& variables = vocabulary_.variables;
    if (term.text == "dt" && !variables.has_time)
      fail_for_missing_time(source, term);
    if (term.text == "dt")
      return time_derivative(operands, variables);
    if (!variables.has_domain && is_spatial_derivative(term.text))
      fail_for_missing_domain(source, term);
    return apply_function(term.text, operands, variables.space);
  } catch (const OperandError& error) {
    const std::string subject = term.kind == Term::Kind::list ? "[" : term.text;
    fail_at(source, term.offset, fmt::format("'{}' {}", subject, error.what()));
  }
}

Tensor Scope::evaluate_terms(const SourceText& source, const Postfix& terms) {
  std::vector<Tensor> stack;
  for (const Term& term : terms) {
    const std::vector<Tensor> operands(stack.end() - term.operands, stack.end());
    stack.resize(stack.size() - term.operands);
    stack.push_back(value_of_term(source, term, operands));
    lost_jump_ = std::max(lost_jump_, jump_lost_by(term, operands, stack.back()));
    check_constants_are_finite(stack.back(), source, term);
  }
  return stack.back();
}

Tensor Scope::value_of_name(const SourceText& source, const Term& term) {
  if (vocabulary_.definitions.contains(term.text))
    return definition(term.text);
  if (const std::optional<Tensor> value = field_value(source, term, vocabulary_))
    return *value;
  if (const std::optional<Tensor> value = built_in_value(term.text, vocabulary_))
    return *value;
  fail_for_unknown_name(source, term, vocabulary_);
}

} // namespace pinncheck::inline expression
