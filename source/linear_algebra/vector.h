#pragma once

// The distributed vector that all solvers work on.

#include <memory>
#include <span>

// Declared, not included: a file that includes a header of deal.II takes ten times as long to compile.
namespace dealii::MemorySpace {
struct Host;
}
namespace dealii::LinearAlgebra::distributed {
template <class Number, class MemorySpace>
class Vector;
}

namespace pinncheck::linear_algebra {

/// The number of an entry or of a row, over all ranks.
using GlobalIndex = unsigned;

using DealVector = dealii::LinearAlgebra::distributed::Vector<double, dealii::MemorySpace::Host>;

/// A vector of which each rank owns a contiguous range of entries. It owns a deal.II vector, and copies as a
/// value does. The operands of an operation must be distributed alike. Only what is marked collective
/// communicates.
class DofVector {
public:
  /// A vector with no entries.
  DofVector();
  /// Collective. Zeros, of which this rank owns `locally_owned_size`.
  explicit DofVector(int locally_owned_size);
  DofVector(const DofVector& other);
  DofVector(DofVector&& other) noexcept;
  DofVector& operator=(DofVector other) noexcept;
  ~DofVector();

  /// Zeros, distributed as this vector is.
  [[nodiscard]] DofVector zero_like() const;

  /// The entries that this rank owns.
  [[nodiscard]] std::span<double> values();
  [[nodiscard]] std::span<const double> values() const;
  /// Collective. One entry, on every rank.
  [[nodiscard]] double entry(GlobalIndex index) const;

  DofVector& operator+=(const DofVector& other);
  DofVector& operator-=(const DofVector& other);
  DofVector& operator*=(double factor);

  /// The storage, to be handed to deal.II. Its ghost entries must be left zero.
  [[nodiscard]] DealVector& deal_ii() { return *storage_; }
  [[nodiscard]] const DealVector& deal_ii() const { return *storage_; }

private:
  std::unique_ptr<DealVector> storage_;
};

DofVector operator+(DofVector a, const DofVector& b);
DofVector operator-(DofVector a, const DofVector& b);
DofVector operator-(DofVector a);
DofVector operator*(double factor, DofVector a);

DofVector entrywise_product(DofVector a, const DofVector& b);
DofVector entrywise_quotient(DofVector a, const DofVector& b);

/// Collective. Each rank sums in the order of its entries, so the number of threads changes no digit.
double inner_product(const DofVector& a, const DofVector& b);
/// Collective.
double l2_norm(const DofVector& a);

} // namespace pinncheck::linear_algebra
