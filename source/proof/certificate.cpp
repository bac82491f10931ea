#include "proof/certificate.h"

#include "proof/common/attempt.h"
#include "proof/common/misfit_bound.h"
#include "proof/stationary/error_bounds.h"
#include "proof/stationary/maximum_principle.h"
#include "proof/time/time_bounds.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// The parts of the remaining time for the searches before those on the errors. Those on the boundary have
/// one variable less, and are cheaper.
constexpr int boundary_time_parts = 5;
constexpr int residual_time_parts = 2;
constexpr int misfit_time_parts = 8;
/// Searches end at their deadlines, but only after a first pass over all cells. Any stage that is still at
/// work after this multiple of the time limit is broken off, though not before a small problem has had time
/// for all its first passes.
constexpr double overtime = 1.05;
constexpr double min_seconds = 2;

/// The maximum principle is as a rule several times the error. It is not tried if the bounds have this ratio.
constexpr double close_enough = 1.5;
/// For the same reason, the L2 norm of the residual is not enclosed more closely than this.
constexpr double min_l2_gap = 1.2;
/// An error is a distance, plus or minus the error of a reconstruction, so its bounds are wider than the gap.
/// They earn a warning beyond this power of it, which leaves room above what distances.cpp aims at.
constexpr int tolerated_gap_power(int n_variables) {
  return n_variables == 3 ? 10 : 4;
}
} // namespace effort

/// What each theorem says of one figure, with the sharpest theorem first.
using Results = std::vector<Expected<ProvenBound>>;

/// All bounds hold, so their intersection does.
enclosure::Enclosure intersection(const Results& results) {
  // From the default ends, 0 and infinity, the comparisons below pass over a NaN.
  enclosure::Enclosure all;
  if (results.front()) {
    all.at = results.front()->bounds.at;
    all.time = results.front()->bounds.time;
  }
  for (const Expected<ProvenBound>& result : results)
    if (result) {
      all.lower = std::max(all.lower, result->bounds.lower);
      all.upper = std::min(all.upper, result->bounds.upper);
    }
  return all;
}

/// The distinct reasons why theorems failed, as one clause.
std::string reasons_of(const Results& results) {
  std::vector<std::string> reasons;
  for (const Expected<ProvenBound>& result : results)
    if (!result && !contains(reasons, result.reason()))
      reasons.push_back(result.reason());
  return fmt::format("{}", fmt::join(reasons, ", and "));
}

/// Collective.
bool is_interrupted() {
  return parallel::any(is_stop_requested());
}

/// All its functions are collective.
class Certifier {
public:
  Certifier(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
            const enclosure::Stopping& stopping)
      : formulation_(formulation), ansatz_(ansatz), stopping_(stopping) {}

  Certificate run() {
    const bool has_time = formulation_.problem.evolution.has_value();
    if (has_time) {
      const Expected<ProvenBound> initial = attempt([&] {
        return ProvenBound{
            enclose_initial(formulation_.problem, ansatz_, stopping_.part(effort::boundary_time_parts))};
      });
      certificate_.initial = conclude("initial_sup", {initial}, stopping_.gap);
    }
    const Expected<ProvenBound> boundary = attempt([&] {
      return ProvenBound{
          enclose_boundary(formulation_, ansatz_, stopping_.part(effort::boundary_time_parts))};
    });
    certificate_.boundary = conclude("boundary_sup", {boundary}, stopping_.gap);
    const Expected<ProvenBound> residual = attempt([&] {
      return ProvenBound{
          enclose_residual(formulation_.problem, ansatz_, stopping_.part(effort::residual_time_parts))};
    });
    certificate_.residual = conclude("residual_sup", {residual}, stopping_.gap);

    conclude_errors();
    certificate_.is_interrupted = is_interrupted();
    return certificate_;
  }

private:
  void conclude_errors() {
    const std::vector<Figure> figures = figures_of(formulation_);
    std::map<std::string, Results> results;
    // These are quick, so they come first.
    std::map<std::string, Expected<ProvenBound>> by_misfits;
    for (const Field& field : formulation_.fields())
      by_misfits[field.name] = attempt([&] {
        return bound_by_misfits(formulation_, ansatz_, field, stopping_.part(effort::misfit_time_parts));
      });
    const ErrorBounds by_reconstruction =
        formulation_.problem.evolution ? bound_errors_in_time(formulation_, ansatz_, stopping_)
                                       : bound_stationary_errors(formulation_, ansatz_, stopping_,
                                                                 auxiliary_solver(formulation_, ansatz_));
    if (!is_interrupted() && by_reconstruction.refinement_failure)
      certificate_.warnings.push_back(
          fmt::format("The bounds on the error hold, but come from a coarser mesh than was wanted: {}.",
                      *by_reconstruction.refinement_failure));
    append(certificate_.warnings, by_reconstruction.notes);
    for (const Figure& figure : figures) {
      Results& all = results[figure.key()];
      all.push_back(by_reconstruction.at(figure.key()));
      if (figure.norm == Norm::c0)
        add_further_bounds_on_supremum(figure.field, by_reconstruction, by_misfits.at(figure.field.name),
                                       all);
    }

    const double gap =
        std::pow(stopping_.gap, effort::tolerated_gap_power(formulation_.problem.variables().size()));
    for (const Figure& figure : figures) {
      const bool is_void = figure.norm == Norm::h1_semi && !formulation_.problem.variables().has_domain;
      if (is_void)
        certificate_.why_unbounded[figure.key()] = "an ODE has no gradient";
      certificate_.errors.emplace_back(
          figure, is_void ? enclosure::Enclosure{} : conclude(figure.key(), results.at(figure.key()), gap));
      rely_on({results.at(figure.key()).front()});
    }
    conclude_uniform_error();
    const Expected<ProvenBound> energy = by_reconstruction.at(energy_key);
    // Only a stationary scalar problem has such a norm, so its absence elsewhere is no news.
    if (formulation_.components() == 1 && !formulation_.problem.evolution)
      certificate_.energy_error = conclude(energy_key, {energy}, gap);
    else
      certificate_.why_unbounded[energy_key] = "only a stationary scalar problem has an energy norm here";
    rely_on({energy});
    // After those of the sharpest theorems come those of the others.
    for (const Figure& figure : figures)
      rely_on(results.at(figure.key()));
  }

  /// |e| is at most sup|e| times the root of the measure of space and time. The maximum principle may serve
  /// where a reconstruction does not.
  void add_further_bounds_on_supremum(const Field& field, const ErrorBounds& by_reconstruction,
                                      Expected<ProvenBound> by_misfits, Results& results) const {
    const double mending = by_reconstruction.mending;
    if (by_misfits && mending > 0)
      by_misfits = ProvenBound{
          .bounds = {.lower =
                         std::max(0.0, (by_misfits->bounds.lower - Interval(field.size) * mending).lower)}};
    results.push_back(by_misfits);
    if (const Expected<ProvenBound> l2 = by_reconstruction.at(Figure{field, Norm::l2}.key())) {
      Interval measure = enclosure::volume_of(formulation_.coarse_mesh());
      if (const std::optional<problem::Evolution>& evolution = formulation_.problem.evolution)
        measure = measure * (Interval(evolution->span.end) - evolution->span.start);
      results.emplace_back(
          ProvenBound{.bounds = {.lower = std::max(0.0, (l2->bounds.lower / sqrt(measure)).lower)}});
    }
    const enclosure::Enclosure so_far = intersection(results);
    if (parallel::any(!enclosure::Stopping{effort::close_enough}.is_met(so_far.lower, so_far.upper)) &&
        formulation_.components() == 1 && !formulation_.problem.evolution &&
        formulation_.constant_null_space.empty())
      results.push_back(attempt([&] { return by_maximum_principle(mending); }));
  }

  [[nodiscard]] ProvenBound by_maximum_principle(double mending) const {
    const ScalarModel model = scalar_model(formulation_);
    const enclosure::Hypothesis no_interface = check_no_interface(formulation_, ansatz_);
    const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
    const enclosure::EnclosedFormula residual(ansatz_, formulation_.problem.residuals());
    const enclosure::Stopping rough{std::max(stopping_.gap, effort::min_l2_gap), stopping_.deadline};
    const ResidualSizes sizes{
        .supremum = certificate_.residual.upper,
        .l2 = enclosure::enclose_l2(coarse_mesh, enclosure::prisms_over(mesh::all_coarse_cells(coarse_mesh)),
                                    residual, rough.part(2))
                  .upper,
        .dirichlet =
            rounded_up(enclose_dirichlet_residual(formulation_, ansatz_, stopping_.part(2)).upper + mending),
        .natural = enclose_natural_residual(formulation_, ansatz_, stopping_.part(2)).upper};
    const ResidualBound found = bound_by_residuals(formulation_, model, sizes, stopping_);
    ProvenBound bound;
    bound.bounds.upper = found.value();
    bound.hypotheses = found.hypotheses;
    bound.hypotheses.push_back(no_interface);
    return bound;
  }

  /// The largest of the fields' largest errors.
  void conclude_uniform_error() {
    enclosure::Enclosure& largest = certificate_.uniform_error;
    largest.upper = 0;
    for (const auto& [figure, bounds] : certificate_.errors) {
      if (figure.norm != Norm::c0)
        continue;
      largest.lower = std::max(largest.lower, bounds.lower);
      largest.upper = std::max(largest.upper, bounds.upper);
      if (!std::isfinite(bounds.upper))
        certificate_.why_unbounded.try_emplace("c0_error", certificate_.why_unbounded.at(figure.key()));
    }
  }

  /// The bounds on the figure `name`. Adds a warning unless their ratio is within `gap`.
  enclosure::Enclosure conclude(const std::string& name, const Results& results, double gap) {
    enclosure::Enclosure bounds = intersection(results);
    const bool has_upper = std::isfinite(bounds.upper);
    std::string reason;
    if (is_interrupted())
      reason = "the run was interrupted";
    else if (!results.front())
      reason = (has_upper ? "they come from the residual alone, since " : "") + reasons_of(results);
    else if (has_upper)
      reason = "the quantity is near rounding error or jumps, or closer bounds would outlast the time limit "
               "(--time-limit)";
    else if (!formulation_.problem.file.tables.empty())
      reason = "a table is differentiated, and its derivative has no proven bounds; or there is a pole, or "
               "the time ran out";
    else
      reason = fmt::format("there may be a pole near {}, or the time ran out",
                           describe(bounds.at, bounds.time, formulation_.problem.variables()));
    if (!has_upper)
      certificate_.why_unbounded[name] = reason;
    if (!has_upper || !enclosure::Stopping{gap}.is_met(bounds.lower, bounds.upper))
      note(name, has_upper, reason);
    return bounds;
  }

  /// Figures with one reason share one warning.
  void note(const std::string& name, bool has_upper, const std::string& reason) {
    const auto [entry, is_new] = notes_.try_emplace({has_upper, reason}, Note{count(certificate_.warnings)});
    if (is_new)
      certificate_.warnings.emplace_back();
    std::vector<std::string>& names = entry->second.names;
    names.push_back(name);
    certificate_.warnings[entry->second.warning] =
        has_upper ? fmt::format("The bounds on {} are valid but wider than asked: {}.",
                                fmt::join(names, ", "), reason)
                  : fmt::format("{} {} no upper bound: {}.", fmt::join(names, ", "),
                                names.size() > 1 ? "have" : "has", reason);
  }

  void rely_on(const Results& results) {
    for (const Expected<ProvenBound>& result : results) {
      if (!result)
        continue;
      for (const enclosure::Hypothesis& hypothesis : result->hypotheses)
        if (!contains(certificate_.hypotheses, hypothesis))
          certificate_.hypotheses.push_back(hypothesis);
    }
  }

  const forms::Formulation& formulation_;
  const problem::Ansatz& ansatz_;
  enclosure::Stopping stopping_;
  Certificate certificate_;
  struct Note {
    /// An index into the warnings.
    int warning = 0;
    std::vector<std::string> names = {};
  };
  /// By whether the figures have an upper bound, and by the reason.
  std::map<std::pair<bool, std::string>, Note> notes_;
};

} // namespace

const enclosure::Enclosure& Certificate::error(const std::string& key) const {
  const auto found = std::ranges::find(errors, key, [](const auto& entry) { return entry.first.key(); });
  PINNCHECK_ASSERT(found != errors.end(), "there is no figure {}", key);
  return found->second;
}

Certificate certify_network(const forms::Formulation& formulation, const problem::Ansatz& ansatz, double gap,
                            double seconds) {
  const TimeLimit limit(enclosure::deadline_in(std::max(effort::overtime * seconds, effort::min_seconds)));
  return Certifier(formulation, ansatz, {.gap = gap, .deadline = enclosure::deadline_in(seconds)}).run();
}

} // namespace pinncheck::proof
