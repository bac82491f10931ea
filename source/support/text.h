#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Strings, for readers of files and for messages. Nothing here depends on the locale, which a program that
/// links the library may have set.
namespace pinncheck::inline support {

/// A view of `text` without the spaces, tabs and line ends at its two ends.
std::string_view trimmed(std::string_view text);

/// Only A to Z change, so UTF-8 stays valid.
std::string lower_case(std::string_view text);

/// `text` with U+FFFD for each byte that is not UTF-8.
std::string valid_utf8(std::string_view text);

/// "a, b, c".
std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");

/// The pieces between the separators, empty ones included. There is at least one.
std::vector<std::string> split_at(char separator, std::string_view text);

/// "1 input", "2 inputs". The noun must form its plural with "s".
std::string counted(long long number, std::string_view noun);

/// The decimal number that the whole of `text` spells, such as "+1.5e-3". Nothing if there is anything else,
/// even a space, or if the number is NaN, infinite, or out of the range of a double.
std::optional<double> parse_number(std::string_view text);

/// For the end of a message on an unknown word: " Did you mean 'x'?", with its leading space, for the known
/// word that is nearest in spelling. It is empty if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& known_words);

} // namespace pinncheck::inline support
