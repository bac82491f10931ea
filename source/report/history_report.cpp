#include "report/history_report.h"

#include "report/functionals_report.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

std::string passage_note(const FirstPassage& passage, const ErrorHistory& history) {
  const std::string size = history.has_domain ? "its largest norm" : "its largest value";
  const auto time_text = [&](double time) { return position_text(time, history.end - history.start, 3); };
  const std::string name = one_line(passage.field);
  if (!passage.one_percent)
    return fmt::format("The error of {} stays below 1% of {}.", name, size);
  const std::string further =
      passage.ten_percent ? fmt::format("10% at t = {}", time_text(*passage.ten_percent)) : "stays below 10%";
  return fmt::format("The error of {} first passes 1% of {} at t = {}, and {}.", name, size,
                     time_text(*passage.one_percent), further);
}

} // namespace

void add_history(const ErrorHistory& history, Json& json) {
  json["time"] = {{"start", history.start}, {"end", history.end}, {"trusted_until", history.trusted_until}};
  json["first_passes"] = Json::object();
  for (const FirstPassage& passage : history.first_passages)
    json["first_passes"][passage.field] = {{"one_percent", or_null(passage.one_percent)},
                                           {"ten_percent", or_null(passage.ten_percent)}};
  json["history"] = Json::array();
  for (const Moment& moment : history.moments) {
    Json entry{{"t", moment.time}};
    for (const FieldErrors& quantity : moment.errors)
      entry["errors"][quantity.name]["l2"] = error_json(quantity.norms.at(Norm::l2));
    add_functionals(moment.functionals, Columns::with_network, entry);
    json["history"].push_back(entry);
  }
}

Section history_section(const ErrorHistory& history) {
  Section section{history.has_domain ? "Error in L2 against time (estimated)"
                                     : "Error against time (estimated)",
                  {{"t"}}};
  for (const FieldErrors& quantity : history.moments.front().errors)
    if (quantity.is_field)
      append(section.rows[0], {one_line(quantity.name), "relative then"});
  for (const Moment& moment : history.moments) {
    std::vector<std::string>& row =
        section.rows.emplace_back(1, position_text(moment.time, history.end - history.start, 6));
    for (const FieldErrors& quantity : moment.errors) {
      if (!quantity.is_field)
        continue;
      if (const Expected<NormError>& error = quantity.norms.at(Norm::l2))
        append(row, {figure(error->value), percent(error->relative.optional())});
      else
        append(row, {"-", "-"});
    }
  }
  for (const FirstPassage& passage : history.first_passages)
    section.notes.push_back(passage_note(passage, history));
  return section;
}

} // namespace pinncheck::report
