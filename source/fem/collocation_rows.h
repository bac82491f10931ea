#pragma once

// The equations of a collocated problem on an interval, in the rows of a space of Lagrange elements.
//
// A component of order m and degree p has p N + 1 DoFs on N cells. They are fixed by
//   - the moments of its equation against the polynomials of degree p - m, on each cell;
//   - the continuity of its first m - 1 derivatives, at each inner node;
//   - m side conditions, which may stand anywhere.
// With constant coefficients, that is collocation at Gauss points. Its error is of the best possible order,
// and it is stable whenever the problem is, since it needs no energy estimate.
//
// Each cell takes the rows of its nodes but the leftmost: first for its moments, then for the continuity at
// its right end. That leaves the first row of the first cell and m - 1 rows of the last to the side
// conditions. A component of order zero keeps Galerkin's rows.

#include "fem/integrand.h"
#include "fem/interior_faces.h"
#include "forms/variational_problem.h"

namespace pinncheck::fem {

/// On all but one rank, the space has no cells.
class CollocationRows {
public:
  /// `space` need not list its interior faces yet.
  CollocationRows(const forms::VariationalProblem& problem, const Space& space);

  /// What the space must list as its interior faces. First come the inner nodes, from the left cell to the
  /// right one. Then each side condition couples the cell of its row with that of its point.
  [[nodiscard]] const std::vector<InteriorFace>& couplings() const { return couplings_; }
  [[nodiscard]] int n_inner_nodes() const { return n_inner_nodes_; }

  /// From the integrals of the strong equations against a cell's shape functions.
  [[nodiscard]] LocalIntegrals moments(int cell, const LocalIntegrals& galerkin) const;
  /// Fills the rows of inner node `node` in `pair`, which is for the DoFs of both cells.
  void set_continuity(int node, const LocalValues& left, const LocalValues& right,
                      LocalIntegrals& pair) const;
  /// The same for side condition k, from its point integral.
  void set_side_condition(int k, const LocalIntegrals& at_point, LocalIntegrals& pair) const;

private:
  /// Among a cell's DoFs: that of a block's node, counted from the left.
  [[nodiscard]] int row_of(int cell, int block, int node) const;
  void place_side_conditions(const forms::VariationalProblem& problem, const Space& space, int first_cell,
                             int last_cell);

  std::vector<BlockElement> elements_;
  /// For each cell: whether its unit coordinate runs to the left.
  std::vector<bool> is_reversed_;
  std::vector<InteriorFace> couplings_;
  int n_inner_nodes_ = 0;
  /// For each side condition: its row among the DoFs of its coupling's first cell.
  std::vector<int> condition_rows_;
};

} // namespace pinncheck::fem
