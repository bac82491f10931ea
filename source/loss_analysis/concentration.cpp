#include "loss_analysis/concentration.h"

#include "loss_analysis/inequalities.h"
#include "support/containers.h"

namespace pinncheck::loss_analysis {

Concentration concentrate(const loss::Loss& loss, const std::array<double, 2>& suprema,
                          const std::array<std::vector<double>, 2>& squares, double tolerance,
                          double failure) {
  Concentration result{suprema};
  std::array<double, 2> ranges{};
  std::array<double, 2> spreads{};
  for (const int t : {loss::Loss::residual, loss::Loss::boundary}) {
    const loss::LossTerm& term = loss.terms[t];
    if (term.points == 0 || term.weight == 0)
      continue;
    ranges[t] = term.weight * suprema[t] * suprema[t];
    spreads[t] = ranges[t] * ranges[t] / term.points;
    // Two terms, with two sides each.
    result.bernstein += bernstein(ranges[t], term.weight * term.weight * loss::variance_of(squares[t]),
                                  term.points, failure / 4);
  }
  result.mcdiarmid = mcdiarmid(spreads[0] + spreads[1], failure / 2);
  result.mcdiarmid_residual = mcdiarmid(spreads[0], failure / 2);
  result.published = published_mcdiarmid(spreads[0] + spreads[1], failure);
  for (int t = 0; t < 2; ++t)
    result.points_needed[t] = points_needed(ranges[t], ranges[0] + ranges[1], tolerance, failure);
  return result;
}

double mean_ceiling(const std::vector<double>& numbers, double range, double failure) {
  return loss::mean_of(numbers) +
         std::min(mcdiarmid(range * range / count(numbers), failure / 2),
                  bernstein(range, loss::variance_of(numbers), count(numbers), failure / 2));
}

} // namespace pinncheck::loss_analysis
