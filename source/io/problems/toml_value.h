#pragma once

#include "problem/problem_file.h"

#include <toml++/toml.h>

namespace pinncheck::io {

/// A value in a TOML file, which knows its place and its key. Each accessor refuses a value of another type.
class TomlValue {
public:
  TomlValue(const toml::node& node, std::string file, std::string key)
      : node_(&node), file_(std::move(file)), key_(std::move(key)) {}

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] std::string place() const;
  [[noreturn]] void fail(const std::string& message) const;

  [[nodiscard]] bool is_table() const { return node_->is_table(); }
  /// A table's entries, in the order of the file.
  [[nodiscard]] std::vector<TomlValue> entries() const;
  /// Refuses a table with any other key.
  void allow_keys(const std::vector<std::string>& keys) const;
  [[nodiscard]] std::optional<TomlValue> find(const std::string& key) const;
  /// A list's items; any other value counts as a list of one.
  [[nodiscard]] std::vector<TomlValue> items() const;

  [[nodiscard]] SourceText text() const;
  [[nodiscard]] SourceText one_of(const std::vector<std::string>& words) const;
  /// A string, a number, or a list of them as a vector.
  [[nodiscard]] SourceText expression() const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] long long integer(long long least, long long most) const;

private:
  const toml::node* node_;
  std::string file_;
  std::string key_;
};

/// Parses TOML; a syntax error becomes an InputError that points at it.
toml::table parse_toml(const std::string& text, const std::string& file);

} // namespace pinncheck::io
