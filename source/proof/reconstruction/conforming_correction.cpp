// Proof. Cells "meet" at a point if a chain of faces through that point joins them; H1 asks for no more.
// Cells come from halving, so two that meet share a whole vertex, edge or face of the smaller one.
//
// Give each cell the tensor grid of the p + 1 Chebyshev points (1 - cos(i pi / p)) / 2 as its nodes. They are
// symmetric and include both ends, so cells of one size have the same nodes on what they share. A polynomial
// of degree p in each of k variables is at most L^k times its largest value at such nodes: L bounds their
// Lebesgue constant (Trefethen, Approximation Theory and Approximation Practice, theorem 15.2).
//
// Define w by its nodal values, on the largest cells first. Call a node x of a cell K hanging if it lies in a
// larger cell.
//  - At a hanging node, w takes the value that it has in the largest cell at x.
//  - At another node on a zero face, w = 0.
//  - At any other node, w takes the value of u_h in one cell, which depends on x alone.
// Two cells that meet then agree at the smaller one's nodes on what they share, and so on all of it: w is
// continuous. If a hanging node lies on a zero face, so does the whole vertex or edge of the larger cell that
// has the node in its interior. So by induction w vanishes on the zero faces.
//
// Let c = w - u_h on K. By (2), a chain of at most n - 1 faces joins any two cells at x, and one more may
// lead to a zero face. By (1), any two values of u_h at x, and on a zero face also 0, differ by at most n J.
// So |c(x)| <= n J unless x hangs.
//
// A hanging node x lies in the interior of a vertex, edge or face E of the largest cell K' at x. No node of
// K' on E hangs. That is plain if E is a vertex, as always in 1D. Otherwise the cell of the size of K' that
// holds K shares E with K' and is refined, so each vertex of E meets a cell of at most half the size of K'. A
// cell larger than K' that held a point of E would hold a vertex of E, against (3). Hence the correction on
// K' is at most n J at the nodes on E, and L^(d-1) n J at x. Going from K' to K adds n J.
//
// So |c| <= (1 + L^(d-1)) n J at all nodes of K, and L^d times that on all of K.

#include "proof/reconstruction/conforming_correction.h"

#include "enclosure/unproven.h"
#include "numerics/interval.h"
#include "proof/reconstruction/face_jumps.h"
#include "support/containers.h"
#include "support/parallel.h"

namespace pinncheck::proof {
namespace {

/// The n of (2); checks (3) too. All cells at a point hold one vertex of the smallest of them, and each holds
/// a subcell of that size there. So it is enough to look round each vertex of each cell.
int max_cells_at_a_point(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subcell>& cells) {
  const int dim = coarse_mesh.dim();
  const fem::ActiveCellIndex index(cells);
  std::vector<int> counts(cells.size());
  parallel::for_each(count(cells), [&](int k) {
    const Grid vertices = mesh::grid_on(cells[k], dim, {0, 1});
    for (int vertex = 0; vertex < 1 << dim; ++vertex) {
      const std::vector<mesh::PointInCell> around =
          mesh::copies_of(coarse_mesh, {cells[k], mesh::grid_point(vertices, vertex)});
      counts[k] = std::max(counts[k], count(around));
      for (const mesh::PointInCell& copy : around) {
        const std::optional<int> neighbour = index.holding(copy.cell);
        if (dim > 1 && neighbour && cells[*neighbour].size > 2 * cells[k].size)
          throw enclosure::Unproven("cells of the auxiliary mesh that meet differ by more than one level");
      }
    }
  });
  return std::ranges::max(counts);
}

} // namespace

double conforming_factor(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& functions) {
  const Interval dim = coarse_mesh.dim();
  const Interval lebesgue = 1.0 + 2.0 / pi_interval() * log(Interval(functions.pieces[0].degree + 1));
  const Interval cells = max_cells_at_a_point(coarse_mesh, functions.active_cells);
  return (pow(lebesgue, dim) * (1.0 + pow(lebesgue, dim - 1.0)) * cells).upper;
}

double bound_jumps(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& functions,
                   int function, const std::vector<InteriorFace>& faces,
                   const std::function<bool(const mesh::Subface&)>& is_zero_face) {
  std::vector<double> jumps(faces.size());
  parallel::for_each(count(faces),
                     [&](int k) { jumps[k] = bound_value_jump(coarse_mesh, functions, function, faces[k]); });
  double max_jump = jumps.empty() ? 0 : std::ranges::max(jumps);
  for (int cell = 0; cell < count(functions.pieces); ++cell)
    for (const mesh::Subface& face : mesh::boundary_faces(coarse_mesh, functions.active_cells[cell]))
      if (is_zero_face(face))
        max_jump = std::max(max_jump, bound_trace(functions.pieces[cell], function, face.face));
  return max_jump;
}

} // namespace pinncheck::proof
