#pragma once

#include "fem/space.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck::fem {

/// a + scale * b
inline DofVector plus(DofVector a, double scale, const DofVector& b) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] += scale * b[i];
  return a;
}

inline DofVector scaled(double scale, const DofVector& a) {
  return plus(DofVector(a.size()), scale, a);
}

/// Entry by entry.
inline DofVector multiplied(DofVector a, const DofVector& factors) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] *= factors[i];
  return a;
}

/// Entry by entry.
inline DofVector divided(DofVector a, const DofVector& divisors) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] /= divisors[i];
  return a;
}

/// Collective.
inline double inner_product(const DofVector& a, const DofVector& b) {
  return parallel::sum(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
}

/// Collective.
inline double euclidean_norm(const DofVector& a) {
  return std::sqrt(inner_product(a, a));
}

} // namespace pinncheck::fem
