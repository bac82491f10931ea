// Integrate div(div(M)) - div(F) + S = 0 by parts on each cell, against a continuous v. With the shear force
// Q = dot(div(M) - F, n), that gives
//
//   the integral of M : grad(grad v) + dot(F, grad v) + S v,
//   plus that of Q v - dot(M n, grad v) on its faces.
//
// Between two cells, only -{M_nn} [v_n] is left of the second, with the mean { } and the jump [ ]. Two terms
// are added that vanish for the exact solution, whose slope is continuous:
//
// - The Hessian of a function with a kink has the part -[u_n] n n^T on the face, and the cell integrand is
//   applied to that too. For order four this makes the form symmetric. For order three it is the central
//   flux of u_n.
// - A penalty [u_n] [v_n]. For order four it outweighs the face terms, by an inverse inequality. For order
//   three it turns the central flux into the upwind one.
//
// A given slope enters in the same way, in place of the neighbour's: that is Nitsche's method.

#include "forms/interior_penalty.h"

#include "expression/calculus.h"
#include "expression/printer.h"
#include "forms/higher_order_conditions.h"
#include "forms/walls.h"
#include "problem/pointwise.h"
#include "problem/time.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

/// On a face, the square of a polynomial of degree p is at most (p + 1)^2 / h times that on the cell. The
/// penalty is this multiple of that: empirical, for cells that are no rectangles. On the boundary it is
/// doubled, as no neighbour takes half of the moment.
constexpr double penalty_margin = 2;

Expr without_derivatives_from(int order, Expr expression) {
  return substitute(expression, [&](const Symbol& symbol) {
    return symbol.kind == Symbol::Kind::field && count(symbol.partial) >= order ? Expr(0.0) : Expr(symbol);
  });
}

class PenaltyForm {
public:
  PenaltyForm(const Formulation& formulation, int component, int degree)
      : formulation_(formulation), form_(formulation.form), c_(component), dim_(formulation.dim()),
        n_(normal_vector(dim_)), v_(test_function(c_)),
        v_n_(with_test_functions(normal_derivative(field(c_), dim_))),
        penalty_(penalty_margin * std::pow(degree + 1, 2) /
                 Expr(Symbol{Symbol::Kind::cell_size, cell_sizes::thickness})) {
    whole_integrand_ = moment_integrand() + form_.source[c_] * v_;
    for (int axis = 0; axis < dim_; ++axis)
      whole_integrand_ = whole_integrand_ + form_.flux[c_][axis] * test_function(c_, {axis});
  }

  [[nodiscard]] Expr moment_integrand() const {
    Expr sum;
    for (int entry = 0; entry < count(form_.moment[c_]); ++entry)
      sum = sum + form_.moment[c_][entry] * test_function(c_, with_variable({entry / dim_}, entry % dim_));
    return sum;
  }

  [[nodiscard]] Expr on_interior_faces() const {
    const Expr moment = form_.bending_moment(c_);
    Expr sum = -mean(moment) * jump(v_n_);
    for (int k = 0; k < problem::components_with_rates(formulation_.problem); ++k) {
      if (form_.orders[k % form_.components()] <= 2)
        continue;
      const Expr kink = jump(normal_derivative(field(k), dim_));
      sum = sum - kink * mean(by_normal(whole_integrand_, k, 2)) +
            mean(penalty_ * by_normal(moment, k, 2)) * kink * jump(v_n_);
    }
    return sum + mean(upwind_penalty()) * jump(normal_derivative(field(c_), dim_)) * jump(v_n_);
  }

  [[nodiscard]] Expr on_boundary(const BoundaryConditions& set, const HigherOrderConditions& given,
                                 const std::vector<int>& faces) const {
    if (form_.orders[c_] == 3)
      return on_boundary_of_third_order(given);
    const Expr moment = form_.bending_moment(c_);
    Expr sum;
    if (given.slope) {
      sum = -moment * v_n_;
      for (const auto& [k, misfit] : misfits(*given.slope, 1))
        sum = sum +
              misfit * (2.0 * penalty_ * by_normal(moment, k, 2) * v_n_ - by_normal(whole_integrand_, k, 2));
    } else if (given.second) {
      Expr known = as_given(moment, *given.second, 2);
      if (given.has_value)
        known = with_given_value(known, set.dirichlet_values[c_]);
      else if (given.tangential_derivative)
        known = with_given_tangential_derivative(known, given.tangential_misfit());
      sum = -known * v_n_;
    }
    if (given.tangential_derivative)
      sum = sum + wall_integrand(formulation_, given);
    if (!given.third)
      return sum;
    Expr shear = as_given(form_.shear_force(c_), *given.third, 3);
    // That of a tapered beam holds the curvature too, which a condition knows better than the elements do.
    if (dim_ == 1 && given.second)
      shear = as_given(shear, *given.second, 2);
    return sum + shear_integrand(shear, given.slope, faces);
  }

private:
  [[nodiscard]] Expr by_normal(Expr expression, int component, int order) const {
    return by_directional_derivative(expression, component, order, n_);
  }

  /// Half the size of the coefficient of u_nnn, with the sign that takes energy away.
  [[nodiscard]] Expr upwind_penalty() const {
    const Expr inertia = inertia_of(formulation_.problem, form_, c_);
    const Expr sign = compare(Op::less, 0.0, inertia) - compare(Op::less, inertia, 0.0);
    return 0.5 * sign * call(Op::abs, by_normal(form_.normal_flux(c_), c_, 2));
  }

  /// By how much the normal derivative of this order misses what a condition asks. It is given for the
  /// component, and for its rates too if the condition can be differentiated in time.
  [[nodiscard]] std::map<int, Expr> misfits(Expr residual, int order) const {
    const problem::Problem& problem = formulation_.problem;
    const int n = form_.components();
    const Expr coefficient = by_normal(residual, c_, order);
    if (coefficient.is(0))
      throw ComputationError(fmt::format("{}: a condition on {} gives only the rate at which a normal "
                                         "derivative changes in time. Write it for that derivative itself.",
                                         problem.file.path.string(), component_name(c_, problem.fields())));
    std::map<int, Expr> by_component{{c_, residual / coefficient}};
    if (!problem.evolution || problem::with_time_derivatives(residual, problem) != residual)
      return by_component;
    for (int rate = 1; rate <= problem.evolution->time_orders[c_]; ++rate)
      by_component[rate * n + c_] =
          problem::with_rate_components(total_derivative(by_component[c_], Partial(rate, dim_)), problem);
    return by_component;
  }

  /// `expression` with the normal derivative of this order taken from a condition.
  [[nodiscard]] Expr as_given(Expr expression, Expr residual, int order) const {
    Expr result = expression;
    for (const auto& [k, misfit] : misfits(residual, order))
      result = result - by_normal(expression, k, order) * misfit;
    return result;
  }

  [[nodiscard]] Expr on_boundary_of_third_order(const HigherOrderConditions& given) const {
    Expr sum;
    if (given.second)
      sum = as_given(form_.shear_force(c_), *given.second, 2) * v_;
    if (given.slope)
      sum = sum + 2.0 * upwind_penalty() * misfits(*given.slope, 1).at(c_) * v_n_;
    return sum;
  }

  /// Q v less the twisting moment's work, for a Q whose third derivatives each have a tangential direction.
  /// Those are the divergence along the face of a tangential vector w. What a given slope fixes of w is
  /// differentiated, and the rest is integrated by parts. That leaves out a force at each corner, as a free
  /// corner of a plate has none.
  [[nodiscard]] Expr shear_integrand(Expr shear, const std::optional<Expr>& slope,
                                     const std::vector<int>& faces) const {
    const Exprs w = tangential_potential(shear);
    const Exprs twist = twisting_moment(form_, c_);
    if (slope)
      check_needs_no_curvature(dot(w, w), faces);
    Expr sum;
    for (int axis = 0; axis < dim_; ++axis) {
      const Expr known = slope ? without_derivatives_from(2, with_given_slope(w[axis], *slope)) : 0.0;
      const Expr along = twist[axis] + w[axis];
      shear = shear - surface_derivative(w[axis] - known, axis, formulation_.coarse_mesh());
      sum = sum - ((slope ? with_given_slope(along, *slope) : along) - known) * test_function(c_, {axis});
    }
    return sum + without_derivatives_from(3, shear) * v_;
  }

  /// Differentiating a given slope twice along a curved face would need the derivative of its curvature.
  void check_needs_no_curvature(Expr squared_potential, const std::vector<int>& input_faces) const {
    // The curvature of a straight face is rounding. Relative to the domain, this is far above that.
    constexpr double least_curvature = 1e-6;
    const problem::Problem& problem = formulation_.problem;
    const std::vector<mesh::Subface> faces = mesh::boundary_faces_among(problem.coarse_mesh, input_faces);
    Expr curvature;
    for (int axis = 0; axis < dim_; ++axis)
      curvature = curvature + call(Op::abs, surface_derivative(n_[axis], axis, problem.coarse_mesh));
    const Expr is_curved =
        compare(Op::less, least_curvature / mesh::diameter(problem.coarse_mesh.input), curvature);
    if (!problem::vanishes(is_curved * squared_potential, problem::sample_points(problem, faces)))
      throw ComputationError(fmt::format("{}: on a curved face, a slope of {} cannot be given together with "
                                         "this condition on its third derivatives. "
                                         "Write the latter with the shear force, which is {}.",
                                         problem.file.path.string(), component_name(c_, problem.fields()),
                                         shear_force_text()));
  }

  /// That w. Write each derivative as its tangential part t plus its normal part. The symmetric tensor T of
  /// the coefficients gives T(t, t, t) + 3 T(t, t, n) + 3 T(t, n, n), since T(n, n, n) = 0, and the first t
  /// is taken out.
  [[nodiscard]] Exprs tangential_potential(Expr shear) const {
    Exprs w(dim_);
    for (const Symbol& symbol : symbols_of({shear}, Symbol::Kind::field)) {
      if (symbol.partial.size() < 3)
        continue;
      const Expr coefficient = derivative(shear, Expr(symbol));
      check_is_tangential(shear, coefficient, symbol.index);
      if (dim_ == 1)
        continue;
      std::vector<Partial> orderings{symbol.partial};
      for (Partial axes = symbol.partial; std::ranges::next_permutation(axes).found;)
        orderings.push_back(axes);
      for (const Partial& axes : orderings) {
        const Expr second = hessian(symbol.index, tangent(axes[1]), tangent(axes[2])) +
                            3.0 * hessian(symbol.index, tangent(axes[1]), n_) * n_[axes[2]] +
                            3.0 * hessian(symbol.index, n_, n_) * n_[axes[1]] * n_[axes[2]];
        for (int axis = 0; axis < dim_; ++axis)
          w[axis] = w[axis] + coefficient / count(orderings) * tangent(axes[0])[axis] * second;
      }
    }
    return w;
  }

  void check_is_tangential(Expr shear, Expr coefficient, int component) const {
    const problem::Problem& problem = formulation_.problem;
    const bool is_left =
        component % form_.components() != c_ &&
        !problem::vanishes(by_normal(shear, component, 3),
                           problem::sample_points(problem, mesh::boundary_faces(problem.coarse_mesh)));
    if (is_left || field_order({coefficient}) >= 2)
      refuse_condition();
  }

  [[nodiscard]] std::string shear_force_text() const {
    const problem::Problem& problem = formulation_.problem;
    return to_text(problem::with_time_derivatives(form_.shear_force(c_), problem), problem.vocabulary);
  }

  [[noreturn]] void refuse_condition() const {
    const problem::Problem& problem = formulation_.problem;
    throw ComputationError(fmt::format(
        "{}: a condition on the third derivatives of {} is no multiple of the shear force, which is {}. "
        "Write the condition with that force.",
        problem.file.path.string(), component_name(c_, problem.fields()), shear_force_text()));
  }

  /// The tangential part of the unit vector along an axis.
  [[nodiscard]] Exprs tangent(int axis) const {
    Exprs vector;
    for (int k = 0; k < dim_; ++k)
      vector.push_back((k == axis ? 1.0 : 0.0) - n_[axis] * n_[k]);
    return vector;
  }

  [[nodiscard]] Expr hessian(int component, const Exprs& a, const Exprs& b) const {
    Expr sum;
    for (int i = 0; i < dim_; ++i)
      for (int j = 0; j < dim_; ++j)
        sum = sum + a[i] * b[j] * field(component, with_variable({i}, j));
    return sum;
  }

  /// `expression` with the second derivatives along the face taken from the given `value`. Those of its
  /// interpolant would lack their jumps from cell to cell, which costs two orders of convergence.
  [[nodiscard]] Expr with_given_value(Expr expression, Expr value) const {
    // Its second derivative would need that of the curvature.
    if (value.has(uses::normal))
      return expression;
    const mesh::CoarseMesh& coarse_mesh = formulation_.coarse_mesh();
    Expr result = expression;
    for (int a = 0; a < dim_; ++a)
      for (int b = 0; b < dim_; ++b)
        result = result - by_hessian(expression, tangent(a), tangent(b)) / 2.0 *
                              surface_derivative(surface_derivative(field(c_) - value, a, coarse_mesh), b,
                                                 coarse_mesh);
    return result;
  }

  /// The same on a wall, where the derivative along it has this `misfit`.
  [[nodiscard]] Expr with_given_tangential_derivative(Expr expression, Expr misfit) const {
    const Exprs along = plane_tangent();
    Expr derivative_along;
    for (int axis = 0; axis < dim_; ++axis)
      derivative_along =
          derivative_along + along[axis] * surface_derivative(misfit, axis, formulation_.coarse_mesh());
    return expression - by_hessian(expression, along, along) / 2.0 * derivative_along;
  }

  /// The derivative of `expression` by the multiple of a b^T + b a^T in the Hessian.
  [[nodiscard]] Expr by_hessian(Expr expression, const Exprs& a, const Exprs& b) const {
    Expr sum;
    for (int i = 0; i < dim_; ++i)
      for (int j = i; j < dim_; ++j)
        sum = sum + derivative(expression, field(c_, {i, j})) * (a[i] * b[j] + b[i] * a[j]);
    return sum;
  }

  /// `expression` with the derivative of u_n along the face taken from the condition. That of the finite
  /// element function would lack its jumps from cell to cell, and no penalty makes up for that.
  [[nodiscard]] Expr with_given_slope(Expr expression, Expr slope) const {
    const Expr misfit = misfits(slope, 1).at(c_);
    Expr result = expression;
    for (int axis = 0; axis < dim_; ++axis)
      result = result - by_hessian(expression, n_, tangent(axis)) *
                            surface_derivative(misfit, axis, formulation_.coarse_mesh());
    return result;
  }

  const Formulation& formulation_;
  const DivergenceForm& form_;
  int c_;
  int dim_;
  Exprs n_;
  /// The test function, and its normal derivative.
  Expr v_;
  Expr v_n_;
  /// For a moment whose coefficient is 1.
  Expr penalty_;
  /// On the cells, for this component's test function.
  Expr whole_integrand_;
};

} // namespace

void add_interior_penalty(const Formulation& formulation, int component, int degree, WeakForm& form) {
  const PenaltyForm terms(formulation, component, degree);
  form.cells[0].integrand = form.cells[0].integrand + terms.moment_integrand();
  form.interior_faces.push_back({terms.on_interior_faces()});
  const Boundary& boundary = formulation.boundary;
  for (int set = 0; set < count(boundary.condition_sets); ++set)
    for (const HigherOrderConditions& given : boundary.condition_sets[set].higher_order)
      if (given.component == component)
        form.boundary_faces.push_back(
            {terms.on_boundary(boundary.condition_sets[set], given, boundary.input_faces_of(set)),
             boundary.input_faces_of(set)});
}

} // namespace pinncheck::forms
