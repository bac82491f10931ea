#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinncheck::inline support {

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");

/// "1 input", "2 inputs".
std::string counted(long long number, std::string_view noun);

/// The finite number that the whole of `text` spells, whatever the locale.
std::optional<double> parse_number(std::string_view text);

/// " Did you mean 'x'?" for the candidate nearest to `word`; empty if none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);

} // namespace pinncheck::inline support
