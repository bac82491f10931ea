// Importance sampling by inverting distribution functions. One coordinate of a Sobol point picks the node in
// time. The next picks a piece of that node's partition, and what is left of it gives the first coordinate
// within the piece. So each piece gets an evenly spread share of the sequence.

#include "reference/error_draw.h"

#include "support/containers.h"

#include <boost/random/sobol.hpp>

#include <numeric>
#include <random>

namespace pinncheck::reference {
namespace {

/// This part of the points follows the volume alone. Wherever a later network errs, the variance is then at
/// most three times that of a uniform draw.
constexpr double uniform_fraction = 1.0 / 3;

/// A choice among items with given masses.
class Choice {
public:
  explicit Choice(const std::vector<double>& masses) : masses_(masses), sums_(masses.size()) {
    std::partial_sum(masses.begin(), masses.end(), sums_.begin());
  }

  [[nodiscard]] double total() const { return sums_.back(); }
  [[nodiscard]] double mass(int item) const { return masses_[item]; }

  /// The item for a uniform number in [0, 1), and where in that item's share the number lies.
  [[nodiscard]] std::pair<int, double> operator()(double fraction) const {
    const double target = fraction * total();
    const auto item =
        static_cast<int>(std::upper_bound(sums_.begin(), sums_.end() - 1, target) - sums_.begin());
    return {item, std::clamp(1 - (sums_[item] - target) / masses_[item], 0.0, 1.0)};
  }

private:
  std::vector<double> masses_;
  std::vector<double> sums_;
};

/// Entry [k][i] is the probability of piece i in partition k, but for a common factor.
std::vector<std::vector<double>> masses_of(const mesh::CoarseMesh& coarse_mesh, const ErrorLayout& layout,
                                           const std::vector<bool>& counts) {
  std::vector<std::vector<double>> masses;
  double volume = 0;
  std::vector<double> squares(counts.size());
  for (const measure::Partition& partition : layout.partitions) {
    std::vector<double>& volumes = masses.emplace_back();
    for (int i = 0; i < count(partition.pieces); ++i) {
      volumes.push_back(partition.weight *
                        mesh::mapped_quadrature(coarse_mesh, partition.pieces[i].on, gauss(1)).JxW[0]);
      volume += volumes.back();
      for (int m = 0; m < count(counts); ++m)
        squares[m] += partition.weight * partition.integrals[i][m];
    }
  }
  std::vector<int> rows;
  for (int m = 0; m < count(counts); ++m)
    if (counts[m] && std::isnormal(squares[m]))
      rows.push_back(m);
  for (int k = 0; k < count(masses); ++k)
    for (int i = 0; i < count(masses[k]); ++i) {
      const measure::Partition& partition = layout.partitions[k];
      masses[k][i] *= uniform_fraction / volume;
      for (const int m : rows)
        masses[k][i] +=
            (1 - uniform_fraction) / count(rows) * partition.weight * partition.integrals[i][m] / squares[m];
    }
  return masses;
}

/// Boost's sequence with its first point, the origin, and a fixed digital shift. That keeps its even spread,
/// and moves it off the dyadic fractions on which faces lie.
std::vector<std::array<double, 4>> sobol_points(int n_points) {
  constexpr int n_coordinates = 4;
  constexpr int mantissa_bits = 53;
  boost::random::sobol sequence(n_coordinates);
  std::seed_seq seed{n_coordinates};
  std::mt19937_64 random(seed);
  std::array<std::uint64_t, n_coordinates> shift{};
  std::ranges::generate(shift, std::ref(random));
  std::vector<std::array<double, n_coordinates>> points(n_points);
  for (int q = 0; q < n_points; ++q)
    for (int axis = 0; axis < n_coordinates; ++axis) {
      const std::uint64_t digits = (q == 0 ? 0 : sequence()) ^ shift[axis];
      points[q][axis] = std::ldexp(static_cast<double>(digits >> (64U - mantissa_bits)), -mantissa_bits);
    }
  return points;
}

} // namespace

std::vector<DrawnPoint> draw_points(const mesh::CoarseMesh& coarse_mesh, const ErrorLayout& layout,
                                    const std::vector<bool>& counts, int n_points) {
  std::vector<Choice> among_pieces;
  std::vector<double> totals;
  for (const std::vector<double>& masses : masses_of(coarse_mesh, layout, counts))
    totals.push_back(among_pieces.emplace_back(masses).total());
  const Choice among_partitions(totals);
  // The first coordinates of the sequence are the best spread.
  const int first = layout.partitions.size() > 1 ? 1 : 0;

  std::vector<DrawnPoint> points;
  for (const auto& fractions : sobol_points(n_points)) {
    const int k = among_partitions(fractions[0]).first;
    const measure::Partition& partition = layout.partitions[k];
    const auto [i, rest] = among_pieces[k](fractions[first]);
    const mesh::Subcell& cell = partition.pieces[i].on.cell;
    Point unit;
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      unit[axis] = cell.lower[axis] + cell.size * (axis == 0 ? rest : fractions[first + axis]);
    // On a whole coarse cell, the JxW of a single point is the Jacobian itself.
    const double jacobian = mesh::mapped_point(coarse_mesh, mesh::Subcell{cell.coarse_cell}, unit).JxW[0];
    const double probability = among_pieces[k].mass(i) / among_partitions.total();
    points.push_back(
        {.location = {cell.coarse_cell, unit, partition.time},
         .partition = k,
         .weight = partition.weight * jacobian * std::pow(cell.size, coarse_mesh.dim()) / probability});
  }
  return points;
}

} // namespace pinncheck::reference
