// Proof. v = u - w lies in V. For any z in V we have R(u; z) = 0, and so
//   R(u; z) - R(w; z) = -int flux(w) . grad z - int source(w) z + int_N g_N(w) z.
// Add Green's formula, 0 = int y . grad z + int div y z - int_N y . n z; the periodic faces cancel. The right
// side becomes
//   int F . grad z + int rho z + int_N rho_N z.
// By Cauchy and Schwarz, these are at most |A^(-1/2) F| |||z|||, |rho| C_F |||z||| and |rho_N| C_T |||z|||.
// The left side is at least theta |||v||| |||z|||: for z = v by scalar_model.h, or for the z of
// spectral_gap.h. Here A is the symmetric part; with A = L L^T, |A^(-1/2) F| = |L^(-1) F|.
//
// If constants solve the homogeneous problem, take v less its mean. A uniform source g drops out when it is
// tested with that. It does enter the bound on the supremum; z = 1 shows that
//   |g| volume <= int |rho| + int_N |rho_N|.

#include "proof/stationary/scalar_majorant.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "proof/common/attempt.h"
#include "proof/inequalities/spectral_gap.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// Data without values or a reaction have no solution if their integrals miss each other by more than this
/// fraction of their size. The search for that defect gets so many seconds.
constexpr double max_relative_defect = 1e-6;
constexpr double defect_seconds = 3;
} // namespace effort

enum ScalarTerm { weighted_flux_term, flux_term, source_term, natural_term };

/// sqrt(weight+) (U - w), unless that is zero.
Exprs weighted_difference(const DivergenceSystem& system, Expr weight) {
  const Expr row = call(Op::sqrt, Expr::make(Op::max, {weight, 0.0})) * less_surrogate(system, unknown());
  return row.is(0) ? Exprs{} : Exprs{row};
}

/// With A = L L^T, the square of |||U - w||| is the integral of |L^T grad(U - w)|^2 + sigma+ (U - w)^2 over
/// the cells, plus that of beta+ (U - w)^2 over the natural faces. So it is one L2 norm.
Distance energy_distance(const DivergenceSystem& system, const ScalarModel& model) {
  const int dim = model.dim();
  const Exprs factor = model.diffusion_factor();
  Distance distance{.key = energy_key, .in_cells = Exprs(dim), .continuous = {scalar_component}};
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j <= i; ++j)
      distance.in_cells[j] =
          distance.in_cells[j] + factor[i * dim + j] * less_surrogate(system, unknown({i}));
  append(distance.in_cells, weighted_difference(system, model.sigma));
  for (const std::optional<Expr>& beta : model.beta)
    distance.on_parts.push_back(weighted_difference(system, beta.value_or(0.0)));
  if (std::ranges::all_of(distance.on_parts, &Exprs::empty))
    distance.on_parts.clear();
  return distance;
}

/// The best over all radii. `l2` bounds |u - w|.
double bound_supremum(const Symmetrisation& comparison, const Sizes& sizes, double l2) {
  const Interval source = sizes[source_term].l2() + Interval(comparison.lower_order.in_cells) * l2;
  double best = HUGE_VAL;
  for (const SupremumFactors& factors : comparison.by_radius) {
    const Interval bound = Interval(factors.of_level) * factors.level_from_l2 * l2 +
                           factors.of_source * source +
                           Interval(factors.of_natural) * sizes[natural_term].largest +
                           factors.of_flux(sizes[flux_term].largest, sizes[flux_term].l2());
    best = std::min(best, bound.upper);
  }
  return best;
}

/// Collective. Throws Unproven unless the problem is the plain one of Neumann, with data that may be
/// compatible.
void check_pure_neumann(const DivergenceSystem& system, const ScalarModel& model) {
  const auto is_zero = [](Expr entry) { return entry.is(0); };
  if (!model.is_symmetric || model.source.has(uses::field) || !std::ranges::all_of(model.robin, is_zero) ||
      !std::ranges::all_of(model.beta, &std::optional<Expr>::has_value))
    throw enclosure::Unproven("the solution has a free constant (it is unique only up to one), and the proof "
                              "for that case covers pure diffusion only");
  const mesh::CoarseMesh& coarse_mesh = system.coarse_mesh();
  const enclosure::EnclosedFormula source({}, {model.source});
  std::vector<enclosure::EnclosedFormula> fluxes;
  for (const BoundaryPart& part : system.parts)
    fluxes.emplace_back(problem::Ansatz{}, Exprs{-at_zero_fields(part.normal_fluxes[0].value())});
  const auto data = [&](const enclosure::EnclosedGeometry& at) {
    return at.on.is_face() ? fluxes[system.index_of_part(at.on.as_face())](at) : source(at);
  };
  const auto size_of_data = [&](const enclosure::EnclosedGeometry& at) {
    return enclosure::Cases{{{enclosure::hull_of(data(at))[0].range().magnitude()}}};
  };
  enclosure::Prisms pieces = enclosure::prisms_over(mesh::all_coarse_cells(coarse_mesh));
  append(pieces, enclosure::prisms_over(mesh::boundary_faces(coarse_mesh)));
  const double tolerance =
      effort::max_relative_defect *
      enclosure::enclose_integral(coarse_mesh, pieces, size_of_data, {.slack = HUGE_VAL}).upper;
  const Interval defect = enclosure::enclose_integral(
      coarse_mesh, pieces, data,
      {.deadline = enclosure::deadline_in(effort::defect_seconds), .slack = tolerance});
  if (defect.lower > tolerance || defect.upper < -tolerance)
    throw enclosure::Unproven(
        "the source and the flux through the boundary do not balance, so there is no solution");
}

Majorant pure_neumann_majorant(const forms::Formulation& formulation, const DivergenceSystem& system,
                               const ScalarModel& model) {
  check_pure_neumann(system, model);
  const EnergyConstants constants = energy_constants(model, Functions::of_mean_zero);
  const Expected<Symmetrisation> comparison = attempt([&] { return symmetrisation(model); });
  const Field field = formulation.fields()[0];
  const bool is_free = is_mean_free(formulation, field);
  const Interval volume = enclosure::volume_of(system.coarse_mesh());
  Majorant majorant = scalar_terms(formulation, system, model, constants);
  majorant.conclude = [=](const Reconstruction&, Sizes sizes) {
    const Interval uniform_source =
        (Interval(sizes[source_term].absolute) + sizes[natural_term].absolute) / sqrt(volume);
    sizes[source_term].squared = square(sizes[source_term].l2() + uniform_source).upper;
    SurrogateErrors errors = scalar_errors(field, sizes, constants, comparison);
    errors.hypotheses.push_back({"the source and the flux through the boundary balance; if they just miss "
                                 "that, a uniform source makes up for it",
                                 "their integrals are not proven to differ by a millionth"});
    if (!is_free)
      for (const Norm norm : {Norm::l2, Norm::c0})
        errors.set(field, norm,
                   Absence{"a condition fixes the solution's constant, but the theorem bounds only the error "
                           "minus its mean"});
    return errors;
  };
  return majorant;
}

} // namespace

Majorant scalar_terms(const forms::Formulation& formulation, const DivergenceSystem& system,
                      const ScalarModel& model, const EnergyConstants& constants) {
  // L^(-1) F, by forward substitution.
  const int dim = model.dim();
  const Exprs factor = model.diffusion_factor();
  const Exprs defect = flux_defect(system, 0);
  Exprs weighted = defect;
  for (int i = 0; i < dim; ++i) {
    for (int j = 0; j < i; ++j)
      weighted[i] = weighted[i] - factor[i * dim + j] * weighted[j];
    weighted[i] = weighted[i] / factor[i * dim + i];
  }
  return {.system = system,
          .terms = {{.in_cells = weighted, .weight = 1},
                    {.in_cells = defect},
                    {.in_cells = {source_defect(system, 0)}, .weight = constants.friedrichs},
                    {.on_parts = natural_defect(system, 0), .weight = constants.trace}},
          .distances = distances_of(formulation, system),
          .eigenvalue = std::pow(constants.friedrichs, -2)};
}

SurrogateErrors scalar_errors(const Field& field, const Sizes& sizes, const EnergyConstants& constants,
                              const Expected<Symmetrisation>& comparison) {
  const double energy =
      rounded_up((sizes[weighted_flux_term].l2() + constants.friedrichs * sizes[source_term].l2() +
                  constants.trace * sizes[natural_term].l2()) /
                 constants.coercivity);
  const double l2 = rounded_up(constants.friedrichs * energy);
  SurrogateErrors errors{.bounds = {{energy_key, energy}}, .hypotheses = constants.hypotheses};
  errors.set(field, Norm::l2, l2);
  errors.set(field, Norm::h1_semi, rounded_up(energy / std::sqrt(constants.diffusion)));
  const double by_embedding = rounded_up(constants.embedding * energy);
  if (comparison) {
    errors.set(field, Norm::c0, std::fmin(by_embedding, bound_supremum(*comparison, sizes, l2)));
    append(errors.hypotheses, comparison->hypotheses);
  } else if (std::isfinite(constants.embedding)) {
    errors.set(field, Norm::c0, by_embedding);
  } else {
    errors.set(field, Norm::c0, Absence{comparison.reason()});
  }
  return errors;
}

Majorant scalar_majorant(const forms::Formulation& formulation, const DivergenceSystem& system,
                         const ScalarModel& model) {
  Majorant majorant;
  if (!formulation.constant_null_space.empty()) {
    majorant = pure_neumann_majorant(formulation, system, model);
    majorant.distances.push_back(energy_distance(system, model));
    return majorant;
  }
  const bool is_linear = is_affine(model.source);
  const Expected<EnergyConstants> coercive = attempt([&] { return energy_constants(model); });
  if (!coercive && !(is_linear && model.is_symmetric &&
                     enclosure::least_in_domain(formulation.problem, model.sigma).value < 0))
    throw enclosure::Unproven(coercive.reason());
  EnergyConstants constants = coercive ? *coercive : constants_from_spectral_gap(model);
  constants.hypotheses.insert(constants.hypotheses.begin(),
                              {is_linear
                                   ? "the problem is linear and scalar"
                                   : "the problem is scalar, and its nonlinear term rises with the solution",
                               "the equations"});
  const Expected<Symmetrisation> comparison = attempt([&] { return symmetrisation(model); });
  majorant = scalar_terms(formulation, system, model, constants);
  majorant.distances.push_back(energy_distance(system, model));
  majorant.conclude = [constants, comparison, field = formulation.fields()[0],
                       is_coercive = coercive.has_value()](const Reconstruction&, const Sizes& sizes) {
    SurrogateErrors errors = scalar_errors(field, sizes, constants, comparison);
    if (!is_coercive)
      errors.bounds[energy_key] = Absence{no_energy_norm};
    return errors;
  };
  return majorant;
}

} // namespace pinncheck::proof
