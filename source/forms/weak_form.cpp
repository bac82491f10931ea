#include "forms/weak_form.h"

#include "expression/calculus.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <cmath>

namespace pinncheck::forms {
namespace {

bool is_test_function(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::test_function;
}

/// The test functions in `expression`, each with the factor 1.
std::vector<TestTerm> test_functions_in(Expr expression) {
  std::vector<TestTerm> terms;
  for (const Expr& node : nodes_of({expression})) {
    if (node.op() != Op::symbol)
      continue;
    PINNCHECK_ASSERT(!is_from_neighbour(node.symbol()), "only an interior face has a neighbour");
    if (is_test_function(node.symbol()))
      terms.push_back({node.symbol().index, node.symbol().partial, 1.0});
  }
  return terms;
}

bool vanishes_with_test_functions(Expr integrand) {
  const Expr rest = at_zero_test_functions(integrand);
  // A constant that is not finite leaves NaN. That is the user's mistake, which assembly reports.
  return rest.is(0) || (rest.is_constant() && std::isnan(rest.value()));
}

} // namespace

WeakForm cell_form(Expr integrand) {
  return {.cells = {CellIntegral{integrand}}};
}

WeakForm transformed(WeakForm form, const std::function<Expr(Expr)>& change) {
  const auto change_all = [&](auto& integrals) {
    for (auto& integral : integrals)
      integral.integrand = change(integral.integrand);
  };
  change_all(form.cells);
  change_all(form.boundary_faces);
  change_all(form.interior_faces);
  change_all(form.points);
  return form;
}

Exprs integrands_of(const WeakForm& form) {
  Exprs integrands;
  transformed(form, [&](Expr integrand) { return integrands.emplace_back(integrand); });
  return integrands;
}

WeakForm with_weight(const WeakForm& form, Expr weight) {
  if (weight.is(1))
    return form;
  PINNCHECK_ASSERT(form.interior_faces.empty(), "a neighbour's test function cannot be weighted");
  return transformed(form, [&](Expr integrand) {
    return substitute(integrand, [&](const Symbol& symbol) {
      if (!is_test_function(symbol))
        return Expr(symbol);
      return total_derivative(weight * test_function(symbol.index), symbol.partial);
    });
  });
}

Expr unconditional_integrand(const WeakForm& form) {
  Expr sum;
  for (const CellIntegral& integral : form.cells)
    if (!integral.only_where_positive)
      sum = sum + integral.integrand;
  return sum;
}

Expr source_integrand(const Exprs& source) {
  Expr sum;
  for (int c = 0; c < count(source); ++c)
    sum = sum + source[c] * test_function(c);
  return sum;
}

Expr flux_integrand(const std::vector<Exprs>& flux) {
  Expr sum;
  for (int c = 0; c < count(flux); ++c)
    for (int axis = 0; axis < count(flux[c]); ++axis)
      sum = sum + flux[c][axis] * test_function(c, {axis});
  return sum;
}

std::vector<TestTerm> test_terms(Expr integrand) {
  integrand = expanded(integrand);
  PINNCHECK_ASSERT(vanishes_with_test_functions(integrand), "a term of an integrand has no test function");
  std::vector<TestTerm> terms = test_functions_in(integrand);
  for (TestTerm& term : terms) {
    term.factor = derivative(integrand, test_function(term.component, term.partial));
    PINNCHECK_ASSERT(!term.factor.has(uses::test_function),
                     "an integrand is not linear in the test function of component {}", term.component);
  }
  std::erase_if(terms, [](const TestTerm& term) { return term.factor.is(0); });
  std::ranges::sort(terms, {}, [](const TestTerm& term) {
    return std::tuple(term.component, term.partial.size(), term.partial);
  });
  return terms;
}

CellPairIntegrand on_cell_pair(Expr integrand, int n_components) {
  Exprs neighbour_data;
  const Expr renumbered = substitute(expanded(integrand), [&](Symbol symbol) {
    const Side side = is_from_neighbour(symbol) ? Side::neighbour : Side::cell;
    symbol = in_own_cell(symbol);
    if (symbol.kind == Symbol::Kind::field || is_test_function(symbol))
      return Expr(Symbol{symbol.kind, pair_component(side, symbol.index, n_components), symbol.partial});
    if (side == Side::cell)
      return Expr(symbol);
    neighbour_data.emplace_back(symbol);
    return field(pair_component(Side::neighbour_data, count(neighbour_data) - 1, n_components));
  });
  return {renumbered, neighbour_data};
}

} // namespace pinncheck::forms
