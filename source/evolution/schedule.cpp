#include "evolution/schedule.h"

#include "evolution/collocation.h"
#include "expression/calculus.h"
#include "expression/printer.h"
#include "forms/boundary_layers.h"
#include "forms/first_order.h"
#include "forms/well_posedness.h"
#include "measure/interfaces.h"
#include "measure/problem_data.h"
#include "problem/discontinuities.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pinncheck::evolution {
namespace {

/// A jump below this fraction of the size of the data is put down to constants with few digits, as 3.14159.
constexpr double negligible_jump = 1e-5;

/// The largest magnitude of a function at some points, and where it is.
struct Largest {
  double value = 0;
  Point at = {};

  void include(double candidate, const Point& x) {
    if (std::isfinite(candidate) && std::abs(candidate) > value)
      *this = {std::abs(candidate), x};
  }
  void include(Expr expression, const std::vector<mesh::MappedPoints>& samples) {
    const Tape tape({expression});
    for (const mesh::MappedPoints& points : samples) {
      const Table values = problem::evaluate_limits(tape, points);
      for (int q = 0; q < points.size(); ++q)
        include(values[0][q], points.x[q]);
    }
  }
};

class JumpFinder {
public:
  JumpFinder(const forms::Formulation& formulation, Schedule& schedule)
      : formulation_(formulation), problem_(formulation.problem), span_(problem_.evolution.value().span),
        schedule_(schedule), transported_(forms::first_order_components(formulation).transported),
        in_domain_(
            problem::sample_points(problem_.coarse_mesh, mesh::all_coarse_cells(problem_.coarse_mesh))),
        faces_(measure::faces_by_condition_set(formulation, mesh::all_coarse_cells(problem_.coarse_mesh))) {}

  void run() {
    for (int c = 0; c < problem_.components(); ++c) {
      if (problem_.evolution.value().time_orders[c] == 0)
        continue;
      const double threshold = negligible_jump * size_of_data(c);
      add_if_above(threshold, jump_in_initial_values(c), c, span_.start,
                   "the initial values of {} jump at {}");
      add_if_above(threshold,
                   largest_on_boundary(c, span_.start,
                                       [&](const forms::BoundaryConditions& set) {
                                         return misfit_of_initial_values(set, c);
                                       }),
                   c, span_.start, "the initial and the boundary values of {} disagree at {}");
      for (int k = 1; k < count(schedule_.slabs); ++k)
        if (schedule_.slabs[k].follows_switch)
          add_switch(threshold, c, schedule_.slabs[k - 1].span.end, schedule_.slabs[k].span.start);
    }
    check_constraints();
    std::ranges::sort(schedule_.jump_times);
  }

private:
  /// Of the initial and the Dirichlet values of a component's field.
  [[nodiscard]] double size_of_data(int component) const {
    const Field& unknown = field_of(component, problem_.fields());
    Largest size;
    for (int c = unknown.first; c < unknown.first + unknown.size; ++c) {
      size.include(problem_.initial[c], in_domain_);
      size.include(span_.duration() * problem_.evolution.value().initial_rates[c], in_domain_);
      for (int set = 0; set < count(faces_); ++set)
        if (const Exprs& values = formulation_.boundary.condition_sets[set].dirichlet_values; !values.empty())
          size.include(values[c], problem::sample_points(problem_, faces_[set]));
    }
    return size.value;
  }

  [[nodiscard]] Largest jump_in_initial_values(int component) const {
    const mesh::CoarseMesh& coarse_mesh = problem_.coarse_mesh;
    const Tape tape({problem_.initial[component]});
    Largest jump;
    const auto compare = [&](const mesh::MappedPoints& near, const mesh::MappedPoints& far) {
      const Table difference = problem::evaluate_limits(tape, near) - problem::evaluate_limits(tape, far);
      for (int q = 0; q < near.size(); ++q)
        jump.include(difference[0][q], near.x[q]);
    };
    for (const problem::Discontinuity& found : problem::find_discontinuities(coarse_mesh, tape.expressions()))
      compare(found.near, found.far);
    for (const mesh::Period& period : coarse_mesh.input.periods)
      for (const mesh::MappedPoints& points :
           problem::sample_points(coarse_mesh, mesh::periodic_faces(coarse_mesh, period)))
        compare(points, measure::periodic_copy(coarse_mesh, period, points));
    return jump;
  }

  [[nodiscard]] Expr misfit_of_initial_values(const forms::BoundaryConditions& set, int component) const {
    const int n = problem_.components();
    Expr misfit = -set.dirichlet_values[component];
    for (int k = 0; k < n; ++k)
      misfit = misfit + set.dirichlet_projector[component * n + k] * problem_.initial[k];
    return misfit;
  }

  /// Of an expression for each set of conditions, where that imposes values on the component at this time.
  [[nodiscard]] Largest
  largest_on_boundary(int component, double time,
                      const std::function<Expr(const forms::BoundaryConditions&)>& expression_of) const {
    Largest largest;
    for (int set = 0; set < count(faces_); ++set) {
      const forms::BoundaryConditions& conditions = formulation_.boundary.condition_sets[set];
      if (conditions.dirichlet_values.empty())
        continue;
      Expr expression = expression_of(conditions);
      if (contains(transported_, component)) {
        const Expr speed =
            forms::upwind_speed(formulation_, component, conditions.dirichlet_values[component]);
        expression =
            select(Expr::make(Op::less, {0.0, forms::at_initial_values(speed, problem_)}), expression, 0.0);
      }
      largest.include(expression,
                      problem::at_time(problem::sample_points(problem_.coarse_mesh, faces_[set]), time));
    }
    return largest;
  }

  void add_switch(double threshold, int component, double before, double after) {
    const Largest jump = largest_on_boundary(component, after, [&](const forms::BoundaryConditions& set) {
      return set.dirichlet_values[component] - problem::at_time(set.dirichlet_values[component], before);
    });
    add_if_above(threshold, jump, component, after, "the boundary values of {} jump in time at {}");
  }

  /// `wording` takes the component's name and the place.
  void add_if_above(double threshold, const Largest& jump, int component, double time,
                    std::string_view wording) {
    if (!(jump.value > threshold))
      return;
    const std::string what = fmt::format(fmt::runtime(wording), component_name(component, problem_.fields()),
                                         describe(jump.at, time, problem_.variables()));
    add_jump_time(time);
    if (!forms::is_parabolic(formulation_, component) && !schedule_.lasting_jump)
      schedule_.lasting_jump = what;
    if (contains(shock_forming_components(formulation_), component) &&
        (!schedule_.horizon || time < schedule_.horizon->time))
      schedule_.horizon = {time, what + ". Without viscosity that starts a shock or a rarefaction fan, which "
                                        "the reference does not follow. Add a small second-order term"};
  }

  void add_jump_time(double time) {
    if (!contains(schedule_.jump_times, time))
      schedule_.jump_times.push_back(time);
  }

  void check_constraints() {
    const std::vector<bool> is_multiplier = index_two_multipliers(formulation_);
    const std::vector<mesh::MappedPoints> at_start = problem::at_time(in_domain_, span_.start);
    for (int c = 0; c < count(is_multiplier); ++c) {
      if (!is_multiplier[c])
        continue;
      const Expr constraint = formulation_.form.strong[c];
      Largest defect;
      defect.include(forms::at_initial_values(constraint, problem_), at_start);
      Largest scale;
      scale.include(forms::at_initial_values(magnitude(constraint), problem_), at_start);
      if (!(defect.value > negligible_jump * scale.value))
        continue;
      add_jump_time(span_.start);
      schedule_.warnings.push_back(
          fmt::format("The initial values miss the equation of {} by {:.3g}. The reference jumps at once to "
                      "the nearest values that meet it. Check [initial].",
                      component_name(c, problem_.fields()), defect.value));
    }
  }

  const forms::Formulation& formulation_;
  const problem::Problem& problem_;
  TimeSpan span_;
  Schedule& schedule_;
  std::vector<int> transported_;
  std::vector<mesh::MappedPoints> in_domain_;
  std::vector<std::vector<mesh::Subface>> faces_;
};

void resolve_layers_of_beam(const forms::Formulation& formulation, std::vector<measure::TimeSlab>& slabs) {
  // Rounding grows with the fourth power of the number of cells that would fill the domain.
  constexpr int max_levels = 16;
  mesh::HalvedCells halved;
  for (int level = 0; level < max_levels; ++level) {
    const std::vector<mesh::Subcell> cells = mesh::leaves_of(formulation.coarse_mesh(), halved);
    const std::vector<bool> hides = forms::hides_layer_of_beam(formulation, cells);
    for (int cell = 0; cell < count(cells); ++cell)
      if (hides[cell])
        halved.insert(cells[cell]);
  }
  for (measure::TimeSlab& slab : slabs)
    slab.least_mesh.insert(halved.begin(), halved.end());
}

} // namespace

double Schedule::time_since_jump(double time) const {
  const auto later = std::ranges::upper_bound(jump_times, time);
  return later == jump_times.begin() ? HUGE_VAL : time - *std::prev(later);
}

std::vector<int> shock_forming_components(const forms::Formulation& formulation) {
  const forms::FirstOrderComponents kinds = forms::first_order_components(formulation);
  std::vector<int> first_order = kinds.transported;
  append(first_order, kinds.hyperbolic);
  const auto is_of_first_order = [&](const Symbol& symbol) { return contains(first_order, symbol.index); };
  std::vector<int> components;
  for (const int c : first_order) {
    const Expr source = formulation.form.source[c];
    Exprs speeds;
    for (const Symbol& symbol : symbols_of({source}, Symbol::Kind::field))
      if (is_of_first_order(symbol) && !symbol.partial.empty())
        speeds.push_back(derivative(source, Expr(symbol)));
    if (std::ranges::any_of(symbols_of(speeds, Symbol::Kind::field), is_of_first_order))
      components.push_back(c);
  }
  // In a system, a shock in one component is one in all.
  if (std::ranges::any_of(components, [&](int c) { return contains(kinds.hyperbolic, c); }))
    return first_order;
  return components;
}

Schedule make_schedule(const forms::Formulation& formulation) {
  // By the dimension, relative to the interval. The layer that a jump has become by then is about the root of
  // this wide, and the cells that resolve it along a whole boundary must be affordable.
  constexpr std::array blind_fraction{1e-6, 1e-3, 5e-3};
  Schedule schedule{.slabs = measure::find_time_slabs(formulation), .horizon = formulation.horizon};
  schedule.blind_duration =
      blind_fraction.at(formulation.dim() - 1) * formulation.problem.evolution.value().span.duration();
  if (!formulation.obstacle)
    JumpFinder(formulation, schedule).run();
  if (formulation.dim() == 1 && formulation.form.highest_order() == 4)
    resolve_layers_of_beam(formulation, schedule.slabs);
  return schedule;
}

} // namespace pinncheck::evolution
