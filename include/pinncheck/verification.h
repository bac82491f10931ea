#pragma once

#include <pinncheck/expected.h>

#include <map>
#include <vector>

/// How wrong one network is, as `Reference::verify` finds it. Nothing here is proven.
namespace pinncheck {

/// `h1_semi` is the L2 norm of the gradient, and `c0` the maximum of the Euclidean length.
enum class Norm { l2, h1_semi, h1, h2, hcurl, c0 };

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
  /// The coordinates at which the error is largest, if `c0` has a value.
  std::vector<double> worst_point = {};
};

/// The measured norms of one residual. That of a vector or of a system is its Euclidean length.
struct ResidualNorms {
  /// The text of the equation or the condition, or the name of the interface. Empty for a total.
  std::string name;
  /// For an equation: its field. For a condition: the part of the boundary where it holds.
  std::string part = {};
  Expected<double> l2 = {};
  Expected<double> max = {};
  /// The coordinates at which the residual is largest, if `max` is positive.
  std::vector<double> worst_point = {};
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
};

/// The coercivity constant of one coarse finite element space. The operator's own is at most this.
struct CoarseCoercivity {
  Norm norm = Norm::h1;
  Expected<double> alpha_upper = {};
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
};

/// With the keys of `pinncheck verify --json`, less those that were not asked for.
std::string to_json(const Verification& verification);

} // namespace pinncheck
