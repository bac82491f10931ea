#include "report/study_report.h"

#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <set>

namespace pinncheck::report {
namespace {

using study::ErrorKind;
using study::Statistics;
using study::Study;
using study::Subject;

Json statistics_json(const Study& study, const std::vector<int>& runs) {
  Json json = Json::object();
  for (int q = 0; q < count(study.quantities()); ++q)
    for (const ErrorKind& kind : study::kinds_of(study, q)) {
      const std::optional<Statistics> found = study::statistics_of(study, runs, q, kind);
      json[study.quantities()[q].name][kind.name()] = {
          {"mean", found ? Json(found->mean) : Json()},
          {"std", found ? or_null(found->deviation) : Json()},
          {"uncertainty", found ? Json(found->uncertainty) : Json()},
          {"worst", found ? Json(found->worst) : Json()},
          {"worst_run", found ? Json(found->worst_run) : Json()}};
    }
  return json;
}

Json group_json(const Study& study, const Subject& group) {
  const std::vector<int> runs = study::runs_of(study, group);
  Json json{{"name", group.name},
            {"count", group.members.size()},
            {"runs", runs},
            {"errors", statistics_json(study, runs)}};
  if (study.parameters.empty())
    return json;
  for (int point = 0; point < count(study.points); ++point) {
    Json entry;
    for (int k = 0; k < count(study.parameters); ++k)
      entry["set"][study.parameters[k]] = study.points[point][k];
    entry["errors"] = statistics_json(study, study::runs_of(study, group, point));
    json["points"].push_back(entry);
  }
  return json;
}

/// A row for each field of the run.
void add_rows_of_run(const Study& study, int index, const std::vector<ErrorKind>& kinds, Rows& rows) {
  const study::Run& run = study.runs[index];
  const std::string label = study.label_of(index);
  if (run.verification.failure) {
    rows.push_back({label, "no reference"});
    return;
  }
  const std::optional<ErrorHistory>& history = run.verification.history;
  const std::string until =
      history && history->cut_short ? fmt::format(" until t = {:g}", history->trusted_until) : "";
  for (int q = 0; q < count(run.verification.errors); ++q) {
    if (!run.verification.errors[q].is_field)
      continue;
    rows.push_back({label, run.verification.errors[q].name + until});
    for (const ErrorKind& kind : kinds) {
      const Expected<NormError>* error = study::error_of(run, q, kind);
      if (error != nullptr && error->has_value())
        append(rows.back(), {figure((*error)->value), percent((*error)->relative.optional())});
      else
        append(rows.back(), {"-", "-"});
    }
  }
}

Section runs_section(const Study& study, const std::vector<ErrorKind>& kinds) {
  Section section{"Errors, the best network first (estimated)", {{"run", "of"}}};
  std::vector<int> order = study::ranking(study);
  if (!study.parameters.empty() || !study.members.step_name.empty()) {
    section.title = study.parameters.empty() ? "Errors of the checkpoints (estimated)"
                                             : "Errors over the sweep (estimated)";
    order = study::natural_order(study);
  }
  for (const ErrorKind& kind : kinds)
    append(section.rows[0], {kind.name(), "relative"});
  for (const int index : order)
    add_rows_of_run(study, index, kinds, section.rows);
  return section;
}

Section statistics_section(const Study& study, const std::vector<ErrorKind>& kinds) {
  const bool is_swept = !study.parameters.empty();
  Section section{fmt::format("Relative errors{}{} (estimated)", study.is_grouped() ? " by group" : "",
                              is_swept ? " over the sweep" : ""),
                  {{"network", "of", "norm", "mean", "worst", "in the run"}}};
  if (study.is_grouped()) {
    section.rows[0] = {"group", "count", "of", "norm", "mean", "std", "worst", "in the run"};
    section.notes.push_back(fmt::format("std is the sample standard deviation between a group's networks{}.",
                                        is_swept ? ", each averaged over the sweep" : ""));
  }
  for (const Subject& subject : study::subjects_of(study))
    for (int q = 0; q < count(study.quantities()); ++q)
      for (const ErrorKind& kind : kinds) {
        if (!contains(study::kinds_of(study, q), kind))
          continue;
        const std::optional<Statistics> found =
            study::statistics_of(study, study::runs_of(study, subject), q, kind);
        std::vector<std::string>& row = section.rows.emplace_back(1, subject.name);
        if (study.is_grouped())
          row.push_back(std::to_string(subject.members.size()));
        append(row, {study.quantities()[q].name, kind.name(), found ? percent(found->mean) : "-"});
        if (study.is_grouped())
          row.push_back(found ? percent(found->deviation) : "-");
        append(row, {found ? percent(found->worst) : "-", found ? study.label_of(found->worst_run) : ""});
      }
  return section;
}

} // namespace

void add_member(const study::Member& member, Json& json) {
  if (member.group)
    json["group"] = *member.group;
  if (member.step)
    json["step"] = std::llround(*member.step);
}

void add_study(const Study& study, Json& json) {
  json["ranking"] = study::ranking(study);
  if (!study.parameters.empty()) {
    json["sweep"]["errors"] = statistics_json(study, study::natural_order(study));
    for (int k = 0; k < count(study.members.all); ++k)
      json["sweep"]["networks"].push_back(
          {{"network", study.members.all[k].path},
           {"errors", statistics_json(study, study::runs_of(study, {"", {k}}))}});
  }
  if (study.is_grouped())
    for (const Subject& group : study::subjects_of(study))
      json["groups"].push_back(group_json(study, group));
}

std::vector<Section> study_sections(const Study& study) {
  const std::vector<ErrorKind> kinds = study::main_kinds_of(study);
  std::vector<Section> sections{runs_section(study, kinds)};
  if (study.is_grouped() || !study.parameters.empty())
    sections.push_back(statistics_section(study, kinds));
  return sections;
}

std::optional<std::string> pooling_warning(const Study& study) {
  // A bare number in a name may as well be a seed.
  const bool has_checkpoints = study.members.step_name != study::unnamed_step;
  std::set<std::pair<std::string, std::string>> trainings;
  for (const study::Member& member : study.members.all)
    if (member.group &&
        !trainings.emplace(*member.group, has_checkpoints ? member.training : member.name).second)
      return "The statistics of a group pool several checkpoints of the same training.";
  return std::nullopt;
}

std::optional<Section> learned_constants_section(const Study& study, const Json& runs) {
  Section section{"Learned constants, beside the best fit to the data (estimated)",
                  {{"run", "constant", "learned", "best fit", "standard errors apart"}}};
  const auto number_in = [](const Json& value) {
    return value.is_null() ? std::nullopt : std::optional(value.get<double>());
  };
  for (const int k : study::natural_order(study)) {
    const Json fit = runs.at(k).value("fit", Json());
    for (const auto& [name, constant] : fit.items()) {
      if (!constant.contains("learned"))
        continue;
      const std::optional<double> deviation = number_in(constant["deviation"]);
      section.rows.push_back({study.label_of(k), name, figure(number_in(constant["learned"])),
                              figure(number_in(constant["value"])),
                              deviation ? fmt::format("{:.1f}", std::abs(*deviation)) : "-"});
    }
  }
  return section.rows.size() > 1 ? std::optional(section) : std::nullopt;
}

std::vector<std::string> study_warnings(const Study& study) {
  if (!study.is_grouped() && study.parameters.empty())
    return {};
  const std::vector<int> runs = study::natural_order(study);
  std::vector<std::string> keys;
  for (int q = 0; q < count(study.quantities()); ++q)
    for (const ErrorKind& kind : study::kinds_of(study, q)) {
      const auto has_figure = [&](int run) {
        return study::statistics_of(study, {run}, q, kind).has_value();
      };
      if (std::ranges::any_of(runs, has_figure) && !std::ranges::all_of(runs, has_figure))
        keys.push_back(study.quantities()[q].name + "." + kind.name());
    }
  std::vector<std::string> warnings;
  if (!keys.empty())
    warnings.push_back(fmt::format("Some runs give no figure for {}, or none for the whole time. So there is "
                                   "no mean and no worst case that would include one of those.",
                                   joined(keys)));
  for (const Subject& subject : study::subjects_of(study))
    if (study.is_grouped() && subject.members.size() == 1)
      warnings.push_back(
          fmt::format("The group {} has one network, and so no standard deviation.", subject.name));
  return warnings;
}

} // namespace pinncheck::report
