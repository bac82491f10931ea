#pragma once

// A finite element space as plain data: what deal.II knows of it, in a form that needs none of its headers.

#include "forms/divergence_form.h"
#include "linear_algebra/vector.h"
#include "mesh/subcell.h"

#include <functional>

namespace dealii {
template <class Number>
class AffineConstraints;
}

namespace pinncheck::fem {

/// The number of a degree of freedom, over all ranks.
using Dof = linear_algebra::GlobalIndex;

/// Vectors here have one entry for each DoF.
using linear_algebra::DofVector;

/// Which DoFs a matrix couples: those of each cell, or also those of each two cells that share a face.
enum class Coupling { cells, cells_and_faces };

/// The finite element of one block.
struct BlockElement {
  forms::Block block;
  /// The highest power of one variable in a shape function.
  int degree = 1;
  /// Its DoFs are [first_dof, first_dof + n_dofs) among those of a cell.
  int first_dof = 0;
  int n_dofs = 0;
  /// For a Lagrange element: its Gauss-Lobatto nodes on [0, 1]. Its DoFs run over their tensor grid, the
  /// first axis fastest.
  std::vector<double> nodes = {};
  /// On the unit cell. Function i * block.size + a is component a of shape function i.
  Polynomial basis = {};
  /// If set, the basis differs from cell to cell, and this gives it in place of `basis`.
  std::function<Polynomial(int cell)> basis_on_cell = {};
};

/// The face between two cells of a Space.
struct InteriorFace {
  /// It is locally owned, and no larger than its neighbour. So its face is the whole of what they share.
  int cell = 0;
  mesh::LocalFace face;
  int neighbour = 0;
};

/// A finite element space on a triangulation, as far as this rank sees it.
struct Space {
  /// The active cells: first the `n_owned_cells` of this rank, and then, for `Coupling::cells_and_faces`, the
  /// ghost cells of other ranks around them. A cell is named by its index here.
  std::vector<mesh::Subcell> cells;
  int n_owned_cells = 0;
  Coupling coupling = Coupling::cells;
  /// For `Coupling::cells_and_faces`: this rank's part of the faces between two cells.
  std::vector<InteriorFace> interior_faces = {};
  /// One for each block.
  std::vector<BlockElement> elements = {};

  /// For each cell, its DoFs block by block.
  std::vector<std::vector<Dof>> cell_dofs = {};
  Dof n_dofs = 0;
  /// This rank owns a contiguous range of DoFs, which starts here.
  Dof first_owned_dof = 0;
  /// For each DoF of that range, the index of its block.
  std::vector<int> block_of_owned_dof = {};

  /// The constraints of the locally relevant DoFs. Triangulation enters those of the hanging nodes, and the
  /// Assembler that takes over the space completes and closes them.
  std::shared_ptr<dealii::AffineConstraints<double>> constraints = {};

  [[nodiscard]] int dofs_per_cell() const { return elements.back().first_dof + elements.back().n_dofs; }
  [[nodiscard]] int n_owned_dofs() const { return static_cast<int>(block_of_owned_dof.size()); }
  [[nodiscard]] std::vector<mesh::Subcell> owned_cells() const {
    return {cells.begin(), cells.begin() + n_owned_cells};
  }
};

} // namespace pinncheck::fem
