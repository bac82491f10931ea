#include "spectra/findings.h"

#include "constants/results.h"
#include "expression/printer.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::spectra {

bool is_weighted(const Request& request) {
  const forms::Formulation& formulation = request.formulation;
  return request.own_norm != nullptr && !formulation.problem.typed_form && !formulation.form.weight.is(1);
}

PencilPair laplacian_eigenvalue(const forms::StatedOperator& stated, const GalerkinSpace& space,
                                const constants::Linearization& at, const PencilSearch& search) {
  const forms::VariationalProblem& problem = stated.problem;
  const forms::WeakForm gradients = forms::inner_product_form(problem.blocks, problem.dim(), Norm::h1_semi);
  Statement statement{.stated = {.problem = problem},
                      .norm = forms::inner_product_form(problem.blocks, problem.dim(), Norm::l2)};
  statement.stated.problem.form = gradients;
  if (problem.dim() == 1)
    statement.stated.point_conditions = stated.point_conditions;
  statement.constraints = find_kernel(statement.stated, gradients, at).constraints;
  return SpaceSpectrum(statement, space).coercivity(search).value().alpha;
}

std::vector<constants::Mode> modes_of(const Coercivity& coercivity, const GalerkinSpace& space) {
  std::vector<constants::Mode> modes;
  for (const PencilPair& pair : coercivity.pairs) {
    constants::Mode& mode = modes.emplace_back(space.mode(pair.vector));
    mode.discrete = pair.value;
    mode.value = Estimate{pair.value, pair.uncertainty()};
  }
  return modes;
}

constants::NumericalRange range_of(const Coercivity& coercivity, std::vector<Complex> points,
                                   const RangeLimits& limits) {
  const Complex nearest = coercivity.range.value().nearest;
  append(points, limits.points);
  points.push_back(nearest);
  return {.nearest = nearest, .outline = extreme_points(points), .rays = limits.rays};
}

void qualify_verdict(const InfSup& inf_sup, constants::Constants& results) {
  if (!results.is_well_posed.has_value() ||
      (*results.is_well_posed ? inf_sup.is_sufficient : inf_sup.is_necessary))
    return;
  results.is_well_posed =
      Absence{*results.is_well_posed
                  ? "Brezzi's theorem needs two blocks of constraints that are transposes, and no term "
                    "between the multipliers but a penalty"
                  : "the constraint is unstable, but the term between the multipliers may make up for that"};
  results.warnings.push_back(
      fmt::format("Whether the problem is well posed is left open: {}.", results.is_well_posed.reason()));
}

void describe_statement(const Request& request, const forms::StatedOperator& stated, const Kernel& kernel,
                        constants::Constants& results) {
  const problem::Problem& problem = request.formulation.problem;
  results.own_norm = request.own_norm != nullptr ? request.own_norm->name : "";
  results.is_saddle = stated.problem.has(forms::Role::multiplier);
  results.kernel = kernel.summary;
  if (is_weighted(request))
    results.warnings.push_back(
        fmt::format("The equations have an axis, so they are integrated with the weight {}.",
                    to_text(request.formulation.form.weight, problem.vocabulary)));
  if (kernel.null_space_of_form && !results.range && request.n_modes == 1 &&
      results.is_coercive.optional() == false && results.alpha_guess >= -results.rounding)
    results.warnings.push_back(fmt::format("a(v, v) vanishes for {}, whose norm does not. With --modes, the "
                                           "next eigenvalue is the coercivity constant without them.",
                                           *kernel.null_space_of_form));
  if (request.own_norm == nullptr && !request.formulation.form.weight.is(1) &&
      results.is_coercive.optional() != true)
    results.warnings.push_back(constants::hint_at_weighted_norm(request.norm));
  if (results.range)
    results.range->is_free_in_phase = forms::is_complex_linear(request.formulation.problem);
  if (!stated.is_sesquilinear && std::ranges::any_of(problem.fields(), &Field::is_complex))
    results.warnings.emplace_back("alpha is that of the real part of the form. A numerical range needs a "
                                  "complex form whose fields are all complex.");
}

} // namespace pinncheck::spectra
