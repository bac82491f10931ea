#include "study/network_names.h"

#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <regex>
#include <set>

namespace pinncheck::study {
namespace {

/// A run of digits in a name, and the letters before it.
struct Number {
  std::size_t start = 0;
  std::string digits;
  /// In lower case: "step" for "Step_100" and for "step=100".
  std::string word;
  /// Whether it belongs to a number such as 0.01 or 1e-3.
  bool is_fraction = false;
};

std::vector<Number> numbers_in(const std::string& name) {
  static const std::regex pattern(R"(([A-Za-z]*)[-_= ]?([0-9]+)((?:\.[0-9]+)?(?:[eE]-[0-9]+)?))");
  std::vector<Number> numbers;
  for (auto match = std::sregex_iterator(name.begin(), name.end(), pattern); match != std::sregex_iterator();
       ++match)
    numbers.push_back({static_cast<std::size_t>(match->position(2)), match->str(2), lower_case(match->str(1)),
                       match->length(3) > 0});
  return numbers;
}

bool counts_steps(const Number& number) {
  constexpr std::array words{"step", "steps", "epoch", "epochs",     "iteration",
                             "iter", "it",    "ckpt",  "checkpoint", "iterations"};
  return !number.is_fraction && contains(words, number.word);
}

/// Gives the member the last of these numbers as its step, and takes them all out of its `training`.
void take_step(Member& member, const std::vector<Number>& numbers) {
  if (numbers.empty())
    return;
  member.step = parse_number(numbers.back().digits);
  // From the end, so that the earlier ones keep their places.
  for (int k = count(numbers) - 1; k >= 0; --k)
    member.training.replace(numbers[k].start, numbers[k].digits.size(), "N");
}

/// How many different steps the longest training has.
int longest_training(const std::vector<Member>& members) {
  std::map<std::string, std::set<double>> steps;
  int longest = 0;
  for (const Member& member : members)
    if (member.step) {
      steps[member.training].insert(*member.step);
      longest = std::max(longest, count(steps[member.training]));
    }
  return longest;
}

/// By a word such as "step".
Members with_named_steps(Members members) {
  std::set<double> steps;
  for (Member& member : members.all) {
    std::vector<Number> numbers = numbers_in(member.name);
    std::erase_if(numbers, std::not_fn(counts_steps));
    take_step(member, numbers);
    if (member.step) {
      members.step_name = numbers.back().word.starts_with("epoch") ? "epoch" : "step";
      steps.insert(*member.step);
    }
  }
  if (steps.size() < 2)
    members.step_name.clear();
  // Names that also hold the loss, or the time, all differ. Then none of their numbers tells the training.
  if (longest_training(members.all) < 2)
    for (Member& member : members.all) {
      const std::filesystem::path name(member.name);
      member.training = (name.parent_path() /
                         std::regex_replace(name.filename().string(), std::regex("[0-9][0-9.e-]*"), "N"))
                            .string();
    }
  return members;
}

/// By the last number, as in DeepXDE's model-1000.pt.
Members with_trailing_steps(Members members) {
  for (Member& member : members.all) {
    std::vector<Number> numbers = numbers_in(member.name);
    // The 5 of .h5 is none.
    std::erase_if(numbers, [&](const Number& number) {
      const bool is_extension = member.name.ends_with(".h5") && number.start + 1 == member.name.size();
      return number.is_fraction || is_extension;
    });
    if (!numbers.empty() && numbers.back().word != "seed" && numbers.back().word != "s")
      take_step(member, {numbers.back()});
  }
  if (longest_training(members.all) >= 2)
    members.step_name = unnamed_step;
  return members;
}

/// The length of the folder, with its slash, that all paths start with. None is left empty by it.
std::size_t common_folder_length(const std::vector<std::string>& paths) {
  std::string_view common = paths.front();
  for (const std::string& path : paths) {
    const std::string_view without_last =
        std::string_view(path).substr(0, path.empty() ? 0 : path.size() - 1);
    common = common.substr(0, std::ranges::mismatch(common, without_last).in1 - common.begin());
  }
  const std::size_t slash = common.rfind('/');
  return slash == std::string_view::npos ? 0 : slash + 1;
}

std::string group_of(const std::string& path, const std::string& grouping) {
  constexpr auto example = R"(--group '(\w+)/seed')";
  std::smatch match;
  try {
    const std::regex pattern(grouping);
    if (pattern.mark_count() == 0)
      throw InputError(
          fmt::format("--group {}: put the part of the path that names the group in parentheses, as in {}.",
                      grouping, example));
    std::regex_search(path, match, pattern);
  } catch (const std::regex_error&) {
    throw InputError(
        fmt::format("--group {}: this is no regular expression. Write one such as {}.", grouping, example));
  }
  if (match.empty() || match.length(1) == 0)
    throw InputError(
        fmt::format("--group {}: this finds no group in the path {}. Change it so that it fits all "
                    "networks, or leave that one out.",
                    grouping, path));
  return match.str(1);
}

/// Text and numbers in turn. A number stands without its leading zeros and after its length, so that pieces
/// compare as their values do.
std::vector<std::pair<std::size_t, std::string>> natural_key(const std::string& name) {
  static const std::regex pattern(R"(([^0-9]*)(0*([0-9]+)(\.[0-9]+)?)?)");
  std::vector<std::pair<std::size_t, std::string>> key;
  for (auto match = std::sregex_iterator(name.begin(), name.end(), pattern); match != std::sregex_iterator();
       ++match) {
    key.emplace_back(0, match->str(1));
    key.emplace_back(match->length(3), match->str(3) + match->str(4));
  }
  return key;
}

} // namespace

bool precedes_naturally(const std::string& first, const std::string& second) {
  return natural_key(first) < natural_key(second);
}

Members members_of(const std::vector<std::string>& paths, const std::string& grouping) {
  const std::size_t folder_length = common_folder_length(paths);
  Members plain;
  for (const std::string& path : paths) {
    const std::string name = path.substr(folder_length);
    plain.all.push_back({.path = path, .name = name, .training = name});
    if (!grouping.empty())
      plain.all.back().group = group_of(path, grouping);
  }
  for (const Members& members : {with_named_steps(plain), with_trailing_steps(plain)})
    if (!members.step_name.empty())
      return members;
  return plain;
}

} // namespace pinncheck::study
