#include "problem/problem_file.h"

#include "support/errors.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::problem {
void override_definition(ProblemFile& file, const std::string& setting, const std::string& option) {
  const auto sign = setting.find('=');
  if (sign == std::string::npos)
    throw InputError(fmt::format("{} {}: write NAME=VALUE, as in k=2.", option, setting));
  const std::string name(trimmed(setting.substr(0, sign)));
  for (NamedText& definition : file.definitions)
    if (definition.name == name) {
      definition.source = {setting.substr(sign + 1), option + " " + name};
      return;
    }
  throw InputError(fmt::format("{} {}: {} has no '{}' in [define].{} Add it there first.", option, setting,
                               file.path.string(), name, suggestion(name, names_of(file.definitions))));
}

const NamedText* find_named(const std::vector<NamedText>& entries, const std::string& name) {
  const auto found =
      std::find_if(entries.begin(), entries.end(), [&](const NamedText& e) { return e.name == name; });
  return found == entries.end() ? nullptr : &*found;
}

std::vector<std::string> names_of(const std::vector<NamedText>& entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const NamedText& entry : entries)
    names.push_back(entry.name);
  return names;
}

} // namespace pinncheck::problem
