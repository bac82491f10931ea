#include "reference/requirements.h"

#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

[[noreturn]] void refuse(const std::string& text, const std::string& message) {
  throw InputError(fmt::format("--require {}: {}", text, message));
}

/// The index of `word` among `words`.
int find_word(const std::string& word, const std::vector<std::string>& words, const std::string& what,
              const std::string& text) {
  if (!contains(words, word))
    refuse(text, fmt::format("'{}' is not {}.{} Write one of: {}.", word, what, suggestion(word, words),
                             joined(words)));
  return static_cast<int>(std::ranges::find(words, word) - words.begin());
}

/// `name` is that of the error, as "u.l2".
RequirementCheck check_requirement(const Requirement& requirement, const std::string& name,
                                   const Expected<NormError>& error) {
  RequirementCheck check{.key = name + (requirement.is_relative ? ".relative" : ".value"),
                         .limit = requirement.limit};
  if (!error || (requirement.is_relative && !error->relative))
    return check;
  double lower = error->value - error->uncertainty;
  double upper = error->value + error->uncertainty;
  check.value = error->value;
  if (requirement.is_relative) {
    // Both divisors are positive, or there would be no relative error.
    lower /= error->solution_norm + error->solution_uncertainty;
    upper /= error->solution_norm - error->solution_uncertainty;
    check.value = *error->relative;
  }
  check.ruling = ruling_on(lower, upper, requirement.limit);
  return check;
}

RequirementCheck check_functional(const Requirement& requirement, const FunctionalValue& functional) {
  RequirementCheck check{
      .key = fmt::format("{}.{}", functional.name, requirement.is_relative ? "relative" : "error"),
      .limit = requirement.limit};
  if (!functional.error ||
      (requirement.is_relative && std::abs(*functional.reference) <= functional.uncertainty))
    return check;
  const double error = std::abs(*functional.error);
  const double divisor = requirement.is_relative ? std::abs(*functional.reference) : 1;
  const double of_divisor = requirement.is_relative ? functional.uncertainty : 0;
  check.value = error / divisor;
  check.ruling = ruling_on((error - functional.uncertainty) / (divisor + of_divisor),
                           (error + functional.uncertainty) / (divisor - of_divisor), requirement.limit);
  return check;
}

/// Nothing unless the `words` of `text` name a functional. A norm of the same name comes first.
std::optional<Requirement> parse_functional_requirement(const std::string& text,
                                                        std::vector<std::string> words,
                                                        const problem::Problem& problem, Coverage coverage) {
  const bool is_marked = words.size() == 3 && words[0] == "functionals" &&
                         std::ranges::count(problem.quantities, words[0], &problem::Quantity::name) == 0;
  if (is_marked)
    words.erase(words.begin());
  std::vector<std::string> names;
  for (const problem::Functional& functional : problem.functionals)
    names.push_back(functional.name);
  const bool is_norm = std::ranges::count(norm_definitions(), words[0], &NormDefinition::name) > 0 ||
                       coverage == Coverage::points;
  if (words.size() != 2 || (!is_marked && (is_norm || !contains(names, words[0]))))
    return std::nullopt;
  if (coverage == Coverage::points)
    refuse(text, "a functional needs the network, and a table of predictions gives none.");
  return Requirement{
      .quantity = std::nullopt,
      .is_relative = find_word(words[1], {"error", "relative"}, "a kind of limit on a functional", text) == 1,
      .limit = limit_of(text),
      .functional = names[find_word(words[0], names, "a functional", text)]};
}

/// Nothing unless the `words` of `text` name an entry of [norms]. A functional of the same name comes first.
std::optional<Requirement> parse_own_norm_requirement(const std::string& text, std::vector<std::string> words,
                                                      const problem::Problem& problem, Coverage coverage) {
  if (words.size() == 3 && words[0] == "norms")
    words.erase(words.begin());
  if (words.size() != 2 || std::ranges::count(problem.own_norms, words[0], &problem::OwnNorm::name) == 0)
    return std::nullopt;
  if (coverage == Coverage::points)
    refuse(text, "a norm needs the network, and a table of predictions gives none.");
  return Requirement{.quantity = std::nullopt,
                     .is_relative = find_word(words[1], {"value", "relative"}, "a kind of limit", text) == 1,
                     .limit = limit_of(text),
                     .own_norm = words[0]};
}

} // namespace

std::vector<Norm> norms_of(const forms::Formulation& formulation,
                           const std::optional<std::string>& quantity) {
  std::set<Norm> norms{Norm::l2, Norm::c0};
  if (has_l2_max(formulation.problem))
    norms.insert(Norm::l2_max);
  for (const Field& unknown : formulation.fields()) {
    if (quantity && unknown.name != *quantity)
      continue;
    if (measure::has_gradient_norm(formulation, unknown))
      norms.insert({Norm::h1_semi, Norm::h1});
    if (!formulation.problem.evolution)
      norms.insert(Norm::h2);
    if (unknown.is_vector && contains(formulation.form.curl_components, unknown.first))
      norms.insert(Norm::hcurl);
  }
  return {norms.begin(), norms.end()};
}

double limit_of(const std::string& text) {
  const auto sign = text.find('=');
  const auto limit = sign == std::string::npos
                         ? std::nullopt
                         : parse_number(trimmed(std::string_view(text).substr(sign + 1)));
  if (!limit || *limit < 0)
    refuse(text, "it must end in '=' and a number that is not negative, as in =1e-3.");
  return *limit;
}

Requirement parse_requirement(const std::string& text, const forms::Formulation& formulation,
                              Coverage coverage) {
  std::vector<std::string> words;
  boost::split(words, trimmed(std::string_view(text).substr(0, text.find('='))),
               [](char c) { return c == '.'; });
  if (const auto on_functional = parse_functional_requirement(text, words, formulation.problem, coverage))
    return *on_functional;
  if (const auto on_own_norm = parse_own_norm_requirement(text, words, formulation.problem, coverage))
    return *on_own_norm;
  if (words.size() == 2)
    words.insert(words.begin(), "");
  if (words.size() != 3)
    refuse(text, "write NORM.value=LIMIT or NORM.relative=LIMIT, as in l2.relative=1e-3 or p.c0.value=0.01. "
                 "For a functional, write NAME.error=LIMIT or NAME.relative=LIMIT.");
  Requirement requirement{.quantity = std::nullopt, .coverage = coverage};

  if (!words[0].empty()) {
    std::vector<std::string> names;
    for (const problem::Quantity& quantity : formulation.problem.quantities)
      if (quantity.is_field || coverage == Coverage::domain)
        names.push_back(quantity.name);
    requirement.quantity = names[find_word(words[0], names, "a field or a quantity", text)];
  }

  const std::vector<Norm> norms = coverage == Coverage::domain ? norms_of(formulation, requirement.quantity)
                                                               : std::vector{Norm::l2, Norm::c0};
  std::vector<std::string> norm_names;
  for (const Norm norm : norms)
    norm_names.push_back(name_of(norm, coverage));
  boost::replace_all(words[1], "-", "_");
  requirement.is_broken = words[1].starts_with("h1") && words[1].ends_with(broken_suffix);
  if (requirement.is_broken)
    boost::erase_last(words[1], broken_suffix);
  std::vector<std::string> functionals;
  for (const problem::Functional& functional : formulation.problem.functionals)
    functionals.push_back(functional.name);
  const std::string what = functionals.empty()
                               ? "a norm here"
                               : fmt::format("a functional ({}) or a norm here", joined(functionals));
  requirement.norm = norms[find_word(words[1], norm_names, what, text)];

  requirement.is_relative = find_word(words[2], {"value", "relative"}, "a kind of limit", text) == 1;
  requirement.limit = limit_of(text);
  return requirement;
}

Ruling ruling_on(double lower, double upper, double limit) {
  if (upper <= limit)
    return Ruling::met;
  return lower > limit ? Ruling::failed : Ruling::undecided;
}

std::vector<RequirementCheck> check_requirements(const std::vector<Requirement>& requirements,
                                                 const std::vector<FieldErrors>& errors, bool end_early,
                                                 const std::vector<FunctionalValue>& functionals,
                                                 const std::vector<OwnNormError>& own_norms) {
  std::vector<RequirementCheck> checks;
  for (const Requirement& requirement : requirements) {
    if (requirement.functional) {
      checks.push_back(check_functional(
          requirement, *std::ranges::find(functionals, *requirement.functional, &FunctionalValue::name)));
      continue;
    }
    const auto add_check = [&](const std::string& name, const Expected<NormError>& error) {
      checks.push_back(check_requirement(requirement, name, error));
      const bool is_mean = requirement.coverage == Coverage::points && requirement.norm == Norm::l2;
      if (end_early && (requirement.is_relative || is_mean || checks.back().ruling == Ruling::met))
        checks.back().ruling = Ruling::undecided;
    };
    if (requirement.own_norm) {
      const auto found = std::ranges::find(own_norms, *requirement.own_norm, &OwnNormError::name);
      add_check("norms." + *requirement.own_norm,
                found == own_norms.end() ? Expected<NormError>() : found->error);
      continue;
    }
    for (const FieldErrors& quantity : errors) {
      const bool is_meant = requirement.quantity ? *requirement.quantity == quantity.name : quantity.is_field;
      if (!is_meant || !quantity.norms.contains(requirement.norm))
        continue;
      const auto& norms = requirement.is_broken && quantity.broken_norms.contains(requirement.norm)
                              ? quantity.broken_norms
                              : quantity.norms;
      add_check(fmt::format("{}.{}{}", quantity.name, name_of(requirement.norm, requirement.coverage),
                            requirement.is_broken ? broken_suffix : ""),
                norms.at(requirement.norm));
    }
  }
  return checks;
}

} // namespace pinncheck::reference
