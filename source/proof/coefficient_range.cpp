#include "proof/coefficient_range.h"

#include "numerics/dense.h"
#include "problem/enclose.h"
#include "proof/enclosed_patch.h"
#include "proof/unproven.h"
#include "support/parallel.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

/// A straight cell lies within the box round its nodes, exactly. So x >= 0 is proven up to the side x = 0.
IntervalPoint coordinates_of(const Domain& domain, const EnclosedPatch& patch) {
  const Box& box = domain.boxes[patch.patch.box];
  std::vector<Point> nodes;
  for (const int node : domain.mesh.cells[box.cell].nodes)
    nodes.push_back(domain.mesh.nodes[node]);
  IntervalPoint x = bounding_box(nodes);
  for (int i = 0; i < domain.dim(); ++i) {
    const Interval own = patch.x[i].range();
    x[i] =
        box.map.degree > 1 ? own : Interval(std::max(own.lower, x[i].lower), std::min(own.upper, x[i].upper));
  }
  return x;
}

bool is_lower(const Least& a, const Least& b) {
  return a.value < b.value;
}

} // namespace

Least least_over(const Domain& domain, const std::vector<Patch>& patches, const Exprs& expressions,
                 const std::function<double(const std::vector<Interval>&)>& measure) {
  const PatchEncloser encloser(domain, 2);
  const Tape tape(expressions);
  const double smallest = tape.has(uses::position | uses::normal) ? std::exp2(domain.dim() - 6) : 1;
  const std::function<Least(const Patch&)> on = [&](const Patch& patch) {
    const EnclosedPatch enclosed = encloser(patch);
    const IntervalPoint x = coordinates_of(domain, enclosed);
    const IntervalPoint n{enclosed.normal[0].range(), enclosed.normal[1].range(), enclosed.normal[2].range()};
    const std::vector<Interval> ranges = enclose(tape, x, n, *enclosed.regions);
    const bool is_bounded = std::all_of(ranges.begin(), ranges.end(), std::mem_fn(&Interval::is_finite));
    const Least whole{is_bounded ? measure(ranges) : -HUGE_VAL,
                      {x[0].middle(), x[1].middle(), x[2].middle()}};
    if (whole.value >= 0 || patch.size <= smallest)
      return whole;
    Least least;
    for (const Patch& child : children(patch, domain.dim()))
      least = std::min(least, on(child), is_lower);
    return least;
  };
  std::vector<Least> all(patches.size() + 1);
  parallel::for_each(count(patches), [&](int k) { all[k] = on(patches[k]); });
  return *std::min_element(all.begin(), all.end(), is_lower);
}

Least least_over(const Domain& domain, const std::vector<Patch>& patches, Expr expression) {
  return least_over(domain, patches, {expression}, [](const std::vector<Interval>& r) { return r[0].lower; });
}

double least_diffusion(const Domain& domain, const Exprs& matrix) {
  const Least least = least_over(domain, all_boxes(domain), matrix, [&](const std::vector<Interval>& ranges) {
    return least_eigenvalue(matrix_below(ranges, domain.dim())) - 1e-300;
  });
  if (!(least.value > 0))
    throw Unproven(
        fmt::format("the diffusion may vanish or be unbounded near {}", describe(least.at, domain.dim())));
  return least.value;
}

Table matrix_below(const std::vector<Interval>& ranges, int dim) {
  Table matrix(dim, dim);
  for (int i = 0; i < dim; ++i) {
    Interval diagonal = ranges[i * dim + i].lower;
    for (int j = 0; j < dim; ++j) {
      const Interval& range = ranges[std::min(i, j) * dim + std::max(i, j)];
      matrix[i][j] = range.middle();
      diagonal = i == j ? diagonal : diagonal - range.radius();
    }
    matrix[i][i] = diagonal.lower;
  }
  return matrix;
}

double least_eigenvalue(const Table& matrix) {
  // LAPACK's eigenvalues are those of a matrix within a few roundings of this one.
  const std::vector<double> spectrum = symmetric_eigenvalues(matrix);
  return spectrum.front() - 1e-13 * std::max(-spectrum.front(), spectrum.back());
}

std::vector<Patch> sides_of_rule(const Problem& problem, int rule) {
  std::vector<Patch> sides = boundary_sides(problem.domain);
  std::erase_if(sides,
                [&](const Patch& side) { return problem.boundary.rule_of(problem.domain, side) != rule; });
  return sides;
}

} // namespace pinncheck
