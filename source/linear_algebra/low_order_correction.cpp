#include "linear_algebra/low_order_correction.h"

#include "linear_algebra/epetra_view.h"
#include "support/containers.h"

#include <Epetra_Import.h>
#include <Epetra_IntVector.h>
#include <Ifpack_PointRelaxation.h>
#include <Teuchos_ParameterList.hpp>

#include <vector>

namespace pinncheck::linear_algebra {
namespace {

std::vector<int> nonzero_positions(const DofVector& vector) {
  std::vector<int> positions;
  for (int row = 0; row < count(vector.values()); ++row)
    if (vector.values()[row] != 0)
      positions.push_back(row);
  return positions;
}

/// Collective. The submatrix of these rows of each rank, and of the same columns.
std::unique_ptr<Epetra_CrsMatrix> submatrix(const Epetra_CrsMatrix& matrix, const std::vector<int>& rows) {
  constexpr int left_out = -1;
  const Epetra_Map map(/*NumGlobalElements=*/-1, count(rows), /*IndexBase=*/0, matrix.Comm());
  Epetra_IntVector new_rows(matrix.RowMap());
  new_rows.PutValue(left_out);
  for (int k = 0; k < count(rows); ++k)
    new_rows[rows[k]] = map.GID(k);
  Epetra_IntVector new_columns(matrix.ColMap());
  new_columns.Import(new_rows, Epetra_Import(matrix.ColMap(), matrix.RowMap()), Insert);

  auto part = std::make_unique<Epetra_CrsMatrix>(Copy, map, 0);
  for (const int row : rows) {
    int n_entries = 0;
    double* all_values = nullptr;
    int* all_columns = nullptr;
    matrix.ExtractMyRowView(row, n_entries, all_values, all_columns);
    std::vector<int> columns;
    std::vector<double> values;
    for (int k = 0; k < n_entries; ++k)
      if (new_columns[all_columns[k]] != left_out) {
        columns.push_back(new_columns[all_columns[k]]);
        values.push_back(all_values[k]);
      }
    part->InsertGlobalValues(new_rows[row], count(columns), values.data(), columns.data());
  }
  part->FillComplete();
  return part;
}

} // namespace

LowOrderCorrection::LowOrderCorrection(const Matrix& matrix, const DofVector& is_low_order)
    : matrix_(matrix.equilibrated()), low_order_rows_(nonzero_positions(is_low_order)),
      low_order_matrix_(submatrix(matrix_, low_order_rows_)), low_order_right_side_(count(low_order_rows_)),
      factorization_(*low_order_matrix_), smoother_(std::make_unique<Ifpack_PointRelaxation>(&matrix_)) {
  Teuchos::ParameterList parameters;
  parameters.set("relaxation: type", "symmetric Gauss-Seidel");
  smoother_->SetParameters(parameters);
  smoother_->Initialize();
  smoother_->Compute();
}

LowOrderCorrection::~LowOrderCorrection() = default;

DofVector LowOrderCorrection::apply(const DofVector& right_side) {
  DofVector result = right_side.zero_like();
  Epetra_Vector view = epetra_view(matrix_, result.values());
  smoother_->ApplyInverse(epetra_view(matrix_, right_side.values()), view);

  for (int k = 0; k < count(low_order_rows_); ++k)
    low_order_right_side_.values()[k] = right_side.values()[low_order_rows_[k]];
  const DofVector correction = factorization_.solve(low_order_right_side_);
  for (int k = 0; k < count(low_order_rows_); ++k)
    result.values()[low_order_rows_[k]] += correction.values()[k];
  return result;
}

} // namespace pinncheck::linear_algebra
