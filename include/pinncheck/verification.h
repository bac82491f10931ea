#pragma once

#include <pinncheck/expected.h>

#include <map>
#include <vector>

/// How wrong one network is, as `Reference::verify` finds it. Nothing here is proven.
namespace pinncheck {

/// `h1_semi` is the L2 norm of the gradient, and `c0` the maximum of the Euclidean length.
///
/// With time, `c0` is the maximum over space and time, and `l2_max` the largest L2 norm in space at any time.
/// The others are the root of the time integral of their square, and there is no `h2`. Without time there is
/// no `l2_max`.
enum class Norm { l2, h1_semi, h1, h2, hcurl, c0, l2_max };

/// The estimated error in one norm.
struct NormError {
  double value = 0;
  /// How far `value` may be off, because the reference and the quadrature are not exact.
  double uncertainty = 0;
  /// The same norm of the solution, and how far that may be off.
  double solution_norm = 0;
  double solution_uncertainty = 0;
  /// value / solution_norm, unless the solution's norm cannot be told from zero.
  Expected<double> relative = {};
};

/// Those of a field, or of an entry of [quantities].
struct FieldErrors {
  std::string name;
  bool is_field = true;
  /// The norms that were asked for, as far as they apply: a quantity has only `l2` and `c0`, and only a
  /// curl-curl field has `hcurl`.
  std::map<Norm, Expected<NormError>> norms = {};
  /// The coordinates at which the error is largest, if `c0` has a value. With time they end in t.
  std::vector<double> worst_point = {};
  /// If the network jumps, as one of several parts does, it has no error in `h1_semi` and `h1`. These are
  /// those two with the gradient taken piece by piece.
  std::map<Norm, Expected<NormError>> broken_norms = {};
};

/// That in one entry of [norms], of all fields together. With time it is the root of the time integral of its
/// square.
struct OwnNormError {
  std::string name;
  Expected<NormError> error = {};
};

/// The estimated figures of one entry of [functionals].
struct FunctionalValue {
  std::string name;
  Expected<double> reference = {};
  Expected<double> network = {};
  /// The network's value less the reference's.
  Expected<double> error = {};
  /// How far each of those may be off.
  double uncertainty = 0;
  /// Of a maximum or a minimum: where the reference has it.
  std::vector<double> at = {};
};

/// The measured norms of one residual. That of a vector or of a system is its Euclidean length.
struct ResidualNorms {
  /// The text of the equation or the condition, or the name of the interface. Empty for a total.
  std::string name;
  /// For an equation: its field. For a condition: the part of the boundary where it holds.
  std::string part = {};
  Expected<double> l2 = {};
  Expected<double> max = {};
  /// The coordinates at which the residual is largest, if `max` is positive. With time they end in t.
  std::vector<double> worst_point = {};
};

/// Of the residual of a weak form: its largest value for a test function of norm 1. It is estimated, from
/// below.
struct DualNorm {
  /// That of the test functions. A multiplier's counts in L2.
  Norm norm = Norm::h1;
  Expected<double> value = {};
  double uncertainty = 0;
};

struct Residuals {
  /// All equations together, and then each alone.
  ResidualNorms interior;
  std::vector<ResidualNorms> equations;
  /// All conditions together, and then each alone.
  ResidualNorms boundary;
  std::vector<ResidualNorms> conditions;
  /// The jump in the normal flux between materials.
  std::vector<ResidualNorms> interfaces;
  /// With time: all initial conditions together, and then each alone. The norms above are then over time too.
  std::optional<ResidualNorms> initial = {};
  std::vector<ResidualNorms> initial_conditions = {};
  /// Where the network's values jump: between regions, or at an instant.
  std::vector<ResidualNorms> value_jumps = {};
  /// If the network gives a definition as an output of its own: the equations and the conditions that hold
  /// it, with that output in its place. The equations end in the differences of those outputs from their
  /// definitions.
  std::vector<ResidualNorms> own_equations = {};
  std::vector<ResidualNorms> own_conditions = {};
  /// Set if the problem is a weak form. The equations and the natural conditions are then those that follow
  /// from it.
  std::optional<DualNorm> weak = {};
};

/// The finite element solution that errors are measured against.
struct ReferenceSummary {
  struct Element {
    std::string field;
    /// "lagrange" or "nedelec".
    std::string family;
    int degree = 0;
  };
  long long n_dofs = 0;
  int degree = 0;
  /// The largest of any field, in the part of the domain that `ReferenceOptions::within` names; estimated.
  double relative_l2_error = 0;
  std::vector<Element> elements = {};
  /// With time: the number of steps, and the degree in time on each. `n_dofs` is then that of the largest
  /// mesh.
  long long n_steps = 0;
  int time_degree = 0;
};

/// The coercivity constant of one coarse finite element space. The operator's own is at most this.
struct CoarseCoercivity {
  Norm norm = Norm::h1;
  Expected<double> alpha_upper = {};
};

/// The errors at one time.
struct Moment {
  double time = 0;
  /// The fields and the quantities, with `Norm::l2` in space alone.
  std::vector<FieldErrors> errors = {};
  std::vector<FunctionalValue> functionals = {};
};

/// When the L2 error of a field first passes a fraction of the largest L2 norm that the solution has at any
/// time. Each is empty if it never does.
struct FirstPassage {
  std::string field;
  std::optional<double> one_percent = {};
  std::optional<double> ten_percent = {};
};

/// The error against time.
struct ErrorHistory {
  double start = 0;
  double end = 0;
  /// All errors are those from `start` to this time. If it is before `end`, `cut_short` says why.
  double trusted_until = 0;
  std::optional<std::string> cut_short = {};
  /// At even times, both ends included.
  std::vector<Moment> moments = {};
  /// For each field whose relative error is known.
  std::vector<FirstPassage> first_passages = {};
  /// False for a system of ODEs. The norm of a moment is then the absolute value, and there is no boundary.
  bool has_domain = true;
};

struct Verification {
  /// The network's file, or what else it was made of.
  std::string network;
  /// The fields in their order, then the quantities.
  std::vector<FieldErrors> errors = {};
  /// If set: why there is no solution to compare with. Then no norm has a value.
  std::optional<std::string> failure = {};
  /// Empty if errors are measured against [exact], or not at all.
  std::optional<ReferenceSummary> reference = {};
  /// These two are empty unless they were asked for.
  std::optional<Residuals> residuals = {};
  std::optional<CoarseCoercivity> coercivity = {};
  std::vector<std::string> warnings = {};
  /// Set if the problem has time.
  std::optional<ErrorHistory> history = {};
  /// With time, they are taken at the end.
  std::vector<FunctionalValue> functionals = {};
  std::vector<OwnNormError> own_norms = {};
};

/// With the keys of `pinncheck verify --json`, less those that were not asked for.
std::string to_json(const Verification& verification);

} // namespace pinncheck
