#include "report/certificate_report.h"

#include "reference/norms.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

/// Rounding to this many digits moves a number by at most half of `printing_margin`, relative to its size.
constexpr int printed_digits = 5;
constexpr double printing_margin = 1e-4;

std::string lower_text(const Bounds& bounds) {
  return figure(bounds.lower * (1 - printing_margin), printed_digits);
}

std::string upper_text(const Bounds& bounds) {
  return bounds.upper ? figure(if_finite(*bounds.upper * (1 + printing_margin)), printed_digits) : "-";
}

Json bounds_json(const Bounds& bounds) {
  return {{"lower", bounds.lower}, {"upper", or_null(bounds.upper.optional())}};
}

} // namespace

std::string key_of(const Certificate::Error& error) {
  return error.field + "." + reference::name_of(error.norm);
}

std::vector<std::pair<std::string, Bounds>> figures_of(const Certificate& certificate) {
  std::vector<std::pair<std::string, Bounds>> figures{{"residual_sup", certificate.residual_sup},
                                                      {"boundary_sup", certificate.boundary_sup}};
  if (certificate.initial_sup)
    figures.emplace_back("initial_sup", *certificate.initial_sup);
  figures.emplace_back("c0_error", certificate.c0_error);
  figures.emplace_back("energy_error", certificate.energy_error);
  return figures;
}

Json certificate_json(const Certificate& certificate) {
  Json json = result_object();
  for (const auto& [key, bounds] : figures_of(certificate))
    json[key] = bounds_json(bounds);
  json["errors"] = Json::object();
  for (const auto& [field, norm, bounds] : certificate.errors)
    json["errors"][field][reference::name_of(norm)] = bounds_json(bounds);
  json["domain"] = certificate.domain;
  json["hypotheses"] = Json::array();
  for (const auto& [claim, evidence] : certificate.hypotheses)
    json["hypotheses"].push_back({{"claim", claim}, {"evidence", evidence}});
  json["interrupted"] = certificate.is_interrupted;
  return json;
}

std::vector<Section> certificate_sections(const Certificate& certificate) {
  Section figures{.title = "Enclosures (proven)",
                  .rows = {{"figure", "lower", "upper"}},
                  .notes = {"They are about " + certificate.domain + "."}};
  for (const auto& [key, bounds] : figures_of(certificate))
    figures.rows.push_back({key, lower_text(bounds), upper_text(bounds)});
  for (const Certificate::Error& error : certificate.errors)
    figures.rows.push_back({key_of(error), lower_text(error.bounds), upper_text(error.bounds)});
  if (certificate.hypotheses.empty())
    return {figures};
  Section hypotheses{"Hypotheses of the bounds on the error", {{"hypothesis", "established by"}}};
  for (const auto& [claim, evidence] : certificate.hypotheses)
    hypotheses.rows.push_back({claim, evidence});
  return {figures, hypotheses};
}

std::string certificate_summary(const Certificate& certificate) {
  const auto sentence = [](const std::string& subject, const Bounds& bounds) {
    return fmt::format("The {} is proven to lie between {} and {}.", subject, lower_text(bounds),
                       upper_text(bounds));
  };
  if (certificate.c0_error.upper)
    return sentence("largest error", certificate.c0_error);
  if (certificate.energy_error.upper)
    return sentence("error in the energy norm", certificate.energy_error);
  for (const Certificate::Error& error : certificate.errors)
    if (error.bounds.upper)
      return sentence(fmt::format("error of {} in {}", error.field, reference::name_of(error.norm)),
                      error.bounds);
  if (certificate.residual_sup.upper)
    return sentence("error has no proven bound; the largest residual", certificate.residual_sup);
  return "Neither the error nor the residual has a proven upper bound.";
}

} // namespace pinncheck::report
