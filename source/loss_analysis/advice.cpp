#include "loss_analysis/advice.h"

#include <fmt/format.h>

namespace pinncheck::loss_analysis {
namespace {

std::string on_the_loss(const Stability& found) {
  const auto part = [&](int t) { return found.terms[t].weight * found.means[t]; };
  const int largest = std::max({loss::Loss::residual, loss::Loss::boundary, loss::Loss::data},
                               [&](int a, int b) { return part(a) < part(b); });
  const double total = found.sobolev_losses[0].value_or(0);
  return total == 0
             ? "The loss is zero on these points."
             : fmt::format("The {} term makes up {:.0f}% of the loss on fresh points. If your training loss "
                           "was far below {:.1e}, the network fits its own points only: train on more.",
                           found.terms[largest].name, 100 * part(largest) / total, total);
}

/// `share` is that of the misfit on the boundary in `whole`.
std::string on_the_source(double share, const std::string& whole) {
  return fmt::format("The misfit on the boundary accounts for {:.0f}% of {}. {}", 100 * std::min(share, 1.0),
                     whole,
                     share > 0.5 ? "Raise its weight, or build the boundary values into [network] outputs."
                                 : "The rest comes from the residuals: raise their weight, or train longer, "
                                   "with a second-order optimiser or a larger network.");
}

} // namespace

std::vector<std::string> advice_from(const Stability& found) {
  std::vector<std::string> advice{on_the_loss(found)};
  const reference::Verification& verdict = found.verification.verifications[0];
  if (!verdict.residuals.interfaces.empty())
    advice.emplace_back("The loss does not see the jump in flux at an interface. Add that jump to it, or the "
                        "error can stay large while the loss falls.");
  else if (verdict.ansatz.has_branches())
    advice.emplace_back("The network has branches, and the loss sees no jump or kink between them. Use "
                        "smooth activations and transforms.");
  else if (found.chain && found.errors.at("chain") > 0)
    advice.push_back(on_the_source(found.chain->lifting / found.errors.at("chain").value_or(1),
                                   "the error in " + found.chain->norm));
  else if (found.uniform)
    advice.push_back(
        on_the_source(found.uniform->from_boundary / found.uniform->value(), "the uniform bound"));
  const Concentration& bounds = found.concentration;
  const double loss = found.sobolev_losses[0].value_or(0);
  if (const double deviation = std::min(bounds.mcdiarmid, bounds.bernstein);
      std::isfinite(deviation / loss) && deviation > loss && loss > 1e-20)
    advice.push_back(fmt::format("The bound on the loss's deviation is {:.2g} times the loss: the residual "
                                 "has peaks that few points see. Add points where it is largest.",
                                 deviation / loss));
  const std::vector<Spread>& sobol = found.spreads[static_cast<int>(loss::Design::sobol)];
  if (const double gain = found.spreads[0][sobol.size() - 1].deviation / sobol.back().deviation;
      gain > 2 && std::isfinite(gain))
    advice.push_back(fmt::format(
        "Sobol points made the loss {:.2g} times steadier than random ones, though no bound covers them.",
        gain));
  return advice;
}

} // namespace pinncheck::loss_analysis
