#include "fitting/constant_fit.h"

#include "support/containers.h"
#include "support/progress.h"
#include "support/text.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::fitting {
namespace {

/// Of the reference, relative in L2. The way to the minimum is found with the first. Below the last, a
/// reference is seldom to be had.
constexpr double first_tolerance = 1e-3;
constexpr double last_tolerance = 1e-9;
/// A coarser reference is too noisy to show that a constant is not determined.
constexpr double deciding_tolerance = 1e-6;
/// The part of a standard error that the discretisation may add.
constexpr double fraction_of_standard_error = 0.05;

std::string describe_constants(const problem::ProblemFile& file, const Vector& constants) {
  std::vector<std::string> settings;
  for (int j = 0; j < count(constants); ++j)
    settings.push_back(fmt::format("{} = {:.6g}", file.unknowns[j], constants[j]));
  return joined(settings);
}

/// For each residual: the variance of the data of its component. The fit has used up `rank` degrees of
/// freedom.
Vector variances_of(const Minimum& minimum, const std::vector<int>& components) {
  const Vector& residuals = minimum.misfit.residuals;
  std::map<int, double> sums;
  for (int i = 0; i < count(residuals); ++i)
    sums[components[i]] += residuals[i] * residuals[i];
  Vector variances;
  for (const int c : components)
    variances.push_back(sums[c] * count(sums) / (count(residuals) - minimum.rank));
  return variances;
}

/// With w the own part of its column, a change e of the data moves a constant by dot(w, e) / |w|^2. That
/// gives its variance, and bounds what the model's error does.
FittedConstant constant_at(const Minimum& minimum, int j, const ForwardModel& model,
                           const std::vector<std::string>& names) {
  FittedConstant constant{names[j], model.start()[j]};
  const Sensitivity& sensitivity = minimum.sensitivities[j];
  if (sensitivity.own_part.empty()) {
    std::vector<std::string> partners;
    for (const int other : sensitivity.partners)
      partners.push_back(names[other]);
    constant.value = Absence{
        partners.empty()
            ? fmt::format("near {:.6g} it does not change the solution at the data points, as far as the "
                          "reference can tell. If it should, try another starting value with --set",
                          minimum.constants[j])
            : fmt::format("a change in {} makes up for one in it. Fix one of them in [define], or add other "
                          "measurements",
                          joined(partners))};
    constant.standard_error = constant.value;
    return constant;
  }
  const double size = length_of(sensitivity.own_part);
  constant.value = minimum.constants[j];
  constant.uncertainty = minimum.misfit.model_error / size;
  // Near a minimum, each step of Gauss and Newton is a small part of the one before.
  constexpr double contraction = 0.1;
  if (minimum.has_converged)
    constant.uncertainty += contraction * std::abs(minimum.last_step[j]);
  if (count(minimum.misfit.residuals) <= minimum.rank) {
    constant.standard_error =
        Absence{"there are no more data than constants, so their noise cannot be estimated"};
    return constant;
  }
  const Vector variances = variances_of(minimum, model.components());
  double sum = 0;
  for (int i = 0; i < count(variances); ++i)
    sum += variances[i] * std::pow(sensitivity.own_part[i], 2);
  constant.standard_error = std::sqrt(sum) / (size * size);
  return constant;
}

/// The factor by which the reference's error is too large for the worst constant.
double excess_of(const std::vector<FittedConstant>& constants, double tolerance) {
  double excess = 0;
  for (const FittedConstant& constant : constants)
    if (constant.value && constant.uncertainty > 0)
      excess =
          std::max(excess, constant.uncertainty / std::max(fraction_of_standard_error *
                                                               constant.standard_error.optional().value_or(0),
                                                           tolerance * std::abs(*constant.value)));
  return excess;
}

/// Relative to the variation of the data. Measurements are seldom as noisy.
constexpr double large_misfit = 0.2;

std::vector<std::string> warnings_on(const std::vector<FittedConstant>& constants, double relative_misfit,
                                     double tolerance) {
  std::vector<std::string> warnings;
  for (const FittedConstant& constant : constants) {
    if (!constant.value)
      warnings.push_back(
          fmt::format("The data do not determine {}: {}.", constant.name, constant.value.reason()));
    else if (!constant.standard_error)
      warnings.push_back(
          fmt::format("{} has no standard error: {}.", constant.name, constant.standard_error.reason()));
    else if (*constant.standard_error > std::abs(*constant.value) / 2)
      warnings.push_back(fmt::format(
          "The data hardly determine {}, or it is near zero: its standard error is over half of its value. "
          "That standard error assumes that the solution depends linearly on the constant over such a range.",
          constant.name));
    if (excess_of({constant}, tolerance) > 2)
      warnings.push_back(fmt::format(
          "The reference is not as accurate as {} would need: see its uncertainty.", constant.name));
  }
  if (relative_misfit > large_misfit)
    warnings.push_back(fmt::format(
        "The fitted model misses the data by {:.3g}% of their variation. Unless they are that noisy, the "
        "model is wrong, or this is only a local minimum: try other starting values with --set.",
        100 * relative_misfit));
  return warnings;
}

} // namespace

ConstantFit fit_constants(const problem::ProblemFile& file, const Loader& load, double tolerance) {
  // The next tolerance aims this far below what is needed, so that it is usually the last, but falls by no
  // more than the second factor.
  constexpr double aim = 0.3;
  constexpr double max_fall = 1e-3;
  if (file.unknowns.empty())
    throw InputError(file.path.string() + ": there is nothing to fit. List the constants under [unknown], "
                                          "with their starting values, as in k = 1.0.");
  if (file.loss.data.empty())
    throw InputError(
        file.path.string() +
        R"(: there are no data to fit. Add them under [loss], as in data = { file = "measured.csv" }.)");
  const ForwardModel model(file, load);
  Vector scales;
  for (const double start : model.start())
    scales.push_back(start == 0 ? 1 : std::abs(start));

  ConstantFit fit{.constants = {}, .n_values = count(model.components()), .warnings = model.warnings()};
  double model_tolerance = first_tolerance;
  Minimum minimum{model.start(), model.solve(model.start(), model_tolerance)};
  while (true) {
    const Model solve = [&](const Vector& constants) {
      show_progress("Fitting: " + describe_constants(file, constants));
      return model.try_solve(constants, model_tolerance);
    };
    minimum = minimize(solve, std::move(minimum), scales, tolerance / 10);
    fit.constants.clear();
    for (int j = 0; j < count(scales); ++j)
      fit.constants.push_back(constant_at(minimum, j, model, file.unknowns));

    const double reached = minimum.misfit.size > 0 ? minimum.misfit.model_error / minimum.misfit.size : 0;
    const double excess = excess_of(fit.constants, tolerance);
    const bool is_doubtful = (minimum.rank < count(scales) || !minimum.has_converged) &&
                             reached > deciding_tolerance && model_tolerance > deciding_tolerance;
    if ((excess <= 1 && !is_doubtful) || model_tolerance <= last_tolerance)
      break;
    const double used = std::min(model_tolerance, reached);
    model_tolerance =
        std::max({is_doubtful ? std::min(deciding_tolerance, aim * used) : aim * aim * used / excess,
                  max_fall * used, last_tolerance});
    std::optional<Misfit> finer = solve(minimum.constants);
    // The cap on the unknowns, or rounding, has stopped the reference.
    if (!finer || !(finer->model_error < minimum.misfit.model_error / 2))
      break;
    minimum.misfit = std::move(*finer);
  }
  fit.misfit = length_of(minimum.misfit.residuals) / std::sqrt(fit.n_values);
  if (!minimum.has_converged)
    throw ComputationError(
        fmt::format("{}: the fit found no minimum. It ended at {}, where the model misses the data by {:.3g} "
                    "in root mean square. The best value may be infinite, or one for which there is no "
                    "solution. Try other starting values with --set.",
                    file.path.string(), describe_constants(file, minimum.constants), fit.misfit));
  const double variation = model.variation() > 0 ? model.variation() : minimum.misfit.size;
  const double relative_misfit = length_of(minimum.misfit.residuals) / variation;
  fit.misses_data = relative_misfit > large_misfit;
  append(fit.warnings, warnings_on(fit.constants, relative_misfit, tolerance));
  return fit;
}

} // namespace pinncheck::fitting
