#include "fem/collocation_rows.h"

#include "fem/piecewise.h"
#include "support/containers.h"

#include <numeric>

namespace pinncheck::fem {
namespace {

/// Adds a multiple of row `from` of `source` to row `to` of `target`, whose columns start at `first_column`.
void add_row(const LocalIntegrals& source, int from, double factor, LocalIntegrals& target, int to,
             int first_column = 0) {
  target.vectors[0][to] += factor * source.vectors[0][from];
  for (int column = 0; column < source.matrix.rows(); ++column)
    target.matrix[to][first_column + column] += factor * source.matrix[from][column];
}

} // namespace

CollocationRows::CollocationRows(const forms::VariationalProblem& problem, const Space& space)
    : elements_(space.elements) {
  if (space.n_owned_cells == 0)
    return;
  std::map<double, int> cell_by_centre;
  for (int cell = 0; cell < space.n_owned_cells; ++cell) {
    const mesh::MappedPoints centre =
        mesh::mapped_quadrature(problem.coarse_mesh, space.cells[cell], gauss(1));
    cell_by_centre[centre.x[0][0]] = cell;
    is_reversed_.push_back(centre.tangent(0, 0)[0] < 0);
  }
  for (auto left = cell_by_centre.begin(); std::next(left) != cell_by_centre.end(); ++left)
    couplings_.push_back({.cell = left->second,
                          .face = {is_reversed_[left->second] ? 0 : 1},
                          .neighbour = std::next(left)->second});
  n_inner_nodes_ = count(couplings_);
  place_side_conditions(problem, space, cell_by_centre.begin()->second, cell_by_centre.rbegin()->second);
}

/// A condition takes a row of the component that it is tested with, if one is free. Then a block's rows have
/// its own units, as the scaling of the matrix expects.
void CollocationRows::place_side_conditions(const forms::VariationalProblem& problem, const Space& space,
                                            int first_cell, int last_cell) {
  struct Row {
    int block = 0;
    int cell = 0;
    int row = 0;
  };
  std::vector<Row> free_rows;
  for (int b = 0; b < count(elements_); ++b)
    for (int k = 0; k < elements_[b].block.order; ++k)
      free_rows.push_back(k == 0 ? Row{b, first_cell, row_of(first_cell, b, 0)}
                                 : Row{b, last_cell, row_of(last_cell, b, elements_[b].degree + 1 - k)});
  const std::vector<forms::PointIntegral>& conditions = problem.form.points;
  PINNCHECK_ASSERT(conditions.size() == free_rows.size(), "{} conditions for {} rows", conditions.size(),
                   free_rows.size());
  std::vector<std::optional<Row>> taken(conditions.size());
  for (const bool takes_any : {false, true})
    for (int k = 0; k < count(conditions); ++k) {
      const int component = forms::test_terms(conditions[k].integrand).at(0).component;
      const auto row = takes_any ? free_rows.begin() : std::ranges::find(free_rows, component, &Row::block);
      if (taken[k] || row == free_rows.end())
        continue;
      taken[k] = *row;
      free_rows.erase(row);
    }
  for (int k = 0; k < count(conditions); ++k) {
    const auto holder = std::ranges::find_if(
        space.cells, [&](const mesh::Subcell& cell) { return holds(cell, conditions[k].at); });
    const Row row = taken[k].value();
    couplings_.push_back(
        {.cell = row.cell, .face = {}, .neighbour = static_cast<int>(holder - space.cells.begin())});
    condition_rows_.push_back(row.row);
  }
}

int CollocationRows::row_of(int cell, int block, int node) const {
  const BlockElement& element = elements_[block];
  return element.first_dof + (is_reversed_[cell] ? element.degree - node : node);
}

// A Legendre polynomial is the sum of the shape functions, times its values at their nodes.
LocalIntegrals CollocationRows::moments(int cell, const LocalIntegrals& galerkin) const {
  LocalIntegrals rows{.vectors = Table(galerkin.vectors.rows(), galerkin.vectors.points()),
                      .matrix = Table(galerkin.matrix.rows(), galerkin.matrix.points())};
  for (int b = 0; b < count(elements_); ++b) {
    const BlockElement& element = elements_[b];
    for (int i = 0; i < element.n_dofs; ++i) {
      const int from = element.first_dof + i;
      if (element.block.order == 0) {
        add_row(galerkin, from, 1, rows, from);
        continue;
      }
      const int degree = element.degree - element.block.order;
      const std::vector<double> weights = legendre(degree, 0, element.nodes[i]);
      for (int k = 0; k <= degree; ++k)
        add_row(galerkin, from, weights[k], rows, row_of(cell, b, 1 + k));
    }
  }
  return rows;
}

void CollocationRows::set_continuity(int node, const LocalValues& left, const LocalValues& right,
                                     LocalIntegrals& pair) const {
  const int n_dofs = pair.vectors.points() / 2;
  for (int b = 0; b < count(elements_); ++b) {
    const BlockElement& element = elements_[b];
    for (int order = 1; order < element.block.order; ++order) {
      const int row = row_of(couplings_[node].cell, b, element.degree + 1 - order);
      // It gives the jump the unit of the moments, for a leading coefficient of 1.
      const double weight = std::pow(left.shapes.points.longest_edge, order + 1 - element.block.order);
      pair.vectors[0][row] = weight * (left.state.row(b, order)[0] - right.state.row(b, order)[0]);
      if (pair.matrix.rows() == 0)
        continue;
      for (int i = 0; i < element.n_dofs; ++i) {
        pair.matrix[row][element.first_dof + i] = weight * left.shapes.blocks[b].row(i, 0, order)[0];
        pair.matrix[row][n_dofs + element.first_dof + i] =
            -weight * right.shapes.blocks[b].row(i, 0, order)[0];
      }
    }
  }
}

// The shape functions of the tested component add up to 1, and no other has a row.
void CollocationRows::set_side_condition(int k, const LocalIntegrals& at_point, LocalIntegrals& pair) const {
  const int n_dofs = at_point.vectors.points();
  for (int from = 0; from < n_dofs; ++from)
    add_row(at_point, from, 1, pair, condition_rows_[k], n_dofs);
}

} // namespace pinncheck::fem
