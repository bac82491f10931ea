#include "problem/tabulated.h"

#include "expression/given_function.h"
#include "support/containers.h"

#include <numeric>
#include <optional>
#include <set>

namespace pinncheck::problem {
namespace {

using Index = std::array<int, 3>;

/// Values on a tensor grid. An axis that is not used has the one knot 0.
struct GridValues {
  std::array<std::vector<double>, 3> knots;
  std::vector<double> values = {};

  [[nodiscard]] Index sizes() const { return {count(knots[0]), count(knots[1]), count(knots[2])}; }
  [[nodiscard]] int position(const Index& index) const {
    return index[0] + count(knots[0]) * (index[1] + count(knots[1]) * index[2]);
  }
};

/// Calls `visit` with each index below `sizes`, the first axis running fastest.
template <class Visit>
void for_each_index(const Index& sizes, const Visit& visit) {
  for (int k = 0; k < sizes[2]; ++k)
    for (int j = 0; j < sizes[1]; ++j)
      for (int i = 0; i < sizes[0]; ++i)
        visit(Index{i, j, k});
}

std::optional<GridValues> as_grid(const Samples& samples) {
  GridValues grid;
  double n_nodes = 1;
  for (int axis = 0; axis < 3; ++axis) {
    std::set<double> knots;
    for (const Point& x : samples.points)
      knots.insert(x[axis]);
    grid.knots[axis].assign(knots.begin(), knots.end());
    n_nodes *= count(knots);
  }
  if (n_nodes != count(samples.points))
    return std::nullopt;
  grid.values.resize(samples.values.size());
  for (int row = 0; row < count(samples.points); ++row) {
    Index index{};
    for (int axis = 0; axis < 3; ++axis)
      index[axis] = static_cast<int>(std::ranges::lower_bound(grid.knots[axis], samples.points[row][axis]) -
                                     grid.knots[axis].begin());
    grid.values[grid.position(index)] = samples.values[row];
  }
  return grid;
}

/// The two hat functions of one axis that may not vanish at some coordinate, or their derivatives.
struct Hats {
  std::array<int, 2> knots = {};
  std::array<double, 2> weights = {};
};

Hats hats_at(const std::vector<double>& knots, double x, long order) {
  if (knots.size() == 1)
    return {.weights = {order == 0 ? 1.0 : 0.0, 0}};
  const auto upper =
      static_cast<int>(std::upper_bound(knots.begin() + 1, knots.end() - 1, x) - knots.begin());
  const double width = knots[upper] - knots[upper - 1];
  const double fraction = (x - knots[upper - 1]) / width;
  // A point on the edge of the grid has the slope within, even if rounding has put it just outside.
  constexpr double rounding = 1e-9;
  Hats hats{.knots = {upper - 1, upper}};
  if (order == 0)
    hats.weights = {1 - std::clamp(fraction, 0.0, 1.0), std::clamp(fraction, 0.0, 1.0)};
  else if (order == 1 && fraction > -rounding && fraction < 1 + rounding)
    hats.weights = {-1 / width, 1 / width};
  return hats;
}

double multilinear(const GridValues& grid, const Partial& partial, const Point& x) {
  std::array<Hats, 3> hats;
  for (int axis = 0; axis < 3; ++axis)
    hats[axis] = hats_at(grid.knots[axis], x[axis], std::ranges::count(partial, axis));
  double sum = 0;
  for_each_index({2, 2, 2}, [&](const Index& corner) {
    const auto [i, j, k] = corner;
    sum += hats[0].weights[i] * hats[1].weights[j] * hats[2].weights[k] *
           grid.values[grid.position({hats[0].knots[i], hats[1].knots[j], hats[2].knots[k]})];
  });
  return sum;
}

/// The grid cuts `box` into boxes, on each of which a multilinear function has its extremes at corners.
Interval range_on(const GridValues& grid, const std::array<Interval, 3>& box, double largest_value) {
  // `multilinear` has some tens of roundings, each relative to a value of the table.
  constexpr double relative_rounding = 1e-14;
  std::array<std::vector<double>, 3> cuts;
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<double>& knots = grid.knots[axis];
    cuts[axis] = {box[axis].lower};
    if (box[axis].lower == box[axis].upper)
      continue;
    cuts[axis].insert(cuts[axis].end(), std::ranges::upper_bound(knots, box[axis].lower),
                      std::ranges::upper_bound(knots, box[axis].upper));
    cuts[axis].push_back(box[axis].upper);
  }
  Interval range(HUGE_VAL, -HUGE_VAL);
  for_each_index({count(cuts[0]), count(cuts[1]), count(cuts[2])}, [&](const Index& index) {
    const double value = multilinear(grid, {}, {cuts[0][index[0]], cuts[1][index[1]], cuts[2][index[2]]});
    range = {std::min(range.lower, value), std::max(range.upper, value)};
  });
  return range + relative_rounding * largest_value * Interval(-1, 1);
}

GivenFunction as_function(const std::string& name, const GridValues& grid) {
  const auto shared = std::make_shared<const GridValues>(grid);
  const auto [least, greatest] = std::ranges::minmax(grid.values);
  return {.name = name,
          .values =
              [shared](const Partial& partial, const std::vector<Point>& points) {
                std::vector<double> values;
                values.reserve(points.size());
                for (const Point& x : points)
                  values.push_back(multilinear(*shared, partial, x));
                return values;
              },
          .range = [shared, largest = std::max(-least, greatest)](
                       const std::array<Interval, 3>& box) { return range_on(*shared, box, largest); }};
}

/// Along one axis: the knots at which some slope changes. Beyond the grid the slope is zero.
std::vector<double> kinks_along(const GridValues& grid, int axis) {
  const std::vector<double>& knots = grid.knots[axis];
  std::set<double> kinks;
  for_each_index(grid.sizes(), [&](const Index& index) {
    const auto slope_towards = [&](int side) {
      Index next = index;
      next[axis] += side;
      if (next[axis] < 0 || next[axis] == count(knots))
        return 0.0;
      return (grid.values[grid.position(next)] - grid.values[grid.position(index)]) /
             (knots[next[axis]] - knots[index[axis]]);
    };
    if (slope_towards(-1) != slope_towards(1))
      kinks.insert(knots[index[axis]]);
  });
  return {kinks.begin(), kinks.end()};
}

Interpolant linear_interpolant(const std::string& name, const GridValues& grid) {
  // More would make a dear coarse mesh. Narrow features are then found by their range, as those of a formula
  // are.
  constexpr int max_followed_nodes = 1100;
  GivenFunction function = as_function(name, grid);
  double n_nodes = 1;
  for (int axis = 0; axis < 3; ++axis) {
    function.kinks[axis] = kinks_along(grid, axis);
    n_nodes *= std::max(1, count(function.kinks[axis]));
  }
  if (n_nodes > max_followed_nodes)
    function.kinks = {};
  return [shared = std::make_shared<const GivenFunction>(function)](const Exprs& coordinates) {
    return Expr::given(shared, coordinates);
  };
}

/// Along one axis: the first knot, and each at which some value differs from that at the knot before.
std::vector<int> knots_with_changes(const GridValues& grid, int axis) {
  std::set<int> knots{0};
  for_each_index(grid.sizes(), [&](const Index& index) {
    Index before = index;
    before[axis] = std::max(0, index[axis] - 1);
    if (grid.values[grid.position(index)] != grid.values[grid.position(before)])
      knots.insert(index[axis]);
  });
  return {knots.begin(), knots.end()};
}

/// The number of a point's layer along each axis is a sum of comparisons, and the value is looked up by those
/// numbers. So the result is a step function like any other, whose jumps the mesh and the time steps follow.
Interpolant nearest_interpolant(const std::string& name, const GridValues& grid) {
  std::array<std::vector<int>, 3> kept;
  std::array<std::vector<double>, 3> borders;
  GridValues by_layer;
  for (int axis = 0; axis < 3; ++axis) {
    kept[axis] = knots_with_changes(grid, axis);
    for (const int knot : kept[axis]) {
      by_layer.knots[axis].push_back(count(by_layer.knots[axis]));
      if (knot > 0)
        borders[axis].push_back(std::midpoint(grid.knots[axis][knot - 1], grid.knots[axis][knot]));
    }
  }
  for_each_index(by_layer.sizes(), [&](const Index& layer) {
    by_layer.values.push_back(
        grid.values[grid.position({kept[0][layer[0]], kept[1][layer[1]], kept[2][layer[2]]})]);
  });
  return [borders, function = std::make_shared<const GivenFunction>(as_function(name, by_layer))](
             const Exprs& coordinates) {
    Exprs layers(coordinates.size());
    for (int axis = 0; axis < count(coordinates); ++axis)
      for (const double border : borders.at(axis))
        layers[axis] = layers[axis] + compare(Op::less_equal, border, coordinates[axis]);
    return Expr::given(function, layers);
  };
}

} // namespace

Interpolant interpolant_on_grid(const Samples& samples, Interpolation interpolation) {
  const std::optional<GridValues> grid = as_grid(samples);
  if (!grid)
    return {};
  return interpolation == Interpolation::linear ? linear_interpolant(samples.name, *grid)
                                                : nearest_interpolant(samples.name, *grid);
}

} // namespace pinncheck::problem
