#include "report/stability_report.h"

#include "loss_analysis/advice.h"
#include "loss_analysis/inequalities.h"
#include "report/constants_report.h"
#include "report/plot.h"
#include "support/containers.h"
#include <fmt/format.h>

namespace pinncheck::report {
namespace {

std::optional<double> error_in(const loss_analysis::Stability& found, const std::string& norm) {
  const auto entry = found.errors.find(norm);
  return entry == found.errors.end() ? std::nullopt : entry->second;
}

/// The error in H^order, or in `norm`, over the root of the Sobolev loss of that order.
std::optional<double> ratio(const loss_analysis::Stability& found, int order, const std::string& norm = "") {
  return if_finite(error_in(found, !norm.empty() ? norm
                                   : order == 0  ? "l2"
                                                 : "h" + std::to_string(order))
                       .value_or(NAN) /
                   std::sqrt(found.sobolev_losses[order].value_or(NAN)));
}

Json number(double value) {
  return or_null(if_finite(value));
}

/// Raised, so that it is still a bound when printed.
std::string ceiling(double bound) {
  return figure(if_finite(bound * (1 + 5e-4)));
}

Json perturbation_json(const loss_analysis::Perturbation& own, double tolerance) {
  const loss_analysis::Response& at = own.admissible;
  Json json{{"shape", own.shape},
            {"S", at.s},
            {"Q", at.q},
            {"C", at.c[loss::Loss::residual]},
            {"C_boundary", at.c[loss::Loss::boundary]},
            {"C_data", at.c[loss::Loss::data]},
            {"admissible", number(at.delta)},
            {"first_order_range", number(2 * at.s / at.q)},
            {"admissible_as_published", number(loss_analysis::published_amplitude(at.s, at.q, tolerance))},
            {"response", Json::array()}};
  for (const loss_analysis::Response& row : own.responses)
    json["response"].push_back({{"delta", row.delta},
                                {"change", row.change},
                                {"bound", row.bound()},
                                {"physics_bound", row.physics_bound},
                                {"data_bound", row.data_bound},
                                {"rms_bound", row.rms_bound}});
  return json;
}

Json concentration_json(const loss_analysis::Stability& found) {
  const loss_analysis::Concentration& own = found.concentration;
  Json json{
      {"residual_sup", number(own.suprema[0])},
      {"boundary_sup", number(own.suprema[1])},
      {"mcdiarmid", number(own.mcdiarmid)},
      {"mcdiarmid_residual", number(own.mcdiarmid_residual)},
      {"mcdiarmid_as_published", number(own.published)},
      {"bernstein", number(own.bernstein)},
      {"points_needed", number(own.points_needed[0] + own.points_needed[1])},
      {"split", {{"residual", number(own.points_needed[0])}, {"boundary", number(own.points_needed[1])}}}};
  for (int design = 0; design < count(found.spreads); ++design)
    for (const loss_analysis::Spread& spread : found.spreads[design])
      json[design == 0 ? "spread" : "spread_" + loss::design_names()[design]].push_back(
          {{"points", spread.points}, {"std", number(spread.deviation)}});
  return json;
}

std::vector<Section> perturbation_sections(const loss_analysis::Stability& found) {
  Section shapes{
      "Perturbation by delta times a shape of largest length 1 (measured on those points)",
      {{"shape", "C", "S", "Q", "admissible delta", "first order up to"}},
      {fmt::format(
          "The loss changes by at most 2 delta S + delta^2 Q, which is within {:g} at the admissible delta.",
          found.settings.tolerance)}};
  for (const loss_analysis::Perturbation& own : found.perturbations) {
    const loss_analysis::Response& at = own.admissible;
    shapes.rows.push_back({one_line(own.shape), figure(at.c[loss::Loss::residual]), figure(at.s),
                           figure(at.q), figure(if_finite(at.delta * (1 - 5e-4))),
                           figure(if_finite(2 * at.s / at.q))});
  }
  Section response{"Response to " + one_line(found.perturbations[0].shape),
                   {{"delta", "change", "bound", "physics part", "data part", "rms bound"}}};
  for (const loss_analysis::Response& row : found.perturbations[0].responses)
    response.rows.push_back({fmt::format("{:g}", row.delta), figure(row.change), figure(row.bound()),
                             figure(row.physics_bound), figure(row.data_bound), figure(row.rms_bound)});
  return {shapes, response};
}

std::vector<Section> concentration_sections(const loss_analysis::Stability& found) {
  const loss_analysis::Concentration& own = found.concentration;
  Section bounds{fmt::format("Deviation of the loss from its expectation, at {:g}% confidence",
                             100 * found.settings.confidence),
                 {{"figure", "value", "kind"},
                  {"supremum of the residual", ceiling(own.suprema[0]), "proven"},
                  {"supremum on the boundary", ceiling(own.suprema[1]), "proven"},
                  {"McDiarmid, residual term", ceiling(own.mcdiarmid_residual), "probabilistic"},
                  {"McDiarmid, whole loss", ceiling(own.mcdiarmid), "probabilistic"},
                  {"the same, as published", ceiling(own.published), "published form, wasteful"},
                  {"empirical Bernstein, whole loss", ceiling(own.bernstein), "probabilistic"}}};
  if (std::isfinite(own.mcdiarmid))
    bounds.notes = {fmt::format("The points needed for a deviation within {:g}: {:.0f} inside and {:.0f} on "
                                "the boundary. Each bound holds at that confidence on its own.",
                                found.settings.tolerance, own.points_needed[0], own.points_needed[1])};
  Section spread{"Standard deviation of the loss between draws",
                 {{"points inside", "random (estimated)", "latin (measured)", "sobol (measured)"}},
                 {"The bounds cover random points only."}};
  for (int k = 0; k < count(found.spreads[0]); ++k) {
    spread.rows.push_back({std::to_string(found.spreads[0][k].points)});
    for (const std::vector<loss_analysis::Spread>& design : found.spreads)
      spread.rows.back().push_back(k < count(design) ? figure(if_finite(design[k].deviation), 2) : "-");
  }
  return {bounds, spread};
}

std::vector<Section> error_sections(const loss_analysis::Stability& found) {
  Section sobolev{"Sobolev loss (measured) and errors (estimated)",
                  {{"s", "L_s", "H^s error / root of L_s", "C0 error / root of L_s"}}};
  for (int s = 0; s < count(found.sobolev_losses); ++s)
    sobolev.rows.push_back({std::to_string(s), figure(found.sobolev_losses[s]), figure(ratio(found, s), 3),
                            figure(ratio(found, s, "c0"), 3)});
  Section uniform{"The largest error",
                  {{"figure", "value", "kind"},
                   {"error", figure(error_in(found, "c0")), "estimated"},
                   {"bound", found.uniform ? ceiling(found.uniform->value()) : "-", "probabilistic"}}};
  if (found.uniform) {
    for (const auto& [name, value] : found.uniform->constants)
      uniform.rows.push_back({name, name == "alpha" ? figure(value * (1 - 5e-4)) : ceiling(value),
                              name == "|r|_2" ? "probabilistic" : "proven"});
    uniform.notes = {"The bound is " + found.uniform->formula + ", with m the misfit of the values."};
  }
  if (!found.chain)
    return {sobolev, uniform};
  const loss_analysis::ErrorChain& chain = *found.chain;
  return {sobolev,
          uniform,
          {fmt::format("From the weak residual to the error in {} (estimated)", chain.norm),
           {{"figure", "value"},
            {"dual norm of the weak residual", figure(chain.dual_norm)},
            {"norm of the lifted misfit", figure(chain.lifting)},
            {"coercivity", figure(value_of(chain.constants.alpha))},
            {"inf-sup", figure(value_of(chain.constants.inf_sup))},
            {"bound that they give", figure(chain.bound)},
            {"error", figure(error_in(found, "chain"))}},
           chain.notes}};
}

} // namespace

Json stability_json(const loss_analysis::Stability& found) {
  Json json = result_object();
  json["seed"] = found.settings.seed;
  json["tolerance"] = found.settings.tolerance;
  json["loss"]["total"] = or_null(found.sobolev_losses[0]);
  for (int t = 0; t < count(found.terms); ++t)
    json["loss"][found.terms[t].name] = {
        {"mean", found.means[t]}, {"weight", found.terms[t].weight}, {"points", found.terms[t].points}};
  json["perturbation"] = perturbation_json(found.perturbations[0], found.settings.tolerance);
  for (const loss_analysis::Perturbation& own : found.perturbations)
    json["perturbation"]["shapes"].push_back(perturbation_json(own, found.settings.tolerance));
  json["concentration"] = concentration_json(found);
  Json general{{"c0_bound", found.uniform ? Json(found.uniform->value()) : Json()},
               {"confidence", found.settings.confidence},
               {"c0_error", or_null(error_in(found, "c0"))},
               {"constants", Json::object()}};
  for (const auto& [name, value] : found.uniform.value_or(loss_analysis::UniformBound{}).constants)
    general["constants"][name] = value;
  for (int s = 0; s < count(found.sobolev_losses); ++s) {
    general["sobolev_loss"].push_back(or_null(found.sobolev_losses[s]));
    general["hs_ratio"].push_back(or_null(ratio(found, s)));
    general["c0_ratio"].push_back(or_null(ratio(found, s, "c0")));
  }
  json["generalization"] = general;
  json["chain"] = nullptr;
  if (const auto& chain = found.chain)
    json["chain"] = {{"norm", chain->norm},
                     {"dual_norm", chain->dual_norm},
                     {"lifting", chain->lifting},
                     {"alpha", or_null(value_of(chain->constants.alpha))},
                     {"inf_sup", or_null(value_of(chain->constants.inf_sup))},
                     {"bound", or_null(chain->bound)},
                     {"error", or_null(error_in(found, "chain"))}};
  json["advice"] = loss_analysis::advice_from(found);
  return json;
}

std::vector<Section> stability_sections(const loss_analysis::Stability& found) {
  std::vector<Section> sections{
      {"Loss on fresh random points (measured)", {{"term", "weight", "points", "mean square"}}}};
  for (int t = 0; t < count(found.terms); ++t)
    if (const loss::LossTerm& term = found.terms[t]; term.points > 0)
      sections[0].rows.push_back(
          {term.name, fmt::format("{:g}", term.weight), std::to_string(term.points), figure(found.means[t])});
  append(sections, perturbation_sections(found));
  append(sections, concentration_sections(found));
  append(sections, error_sections(found));
  sections.push_back({"Advice", {}, loss_analysis::advice_from(found)});
  return sections;
}

Figure response_plot(const std::string& group, const loss_analysis::Perturbation& perturbation) {
  Plot plot{"Response to " + one_line(perturbation.shape),
            "amplitude",
            true,
            {{"change in the loss (measured)"},
             {"bound", Series::Style::line},
             {"rms bound", Series::Style::dashed}}};
  for (const loss_analysis::Response& row : perturbation.responses) {
    plot.series[0].points.emplace_back(row.delta, row.change);
    plot.series[1].points.emplace_back(row.delta, row.bound());
    plot.series[2].points.emplace_back(row.delta, row.rms_bound);
  }
  return to_figure(group, plot);
}

std::vector<Figure> stability_plots(const loss_analysis::Stability& found) {
  Plot spread{"Spread of the loss", "points inside"};
  for (int design = 0; design < count(found.spreads); ++design) {
    Series& series =
        spread.series.emplace_back(Series{loss::design_names()[design] + ": standard deviation"});
    for (const loss_analysis::Spread& own : found.spreads[design])
      series.points.emplace_back(own.points, own.deviation);
  }
  Series& bound = spread.series.emplace_back(Series{"McDiarmid's bound, for random", Series::Style::dashed});
  for (const loss_analysis::Spread& own : found.spreads[0])
    bound.points.emplace_back(own.points,
                              found.concentration.mcdiarmid *
                                  std::sqrt(1.0 * found.terms[loss::Loss::residual].points / own.points));
  return {response_plot("Stability", found.perturbations.front()),
          response_plot("Stability", found.perturbations.back()), to_figure("Stability", spread)};
}

std::string stability_summary(const loss_analysis::Stability& found) {
  const std::optional<double> error = error_in(found, "c0");
  return fmt::format("The loss on fresh points is {} (measured), and the largest error {}{}.",
                     figure(found.sobolev_losses[0], 2),
                     error ? "about " + figure(error, 2) + " (estimated)" : "is not known",
                     found.uniform
                         ? fmt::format("; at {:g}% confidence it is at most {}",
                                       100 * found.settings.confidence, ceiling(found.uniform->value()))
                         : "");
}

} // namespace pinncheck::report
