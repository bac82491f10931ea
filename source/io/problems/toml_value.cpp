#include "io/problems/toml_value.h"

#include "support/containers.h"
#include "support/errors.h"
#include "support/limits.h"
#include "support/text.h"

#include <fmt/format.h>

#include <cmath>
#include <sstream>

namespace pinncheck::io {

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
  std::sort(values.begin(), values.end(), [](const TomlValue& a, const TomlValue& b) {
    return a.node_->source().begin < b.node_->source().begin;
  });
  return values;
}

void TomlValue::allow_keys(const std::vector<std::string>& keys) const {
  for (const TomlValue& entry : entries())
    if (!contains(keys, entry.key()))
      entry.fail(
          fmt::format("is an unknown key{}.{} The keys here are: {}.{}", key_.empty() ? "" : " in " + key_,
                      suggestion(entry.key(), keys), joined(keys),
                      key_.empty() ? "" : " A key of the whole file must stand above the first [table]."));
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

SourceText TomlValue::one_of(const std::vector<std::string>& words) const {
  SourceText word = text();
  word.text = lower_case(word.text);
  if (!contains(words, word.text))
    fail(fmt::format("cannot be '{}'.{} Write one of: {}.", word.text, suggestion(word.text, words),
                     joined(words)));
  return word;
}

SourceText TomlValue::expression() const {
  if (node_->is_string())
    return text();
  if (node_->is_integer())
    return {std::to_string(node_->as_integer()->get()), place()};
  if (node_->is_floating_point())
    return {fmt::format("{}", number(-HUGE_VAL, HUGE_VAL)), place()};
  if (!node_->is_array())
    fail("must be a number, or an expression in quotes.");
  std::vector<std::string> parts;
  for (const TomlValue& item : items())
    parts.push_back(item.expression().text);
  return {"[" + joined(parts) + "]", place()};
}

double TomlValue::number(double least, double most) const {
  const double value = node_->value<double>().value_or(NAN);
  if (node_->is_number() && !std::isfinite(value))
    fail("is NaN or infinite. Give a finite number.");
  if (!node_->is_number() || value < least || value > most)
    fail(fmt::format("must be a number from {} to {}.", least, most));
  return value;
}

long long TomlValue::integer(long long least, long long most) const {
  const double value = number(static_cast<double>(least), static_cast<double>(most));
  if (value != std::floor(value))
    fail("must be a whole number.");
  return static_cast<long long>(value);
}

toml::table parse_toml(const std::string& text, const std::string& file) {
  // The parser limits the nesting of values, but not that of dotted keys.
  int dots = 0;
  for (std::size_t at = 0, start = 0; at < text.size(); ++at) {
    const bool ends_key = std::string_view("\n=,()+*").find(text[at]) != std::string_view::npos;
    start = text[at] == '\n' ? at + 1 : start;
    dots = ends_key ? 0 : dots + (text[at] == '.' && text[start] != '#' ? 1 : 0);
    if (dots > limits::nesting)
      throw InputError(fmt::format("{}:{}: a key is nested more than {} deep.", file,
                                   1 + std::count(text.data(), &text[at], '\n'), limits::nesting));
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    std::istringstream lines(text);
    std::string line;
    for (unsigned number = 0; number < at.line; ++number)
      std::getline(lines, line);
    fail_at(
        {line, fmt::format("{}:{}", file, at.line)}, static_cast<int>(at.column) - 1,
        fmt::format("this is not valid TOML ({}). Expressions go in straight quotes, and a key stands once.",
                    error.description()));
  }
}

} // namespace pinncheck::io
