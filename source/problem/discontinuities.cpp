// Along a segment from a to b, the trapezoid quadrature of the gradient predicts f(b) - f(a). For a smooth
// function the defect of that prediction falls with the cube of the length, and across a jump it stays. So
// the segments of a grid with the largest defects are bisected, each time keeping the half with the larger
// defect.

#include "problem/discontinuities.h"

#include "expression/calculus.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::problem {
namespace {

/// Relative to the largest value of the functions: a smaller jump is put down to constants that were rounded
/// to single precision, or typed with seven digits.
constexpr double negligible_jump = 1e-7;

/// Mapped points with the functions there.
struct Evaluation {
  mesh::MappedPoints points;
  Jets jets;
};

/// Comparisons are decided at the points themselves, so that each jump is where the formula has it.
Evaluation evaluate_at(mesh::MappedPoints points, const Differentiable& functions) {
  points.inside = points.x;
  Jets jets = functions(points);
  return {std::move(points), std::move(jets)};
}

/// One point of an evaluation, as the end of a segment.
struct End {
  const Evaluation& evaluation;
  int q = 0;

  [[nodiscard]] int n_functions() const { return evaluation.jets.functions(); }
  [[nodiscard]] Point x() const { return evaluation.points.x[q]; }
  [[nodiscard]] Point unit_point() const { return mesh::grid_point(evaluation.points.grid, q); }
  [[nodiscard]] double value(int function) const { return evaluation.jets.row(function)[q]; }
  [[nodiscard]] Point gradient(int function) const {
    Point result;
    for (int i = 0; i < evaluation.points.dim; ++i)
      result[i] = evaluation.jets.row(function, 1 + i)[q];
    return result;
  }
};

/// The largest over the functions; NaN is ignored.
double trapezoid_defect(const End& a, const End& b) {
  double largest = 0;
  for (int k = 0; k < a.n_functions(); ++k) {
    const double predicted = dot(a.gradient(k) + b.gradient(k), b.x() - a.x()) / 2;
    largest = std::fmax(largest, std::abs(b.value(k) - a.value(k) - predicted));
  }
  return largest;
}

/// Between two neighbouring grid points, which are given in unit coordinates.
struct Segment {
  double defect = 0;
  mesh::CellOrFace entity;
  Point from;
  Point to;
};

/// What `search` finds for each index, in order.
std::vector<Discontinuity> jumps_among(int n_searches,
                                       const std::function<std::optional<Discontinuity>(int)>& search) {
  std::vector<std::vector<Discontinuity>> found(n_searches);
  parallel::for_each(n_searches, [&](int k) {
    if (std::optional<Discontinuity> jump = search(k))
      found[k].push_back(std::move(*jump));
  });
  std::vector<Discontinuity> jumps;
  for (const std::vector<Discontinuity>& some : found)
    append(jumps, some);
  return jumps;
}

/// The constructor samples the functions on a grid in each entity, which also gives their scale.
class JumpSearch {
public:
  JumpSearch(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& entities,
             const Differentiable& functions, const Blur& blur)
      : coarse_mesh_(coarse_mesh), functions_(functions), blur_(blur) {
    for (int first = 0; first < count(entities); first += entities_per_round) {
      std::vector<Evaluation> evaluations(std::min(entities_per_round, count(entities) - first));
      parallel::for_each(count(evaluations), [&](int k) {
        const mesh::CellOrFace& entity = entities[first + k];
        evaluations[k] = evaluate_at(
            mesh::mapped_quadrature(coarse_mesh_, entity, grid_nodes(entity.cell.coarse_cell)), functions_);
      });
      for (const Evaluation& evaluation : evaluations)
        add_segments(evaluation);
      keep_largest_defects();
    }
  }

  [[nodiscard]] std::vector<Discontinuity> jumps_within_entities() const {
    return jumps_among(count(segments_), [&](int k) { return bisect(segments_[k]); });
  }

  /// `face` must be a whole face of a coarse cell, with a neighbour.
  [[nodiscard]] std::optional<Discontinuity> jump_across(const mesh::Subface& face) const {
    const mesh::Subface neighbour = mesh::neighbouring_coarse_face(coarse_mesh_, face);
    const Evaluation here = evaluate_beside(face);
    const Evaluation there = evaluate_beside(neighbour);
    const std::vector<int> matches = mesh::matching_points(here.points, there.points);
    for (int q = 0; q < count(matches); ++q) {
      const End a{here, q};
      const End b{there, matches[q]};
      if (is_jump(a, b))
        return Discontinuity{.near = mesh::mapped_point(coarse_mesh_, face, a.unit_point()),
                             .far = mesh::mapped_point(coarse_mesh_, neighbour, b.unit_point()),
                             .on_face = true};
    }
    return std::nullopt;
  }

private:
  /// How many segments are bisected, at some 30 evaluations each. Empirical: with too few, steep but smooth
  /// parts of a function crowd out its jumps.
  static constexpr int max_segments = 400;
  /// Bounds the memory between two sorts.
  static constexpr int entities_per_round = 128;

  /// Nearly uniform nodes on [0, 1]. They keep off the faces, since a test such as `x <= 0` may hold there
  /// and nowhere else in the cell.
  [[nodiscard]] Quadrature grid_nodes(int coarse_cell) const {
    // Per axis: some 70 points in a cell in 2D and in 3D, and more if the whole mesh would have fewer than
    // these, by dimension.
    constexpr std::array min_points_in_mesh{60.0, 1e4, 4e4};
    constexpr int max_points = 20;
    const int dim = coarse_mesh_.dim();
    const int n_points =
        std::clamp(mesh::points_per_axis(count(coarse_mesh_.cells), dim, min_points_in_mesh.at(dim - 1)),
                   dim == 3 ? 4 : 9, max_points);
    // Any small distortion keeps the nodes off simple fractions such as 1/2, where jumps tend to lie.
    constexpr double distortion = 0.03;
    const double margin = mesh::interface_tolerance(coarse_mesh_, coarse_cell);
    Quadrature quadrature = uniform(n_points);
    for (double& node : quadrature.nodes)
      node = std::clamp(node + distortion * node * (1 - node), margin, 1 - margin);
    return quadrature;
  }

  void add_segments(const Evaluation& evaluation) {
    const mesh::CellOrFace& entity = evaluation.points.on;
    const Grid& grid = evaluation.points.grid;
    const std::array strides{1, count(grid[0]), count(grid[0]) * count(grid[1])};
    for (int q = 0; q < evaluation.points.size(); ++q) {
      const End to{evaluation, q};
      for (int k = 0; k < to.n_functions(); ++k)
        if (std::isfinite(to.value(k)))
          scale_ = std::max(scale_, std::abs(to.value(k)));
      for (int axis = 0; axis < coarse_mesh_.dim(); ++axis) {
        const bool has_predecessor = q / strides[axis] % count(grid[axis]) > 0;
        if (!has_predecessor)
          continue;
        const End from{evaluation, q - strides[axis]};
        segments_.push_back({trapezoid_defect(from, to), entity, from.unit_point(), to.unit_point()});
      }
    }
  }

  void keep_largest_defects() {
    std::ranges::stable_sort(segments_, std::greater<>(), &Segment::defect);
    segments_.resize(std::min(count(segments_), max_segments));
  }

  /// Both ends are rounded, and rounding is only estimated.
  [[nodiscard]] double least_jump() const { return std::max(negligible_jump * scale_, 4 * blur_.value); }

  /// Whether a function differs at two nearby points by more than its gradient explains.
  [[nodiscard]] bool is_jump(const End& a, const End& b) const {
    // Empirical. At a cusp the gradient between the ends exceeds that at both, and yet there is no jump.
    constexpr double gradient_margin = 10;
    const double distance = gradient_margin * length(b.x() - a.x()) + 2 * blur_.position;
    for (int k = 0; k < a.n_functions(); ++k) {
      const double max_gradient = std::max(length(a.gradient(k)), length(b.gradient(k)));
      if (std::abs(b.value(k) - a.value(k)) > least_jump() + max_gradient * distance)
        return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<Discontinuity> bisect(const Segment& segment) const {
    // In unit coordinates. Over this length a smooth function changes by less than a negligible jump.
    constexpr double final_length = 1e-9;
    const auto at = [&](const Point& unit_point) {
      return evaluate_at(mesh::mapped_point(coarse_mesh_, segment.entity, unit_point), functions_);
    };
    Evaluation at_a = at(segment.from);
    Evaluation at_b = at(segment.to);
    // These follow the two evaluations as those are replaced.
    const End a{at_a};
    const End b{at_b};
    while (length(b.unit_point() - a.unit_point()) > final_length) {
      if (trapezoid_defect(a, b) <= least_jump())
        return std::nullopt;
      Evaluation at_middle = at(0.5 * (a.unit_point() + b.unit_point()));
      if (trapezoid_defect(a, {at_middle}) > trapezoid_defect({at_middle}, b))
        at_b = std::move(at_middle);
      else
        at_a = std::move(at_middle);
    }
    if (!is_jump(a, b))
      return std::nullopt;
    return Discontinuity{.near = at_a.points, .far = at_b.points};
  }

  /// The functions on a copy of the face that is shifted into its cell by the interface tolerance.
  [[nodiscard]] Evaluation evaluate_beside(mesh::Subface face) const {
    // Per axis. More than one, since a jump may vanish at a point of the face.
    constexpr int n_points = 3;
    // Moving the subcell moves its face. The rest of it then sticks out of the coarse cell, and is not used.
    face.cell.lower[face.face.axis()] -=
        face.face.outward_sign() * mesh::interface_tolerance(coarse_mesh_, face.cell.coarse_cell);
    return evaluate_at(mesh::mapped_quadrature(coarse_mesh_, face, gauss(n_points)), functions_);
  }

  const mesh::CoarseMesh& coarse_mesh_;
  const Differentiable& functions_;
  Blur blur_;
  /// The largest finite absolute value that was sampled.
  double scale_ = 0;
  std::vector<Segment> segments_;
};

} // namespace

std::vector<Discontinuity> discontinuities_within(const mesh::CoarseMesh& coarse_mesh,
                                                  const mesh::CellsOrFaces& entities,
                                                  const Differentiable& functions) {
  return JumpSearch(coarse_mesh, entities, functions, {}).jumps_within_entities();
}

std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                const Differentiable& functions, const Blur& blur) {
  const JumpSearch search(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), functions, blur);
  std::vector<mesh::Subface> faces = mesh::all_coarse_faces(coarse_mesh);
  // This skips the boundary, and takes each other face once.
  std::erase_if(faces, [&](const mesh::Subface& face) {
    return coarse_mesh.cells[face.cell.coarse_cell].neighbours[face.face.number] <= face.cell.coarse_cell;
  });
  std::vector<Discontinuity> jumps = search.jumps_within_entities();
  append(jumps, jumps_among(count(faces), [&](int k) { return search.jump_across(faces[k]); }));
  return jumps;
}

std::vector<Discontinuity> find_discontinuities(const mesh::CoarseMesh& coarse_mesh,
                                                const Exprs& expressions) {
  if (!any_has(expressions, uses::branch | uses::region))
    return {};
  return find_discontinuities(coarse_mesh, differentiable(expressions, coarse_mesh.dim()));
}

bool differs_across_a_period(const mesh::CoarseMesh& coarse_mesh, Expr expression) {
  if (coarse_mesh.input.periods.empty() || !expression.has(uses::position | uses::region))
    return false;
  const Tape tape({at_generic_state(expression)});
  // Per axis. More than one, since the difference may vanish at a point of the face.
  constexpr int n_points = 3;
  double scale = 0;
  double difference = 0;
  for (const mesh::Subface& face : mesh::all_coarse_faces(coarse_mesh)) {
    if (!mesh::is_periodic(coarse_mesh, face))
      continue;
    // Inside the cell, since the expression may vanish on both faces.
    const Table inside = evaluate(tape, mesh::mapped_quadrature(coarse_mesh, face.cell, gauss(1)));
    scale = std::fmax(scale, std::abs(inside[0][0]));
    const mesh::MappedPoints points = mesh::mapped_quadrature(coarse_mesh, face, gauss(n_points));
    const mesh::MappedPoints copies = mesh::mapped_quadrature(
        coarse_mesh, mesh::neighbouring_coarse_face(coarse_mesh, face), gauss(n_points));
    const std::vector<int> matches = mesh::matching_points(points, copies);
    const Table here = evaluate(tape, points);
    const Table there = evaluate(tape, copies);
    for (int q = 0; q < points.size(); ++q)
      difference = std::fmax(difference, std::abs(here[0][q] - there[0][matches[q]]));
  }
  return difference > negligible_jump * scale;
}

Differentiable differentiable(const Exprs& expressions, int dim) {
  Exprs of_position;
  for (const Expr& expression : expressions)
    of_position.push_back(at_generic_state(expression));
  return [tape = Tape(with_partials(of_position, dim, 1))](const mesh::MappedPoints& points) {
    return Jets{.variables = points.dim, .order = 1, .table = evaluate(tape, points)};
  };
}

} // namespace pinncheck::problem
