// Proof, for v; that for -v is the same. For a level t >= l, test the equation with g(v), where g rises
// linearly from 0 at t to 1 at t + h. Let H(v) be the integral of g from 0 to v, so that 0 <= H <= v g. As
// v grad g(v) = grad(v g - H) and g grad v = grad H, integration by parts turns the lower-order terms into at
// least
//   int (c0 - div p) (v g - H) + (c0 - div q) H + int_N (p . n - dg_N/du) (v g - H) + (q . n - dg_N/du) H,
// with like terms on the periodic faces. That is at least -C int v g - B int_N v g, where N now takes in
// those faces. Let h tend to 0, and use Cauchy and Schwarz on the term in F:
//   k D <= Q + W a + sqrt(P D).                                                                          (1)
// Here Q = int |r| + C |v|, D = -d/dt int |grad v|^2 and P = -d/dt int |F|^2, all over the set {v > t}; a is
// the area of that set's part of N, and W = sup|r_N| + B sup|v|.
//
// Let x(t) <= R be the radius of the ball with that set's volume, and S(x) = 2, 2 pi x or 4 pi x^2 its
// surface. The volume is S x / d, and falls at the rate S |x'|. Let I be the area of the set's boundary
// within the domain. The trace inequality for its indicator function, and the isoperimetric inequality, give
//   a <= c0' S R / d + c1' I,      S <= I + a;      so      S <= kappa I,      a <= (kappa - 1) I.
// By the coarea formula, and Cauchy and Schwarz,
//   I = -d/dt int |grad v| <= sqrt(D S |x'|),
//   1 / D <= kappa^2 |x'| / S,      I / D <= kappa |x'|.
// Divide (1) by D, and integrate from l to sup v, over which x falls from at most R to 0:
//   k (sup v - l) <= kappa^2 int_0^R Q / S dx + kappa (kappa - 1) R W + kappa int sqrt(P |x'| / S) dt. (2)
// Let G(x) = int_x^R 1 / S, which is Green's function of the ball with its pole at the centre.
//
// The first term of (2). Q <= sup|r| S x / d, which gives sup|r| R^2 / (2 d). Also, Q is at most the integral
// over the ball of radius x of r*, the radially falling rearrangement of |r|. Exchanging the integrals gives
// int r* G <= |r| |G|, and |G|^2 = int_0^R G^2 S dx is
//   2 int (R - x)^2 / 4 = R^3 / 6,      int x log(R / x)^2 / (2 pi) = R^2 / (8 pi),
//   int (1 - x / R)^2 / (4 pi) = R / (12 pi).
//
// The last term. Where x < s, P <= sup|F|^2 S |x'| gives at most s sup|F|. Where x >= s, Cauchy and Schwarz
// give sqrt(int P dt) sqrt(int |x'| / S dt) <= |F| sqrt(G(s)).

#include "proof/inequalities/symmetrisation.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

namespace effort {
/// R and s are each the best of a first one, its half, its quarter and so on. The last is 2e-18 of the first,
/// below the size of any cell.
constexpr int n_radii = 60;
} // namespace effort

Interval unit_ball_volume(int dim) {
  const std::array volumes{Interval(2), pi_interval(), 4.0 * pi_interval() / 3.0};
  return volumes.at(dim - 1);
}

/// G(s).
Interval green_function(int dim, const Interval& radius, const Interval& s) {
  if (dim == 1)
    return (radius - s) / 2.0;
  if (dim == 2)
    return log(radius / s) / (2.0 * pi_interval());
  return (1.0 / s - 1.0 / radius) / (4.0 * pi_interval());
}

/// |G|^2.
Interval squared_green_norm(int dim, const Interval& radius) {
  if (dim == 1)
    return radius * square(radius) / 6.0;
  if (dim == 2)
    return square(radius) / (8.0 * pi_interval());
  return radius / (12.0 * pi_interval());
}

/// Nothing if the radius is too large for the theorem, or for the term in sup|v| to be moved to the left.
std::optional<SupremumFactors> factors_for(int dim, double radius, double diffusion,
                                           const LowerOrderTerms& terms) {
  const Interval r = radius;
  const Interval shrinking = 1.0 - terms.trace.value * r / Interval(dim);
  const Interval kappa = ((1.0 + Interval(terms.trace.gradient)) / shrinking).upper;
  const Interval of_natural = kappa * (kappa - 1.0) * r / diffusion;
  const Interval left = 1.0 - of_natural * terms.on_faces;
  if (!(shrinking.lower > 0 && left.lower > 0))
    return std::nullopt;
  const Interval of_sources = square(kappa) / diffusion / left;
  return SupremumFactors{.dim = dim,
                         .radius = radius,
                         .level_from_l2 = (1.0 / sqrt(unit_ball_volume(dim) * pow(r, Interval(dim)))).upper,
                         .of_level = (1.0 / left).upper,
                         .of_source = (of_sources * sqrt(squared_green_norm(dim, r))).upper,
                         .of_natural = (of_natural / left).upper,
                         .of_largest_source = (of_sources * square(r) / (2.0 * dim)).upper,
                         .of_flux_terms = (kappa / diffusion / left).upper};
}

} // namespace

LowerOrderTerms lower_order_terms(const ScalarModel& model, const TraceFactors& trace) {
  const enclosure::Arguments arguments(*model.problem);
  LowerOrderTerms terms{.on_faces = model.periodic_mismatch, .trace = trace};
  for (const Exprs& velocity : {model.p, model.q}) {
    terms.in_cells =
        std::max(terms.in_cells,
                 enclosure::greatest_negative_part(arguments, model.reaction - divergence_of(velocity)));
    for (int part = 0; part < count(model.beta); ++part) {
      const Expr on_face = dot(velocity, normal_vector(model.dim())) + model.robin[part];
      if (model.beta[part])
        terms.on_faces =
            std::max(terms.on_faces, -enclosure::least_over(arguments, model.faces_of(part), on_face).value);
    }
  }
  return terms;
}

double SupremumFactors::of_flux(double supremum, double l2) const {
  double best = HUGE_VAL;
  for (int halvings = 0; halvings < effort::n_radii; ++halvings) {
    const Interval s = std::ldexp(radius, -halvings);
    const Interval green = max(green_function(dim, radius, s), 0.0);
    best = std::min(best, (of_flux_terms * (s * supremum + sqrt(green) * l2)).upper);
  }
  return best;
}

Symmetrisation symmetrisation(const ScalarModel& model) {
  const int dim = model.dim();
  const LowerOrderTerms terms = lower_order_terms(model, factors_of_open_faces(model));
  const double diffusion = enclosure::least_diffusion(*model.problem, model.diffusion);
  const double radius =
      pow(enclosure::volume_of(model.coarse_mesh()).upper / unit_ball_volume(dim), 1.0 / Interval(dim)).upper;
  Symmetrisation result{
      .lower_order = terms,
      .hypotheses = {{"the advection is continuous, and the terms of lower order are bounded below",
                      "intervals on every cell"}}};
  for (int halvings = 0; halvings < effort::n_radii; ++halvings)
    if (std::optional<SupremumFactors> factors =
            factors_for(dim, std::ldexp(radius, -halvings), diffusion, terms)) {
      // No set is larger than the domain.
      if (halvings == 0)
        factors->level_from_l2 = 0;
      result.by_radius.push_back(*factors);
    }
  if (result.by_radius.empty() || !std::isfinite(terms.in_cells))
    throw enclosure::Unproven("a term of lower order, or the divergence of the advection, may be unbounded");
  return result;
}

} // namespace pinncheck::proof
