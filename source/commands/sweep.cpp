#include "commands/sweep.h"

#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

namespace pinncheck::commands {

Sweep parse_sweep(const std::string& text, const problem::ProblemFile& file) {
  constexpr int most_values = 1000;
  std::vector<std::string> words;
  boost::split(words, text, [](char c) { return c == '=' || c == ':'; });
  std::vector<double> numbers;
  for (int k = 1; k < count(words); ++k)
    numbers.push_back(parse_number(trimmed(words[k])).value_or(NAN));
  if (numbers.size() != 3 || !std::isfinite(numbers[1] - numbers[0]) ||
      numbers[2] != std::floor(numbers[2]) || numbers[2] < 1 || numbers[2] > most_values)
    throw InputError(
        fmt::format("--sweep {}: write NAME=FROM:TO:COUNT, as in k=0:10:11, with a count from 1 to {}.", text,
                    most_values));
  Sweep sweep{std::string(trimmed(words[0]))};
  for (int k = 0; k < numbers[2]; ++k)
    sweep.values.push_back(std::lerp(numbers[0], numbers[1], k / std::max(1.0, numbers[2] - 1)));
  swept(file, sweep, numbers[0]);
  return sweep;
}

problem::ProblemFile swept(problem::ProblemFile file, const Sweep& sweep, double value) {
  problem::override_definition(file, fmt::format("{}={}", sweep.name, value), "--sweep");
  return file;
}

void add_run(const CommandOutput& run, const std::string& label, CommandOutput& all) {
  all.json["runs"].push_back(complete_json(run));
  for (const std::string& warning : run.warnings)
    if (std::none_of(all.warnings.begin(), all.warnings.end(),
                     [&](const std::string& known) { return known.ends_with(warning); }))
      all.warnings.push_back(fmt::format("{}: {}", label, warning));
  // A requirement that fails settles the matter, whatever else is open.
  if (run.status != Status::done && all.status != Status::requirement_failed) {
    all.status = run.status;
    all.error = run.error.empty() ? "" : fmt::format("{}: {}", label, run.error);
  }
}

} // namespace pinncheck::commands
