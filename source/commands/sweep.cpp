#include "commands/sweep.h"

#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <set>

namespace pinncheck::commands {
namespace {

/// Both are far above real use: each value, and each point of a grid, is a whole run.
constexpr int max_values = 1000;
constexpr int max_grid_points = 2500;

double number_or_nan(const std::string& word) {
  return parse_number(trimmed(word)).value_or(NAN);
}

std::vector<double> even_values(double from, double to, int n_values) {
  // A value that should be zero may decide the kind of the problem.
  const double rounding = 1e-15 * std::min(std::abs(from), std::abs(to));
  std::vector<double> values;
  for (int k = 0; k < n_values; ++k) {
    const double value = std::lerp(from, to, k / std::max(1.0, n_values - 1.0));
    values.push_back(std::abs(value) < rounding ? 0 : value);
  }
  return values;
}

/// Both ends must have the same sign.
std::vector<double> logarithmic_values(double from, double to, int n_values) {
  std::vector<double> values = even_values(std::log10(std::abs(from)), std::log10(std::abs(to)), n_values);
  // The last digits are rounding. Without them, a value that should be 0.01 is the one that is typed so.
  for (double& value : values)
    value = number_or_nan(fmt::format("{:.12g}", std::copysign(std::pow(10, value), from)));
  values.back() = to;
  values.front() = from;
  return values;
}

/// Empty if `text` has no such form.
std::vector<double> values_of(const std::string& text, const std::string& option) {
  const std::vector<std::string> words = split_at(':', text);
  if (words.size() == 1) {
    std::vector<double> values;
    std::ranges::transform(split_at(',', text), std::back_inserter(values), number_or_nan);
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) ||
        count(values) > max_values)
      return {};
    if (std::set(values.begin(), values.end()).size() < values.size())
      throw InputError(
          option + ": a value stands twice. Commas separate the values, and a point is the decimal mark.");
    return values;
  }
  const bool is_logarithmic = words.size() == 4 && lower_case(trimmed(words[3])) == "log";
  if (words.size() != 3 && !is_logarithmic)
    return {};
  const double from = number_or_nan(words[0]);
  const double to = number_or_nan(words[1]);
  const double n_values = number_or_nan(words[2]);
  if (!std::isfinite(to - from) || n_values != std::floor(n_values) || n_values < 1 || n_values > max_values)
    return {};
  if (!is_logarithmic)
    return even_values(from, to, static_cast<int>(n_values));
  if (from == 0 || to == 0 || (from < 0) != (to < 0))
    throw InputError(option +
                     ": logarithmic steps cannot reach or pass zero. Give two ends of one sign, or a list.");
  return logarithmic_values(from, to, static_cast<int>(n_values));
}

Sweep parse_sweep(const std::string& text, const problem::ProblemFile& file, bool may_be_time) {
  const std::vector<std::string> sides = split_at('=', text);
  Sweep sweep{std::string(trimmed(sides[0]))};
  if (sides.size() == 2)
    sweep.values = values_of(sides[1], "--sweep " + text);
  if (sweep.values.empty())
    throw InputError(fmt::format("--sweep {}: write NAME=FROM:TO:COUNT, as in k=0:10:11, with a count from 1 "
                                 "to {}. For logarithmic steps "
                                 "write k=1e-3:1:4:log, and for a list k=0.1,0.3,1.",
                                 text, max_values));
  sweep.is_time = may_be_time && file.time && sweep.name == "t";
  // This throws if the file has no such definition.
  swept(file, sweep, sweep.values[0]);
  return sweep;
}

} // namespace

std::vector<Sweep> parse_sweeps(const std::string& first, const std::vector<std::string>& further,
                                const problem::ProblemFile& file, bool may_be_time,
                                std::vector<std::string>& warnings) {
  std::vector<std::string> texts = further;
  if (!first.empty())
    texts.insert(texts.begin(), first);
  std::vector<Sweep> sweeps;
  int n_points = 1;
  for (const std::string& text : texts) {
    const Sweep sweep = parse_sweep(text, file, may_be_time);
    if (std::ranges::count(sweeps, sweep.name, &Sweep::name) > 0)
      throw InputError(
          fmt::format("--sweep {}: {} is swept already. Give all its values in one list.", text, sweep.name));
    n_points *= count(sweep.values);
    if (n_points > max_grid_points)
      throw InputError(fmt::format("--sweep {}: the grid may have {} points at most. Take fewer values.",
                                   text, max_grid_points));
    if (file.overridden.contains(sweep.name))
      warnings.push_back(
          fmt::format("The sweep takes the place of the value that {} was set to.", sweep.name));
    sweeps.push_back(sweep);
  }
  return sweeps;
}

std::vector<std::vector<double>> grid_of(const std::vector<Sweep>& sweeps) {
  std::vector<std::vector<double>> points(1);
  for (const Sweep& sweep : sweeps) {
    std::vector<std::vector<double>> longer;
    for (const std::vector<double>& point : points)
      for (const double value : sweep.values)
        longer.emplace_back(point).push_back(value);
    points = longer;
  }
  return points;
}

problem::ProblemFile swept(problem::ProblemFile file, const Sweep& sweep, double value) {
  if (!sweep.is_time)
    problem::override_definition(file, fmt::format("{}={}", sweep.name, value), "--sweep");
  return file;
}

} // namespace pinncheck::commands
