#pragma once

#include "fem/space.h"
#include "support/parallel.h"

#include <numeric>

namespace pinncheck {

/// a + scale * b
inline Coefficients plus(Coefficients a, double scale, const Coefficients& b) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] += scale * b[i];
  return a;
}

inline Coefficients scaled(double scale, const Coefficients& a) {
  return plus(Coefficients(a.size()), scale, a);
}

/// Entry by entry.
inline Coefficients multiplied(Coefficients a, const Coefficients& factors) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] *= factors[i];
  return a;
}

/// Entry by entry.
inline Coefficients divided(Coefficients a, const Coefficients& divisors) {
  for (std::size_t i = 0; i < a.size(); ++i)
    a[i] /= divisors[i];
  return a;
}

/// Collective.
inline double inner_product(const Coefficients& a, const Coefficients& b) {
  return parallel::sum(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
}

/// Collective.
inline double euclidean_norm(const Coefficients& a) {
  return std::sqrt(inner_product(a, a));
}

} // namespace pinncheck
