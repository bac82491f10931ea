#pragma once

// A thin layer over toml++ that turns each mistake in a file into an InputError with the file, the line and
// the key.

#include "expression/source_text.h"

#include <toml++/toml.h>

#include <optional>
#include <vector>

namespace pinncheck::io {

/// A view of one value in a parsed file, which must outlive it. Each accessor refuses a value of another
/// type.
class TomlValue {
public:
  /// `key` is empty for the root table.
  TomlValue(const toml::node& node, std::string file, std::string key)
      : node_(&node), file_(std::move(file)), key_(std::move(key)) {}

  /// The key that it stands under. An item of a list has that of the list.
  [[nodiscard]] const std::string& key() const { return key_; }
  /// "problem.toml:12"
  [[nodiscard]] std::string place() const;
  /// Throws an InputError. `message` is the rest of a sentence whose subject is the key: "must be a table."
  [[noreturn]] void fail(const std::string& message) const;

  [[nodiscard]] bool is_table() const { return node_->is_table(); }
  /// A table's entries, in the order of the file.
  [[nodiscard]] std::vector<TomlValue> entries() const;
  /// Refuses a table with any other key.
  void allow_keys(const std::vector<std::string>& keys) const;
  /// A table's entry, if it has this key.
  [[nodiscard]] std::optional<TomlValue> find(const std::string& key) const;
  /// A list's items. Any other value counts as a list of one.
  [[nodiscard]] std::vector<TomlValue> items() const;

  [[nodiscard]] SourceText text() const;
  /// A string that is one of the lower-case `words`, in any case. The result is in lower case.
  [[nodiscard]] SourceText one_of(const std::vector<std::string>& words) const;
  /// The text of an expression, from a string, a number, or a list of them, which becomes a vector.
  [[nodiscard]] SourceText expression() const;
  /// true or false.
  [[nodiscard]] bool truth() const;
  /// A finite number in [min, max].
  [[nodiscard]] double number(double min, double max) const;
  /// A whole number in [min, max]. It may be written as 1e6.
  [[nodiscard]] long long integer(long long min, long long max) const;

private:
  const toml::node* node_;
  std::string file_;
  std::string key_;
};

/// Parses the text of `file`. A syntax error becomes an InputError that shows the line with a caret.
toml::table parse_toml(const std::string& text, const std::string& file);

} // namespace pinncheck::io
