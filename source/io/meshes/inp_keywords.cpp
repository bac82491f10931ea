#include "io/meshes/inp_keywords.h"

#include "io/meshes/words.h"
#include "support/containers.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

/// Any number may be a label. Below 2^53, or about 9e15, each whole one is exact and fits a `long long`.
constexpr double max_magnitude = 1e15;

Fields split_fields(std::string_view text) {
  Fields fields(1);
  bool is_quoted = false;
  for (const char character : text) {
    if (character == '"')
      is_quoted = !is_quoted;
    else if (character == ',' && !is_quoted)
      fields.emplace_back();
    else
      fields.back() += character;
  }
  for (std::string& field : fields)
    field = std::string(trimmed(field));
  while (!fields.empty() && fields.back().empty())
    fields.pop_back();
  return fields;
}

/// Whether `split_fields` would find none.
bool is_blank(std::string_view text) {
  return text.find_first_not_of(", \t\r\"") == std::string_view::npos;
}

/// A word in lower case, without stars and blanks. If it starts one of `full_words`, that word.
std::string spelt_out(std::string_view word, std::initializer_list<std::string_view> full_words) {
  // Two letters, as in "el" or "in", would leave the choice open.
  constexpr std::size_t min_length = 3;
  std::string name = lower_case(word);
  std::erase_if(name,
                [](char character) { return character == ' ' || character == '\t' || character == '*'; });
  for (const std::string_view full_word : full_words)
    if (name.size() >= min_length && full_word.starts_with(name))
      return std::string(full_word);
  return name;
}

/// Each field is "NAME=VALUE" or "NAME".
void add_parameters(std::span<const std::string> fields, Keyword& keyword) {
  for (const std::string_view field : fields) {
    const std::size_t equals = field.find('=');
    const std::string name =
        spelt_out(field.substr(0, equals), {"elset", "generate", "input", "instance", "internal", "name",
                                            "nset", "system", "type", "unsorted"});
    keyword.parameters[name] = equals == std::string_view::npos ? "" : trimmed(field.substr(equals + 1));
  }
}

Keyword parse_keyword(const DataLine& line) {
  const Fields fields = split_fields(line.text);
  Keyword keyword{.name = spelt_out(fields[0], {"element", "elset", "include", "instance", "node", "nset",
                                                "surface", "system"}),
                  .line = line.number};
  add_parameters(std::span(fields).subspan(1), keyword);
  return keyword;
}

bool holds_parameters(std::string_view text) {
  const Fields fields = split_fields(text);
  const bool starts_with_flag =
      !fields.empty() && contains(std::array{"generate", "internal", "unsorted"}, lower_case(fields[0]));
  return starts_with_flag || text.find('=') != std::string_view::npos;
}

} // namespace

std::string Keyword::value(const std::string& parameter) const {
  return has(parameter) ? parameters.at(parameter) : "";
}

std::vector<Keyword> keywords_of(std::string_view text) {
  std::vector<Keyword> keywords;
  // A keyword line that ends in a comma goes on in the next. But some writers leave that comma before data.
  bool may_continue = false;
  int line_number = 0;
  for (const std::string_view whole_line : lines_of(text)) {
    ++line_number;
    const DataLine line{.number = line_number, .text = trimmed(whole_line)};
    if (is_blank(line.text) || line.text.starts_with("**"))
      continue;
    if (line.text.starts_with('*'))
      keywords.push_back(parse_keyword(line));
    else if (may_continue && holds_parameters(line.text))
      add_parameters(split_fields(line.text), keywords.back());
    else if (!keywords.empty())
      keywords.back().data.push_back(line);
    may_continue = !keywords.empty() && keywords.back().data.empty() && line.text.ends_with(',');
  }
  return keywords;
}

Fields InpCursor::read(const DataLine& line) {
  line_ = line.number;
  return split_fields(line.text);
}

Fields InpCursor::read(const Keyword& keyword, int index) {
  return index < count(keyword.data) ? read(keyword.data[index]) : Fields{};
}

double InpCursor::number(const Fields& fields, int index) const {
  if (index >= count(fields) || fields[index].empty())
    return 0;
  const std::optional<double> value = fortran_number(fields[index]);
  if (!value || std::abs(*value) > max_magnitude)
    fail(not_a_number(fields[index]) + ". Export the mesh again.");
  return *value;
}

long long InpCursor::label(const Fields& fields, int index) const {
  return std::llround(number(fields, index));
}

Point InpCursor::point(const Fields& fields, int first) const {
  return {number(fields, first), number(fields, first + 1), number(fields, first + 2)};
}

std::string InpCursor::located(const std::string& message) const {
  return fmt::format("{}:{}: {}", source_, line_, message);
}

void InpCursor::fail(const std::string& message) const {
  throw InputError(located(message));
}

} // namespace pinncheck::io
