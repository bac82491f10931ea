#include "reference/solvability.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "problem/pointwise.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

#include <numeric>

namespace pinncheck::reference {
namespace {

/// An imbalance below this share of the terms is put down to constants with few digits.
constexpr double negligible_imbalance = 2e-6;

/// The domain's volume, and the integral of the sizes of the terms that must cancel in an equation.
std::vector<double> volume_and_terms(const forms::Formulation& formulation,
                                     const fem::PiecewisePolynomial& fields, int component) {
  const Tape source({magnitude(formulation.form.source[component])});
  const Tape flux({call(Op::abs, formulation.form.normal_flux(component))});
  std::vector<double> sums(2);
  for (int leaf = 0; leaf < count(fields.active_cells); ++leaf) {
    mesh::CellsOrFaces patches = mesh::boundary_faces(formulation.coarse_mesh(), fields.active_cells[leaf]);
    patches.push_back(fields.active_cells[leaf]);
    for (const mesh::CellOrFace& patch : patches) {
      const mesh::MappedPoints at = mesh::mapped_quadrature(formulation.coarse_mesh(), patch, gauss(3));
      const Table values = problem::evaluate(!patch.is_face() ? source : flux, at, fields.on(leaf, at, 1));
      sums[0] += !patch.is_face() ? std::accumulate(at.JxW.begin(), at.JxW.end(), 0.0) : 0;
      sums[1] += std::inner_product(at.JxW.begin(), at.JxW.end(), values[0], 0.0);
    }
  }
  return parallel::sum(sums);
}

} // namespace

ComputationError singular_problem(const forms::Formulation& formulation) {
  std::string cause = "A coefficient may lie at an eigenvalue (resonance), or a condition may be missing.";
  if (const int pieces = mesh::count_pieces(formulation.coarse_mesh().input); pieces > 1)
    cause = fmt::format("The mesh has {} separate pieces: give each a condition on the values.", pieces);
  else if (!formulation.form.curl_components.empty())
    cause = "curl(curl(E)) does not see gradients: it needs a term such as c*E, with c at no eigenvalue.";
  else if (std::count(formulation.form.roles.begin(), formulation.form.roles.end(), forms::Role::primal) > 1)
    cause =
        "The conditions may leave a rigid motion free, a shift or a rotation: fix the displacement or the "
        "velocity on more of the boundary. Otherwise a coefficient may lie at an eigenvalue.";
  return ComputationError(
      fmt::format("{}: the problem is singular, or too nearly so: it has no unique solution to "
                  "compare with. {}",
                  formulation.problem.file.path.string(), cause));
}

void check_balance(const forms::Formulation& formulation, const std::vector<fem::Solution>& levels) {
  for (int k = 0; k < count(formulation.constant_null_space); ++k) {
    const int c = formulation.constant_null_space[k];
    const double imbalance = levels.back().compatibility_defects[k];
    const double change = std::abs(imbalance - levels[count(levels) - 2].compatibility_defects[k]);
    const std::vector<double> sums = volume_and_terms(formulation, levels.back().fields, c);
    // Rounding alone gives an imbalance that is small beside the terms, or that changes with the degree.
    if (std::abs(imbalance) > 20 * change && std::abs(imbalance) * sums[0] > negligible_imbalance * sums[1] &&
        sums[1] > 0)
      throw ComputationError(fmt::format(
          "{}: the problem is singular and has no solution. {} is fixed only up to a constant, so the "
          "sources in "
          "its equation must balance what crosses the boundary; they miss by {:.3g}. Mend the data, or give "
          "{}.",
          formulation.problem.file.path.string(), component_name(c, formulation.fields()),
          std::abs(imbalance) * sums[0],
          formulation.form.roles[c] == forms::Role::multiplier ? "the flow an outlet"
                                                               : "its value on part of the boundary"));
  }
}

} // namespace pinncheck::reference
