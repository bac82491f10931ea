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
class Vector {
public:
  /// A vector with no entries.
  Vector();
  /// Collective. Zeros, of which this rank owns `locally_owned_size`.
  explicit Vector(int locally_owned_size);
  Vector(const Vector& other);
  Vector(Vector&& other) noexcept;
  Vector& operator=(Vector other) noexcept;
  ~Vector();

  /// Zeros, distributed as this vector is.
  [[nodiscard]] Vector zero_like() const;

  /// The entries that this rank owns.
  [[nodiscard]] std::span<double> values();
  [[nodiscard]] std::span<const double> values() const;
  /// Collective. One entry, on every rank.
  [[nodiscard]] double entry(GlobalIndex index) const;

  Vector& operator+=(const Vector& other);
  Vector& operator-=(const Vector& other);
  Vector& operator*=(double factor);

  /// The storage, to be handed to deal.II. Its ghost entries must be left zero.
  [[nodiscard]] DealVector& deal_ii() { return *storage_; }
  [[nodiscard]] const DealVector& deal_ii() const { return *storage_; }

private:
  std::unique_ptr<DealVector> storage_;
};

Vector operator+(Vector a, const Vector& b);
Vector operator-(Vector a, const Vector& b);
Vector operator-(Vector a);
Vector operator*(double factor, Vector a);

Vector entrywise_product(Vector a, const Vector& b);
Vector entrywise_quotient(Vector a, const Vector& b);

/// Collective. Each rank sums in the order of its entries, so the number of threads changes no digit.
double inner_product(const Vector& a, const Vector& b);
/// Collective.
double l2_norm(const Vector& a);

} // namespace pinncheck::linear_algebra
