#include "linear_algebra/vector.h"

#include "support/assertions.h"
#include "support/parallel.h"

#include <deal.II/lac/la_parallel_vector.h>

#include <numeric>

namespace pinncheck::linear_algebra {
namespace {

static_assert(std::is_same_v<GlobalIndex, dealii::types::global_dof_index>);

void assert_same_size(const DofVector& a, const DofVector& b) {
  PINNCHECK_ASSERT(a.values().size() == b.values().size(), "vectors with {} and {} entries on this rank",
                   a.values().size(), b.values().size());
}

} // namespace

DofVector::DofVector() : storage_(std::make_unique<DealVector>()) {}

DofVector::DofVector(int locally_owned_size) : DofVector() {
  constexpr GlobalIndex n_ghosts = 0;
  storage_->reinit(static_cast<GlobalIndex>(locally_owned_size), n_ghosts, MPI_COMM_WORLD);
}

DofVector::DofVector(const DofVector& other) : storage_(std::make_unique<DealVector>(*other.storage_)) {}
DofVector::DofVector(DofVector&& other) noexcept = default;
DofVector::~DofVector() = default;

DofVector& DofVector::operator=(DofVector other) noexcept {
  storage_.swap(other.storage_);
  return *this;
}

DofVector DofVector::zero_like() const {
  DofVector zero;
  zero.storage_->reinit(*storage_);
  return zero;
}

std::span<double> DofVector::values() {
  return {storage_->begin(), storage_->end()};
}

std::span<const double> DofVector::values() const {
  return {storage_->begin(), storage_->end()};
}

double DofVector::entry(GlobalIndex index) const {
  return parallel::sum(storage_->in_local_range(index) ? deal_ii()(index) : 0);
}

DofVector& DofVector::operator+=(const DofVector& other) {
  assert_same_size(*this, other);
  *storage_ += *other.storage_;
  return *this;
}

DofVector& DofVector::operator-=(const DofVector& other) {
  assert_same_size(*this, other);
  *storage_ -= *other.storage_;
  return *this;
}

DofVector& DofVector::operator*=(double factor) {
  // deal.II's checked library aborts on a factor that is not finite. Our solvers test their results for that.
  for (double& value : values())
    value *= factor;
  return *this;
}

DofVector operator+(DofVector a, const DofVector& b) {
  a += b;
  return a;
}

DofVector operator-(DofVector a, const DofVector& b) {
  a -= b;
  return a;
}

DofVector operator-(DofVector a) {
  return -1.0 * std::move(a);
}

DofVector operator*(double factor, DofVector a) {
  a *= factor;
  return a;
}

DofVector entrywise_product(DofVector a, const DofVector& b) {
  assert_same_size(a, b);
  a.deal_ii().scale(b.deal_ii());
  return a;
}

DofVector entrywise_quotient(DofVector a, const DofVector& b) {
  assert_same_size(a, b);
  std::ranges::transform(a.values(), b.values(), a.values().begin(), std::divides());
  return a;
}

double inner_product(const DofVector& a, const DofVector& b) {
  assert_same_size(a, b);
  return parallel::sum(std::inner_product(a.deal_ii().begin(), a.deal_ii().end(), b.deal_ii().begin(), 0.0));
}

double l2_norm(const DofVector& a) {
  return std::sqrt(inner_product(a, a));
}

} // namespace pinncheck::linear_algebra
