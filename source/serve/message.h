#pragma once

// The messages of `pinncheck serve`: a line of JSON, and then the numbers of the arrays that it lists.
// docs/serve.md describes them.

#include "numerics/table.h"
#include "report/json.h"

#include <cstdio>
#include <map>

namespace pinncheck::serve {

using report::Json;

struct Array {
  std::vector<int> shape = {};
  /// The last index runs fastest.
  std::vector<double> numbers = {};
};

/// Clients list points row by row, and a Table has a column for each.
Table transposed(const Table& table);

/// With the shape [row, column].
Array array_of(const Table& table);

struct Message {
  /// An object, without its key "arrays".
  Json header = Json::object();
  std::map<std::string, Array> arrays = {};

  /// Throws an InputError if there is none of this name.
  [[nodiscard]] const Array& array(const std::string& name) const;
  /// The same for an array [point, column], which must have so many columns.
  [[nodiscard]] std::vector<std::vector<double>> rows(const std::string& name, int n_columns) const;
};

/// Nothing at the end of the stream. Throws an InputError for what is no message; the stream is then of no
/// more use.
std::optional<Message> read_message(std::FILE* stream);

/// False if the stream takes no more.
bool write_message(const Message& message, std::FILE* stream);

} // namespace pinncheck::serve
