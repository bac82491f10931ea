#include "evolution/stepper.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "fem/halving.h"
#include "fem/wall_balance.h"
#include "forms/walls.h"
#include "numerics/interval.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

// The numbers that choose steps and cells are empirical, and decide only the cost.
namespace pinncheck::evolution {
namespace {

/// No step is longer than this part of the interval, so that slow growth from a tiny seed is followed too.
constexpr double max_step_fraction = 1.0 / 8;
/// A new step aims at this fraction of the length that would just meet the tolerance.
constexpr double step_safety = 0.75;
/// Each new length costs a factorisation, so a step grows only by a factor between these.
constexpr double min_growth = 1.5;
constexpr double max_growth = 6;

/// Once the spatial indicators miss the tolerance, all cells above the first of these are halved. Children
/// are merged below the second. The gap between them keeps a mesh for many steps.
constexpr double halving_threshold = 0.3;
constexpr double merging_threshold = 0.1;

/// `n` functions from `first` on.
fem::FieldFunction some_functions(fem::FieldFunction all, int first, int n) {
  return [all = std::move(all), first, n](const mesh::MappedPoints& points, int order) {
    const Jets jets = all(points, order);
    Jets some = Jets::zero(jets.variables, order, n, points.size());
    std::copy(jets.row(first), jets.row(first + n), some.table[0]);
    return some;
  };
}

void add_to(Table& sum, const Table& term) {
  std::transform(term[0], term[term.rows()], sum[0], sum[0], std::plus());
}

double root_mean_square(const std::vector<double>& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count(values));
}

} // namespace

Stepper::Stepper(const forms::Formulation& formulation, const Schedule& schedule, double end,
                 StepperSettings settings)
    : formulation_(formulation), schedule_(schedule), span_(formulation.problem.evolution.value().span),
      end_(std::min(end, schedule.slabs.back().span.end)), settings_(std::move(settings)),
      method_(settings_.stages), tails_(formulation, settings_.degree), watch_(formulation),
      is_index_two_(index_two_multipliers(formulation)),
      shock_forming_(shock_forming_components(formulation)),
      coarse_triangulation_(formulation.coarse_mesh(), formulation.form.blocks), time_(span_.start),
      step_length_(max_step_fraction * (end - span_.start)), time_at_check_(time_) {
  // The far tail of a pulse need not be followed to its own size.
  for (const double amplitude : settings_.expected_amplitudes)
    statistics_.amplitudes.push_back(settings_.tolerance * amplitude);
  statistics_.amplitudes.resize(formulation.components());
  static_cast<void>(
      coarse_triangulation_.space(formulation.form.blocks, settings_.degree, fem::Coupling::cells));
  use_mesh(triangulate(mesh_for_initial_values()));
  enter_next_slab();
}

/// Diffusion wipes out what is lost in the thin layer just after a jump, and the norms over time give those
/// instants little weight. So the tolerance is relaxed there, or the first step would be its fourth power
/// long.
double Stepper::tolerance_at(double time) const {
  constexpr double relaxed_fraction = 0.05;
  constexpr double max_relaxed_tolerance = 0.03;
  if (schedule_.lasting_jump)
    return settings_.tolerance;
  const double relaxed =
      settings_.tolerance * std::sqrt(relaxed_fraction * span_.duration() / schedule_.time_since_jump(time));
  return std::max(settings_.tolerance, std::min(relaxed, max_relaxed_tolerance));
}

std::vector<double> Stepper::allowed_errors(const std::vector<double>& amplitudes,
                                            const std::vector<double>& rounding, double tolerance) const {
  // The highest Legendre coefficients hold several times the rounding of the values.
  constexpr double rounding_margin = 5;
  std::vector<double> allowed;
  for (int c = 0; c < count(amplitudes); ++c)
    allowed.push_back(is_index_two_[c] ? HUGE_VAL
                                       : tolerance * amplitudes[c] + rounding_margin * rounding[c]);
  return allowed;
}

/// The rest of the slab is cut into equal steps, which share a factorisation.
TimeSpan Stepper::next_span() const {
  constexpr double rounding = 1e-6;
  const TimeSpan rest{time_, std::min(slab().span.end, end_)};
  const double n_steps = std::max(1.0, std::ceil(rest.duration() / step_length_ - rounding));
  return {time_, rest.at(1 / n_steps)};
}

/// This needs no finite element space: the tails are those of the interpolant on each cell.
mesh::HalvedCells Stepper::mesh_for_initial_values() {
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  const Tape initial(formulation_.problem.initial);
  mesh::HalvedCells halved = schedule_.slabs.front().least_mesh;
  while (true) {
    Step values{.span = span_,
                .mesh = std::make_shared<const StepMesh>(mesh::leaves_of(coarse_mesh, halved)),
                .n_components = formulation_.components(),
                .pieces = {}};
    std::vector<double> amplitudes = statistics_.amplitudes;
    for (const mesh::Subcell& cell : values.mesh->cells) {
      const Table table =
          problem::evaluate(initial, mesh::mapped_quadrature(coarse_mesh, cell, gauss(settings_.degree + 1)));
      values.pieces.push_back(interpolate(formulation_.dim(), settings_.degree, table));
      for (const Field& unknown : formulation_.fields())
        for (const double value : std::span(table[unknown.first], table[unknown.first + unknown.size]))
          std::fill_n(amplitudes.begin() + unknown.first, unknown.size,
                      std::fmax(amplitudes[unknown.first], std::abs(value)));
    }
    const std::vector<double> rounding(amplitudes.size(), std::numeric_limits<double>::min());
    if (!mark_cells(values, allowed_errors(amplitudes, rounding, tolerance_at(span_.start)), halved))
      return halved;
  }
}

std::unique_ptr<fem::Triangulation> Stepper::triangulate(const mesh::HalvedCells& halved) const {
  auto triangulation = std::make_unique<fem::Triangulation>(coarse_triangulation_);
  fem::halve(halved, *triangulation);
  return triangulation;
}

void Stepper::use_mesh(std::unique_ptr<fem::Triangulation> triangulation) {
  // Measured, for each DoF and in all.
  constexpr double work_per_dof = 4e3;
  constexpr double overhead = 2e6;
  solver_.reset();
  system_.reset();
  system_ = std::make_unique<Semidiscretization>(formulation_, std::move(triangulation), settings_.degree);
  solver_ = std::make_unique<CollocationSolver>(*system_, method_);
  halved_.clear();
  mesh::add_ancestors(system_->mesh()->cells, halved_);
  statistics_.n_dofs = std::max(statistics_.n_dofs, system_->n_dofs());
  statistics_.work += overhead + work_per_dof * static_cast<double>(system_->n_dofs());
  restart();
}

/// Makes the state from the latest step or the initial values, with the present Dirichlet values.
void Stepper::restart() {
  const int n = formulation_.components();
  const problem::Evolution& evolution = formulation_.problem.evolution.value();
  fem::FieldFunction values_and_rates;
  if (latest_step_) {
    const fem::PiecewisePolynomial at_end = latest_step_->at(latest_step_->span.end, 1);
    values_and_rates =
        fem::as_function(restricted_to(system_->discretization().space().owned_cells(), at_end));
  } else {
    Exprs rows = formulation_.problem.initial;
    for (int c = 0; c < n; ++c)
      if (evolution.time_orders[c] == 0 && !is_index_two_[c])
        rows[c] = algebraic_guess_;
    append(rows, evolution.initial_rates);
    values_and_rates = [tape = Tape(rows)](const mesh::MappedPoints& points, int /*order*/) {
      return Jets{.variables = points.dim, .order = 0, .table = problem::evaluate(tape, points)};
    };
  }
  state_ = {.values = system_->approximate(some_functions(values_and_rates, 0, n)),
            .rates = Table(1, system_->size())};
  add_to(state_.values, system_->liftings({time_}));
  if (system_->time_order() == 2) {
    state_.rates = system_->approximate(some_functions(values_and_rates, n, n));
    // Just after the start, since the derivative of values such as sqrt(t) is not finite there.
    constexpr double relative_delay = 1e-14;
    add_to(state_.rates, system_->liftings({time_ + relative_delay * span_.duration()}, 1));
  }
  is_restarted_ = true;
}

void Stepper::enter_next_slab() {
  // Of the blind duration: the first step after a jump.
  constexpr double first_step_fraction = 0.25;
  ++slab_;
  time_ = slab().span.start;
  is_first_attempt_ = is_first_attempt_ || slab().follows_switch;
  if (contains(schedule_.jump_times, time_))
    step_length_ = first_step_fraction * schedule_.blind_duration;
  if (!std::ranges::includes(halved_, slab().least_mesh, std::less())) {
    mesh::HalvedCells halved = halved_;
    halved.insert(slab().least_mesh.begin(), slab().least_mesh.end());
    use_mesh(triangulate(halved));
  } else if (slab().follows_switch) {
    restart();
  }
}

/// If the indicators miss the tolerance, adds cells of `step` to `halved`, as far as the cap allows. Returns
/// whether it has.
bool Stepper::mark_cells(const Step& step, const std::vector<double>& allowed, mesh::HalvedCells& halved) {
  if (!formulation_.problem.variables().has_domain)
    return false;
  const std::vector<double> indicators = tails_.in_space(step, allowed);
  const double error = root_mean_square(indicators);
  if (error <= 1) {
    statistics_.used_tolerance = std::max(statistics_.used_tolerance, error);
    return false;
  }
  std::vector<int> marked;
  for (int cell = 0; cell < count(indicators); ++cell)
    if (indicators[cell] > halving_threshold && coarse_triangulation_.can_refine(step.mesh->cells[cell]))
      marked.push_back(cell);
  std::ranges::stable_sort(marked, std::greater(), [&](int cell) { return indicators[cell]; });

  const int dim = formulation_.dim();
  const double dofs_per_cell = formulation_.components() * std::pow(settings_.degree, dim);
  const double room = (settings_.max_dofs / dofs_per_cell - count(indicators)) / ((1 << dim) - 1);
  // A mesh that halves all cells at once needs room for all, and a few more cells would not be worth a new
  // mesh.
  const double least_useful = coarse_triangulation_.is_uniform() ? count(indicators) : 0.25 * count(marked);
  if (marked.empty() || indicators[marked.front()] <= 1 || room < std::max(1.0, least_useful)) {
    statistics_.is_capped = true;
    statistics_.used_tolerance = 1;
    return false;
  }
  marked.resize(std::min<double>(count(marked), room));
  for (const int cell : marked)
    halved.insert(step.mesh->cells[cell]);
  return true;
}

void Stepper::coarsen_if_worthwhile() {
  constexpr int steps_between_looks = 4;
  // A new mesh costs as much as some steps, so it must save this part of the cells.
  constexpr double max_kept_fraction = 0.7;
  if (!formulation_.problem.variables().has_domain || statistics_.n_steps % steps_between_looks != 0)
    return;
  const mesh::HalvedCells halved =
      tails_.coarsened(*latest_step_, statistics_.allowed_errors, merging_threshold, slab().least_mesh);
  const double max_cells = max_kept_fraction * count(system_->mesh()->cells);
  if (count(mesh::leaves_of(formulation_.coarse_mesh(), halved)) > max_cells)
    return;
  std::unique_ptr<fem::Triangulation> triangulation = triangulate(halved);
  if (static_cast<double>(triangulation->n_global_active_cells()) <= max_cells)
    use_mesh(std::move(triangulation));
}

void Stepper::shorten_step(const TimeSpan& rejected, double factor, const std::string& cause) {
  // Relative to the time since the start, to the time itself, and to the interval. The stages of a shorter
  // step could not be told apart, or it would be shorter than any process that the interval is meant to show.
  const double min_step =
      std::max({1e-11 * (time_ - span_.start), 1e-13 * std::abs(time_), 1e-20 * span_.duration()});
  step_length_ = factor * rejected.duration();
  constexpr double growth_of_blow_up = 100;
  if (step_length_ >= min_step) {
    // The tangent is a poor guess after a failure.
    if (system_->time_order() < 2)
      state_.rates = Table(1, system_->size());
    return;
  }
  const bool blows_up = std::ranges::max(statistics_.amplitudes) > growth_of_blow_up * calm_amplitude_;
  throw Breakdown(
      Breakdown::Kind::collapse,
      {time_, fmt::format("near t = {:.4g} {}", time_, blows_up ? "the computed solution blows up" : cause)});
}

void Stepper::accept(Collocation solved, double time_error) {
  // The squares of larger values overflow.
  constexpr double max_amplitude = 1e120;
  if (std::ranges::max(solved.amplitudes) > max_amplitude)
    throw Breakdown(Breakdown::Kind::certain,
                    {time_, fmt::format("near t = {:.4g} the solution passes {:g}", time_, max_amplitude)});
  check_compatibility(solved);
  const double growth = std::min(max_growth, step_safety * std::pow(time_error, -1.0 / method_.stages()));
  const double length = solved.step.span.duration();
  if (growth >= min_growth)
    step_length_ = std::clamp(growth * length, step_length_,
                              std::max(step_length_, max_step_fraction * (end_ - span_.start)));
  time_ = solved.step.span.end;
  state_ = std::move(solved.end);
  const std::vector<int>& orders = formulation_.problem.evolution.value().time_orders;
  for (int i = 0; i < system_->size(); ++i)
    if (orders[system_->component_of_entry(i)] == 0)
      state_.rates[0][i] = 0;
  is_restarted_ = false;
  latest_step_ = std::make_shared<const Step>(std::move(solved.step));
  ++statistics_.n_steps;
  statistics_.amplitudes = solved.amplitudes;
  constexpr double calm_fraction = 1e-4;
  if (length > calm_fraction * (time_ - span_.start))
    calm_amplitude_ = std::ranges::max(solved.amplitudes);
  statistics_.used_tolerance = std::max(statistics_.used_tolerance, time_error);
  if (const std::optional<forms::Horizon> horizon = watch_.look_at(*latest_step_))
    throw Breakdown(Breakdown::Kind::certain, *horizon);
  check_for_shock();
}

/// A field that starts from nothing has no size that its first steps could be measured against. It takes that
/// of the first attempt in which it moves, even if this is rejected. Such an attempt may be wild, so it
/// counts up to what is expected only.
void Stepper::look_ahead(const Collocation& attempt) {
  for (int c = 0; c < count(attempt.amplitudes); ++c) {
    double& amplitude = statistics_.amplitudes[c];
    const double expected = settings_.expected_amplitudes.empty() ? 0 : settings_.expected_amplitudes[c];
    const bool is_dormant = amplitude <= settings_.tolerance * expected;
    if (amplitude == 0)
      amplitude = attempt.amplitudes[c];
    else if (is_first_attempt_ || is_dormant)
      amplitude = std::max(amplitude, std::min(attempt.amplitudes[c], expected));
  }
  is_first_attempt_ = false;
}

/// Throws if the work so far passes the limit, or if the latest pace shows that it would, by far.
void Stepper::check_effort() {
  // A pace counts once it has held for this part of the limit. Steps that grow, as after a jump, show none.
  constexpr double work_between_looks = 0.1;
  constexpr double max_speedup = 1.3;
  constexpr double margin = 3;
  statistics_.work += solver_->take_work();
  // A solution that is nearly done may overrun.
  const double fraction_done = (time_ - span_.start) / (end_ - span_.start);
  bool is_too_slow = statistics_.work > settings_.max_work * std::max(1.0, margin * fraction_done);
  if (statistics_.work - work_at_check_ > work_between_looks * settings_.max_work) {
    const double pace = (time_ - time_at_check_) / (statistics_.work - work_at_check_);
    is_too_slow = is_too_slow || (pace < max_speedup * pace_at_check_ &&
                                  (end_ - time_) / pace > margin * settings_.max_work);
    pace_at_check_ = pace;
    time_at_check_ = time_;
    work_at_check_ = statistics_.work;
  }
  if (is_too_slow)
    throw Breakdown(Breakdown::Kind::effort,
                    {time_, fmt::format("near t = {:.4g}, time steps of {:.2g} on {} unknowns would take too "
                                        "long to reach the end. A larger --max-unknowns allows more work too",
                                        time_, step_length_, system_->n_dofs())});
}

/// The gradient before a shock grows as 1 / (t* - t). So a front that is 30 times steeper than a sine across
/// the domain, and than it was at the start, has some 3% of its time left.
void Stepper::check_for_shock() {
  constexpr double max_steepening = 30;
  if (shock_forming_.empty())
    return;
  const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
  const double diameter = mesh::diameter(coarse_mesh.input);
  const auto steepest_at = [&](double time) {
    const fem::PiecewisePolynomial fields = latest_step_->at(time);
    // The gradient times the diameter over half of the range of the values, and where that is.
    std::pair<double, Point> steepest;
    for (const int c : shock_forming_) {
      Interval range = fields.pieces[0].coefficients[c][0];
      std::pair<double, Point> gradient;
      for (int cell = 0; cell < count(fields.pieces); ++cell) {
        const mesh::MappedPoints points =
            mesh::mapped_quadrature(coarse_mesh, fields.active_cells[cell], gauss(3));
        const Jets jets = fields.on(cell, points, 1);
        for (int q = 0; q < points.size(); ++q) {
          range = hull(range, jets.row(c)[q]);
          for (int axis = 0; axis < points.dim; ++axis)
            gradient = std::max(gradient, {std::abs(jets.row(c, 1 + axis)[q]), points.x[q]});
        }
      }
      // A variation within the tolerance is noise.
      const double variation = range.radius() + max_steepening * statistics_.allowed_errors[c];
      steepest = std::max(steepest, {gradient.first * diameter / variation, gradient.second});
    }
    return steepest;
  };
  if (!first_steepness_)
    first_steepness_ = std::max(2 * std::numbers::pi, steepest_at(latest_step_->span.start).first);
  if (const auto [steepness, at] = steepest_at(time_); steepness > max_steepening * *first_steepness_)
    throw Breakdown(
        Breakdown::Kind::certain,
        {time_, fmt::format("a shock forms near {}. The reference does not follow one: add a small "
                            "second-order term",
                            describe(at, time_, formulation_.problem.variables()))});
}

/// An enclosed flow has no solution if more enters than leaves.
void Stepper::check_compatibility(const Collocation& solved) const {
  // Relative to the terms of the equation. Interpolating the Dirichlet values leaves far less.
  constexpr double max_defect = 1e-3;
  const double diameter = mesh::diameter(formulation_.coarse_mesh().input);
  const mesh::MappedPoints point =
      mesh::at_time(mesh::mapped_quadrature(formulation_.coarse_mesh(), mesh::Subcell{}, gauss(1)), time_);
  const double end = solved.step.span.end;
  const double allowed_fraction = std::max(max_defect, 10 * tolerance_at(end));
  for (const int c : forms::components_with_walls(formulation_)) {
    const fem::WallBalance balance = fem::wall_balance(
        formulation_, restricted_to(system_->discretization().space().owned_cells(), solved.step.at(end)), c,
        end);
    if (balance.defect > allowed_fraction * std::max(balance.speed, solved.amplitudes[c]))
      throw Breakdown(Breakdown::Kind::collapse,
                      {time_, fmt::format("near t = {:.4g} the problem has no solution: {}", time_,
                                          fem::describe_imbalance(formulation_, c, balance.defect))});
  }
  for (int k = 0; k < count(solved.compatibility_defects); ++k) {
    const int component = formulation_.singular_components()[k];
    const Expr equation = formulation_.form.strong[component];
    Expr size;
    for (const Symbol& symbol : symbols_of({equation}, Symbol::Kind::field)) {
      const int c = symbol.index % formulation_.components();
      size = size + call(Op::abs, problem::at_generic_state(derivative(equation, Expr(symbol)))) *
                        solved.amplitudes[c] / std::pow(diameter, count(symbol.partial));
    }
    const double allowed = allowed_fraction * problem::evaluate(Tape({size}), point)[0][0];
    if (std::abs(solved.compatibility_defects[k]) > allowed)
      throw Breakdown(
          Breakdown::Kind::collapse,
          {time_,
           fmt::format(
               "near t = {:.4g} the problem has no solution: the sources and boundary values do not balance "
               "in the equation of {}, as when more flows in than out. They miss by a source of {:.3g}",
               time_, component_name(component, formulation_.fields()), solved.compatibility_defects[k])});
  }
}

std::shared_ptr<const Step> Stepper::advance() {
  // Of the tolerance. What Newton's method leaves adds up over the steps, and the tails do not show it.
  constexpr double newton_fraction = 1e-3;
  constexpr double reduction_after_failure = 0.3;
  constexpr double max_reduction = 0.1;
  if (time_ >= slab().span.end)
    enter_next_slab();
  else if (latest_step_)
    coarsen_if_worthwhile();
  while (true) {
    check_effort();
    const TimeSpan span = next_span();
    const double tolerance = tolerance_at(span.end);
    show_progress(fmt::format("Solving to {:.0e} with {} unknowns: t = {:.6g}, step {:.2g}",
                              settings_.tolerance, system_->n_dofs(), time_, span.duration()));
    std::optional<Collocation> solved =
        solver_->solve(span, state_, {newton_fraction * tolerance, statistics_.amplitudes}, is_restarted_);
    // An equation such as log(v) = u is singular at zero.
    if (!solved && !latest_step_ && algebraic_guess_ == 0 &&
        contains(formulation_.problem.evolution.value().time_orders, 0)) {
      algebraic_guess_ = 1;
      restart();
      continue;
    }
    if (!solved) {
      shorten_step(span, reduction_after_failure, solver_->failure() + ", however short the step");
      continue;
    }
    look_ahead(*solved);
    statistics_.allowed_errors = allowed_errors(solved->amplitudes, solved->rounding, tolerance);
    const double time_error = tails_.in_time(solved->step, statistics_.allowed_errors);
    if (!(time_error <= 1)) {
      shorten_step(span, std::max(max_reduction, step_safety * std::pow(time_error, -1.0 / method_.stages())),
                   "the solution blows up, or its time derivative does");
      continue;
    }
    if (mesh::HalvedCells halved = halved_; mark_cells(solved->step, statistics_.allowed_errors, halved)) {
      use_mesh(triangulate(halved));
      continue;
    }
    accept(std::move(*solved), time_error);
    return latest_step_;
  }
}

} // namespace pinncheck::evolution
