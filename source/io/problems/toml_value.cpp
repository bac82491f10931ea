#include "io/problems/toml_value.h"

#include "support/containers.h"
#include "support/limits.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <cmath>
#include <sstream>

namespace pinncheck::io {
namespace {

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);)
    lines.push_back(line);
  return lines;
}

/// toml++ limits the nesting of values, but not that of dotted keys such as a.b.c, and it recurses on both.
/// So this counts, before parsing, the dots in each run of characters that could be one key.
void check_key_nesting(const std::vector<std::string>& lines, const std::string& file) {
  // These stand between the decimal points of a long list or expression, and in no bare key.
  constexpr std::string_view separators = "=,()+*";
  for (int index = 0; index < count(lines); ++index) {
    if (lines[index].starts_with('#'))
      continue;
    int n_dots = 0;
    for (const char character : lines[index]) {
      if (contains(separators, character))
        n_dots = 0;
      else if (character == '.')
        ++n_dots;
      if (n_dots > limits::nesting)
        throw InputError(
            fmt::format("{}:{}: a key is nested more than {} deep.", file, index + 1, limits::nesting));
    }
  }
}

} // namespace

std::string TomlValue::place() const {
  return fmt::format("{}:{}", file_, node_->source().begin.line);
}

void TomlValue::fail(const std::string& message) const {
  throw InputError(fmt::format("{}: '{}' {}", place(), key_, message));
}

std::vector<TomlValue> TomlValue::entries() const {
  if (!is_table())
    fail(fmt::format("must be a table, as in {} = {{ name = ... }}.", key_));
  std::vector<TomlValue> values;
  for (const auto& [key, node] : *node_->as_table())
    values.emplace_back(node, file_, std::string(key.str()));
  // toml++ keeps them in alphabetical order.
  std::ranges::sort(values, [](const TomlValue& a, const TomlValue& b) {
    return a.node_->source().begin < b.node_->source().begin;
  });
  return values;
}

void TomlValue::allow_keys(const std::vector<std::string>& keys) const {
  const bool is_root = key_.empty();
  for (const TomlValue& entry : entries())
    if (!contains(keys, entry.key()))
      entry.fail(fmt::format("is an unknown key{}.{} The keys here are: {}.{}", is_root ? "" : " in " + key_,
                             suggestion(entry.key(), keys), joined(keys),
                             is_root ? "" : " A key of the whole file must stand above the first [table]."));
}

std::optional<TomlValue> TomlValue::find(const std::string& key) const {
  for (const TomlValue& entry : entries())
    if (entry.key() == key)
      return entry;
  return std::nullopt;
}

std::vector<TomlValue> TomlValue::items() const {
  if (!node_->is_array())
    return {*this};
  std::vector<TomlValue> values;
  for (const toml::node& item : *node_->as_array())
    values.emplace_back(item, file_, key_);
  return values;
}

SourceText TomlValue::text() const {
  if (!node_->is_string())
    fail("must be text in quotes.");
  return {node_->as_string()->get(), place()};
}

bool TomlValue::truth() const {
  if (!node_->is_boolean())
    fail("must be true or false, without quotes.");
  return node_->as_boolean()->get();
}

SourceText TomlValue::one_of(const std::vector<std::string>& words) const {
  const std::string word = lower_case(text().text);
  if (!contains(words, word))
    fail(fmt::format("cannot be '{}'.{} Write one of: {}.", word, suggestion(word, words), joined(words)));
  return {word, place()};
}

SourceText TomlValue::expression() const {
  if (node_->is_string())
    return text();
  if (node_->is_integer())
    return {std::to_string(node_->as_integer()->get()), place()};
  // The shortest text that reads back as the same number.
  if (node_->is_floating_point())
    return {fmt::format("{}", number(-HUGE_VAL, HUGE_VAL)), place()};
  if (!node_->is_array())
    fail("must be a number, or an expression in quotes.");
  std::vector<std::string> texts;
  for (const TomlValue& item : items())
    texts.push_back(item.expression().text);
  return {"[" + joined(texts) + "]", place()};
}

double TomlValue::number(double min, double max) const {
  const double value = node_->value<double>().value_or(NAN);
  if (node_->is_number() && !std::isfinite(value))
    fail("is NaN or infinite. Give a finite number.");
  if (!node_->is_number() || value < min || value > max)
    fail(fmt::format("must be a number from {} to {}.", min, max));
  return value;
}

long long TomlValue::integer(long long min, long long max) const {
  const double value = number(static_cast<double>(min), static_cast<double>(max));
  if (value != std::floor(value))
    fail("must be a whole number.");
  return static_cast<long long>(value);
}

toml::table parse_toml(const std::string& text, const std::string& file) {
  const std::vector<std::string> lines = lines_of(text);
  check_key_nesting(lines, file);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    // Lines and columns count from 1. An error at the end of the file may lie beyond the last line.
    const toml::source_position position = error.source().begin;
    const std::size_t index = position.line - 1;
    fail_at(
        {.text = index < lines.size() ? lines[index] : "",
         .place = fmt::format("{}:{}", file, position.line)},
        static_cast<int>(position.column) - 1,
        fmt::format("this is not valid TOML ({}). Expressions go in straight quotes, and a key stands once.",
                    error.description()));
  }
}

} // namespace pinncheck::io
