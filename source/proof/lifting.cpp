#include "proof/lifting.h"

#include "enclosure/continuity.h"
#include "expression/calculus.h"
#include "forms/formulation.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::proof {
namespace {

const std::vector<int>& regions_of(const mesh::CoarseMesh& coarse_mesh, int box) {
  return coarse_mesh.input.cells[coarse_mesh.cells[box].input_cell].groups;
}

/// A vertex or an edge of a box.
struct Rim {
  int box = 0;
  enclosure::Frame frame;
  int rule = 0;
};

/// Those of the sides with given values, by their vertices.
std::map<std::pair<int, int>, std::vector<Rim>> rims_of(const forms::Formulation& formulation) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  std::map<std::pair<int, int>, std::vector<Rim>> rims;
  for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh)) {
    const int rule = formulation.boundary.set_of(coarse_mesh, side);
    for (int from = 0;
         from < 1 << coarse_mesh.dim() && !formulation.boundary.condition_sets[rule].dirichlet_values.empty();
         ++from)
      for (int along = -1; along < (coarse_mesh.dim() == 3 ? 3 : 0); ++along) {
        const int to = along < 0 ? from : from | 1 << along;
        if (!side.face.has_vertex(from) || along == side.face.axis() || (along >= 0 && to == from))
          continue;
        enclosure::Frame frame{Point(from & 1, (from >> 1) & 1, from >> 2)};
        if (along >= 0)
          frame.centre[along] = frame.half[along] = 0.5;
        const std::array<int, 8>& vertices = coarse_mesh.cells[side.cell.coarse_cell].vertices;
        rims[std::minmax(vertices[from], vertices[to])].push_back({side.cell.coarse_cell, frame, rule});
      }
  }
  return rims;
}

bool stays_below(const enclosure::GeometryEncloser& encloser, int box, const enclosure::Frame& frame,
                 const enclosure::Enclosing& rows, double limit) {
  const enclosure::EnclosedGeometry patch = encloser(box, frame);
  const Interval size = enclosure::supremum_on(patch, rows(patch), 0, 1);
  if (size.upper <= limit || size.lower > limit || length(frame.half) < 0x1p-10)
    return size.upper <= limit;
  const Point half = 0.5 * frame.half;
  return stays_below(encloser, box, {frame.centre - half, half}, rows, limit) &&
         stays_below(encloser, box, {frame.centre + half, half}, rows, limit);
}

/// `formula` here, less `other` in other regions.
enclosure::Enclosing across(const enclosure::EnclosedFormula& formula,
                            const enclosure::EnclosedFormula& other, const std::vector<int>& regions) {
  return [&](const enclosure::EnclosedGeometry& patch) {
    enclosure::EnclosedGeometry beyond = patch;
    beyond.regions = &regions;
    return enclosure::difference(formula(patch), other(beyond));
  };
}

} // namespace

W1InfinityBound lifted(const W1InfinityBound& misfit, double reach, int dim) {
  constexpr std::array<std::array<double, 3>, 3> factors{{{1, 0, 1}, {3, 1, 2}, {8, 3, 5}}};
  const auto [on_value, on_slope, on_hat] = factors.at(dim - 1);
  return {rounded_up(on_value * misfit.value),
          rounded_up((dim > 1 ? on_slope * misfit.derivative : 0) + on_hat * misfit.value / reach)};
}

W1InfinityBound lift_jumps(const mesh::CoarseMesh& coarse_mesh, const problem::Ansatz& ansatz,
                           double negligible, const enclosure::Stopping& stopping,
                           std::vector<enclosure::Hypothesis>& hypotheses) {
  if (!enclosure::is_continuous(ansatz))
    throw enclosure::Unproven("the network may jump where one of its choices turns");
  if (!any_has(ansatz.components, uses::region) && !any_has(ansatz.inputs, uses::region)) {
    hypotheses.push_back({"the network is continuous",
                          ansatz.has_branches() ? "its branches agree where they meet" : "it has no branch"});
    return {};
  }
  std::vector<mesh::Subface> sides;
  std::set<std::vector<int>> materials;
  for (const mesh::Subface& side : mesh::all_coarse_faces(coarse_mesh))
    if (const int other = coarse_mesh.cells[side.cell.coarse_cell].neighbours[side.face.number];
        other > side.cell.coarse_cell &&
        regions_of(coarse_mesh, other) != regions_of(coarse_mesh, side.cell.coarse_cell)) {
      sides.push_back(side);
      materials.insert({regions_of(coarse_mesh, other), regions_of(coarse_mesh, side.cell.coarse_cell)});
    }
  const auto jump_of = [&](const enclosure::EnclosedFormula& formula,
                           const enclosure::EnclosedGeometry& side) {
    return across(
        formula, formula,
        regions_of(coarse_mesh,
                   mesh::neighbouring_coarse_face(coarse_mesh, side.on.as_face()).cell.coarse_cell))(side);
  };
  const enclosure::EnclosedFormula value(ansatz, {field(0)});
  const enclosure::EnclosedFormula gradient(ansatz, with_partials({field(0)}, coarse_mesh.dim(), 1));
  const auto slopes = [&](const enclosure::EnclosedGeometry& side) {
    enclosure::Cases cases = jump_of(gradient, side);
    for (enclosure::Case& own : cases) {
      own.rows.resize(4);
      const enclosure::ModelVector jump{own.rows[1], own.rows[2], own.rows[3]};
      own.rows = {};
      for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
        own.rows.push_back(axis == side.on.face->axis() ? 0.0 : enclosure::dot(jump, side.tangents[axis]));
    }
    return cases;
  };
  const enclosure::Stopping rough{2, stopping.part(2).deadline, negligible};
  const enclosure::Enclosure jump = enclosure::enclose_supremum(
      coarse_mesh, sides, [&](const enclosure::EnclosedGeometry& side) { return jump_of(value, side); },
      rough, 6);
  if (jump.lower > negligible)
    throw enclosure::Unproven(fmt::format("the network jumps between regions, by at least {:.2g} near {}",
                                          0.95 * jump.lower, describe(jump.at, coarse_mesh.dim())));
  hypotheses.push_back(
      {fmt::format("between regions the network jumps by at most {:.2g}, which is allowed for",
                   1.05 * jump.upper),
       "Taylor models on every interface"});
  // On a vertex, edge or side, each box takes the values of one material. Round it lie no more than all.
  const double slope =
      enclosure::enclose_supremum(coarse_mesh, sides, slopes, {2, stopping.deadline, negligible}, 6).upper;
  return lifted({count(materials) * jump.upper, count(materials) * slope}, 0.5, coarse_mesh.dim());
}

enclosure::Hypothesis check_continuous_values(const forms::Formulation& formulation, double scale) {
  const mesh::CoarseMesh& coarse_mesh = formulation.coarse_mesh();
  const std::vector<forms::BoundaryConditions>& rules = formulation.boundary.condition_sets;
  std::vector<enclosure::EnclosedFormula> formulas;
  for (const forms::BoundaryConditions& rule : rules) {
    if (!rule.dirichlet_values.empty() && coarse_mesh.dim() > 1 &&
        (!enclosure::is_continuous(rule.dirichlet_values[0]) || rule.dirichlet_values[0].has(uses::normal)))
      throw enclosure::Unproven("the values on the boundary may jump");
    formulas.emplace_back(problem::Ansatz{}, rule.dirichlet_values);
  }
  const enclosure::GeometryEncloser encloser(coarse_mesh, 8);
  bool formulas_meet = false;
  for (const auto& [vertices, rims] : rims_of(formulation))
    for (const Rim& rim : rims) {
      const Rim& first = rims[0];
      if (rules[rim.rule].dirichlet_values == rules[first.rule].dirichlet_values &&
          !any_has(rules[rim.rule].dirichlet_values, uses::region))
        continue;
      formulas_meet = true;
      if (!stays_below(encloser, first.box, first.frame,
                       across(formulas[first.rule], formulas[rim.rule], regions_of(coarse_mesh, rim.box)),
                       1e-10 * scale))
        throw enclosure::Unproven(
            fmt::format("the values on the boundary jump near {}, so the solution has no finite energy",
                        describe(coarse_mesh.vertices[vertices.first], coarse_mesh.dim())));
    }
  return {"the values on the boundary are continuous",
          formulas_meet
              ? "where formulas meet, they agree to 1e-10 of the solution's size; that is taken as rounding"
              : "their formulas"};
}

} // namespace pinncheck::proof
