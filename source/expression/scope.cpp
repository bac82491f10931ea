#include "expression/scope.h"

#include "expression/calculus.h"
#include "expression/complex.h"
#include "expression/continuity.h"
#include "expression/interval_arithmetic.h"
#include "expression/steps.h"
#include "expression/tape.h"
#include "expression/test_functions.h"
#include "support/assertions.h"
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

/// Whether the name of a function is closed to fields and definitions. A call is told by its bracket, so the
/// others may be both.
bool is_reserved(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"abs", "and",  "atan", "atan2",     "cos", "cosh", "cross", "curl",     "div", "dot",
       "exp", "grad", "if",   "laplacian", "log", "max",  "min",   "not",      "or",  "region",
       "sin", "sinh", "sqrt", "sym",       "tan", "tanh", "trace", "transpose"});
  return contains(names, name);
}

/// The number of the variable of this name, if there is one.
std::optional<int> variable_named(std::string_view name, const Variables& variables) {
  for (int variable = variables.first_named(); variable < variables.size(); ++variable)
    if (variables.name(variable) == name)
      return variable;
  return std::nullopt;
}

/// entry(0), ..., entry(size - 1).
Exprs tabulated(int size, const std::function<Expr(int)>& entry) {
  Exprs entries;
  for (int i = 0; i < size; ++i)
    entries.push_back(entry(i));
  return entries;
}

/// "xy" as {"x", "y"}, and "rtheta" as {"r", "theta"}. Nothing unless `subscripts` consists of such names.
/// All three axes and t are recognised in any problem, so that a wrong one gets a message of its own.
std::optional<std::vector<std::string>> split_subscripts(std::string_view subscripts,
                                                         const Variables& variables) {
  std::vector<std::string> known(variables.axes.begin(), variables.axes.end());
  known.emplace_back("t");
  std::ranges::stable_sort(known, std::greater(), &std::string::size);
  std::vector<std::string> names;
  while (!subscripts.empty()) {
    const auto next = std::ranges::find_if(
        known, [&](const std::string& name) { return !name.empty() && subscripts.starts_with(name); });
    if (next == known.end())
      return std::nullopt;
    names.push_back(*next);
    subscripts.remove_prefix(next->size());
  }
  return names.empty() ? std::nullopt : std::optional(names);
}

/// For the name "u_xy" and the stem "u", {"x", "y"}. Nothing if the name is not of that form.
std::optional<std::vector<std::string>> subscripts_after(const std::string& stem, std::string_view name,
                                                         const Variables& variables) {
  if (!name.starts_with(stem + "_"))
    return std::nullopt;
  return split_subscripts(name.substr(stem.size() + 1), variables);
}

[[noreturn]] void fail_for_missing_domain(const SourceText& source, const Term& term) {
  fail_at(source, term.offset,
          fmt::format("'{}' needs a domain, and without one this is a system of ODEs. Add a [geometry], or "
                      "mesh = \"NAME.msh\" at the top, or pass --mesh.",
                      term.text));
}

[[noreturn]] void fail_for_missing_axis(const SourceText& source, const Term& term, const std::string& axis,
                                        const Variables& variables) {
  if (!variables.has_domain)
    fail_for_missing_domain(source, term);
  fail_at(source, term.offset, fmt::format("there is no {} in this {}D domain.", axis, variables.space));
}

[[noreturn]] void fail_for_missing_time(const SourceText& source, const Term& term) {
  fail_at(source, term.offset,
          fmt::format("'{}' needs a time interval. Add one at the top of the file, as in time = [0, 1], and "
                      "the values at its start in [initial].",
                      term.text));
}

/// The variables that subscripts name, in their order.
std::vector<int> variables_of(const std::vector<std::string>& subscripts, const SourceText& source,
                              const Term& term, const Variables& variables) {
  std::vector<int> numbers;
  for (const std::string& name : subscripts) {
    const std::optional<int> variable = variable_named(name, variables);
    if (!variable && name == "t")
      fail_for_missing_time(source, term);
    if (!variable)
      fail_for_missing_axis(source, term, name, variables);
    numbers.push_back(*variable);
  }
  return numbers;
}

void check_operand_count(const std::vector<Tensor>& operands, int wanted) {
  if (count(operands) != wanted)
    throw OperandError(fmt::format("takes {}, not {}.", counted(wanted, "argument"), operands.size()));
}

/// The whole part of `a`, as a sum of comparisons. So it is a step function like any other, whose jumps the
/// mesh and the time steps follow.
Expr whole_part(Expr a, const std::vector<Interval>& ranges) {
  // Each costs a comparison at every point, and a surface in the mesh.
  constexpr int max_jumps = 2000;
  if (a.is_constant())
    return std::floor(a.value());
  const Interval range = Tape({a}).run<Interval>(1, [&](const Symbol& symbol, Interval* value) {
    const bool is_variable = is_position(symbol) || symbol.kind == Symbol::Kind::time;
    *value = is_variable && symbol.index < count(ranges) ? ranges[symbol.index] : Interval::whole();
  })[0][0];
  const double lowest = std::floor(range.lower);
  if (!(range.upper - lowest < max_jumps))
    throw OperandError(
        fmt::format("would jump more than {} times, or at places that are not known. Apply it to a "
                    "bounded formula in the coordinates and the time, and to no field.",
                    max_jumps));
  Expr sum = lowest;
  for (int jump = 1; jump <= range.upper - lowest; ++jump)
    sum = sum + compare(Op::less_equal, lowest + jump, a);
  return sum;
}

/// `floor(a)`, or `mod(a, b)`, which has the sign of b as in Python.
Tensor floor_or_mod(const std::string& name, const std::vector<Tensor>& operands,
                    const Vocabulary& vocabulary) {
  check_operand_count(operands, name == "mod" ? 2 : 1);
  if (operands.front().rank() > 0 || operands.back().rank() > 0)
    throw OperandError("needs scalars. Pick a component, as in v[0].");
  const Expr a = operands.front().entries[0];
  const Expr b = operands.back().entries[0];
  return scalar(name == "mod" ? a - b * whole_part(a / b, vocabulary.ranges)
                              : whole_part(a, vocabulary.ranges));
}

bool holds_dirac(const std::vector<Tensor>& operands) {
  return std::ranges::any_of(operands,
                             [](const Tensor& value) { return any_has(value.entries, uses::parameter); });
}

/// `dt(...)`. Without time the name is free for the user, so it is not among the `function_names`.
Tensor time_derivative(const std::vector<Tensor>& operands, const Variables& variables) {
  check_operand_count(operands, 1);
  Tensor result = operands[0];
  for (Expr& entry : result.entries)
    entry = total_derivative(entry, {variables.space});
  return result;
}

/// `test(...)`. That of a complex field stands conjugated.
Tensor test_functions_of(const std::vector<Tensor>& operands) {
  check_operand_count(operands, 1);
  Tensor result = operands[0];
  const auto is_linear = [](Expr entry) {
    return !entry.has(uses::test_function) && is_affine(entry) && at_zero_fields(expanded(entry)).is(0);
  };
  if (!any_has(result.entries, uses::field) || !std::ranges::all_of(result.entries, is_linear))
    throw OperandError("needs a field, as in test(u), or an expression that is linear in the fields.");
  for (Expr& entry : result.entries)
    entry = with_test_functions(expanded(entry));
  return conjugate(result);
}

/// `jump(...)` or `mean(...)`.
Tensor across_face(const std::string& name, const std::vector<Tensor>& operands) {
  check_operand_count(operands, 1);
  Tensor result = operands[0];
  if (has_neighbour(result.entries))
    throw OperandError("cannot act on another jump or mean.");
  for (Expr& entry : result.entries) {
    const Expr own = with_own_cell_size(expanded(entry));
    entry = name == "jump" ? jump(own) : mean(own);
  }
  return result;
}

/// The variables, pi, the normal, the identity I and the cell size h. A user's own name comes first.
std::optional<Tensor> built_in_value(const std::string& name, const Vocabulary& vocabulary) {
  const int dim = vocabulary.variables.space;
  if (const std::optional<int> variable = variable_named(name, vocabulary.variables))
    return scalar(independent_variable(vocabulary.variables, *variable));
  if (name == "pi")
    return scalar(std::numbers::pi);
  if (name == "h" && vocabulary.has_integrands)
    return scalar(typed_cell_size());
  if ((name == "n" || name == "normal") && vocabulary.variables.has_domain)
    return vector_of(normal_vector(dim));
  if (name == "I" && vocabulary.variables.has_domain)
    return Tensor{{dim, dim}, tabulated(dim * dim, [&](int i) { return i / dim == i % dim ? 1.0 : 0.0; })};
  return std::nullopt;
}

Tensor value_of(const Field& unknown, const Partial& partial) {
  return {unknown.shape(), tabulated(unknown.size, [&](int i) { return field(unknown.first + i, partial); }),
          unknown.is_complex};
}

/// A field such as u, or a derivative such as u_xy.
std::optional<Tensor> field_value(const SourceText& source, const Term& term, const Vocabulary& vocabulary) {
  const auto named = std::ranges::find(vocabulary.fields, term.text, &Field::name);
  if (named != vocabulary.fields.end())
    return value_of(*named, {});
  for (const Field& unknown : vocabulary.fields) {
    const auto subscripts = subscripts_after(unknown.name, term.text, vocabulary.variables);
    if (!subscripts)
      continue;
    Partial partial = variables_of(*subscripts, source, term, vocabulary.variables);
    std::ranges::sort(partial);
    if (unknown.is_vector && vocabulary.variables.is_time(partial.back()))
      fail_at(source, term.offset,
              fmt::format("subscripts differentiate scalar fields only. Write dt({0}) or dt(dt({0})).",
                          unknown.name));
    if (unknown.is_vector)
      fail_at(source, term.offset,
              fmt::format("subscripts differentiate scalar fields only. Write {0}[i] for a component, and "
                          "{0}[i]_{1} or grad({0})[i][j] for its derivative.",
                          unknown.name, vocabulary.variables.name(0)));
    return value_of(unknown, partial);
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
  if (contains(vocabulary.variables.axes, name))
    fail_for_missing_axis(source, term, name, vocabulary.variables);
  if (name == "t")
    fail_at(
        source, term.offset,
        "unknown name 't'. If it is the time, add an interval at the top of the file, as in time = [0, 1]. "
        "Otherwise give it a value in [define].");
  if (name == "out")
    fail_at(source, term.offset,
            "'out' stands in [network] outputs only, where it means the network's outputs. A network that is "
            "listed under [network] parts goes by its own name there, in place of 'out'.");
  if (contains(function_names(), name))
    fail_at(source, term.offset,
            fmt::format("'{0}' is a function. Write {0}(...){1}.", name,
                        is_reserved(name) ? "" : ", or give the name a value in [define]"));
  std::vector<std::string> known_names;
  for (const auto& [defined_name, text] : vocabulary.definitions)
    known_names.push_back(defined_name);
  for (const Field& unknown : vocabulary.fields)
    known_names.push_back(unknown.name);
  append(known_names, {vocabulary.variables.name(0), "pi", "n", "I"});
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
    return name == "t" && vocabulary.variables.has_time ? "it is the time" : "it is a coordinate";
  if (name == "I" && vocabulary.variables.has_domain)
    return "it is the identity matrix";
  if (name == "pi" || name == "out" || is_reserved(name))
    return "it is built in";
  for (const Field& unknown : vocabulary.fields) {
    if (name == unknown.name)
      return "it is a field";
    // A name that is no valid derivative is free, such as u_t in a steady problem, or v_x for a vector field.
    const auto subscripts = subscripts_after(unknown.name, name, vocabulary.variables);
    const auto is_variable = [&](const std::string& word) {
      return variable_named(word, vocabulary.variables).has_value();
    };
    if (subscripts && !unknown.is_vector && std::ranges::all_of(*subscripts, is_variable))
      return fmt::format("it is a derivative of {}", unknown.name);
  }
  return std::nullopt;
}

const Field& field_of(int component, const std::vector<Field>& fields) {
  const auto owner =
      std::ranges::find_if(fields, [&](const Field& unknown) { return unknown.has_component(component); });
  PINNCHECK_ASSERT(owner != fields.end(), "no field has the component {}", component);
  return *owner;
}

void refuse_dirac(const Exprs& entries, const SourceText& source) {
  if (any_has(entries, uses::parameter))
    fail_in(source, "'dirac' stands in an equation only, or in the top-level 'load' of a weak form. Write a "
                    "point load there even if its point lies on the boundary.");
}

void refuse_terms_of_forms(const Exprs& entries, const SourceText& source) {
  if (any_has(entries, uses::test_function) || depends_on_mesh(entries))
    fail_in(source,
            "test(...), jump(...), mean(...) and the cell size h stand in a weak form or a norm only. "
            "If h is a constant of yours, give it a value in [define].");
}

Tensor Scope::expression(const SourceText& source) {
  Tensor value = evaluate_terms(source, parse_expression(source));
  refuse_dirac(value.entries, source);
  refuse_terms_of_forms(value.entries, source);
  return value;
}

Tensor Scope::residual(const SourceText& source) {
  Tensor value = evaluate_terms(source, parse_equation(source));
  refuse_terms_of_forms(value.entries, source);
  return value;
}

Tensor Scope::integrand(const SourceText& source) {
  return evaluate_terms(source, parse_expression(source));
}

Tensor Scope::definition(const std::string& name) {
  if (vocabulary_.values.contains(name))
    return vocabulary_.values.at(name);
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
  Tensor value = evaluate_terms(source, parse_expression(source));
  definitions_in_progress_.pop_back();
  definition_values_[name] = value;
  return value;
}

Tensor Scope::value_of_term(const SourceText& source, const Term& term, const std::vector<Tensor>& operands) {
  try {
    switch (term.kind) {
    case Term::Kind::number: return scalar(term.number);
    case Term::Kind::imaginary_number: return complex_of(scalar(0.0), scalar(term.number));
    case Term::Kind::name: return value_of_name(source, term);
    case Term::Kind::region: return region_value(source, term, vocabulary_);
    case Term::Kind::list: return by_parts(operands, stacked);
    case Term::Kind::subscripts: return differentiated(source, term, operands[0], term.text);
    case Term::Kind::call: break;
    }
    return value_of_call(source, term, operands);
  } catch (const OperandError& error) {
    const std::string subject = term.kind == Term::Kind::list ? "[" : term.text;
    fail_at(source, term.offset, fmt::format("'{}' {}", subject, error.what()));
  }
}

Tensor Scope::value_of_call(const SourceText& source, const Term& term, const std::vector<Tensor>& operands) {
  constexpr auto linear_operations =
      std::to_array<std::string_view>({"+", "-", "=", "*", "/", "unary -", "[]", "dot"});
  const Variables& variables = vocabulary_.variables;
  if (holds_dirac(operands) && !contains(linear_operations, term.text))
    throw OperandError("cannot act on a point load. Only multiply 'dirac' by its strength, and add it.");
  if (term.text == "dt" && !variables.has_time)
    fail_for_missing_time(source, term);
  if (term.text == "dt")
    return time_derivative(operands, variables);
  if (term.text == "test")
    return test_functions_of(operands);
  if (term.text == "jump" || term.text == "mean")
    return across_face(term.text, operands);
  if (term.text == "floor" || term.text == "mod")
    return floor_or_mod(term.text, operands, vocabulary_);
  if (!variables.has_domain && (is_spatial_derivative(term.text) || term.text == "dirac"))
    fail_for_missing_domain(source, term);
  if (term.text == "dirac")
    return dirac(operands.size() == 1 ? operands[0] : stacked(operands));
  if (needs_complex_arithmetic(term.text, operands))
    return apply_complex_function(term.text, operands, variables.space);
  return apply_function(term.text, operands, variables.space);
}

/// `place` is a point, or multiples of differences such as x - 0.5.
Tensor Scope::dirac(const Tensor& place) {
  const int dim = vocabulary_.variables.space;
  const bool is_point = std::ranges::all_of(place.entries, &Expr::is_constant);
  const auto fail = [&] {
    throw OperandError(
        fmt::format("needs a fixed point with {}, as in {}.", counted(dim, "coordinate"),
                    std::array{"dirac(0.5)", "dirac([0.5, 0.5])", "dirac([0.5, 0.5, 0.5])"}.at(dim - 1)));
  };
  if (is_point && count(place.entries) != dim)
    fail();
  Expr product = 1.0;
  for (int k = 0; k < count(place.entries); ++k) {
    const Expr argument = is_point ? coordinate(k) - place.entries[k] : place.entries[k];
    const std::vector<Symbol> axes = symbols_of({argument}, Symbol::Kind::coordinate);
    if (axes.size() != 1 || !is_geometric(argument) || argument.has(uses::branch))
      fail();
    const Expr slope = derivative(argument, Expr(axes[0]));
    if (!slope.is_constant() || slope.is(0))
      fail();
    const DiracFactor factor{axes[0].index, -values_at(Tape({argument}), Point())[0] / slope.value()};
    if (!contains(dirac_factors_, factor))
      dirac_factors_.push_back(factor);
    const auto index = std::ranges::find(dirac_factors_, factor) - dirac_factors_.begin();
    product =
        product * Expr(Symbol{Symbol::Kind::parameter, static_cast<int>(index)}) / std::abs(slope.value());
  }
  return scalar(product);
}

/// Each subscript acts as `grad` or `dt` does.
Tensor Scope::differentiated(const SourceText& source, const Term& term, Tensor value,
                             std::string_view subscripts) {
  const Variables& variables = vocabulary_.variables;
  const auto names = split_subscripts(subscripts, variables);
  if (!names)
    fail_at(source, term.offset,
            fmt::format("subscripts name the variables to differentiate by, as in _{}.",
                        variables.name(variables.first_named())));
  if (value.is_complex)
    return complex_of(differentiated(source, term, real_part(value), subscripts),
                      differentiated(source, term, imaginary_part(value), subscripts));
  if (value.rank() > 0)
    fail_at(source, term.offset,
            "subscripts differentiate scalars only. Pick a component first, as in v[0]_x.");
  for (const int variable : variables_of(*names, source, term, variables)) {
    const Term call{
        .kind = Term::Kind::call, .text = variables.is_time(variable) ? "dt" : "grad", .offset = term.offset};
    const Tensor all = value_of_term(source, call, {value});
    lost_jump_ = std::max(lost_jump_, jump_lost_by(call, {value}, all));
    value = scalar(all.entries[variables.is_time(variable) ? 0 : variable]);
  }
  return value;
}

/// Such as k_x.
std::optional<Tensor> Scope::derivative_of_definition(const SourceText& source, const Term& term) {
  const std::size_t underscore = term.text.rfind('_');
  const std::string stem = term.text.substr(0, underscore);
  if (!vocabulary_.definitions.contains(stem) || !subscripts_after(stem, term.text, vocabulary_.variables))
    return std::nullopt;
  return differentiated(source, term, definition(stem), std::string_view(term.text).substr(underscore + 1));
}

Tensor Scope::evaluate_terms(const SourceText& source, const Postfix& terms) {
  std::vector<Tensor> stack;
  for (const Term& term : terms) {
    const std::vector<Tensor> operands(stack.end() - term.operands, stack.end());
    stack.resize(stack.size() - term.operands);
    stack.push_back(value_of_term(source, term, operands));
    stack.back().has_complex_origin = has_complex_origin(term, operands, stack.back());
    lost_jump_ = std::max(lost_jump_, jump_lost_by(term, operands, stack.back()));
    check_constants_are_finite(stack.back(), source, term);
  }
  return stack.back();
}

Tensor Scope::value_of_name(const SourceText& source, const Term& term) {
  if (vocabulary_.definitions.contains(term.text) || vocabulary_.values.contains(term.text))
    return definition(term.text);
  if (const std::optional<Tensor> value = field_value(source, term, vocabulary_))
    return *value;
  if (const std::optional<Tensor> value = built_in_value(term.text, vocabulary_))
    return *value;
  if (const std::optional<Tensor> value = derivative_of_definition(source, term))
    return *value;
  fail_for_unknown_name(source, term, vocabulary_);
}

} // namespace pinncheck::inline expression
