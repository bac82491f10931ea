#pragma once

/// Limits on the size of the input. They are round numbers far above real use, and exist so that a damaged or
/// mistaken file is refused with a message before it exhausts the memory or the stack.
/// docs/commands.md lists them for users.
namespace pinncheck::inline support::limits {

/// The size of a problem file.
constexpr long long problem_bytes = 4'000'000;
/// The size of a mesh, a network or a table, and of all that an archive unpacks to. It fits an `int`, and so
/// does every offset into such a file.
constexpr long long file_bytes = 1'000'000'000;
/// The elements of an input mesh.
constexpr long long cells = 5'000'000;
/// The numbers in one tensor of a network.
constexpr long long tensor_elements = 20'000'000;
/// The weights and biases of a whole network.
constexpr long long parameters = 50'000'000;
/// The characters of one expression.
constexpr int expression_length = 100'000;
/// The collocation points of one term of a loss.
constexpr int points = 1'000'000;
/// A time limit, in seconds. It is months, and fits every clock.
constexpr double seconds = 1e7;
/// The depth of whatever is read by recursion: brackets, TOML keys, XDMF grids, shapes made of shapes.
constexpr int nesting = 200;

} // namespace pinncheck::inline support::limits
