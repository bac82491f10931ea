#include "proof/surrogate.h"

#include "expression/calculus.h"
#include "proof/taylor_arithmetic.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
namespace {

TaylorModel widened(TaylorModel model, double by) {
  model.remainder = rounded_up(model.remainder + by);
  return model;
}

} // namespace

Surrogate::Surrogate(const Problem& problem, Piecewise solution, double stiffness)
    : problem_(problem), solution_(std::move(solution)), index_(solution_.leaves),
      flux_(equilibrate(problem, solution_, stiffness)), misfits_(solution_.leaves.size()),
      has_value_(problem.domain.vertices.size()) {
  for (const Polynomial& piece : solution_.pieces)
    scale_ = std::max(scale_, weight_of(piece));
  rounding_ = 1e-13 * scale_ + 100 * flux_.value_jump;
  if (!(flux_.value_jump <= 1e-9 * scale_))
    throw Unproven("the auxiliary finite element solution is not continuous");
  lift_misfit();
}

Allowance Surrogate::misfit_on(const EnclosedPatch& side, const EnclosedFormula& values) const {
  const int dim = problem_.dim();
  const int leaf = index_.holding(side.patch);
  const Polynomial& piece = solution_.pieces[leaf];
  const double size = leaves()[leaf].size;
  const PolynomialEncloser model_of(frame_of(side.patch, dim, leaves()[leaf]), dim, piece.degree, side.order);
  Allowance misfit;
  for (Case& own : values(side)) {
    own.rows.resize(4);
    misfit.value =
        std::max(misfit.value, widened(own.rows[0] - model_of(piece, 0), rounding_).range().magnitude());
    for (int axis = 0; axis < dim; ++axis)
      if (axis != side.patch.side / 2) {
        const TaylorModel slope = dot({own.rows[1], own.rows[2], own.rows[3]}, side.tangents[axis]) -
                                  1 / size * model_of(piece, 0, axis);
        misfit.slope =
            std::max(misfit.slope,
                     widened(slope, 2 * piece.degree * piece.degree * rounding_ / size).range().magnitude());
      }
  }
  return misfit;
}

void Surrogate::lift_misfit() {
  const Domain& domain = problem_.domain;
  const int dim = domain.dim();
  std::vector<EnclosedFormula> formulas;
  for (const FaceRule& rule : problem_.boundary.rules)
    formulas.emplace_back(Ansatz{}, with_partials(rule.target, dim, dim > 1 ? 1 : 0));
  const auto has_value = [&](const Patch& side) {
    return !problem_.boundary.rules[problem_.boundary.rule_of(domain, side)].target.empty();
  };
  const PatchEncloser encloser(domain, 8);
  const auto is_zero_on = [&](int leaf, const Patch& side) {
    const Polynomial& piece = solution_.pieces[leaf];
    return weight_of({dim, 0,
                      evaluate(piece, grid_on({.side = side.side}, dim, gauss(piece.degree + 1).nodes), 0)
                          .table}) <= rounding_;
  };
  std::vector<double> values(leaves().size());
  parallel::for_each(count(values), [&](int leaf) {
    for (const Patch& side : boundary_sides(domain, leaves()[leaf])) {
      const int rule = problem_.boundary.rule_of(domain, side);
      // Zero is met exactly, but for `rounding_`.
      if (!has_value(side) || (problem_.boundary.rules[rule].target[0].is(0) && is_zero_on(leaf, side)))
        continue;
      for (const Patch& part : children(side, dim)) {
        const Allowance own = misfit_on(encloser(part), formulas[rule]);
        values[leaf] = std::max(values[leaf], own.value);
        misfits_[leaf] = std::max(misfits_[leaf], own.slope);
      }
    }
  });
  const Allowance misfit{*std::max_element(values.begin(), values.end()),
                         *std::max_element(misfits_.begin(), misfits_.end())};
  if (!std::isfinite(misfit.value + misfit.slope))
    throw Unproven("the values on the boundary, or their slope, may be unbounded");
  if (misfit.slope > 0)
    reach_ = std::min(0.5, 2 * misfit.value / misfit.slope);
  lifting_ = lifted(misfit, reach_, dim);
  for (const Patch& side : boundary_sides(domain))
    for (int k = 0; k < 1 << dim && has_value(side); ++k)
      if (((k >> (side.side / 2)) & 1) == side.side % 2)
        has_value_[domain.boxes[side.box].vertices[k]] = true;
}

bool Surrogate::is_within_reach(const Patch& patch) const {
  const int dim = problem_.dim();
  // A vertex, edge or side of the box is given by the axes that are fixed on it, and their ends.
  for (int fixed = 1; fixed < 1 << dim; ++fixed)
    for (int ends = 0; ends < 1 << dim; ++ends) {
      bool counts = (ends & ~fixed) == 0;
      for (int axis = 0; axis < dim; ++axis)
        counts =
            counts &&
            (((fixed >> axis) & 1) == 0 ||
             (((ends >> axis) & 1) == 0 ? patch.lower[axis] : 1 - patch.lower[axis] - patch.size) <= reach_);
      for (int k = 0; k < 1 << dim; ++k)
        counts = counts && ((k & fixed) != ends || has_value_[problem_.domain.boxes[patch.box].vertices[k]]);
      if (counts)
        return true;
    }
  return false;
}

EnclosedPatch Surrogate::bind(EnclosedPatch patch, const Allowance& more) const {
  const int dim = problem_.dim();
  const int leaf = index_.holding(patch.patch);
  const Polynomial& w = solution_.pieces[leaf];
  const Polynomial& y = flux_.pieces[leaf];
  const double size = leaves()[leaf].size;
  const PolynomialEncloser model_of(frame_of(patch.patch, dim, leaves()[leaf]), dim, y.degree, patch.order);

  // By Markov's inequality, a polynomial's derivative is at most 2 degree^2 times its size.
  const double slope_doubt = 2 * w.degree * w.degree * rounding_ / size + more.slope;
  // A jump in the normal flux is taken away by a term that falls linearly across the leaf.
  const double jump = flux_.jumps[leaf];

  std::vector<TaylorModel>& given = patch.given = std::vector<TaylorModel>(10);
  const std::array<ModelVector, 3>& tangents = patch.tangents;
  given[0] = widened(model_of(w, 0), rounding_ + more.value);
  given[1] = dot(tangents[0], cross(tangents[1], tangents[2]));
  for (int a = 0; a < dim; ++a) {
    const TaylorModel slope = widened(1 / size * model_of(w, 0, a), slope_doubt);
    const TaylorModel flux = widened(model_of(y, a), jump);
    const ModelVector across = cross(tangents[(a + 1) % 3], tangents[(a + 2) % 3]);
    for (int i = 0; i < dim; ++i) {
      given[2 + i] = given[2 + i] + across[i] * slope;
      given[5 + i] = given[5 + i] + tangents[a][i] * flux;
    }
    given[8] = given[8] + 1 / size * widened(model_of(y, a, a), 2 * jump);
    if (patch.patch.side >= 0 && patch.patch.side / 2 == a)
      given[9] = (patch.patch.side % 2 == 0 ? -flux : flux) / patch.stretch;
  }
  return patch;
}

Cases Surrogate::enclose(const EnclosedFormula& formula, const EnclosedPatch& patch,
                         const Allowance& more) const {
  if (!is_within_reach(patch.patch))
    return formula(bind(patch, more));
  Cases cases = formula(
      bind(patch, {rounded_up(more.value + lifting_.value), rounded_up(more.slope + lifting_.slope)}));
  // A kink in the given values leaves a lifting that is steep, but on a thin layer only.
  if (const double layer = rounded_up(2 * problem_.dim() * reach_ / patch.patch.size);
      layer < 1e-3 && patch.patch.side < 0) {
    for (Case& own : cases)
      own.share = std::min(own.share, layer);
    append(cases, formula(bind(patch, more)));
  }
  return cases;
}

Expr Surrogate::scaled(Expr expression) {
  expression = expanded(expression);
  const auto at_value = [](Expr e) {
    return substitute(e, [](const Symbol& symbol) {
      return symbol.kind != Symbol::Kind::field ? Expr(symbol) : symbol.partial.empty() ? value() : 0.0;
    });
  };
  Expr sum = jacobian() * at_value(expression);
  for (int axis = 0; axis < 3; ++axis)
    sum = sum + at_value(derivative(expression, field(0, {axis}))) * scaled_gradient(axis);
  return sum;
}

} // namespace pinncheck
