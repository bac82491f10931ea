#include "proof/majorant.h"

#include "expression/calculus.h"
#include "support/parallel.h"
#include "support/text.h"

namespace pinncheck {
namespace {

/// The lower triangular L with L L^T = `matrix`, row by row.
Exprs cholesky(const Exprs& matrix, int dim) {
  Exprs factor(matrix.size());
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j <= i; ++j) {
      Expr rest = matrix[i * dim + j];
      for (int k = 0; k < j; ++k)
        rest = rest - factor[i * dim + k] * factor[j * dim + k];
      factor[i * dim + j] = i == j ? call(Op::sqrt, rest) : rest / factor[j * dim + j];
    }
  return factor;
}

Expr inverse_jacobian() {
  return 1.0 / Surrogate::jacobian();
}

/// The rows are F over the root of the diffusion, F, and the defect of the source.
Exprs inner_rows(const Problem& problem, const ScalarModel& model) {
  const int dim = problem.dim();
  const Exprs factor = cholesky(model.diffusion, dim);
  Exprs rows(2 * dim + 1);
  for (int i = 0; i < dim; ++i) {
    rows[i] = rows[dim + i] =
        (Surrogate::scaled_flux(i) - Surrogate::scaled(problem.form.flux[0][i])) * inverse_jacobian();
    for (int j = 0; j < i; ++j)
      rows[i] = rows[i] - factor[i * dim + j] * rows[j];
    rows[i] = rows[i] / factor[i * dim + i];
  }
  rows.back() =
      (Surrogate::scaled_divergence() - Surrogate::scaled(problem.form.source[0])) * inverse_jacobian();
  return rows;
}

/// Those of the leaves' sides that lie on natural faces.
std::vector<Patch> natural_sides(const Problem& problem, const Patch& leaf) {
  std::vector<Patch> sides = boundary_sides(problem.domain, leaf);
  std::erase_if(sides, [&](const Patch& side) {
    return !problem.boundary.rules[problem.boundary.rule_of(problem.domain, side)].target.empty();
  });
  return sides;
}

class DefectFinder {
public:
  DefectFinder(const Problem& problem, const ScalarModel& model, const EnergyConstants& constants,
               const Surrogate& surrogate, double goal)
      : problem_(problem), constants_(constants), surrogate_(surrogate),
        encloser_(problem.domain, problem.dim() == 3 ? 6 : 8), inner_({}, inner_rows(problem, model)),
        negligible_(0.3 * goal / std::sqrt(count(surrogate.leaves()))) {
    for (const FaceRule& rule : problem.boundary.rules)
      natural_.emplace_back(
          Ansatz{}, Exprs{Surrogate::scaled(rule.flux[0]) * inverse_jacobian() - Surrogate::outflow()});
  }

  [[nodiscard]] Defects on_leaf(const Patch& leaf) const {
    Defects sum = tightened(leaf, bounds_on(leaf), 0);
    for (const Patch& side : natural_sides(problem_, leaf))
      sum.add(tightened(side, bounds_on(side), 0));
    return sum;
  }

private:
  struct Bounds {
    Defects lower;
    Defects upper;
  };

  [[nodiscard]] Bounds bounds_on(const Patch& patch) const {
    const int dim = problem_.dim();
    const EnclosedPatch enclosed = encloser_(patch);
    if (patch.side >= 0) {
      const Interval natural = integral_on(
          enclosed, surrogate_.enclose(natural_[problem_.boundary.rule_of(problem_.domain, patch)], enclosed),
          0, 1);
      return {{.natural = natural.lower}, {.natural = natural.upper}};
    }
    const Cases cases = surrogate_.enclose(inner_, enclosed);
    const Interval weighted = integral_on(enclosed, cases, 0, dim);
    const Interval source = integral_on(enclosed, cases, 2 * dim, 2 * dim + 1);
    return {{.weighted_flux = weighted.lower, .source = source.lower},
            {weighted.upper, integral_on(enclosed, cases, dim, 2 * dim).upper, source.upper, 0,
             supremum_on(enclosed, cases, dim, 2 * dim).upper}};
  }

  /// Halves a patch for as long as the models' remainders, and not the defects, make up the bound.
  [[nodiscard]] Defects tightened(const Patch& patch, const Bounds& whole, int depth) const {
    const double bound = whole.upper.energy_bound(constants_);
    if (depth == 2 || bound <= 2 * whole.lower.energy_bound(constants_) +
                                   negligible_ * std::exp2(-0.5 * problem_.dim() * depth))
      return whole.upper;
    const std::vector<Patch> parts = children(patch, problem_.dim());
    std::vector<Bounds> bounds;
    Defects sum;
    for (const Patch& part : parts)
      sum.add(bounds.emplace_back(bounds_on(part)).upper);
    if (sum.energy_bound(constants_) > bound / 4)
      return sum;
    sum = {};
    for (int k = 0; k < count(parts); ++k)
      sum.add(tightened(parts[k], bounds[k], depth + 1));
    return sum;
  }

  const Problem& problem_;
  const EnergyConstants& constants_;
  const Surrogate& surrogate_;
  PatchEncloser encloser_;
  EnclosedFormula inner_;
  std::vector<EnclosedFormula> natural_;
  double negligible_;
};

Expr weighted_error(Expr weight) {
  return call(Op::sqrt, Expr::make(Op::max, {weight, 0.0})) * (field(0) - Surrogate::value());
}

} // namespace

void Defects::add(const Defects& other) {
  for (double Defects::*part : {&Defects::weighted_flux, &Defects::flux, &Defects::source, &Defects::natural})
    this->*part = rounded_up(this->*part + other.*part, 1);
  largest_flux = std::max(largest_flux, other.largest_flux);
}

double Defects::energy_bound(const EnergyConstants& constants) const {
  return rounded_up((std::sqrt(weighted_flux) + constants.friedrichs * std::sqrt(source) +
                     constants.trace * std::sqrt(natural)) /
                    constants.coercivity);
}

std::vector<Defects> defects_of(const Problem& problem, const ScalarModel& model,
                                const EnergyConstants& constants, const Surrogate& surrogate, double goal) {
  const DefectFinder finder(problem, model, constants, surrogate, goal);
  const auto start = [&](long rank) {
    return static_cast<int>(rank * count(surrogate.leaves()) / parallel::ranks());
  };
  const int first = start(parallel::rank());
  std::vector<Defects> own(start(parallel::rank() + 1) - first);
  parallel::for_each_together(count(own),
                              [&](int k) { own[k] = finder.on_leaf(surrogate.leaves()[first + k]); });
  return parallel::gather(own);
}

Enclosure energy_distance(const Problem& problem, const ScalarModel& model, const Surrogate& surrogate,
                          const Ansatz& ansatz, const Allowance& jumps, const Stopping& stopping) {
  const int dim = problem.dim();
  const Exprs factor = cholesky(model.diffusion, dim);
  Exprs rows(dim);
  for (int i = 0; i < dim; ++i)
    for (int j = 0; j <= i; ++j)
      rows[j] = rows[j] + factor[i * dim + j] *
                              ((Surrogate::jacobian() * field(0, {i}) - Surrogate::scaled_gradient(i)) *
                               inverse_jacobian());
  rows.push_back(weighted_error(model.sigma));
  const EnclosedFormula inner(ansatz, rows);
  std::vector<EnclosedFormula> natural;
  for (const std::optional<Expr>& beta : model.beta)
    natural.emplace_back(ansatz, Exprs{weighted_error(beta.value_or(0.0))});
  std::vector<Patch> patches = surrogate.leaves();
  for (const Patch& leaf : surrogate.leaves())
    append(patches, natural_sides(problem, leaf));
  const auto enclosing = [&](const EnclosedPatch& own) {
    return surrogate.enclose(
        own.patch.side < 0 ? inner : natural[problem.boundary.rule_of(problem.domain, own.patch)], own,
        jumps);
  };
  return enclose_l2(problem.domain, patches, enclosing, stopping);
}

} // namespace pinncheck
