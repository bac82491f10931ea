#pragma once

#include "study/network_names.h"

#include <pinncheck/verification.h>

/// Several runs of `verify`: each of some networks at each point of a sweep. Here are their order and their
/// statistics.
namespace pinncheck::study {

/// The value of a parameter: as it was typed, or if it has more digits than people type, with six.
std::string value_text(double value);

struct Run {
  /// Indices into `Study::members.all` and `Study::points`.
  int member = 0;
  int point = 0;
  Verification verification;
};

struct Study {
  Members members;
  /// The swept definitions, and their values at each point of the grid. Without a sweep there is one point,
  /// which is empty.
  std::vector<std::string> parameters = {};
  std::vector<std::vector<double>> points = {{}};
  std::vector<Run> runs = {};

  [[nodiscard]] bool is_grouped() const { return members.all.front().group.has_value(); }
  /// The fields and the quantities, which are the same in all runs.
  [[nodiscard]] const std::vector<FieldErrors>& quantities() const {
    return runs.front().verification.errors;
  }
  /// "k = 2, eps = 0.1". It leaves out the parameter with the index `but`.
  [[nodiscard]] std::string setting_of(int point, std::optional<int> but = {}) const;
  /// The setting, and the network's name if there are several.
  [[nodiscard]] std::string label_of(int run) const;
};

/// What runs are ranked by: first the number of fields whose L2 error is not known, with one more if the
/// reference ends early, and then the largest relative L2 error of the others, or the error itself where
/// there is no relative one.
std::pair<int, double> badness(const Verification& verification);

/// The indices of the runs, the best first. Equal ones keep their order.
std::vector<int> ranking(const Study& study);

/// The same by the points of the sweep, and within each in the natural order of the networks' paths.
std::vector<int> natural_order(const Study& study);

/// What gets rows of its own in a table: a group, or if there are none, a network.
struct Subject {
  std::string name;
  std::vector<int> members;
};

/// In natural order.
std::vector<Subject> subjects_of(const Study& study);

/// The indices of its runs, at one point or at all.
std::vector<int> runs_of(const Study& study, const Subject& subject, std::optional<int> point = {});

/// A norm of the error, or its broken form.
struct ErrorKind {
  Norm norm = Norm::l2;
  bool is_broken = false;

  /// That in JSON.
  [[nodiscard]] std::string name() const;
  auto operator<=>(const ErrorKind&) const = default;
};

/// Null if the run has no such entry. `quantity` is an index into `Verification::errors`.
const Expected<NormError>* error_of(const Run& run, int quantity, ErrorKind kind);

/// Those that any run has an entry for.
std::vector<ErrorKind> kinds_of(const Study& study, int quantity);
/// Those that tables and plots show: of L2, H1, H(curl) and the maximum, each that has a figure in any run.
std::vector<ErrorKind> main_kinds_of(const Study& study);

/// Of the relative errors of some runs. Each network counts once, with its mean over its runs among them.
struct Statistics {
  double mean = 0;
  /// How far the mean may be off, because the errors are estimates.
  double uncertainty = 0;
  /// The sample standard deviation between the networks, if there are several.
  std::optional<double> deviation = {};
  double worst = 0;
  int worst_run = 0;
};

/// Nothing if one of the runs has no such figure, or has it for a part of the time only: statistics of the
/// rest would look better than the runs are.
std::optional<Statistics> statistics_of(const Study& study, const std::vector<int>& runs, int quantity,
                                        ErrorKind kind);

} // namespace pinncheck::study
