#include "spectra/boundary_terms.h"

#include "expression/calculus.h"
#include "problem/own_norms.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "spectra/wave_limits.h"
#include "support/containers.h"

namespace pinncheck::spectra {
namespace {

/// What the terms of one integral over the boundary do with the derivatives that have no trace.
struct Traces {
  /// One stands beside a factor that has a trace, and is not tangential. Or it is of a yet higher order.
  bool has_unbounded_term = false;
  /// The quadratic form of the terms in which both factors lack a trace, as in a surface diffusion.
  Expr energy = 0.0;
  bool is_energy_positive = true;
};

Traces traces_in(const forms::BoundaryIntegral& integral, const forms::VariationalProblem& problem,
                 const std::vector<int>& orders) {
  // Far more than a problem has components, so that no two symbols get the same value.
  constexpr int stride = 1000;
  const auto excess = [&](const Symbol& symbol) { return count(symbol.partial) - orders[symbol.index]; };
  Traces traces;
  // A tangential derivative lies in H^(-1/2), so its product with a trace is bounded. This collects the
  // normal ones.
  Expr normal_part;
  for (const auto& [trial, test, coefficient] : forms::bilinear_terms(integral.integrand)) {
    if (problem.is_multiplier(trial.index) || problem.is_multiplier(test.index) ||
        std::max(excess(trial), excess(test)) < 0)
      continue;
    if (std::min(excess(trial), excess(test)) >= 0) {
      traces.energy = traces.energy +
                      problem::at_generic_state(coefficient) * Expr(trial) * field(test.index, test.partial);
      continue;
    }
    const bool is_trial_high = excess(trial) >= 0;
    const Symbol& high = is_trial_high ? trial : test;
    const Symbol& low = is_trial_high ? test : trial;
    traces.has_unbounded_term = traces.has_unbounded_term || excess(high) > 0;
    Expr term = coefficient * field(high.index) *
                problem::generic_value((is_trial_high ? 1 : 2) * stride + low.index, low.partial);
    for (const int axis : high.partial)
      term = term * normal(axis);
    normal_part = normal_part + term;
  }
  const std::vector<mesh::MappedPoints> samples = problem::sample_points(
      problem.coarse_mesh, mesh::boundary_faces_among(problem.coarse_mesh, integral.input_faces));
  const Exprs roots = problem::square_roots_of(traces.energy);
  traces.has_unbounded_term = traces.has_unbounded_term || !problem::vanishes(normal_part, samples);
  traces.is_energy_positive = problem::vanishes(traces.energy - dot(roots, roots), samples);
  return traces;
}

} // namespace

std::optional<std::string> why_traces_are_unbounded(const problem::Problem& problem,
                                                    const forms::VariationalProblem& stated,
                                                    const forms::WeakForm& norm) {
  const std::vector<int> orders =
      orders_of_components(stated.components(), {forms::unconditional_integrand(stated.form),
                                                 forms::unconditional_integrand(norm)});
  bool has_surface_energy = false;
  for (const forms::BoundaryIntegral& integral : stated.form.boundary_faces) {
    const Traces traces = traces_in(integral, stated, orders);
    // The natural conditions of equations were checked when they were read.
    if (problem.typed_form && (traces.has_unbounded_term || !traces.is_energy_positive))
      return "a term on the boundary contains a derivative that the terms over the domain do not bound. For "
             "Nitsche's method, name a space with --discrete";
    has_surface_energy = has_surface_energy || !traces.energy.is(0);
  }
  for (const forms::BoundaryIntegral& integral : norm.boundary_faces)
    if (!has_surface_energy && !traces_in(integral, stated, orders).energy.is(0))
      return "on the boundary, the norm contains a value or a derivative (a trace) that the form does not "
             "bound";
  return std::nullopt;
}

} // namespace pinncheck::spectra
