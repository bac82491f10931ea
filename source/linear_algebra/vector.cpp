#include "linear_algebra/vector.h"

#include "support/assertions.h"
#include "support/parallel.h"

#include <deal.II/lac/la_parallel_vector.h>

#include <numeric>

namespace pinncheck::linear_algebra {
namespace {

static_assert(std::is_same_v<GlobalIndex, dealii::types::global_dof_index>);

void assert_same_size(const Vector& a, const Vector& b) {
  PINNCHECK_ASSERT(a.values().size() == b.values().size(), "vectors with {} and {} entries on this rank",
                   a.values().size(), b.values().size());
}

} // namespace

Vector::Vector() : storage_(std::make_unique<DealVector>()) {}

Vector::Vector(int locally_owned_size) : Vector() {
  constexpr GlobalIndex n_ghosts = 0;
  storage_->reinit(static_cast<GlobalIndex>(locally_owned_size), n_ghosts, MPI_COMM_WORLD);
}

Vector::Vector(const Vector& other) : storage_(std::make_unique<DealVector>(*other.storage_)) {}
Vector::Vector(Vector&& other) noexcept = default;
Vector::~Vector() = default;

Vector& Vector::operator=(Vector other) noexcept {
  storage_.swap(other.storage_);
  return *this;
}

Vector Vector::zero_like() const {
  Vector zero;
  zero.storage_->reinit(*storage_);
  return zero;
}

std::span<double> Vector::values() {
  return {storage_->begin(), storage_->end()};
}

std::span<const double> Vector::values() const {
  return {storage_->begin(), storage_->end()};
}

double Vector::entry(GlobalIndex index) const {
  return parallel::sum(storage_->in_local_range(index) ? deal_ii()(index) : 0);
}

Vector& Vector::operator+=(const Vector& other) {
  assert_same_size(*this, other);
  *storage_ += *other.storage_;
  return *this;
}

Vector& Vector::operator-=(const Vector& other) {
  assert_same_size(*this, other);
  *storage_ -= *other.storage_;
  return *this;
}

Vector& Vector::operator*=(double factor) {
  // deal.II's checked library aborts on a factor that is not finite. Our solvers test their results for that.
  for (double& value : values())
    value *= factor;
  return *this;
}

Vector operator+(Vector a, const Vector& b) {
  a += b;
  return a;
}

Vector operator-(Vector a, const Vector& b) {
  a -= b;
  return a;
}

Vector operator-(Vector a) {
  return -1.0 * std::move(a);
}

Vector operator*(double factor, Vector a) {
  a *= factor;
  return a;
}

Vector entrywise_product(Vector a, const Vector& b) {
  assert_same_size(a, b);
  a.deal_ii().scale(b.deal_ii());
  return a;
}

Vector entrywise_quotient(Vector a, const Vector& b) {
  assert_same_size(a, b);
  std::ranges::transform(a.values(), b.values(), a.values().begin(), std::divides());
  return a;
}

double inner_product(const Vector& a, const Vector& b) {
  assert_same_size(a, b);
  return parallel::sum(std::inner_product(a.deal_ii().begin(), a.deal_ii().end(), b.deal_ii().begin(), 0.0));
}

double l2_norm(const Vector& a) {
  return std::sqrt(inner_product(a, a));
}

} // namespace pinncheck::linear_algebra
