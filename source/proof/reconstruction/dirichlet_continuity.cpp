#include "proof/reconstruction/dirichlet_continuity.h"

#include "expression/continuity.h"
#include "mesh/cell_shape.h"
#include "mesh/mapped_points.h"
#include "proof/common/faces.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// A larger jump, relative to the function's size, is taken to be meant, and gets no bounds. The value lies
/// well above the 2e-14 to which points are enclosed, to leave room for steep formulas.
constexpr double max_relative_jump = 1e-11;
/// No function's size counts as less than this fraction of the largest.
constexpr double min_relative_scale = 1e-2;
/// The highest order, as the difference must be resolved to eleven digits.
constexpr int taylor_order = 8;
/// An edge, or the interval of time, is halved so many times at most; then the check fails.
constexpr int max_depth = 14;
} // namespace effort

void check_each_formula(const DivergenceSystem& system) {
  for (const BoundaryPart& part : system.parts)
    for (const std::optional<Expr>& value : part.values) {
      // In 1D each face is a point. Otherwise the normal turns at each corner.
      const bool can_vary = value && (system.dim() > 1 || value->has(uses::time));
      if (can_vary && (!is_continuous(*value) || (system.dim() > 1 && value->has(uses::normal))))
        throw enclosure::Unproven("the Dirichlet values on the boundary may jump");
    }
}

/// The vertices of a face of a coarse cell, and in 3D its edges. In 1D no two faces meet.
std::vector<enclosure::Frame> rim_of(mesh::LocalFace face, int dim) {
  std::vector<enclosure::Frame> frames;
  for (int vertex = 0; vertex < 1 << dim && dim > 1; ++vertex)
    if (face.has_vertex(vertex))
      frames.push_back(enclosure::frame_between(vertex, vertex));
  if (dim == 3)
    for (const auto& [from, to] : mesh::edges_of(face))
      frames.push_back(enclosure::frame_between(from, to));
  return frames;
}

/// Compares the formulas for one function.
class FormulaComparison {
public:
  FormulaComparison(const DivergenceSystem& system, int function, double limit)
      : system_(system), coarse_mesh_(system.coarse_mesh()), function_(function), limit_(limit),
        encloser_(coarse_mesh_, effort::taylor_order, system.mapping_error) {
    for (const BoundaryPart& part : system.parts)
      formulas_.emplace_back(problem::Ansatz{}, Exprs{part.values[function].value_or(0.0)});
  }

  /// At least the jump between a Dirichlet face and any other. Throws Unproven if it may exceed the limit.
  [[nodiscard]] double largest_jump(const mesh::Subface& face) const {
    double largest = 0;
    for (const enclosure::Frame& frame : rim_of(face.face, system_.dim()))
      for (const mesh::PointInCell& copy : mesh::copies_of(coarse_mesh_, {face.cell, frame.centre}))
        for (const mesh::Subface& other : mesh::boundary_faces(coarse_mesh_, copy.cell))
          if (copy.unit[other.face.axis()] == other.face.coordinate() && system_.is_held(function_, other))
            largest = std::max(largest, jump_between(face, frame, other, copy.unit));
    return largest;
  }

private:
  /// On a frame of `face`, whose centre is the point `unit` of `other`.
  [[nodiscard]] double jump_between(const mesh::Subface& face, const enclosure::Frame& frame,
                                    const mesh::Subface& other, const Point& unit) const {
    const Expr formula = system_.part_of(face).values[function_].value();
    const bool is_same = system_.part_of(other).values[function_] == formula && !formula.has(uses::region);
    if (is_same && (coarse_mesh_.input.periods.empty() || !formula.has(uses::position)))
      return 0;
    // Unless a period lies between the two, the points differ by rounding alone.
    constexpr double min_relative_period = 1e-9;
    const Point x = mesh::mapped_point(coarse_mesh_, face, frame.centre).x[0];
    Point shift = mesh::mapped_point(coarse_mesh_, other, unit).x[0] - x;
    if (coarse_mesh_.input.periods.empty() ||
        length(shift) < min_relative_period * mesh::diameter(coarse_mesh_.input))
      shift = {};
    if (is_same && length(shift) == 0)
      return 0;
    const auto difference = [&](const enclosure::EnclosedGeometry& geometry) {
      enclosure::EnclosedGeometry in_other = geometry;
      in_other.regions = &regions_of(coarse_mesh_, other.cell.coarse_cell);
      for (int axis = 0; axis < system_.dim(); ++axis)
        in_other.x[axis] = in_other.x[axis] + shift[axis];
      return enclosure::difference(formulas_[system_.index_of_part(face)](geometry),
                                   formulas_[system_.index_of_part(other)](in_other));
    };
    const double jump = bound(difference, frame, at_all_times(*system_.problem, {face})[0], 0);
    if (!(jump <= limit_))
      throw enclosure::Unproven(
          fmt::format("the values on the boundary jump near {}, so the solution has no finite energy",
                      describe(x, system_.dim())));
    return jump;
  }

  /// An upper bound on the one row of `rows`, on a frame of the prism's coarse cell during its subspan. The
  /// search ends as soon as that is within the limit, or cannot be.
  [[nodiscard]] double bound(const enclosure::Enclosing& rows, const enclosure::Frame& frame,
                             const enclosure::Prism& prism, int depth) const {
    const enclosure::EnclosedGeometry geometry = encloser_(prism.on.cell.coarse_cell, frame, prism.during);
    const Interval supremum = enclosure::supremum_on(geometry, rows(geometry), 0, 1);
    if (supremum.upper <= limit_ || supremum.lower > limit_ || depth == effort::max_depth ||
        geometry.variables == 0)
      return supremum.upper;
    // With time, the space has two dimensions at most, and so the frame is a vertex.
    const Point half = 0.5 * frame.half;
    const enclosure::Prisms spans = enclosure::halves_in_time(prism);
    const double first = bound(rows, {frame.centre - half, half}, spans.front(), depth + 1);
    return first <= limit_
               ? std::max(first, bound(rows, {frame.centre + half, half}, spans.back(), depth + 1))
               : HUGE_VAL;
  }

  const DivergenceSystem& system_;
  const mesh::CoarseMesh& coarse_mesh_;
  int function_;
  double limit_;
  enclosure::GeometryEncloser encloser_;
  /// For each part.
  std::vector<enclosure::EnclosedFormula> formulas_;
};

} // namespace

double bound_dirichlet_jump(const DivergenceSystem& system, const std::vector<double>& scales) {
  check_each_formula(system);
  double jump = 0;
  for (int function = 0; function < system.n_functions; ++function) {
    const double scale =
        std::max({scales[function], effort::min_relative_scale * std::ranges::max(scales), 1e-100});
    const FormulaComparison comparison(system, function, effort::max_relative_jump * scale);
    for (const mesh::Subface& face : mesh::boundary_faces(system.coarse_mesh()))
      if (system.is_held(function, face))
        jump = std::max(jump, comparison.largest_jump(face));
  }
  return jump;
}

enclosure::Hypothesis continuity_hypothesis(double jump) {
  if (jump == 0)
    return {"the values on the boundary are continuous", "their formulas"};
  // Rounding to one digit moves a number by less than half.
  return {fmt::format("where formulas for the values on the boundary meet, they differ by at most {:.0e}; "
                      "the bounds hold for continuous values as near to the formulas as those are to each "
                      "other, with slopes as near as the finite element solution's",
                      2 * jump),
          "Taylor models on every such vertex and edge"};
}

} // namespace pinncheck::proof
