#include "proof/lifting.h"

#include "expression/calculus.h"
#include "problem/problem.h"
#include "proof/continuity.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

const std::vector<int>& regions_of(const Domain& domain, int box) {
  return domain.mesh.cells[domain.boxes[box].cell].groups;
}

/// A vertex or an edge of a box.
struct Rim {
  int box = 0;
  Frame frame;
  int rule = 0;
};

/// Those of the sides with given values, by their vertices.
std::map<std::pair<int, int>, std::vector<Rim>> rims_of(const Problem& problem) {
  const Domain& domain = problem.domain;
  std::map<std::pair<int, int>, std::vector<Rim>> rims;
  for (const Patch& side : boundary_sides(domain)) {
    const int rule = problem.boundary.rule_of(domain, side);
    for (int from = 0; from < 1 << domain.dim() && !problem.boundary.rules[rule].target.empty(); ++from)
      for (int along = -1; along < (domain.dim() == 3 ? 3 : 0); ++along) {
        const int to = along < 0 ? from : from | 1 << along;
        if (((from >> (side.side / 2)) & 1) != side.side % 2 || along == side.side / 2 ||
            (along >= 0 && to == from))
          continue;
        Frame frame{Point(from & 1, (from >> 1) & 1, from >> 2)};
        if (along >= 0)
          frame.centre[along] = frame.half[along] = 0.5;
        const std::array<int, 8>& vertices = domain.boxes[side.box].vertices;
        rims[std::minmax(vertices[from], vertices[to])].push_back({side.box, frame, rule});
      }
  }
  return rims;
}

bool stays_below(const PatchEncloser& encloser, int box, const Frame& frame, const Enclosing& rows,
                 double limit) {
  const EnclosedPatch patch = encloser(box, frame);
  const Interval size = supremum_on(patch, rows(patch), 0, 1);
  if (size.upper <= limit || size.lower > limit || length(frame.half) < 0x1p-10)
    return size.upper <= limit;
  const Point half = 0.5 * frame.half;
  return stays_below(encloser, box, {frame.centre - half, half}, rows, limit) &&
         stays_below(encloser, box, {frame.centre + half, half}, rows, limit);
}

/// `formula` here, less `other` in other regions.
Enclosing across(const EnclosedFormula& formula, const EnclosedFormula& other,
                 const std::vector<int>& regions) {
  return [&](const EnclosedPatch& patch) {
    EnclosedPatch beyond = patch;
    beyond.regions = &regions;
    return difference(formula(patch), other(beyond));
  };
}

} // namespace

Allowance lifted(const Allowance& misfit, double reach, int dim) {
  constexpr std::array<std::array<double, 3>, 3> factors{{{1, 0, 1}, {3, 1, 2}, {8, 3, 5}}};
  const auto [on_value, on_slope, on_hat] = factors.at(dim - 1);
  return {rounded_up(on_value * misfit.value),
          rounded_up((dim > 1 ? on_slope * misfit.slope : 0) + on_hat * misfit.value / reach)};
}

Allowance lift_jumps(const Domain& domain, const Ansatz& ansatz, double negligible, const Stopping& stopping,
                     std::vector<Hypothesis>& hypotheses) {
  if (!is_continuous(ansatz))
    throw Unproven("the network may jump where one of its choices turns");
  if (!any_has(ansatz.components, uses::region) && !any_has(ansatz.inputs, uses::region)) {
    hypotheses.push_back({"the network is continuous",
                          ansatz.has_branches() ? "its branches agree where they meet" : "it has no branch"});
    return {};
  }
  std::vector<Patch> sides;
  std::set<std::vector<int>> materials;
  for (Patch side : all_boxes(domain))
    while (++side.side < 2 * domain.dim())
      if (const int other = domain.boxes[side.box].neighbours[side.side];
          other > side.box && regions_of(domain, other) != regions_of(domain, side.box)) {
        sides.push_back(side);
        materials.insert({regions_of(domain, other), regions_of(domain, side.box)});
      }
  const auto jump_of = [&](const EnclosedFormula& formula, const EnclosedPatch& side) {
    return across(formula, formula, regions_of(domain, opposite(domain, side.patch).box))(side);
  };
  const EnclosedFormula value(ansatz, {field(0)});
  const EnclosedFormula gradient(ansatz, with_partials({field(0)}, domain.dim(), 1));
  const auto slopes = [&](const EnclosedPatch& side) {
    Cases cases = jump_of(gradient, side);
    for (Case& own : cases) {
      own.rows.resize(4);
      const ModelVector jump{own.rows[1], own.rows[2], own.rows[3]};
      own.rows = {};
      for (int axis = 0; axis < domain.dim(); ++axis)
        own.rows.push_back(axis == side.patch.side / 2 ? 0.0 : dot(jump, side.tangents[axis]));
    }
    return cases;
  };
  const Stopping rough{2, stopping.part(2).deadline, negligible};
  const Enclosure jump = enclose_supremum(
      domain, sides, [&](const EnclosedPatch& side) { return jump_of(value, side); }, rough, 6);
  if (jump.lower > negligible)
    throw Unproven(fmt::format("the network jumps between regions, by at least {:.2g} near {}",
                               0.95 * jump.lower, describe(jump.at, domain.dim())));
  hypotheses.push_back(
      {fmt::format("between regions the network jumps by at most {:.2g}, which is allowed for",
                   1.05 * jump.upper),
       "Taylor models on every interface"});
  // On a vertex, edge or side, each box takes the values of one material. Round it lie no more than all.
  const double slope = enclose_supremum(domain, sides, slopes, {2, stopping.deadline, negligible}, 6).upper;
  return lifted({count(materials) * jump.upper, count(materials) * slope}, 0.5, domain.dim());
}

Hypothesis check_continuous_values(const Problem& problem, double scale) {
  const Domain& domain = problem.domain;
  const std::vector<FaceRule>& rules = problem.boundary.rules;
  std::vector<EnclosedFormula> formulas;
  for (const FaceRule& rule : rules) {
    if (!rule.target.empty() && domain.dim() > 1 &&
        (!is_continuous(rule.target[0]) || rule.target[0].has(uses::normal)))
      throw Unproven("the values on the boundary may jump");
    formulas.emplace_back(Ansatz{}, rule.target);
  }
  const PatchEncloser encloser(domain, 8);
  bool formulas_meet = false;
  for (const auto& [vertices, rims] : rims_of(problem))
    for (const Rim& rim : rims) {
      const Rim& first = rims[0];
      if (rules[rim.rule].target == rules[first.rule].target &&
          !any_has(rules[rim.rule].target, uses::region))
        continue;
      formulas_meet = true;
      if (!stays_below(encloser, first.box, first.frame,
                       across(formulas[first.rule], formulas[rim.rule], regions_of(domain, rim.box)),
                       1e-10 * scale))
        throw Unproven(
            fmt::format("the values on the boundary jump near {}, so the solution has no finite energy",
                        describe(domain.vertices[vertices.first], domain.dim())));
    }
  return {"the values on the boundary are continuous",
          formulas_meet
              ? "where formulas meet, they agree to 1e-10 of the solution's size; that is taken as rounding"
              : "their formulas"};
}

} // namespace pinncheck
