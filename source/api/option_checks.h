#pragma once

// Checks of options. Each throws an InputError that names `option`, and says what is allowed.

#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/certificate.h>
#include <pinncheck/errors.h>
#include <pinncheck/loss_stability.h>
#include <pinncheck/training_run.h>

#include <fmt/format.h>

namespace pinncheck::api {

/// The public functions make these checks. The commands make them too, before they mesh.
void check_tolerance(double relative_l2_error);
void check_options(const ProofOptions& options);
void check_options(const LossStabilityOptions& options);
void check_options(const TrainingRecipe& options);

/// The index of `word` among the `words` that training knows.
inline int training_choice(const std::string& option, const std::string& word,
                           const std::vector<std::string>& words) {
  if (!contains(words, word))
    throw InputError(fmt::format("{} {}: training does not support this choice.{} Write one of: {}.", option,
                                 word, suggestion(word, words), joined(words)));
  return static_cast<int>(std::ranges::find(words, word) - words.begin());
}

/// `value`, which must lie from `least` to `most`.
template <class Number>
Number in_range(const std::string& option, Number value, Number least, Number most) {
  if (!(value >= least && value <= most))
    throw InputError(fmt::format("{} {}: write a number from {} to {}.", option, value, least, most));
  return value;
}

/// The number of times in a history of the error.
inline int checked_times(int n_times) {
  // Far above real use: each is a quadrature over the domain.
  constexpr int max_times = 10'000;
  return in_range("--times", n_times, 2, max_times);
}

} // namespace pinncheck::api
