#include "analysis/hidden_features.h"

#include "expression/calculus.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/parallel.h"
#include "support/text.h"

#include <queue>

namespace pinncheck {
namespace {

constexpr int most_halvings = 40;

/// The data in `terms`: their value where the fields vanish, and their coefficients.
Exprs data_in(const Exprs& terms, int dim) {
  Exprs data;
  const auto add = [&](Expr datum) {
    if (datum.has(uses::position) && !contains(data, datum))
      data.push_back(datum);
  };
  for (const Expr term : terms) {
    add(is_affine(term) ? at_zero_fields(term) : at_generic_state(term, dim));
    for (const Symbol& symbol : symbols_of({term}, Symbol::Kind::field))
      add(at_generic_state(derivative(term, Expr(symbol)), dim));
  }
  return data;
}

Interval sampled_range(const Tape& tape, const Sample& at) {
  const Table values = evaluate(tape, at);
  const auto [least, most] = std::minmax_element(values[0], values[0] + at.size());
  return {*least, *most};
}

/// The range of a datum over the box round a grid on `part`.
Interval enclosed_range(const Domain& domain, const Tape& tape, const Patch& part) {
  const Box& box = domain.boxes[part.box];
  const Rule& rule = uniform(box.map.degree > 1 ? 3 : 2);
  if (part.side >= 0 || box.map.degree == 1) {
    const Sample at = sample(domain, part, rule);
    const IntervalPoint normal = at.normal.empty() ? IntervalPoint{} : bounding_box(at.normal);
    return enclose(tape, bounding_box(at.x), normal, *at.regions)[0];
  }
  // A whole sample has the map's derivatives too, which take nine tenths of its time.
  const Jets positions = evaluate(box.map, grid_on(part, domain.dim(), rule.nodes), 0);
  IntervalPoint x{};
  for (int axis = 0; axis < domain.dim(); ++axis) {
    const auto [least, most] =
        std::minmax_element(positions.row(axis), positions.row(axis) + positions.points());
    x[axis] = {*least, *most};
  }
  return enclose(tape, x, {}, domain.mesh.cells[box.cell].groups)[0];
}

/// Follows the parts of `patch` whose enclosure leaves `allowed` most, to a point that does.
bool escapes(const Domain& domain, const Tape& tape, const Patch& patch, const Interval& allowed) {
  const auto excess = [&](const Interval& range) {
    return std::max(range.upper - allowed.upper, allowed.lower - range.lower);
  };
  std::priority_queue<std::pair<double, Patch>> open;
  const auto consider = [&](const Patch& part) {
    if (const double beyond = excess(enclosed_range(domain, tape, part)); beyond > 0)
      open.emplace(beyond, part);
  };
  consider(patch);
  for (int halving = 0; halving < most_halvings && !open.empty(); ++halving) {
    const Patch part = open.top().second;
    open.pop();
    if (excess(sampled_range(tape, sample(domain, part, gauss(2)))) > 0)
      return true;
    for (const Patch& child : children(part, domain.dim()))
      consider(child);
  }
  return false;
}

/// `patches` are (leaf, the leaf or a side of it).
void search(const Domain& domain, Expr datum, const std::vector<std::pair<int, Patch>>& patches,
            const std::vector<bool>& skip, std::vector<bool>& found) {
  const Tape tape({datum});
  std::vector<Interval> ranges(patches.size());
  parallel::for_each_together(count(patches), [&](int i) {
    ranges[i] = sampled_range(tape, sample(domain, patches[i].second, gauss(4)));
  });
  double scale = 0;
  for (const Interval& range : ranges)
    scale = range.is_finite() ? std::max(scale, range.magnitude()) : scale;
  scale = parallel::max(scale);
  std::vector<char> escaped(patches.size());
  parallel::for_each_together(count(patches), [&](int i) {
    const double margin = ranges[i].upper - ranges[i].lower + 0.02 * scale;
    escaped[i] =
        static_cast<char>(!skip[patches[i].first] && ranges[i].is_finite() &&
                          escapes(domain, tape, patches[i].second, ranges[i] + Interval(-margin, margin)));
  });
  for (int i = 0; i < count(patches); ++i)
    found[patches[i].first] = found[patches[i].first] || escaped[i] != 0;
}

} // namespace

std::vector<bool> hides_features(const Problem& problem, const std::vector<Patch>& leaves,
                                 const std::vector<bool>& skip) {
  std::vector<std::pair<int, Patch>> cubes;
  std::vector<std::vector<std::pair<int, Patch>>> sides(problem.boundary.rules.size());
  for (int leaf = 0; leaf < count(leaves); ++leaf) {
    cubes.emplace_back(leaf, leaves[leaf]);
    for (const Patch& side : boundary_sides(problem.domain, leaves[leaf]))
      sides[problem.boundary.rule_of(problem.domain, side)].emplace_back(leaf, side);
  }
  std::vector<bool> found(leaves.size());
  Exprs terms = problem.form.all_fluxes();
  append(terms, problem.form.source);
  for (const Expr datum : data_in(terms, problem.dim()))
    search(problem.domain, datum, cubes, skip, found);
  for (int rule = 0; rule < count(sides) && problem.dim() > 1; ++rule)
    for (const auto& condition : problem.boundary.rules[rule].measured)
      for (const Expr datum : data_in(condition.second, problem.dim()))
        search(problem.domain, datum, sides[rule], skip, found);
  return found;
}

} // namespace pinncheck
