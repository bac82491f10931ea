#include "problem/point_loads.h"

#include "support/containers.h"

namespace pinncheck::problem {
namespace {

/// Expands an expression into products of Dirac factors, which must have exactly one for each axis.
struct Expansion {
  const std::vector<DiracFactor>& factors;
  int dim = 1;
  const SourceText& source;
  std::vector<Point>& points;

  [[noreturn]] void refuse() const {
    fail_in(source,
            "'dirac' must stand for a load at one point, times its strength. A load along a line or a "
            "surface is not supported: make that a part of the boundary, or give the load a width.");
  }

  /// `rest` multiplies factors for the axes before `axis`, at the coordinates that `at` has.
  Expr loads_of(Expr rest, int axis, Point at) {
    if (axis == dim) {
      if (rest.has(uses::parameter))
        refuse();
      if (!contains(points, at))
        points.push_back(at);
      const auto index = std::ranges::find(points, at) - points.begin();
      return rest * Expr(Symbol{Symbol::Kind::parameter, static_cast<int>(index)});
    }
    const auto is_on_axis = [&](const Symbol& symbol) {
      return symbol.kind == Symbol::Kind::parameter && factors[symbol.index].axis == axis;
    };
    const Expr without_axis =
        substitute(rest, [&](const Symbol& symbol) { return is_on_axis(symbol) ? Expr(0.0) : Expr(symbol); });
    if (axis == 0 ? without_axis.has(uses::parameter) : !without_axis.is(0))
      refuse();
    Expr sum;
    for (const Symbol& symbol : symbols_of({rest}, Symbol::Kind::parameter))
      if (is_on_axis(symbol)) {
        at[axis] = factors[symbol.index].position;
        const Expr cofactor = derivative(rest, Expr(symbol));
        if (std::ranges::any_of(symbols_of({cofactor}, Symbol::Kind::parameter), is_on_axis))
          refuse();
        sum = sum + loads_of(cofactor, axis + 1, at);
      }
    return sum;
  }
};

} // namespace

void separate_point_loads(const std::vector<DiracFactor>& factors, int dim, Equation& equation,
                          std::vector<Point>& points) {
  Expansion expansion{factors, dim, equation.source, points};
  for (Expr& residual : equation.residual) {
    equation.point_loads.push_back(expansion.loads_of(residual, 0, Point()));
    residual = without_point_loads(residual);
  }
}

Expr without_point_loads(Expr expression) {
  if (!expression.has(uses::parameter))
    return expression;
  return substitute(expression, [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::parameter ? Expr(0.0) : Expr(symbol);
  });
}

} // namespace pinncheck::problem
