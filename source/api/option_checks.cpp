#include "api/option_checks.h"

#include "support/limits.h"

namespace pinncheck::api {

void check_tolerance(double relative_l2_error) {
  if (!(relative_l2_error > 0 && relative_l2_error < 1))
    throw InputError(fmt::format(
        "--tolerance {}: it is relative, so it must lie between 0 and 1, as 1e-5 does.", relative_l2_error));
}

void check_options(const ProofOptions& options) {
  // A larger ratio says nothing, and is most likely a number of another meaning.
  constexpr double max_gap = 1e6;
  if (!(options.gap > 1 && options.gap < max_gap) ||
      !(options.time_limit > 0 && options.time_limit < limits::seconds))
    throw InputError("--gap is a ratio above 1, as 1.05 is, and --time-limit a positive number of seconds.");
}

void check_options(const LossStabilityOptions& options) {
  // The bounds square it, which must not overflow.
  constexpr double max_tolerance = 1e100;
  if (!(options.confidence > 0 && options.confidence < 1))
    throw InputError(
        fmt::format("--confidence {}: it is a probability, so it must lie between 0 and 1, as 0.95 does.",
                    options.confidence));
  if (!(options.tolerance > 0 && options.tolerance < max_tolerance) ||
      !(options.time_limit > 0 && options.time_limit < limits::seconds))
    throw InputError("--tolerance is a positive change in the loss, as 1e-3 is, and --time-limit a "
                     "positive number of seconds.");
}

void check_options(const TrainingRecipe& options) {
  // Far above real use. They catch a number that was meant for another option.
  constexpr int max_layers = 50;
  constexpr int max_width = 1000;
  constexpr int max_steps = 100'000'000;
  constexpr double min_rate = 1e-12;
  constexpr double max_rate = 10;
  // The evaluator reaches order 4, and the residuals hold second derivatives already.
  constexpr int max_sobolev_order = 2;

  in_range("--widths, the number of layers", count(options.widths), 1, max_layers);
  for (const int width : options.widths)
    in_range("--widths", width, 1, max_width);
  in_range("--steps", options.steps.value_or(0), 0, max_steps);
  in_range("--sobolev-order", options.sobolev_order, 0, max_sobolev_order);
  in_range("--adam-steps", options.adam_steps, 0, max_steps);
  in_range("--learning-rate", options.learning_rate, min_rate, max_rate);
}

} // namespace pinncheck::api
