#include "reference/first_mesh.h"

#include "forms/boundary_layers.h"
#include "measure/hidden_features.h"
#include "mesh/mapped_points.h"

#include <set>

namespace pinncheck::reference {
namespace {

/// On fewer cells, the differences between degrees are too few to tell where the error arises.
constexpr int min_cells = 24;
/// Features down to 2^-16 of a coarse cell are resolved.
constexpr int max_feature_levels = 16;
/// A step that adds less than this fraction of the cells hardly costs anything, and may use the whole cap.
constexpr double negligible_growth = 1.0 / 200;

/// Halves the marked cells, unless there are none or that passes half of the cap. Returns whether it has.
bool try_halve(HpMesh& hp_mesh, const Marks& marks) {
  const double n_marked = hp_mesh.n_marked(marks);
  const double dofs_after = hp_mesh.predicted_dofs_after_halving(n_marked);
  const bool is_cheap = dofs_after < (1 + negligible_growth) * hp_mesh.predicted_dofs(hp_mesh.degree());
  if (n_marked == 0 || dofs_after > hp_mesh.limits().max_dofs / (is_cheap ? 1 : 2))
    return false;
  hp_mesh.halve(marks);
  return true;
}

} // namespace

void grade_to_corners(HpMesh& hp_mesh, const mesh::CoarseMesh& coarse_mesh,
                      std::vector<measure::CornerSingularity> corners, const CornerGrading& grading) {
  if (hp_mesh.triangulation().is_uniform())
    return;
  for (int level = 1; level <= grading.max_levels; ++level) {
    const double max_exponent = grading.max_exponent / (grading.is_proportional ? level : 1);
    std::erase_if(corners,
                  [&](const measure::CornerSingularity& corner) { return corner.exponent > max_exponent; });
    Marks marks;
    for (const std::vector<int>& touched_corners : measure::touching(corners, hp_mesh.active_cells())) {
      const mesh::Subcell& cell = hp_mesh.active_cells()[marks.size()];
      marks.push_back(!touched_corners.empty() &&
                      mesh::longest_edge(coarse_mesh, cell) > grading.min_cell_size);
    }
    if (!try_halve(hp_mesh, marks))
      return;
  }
}

void grade_to_points(HpMesh& hp_mesh, const mesh::CoarseMesh& coarse_mesh, const std::vector<Point>& points,
                     double cell_size) {
  if (points.empty())
    return;
  const auto is_large_and_near = [&](const mesh::Subcell& cell) {
    const mesh::MappedPoints centre = mesh::mapped_quadrature(coarse_mesh, cell, gauss(1));
    const auto is_near = [&](const Point& point) {
      return length(point - centre.x[0]) < centre.longest_edge;
    };
    return centre.longest_edge > cell_size && std::ranges::any_of(points, is_near);
  };
  while (true) {
    Marks marks;
    for (const mesh::Subcell& cell : hp_mesh.active_cells())
      marks.push_back(is_large_and_near(cell));
    if (!try_halve(hp_mesh, marks))
      return;
  }
}

void resolve_data(HpMesh& hp_mesh, const forms::Formulation& formulation) {
  // The rounding of a beam grows with the fourth power of that number.
  const bool is_beam = formulation.dim() == 1 && formulation.form.highest_order() > 2;
  while (hp_mesh.triangulation().n_global_active_cells() < (is_beam ? min_cells / 3 : min_cells))
    if (!try_halve(hp_mesh, hp_mesh.all_marks()))
      break;
  for (int level = 0; is_beam && formulation.side_conditions.empty() && level < max_feature_levels; ++level)
    if (!try_halve(hp_mesh, forms::hides_layer_of_beam(formulation, hp_mesh.active_cells())))
      break;
  std::set<mesh::Subcell> searched_cells;
  for (int level = 0; level < max_feature_levels; ++level) {
    std::vector<bool> was_searched;
    for (const mesh::Subcell& cell : hp_mesh.active_cells())
      was_searched.push_back(!searched_cells.insert(cell).second);
    if (!try_halve(hp_mesh, measure::hides_features(formulation, hp_mesh.active_cells(), was_searched)))
      return;
  }
}

} // namespace pinncheck::reference
