#include "enclosure/subcell_bounds.h"

#include "numerics/taylor_functions.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <span>

namespace pinncheck::enclosure {
namespace {

using Rows = std::span<const TaylorModel>;

Rows rows_of(const Case& one_case, int first, int end) {
  PINNCHECK_ASSERT(0 <= first && first <= end && end <= count(one_case.rows), "rows {} to {} of {}", first,
                   end, one_case.rows.size());
  return Rows(one_case.rows).subspan(first, end - first);
}

/// The sum of the squares of enclose(row), which gives an interval.
template <class Enclose>
Interval sum_of_squares(Rows rows, const Enclose& enclose) {
  Interval sum;
  for (const TaylorModel& row : rows)
    sum = sum + square(std::invoke(enclose, row));
  return sum;
}

/// An upper bound on |v| in one case. The rows' ranges give one. The model of |v|^2 gives another, which is
/// the smaller if the rows peak at different points.
double max_length(Rows rows) {
  const double from_ranges = norm_from_square(sum_of_squares(rows, &TaylorModel::range)).upper;
  if (rows.size() <= 1)
    return from_ranges;
  TaylorModel squared_length;
  for (const TaylorModel& row : rows)
    squared_length = squared_length + row * row;
  return std::min(from_ranges, norm_from_square(squared_length.range()).upper);
}

} // namespace

Interval norm_from_square(const Interval& square) {
  return square.is_finite() ? sqrt(max(square, 0.0)) : Interval(0, HUGE_VAL);
}

double largest_on(const Cases& cases, int first, int end) {
  double largest = 0;
  for (const Case& one_case : cases)
    largest = std::max(largest, max_length(rows_of(one_case, first, end)));
  return largest;
}

// The supremum is at least the value at any one point. The points that are tried are the vertices, and the
// middles of the edges, of the faces and of the subcell. Which case holds there is not known, so the smallest
// counts.
Interval supremum_on(const EnclosedGeometry& geometry, const Cases& cases, int first, int end) {
  PINNCHECK_ASSERT(!cases.empty(), "there is no case");
  Interval bounds(0, largest_on(cases, first, end));
  const Grid points = tensor_grid(geometry.variables, {-1, 0, 1});
  const int n_points = count(points[0]) * count(points[1]) * count(points[2]);
  for (int k = 0; k < n_points; ++k) {
    const Point point = mesh::grid_point(points, k);
    const auto value_at_point = [&](const TaylorModel& row) { return row.at(point); };
    double min_length = HUGE_VAL;
    for (const Case& one_case : cases) {
      const Interval squared_length = sum_of_squares(rows_of(one_case, first, end), value_at_point);
      min_length = std::min(min_length, norm_from_square(squared_length).lower);
    }
    bounds.lower = std::max(bounds.lower, min_length);
  }
  return bounds;
}

// With the weight w = sqrt(measure), the integral is the mean of |w v|^2 over the cube: the sum of the
// squares of rms(w v_i). With several cases there are two enclosures, and the result is their intersection.
//  1. Take the case with the largest fraction as the main one. Let g be v where that case holds, and the
//     case's polynomial elsewhere, so that its models hold g on the whole cube. On the points of another
//     case, |w v|^2 - |w g|^2 lies between -max |w g|^2 and that case's max |w v|^2. They take up at most its
//     fraction. This is narrow if the other cases hold on slivers only.
//  2. The hull of all cases is a model of v. This is narrow if the cases differ little.
Interval integral_on(const EnclosedGeometry& geometry, const Cases& cases, int first, int end) {
  PINNCHECK_ASSERT(!cases.empty(), "there is no case");
  const TaylorModel weight = sqrt(geometry.measure());
  const auto integral = [&](Rows rows) {
    return sum_of_squares(rows, [&](const TaylorModel& row) { return (row * weight).rms(); });
  };
  const auto max_integrand = [&](Rows rows) {
    return (sum_of_squares(rows, &TaylorModel::range) * square(weight.range())).upper;
  };
  const Case& main_case = *std::ranges::max_element(cases, {}, &Case::fraction);
  const Rows main_rows = rows_of(main_case, first, end);
  Interval bounds = integral(main_rows);
  std::vector<TaylorModel> hulls(main_rows.begin(), main_rows.end());
  for (const Case& other_case : cases) {
    if (&other_case == &main_case)
      continue;
    const Rows rows = rows_of(other_case, first, end);
    bounds = bounds + other_case.fraction * Interval(-max_integrand(main_rows), max_integrand(rows));
    for (int i = 0; i < count(rows); ++i)
      hulls[i] = hull(rows[i], hulls[i]);
  }
  if (!bounds.is_finite())
    return {0, HUGE_VAL};
  if (cases.size() > 1) {
    const Interval from_hulls = integral(hulls);
    bounds = {std::max(bounds.lower, from_hulls.lower), std::min(bounds.upper, from_hulls.upper)};
  }
  return max(bounds, 0.0);
}

} // namespace pinncheck::enclosure
