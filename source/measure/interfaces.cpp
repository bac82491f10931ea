#include "measure/interfaces.h"

#include "expression/calculus.h"
#include "problem/time.h"
#include "support/containers.h"
#include "support/text.h"

#include <set>

namespace pinncheck::measure {
namespace {

/// The squared jump of the normal flux at one point, summed over the components. The tables hold the flux of
/// component c along axis i in row c * dim + i, and the point in the columns `near_q` and `far_q`. Without a
/// normal, each row is a value.
double squared_jump(const Table& near, int near_q, const Table& far, int far_q,
                    const std::optional<Point>& normal, int dim) {
  const Point weights = normal.value_or(Point(1, 0, 0));
  const int size = normal ? dim : 1;
  double sum = 0;
  for (int row = 0; row < near.rows(); row += size) {
    double jump = 0;
    for (int axis = 0; axis < size; ++axis)
      jump += (near[row + axis][near_q] - far[row + axis][far_q]) * weights[axis];
    sum += jump * jump;
  }
  return sum;
}

/// Vectors whose normal parts a solution keeps continuous, one after the other. For an equation of order
/// three or four that is the gradient. On an interval its moment and its shear force count too.
Exprs continuous_vectors(const forms::DivergenceForm& form) {
  Exprs rows;
  for (int c = 0; c < form.components(); ++c) {
    if (form.orders[c] <= 2) {
      append(rows, form.flux[c]);
      continue;
    }
    append(rows, partials_of_order({field(c)}, form.dim(), 1));
    if (form.dim() > 1)
      continue;
    const Expr moment = form.moment[c].empty() ? 0.0 : form.moment[c][0];
    append(rows, {moment, spatial_derivative(moment, 0) - form.flux[c][0]});
  }
  return rows;
}

/// What has been gathered of the jump at one interface.
struct JumpSums {
  /// The integral of the squared jump. Empty if no face was integrated over.
  std::optional<double> integral = {};
  std::optional<double> max = {};
  Point max_at = {};

  /// NaN is passed over.
  void update_max(double square, const Point& x) {
    if (std::sqrt(square) > max.value_or(-HUGE_VAL)) {
      max = std::sqrt(square);
      max_at = x;
    }
  }
};

/// The regions that hold only one of the two cells at a discontinuity, as in "hard | soft".
std::string interface_name(const mesh::Mesh& mesh, const problem::Discontinuity& discontinuity) {
  std::set<std::string> names;
  for (const auto& [id, name] : mesh.regions)
    if (contains(*discontinuity.near.regions, id) != contains(*discontinuity.far.regions, id))
      names.insert(name.empty() ? std::to_string(id) : name);
  return names.empty() ? "between cells" : joined({names.begin(), names.end()}, " | ");
}

enum class Rows { fluxes, values };

/// Adds the whole face between two coarse cells that a discontinuity lies on.
void add_face(const mesh::CoarseMesh& coarse_mesh,
              const std::function<Table(const mesh::MappedPoints&)>& evaluate, Rows rows,
              const problem::Discontinuity& discontinuity, JumpSums& sums) {
  // Updates the maximum, and adds the quadrature's sum to `integral`.
  const auto visit_points = [&](const Quadrature& quadrature, double integral) {
    mesh::MappedPoints near = mesh::mapped_quadrature(coarse_mesh, discontinuity.near.on, quadrature);
    mesh::MappedPoints far = mesh::mapped_quadrature(coarse_mesh, discontinuity.far.on, quadrature);
    const std::vector<int> matches = mesh::matching_points(near, far);
    // A network may branch on the coordinates itself, so each cell's points move slightly into it.
    near.x = near.inside;
    far.x = far.inside;
    const Table near_rows = evaluate(near);
    const Table far_rows = evaluate(far);
    for (int q = 0; q < near.size(); ++q) {
      const double square = squared_jump(near_rows, q, far_rows, matches[q],
                                         rows == Rows::fluxes ? std::optional(near.normal[q]) : std::nullopt,
                                         coarse_mesh.dim());
      sums.update_max(square, near.x[q]);
      integral += near.JxW[q] * square;
    }
    return integral;
  };
  // The quadrature is not adaptive, so it is generous: some dozens of points a face. The uniform grid serves
  // the maximum alone, which often lies on the boundary of the face.
  const bool is_3d = coarse_mesh.dim() == 3;
  sums.integral = visit_points(gauss(is_3d ? 6 : 16), sums.integral.value_or(0));
  visit_points(uniform(is_3d ? 7 : 33), 0);
}

/// 1 + dim rows for each comparison a < b in `expressions`: its value, then the gradient of a - b.
Tape comparisons_with_gradients(const Exprs& expressions, int dim) {
  Exprs rows;
  for (const Expr& comparison : branch_tests(expressions)) {
    const Expr difference = problem::at_generic_state(comparison.arguments()[0] - comparison.arguments()[1]);
    const Expr level_set = with_positions(difference, Symbol::Kind::coordinate);
    rows.push_back(problem::at_generic_state(comparison));
    for (int axis = 0; axis < dim; ++axis)
      rows.push_back(spatial_derivative(level_set, axis));
  }
  return Tape(rows);
}

/// The unit normal of an interface inside a cell, from the first comparison that changes across it.
std::optional<Point> interface_normal(const problem::Discontinuity& discontinuity, const Tape& comparisons) {
  const int dim = discontinuity.near.dim;
  const Table near = problem::evaluate(comparisons, discontinuity.near);
  const Table far = problem::evaluate(comparisons, discontinuity.far);
  for (int row = 0; row < near.rows(); row += 1 + dim) {
    Point gradient;
    for (int axis = 0; axis < dim; ++axis)
      gradient[axis] = near[row + 1 + axis][0];
    if (near[row][0] != far[row][0] && length(gradient) > 0)
      return unit(gradient);
  }
  return std::nullopt;
}

bool is_on_periodic_face(const mesh::CoarseMesh& coarse_mesh, const problem::Discontinuity& discontinuity) {
  return discontinuity.on_face && mesh::is_periodic(coarse_mesh, discontinuity.near.on.as_face());
}

std::vector<ResidualNorms> as_norms(const std::map<std::string, JumpSums>& sums_by_name) {
  std::vector<ResidualNorms> norms;
  for (const auto& [name, sums] : sums_by_name) {
    norms.push_back({.name = name, .max = sums.max, .at = sums.max_at});
    if (sums.integral)
      norms.back().l2 = std::sqrt(*sums.integral);
  }
  return norms;
}

/// `formulas` are all whose branches may change with the time.
std::vector<ResidualNorms> over_time(const problem::Problem& problem, const Exprs& formulas,
                                     const std::function<std::vector<ResidualNorms>(double)>& jumps_at) {
  // On each smooth span. Their outer nodes are as good as its ends, where the maximum often lies.
  constexpr int n_times = 32;
  const Quadrature& quadrature = inset_lobatto(n_times);
  std::map<std::string, ResidualNorms> by_name;
  for (const TimeSpan& span : problem::smooth_spans(formulas, problem.evolution.value().span))
    for (int q = 0; q < n_times; ++q) {
      const double time = span.at(quadrature.nodes[q]);
      for (const ResidualNorms& jump : jumps_at(time)) {
        ResidualNorms& sum = by_name[jump.name];
        if (jump.max > sum.max)
          sum = {.name = jump.name, .l2 = sum.l2, .max = jump.max, .at = jump.at, .time = time};
        if (jump.l2)
          sum.l2 =
              std::hypot(sum.l2.value_or(0), std::sqrt(span.duration() * quadrature.weights[q]) * *jump.l2);
      }
    }
  std::vector<ResidualNorms> norms;
  for (const auto& [name, sum] : by_name)
    norms.push_back(sum);
  return norms;
}

} // namespace

std::vector<ResidualNorms> flux_jumps(const forms::Formulation& formulation, const Regularity& regularity,
                                      const problem::Ansatz& ansatz, std::optional<double> time) {
  if (formulation.obstacle)
    return {};
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const Exprs flux_rows = problem::at_time(continuous_vectors(formulation.form), time.value_or(0));
  const auto fluxes = [&, formula = problem::Formula(ansatz, flux_rows)](const mesh::MappedPoints& points) {
    return time ? formula(mesh::at_time(points, *time)) : formula(points);
  };
  // The jumps that the ansatz makes count on faces only, and those of a coefficient everywhere. A jump across
  // a periodic face belongs to the boundary's residual.
  std::vector<problem::Discontinuity> discontinuities =
      find_discontinuities(coarse_mesh, ansatz, flux_rows, 0, time);
  std::erase_if(discontinuities, [](const problem::Discontinuity& found) { return !found.on_face; });
  append(discontinuities, regularity.flux_discontinuities);
  std::erase_if(discontinuities,
                [&](const problem::Discontinuity& found) { return is_on_periodic_face(coarse_mesh, found); });
  const Tape comparisons = comparisons_with_gradients(flux_rows, formulation.dim());

  std::map<std::string, JumpSums> sums_by_name;
  std::set<mesh::CellOrFace> visited_faces;
  for (const problem::Discontinuity& discontinuity : discontinuities) {
    if (discontinuity.on_face) {
      const bool is_new = visited_faces.insert(discontinuity.near.on).second;
      if (is_new)
        add_face(coarse_mesh, fluxes, Rows::fluxes, discontinuity,
                 sums_by_name[interface_name(coarse_mesh.input, discontinuity)]);
    } else if (const std::optional<Point> normal = interface_normal(discontinuity, comparisons)) {
      const double square = squared_jump(fluxes(discontinuity.near), 0, fluxes(discontinuity.far), 0, normal,
                                         formulation.dim());
      sums_by_name["inside cells"].update_max(square, discontinuity.near.x[0]);
    }
  }
  return as_norms(sums_by_name);
}

std::vector<ResidualNorms> value_jumps(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                       std::optional<double> time) {
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  const Exprs components = problem::all_components(problem.components());
  const auto values = [&, formula = problem::Formula(ansatz, components)](const mesh::MappedPoints& points) {
    return time ? formula(mesh::at_time(points, *time)) : formula(points);
  };
  std::map<std::string, JumpSums> sums_by_name;
  std::set<mesh::CellOrFace> visited_faces;
  for (const problem::Discontinuity& found : find_discontinuities(coarse_mesh, ansatz, components, 0, time)) {
    if (!found.on_face)
      sums_by_name["inside cells"].update_max(
          squared_jump(values(found.near), 0, values(found.far), 0, std::nullopt, 1), found.near.x[0]);
    else if (!is_on_periodic_face(coarse_mesh, found) && visited_faces.insert(found.near.on).second)
      add_face(coarse_mesh, values, Rows::values, found,
               sums_by_name[interface_name(coarse_mesh.input, found)]);
  }
  return as_norms(sums_by_name);
}

std::vector<ResidualNorms> flux_jumps_over_time(const forms::Formulation& formulation,
                                                const problem::Ansatz& ansatz) {
  const Exprs fluxes = formulation.form.fluxes_and_moments();
  if (!any_has(fluxes, uses::branch | uses::region) && !ansatz.has_branches())
    return {};
  Exprs formulas = ansatz.formulas();
  append(formulas, fluxes);
  return over_time(formulation.problem, formulas, [&](double time) {
    Regularity regularity;
    regularity.flux_discontinuities =
        problem::find_discontinuities(formulation.coarse_mesh(), problem::at_time(fluxes, time));
    return flux_jumps(formulation, regularity, ansatz, time);
  });
}

std::vector<ResidualNorms> value_jumps_over_time(const problem::Problem& problem,
                                                 const problem::Ansatz& ansatz) {
  if (!ansatz.has_branches() || !problem.variables().has_domain)
    return {};
  return over_time(problem, ansatz.formulas(),
                   [&](double time) { return value_jumps(problem, ansatz, time); });
}

Exprs periodic_rows(const forms::Formulation& formulation) {
  const forms::DivergenceForm& form = formulation.form;
  Exprs rows = form.roles.empty() ? problem::all_components(formulation.components()) : Exprs();
  for (int c = 0; c < form.components(); ++c) {
    if (form.roles[c] != forms::Role::multiplier)
      rows.push_back(field(c));
    if (form.orders[c] <= 2)
      rows.push_back(form.normal_flux(c));
    else
      for (int order = 1; order < form.orders[c]; ++order)
        rows.push_back(normal_derivative(rows.back(), form.dim()));
  }
  return rows;
}

Exprs periodic_rows(const forms::Formulation& formulation, const mesh::Period& period) {
  Exprs rows = periodic_rows(formulation);
  for (const problem::PeriodicCondition& typed : formulation.problem.conditions.on_periods) {
    if (&formulation.coarse_mesh().input.periods[typed.period] != &period)
      continue;
    Expr offset;
    for (int axis = 0; axis < formulation.dim(); ++axis)
      offset =
          offset + (coordinate(axis) - typed.at[axis]) * period.shift[axis] / dot(period.shift, period.shift);
    const Expr is_on_part =
        typed.is_on_first_part ? compare(Op::less, offset, 0.5) : compare(Op::less, -0.5, offset);
    // Both parts are evaluated with the normal of the first.
    const auto with_own_normal = [&](const Symbol& symbol) {
      return symbol.kind == Symbol::Kind::normal && !typed.is_on_first_part ? -Expr(symbol) : Expr(symbol);
    };
    for (const Expr& residual : typed.condition.residual)
      rows.push_back(select(is_on_part, substitute(residual, with_own_normal), 0.0));
  }
  return rows;
}

std::optional<int> period_of(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face) {
  for (int k = 0; k < count(coarse_mesh.input.periods); ++k)
    if (coarse_mesh.input.periods[k].faces.contains(mesh::input_face_of(coarse_mesh, face)))
      return k;
  return std::nullopt;
}

mesh::MappedPoints periodic_copy(const mesh::CoarseMesh& coarse_mesh, const mesh::Period& period,
                                 const mesh::MappedPoints& points) {
  const int neighbour = mesh::neighbouring_coarse_face(coarse_mesh, points.on.as_face()).cell.coarse_cell;
  mesh::MappedPoints copy = points;
  copy.normal_points_inward = true;
  copy.is_interface = {};
  copy.regions = &coarse_mesh.input.cells[coarse_mesh.cells[neighbour].input_cell].groups;
  for (int q = 0; q < points.size(); ++q) {
    copy.x[q] = points.x[q] + period.shift;
    // The copy's cell lies beyond the face, so the point that decides comparisons is mirrored in it.
    const double height = dot(points.inside[q] - points.x[q], points.normal[q]);
    copy.inside[q] = points.inside[q] + period.shift - 2 * height * points.normal[q];
  }
  return copy;
}

PeriodicResidual::PeriodicResidual(const forms::Formulation& formulation, const problem::Ansatz& ansatz)
    : coarse_mesh_(formulation.coarse_mesh()) {
  for (const mesh::Period& period : coarse_mesh_.input.periods)
    formulas_.emplace_back(ansatz, periodic_rows(formulation, period));
}

Table PeriodicResidual::operator()(const mesh::Period& period, const mesh::MappedPoints& points) const {
  const problem::Formula& formula = formulas_.at(&period - coarse_mesh_.input.periods.data());
  return formula(points) - formula(periodic_copy(coarse_mesh_, period, points));
}

} // namespace pinncheck::measure
