#include "problem/problem_file.h"

#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <algorithm>

namespace pinncheck::problem {

void override_definition(ProblemFile& file, const std::string& setting, const std::string& option) {
  const std::size_t equals_sign = setting.find('=');
  if (equals_sign == std::string::npos)
    throw InputError(fmt::format("{} {}: write NAME=VALUE, as in k=2.", option, setting));
  const std::string name(trimmed(setting.substr(0, equals_sign)));
  const auto definition = std::ranges::find(file.definitions, name, &NamedText::name);
  if (definition == file.definitions.end() && file.time && name == "t")
    throw InputError(fmt::format(
        "{} {}: only 'coercivity' looks at a single time. To measure errors on a part of the interval, write "
        "--within \"t < 0.5\".",
        option, setting));
  if (definition == file.definitions.end())
    throw InputError(fmt::format("{} {}: {} has no '{}' in [define].{} Add it there first.", option, setting,
                                 file.path.string(), name, suggestion(name, names_of(file.definitions))));
  definition->source = {.text = setting.substr(equals_sign + 1), .place = option + " " + name};
  std::erase_if(file.tables, [&](const TableEntry& table) { return table.name == name; });
  file.overridden.insert(name);
}

const NamedText* find_named(const std::vector<NamedText>& entries, const std::string& name) {
  const auto found = std::ranges::find(entries, name, &NamedText::name);
  return found == entries.end() ? nullptr : &*found;
}

std::vector<std::string> names_of(const std::vector<NamedText>& entries) {
  std::vector<std::string> names;
  for (const NamedText& entry : entries)
    names.push_back(entry.name);
  return names;
}

} // namespace pinncheck::problem
