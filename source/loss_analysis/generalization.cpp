#include "loss_analysis/generalization.h"

#include "proof/common/attempt.h"
#include "proof/common/residual_bounds.h"
#include "proof/stationary/embedding_bound.h"
#include "support/containers.h"

namespace pinncheck::loss_analysis {
namespace {

/// The two searches on the boundary, and the search for a barrier, share the time equally.
constexpr int n_searches = 3;

/// On an interval the embedding holds too, and may be the better.
UniformBound best_that_holds(const forms::Formulation& formulation, const proof::ScalarModel& model,
                             const proof::ResidualSizes& sizes, const enclosure::Stopping& stopping) {
  Expected<UniformBound> best =
      proof::attempt([&] { return proof::bound_by_residuals(formulation, model, sizes, stopping); });
  if (proof::is_linear_on_an_interval(formulation)) {
    const Expected<UniformBound> by_embedding =
        proof::attempt([&] { return proof::bound_by_embedding(formulation, sizes); });
    if (!best || (by_embedding && by_embedding->value() < best->value()))
      best = by_embedding;
  }
  if (!best)
    throw enclosure::Unproven(best.reason());
  return *best;
}

} // namespace

UniformBound uniform_bound(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                           double supremum, double mean_square, const enclosure::Stopping& stopping) {
  const proof::ScalarModel model = proof::scalar_model(formulation);
  proof::check_no_interface(formulation, ansatz);
  const double volume = enclosure::volume_of(formulation.coarse_mesh()).upper;
  const proof::ResidualSizes sizes{
      .supremum = supremum,
      .l2 = rounded_up(std::sqrt(volume * mean_square)),
      .dirichlet = proof::enclose_dirichlet_residual(formulation, ansatz, stopping.part(n_searches)).upper,
      .natural = proof::enclose_natural_residual(formulation, ansatz, stopping.part(n_searches - 1)).upper};
  if (!std::isfinite(sizes.l2 + sizes.dirichlet + sizes.natural))
    throw enclosure::Unproven("a residual has no proven supremum");
  UniformBound bound = best_that_holds(formulation, model, sizes, stopping);
  append(bound.constants, {{"sup|m|", sizes.dirichlet}, {"|r|_2", sizes.l2}, {"sup|r|", sizes.supremum}});
  return bound;
}

} // namespace pinncheck::loss_analysis
