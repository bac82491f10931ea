// Proof. For any v, let c_v(x) be the difference quotient of s between w(x) and w(x) + v(x), with v(x) cut
// off at +-delta. It lies in the range of ds/du on the tube. Consider the linear problem for e in V that has
// c_v e in place of s(w + e) - s(w). By either hypothesis it has one solution, and the bounds of
// scalar_majorant.h hold for that, whatever v is. They bound e in H1, which is compact in L2, so by
// Schauder's theorem the map from v to e has a fixed point. (If s has kinks, smooth it and pass to the
// limit.) As sup|e| <= delta, nothing is cut off, and w + e solves the true problem.
//
// The difference of two solutions in the tube solves such a linear problem without data, and so vanishes.

#include "proof/stationary/semilinear.h"

#include "enclosure/coefficient_range.h"
#include "proof/common/attempt.h"
#include "proof/common/slope_bound.h"
#include "proof/inequalities/spectral_gap.h"
#include "proof/stationary/scalar_majorant.h"

#include <fmt/format.h>

#include <numbers>

namespace pinncheck::proof {
namespace {

namespace effort {
/// delta, relative to the size of w. A wider tube closes sooner, and a narrower one has better constants.
constexpr std::array relative_radii{1e-2, 1e-5};
/// In place of that size, if w is about zero.
constexpr double min_scale = 1e-6;
} // namespace effort

/// Collective. The bounds if the solution stays in the tube.
SurrogateErrors errors_in_tube(const ScalarModel& model, const Reconstruction& reconstruction,
                               const Sizes& sizes, double radius) {
  const Interval tube(-radius, radius);
  const Interval values = reconstruction.range(scalar_component) + tube;
  const ScalarModel from_below = model.with_reaction(slope_bound_on(*model.problem, model.source, values));
  Expected<EnergyConstants> constants = attempt([&] { return energy_constants(from_below); });
  if (!constants) {
    const auto values_on = [&](const mesh::Subcell& cell) {
      return reconstruction.range_on(scalar_component, cell) + tube;
    };
    constants = constants_from_spectral_gap(model, values_on, values);
  }
  SurrogateErrors errors = scalar_errors(model.problem->fields()[0], sizes, *constants,
                                         attempt([&] { return symmetrisation(from_below); }));
  errors.bounds[energy_key] = Absence{no_energy_norm};
  errors.notes = {"The problem may have several solutions. The bounds are for the one that Newton's method "
                  "finds from [initial], or else from zero."};
  errors.hypotheses.insert(
      errors.hypotheses.begin(),
      {fmt::format("a solution exists, and is the only one within about {:.2g} of the "
                   "finite element solution; the bounds are for it, and others may lie elsewhere",
                   radius),
       "the bound on the finite element solution's largest error is below that distance"});
  return errors;
}

/// Collective.
SurrogateErrors close_tube(const ScalarModel& model, const Reconstruction& reconstruction,
                           const Sizes& sizes) {
  std::string failure;
  for (const double relative_radius : effort::relative_radii) {
    const double radius = relative_radius * std::max(reconstruction.scale(), effort::min_scale);
    const Expected<SurrogateErrors> errors =
        attempt([&] { return errors_in_tube(model, reconstruction, sizes, radius); });
    if (!errors) {
      failure = "near the solution, " + errors.reason();
      continue;
    }
    const Expected<double>& largest = errors->at(model.problem->fields()[0], Norm::c0);
    if (largest && *largest <= radius)
      return *errors;
    throw enclosure::Unproven(
        largest ? "no finite element solution was close enough to prove that a solution exists"
                : largest.reason());
  }
  throw enclosure::Unproven(failure);
}

} // namespace

Majorant semilinear_majorant(const forms::Formulation& formulation, const DivergenceSystem& system,
                             const ScalarModel& model) {
  if (!formulation.constant_null_space.empty())
    throw enclosure::Unproven("the solution seems to have a free constant (to be unique only up to one), "
                              "which the proof for nonlinear problems does not cover");
  const double diffusion = enclosure::least_diffusion(formulation.problem, model.diffusion);
  const double typical_friedrichs =
      mesh::diameter(system.coarse_mesh().input) / std::numbers::pi / std::sqrt(diffusion);
  Majorant majorant =
      scalar_terms(formulation, system, model, constants_from(model, diffusion, typical_friedrichs));
  majorant.conclude = std::bind_front(close_tube, model);
  return majorant;
}

} // namespace pinncheck::proof
