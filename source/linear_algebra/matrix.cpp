#include "linear_algebra/matrix.h"

#include "linear_algebra/epetra_view.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <Epetra_RowMatrixTransposer.h>

#include <algorithm>
#include <cmath>

namespace pinncheck::linear_algebra {
namespace {

enum class Transpose { no, yes };

DofVector multiply(const Epetra_CrsMatrix& matrix, Transpose transpose, const DofVector& x) {
  DofVector product = x.zero_like();
  Epetra_Vector product_view = epetra_view(matrix, product.values());
  matrix.Multiply(transpose == Transpose::yes, epetra_view(matrix, x.values()), product_view);
  return product;
}

} // namespace

Matrix::Matrix(std::shared_ptr<Epetra_CrsMatrix> entries, Symmetry symmetry, DofVector row_scales,
               DofVector column_scales)
    : entries_(std::move(entries)), symmetry_(symmetry), row_scales_(std::move(row_scales)),
      column_scales_(std::move(column_scales)) {
  const int n_rows = entries_->NumMyRows();
  PINNCHECK_ASSERT(count(row_scales_.values()) == n_rows && count(column_scales_.values()) == n_rows,
                   "each of {} rows and columns needs a scale", n_rows);
  entries_->LeftScale(epetra_view(*entries_, row_scales_.values()));
  entries_->RightScale(epetra_view(*entries_, column_scales_.values()));
}

long long Matrix::n_stored_entries() const {
  return entries_->NumGlobalNonzeros64();
}

DofVector Matrix::operator*(const DofVector& x) const {
  return entrywise_quotient(multiply(*entries_, Transpose::no, entrywise_quotient(x, column_scales_)),
                            row_scales_);
}

DofVector Matrix::transpose_times(const DofVector& x) const {
  return entrywise_quotient(multiply(*entries_, Transpose::yes, entrywise_quotient(x, row_scales_)),
                            column_scales_);
}

DofVector Matrix::diagonal() const {
  DofVector scaled = row_scales_.zero_like();
  Epetra_Vector view = epetra_view(*entries_, scaled.values());
  entries_->ExtractDiagonalCopy(view);
  return entrywise_quotient(entrywise_quotient(std::move(scaled), row_scales_), column_scales_);
}

std::vector<MatrixEntry> Matrix::local_entries() const {
  const std::span<const double> owned_scales = column_scales_.values();
  const std::vector<double> column_scales =
      parallel::gather(std::vector(owned_scales.begin(), owned_scales.end()));
  std::vector<MatrixEntry> entries;
  entries.reserve(entries_->NumMyNonzeros());
  for (int row = 0; row < entries_->NumMyRows(); ++row) {
    int n_entries = 0;
    double* values = nullptr;
    int* columns = nullptr;
    entries_->ExtractMyRowView(row, n_entries, values, columns);
    for (int k = 0; k < n_entries; ++k) {
      const auto column = static_cast<GlobalIndex>(entries_->GCID(columns[k]));
      entries.push_back({static_cast<GlobalIndex>(entries_->GRID(row)), column,
                         values[k] / row_scales_.values()[row] / column_scales[column]});
    }
    std::ranges::sort(entries.end() - n_entries, entries.end(), {}, &MatrixEntry::column);
  }
  return entries;
}

Matrix Matrix::transposed() const {
  constexpr bool contiguous_storage = true;
  Epetra_CrsMatrix* entries = nullptr;
  Epetra_Map rows = entries_->RowMap();
  Epetra_RowMatrixTransposer(entries_.get()).CreateTranspose(contiguous_storage, entries, &rows);
  Matrix transpose = *this;
  transpose.entries_.reset(entries);
  std::swap(transpose.row_scales_, transpose.column_scales_);
  return transpose;
}

void Matrix::add_spring(GlobalIndex row) {
  const int index = static_cast<int>(row);
  if (!entries_->MyGRID(index))
    return;
  int n_entries = 0;
  double* values = nullptr;
  entries_->ExtractMyRowView(entries_->LRID(index), n_entries, values);
  double stiffness = 0;
  for (const double value : std::span(values, n_entries))
    stiffness = std::max(stiffness, std::abs(value));
  entries_->SumIntoGlobalValues(index, 1, &stiffness, &index);
}

} // namespace pinncheck::linear_algebra
