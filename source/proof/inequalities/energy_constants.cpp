// Proof. With sigma- = max(-sigma, 0) <= S, we have |||v|||^2 = a+(v, v) + int sigma- v^2.
//
// C_F:    |||v|||^2 >= a+(v, v) >= lambda |v|^2.
// C_T:    |v|_N^2 <= c0 |v|^2 + 2 c1 |v| |grad v| by trace.h, and k |grad v|^2 <= |||v|||^2.
// theta:  |||v|||^2 <= a+(v, v) + S |v|^2 <= (1 + S / lambda) a+(v, v), and
//         a(v, v) >= a+(v, v) - B |v|_N^2 >= a+(v, v) - B C_T^2 |||v|||^2.
//
// lambda is the better of two bounds. One is k mu + inf sigma, where |grad v|^2 >= mu |v|^2 on V; mu = 0
// always does. The other is that of coercivity_bound.h. Functions of mean zero are orthogonal to the first
// eigenfunction of the diffusion alone, which is constant; so its second eigenvalue plus inf sigma will do.

#include "proof/inequalities/energy_constants.h"

#include "enclosure/coefficient_range.h"
#include "proof/common/attempt.h"
#include "proof/inequalities/coercivity_bound.h"
#include "proof/inequalities/trace.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// The values of 1 / (1 - theta) that are tried.
constexpr std::array negative_part_factors{2.0, 1.0625};
} // namespace effort

/// lambda, and where it comes from.
struct EigenvalueBound {
  double value = 0;
  std::string evidence;
};

constexpr auto by_elements = "Crouzeix-Raviart elements and a factorisation";

EigenvalueBound bound_eigenvalue(QuadraticForm form, double min_diffusion, double min_sigma) {
  for (std::optional<Expr>& beta : form.beta)
    if (beta)
      beta = Expr::make(Op::max, {*beta, 0.0});
  const bool is_held = form.is_held_all_round();
  const double mu = is_held ? eigenvalue_of_bounding_box(form.coarse_mesh()) : 0;
  EigenvalueBound best{(Interval(min_diffusion) * mu + min_sigma).lower,
                       is_held ? "the bounding box of the domain" : "intervals on every cell"};
  // That bound is good enough here, and a better one is not worth the factorisations.
  if (is_held && best.value >= min_diffusion * mu / 2)
    return best;
  try {
    const double eigenvalue = prove_least_eigenvalue(form);
    if (eigenvalue > best.value)
      best = {eigenvalue, by_elements};
  } catch (const enclosure::Unproven&) {
    if (!(best.value > 0))
      throw;
  }
  return best;
}

EigenvalueBound bound_mean_free_eigenvalue(QuadraticForm form, double min_sigma) {
  form.sigma = 0.0;
  for (std::optional<Expr>& beta : form.beta)
    beta = 0.0;
  const double eigenvalue = (Interval(prove_least_eigenvalue(form, 1)) + min_sigma).lower;
  if (!(eigenvalue > 0))
    throw enclosure::Unproven("the operator is not proven to be coercive");
  return {eigenvalue, by_elements};
}

/// A theta for the form without its terms on periodic faces, or zero. With n(v) the integrals of the negative
/// parts of sigma and beta, a(v, v) - theta |||v|||^2 = (1 - theta) (|||v|||^2 - n(v) / (1 - theta)).
double coercivity_by_elements(const QuadraticForm& form) {
  for (const double factor : effort::negative_part_factors) {
    const auto amplified = [&](Expr coefficient) {
      return Expr::make(Op::max, {coefficient, 0.0}) + factor * Expr::make(Op::min, {coefficient, 0.0});
    };
    QuadraticForm harder = form;
    harder.sigma = amplified(form.sigma);
    for (std::optional<Expr>& beta : harder.beta)
      if (beta)
        beta = amplified(*beta);
    if (attempt([&] { return prove_least_eigenvalue(harder); }))
      return (1.0 - 1.0 / Interval(factor)).lower;
  }
  return 0;
}

} // namespace

EnergyConstants constants_from(const QuadraticForm& form, double diffusion, double friedrichs) {
  const mesh::CoarseMesh& coarse_mesh = form.coarse_mesh();
  const Interval gradient = 1.0 / sqrt(Interval(diffusion));
  const TraceFactors on_open_faces = factors_of_open_faces(form);
  EnergyConstants constants{
      .diffusion = diffusion, .friedrichs = friedrichs, .trace = on_open_faces.bound(friedrichs, gradient)};
  if (coarse_mesh.dim() == 1)
    constants.embedding = embedding_factors(coarse_mesh).bound(friedrichs, gradient);
  constants.hypotheses = {
      {fmt::format("the diffusion is at least about {:.3g}", diffusion), "intervals on every cell"}};
  return constants;
}

EnergyConstants energy_constants(const ScalarModel& model, Functions functions) {
  const double diffusion = enclosure::least_diffusion(*model.problem, model.diffusion);
  const double min_sigma = enclosure::least_in_domain(*model.problem, model.sigma).value;
  const EigenvalueBound eigenvalue = functions == Functions::all
                                         ? bound_eigenvalue(model, diffusion, min_sigma)
                                         : bound_mean_free_eigenvalue(model, min_sigma);
  const Interval lambda = eigenvalue.value;
  EnergyConstants constants = constants_from(model, diffusion, (1.0 / sqrt(lambda)).upper);
  if (!std::isfinite(constants.trace))
    throw enclosure::Unproven("a cell at the boundary is too distorted for the trace inequality");
  const Interval squared_trace = square(Interval(constants.trace));
  Interval theta =
      1.0 / (1.0 - std::min(min_sigma, 0.0) / lambda) - model.negative_part_of_beta() * squared_trace;
  if (!(theta.lower > 0) && functions == Functions::all)
    theta = coercivity_by_elements(model) - model.periodic_mismatch * squared_trace;
  if (!(theta.lower > 0))
    throw enclosure::Unproven("the boundary term beta + dot(b, n)/2, with the Robin coefficient beta and the "
                              "advection b, is too negative for coercivity to be proven");
  constants.coercivity = theta.lower;
  constants.hypotheses.push_back(
      {fmt::format("the operator is coercive{}: its least eigenvalue is at least about {:.3g}",
                   functions == Functions::all ? "" : " on functions of mean zero", eigenvalue.value),
       eigenvalue.evidence});
  return constants;
}

} // namespace pinncheck::proof
