#pragma once

#include <string>
#include <string_view>

/// Makes text safe to print. Messages quote names from the user's files, and control characters in those
/// could move a terminal's cursor or hide a line.
namespace pinncheck::inline support {

/// `text` with each control character escaped as in JSON, such as \u001b, and each byte that is not UTF-8
/// replaced by U+FFFD. The content of a JSON string thus keeps its meaning.
std::string printable(std::string_view text);

/// As `printable`, but '\n' stays.
std::string printable_lines(std::string_view text);

} // namespace pinncheck::inline support
