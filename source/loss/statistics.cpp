#include "loss/statistics.h"

#include <boost/math/statistics/univariate_statistics.hpp>

namespace pinncheck::loss {

double mean_of(const std::vector<double>& numbers) {
  return numbers.empty() ? 0 : boost::math::statistics::mean(numbers);
}

double variance_of(const std::vector<double>& numbers) {
  return numbers.size() < 2 ? 0 : boost::math::statistics::sample_variance(numbers);
}

} // namespace pinncheck::loss
