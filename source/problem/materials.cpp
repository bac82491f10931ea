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

/// In unit coordinates: a step that changes this close to a face is taken to change on it. The maps of curved
/// cells follow their spheres about a hundred times more closely.
constexpr double face_tolerance = 1e-10;

/// What rounding leaves in the coordinates of a node that lies on a plane.
double node_rounding(const mesh::BoundingBox& extent) {
  return 16 * std::numeric_limits<double>::epsilon() * (extent.diagonal() + length(extent.centre()));
}

/// A straight cell lies within the convex hull of its vertices.
bool crosses_a_cell(const mesh::Interface& plane, const mesh::Mesh& mesh, double rounding) {
  for (const mesh::Cell& cell : mesh.cells) {
    bool is_above = false;
    bool is_below = false;
    for (const int node : cell.nodes) {
      const double height = plane.level(mesh.nodes[node]).value;
      is_above = is_above || height > rounding;
      is_below = is_below || height < -rounding;
    }
    if (is_above && is_below)
      return true;
  }
  return false;
}

/// A grid in a box, from just inside one face to just inside the opposite one.
std::vector<Point> points_within(const mesh::CoarseMesh& coarse_mesh, int box, double rounding) {
  const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{box}, gauss(1));
  double margin = face_tolerance;
  for (int entry = 0; entry < centre.inverse_jacobian.rows(); ++entry)
    margin = std::max(margin, 4 * rounding * std::abs(centre.inverse_jacobian[entry][0]));
  return mesh::mapped_quadrature(coarse_mesh, mesh::Subcell{box}, {{margin, 0.5, 1 - margin}, {0, 1, 0}}).x;
}

/// For each step: its value on each cell, or nothing if it has two on some cell.
std::vector<std::optional<std::vector<double>>> values_by_cell(const Exprs& steps,
                                                               const mesh::CoarseMesh& coarse_mesh) {
  const double rounding = node_rounding(mesh::bounding_box_of(coarse_mesh.input.nodes));
  const Tape tape(steps);
  std::vector<std::optional<std::vector<double>>> result(
      steps.size(), std::vector<double>(coarse_mesh.input.cells.size(), NAN));
  for (int box = 0; box < count(coarse_mesh.cells); ++box)
    for (const Point& x : points_within(coarse_mesh, box, rounding)) {
      const std::vector<double> values = values_at(tape, x);
      for (int k = 0; k < count(steps); ++k) {
        std::optional<std::vector<double>>& by_cell = result[k];
        if (!by_cell)
          continue;
        double& known = (*by_cell)[coarse_mesh.cells[box].input_cell];
        if (std::isfinite(values[k]) && (std::isnan(known) || known == values[k]))
          known = values[k];
        else
          by_cell.reset();
      }
    }
  return result;
}

/// Off its surface, `a < b` also decides the three other ways of comparing `a` and `b`. A network's formula
/// or the exact solution may use any of them.
void add_twins(Expr test, Expr regions, Vocabulary& vocabulary) {
  const Expr a = test.arguments()[0];
  const Expr b = test.arguments()[1];
  for (const Op op : {Op::less, Op::less_equal}) {
    vocabulary.cellwise.try_emplace(Expr::make(op, {a, b}).id(), regions);
    vocabulary.cellwise.try_emplace(Expr::make(op, {b, a}).id(), 1.0 - regions);
  }
}

/// Whether two functions agree on no open set. That is so if their difference has no branch: it is then
/// analytic.
bool meet_on_a_surface_only(Expr a, Expr b) {
  return !a.has(uses::branch) && !b.has(uses::branch);
}

void add_step(Expr step, const std::vector<double>& by_cell, mesh::Mesh& mesh, Vocabulary& vocabulary) {
  const std::set<double> values(by_cell.begin(), by_cell.end());
  Expr regions = *values.begin();
  for (auto value = std::next(values.begin()); value != values.end(); ++value) {
    // Counting down from the largest int, the ids stay clear of those that meshes use.
    const int id = std::numeric_limits<int>::max() - count(vocabulary.materials);
    const bool is_test = values == std::set{0.0, 1.0};
    vocabulary.materials.push_back({id, is_test ? step : Expr::make(Op::equal, {step, *value})});
    for (int cell = 0; cell < count(mesh.cells); ++cell)
      if (by_cell[cell] == *value)
        mesh.cells[cell].groups.push_back(id);
    const Expr region(Symbol{Symbol::Kind::region, id});
    regions = is_test ? region : select(region, *value, regions);
  }
  vocabulary.cellwise[step.id()] = regions;
  const bool is_inequality = step.op() == Op::less || step.op() == Op::less_equal;
  if (is_inequality && values.size() == 2 && meet_on_a_surface_only(step.arguments()[0], step.arguments()[1]))
    add_twins(step, regions, vocabulary);
}

} // namespace

Exprs steps_followed_by(const mesh::CoarseMesh& coarse_mesh, const Exprs& steps) {
  const mesh::Mesh& mesh = coarse_mesh.input;
  if (mesh::has_curved_cells(mesh))
    return {};
  const mesh::BoundingBox extent = mesh::bounding_box_of(mesh.nodes);
  const auto is_followed = [&](const mesh::Interface& interface) {
    return interface.kind == mesh::Interface::Kind::plane &&
           !crosses_a_cell(interface, mesh, node_rounding(extent));
  };
  Exprs followed;
  for (const Expr step : steps) {
    const ZeroSets sets = zero_sets_of(step, mesh.dim, extent, false);
    if (sets.is_exact && std::all_of(sets.interfaces.begin(), sets.interfaces.end(), is_followed))
      followed.push_back(step);
  }
  return followed;
}

void add_materials(const Exprs& followed, mesh::CoarseMesh& coarse_mesh, Vocabulary& vocabulary) {
  if (followed.empty())
    return;
  const auto values = values_by_cell(followed, coarse_mesh);
  for (int k = 0; k < count(followed); ++k)
    if (const auto& by_cell = values[k]; by_cell && !vocabulary.cellwise.contains(followed[k].id()))
      add_step(followed[k], *by_cell, coarse_mesh.input, vocabulary);
}

Expr as_typed(Expr expression, const Vocabulary& vocabulary) {
  std::map<int, Expr> tests;
  for (const Material& material : vocabulary.materials)
    tests[Expr(Symbol{Symbol::Kind::region, material.region}).id()] = material.test;
  return replaced(expression, tests);
}

} // namespace pinncheck::problem
