#include "io/meshes/inp_keywords.h"

#include "io/meshes/words.h"
#include "support/containers.h"
#include "support/text.h"

#include <array>

namespace pinncheck::io {
namespace {

std::string spelt_out(std::string_view word, std::initializer_list<std::string_view> full_words) {
  constexpr std::size_t shortest = 3;
  std::string name = lower_case(word);
  std::erase_if(name, [](char c) { return c == ' ' || c == '\t' || c == '*'; });
  for (const std::string_view full : full_words)
    if (name.size() >= shortest && full.starts_with(name))
      return std::string(full);
  return name;
}

std::string parameter_name(std::string_view field) {
  return spelt_out(field.substr(0, field.find('=')), {"elset", "generate", "input", "instance", "internal",
                                                      "name", "nset", "system", "type", "unsorted"});
}

void add_parameters(const std::vector<std::string>& fields, int first, Keyword& keyword) {
  for (int k = first; k < count(fields); ++k) {
    const std::size_t sign = fields[k].find('=');
    keyword.parameters[parameter_name(fields[k])] =
        sign == std::string::npos ? "" : trimmed(std::string_view(fields[k]).substr(sign + 1));
  }
}

/// A keyword line that ends in a comma goes on in the next. Some writers leave that comma before data.
bool holds_parameters(const DataLine& line) {
  const std::vector<std::string> fields = line.fields();
  return line.text.find('=') != std::string_view::npos ||
         (!fields.empty() && contains(std::array{"generate", "internal", "unsorted"}, lower_case(fields[0])));
}

} // namespace

std::vector<std::string> DataLine::fields() const {
  std::vector<std::string> result(1);
  bool is_quoted = false;
  for (const char c : text) {
    if (c == '"')
      is_quoted = !is_quoted;
    else if (c == ',' && !is_quoted)
      result.emplace_back();
    else
      result.back() += c;
  }
  for (std::string& field : result)
    field = std::string(trimmed(field));
  while (!result.empty() && result.back().empty())
    result.pop_back();
  return result;
}

std::string Keyword::value(const std::string& parameter) const {
  return has(parameter) ? parameters.at(parameter) : "";
}

std::vector<Keyword> keywords_of(std::string_view text) {
  std::vector<Keyword> keywords;
  bool is_open = false;
  int number = 0;
  for (const std::string_view whole_line : lines_of(text)) {
    const DataLine line{++number, trimmed(whole_line)};
    if (line.text.find_first_not_of(", \t\"") == std::string_view::npos || line.text.starts_with("**"))
      continue;
    if (line.text.starts_with('*')) {
      const std::vector<std::string> fields = line.fields();
      keywords.push_back({spelt_out(fields[0], {"element", "elset", "include", "instance", "node", "nset",
                                                "surface", "system"}),
                          number});
      add_parameters(fields, 1, keywords.back());
    } else if (is_open && holds_parameters(line)) {
      add_parameters(line.fields(), 0, keywords.back());
    } else if (!keywords.empty()) {
      keywords.back().data.push_back(line);
    }
    is_open = !keywords.empty() && keywords.back().data.empty() && line.text.ends_with(',');
  }
  return keywords;
}

} // namespace pinncheck::io
