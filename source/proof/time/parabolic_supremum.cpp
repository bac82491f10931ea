// Proof, for e; that for -e is the same. Let v = exp(-C t / m) e, with t = 0 at the start of the step. That
// makes no residual larger, and the terms of lower order in the domain are then not negative (see
// symmetrisation.cpp). For a number l >= S0, test the equation with
//   z = max(0, v - l - t (sup|rho| + c0' g) / m),
// which is zero at the start and on the Dirichlet faces. The terms on the open faces are at most g int_N z,
// and so at most g (c0' int z + c1' int |grad z|). The rise of the level makes up for the terms in int z.
// With G = sup|F| + c1' g, Young's inequality leaves
//   d/dt int m z^2 + k |grad z|^2 <= G^2 volume{z > 0} / k.
// Let a(l) be the measure of {z > 0} in space and time. Then m max|z|^2 and k int |grad z|^2 dt are at most
// G^2 a(l) / k.
//
// Extend z^2 by zero. By the trace inequality, its total variation is at most
//   T = |z| (2 (1 + c1') |grad z| + c0' |z|),      with
//   int T^2 dt <= max|z|^2 D^2 G^2 a(l) / k.
// Sobolev's inequality in 2D, and sup z^2 <= T / 2 in 1D, give
//   int z^4 <= T^2 / (4 pi)  in 2D;      int z^6 <= |z|^2 T^2 / 4  in 1D.
// For l' > l, z exceeds l' - l on a set of measure a(l'). Hence (l' - l)^p a(l') <= K a(l)^q, with
//   p = 4, q = 2, K = G^4 D^2 / (4 pi m k^2)  in 2D;      p = 6, q = 3, K = G^6 D^2 / (4 m^2 k^3)  in 1D.
// By Stampacchia's lemma a(S0 + s) = 0, where s^p = K a(S0)^(q-1) 2^(p q / (q-1)). As a(S0) <= V h, s is at
// most L G.

#include "proof/time/parabolic_supremum.h"

namespace pinncheck::proof {

double bound_parabolic_supremum(const DeGiorgiConstants& constants, double at_start, const Interval& duration,
                                const LargestResiduals& residuals) {
  PINNCHECK_ASSERT(constants.dim <= 2, "the theorem is for one or two dimensions");
  const Interval m = constants.mass;
  const Interval k = constants.diffusion;
  const TraceFactors& trace = constants.lower_order.trace;
  const Interval d = 2.0 * (1.0 + Interval(trace.gradient)) / sqrt(k) + trace.value * sqrt(duration / m);
  const Interval measure = constants.volume * duration;
  const Interval of_flux =
      constants.dim == 1
          ? sqrt(Interval(8)) * pow(square(d * measure / (2.0 * m)) / (k * square(k)), 1.0 / Interval(6))
          : 4.0 * sqrt(sqrt(square(d) * measure / (4.0 * pi_interval() * m * square(k))));
  const Interval growth = exp(constants.lower_order.in_cells * duration / m);
  const Interval of_natural = growth * (duration * trace.value / m + of_flux * trace.gradient);
  const Interval left = 1.0 - of_natural * constants.lower_order.on_faces;
  if (!(left.lower > 0))
    return HUGE_VAL;
  return ((growth * (at_start + duration * residuals.source / m + of_flux * residuals.flux) +
           of_natural * residuals.natural) /
          left)
      .upper;
}

} // namespace pinncheck::proof
