#pragma once

#include <pinncheck/monitor.h>
#include <pinncheck/network.h>
#include <pinncheck/problem.h>
#include <pinncheck/verification.h>

namespace pinncheck {

struct ConstantsOptions {
  /// `h1`, `h1_semi`, `l2`, `h2` or `hcurl`; empty for the problem's own.
  std::optional<Norm> norm = {};
  /// Where a nonlinear problem is linearised, in place of its solution.
  std::optional<Network> at_network = {};
  Monitor monitor = {};
  /// With time, the constants are those of the spatial operator at this instant; at the start if empty.
  std::optional<double> time = {};
  /// If not empty: the name of an entry of [norms], in place of `norm`.
  std::string own_norm = {};
};

/// A number that was extrapolated from several finite element spaces, with an estimate of its error.
struct Estimate {
  double value = 0;
  double uncertainty = 0;
};

/// What `pinncheck coercivity` computes. Only `alpha_lower` is proven.
struct OperatorConstants {
  /// It means nothing if the options had an `own_norm`.
  Norm norm = Norm::h1;
  /// The coercivity constant, and a lower bound on it.
  Expected<Estimate> alpha = {};
  Expected<double> alpha_lower = {};
  Expected<Estimate> continuity = {};
  Expected<Estimate> inf_sup = {};
  Expected<Estimate> poincare = {};
  Expected<Estimate> embedding = {};
  Expected<bool> is_coercive = {};
  Expected<bool> is_well_posed = {};
  std::vector<std::string> warnings = {};

  /// For the library's own use: all that the reports show.
  struct Details;
  std::shared_ptr<const Details> details = {};
};

/// Collective. Throws a ComputationError if the problem has no weak form.
OperatorConstants operator_constants(const Problem& problem, const ConstantsOptions& options = {});

/// With the keys of `pinncheck coercivity --json`, for a result of `operator_constants` as it was returned.
std::string to_json(const OperatorConstants& constants);

} // namespace pinncheck
