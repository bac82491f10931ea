#include "measure/hidden_features.h"

#include "measure/problem_data.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <queue>

namespace pinncheck::measure {
namespace {

/// An active cell or one of its faces, with the index of that cell.
struct SearchArea {
  int active_cell = 0;
  mesh::CellOrFace on;
};

/// The loads and coefficients of `terms` that depend on position, each once. Each is called a datum.
Exprs varying_data(const Exprs& terms) {
  Exprs data;
  for_each_datum(terms, [&](Expr datum, DatumKind) {
    if (datum.has(uses::position) && !contains(data, datum))
      data.push_back(datum);
  });
  return data;
}

Interval range_of(const double* values, int n_values) {
  const auto [min, max] = std::minmax_element(values, values + n_values);
  return {*min, *max};
}

Interval range_at_gauss_points(const mesh::CoarseMesh& coarse_mesh, const Tape& datum,
                               const mesh::CellOrFace& on, int n_gauss_points) {
  const Table values =
      problem::evaluate(datum, mesh::mapped_quadrature(coarse_mesh, on, gauss(n_gauss_points)));
  return range_of(values[0], values.points());
}

/// The enclosure of a datum over the bounding box of the vertices of `on`, with its midpoints if it is
/// curved. That may miss a little of a curved cell, but it only guides the search.
Interval enclosed_range(const mesh::CoarseMesh& coarse_mesh, const Tape& datum, const mesh::CellOrFace& on) {
  const mesh::CoarseCell& cell = coarse_mesh.cells[on.cell.coarse_cell];
  const Quadrature& grid = uniform(cell.mapping.degree > 1 ? 3 : 2);
  if (on.is_face() || cell.mapping.degree == 1) {
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, on, grid);
    const problem::IntervalPoint normal =
        points.normal.empty() ? problem::IntervalPoint{} : problem::bounding_box(points.normal);
    return problem::enclose(datum, problem::bounding_box(points.x), normal, *points.regions)[0];
  }
  // Mapped points hold the mapping's derivatives too, which take nine tenths of their time on a curved cell.
  const Jets positions = evaluate(cell.mapping, mesh::grid_on(on, coarse_mesh.dim(), grid.nodes), 0);
  problem::IntervalPoint x{};
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
    x[axis] = range_of(positions.row(axis), positions.points());
  return problem::enclose(datum, x, {}, coarse_mesh.input.cells[cell.input_cell].groups)[0];
}

/// Whether a point is found at which the datum lies outside `expected`. The search halves first the part
/// whose enclosure reaches farthest outside it. An enclosure alone proves nothing, as it may be too wide.
bool leaves_range(const mesh::CoarseMesh& coarse_mesh, const Tape& datum, const mesh::CellOrFace& on,
                  const Interval& expected) {
  // In all. Enough to follow one feature down to 1e-12 of the cell, below which rounding blurs it.
  constexpr int max_halvings = 40;

  const auto excess = [&](const Interval& range) {
    return std::max(range.upper - expected.upper, expected.lower - range.lower);
  };
  std::priority_queue<std::pair<double, mesh::CellOrFace>> parts_by_excess;
  const auto enqueue = [&](const mesh::CellOrFace& part) {
    const double enclosed_excess = excess(enclosed_range(coarse_mesh, datum, part));
    if (enclosed_excess > 0)
      parts_by_excess.emplace(enclosed_excess, part);
  };
  enqueue(on);
  for (int halving = 0; halving < max_halvings; ++halving) {
    if (parts_by_excess.empty())
      return false;
    const mesh::CellOrFace part = parts_by_excess.top().second;
    parts_by_excess.pop();
    if (excess(range_at_gauss_points(coarse_mesh, datum, part, 2)) > 0)
      return true;
    std::ranges::for_each(mesh::children(part, coarse_mesh.dim()), enqueue);
  }
  return false;
}

/// Whether a pole counts as a feature. That of a single term may cancel, or lie in a branch that is not
/// taken.
enum class Poles { count, ignore };

/// `scale` is the size of the datum elsewhere.
bool has_pole(const mesh::CoarseMesh& coarse_mesh, const Tape& datum, const mesh::CellOrFace& on,
              double scale) {
  // Relative. With pi rounded, 1 / sin(x) has a finite value at its pole, but one far above this.
  constexpr double pole_height = 1e10;
  if (!enclosed_range(coarse_mesh, datum, on).is_finite())
    return true;
  const Table at_vertices = problem::evaluate(datum, mesh::mapped_quadrature(coarse_mesh, on, uniform(2)));
  return range_of(at_vertices[0], at_vertices.points()).magnitude() > pole_height * scale;
}

/// Collective. Marks the active cells of the areas on which `datum` has a hidden feature: a value that lies
/// farther outside its range at the Gauss points than that range is wide.
void mark_features(const mesh::CoarseMesh& coarse_mesh, Expr datum, Poles poles,
                   const std::vector<SearchArea>& areas, const std::vector<bool>& skip,
                   std::vector<bool>& marked) {
  // Along each axis: about as many as assembly uses at a low degree. One rule may hit a narrow peak by
  // chance, which the others then miss. So the narrower of the ranges of two rules counts.
  constexpr int n_gauss_points = 4;
  // Relative to the datum's largest size in the domain. Without this margin, the far tail of a Gaussian would
  // count as a feature. Empirical: a larger one overlooks weak sources.
  constexpr double negligible_height = 0.02;

  const Tape tape({datum});
  std::vector<Interval> ranges(areas.size());
  parallel::for_each_together(count(areas), [&](int i) {
    ranges[i] = range_at_gauss_points(coarse_mesh, tape, areas[i].on, n_gauss_points);
    if (skip[areas[i].active_cell] || ranges[i].lower == ranges[i].upper)
      return;
    const Interval other = range_at_gauss_points(coarse_mesh, tape, areas[i].on, n_gauss_points + 1);
    if (other.upper - other.lower < ranges[i].upper - ranges[i].lower)
      ranges[i] = other;
  });
  double scale = 0;
  for (const Interval& range : ranges)
    if (range.is_finite())
      scale = std::max(scale, range.magnitude());
  scale = parallel::max(scale);
  // Threads cannot write to the bits of one std::vector<bool>.
  std::vector<char> has_feature(areas.size());
  parallel::for_each_together(count(areas), [&](int i) {
    if (skip[areas[i].active_cell] || !ranges[i].is_finite())
      return;
    if (poles == Poles::ignore && has_pole(coarse_mesh, tape, areas[i].on, scale))
      return;
    const double margin = ranges[i].upper - ranges[i].lower + negligible_height * scale;
    if (leaves_range(coarse_mesh, tape, areas[i].on, ranges[i] + Interval(-margin, margin)))
      has_feature[i] = 1;
  });
  for (int i = 0; i < count(areas); ++i)
    if (has_feature[i] != 0)
      marked[areas[i].active_cell] = true;
}

} // namespace

bool makes_bumps(const Expr& node) {
  return contains(std::array{Op::exp, Op::tanh, Op::cosh, Op::atan, Op::erf, Op::divide, Op::given},
                  node.op());
}

Exprs with_narrow_terms(Expr datum) {
  // A long series would take longer to search than to solve for.
  constexpr int max_terms = 100;
  const auto is_sum = [](Expr node) { return node.op() == Op::add || node.op() == Op::subtract; };
  const auto may_hide = [](Expr term) {
    return term.has(uses::position | uses::time) && !term.has(uses::branch) &&
           std::ranges::any_of(nodes_of({term}), makes_bumps);
  };
  Exprs terms{datum};
  for (const Expr& node : nodes_of({datum}))
    if (is_sum(node))
      for (const Expr& term : node.arguments())
        if (!is_sum(term) && may_hide(term) && !contains(terms, term))
          terms.push_back(term);
  return count(terms) <= 1 + max_terms ? terms : Exprs{datum};
}

void resolve_bumps(const mesh::CoarseMesh& coarse_mesh, Expr expression, std::vector<Piece>& pieces) {
  // Down to 2^-16 of a piece, as for the data of the equations. Data with more bumps are rough all over.
  constexpr int max_levels = 16;
  constexpr int max_halved_pieces = 2000;
  Exprs terms;
  for (const Expr& datum : varying_data({expression}))
    for (const Expr& term : with_narrow_terms(datum))
      if (!term.has(uses::time | uses::parameter) && std::ranges::any_of(nodes_of({term}), makes_bumps))
        terms.push_back(term);
  std::vector<bool> was_searched(pieces.size());
  double n_halved = 0;
  for (int level = 0; level < max_levels && n_halved < max_halved_pieces; ++level) {
    std::vector<SearchArea> areas;
    for (const Piece& piece : pieces)
      areas.push_back({count(areas), piece.on});
    std::vector<bool> marked(pieces.size());
    for (const Expr& term : terms)
      mark_features(coarse_mesh, term, Poles::ignore, areas, was_searched, marked);
    const double n_marked =
        parallel::sum(static_cast<double>(std::count(marked.begin(), marked.end(), true)));
    if (n_marked == 0)
      return;
    n_halved += n_marked;
    std::vector<Piece> next;
    was_searched.clear();
    for (int i = 0; i < count(pieces); ++i)
      for (const mesh::CellOrFace& part :
           marked[i] ? mesh::children(pieces[i].on, coarse_mesh.dim()) : std::vector{pieces[i].on}) {
        next.push_back({part, pieces[i].origin, pieces[i].point_fraction});
        was_searched.push_back(!marked[i]);
      }
    pieces = std::move(next);
  }
}

std::vector<bool> hides_features(const forms::Formulation& formulation,
                                 const std::vector<mesh::Subcell>& active_cells,
                                 const std::vector<bool>& skip, std::optional<double> time) {
  PINNCHECK_ASSERT(skip.size() == active_cells.size(), "{} flags for {} cells", skip.size(),
                   active_cells.size());
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const forms::Boundary& boundary = formulation.boundary;
  std::vector<SearchArea> cells;
  std::vector<std::vector<SearchArea>> faces_of_set(boundary.condition_sets.size());
  for (int i = 0; i < count(active_cells); ++i) {
    cells.push_back({i, active_cells[i]});
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, active_cells[i]))
      faces_of_set[boundary.set_of(coarse_mesh, face)].push_back({i, face});
  }
  // On an axis the coefficients have poles, and the solution is smooth.
  const bool expects_poles = !formulation.form.axes.empty() || !formulation.side_conditions.empty();
  std::vector<bool> marked(active_cells.size());
  const auto search = [&](const Exprs& expressions, const std::vector<SearchArea>& areas) {
    for (const Expr& datum : varying_data(time ? problem::at_time(expressions, *time) : expressions))
      for (const Expr& term : with_narrow_terms(datum))
        mark_features(coarse_mesh, term, term == datum && !expects_poles ? Poles::count : Poles::ignore,
                      areas, skip, marked);
  };
  if (const std::optional<problem::Evolution>& evolution = formulation.problem.evolution;
      evolution && time == evolution->span.start)
    search(evolution->initial_residuals(), cells);
  search(equation_terms(formulation.form), cells);
  // A face in 1D is a point, which hides nothing.
  if (formulation.dim() == 1)
    return marked;
  for (int set = 0; set < count(faces_of_set); ++set)
    for (const auto& [condition, residual] : boundary.condition_sets[set].measured)
      search(residual, faces_of_set[set]);
  return marked;
}

} // namespace pinncheck::measure
