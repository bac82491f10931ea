#include "fem/essential.h"

#include "fem/shape_values.h"
#include "numerics/dense.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::fem {
namespace {

/// One term of an equation among the unknowns at one node. An equation's terms follow one another.
struct NodeTerm {
  Dof dof = 0;
  double weight = 1;
  /// These belong to the whole equation. It says nothing new if it is within `tolerance` of earlier ones.
  double value = 0;
  double tolerance = 0;
  int terms = 1;
};

class Collector {
public:
  Collector(const forms::Formulation& formulation, const Space& space)
      : formulation_(formulation), space_(space),
        edge_shapes_(formulation.coarse_mesh(), space, gauss(space.elements[0].degree + 2), 0,
                     formulation.form.has(forms::Role::edge)) {
    for (const forms::BoundaryConditions& rule : formulation.boundary.condition_sets) {
      Exprs rows = rule.dirichlet_values;
      append(rows, rule.dirichlet_projector);
      tapes_.emplace_back(rows);
    }
    for (const BlockElement& element : space.elements)
      if (element.block.role == forms::Role::primal)
        nodal_.push_back(&element);
  }

  void add(int leaf, const mesh::Subface& side, std::vector<NodeTerm>& terms) const {
    const Tape& tape = tapes_[formulation_.boundary.set_of(formulation_.coarse_mesh(), side)];
    if (tape.expressions().empty())
      return;
    if (!nodal_.empty())
      add_nodes(leaf, side, tape, terms);
    for (int b = 0; b < count(space_.elements); ++b)
      if (space_.elements[b].block.role == forms::Role::edge)
        add_edges(leaf, side, tape, b, terms);
  }

private:
  [[nodiscard]] Table read(const Tape& tape, const mesh::MappedPoints& at) const {
    Table values = problem::evaluate_limits(tape, at);
    for (int row = 0; row < values.rows(); ++row)
      for (int q = 0; q < at.size(); ++q)
        if (!std::isfinite(values[row][q]))
          throw InputError(
              fmt::format("{}: a boundary value is NaN or infinite at {}. Look for a division by zero, or "
                          "the root or logarithm of a negative number.",
                          formulation_.problem.file.path.string(), describe(at.x[q], at.dim)));
    return values;
  }

  [[nodiscard]] int projector_row(int i, int j) const { return formulation_.components() * (1 + i) + j; }

  void add_nodes(int leaf, const mesh::Subface& side, const Tape& tape, std::vector<NodeTerm>& terms) const {
    const std::vector<double>& nodes = nodal_[0]->nodes;
    const mesh::MappedPoints at = mesh::mapped_quadrature(formulation_.coarse_mesh(), side, {nodes, nodes});
    const Table values = read(tape, at);
    // The normals of second-order cells turn a little from face to face, where the shape has no corner.
    const double tolerance =
        formulation_.coarse_mesh().cells[side.cell.coarse_cell].mapping.degree > 1 ? 0.1 : 1e-6;
    const int n = count(nodes);
    const int stride = side.face.axis() == 0 ? 1 : side.face.axis() == 1 ? n : n * n;
    for (int q = 0; q < at.size(); ++q) {
      const int node = q % stride + (q / stride * n + side.face.coordinate() * (n - 1)) * stride;
      for (const BlockElement* own : nodal_) {
        const int c = own->block.first;
        const double size = std::sqrt(values[projector_row(c, c)][q]);
        for (int k = 0; k < count(nodal_) && size * size * count(nodal_) > 0.5; ++k)
          terms.push_back({space_.dofs[leaf][nodal_[k]->offset + node],
                           values[projector_row(c, nodal_[k]->block.first)][q] / size, values[c][q] / size,
                           tolerance, count(nodal_)});
      }
    }
  }

  void add_edges(int leaf, const mesh::Subface& side, const Tape& tape, int b,
                 std::vector<NodeTerm>& terms) const {
    const BlockElement& element = space_.elements[b];
    const ShapeValues shapes = edge_shapes_.on(leaf, side);
    const Table values = read(tape, shapes.at);
    Table target(element.block.size, shapes.at.size());
    double trace = 0;
    for (int a = 0, c = element.block.first; a < target.rows(); ++a, ++c) {
      std::copy_n(values[c], target.points(), target[a]);
      trace += values[projector_row(c, c)][0];
    }
    if (trace < 0.5)
      return;
    Projection projection = project(shapes.at, *shapes.blocks[b], target);
    double largest = 0;
    for (int i = 0; i < element.size; ++i)
      largest = std::max(largest, projection.gram[i][i]);
    std::vector<int> on_side;
    for (int i = 0; i < element.size; ++i) {
      if (projection.gram[i][i] > 1e-18 * largest)
        on_side.push_back(i);
      else
        projection.gram[i][i] = largest;
    }
    const std::vector<double> solution = solve_dense(projection.gram, projection.right);
    for (const int i : on_side)
      terms.push_back({space_.dofs[leaf][element.offset + i], 1, solution[i], 0.5});
  }

  const forms::Formulation& formulation_;
  const Space& space_;
  ShapeTables edge_shapes_;
  std::vector<Tape> tapes_;
  std::vector<const BlockElement*> nodal_;
};

/// Solves the equations at one node, each given by its first term, for as many unknowns as they fix.
void solve_node(std::vector<const NodeTerm*> equations, std::vector<Constraint>& constraints) {
  std::stable_sort(equations.begin(), equations.end(), [](const NodeTerm* a, const NodeTerm* b) {
    return std::abs(a->value) < std::abs(b->value);
  });
  const int n = equations[0]->terms;
  LinearConditions<double> span;
  for (const NodeTerm* first : equations) {
    LinearConditions<double>::Row row{{}, first->value};
    for (int k = 0; k < n; ++k)
      row.direction.push_back(first[k].weight);
    if (const auto rest = span.remainder(row);
        std::sqrt(LinearConditions<double>::inner(rest, rest)) > first->tolerance)
      span.add(row);
  }
  std::vector<int> pivots;
  for (auto& row : span.rows) {
    const auto largest = std::max_element(row.direction.begin(), row.direction.end(),
                                          [](double a, double b) { return std::abs(a) < std::abs(b); });
    pivots.push_back(static_cast<int>(largest - row.direction.begin()));
    for (auto& other : span.rows) {
      const double share = &other == &row ? 0 : other.direction[pivots.back()] / *largest;
      for (int k = 0; k < n; ++k)
        other.direction[k] -= share * row.direction[k];
      other.value -= share * row.value;
    }
  }
  for (int r = 0; r < count(pivots); ++r) {
    const auto& [direction, value] = span.rows[r];
    const double pivot = direction[pivots[r]];
    constraints.push_back({equations[0][pivots[r]].dof, {}, value / pivot});
    for (int k = 0; k < n; ++k)
      if (!contains(pivots, k) && std::abs(direction[k]) > 1e-14 * std::abs(pivot))
        constraints.back().terms.emplace_back(equations[0][k].dof, -direction[k] / pivot);
  }
}

} // namespace

std::vector<Constraint> essential_constraints(const forms::Formulation& formulation, const Space& space) {
  const Collector collector(formulation, space);
  std::vector<std::vector<NodeTerm>> by_leaf(space.active_cells.size());
  parallel::for_each_together(count(by_leaf), [&](int leaf) {
    for (const mesh::Subface& side :
         mesh::boundary_faces(formulation.coarse_mesh(), space.active_cells[leaf]))
      collector.add(leaf, side, by_leaf[leaf]);
  });
  std::vector<NodeTerm> terms;
  for (const std::vector<NodeTerm>& own : by_leaf)
    append(terms, own);
  // A rank needs the constraints of its neighbours' nodes too, and may not see the faces that they come from.
  terms = parallel::gather(terms);
  std::map<Dof, std::vector<const NodeTerm*>> nodes;
  for (int i = 0; i < count(terms); i += terms[i].terms)
    if (std::binary_search(space.locally_relevant_dofs.begin(), space.locally_relevant_dofs.end(),
                           terms[i].dof))
      nodes[terms[i].dof].push_back(&terms[i]);
  std::vector<Constraint> constraints;
  for (const auto& node : nodes)
    solve_node(node.second, constraints);
  return constraints;
}

} // namespace pinncheck::fem
