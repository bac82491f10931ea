#include "measure/regularity.h"

#include "expression/calculus.h"
#include "measure/problem_data.h"
#include "measure/rounding.h"
#include "numerics/linear_conditions.h"
#include "problem/one_sided_limits.h"
#include "problem/time.h"
#include "support/containers.h"

namespace pinncheck::measure {
namespace {

/// One list for each of `Boundary::condition_sets`.
using FacesBySet = std::vector<std::vector<mesh::Subface>>;

/// A jump below this fraction of the size of the data is put down to constants with few digits, as 3.14159.
constexpr double negligible_jump = 1e-5;

/// The size of boundary data. Their gradient counts too: sin(pi x) is only nearly zero at x = 1, and would
/// otherwise seem to jump there by its whole size.
double size_of_data(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subface>& faces,
                    const problem::Differentiable& data) {
  // Relative to the domain: the distance over which the gradient counts. With `negligible_jump`, it excuses
  // what a shift by 1e-8 of the domain would change.
  constexpr double relative_reach = 1e-3;
  const double reach = relative_reach * mesh::diameter(coarse_mesh.input);
  double size = 0;
  for (const mesh::MappedPoints& points : problem::sample_points(coarse_mesh, faces)) {
    const Jets jets = data(points);
    for (int row = 0; row < jets.table.rows(); ++row) {
      const bool is_derivative = row % jets.partials() != 0;
      for (int q = 0; q < points.size(); ++q)
        if (std::isfinite(jets.table[row][q]))
          size = std::max(size, std::abs(jets.table[row][q]) * (is_derivative ? reach : 1));
    }
  }
  return size;
}

/// A point on an edge of the coarse mesh, in terms that all cells at that edge agree on. At a vertex, both
/// ends are that vertex.
struct EdgePoint {
  static constexpr int n_intervals = 4;

  /// The ends are periodic ids, the lower one first.
  int first_vertex = 0;
  /// The barycentric weight of the first end, times `n_intervals`.
  int first_weight = 0;
  int last_vertex = 0;

  auto operator<=>(const EdgePoint&) const = default; // NOLINT(modernize-use-nullptr)
};

/// Empty if the point lies on no edge. Its coordinates must be multiples of 1 / `EdgePoint::n_intervals`.
std::optional<EdgePoint> as_edge_point(const mesh::CoarseMesh& coarse_mesh, int cell,
                                       const Point& unit_point) {
  std::vector<EdgePoint> ends;
  for (int vertex = 0; vertex < 1 << coarse_mesh.dim(); ++vertex) {
    double weight = EdgePoint::n_intervals;
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      weight *= ((vertex >> axis) & 1) != 0 ? unit_point[axis] : 1 - unit_point[axis];
    const int id = coarse_mesh.periodic_ids[coarse_mesh.cells[cell].vertices[vertex]];
    if (weight > 0)
      ends.push_back({id, static_cast<int>(std::lround(weight)), id});
  }
  if (ends.size() > 2)
    return std::nullopt;
  std::ranges::sort(ends);
  return EdgePoint{ends.front().first_vertex, ends.front().first_weight, ends.back().last_vertex};
}

/// The essential conditions that the faces through one point impose there.
using PointConditions = LinearConditions<double>;

/// Adds `condition` if it is independent of the others. If not, returns by how much it contradicts them.
double add_or_contradict(const PointConditions::Row& condition, PointConditions& conditions) {
  // A projector's rows have a length of at most 1. So directions within an angle of 1e-6 count as the same,
  // which allows for normals from nodes with few digits.
  constexpr double min_squared_length = 1e-12;
  const PointConditions::Row remainder = conditions.remainder(condition);
  if (!(PointConditions::inner(remainder, remainder) > min_squared_length))
    return std::abs(remainder.value);
  conditions.add(condition);
  return 0;
}

/// What the faces of one set give of some unknowns u, as projector * u = values. Both are empty if they give
/// nothing.
struct GivenValues {
  Exprs values = {};
  Exprs projector = {};
};

/// Where faces that meet ask for values that differ by more than `tolerance`. Each may give some directions
/// only, so the test is whether all of that is solvable. Only the rows for which `counts` holds are looked
/// at.
std::vector<Point> jumps_between_faces(const mesh::CoarseMesh& coarse_mesh, const FacesBySet& faces,
                                       const std::vector<GivenValues>& given, const std::vector<bool>& counts,
                                       double tolerance) {
  const int n = count(counts);
  std::map<EdgePoint, PointConditions> conditions;
  std::map<EdgePoint, Point> jumps;
  const auto add_face = [&](const mesh::Subface& face, const Tape& values_then_projector) {
    const mesh::MappedPoints points =
        mesh::mapped_quadrature(coarse_mesh, face, uniform(EdgePoint::n_intervals + 1));
    const Table table = problem::evaluate_limits(values_then_projector, points);
    for (int q = 0; q < points.size(); ++q) {
      const std::optional<EdgePoint> point =
          as_edge_point(coarse_mesh, face.cell.coarse_cell, mesh::grid_point(points.grid, q));
      if (!point)
        continue;
      for (int c = 0; c < n; ++c) {
        if (!counts[c])
          continue;
        PointConditions::Row condition{.direction = {}, .value = table[c][q]};
        for (int k = 0; k < n; ++k)
          condition.direction.push_back(table[n * (1 + c) + k][q]);
        if (add_or_contradict(condition, conditions[*point]) > tolerance)
          jumps[*point] = points.x[q];
      }
    }
  };
  for (int set = 0; set < count(faces); ++set) {
    Exprs rows = given[set].values;
    if (rows.empty())
      continue;
    append(rows, given[set].projector);
    const Tape tape(rows);
    for (const mesh::Subface& face : faces[set])
      add_face(face, tape);
  }
  std::vector<Point> points;
  for (const auto& [edge_point, x] : jumps)
    points.push_back(x);
  return points;
}

/// Where given values jump: first within faces, then between them. Their size counts as at least `size`.
std::vector<Point> jumps_of(const mesh::CoarseMesh& coarse_mesh, const FacesBySet& faces,
                            const std::vector<GivenValues>& given, const std::vector<bool>& counts,
                            double size = 0) {
  std::vector<Point> points;
  for (int set = 0; set < count(faces); ++set) {
    const Exprs& values = given[set].values;
    if (values.empty())
      continue;
    const problem::Differentiable data = problem::differentiable(values, coarse_mesh.dim());
    size = std::max(size, size_of_data(coarse_mesh, faces[set], data));
    if (any_has(values, uses::branch) && contains(counts, true))
      for (const problem::Discontinuity& jump :
           problem::discontinuities_within(coarse_mesh, faces[set], data))
        points.push_back(jump.near.x[0]);
  }
  append(points, jumps_between_faces(coarse_mesh, faces, given, counts, negligible_jump * size));
  return points;
}

/// Where the Dirichlet values jump, at one time.
std::vector<Point> find_value_jumps(const forms::Formulation& formulation, const FacesBySet& faces,
                                    double time = 0) {
  std::vector<GivenValues> given;
  for (const forms::BoundaryConditions& set : formulation.boundary.condition_sets)
    given.push_back(
        {problem::at_time(set.dirichlet_values, time), problem::at_time(set.dirichlet_projector, time)});
  std::vector<bool> is_primal;
  for (const forms::Role role : formulation.form.roles)
    is_primal.push_back(role == forms::Role::primal);
  return jumps_of(formulation.coarse_mesh(), faces, given, is_primal);
}

/// The tangential part of a component's gradient, which its value may give, and the normal part from a slope
/// that holds no other unknown.
GivenValues given_gradient(const forms::BoundaryConditions& set, const forms::HigherOrderConditions& given,
                           int dim) {
  const Exprs n = normal_vector(dim);
  const int c = given.component;
  const Expr value = given.has_value ? set.dirichlet_values[c] : 0.0;
  const bool has_slope = given.slope && !given.slope->has(uses::field_value) && is_affine(*given.slope);
  Exprs tangential;
  for (int axis = 0; axis < dim; ++axis)
    tangential.push_back(given.tangential_derivative
                             ? *given.tangential_derivative * plane_tangent()[axis]
                             : spatial_derivative(value, axis) - normal_derivative(value, dim) * n[axis]);
  Expr slope;
  if (has_slope)
    slope = -substitute(*given.slope, [&](const Symbol& symbol) {
      if (symbol.kind != Symbol::Kind::field)
        return Expr(symbol);
      return symbol.index == c ? tangential[symbol.partial.at(0)] : Expr(0.0);
    }) / by_directional_derivative(*given.slope, c, 1, n);
  GivenValues gradient;
  for (int i = 0; i < dim; ++i) {
    gradient.values.push_back(tangential[i] + slope * n[i]);
    for (int j = 0; j < dim; ++j)
      gradient.projector.push_back((given.is_held() ? 1.0 : 0.0) * ((i == j ? 1.0 : 0.0) - n[i] * n[j]) +
                                   (has_slope ? 1.0 : 0.0) * n[i] * n[j]);
  }
  return gradient;
}

/// Where the gradients that the components of order four are given jump, at one time.
std::vector<Point> find_slope_jumps(const forms::Formulation& formulation, const FacesBySet& faces,
                                    double time = 0) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const int dim = formulation.dim();
  std::vector<Point> points;
  for (int c = 0; c < formulation.components(); ++c) {
    if (dim == 1 || formulation.form.orders[c] != 4)
      continue;
    std::vector<GivenValues> given;
    // The gradient of a value such as sin(pi x) sin(pi y) may be rounding all along the boundary.
    double size = 0;
    for (const forms::BoundaryConditions& set : formulation.boundary.condition_sets) {
      const GivenValues gradient = given_gradient(
          set, *std::ranges::find(set.higher_order, c, &forms::HigherOrderConditions::component), dim);
      if (!set.dirichlet_values.empty())
        size = std::max(
            size, size_of_data(coarse_mesh, faces[given.size()],
                               problem::differentiable(problem::at_time(set.dirichlet_values, time), dim)));
      given.push_back({problem::at_time(gradient.values, time), gradient.projector});
    }
    append(points, jumps_of(coarse_mesh, faces, given, std::vector(dim, true),
                            size / mesh::diameter(coarse_mesh.input)));
  }
  return points;
}

/// Whether every component has a Neumann condition at these points. Under a Robin condition, the solution's
/// values decide whether the flux jumps.
bool is_pure_neumann(const forms::BoundaryConditions& conditions,
                     const std::vector<mesh::MappedPoints>& points) {
  if (!conditions.dirichlet_values.empty())
    return false;
  for (const Expr& flux : conditions.flux)
    for (const Symbol& symbol : symbols_of({flux}, Symbol::Kind::field))
      if (symbol.partial.empty() && !problem::vanishes(derivative(flux, Expr(symbol)), points))
        return false;
  return true;
}

/// The Neumann data of one face at one of its vertices.
struct VertexFlux {
  mesh::MappedPoints point;
  Table flux;
};

/// Adds the jumps above `tolerance` between the first of the faces at one vertex and the others.
void add_flux_jumps(const std::vector<VertexFlux>& at_vertex, double tolerance,
                    std::vector<problem::Discontinuity>& jumps) {
  // Unit normals that differ by more than this, well above rounding, belong to a true corner. There the
  // fluxes may differ and the solution still be smooth.
  constexpr double same_normal = 1e-9;
  const VertexFlux& first = at_vertex.front();
  for (const VertexFlux& other : at_vertex) {
    const bool is_smooth = length(first.point.normal[0] - other.point.normal[0]) < same_normal;
    for (int c = 0; c < other.flux.rows(); ++c)
      if (is_smooth && std::abs(other.flux[c][0] - first.flux[c][0]) > tolerance)
        jumps.push_back({.near = first.point, .far = other.point, .on_face = true});
  }
}

/// Where Neumann data jump along a smooth part of the boundary: first within faces, then between them.
std::vector<problem::Discontinuity> find_neumann_jumps(const forms::Formulation& formulation,
                                                       const FacesBySet& faces) {
  const int dim = formulation.dim();
  if (dim == 1 || formulation.form.has(forms::Role::edge))
    return {};
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::vector<problem::Discontinuity> jumps;
  double size = 0;
  std::map<EdgePoint, std::vector<VertexFlux>> fluxes_by_vertex;
  for (int set = 0; set < count(faces); ++set) {
    const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[set];
    if (!is_pure_neumann(conditions, problem::sample_points(coarse_mesh, faces[set])))
      continue;
    Exprs flux = conditions.flux;
    std::ranges::transform(flux, flux.begin(), at_zero_fields);
    const problem::Differentiable data = problem::differentiable(flux, dim);
    size = std::max(size, size_of_data(coarse_mesh, faces[set], data));
    if (any_has(flux, uses::branch))
      append(jumps, problem::discontinuities_within(coarse_mesh, faces[set], data));
    const Tape tape(flux);
    for (const mesh::Subface& face : faces[set]) {
      const Grid vertices = mesh::grid_on(face, dim, {0, 1});
      for (int k = 0; k < 1 << (dim - 1); ++k) {
        const Point unit_point = mesh::grid_point(vertices, k);
        const EdgePoint vertex = as_edge_point(coarse_mesh, face.cell.coarse_cell, unit_point).value();
        const mesh::MappedPoints point = mesh::mapped_point(coarse_mesh, face, unit_point);
        fluxes_by_vertex[vertex].push_back({point, problem::evaluate_limits(tape, point)});
      }
    }
  }
  for (const auto& [vertex, fluxes] : fluxes_by_vertex)
    add_flux_jumps(fluxes, negligible_jump * size, jumps);
  return jumps;
}

/// How far from its true place a network may switch between branches, because it stores the threshold in
/// single precision.
double switching_tolerance(const mesh::CoarseMesh& coarse_mesh, const problem::Ansatz& ansatz) {
  // Relative to the domain. In a domain far from the origin, single precision would excuse real jumps.
  constexpr double max_tolerance = 1e-5;
  double tolerance = 0;
  if (ansatz.graph && network::has_branches(*ansatz.graph))
    for (const Point& node : coarse_mesh.input.nodes)
      tolerance = std::max(tolerance, problem::threshold_rounding(node));
  return std::min(tolerance, max_tolerance * mesh::diameter(coarse_mesh.input));
}

Regularity regularity_with_time(const forms::Formulation& formulation, const FacesBySet& faces) {
  const TimeSpan& span = formulation.problem.evolution.value().span;
  const Exprs fluxes = formulation.form.fluxes_and_moments();
  Regularity regularity;
  regularity.flux_discontinuities = problem::find_discontinuities(
      formulation.coarse_mesh(), problem::at_time(fluxes, problem::sample_times(fluxes, span)[0]));
  Exprs values;
  for (const forms::BoundaryConditions& set : formulation.boundary.condition_sets) {
    append(values, set.dirichlet_values);
    for (const forms::HigherOrderConditions& given : set.higher_order)
      append(values, {given.slope.value_or(0.0), given.tangential_derivative.value_or(0.0)});
  }
  for (const double time : problem::sample_times(values, span)) {
    append(regularity.value_jumps, find_value_jumps(formulation, faces, time));
    append(regularity.slope_jumps, find_slope_jumps(formulation, faces, time));
  }
  return regularity;
}

} // namespace

Regularity find_regularity(const forms::Formulation& formulation) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const FacesBySet faces = faces_by_condition_set(formulation, mesh::all_coarse_cells(coarse_mesh));
  if (formulation.problem.evolution)
    return regularity_with_time(formulation, faces);
  return {.corner_singularities = find_corner_singularities(formulation),
          .flux_discontinuities =
              problem::find_discontinuities(coarse_mesh, formulation.form.fluxes_and_moments()),
          .source_discontinuities = problem::find_discontinuities(coarse_mesh, formulation.form.source),
          .given_flux_discontinuities = find_neumann_jumps(formulation, faces),
          .value_jumps = find_value_jumps(formulation, faces),
          .slope_jumps = find_slope_jumps(formulation, faces)};
}

Exprs partials_of_order(const Exprs& expressions, int dim, int order) {
  Exprs derivatives;
  for (const Expr& expression : expressions)
    for (const Partial& partial : partials_up_to(dim, order))
      if (count(partial) == order)
        derivatives.push_back(total_derivative(expression, partial));
  return derivatives;
}

std::vector<problem::Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                         const problem::Ansatz& ansatz,
                                                         const Exprs& expressions, int order,
                                                         std::optional<double> time) {
  if (!ansatz.has_branches())
    return {};
  const int dim = coarse_mesh.dim();
  const Exprs searched = partials_of_order(expressions, dim, order);
  const problem::Formula formula(ansatz, with_partials(searched, dim, 1));
  const auto with_gradients = [&](const mesh::MappedPoints& points) {
    return Jets{dim, 1, time ? formula(mesh::at_time(points, *time)) : formula(points)};
  };
  problem::Blur blur{.position = switching_tolerance(coarse_mesh, ansatz)};
  for (const double rounding : rounding_in(coarse_mesh, ansatz, searched,
                                           time ? std::optional(TimeSpan{*time, *time}) : std::nullopt))
    blur.value = std::max(blur.value, rounding);
  return problem::find_discontinuities(coarse_mesh, with_gradients, blur);
}

} // namespace pinncheck::measure
