#include "commands/constant_requirements.h"

#include "support/containers.h"
#include "support/text.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

namespace pinncheck::commands {
namespace {

using constants::Constants;
using constants::Range;

constexpr Range unknown{-HUGE_VAL, HUGE_VAL};

Range range_of(const Expected<Estimate>& constant) {
  return constant ? Range{constant->value - constant->uncertainty, constant->value + constant->uncertainty}
                  : unknown;
}

/// Even where alpha has no figure, a verdict or a discrete value may bound it.
Range range_of_alpha(const Constants& constants) {
  Range range = range_of(constants.alpha);
  range.lower = std::max(range.lower, constants.alpha_lower.optional().value_or(-HUGE_VAL));
  if (constants.is_coercive.optional() == false)
    range.upper = std::min(range.upper, 0.0);
  if (!constants.alpha && !constants.levels.empty() && !constants.has_penalty)
    range.upper = std::fmin(range.upper, constants.levels.back().alpha + constants.rounding);
  return range;
}

reference::RequirementCheck check_constant(const ConstantRequirement& requirement,
                                           const Constants& constants) {
  const std::map<std::string, Expected<Estimate>> figures{{"alpha", constants.alpha},
                                                          {"inf_sup", constants.inf_sup},
                                                          {"continuity", constants.continuity},
                                                          {"poincare", constants.poincare}};
  const std::string& key = requirement.key;
  reference::RequirementCheck check{.key = key, .limit = requirement.limit};
  Range range = range_of_alpha(constants);
  if (key == "alpha.lower") {
    check.value = constants.alpha_lower.optional();
    range.lower = check.value.value_or(-HUGE_VAL);
  } else if (const Expected<Estimate>& figure = figures.at(key); figure) {
    check.value = figure->value;
  }
  if (!key.starts_with("alpha"))
    range = range_of(figures.at(key));
  const bool is_upper_limit = key == "continuity" || key == "poincare";
  check.ruling = is_upper_limit ? reference::ruling_on(range.lower, range.upper, check.limit)
                                : reference::ruling_on(-range.upper, -range.lower, -check.limit);
  return check;
}

} // namespace

std::vector<ConstantRequirement> parse_constant_requirements(const std::vector<std::string>& texts) {
  const std::vector<std::string> keys{"alpha", "alpha.lower", "inf_sup", "continuity", "poincare"};
  std::vector<ConstantRequirement> requirements;
  for (const std::string& text : texts) {
    const std::string key = boost::replace_all_copy(
        std::string(trimmed(std::string_view(text).substr(0, text.find('=')))), "-", "_");
    if (!contains(keys, key))
      throw InputError(
          fmt::format("--require {}: '{}' is no constant.{} Write alpha=LIMIT, alpha.lower=LIMIT or "
                      "inf_sup=LIMIT for at least that, and continuity=LIMIT or poincare=LIMIT for at most.",
                      text, key, suggestion(key, keys)));
    requirements.push_back({key, reference::limit_of(text)});
  }
  return requirements;
}

std::vector<reference::RequirementCheck> check_constants(const std::vector<ConstantRequirement>& requirements,
                                                         const Constants& constants) {
  std::vector<reference::RequirementCheck> checks;
  for (const ConstantRequirement& requirement : requirements)
    checks.push_back(check_constant(requirement, constants));
  return checks;
}

} // namespace pinncheck::commands
