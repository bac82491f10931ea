// `mesh::coarsened` keeps groups. So each cell and each face of the boundary joins one more group for a
// while, which stands for the outcome of the problem's tests on it.

#include "problem/lean_mesh.h"

#include "expression/steps.h"
#include "expression/tape.h"
#include "mesh/cell_shape.h"
#include "mesh/coarsening.h"
#include "mesh/remeshed.h"
#include "problem/conditions.h"
#include "problem/face_selection.h"
#include "problem/initial_conditions.h"
#include "problem/output_steps.h"
#include "problem/problem.h"
#include "support/containers.h"
#include "support/progress.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <algorithm>

namespace pinncheck::problem {
namespace {

/// Whether a branch is decided by the position together with the normal or a region. `steps_in` does not list
/// such a test.
bool has_mixed_test(const Exprs& expressions) {
  return std::ranges::any_of(nodes_of(expressions), [](Expr node) {
    constexpr std::array tests{Op::less, Op::less_equal, Op::equal, Op::abs, Op::min, Op::max};
    return contains(tests, node.op()) && node.has(uses::position) && node.has(uses::normal | uses::region);
  });
}

/// A comparison for each jump that is written without one: the cut of an `atan2`, and the middle of a front,
/// as in tanh(x / 1e-7) or 1 / (1 + exp(-x / 1e-7)).
Exprs fronts_in(const Exprs& roots, const mesh::Mesh& mesh) {
  // If the argument passes this on both sides, the front is some thousand times thinner than the domain.
  // Halving cells would resolve a wider one at a fair cost.
  constexpr double steep_argument = 500;
  const auto is_negative = [](Expr argument) { return Expr::make(Op::less, {argument, 0.0}); };
  Exprs tests;
  Exprs arguments;
  for (const Expr& node : nodes_of(roots)) {
    if (!is_geometric(node))
      continue;
    if (node.op() == Op::atan2)
      tests.push_back(is_negative(node.arguments()[1]) * (1 + is_negative(node.arguments()[0])));
    else if (contains(std::array{Op::tanh, Op::atan, Op::erf, Op::exp}, node.op()))
      arguments.push_back(node.arguments()[0]);
  }
  for (const Expr& argument : arguments) {
    const Table values =
        Tape({argument}).run<double>(count(mesh.nodes), [&](const Symbol& symbol, double* row) {
          std::ranges::transform(mesh.nodes, row, [&](const Point& x) { return x[symbol.index]; });
        });
    const auto [least, greatest] = std::minmax_element(values[0], values[1]);
    if (-*least > steep_argument && *greatest > steep_argument)
      tests.push_back(is_negative(argument));
  }
  return tests;
}

/// The expressions whose values the mesh must keep.
struct Tests {
  Exprs on_cells;
  Exprs on_boundary;
};

/// Nothing if they cannot all be told.
std::optional<Tests> tests_of(const ProblemFile& file, const mesh::Mesh& mesh) {
  Scope scope(make_vocabulary(file, mesh));
  Exprs equations = expressions_in_cells(file, scope);
  append(equations, initial_data(file, scope));
  append(equations, steps_between_networks(file, scope));
  Exprs conditions;
  Exprs selections;
  for (const BoundaryEntry& entry : file.boundaries) {
    append(conditions, expressions_on_faces(entry, scope));
    if (entry.where)
      append(selections, scope.expression(*entry.where).entries);
  }
  if (any_has(selections, uses::field | uses::time) || has_mixed_test(equations) ||
      has_mixed_test(conditions))
    return std::nullopt;

  Tests tests{.on_cells = steps_in(equations), .on_boundary = steps_in(conditions)};
  append(tests.on_cells, kinks_in(equations));
  append(tests.on_cells, fronts_in(equations, mesh));
  append(tests.on_boundary, kinks_in(conditions));
  append(tests.on_boundary, fronts_in(conditions, mesh));
  append(tests.on_boundary, selections);
  return tests;
}

/// The values of some tests on one cell or face of the boundary.
struct Outcome {
  /// At its centroid.
  std::vector<double> values;
  /// Whether they are the same near its corners.
  bool is_uniform = true;
};

/// Gives the cells, or the faces, one group for each outcome, and a group of its own to one that a test cuts.
class Labeller {
public:
  Labeller(const Exprs& tests, const mesh::Mesh& mesh)
      : tape_(tests), margin_(relative_edge_margin * mesh::diameter(mesh)) {}

  /// `nodes` are those of `cell`, or of one of its faces.
  [[nodiscard]] Outcome outcome(const mesh::Mesh& mesh, int cell, const std::vector<int>& nodes) const {
    if (tape_.expressions().empty())
      return {};
    std::vector<Point> points{mesh::centroid(mesh, nodes)};
    for (const Point& corner : mesh::positions_of(mesh, nodes)) {
      const Point inward = points[0] - corner;
      // Even a tiny one keeps its middle half.
      points.push_back(corner + std::min(0.5, margin_ / length(inward)) * inward);
    }
    const Table table = tape_.run<double>(count(points), [&](const Symbol& symbol, double* row) {
      if (symbol.kind == Symbol::Kind::normal)
        std::fill_n(row, points.size(), outward_normal(mesh, cell, nodes)[symbol.index]);
      else if (symbol.kind == Symbol::Kind::region)
        std::fill_n(row, points.size(), contains(mesh.cells[cell].groups, symbol.index) ? 1 : 0);
      else
        std::ranges::transform(points, row, [&](const Point& x) { return x[symbol.index]; });
    });
    Outcome result;
    for (int test = 0; test < table.rows(); ++test) {
      result.values.push_back(table[test][0]);
      if (std::count(table[test], table[test + 1], table[test][0]) < table.points())
        result.is_uniform = false;
    }
    return result;
  }

  /// Negative, so that it is no id of the mesh's own.
  int label(const Outcome& outcome) {
    const int next = -1 - count(outcomes_);
    const int id =
        outcome.is_uniform ? label_by_values_.try_emplace(outcome.values, next).first->second : next;
    if (id == next)
      outcomes_.push_back(outcome);
    return id;
  }

  /// Whether something that has inherited this label has earned it.
  [[nodiscard]] bool fits(int label, const Outcome& outcome) const {
    const Outcome& expected = outcomes_[-1 - label];
    return !expected.is_uniform || (outcome.is_uniform && outcome.values == expected.values);
  }

private:
  static Point outward_normal(const mesh::Mesh& mesh, int cell, const std::vector<int>& face) {
    const Point normal = unit(mesh::normal_through(mesh::positions_of(mesh, face), mesh.dim));
    const Point outward = mesh.nodes[face[0]] - mesh::centroid(mesh, mesh.cells[cell].nodes);
    return std::copysign(1.0, dot(normal, outward)) * normal;
  }

  Tape tape_;
  double margin_;
  std::map<std::vector<double>, int> label_by_values_;
  std::vector<Outcome> outcomes_;
};

/// See `Mesh::former_centroids`.
std::vector<Point> centroids_by_simplex(const mesh::Mesh& mesh) {
  const int simplices_per_box = mesh.dim == 3 ? 6 : 2;
  std::vector<Point> centroids;
  for (const mesh::Cell& cell : mesh.cells)
    centroids.insert(centroids.end(), mesh::is_simplex(cell, mesh.dim) ? 1 : simplices_per_box,
                     mesh::centroid(mesh, cell.nodes));
  return centroids;
}

int take_label(std::vector<int>& groups) {
  const int label = groups.back();
  groups.pop_back();
  return label;
}

std::optional<mesh::Mesh> coarsened_for(const ProblemFile& file, mesh::Mesh mesh) {
  const std::optional<Tests> tests = tests_of(file, mesh);
  if (!tests)
    return std::nullopt;
  add_periods(file, mesh);
  Labeller cells(tests->on_cells, mesh);
  Labeller faces(tests->on_boundary, mesh);
  for (mesh::Face& face : mesh.faces)
    if (face.cells.size() == 1)
      face.groups.push_back(faces.label(faces.outcome(mesh, face.cells[0], face.nodes)));
  for (int cell = 0; cell < count(mesh.cells); ++cell)
    mesh.cells[cell].groups.push_back(cells.label(cells.outcome(mesh, cell, mesh.cells[cell].nodes)));

  std::optional<mesh::Mesh> lean = mesh::coarsened(mesh);
  if (!lean)
    return std::nullopt;

  // A test may change between the points at which it was tried, and a `where` goes by a face's centre.
  for (mesh::Cell& cell : lean->cells)
    take_label(cell.groups);
  for (mesh::Face& face : lean->faces)
    if (face.cells.size() == 1 &&
        !faces.fits(take_label(face.groups), faces.outcome(*lean, face.cells[0], face.nodes)))
      return std::nullopt;
  // Called for its check: the periodic parts must still match.
  mesh::Mesh with_periods = *lean;
  add_periods(file, with_periods);
  lean->former_centroids = centroids_by_simplex(mesh);
  return lean;
}

} // namespace

mesh::Mesh lean_mesh(const ProblemFile& file, mesh::Mesh mesh) {
  if (file.discretization.keeps_mesh)
    return mesh;
  show_progress(fmt::format("Coarsening a mesh of {} cells", mesh.cells.size()));
  try {
    if (std::optional<mesh::Mesh> lean = coarsened_for(file, mesh))
      return std::move(*lean);
    return mesh;
  } catch (const InputError&) {
    return mesh;
  }
}

} // namespace pinncheck::problem
