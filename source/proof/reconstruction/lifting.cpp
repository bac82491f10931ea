// Proof. Call the vertices, edges and faces of a coarse cell its entities. On an entity S some unit
// coordinates are fixed at 0 or 1. Let x_S be the point x with those coordinates so fixed, and let H_S(x) be
// the product, over those coordinates, of the hats max(0, 1 - |x - x_S| / h). Then 0 <= H_S <= 1, and
// |dH_S/dt| <= 1 / h if t is fixed on S; otherwise H_S does not depend on t.
//
// Start from z = 0. For the vertices in G, then the edges, then the faces, add the term H_S(x) r_S(x_S),
// where r_S is m less the terms of lower dimension. r_S vanishes on the boundary of S, and the hats vanish on
// the opposite face. So a term is zero on each face of the cell that does not hold S, and on one that does it
// depends only on that face's coordinates. Hence z is continuous from cell to cell, and z = m on G.
// Cells share a vertex or an edge only if a chain of faces through it joins them, as in
// conforming_correction.cpp. Where the domain is pinched, m and z may so have a value on each side.
//
// As h <= 1/2, in the half, quarter or eighth of the cell at one vertex only the entities at that vertex
// count: in 3D three faces, three edges and the vertex. There, by inclusion and exclusion, r_S is the
// alternating sum of m at S and at the entities T of S, each with its hats. As H_S(x) H_T(x_S) = H_T(x),
// collecting the terms gives
//   z(x) = sum over T in G of c_T H_T(x) m(x_T),
//   c_T  = sum over the S in G that hold T of (-1)^(dim S - dim T).
// For a face, c_T = 1. For an edge (in 2D: the vertex), c_T = 1 - F with F <= 2 faces, so |c_T| <= 1. For the
// vertex in 3D, c_T = 1 - E + F with E edges and F faces. A face brings its edges along, so F = 0 has E <= 3,
// F = 1 has E = 2 or 3, and F = 2 or 3 has E = 3. So -2 <= c_T <= 1.
//
// Each term is at most |c_T| M. Its derivative by t is at most |c_T| M / h if t is fixed on T. Otherwise t
// runs along T, which lies in a face in G, and the derivative is at most |c_T| D. Summing |c_T| over all T,
// over those along t, and over the others gives the factors a, b and c below.
//
// In 3D they are not sharp, since the largest |c_T| do not occur together: (7, 3, 4) would do.

#include "proof/reconstruction/lifting.h"

#include "numerics/taylor_model.h"
#include "support/assertions.h"

namespace pinncheck::proof {
namespace {

/// The a, b and c of the theorem.
struct LiftingFactors {
  double all = 0;
  double tangential = 0;
  double normal = 0;
};

/// By dimension. Each sum lists the faces, the edges, and the vertex.
constexpr std::array<LiftingFactors, 3> lifting_factors{{
    {.all = 1, .tangential = 0, .normal = 1},
    {.all = 2 + 1, .tangential = 1, .normal = 1 + 1},
    {.all = 3 + 3 + 2, .tangential = 2 + 1, .normal = 1 + 2 + 2},
}};

} // namespace

W1InfinityBound operator+(const W1InfinityBound& a, const W1InfinityBound& b) {
  return {rounded_up(a.value + b.value), rounded_up(a.derivative + b.derivative),
          rounded_up(a.rate + b.rate)};
}

W1InfinityBound larger(const W1InfinityBound& a, const W1InfinityBound& b) {
  return {std::max(a.value, b.value), std::max(a.derivative, b.derivative), std::max(a.rate, b.rate)};
}

W1InfinityBound bound_lifting(const W1InfinityBound& data, double width, int dim) {
  PINNCHECK_ASSERT(width > 0 && width <= max_lifting_width, "a lifting cannot have the width {}", width);
  const LiftingFactors& factors = lifting_factors.at(dim - 1);
  // In 1D a face is a point, and has no derivative along it.
  const double tangential = dim > 1 ? factors.tangential * data.derivative : 0;
  return {.value = rounded_up(factors.all * data.value),
          .derivative = rounded_up(tangential + factors.normal * data.value / width),
          .rate = rounded_up(factors.all * data.rate)};
}

} // namespace pinncheck::proof
