#include "measure/hidden_features.h"

#include "expression/calculus.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <queue>

namespace pinncheck::measure {
namespace {

constexpr int most_halvings = 40;

/// The data in `terms`: their value where the fields vanish, and their coefficients.
Exprs data_in(const Exprs& terms, int dim) {
  Exprs data;
  const auto add = [&](Expr datum) {
    if (datum.has(uses::position) && !contains(data, datum))
      data.push_back(datum);
  };
  for (const Expr term : terms) {
    add(is_affine(term) ? at_zero_fields(term) : problem::at_generic_state(term, dim));
    for (const Symbol& symbol : symbols_of({term}, Symbol::Kind::field))
      add(problem::at_generic_state(derivative(term, Expr(symbol)), dim));
  }
  return data;
}

Interval sampled_range(const Tape& tape, const mesh::MappedPoints& at) {
  const Table values = problem::evaluate(tape, at);
  const auto [least, most] = std::minmax_element(values[0], values[0] + at.size());
  return {*least, *most};
}

/// The range of a datum over the box round a grid on `part`.
Interval enclosed_range(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& part) {
  const mesh::CoarseCell& box = coarse_mesh.cells[part.cell.coarse_cell];
  const Quadrature& rule = uniform(box.mapping.degree > 1 ? 3 : 2);
  if (part.is_face() || box.mapping.degree == 1) {
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, part, rule);
    const problem::IntervalPoint normal =
        at.normal.empty() ? problem::IntervalPoint{} : problem::bounding_box(at.normal);
    return problem::enclose(tape, problem::bounding_box(at.x), normal, *at.regions)[0];
  }
  // A whole sample has the map's derivatives too, which take nine tenths of its time.
  const Jets positions = evaluate(box.mapping, mesh::grid_on(part, coarse_mesh.dim(), rule.nodes), 0);
  problem::IntervalPoint x{};
  for (int axis = 0; axis < coarse_mesh.dim(); ++axis) {
    const auto [least, most] =
        std::minmax_element(positions.row(axis), positions.row(axis) + positions.points());
    x[axis] = {*least, *most};
  }
  return problem::enclose(tape, x, {}, coarse_mesh.input.cells[box.input_cell].groups)[0];
}

/// Follows the parts of `patch` whose enclosure leaves `allowed` most, to a point that does.
bool escapes(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& patch,
             const Interval& allowed) {
  const auto excess = [&](const Interval& range) {
    return std::max(range.upper - allowed.upper, allowed.lower - range.lower);
  };
  std::priority_queue<std::pair<double, mesh::CellOrFace>> open;
  const auto consider = [&](const mesh::CellOrFace& part) {
    if (const double beyond = excess(enclosed_range(coarse_mesh, tape, part)); beyond > 0)
      open.emplace(beyond, part);
  };
  consider(patch);
  for (int halving = 0; halving < most_halvings && !open.empty(); ++halving) {
    const mesh::CellOrFace part = open.top().second;
    open.pop();
    if (excess(sampled_range(tape, mesh::mapped_quadrature(coarse_mesh, part, gauss(2)))) > 0)
      return true;
    for (const mesh::CellOrFace& child : mesh::children(part, coarse_mesh.dim()))
      consider(child);
  }
  return false;
}

/// `patches` are (leaf, the leaf or a side of it).
void search(const mesh::CoarseMesh& coarse_mesh, Expr datum,
            const std::vector<std::pair<int, mesh::CellOrFace>>& patches, const std::vector<bool>& skip,
            std::vector<bool>& found) {
  const Tape tape({datum});
  std::vector<Interval> ranges(patches.size());
  parallel::for_each_together(count(patches), [&](int i) {
    ranges[i] = sampled_range(tape, mesh::mapped_quadrature(coarse_mesh, patches[i].second, gauss(4)));
  });
  double scale = 0;
  for (const Interval& range : ranges)
    scale = range.is_finite() ? std::max(scale, range.magnitude()) : scale;
  scale = parallel::max(scale);
  std::vector<char> escaped(patches.size());
  parallel::for_each_together(count(patches), [&](int i) {
    const double margin = ranges[i].upper - ranges[i].lower + 0.02 * scale;
    escaped[i] = static_cast<char>(
        !skip[patches[i].first] && ranges[i].is_finite() &&
        escapes(coarse_mesh, tape, patches[i].second, ranges[i] + Interval(-margin, margin)));
  });
  for (int i = 0; i < count(patches); ++i)
    found[patches[i].first] = found[patches[i].first] || escaped[i] != 0;
}

} // namespace

std::vector<bool> hides_features(const forms::Formulation& formulation,
                                 const std::vector<mesh::Subcell>& active_cells,
                                 const std::vector<bool>& skip) {
  std::vector<std::pair<int, mesh::CellOrFace>> cubes;
  std::vector<std::vector<std::pair<int, mesh::CellOrFace>>> sides(
      formulation.boundary.condition_sets.size());
  for (int leaf = 0; leaf < count(active_cells); ++leaf) {
    cubes.emplace_back(leaf, active_cells[leaf]);
    for (const mesh::Subface& side : mesh::boundary_faces(formulation.coarse_mesh(), active_cells[leaf]))
      sides[formulation.boundary.set_of(formulation.coarse_mesh(), side)].emplace_back(leaf, side);
  }
  std::vector<bool> found(active_cells.size());
  Exprs terms = formulation.form.all_fluxes();
  append(terms, formulation.form.source);
  for (const Expr datum : data_in(terms, formulation.dim()))
    search(formulation.coarse_mesh(), datum, cubes, skip, found);
  for (int rule = 0; rule < count(sides) && formulation.dim() > 1; ++rule)
    for (const auto& condition : formulation.boundary.condition_sets[rule].measured)
      for (const Expr datum : data_in(condition.second, formulation.dim()))
        search(formulation.coarse_mesh(), datum, sides[rule], skip, found);
  return found;
}

} // namespace pinncheck::measure
