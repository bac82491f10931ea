#include "loss_analysis/advice.h"

#include <fmt/format.h>

namespace pinncheck::loss_analysis {
namespace {

using Advice = std::optional<std::string>;

Advice on_the_largest_term(const Stability& stability) {
  if (stability.total_loss == 0)
    return "The loss is zero on these points.";
  const auto weighted = [&](const loss::LossTerm& term) {
    return term.weight * stability.mean_squares.at(term.kind);
  };
  const loss::LossTerm& largest = *std::ranges::max_element(stability.terms, {}, weighted);
  return fmt::format("The {} term makes up {:.0f}% of the loss on fresh points. If your training loss was "
                     "far below {:.1e}, the network is overfitted to its collocation points: train on more.",
                     largest.name, 100 * weighted(largest) / stability.total_loss, stability.total_loss);
}

/// `fraction` is the part of `whole` that comes from the boundary.
std::string on_the_boundary(double fraction, const std::string& whole) {
  const bool dominates = fraction > 0.5;
  return fmt::format(
      "The misfit on the boundary accounts for {:.0f}% of {}. {}", 100 * std::min(fraction, 1.0), whole,
      dominates
          ? "Raise its weight, or build the boundary values into [network] outputs as a hard constraint."
          : "The rest comes from the residuals, including those of Neumann and Robin conditions: raise their "
            "weight, or train longer, with a second-order optimiser or a larger network.");
}

/// On the first field whose error passes 1%.
Advice on_the_growth_of_the_error(const ErrorHistory& history) {
  for (const FirstPassage& passage : history.first_passages) {
    if (passage.one_percent == history.start)
      return fmt::format("The error of {} is above 1% from the start. Raise the weight of the initial term, "
                         "or build the initial values into [network] outputs as a hard constraint.",
                         passage.field);
    if (passage.one_percent)
      return fmt::format("The error of {} passes 1% at t = {:.3g}. Residuals before that time feed it, so "
                         "add points or weight there.",
                         passage.field, *passage.one_percent);
  }
  return std::nullopt;
}

/// What the loss cannot see comes first, since no weight mends that.
Advice on_the_source_of_the_error(const Stability& stability) {
  const reference::Comparison& comparison = stability.comparison;
  if (!comparison.verification.residuals.value().interfaces.empty())
    return "The loss does not see the jump in flux at an interface. Add that jump to it, or the error can "
           "stay large while the loss falls.";
  if (comparison.approximation.ansatz.has_branches())
    return "The network has branches, as ReLU or an if(...) has, and the loss sees no jump or kink between "
           "them. Use smooth activations and transforms.";
  if (const std::optional<ErrorHistory>& history = comparison.verification.history)
    return on_the_growth_of_the_error(*history);
  const double error = stability.chain_error.value_or(0);
  if (stability.chain && error > 0)
    return on_the_boundary(stability.chain->lifting / error, "the error in " + stability.chain->norm);
  if (const std::optional<UniformBound>& bound = stability.uniform_bound)
    return on_the_boundary(bound->from_boundary / bound->value(), "the uniform bound");
  return std::nullopt;
}

Advice on_peaks(const Stability& stability) {
  // A smaller loss has residuals below 1e-10, whose peaks are taken for rounding.
  constexpr double negligible_loss = 1e-20;
  const double deviation = std::min(stability.concentration.mcdiarmid, stability.concentration.bernstein);
  const double ratio = deviation / stability.total_loss;
  if (!(std::isfinite(ratio) && ratio > 1 && stability.total_loss > negligible_loss))
    return std::nullopt;
  return fmt::format(
      "The bound on the loss's deviation is {:.2g} times the loss: the residual has peaks that "
      "few points see. Add points where it is largest.",
      ratio);
}

Advice on_the_points_needed(const Stability& stability) {
  // Far more than fit in the memory of any accelerator.
  constexpr double max_trainable_points = 1e9;
  double points = 0;
  for (const auto& [kind, needed] : stability.concentration.points_needed)
    points += needed;
  if (!(std::isfinite(points) && points > max_trainable_points))
    return std::nullopt;
  return fmt::format(
      "The {:.1e} points needed are beyond any training: that bound takes every point to be as bad as the "
      "worst. Go by the measured spread of the loss, or let 'pinncheck certify' bound the error itself.",
      points);
}

Advice on_sobol_points(const Stability& stability) {
  // Well above what chance does to a measured spread, and worth four times the random points.
  constexpr double notable_gain = 2;
  const std::vector<Spread>& sobol_spreads = stability.spreads.at(loss::Design::sobol);
  const std::optional<double> sobol = sobol_spreads.back().deviation;
  const std::optional<double> random =
      stability.spreads.at(loss::Design::random).at(sobol_spreads.size() - 1).deviation;
  if (!sobol || !random)
    return std::nullopt;
  const double gain = *random / *sobol;
  if (!(gain > notable_gain && std::isfinite(gain)))
    return std::nullopt;
  // Even points integrate a sine exactly. The spread that is left is rounding, and its digits say nothing.
  constexpr double largest_meaningful_gain = 1e6;
  if (gain > largest_meaningful_gain)
    return "Sobol points made the loss far steadier than random ones, though no bound covers them.";
  return fmt::format(
      "Sobol points made the loss {:.2g} times steadier than random ones, though no bound covers them.",
      gain);
}

} // namespace

std::vector<std::string> advice_from(const Stability& stability) {
  std::vector<std::string> sentences;
  for (const auto topic :
       {on_the_largest_term, on_the_source_of_the_error, on_peaks, on_the_points_needed, on_sobol_points})
    if (const Advice advice = topic(stability))
      sentences.push_back(*advice);
  return sentences;
}

} // namespace pinncheck::loss_analysis
