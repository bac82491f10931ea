#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

/// The lines, words and numbers of a mesh file's text. The views that are returned point into that text.
namespace pinncheck::io {

constexpr std::string_view white_space = " \t\r\n";

/// Takes the first line off `text`, and returns it without its line feed. A carriage return stays, as white
/// space.
std::string_view take_line(std::string_view& text);
/// Takes the first word off `text`, with the white space before it. Empty if there is no word left.
std::string_view take_word(std::string_view& text);

std::vector<std::string_view> lines_of(std::string_view text);
std::vector<std::string_view> words_of(std::string_view text);

/// As `parse_number`, but the exponent may also be marked by D, as Fortran writes it.
std::optional<double> fortran_number(std::string_view word);

/// The number that each word spells, or NaN.
std::vector<double> numbers_of(std::string_view text);

/// A count, an index or a label that was read as a real number. One that is not whole, or is too large for an
/// `int`, gives -1. So it fails the same test as a negative number, which the caller needs anyway.
int to_integer(double value);
std::vector<long long> to_integers(std::span<const double> values);

/// "'abc' stands where a number should". A long word, such as binary data, is cut short.
std::string not_a_number(std::string_view word);

} // namespace pinncheck::io
