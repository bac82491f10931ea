// The method is that of Moré and Wild, "Estimating computational noise", SIAM J. Sci. Comput. 33 (2011).
// Along a short line, a difference of high order removes a smooth function and leaves its noise. If the
// roundings at the points are independent with the deviation s, a difference of order k has the variance
// C(2k, k) s^2.

#include "measure/rounding.h"

#include "expression/calculus.h"
#include "network/external.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <boost/math/special_functions/binomial.hpp>
#include <boost/random/sobol.hpp>

#include <numeric>

namespace pinncheck::measure {
namespace {

constexpr int n_lines = 32;
constexpr int difference_order = 6;
/// Relative to the domain. The step is a thousand roundings of a coordinate in single precision, and the
/// difference leaves 1e-12 of a sine with a hundred radians across the domain.
constexpr double relative_step = 1e-4;
/// A line may cross a kink or a jump, so this many of the noisiest are left out.
constexpr int n_outliers = 2;
/// The largest of a million normal draws lies about so many deviations out.
constexpr double n_deviations = 5;

/// Lines in the middle halves of coarse cells, spread evenly over the list of cells and over time.
std::vector<mesh::MappedPoints> short_lines(const mesh::CoarseMesh& coarse_mesh,
                                            const std::optional<TimeSpan>& span) {
  boost::random::sobol sequence(5);
  const auto next_fraction = [&] { return std::ldexp(static_cast<double>(sequence()), -64); };
  std::vector<mesh::MappedPoints> lines;
  for (int k = 0; k < n_lines; ++k) {
    const mesh::Subcell cell{static_cast<int>(next_fraction() * count(coarse_mesh.cells))};
    const double start_time = next_fraction();
    Point start;
    for (double& coordinate : start)
      coordinate = 0.25 + 0.5 * next_fraction();
    const double step = std::min(0.25 / noise_points, relative_step * mesh::diameter(coarse_mesh.input) /
                                                          mesh::longest_edge(coarse_mesh, cell));
    std::vector<Point> unit_points(noise_points);
    for (int q = 0; q < noise_points; ++q)
      for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
        unit_points[q][axis] = start[axis] + q * step / std::sqrt(axis + 1);
    mesh::MappedPoints& line = lines.emplace_back(mesh::scattered_points(coarse_mesh, cell, unit_points));
    if (span)
      for (int q = 0; q < noise_points; ++q)
        line.times.push_back(span->at(0.99 * start_time + q * relative_step));
  }
  return lines;
}

/// A function that changes by less than its last digit along the line shows no noise. So the result is no
/// less than one rounding of its value.
double rounding_along_line(const double* values, double epsilon) {
  const double rounding = std::max(n_deviations * deviation_of_noise(values), epsilon * std::abs(values[0]));
  return std::isfinite(rounding) ? rounding : 0;
}

} // namespace

double deviation_of_noise(const double* values) {
  std::vector<double> differences(values, values + noise_points);
  for (int order = 0; order < difference_order; ++order) {
    std::adjacent_difference(differences.begin(), differences.end(), differences.begin());
    differences.erase(differences.begin());
  }
  const double variance =
      std::inner_product(differences.begin(), differences.end(), differences.begin(), 0.0) /
      count(differences) / boost::math::binomial_coefficient<double>(2 * difference_order, difference_order);
  return std::sqrt(variance);
}

std::vector<double> rounding_in(const mesh::CoarseMesh& coarse_mesh, const problem::Ansatz& ansatz,
                                const Exprs& expressions, const std::optional<TimeSpan>& span) {
  std::vector<double> roundings(expressions.size());
  if (!ansatz.graph || !ansatz.graph->external)
    return roundings;
  Exprs rows;
  for (const Expr& expression : expressions)
    rows.push_back(substitute(expanded(expression), [](const Symbol& symbol) {
      return symbol.kind == Symbol::Kind::normal ? Expr(1.0) : Expr(symbol);
    }));
  problem::Ansatz noisy = ansatz;
  noisy.graph = std::make_shared<const network::Graph>(network::with_lost_part_as_noise(*ansatz.graph));
  const problem::Formula formula(noisy, rows);
  // The parameters of an ansatz are means, which shift its values and leave their rounding.
  const std::vector<double> means(ansatz.components.size());
  const std::vector<mesh::MappedPoints> lines = short_lines(coarse_mesh, span);
  Table by_line(count(rows), n_lines);
  parallel::for_each(n_lines, [&](int k) {
    const Table values = formula(lines[k], means);
    for (int row = 0; row < count(rows); ++row)
      by_line[row][k] = rounding_along_line(values[row], ansatz.graph->external->epsilon);
  });
  for (int row = 0; row < count(rows); ++row) {
    std::nth_element(by_line[row], by_line[row] + n_outliers, by_line[row + 1], std::greater());
    roundings[row] = by_line[row][n_outliers];
  }
  return roundings;
}

std::vector<double> rounding_by_seminorm(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                         const Seminorms& seminorms) {
  std::vector<double> lengths(seminorms.size());
  if (!ansatz.graph || !ansatz.graph->external)
    return lengths;
  const std::vector<double> by_row =
      rounding_in(problem.coarse_mesh, ansatz, seminorms.rows(ansatz),
                  problem.evolution ? std::optional(problem.evolution->span) : std::nullopt);
  for (int m = 0; m < seminorms.size(); ++m)
    for (int row = seminorms[m].first; row < seminorms[m].first + seminorms[m].size; ++row)
      lengths[m] = std::hypot(lengths[m], by_row[row]);
  return lengths;
}

} // namespace pinncheck::measure
