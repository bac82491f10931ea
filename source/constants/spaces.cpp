#include "constants/spaces.h"

#include "constants/operator_cuts.h"
#include "reference/first_mesh.h"

namespace pinncheck::constants {
namespace {

using reference::HpMesh;
using reference::Marks;

/// They only limit the time. --max-unknowns replaces all but `more_digits`.
DofCaps default_caps(int dim) {
  if (dim == 3)
    return {.usual = 6e4, .more_digits = 1.5e4, .short_waves = 6e4, .factorized = 2.5e4};
  return {.usual = 8e4, .more_digits = 4e4, .short_waves = 1.6e5, .factorized = 6e4};
}

bool has_given_cap(const forms::Formulation& formulation) {
  return formulation.problem.file.discretization.max_unknowns.has_value();
}

HpMesh initial_mesh(const forms::Formulation& formulation, const fem::Triangulation* given) {
  const reference::RefinementLimits limits = reference::refinement_limits(formulation);
  if (given != nullptr)
    return {*given, limits};
  return {formulation, limits};
}

/// At a corner where eigenfunctions are like r^e, an eigenvalue errs by about h^(2e): after n levels, by
/// 4^(-e n). With n = max_exponent / e that is 4^-6 in 2D. In 3D whole edges are refined, which allows far
/// fewer levels. The numbers are empirical.
reference::CornerGrading corner_grading(const forms::Formulation& formulation) {
  // With edge elements, each level multiplies the rounding by 4.
  const int max_levels = formulation.form.has(forms::Role::edge) ? 5 : 24;
  return {
      .max_exponent = formulation.dim() == 2 ? 6 : 1.4, .max_levels = max_levels, .is_proportional = true};
}

/// Halves the cells that `mark` chooses, level by level, while the mesh would have at most `max_dofs` at
/// `degree`. A mesh that can only be refined as a whole stays as it is.
void grade_while_affordable(HpMesh& hp_mesh, const std::function<Marks()>& mark, double max_dofs,
                            int degree) {
  if (hp_mesh.triangulation().is_uniform())
    return;
  const double max_cells = max_dofs / hp_mesh.limits().predicted_dofs(1, degree);
  const int children_per_cell = 1 << hp_mesh.limits().dim;
  while (true) {
    const Marks marks = mark();
    const double n_marked = hp_mesh.n_marked(marks);
    const auto n_cells = static_cast<double>(hp_mesh.triangulation().n_global_active_cells());
    if (n_marked == 0 || n_cells + n_marked * children_per_cell > max_cells)
      return;
    hp_mesh.halve(marks);
  }
}

} // namespace

Spaces::Spaces(const forms::Formulation& formulation, const fem::Triangulation* given)
    : hp_mesh_(initial_mesh(formulation, given)), max_dofs_for_waves_(hp_mesh_.limits().max_dofs),
      max_factorized_dofs_(max_dofs_for_waves_) {
  reference::RefinementLimits& limits = hp_mesh_.limits();
  if (!has_given_cap(formulation)) {
    const DofCaps defaults = default_caps(limits.dim);
    limits.max_dofs = std::min(limits.max_dofs, defaults.usual);
    max_dofs_for_waves_ = std::min(max_dofs_for_waves_, defaults.short_waves);
    max_factorized_dofs_ = std::min(max_factorized_dofs_, defaults.factorized);
  }
  // The mesh is sized for this degree. A sequence reaches it with its third space.
  limits.first_degree = std::min(limits.first_degree, limits.dim == 3 ? 3 : 4);
  hp_mesh_.set_degree(limits.first_degree);
  if (given == nullptr)
    reference::resolve_data(hp_mesh_, formulation);
}

DofCaps Spaces::caps() const {
  return {.usual = hp_mesh_.limits().max_dofs,
          .more_digits = default_caps(hp_mesh_.limits().dim).more_digits,
          .short_waves = max_dofs_for_waves_,
          .factorized = max_factorized_dofs_};
}

void Spaces::grade(const forms::Formulation& formulation, const Poles& poles, std::optional<int> max_levels) {
  reference::CornerGrading grading = corner_grading(formulation);
  grading.max_levels = std::min(grading.max_levels, max_levels.value_or(grading.max_levels));
  reference::grade_to_corners(hp_mesh_, formulation.coarse_mesh(),
                              measure::find_corner_singularities(formulation), grading);
  const int first_degree = hp_mesh_.limits().first_degree;
  // Convergence is slow at a pole, so there must be room for two more degrees.
  const auto mark_poles = [&] { return cells_to_halve_at_poles(poles, active_cells(), formulation.dim()); };
  grade_while_affordable(hp_mesh_, mark_poles, caps().usual, first_degree + 2);
  const auto mark_cuts = [&] { return cut_cells_to_halve(formulation, active_cells()); };
  grade_while_affordable(hp_mesh_, mark_cuts, std::min(caps().usual, caps().more_digits), first_degree);
}

void Spaces::keep_cells(const forms::Formulation& formulation) {
  keeps_cells_ = true;
  // Higher degrees hardly shrink what a cut can do, and everything is computed three times.
  if (!has_given_cap(formulation))
    hp_mesh_.limits().max_dofs = std::min(caps().usual, caps().more_digits);
}

void Spaces::start_sequence() {
  hp_mesh_.set_degree(std::max(hp_mesh_.limits().lowest_degree, hp_mesh_.limits().first_degree - 2));
}

void Spaces::choose_coarse_space() {
  // It only limits the time.
  constexpr double max_quadratic_dofs = 2e4;
  const int affordable_degree = hp_mesh_.predicted_dofs(2) < max_quadratic_dofs ? 2 : 1;
  hp_mesh_.set_degree(std::max(hp_mesh_.limits().lowest_degree, affordable_degree));
}

Spaces::Step Spaces::advance(const std::function<bool(double)>& is_wanted, bool is_for_short_waves) {
  if (degree() < hp_mesh_.limits().highest_degree && is_wanted(hp_mesh_.predicted_dofs(degree() + 1))) {
    hp_mesh_.set_degree(degree() + 1);
    return Step::degree_raised;
  }
  // If the smallest cells stayed as they are, an unchanged value would pass for a converged one.
  if (keeps_cells_ ||
      hp_mesh_.n_marked(hp_mesh_.all_marks()) < static_cast<double>(triangulation().n_global_active_cells()))
    return Step::none;
  // From degree 8, the highest by default, even 6 on halved cells raises the resolution: 2 * 6^2 > 8^2.
  const int lowest_degree = is_for_short_waves && degree() == 8 ? 6 : degree();
  const int children_per_cell = 1 << hp_mesh_.limits().dim;
  for (int next_degree = degree(); next_degree >= lowest_degree; --next_degree) {
    if (!is_wanted(hp_mesh_.predicted_dofs(next_degree) * children_per_cell))
      continue;
    hp_mesh_.halve(hp_mesh_.all_marks());
    hp_mesh_.set_degree(next_degree);
    ++n_halvings_;
    return Step::cells_halved;
  }
  return Step::none;
}

} // namespace pinncheck::constants
