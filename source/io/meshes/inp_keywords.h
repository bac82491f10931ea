#pragma once

#include "numerics/point.h"

#include <map>
#include <string>
#include <vector>

/// The syntax of an Abaqus input file: keyword lines such as "*Element, type=CPS3", each followed by data
/// lines of fields that commas separate. Letter case does not matter.
namespace pinncheck::io {

struct DataLine {
  /// Counted from 1.
  int number = 0;
  /// It points into the file's text.
  std::string_view text;
};

struct Keyword {
  /// In lower case, without the star and without blanks: "endpart".
  std::string name;
  int line = 0;
  /// The names are in lower case, and the values as they were written.
  std::map<std::string, std::string> parameters = {};
  /// None of them is blank.
  std::vector<DataLine> data = {};

  [[nodiscard]] bool has(const std::string& parameter) const { return parameters.contains(parameter); }
  /// Empty if it is absent.
  [[nodiscard]] std::string value(const std::string& parameter) const;
};

/// Comments are dropped. The abbreviations that Abaqus allows are spelt out, for the words that define a
/// mesh.
std::vector<Keyword> keywords_of(std::string_view text);

/// Of a line, trimmed and without quotes. A blank field stays, unless only blank ones follow it.
using Fields = std::vector<std::string>;

/// The line of a file that is being read, which every message names.
class InpCursor {
public:
  explicit InpCursor(const std::string& source) : source_(source) {}

  void move_to(const Keyword& keyword) { line_ = keyword.line; }
  /// Moves to a data line, and splits it.
  Fields read(const DataLine& line);
  /// The same for data line `index` of a keyword. No fields if it has fewer lines.
  Fields read(const Keyword& keyword, int index);

  /// Field `index` as a number. A blank or missing field is zero, and any other text an InputError.
  [[nodiscard]] double number(const Fields& fields, int index) const;
  /// The same, rounded: the number of a node or an element.
  [[nodiscard]] long long label(const Fields& fields, int index) const;
  /// The three numbers from field `first` on.
  [[nodiscard]] Point point(const Fields& fields, int first) const;

  /// "FILE:LINE: message"
  [[nodiscard]] std::string located(const std::string& message) const;
  /// Throws that as an InputError.
  [[noreturn]] void fail(const std::string& message) const;

private:
  const std::string& source_;
  int line_ = 0;
};

} // namespace pinncheck::io
