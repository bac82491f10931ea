#pragma once

#include <pinncheck/monitor.h>
#include <pinncheck/network.h>
#include <pinncheck/problem.h>
#include <pinncheck/verification.h>

namespace pinncheck {

struct ReferenceOptions {
  /// A comparison of coordinates: errors are measured only where it holds.
  std::string within = {};
  /// The norms that errors can be given in; empty for all. With fewer, each step of refinement costs less.
  std::vector<Norm> norms = {};
  /// Whether the entries of [quantities] and of [norms] get errors too.
  bool quantities = true;
  /// For all calls of this reference.
  Monitor monitor = {};
  /// With time: the number of moments in `Verification::history`.
  int n_times = 21;
  /// With time: the memory in which the steps of the solution are kept for further networks and points. If
  /// they do not fit, each later call computes them anew, with the same result.
  double max_kept_bytes = 1e9;
  /// Whether the entries of [functionals] are given, and refined for.
  bool functionals = true;
};

/// What to find out about a network.
struct VerifyRequest {
  /// Some of the reference's norms; empty for all of them. One that applies to no field is an InputError.
  std::vector<Norm> norms = {};
  bool residuals = true;
  /// It takes one small eigenvalue problem, whose result is kept.
  bool coercivity = true;
  /// For a nonlinear problem and a network that is far off: whether to start Newton's method from the
  /// network, and warn if that finds another solution. It costs a solve at each call.
  bool other_solutions = false;
};

/// How a refinement ended.
struct Refinement {
  /// If the goal was not met: what stopped the refinement, as a clause. It may be rounding, or the cap on the
  /// DoFs.
  std::optional<std::string> shortfall = {};
  std::vector<std::string> warnings = {};
};

/// The solution at some points.
struct PointValues {
  /// For each point in turn: one number for each component.
  std::vector<double> values;
  std::vector<std::string> warnings = {};
};

/// The solution of one problem, as accurate as the networks so far have needed. It is a paused adaptive loop:
/// a better network resumes it, and no network makes it coarser. Once rounding or the memory has stopped it,
/// it stays as it is. If the problem has [exact], networks are compared with that alone, after `refine_for`
/// has seen it to be the solution.
///
/// All functions but `summary` and `problem` are collective. After Interrupted, the reference is as it was
/// before the call.
class Reference {
public:
  /// It solves nothing yet. Throws an InputError for a wrong option.
  explicit Reference(Problem problem, ReferenceOptions options = {});
  Reference(Reference&& other) noexcept;
  Reference& operator=(Reference&& other) noexcept;
  ~Reference();

  /// Refines until the errors of these networks can be given to 1%, and to 2% in `h2`, or until rounding or
  /// the cap on the DoFs stops it. It solves nothing if it is fine enough. `norms` is as in VerifyRequest.
  ///
  /// Throws an InputError if a network does not fit the problem. Throws a ComputationError if there is no
  /// unique solution to be had. That is final, but `verify` still gives residuals.
  Refinement refine_for(const std::vector<Network>& networks, const std::vector<Norm>& norms = {});
  /// Likewise, until the estimated error of each field is at most this, in the part of the domain that the
  /// options name. It computes a solution even if there is [exact]. The warnings repeat a shortfall.
  Refinement refine_to(double relative_l2_error);

  /// It never refines, and so reports the uncertainty that it has. Before any refinement there are no errors.
  [[nodiscard]] Verification verify(const Network& network, const VerifyRequest& request = {}) const;

  /// The solution at some points: [exact] once `refine_for` has confirmed it, and else the one that `summary`
  /// describes. `coordinates` has `Problem::dim` numbers for each point, and then t if there is time. Throws
  /// an InputError for a point outside the domain or outside `within`, and a ComputationError if there is no
  /// solution. A value that a point load makes infinite is NaN.
  [[nodiscard]] PointValues evaluate(const std::vector<double>& coordinates) const;

  /// Empty until a finite element solution has been refined.
  [[nodiscard]] std::optional<ReferenceSummary> summary() const;
  [[nodiscard]] Problem problem() const;

  /// For the library's own use.
  struct Data;
  [[nodiscard]] const Data& data() const { return *data_; }

private:
  std::unique_ptr<Data> data_;
};

} // namespace pinncheck
