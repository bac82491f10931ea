#include "study/study.h"

#include "reference/norms.h"
#include "support/containers.h"
#include "support/text.h"

#include <boost/math/statistics/univariate_statistics.hpp>
#include <fmt/format.h>

#include <numeric>
#include <set>

namespace pinncheck::study {
namespace {

std::vector<int> indices_of(int size) {
  std::vector<int> indices(size);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::vector<int> members_in_natural_order(const Study& study) {
  std::vector<int> order = indices_of(count(study.members.all));
  std::ranges::stable_sort(order, precedes_naturally, [&](int k) { return study.members.all[k].path; });
  return order;
}

/// The quotient is largest for the largest error over the least norm of the solution. That is positive, or
/// there would be no relative error.
double uncertainty_of_relative(const NormError& error) {
  return (error.value + error.uncertainty) / (error.solution_norm - error.solution_uncertainty) -
         *error.relative;
}

} // namespace

std::string value_text(double value) {
  const std::string typed = fmt::format("{:.10g}", value);
  return parse_number(typed) == value ? typed : fmt::format("{:g}", value);
}

std::string Study::setting_of(int point, std::optional<int> but) const {
  std::vector<std::string> settings;
  for (int k = 0; k < count(parameters); ++k)
    if (k != but)
      settings.push_back(parameters[k] + " = " + value_text(points[point][k]));
  return joined(settings);
}

std::string Study::label_of(int run) const {
  const std::string& name = members.all[runs[run].member].name;
  if (parameters.empty())
    return name;
  return setting_of(runs[run].point) + (members.all.size() > 1 ? ", " + name : "");
}

std::pair<int, double> badness(const Verification& verification) {
  int n_unknown = verification.history && verification.history->cut_short ? 1 : 0;
  double largest = 0;
  for (const FieldErrors& quantity : verification.errors) {
    if (!quantity.is_field)
      continue;
    if (const Expected<NormError>& error = quantity.norms.at(Norm::l2))
      largest = std::max(largest, error->relative.optional().value_or(error->value));
    else
      ++n_unknown;
  }
  return {n_unknown, largest};
}

std::vector<int> ranking(const Study& study) {
  std::vector<int> order = indices_of(count(study.runs));
  std::ranges::stable_sort(order, {}, [&](int k) { return badness(study.runs[k].verification); });
  return order;
}

std::vector<int> natural_order(const Study& study) {
  const std::vector<int> members = members_in_natural_order(study);
  std::vector<int> order = indices_of(count(study.runs));
  std::ranges::stable_sort(order, {}, [&](int k) {
    return std::pair(study.runs[k].point, std::ranges::find(members, study.runs[k].member));
  });
  return order;
}

std::vector<Subject> subjects_of(const Study& study) {
  std::vector<Subject> subjects;
  for (const int k : members_in_natural_order(study)) {
    const Member& member = study.members.all[k];
    const auto known =
        member.group ? std::ranges::find(subjects, *member.group, &Subject::name) : subjects.end();
    if (known == subjects.end())
      subjects.push_back({member.group.value_or(member.name), {k}});
    else
      known->members.push_back(k);
  }
  std::ranges::stable_sort(subjects, precedes_naturally, &Subject::name);
  return subjects;
}

std::vector<int> runs_of(const Study& study, const Subject& subject, std::optional<int> point) {
  std::vector<int> runs = indices_of(count(study.runs));
  std::erase_if(runs, [&](int k) {
    return !contains(subject.members, study.runs[k].member) || (point && study.runs[k].point != *point);
  });
  return runs;
}

std::string ErrorKind::name() const {
  return reference::name_of(norm) + (is_broken ? reference::broken_suffix : "");
}

const Expected<NormError>* error_of(const Run& run, int quantity, ErrorKind kind) {
  const FieldErrors& errors = run.verification.errors.at(quantity);
  const auto found = errors.broken_norms.find(kind.norm);
  if (kind.is_broken && found != errors.broken_norms.end())
    return &found->second;
  // The broken norm of a network that does not jump is the usual one.
  return errors.norms.contains(kind.norm) ? &errors.norms.at(kind.norm) : nullptr;
}

std::vector<ErrorKind> kinds_of(const Study& study, int quantity) {
  std::set<ErrorKind> kinds;
  for (const Run& run : study.runs) {
    for (const auto& [norm, error] : run.verification.errors.at(quantity).norms)
      kinds.insert({norm, false});
    for (const auto& [norm, error] : run.verification.errors.at(quantity).broken_norms)
      kinds.insert({norm, true});
  }
  return {kinds.begin(), kinds.end()};
}

std::vector<ErrorKind> main_kinds_of(const Study& study) {
  constexpr std::array main_norms{Norm::l2, Norm::h1, Norm::hcurl, Norm::c0};
  std::set<ErrorKind> kinds{{Norm::l2, false}};
  for (int quantity = 0; quantity < count(study.quantities()); ++quantity)
    for (const ErrorKind& kind : kinds_of(study, quantity)) {
      const auto has_figure = [&](const Run& run) {
        const Expected<NormError>* error = error_of(run, quantity, kind);
        return error != nullptr && error->has_value();
      };
      if (contains(main_norms, kind.norm) && std::ranges::any_of(study.runs, has_figure))
        kinds.insert(kind);
    }
  return {kinds.begin(), kinds.end()};
}

std::optional<Statistics> statistics_of(const Study& study, const std::vector<int>& runs, int quantity,
                                        ErrorKind kind) {
  Statistics statistics{.worst = -HUGE_VAL};
  std::map<int, std::vector<double>> by_member;
  for (const int k : runs) {
    const Run& run = study.runs[k];
    const Expected<NormError>* entry = error_of(run, quantity, kind);
    const bool ends_early = run.verification.history && run.verification.history->cut_short;
    if (entry == nullptr || !entry->has_value() || !(*entry)->relative || ends_early)
      return std::nullopt;
    const NormError& error = **entry;
    by_member[run.member].push_back(*error.relative);
    statistics.uncertainty += uncertainty_of_relative(error) / count(runs);
    if (*error.relative > statistics.worst) {
      statistics.worst = *error.relative;
      statistics.worst_run = k;
    }
  }
  std::vector<double> means;
  for (const auto& [member, errors] : by_member)
    means.push_back(boost::math::statistics::mean(errors));
  statistics.mean = boost::math::statistics::mean(means);
  if (means.size() > 1)
    statistics.deviation = std::sqrt(boost::math::statistics::sample_variance(means));
  return statistics;
}

} // namespace pinncheck::study
