#include "measure/cut_cells.h"

#include "measure/problem_data.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/assertions.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::measure {
namespace {

/// In unit coordinates: the distances from a face within which a jump may be found to stay. The first is
/// rounding. The last allows for nodes with six digits, and for polynomials that follow a curve. A jump
/// beyond it cuts the cell.
constexpr std::array<double, 6> jump_offsets{1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5};

/// One expression for all coefficients of some terms, and one for their loads. Each is a weighted sum, and so
/// jumps where one of its summands does.
struct CombinedData {
  Expr coefficients;
  Expr loads;
};

CombinedData combine_data(const Exprs& terms) {
  CombinedData data;
  double weight = 1;
  for_each_datum(terms, [&](Expr datum, DatumKind kind) {
    // Weights in [1, 2) with no simple ratios keep two jumps from cancelling.
    weight = 1 + std::fmod(weight * std::sqrt(2.0), 1.0);
    Expr& sum = kind == DatumKind::load ? data.loads : data.coefficients;
    if (datum.has(uses::branch))
      sum = sum + weight * datum;
  });
  return data;
}

/// Whether `datum` has a comparison that depends on position. Within comparisons, the coordinates are symbols
/// of these two kinds.
bool compares_position(Expr datum) {
  return !symbols_of({datum}, Symbol::Kind::inside).empty() ||
         !symbols_of({datum}, Symbol::Kind::on_boundary).empty();
}

struct PointValue {
  double value = 0;
  Point at = {};
};

/// The lowest and the highest value that were seen.
struct Range {
  PointValue min = {HUGE_VAL};
  PointValue max = {-HUGE_VAL};

  void add(const PointValue& seen) {
    if (seen.value < min.value)
      min = seen;
    if (seen.value > max.value)
      max = seen;
  }
  [[nodiscard]] bool varies() const { return min.value < max.value; }
  /// How far `values` reach beyond the range. It is not positive if they lie within it.
  [[nodiscard]] double excess(const Interval& values) const {
    return std::max(values.upper - max.value, min.value - values.lower);
  }
};

/// A datum on one cell or face, with its smooth parts frozen at the centre. Only its comparisons still see
/// the position. So it is a step function, and any two different values show a jump.
class FrozenDatum {
public:
  FrozenDatum(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& on)
      : coarse_mesh_(coarse_mesh), coarse_cell_(coarse_mesh.cells[on.cell.coarse_cell]), tape_(tape), on_(on),
        centre_(mesh::mapped_quadrature(coarse_mesh, on, gauss(1))) {}

  /// On a grid that keeps `margin`, in unit coordinates, from the faces. With a negative margin it reaches
  /// into the neighbours, but not out of the domain.
  [[nodiscard]] Range range(double margin) const {
    // 81 points in 2D and 125 in 3D. What lies between them is left to `find_value_beyond`.
    Quadrature grid = uniform(coarse_mesh_.dim() == 3 ? 5 : 9);
    grid.nodes.front() = std::clamp(margin / on_.cell.size, -max_inset, max_inset);
    grid.nodes.back() = 1 - grid.nodes.front();
    Range result;
    add_values(grid, result, [&](const Point& unit_point) { return is_beyond_boundary(unit_point); });
    return result;
  }

  /// As `range`, but only the faces of the coarse cell get a margin. Refinement may bring another face near a
  /// jump by chance, and the sliver between the two may then be much of a film.
  [[nodiscard]] Range range_without_slivers(double jump_offset) const {
    // Relative to the active cell. A thicker sliver counts as a cut, however small the cell is. Empirical.
    constexpr double max_sliver = 0.01;
    // Relative to the cell and to the coordinates: some hundred roundings, by which a jump that lies on a
    // face may seem to miss it.
    constexpr double relative_rounding = 1e-13;

    const double margin = std::min(jump_offset, max_sliver * on_.cell.size);
    Range result = range(margin);
    if (on_.cell.size == 1)
      return result;
    const double rounding =
        relative_rounding * (1 + length(centre_.x[0]) * on_.cell.size / centre_.longest_edge);
    const double inset = std::min(rounding / on_.cell.size, max_inset);
    const Quadrature grid{.nodes = {inset, 0.5, 1 - inset}, .weights = {0, 1, 0}};
    add_values(grid, result,
               [&](const Point& unit_point) { return is_near_coarse_face(unit_point, margin); });
    return result;
  }

  /// Whether interval arithmetic shows that there is one value only. It cannot on a curved cell.
  [[nodiscard]] bool is_surely_constant() const {
    const PointValue at_centre{values_at(centre_.x)[0][0]};
    return coarse_cell_.mapping.degree == 1 && !may_exceed({at_centre, at_centre}, on_);
  }

  /// A value outside `known`. The search goes depth first into the parts whose enclosure reaches there.
  [[nodiscard]] std::optional<PointValue> find_value_beyond(const Range& known) const {
    // In unit coordinates, and 40 halvings deep. Rounding blurs anything much thinner.
    constexpr double min_part_size = 1e-12;
    // Along an ordinary jump the enclosures need never become sharp, so the search needs a limit. This one
    // lets it reach the smallest size with seven visits at each depth.
    constexpr int max_visits = 300;

    mesh::CellsOrFaces stack{on_};
    for (int visit = 0; visit < max_visits; ++visit) {
      if (stack.empty())
        break;
      const mesh::CellOrFace part = stack.back();
      stack.pop_back();
      if (part.cell.size < min_part_size || !may_exceed(known, part))
        continue;
      const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh_, part, gauss(3));
      const Table values = values_at(points.x);
      for (int q = 0; q < points.size(); ++q)
        if (known.excess(values[0][q]) > 0)
          return PointValue{values[0][q], points.x[q]};
      append(stack, mesh::children(part, coarse_mesh_.dim()));
    }
    return std::nullopt;
  }

private:
  /// Relative to the active cell. The outer points of a grid move by less than its spacing of 1/8.
  static constexpr double max_inset = 0.1;

  /// `compared(q, axis)` is the coordinate of point q that the comparisons see.
  template <class Number, class Coordinate>
  [[nodiscard]] BasicTable<Number> run_tape(int n_points, const Coordinate& compared) const {
    return tape_.run<Number>(n_points, [&](const Symbol& symbol, Number* row) {
      PINNCHECK_ASSERT(symbol.kind != Symbol::Kind::time && symbol.kind != Symbol::Kind::parameter,
                       "cuts are sought in data that depend on position alone");
      for (int q = 0; q < n_points; ++q)
        if (symbol.kind == Symbol::Kind::inside || symbol.kind == Symbol::Kind::on_boundary)
          row[q] = compared(q, symbol.index);
        else if (symbol.kind == Symbol::Kind::region)
          row[q] = contains(*centre_.regions, symbol.index) ? 1.0 : 0.0;
        else if (symbol.kind == Symbol::Kind::normal)
          row[q] = centre_.normal[0][symbol.index];
        else
          row[q] = centre_.x[0][symbol.index];
    });
  }

  [[nodiscard]] Table values_at(const std::vector<Point>& points) const {
    return run_tape<double>(count(points), [&](int q, int axis) { return points[q][axis]; });
  }

  template <class Predicate>
  void add_values(const Quadrature& grid, Range& result, const Predicate& is_left_out) const {
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh_, on_, grid);
    const Table values = values_at(points.x);
    for (int q = 0; q < points.size(); ++q)
      if (!is_left_out(mesh::grid_point(points.grid, q)))
        result.add({values[0][q], points.x[q]});
  }

  /// Whether the enclosure over the bounding box of `part` reaches beyond `known`.
  [[nodiscard]] bool may_exceed(const Range& known, const mesh::CellOrFace& part) const {
    // Relative. Outward rounding can make the enclosure of a single value this wide.
    constexpr double rounding = 1e-12;
    // A straight cell lies within the bounding box of its vertices, and a curved one nearly within that of a
    // grid.
    const Quadrature& grid = uniform(coarse_cell_.mapping.degree > 1 ? 5 : 2);
    const problem::IntervalPoint x =
        problem::bounding_box(mesh::mapped_quadrature(coarse_mesh_, part, grid).x);
    const Interval values = run_tape<Interval>(1, [&](int, int axis) { return x[axis]; })[0][0];
    return !(known.excess(values) <=
             rounding * std::max(std::abs(known.min.value), std::abs(known.max.value)));
  }

  [[nodiscard]] bool is_near_coarse_face(const Point& unit_point, double margin) const {
    for (int axis = 0; axis < coarse_mesh_.dim(); ++axis)
      if (!on_.is_normal_to(axis) && std::min(unit_point[axis], 1 - unit_point[axis]) < margin)
        return true;
    return false;
  }

  [[nodiscard]] bool is_beyond_boundary(const Point& unit_point) const {
    for (int number = 0; number < 2 * coarse_mesh_.dim(); ++number) {
      const mesh::LocalFace face{number};
      const bool is_beyond = face.outward_sign() * (unit_point[face.axis()] - face.coordinate()) > 0;
      if (is_beyond && coarse_cell_.at_boundary(face))
        return true;
    }
    return false;
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const mesh::CoarseCell& coarse_cell_;
  const Tape& tape_;
  mesh::CellOrFace on_;
  mesh::MappedPoints centre_;
};

/// How one datum jumps on one cell or face.
struct Jumps {
  /// Without the slivers along the faces. It varies if the cell is cut.
  Range range = {};
  /// In unit coordinates: the thickness of those slivers.
  double offset = 0;
  bool has_film = false;
};

Jumps find_jumps(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& on) {
  if (!compares_position(tape.expressions()[0]))
    return {};
  const FrozenDatum datum(coarse_mesh, tape, on);
  if (datum.is_surely_constant())
    return {};
  Jumps jumps;
  for (const double offset : jump_offsets) {
    jumps.range = datum.range_without_slivers(offset);
    if (!jumps.range.varies()) {
      jumps.offset = offset == jump_offsets.front() ? 0 : offset;
      break;
    }
  }
  // A sliver of a neighbour's material only moves the interface, so the neighbours' values count as known. A
  // film of a third material can block the flux.
  Range known = datum.range(-2 * jump_offsets.back());
  known.add(jumps.range.min);
  known.add(jumps.range.max);
  if (const std::optional<PointValue> film = datum.find_value_beyond(known)) {
    jumps.range = datum.range(jump_offsets.back());
    jumps.range.add(*film);
    jumps.has_film = true;
  }
  return jumps;
}

/// Whether the datum is finite all over a cell or face, if its comparisons are decided at `material`.
bool can_fill(const mesh::CoarseMesh& coarse_mesh, const Tape& tape, const mesh::CellOrFace& on,
              const Point& material) {
  mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, on, uniform(5));
  points.inside.assign(points.size(), material);
  const Table values = problem::evaluate(tape, points);
  return std::all_of(values[0], values[0] + points.size(), [](double value) { return std::isfinite(value); });
}

/// The points of `CutCell::materials`. A branch such as sqrt(1 - x^2) ends at the jump, and cannot fill the
/// cell: then the other one stands for both.
std::array<Point, 2> filling_materials(const mesh::CoarseMesh& coarse_mesh, const Tape& tape,
                                       const mesh::CellOrFace& on, const Range& range) {
  const Point lowest = can_fill(coarse_mesh, tape, on, range.min.at) ? range.min.at : range.max.at;
  const Point highest = can_fill(coarse_mesh, tape, on, range.max.at) ? range.max.at : lowest;
  return {lowest, highest};
}

void add_cuts(const mesh::CoarseMesh& coarse_mesh, const Exprs& terms,
              const mesh::CellsOrFaces& cells_or_faces, Cuts& cuts) {
  const CombinedData data = combine_data(terms);
  if (!compares_position(data.coefficients) && !compares_position(data.loads))
    return;
  const Tape coefficients({data.coefficients});
  const Tape loads({data.loads});
  std::vector<Jumps> coefficient_jumps(cells_or_faces.size());
  std::vector<Jumps> load_jumps(cells_or_faces.size());
  parallel::for_each(count(cells_or_faces), [&](int i) {
    coefficient_jumps[i] = find_jumps(coarse_mesh, coefficients, cells_or_faces[i]);
    load_jumps[i] = find_jumps(coarse_mesh, loads, cells_or_faces[i]);
  });
  const double diameter = mesh::diameter(coarse_mesh.input);
  for (int i = 0; i < count(cells_or_faces); ++i) {
    const mesh::CellOrFace& on = cells_or_faces[i];
    const double offset = std::max(coefficient_jumps[i].offset, load_jumps[i].offset);
    const double coarse_cell_size = mesh::longest_edge(coarse_mesh, mesh::Subcell{on.cell.coarse_cell});
    cuts.relative_offset = std::max(cuts.relative_offset, offset * coarse_cell_size / diameter);
    // Where both jump, the coefficients choose the materials.
    if (coefficient_jumps[i].range.varies())
      cuts.cells.push_back(
          {on, filling_materials(coarse_mesh, coefficients, on, coefficient_jumps[i].range)});
    else if (load_jumps[i].range.varies())
      cuts.cells.push_back({.on = on,
                            .materials = filling_materials(coarse_mesh, loads, on, load_jumps[i].range),
                            .is_mild = !load_jumps[i].has_film});
  }
}

} // namespace

Cuts find_cuts(const forms::Formulation& formulation, const std::vector<mesh::Subcell>& active_cells) {
  Cuts cuts;
  add_cuts(formulation.coarse_mesh(), equation_terms(formulation.form), active_cells, cuts);
  // A face in 1D is a point, within which nothing jumps.
  if (formulation.dim() == 1)
    return cuts;
  const std::vector<std::vector<mesh::Subface>> faces = faces_by_condition_set(formulation, active_cells);
  for (int set = 0; set < count(faces); ++set)
    add_cuts(formulation.coarse_mesh(), formulation.boundary.condition_sets[set].flux, faces[set], cuts);
  return cuts;
}

forms::Formulation with_cuts_filled(forms::Formulation formulation, const Cuts& cuts, Filling filling) {
  auto& deciding_points = formulation.problem.coarse_mesh.deciding_points;
  for (const CutCell& cut : cuts.cells) {
    const mesh::Subcell& cell = cut.on.cell;
    deciding_points[{cell.coarse_cell, cell.size, cell.lower, cut.on.face}] =
        filling == Filling::lowest ? cut.materials.front() : cut.materials.back();
  }
  return formulation;
}

} // namespace pinncheck::measure
