#include "measure/corner_singularities.h"

#include "expression/calculus.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"

#include <numbers>
#include <set>

// Near a corner, the equation is -div(A grad u) = 0 with A constant in each wedge. In coordinates that make A
// isotropic, with conductivity k, it has the solutions u = r^e f(theta) with f'' + e^2 f = 0. The value f and
// the scaled flux g = k f' / e are continuous between wedges, and across a wedge of angle w they change to
//   f cos(e w) + g sin(e w) / k   and   g cos(e w) - k f sin(e w).
// The exponent is the least e > 0 for which (f, g) meets the boundary conditions at both ends of the walk
// about the corner, or, inside the domain, comes back to where it started.

namespace pinncheck::measure {
namespace {

/// The resolution of the search for the exponent. It is well below the margins with which exponents are
/// compared, and takes at most 750 steps.
constexpr double exponent_step = 0.004;
/// Larger exponents do no harm to any norm.
constexpr double max_exponent = 3;
/// Inside the domain only exponents below this count. A straight interface has the exponent 1, as a double
/// root that the search would miss, and its kink is known from the jump of the coefficient.
constexpr double max_interior_exponent = 0.96;

/// A wedge in the coordinates that make its diffusion isotropic.
struct Sector {
  double angle = 0;
  double conductivity = 1;
};

/// f and g of the formulas above.
struct AngularState {
  double value = 0;
  double flux = 0;
};

enum class ConditionKind { essential, natural };

/// The state at the end of the sectors, from that at their start.
AngularState transfer(AngularState state, const std::vector<Sector>& sectors, double exponent) {
  for (const Sector& sector : sectors) {
    const double phase = exponent * sector.angle;
    state = {.value = state.value * std::cos(phase) + state.flux * std::sin(phase) / sector.conductivity,
             .flux = state.flux * std::cos(phase) - state.value * std::sin(phase) * sector.conductivity};
  }
  return state;
}

/// The last multiple of `exponent_step` before the first that `is_past_root`, but half a step in place of
/// zero. It is `limit` if there is no root below that.
template <class Predicate>
double least_exponent(double limit, const Predicate& is_past_root) {
  for (int i = 1; i * exponent_step < limit; ++i)
    if (is_past_root(i * exponent_step))
      return std::max(exponent_step / 2, (i - 1) * exponent_step);
  return limit;
}

/// The walk starts with a state that meets the first condition. The root is where the quantity that the last
/// condition sets to zero changes the sign that it has for small exponents.
double boundary_exponent(const std::vector<Sector>& sectors, ConditionKind first, ConditionKind last) {
  const bool starts_essential = first == ConditionKind::essential;
  const AngularState start = starts_essential ? AngularState{.flux = 1} : AngularState{.value = 1};
  return least_exponent(max_exponent, [&](double exponent) {
    const AngularState end = transfer(start, sectors, exponent);
    if (last == ConditionKind::essential)
      return end.value <= 0;
    return starts_essential ? end.flux <= 0 : end.flux >= 0;
  });
}

/// The transfer matrix has the determinant 1. So it has the eigenvalue 1, and a state comes back to itself,
/// where its trace is 2. For small exponents the trace is below that. The search ends at the exponent 1.
double interior_exponent(const std::vector<Sector>& sectors) {
  return least_exponent(1, [&](double exponent) {
    const double trace =
        transfer({.value = 1}, sectors, exponent).value + transfer({.flux = 1}, sectors, exponent).flux;
    return trace >= 2;
  });
}

bool is_one_material(const std::vector<Sector>& sectors) {
  // Far above rounding. A contrast this small moves an exponent by far less than `exponent_step`.
  constexpr double negligible_contrast = 1e-6;
  return std::ranges::all_of(sectors, [&](const Sector& sector) {
    return std::abs(sector.conductivity / sectors[0].conductivity - 1) < negligible_contrast;
  });
}

/// The matrix A of the first component that is no multiplier, row by row. A system has no such matrix, and
/// gets its trace times the identity, which keeps the contrast between materials.
Exprs diffusion_matrix(const forms::Formulation& formulation) {
  const int dim = formulation.dim();
  const std::vector<forms::Role>& roles = formulation.form.roles;
  const auto leading = std::ranges::find_if(
      roles, [](forms::Role role) { return role == forms::Role::primal || role == forms::Role::edge; });
  PINNCHECK_ASSERT(leading != roles.end(), "corner singularities need a weak form");
  const int component = static_cast<int>(leading - roles.begin());
  Exprs matrix;
  Expr trace;
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j < dim; ++j) {
      const Exprs& moment = formulation.form.moment[component];
      // A plate is taken to be isotropic.
      const Expr entry = moment.empty()
                             ? derivative(formulation.form.flux[component][i], field(component, {j}))
                             : (i == j ? 1.0 : 0.0) * derivative(moment[0], field(component, {0, 0}));
      matrix.push_back(problem::at_generic_state(entry));
      if (i == j)
        trace = trace + matrix.back();
    }
  if (formulation.form.solved_components() > 1) {
    std::ranges::fill(matrix, Expr(0.0));
    for (int i = 0; i < dim; ++i)
      matrix[i * dim + i] = trace;
  }
  return matrix;
}

/// A cautious guess at the exponent of the gradient of a plate's deflection. Between clamped edges it is 2.74
/// at a right angle, 1 at a straight one and 0.5 at a crack. Between simply supported ones, r^(pi / angle)
/// and its kin give one that tends to zero as the corner straightens. A change of condition on a straight
/// edge gives 0.5.
double plate_exponent(double angle, const forms::BoundaryConditions& first,
                      const forms::BoundaryConditions& last) {
  constexpr double min_exponent = 0.05;
  constexpr double reentrant_factor = 0.8;
  const auto kind_of = [](const forms::BoundaryConditions& conditions) {
    const forms::HigherOrderConditions& given = conditions.higher_order.at(0);
    return std::pair(given.is_held(), given.slope.has_value());
  };
  const double of_laplacian = std::min(max_exponent, std::numbers::pi / angle);
  if (kind_of(first) != kind_of(last))
    return of_laplacian / 2;
  const auto [has_value, has_slope] = kind_of(first);
  if (has_value == has_slope)
    return angle > std::numbers::pi ? reentrant_factor * of_laplacian : of_laplacian;
  return std::max(min_exponent, std::min(std::abs(of_laplacian - 1), std::abs(2 * of_laplacian - 1)));
}

class CornerFinder {
public:
  explicit CornerFinder(const forms::Formulation& formulation)
      : formulation_(formulation), coarse_mesh_(formulation.coarse_mesh()), dim_(formulation.dim()),
        diffusion_(diffusion_matrix(formulation)) {}

  std::vector<CornerSingularity> run() {
    // A walk that starts on the boundary visits all wedges of its corner. Those that are left after all such
    // walks lie inside the domain, where only a change of material makes a singularity.
    add_corners(Position::boundary);
    if (any_has(diffusion_.expressions(), uses::branch | uses::region))
      add_corners(Position::interior);
    return singularities_;
  }

private:
  enum class Position { boundary, interior };

  [[nodiscard]] Position position_of(int cell, mesh::LocalFace face) const {
    return coarse_mesh_.cells[cell].at_boundary(face) ? Position::boundary : Position::interior;
  }

  void add_corners(Position position) {
    const std::vector<mesh::LocalFace> faces = mesh::local_faces(dim_);
    for (int cell = 0; cell < count(coarse_mesh_.cells); ++cell)
      for (const mesh::LocalFace entry : faces)
        for (const mesh::LocalFace exit : faces) {
          const Wedge wedge{cell, entry, exit};
          if (entry.axis() != exit.axis() && position_of(cell, entry) == position &&
              !visited_.contains(wedge))
            add_corner(walk_from(wedge), position);
        }
  }

  void add_corner(const std::vector<Wedge>& wedges, Position position) {
    // Empirical. The exponents of elasticity and Stokes flow reach down to about this fraction of the
    // Laplacian's.
    constexpr double system_factor = 0.75;

    std::vector<Sector> sectors;
    for (const Wedge& wedge : wedges)
      sectors.push_back(sector_of(wedge));
    const std::optional<double> exponent =
        position == Position::boundary ? exponent_on_boundary(wedges, sectors) : exponent_inside(sectors);
    if (!exponent)
      return;
    const double factor = formulation_.form.solved_components() > 1 ? system_factor : 1;
    // The exponent 1 may be rounded down by one step.
    const bool parts_curl_from_laplacian =
        position == Position::boundary && *exponent < 1 - 1.5 * exponent_step &&
        leaves_former_curl_field_free(wedges.front(), wedges.front().entry) &&
        leaves_former_curl_field_free(wedges.back(), wedges.back().exit);
    singularities_.push_back(
        {corner_point(wedges[0]).x[0], *exponent * factor, wedges, parts_curl_from_laplacian});
  }

  /// Whether there is such a vector, and the conditions on this face do not give the whole of it.
  [[nodiscard]] bool leaves_former_curl_field_free(const Wedge& wedge, mesh::LocalFace face) const {
    const std::vector<int>& components = formulation_.form.former_curl_components;
    const Exprs& projector = conditions_on(wedge.coarse_cell, face).dirichlet_projector;
    if (components.empty() || projector.empty())
      return !components.empty();
    // The trace of a projector is its rank.
    Expr rank;
    for (const int c : components)
      rank = rank + projector[c * formulation_.components() + c];
    return problem::evaluate(Tape({rank}), corner_point(wedge, face))[0][0] < count(components) - 0.5;
  }

  /// The vertices of the wedge's corner. A vertex and its periodic copies count as one.
  [[nodiscard]] std::set<int> corner_vertices(const Wedge& wedge) const {
    std::set<int> vertices;
    for (int vertex = 0; vertex < 1 << dim_; ++vertex)
      if (wedge.entry.has_vertex(vertex) && wedge.exit.has_vertex(vertex))
        vertices.insert(coarse_mesh_.periodic_ids[coarse_mesh_.cells[wedge.coarse_cell].vertices[vertex]]);
    return vertices;
  }

  /// The wedge of the same corner beyond the exit face. Empty if that face lies on the boundary.
  [[nodiscard]] std::optional<Wedge> next_wedge(const Wedge& wedge) const {
    if (position_of(wedge.coarse_cell, wedge.exit) == Position::boundary)
      return std::nullopt;
    const mesh::CoarseCell& cell = coarse_mesh_.cells[wedge.coarse_cell];
    const int neighbour = cell.neighbours[wedge.exit.number];
    const mesh::LocalFace entry{cell.neighbour_faces[wedge.exit.number]};
    const std::set<int> corner = corner_vertices(wedge);
    const std::vector<mesh::LocalFace> faces = mesh::local_faces(dim_);
    const auto exit = std::ranges::find_if(faces, [&](mesh::LocalFace face) {
      return face.axis() != entry.axis() && corner_vertices({neighbour, entry, face}) == corner;
    });
    PINNCHECK_ASSERT(exit != faces.end(), "cell {} lacks a corner of a face that it has", neighbour);
    return Wedge{neighbour, entry, *exit};
  }

  /// The wedges up to the boundary, or once about the corner. They are marked as visited in both directions.
  std::vector<Wedge> walk_from(const Wedge& start) {
    std::vector<Wedge> wedges;
    std::optional<Wedge> wedge = start;
    while (wedge && !visited_.contains(*wedge)) {
      visited_.insert(*wedge);
      visited_.insert({wedge->coarse_cell, wedge->exit, wedge->entry});
      wedges.push_back(*wedge);
      wedge = next_wedge(*wedge);
    }
    return wedges;
  }

  /// The middle of the corner, as a point of the wedge's cell or, with its normal, of one of its two faces.
  [[nodiscard]] mesh::MappedPoints corner_point(const Wedge& wedge,
                                                std::optional<mesh::LocalFace> face = {}) const {
    Point unit_point = mesh::grid_point(tensor_grid(dim_, {0.5}), 0);
    unit_point[wedge.entry.axis()] = wedge.entry.coordinate();
    unit_point[wedge.exit.axis()] = wedge.exit.coordinate();
    return mesh::mapped_point(coarse_mesh_, {mesh::Subcell{wedge.coarse_cell}, face}, unit_point);
  }

  /// Let a and b be the outward normals of the two faces. The change of coordinates that makes A isotropic
  /// turns their inner product into a.Ab, and the area that they span into sqrt(a.Aa b.Ab - (a.Ab)^2). The
  /// conductivity is the ratio of the areas: the root of the determinant of A in the plane of a and b.
  [[nodiscard]] Sector sector_of(const Wedge& wedge) const {
    const Table matrix = problem::evaluate_limits(diffusion_, corner_point(wedge));
    const auto product = [&](const Point& u, const Point& v) {
      double sum = 0;
      for (int i = 0; i < dim_; ++i)
        for (int j = 0; j < dim_; ++j)
          sum += matrix[i * dim_ + j][0] * (u[i] * v[j] + v[i] * u[j]) / 2;
      return sum;
    };
    const Point a = corner_point(wedge, wedge.entry).normal[0];
    const Point b = corner_point(wedge, wedge.exit).normal[0];
    const double area = std::sqrt(product(a, a) * product(b, b) - product(a, b) * product(a, b));
    // Where A degenerates or has a pole, the plain angle is all that is known.
    if (!(area > 0 && std::isfinite(area)))
      return {.angle = std::acos(-dot(a, b))};
    return {.angle = std::atan2(area, -product(a, b)), .conductivity = area / length(cross(a, b))};
  }

  [[nodiscard]] const forms::BoundaryConditions& conditions_on(int cell, mesh::LocalFace face) const {
    return formulation_.boundary.condition_sets[formulation_.boundary.set_of(coarse_mesh_, {{cell}, face})];
  }

  /// Empty where the boundary is straight, and neither the material nor the condition changes.
  [[nodiscard]] std::optional<double> exponent_on_boundary(const std::vector<Wedge>& wedges,
                                                           const std::vector<Sector>& sectors) const {
    // In radians: how far the angle at a straight boundary may be from pi. The first allows for nodes with
    // few digits. Polynomials that follow a smooth curve meet at a small angle; the second is empirical.
    constexpr double straight_tolerance = 1e-6;
    constexpr double curved_tolerance = 0.05;

    const forms::BoundaryConditions& first = conditions_on(wedges.front().coarse_cell, wedges.front().entry);
    const forms::BoundaryConditions& last = conditions_on(wedges.back().coarse_cell, wedges.back().exit);
    double angle = 0;
    for (const Sector& sector : sectors)
      angle += sector.angle;
    const bool is_curved = coarse_mesh_.cells[wedges[0].coarse_cell].mapping.degree > 1;
    const bool is_straight =
        std::abs(angle - std::numbers::pi) < (is_curved ? curved_tolerance : straight_tolerance);
    if (is_straight && is_one_material(sectors) && first.measured == last.measured)
      return std::nullopt;
    if (formulation_.form.highest_order() == 4)
      return plate_exponent(angle, first, last);
    // Essential conditions on different components act as a change of kind.
    if (formulation_.form.solved_components() > 1 && first.dirichlet_projector != last.dirichlet_projector)
      return boundary_exponent(sectors, ConditionKind::essential, ConditionKind::natural);
    const auto kind_of = [](const forms::BoundaryConditions& conditions) {
      return conditions.dirichlet_values.empty() ? ConditionKind::natural : ConditionKind::essential;
    };
    return boundary_exponent(sectors, kind_of(first), kind_of(last));
  }

  /// Empty if the corner is no worse than a straight interface.
  static std::optional<double> exponent_inside(const std::vector<Sector>& sectors) {
    if (is_one_material(sectors))
      return std::nullopt;
    const double exponent = interior_exponent(sectors);
    return exponent < max_interior_exponent ? std::optional(exponent) : std::nullopt;
  }

  const forms::Formulation& formulation_;
  const mesh::CoarseMesh& coarse_mesh_;
  int dim_;
  Tape diffusion_;
  std::set<Wedge> visited_;
  std::vector<CornerSingularity> singularities_;
};

} // namespace

std::vector<CornerSingularity> find_corner_singularities(const forms::Formulation& formulation) {
  return CornerFinder(formulation).run();
}

std::vector<std::vector<int>> touching(const std::vector<CornerSingularity>& singularities,
                                       const std::vector<mesh::Subcell>& active_cells) {
  struct Corner {
    int singularity = 0;
    Wedge wedge;
  };
  std::map<int, std::vector<Corner>> corners_of_coarse_cell;
  for (int k = 0; k < count(singularities); ++k)
    for (const Wedge& wedge : singularities[k].wedges)
      corners_of_coarse_cell[wedge.coarse_cell].push_back({k, wedge});
  std::vector<std::vector<int>> touched(active_cells.size());
  for (int i = 0; i < count(active_cells); ++i) {
    const mesh::Subcell& cell = active_cells[i];
    for (const auto& [singularity, wedge] : corners_of_coarse_cell[cell.coarse_cell])
      if (mesh::is_in_coarse_face({cell, wedge.entry}) && mesh::is_in_coarse_face({cell, wedge.exit}))
        touched[i].push_back(singularity);
  }
  return touched;
}

} // namespace pinncheck::measure
