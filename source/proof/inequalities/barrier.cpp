// Proof, for v; that for -v is the same. Take any K > max(sup|r| / l, sup|r_N| / l_N), and z = v - M - K psi.
// Then L z <= -delta < 0, B z <= 0, and z <= 0 on the Dirichlet faces. As psi >= 0, a nonlinear term that
// makes c larger keeps this so. z is bounded, as every weak solution with bounded data is (Stampacchia).
//
// Suppose that sup z = t0 > 0, and test with f = max(z - t, 0), for 0 < t < t0. The terms in c and on the
// natural faces are not negative. With k a lower bound on the eigenvalues of A, and by Young's inequality,
//   k |grad f|^2 + delta int f <= sup|b| |grad f| |f| <= k |grad f|^2 + sup|b|^2 / (4 k) (t0 - t) int f.
// As int f > 0, this fails for t near t0. So z <= 0, and v <= M + K T.
//
// The fit only proposes psi. All three inequalities are then proven by Taylor models. A finite model of
// L psi also bounds each entry of b, unless psi is exactly constant along its axis.

#include "proof/inequalities/barrier.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "proof/common/residual_bounds.h"
#include "support/parallel.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

namespace effort {
constexpr std::array degrees{2, 4, 6, 8};
/// The fit asks for L psi = 1, and for B psi = a length: this fraction of the diameter. On a square that is
/// near the ratio of area to perimeter, which the divergence theorem suggests.
constexpr double length_fraction = 0.25;
/// The weight of psi = 0 on the Dirichlet faces. The theorem does not need that, but it keeps T small.
constexpr double dirichlet_weight = 0.02;
/// Added to the diagonal of the normal equations, which are singular if L and B annihilate a monomial.
constexpr double relative_regularisation = 1e-12;
constexpr double absolute_regularisation = 1e-100;
/// A fit with the relative misfit x costs a factor 1 / (1 - x). It is accepted below the first of these, and
/// at the highest degree below the second. Both must be below 1.
constexpr double good_misfit = 0.6;
constexpr double max_misfit = 0.95;
/// Those misfits and the range of psi are of order 1, and one digit of them is enough.
constexpr double gap = 1.1;
constexpr double slack = 0.02;
/// Each degree has up to this many searches for a supremum, and each gets that part of the time left.
constexpr int n_searches = 4;
/// Keeps the centre of the range of psi positive.
constexpr double min_relative_height = 1e-3;
} // namespace effort

// These make l and l_N positive.
static_assert(effort::good_misfit < 1 && effort::max_misfit < 1 && effort::length_fraction > 0);

/// The terms of an expression in the derivatives of u, plus `coefficient` times u.
Expr linear_operator(Expr expression, Expr coefficient) {
  Expr sum = coefficient * unknown();
  for (const Symbol& symbol : symbols_of({expression}, Symbol::Kind::field))
    if (!symbol.partial.empty())
      sum = sum + derivative(expression, Expr(symbol)) * Expr(symbol);
  return sum;
}

/// c. Throws Unproven unless p is continuous and c >= 0.
Expr nonnegative_reaction(const ScalarModel& model) {
  const Expr reaction = model.reaction - divergence_of(model.p);
  const enclosure::Least minimum = enclosure::least_in_domain(model.coarse_mesh(), reaction);
  if (!(minimum.value >= 0))
    throw enclosure::Unproven("the reaction coefficient c (that of the term c u) may be negative near " +
                              describe(minimum.at, model.dim()));
  return reaction;
}

/// B, for natural conditions.
Expr boundary_operator(const forms::Formulation& formulation, const forms::BoundaryConditions& conditions) {
  const Expr residual = expanded(natural_residual(formulation.form, conditions));
  return linear_operator(residual, derivative(residual, unknown()));
}

/// In coordinates that run from -1 to 1 over the bounding box.
Exprs monomials(const mesh::Mesh& mesh, int degree) {
  const problem::IntervalPoint bounding_box = problem::bounding_box(mesh.nodes);
  Exprs all;
  for (const Partial& factors : partials_up_to(mesh.dim, degree)) {
    Expr& monomial = all.emplace_back(1.0);
    for (const int axis : factors)
      monomial = monomial * ((coordinate(axis) - bounding_box[axis].middle()) / bounding_box[axis].radius());
  }
  return all;
}

/// The mean square, over some cells or faces, of weight * (expression - target), with psi for u.
struct LeastSquaresTerm {
  mesh::CellsOrFaces pieces;
  Expr expression;
  double target = 0;
  double weight = 1;
};

/// The polynomial of this degree with the smallest sum of `terms`, by the normal equations.
Expr least_squares_fit(const mesh::CoarseMesh& coarse_mesh, const std::vector<LeastSquaresTerm>& terms,
                       int degree) {
  const Exprs basis = monomials(coarse_mesh.input, degree);
  const int n = count(basis);
  Table matrix(n, n);
  std::vector<double> right_side(n);
  for (const LeastSquaresTerm& term : terms) {
    Exprs rows;
    for (const Expr& monomial : basis)
      rows.push_back(problem::Ansatz{coarse_mesh.dim(), {monomial}}.substituted(term.expression));
    rows.emplace_back(term.target);
    const Tape tape(rows);
    const std::vector<mesh::MappedPoints> points = problem::sample_points(coarse_mesh, term.pieces);
    for (const mesh::MappedPoints& at : points) {
      const Table values = problem::evaluate(tape, at);
      const Table products = times_transposed(values, values);
      const auto weighted = [&](double sum) {
        return sum * term.weight * term.weight / (count(points) * at.size());
      };
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j < n; ++j)
          matrix[i][j] += weighted(products[i][j]);
        right_side[i] += weighted(products[i][n]);
      }
    }
  }
  for (int i = 0; i < n; ++i)
    matrix[i][i] = matrix[i][i] * (1 + effort::relative_regularisation) + effort::absolute_regularisation;
  // Each rank checks psi on its own cells only, so all must mean the same.
  const std::vector<double> coefficients = parallel::of_first_rank(solve_dense(matrix, right_side));
  return dot(Exprs(coefficients.begin(), coefficients.end()), basis);
}

/// The terms of the fit on the boundary. Throws Unproven if the coefficient of v in B may be negative.
std::vector<LeastSquaresTerm> boundary_terms(const forms::Formulation& formulation, double length,
                                             double height) {
  std::vector<LeastSquaresTerm> terms;
  for (int set = 0; set < count(formulation.boundary.condition_sets); ++set) {
    const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[set];
    const std::vector<mesh::Subface> faces = enclosure::faces_of_set(formulation, set);
    if (is_dirichlet(conditions)) {
      terms.push_back(
          {.pieces = faces, .expression = unknown(), .weight = effort::dirichlet_weight / height});
      continue;
    }
    const Expr on_face = boundary_operator(formulation, conditions);
    if (!(enclosure::least_over(formulation.coarse_mesh(), faces, derivative(on_face, unknown())).value >= 0))
      throw enclosure::Unproven("a Robin condition's coefficient may be negative");
    terms.push_back({.pieces = faces, .expression = on_face, .target = length, .weight = 1 / length});
  }
  return terms;
}

} // namespace

Barrier find_barrier(const forms::Formulation& formulation, const ScalarModel& model,
                     const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(coarse_mesh);
  const Expr in_cell =
      linear_operator(formulation.form.strong[scalar_component], nonnegative_reaction(model));
  // If L psi is about 1, then B psi is about `length`, and psi about `height`.
  const double length = effort::length_fraction * mesh::diameter(coarse_mesh.input);
  const double height = length * length / enclosure::least_diffusion(coarse_mesh, model.diffusion);
  std::vector<LeastSquaresTerm> terms{{.pieces = cells, .expression = in_cell, .target = 1}};
  append(terms, boundary_terms(formulation, length, height));
  const enclosure::Stopping rough{.gap = effort::gap, .deadline = stopping.deadline, .slack = effort::slack};
  const auto face_rows = [&](const forms::BoundaryConditions& conditions) {
    return is_dirichlet(conditions) ? Exprs{}
                                    : Exprs{boundary_operator(formulation, conditions) / length - 1.0};
  };
  for (const int degree : effort::degrees) {
    const problem::Ansatz psi{coarse_mesh.dim(), {least_squares_fit(coarse_mesh, terms, degree)}};
    const auto supremum_of = [&](Expr row) {
      const enclosure::EnclosedFormula formula(psi, {row});
      return enclosure::enclose_supremum(coarse_mesh, enclosure::prisms_over(cells), formula,
                                         rough.part(effort::n_searches))
          .upper;
    };
    // So l_N = length (1 - face_misfit), and l = 1 - cell_misfit.
    const double face_misfit =
        enclose_on_boundary(formulation, psi, face_rows, rough.part(effort::n_searches)).upper;
    const double cell_misfit = supremum_of(in_cell - 1.0);
    const double accepted = degree < effort::degrees.back() ? effort::good_misfit : effort::max_misfit;
    if (!(std::max(cell_misfit, face_misfit) < accepted))
      continue;
    // For any centre, psi / height lies within `radius` of it. Adding max(radius - centre, 0) puts that
    // between 0 and radius + max(radius, centre). A positive constant lowers neither L psi nor B psi.
    const double centre = std::max(supremum_of(unknown() / height), effort::min_relative_height) / 2;
    const Interval radius = supremum_of(unknown() / height - centre);
    const Interval top = height * (radius + max(radius, centre));
    return {
        .from_residual = (top / (1.0 - Interval(cell_misfit))).upper,
        .from_flux = (top / (length * (1.0 - Interval(face_misfit)))).upper,
        .hypotheses = {
            {"the reaction coefficient is not negative, nor is the coefficient of any Robin condition",
             "intervals on every cell and face"},
            {fmt::format("a polynomial of degree {} is a barrier (a supersolution) for the maximum principle",
                         degree),
             "Taylor models on every cell and face"}}};
  }
  throw enclosure::Unproven("no polynomial barrier (a supersolution for the maximum principle) was found for "
                            "these boundary conditions");
}

} // namespace pinncheck::proof
