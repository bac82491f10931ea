#include "measure/interfaces.h"

#include "expression/calculus.h"
#include "support/containers.h"
#include "support/text.h"

#include <set>

namespace pinncheck::measure {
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

void raise(ResidualNorms& misfit, double squared, const Point& at) {
  if (std::sqrt(squared) > misfit.max.value_or(-1)) {
    misfit.max = std::sqrt(squared);
    misfit.at = at;
  }
}

/// The regions that one side belongs to and the other does not.
std::string between(const mesh::Mesh& mesh, const problem::Discontinuity& seam) {
  std::set<std::string> names;
  for (const auto& [id, name] : mesh.regions)
    if (contains(*seam.near.regions, id) != contains(*seam.far.regions, id))
      names.insert(name.empty() ? std::to_string(id) : name);
  return names.empty() ? "between cells" : joined({names.begin(), names.end()}, " | ");
}

/// Adds a whole face of a box. `misfit.l2` gathers the square.
void add_face(const mesh::CoarseMesh& coarse_mesh, const problem::Formula& fluxes,
              const problem::Discontinuity& seam, ResidualNorms& misfit) {
  for (const Quadrature* rule :
       {&gauss(coarse_mesh.dim() == 3 ? 6 : 16), &uniform(coarse_mesh.dim() == 3 ? 7 : 33)}) {
    mesh::MappedPoints near = mesh::mapped_quadrature(coarse_mesh, seam.near.on, *rule);
    mesh::MappedPoints far = mesh::mapped_quadrature(coarse_mesh, seam.far.on, *rule);
    const std::vector<int> matches = mesh::matching_points(near, far);
    // A network may branch on the coordinates itself.
    near.x = near.inside;
    far.x = far.inside;
    const Table near_flux = fluxes(near);
    const Table far_flux = fluxes(far);
    for (int q = 0; q < near.size(); ++q) {
      const double squared =
          squared_jump(near_flux, q, far_flux, matches[q], near.normal[q], coarse_mesh.dim());
      raise(misfit, squared, near.x[q]);
      misfit.l2 = misfit.l2.value_or(0) + (rule->nodes[0] > 0 ? near.JxW[q] * squared : 0);
    }
  }
}

/// For each comparison in `expressions`: its truth, then the gradient of the difference of its sides.
Tape level_sets(const Exprs& expressions, int dim) {
  Exprs rows;
  for (const Expr test : branch_tests(expressions)) {
    const Expr level = with_positions(
        problem::at_generic_state(test.arguments()[0] - test.arguments()[1], dim), Symbol::Kind::coordinate);
    rows.push_back(problem::at_generic_state(test, dim));
    for (int axis = 0; axis < dim; ++axis)
      rows.push_back(spatial_derivative(level, axis));
  }
  return Tape(rows);
}

std::optional<Point> normal_of(const problem::Discontinuity& seam, const Tape& levels) {
  const Table near = problem::evaluate(levels, seam.near);
  const Table far = problem::evaluate(levels, seam.far);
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

Exprs periodic_rows(const forms::Formulation& formulation) {
  Exprs rows;
  for (int c = 0; c < formulation.components(); ++c) {
    if (formulation.form.roles.empty() || formulation.form.roles[c] != forms::Role::multiplier)
      rows.push_back(field(c));
    if (!formulation.form.roles.empty())
      rows.push_back(formulation.form.normal_flux(c));
  }
  return rows;
}

PeriodicResidual::PeriodicResidual(const forms::Formulation& formulation, const problem::Ansatz& ansatz)
    : coarse_mesh_(formulation.coarse_mesh()), formula_(ansatz, periodic_rows(formulation)) {}

mesh::MappedPoints periodic_twin(const mesh::CoarseMesh& coarse_mesh, const mesh::Period& period,
                                 const mesh::MappedPoints& at) {
  mesh::MappedPoints twin = at;
  twin.normal_points_inward = true;
  twin.is_interface = {};
  twin.regions =
      &coarse_mesh.input
           .cells[coarse_mesh
                      .cells[mesh::neighbouring_coarse_face(coarse_mesh, at.on.as_face()).cell.coarse_cell]
                      .input_cell]
           .groups;
  for (int q = 0; q < at.size(); ++q) {
    twin.x[q] = at.x[q] + period.shift;
    twin.inside[q] =
        at.inside[q] + period.shift - 2 * dot(at.inside[q] - at.x[q], at.normal[q]) * at.normal[q];
  }
  return twin;
}

Table PeriodicResidual::operator()(const mesh::Period& period, const mesh::MappedPoints& at) const {
  return formula_(at) - formula_(periodic_twin(coarse_mesh_, period, at));
}

std::vector<ResidualNorms> flux_jumps(const forms::Formulation& formulation, const Regularity& regularity,
                                      const problem::Ansatz& ansatz) {
  if (formulation.obstacle)
    return {};
  const Exprs all = formulation.form.all_fluxes();
  const problem::Formula fluxes(ansatz, all);
  std::vector<problem::Discontinuity> seams = find_discontinuities(formulation.coarse_mesh(), ansatz, all, 0);
  std::erase_if(seams, [](const problem::Discontinuity& seam) { return !seam.on_face; });
  append(seams, regularity.flux_discontinuities);
  // What happens across a period counts as boundary misfit.
  std::erase_if(seams, [&](const problem::Discontinuity& seam) {
    const int face =
        seam.on_face ? mesh::input_face_of(formulation.coarse_mesh(), seam.near.on.as_face()) : -1;
    return face >= 0 && formulation.coarse_mesh().input.faces[face].is_periodic;
  });
  const Tape levels = level_sets(all, formulation.dim());

  std::map<std::string, ResidualNorms> misfits;
  std::set<mesh::CellOrFace> done;
  for (const problem::Discontinuity& seam : seams) {
    if (seam.on_face && done.insert(seam.near.on).second)
      add_face(formulation.coarse_mesh(), fluxes, seam,
               misfits[between(formulation.coarse_mesh().input, seam)]);
    if (const auto normal = seam.on_face ? std::nullopt : normal_of(seam, levels))
      raise(misfits["inside cells"],
            squared_jump(fluxes(seam.near), 0, fluxes(seam.far), 0, *normal, formulation.dim()),
            seam.near.x[0]);
  }
  std::vector<ResidualNorms> result;
  for (auto& [name, misfit] : misfits) {
    misfit.name = name;
    misfit.l2 = misfit.l2 ? std::optional(std::sqrt(*misfit.l2)) : std::nullopt;
    result.push_back(misfit);
  }
  return result;
}

} // namespace pinncheck::measure
