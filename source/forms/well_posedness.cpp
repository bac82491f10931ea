#include "forms/well_posedness.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "forms/first_order.h"
#include "numerics/dense.h"
#include "problem/face_selection.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>
#include <pinncheck/errors.h>

#include <algorithm>
#include <cmath>

namespace pinncheck::forms {
namespace {

/// A plane wave of wave number k in m u_t = div(A grad u) grows at the rate -dot(k, A k) / m, and in
/// m u_tt = div(A grad u) at the root of that. This is A / m, row by row, where A acts on the time derivative
/// of `order` of the component. It is empty if the equation lacks the component's highest time derivative.
Exprs diffusivity(const Formulation& formulation, int component, int order) {
  const DivergenceForm& form = formulation.form;
  const int n = form.components();
  const int highest = formulation.problem.evolution.value().time_orders[component];
  const Expr mass = derivative(form.source[component], field(highest * n + component));
  Exprs entries;
  // At order four the moment rules the short waves. Those along the axes are tried.
  if (!mass.is(0) && form.orders[component] == 4) {
    const int dim = form.dim();
    entries.resize(form.moment[component].size());
    for (int i = 0; i < dim; ++i)
      entries[i * dim + i] =
          derivative(form.moment[component][i * dim + i], field(order * n + component, {i, i})) / mass;
  } else if (!mass.is(0))
    for (const Expr& flux : form.flux[component])
      for (int axis = 0; axis < form.dim(); ++axis)
        entries.push_back(derivative(flux, field(order * n + component, {axis})) / mass);
  return entries;
}

bool are_zero(const Exprs& entries) {
  return std::ranges::all_of(entries, [](const Expr& entry) { return entry.is(0); });
}

/// With m u_tt + dot(b, grad u_t) = div(A grad u), the speeds are real if A / m + b b^T / (4 m^2) is not
/// negative.
Exprs with_drift(Exprs entries, const DivergenceForm& form, int component) {
  const int rate = form.components() + component;
  const Expr mass = derivative(form.source[component], field(form.components() + rate));
  Exprs drift;
  for (int axis = 0; axis < form.dim(); ++axis)
    drift.push_back((derivative(form.source[component], field(rate, {axis})) -
                     derivative(form.flux[component][axis], field(rate))) /
                    (2.0 * mass));
  for (int entry = 0; entry < count(entries); ++entry)
    entries[entry] = entries[entry] + drift[entry / form.dim()] * drift[entry % form.dim()];
  return entries;
}

/// The entry of dot(k, A k) by which `component` enters an equation.
Expr along(const Point& k, const DivergenceForm& form, int equation, int component) {
  Expr sum;
  for (int i = 0; i < form.dim(); ++i)
    for (int j = 0; j < form.dim(); ++j)
      sum = sum + k[i] * k[j] * derivative(form.flux[equation][i], field(component, {j}));
  return sum;
}

/// Of no symmetry, so that a coupling along it is seldom zero by chance.
const Point oblique{1.0, 0.7, -0.4};

/// The matrix of the factors of the rates, and then that of dot(k, A k) for each axis and for `oblique`.
PrincipalPart coupled_part(const DivergenceForm& form, const std::vector<int>& components) {
  PrincipalPart part{components, {}};
  for (const int equation : components)
    for (const int c : components)
      part.entries.push_back(derivative(form.source[equation], field(form.components() + c)));
  for (const Point& k : {Point{1, 0, 0}, Point{0, 1, 0}, Point{0, 0, 1}, oblique})
    for (const int equation : components)
      for (const int c : components)
        part.entries.push_back(along(k, form, equation, c));
  return part;
}

/// A point at which the part has a negative eigenvalue. `tape` gives its entries.
std::optional<Point> find_negative(const PrincipalPart& part, const Tape& tape,
                                   const std::vector<mesh::MappedPoints>& samples, double time) {
  // Relative to the largest eigenvalue anywhere. A curl has an eigenvalue that is zero but for rounding, and
  // so has a diffusion that degenerates. A double eigenvalue has the root of the rounding.
  constexpr double rounding = 1e-7;
  Interval all;
  Point lowest_at;
  for (const mesh::MappedPoints& points : samples) {
    const Table values = problem::evaluate(tape, mesh::at_time(points, time));
    for (int q = 0; q < points.size(); ++q) {
      const Interval spectrum = part.spectrum_at(values, q, points.dim);
      if (spectrum.lower < all.lower)
        lowest_at = points.x[q];
      all = hull(all, spectrum);
    }
  }
  return all.lower < -rounding * all.upper ? std::optional(lowest_at) : std::nullopt;
}

std::optional<Horizon> find_negative_diffusion(const problem::Problem& problem, const PrincipalPart& part) {
  // The horizon is found to this fraction of the interval.
  constexpr int n_intervals = 100;
  const TimeSpan& span = problem.evolution.value().span;
  Exprs entries = part.entries;
  const int n_instants = any_has(entries, uses::time) && !any_has(entries, uses::field) ? n_intervals + 1 : 1;
  for (Expr& entry : entries)
    entry = at_initial_values(entry, problem);
  const Tape tape(entries);
  const std::vector<mesh::MappedPoints> samples =
      problem::sample_points(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh));
  for (int k = 0; k < n_instants; ++k)
    if (const std::optional<Point> at = find_negative(part, tape, samples, span.at(1.0 * k / n_intervals)))
      return Horizon{span.at(std::max(0.0, k - 1.0) / n_intervals),
                     part.ill_posedness(problem, describe(*at, problem.dim()))};
  return std::nullopt;
}

} // namespace

Interval PrincipalPart::spectrum_at(const Table& values, int q, int dim) const {
  const int size = components.size() == 1 ? dim : count(components);
  const auto matrix = [&](int index) {
    Table table(size, size);
    for (int entry = 0; entry < size * size; ++entry)
      if (const double value = values[index * size * size + entry][q]; std::isfinite(value))
        table[0][entry] = value;
    return table;
  };
  std::vector<std::complex<double>> eigenvalues;
  if (components.size() == 1)
    for (const double eigenvalue : symmetric_eigenvalues(matrix(0)))
      eigenvalues.emplace_back(eigenvalue);
  for (int index = 1; index < count(entries) / (size * size); ++index)
    append(eigenvalues, generalized_eigenvalues(matrix(index), matrix(0)));
  Interval spectrum;
  for (const std::complex<double>& eigenvalue : eigenvalues)
    spectrum = {std::min(spectrum.lower, eigenvalue.real()), std::max(spectrum.upper, std::abs(eigenvalue))};
  return spectrum;
}

std::string PrincipalPart::ill_posedness(const problem::Problem& problem, const std::string& place) const {
  std::vector<std::string> names;
  for (const int c : components)
    names.push_back(component_name(c, problem.fields()));
  return fmt::format("the problem is ill posed: at {} the highest derivatives in the equation of {} have the "
                     "sign of heat that flows backwards, so the shortest waves grow fastest. Check the signs",
                     place, joined(names));
}

std::vector<PrincipalPart> principal_parts(const Formulation& formulation) {
  const DivergenceForm& form = formulation.form;
  const std::vector<int>& orders = formulation.problem.evolution.value().time_orders;
  std::vector<PrincipalPart> parts;
  std::vector<int> coupled;
  for (int c = 0; c < form.components(); ++c) {
    bool is_coupled = false;
    bool has_higher_order = false;
    for (int other = 0; other < form.components(); ++other) {
      if (other == c || (along(oblique, form, c, other).is(0) && along(oblique, form, other, c).is(0)))
        continue;
      is_coupled = is_coupled || orders[other] == 1;
      has_higher_order = has_higher_order || orders[other] == 0;
    }
    // Through an algebraic component, a term of fourth order may rule the short waves. So does a flux that
    // holds the rate.
    const auto is_of_order_four = [&](const Symbol& symbol) {
      return form.orders[symbol.index % form.components()] == 4;
    };
    if (orders[c] == 0 || has_higher_order)
      continue;
    // Those of order four are judged only if they stand alone, and have no rate within a derivative.
    if (std::ranges::any_of(symbols_of({form.strong[c]}, Symbol::Kind::field), is_of_order_four)) {
      const auto is_foreign = [&](const Symbol& symbol) {
        return symbol.index != c && symbol.partial.size() >= 2;
      };
      const Exprs entries = diffusivity(formulation, c, 0);
      if (!entries.empty() && field_order(entries) <= 1 &&
          std::ranges::none_of(symbols_of({form.strong[c]}, Symbol::Kind::field), is_foreign))
        parts.push_back({{c}, entries});
      continue;
    }
    const Exprs of_value = diffusivity(formulation, c, 0);
    const Exprs of_rate = diffusivity(formulation, c, 1);
    if (field_order(of_value) > 1 || field_order(of_rate) > 1)
      continue;
    if (!are_zero(of_rate))
      parts.push_back({{c}, of_rate});
    else if (orders[c] == 1 && is_coupled)
      coupled.push_back(c);
    else if (!of_value.empty())
      parts.push_back({{c}, orders[c] == 2 ? with_drift(of_value, form, c) : of_value});
  }
  if (coupled.size() > 1)
    parts.push_back(coupled_part(form, coupled));
  return parts;
}

std::optional<Horizon> find_ill_posedness(const Formulation& formulation) {
  const problem::Evolution& evolution = formulation.problem.evolution.value();
  if (has_complex_speeds(formulation))
    return Horizon{evolution.span.start,
                   "the problem is ill posed: the waves of its first-order equations have "
                   "no real speeds, so the shortest grow fastest. Check the signs"};
  std::optional<Horizon> earliest;
  for (const PrincipalPart& part : principal_parts(formulation)) {
    const std::optional<Horizon> found = find_negative_diffusion(formulation.problem, part);
    if (found && (!earliest || found->time < earliest->time))
      earliest = found;
  }
  return earliest;
}

bool is_parabolic(const Formulation& formulation, int component) {
  const int order = formulation.problem.evolution.value().time_orders[component];
  if (order != 1 || formulation.form.roles[component] != Role::primal ||
      formulation.form.orders[component] == 3)
    return false;
  // A flux that holds the rate, as that of u_t - u_xxt = u_xx does, slows down the short waves.
  return !are_zero(diffusivity(formulation, component, 0)) &&
         are_zero(diffusivity(formulation, component, 1));
}

void check_dirichlet_directions(const Formulation& formulation) {
  // The entries of a projector are at most 1.
  constexpr double rounding = 1e-9;
  const problem::Problem& problem = formulation.problem;
  const Boundary& boundary = formulation.boundary;
  for (const mesh::Subface& face : mesh::boundary_faces(problem.coarse_mesh)) {
    const int set = boundary.set_of(problem.coarse_mesh, face);
    const Exprs& projector = boundary.condition_sets[set].dirichlet_projector;
    if (!any_has(projector, uses::time))
      continue;
    const Tape tape(projector);
    const mesh::MappedPoints centre = mesh::mapped_quadrature(problem.coarse_mesh, face, gauss(1));
    const std::vector<double> times = problem::sample_times(projector, problem.evolution.value().span);
    for (const double time : times) {
      const Table change = problem::evaluate(tape, mesh::at_time(centre, time)) -
                           problem::evaluate(tape, mesh::at_time(centre, times[0]));
      if (std::any_of(change[0], change[change.rows()],
                      [](double entry) { return std::abs(entry) > rounding; }))
        throw InputError(fmt::format(
            "{}: on {}, the combination of components that a condition fixes changes with the time. Let only "
            "its value depend on t, or list the condition under 'checks'.",
            problem.file.path.string(),
            problem::describe_faces(boundary.input_faces_of(set), problem.coarse_mesh.input)));
    }
  }
}

} // namespace pinncheck::forms
