// Proof, for v; that for -v is the same. For a level t >= M, test the equation with g(v), where g rises
// linearly from 0 at t to 1 at t + h. Let H(v) be the integral of g from 0 to v, so that 0 <= H <= v g. Then
//   int (b . grad v + c v) g(v) = int c v g(v) - div(b) H(v) >= int (c - div b) H(v) >= 0,
// and these terms can be dropped. Let h tend to 0, and use Cauchy and Schwarz on the term in F:
//   k D <= Q + sqrt(P D),                                                                               (1)
// with Q = int |r|, D = -d/dt int |grad v|^2 and P = -d/dt int |F|^2, all over the set {v > t}.
//
// Let x(t) be the radius of the ball with that set's volume, and S(x) = 2, 2 pi x or 4 pi x^2 its surface.
// The volume falls at the rate S |x'|. By the isoperimetric inequality, the coarea formula, and Cauchy and
// Schwarz,
//   S <= perimeter of {v > t} = -d/dt int |grad v| <= sqrt(D S |x'|),      so      1 / D <= |x'| / S.
// Divide (1) by D, and integrate from M to sup v, over which x falls from at most R to 0:
//   k (sup v - M) <= int_0^R Q / S dx + int sqrt(P |x'| / S) dt.                                        (2)
// Let G(x) = int_x^R 1 / S, which is Green's function of the ball with its pole at the centre.
//
// The first term of (2). Q <= sup|r| S x / d, which gives sup|r| R^2 / (2 d). Also, Q is at most the integral
// over the ball of radius x of r*, the radially falling rearrangement of |r|. Exchanging the integrals gives
// int r* G <= |r| |G|, and |G|^2 = int_0^R G^2 S dx is
//   2 int (R - x)^2 / 4 = R^3 / 6,      int x log(R / x)^2 / (2 pi) = R^2 / (8 pi),
//   int (1 - x / R)^2 / (4 pi) = R / (12 pi).
//
// The second term. Where x < s, P <= sup|F|^2 S |x'| gives at most s sup|F|. Where x >= s, Cauchy and Schwarz
// give sqrt(int P dt) sqrt(int |x'| / S dt) <= |F| sqrt(G(s)).

#include "proof/symmetrisation.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "expression/continuity.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// s is the best of R, R / 2, R / 4 and so on. The last is 2e-18 R, below the size of any cell.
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

/// An entry of p.
Expr conservative_velocity(const forms::Formulation& formulation, int axis) {
  return derivative(flux_of(formulation)[axis], unknown());
}

void check_nonnegative(const mesh::CoarseMesh& coarse_mesh, Expr expression, const std::string& name) {
  const enclosure::Least minimum =
      enclosure::least_over(coarse_mesh, mesh::all_coarse_cells(coarse_mesh), expression);
  if (!(minimum.value >= 0))
    throw enclosure::Unproven(
        fmt::format("{} may be negative near {}", name, describe(minimum.at, coarse_mesh.dim())));
}

BallConstants prove_ball_constants(const forms::Formulation& formulation, const ScalarModel& model) {
  if (model.has_natural_part())
    throw enclosure::Unproven("values are not given on the whole boundary");
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const int dim = formulation.dim();
  // q is continuous, since this checks that p is, and `scalar_model` that p + q is.
  Expr adjoint_reaction = nonnegative_reaction(formulation, model);
  for (int axis = 0; axis < dim; ++axis) {
    const Expr b =
        derivative(source_of(formulation), unknown({axis})) - conservative_velocity(formulation, axis);
    adjoint_reaction = adjoint_reaction - spatial_derivative(b, axis);
  }
  check_nonnegative(coarse_mesh, adjoint_reaction, "c - div(b)");
  const double diffusion = enclosure::least_diffusion(coarse_mesh, model.diffusion);
  const Interval radius =
      pow(enclosure::volume_of(coarse_mesh).upper / unit_ball_volume(dim), 1.0 / Interval(dim));
  return {.dim = dim,
          .radius = radius,
          .diffusion = diffusion,
          .from_l2 = (sqrt(squared_green_norm(dim, radius)) / diffusion).upper,
          .from_supremum = (square(radius) / (2.0 * dim) / diffusion).upper,
          .hypotheses = {{"values are given on the whole boundary", "the conditions"},
                         {"c >= 0 and c - div(b) >= 0", "intervals on every cell"}}};
}

} // namespace

double BallConstants::from_flux(double supremum, double l2) const {
  double best = HUGE_VAL;
  for (int halvings = 0; halvings < effort::n_radii; ++halvings) {
    const Interval s = std::ldexp(radius.lower, -halvings);
    const Interval green = max(green_function(dim, radius, s), 0.0);
    best = std::min(best, ((s * supremum + sqrt(green) * l2) / diffusion).upper);
  }
  return best;
}

Expr nonnegative_reaction(const forms::Formulation& formulation, const ScalarModel& model) {
  Expr reaction = model.reaction;
  for (int axis = 0; axis < formulation.dim(); ++axis) {
    const Expr p = conservative_velocity(formulation, axis);
    if (may_jump(p))
      throw enclosure::Unproven("the advection may jump, which would hide a term on the interface");
    reaction = reaction - spatial_derivative(p, axis);
  }
  check_nonnegative(formulation.coarse_mesh(), reaction, "c");
  return reaction;
}

Expected<BallConstants> ball_constants(const forms::Formulation& formulation, const ScalarModel& model) {
  try {
    return prove_ball_constants(formulation, model);
  } catch (const enclosure::Unproven& reason) {
    return Absence{reason.what()};
  }
}

} // namespace pinncheck::proof
