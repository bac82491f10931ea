#include "report/stability_report.h"

#include "loss_analysis/advice.h"
#include "loss_analysis/inequalities.h"
#include "plotting/plot.h"
#include "report/constants_report.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using loss::TermKind;
using loss_analysis::Concentration;
using loss_analysis::Perturbation;
using loss_analysis::Response;
using loss_analysis::SobolevLoss;
using loss_analysis::Spread;
using loss_analysis::Stability;

/// Rounding to the four digits of `figure` moves a number by at most this fraction of it.
constexpr double printing_error = 5e-4;

/// These are moved outward first, so that they are still bounds when printed.
std::string upper_bound_text(double bound) {
  return figure(if_finite(bound * (1 + printing_error)));
}

std::string lower_bound_text(double bound) {
  return figure(if_finite(bound * (1 - printing_error)));
}

Json finite_or_null(double value) {
  return or_null(if_finite(value));
}

/// An error over the root of a Sobolev loss.
std::optional<double> error_ratio(const std::optional<double>& error, const SobolevLoss& sobolev) {
  if (!error || !sobolev.value)
    return std::nullopt;
  return if_finite(*error / std::sqrt(*sobolev.value));
}

/// The amplitude up to which the linear part of 2 delta S + delta^2 Q is the larger.
std::optional<double> first_order_range(const Response& response) {
  return if_finite(2 * response.s / response.q);
}

Json perturbation_json(const Stability& stability, const Perturbation& perturbation) {
  const Response& admissible = perturbation.admissible;
  Json json{{"shape", perturbation.shape_name}, {"S", admissible.s}, {"Q", admissible.q}};
  for (const loss::LossTerm& term : stability.terms)
    json[term.kind == TermKind::residual ? "C" : "C_" + term.name] = admissible.c.at(term.kind);
  json["admissible"] = finite_or_null(admissible.delta);
  json["first_order_range"] = or_null(first_order_range(admissible));
  json["admissible_as_published"] = finite_or_null(
      loss_analysis::published_amplitude(admissible.s, admissible.q, stability.settings.tolerance));
  json["response"] = Json::array();
  for (const Response& response : perturbation.responses)
    json["response"].push_back({{"delta", response.delta},
                                {"change", response.change},
                                {"bound", response.bound()},
                                {"physics_bound", response.physics_bound},
                                {"data_bound", response.data_bound},
                                {"rms_bound", response.rms_bound}});
  return json;
}

Json concentration_json(const Stability& stability) {
  const Concentration& concentration = stability.concentration;
  Json json;
  Json split;
  double total_points = 0;
  for (const loss::LossTerm& term : stability.terms)
    if (term.is_sampled()) {
      json[term.name + "_sup"] = finite_or_null(concentration.suprema.at(term.kind));
      split[term.name] = finite_or_null(concentration.points_needed.at(term.kind));
      total_points += concentration.points_needed.at(term.kind);
    }
  json["mcdiarmid"] = finite_or_null(concentration.mcdiarmid);
  json["mcdiarmid_residual"] = finite_or_null(concentration.mcdiarmid_residual);
  json["mcdiarmid_as_published"] = finite_or_null(concentration.mcdiarmid_as_published);
  json["bernstein"] = finite_or_null(concentration.bernstein);
  json["points_needed"] = finite_or_null(total_points);
  json["split"] = split;
  for (const auto& [design, spreads] : stability.spreads) {
    const std::string key = design == loss::Design::random ? "spread" : "spread_" + loss::name_of(design);
    for (const Spread& spread : spreads)
      json[key].push_back(
          {{"points", spread.n_points}, {"std", finite_or_null(spread.deviation.value_or(NAN))}});
  }
  return json;
}

Json generalization_json(const Stability& stability) {
  Json json{{"c0_bound", nullptr},
            {"confidence", stability.settings.confidence},
            {"c0_error", or_null(stability.c0_error)},
            {"constants", Json::object()}};
  if (stability.uniform_bound) {
    json["c0_bound"] = stability.uniform_bound->value();
    for (const auto& [name, value] : stability.uniform_bound->constants)
      json["constants"][name] = value;
  }
  for (const SobolevLoss& sobolev : stability.sobolev_losses) {
    json["sobolev_loss"].push_back(or_null(sobolev.value));
    json["hs_ratio"].push_back(or_null(error_ratio(sobolev.error, sobolev)));
    json["c0_ratio"].push_back(or_null(error_ratio(stability.c0_error, sobolev)));
  }
  return json;
}

Json chain_json(const Stability& stability) {
  if (!stability.chain)
    return nullptr;
  const loss_analysis::ErrorChain& chain = *stability.chain;
  return {{"norm", chain.norm},
          {"dual_norm", chain.dual_norm},
          {"lifting", chain.lifting},
          {"alpha", or_null(value_of(chain.constants.alpha))},
          {"inf_sup", or_null(value_of(chain.constants.inf_sup))},
          {"bound", or_null(chain.bound)},
          {"error", or_null(stability.chain_error)}};
}

Section loss_section(const Stability& stability) {
  Section section{"Loss on fresh random points (measured)", {{"term", "weight", "points", "mean square"}}};
  for (const loss::LossTerm& term : stability.terms)
    if (term.points > 0)
      section.rows.push_back({term.name, fmt::format("{:g}", term.weight), std::to_string(term.points),
                              figure(stability.mean_squares.at(term.kind))});
  return section;
}

Section shapes_section(const Stability& stability) {
  Section section{
      .title = "Perturbation by delta times a shape of largest length 1 (measured on those points)",
      .rows = {{"shape", "C", "S", "Q", "admissible delta", "first order up to"}},
      .notes = {fmt::format(
          "The loss changes by at most 2 delta S + delta^2 Q, which is within {:g} at the admissible delta.",
          stability.settings.tolerance)}};
  for (const Perturbation& perturbation : stability.perturbations) {
    const Response& admissible = perturbation.admissible;
    section.rows.push_back({one_line(perturbation.shape_name), figure(admissible.c.at(TermKind::residual)),
                            figure(admissible.s), figure(admissible.q), lower_bound_text(admissible.delta),
                            figure(first_order_range(admissible))});
  }
  return section;
}

Section response_section(const Perturbation& perturbation) {
  Section section{"Response to " + one_line(perturbation.shape_name),
                  {{"delta", "change", "bound", "physics part", "data part", "rms bound"}}};
  for (const Response& response : perturbation.responses)
    section.rows.push_back({fmt::format("{:g}", response.delta), figure(response.change),
                            figure(response.bound()), figure(response.physics_bound),
                            figure(response.data_bound), figure(response.rms_bound)});
  return section;
}

Section deviation_section(const Stability& stability) {
  const Concentration& bounds = stability.concentration;
  Section section{
      fmt::format("Deviation of the loss from its expectation, at {:g}% confidence",
                  100 * stability.settings.confidence),
      {{"figure", "value", "kind"},
       {"supremum of the residual", upper_bound_text(bounds.suprema.at(TermKind::residual)), "proven"},
       {"supremum on the boundary", upper_bound_text(bounds.suprema.at(TermKind::boundary)), "proven"},
       {"McDiarmid, residual term", upper_bound_text(bounds.mcdiarmid_residual), "probabilistic"},
       {"McDiarmid, whole loss", upper_bound_text(bounds.mcdiarmid), "probabilistic"},
       {"the same, as published", upper_bound_text(bounds.mcdiarmid_as_published),
        "published form, wasteful"},
       {"empirical Bernstein, whole loss", upper_bound_text(bounds.bernstein), "probabilistic"}}};
  std::string at_start;
  if (bounds.suprema.contains(TermKind::initial)) {
    constexpr int row_after_suprema = 3;
    section.rows.insert(
        section.rows.begin() + row_after_suprema,
        {"supremum at the start", upper_bound_text(bounds.suprema.at(TermKind::initial)), "proven"});
    at_start = fmt::format(", {:.0f} at the start", bounds.points_needed.at(TermKind::initial));
  }
  if (std::isfinite(bounds.mcdiarmid))
    section.notes = {
        fmt::format("The points needed for a deviation within {:g}: {:.0f} inside{} and {:.0f} on "
                    "the boundary. Each bound holds at that confidence on its own.",
                    stability.settings.tolerance, bounds.points_needed.at(TermKind::residual), at_start,
                    bounds.points_needed.at(TermKind::boundary))};
  return section;
}

Section spread_section(const Stability& stability) {
  Section section{.title = "Standard deviation of the loss between draws",
                  .rows = {{"points inside", "random (estimated)", "latin (measured)", "sobol (measured)"}},
                  .notes = {"The bounds cover random points only."}};
  const std::vector<Spread>& random_spreads = stability.spreads.at(loss::Design::random);
  for (int k = 0; k < count(random_spreads); ++k) {
    std::vector<std::string> row{std::to_string(random_spreads[k].n_points)};
    for (const auto& [design, spreads] : stability.spreads)
      row.push_back(k < count(spreads) ? figure(if_finite(spreads[k].deviation.value_or(NAN)), 2) : "-");
    section.rows.push_back(row);
  }
  return section;
}

Section sobolev_section(const Stability& stability) {
  Section section{"Sobolev loss (measured) and errors (estimated)",
                  {{"s", "L_s", "H^s error / root of L_s", "C0 error / root of L_s"}}};
  for (const SobolevLoss& sobolev : stability.sobolev_losses)
    section.rows.push_back({std::to_string(sobolev.order), figure(sobolev.value),
                            figure(error_ratio(sobolev.error, sobolev), 3),
                            figure(error_ratio(stability.c0_error, sobolev), 3)});
  return section;
}

Section largest_error_section(const Stability& stability) {
  const std::optional<loss_analysis::UniformBound>& bound = stability.uniform_bound;
  Section section{"The largest error",
                  {{"figure", "value", "kind"},
                   {"error", figure(stability.c0_error), "estimated"},
                   {"bound", bound ? upper_bound_text(bound->value()) : "-", "probabilistic"}}};
  if (!bound)
    return section;
  // Of the constants, only the coercivity is bounded from below, and only the residual's L2 norm comes from
  // random points.
  for (const auto& [name, value] : bound->constants)
    section.rows.push_back({name, name == "alpha" ? lower_bound_text(value) : upper_bound_text(value),
                            name == "|r|_2" ? "probabilistic" : "proven"});
  section.notes = {"The bound is " + bound->formula + ", with m the misfit of the values."};
  return section;
}

Section chain_section(const loss_analysis::ErrorChain& chain, const std::optional<double>& error) {
  return {.title = fmt::format("From the weak residual to the error in {} (estimated)", chain.norm),
          .rows = {{"figure", "value"},
                   {"dual norm of the weak residual", figure(chain.dual_norm)},
                   {"norm of the lifted misfit", figure(chain.lifting)},
                   {"coercivity", figure(value_of(chain.constants.alpha))},
                   {"inf-sup", figure(value_of(chain.constants.inf_sup))},
                   {"bound that they give", figure(chain.bound)},
                   {"error", figure(error)}},
          .notes = chain.notes};
}

plotting::Plot spread_plot(const Stability& stability) {
  plotting::Plot plot{
      .title = "Spread of the loss", .x_label = "collocation points", .y_label = "deviation of the loss"};
  for (const auto& [design, spreads] : stability.spreads) {
    plotting::Series series{loss::name_of(design) + ": standard deviation"};
    for (const Spread& spread : spreads)
      series.points.emplace_back(spread.n_points, spread.deviation.value_or(NAN));
    plot.series.push_back(series);
  }
  // The bound was found for the loss's usual number of points, and falls with the root of that number.
  const double usual_points = loss::term_of(stability.terms, TermKind::residual).points;
  plotting::Series bound{"McDiarmid's bound, for random", plotting::Series::Style::dashed};
  for (const Spread& spread : stability.spreads.at(loss::Design::random))
    bound.points.emplace_back(spread.n_points,
                              stability.concentration.mcdiarmid * std::sqrt(usual_points / spread.n_points));
  plot.series.push_back(bound);
  return plot;
}

} // namespace

Json stability_json(const Stability& stability) {
  Json json = result_object();
  json["seed"] = stability.settings.seed;
  json["tolerance"] = stability.settings.tolerance;
  json["loss"]["total"] = stability.total_loss;
  for (const loss::LossTerm& term : stability.terms)
    json["loss"][term.name] = {
        {"mean", stability.mean_squares.at(term.kind)}, {"weight", term.weight}, {"points", term.points}};
  json["perturbation"] = perturbation_json(stability, stability.perturbations.front());
  for (const Perturbation& perturbation : stability.perturbations)
    json["perturbation"]["shapes"].push_back(perturbation_json(stability, perturbation));
  json["concentration"] = concentration_json(stability);
  json["generalization"] = generalization_json(stability);
  json["chain"] = chain_json(stability);
  json["advice"] = loss_analysis::advice_from(stability);
  return json;
}

std::vector<Section> stability_sections(const Stability& stability) {
  std::vector<Section> sections{loss_section(stability),
                                shapes_section(stability),
                                response_section(stability.perturbations.front()),
                                deviation_section(stability),
                                spread_section(stability),
                                sobolev_section(stability),
                                largest_error_section(stability)};
  if (stability.chain)
    sections.push_back(chain_section(*stability.chain, stability.chain_error));
  sections.push_back({.title = "Advice", .notes = loss_analysis::advice_from(stability)});
  return sections;
}

plotting::Figure response_plot(const std::string& group, const Perturbation& perturbation) {
  plotting::Series change{"change in the loss (measured)"};
  plotting::Series bound{"bound", plotting::Series::Style::line};
  plotting::Series rms_bound{"rms bound", plotting::Series::Style::dashed};
  for (const Response& response : perturbation.responses) {
    change.points.emplace_back(response.delta, response.change);
    bound.points.emplace_back(response.delta, response.bound());
    rms_bound.points.emplace_back(response.delta, response.rms_bound);
  }
  return plotting::to_figure(group,
                             plotting::Plot{.title = "Response to " + one_line(perturbation.shape_name),
                                            .x_label = "amplitude delta",
                                            .y_label = "change of the loss",
                                            .series = {change, bound, rms_bound}});
}

std::vector<plotting::Figure> stability_plots(const Stability& stability) {
  const std::string group = "Stability";
  return {response_plot(group, stability.perturbations.front()),
          response_plot(group, stability.perturbations.back()),
          plotting::to_figure(group, spread_plot(stability))};
}

std::string stability_summary(const Stability& stability) {
  std::string error = "is not known";
  if (stability.c0_error)
    error = "about " + figure(stability.c0_error, 2) + " (estimated)";
  if (stability.uniform_bound)
    error += fmt::format("; at {:g}% confidence it is at most {}", 100 * stability.settings.confidence,
                         upper_bound_text(stability.uniform_bound->value()));
  return fmt::format("The loss on fresh points is {} (measured), and the largest error {}.",
                     figure(stability.total_loss, 2), error);
}

} // namespace pinncheck::report
