#include "fem/cell_transfer.h"

#include "fem/cell_map.h"
#include "support/containers.h"

#include <algorithm>

namespace pinncheck::fem {

CellTransfer::CellTransfer(const Discretization& discretization)
    : n_cells_(discretization.space().n_owned_cells), dofs_per_cell_(discretization.space().dofs_per_cell()),
      buffer_(discretization.zero()), map_(std::make_unique<CellMap>(discretization)) {}

CellTransfer::~CellTransfer() = default;

Table CellTransfer::to_cells(const Table& dof_vectors) {
  Table cell_vectors(dof_vectors.rows(), n_cells_ * dofs_per_cell_);
  for (int row = 0; row < dof_vectors.rows(); ++row) {
    std::copy_n(dof_vectors[row], dof_vectors.points(), buffer_.values().begin());
    map_->load(buffer_.deal_ii());
    for (int cell = 0; cell < n_cells_; ++cell)
      std::copy_n(map_->read(cell), dofs_per_cell_, cell_vectors[row] + cell * dofs_per_cell_);
  }
  return cell_vectors;
}

Table CellTransfer::from_cells(const Table& cell_vectors) {
  Table dof_vectors(cell_vectors.rows(), count(buffer_.values()));
  for (int row = 0; row < cell_vectors.rows(); ++row) {
    map_->add_up(buffer_.deal_ii(), cell_vectors[row]);
    std::ranges::copy(buffer_.values(), dof_vectors[row]);
  }
  return dof_vectors;
}

} // namespace pinncheck::fem
