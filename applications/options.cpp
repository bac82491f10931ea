#include "options.h"

#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace pinncheck {
namespace {

/// Rewrites `text` in decimal digits, or returns a complaint.
std::string to_digits(std::string& text) {
  // Up to here a double holds every whole number. Beyond it, only digits are exact.
  constexpr double largest_exact = 0x1p53;
  const bool is_hexadecimal = lower_case(text).starts_with("0x");
  const char* end = text.data() + text.size();
  unsigned long long digits = 0;
  const auto read =
      std::from_chars(text.data() + (is_hexadecimal ? 2 : 0), end, digits, is_hexadecimal ? 16 : 10);
  if (read.ec == std::errc() && read.ptr == end) {
    text = std::to_string(digits);
    return "";
  }
  const std::optional<double> number = parse_number(trimmed(text));
  if (!number || *number != std::floor(*number))
    return fmt::format("'{}' is no whole number. Write one in digits, or as 2e6", text);
  if (std::abs(*number) > largest_exact)
    return fmt::format("{} is too large", text);
  text = std::to_string(static_cast<long long>(*number));
  return "";
}

} // namespace

CLI::Validator whole_number() {
  return {to_digits, ""};
}

std::vector<std::string> arguments_of(int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int k = 1; k < argc; ++k) {
    const std::string word = argv[k];
    if (word.starts_with("--") && word.find('=') == word.size() - 1)
      append(arguments, {word.substr(0, word.size() - 1), ""});
    else
      arguments.push_back(word);
  }
  return arguments;
}

void guard_empty_values(CLI::App& app, std::vector<std::string>& warnings) {
  for (CLI::Option* option : app.get_options()) {
    if (option->get_items_expected_max() == 0)
      continue;
    const std::string name = option->get_name();
    const bool is_harmless = contains(std::array{"--out", "--activation", "--norm", "--shape"}, name);
    const auto check = [name, is_harmless, &warnings](const std::string& value) -> std::string {
      if (!value.empty())
        return "";
      if (!is_harmless)
        return "its value is empty. Is a variable of the shell unset? Give a value";
      warnings.push_back(
          fmt::format("{} is empty, and counts as not given{}. Is a variable of the shell unset?", name,
                      name == "--out" ? ": no result is written to a file" : ""));
      return "";
    };
    // A transform runs before the option's own checks.
    option->transform(CLI::Validator(check, ""));
  }
  for (CLI::App* command : app.get_subcommands({}))
    guard_empty_values(*command, warnings);
}

std::string value_of(const std::string& option, const std::vector<std::string>& arguments) {
  std::string value;
  for (int k = 0; k < count(arguments); ++k) {
    if (arguments[k] == option && k + 1 < count(arguments))
      value = arguments[k + 1];
    else if (arguments[k].starts_with(option + "="))
      value = arguments[k].substr(option.size() + 1);
  }
  return value;
}

} // namespace pinncheck
