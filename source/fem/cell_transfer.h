#pragma once

#include "fem/discretization.h"

#include <memory>

// The way between DoF vectors and the cells, for code that takes it in every iteration.
namespace pinncheck::fem {

class CellMap;

/// Each row of a table is one vector. That of DoFs has this rank's entries, and that of cells has the DoFs of
/// one locally owned cell after the other. All methods are collective.
class CellTransfer {
public:
  explicit CellTransfer(const Discretization& discretization);
  ~CellTransfer();

  /// C x, where C are the homogeneous constraints. The entries of x at constrained DoFs are not read.
  [[nodiscard]] Table to_cells(const Table& dof_vectors);
  /// The transpose: it sums the cells' integrals, and condenses them.
  [[nodiscard]] Table from_cells(const Table& cell_vectors);

private:
  int n_cells_;
  int dofs_per_cell_;
  DofVector buffer_;
  std::unique_ptr<CellMap> map_;
};

} // namespace pinncheck::fem
