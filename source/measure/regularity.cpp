#include "measure/regularity.h"

#include "expression/calculus.h"
#include "numerics/linear_conditions.h"
#include "problem/one_sided_limits.h"
#include "support/containers.h"

namespace pinncheck::measure {
namespace {

/// A step below this share of the boundary values is put down to constants with few digits.
constexpr double negligible_step = 1e-5;

/// The size of the boundary values. Their slope counts too, since sin(pi x) is only nearly zero at x = 1.
double scale_of(const problem::Problem& problem, const std::vector<mesh::Subface>& sides,
                const problem::Differentiable& targets) {
  const double reach = 1e-3 * mesh::diameter(problem.coarse_mesh.input);
  double scale = 0;
  for (const mesh::MappedPoints& at : problem::sample_points(problem.coarse_mesh, sides)) {
    const Jets jets = targets(at);
    for (int row = 0; row < jets.table.rows(); ++row)
      for (int q = 0; q < at.size(); ++q)
        if (std::isfinite(jets.table[row][q]))
          scale = std::max(scale, std::abs(jets.table[row][q]) * (row % jets.partials() == 0 ? 1 : reach));
  }
  return scale;
}

/// A name for a point on the rim of a side that all sides through it agree on; empty inside the side.
std::vector<int> rim_key(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& side, const Point& unit) {
  std::vector<std::pair<int, int>> weights;
  for (int v = 0; v < 1 << coarse_mesh.dim(); ++v) {
    double weight = 4;
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      weight *= ((v >> axis) & 1) != 0 ? unit[axis] : 1 - unit[axis];
    if (weight > 0)
      weights.emplace_back(coarse_mesh.periodic_ids[coarse_mesh.cells[side.cell.coarse_cell].vertices[v]],
                           std::lround(weight));
  }
  std::sort(weights.begin(), weights.end());
  return weights.size() > 2 ? std::vector<int>{}
                            : std::vector{weights[0].first, weights[0].second, weights.back().first};
}

/// Where two sides that meet ask for different values.
std::vector<Point> rim_jumps(const forms::Formulation& formulation,
                             const std::vector<std::vector<mesh::Subface>>& sides, double scale) {
  const int n = formulation.components();
  std::map<std::vector<int>, LinearConditions<double>> demands;
  std::map<std::vector<int>, Point> jumps;
  for (int rule = 0; rule < count(sides); ++rule) {
    Exprs rows = formulation.boundary.condition_sets[rule].dirichlet_values;
    append(rows, formulation.boundary.condition_sets[rule].dirichlet_projector);
    const Tape tape(rows);
    for (const mesh::Subface& side : sides[rule]) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(formulation.coarse_mesh(), side, uniform(5));
      const Table values = problem::evaluate_limits(tape, at);
      for (int i = 0; i < at.size() * n; ++i) {
        const auto [q, c] = std::div(i, n);
        const std::vector<int> key = rim_key(formulation.coarse_mesh(), side, mesh::grid_point(at.grid, q));
        if (key.empty() || formulation.form.roles[c] != forms::Role::primal)
          continue;
        LinearConditions<double>::Row row{{}, values[c][q]};
        for (int k = 0; k < n; ++k)
          row.direction.push_back(values[n * (1 + c) + k][q]);
        const auto rest = demands[key].remainder(row);
        if (LinearConditions<double>::inner(rest, rest) > 1e-12)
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

std::vector<Point> find_value_jumps(const forms::Formulation& formulation) {
  std::vector<std::vector<mesh::Subface>> sides(formulation.boundary.condition_sets.size());
  for (const mesh::Subface& side : mesh::boundary_faces(formulation.coarse_mesh()))
    if (const int rule = formulation.boundary.set_of(formulation.coarse_mesh(), side);
        !formulation.boundary.condition_sets[rule].dirichlet_values.empty())
      sides[rule].push_back(side);
  std::vector<Point> points;
  double scale = 0;
  for (int rule = 0; rule < count(sides); ++rule) {
    const Exprs& target = formulation.boundary.condition_sets[rule].dirichlet_values;
    const problem::Differentiable targets = problem::differentiable(target, formulation.dim());
    scale = std::max(scale, scale_of(formulation.problem, sides[rule], targets));
    if (any_has(target, uses::branch) && formulation.form.has(forms::Role::primal))
      for (const problem::Discontinuity& seam :
           problem::discontinuities_within(formulation.coarse_mesh(), sides[rule], targets))
        points.push_back(seam.near.x[0]);
  }
  append(points, rim_jumps(formulation, sides, scale));
  return points;
}

/// Whether a rule gives the flux of every component at these points. Under a Robin condition, the solution's
/// values decide whether the flux jumps.
bool gives_fluxes(const forms::BoundaryConditions& rule, const std::vector<mesh::MappedPoints>& points) {
  if (!rule.dirichlet_values.empty())
    return false;
  for (const Expr flux : rule.flux)
    for (const Symbol& symbol : symbols_of({flux}, Symbol::Kind::field))
      if (symbol.partial.empty() && !problem::vanishes(derivative(flux, Expr(symbol)), points))
        return false;
  return true;
}

/// Where a given flux jumps along a smooth part of the boundary. The solution is like r log r there.
std::vector<problem::Discontinuity> given_flux_seams(const forms::Formulation& formulation) {
  // Of unit normals. At a true corner, fluxes may differ and the solution still be smooth.
  constexpr double same_normal = 1e-9;
  if (formulation.dim() == 1 || formulation.form.has(forms::Role::edge))
    return {};
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<std::vector<mesh::Subface>> sides(formulation.boundary.condition_sets.size());
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh))
    sides[formulation.boundary.set_of(coarse_mesh, side)].push_back(side);
  std::vector<problem::Discontinuity> seams;
  double scale = 0;
  // For each point on the rim of a side: its samples from all sides through it, and their fluxes.
  std::map<std::vector<int>, std::vector<std::pair<mesh::MappedPoints, Table>>> rims;
  for (int rule = 0; rule < count(sides); ++rule) {
    if (!gives_fluxes(formulation.boundary.condition_sets[rule],
                      problem::sample_points(coarse_mesh, sides[rule])))
      continue;
    Exprs flux = formulation.boundary.condition_sets[rule].flux;
    std::transform(flux.begin(), flux.end(), flux.begin(), at_zero_fields);
    const problem::Differentiable with_slopes = problem::differentiable(flux, formulation.dim());
    scale = std::max(scale, scale_of(formulation.problem, sides[rule], with_slopes));
    if (any_has(flux, uses::branch))
      append(seams, problem::discontinuities_within(coarse_mesh, sides[rule], with_slopes));
    const Tape tape(flux);
    for (const mesh::Subface& side : sides[rule]) {
      const Grid grid = mesh::grid_on(side, formulation.dim(), {0, 1});
      for (int corner = 0; corner < 1 << (formulation.dim() - 1); ++corner) {
        const mesh::MappedPoints at = mesh::mapped_point(coarse_mesh, side, mesh::grid_point(grid, corner));
        rims[rim_key(coarse_mesh, side, mesh::grid_point(grid, corner))].emplace_back(
            at, problem::evaluate_limits(tape, at));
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

Regularity find_regularity(const forms::Formulation& formulation) {
  return {find_corner_singularities(formulation),
          problem::find_discontinuities(formulation.coarse_mesh(), formulation.form.all_fluxes()),
          problem::find_discontinuities(formulation.coarse_mesh(), formulation.form.source),
          given_flux_seams(formulation), find_value_jumps(formulation)};
}

std::vector<problem::Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                         const problem::Ansatz& ansatz,
                                                         const Exprs& expressions, int order) {
  if (!ansatz.has_branches())
    return {};
  Exprs derivatives;
  for (const Expr expression : expressions)
    for (const Partial& partial : partials_up_to(coarse_mesh.dim(), order))
      if (count(partial) == order)
        derivatives.push_back(spatial_derivative(expression, partial));
  const problem::Formula formula(ansatz, with_partials(derivatives, coarse_mesh.dim(), 1));
  double blur = 0;
  if (ansatz.graph && network::has_branches(*ansatz.graph))
    for (const Point& node : coarse_mesh.input.nodes)
      blur = std::max(blur, problem::threshold_rounding(node));
  // Of a domain far from the origin, single precision would excuse real jumps.
  constexpr double largest_blur = 1e-5;
  blur = std::min(blur, largest_blur * mesh::diameter(coarse_mesh.input));
  return problem::find_discontinuities(
      coarse_mesh,
      [&](const mesh::MappedPoints& at) {
        return Jets{at.dim, 1, formula(at)};
      },
      blur);
}

} // namespace pinncheck::measure
