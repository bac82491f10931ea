#pragma once

#include <optional>
#include <string>
#include <vector>

/// What the paths of several networks say of them: their order, their steps of training and their groups.
namespace pinncheck::study {

/// Runs of digits compare as numbers, so that step200 comes before step1000.
bool precedes_naturally(const std::string& first, const std::string& second);

/// One network of a study.
struct Member {
  std::string path;
  /// The path without the folder that all have in common.
  std::string name = {};
  /// If it is a checkpoint: its step, and its name with N for that number. Those of one training share that.
  std::optional<double> step = {};
  std::string training = {};
  /// Set if the networks are grouped.
  std::optional<std::string> group = {};
};

/// What steps count if no word in the names says so.
constexpr auto unnamed_step = "number in the name";

struct Members {
  /// In the order in which they were given.
  std::vector<Member> all;
  /// What their steps count, as "epoch". It is empty if none has a step.
  std::string step_name = {};
};

/// A step is the last number after a word such as "step" or "epoch". If no name has one, it is the last whole
/// number in the name, provided that this is no seed and that two names differ in it alone.
///
/// `grouping` is empty, or a regular expression whose first capture is a path's group. Throws an InputError
/// if it is malformed, has no capture, or misses a path.
Members members_of(const std::vector<std::string>& paths, const std::string& grouping);

} // namespace pinncheck::study
