#pragma once

#include <vector>

/// Sample statistics that accept the empty sample of a term with no points.
namespace pinncheck::loss {

/// Zero if there are no numbers.
double mean_of(const std::vector<double>& numbers);

/// The unbiased sample variance. Zero if there are fewer than two numbers.
double variance_of(const std::vector<double>& numbers);

} // namespace pinncheck::loss
