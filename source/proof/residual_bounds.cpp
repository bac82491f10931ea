#include "proof/residual_bounds.h"

#include "analysis/interfaces.h"
#include "support/text.h"

namespace pinncheck {
namespace {

Enclosure enclose_on_period(const Problem& problem, const Ansatz& ansatz, const Period& period,
                            const Stopping& stopping) {
  const Domain& domain = problem.domain;
  const EnclosedFormula formula(ansatz, periodic_rows(problem));
  std::vector<Patch> sides;
  for (const Patch& box : all_boxes(domain))
    append(sides, periodic_sides(domain, box, period));
  const auto misfit = [&](const EnclosedPatch& side) {
    EnclosedPatch twin = side;
    twin.regions = &domain.mesh.cells[domain.boxes[opposite(domain, side.patch).box].cell].groups;
    for (int axis = 0; axis < domain.dim(); ++axis)
      twin.x[axis] = twin.x[axis] + period.shift[axis];
    return difference(formula(side), formula(twin));
  };
  return enclose_supremum(domain, sides, misfit, stopping);
}

} // namespace

Enclosure enclose_residual(const Problem& problem, const Ansatz& ansatz, const Stopping& stopping) {
  return enclose_supremum(problem.domain, all_boxes(problem.domain),
                          EnclosedFormula(ansatz, problem.residuals()), stopping);
}

Enclosure enclose_boundary(const Problem& problem, const Ansatz& ansatz, const Stopping& stopping) {
  const std::vector<Period>& periods = problem.domain.mesh.periods;
  Enclosure all = enclose_on_boundary(problem, ansatz, measured_rows, stopping.part(1 + count(periods)));
  for (const Period& period : periods) {
    const Enclosure own = enclose_on_period(problem, ansatz, period, stopping.part(count(periods)));
    all.lower = std::max(all.lower, own.lower);
    all.upper = std::max(all.upper, own.upper);
    append(all.cover, own.cover);
  }
  return all;
}

Enclosure enclose_on_boundary(const Problem& problem, const Ansatz& ansatz,
                              const std::function<Exprs(const FaceRule&)>& rows_of,
                              const Stopping& stopping) {
  std::vector<EnclosedFormula> formulas;
  for (const FaceRule& rule : problem.boundary.rules)
    formulas.emplace_back(ansatz, rows_of(rule));
  const auto rows = [&](const EnclosedPatch& side) {
    return formulas[problem.boundary.rule_of(problem.domain, side.patch)](side);
  };
  return enclose_supremum(problem.domain, boundary_sides(problem.domain), rows, stopping);
}

Exprs value_misfit(const FaceRule& rule) {
  return rule.target.empty() ? Exprs{} : Exprs{field(0) - rule.target[0]};
}

Exprs flux_misfit(const Form& form, const FaceRule& rule) {
  return rule.target.empty() ? Exprs{form.normal_flux(0) - rule.flux[0]} : Exprs{};
}

} // namespace pinncheck
