#include "proof/stationary/classes.h"

#include "expression/calculus.h"
#include "proof/common/attempt.h"
#include "proof/common/slope_bound.h"
#include "proof/stationary/curl_curl.h"
#include "proof/stationary/scalar_majorant.h"
#include "proof/stationary/semilinear.h"
#include "proof/stationary/stokes.h"
#include "proof/stationary/system_majorant.h"

namespace pinncheck::proof {

Majorant stationary_majorant(const forms::Formulation& formulation) {
  if (!formulation.form.curl_components.empty())
    return curl_curl_majorant(formulation);
  const DivergenceSystem system = divergence_system(formulation);
  if (formulation.form.has(forms::Role::multiplier))
    return stokes_majorant(formulation, system);
  if (system.n_functions > 1)
    return system_majorant(formulation, system);

  const ScalarModel model = semilinear_model(system);
  if (is_affine(model.source))
    return scalar_majorant(formulation, system, model);
  // A slope that is bounded for all u gives bounds for every solution, and not only for one nearby.
  if (const std::optional<Expr> reaction = global_slope_bound(formulation.problem, model.source))
    if (const Expected<Majorant> monotone =
            attempt([&] { return scalar_majorant(formulation, system, model.with_reaction(*reaction)); }))
      return *monotone;
  return semilinear_majorant(formulation, system, model);
}

} // namespace pinncheck::proof
