#include "reference/point_derivatives.h"

#include "expression/calculus.h"
#include "measure/point_values.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::reference {
namespace {

/// A point at which the derivatives of the solution from some order on are not bounded, or not continuous.
struct RoughPoint {
  Point at;
  int least_order = 0;
};

std::vector<RoughPoint> point_loads_of(const forms::Formulation& formulation) {
  std::vector<RoughPoint> rough;
  for (const Point& x : formulation.problem.loaded_points)
    rough.push_back({x, formulation.form.highest_order() - formulation.dim()});
  return rough;
}

std::vector<RoughPoint> rough_points(const forms::Formulation& formulation,
                                     const measure::Regularity& regularity) {
  // Exponents are rounded down by less than this.
  constexpr double exponent_rounding = 0.01;
  std::vector<RoughPoint> rough = point_loads_of(formulation);
  for (const Point& x : regularity.value_jumps)
    rough.push_back({x, 1});
  for (const Point& x : regularity.slope_jumps)
    rough.push_back({x, 1});
  const int below_corner_order = formulation.form.highest_order() == 4 ? 1 : 0;
  for (const measure::CornerSingularity& corner : regularity.corner_singularities)
    rough.push_back(
        {corner.at, below_corner_order + static_cast<int>(corner.exponent + exponent_rounding) + 1});
  return rough;
}

void mask(const forms::Formulation& formulation, const std::vector<RoughPoint>& rough,
          const Exprs& expressions, const std::vector<mesh::Location>& locations, Table& values) {
  if (rough.empty())
    return;
  std::vector<int> orders;
  for (const Expr& expression : expressions)
    orders.push_back(problem::space_order({forms::with_eliminated(expression, formulation.form.eliminated)},
                                          formulation.problem.variables()));
  const double rounding = mesh::six_digit_rounding * mesh::diameter(formulation.coarse_mesh().input);
  parallel::for_each(count(locations), [&](int i) {
    const Point x = measure::mapped_point_at(formulation.coarse_mesh(), locations[i]).x[0];
    for (const RoughPoint& point : rough)
      for (int k = 0; k < count(orders); ++k)
        if (orders[k] >= point.least_order && length(x - point.at) <= rounding)
          values[i][k] = NAN;
  });
}

} // namespace

Table expressions_at(const AnyVerifier& verifier, const Exprs& expressions,
                     const std::vector<mesh::Location>& locations) {
  Table values = verifier.visit([&](const auto& one) { return one.expressions_at(expressions, locations); });
  const measure::Regularity& regularity =
      verifier.stationary ? verifier.stationary->regularity() : verifier.in_time->regularity();
  mask(verifier.formulation(), rough_points(verifier.formulation(), regularity), expressions, locations,
       values);
  return values;
}

void mask_infinite_values(const forms::Formulation& formulation, const std::vector<mesh::Location>& locations,
                          Table& values) {
  mask(formulation, point_loads_of(formulation), problem::all_components(formulation.components()), locations,
       values);
}

} // namespace pinncheck::reference
