// Proof. The data cancel in the difference, and (s(u1) - s(u2)) v >= c0 v^2 by the mean value theorem. So
//   R(u1; v) - R(u2; v) >= int A grad v . grad v + (p + q) . grad v v + c0 v^2 - int_N dg_N/du v^2.
// Only the symmetric part of A counts in the first term. In the second, grad v v = grad(v^2) / 2, so that
//   int (p + q) . grad v v = int_N (p + q) . n v^2 / 2 - int div(p + q) v^2 / 2.
// If p + q jumped, this would leave a term on the interface, which no symbolic divergence shows. A jump
// by way of a pole, as in abs(x) / x, passes the check here. It leaves a pole in sigma, which every theorem
// that uses the divergence must enclose.

#include "proof/scalar_model.h"

#include "enclosure/branch_and_bound.h"
#include "enclosure/coefficient_range.h"
#include "expression/calculus.h"
#include "expression/continuity.h"
#include "forms/flux_match.h"
#include "support/containers.h"

namespace pinncheck::proof {
namespace {

namespace assumed {
/// ASSUMPTION: g_N does not depend on grad u if each such coefficient is proven to be below this fraction of
/// the diffusion. g_N is what is left of a condition once the normal flux is taken out, so these coefficients
/// cancel by |n| = 1, which no enclosure shows exactly. Nor can the term be bounded by its size, since a
/// function in H1 has no gradient on a face. The value lies well above the error to which normals are
/// enclosed.
constexpr double max_tangential_coefficient = 1e-9;
} // namespace assumed

namespace effort {
/// The search for that coefficient's supremum ends at `gap` times a lower bound plus `slack`. So it ends
/// below the tolerance if the coefficient is zero. It must resolve nine digits, and takes the highest order.
constexpr double gap = 2;
constexpr double slack = 3e-10;
constexpr int taylor_order = 8;
constexpr double seconds = 20;
/// Turns "positive" into "not negative", which is what `least_over` works for.
constexpr double min_leading_coefficient = 1e-100;
static_assert(min_leading_coefficient > 0);
} // namespace effort

/// Throws Unproven if g_N may depend on grad u.
void check_no_tangential_derivative(const forms::Formulation& formulation, int condition_set) {
  // In 1D the only derivative is the normal one, which the flux has taken up.
  if (formulation.dim() == 1)
    return;
  const Expr flux = natural_flux(formulation.boundary.condition_sets[condition_set]);
  for (int axis = 0; axis < formulation.dim(); ++axis) {
    const Expr coefficient = derivative(flux, unknown({axis}));
    const Expr diffusion = derivative(flux_of(formulation)[axis], unknown({axis}));
    if (coefficient.is(0))
      continue;
    const enclosure::Enclosure ratio = enclosure::enclose_supremum(
        formulation.coarse_mesh(), enclosure::faces_of_set(formulation, condition_set),
        enclosure::EnclosedFormula({}, {coefficient / diffusion}),
        {.gap = effort::gap, .deadline = enclosure::deadline_in(effort::seconds), .slack = effort::slack},
        effort::taylor_order);
    if (!(ratio.upper < assumed::max_tangential_coefficient))
      throw enclosure::Unproven("a natural condition may have a tangential derivative");
  }
}

/// Whether a node may be undefined, or jump, at some value of u. A symbolic derivative shows neither.
/// The switch has no default, so that a new operation must be classed here.
bool may_be_singular_in_u(Expr node) {
  if (!node.has(uses::field))
    return false;
  switch (node.op()) {
  case Op::divide: return node.arguments()[1].has(uses::field);
  case Op::power: {
    const Expr base = node.arguments()[0];
    const Expr exponent = node.arguments()[1];
    if (!base.has(uses::field))
      return false;
    if (!exponent.is_constant() || !(exponent.value() >= 0))
      return true;
    return std::fmod(exponent.value(), 1) != 0 && base.op() != Op::abs;
  }
  case Op::select: return node.arguments()[0].has(uses::field);
  case Op::less:
  case Op::less_equal:
  case Op::equal:
  case Op::tan:
  case Op::log:
  case Op::sqrt:
  case Op::given:
  case Op::atan2: return true;
  case Op::constant:
  case Op::symbol:
  case Op::add:
  case Op::subtract:
  case Op::multiply:
  case Op::negate:
  case Op::sin:
  case Op::cos:
  case Op::exp:
  case Op::abs:
  case Op::tanh:
  case Op::sinh:
  case Op::cosh:
  case Op::atan:
  case Op::erf:
  case Op::min:
  case Op::max:
  case Op::divergence_term: return false;
  }
  return true;
}

/// 1 if an expression is proven never to be negative, at any point and for any u; -1 if never positive; else
/// 0. These numbers multiply as the signs do, and (a + b) / 2 is not 0 only if a and b agree.
int proven_sign(const mesh::CoarseMesh& coarse_mesh, Expr expression) {
  if (!expression.has(uses::field)) {
    const std::vector<mesh::Subcell> cells = mesh::all_coarse_cells(coarse_mesh);
    if (enclosure::least_over(coarse_mesh, cells, expression).value >= 0)
      return 1;
    return enclosure::least_over(coarse_mesh, cells, -expression).value >= 0 ? -1 : 0;
  }
  const Exprs& arguments = expression.arguments();
  const auto sign = [&](int k) { return proven_sign(coarse_mesh, arguments[k]); };
  switch (expression.op()) {
  case Op::exp:
  case Op::cosh:
  case Op::abs:
  case Op::sqrt: return 1;
  case Op::negate: return -sign(0);
  case Op::power: {
    const bool is_even = arguments[1].is_constant() && std::fmod(arguments[1].value(), 2) == 0;
    return is_even ? 1 : std::max(sign(0), 0);
  }
  case Op::multiply:
  case Op::divide: return arguments[0] == arguments[1] ? 1 : sign(0) * sign(1);
  case Op::add: return (sign(0) + sign(1)) / 2;
  case Op::subtract: return (sign(0) - sign(1)) / 2;
  default: return 0;
  }
}

/// c0, given ds/du: its summands that do not hold u. Throws Unproven unless no other is ever negative.
Expr lower_bound_without_u(const mesh::CoarseMesh& coarse_mesh, Expr sum) {
  if (!sum.has(uses::field))
    return sum;
  if (sum.op() == Op::add || sum.op() == Op::subtract) {
    const Expr second = sum.op() == Op::add ? sum.arguments()[1] : -sum.arguments()[1];
    return lower_bound_without_u(coarse_mesh, sum.arguments()[0]) +
           lower_bound_without_u(coarse_mesh, second);
  }
  if (proven_sign(coarse_mesh, sum) <= 0)
    throw enclosure::Unproven(
        "the nonlinear term is not seen to rise with the solution, so there may be several solutions");
  return 0.0;
}

/// Throws Unproven unless s is the only nonlinear term, and is continuous in u.
void check_semilinear(const forms::Formulation& formulation) {
  const Expr source = source_of(formulation);
  Exprs must_be_affine = flux_of(formulation);
  for (const forms::BoundaryConditions& conditions : formulation.boundary.condition_sets)
    append(must_be_affine, conditions.imposed);
  // q u is affine only if q does not depend on u or its gradient.
  for (int axis = 0; axis < formulation.dim(); ++axis)
    must_be_affine.push_back(derivative(source, unknown({axis})) * unknown());
  if (!std::ranges::all_of(must_be_affine, is_affine) ||
      std::ranges::any_of(nodes_of({source}), may_be_singular_in_u))
    throw enclosure::Unproven("the problem is nonlinear beyond a continuous term in the solution's value");
}

/// Whether a coefficient is proven to have no zero on these cells or faces, whatever u is.
bool never_vanishes(const mesh::CoarseMesh& coarse_mesh, const mesh::CellsOrFaces& on, Expr coefficient) {
  const Expr margin = call(Op::abs, coefficient) - effort::min_leading_coefficient;
  return !coefficient.has(uses::field) && enclosure::least_over(coarse_mesh, on, margin).value >= 0;
}

/// Whether the residual of a condition can be solved, all over its faces, for u if it is a Dirichlet
/// condition, and else for the normal derivative. The kind itself was found at one point of each face.
bool keeps_its_kind(const forms::Formulation& formulation, int condition_set, Expr residual) {
  const bool gives_value = is_dirichlet(formulation.boundary.condition_sets[condition_set]);
  const Expr leading = gives_value
                           ? derivative(residual, unknown())
                           : forms::by_normal_derivative(residual, scalar_component, formulation.dim());
  if (gives_value && residual.has(uses::field_derivative))
    return false;
  return never_vanishes(formulation.coarse_mesh(), enclosure::faces_of_set(formulation, condition_set),
                        leading);
}

/// Whether zero flux may have taken the place of a written condition. That happens to one whose coefficients
/// vanish at the point of a face where its kind was found.
///
/// A condition that is left out in favour of another written one does no harm: a solution meets both.
bool may_hide_a_condition(const forms::Formulation& formulation, int condition_set) {
  const auto is_void = [&](Expr residual) { return says_nothing(formulation, condition_set, residual); };
  const std::optional<Exprs> written = formulation.boundary.written_beside_zero_flux(condition_set);
  return written && !std::ranges::all_of(*written, is_void);
}

} // namespace

bool says_nothing(const forms::Formulation& formulation, int condition_set, Expr residual) {
  const Expr weight = forms::weight_of_condition(residual);
  const std::vector<mesh::Subface> faces = enclosure::faces_of_set(formulation, condition_set);
  return is_affine(residual) && enclosure::least_over(formulation.coarse_mesh(), faces, -weight).value >= 0;
}

std::vector<mesh::Subface> natural_faces(const forms::Formulation& formulation, const mesh::Subcell& cell) {
  std::vector<mesh::Subface> faces = mesh::boundary_faces(formulation.coarse_mesh(), cell);
  std::erase_if(faces,
                [&](const mesh::Subface& face) { return is_dirichlet(conditions_on(formulation, face)); });
  return faces;
}

bool ScalarModel::has_natural_part() const {
  return std::ranges::any_of(beta, [](const std::optional<Expr>& entry) { return entry.has_value(); });
}

Exprs ScalarModel::diffusion_factor(int dim) const {
  Exprs factor(diffusion.size());
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j <= i; ++j) {
      Expr rest = diffusion[i * dim + j];
      for (int k = 0; k < j; ++k)
        rest = rest - factor[i * dim + k] * factor[j * dim + k];
      factor[i * dim + j] = i == j ? call(Op::sqrt, rest) : rest / factor[j * dim + j];
    }
  return factor;
}

void check_scalar_conditions(const forms::Formulation& formulation) {
  if (formulation.problem.evolution)
    throw enclosure::Unproven("the theorems on the error cover stationary problems only");
  if (formulation.obstacle)
    throw enclosure::Unproven("the problem has no weak form");
  if (formulation.components() > 1)
    throw enclosure::Unproven("the method covers scalar problems only");
  if (const std::optional<std::string> reason = forms::why_not_of_second_order(formulation))
    throw enclosure::Unproven(*reason);
  if (!formulation.form.axes.empty())
    throw enclosure::Unproven("the equation degenerates on an axis");
  if (!formulation.problem.loaded_points.empty() || !formulation.point_constraints.empty())
    throw enclosure::Unproven("the method does not cover point loads and conditions at points");
  for (int set = 0; set < count(formulation.boundary.condition_sets); ++set) {
    for (const Expr& residual : formulation.boundary.condition_sets[set].imposed)
      if (!keeps_its_kind(formulation, set, expanded(residual)))
        throw enclosure::Unproven("a condition may change its kind within a face");
    if (may_hide_a_condition(formulation, set))
      throw enclosure::Unproven("a condition may hold on only a part of a face");
  }
}

ScalarModel scalar_model(const forms::Formulation& formulation) {
  check_scalar_conditions(formulation);
  if (formulation.form.is_piecewise)
    throw enclosure::Unproven("an expression in u that may jump is differentiated");
  // The divergence form came from the product rule, with these factors.
  for (const Expr& factor : formulation.form.outer_factors)
    if (!is_continuous_everywhere(factor))
      throw enclosure::Unproven("a coefficient that may jump stands outside div");
  for (const Expr& divisor : formulation.form.divisors)
    if (!never_vanishes(formulation.coarse_mesh(), mesh::all_coarse_cells(formulation.coarse_mesh()),
                        divisor))
      throw enclosure::Unproven("the coefficient of the second derivatives may vanish");
  if (!formulation.coarse_mesh().input.periods.empty())
    throw enclosure::Unproven("the method does not cover periodic parts");
  // `is_linear` is about the expanded equation, from which a step in u inside div has dropped out.
  check_semilinear(formulation);

  const int dim = formulation.dim();
  const Exprs& flux = flux_of(formulation);
  const Expr source = source_of(formulation);
  const Expr reaction = lower_bound_without_u(formulation.coarse_mesh(), derivative(source, unknown()));
  ScalarModel model{.diffusion = {}, .sigma = reaction, .beta = {}, .reaction = reaction};
  Expr normal_velocity;
  for (int i = 0; i < dim; ++i) {
    for (int j = 0; j < dim; ++j) {
      const Expr entry = derivative(flux[i], unknown({j}));
      const Expr transposed = derivative(flux[j], unknown({i}));
      model.diffusion.push_back(entry == transposed ? entry : 0.5 * (entry + transposed));
    }
    const Expr velocity = derivative(source, unknown({i})) + derivative(flux[i], unknown()); // q + p
    if (may_jump(velocity))
      throw enclosure::Unproven("the advection may jump, which would hide a term on the interface");
    model.sigma = model.sigma - 0.5 * spatial_derivative(velocity, i);
    normal_velocity = normal_velocity + velocity * normal(i);
  }
  model.beta.resize(formulation.boundary.condition_sets.size());
  for (int set = 0; set < count(model.beta); ++set) {
    const forms::BoundaryConditions& conditions = formulation.boundary.condition_sets[set];
    if (is_dirichlet(conditions))
      continue;
    check_no_tangential_derivative(formulation, set);
    model.beta[set] = 0.5 * normal_velocity - derivative(natural_flux(conditions), unknown());
  }
  return model;
}

} // namespace pinncheck::proof
