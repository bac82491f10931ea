#pragma once

#include <functional>
#include <optional>
#include <vector>

/// Nonlinear least squares for a few constants and a model that is dear, and only approximate. It knows no
/// problem.
namespace pinncheck::fitting {

using Vector = std::vector<double>;

/// What the model gives for some constants.
struct Misfit {
  /// The model less the data.
  Vector residuals;
  /// The Euclidean length of the model's own error in them; estimated.
  double model_error = 0;
  /// The residuals for constants close by, as far as possible with the same discretisation. Nothing if it
  /// fails.
  std::function<std::optional<Vector>(const Vector&)> nearby;
  /// Whether it is the same discretisation. Differences then hold no noise but rounding.
  bool is_smooth = false;
  /// The Euclidean length of the model's values.
  double size = 0;
};

/// Nothing for constants with which it has no solution.
using Model = std::function<std::optional<Misfit>(const Vector&)>;

/// The derivatives of the residuals by one constant.
struct Sensitivity {
  Vector column;
  /// Its part that no combination of the other columns gives. The data determine the constant through this
  /// alone. It is empty if it cannot be told from zero.
  Vector own_part = {};
  /// If it is empty: the constants whose columns make up this one. There are none if this is zero.
  std::vector<int> partners = {};
};

struct Minimum {
  Vector constants;
  Misfit misfit;
  std::vector<Sensitivity> sensitivities = {};
  /// The number of independent columns.
  int rank = 0;
  bool has_converged = false;
  /// If it has: the last step. `misfit.residuals` follow it in the linearised model.
  Vector last_step = {};
};

/// The method of Levenberg and Marquardt from `start`, with central differences. `scales` are sizes for
/// constants that come near zero. It stops when a step would move each constant by a small part of its
/// standard error, or by less than `tolerance` relative to itself.
Minimum minimize(const Model& model, Minimum start, const Vector& scales, double tolerance);

double length_of(const Vector& vector);

} // namespace pinncheck::fitting
