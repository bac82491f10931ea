#include "spectra/constants.h"

#include "constants/operator_cuts.h"
#include "expression/test_functions.h"
#include "spectra/kernel.h"
#include "spectra/limit_study.h"
#include "support/containers.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::spectra {
namespace {

/// Collective. The eigenvalues of a system such as Korn's cluster, which slows LOBPCG tenfold or stalls it.
/// And the usual way takes every saddle point for Stokes's. So it keeps only the systems that it alone has
/// figures for.
bool is_system_to_factorize(const forms::Formulation& formulation) {
  // Of the quadratic elements on the coarse mesh. Every rank would factorise them, many times over.
  const double max_dofs = formulation.dim() == 3 ? 6e4 : 4e5;
  if (formulation.components() == 1 || formulation.form.has(forms::Role::edge))
    return false;
  const std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(formulation.coarse_mesh());
  return std::exp2(formulation.dim()) * count(cells) * formulation.components() <= max_dofs &&
         !constants::find_operator_cuts(formulation, parallel::locally_owned(cells)).example;
}

/// Collective. Whether `constants::compute_constants` can answer the request, apart from its further modes.
bool is_usual(const Request& request) {
  const forms::Formulation& formulation = request.formulation;
  if (request.own_norm != nullptr || std::ranges::any_of(formulation.fields(), &Field::is_complex))
    return false;
  // Where equations have no bilinear form, the usual way knows best what to say.
  if (!formulation.problem.typed_form && !forms::has_stated_blocks(formulation))
    return true;
  if (request.norm == Norm::h2 || !forms::is_galerkin_form_as_stated(formulation) ||
      forms::why_not_of_second_order(formulation))
    return false;
  // The usual way takes a condition at a point for a spring.
  if (formulation.dim() == 1 && !formulation.point_constraints.empty())
    return false;
  if (request.effort != constants::Effort::coarse_estimate && is_system_to_factorize(formulation))
    return false;
  if (request.norm != Norm::h1_semi)
    return true;
  forms::StatedOperator stated = forms::stated_operator(formulation, 2);
  // Beyond 1D, a point holds nothing.
  stated.point_conditions.clear();
  return !find_kernel(stated, request.inner_product(stated.problem.blocks), request.at).summary;
}

void check_needs_no_mesh(const Request& request) {
  const problem::Problem& problem = request.formulation.problem;
  const bool of_norm = request.own_norm != nullptr && depends_on_mesh(request.own_norm->integrands());
  if (of_norm || depends_on_mesh(problem.typed_integrands()))
    throw InputError(fmt::format(
        "{}: the {} uses the cell size h or interior faces, so it has constants in one space only. Name that "
        "finite element space, as in --discrete 1, or --discrete dg1 for discontinuous elements.",
        problem.file.path.string(), of_norm ? "norm" : "form"));
}

} // namespace

constants::Constants constants_for(const Request& request) {
  check_needs_no_mesh(request);
  if (!is_usual(request))
    return limit_constants(request);
  constants::Constants found =
      constants::compute_constants(request.formulation, request.norm, request.at, request.effort);
  if (request.n_modes == 1 || found.modes.empty())
    return found;
  Request of_modes = request;
  of_modes.effort = constants::Effort::alpha;
  found.modes = limit_constants(of_modes).modes;
  if (!found.modes.empty())
    found.modes[0].value = found.alpha;
  return found;
}

} // namespace pinncheck::spectra
