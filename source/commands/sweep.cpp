#include "commands/sweep.h"

#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

namespace pinncheck::commands {

Sweep parse_sweep(const std::string& text, const problem::ProblemFile& file, bool may_be_time) {
  // Far above real use: each value is a whole run.
  constexpr int max_values = 1000;
  const std::string advice = fmt::format(
      "--sweep {}: write NAME=FROM:TO:COUNT, as in k=0:10:11, with a count from 1 to {}.", text, max_values);
  std::vector<std::string> words;
  boost::split(words, text, [](char c) { return c == '=' || c == ':'; });
  if (words.size() != 4)
    throw InputError(advice);
  const double from = parse_number(trimmed(words[1])).value_or(NAN);
  const double to = parse_number(trimmed(words[2])).value_or(NAN);
  const double n_values = parse_number(trimmed(words[3])).value_or(NAN);
  if (!std::isfinite(to - from) || n_values != std::floor(n_values) || n_values < 1 || n_values > max_values)
    throw InputError(advice);
  Sweep sweep{std::string(trimmed(words[0]))};
  // A value that should be zero may decide the kind of the problem.
  const double rounding = 1e-15 * std::min(std::abs(from), std::abs(to));
  for (int k = 0; k < n_values; ++k) {
    const double value = std::lerp(from, to, k / std::max(1.0, n_values - 1));
    sweep.values.push_back(std::abs(value) < rounding ? 0 : value);
  }
  sweep.is_time = may_be_time && file.time && sweep.name == "t";
  // This throws if the file has no such definition.
  swept(file, sweep, from);
  return sweep;
}

problem::ProblemFile swept(problem::ProblemFile file, const Sweep& sweep, double value) {
  if (!sweep.is_time)
    problem::override_definition(file, fmt::format("{}={}", sweep.name, value), "--sweep");
  return file;
}

void add_run(const CommandOutput& run, const std::string& label, CommandOutput& all) {
  all.json["runs"].push_back(complete_json(run));
  for (const std::string& warning : run.warnings) {
    const auto is_same = [&](const std::string& known) { return known.ends_with(warning); };
    if (std::ranges::none_of(all.warnings, is_same))
      all.warnings.push_back(fmt::format("{}: {}", label, warning));
  }
  // A requirement that fails settles the matter, whatever else is open.
  if (run.status != Status::done && all.status != Status::requirement_failed) {
    all.status = run.status;
    all.error = run.error ? std::optional(fmt::format("{}: {}", label, *run.error)) : std::nullopt;
  }
}

} // namespace pinncheck::commands
