#pragma once

#include <optional>
#include <string_view>
#include <vector>

/// The pieces of a mesh file's text. The views point into that text.
namespace pinncheck::io {

/// What line feeds separate. A carriage return stays, as white space.
std::vector<std::string_view> lines_of(std::string_view text);

/// What white space separates.
std::vector<std::string_view> words_of(std::string_view text);

/// As `parse_number`, and the exponent may be marked with D.
std::optional<double> fortran_number(std::string_view word);

/// An index or a label that was read as a real number; -1 if it is not whole, or is too large for an `int`.
long long whole(double value);

} // namespace pinncheck::io
