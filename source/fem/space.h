#pragma once

#include "forms/divergence_form.h"
#include "mesh/subcell.h"

#include <functional>

namespace pinncheck::fem {

/// The number of an unknown, over all ranks.
using Dof = unsigned;

/// The entries of a vector of unknowns that this rank owns.
using DofVector = std::vector<double>;

/// dof = constant + the sum of weight * other dof
struct Constraint {
  Dof dof = 0;
  std::vector<std::pair<Dof, double>> terms = {};
  double constant = 0;
};

/// The finite element of one block.
struct BlockElement {
  forms::Block block;
  int degree = 1;
  /// Where its unknowns stand among those of a leaf.
  int offset = 0;
  int size = 0;
  /// Of a Lagrange element: its nodes along one axis. Its unknowns run over their tensor grid.
  std::vector<double> nodes = {};
  /// Function i * block.size + a is component a of shape function i on the unit box. Edge elements map
  /// covariantly.
  Polynomial basis = {};
  /// If set, the basis differs from leaf to leaf.
  std::function<Polynomial(int leaf)> basis_of = {};
};

/// A finite element space on a forest, as far as this rank sees it.
struct Space {
  std::vector<mesh::Subcell> active_cells;
  std::vector<BlockElement> elements = {};
  /// For each leaf, block by block.
  std::vector<std::vector<Dof>> dofs = {};
  Dof n_dofs = 0;
  Dof first_owned = 0;
  int n_locally_owned_dofs = 0;
  /// In rising order: the unknowns of this rank's leaves and of their neighbours.
  std::vector<Dof> locally_relevant_dofs = {};
  /// What keeps the functions conforming at hanging nodes.
  std::vector<Constraint> hanging_node_constraints = {};

  [[nodiscard]] int dofs_per_cell() const { return elements.back().offset + elements.back().size; }
  [[nodiscard]] bool owns(Dof dof) const {
    return dof >= first_owned && dof - first_owned < static_cast<Dof>(n_locally_owned_dofs);
  }
};

} // namespace pinncheck::fem
