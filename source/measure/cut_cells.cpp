#include "measure/cut_cells.h"

#include "expression/calculus.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::measure {
namespace {

/// In unit coordinates: the distances from a face within which a jump may be found to stay. The first is
/// rounding. The last allows for nodes with six digits, and for polynomials that follow a curve. Beyond it, a
/// cell is cut.
constexpr std::array<double, 6> misfits{1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5};

/// One number for the coefficients of some terms, and one for their loads. Each jumps where one of those
/// does.
struct Data {
  Expr coefficients;
  Expr loads;
};

Data data_of(const Exprs& terms, int dim) {
  Data data;
  // Weights that are all unlike keep two jumps from cancelling.
  double weight = 1;
  const auto add = [&](Expr datum, Expr& sum) {
    weight = 1 + std::fmod(weight * std::sqrt(2.0), 1.0);
    if (datum.has(uses::branch))
      sum = sum + weight * datum;
  };
  for (const Expr term : terms) {
    add(is_affine(term) ? at_zero_fields(term) : problem::at_generic_state(term, dim), data.loads);
    for (const Symbol& symbol : symbols_of({term}, Symbol::Kind::field))
      add(problem::at_generic_state(derivative(term, Expr(symbol)), dim), data.coefficients);
  }
  return data;
}

bool tests_position(Expr datum) {
  return !symbols_of({datum}, Symbol::Kind::inside).empty() ||
         !symbols_of({datum}, Symbol::Kind::on_boundary).empty();
}

/// The lowest and the highest value that were seen, and where.
struct Range {
  std::array<double, 2> values{HUGE_VAL, -HUGE_VAL};
  std::array<Point, 2> at = {};

  void add(double value, const Point& x) {
    if (value < values[0])
      std::tie(values[0], at[0]) = std::pair{value, x};
    if (value > values[1])
      std::tie(values[1], at[1]) = std::pair{value, x};
  }
  [[nodiscard]] bool varies() const { return values[0] < values[1]; }
  [[nodiscard]] double excess(const Interval& other) const {
    return std::max(other.upper - values[1], values[0] - other.lower);
  }
};

/// A datum on one patch, with its smooth parts frozen at the centre. What is left is a step function of the
/// point that decides its comparisons.
class FrozenDatum {
public:
  FrozenDatum(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& patch)
      : coarse_mesh_(coarse_mesh), tape_(tape), patch_(patch),
        centre_(mesh::mapped_quadrature(coarse_mesh, patch, gauss(1))) {}

  /// On a grid that keeps `margin` from the faces of the patch. A negative margin looks into the neighbours.
  [[nodiscard]] Range range(double margin) const {
    Quadrature rule = uniform(coarse_mesh_.dim() == 3 ? 5 : 9);
    rule.nodes.front() = std::clamp(margin / patch_.cell.size, -0.1, 0.1);
    rule.nodes.back() = 1 - rule.nodes.front();
    const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, patch_, rule);
    const Table values = decided_at(at.x);
    Range result;
    for (int q = 0; q < at.size(); ++q)
      if (!is_beyond_boundary(mesh::grid_point(at.grid, q)))
        result.add(values[0][q], at.x[q]);
    return result;
  }

  /// As `range`, but only the faces of the cell get a margin, and one that is thin beside the leaf.
  /// Refinement may bring the face of a leaf near a jump by chance, and the sliver between them may then be
  /// much of a thin film.
  [[nodiscard]] Range range_within_cell(double misfit) const {
    constexpr double thickest_sliver = 0.01;
    const double margin = std::min(misfit, thickest_sliver * patch_.cell.size);
    // In unit coordinates: what rounding leaves of a jump that lies on a face of the leaf.
    constexpr double on_face = 1e-13;
    Range result = range(margin);
    if (patch_.cell.size == 1)
      return result;
    const Point& centre = centre_.x[0];
    const double rounding = on_face * (1 + length(centre) * patch_.cell.size / centre_.longest_edge);
    const double near = std::min(rounding / patch_.cell.size, 0.1);
    const mesh::MappedPoints at =
        mesh::mapped_quadrature(coarse_mesh_, patch_, {{near, 0.5, 1 - near}, {0, 1, 0}});
    const Table values = decided_at(at.x);
    for (int q = 0; q < at.size(); ++q)
      if (!is_near_face(mesh::grid_point(at.grid, q), margin))
        result.add(values[0][q], at.x[q]);
    return result;
  }

  /// Whether the datum surely has one value on the patch.
  [[nodiscard]] bool is_uniform() const {
    const double value = decided_at(centre_.x)[0][0];
    return coarse_mesh_.cells[patch_.cell.coarse_cell].mapping.degree == 1 &&
           !may_leave(patch_, {{value, value}});
  }

  /// A point with a value beyond `known`. The search goes depth first into parts whose enclosure reaches
  /// there.
  [[nodiscard]] std::optional<std::pair<double, Point>> find_beyond(const Range& known) const {
    constexpr int most_parts = 300;
    constexpr double smallest_part = 1e-12;
    mesh::CellsOrFaces open{patch_};
    for (int visited = 0; visited < most_parts && !open.empty(); ++visited) {
      const mesh::CellOrFace part = open.back();
      open.pop_back();
      if (part.cell.size < smallest_part || !may_leave(part, known))
        continue;
      const mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh_, part, gauss(3));
      const Table values = decided_at(at.x);
      for (int q = 0; q < at.size(); ++q)
        if (known.excess(values[0][q]) > 0)
          return std::pair{values[0][q], at.x[q]};
      append(open, mesh::children(part, coarse_mesh_.dim()));
    }
    return std::nullopt;
  }

private:
  template <class Number, class Coordinate>
  [[nodiscard]] BasicTable<Number> run(int points, const Coordinate& tested) const {
    return tape_.run<Number>(points, [&](const Symbol& symbol, Number* row) {
      for (int q = 0; q < points; ++q)
        if (symbol.kind == Symbol::Kind::inside || symbol.kind == Symbol::Kind::on_boundary)
          row[q] = tested(q, symbol.index);
        else if (symbol.kind == Symbol::Kind::region)
          row[q] = contains(*centre_.regions, symbol.index) ? 1.0 : 0.0;
        else
          row[q] = (symbol.kind == Symbol::Kind::normal ? centre_.normal : centre_.x)[0][symbol.index];
    });
  }

  [[nodiscard]] Table decided_at(const std::vector<Point>& points) const {
    return run<double>(count(points), [&](int q, int axis) { return points[q][axis]; });
  }

  [[nodiscard]] bool may_leave(const mesh::CellOrFace& part, const Range& known) const {
    // The enclosure of a single value is this wide, from rounding outward.
    constexpr double rounding = 1e-12;
    const problem::IntervalPoint box = problem::bounding_box(
        mesh::mapped_quadrature(coarse_mesh_, part,
                                uniform(coarse_mesh_.cells[part.cell.coarse_cell].mapping.degree > 1 ? 5 : 2))
            .x);
    const Interval values = run<Interval>(1, [&](int, int axis) { return box[axis]; })[0][0];
    return !(known.excess(values) <=
             rounding * std::max(std::abs(known.values[0]), std::abs(known.values[1])));
  }

  [[nodiscard]] bool is_near_face(const Point& unit, double margin) const {
    for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
      if ((!patch_.is_normal_to(axis)) && std::min(unit[axis], 1 - unit[axis]) < margin)
        return true;
    return false;
  }

  [[nodiscard]] bool is_beyond_boundary(const Point& unit) const {
    const mesh::CoarseCell& box = coarse_mesh_.cells[patch_.cell.coarse_cell];
    for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
      if ((unit[axis] < 0 && box.neighbours[2 * axis] < 0) ||
          (unit[axis] > 1 && box.neighbours[2 * axis + 1] < 0))
        return true;
    return false;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const Tape& tape_;
  mesh::CellOrFace patch_;
  mesh::MappedPoints centre_;
};

/// What one datum does on one patch.
struct Finding {
  /// Over the patch but for slivers along its faces. It varies if the patch is cut.
  Range range = {};
  bool hides_film = false;
  /// In unit coordinates: the thickness of those slivers.
  double misfit = 0;
};

Finding examine(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& patch) {
  if (!tests_position(tape.expressions()[0]))
    return {};
  const FrozenDatum datum(coarse_mesh, tape, patch);
  if (datum.is_uniform())
    return {};
  Finding finding;
  for (const double misfit : misfits) {
    finding.range = datum.range_within_cell(misfit);
    if (!finding.range.varies()) {
      finding.misfit = misfit == misfits.front() ? 0 : misfit;
      break;
    }
  }
  // A sliver of a neighbour's material only moves the interface. A film of another can block the flux.
  Range known = datum.range(-2 * misfits.back());
  for (int end = 0; end < 2; ++end)
    known.add(finding.range.values[end], finding.range.at[end]);
  if (const auto film = datum.find_beyond(known)) {
    finding.range = datum.range(misfits.back());
    finding.range.add(film->first, film->second);
    finding.hides_film = true;
  }
  return finding;
}

/// Whether the data are finite all over a patch, if its comparisons are decided at `x`.
bool extends_over(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& patch,
                  const Point& x) {
  mesh::MappedPoints at = mesh::mapped_quadrature(coarse_mesh, patch, uniform(5));
  at.inside.assign(at.size(), x);
  const Table values = problem::evaluate(tape, at);
  return std::all_of(values[0], values[0] + at.size(), [](double value) { return std::isfinite(value); });
}

void add_cuts(const mesh::CoarseMesh& coarse_mesh, const Exprs& terms, const mesh::CellsOrFaces& patches,
              Cuts& cuts) {
  const Data data = data_of(terms, coarse_mesh.dim());
  if (!tests_position(data.coefficients) && !tests_position(data.loads))
    return;
  const std::array<Tape, 2> tapes{Tape({data.coefficients}), Tape({data.loads})};
  std::vector<std::array<Finding, 2>> findings(patches.size());
  parallel::for_each(count(patches), [&](int i) {
    findings[i] = {examine(coarse_mesh, tapes[0], patches[i]), examine(coarse_mesh, tapes[1], patches[i])};
  });
  const double size = mesh::diameter(coarse_mesh.input);
  for (int i = 0; i < count(patches); ++i) {
    const auto& [coefficients, loads] = findings[i];
    const double misfit = std::max(coefficients.misfit, loads.misfit);
    cuts.misfit =
        std::max(cuts.misfit,
                 misfit * mesh::longest_edge(coarse_mesh, mesh::Subcell{patches[i].cell.coarse_cell}) / size);
    const int leading = coefficients.range.varies() ? 0 : 1;
    const Finding& finding = findings[i][leading];
    if (!finding.range.varies())
      continue;
    CutCell cut{patches[i], finding.range.at, leading == 1 && !loads.hides_film};
    // A branch such as sqrt(1 - x^2) ends at the jump, and cannot fill the cell.
    for (int end = 0; end < 2; ++end)
      if (!extends_over(coarse_mesh, tapes[leading], cut.on, cut.materials[end]))
        cut.materials[end] = cut.materials[1 - end];
    cuts.cells.push_back(cut);
  }
}

} // namespace

Cuts find_cuts(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells) {
  Cuts cuts;
  Exprs terms = formulation.form.all_fluxes();
  append(terms, formulation.form.source);
  add_cuts(formulation.coarse_mesh(), terms, active_cells, cuts);
  if (formulation.dim() == 1)
    return cuts;
  std::vector<std::vector<mesh::Subface>> sides(formulation.boundary.condition_sets.size());
  for (const mesh::Subcell& leaf : active_cells)
    for (const mesh::Subface& side : mesh::boundary_faces(formulation.coarse_mesh(), leaf))
      sides[formulation.boundary.set_of(formulation.coarse_mesh(), side)].push_back(side);
  for (int rule = 0; rule < count(sides); ++rule)
    add_cuts(formulation.coarse_mesh(), formulation.boundary.condition_sets[rule].flux, sides[rule], cuts);
  return cuts;
}

forms::Formulation with_cuts_filled(forms::Formulation formulation, const Cuts& cuts, int end) {
  for (const CutCell& cut : cuts.cells)
    formulation.problem.coarse_mesh
        .deciding_points[{cut.on.cell.coarse_cell, cut.on.cell.size, cut.on.cell.lower, cut.on.face}] =
        cut.materials.at(end);
  return formulation;
}

} // namespace pinncheck::measure
