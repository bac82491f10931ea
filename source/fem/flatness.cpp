#include "fem/flatness.h"

#include "mesh/sample.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {

double flat_share(const Domain& domain, const std::vector<Patch>& leaves) {
  // A mesher's worst ordinary cells stay below this ratio of length to thickness.
  constexpr double flat_aspect = 50;
  double flat = 0;
  for (const Patch& leaf : leaves) {
    const Sample centre = sample(domain, leaf, gauss(1));
    double steepest = 0;
    for (int row = 0; row < centre.inverse.rows(); ++row)
      steepest = std::max(steepest, std::abs(centre.inverse[row][0]) / leaf.size);
    if (steepest * centre.longest_edge > flat_aspect)
      ++flat;
  }
  return parallel::sum(flat) / parallel::sum(count(leaves));
}

} // namespace pinncheck
