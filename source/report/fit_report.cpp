#include "report/fit_report.h"

#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

constexpr int digits = 7;

/// The learned value less the fitted one, in standard errors. There is none if those are no larger than what
/// the discretisation leaves open, as with data that have no noise.
std::optional<double> deviation_of(const fitting::FittedConstant& constant) {
  if (!constant.standard_error || !(*constant.standard_error > constant.uncertainty))
    return std::nullopt;
  return (constant.start - *constant.value) / *constant.standard_error;
}

std::string verdict_on(const fitting::FittedConstant& constant) {
  if (!constant.value)
    return fmt::format("the data do not determine {}", constant.name);
  const std::optional<double> deviation = deviation_of(constant);
  return fmt::format("the learned {} is {:.3g} from the best fit{}", constant.name,
                     std::abs(constant.start - *constant.value),
                     deviation ? fmt::format(", or {:.1f} standard errors", std::abs(*deviation)) : "");
}

} // namespace

void add_fit(const fitting::ConstantFit& fit, FitStart start, Json& json) {
  for (const fitting::FittedConstant& constant : fit.constants) {
    Json& entry = json["fit"][constant.name];
    entry = {{"value", or_null(constant.value.optional())},
             {"std", or_null(constant.standard_error.optional())},
             {"uncertainty", constant.value ? Json(constant.uncertainty) : Json()}};
    if (start == FitStart::learned) {
      entry["learned"] = constant.start;
      entry["deviation"] = or_null(deviation_of(constant));
    }
  }
  json["data"] = {{"values", fit.n_values}, {"rms", fit.misfit}};
}

Section fit_section(const fitting::ConstantFit& fit, FitStart start) {
  Section section{"Best fit of the finite element model to the data (estimated)",
                  {{"constant", start == FitStart::learned ? "learned" : "start", "best fit",
                    "standard error", "uncertainty"}}};
  for (const fitting::FittedConstant& constant : fit.constants)
    section.rows.push_back({constant.name, figure(constant.start, digits),
                            figure(constant.value.optional(), digits),
                            figure(constant.standard_error.optional(), 3),
                            constant.value ? figure(constant.uncertainty, 2) : "-"});
  section.notes = {fmt::format("The model misses the {} by {} in root mean square.",
                               counted(fit.n_values, "value"), figure(fit.misfit, 3)),
                   "The standard error is probabilistic: it takes the errors of the data as independent. The "
                   "uncertainty is that of the computation."};
  if (start == FitStart::learned)
    section.notes.emplace_back("The errors above are against the solution for the learned values. This table "
                               "says whether those are right.");
  return section;
}

std::string fit_summary(const fitting::ConstantFit& fit, FitStart start) {
  std::vector<std::string> clauses;
  for (const fitting::FittedConstant& constant : fit.constants) {
    if (start == FitStart::learned || !constant.value)
      clauses.push_back(verdict_on(constant));
    else
      clauses.push_back(fmt::format(
          "{} = {:.6g}{}", constant.name, *constant.value,
          constant.standard_error ? fmt::format(" with a standard error of {:.2g}", *constant.standard_error)
                                  : ""));
  }
  return fmt::format("By the data: {} (estimated).{}", joined(clauses, "; "),
                     fit.misses_data ? " But that fit misses the data widely: see the notes." : "");
}

} // namespace pinncheck::report
