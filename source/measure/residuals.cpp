#include "measure/residuals.h"

#include "expression/calculus.h"
#include "measure/interfaces.h"
#include "measure/maximize.h"
#include "measure/network_pieces.h"
#include "measure/over_time.h"
#include "measure/point_values.h"
#include "problem/time.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::measure {
namespace {

/// The norms of some residuals, each alone and all together.
struct GroupNorms {
  std::vector<ResidualNorms> groups;
  ResidualNorms total = {};
  std::vector<std::string> warnings = {};
};

/// `square` and `peak` are the integral and the maximum of the squared residual.
void set_norms(const Integral& square, const Peak& peak, ResidualNorms& norms) {
  norms.at = peak.at;
  norms.time = peak.time;
  if (!square.diverges)
    norms.l2 = square.root();
  if (!square.diverges && !peak.is_unbounded)
    norms.max = std::sqrt(peak.value);
}

std::optional<std::string> warning_for(const ResidualNorms& norms, const Integral& square,
                                       const Variables& variables) {
  // The relative accuracy that figures are promised to.
  constexpr double promised_accuracy = 0.01;
  // A smaller norm is taken for the rounding of an exact solution, whose digits interest nobody.
  constexpr double negligible_norm = 1e-10;

  if (!norms.l2 || !norms.max)
    return fmt::format("The residual of '{}' has no {}: it is unbounded or NaN near {}.", norms.name,
                       norms.l2 ? "largest value" : "L2 norm and no largest value",
                       describe(norms.at, norms.time, variables));
  if (square.root_error() > promised_accuracy * *norms.l2 && *norms.l2 > negligible_norm)
    return fmt::format("The L2 norm of the residual of '{}' is known only to {:.0f}%: it varies too fast, or "
                       "is only rounding.",
                       norms.name, 100 * square.root_error() / *norms.l2);
  return std::nullopt;
}

/// The square of 1e-14, which is rounding for terms of size 1. No refinement makes that converge.
constexpr double absolute_tolerance = 1e-28;

/// For each row of an integrand.
struct IntegralsAndPeaks {
  std::vector<Integral> integrals;
  std::vector<Peak> peaks = {};
};

/// Collective. Measures the first so many rows of an integrand on some part of the domain, or of space and
/// time.
using Measurer = std::function<IntegralsAndPeaks(const Integrand&, int n_rows)>;

/// The faces of these cells on which conditions hold, the first of two periodic parts included.
std::vector<mesh::Subface> faces_with_conditions(const mesh::CoarseMesh& coarse_mesh,
                                                 const std::vector<mesh::Subcell>& cells) {
  std::vector<mesh::Subface> faces;
  for (const mesh::Subcell& cell : cells) {
    append(faces, mesh::boundary_faces(coarse_mesh, cell));
    for (const mesh::Period& period : coarse_mesh.input.periods)
      append(faces, mesh::periodic_faces(coarse_mesh, cell, period));
  }
  return faces;
}

Measurer in_space(const problem::Problem& problem, std::vector<Piece> first_pieces) {
  return [&problem, first_pieces = std::move(first_pieces)](const Integrand& squares, int n_rows) {
    const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
    // Of the squared norm. The norm then has a twentieth of the 1% that it is promised to.
    constexpr double relative_tolerance = 1e-3;
    std::vector<Piece> pieces = first_pieces;
    IntegralsAndPeaks result{integrate(coarse_mesh, pieces, squares,
                                       {.points = usual_gauss_points(coarse_mesh.dim()),
                                        .tolerance = relative_tolerance,
                                        .floors = std::vector(n_rows, absolute_tolerance)})};
    result.peaks = maximize(coarse_mesh, pieces, squares, n_rows, problem.table_points);
    return result;
  };
}

enum class Part { domain, boundary };

/// The result refers to its arguments.
Measurer over_time(const problem::Problem& problem, const std::vector<TimeSlab>& slabs,
                   const problem::Ansatz& ansatz, Part part) {
  return [&, part](const Integrand& squares, int n_rows) {
    const TimeSpan& whole = problem.evolution.value().span;
    const RowGoal goal{.drives = true, .pointwise = RowGoal::Search::refined, .floor = absolute_tolerance};
    // With one group, the total is that group again.
    const int n_measured = n_rows == 2 ? 1 : n_rows;
    SpaceTimeMeasure measure(problem, whole, std::vector(n_measured, goal),
                             usual_gauss_points(problem.dim()));
    const std::vector<TimeSpan> smooth = problem::smooth_spans(ansatz.formulas(), whole);
    for (const TimeSlab& slab : slabs) {
      const std::vector<mesh::Subcell> cells =
          parallel::locally_owned(mesh::leaves_of(problem.coarse_mesh, slab.least_mesh));
      SliceFunctions functions{part == Part::domain
                                   ? slice_pieces(problem, cells)
                                   : slice_pieces(problem, faces_with_conditions(problem.coarse_mesh, cells)),
                               squares};
      for (const TimeSpan& span : intersections(slab.span, smooth))
        measure.add_span(span, [&](double /*time*/) { return functions; });
    }
    IntegralsAndPeaks result;
    for (int row = 0; row < n_rows; ++row) {
      result.integrals.push_back(measure.results()[row % n_measured].integral);
      result.peaks.push_back(measure.results()[row % n_measured].pointwise);
    }
    return result;
  };
}

/// Collective. `groups` bring their names, and `squares` has the rows of `grouped_squares` for them.
GroupNorms measure_groups(const problem::Problem& problem, const Measurer& measurer, const Integrand& squares,
                          std::vector<ResidualNorms> groups) {
  const int n_groups = count(groups);
  const auto [integrals, peaks] = measurer(squares, n_groups + 1);
  GroupNorms result{std::move(groups)};
  set_norms(integrals.back(), peaks.back(), result.total);
  for (int k = 0; k < n_groups; ++k) {
    set_norms(integrals[k], peaks[k], result.groups[k]);
    if (const auto warning = warning_for(result.groups[k], integrals[k], problem.variables()))
      result.warnings.push_back(*warning);
  }
  return result;
}

/// `expression` with `atan2` taken at the point itself, and not a few roundings inside the cell.
Expr without_limits(Expr expression) {
  return substitute(expression, [](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::limit ? coordinate(symbol.index) : Expr(symbol);
  });
}

/// The absolute values of the residuals of `ansatz`, but zero where they are only what rounding leaves of
/// terms that cancel.
Exprs without_rounding(Exprs residuals, const problem::Ansatz& ansatz) {
  // Some hundred roundings of the terms.
  constexpr double relative_rounding = 1e-13;
  for (Expr& residual : residuals) {
    const Expr value = ansatz.substituted(residual);
    // Near the origin of an `atan2`, its step into the cell keeps the terms from cancelling. On its cut, the
    // smaller of the two errs low, and the points beside the cut give the maximum.
    const Expr size = Expr::make(Op::min, {call(Op::abs, value), call(Op::abs, without_limits(value))});
    residual = select(Expr::make(Op::less, {size, relative_rounding * magnitude(value)}), 0.0, size);
  }
  return residuals;
}

/// Residuals in the domain, in groups.
struct NamedRows {
  std::vector<ResidualNorms> groups = {};
  std::vector<int> sizes = {};
  Exprs rows = {};

  void add(const std::string& name, const std::string& part, const Exprs& entries) {
    groups.push_back({.name = name, .part = part});
    sizes.push_back(count(entries));
    append(rows, entries);
  }
};

NamedRows equation_rows(const problem::Problem& problem) {
  NamedRows equations;
  for (int f = 0; f < count(problem.fields()); ++f)
    equations.add(problem.equations[f].source.text, problem.fields()[f].name, problem.equations[f].residual);
  return equations;
}

/// See `Residuals::own_equations`. A coefficient's difference from its definition is an error, and no
/// residual.
NamedRows own_equation_rows(const problem::Problem& problem, const problem::Ansatz& ansatz) {
  NamedRows equations;
  if (ansatz.direct_quantities.empty())
    return equations;
  for (int f = 0; f < count(problem.fields()); ++f)
    if (!problem.equations[f].own_residual.empty())
      equations.add(problem.equations[f].source.text, problem.fields()[f].name,
                    problem.equations[f].own_residual);
  for (const problem::Quantity& quantity : problem.quantities) {
    if (!ansatz.direct_quantities.contains(quantity.name) || !any_has(quantity.entries, uses::field))
      continue;
    Exprs differences = ansatz.entries_of(quantity);
    for (int k = 0; k < count(differences); ++k)
      differences[k] = differences[k] - quantity.entries[k];
    equations.add(
        fmt::format("{} = {}", quantity.name, problem.vocabulary.definitions.at(quantity.name).text),
        quantity.name, differences);
  }
  return equations;
}

GroupNorms measure_equations(const problem::Problem& problem, const problem::Ansatz& ansatz,
                             const NamedRows& equations, const Measurer& measurer) {
  const auto norms_of = [&](const Exprs& residuals) {
    const problem::Formula formula(ansatz, residuals);
    const auto squares = [&](int, const mesh::MappedPoints& points) {
      return grouped_squares(formula(points), equations.sizes);
    };
    return measure_groups(problem, measurer, squares, equations.groups);
  };
  GroupNorms norms = norms_of(equations.rows);
  // A network with a corner's singular function built in has terms that grow without bound, and cancel. Their
  // rounding looks like a pole.
  if (!norms.total.max)
    norms = norms_of(without_rounding(equations.rows, ansatz));
  return norms;
}

/// Which residuals of the conditions are meant: see own_outputs.h.
enum class Outputs { defined, own };

GroupNorms measure_conditions(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                              const Measurer& measurer, Outputs outputs = Outputs::defined) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const forms::Boundary& boundary = formulation.boundary;
  const std::vector<mesh::Period>& periods = coarse_mesh.input.periods;
  std::vector<ResidualNorms> groups;
  for (const problem::Condition& condition : boundary.conditions)
    groups.push_back({.name = condition.source.text, .part = condition.part});
  for (int period = 0; period < count(periods); ++period) {
    groups.push_back({.name = "periodic value and flux", .part = periods[period].name});
    for (const problem::PeriodicCondition& typed : formulation.problem.conditions.on_periods)
      if (typed.period == period)
        groups.back().name += fmt::format("; {} on {}", typed.condition.source.text, typed.condition.part);
  }

  // For each condition set: its residuals in the order of the groups. A group that does not hold has no rows.
  std::vector<problem::Formula> formulas;
  std::vector<std::vector<int>> group_sizes;
  for (const forms::BoundaryConditions& conditions : boundary.condition_sets) {
    Exprs rows;
    std::vector<int>& sizes = group_sizes.emplace_back(groups.size());
    for (const auto& [condition, residual] :
         std::map(conditions.measured.begin(), conditions.measured.end())) {
      const Exprs& meant = outputs == Outputs::own ? boundary.conditions[condition].own_residual : residual;
      append(rows, meant);
      sizes[condition] = count(meant);
    }
    formulas.emplace_back(ansatz, rows);
  }
  const PeriodicResidual periodic_residual(formulation, ansatz);
  const auto squares = [&](int, const mesh::MappedPoints& points) {
    if (const std::optional<int> period = period_of(coarse_mesh, points.on.as_face())) {
      const Table differences = periodic_residual(periods[*period], points);
      std::vector<int> sizes(groups.size());
      sizes[count(boundary.conditions) + *period] = differences.rows();
      return grouped_squares(differences, sizes);
    }
    const int set = boundary.set_of(coarse_mesh, points.on.as_face());
    return grouped_squares(formulas[set](points), group_sizes[set]);
  };

  return measure_groups(formulation.problem, measurer, squares, groups);
}

/// Collective.
void add_own_residuals(const forms::Formulation& formulation, const problem::Ansatz& ansatz,
                       const Measurer& in_domain, const Measurer& on_boundary, Residuals& result) {
  if (const NamedRows equations = own_equation_rows(formulation.problem, ansatz); !equations.groups.empty()) {
    const GroupNorms norms = measure_equations(formulation.problem, ansatz, equations, in_domain);
    result.own_equations = norms.groups;
    append(result.warnings, norms.warnings);
  }
  const std::vector<problem::Condition>& conditions = formulation.boundary.conditions;
  const auto is_plain = [](const problem::Condition& condition) { return condition.own_residual.empty(); };
  if (ansatz.direct_quantities.empty() || std::ranges::all_of(conditions, is_plain))
    return;
  const GroupNorms norms = measure_conditions(formulation, ansatz, on_boundary, Outputs::own);
  for (int k = 0; k < count(conditions); ++k)
    if (!is_plain(conditions[k]))
      result.own_conditions.push_back(norms.groups[k]);
}

/// A point has no measure, so `l2` is the length of the residual there, or with time its L2 norm over that.
std::vector<ResidualNorms> measure_point_conditions(const problem::Problem& problem,
                                                    const problem::Ansatz& ansatz) {
  // The quadrature is not adaptive, so it is generous.
  constexpr int n_pieces = 64;
  const Quadrature& quadrature = inset_lobatto(8);
  std::vector<std::pair<std::optional<double>, double>> times_and_weights{{std::nullopt, 1}};
  if (problem.evolution) {
    times_and_weights.clear();
    const TimeSpan& span = problem.evolution->span;
    for (int piece = 0; piece < n_pieces; ++piece)
      for (int q = 0; q < count(quadrature.nodes); ++q)
        times_and_weights.emplace_back(span.at((piece + quadrature.nodes[q]) / n_pieces),
                                       span.duration() / n_pieces * quadrature.weights[q]);
  }
  std::vector<ResidualNorms> all;
  for (const auto& [condition, at] : problem.conditions.at_points) {
    const problem::Formula square(ansatz, {dot(condition.residual, condition.residual)});
    mesh::Location location = mesh::locate(problem.coarse_mesh, {at})[0].value();
    ResidualNorms norms{.name = condition.source.text, .part = condition.part, .at = at};
    double integral = 0;
    for (const auto& [time, weight] : times_and_weights) {
      location.time = time;
      const double value = square(mapped_point_at(problem.coarse_mesh, location))[0][0];
      integral += weight * value;
      if (std::sqrt(value) > norms.max) {
        norms.max = std::sqrt(value);
        norms.time = time.value_or(0);
      }
    }
    if (std::isfinite(integral))
      norms.l2 = std::sqrt(integral);
    else
      norms.max.reset();
    all.push_back(norms);
  }
  return all;
}

/// In the domain at one time. The result refers to `problem`.
Measurer at_instant(const problem::Problem& problem, const TimeSlab& slab, double time) {
  const std::vector<mesh::Subcell> cells =
      parallel::locally_owned(mesh::leaves_of(problem.coarse_mesh, slab.least_mesh));
  return [time, measurer = in_space(problem, network_pieces(problem.coarse_mesh, cells, {}))](
             const Integrand& integrand, int n_rows) {
    IntegralsAndPeaks result = measurer(integrand, n_rows);
    for (Peak& peak : result.peaks)
      peak.time = time;
    return result;
  };
}

/// Collective. Those of the values, where one window of time gives way to the next.
std::vector<ResidualNorms> measure_jumps_in_time(const problem::Problem& problem,
                                                 const problem::Ansatz& ansatz, const TimeSlab& slab) {
  // Relative to the values. Below this, a jump is the rounding of branches that agree.
  constexpr double rounding = 1e-9;
  const std::vector<TimeSpan> spans =
      problem::smooth_spans(ansatz.formulas(), problem.evolution.value().span);
  const problem::Formula values(ansatz, problem::all_components(problem.components()));
  std::vector<ResidualNorms> jumps;
  for (int k = 1; k < count(spans); ++k) {
    const auto squares = [&](int, const mesh::MappedPoints& points) {
      const Table later = values(mesh::at_time(points, spans[k].start));
      Table sums = grouped_squares(later - values(mesh::at_time(points, spans[k - 1].end)), {later.rows()});
      std::copy_n(grouped_squares(later, {later.rows()})[0], points.size(), sums[1]);
      return sums;
    };
    // The place of the total is taken by the size of the values.
    const GroupNorms norms = measure_groups(problem, at_instant(problem, slab, spans[k].start), squares,
                                            {{.name = fmt::format("t = {:.6g}", spans[k].start)}});
    if (norms.groups[0].l2.value_or(HUGE_VAL) > rounding * norms.total.l2.value_or(0))
      jumps.push_back(norms.groups[0]);
  }
  return jumps;
}

GroupNorms measure_initial_conditions(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                      const TimeSlab& start) {
  const problem::Evolution& evolution = problem.evolution.value();
  std::vector<ResidualNorms> groups;
  std::vector<int> group_sizes;
  for (const problem::Condition& condition : evolution.initial_conditions) {
    groups.push_back({.name = condition.source.text, .part = condition.part});
    group_sizes.push_back(count(condition.residual));
  }
  const problem::Formula formula(ansatz, evolution.initial_residuals());
  // The limit from later times, since an ansatz such as max(0, t) has a kink right at the start.
  const double just_after =
      std::nextafter(evolution.span.start, HUGE_VAL) + std::numeric_limits<double>::min();
  const double time = ansatz.has_branches() ? just_after : evolution.span.start;
  const auto squares = [&](int, const mesh::MappedPoints& points) {
    return grouped_squares(formula(mesh::at_time(points, time)), group_sizes);
  };
  return measure_groups(problem, at_instant(problem, start, evolution.span.start), squares, groups);
}

Residuals combined(const problem::Problem& problem, const problem::Ansatz& ansatz,
                   const GroupNorms& equations, const GroupNorms& conditions,
                   const std::vector<ResidualNorms>& interfaces) {
  Residuals result{.interior = equations.total,
                   .equations = equations.groups,
                   .boundary = conditions.total,
                   .conditions = conditions.groups,
                   .interfaces = interfaces,
                   .warnings = equations.warnings};
  append(result.conditions, measure_point_conditions(problem, ansatz));
  append(result.warnings, conditions.warnings);
  for (const ResidualNorms& interface : interfaces)
    if (!interface.l2)
      result.warnings.push_back(
          fmt::format("A coefficient jumps inside a cell, near {}. The jump in flux there has a "
                      "largest sampled value but no L2 norm. A mesh that follows the interface "
                      "gives both, and a far better reference.",
                      describe(interface.at, problem.dim())));
  return result;
}

} // namespace

Table grouped_squares(const Table& values, const std::vector<int>& group_sizes) {
  Table sums(count(group_sizes) + 1, values.points());
  double* total = sums[count(group_sizes)];
  int first_row = 0;
  for (int group = 0; group < count(group_sizes); ++group) {
    const int end_row = first_row + group_sizes[group];
    PINNCHECK_DEBUG_ASSERT(end_row <= values.rows(), "group {} ends beyond {} rows", group, values.rows());
    for (int row = first_row; row < end_row; ++row)
      for (int q = 0; q < values.points(); ++q) {
        const double square = values[row][q] * values[row][q];
        sums[group][q] += square;
        total[q] += square;
      }
    first_row = end_row;
  }
  return sums;
}

Residuals measure_residuals(const forms::Formulation& formulation, const Regularity& regularity,
                            const problem::Ansatz& ansatz, const std::vector<mesh::Subcell>& active_cells,
                            const std::vector<Point>& narrow_peaks) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const problem::Problem& problem = formulation.problem;
  const Measurer in_domain =
      in_space(formulation.problem, network_pieces(coarse_mesh, active_cells, narrow_peaks));
  const Measurer on_boundary =
      in_space(formulation.problem, pieces_of(coarse_mesh, faces_with_conditions(coarse_mesh, active_cells)));
  const GroupNorms equations = measure_equations(problem, ansatz, equation_rows(problem), in_domain);
  const GroupNorms conditions = measure_conditions(formulation, ansatz, on_boundary);
  Residuals result =
      combined(problem, ansatz, equations, conditions, flux_jumps(formulation, regularity, ansatz));
  result.value_jumps = value_jumps(problem, ansatz);
  add_own_residuals(formulation, ansatz, in_domain, on_boundary, result);
  return result;
}

Residuals measure_residuals(const forms::Formulation& formulation, const std::vector<TimeSlab>& slabs,
                            const problem::Ansatz& ansatz) {
  const problem::Problem& problem = formulation.problem;
  const Measurer in_domain = over_time(problem, slabs, ansatz, Part::domain);
  const Measurer on_boundary = over_time(problem, slabs, ansatz, Part::boundary);
  const GroupNorms equations = measure_equations(problem, ansatz, equation_rows(problem), in_domain);
  GroupNorms conditions;
  if (problem.variables().has_domain)
    conditions = measure_conditions(formulation, ansatz, on_boundary);
  Residuals result =
      combined(problem, ansatz, equations, conditions, flux_jumps_over_time(formulation, ansatz));
  const GroupNorms initial = measure_initial_conditions(problem, ansatz, slabs.front());
  result.initial = initial.total;
  result.initial_conditions = initial.groups;
  append(result.warnings, initial.warnings);
  result.value_jumps = value_jumps_over_time(problem, ansatz);
  append(result.value_jumps, measure_jumps_in_time(problem, ansatz, slabs.front()));
  add_own_residuals(formulation, ansatz, in_domain, on_boundary, result);
  return result;
}

} // namespace pinncheck::measure
