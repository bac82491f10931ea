#include "constants/embedding.h"

#include "mesh/sample.h"
#include "numerics/dense.h"
#include "problem/enclose.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
namespace {

double shortest_piece(const Domain& domain) {
  double shortest = diameter(domain.mesh);
  for (const Patch& end : boundary_sides(domain)) {
    double length = 0;
    for (int box = end.box; box >= 0; box = domain.boxes[box].neighbours[1 - end.side])
      length += longest_edge(domain, {box});
    shortest = std::min(shortest, length);
  }
  return shortest;
}

/// Products of Legendre polynomials on the box round the domain, up to a total degree.
class Basis {
public:
  explicit Basis(const Domain& domain)
      : dim_(domain.dim()), degree_(dim_ == 2 ? 20 : 9), bounds_(bounding_box(domain.vertices)) {
    for (const Partial& monomial : partials_up_to(dim_, degree_))
      degrees_.push_back(counts(monomial));
  }

  [[nodiscard]] int degree() const { return degree_; }
  [[nodiscard]] int size() const { return count(degrees_); }

  /// One row for each function: point by point, its derivatives up to `order`, times the root of the weight.
  [[nodiscard]] Table at(const std::vector<Point>& points, const std::vector<double>& weights,
                         int order) const {
    const std::vector<Partial> partials = partials_up_to(dim_, order);
    Table rows(size(), count(points) * count(partials));
    for (int q = 0, column = 0; q < count(points); ++q)
      for (const Partial& partial : partials) {
        std::array<std::vector<double>, 3> factors{{{1.0}, {1.0}, {1.0}}};
        double scale = std::sqrt(weights[q]);
        for (int axis = 0; axis < dim_; ++axis) {
          const double width = bounds_[axis].upper - bounds_[axis].lower;
          factors[axis] =
              legendre(degree_, counts(partial)[axis], (points[q][axis] - bounds_[axis].lower) / width);
          scale /= std::pow(width, counts(partial)[axis]);
        }
        for (int i = 0; i < size(); ++i)
          rows[i][column] =
              scale * factors[0][degrees_[i][0]] * factors[1][degrees_[i][1]] * factors[2][degrees_[i][2]];
        ++column;
      }
    return rows;
  }

private:
  static std::array<int, 3> counts(const Partial& partial) {
    std::array<int, 3> result{};
    for (const int axis : partial)
      ++result[axis];
    return result;
  }

  int dim_;
  int degree_;
  IntervalPoint bounds_;
  std::vector<std::array<int, 3>> degrees_;
};

Table gram_matrix(const Domain& domain, const Basis& basis) {
  const std::vector<Patch> boxes = parallel::share(all_boxes(domain));
  const double size = diameter(domain.mesh);
  const int n = basis.size();
  constexpr int lanes = 8;
  std::vector<std::vector<double>> sums(lanes, std::vector<double>(static_cast<std::size_t>(n) * n));
  parallel::for_each_together(lanes, [&](int lane) {
    for (int k = lane; k < count(boxes); k += lanes) {
      const double points = 1.5 + 2.5 * basis.degree() * longest_edge(domain, boxes[k]) / size;
      const Sample at =
          sample(domain, boxes[k], gauss(std::clamp(static_cast<int>(points), 2, basis.degree() + 1)));
      const Table rows = basis.at(at.x, at.weight, 2);
      const Table part = times_transposed(rows, rows);
      std::transform(sums[lane].begin(), sums[lane].end(), part[0], sums[lane].begin(), std::plus());
    }
  });
  Table gram(n, n);
  for (const std::vector<double>& sum : sums)
    std::transform(gram[0], gram[n], parallel::sum(sum).begin(), gram[0], std::plus());
  // The functions are nearly dependent on a domain that does not fill its box. This only lowers the result.
  for (int i = 0; i < n; ++i)
    gram[i][i] *= 1 + 1e-12;
  return gram;
}

} // namespace

double embedding_constant(const Domain& domain) {
  if (domain.dim() == 1)
    return std::sqrt(1 / std::tanh(shortest_piece(domain)));
  // The square of the constant is the largest value on the diagonal of the reproducing kernel.
  const Basis basis(domain);
  const Table gram = gram_matrix(domain, basis);
  std::vector<Point> points;
  for (const Patch& side : boundary_sides(domain))
    append(points, sample(domain, side, uniform(2)).x);
  for (const Face& face : domain.mesh.faces)
    for (int k = 0; k < count(face.nodes) && face.is_periodic; ++k)
      points.push_back(domain.mesh.nodes[face.nodes[k]]);
  std::sort(points.begin(), points.end());
  points.erase(std::unique(points.begin(), points.end()), points.end());
  const std::vector<double> kernel =
      inverse_forms(gram, basis.at(points, std::vector(points.size(), 1.0), 0));
  return std::sqrt(*std::max_element(kernel.begin(), kernel.end()));
}

} // namespace pinncheck
