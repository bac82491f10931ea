// Proof, in the notation of lifting.cpp, with h = 1/2. For each vertex, edge and face S, choose the formula
// U_S of one material that meets there. On a cell with the formula U, add terms H_S r_S as for the lifting,
// where r_S is the alternating sum of d_S = U_S - U at S and at the entities of S. The result V has the same
// trace on a face from both of its cells, as U itself drops out of that trace. Collecting the terms gives
//   V - U = sum over T of H_T(x) c_T(x_T),     c_T = sum over the S that hold T of (-1)^(dim S - dim T) d_S.
//
// On a face, |d_S| <= J. A chain of at most N - 1 interfaces joins any two materials at a point, so their
// formulas differ by at most (N - 1) J there. With f, e and v for faces, edges and the vertex:
//   on a face            c = d_f                                                      |c| <= J
//   on an edge           c = (d_e - d_f1) - d_f2                                      |c| <= N J
//   at a vertex in 3D    c = (d_v - d_e1) + (d_f1 - d_e2) + (d_f2 - d_e3) + d_f3      |c| <= (3 N - 2) J
// A vertex in 2D counts as an edge. Derivatives along T obey the same bounds, with D for J. The three sums of
// lifting.cpp become, since N >= 2,
//            all                       tangential        normal
//   1D       1 <= N                    0                 1 <= N
//   2D       2 + N <= 3 N              1 <= N            1 + N <= 2 N
//   3D       3 + 3 N + (3 N - 2)       2 + N <= 3 N      1 + 2 N + (3 N - 2) <= 5 N
//              <= 8 N
// which is N times the factors of the lifting.

#include "proof/reconstruction/network_continuity.h"

#include "enclosure/continuity.h"
#include "enclosure/inlined_quotients.h"
#include "expression/calculus.h"
#include "proof/common/faces.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
/// Only the order of magnitude of a jump matters.
constexpr double gap = 2;
/// The jump is a tiny difference of two formulas, which models of a low order would hide in their remainders.
constexpr int taylor_order = 6;
} // namespace effort

/// Rounding to two digits moves a number by less than this fraction. So a printed bound stays a bound.
constexpr double printing_margin = 0.05;

/// The faces of coarse cells between two materials, each once.
std::vector<mesh::Subface> material_interfaces(const mesh::CoarseMesh& coarse_mesh) {
  std::vector<mesh::Subface> interfaces;
  for (const mesh::Subface& face : mesh::all_coarse_faces(coarse_mesh)) {
    const int cell = face.cell.coarse_cell;
    const int neighbour = coarse_mesh.cells[cell].neighbours[face.face.number];
    if (neighbour > cell && !mesh::is_periodic(coarse_mesh, face) &&
        regions_of(coarse_mesh, neighbour) != regions_of(coarse_mesh, cell))
      interfaces.push_back(face);
  }
  return interfaces;
}

int count_materials(const mesh::CoarseMesh& coarse_mesh, const std::vector<mesh::Subface>& interfaces) {
  std::set<std::vector<int>> materials;
  for (const mesh::Subface& face : interfaces)
    materials.insert({regions_of(coarse_mesh, face.cell.coarse_cell), regions_beyond(coarse_mesh, face)});
  return count(materials);
}

/// The rows of `formula` on a face, less the same rows in the material beyond it.
enclosure::Cases jump_of(const mesh::CoarseMesh& coarse_mesh, const enclosure::EnclosedFormula& formula,
                         const enclosure::EnclosedGeometry& face) {
  enclosure::EnclosedGeometry beyond = face;
  beyond.regions = &regions_beyond(coarse_mesh, face.on.as_face());
  return enclosure::difference(formula(face), formula(beyond));
}

/// Turns rows that hold values, each followed by its gradient, into the derivatives by the unit coordinates
/// along a face.
enclosure::Cases tangential_derivatives(enclosure::Cases cases, const enclosure::EnclosedGeometry& face,
                                        int dim) {
  for (enclosure::Case& branch : cases) {
    const std::vector<TaylorModel> rows = std::exchange(branch.rows, {});
    for (int first = 0; first < count(rows); first += dim + 1) {
      enclosure::ModelVector gradient;
      std::copy_n(rows.begin() + first + 1, dim, gradient.begin());
      for (int axis = 0; axis < dim; ++axis)
        branch.rows.push_back(face.on.is_normal_to(axis) ? 0.0 : dot(gradient, face.tangents[axis]));
    }
  }
  return cases;
}

/// Collective. Throws Unproven unless the values have finite models everywhere. A formula such as atan(y / x)
/// jumps at a pole of its argument, which its gradient does not show.
///
/// ASSUMED: on a small subcell at the boundary, a quotient of sums, products and powers is continuous if
/// vanishing_orders.h bounds both it and the derivatives that the norm needs.
void check_bounded(const problem::Problem& problem, const problem::Ansatz& ansatz, const Exprs& components,
                   const enclosure::Stopping& stopping) {
  enclosure::EnclosedFormula values(enclosure::with_inlined_quotients(ansatz), components);
  values.allow_bounded_quotients(problem.coarse_mesh);
  const enclosure::Enclosure size = enclosure::enclose_supremum(
      problem.coarse_mesh, at_all_times(problem, mesh::all_coarse_cells(problem.coarse_mesh)), values,
      {.deadline = stopping.deadline, .slack = std::numeric_limits<double>::max()});
  if (!std::isfinite(size.upper))
    throw enclosure::Unproven("the network may have a pole or a jump near " +
                              describe(size.at, problem.dim()));
}

} // namespace

NetworkContinuity prove_network_continuity(const problem::Problem& problem, const problem::Ansatz& ansatz,
                                           const Exprs& components, double max_jump,
                                           const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  if (!enclosure::is_continuous(ansatz))
    throw enclosure::Unproven(
        "the network may jump where it switches between branches, as at an if or a step function");
  if (enclosure::has_quotients(ansatz))
    check_bounded(problem, ansatz, components, stopping.part(2));
  if (!any_has(ansatz.components, uses::region) && !any_has(ansatz.inputs, uses::region)) {
    const char* evidence = ansatz.has_branches() ? "its branches agree where they meet" : "it has no branch";
    return {.correction = {}, .hypothesis = {"the network is continuous", evidence}};
  }
  const int dim = coarse_mesh.dim();
  const std::vector<mesh::Subface> interfaces = material_interfaces(coarse_mesh);
  const auto supremum_of = [&](const enclosure::Enclosing& rows, const enclosure::Stopping& time) {
    return enclosure::enclose_supremum(coarse_mesh, at_all_times(problem, interfaces), rows,
                                       {.gap = effort::gap, .deadline = time.deadline, .slack = max_jump},
                                       effort::taylor_order);
  };
  const enclosure::EnclosedFormula value(ansatz, components);
  const enclosure::EnclosedFormula value_and_gradient(ansatz, with_partials(components, dim, 1));
  const auto value_rows = [&](const enclosure::EnclosedGeometry& face) {
    return jump_of(coarse_mesh, value, face);
  };
  const auto derivative_rows = [&](const enclosure::EnclosedGeometry& face) {
    return tangential_derivatives(jump_of(coarse_mesh, value_and_gradient, face), face, dim);
  };

  const enclosure::Enclosure jump = supremum_of(value_rows, stopping.part(2));
  if (jump.lower > max_jump)
    throw enclosure::Unproven(fmt::format("the network jumps between regions, by at least {:.2g} near {}",
                                          (1 - printing_margin) * jump.lower, describe(jump.at, dim)));
  const double derivative_jump = supremum_of(derivative_rows, stopping).upper;
  const int n_materials = count_materials(coarse_mesh, interfaces);
  // The lifting's bounds are rounded up by enough to cover these two products.
  return {
      .correction =
          bound_lifting({n_materials * jump.upper, n_materials * derivative_jump}, max_lifting_width, dim),
      .hypothesis = {fmt::format("between regions the network jumps by at most {:.2g}, which is allowed for",
                                 (1 + printing_margin) * jump.upper),
                     "Taylor models on every interface"}};
}

} // namespace pinncheck::proof
