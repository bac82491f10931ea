#include "enclosure/definite.h"

#include "enclosure/unproven.h"
#include "support/containers.h"

#include <cholmod.h>

#include <cmath>

namespace pinncheck::enclosure {

constexpr auto no_memory = "the memory ran out in a Cholesky factorisation";

struct DefinitenessTest::Solver {
  Solver() { cholmod_start(&common); }
  ~Solver() {
    cholmod_free_factor(&factor, &common);
    cholmod_free_sparse(&matrix, &common);
    cholmod_finish(&common);
  }
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;

  cholmod_common common{};
  cholmod_sparse* matrix = nullptr;
  cholmod_factor* factor = nullptr;
  /// The scaled matrix's midpoints.
  std::vector<double> middles;
};

DefinitenessTest::DefinitenessTest(int size, const std::vector<std::pair<int, int>>& entries)
    : size_(size), places_(entries), solver_(std::make_unique<Solver>()) {
  const auto by_column = [](const auto& a, const auto& b) {
    return std::tie(a.second, a.first) < std::tie(b.second, b.first);
  };
  std::sort(places_.begin(), places_.end(), by_column);
  places_.erase(std::unique(places_.begin(), places_.end()), places_.end());
  for (const auto& entry : entries)
    place_of_.push_back(static_cast<int>(std::lower_bound(places_.begin(), places_.end(), entry, by_column) -
                                         places_.begin()));

  cholmod_common* common = &solver_->common;
  common->print = 0;
  common->supernodal = CHOLMOD_SUPERNODAL;
  common->quick_return_if_not_posdef = 1;
  solver_->matrix = cholmod_allocate_sparse(size, size, places_.size(), 1, 1, -1, CHOLMOD_REAL, common);
  if (solver_->matrix == nullptr)
    throw Unproven(no_memory);
  int* starts = static_cast<int*>(solver_->matrix->p);
  for (int k = 0; k < count(places_); ++k) {
    static_cast<int*>(solver_->matrix->i)[k] = places_[k].first;
    starts[places_[k].second + 1] = k + 1;
  }
  solver_->factor = cholmod_analyze(solver_->matrix, common);
  if (solver_->factor == nullptr)
    throw Unproven(no_memory);
}

DefinitenessTest::~DefinitenessTest() = default;

double DefinitenessTest::factorise(double shift) {
  for (int k = 0; k < count(places_); ++k)
    static_cast<double*>(solver_->matrix->x)[k] = places_[k].first == places_[k].second
                                                      ? (solver_->middles[k] - Interval(shift)).lower
                                                      : solver_->middles[k];
  const cholmod_factor& factor = *solver_->factor;
  if (cholmod_factorize(solver_->matrix, solver_->factor, &solver_->common) == 0 ||
      solver_->common.status != CHOLMOD_OK || factor.minor != factor.n)
    return HUGE_VAL;
  // The row sums of |L| |L^T|. Each supernode is a dense block of columns that share their rows.
  std::vector<double> sums(size_);
  const auto index = [](const void* array, std::size_t k) { return static_cast<const int*>(array)[k]; };
  for (std::size_t node = 0; node < factor.nsuper; ++node) {
    const int* rows = static_cast<const int*>(factor.s) + index(factor.pi, node);
    const int height = index(factor.pi, node + 1) - index(factor.pi, node);
    const double* column = static_cast<const double*>(factor.x) + index(factor.px, node);
    for (int j = 0; j < index(factor.super, node + 1) - index(factor.super, node); ++j, column += height) {
      double total = 0;
      for (int i = j; i < height; ++i)
        total += std::abs(column[i]);
      for (int i = j; i < height; ++i)
        sums[rows[i]] += std::abs(column[i]) * total;
    }
  }
  return std::all_of(sums.begin(), sums.end(), [](double x) { return std::isfinite(x); })
             ? *std::max_element(sums.begin(), sums.end())
             : HUGE_VAL;
}

bool DefinitenessTest::proves(const std::vector<Interval>& values) {
  std::vector<Interval> entries(places_.size());
  for (int k = 0; k < count(values); ++k)
    entries[place_of_[k]] = entries[place_of_[k]] + values[k];
  // Scaling rows and columns alike keeps definiteness, and lets one shift suit all rows.
  std::vector<double> scales(size_);
  for (int k = 0; k < count(places_); ++k)
    if (places_[k].first == places_[k].second)
      scales[places_[k].first] = 1 / std::sqrt(entries[k].lower);
  std::vector<Interval> radii(size_);
  solver_->middles.clear();
  for (int k = 0; k < count(places_); ++k) {
    const auto [row, column] = places_[k];
    const Interval scaled = entries[k] * scales[row] * scales[column];
    if (!scaled.is_finite())
      return false;
    solver_->middles.push_back(scaled.middle());
    radii[row] = radii[row] + scaled.radius();
    if (row != column)
      radii[column] = radii[column] + scaled.radius();
  }
  double radius = 0;
  for (const Interval& sum : radii)
    radius = std::max(radius, sum.upper);
  // Four times Higham's constant: room for any order of summation, for reciprocals, and for the sums above.
  const double gamma = 4 * (size_ + 2) * 0x1p-53;
  const double shift = 2 * (radius + 20 * gamma);
  const double needed = 2 * radius + gamma * factorise(shift);
  if (needed < shift || !std::isfinite(needed))
    return needed < shift;
  return 2 * radius + gamma * factorise(1.5 * needed) < 1.5 * needed;
}

} // namespace pinncheck::enclosure
