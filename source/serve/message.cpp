#include "serve/message.h"

#include "support/limits.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <bit>

namespace pinncheck::serve {
namespace {

static_assert(std::endian::native == std::endian::little, "the protocol's numbers are little-endian");

/// Nothing at the end of the stream.
std::optional<std::string> read_line(std::FILE* stream) {
  std::string line;
  for (int byte = std::getc(stream); byte != '\n'; byte = std::getc(stream)) {
    if (byte == EOF)
      return line.empty() ? std::nullopt : std::optional(line);
    if (std::ssize(line) >= limits::file_bytes)
      throw InputError("A message does not end. End its JSON with a line break.");
    line += static_cast<char>(byte);
  }
  return line;
}

/// The library's own parser needs no stack, but copying and printing its result do.
Json parse_header(const std::string& line) {
  const auto check_depth = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > limits::nesting)
      throw InputError(fmt::format("A message is nested more than {} deep.", limits::nesting));
    return true;
  };
  return Json::parse(line, check_depth);
}

Array read_array(const std::string& name, const Json& shape, std::FILE* stream) {
  constexpr double max_numbers = 1.0 * limits::file_bytes / sizeof(double);
  Array array;
  double size = 1;
  for (const double extent : shape.get<std::vector<double>>()) {
    size *= extent;
    if (extent < 0 || extent != std::floor(extent) || extent > max_numbers || size > max_numbers)
      throw InputError(
          fmt::format("The array '{}' has the shape {}. Give whole numbers, whose product is at most {:.0f}.",
                      name, shape.dump(), max_numbers));
    array.shape.push_back(static_cast<int>(extent));
  }
  array.numbers.resize(static_cast<std::size_t>(size));
  if (size > 0 &&
      std::fread(array.numbers.data(), sizeof(double), array.numbers.size(), stream) != array.numbers.size())
    throw InputError(
        fmt::format("The input ends within the array '{}'. Send 8 bytes for each number.", name));
  return array;
}

} // namespace

Table transposed(const Table& table) {
  Table result(table.points(), table.rows());
  for (int row = 0; row < table.rows(); ++row)
    for (int column = 0; column < table.points(); ++column)
      result[column][row] = table[row][column];
  return result;
}

Array array_of(const Table& table) {
  return {{table.rows(), table.points()}, {table[0], table[table.rows()]}};
}

const Array& Message::array(const std::string& name) const {
  if (!arrays.contains(name))
    throw InputError(fmt::format("The request lacks the array '{}'.", name));
  return arrays.at(name);
}

std::vector<std::vector<double>> Message::rows(const std::string& name, int n_columns) const {
  const Array& found = array(name);
  if (found.shape.size() != 2 || found.shape[1] != n_columns)
    throw InputError(fmt::format("'{}' has the shape ({}). Give a row of {} for each point.", name,
                                 fmt::join(found.shape, ", "), n_columns));
  std::vector<std::vector<double>> all;
  for (auto first = found.numbers.begin(); first != found.numbers.end(); first += n_columns)
    all.emplace_back(first, first + n_columns);
  return all;
}

std::optional<Message> read_message(std::FILE* stream) {
  const std::optional<std::string> line = read_line(stream);
  if (!line)
    return std::nullopt;
  try {
    Message message{parse_header(*line)};
    const Json shapes = message.header.value("arrays", Json::object());
    for (const auto& [name, shape] : shapes.items())
      message.arrays[name] = read_array(name, shape, stream);
    message.header.erase("arrays");
    return message;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("This is no message: {}. Send one JSON object on each line.", error.what()));
  }
}

bool write_message(const Message& message, std::FILE* stream) {
  Json header = message.header;
  for (const auto& [name, array] : message.arrays)
    header["arrays"][name] = array.shape;
  const std::string line =
      header.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
  bool is_written = std::fwrite(line.data(), 1, line.size(), stream) == line.size();
  for (const auto& [name, array] : message.arrays)
    if (const std::size_t size = array.numbers.size(); is_written && size > 0)
      is_written = std::fwrite(array.numbers.data(), sizeof(double), size, stream) == size;
  return is_written && std::fflush(stream) == 0;
}

} // namespace pinncheck::serve
