#include "problem/typed_form.h"

#include "expression/calculus.h"
#include "expression/complex.h"
#include "expression/test_functions.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::problem {
namespace {

using Kind = Symbol::Kind;

/// Whether an integrand is zero for arbitrary values of all its symbols, at sample points.
bool vanishes_generically(Expr integrand, const mesh::CoarseMesh& coarse_mesh) {
  // Far more than a problem has components, so that no two symbols get the same value.
  constexpr int stride = 1000;
  const Expr in_position = substitute(integrand, [](const Symbol& symbol) {
    const Symbol own = in_own_cell(symbol);
    if (is_position(own))
      return Expr(own);
    const int family = 2 * static_cast<int>(own.kind) + (is_from_neighbour(symbol) ? 1 : 0);
    return Expr(generic_value(family * stride + own.index, own.partial)) * field(0);
  });
  // The factor field(0) keeps constants from being folded, which would hide the size of what cancels.
  return vanishes(in_position, sample_points(coarse_mesh, mesh::all_coarse_cells(coarse_mesh)));
}

/// The same integrand, as the neighbouring cell sees it.
Expr seen_from_neighbour(Expr integrand) {
  return substitute(integrand, [](const Symbol& symbol) {
    if (symbol.kind == Kind::normal)
      return -Expr(symbol);
    return is_from_neighbour(symbol) ? Expr(in_own_cell(symbol)) : from_neighbour(Expr(symbol));
  });
}

void check_is_linear_in_test_functions(Expr integrand, const SourceText& source, const Field& example) {
  if (!at_zero_test_functions(integrand).is(0))
    fail_in(source, fmt::format("a term has no test function. Multiply each by one, as in \"f*test({})\".",
                                example.name));
  const auto holds_test_function = [](const Expr& node) { return node.has(uses::test_function); };
  bool is_linear = std::ranges::none_of(branch_tests({integrand}), holds_test_function);
  for (const Symbol& symbol : symbols_of({integrand}, Kind::test_function))
    is_linear = is_linear && !holds_test_function(derivative(integrand, Expr(symbol)));
  if (!is_linear)
    fail_in(source, "this is not linear in the test functions. Each term has exactly one as a factor.");
}

std::pair<Expr, bool> read_text(const SourceText& source, Place place, const mesh::CoarseMesh& coarse_mesh,
                                Scope& scope) {
  const Vocabulary& vocabulary = scope.vocabulary();
  const Tensor value = scope.integrand(source);
  if (real_part(value).rank() > 0)
    fail_in(source,
            fmt::format("an integrand must be a scalar, but this is {}. Use dot(a, b) or inner(a, b).",
                        describe_value(value)));
  if (place != Place::cells)
    refuse_dirac(value.entries, source);
  const Expr real = expanded(real_part(value).entries[0]);
  const Expr imaginary = expanded(imaginary_part(value).entries[0]);
  check_is_linear_in_test_functions(real, source, vocabulary.fields[0]);
  if (value.is_complex &&
      !vanishes_generically(imaginary - imaginary_integrand(real, vocabulary.fields), coarse_mesh))
    fail_in(source, "this is complex, and not sesquilinear. Declare its fields as \"complex\", and write "
                    "test(u) without conj: it stands conjugated already.");
  return {checked_for_place(real, source, place, coarse_mesh, vocabulary.variables), value.is_complex};
}

/// `integrand` with fields in place of what only a form has, which no search for jumps knows.
Expr as_plain_expression(Expr integrand) {
  return substitute(integrand, [](const Symbol& symbol) {
    const bool is_of_form = symbol.kind == Kind::test_function || symbol.kind == Kind::cell_size;
    return is_of_form ? field(0) : Expr(in_own_cell(symbol));
  });
}

void add_integrand(const std::optional<SourceText>& source, Scope& scope, Exprs& expressions) {
  if (source)
    std::ranges::transform(scope.integrand(*source).entries, std::back_inserter(expressions),
                           as_plain_expression);
}

} // namespace

std::pair<Expr, bool> read_integrand(const WeakTexts& texts, Place place, const mesh::CoarseMesh& coarse_mesh,
                                     Scope& scope) {
  std::pair<Expr, bool> integrand{0.0, false};
  if (texts.form)
    integrand = read_text(*texts.form, place, coarse_mesh, scope);
  if (texts.load) {
    const Expr load = read_text(*texts.load, place, coarse_mesh, scope).first;
    if (load.has(uses::field))
      fail_in(*texts.load, "a load cannot depend on the fields. Move such terms into 'form'.");
    integrand.first = integrand.first - load;
  }
  return integrand;
}

Expr checked_for_place(Expr integrand, const SourceText& source, Place place,
                       const mesh::CoarseMesh& coarse_mesh, const Variables& variables) {
  if (place == Place::cells && integrand.has(uses::normal))
    fail_in(source,
            "the normal n exists on faces only. Move this term to the boundary or to interior faces.");
  if (place != Place::interior_faces && has_neighbour({integrand}))
    fail_in(source, "jump(...) and mean(...) exist on interior faces only. Put these terms under [interior] "
                    "as form = \"...\", or in the 'interior' of a norm.");
  for (const Kind kind : {Kind::field, Kind::test_function})
    for (const Symbol& symbol : symbols_of({integrand}, kind)) {
      const int in_time = time_order(symbol, variables);
      if (count(in_own_cell(symbol).partial) - in_time > max_form_order)
        fail_in(source, "an integrand takes derivatives up to order two. Integrate by parts once more.");
      if (kind == Kind::test_function && in_time > 0)
        fail_in(
            source,
            "a test function does not depend on the time. Differentiate the field, as in \"u_t*test(u)\".");
    }
  if (place != Place::interior_faces)
    return integrand;
  integrand = with_mean_cell_size(integrand);
  if (!vanishes_generically(integrand - seen_from_neighbour(integrand), coarse_mesh))
    fail_in(source, "this changes if the two cells of a face swap places. Put each field, and each "
                    "coefficient that goes by region, in jump(...) or mean(...). A jump changes its sign, "
                    "and so does n: pair them, as in dot(mean(grad(u)), n)*jump(test(u)).");
  return integrand;
}

// i (a + i b) = -b + i a
Expr imaginary_integrand(Expr real_integrand, const std::vector<Field>& fields) {
  return substitute(real_integrand, [&](const Symbol& symbol) {
    if (symbol.kind != Kind::test_function)
      return Expr(symbol);
    for (const Field& unknown : fields) {
      if (unknown.is_complex && symbol.index == unknown.first)
        return -test_function(symbol.index + 1, symbol.partial);
      if (unknown.is_complex && symbol.index == unknown.first + 1)
        return test_function(symbol.index - 1, symbol.partial);
    }
    return Expr(0.0);
  });
}

Expr moment_entry(Expr cell_integrand, int component, int i, int j) {
  return (i == j ? 1 : 0.5) * derivative(cell_integrand, test_function(component, with_variable({i}, j)));
}

// S v + dot(F, grad v) + M : grad(grad v) integrates by parts to (S - div F + div(div M)) v.
Expr strong_residual(Expr cell_integrand, int component, int dim) {
  const auto differentiated = [](Expr operand, int axis) {
    return operand.has(uses::field) ? divergence_term(operand, axis) : spatial_derivative(operand, axis);
  };
  Expr residual = derivative(cell_integrand, test_function(component));
  for (int i = 0; i < dim; ++i) {
    residual = residual - differentiated(derivative(cell_integrand, test_function(component, {i})), i);
    for (int j = 0; j < dim; ++j)
      residual =
          residual + differentiated(differentiated(moment_entry(cell_integrand, component, i, j), j), i);
  }
  return residual;
}

Exprs expressions_in_cells(const ProblemFile& file, Scope& scope) {
  Exprs expressions;
  for (const NamedText& equation : file.equations)
    append(expressions, scope.residual(equation.source).entries);
  add_integrand(file.weak.form, scope, expressions);
  add_integrand(file.weak.load, scope, expressions);
  for (const NormEntry& norm : file.norms) {
    add_integrand(norm.domain, scope, expressions);
    add_integrand(norm.boundary, scope, expressions);
  }
  return expressions;
}

Exprs expressions_on_faces(const BoundaryEntry& entry, Scope& scope) {
  Exprs expressions;
  for (const SourceText& condition : entry.conditions)
    append(expressions, scope.residual(condition).entries);
  add_integrand(entry.weak.form, scope, expressions);
  add_integrand(entry.weak.load, scope, expressions);
  return expressions;
}

} // namespace pinncheck::problem
