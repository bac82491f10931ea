#pragma once

/// Limits on input, far above real use. Past one, a file is refused before memory is taken for it.
namespace pinncheck::inline support::limits {

constexpr long long problem_bytes = 4'000'000;
/// Of a mesh, a network or a table; also of all that an archive unpacks to.
constexpr long long file_bytes = 1'000'000'000;
constexpr long long cells = 5'000'000;
constexpr long long tensor_elements = 20'000'000;
constexpr long long parameters = 50'000'000;
constexpr int expression_length = 100'000;
/// Of one term of a loss.
constexpr int points = 1'000'000;
constexpr int nesting = 200;

} // namespace pinncheck::inline support::limits
