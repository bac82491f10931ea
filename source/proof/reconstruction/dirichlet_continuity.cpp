#include "proof/reconstruction/dirichlet_continuity.h"

#include "expression/continuity.h"
#include "mesh/mapped_points.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "proof/common/faces.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// Beyond this fraction of the solution's size a jump is taken to be meant. It lies well above rounding, to
/// leave room for steep formulas. A jump that the samples miss enters the lifting, and makes the bounds wide.
constexpr double max_relative_jump = 1e-10;
/// Where an edge is sampled, in 3D. Below 3D, faces meet in vertices only.
constexpr std::array places_on_edge{0.0, 0.125, 0.375, 0.5, 0.75, 1.0};
} // namespace effort

void check_each_formula(const DivergenceSystem& system) {
  for (const BoundaryPart& part : system.parts)
    for (const std::optional<Expr>& value : part.values) {
      // In 1D each face is a point. Otherwise the normal turns at each corner.
      const bool can_vary = value && (system.dim() > 1 || value->has(uses::time));
      if (can_vary && (!is_continuous(*value) || (system.dim() > 1 && value->has(uses::normal))))
        throw enclosure::Unproven("the values on the boundary may jump");
    }
}

/// Points on the edge of a face of a coarse cell.
std::vector<Point> rim_of(const mesh::Subface& face, int dim) {
  const std::vector<double> nodes =
      dim == 3 ? std::vector(effort::places_on_edge.begin(), effort::places_on_edge.end())
               : std::vector{0.0, 1.0};
  const Grid grid = mesh::grid_on(face, dim, nodes);
  std::vector<Point> points;
  for (int q = 0; q < count(grid[0]) * count(grid[1]) * count(grid[2]); ++q) {
    const Point point = mesh::grid_point(grid, q);
    for (int axis = 0; axis < dim; ++axis)
      if (axis != face.face.axis() && (point[axis] == 0 || point[axis] == 1)) {
        points.push_back(point);
        break;
      }
  }
  return points;
}

/// Compares the formulas for one function.
class FormulaComparison {
public:
  FormulaComparison(const DivergenceSystem& system, int function) : system_(system), function_(function) {
    Exprs values;
    for (const BoundaryPart& part : system.parts) {
      values.push_back(part.values[function].value_or(0.0));
      tapes_.emplace_back(Exprs{values.back()});
    }
    if (system.problem->evolution)
      times_ = problem::sample_times(values, system.problem->evolution->span);
  }

  /// Returns whether different formulas meet on the rim of a Dirichlet face. Throws Unproven if they differ
  /// by more than `limit`.
  [[nodiscard]] bool check_rim(const mesh::Subface& face, double limit) const {
    const mesh::CoarseMesh& coarse_mesh = system_.coarse_mesh();
    const Expr formula = system_.part_of(face).values[function_].value();
    bool meets_another = false;
    for (const Point& unit : rim_of(face, system_.dim())) {
      const mesh::MappedPoints here = mesh::mapped_point(coarse_mesh, face, unit);
      for (const mesh::PointInCell& copy : mesh::copies_of(coarse_mesh, {face.cell, unit}))
        for (const mesh::Subface& other : mesh::boundary_faces(coarse_mesh, copy.cell)) {
          if (copy.unit[other.face.axis()] != other.face.coordinate() || !system_.is_held(function_, other))
            continue;
          if (system_.part_of(other).values[function_] == formula && !formula.has(uses::region) &&
              (coarse_mesh.input.periods.empty() || !formula.has(uses::position)))
            continue;
          meets_another = true;
          if (!(largest_difference(here, mesh::mapped_point(coarse_mesh, other, copy.unit)) <= limit))
            throw enclosure::Unproven(
                fmt::format("the values on the boundary jump near {}, so the solution has no finite energy",
                            describe(here.x[0], system_.dim())));
        }
    }
    return meets_another;
  }

private:
  [[nodiscard]] double largest_difference(const mesh::MappedPoints& a, const mesh::MappedPoints& b) const {
    const auto value_at = [&](const mesh::MappedPoints& point, double time) {
      return problem::evaluate(tapes_[system_.index_of_part(point.on.as_face())],
                               mesh::at_time(point, time))[0][0];
    };
    double largest = 0;
    for (const double time : times_)
      largest = std::max(largest, std::abs(value_at(a, time) - value_at(b, time)));
    return largest;
  }

  const DivergenceSystem& system_;
  int function_;
  /// For each part.
  std::vector<Tape> tapes_;
  std::vector<double> times_ = {0};
};

} // namespace

enclosure::Hypothesis check_dirichlet_continuity(const DivergenceSystem& system, double solution_scale) {
  check_each_formula(system);
  bool do_formulas_meet = false;
  for (int function = 0; function < system.n_functions; ++function) {
    const FormulaComparison comparison(system, function);
    for (const mesh::Subface& face : mesh::boundary_faces(system.coarse_mesh()))
      if (system.is_held(function, face) &&
          comparison.check_rim(face, effort::max_relative_jump * solution_scale))
        do_formulas_meet = true;
  }
  return {"the values on the boundary are continuous",
          do_formulas_meet ? "their formulas; a jump where two of them meet is enclosed with the misfit"
                           : "their formulas"};
}

} // namespace pinncheck::proof
