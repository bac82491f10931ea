#include "api/error_tracker.h"

#include "api/inputs.h"
#include "enclosure/continuity.h"
#include "support/containers.h"

namespace pinncheck::api {
namespace {

/// Another architecture may jump where this one does not, and so have other norms.
bool differ_in_weights_only(const network::Network& first, const network::Network& second) {
  const auto structure = [](const network::Step& step) {
    return std::tie(step.kind, step.width, step.sources, step.function);
  };
  if (first.graph->external || second.graph->external)
    return first.graph->external && second.graph->external && first.source == second.source;
  return std::ranges::equal(first.graph->steps, second.graph->steps, {}, structure, structure);
}

/// Pairs of one figure in two lists of errors that have the same figures.
std::vector<std::pair<NormError, NormError>> paired_figures(const std::vector<FieldErrors>& first,
                                                            const std::vector<FieldErrors>& second) {
  std::vector<std::pair<NormError, NormError>> pairs;
  for (int field = 0; field < count(first); ++field)
    for (const auto norms : {&FieldErrors::norms, &FieldErrors::broken_norms})
      for (const auto& [norm, error] : first[field].*norms)
        if (error)
          pairs.emplace_back(*error, *(second[field].*norms).at(norm));
  return pairs;
}

/// Whether a sample gives the errors that it was drawn for.
bool agrees(const reference::SampledFigures& sampled, const std::vector<FieldErrors>& measured) {
  return std::ranges::all_of(paired_figures(sampled.errors, measured), [](const auto& pair) {
    return std::abs(pair.first.value - pair.second.value) <= pair.first.uncertainty;
  });
}

/// Whether the errors have moved away from the points, or have fallen so far that the reference or the points
/// may be too coarse. Each fall is by a fixed factor, so a training has few of them.
bool is_outdated(const reference::SampledFigures& now, const reference::SampledFigures& at_first,
                 const std::vector<FieldErrors>& measured) {
  // Below this a new draw would gain little, and cost a hundred calls.
  constexpr double max_scatter = 0.03;
  // The first holds if the uncertainty of the full measurement has passed the promised 1%. It stays below 2%.
  constexpr double fall_for_reference = 2;
  constexpr double fall_for_points = 5;
  if (now.scatter > std::max(max_scatter, 2 * at_first.scatter))
    return true;
  return std::ranges::any_of(paired_figures(now.errors, measured), [](const auto& pair) {
    const auto& [latest, earlier] = pair;
    const bool needs_finer_reference =
        earlier.uncertainty > reference::promised_uncertainty(Norm::l2) * latest.value;
    return earlier.value > (needs_finer_reference ? fall_for_reference : fall_for_points) * latest.value;
  });
}

/// Two parts of a network that start equal may part later.
bool has_new_jump(const reference::AnyVerifier& verifier, const problem::Ansatz& ansatz,
                  const std::map<int, Point>& known) {
  const bool all_jump = known.size() == verifier.formulation().fields().size();
  // For an external network, the search would cost several times the sample.
  if (all_jump || ansatz.graph->external || enclosure::is_continuous(ansatz))
    return false;
  return reference::find_jumps(verifier.formulation(), verifier.seminorms(), ansatz, 0).size() > known.size();
}

bool are_met(const std::vector<reference::Requirement>& limits, const Verification& verification) {
  const bool ends_early = verification.history && verification.history->cut_short;
  return std::ranges::all_of(
      reference::check_requirements(limits, verification.errors, ends_early, verification.functionals,
                                    verification.own_norms),
      [](const reference::RequirementCheck& check) { return check.ruling == reference::Ruling::met; });
}

/// What a sample gives.
Verification of_fields(Verification verification) {
  std::erase_if(verification.errors, [](const FieldErrors& quantity) { return !quantity.is_field; });
  verification.functionals.clear();
  verification.own_norms.clear();
  verification.history.reset();
  return verification;
}

} // namespace

ErrorTracker::ErrorTracker(std::shared_ptr<Reference> reference, std::vector<Norm> norms)
    : reference_(std::move(reference)), norms_(std::move(norms)) {}

void ErrorTracker::draw_sample(const Network& network, const Verification& verification) {
  const reference::AnyVerifier& verifier = reference_->data().verifier;
  const reference::Approximation approximation = reference_->data().approximation_of(network);
  const reference::ErrorLayout layout =
      verifier.visit([&](const auto& one) { return one.layout_of(approximation, norms_); });
  if (layout.partitions.empty())
    return;
  Kept kept{network, verification, approximation.jumps, {verifier, layout, verification.errors}};
  kept.figures = kept.sample(approximation.original);
  if (std::isfinite(kept.figures.scatter) && agrees(kept.figures, verification.errors))
    kept_.emplace(std::move(kept));
}

std::optional<ErrorTracker::Tracked> ErrorTracker::from_sample(const Network& network) const {
  if (!kept_ || !differ_in_weights_only(kept_->network.data().network, network.data().network))
    return std::nullopt;
  const reference::AnyVerifier& verifier = reference_->data().verifier;
  const problem::Ansatz ansatz =
      problem::network_ansatz(verifier.formulation().problem, network.data().network);
  reference::SampledFigures figures = kept_->sample(ansatz);
  if (is_outdated(figures, kept_->figures, kept_->verification.errors) ||
      has_new_jump(verifier, ansatz, kept_->jumps))
    return std::nullopt;
  Tracked tracked{kept_->verification, figures.n_points};
  tracked.verification.network = ansatz.name;
  tracked.verification.errors = std::move(figures.errors);
  return tracked;
}

ErrorTracker::Tracked ErrorTracker::operator()(const Network& network,
                                               const std::vector<reference::Requirement>& limits) {
  const reference::AnyVerifier& verifier = reference_->data().verifier;
  const std::vector<Field>& fields = verifier.formulation().fields();
  std::vector<reference::Requirement> on_fields = limits;
  std::erase_if(on_fields, [&](const reference::Requirement& limit) {
    return !limit.is_on_built_in_norm() ||
           (limit.quantity && std::ranges::count(fields, *limit.quantity, &Field::name) == 0);
  });
  const std::optional<Tracked> sampled = from_sample(network);
  if (sampled && (limits.empty() || !are_met(on_fields, sampled->verification)))
    return *sampled;

  if (!sampled)
    kept_.reset();
  reference_->refine_for({network}, norms_);
  Tracked tracked{reference_->verify(network, {.norms = norms_, .residuals = false, .coercivity = false})};
  tracked.is_within_limits = !limits.empty() && are_met(limits, tracked.verification);
  const std::optional<ErrorHistory>& history = tracked.verification.history;
  if (!reference::can_be_sampled(verifier, norms_) || (history && history->cut_short))
    return tracked;
  if (!sampled)
    draw_sample(network, of_fields(tracked.verification));
  if (on_fields.size() == limits.size())
    tracked.verification = of_fields(tracked.verification);
  return tracked;
}

} // namespace pinncheck::api
