#include "reference/exact.h"

#include "expression/calculus.h"
#include "measure/integrate.h"
#include "measure/interfaces.h"
#include "measure/point_values.h"
#include "measure/problem_data.h"
#include "problem/time.h"
#include "reference/time_warnings.h"
#include "support/containers.h"
#include "support/parallel.h"
#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::reference {
namespace {

/// Relative to the terms that cancel. It leaves room for constants with seven digits.
constexpr double max_defect = 1e-6;
/// A jump in the flux is judged by its maximum, and the flux by its mean.
constexpr double max_flux_jump = 10 * max_defect;
/// Where all terms of a residual vanish, as in u = 0, it is compared with this fraction of what it would be
/// for fields of typical size.
constexpr double typical_fraction = 1e-3;
/// Along each axis. A wrong formula is wrong nearly everywhere, so a few points show it.
constexpr int n_gauss_points = 3;

mesh::MappedPoints points_on(const mesh::CoarseMesh& coarse_mesh, const mesh::CellOrFace& on,
                             std::optional<double> time) {
  const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, on, gauss(n_gauss_points));
  return time ? mesh::at_time(points, *time) : points;
}

/// The absolute value of one function.
struct Magnitude {
  /// It forgives the rounding at a singularity, as a maximum would not.
  double mean = 0;
  double max = 0;
  Point max_at = {};
};

/// Collective. One for each of `rows`, for the fields of `ansatz`, over this rank's cells or faces. A NaN
/// counts as infinite.
std::vector<Magnitude> magnitudes(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& domain,
                                  const problem::Ansatz& ansatz, const Exprs& rows,
                                  std::optional<double> time) {
  const problem::Formula formula(ansatz, rows);
  const int n_rows = count(rows);
  double volume = 0;
  std::vector<double> integrals(n_rows);
  std::vector<Magnitude> result(n_rows);
  for (const measure::Piece& piece : measure::pieces_of(
           coarse_mesh, domain, time ? measure::Sampling::at_many_times : measure::Sampling::once)) {
    const mesh::MappedPoints at = points_on(coarse_mesh, piece.on, time);
    const Table values = formula(at);
    for (int q = 0; q < at.size(); ++q) {
      volume += at.JxW[q];
      for (int row = 0; row < n_rows; ++row) {
        const double size = std::isnan(values[row][q]) ? HUGE_VAL : std::abs(values[row][q]);
        integrals[row] += at.JxW[q] * size;
        if (size > result[row].max)
          result[row] = {.max = size, .max_at = at.x[q]};
      }
    }
  }
  const std::vector<Magnitude> of_all_ranks = parallel::gather(result);
  for (int i = 0; i < count(of_all_ranks); ++i)
    if (of_all_ranks[i].max > result[i % n_rows].max)
      result[i % n_rows] = of_all_ranks[i];
  volume = parallel::sum(volume);
  integrals = parallel::sum(integrals);
  for (int row = 0; row < n_rows; ++row)
    result[row].mean = volume > 0 ? integrals[row] / volume : 0;
  return result;
}

/// All its functions are collective. With time, it checks one instant.
class ExactCheck {
public:
  ExactCheck(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells,
             std::optional<double> time = {})
      : formulation_(formulation), coarse_mesh_(formulation.coarse_mesh()), active_cells_(active_cells),
        time_(time), exact_(exact_ansatz(formulation.problem)),
        diameter_(mesh::diameter(coarse_mesh_.input)) {
    const Exprs rows = with_partials(problem::all_components(formulation.components()), formulation.dim(), 2);
    const std::vector<Magnitude> sizes = magnitudes(coarse_mesh_, active_cells, exact_, rows, time_);
    for (int row = 0; row < count(rows); ++row) {
      if (!std::isfinite(sizes[row].mean))
        refuse(fmt::format("it is NaN or infinite at {}", place(sizes[row].max_at)));
      const Symbol& symbol = rows[row].symbol();
      typical_sizes_[field_of(symbol.index)] += sizes[row].mean * std::pow(diameter_, count(symbol.partial));
    }
  }

  /// Returns the largest defect.
  double run(const measure::Regularity& regularity) {
    for (const problem::Equation& equation : formulation_.problem.equations) {
      if (equation.lost_jump == LostJump::step_in_a_field)
        throw ComputationError(equation.source.place +
                               ": a step in a field is differentiated, so [exact] cannot be checked at the "
                               "step. Put the step in the same div(...) as the flux.");
      check_residuals(equation.residual, active_cells_,
                      fmt::format("'{}' ({})", equation.source.text, equation.source.place));
    }
    check_conditions();
    check_points();
    if (!formulation_.obstacle)
      check_interfaces(regularity);
    for (const mesh::Period& period : coarse_mesh_.input.periods)
      check_period(period);
    return defect_;
  }

  /// The initial conditions, against the sizes that [exact] has at this check's time. Returns their defect.
  double run_at_start() {
    const problem::Evolution& evolution = formulation_.problem.evolution.value();
    time_ = evolution.span.start;
    for (const problem::Condition& condition : evolution.initial_conditions)
      check_residuals(
          condition.residual, active_cells_,
          fmt::format("the initial condition '{}' ({})", condition.source.text, condition.source.place));
    return defect_;
  }

private:
  [[nodiscard]] std::string place(const Point& x) const {
    return describe(x, time_.value_or(0), formulation_.problem.variables());
  }

  /// What makes a derivative of a field alike to its values.
  [[nodiscard]] double natural_length(const Symbol& symbol) const {
    const std::optional<problem::Evolution>& evolution = formulation_.problem.evolution;
    const int in_time = problem::time_order(symbol, formulation_.problem.variables());
    return std::pow(diameter_, count(symbol.partial) - in_time) *
           (evolution ? std::pow(evolution->span.duration(), in_time) : 1);
  }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw InputError(fmt::format("{}: [exact] does not satisfy the problem: {}. Correct [exact] or the "
                                 "problem, or remove [exact] to compare with a computed reference.",
                                 formulation_.problem.file.exact[0].source.place, reason));
  }

  [[nodiscard]] int field_of(int component) const {
    const auto starts_before = [&](const Field& unknown) { return unknown.first <= component; };
    return static_cast<int>(std::ranges::count_if(formulation_.fields(), starts_before)) - 1;
  }

  /// What `residuals` are compared with: the sum of the magnitudes of their terms.
  [[nodiscard]] Expr scale_of(const Exprs& residuals) const {
    Expr sum;
    for (const Expr& unexpanded : residuals) {
      const Expr residual = problem::with_time_derivatives(expanded(unexpanded), formulation_.problem);
      sum = sum + magnitude(residual);
      for (const Symbol& symbol : symbols_of({residual}, Symbol::Kind::field))
        sum = sum + call(Op::abs, derivative(residual, Expr(symbol))) * typical_fraction *
                        typical_sizes_.at(field_of(symbol.index)) / natural_length(symbol);
    }
    return sum;
  }

  [[nodiscard]] double mean_scale_of(const Exprs& expressions) const {
    return magnitudes(coarse_mesh_, active_cells_, exact_, {scale_of(expressions)}, time_)[0].mean;
  }

  void check_residuals(const Exprs& residuals, const mesh::CellsOrFaces& domain, const std::string& name) {
    const std::vector<Magnitude> sizes =
        magnitudes(coarse_mesh_, domain, exact_,
                   {call(Op::sqrt, dot(residuals, residuals)), scale_of(residuals)}, time_);
    const Magnitude& residual = sizes[0];
    const double scale = sizes[1].mean;
    if (!std::isfinite(residual.mean) || !(residual.mean <= max_defect * scale))
      refuse(fmt::format("it misses {} by {:.3g} on average, most at {}", name, residual.mean,
                         place(residual.max_at)));
    if (residual.mean > 0)
      defect_ = std::max(defect_, residual.mean / scale);
  }

  void check_conditions() {
    const forms::Boundary& boundary = formulation_.boundary;
    const std::vector<std::vector<mesh::Subface>> faces_by_set =
        measure::faces_by_condition_set(formulation_, active_cells_);
    for (int set = 0; set < count(faces_by_set); ++set)
      for (const auto& [index, residuals] : boundary.condition_sets[set].measured) {
        const problem::Condition& condition = boundary.conditions[index];
        if (!condition.is_check)
          check_residuals(residuals, faces_by_set[set],
                          fmt::format("'{}' on {}", condition.source.text, condition.part));
      }
  }

  /// Those that are only measured are left out, since the reference need not meet them either.
  void check_points() const {
    std::vector<forms::SideCondition> conditions = formulation_.side_conditions;
    for (const forms::PointConstraint& constraint : formulation_.point_constraints)
      conditions.push_back({constraint.at, constraint.residual});
    for (const auto& [at, residual] : conditions) {
      mesh::Location location = mesh::locate(coarse_mesh_, {at})[0].value();
      location.time = time_;
      const Table values = problem::Formula(exact_, {residual, scale_of({residual})})(
          measure::mapped_point_at(coarse_mesh_, location));
      if (std::abs(values[0][0]) > max_defect * values[1][0])
        refuse(fmt::format("it misses the condition at {} by {:.3g}", place(at), std::abs(values[0][0])));
    }
  }

  /// The fields and their fluxes, or their derivatives below the order of their equations.
  [[nodiscard]] Exprs values_and_fluxes() const {
    const int order = formulation_.form.highest_order() > 2 ? formulation_.form.highest_order() - 1 : 0;
    Exprs rows = with_partials(problem::all_components(formulation_.components()), formulation_.dim(), order);
    append(rows, formulation_.form.all_fluxes());
    return rows;
  }

  void check_period(const mesh::Period& period) const {
    const double allowed = max_defect * mean_scale_of(values_and_fluxes());
    const int n_own_rows = count(measure::periodic_rows(formulation_));
    const measure::PeriodicResidual residual(formulation_, exact_);
    for (const mesh::Subcell& cell : mesh::all_coarse_cells(coarse_mesh_))
      for (const mesh::Subface& face : mesh::periodic_faces(coarse_mesh_, cell, period)) {
        const Table jumps = residual(period, points_on(coarse_mesh_, face, time_));
        if (std::any_of(jumps[0], jumps[n_own_rows], [&](double jump) { return std::abs(jump) > allowed; }))
          refuse("it is not periodic between " + period.name);
      }
  }

  /// Between materials, a weak solution has continuous values and a continuous normal flux.
  void check_interfaces(const measure::Regularity& regularity) const {
    for (int c = 0; c < formulation_.components(); ++c) {
      if (formulation_.form.roles[c] != forms::Role::primal)
        continue;
      const std::vector<problem::Discontinuity> jumps =
          measure::find_discontinuities(coarse_mesh_, exact_, {field(c)}, 0, time_);
      if (!jumps.empty())
        refuse(fmt::format("it jumps at {}", describe(jumps[0].near.x[0], formulation_.dim())));
    }
    // The shear force jumps at a support.
    if (std::ranges::count(formulation_.point_constraints, forms::PointConstraint::Use::support,
                           &forms::PointConstraint::use) > 0)
      return;
    const double allowed =
        max_flux_jump * mean_scale_of(formulation_.form.highest_order() > 2 ? values_and_fluxes()
                                                                            : formulation_.form.all_fluxes());
    for (const measure::ResidualNorms& jump : measure::flux_jumps(formulation_, regularity, exact_, time_))
      if (jump.max.value_or(0) > allowed)
        refuse(fmt::format("its flux jumps by {:.3g} at {}", jump.max.value_or(0),
                           describe(jump.at, formulation_.dim())));
  }

  const forms::Formulation& formulation_;
  const mesh::CoarseMesh& coarse_mesh_;
  const std::vector<mesh::Subcell>& active_cells_;
  std::optional<double> time_;
  problem::Ansatz exact_;
  double diameter_;
  /// By field: the mean magnitudes of its derivatives up to order 2, made alike by powers of the diameter,
  /// summed.
  std::map<int, double> typical_sizes_;
  double defect_ = 0;
};

} // namespace

problem::Ansatz exact_ansatz(const problem::Problem& problem) {
  return {.dim = problem.dim(),
          .components = problem.exact,
          .name = "[exact]",
          .has_time = problem.variables().has_time};
}

double check_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                   const std::vector<mesh::Subcell>& active_cells) {
  return ExactCheck(formulation, active_cells).run(regularity);
}

double check_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                   const std::vector<measure::TimeSlab>& slabs) {
  // Of many slabs, an even selection is checked.
  constexpr int max_slabs = 50;
  const problem::Problem& problem = formulation.problem;
  const problem::Ansatz exact = exact_ansatz(problem);
  const auto cells_of = [&](const measure::TimeSlab& slab) {
    return parallel::locally_owned(mesh::leaves_of(problem.coarse_mesh, slab.least_mesh));
  };
  Exprs formulas = problem.residuals();
  append(formulas, problem.exact);
  const std::vector<double> times = problem::sample_times(formulas, problem.evolution.value().span);
  double defect = ExactCheck(formulation, cells_of(slabs.front()), times.front()).run_at_start();
  for (int k = 1; k < count(slabs); ++k) {
    const TimeSpan& span = slabs[k].span;
    std::vector<double> in_slab = times;
    std::erase_if(in_slab, [&](double time) { return time < span.start || time > span.end; });
    if (k % (1 + count(slabs) / max_slabs) == 0)
      in_slab.push_back(span.at(gauss(2).nodes[0]));
    for (const double time : in_slab)
      defect = std::max(defect, ExactCheck(formulation, cells_of(slabs[k]), time).run(regularity));
  }
  for (const TimeJump& jump : jumps_in_time(problem, exact))
    if (jump.relative_size > max_flux_jump)
      throw InputError(
          fmt::format("{}: [exact] does not satisfy the problem: its {} jumps by {:.3g} at t = {:.5g}. "
                      "Correct it, or remove [exact] to compare with a computed reference.",
                      problem.file.exact[0].source.place, jump.name, jump.size, jump.time));
  return defect;
}

bool can_show_uniqueness(const forms::Formulation& formulation) {
  return !formulation.obstacle && formulation.is_linear;
}

ConfirmedExact confirm_exact(const forms::Formulation& formulation, const measure::Regularity& regularity,
                             const measure::Seminorms& seminorms, std::optional<ComputedSolution> known) {
  const double coarse_defect = check_exact(
      formulation, regularity, parallel::locally_owned(mesh::all_coarse_cells(formulation.coarse_mesh())));
  if (!can_show_uniqueness(formulation))
    return {coarse_defect, std::move(known)};
  if (!known)
    known = HpLoop(formulation, regularity, seminorms).run(no_goals());
  // That mesh resolves features of the data that the coarse one may have hidden.
  const double fine_defect = check_exact(formulation, regularity, known->solution.fields.active_cells);
  return {std::max(coarse_defect, fine_defect), std::move(known)};
}

} // namespace pinncheck::reference
