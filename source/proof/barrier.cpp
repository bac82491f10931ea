#include "proof/barrier.h"

#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "numerics/dense.h"
#include "problem/enclose.h"
#include "problem/pointwise.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

/// The terms of an expression in the solution's derivatives, and `on_value` times the solution.
Expr homogeneous(Expr expression, Expr on_value) {
  Expr sum = on_value * field(0);
  for (const Symbol& symbol : symbols_of({expression}, Symbol::Kind::field))
    if (!symbol.partial.empty())
      sum = sum + derivative(expression, Expr(symbol)) * Expr(symbol);
  return sum;
}

Exprs monomials(const mesh::Mesh& mesh, int degree) {
  const problem::IntervalPoint box = problem::bounding_box(mesh.nodes);
  Exprs all;
  for (const Partial& factors : partials_up_to(mesh.dim, degree)) {
    Expr& monomial = all.emplace_back(1.0);
    for (const int axis : factors)
      monomial = monomial * ((coordinate(axis) - box[axis].middle()) / box[axis].radius());
  }
  return all;
}

/// On some patches, `expression` of the barrier should be `wanted`.
struct LeastSquaresTerm {
  mesh::CellsOrFaces patches;
  Expr expression;
  double wanted = 0;
  double weight = 1;
};

Expr fitted(const mesh::CoarseMesh& coarse_mesh, const std::vector<LeastSquaresTerm>& wishes, int degree) {
  const Exprs basis = monomials(coarse_mesh.input, degree);
  const int n = count(basis);
  Table normal(n, n);
  std::vector<double> right(n);
  for (const LeastSquaresTerm& wish : wishes) {
    Exprs rows;
    for (const Expr monomial : basis)
      rows.push_back(problem::Ansatz{coarse_mesh.dim(), {monomial}}.substituted(wish.expression));
    rows.emplace_back(wish.wanted);
    const Tape tape(rows);
    const std::vector<mesh::MappedPoints> points = problem::sample_points(coarse_mesh, wish.patches);
    for (const mesh::MappedPoints& at : points) {
      const Table values = problem::evaluate(tape, at);
      const Table products = times_transposed(values, values);
      for (int i = 0; i < n; ++i)
        for (int j = 0; j <= n; ++j)
          (j < n ? normal[i][j] : right[i]) +=
              products[i][j] * wish.weight * wish.weight / (count(points) * at.size());
    }
  }
  for (int i = 0; i < n; ++i)
    normal[i][i] = normal[i][i] * (1 + 1e-12) + 1e-100;
  const std::vector<double> coefficients = solve_dense(normal, right);
  return dot(Exprs(coefficients.begin(), coefficients.end()), basis);
}

} // namespace

Barrier find_barrier(const forms::Formulation& formulation, const ScalarModel& model,
                     const enclosure::Stopping& stopping) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const Expr inside = homogeneous(formulation.form.strong[0], nonnegative_reaction(formulation, model));
  const auto on_face = [&](const forms::BoundaryConditions& rule) {
    const Expr misfit = expanded(flux_misfit(formulation.form, rule)[0]);
    return homogeneous(misfit, derivative(misfit, field(0)));
  };
  // In these units the operator, the flux and the value are alike in size.
  const double length = mesh::diameter(coarse_mesh.input) / 4;
  const double height = length * length / enclosure::least_diffusion(coarse_mesh, model.diffusion);
  std::vector<LeastSquaresTerm> wishes{{mesh::all_coarse_cells(coarse_mesh), inside, 1}};
  for (int k = 0; k < count(formulation.boundary.condition_sets); ++k) {
    const forms::BoundaryConditions& rule = formulation.boundary.condition_sets[k];
    const std::vector<mesh::Subface> sides = enclosure::faces_of_set(formulation, k);
    wishes.push_back(rule.dirichlet_values.empty()
                         ? LeastSquaresTerm{sides, on_face(rule), length, 1 / length}
                         : LeastSquaresTerm{sides, field(0), 0, 0.02 / height});
    if (rule.dirichlet_values.empty() &&
        !(enclosure::least_over(coarse_mesh, sides, derivative(on_face(rule), field(0))).value >= 0))
      throw enclosure::Unproven("a Robin condition's coefficient may be negative");
  }
  enclosure::Stopping rough = stopping;
  rough.gap = 1.1;
  rough.slack = 0.02;
  for (const int degree : {2, 4, 6, 8}) {
    const problem::Ansatz barrier{coarse_mesh.dim(), {fitted(coarse_mesh, wishes, degree)}};
    const auto largest = [&](Expr row) {
      return enclosure::enclose_supremum(coarse_mesh, mesh::all_coarse_cells(coarse_mesh),
                                         enclosure::EnclosedFormula(barrier, {row}), rough.part(4))
          .upper;
    };
    const auto flux_rows = [&](const forms::BoundaryConditions& rule) {
      return rule.dirichlet_values.empty() ? Exprs{on_face(rule) / length - 1.0} : Exprs{};
    };
    const double flux_miss = enclose_on_boundary(formulation, barrier, flux_rows, rough.part(4)).upper;
    const double miss = largest(inside - 1.0);
    if (!(std::max(miss, flux_miss) < (degree < 8 ? 0.6 : 0.95)))
      continue;
    // With a constant added, which lowers neither side, it lies between 0 and `top`.
    const double half = std::max(largest(field(0) / height), 1e-3) / 2;
    const Interval reach = largest(field(0) / height - half);
    const Interval top = height * (reach + max(reach, half));
    return {
        (top / (1.0 - Interval(miss))).upper,
        (top / (length * (1.0 - Interval(flux_miss)))).upper,
        {{"c >= 0, and so is the coefficient of each Robin condition", "intervals on every cell and face"},
         {fmt::format("a polynomial of degree {} is a barrier", degree),
          "Taylor models on every cell and face"}}};
  }
  throw enclosure::Unproven("no polynomial barrier was found for the natural conditions");
}

} // namespace pinncheck::proof
