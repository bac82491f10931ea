#include "problem/materials.h"

#include "expression/steps.h"
#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "problem/zero_sets.h"
#include "support/containers.h"

#include <limits>
#include <optional>

namespace pinncheck::problem {
namespace {

/// How far rounding may leave a node off a plane that it is meant to lie on.
double node_rounding(const mesh::BoundingBox& bounds) {
  // A few roundings each for the node, the plane and their distance. A larger value could lose a thin
  // material.
  constexpr double relative_rounding = 16 * std::numeric_limits<double>::epsilon();
  return relative_rounding * (bounds.diagonal() + length(bounds.centre()));
}

/// A straight cell lies within the convex hull of its vertices, so those decide.
bool crosses_a_cell(const mesh::Interface& plane, const mesh::Mesh& mesh, double rounding) {
  const auto is_above = [&](int node) { return plane.level(mesh.nodes[node]).value > rounding; };
  const auto is_below = [&](int node) { return plane.level(mesh.nodes[node]).value < -rounding; };
  return std::ranges::any_of(mesh.cells, [&](const mesh::Cell& cell) {
    return std::ranges::any_of(cell.nodes, is_above) && std::ranges::any_of(cell.nodes, is_below);
  });
}

/// A grid of 3^dim points in a coarse cell: its centre, and points just inside its faces, edges and vertices.
std::vector<Point> points_spanning(const mesh::CoarseMesh& coarse_mesh, const mesh::Subcell& cell,
                                   double rounding) {
  // In unit coordinates: a step that changes this close to a face counts as changing on it. The mappings of
  // curved cells follow their spheres about a hundred times more closely.
  constexpr double min_margin = 1e-10;
  // The margin must also outweigh the rounding of the nodes. The loop below takes one coordinate at a time,
  // and this factor covers all three together.
  constexpr double rounding_factor = 4;
  const Table inverse_jacobian = mesh::mapped_quadrature(coarse_mesh, cell, gauss(1)).inverse_jacobian;
  double margin = min_margin;
  for (int entry = 0; entry < inverse_jacobian.rows(); ++entry)
    margin = std::max(margin, rounding_factor * rounding * std::abs(inverse_jacobian[entry][0]));
  return mesh::mapped_quadrature(coarse_mesh, cell,
                                 {.nodes = {margin, 0.5, 1 - margin}, .weights = {0, 1, 0}})
      .x;
}

/// What sampling has shown of one step function.
struct SampledStep {
  /// By input cell: the value that was seen last.
  std::vector<std::optional<double>> values;
  /// False once it has had two values on one cell, or one that is not finite.
  bool is_cellwise_constant = true;

  void record(int cell, double value) {
    if (!std::isfinite(value) || values[cell].value_or(value) != value)
      is_cellwise_constant = false;
    values[cell] = value;
  }
};

std::vector<SampledStep> sample_steps(const Exprs& steps, const mesh::CoarseMesh& coarse_mesh) {
  const double rounding = node_rounding(mesh::bounding_box_of(coarse_mesh.input.nodes));
  const Tape tape(steps);
  std::vector<SampledStep> sampled(steps.size(),
                                   {std::vector<std::optional<double>>(coarse_mesh.input.cells.size())});
  for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh))
    for (const Point& x : points_spanning(coarse_mesh, cell, rounding)) {
      const std::vector<double> values = values_at(tape, x);
      for (int k = 0; k < count(steps); ++k)
        sampled[k].record(coarse_mesh.cells[cell.coarse_cell].input_cell, values[k]);
    }
  return sampled;
}

/// Where a != b, the inequality of `a` and `b` decides all four ways of comparing them. A network's formula
/// or the exact solution may use any of them. `indicator` is 1 in the regions where a < b, and else 0.
void add_equivalent_inequalities(Expr inequality, Expr indicator, Vocabulary& vocabulary) {
  const Expr a = inequality.arguments()[0];
  const Expr b = inequality.arguments()[1];
  // Without a branch their difference is analytic, so a = b holds on a surface only, and on no whole cell.
  if (a.has(uses::branch) || b.has(uses::branch))
    return;
  for (const Op op : {Op::less, Op::less_equal}) {
    vocabulary.cellwise.try_emplace(Expr::make(op, {a, b}), indicator);
    vocabulary.cellwise.try_emplace(Expr::make(op, {b, a}), 1.0 - indicator);
  }
}

void add_regions_of_step(Expr step, const SampledStep& sampled, mesh::Mesh& mesh, Vocabulary& vocabulary) {
  std::set<double> values;
  for (const std::optional<double>& value : sampled.values)
    values.insert(value.value());
  // Each costs a choice at every evaluation. Beyond this many, the step function itself is far cheaper.
  constexpr int max_regions = 200;
  if (count(values) > max_regions)
    return;
  const bool is_indicator = values == std::set{0.0, 1.0};
  // The lowest value needs no region: it holds wherever no other does.
  Expr by_regions = *values.begin();
  values.erase(values.begin());
  for (const double value : values) {
    // Counting down from the largest int, the ids stay clear of those that meshes use.
    const int id = std::numeric_limits<int>::max() - count(vocabulary.materials);
    vocabulary.materials.push_back({id, is_indicator ? step : Expr::make(Op::equal, {step, value})});
    for (int cell = 0; cell < count(mesh.cells); ++cell)
      if (sampled.values[cell] == value)
        mesh.cells[cell].groups.push_back(id);
    const Expr region(Symbol{Symbol::Kind::region, id});
    by_regions = is_indicator ? region : select(region, value, by_regions);
  }
  vocabulary.cellwise[step] = by_regions;
  if (is_indicator && (step.op() == Op::less || step.op() == Op::less_equal))
    add_equivalent_inequalities(step, by_regions, vocabulary);
}

} // namespace

Exprs steps_followed_by(const mesh::CoarseMesh& coarse_mesh, const Exprs& steps) {
  const mesh::Mesh& mesh = coarse_mesh.input;
  if (mesh::has_curved_cells(mesh))
    return {};
  const mesh::BoundingBox bounds = mesh::bounding_box_of(mesh.nodes);
  const auto is_followed = [&](const mesh::Interface& interface) {
    return interface.kind == mesh::Interface::Kind::plane &&
           !crosses_a_cell(interface, mesh, node_rounding(bounds));
  };
  Exprs followed;
  for (const Expr& step : steps) {
    const ZeroSets zero_sets = zero_sets_of(step, mesh.dim, bounds, Tracing::off);
    if (zero_sets.is_exact && std::ranges::all_of(zero_sets.interfaces, is_followed))
      followed.push_back(step);
  }
  return followed;
}

void add_materials(const Exprs& followed_steps, mesh::CoarseMesh& coarse_mesh, Vocabulary& vocabulary) {
  if (followed_steps.empty())
    return;
  const std::vector<SampledStep> sampled = sample_steps(followed_steps, coarse_mesh);
  for (int k = 0; k < count(followed_steps); ++k)
    if (sampled[k].is_cellwise_constant && !vocabulary.cellwise.contains(followed_steps[k]))
      add_regions_of_step(followed_steps[k], sampled[k], coarse_mesh.input, vocabulary);
}

Expr as_typed(Expr expression, const Vocabulary& vocabulary) {
  ExprMap<Expr> comparisons;
  for (const Material& material : vocabulary.materials)
    comparisons[Expr(Symbol{Symbol::Kind::region, material.region})] = material.test;
  return replaced(expression, comparisons);
}

} // namespace pinncheck::problem
