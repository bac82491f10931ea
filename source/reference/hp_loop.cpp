#include "reference/hp_loop.h"

#include "fem/flatness.h"
#include "fem/newton.h"
#include "measure/cut_cells.h"
#include "reference/first_mesh.h"
#include "reference/solvability.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <utility>

namespace pinncheck::reference {
namespace {

using measure::SeminormKind;

// The numbers in this file are empirical. They steer the work, and decide when a figure is withheld.

/// Enough to halve a cell down to the deepest level, and to raise the degree to its limit.
constexpr int max_cycles = 45;
/// While each degree gains at least this factor, the next degree is the cheapest way on.
constexpr double smooth_ratio = 0.35;
/// The solution is like r^exponent at a corner. Below this one it may not be in H2.
constexpr double doubtful_exponent = 1.15;

/// A first mesh on which the usual first degree has more DoFs tries one degree less.
constexpr double many_dofs = 2e4;

/// Differences at the level of rounding give an estimate of up to 19 times that level. This leaves a margin.
constexpr double rounding_reach = 30;
/// Errors within this factor of each other count as equal.
constexpr double same_error = 1.05;
/// Refinement stops once rounding has outweighed its gain this often in a row.
constexpr int max_setbacks = 2;
/// What cut cells can do is added to the errors afterwards. On a line it costs little to leave room for that.
constexpr double goal_fraction_beside_cuts = 0.25;

constexpr auto limit_of_precision = "it reached the limit of double precision";

std::string stopped_at(long long n_dofs, bool is_for_memory) {
  return fmt::format("it stopped at {} unknowns; {}", n_dofs,
                     is_for_memory ? "more would not fit in the memory"
                                   : "raise the cap with --max-unknowns");
}

bool is_explained_by_rounding(const ErrorEstimate& estimate) {
  return !(estimate.error > rounding_reach * estimate.worst_rounding);
}

/// Collective. The indices of the fields' L2 norms, as far as a relative error makes sense for them. It makes
/// none for a field that is negligible beside what the other fields induce in it, and is not resolved either.
std::vector<int> nonzero_fields(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                                const fem::Solution& solution, const std::vector<ErrorEstimate>& estimates) {
  constexpr double negligible_amplitude = 1e-3;
  constexpr double unresolved_error = 0.1;
  const std::vector<double> means = fem::largest_means(formulation.problem, solution.fields);
  // The amplitudes hold what each field induces in the others. One that is not square-integrable, as the
  // pressure of a driven cavity, would make all others look negligible.
  bool are_all_finite = true;
  for (int f = 0; f < count(formulation.fields()); ++f)
    are_all_finite = are_all_finite && !estimates[seminorms.index_of(f, SeminormKind::value)].absence;
  std::vector<int> indices;
  for (int f = 0; f < count(formulation.fields()); ++f) {
    const Field& unknown = formulation.fields()[f];
    bool is_negligible = are_all_finite;
    for (int c = unknown.first; c < unknown.first + unknown.size; ++c)
      is_negligible = is_negligible && means[c] <= negligible_amplitude * solution.amplitudes[c];
    const int m = seminorms.index_of(f, SeminormKind::value);
    const bool is_unresolved = estimates[m].error > unresolved_error * estimates[m].size;
    if (!estimates[m].absence && estimates[m].size > 0 && !(is_negligible && is_unresolved))
      indices.push_back(m);
  }
  return indices;
}

std::vector<Point> points_with_forces(const forms::Formulation& formulation) {
  std::vector<Point> points = formulation.problem.loaded_points;
  for (const forms::PointConstraint& constraint : formulation.point_constraints)
    if (constraint.use == forms::PointConstraint::Use::support)
      points.push_back(constraint.at);
  return points;
}

/// Whether the solution has a finite natural norm.
Energy energy_of(const forms::Formulation& formulation, const measure::Regularity& regularity) {
  const bool has_strong_load =
      !formulation.problem.loaded_points.empty() && formulation.dim() >= formulation.form.highest_order();
  return regularity.value_and_slope_jumps().empty() && !has_strong_load ? Energy::finite : Energy::infinite;
}

const forms::Formulation& without_obstacle(const forms::Formulation& formulation,
                                           const measure::Regularity& regularity) {
  if (formulation.obstacle)
    throw ComputationError(formulation.obstacle->reason);
  for (const measure::CornerSingularity& corner : regularity.corner_singularities)
    if (corner.parts_curl_from_laplacian)
      throw ComputationError(fmt::format("{}: a curl-curl field with a multiplier, such as a pressure, has "
                                         "no reference at the corner at {}. Its "
                                         "gradient may not be square integrable there, and the elements for "
                                         "such a pair would converge to another "
                                         "solution. If the multiplier is zero, leave it out; for a flow, "
                                         "write the viscous term as a Laplacian.",
                                         formulation.problem.file.path.string(),
                                         describe(corner.at, 0, formulation.problem.variables())));
  return formulation; // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the loop
}

} // namespace

Goals no_goals() {
  return [](const fem::Solution&, const std::vector<ErrorEstimate>& estimates) {
    return std::vector<double>(estimates.size(), HUGE_VAL);
  };
}

Goals relative_goals(const forms::Formulation& formulation, const measure::Seminorms& seminorms,
                     double tolerance) {
  return [&formulation, &seminorms, tolerance](const fem::Solution& solution,
                                               const std::vector<ErrorEstimate>& estimates) {
    std::vector<double> allowed(seminorms.size(), HUGE_VAL);
    for (const int m : nonzero_fields(formulation, seminorms, solution, estimates))
      allowed[m] = tolerance * estimates[m].size;
    return allowed;
  };
}

HpLoop::HpLoop(const forms::Formulation& formulation, const measure::Regularity& regularity,
               const measure::Seminorms& seminorms)
    : formulation_(without_obstacle(formulation, regularity)), regularity_(regularity), seminorms_(seminorms),
      limits_(refinement_limits(formulation)), levels_(formulation),
      estimator_(formulation, regularity, seminorms) {
  start_mesh();
  choose_first_degree();
  if (formulation.dim() == 1 &&
      parallel::any(!measure::find_cuts(formulation, hp_mesh_->active_cells()).cells.empty()))
    goal_fraction_ = goal_fraction_beside_cuts;
}

/// Small cells at a corner show whether the solution is singular there, and save the cycles that would find
/// it.
void HpLoop::start_mesh() {
  // Below this exponent a corner is clearly re-entrant, and gets more levels.
  constexpr double strong_exponent = 0.9;
  constexpr int levels_in_2d = 4;
  constexpr int further_levels = 6;
  // Cells that are this small beside the domain need no more levels: in 2D at a doubtful corner, and in 3D.
  constexpr double small_cell_in_2d = 1.0 / 120;
  constexpr double small_cell_in_3d = 1.0 / 12;
  // At a right angle the solution is like r^2 log r for most sources. That holds up the gradient on cells
  // that are this large beside the domain.
  constexpr double right_angle_exponent = 2;
  constexpr double large_cell = 1.0 / 12;
  // Maxima leave out a small disk about a jump in the boundary values. On its edge the reference must have
  // converged.
  constexpr double cells_per_hole_radius = 100;

  hp_mesh_ = std::make_shared<HpMesh>(formulation_, limits_);
  resolve_data(*hp_mesh_, formulation_);
  const bool is_2d = formulation_.dim() == 2;
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  const double small_cell = mesh::diameter(coarse_mesh.input) * (is_2d ? small_cell_in_2d : small_cell_in_3d);
  grade_to_corners(*hp_mesh_, coarse_mesh, regularity_.corner_singularities,
                   {.max_exponent = doubtful_exponent,
                    .max_levels = is_2d ? levels_in_2d : 1,
                    .min_cell_size = small_cell});
  // With edge elements, rounding grows too fast on small cells.
  if (is_2d && !formulation_.form.has(forms::Role::edge))
    grade_to_corners(*hp_mesh_, coarse_mesh, regularity_.corner_singularities,
                     {.max_exponent = strong_exponent,
                      .max_levels = further_levels,
                      .min_cell_size = small_cell / (1 << further_levels)});
  if (is_2d)
    grade_to_corners(*hp_mesh_, coarse_mesh, regularity_.corner_singularities,
                     {.max_exponent = right_angle_exponent,
                      .max_levels = 1,
                      .min_cell_size = mesh::diameter(coarse_mesh.input) * large_cell});
  if (is_2d)
    grade_to_points(*hp_mesh_, coarse_mesh, regularity_.value_and_slope_jumps(),
                    seminorms_.hole_radius() / cells_per_hole_radius);
  // Relative to the domain. Finer cells follow where a norm needs them.
  constexpr std::array cell_at_point_load{1.0, 1e-3, 1e-2};
  if (formulation_.dim() > 1)
    grade_to_points(*hp_mesh_, coarse_mesh, points_with_forces(formulation_),
                    cell_at_point_load.at(formulation_.dim() - 1) * mesh::diameter(coarse_mesh.input));
  hp_mesh_->rebalance();
}

/// Three levels remain. Whether the solution is in H2 at a corner shows only between degrees above 1, since
/// that has no second derivatives to speak of.
void HpLoop::choose_first_degree() {
  const int lower = hp_mesh_->degree() - 1;
  const bool has_doubtful_corner =
      std::ranges::any_of(regularity_.corner_singularities, [](const measure::CornerSingularity& corner) {
        return corner.exponent < doubtful_exponent;
      });
  if (!formulation_.problem.file.discretization.degree && lower - 2 >= limits_.lowest_degree &&
      !has_doubtful_corner && hp_mesh_->predicted_dofs(hp_mesh_->degree()) > many_dofs)
    hp_mesh_->set_degree(lower);
}

ComputedSolution HpLoop::run(const Goals& goals) {
  if (history_.empty()) {
    run_cycles(goals);
    return result();
  }
  set_allowed_errors(goals);
  if (!dead_end_ && !meets_goals() && count(history_) < max_cycles) {
    hp_mesh_ = std::make_shared<HpMesh>(*hp_mesh_);
    if (try_advance())
      run_cycles(goals);
  }
  return result();
}

void HpLoop::run_cycles(const Goals& goals) {
  while (true) {
    if (const std::optional<std::string> failure = solve_levels()) {
      return_to_checkpoint(*failure);
      return;
    }
    estimate(goals);
    record_cycle();
    if (is_setback()) {
      ++n_setbacks_;
    } else {
      n_setbacks_ = 0;
      checkpoint_.reset();
      if (levels_.is_well_posed())
        checkpoint_ = {solution(), estimates_, count(refinements_), count(history_)};
    }
    if (meets_goals() || n_setbacks_ == max_setbacks || count(history_) == max_cycles || !try_advance())
      break;
  }
  if (n_setbacks_ > 0)
    return_to_checkpoint(limit_of_precision);
}

/// Returns nothing on success. If a solve fails and there is a checkpoint, it returns why.
///
/// Newton's method may fail only because the mesh is too coarse. It gets finer ones for as long as each lets
/// it take on noticeably more of the data.
std::optional<std::string> HpLoop::solve_levels() {
  constexpr double min_load_gain = 1.1;
  constexpr double min_load_step = 1e-3;
  // On a mesh of fewer cells, how far it gets says little of a finer one.
  constexpr double few_cells = 1000;
  const std::string file = formulation_.problem.file.path.string();
  double required_load_factor = 0;
  while (true) {
    try {
      levels_.complete(*hp_mesh_);
      return std::nullopt;
    } catch (const linear_algebra::SingularMatrix&) {
      if (!checkpoint_)
        throw singular_problem(formulation_);
      return limit_of_precision;
    } catch (const linear_algebra::OutOfMemory& failure) {
      if (!checkpoint_)
        throw ComputationError(fmt::format("{}: {}", file, failure.what()));
      return stopped_at(checkpoint_->solution.n_dofs, /*is_for_memory=*/true);
    } catch (const fem::NoConvergence& failure) {
      const auto n_children =
          static_cast<double>(hp_mesh_->triangulation().n_global_active_cells() << formulation_.dim());
      const double n_dofs = limits_.predicted_dofs(n_children, hp_mesh_->degree());
      const bool is_worth_a_try = failure.load_factor >= required_load_factor || n_children <= few_cells;
      if (!is_worth_a_try || n_dofs > limits_.max_dofs / 2)
        throw ComputationError(fmt::format("{}: {}", file, failure.what()));
      required_load_factor = min_load_gain * failure.load_factor + min_load_step;
      levels_.forget_newton_start();
      apply({.marks = hp_mesh_->all_marks()});
    }
  }
}

void HpLoop::estimate(const Goals& goals) {
  hp_mesh_->calibrate(solution().n_dofs);
  check_compatibility(formulation_, levels_.solutions());
  check_walls(formulation_, levels_.solutions());
  check_pins(formulation_, levels_.solutions());
  differences_ =
      compare_levels(formulation_, seminorms_, levels_.solutions(), energy_of(formulation_, regularity_));
  estimates_ = estimator_.estimate(levels_.solutions(), differences_);
  set_allowed_errors(goals);
}

void HpLoop::set_allowed_errors(const Goals& goals) {
  allowed_errors_ = goals(solution(), estimates_);
  for (double& error : allowed_errors_)
    error *= goal_fraction_;
}

void HpLoop::record_cycle() {
  RefinementCycle cycle{.n_dofs = solution().n_dofs, .degree = solution().degree};
  for (const int m : nonzero_fields(formulation_, seminorms_, solution(), estimates_))
    cycle.relative_l2_error = std::max(cycle.relative_l2_error, estimates_[m].error / estimates_[m].size);
  history_.push_back(cycle);
  std::string text = fmt::format("Reference: degree {}, {} unknowns, relative L2 error {:.1e}", cycle.degree,
                                 cycle.n_dofs, cycle.relative_l2_error);
  for (const int m : unmet_seminorms())
    text += fmt::format("; {} at {:.2g} times its goal, ratio {:.2f}", seminorms_.name(m),
                        estimates_[m].error / allowed_errors_[m], estimates_[m].ratio);
  show_progress(text);
}

// ---- How the latest solution stands to the goals.

const fem::Solution& HpLoop::solution() const {
  return dead_end_ && checkpoint_ ? checkpoint_->solution : levels_.solutions().back();
}

/// Whether a seminorm of second derivatives is near its rounding, while rounding already keeps the values or
/// the gradient of its field from their goals. Finer references then only trade one error for the other.
bool HpLoop::is_past_precision(int m) const {
  if (seminorms_[m].solved_order < 2 || estimates_[m].error > estimates_[m].worst_rounding)
    return false;
  for (int other = 0; other < seminorms_.size(); ++other)
    if (seminorms_[other].quantity == seminorms_[m].quantity && estimates_[other].is_at_rounding &&
        estimates_[other].error > allowed_errors_[other])
      return true;
  return false;
}

/// Those that a finer reference must and can improve.
std::vector<int> HpLoop::unmet_seminorms() const {
  std::vector<int> unmet;
  for (int m = 0; m < seminorms_.size(); ++m) {
    const ErrorEstimate& estimate = estimates_[m];
    if (!std::isfinite(allowed_errors_[m]) || is_past_precision(m))
      continue;
    const bool is_too_large = !estimate.absence && estimate.error > allowed_errors_[m];
    if (estimate.is_undecided || (is_too_large && !estimate.is_at_rounding))
      unmet.push_back(m);
  }
  return unmet;
}

bool HpLoop::meets_goals() const {
  return levels_.is_well_posed() && unmet_seminorms().empty();
}

/// Whether most cells are flat.
bool HpLoop::is_thin_domain() const {
  return fem::flat_fraction(formulation_.coarse_mesh(), hp_mesh_->active_cells()) > 0.5;
}

// ---- The next mesh or degree.

/// Returns false if neither a higher degree nor more cells are within the limits.
bool HpLoop::try_advance() {
  const std::vector<int> unmet = unmet_seminorms();
  const bool is_smooth =
      std::ranges::all_of(unmet, [&](int m) { return estimates_[m].ratio < smooth_ratio; });
  // Two degrees give no ratio, and uniform refinement costs more than a degree. Halving a flat cell also
  // halves its thickness, which raises the rounding and gains nothing.
  const bool prefers_degree = is_smooth || levels_.solutions().size() < 3 ||
                              hp_mesh_->degree() < limits_.first_degree ||
                              hp_mesh_->triangulation().is_uniform() || is_thin_domain();
  if (prefers_degree && hp_mesh_->try_raise_degree())
    return true;
  return try_halve_cells(unmet) || hp_mesh_->try_raise_degree();
}

bool HpLoop::try_halve_cells(const std::vector<int>& unmet) {
  // The first is high since each cycle solves three times. The second is for a step that would pass the cap.
  constexpr std::array doerfler_fractions{0.9, 0.6};
  // Neighbours are halved too, so that levels differ by one at most.
  constexpr double closure_factor = 1.2;
  for (const double fraction : doerfler_fractions) {
    const Marks marks = mark_cells(unmet, fraction);
    const double n_marked = hp_mesh_->n_marked(marks);
    if (n_marked == 0 || hp_mesh_->predicted_dofs_after_halving(closure_factor * n_marked) > limits_.max_dofs)
      continue;
    // A start for Newton's method lies with the ranks that own the coarser cells.
    apply({.marks = marks, .rebalances = formulation_.is_linear});
    return true;
  }
  return false;
}

/// The cells that make up `fraction` of each unmet seminorm's difference, and of that in the natural norm,
/// which pollutes them all.
Marks HpLoop::mark_cells(const std::vector<int>& unmet, double fraction) const {
  Marks marks = hp_mesh_->no_marks();
  if (std::ranges::any_of(unmet, [&](int m) { return !estimates_[m].is_undecided; }))
    hp_mesh_->mark_largest(differences_.error_indicators, fraction, marks);
  if (!levels_.is_well_posed())
    hp_mesh_->mark_largest(levels_.probe_distance().squared_distances, fraction, marks);
  for (const int m : unmet) {
    // A maximum is not held up by a cell whose own difference is below half of one that would meet the goal.
    double min_square = 0;
    if (seminorms_[m].kind == SeminormKind::largest && !estimates_[m].is_undecided) {
      const double allowed_difference =
          total(differences_.latest, m, SeminormKind::largest) * allowed_errors_[m] / estimates_[m].error;
      min_square = std::pow(allowed_difference / 2, 2);
    }
    const double* squares = differences_.latest[m];
    hp_mesh_->mark_largest({squares, squares + marks.size()}, fraction, marks, min_square);
  }
  return marks;
}

void HpLoop::apply(const Refinement& refinement) {
  hp_mesh_->halve(refinement.marks);
  if (refinement.rebalances)
    hp_mesh_->rebalance();
  refinements_.push_back(refinement);
  levels_.clear();
}

// ---- Rounding grows with refinement, so a later solution may be worse.

/// The factor by which the seminorms of second derivatives, or all others, together miss their goals by more
/// than at the checkpoint. It is zero if one has grown for another reason than rounding: the finer reference
/// has then found something, and the coarser one's estimate is not to be trusted.
double HpLoop::loss_to_rounding(const Checkpoint& checkpoint, bool of_second_derivatives) const {
  double loss = 1;
  for (int m = 0; m < seminorms_.size(); ++m) {
    const double before = std::max(checkpoint.estimates[m].error, allowed_errors_[m]);
    const bool has_goal = std::isnormal(before) && !estimates_[m].is_known_absent();
    if (!has_goal || (seminorms_[m].solved_order >= 2) != of_second_derivatives)
      continue;
    const double growth = std::max(estimates_[m].error, allowed_errors_[m]) / before;
    if (growth > same_error && !is_explained_by_rounding(estimates_[m]))
      return 0;
    loss *= growth;
  }
  return loss;
}

/// Whether rounding has made the latest solution worse than the checkpoint. Second derivatives feel it first,
/// so they decide only if nothing else is left to gain.
bool HpLoop::is_setback() const {
  if (!checkpoint_)
    return false;
  const double loss = loss_to_rounding(*checkpoint_, /*of_second_derivatives=*/false);
  if (loss > same_error)
    return true;
  const bool others_are_met =
      std::ranges::all_of(unmet_seminorms(), [&](int m) { return seminorms_[m].solved_order >= 2; });
  return loss > 1 / same_error && others_are_met &&
         loss_to_rounding(*checkpoint_, /*of_second_derivatives=*/true) > same_error;
}

void HpLoop::return_to_checkpoint(const std::string& reason) {
  Checkpoint& checkpoint = checkpoint_.value();
  // That a seminorm does not exist may have shown only later.
  for (int m = 0; m < seminorms_.size(); ++m)
    if (estimates_[m].absence && !is_explained_by_rounding(estimates_[m]))
      checkpoint.estimates[m].absence = estimates_[m].absence;
  estimates_ = checkpoint.estimates;
  history_.resize(checkpoint.n_cycles);
  levels_.clear();
  dead_end_ = reason;
  if (checkpoint.n_refinements == count(refinements_))
    return;
  start_mesh();
  const std::vector<Refinement> refinements = std::exchange(refinements_, {});
  for (int k = 0; k < checkpoint.n_refinements; ++k)
    apply(refinements[k]);
}

// ---- The result.

std::optional<std::string> HpLoop::shortfall() const {
  if (dead_end_)
    return unmet_seminorms().empty() ? std::nullopt : dead_end_;
  if (meets_goals())
    return std::nullopt;
  return stopped_at(solution().n_dofs, limits_.is_set_by_memory);
}

/// Throws unless the solution is good for some figure.
void HpLoop::check_convergence(const std::optional<std::string>& shortfall) const {
  // Probes that differ by this fraction of their size show no sign of converging.
  constexpr double probe_divergence = 0.5;
  // A checkpoint was well posed.
  const bool is_well_posed = dead_end_ || levels_.is_well_posed();
  const FieldDistance& probes = levels_.probe_distance();
  if (!is_well_posed && formulation_.is_linear && probes.distance > probe_divergence * probes.size)
    throw ComputationError(fmt::format(
        "{} Or the solution's waves are too short for a reference of {} unknowns: raise --max-unknowns.",
        singular_problem(formulation_).what(), solution().n_dofs));
  if (!shortfall)
    return;
  const std::vector<int> fields = nonzero_fields(formulation_, seminorms_, solution(), estimates_);
  const auto is_unresolved = [&](int m) { return estimates_[m].error > estimates_[m].size; };
  if (!is_well_posed || (!fields.empty() && std::ranges::all_of(fields, is_unresolved)))
    throw ComputationError(fmt::format("{}: the reference does not converge: {}.",
                                       formulation_.problem.file.path.string(), *shortfall));
}

ComputedSolution HpLoop::result() const {
  // With an error this far above its goal, the reference's error is about as large as the network's.
  constexpr double useless_excess = 100;
  ComputedSolution computed{.triangulation = {hp_mesh_, &hp_mesh_->triangulation()},
                            .solution = solution(),
                            .estimates = estimates_,
                            .history = history_,
                            .shortfall = shortfall(),
                            .is_from_further_start = levels_.has_used_further_start()};
  check_convergence(dead_end_ ? dead_end_ : computed.shortfall);
  for (int m = 0; m < seminorms_.size(); ++m) {
    ErrorEstimate& estimate = computed.estimates[m];
    if (estimate.absence || estimate.error <= allowed_errors_[m])
      continue;
    if (!computed.shortfall && (dead_end_ || estimate.is_at_rounding))
      computed.shortfall = dead_end_.value_or(limit_of_precision);
    if (estimate.error <= estimate.size || estimate.error <= useless_excess * allowed_errors_[m])
      continue;
    if (!estimate.is_at_rounding && !is_past_precision(m))
      estimate.absence = "the reference does not resolve it within the cap on the unknowns (--max-unknowns)";
    else if (seminorms_[m].solved_order >= 2 && is_thin_domain())
      estimate.absence = "rounding swamps the reference's second derivatives across so thin a domain";
  }
  return computed;
}

} // namespace pinncheck::reference
