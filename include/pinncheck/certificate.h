#pragma once

#include <pinncheck/expected.h>
#include <pinncheck/monitor.h>
#include <pinncheck/network.h>
#include <pinncheck/problem.h>
#include <pinncheck/verification.h>

namespace pinncheck {

struct ProofOptions {
  /// The wanted ratio of the upper to the lower bounds.
  double gap = 1.02;
  /// In seconds. Stopping early gives bounds that are wider, and still valid.
  double time_limit = 150;
  Monitor monitor = {};
};

/// Two proven bounds on a number.
struct Bounds {
  double lower = 0;
  Expected<double> upper = {};
};

/// What `pinncheck certify` proves.
struct Certificate {
  struct Hypothesis {
    std::string claim;
    /// How it was established.
    std::string evidence;
  };
  /// The suprema of the residuals of the equations, and of the conditions.
  Bounds residual_sup;
  Bounds boundary_sup;
  /// The largest error of any field, and the error in the operator's energy norm.
  Bounds c0_error;
  Bounds energy_error;
  /// Those of the bounds on the errors.
  std::vector<Hypothesis> hypotheses = {};
  /// In words: the domain that the bounds are about.
  std::string domain = {};
  bool is_interrupted = false;
  std::vector<std::string> warnings = {};
  /// With time: the supremum of the misfit of the initial conditions.
  std::optional<Bounds> initial_sup = {};

  /// The error in one field, in one of the norms of `Verification`.
  struct Error {
    std::string field;
    Norm norm = Norm::l2;
    Bounds bounds;
  };
  /// For each field: `l2`, `h1_semi` and `c0`, and `hcurl` and `l2_max` where a verification has them.
  std::vector<Error> errors = {};
};

/// Collective. If the monitor stops it, it returns the bounds so far. Throws only an InputError.
Certificate prove_bounds(const Problem& problem, const Network& network, const ProofOptions& options = {});

/// With the keys of `pinncheck certify --json`.
std::string to_json(const Certificate& certificate);

} // namespace pinncheck
