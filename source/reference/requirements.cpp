#include "reference/requirements.h"

#include "support/containers.h"
#include "support/errors.h"
#include "support/text.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

[[noreturn]] void refuse(const std::string& text, const std::string& message) {
  throw InputError(fmt::format("--require {}: {}", text, message));
}

void check_among(const std::string& word, const std::vector<std::string>& words, const std::string& what,
                 const std::string& text) {
  if (!contains(words, word))
    refuse(text, fmt::format("'{}' is not {}.{} Write one of: {}.", word, what, suggestion(word, words),
                             joined(words)));
}

RequirementCheck check_requirements(const Requirement& requirement, const std::string& name,
                                    const NormError& error) {
  RequirementCheck result{
      fmt::format("{}.{}.{}", name, error.norm, requirement.is_relative ? "relative" : "value"),
      requirement.limit,
      requirement.is_relative ? error.relative()
      : error.absence.empty() ? std::optional(error.value)
                              : std::nullopt};
  if (!result.value)
    return result;
  const double least = requirement.is_relative ? error.size - error.size_uncertainty : 1;
  const double most = requirement.is_relative ? error.size + error.size_uncertainty : 1;
  if (error.value + error.uncertainty <= requirement.limit * least)
    result.ruling = Ruling::met;
  if (error.value - error.uncertainty > requirement.limit * most)
    result.ruling = Ruling::failed;
  return result;
}

} // namespace

std::vector<std::string> norms_of(const forms::Formulation& formulation, const std::string& quantity) {
  std::vector<std::string> norms{"l2", "c0"};
  for (const Field& f : formulation.fields()) {
    if (!quantity.empty() && f.name != quantity)
      continue;
    if (!contains(norms, "h1"))
      append(norms, {"h1_semi", "h1", "h2"});
    if (f.is_vector && contains(formulation.form.curl_components, f.first))
      norms.emplace_back("hcurl");
  }
  return norms;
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
                              bool is_sampled) {
  std::vector<std::string> words;
  boost::split(words, trimmed(std::string_view(text).substr(0, text.find('='))),
               [](char c) { return c == '.'; });
  if (words.size() == 2)
    words.insert(words.begin(), "");
  if (words.size() != 3)
    refuse(text, "write NORM.value=LIMIT or NORM.relative=LIMIT, as in l2.relative=1e-3 or p.c0.value=0.01.");
  std::vector<std::string> names;
  for (const problem::Quantity& quantity : formulation.problem.quantities)
    if (quantity.is_field || !is_sampled)
      names.push_back(quantity.name);
  if (!words[0].empty())
    check_among(words[0], names, "a field or a quantity", text);
  boost::replace_all(words[1], "-", "_");
  check_among(words[1], is_sampled ? std::vector<std::string>{"rms", "max"} : norms_of(formulation, words[0]),
              "a norm here", text);
  check_among(words[2], {"value", "relative"}, "a figure", text);
  return {words[0], words[1], words[2] == "relative", limit_of(text)};
}

std::vector<RequirementCheck> check_requirements(const std::vector<Requirement>& requirements,
                                                 const std::vector<QuantityErrors>& errors) {
  std::vector<RequirementCheck> judgements;
  for (const Requirement& requirement : requirements)
    for (const QuantityErrors& quantity : errors)
      for (const NormError& error : quantity.norms)
        if (error.norm == requirement.norm &&
            (requirement.quantity.empty() ? quantity.is_field : requirement.quantity == quantity.name))
          judgements.push_back(check_requirements(requirement, quantity.name, error));
  return judgements;
}

} // namespace pinncheck::reference
