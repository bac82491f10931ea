#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <vector>

/// What holds for the options of all programs.
namespace pinncheck {

/// For `transform`. It lets a whole number be written with an exponent, as 2e6, and reads 010 as ten.
CLI::Validator whole_number();

/// The arguments after the program's name. "--name=" becomes "--name" and an empty value: CLI11 would take
/// the next argument for that value.
std::vector<std::string> arguments_of(int argc, char** argv);

/// An empty value mostly comes from an unset variable of the shell. This makes every option of `app` and of
/// its commands refuse one, but for those whose absence hides nothing. They add to `warnings`.
void guard_empty_values(CLI::App& app, std::vector<std::string>& warnings);

/// The last value that `arguments` give to `option`, even if they cannot be parsed. Empty if there is none.
std::string value_of(const std::string& option, const std::vector<std::string>& arguments);

} // namespace pinncheck
