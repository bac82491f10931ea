#include "analysis/interfaces.h"

#include "expression/calculus.h"
#include "support/text.h"

#include <set>

namespace pinncheck {
namespace {

/// `near` and `far` hold the fluxes of all components, axis by axis.
double squared_jump(const Table& near, int q, const Table& far, int far_q, const Point& normal, int dim) {
  double sum = 0;
  for (int row = 0; row < near.rows(); row += dim) {
    double jump = 0;
    for (int axis = 0; axis < dim; ++axis)
      jump += (near[row + axis][q] - far[row + axis][far_q]) * normal[axis];
    sum += jump * jump;
  }
  return sum;
}

void raise(Misfit& misfit, double squared, const Point& at) {
  if (std::sqrt(squared) > misfit.max.value_or(-1)) {
    misfit.max = std::sqrt(squared);
    misfit.at = at;
  }
}

/// The regions that one side belongs to and the other does not.
std::string between(const Mesh& mesh, const Seam& seam) {
  std::set<std::string> names;
  for (const auto& [id, name] : mesh.regions)
    if (contains(*seam.near.regions, id) != contains(*seam.far.regions, id))
      names.insert(name.empty() ? std::to_string(id) : name);
  return names.empty() ? "between cells" : joined({names.begin(), names.end()}, " | ");
}

/// Adds a whole face of a box. `misfit.l2` gathers the square.
void add_face(const Domain& domain, const Formula& fluxes, const Seam& seam, Misfit& misfit) {
  for (const Rule* rule : {&gauss(domain.dim() == 3 ? 6 : 16), &uniform(domain.dim() == 3 ? 7 : 33)}) {
    Sample near = sample(domain, seam.near.patch, *rule);
    Sample far = sample(domain, seam.far.patch, *rule);
    const std::vector<int> matches = matching_points(near, far);
    // A network may branch on the coordinates itself.
    near.x = near.inside;
    far.x = far.inside;
    const Table near_flux = fluxes(near);
    const Table far_flux = fluxes(far);
    for (int q = 0; q < near.size(); ++q) {
      const double squared = squared_jump(near_flux, q, far_flux, matches[q], near.normal[q], domain.dim());
      raise(misfit, squared, near.x[q]);
      misfit.l2 = misfit.l2.value_or(0) + (rule->nodes[0] > 0 ? near.weight[q] * squared : 0);
    }
  }
}

/// For each comparison in `expressions`: its truth, then the gradient of the difference of its sides.
Tape level_sets(const Exprs& expressions, int dim) {
  Exprs rows;
  for (const Expr test : branch_tests(expressions)) {
    const Expr level = with_positions(at_generic_state(test.arguments()[0] - test.arguments()[1], dim),
                                      Symbol::Kind::coordinate);
    rows.push_back(at_generic_state(test, dim));
    for (int axis = 0; axis < dim; ++axis)
      rows.push_back(spatial_derivative(level, axis));
  }
  return Tape(rows);
}

std::optional<Point> normal_of(const Seam& seam, const Tape& levels) {
  const Table near = evaluate(levels, seam.near);
  const Table far = evaluate(levels, seam.far);
  for (int row = 0; row < near.rows(); row += 1 + seam.near.dim) {
    Point gradient;
    for (int axis = 0; axis < seam.near.dim; ++axis)
      gradient[axis] = near[row + 1 + axis][0];
    if (near[row][0] != far[row][0] && length(gradient) > 0)
      return unit(gradient);
  }
  return std::nullopt;
}

} // namespace

Exprs periodic_rows(const Problem& problem) {
  Exprs rows;
  for (int c = 0; c < problem.components(); ++c) {
    if (problem.form.roles.empty() || problem.form.roles[c] != Role::multiplier)
      rows.push_back(field(c));
    if (!problem.form.roles.empty())
      rows.push_back(problem.form.normal_flux(c));
  }
  return rows;
}

PeriodicMisfit::PeriodicMisfit(const Problem& problem, const Ansatz& ansatz)
    : domain_(problem.domain), formula_(ansatz, periodic_rows(problem)) {}

Sample periodic_twin(const Domain& domain, const Period& period, const Sample& at) {
  Sample twin = at;
  twin.normal_points_inward = true;
  twin.interfaces = {};
  twin.regions = &domain.mesh.cells[domain.boxes[opposite(domain, at.patch).box].cell].groups;
  for (int q = 0; q < at.size(); ++q) {
    twin.x[q] = at.x[q] + period.shift;
    twin.inside[q] =
        at.inside[q] + period.shift - 2 * dot(at.inside[q] - at.x[q], at.normal[q]) * at.normal[q];
  }
  return twin;
}

Table PeriodicMisfit::operator()(const Period& period, const Sample& at) const {
  return formula_(at) - formula_(periodic_twin(domain_, period, at));
}

std::vector<Misfit> flux_jumps(const Problem& problem, const Regularity& regularity, const Ansatz& ansatz) {
  if (!problem.obstacle.empty())
    return {};
  const Exprs all = problem.form.all_fluxes();
  const Formula fluxes(ansatz, all);
  std::vector<Seam> seams = seams_of(problem.domain, ansatz, all, 0);
  std::erase_if(seams, [](const Seam& seam) { return !seam.on_face; });
  append(seams, regularity.flux_seams);
  // What happens across a period counts as boundary misfit.
  std::erase_if(seams, [&](const Seam& seam) {
    const int face = seam.on_face ? face_of(problem.domain, seam.near.patch) : -1;
    return face >= 0 && problem.domain.mesh.faces[face].is_periodic;
  });
  const Tape levels = level_sets(all, problem.dim());

  std::map<std::string, Misfit> misfits;
  std::set<Patch> done;
  for (const Seam& seam : seams) {
    if (seam.on_face && done.insert(seam.near.patch).second)
      add_face(problem.domain, fluxes, seam, misfits[between(problem.domain.mesh, seam)]);
    if (const auto normal = seam.on_face ? std::nullopt : normal_of(seam, levels))
      raise(misfits["inside cells"],
            squared_jump(fluxes(seam.near), 0, fluxes(seam.far), 0, *normal, problem.dim()), seam.near.x[0]);
  }
  std::vector<Misfit> result;
  for (auto& [name, misfit] : misfits) {
    misfit.name = name;
    misfit.l2 = misfit.l2 ? std::optional(std::sqrt(*misfit.l2)) : std::nullopt;
    result.push_back(misfit);
  }
  return result;
}

} // namespace pinncheck
