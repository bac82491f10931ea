#include "loss_analysis/concentration.h"

#include "loss/statistics.h"
#include "loss_analysis/inequalities.h"
#include "support/containers.h"

namespace pinncheck::loss_analysis {

Concentration concentration_bounds(const loss::Loss& loss, const loss::ByTerm<double>& suprema,
                                   const loss::ByTerm<std::vector<double>>& squares, double tolerance,
                                   double failure) {
  // By the union bound, the probability of failure is split between the two tails. Bernstein's bound is for
  // one mean, so it is split between the sampled terms too.
  const double failure_per_tail = failure / 2;
  const auto n_sampled = std::ranges::count_if(loss.terms, &loss::LossTerm::is_sampled);
  const double failure_per_term = failure_per_tail / static_cast<double>(n_sampled);

  Concentration result{.suprema = suprema};
  // a_t, their sum, and W, as in inequalities.h.
  loss::ByTerm<double> ranges;
  double total_range = 0;
  double w = 0;
  for (const loss::LossTerm& term : loss.terms) {
    if (!term.is_sampled())
      continue;
    double& range = ranges[term.kind];
    if (!term.contributes())
      continue;
    const std::vector<double>& values = squares.at(term.kind);
    PINNCHECK_ASSERT(count(values) == term.points, "{} values for {} points", values.size(), term.points);
    range = term.weight * suprema.at(term.kind) * suprema.at(term.kind);
    total_range += range;
    const double w_of_term = range * range / term.points;
    w += w_of_term;
    if (term.kind == loss::TermKind::residual)
      result.mcdiarmid_residual = mcdiarmid(w_of_term, failure_per_tail);
    const double variance = term.weight * term.weight * loss::variance_of(values);
    result.bernstein += bernstein(range, variance, term.points, failure_per_term);
  }
  result.mcdiarmid = mcdiarmid(w, failure_per_tail);
  result.mcdiarmid_as_published = published_mcdiarmid(w, failure);
  for (const auto& [kind, range] : ranges)
    result.points_needed[kind] = points_needed(range, total_range, tolerance, failure);
  return result;
}

double expectation_bound(const std::vector<double>& values, double range, double failure) {
  PINNCHECK_ASSERT(count(values) >= 2, "{} values have no sample variance", values.size());
  // The smaller bound is chosen after the values are seen, so both must hold, and each gets half.
  const double by_mcdiarmid = mcdiarmid(range * range / count(values), failure / 2);
  const double by_bernstein = bernstein(range, loss::variance_of(values), count(values), failure / 2);
  return loss::mean_of(values) + std::min(by_mcdiarmid, by_bernstein);
}

} // namespace pinncheck::loss_analysis
