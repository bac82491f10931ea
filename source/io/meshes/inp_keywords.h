#pragma once

#include <map>
#include <string>
#include <vector>

/// The syntax of an Abaqus input file: keyword lines, each followed by its data lines.
namespace pinncheck::io {

struct DataLine {
  int number = 0;
  /// It points into the file's text.
  std::string_view text;

  /// What the commas separate, without quotes. A blank field stays, unless only blank ones follow it.
  [[nodiscard]] std::vector<std::string> fields() const;
};

struct Keyword {
  /// In lower case, without the star and without blanks: "endpart".
  std::string name;
  int line = 0;
  /// The names are in lower case, and the values as they were written.
  std::map<std::string, std::string> parameters = {};
  std::vector<DataLine> data = {};

  [[nodiscard]] bool has(const std::string& parameter) const { return parameters.contains(parameter); }
  /// Empty if it is absent.
  [[nodiscard]] std::string value(const std::string& parameter) const;
};

/// The short forms that Abaqus allows are spelt out, for the words that define a mesh.
std::vector<Keyword> keywords_of(std::string_view text);

} // namespace pinncheck::io
