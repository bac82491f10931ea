#include "proof/reconstruction/symbols.h"

#include "expression/calculus.h"

namespace pinncheck::proof {
namespace {

using Kind = SurrogateSymbol::Kind;

Expr symbol_of(Kind kind, int index = 0, int axis = 0) {
  return SurrogateSymbol{kind, index, axis}.expression();
}

Expr unscaled(Expr expression) {
  return expression * (1.0 / symbol_of(Kind::determinant));
}

/// With w for the fields, and zero for their gradients.
Expr at_zero_gradient(const DivergenceSystem& system, Expr expression) {
  return substitute(expression, [&](const Symbol& symbol) {
    if (symbol.kind != Symbol::Kind::field)
      return Expr(symbol);
    if (!symbol.partial.empty())
      return Expr(0.0);
    return symbol_of(symbol.index < system.n_functions ? Kind::value : Kind::rate,
                     symbol.index % system.n_functions);
  });
}

/// J times `at_surrogate`.
Expr scaled(const DivergenceSystem& system, Expr expression) {
  Expr sum = symbol_of(Kind::determinant) * at_zero_gradient(system, expression);
  for (const Symbol& symbol : symbols_of({expression}, Symbol::Kind::field)) {
    const bool has_symbol = symbol.index < (symbol.partial.empty() ? 2 : 1) * system.n_functions;
    PINNCHECK_ASSERT(has_symbol && symbol.partial.size() <= 1, "a reconstruction has first derivatives only");
    if (symbol.partial.empty())
      continue;
    const Expr coefficient = derivative(expression, Expr(symbol));
    PINNCHECK_ASSERT(!coefficient.has(uses::field_derivative),
                     "the expression must be affine in the gradients");
    sum = sum + at_zero_gradient(system, coefficient) *
                    symbol_of(Kind::scaled_gradient, symbol.index, symbol.partial[0]);
  }
  return sum;
}

} // namespace

Expr surrogate_flux(int equation, int axis) {
  return unscaled(symbol_of(Kind::scaled_flux, equation, axis));
}

Expr surrogate_flux_rate(int equation, int axis) {
  return unscaled(symbol_of(Kind::scaled_flux_rate, equation, axis));
}

Expr surrogate_divergence(int equation) {
  return unscaled(symbol_of(Kind::scaled_divergence, equation));
}

Expr at_surrogate(const DivergenceSystem& system, Expr expression) {
  if (!expression.has(uses::field_derivative))
    return at_zero_gradient(system, expression);
  return unscaled(scaled(system, expression));
}

Expr less_surrogate(const DivergenceSystem& system, Expr expression) {
  if (!expression.has(uses::field_derivative))
    return expression - at_zero_gradient(system, expression);
  return unscaled(symbol_of(Kind::determinant) * expression - scaled(system, expression));
}

Exprs flux_defect(const DivergenceSystem& system, int equation) {
  Exprs defect;
  for (int axis = 0; axis < system.dim(); ++axis)
    defect.push_back(
        unscaled(symbol_of(Kind::scaled_flux, equation, axis) - scaled(system, system.flux[equation][axis])));
  return defect;
}

Expr source_defect(const DivergenceSystem& system, int equation) {
  return unscaled(symbol_of(Kind::scaled_divergence, equation) - scaled(system, system.source[equation]));
}

std::vector<Exprs> natural_defect(const DivergenceSystem& system, int equation) {
  std::vector<Exprs> defects;
  for (const BoundaryPart& part : system.parts) {
    Exprs& rows = defects.emplace_back();
    if (const std::optional<Expr>& given = part.normal_fluxes[equation])
      rows.push_back(at_surrogate(system, *given) - symbol_of(Kind::normal_flux, equation));
  }
  return defects;
}

} // namespace pinncheck::proof
