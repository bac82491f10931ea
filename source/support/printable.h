#pragma once

#include <string>
#include <string_view>

namespace pinncheck::inline support {

/// `text` as it may be sent to a terminal: each control character is spelled as in JSON, such as \u001b, and
/// bytes that are not UTF-8 are replaced. So JSON text keeps its meaning.
std::string printable(std::string_view text);

/// As `printable`, but the text keeps its line breaks.
std::string printable_lines(std::string_view text);

} // namespace pinncheck::inline support
