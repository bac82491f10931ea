#pragma once

#include "mesh/patch.h"
#include "problem/form.h"

#include <functional>

namespace pinncheck {

/// The number of an unknown, over all ranks.
using Dof = unsigned;

/// The entries of a vector of unknowns that this rank owns.
using Coefficients = std::vector<double>;

/// dof = constant + the sum of weight * other dof
struct Constraint {
  Dof dof = 0;
  std::vector<std::pair<Dof, double>> terms = {};
  double constant = 0;
};

/// The finite element of one block.
struct BlockElement {
  Block block;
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
  std::vector<Patch> leaves;
  std::vector<BlockElement> elements = {};
  /// For each leaf, block by block.
  std::vector<std::vector<Dof>> dofs = {};
  Dof size = 0;
  Dof first_owned = 0;
  int owned = 0;
  /// In rising order: the unknowns of this rank's leaves and of their neighbours.
  std::vector<Dof> relevant = {};
  /// What keeps the functions conforming at hanging nodes.
  std::vector<Constraint> ties = {};

  [[nodiscard]] int local_size() const { return elements.back().offset + elements.back().size; }
  [[nodiscard]] bool owns(Dof dof) const {
    return dof >= first_owned && dof - first_owned < static_cast<Dof>(owned);
  }
};

} // namespace pinncheck
