#include "analysis/regularity.h"

#include "expression/calculus.h"
#include "numerics/span.h"
#include "problem/one_sided_limits.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// A step below this share of the boundary values is put down to constants with few digits.
constexpr double negligible_step = 1e-5;

/// The size of the boundary values. Their slope counts too, since sin(pi x) is only nearly zero at x = 1.
double scale_of(const Problem& problem, const std::vector<Patch>& sides, const Differentiable& targets) {
  const double reach = 1e-3 * diameter(problem.domain.mesh);
  double scale = 0;
  for (const Sample& at : survey(problem.domain, sides)) {
    const Jets jets = targets(at);
    for (int row = 0; row < jets.table.rows(); ++row)
      for (int q = 0; q < at.size(); ++q)
        if (std::isfinite(jets.table[row][q]))
          scale = std::max(scale, std::abs(jets.table[row][q]) * (row % jets.partials() == 0 ? 1 : reach));
  }
  return scale;
}

/// A name for a point on the rim of a side that all sides through it agree on; empty inside the side.
std::vector<int> rim_key(const Domain& domain, const Patch& side, const Point& unit) {
  std::vector<std::pair<int, int>> weights;
  for (int v = 0; v < 1 << domain.dim(); ++v) {
    double weight = 4;
    for (int axis = 0; axis < domain.dim(); ++axis)
      weight *= ((v >> axis) & 1) != 0 ? unit[axis] : 1 - unit[axis];
    if (weight > 0)
      weights.emplace_back(domain.identities[domain.boxes[side.box].vertices[v]], std::lround(weight));
  }
  std::sort(weights.begin(), weights.end());
  return weights.size() > 2 ? std::vector<int>{}
                            : std::vector{weights[0].first, weights[0].second, weights.back().first};
}

/// Where two sides that meet ask for different values.
std::vector<Point> rim_jumps(const Problem& problem, const std::vector<std::vector<Patch>>& sides,
                             double scale) {
  const int n = problem.components();
  std::map<std::vector<int>, Span<double>> demands;
  std::map<std::vector<int>, Point> jumps;
  for (int rule = 0; rule < count(sides); ++rule) {
    Exprs rows = problem.boundary.rules[rule].target;
    append(rows, problem.boundary.rules[rule].projector);
    const Tape tape(rows);
    for (const Patch& side : sides[rule]) {
      const Sample at = sample(problem.domain, side, uniform(5));
      const Table values = evaluate_limits(tape, at);
      for (int i = 0; i < at.size() * n; ++i) {
        const auto [q, c] = std::div(i, n);
        const std::vector<int> key = rim_key(problem.domain, side, grid_point(at.grid, q));
        if (key.empty() || problem.form.roles[c] != Role::primal)
          continue;
        Span<double>::Row row{{}, values[c][q]};
        for (int k = 0; k < n; ++k)
          row.direction.push_back(values[n * (1 + c) + k][q]);
        const auto rest = demands[key].remainder(row);
        if (Span<double>::inner(rest, rest) > 1e-12)
          demands[key].add(row);
        else if (std::abs(rest.value) > negligible_step * scale)
          jumps[key] = at.x[q];
      }
    }
  }
  std::vector<Point> points;
  points.reserve(jumps.size());
  for (const auto& jump : jumps)
    points.push_back(jump.second);
  return points;
}

std::vector<Point> find_value_jumps(const Problem& problem) {
  std::vector<std::vector<Patch>> sides(problem.boundary.rules.size());
  for (const Patch& side : boundary_sides(problem.domain))
    if (const int rule = problem.boundary.rule_of(problem.domain, side);
        !problem.boundary.rules[rule].target.empty())
      sides[rule].push_back(side);
  std::vector<Point> points;
  double scale = 0;
  for (int rule = 0; rule < count(sides); ++rule) {
    const Exprs& target = problem.boundary.rules[rule].target;
    const Differentiable targets = differentiable(target, problem.dim());
    scale = std::max(scale, scale_of(problem, sides[rule], targets));
    if (any_has(target, uses::branch) && problem.form.has(Role::primal))
      for (const Seam& seam : seams_within(problem.domain, sides[rule], targets))
        points.push_back(seam.near.x[0]);
  }
  append(points, rim_jumps(problem, sides, scale));
  return points;
}

/// Whether a rule gives the flux of every component at these points. Under a Robin condition, the solution's
/// values decide whether the flux jumps.
bool gives_fluxes(const FaceRule& rule, const std::vector<Sample>& points) {
  if (!rule.target.empty())
    return false;
  for (const Expr flux : rule.flux)
    for (const Symbol& symbol : symbols_of({flux}, Symbol::Kind::field))
      if (symbol.partial.empty() && !vanishes(derivative(flux, Expr(symbol)), points))
        return false;
  return true;
}

/// Where a given flux jumps along a smooth part of the boundary. The solution is like r log r there.
std::vector<Seam> given_flux_seams(const Problem& problem) {
  // Of unit normals. At a true corner, fluxes may differ and the solution still be smooth.
  constexpr double same_normal = 1e-9;
  if (problem.dim() == 1 || problem.form.has(Role::edge))
    return {};
  const Domain& domain = problem.domain;
  std::vector<std::vector<Patch>> sides(problem.boundary.rules.size());
  for (const Patch& side : boundary_sides(domain))
    sides[problem.boundary.rule_of(domain, side)].push_back(side);
  std::vector<Seam> seams;
  double scale = 0;
  // For each point on the rim of a side: its samples from all sides through it, and their fluxes.
  std::map<std::vector<int>, std::vector<std::pair<Sample, Table>>> rims;
  for (int rule = 0; rule < count(sides); ++rule) {
    if (!gives_fluxes(problem.boundary.rules[rule], survey(domain, sides[rule])))
      continue;
    Exprs flux = problem.boundary.rules[rule].flux;
    std::transform(flux.begin(), flux.end(), flux.begin(), at_zero_fields);
    const Differentiable with_slopes = differentiable(flux, problem.dim());
    scale = std::max(scale, scale_of(problem, sides[rule], with_slopes));
    if (any_has(flux, uses::branch))
      append(seams, seams_within(domain, sides[rule], with_slopes));
    const Tape tape(flux);
    for (const Patch& side : sides[rule]) {
      const Grid grid = grid_on(side, problem.dim(), {0, 1});
      for (int corner = 0; corner < 1 << (problem.dim() - 1); ++corner) {
        const Sample at = sample_at(domain, side, grid_point(grid, corner));
        rims[rim_key(domain, side, grid_point(grid, corner))].emplace_back(at, evaluate_limits(tape, at));
      }
    }
  }
  for (const auto& [key, samples] : rims) {
    const auto& [first, first_flux] = samples.front();
    for (const auto& [other, flux] : samples)
      for (int c = 0; c < flux.rows(); ++c)
        if (length(first.normal[0] - other.normal[0]) < same_normal &&
            std::abs(flux[c][0] - first_flux[c][0]) > negligible_step * scale)
          seams.push_back({first, other, true});
  }
  return seams;
}

} // namespace

Regularity find_regularity(const Problem& problem) {
  return {find_ridges(problem), seams_of(problem.domain, problem.form.all_fluxes()),
          seams_of(problem.domain, problem.form.source), given_flux_seams(problem),
          find_value_jumps(problem)};
}

std::vector<Seam> seams_of(const Domain& domain, const Ansatz& ansatz, const Exprs& expressions, int order) {
  if (!ansatz.has_branches())
    return {};
  Exprs derivatives;
  for (const Expr expression : expressions)
    for (const Partial& partial : partials_up_to(domain.dim(), order))
      if (count(partial) == order)
        derivatives.push_back(spatial_derivative(expression, partial));
  const Formula formula(ansatz, with_partials(derivatives, domain.dim(), 1));
  double blur = 0;
  if (ansatz.program && has_branches(*ansatz.program))
    for (const Point& node : domain.mesh.nodes)
      blur = std::max(blur, threshold_rounding(node));
  // Of a domain far from the origin, single precision would excuse real jumps.
  constexpr double largest_blur = 1e-5;
  blur = std::min(blur, largest_blur * diameter(domain.mesh));
  return seams_of(
      domain,
      [&](const Sample& at) {
        return Jets{at.dim, 1, formula(at)};
      },
      blur);
}

} // namespace pinncheck
