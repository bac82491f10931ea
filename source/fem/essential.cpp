#include "fem/essential.h"

#include "fem/shape_values.h"
#include "numerics/dense.h"
#include "numerics/linear_conditions.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::fem {
namespace {

/// An equation on a single DoF is either wholly new or not at all.
constexpr double same_direction_for_one_dof = 0.5;

/// A projector's trace is its rank, a whole number. This tells 1 from 0.
constexpr double min_trace = 0.5;
/// An edge function with no tangential part on a face has a squared norm there of some squared roundings.
/// This fraction of the largest one lies about midway, in digits, between those and a true norm.
constexpr double vanishing_squared_norm = 1e-18;
/// A weight this small beside the pivot is rounding, and would only fill the matrix.
constexpr double negligible_weight = 1e-14;

/// One term of an equation sum(weight * dof) = value among the DoFs at one node, with weights of unit length.
/// It is flat so that it can be sent between ranks: the terms of an equation follow one another, and each
/// repeats the last three members.
struct EquationTerm {
  Dof dof = 0;
  double weight = 1;
  double value = 0;
  /// One of the `same_direction_*` constants.
  double tolerance = 0;
  int n_terms = 1;
};
using Equation = std::span<const EquationTerm>;

/// An essential condition P u = g at some points.
class DirichletData {
public:
  /// `table` has the rows of g, and then those of P.
  DirichletData(Table table, int n_components) : table_(std::move(table)), n_components_(n_components) {}

  [[nodiscard]] const double* value(int component) const { return table_[component]; }
  [[nodiscard]] const double* projector(int row, int column) const {
    return table_[n_components_ * (1 + row) + column];
  }

private:
  Table table_;
  int n_components_;
};

/// The index among a cell's nodes of the q-th node of a face, with n nodes along each axis.
int cell_node_of(mesh::LocalFace face, int q, int n) {
  int stride = 1;
  for (int axis = 0; axis < face.axis(); ++axis)
    stride *= n;
  const int along_axis = face.is_upper() ? n - 1 : 0;
  return q % stride + (q / stride * n + along_axis) * stride;
}

/// Lists the equations that the essential conditions put on the DoFs of each cell.
class EquationCollector {
public:
  EquationCollector(const forms::VariationalProblem& problem, const Space& space)
      : problem_(problem), space_(space) {
    for (const forms::EssentialCondition& condition : problem.essential_conditions) {
      Exprs rows = condition.values;
      append(rows, condition.projector);
      tapes_.emplace_back(rows);
    }
    for (const BlockElement& element : space.elements)
      if (element.block.role == forms::Role::primal)
        nodal_elements_.push_back(&element);
    // One point more than the mass matrix needs, for the data. A problem with edge blocks has no multiplier,
    // so all its blocks have one degree.
    if (problem.has(forms::Role::edge))
      edge_tables_.emplace(problem.coarse_mesh, space, gauss(space.elements[0].degree + 2), 0,
                           ShapeTables::On::cells_and_faces);
  }

  [[nodiscard]] std::vector<EquationTerm> on_cell(int cell) const {
    std::vector<EquationTerm> terms;
    for (const mesh::Subface& face : mesh::boundary_faces(problem_.coarse_mesh, space_.cells[cell])) {
      const int input_face = mesh::input_face_of(problem_.coarse_mesh, face);
      for (int k = 0; k < count(tapes_); ++k) {
        if (!std::ranges::binary_search(problem_.essential_conditions[k].input_faces, input_face))
          continue;
        if (!nodal_elements_.empty())
          interpolate_at_nodes(cell, face, tapes_[k], terms);
        if (edge_tables_)
          project_tangential_values(cell, edge_tables_->on_face(cell, face.face), tapes_[k], terms);
      }
    }
    return terms;
  }

private:
  [[nodiscard]] DirichletData evaluate_data(const Tape& tape, const mesh::MappedPoints& points) const {
    Table table = problem::evaluate_limits(tape, points);
    for (int row = 0; row < table.rows(); ++row)
      for (int q = 0; q < points.size(); ++q)
        if (!std::isfinite(table[row][q]))
          throw InputError(
              fmt::format("{}: a boundary value is NaN or infinite at {}. Look for a division by "
                          "zero, or the root or logarithm of a negative number.",
                          problem_.file, describe(points.x[q], points.dim)));
    return {std::move(table), problem_.components()};
  }

  /// Adds the rows of P u = g at each node of a face. All primal blocks have the same nodes.
  void interpolate_at_nodes(int cell, const mesh::Subface& face, const Tape& tape,
                            std::vector<EquationTerm>& terms) const {
    const std::vector<double>& nodes = nodal_elements_.front()->nodes;
    const Quadrature at_nodes{.nodes = nodes, .weights = std::vector<double>(nodes.size())};
    const mesh::MappedPoints points = mesh::mapped_quadrature(problem_.coarse_mesh, face, at_nodes);
    const DirichletData data = evaluate_data(tape, points);
    const bool is_curved = problem_.coarse_mesh.cells[face.cell.coarse_cell].is_curved();
    const double tolerance = is_curved ? same_direction_when_curved : same_direction_when_straight;
    const int n_terms = count(nodal_elements_);
    for (int q = 0; q < points.size(); ++q) {
      const int node = cell_node_of(face.face, q, count(nodes));
      for (const BlockElement* row_element : nodal_elements_) {
        // Row c of a projector has the length sqrt(P_cc), and dividing by a small one would amplify rounding.
        // The rows that are left out have a trace of at most `min_trace` between them. A unit vector in the
        // range of P that all other rows miss would give them a trace of 1, so no condition is lost.
        const int c = row_element->block.first;
        const double row_length = std::sqrt(data.projector(c, c)[q]);
        if (!(row_length * row_length * n_terms > min_trace))
          continue;
        for (const BlockElement* element : nodal_elements_)
          terms.push_back({.dof = space_.cell_dofs[cell][element->first_dof + node],
                           .weight = data.projector(c, element->block.first)[q] / row_length,
                           .value = data.value(c)[q] / row_length,
                           .tolerance = tolerance,
                           .n_terms = n_terms});
      }
    }
  }

  /// For each edge block that the condition constrains, adds an equation for each DoF of the face.
  void project_tangential_values(int cell, const ShapeValues& on_face, const Tape& tape,
                                 std::vector<EquationTerm>& terms) const {
    const DirichletData data = evaluate_data(tape, on_face.points);
    for (const BlockShapes& shapes : on_face.blocks) {
      const forms::Block& block = shapes.block;
      if (block.role != forms::Role::edge)
        continue;
      Table values(block.size, on_face.points.size());
      double trace = 0;
      for (int c = block.first; c < block.end(); ++c) {
        std::copy_n(data.value(c), values.points(), values[c - block.first]);
        trace += data.projector(c, c)[0];
      }
      if (trace < min_trace)
        continue;
      LocalProjection projection = local_projection(on_face.points, shapes, values);
      const std::vector<int> face_shapes = regularize(projection.mass_matrix);
      const std::vector<double> dof_values = solve_dense(projection.mass_matrix, projection.right_side);
      for (const int i : face_shapes)
        terms.push_back({.dof = space_.cell_dofs[cell][shapes.first_dof + i],
                         .value = dof_values[i],
                         .tolerance = same_direction_for_one_dof});
    }
  }

  /// In the mass matrix of a face, gives a diagonal to each shape function with no tangential part there, so
  /// that it can be solved. Returns the other functions.
  static std::vector<int> regularize(Table& mass_matrix) {
    double largest = 0;
    for (int i = 0; i < mass_matrix.rows(); ++i)
      largest = std::max(largest, mass_matrix[i][i]);
    std::vector<int> face_shapes;
    for (int i = 0; i < mass_matrix.rows(); ++i) {
      if (mass_matrix[i][i] > vanishing_squared_norm * largest)
        face_shapes.push_back(i);
      else
        mass_matrix[i][i] = largest;
    }
    return face_shapes;
  }

  const forms::VariationalProblem& problem_;
  const Space& space_;
  /// One for each essential condition, with the rows that DirichletData takes.
  std::vector<Tape> tapes_;
  std::vector<const BlockElement*> nodal_elements_;
  std::optional<ShapeTables> edge_tables_;
};

using Rows = std::vector<LinearConditions<double>::Row>;

/// Independent rows that span the equations at one node. Where those conflict, the value nearest zero wins.
Rows independent_rows(std::vector<Equation> equations) {
  std::ranges::stable_sort(equations, {}, [](Equation equation) { return std::abs(equation[0].value); });
  LinearConditions<double> taken;
  for (const Equation equation : equations) {
    LinearConditions<double>::Row row{.direction = {}, .value = equation[0].value};
    for (const EquationTerm& term : equation)
      row.direction.push_back(term.weight);
    const auto remainder = taken.remainder(row);
    if (LinearConditions<double>::length(remainder) > equation[0].tolerance)
      taken.add(row);
  }
  return taken.rows;
}

/// Gauss-Jordan elimination. Returns the column of each row's pivot, which is its largest entry.
std::vector<int> eliminate(Rows& rows) {
  std::vector<int> pivots;
  for (const auto& row : rows) {
    const auto largest = std::ranges::max_element(row.direction, {}, [](double x) { return std::abs(x); });
    const int pivot = static_cast<int>(largest - row.direction.begin());
    pivots.push_back(pivot);
    for (auto& other : rows) {
      if (&other == &row)
        continue;
      const double factor = other.direction[pivot] / *largest;
      for (int k = 0; k < count(row.direction); ++k)
        other.direction[k] -= factor * row.direction[k];
      other.value -= factor * row.value;
    }
  }
  return pivots;
}

/// Solves the equations at one node, which all have the same DoFs, for as many of those as they fix.
void add_node_constraints(const std::vector<Equation>& equations, std::vector<Constraint>& constraints) {
  const Equation terms = equations.front();
  Rows rows = independent_rows(equations);
  const std::vector<int> pivots = eliminate(rows);
  for (int r = 0; r < count(rows); ++r) {
    const std::vector<double>& weights = rows[r].direction;
    const double pivot = weights[pivots[r]];
    Constraint constraint{.dof = terms[pivots[r]].dof, .inhomogeneity = rows[r].value / pivot};
    for (int k = 0; k < count(terms); ++k)
      if (!contains(pivots, k) && std::abs(weights[k]) > negligible_weight * std::abs(pivot))
        constraint.entries.emplace_back(terms[k].dof, -weights[k] / pivot);
    constraints.push_back(std::move(constraint));
  }
}

} // namespace

std::vector<Constraint> essential_constraints(const forms::VariationalProblem& problem, const Space& space,
                                              const std::function<bool(Dof)>& relevant) {
  const EquationCollector collector(problem, space);
  std::vector<std::vector<EquationTerm>> by_cell(space.n_owned_cells);
  parallel::for_each_together(count(by_cell), [&](int cell) { by_cell[cell] = collector.on_cell(cell); });
  std::vector<EquationTerm> terms;
  for (const std::vector<EquationTerm>& of_cell : by_cell)
    append(terms, of_cell);
  // A rank needs the constraints on its ghost cells too, and may not see the faces that they come from.
  terms = parallel::gather(terms);

  // A node is named by its first DoF.
  std::map<Dof, std::vector<Equation>> by_node;
  for (int first = 0; first < count(terms); first += terms[first].n_terms)
    if (relevant(terms[first].dof))
      by_node[terms[first].dof].emplace_back(&terms[first], terms[first].n_terms);
  std::vector<Constraint> constraints;
  for (const auto& [node, equations] : by_node)
    add_node_constraints(equations, constraints);
  return constraints;
}

} // namespace pinncheck::fem
