#include "forms/boundary.h"

#include "expression/calculus.h"
#include "forms/face_plan.h"
#include "numerics/linear_conditions.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::forms {
namespace {

BoundaryConditions measuring_rule(const std::vector<int>& chosen, const problem::Conditions& conditions) {
  BoundaryConditions rule;
  for (const int condition : chosen)
    rule.measured.emplace_back(condition, conditions.all[condition].residual);
  return rule;
}

/// Adds the imposed rows to `rule`, and returns the part of the normal flux that they leave open.
Exprs impose(const FacePlan& plan, const std::vector<ConditionRow>& rows, const DivergenceForm& form,
             BoundaryConditions& rule) {
  const int n = form.components();
  LinearConditions<Expr> values;
  LinearConditions<Expr> fluxes;
  for (const int index : plan.essential) {
    Exprs direction;
    for (int c = 0; c < n; ++c)
      direction.push_back(at_zero_fields(derivative(rows[index].residual, field(c))));
    values.add({direction, -at_zero_fields(rows[index].residual)});
    rule.imposed.push_back(rows[index].residual);
  }
  for (const int index : plan.natural) {
    fluxes.add({rows[index].match.direction, rows[index].match.value});
    rule.imposed.push_back(rows[index].residual);
  }
  for (const int index : plan.gauges)
    rule.gauges.push_back(rows[index].residual);
  if (!plan.essential.empty()) {
    rule.dirichlet_projector = values.projector(n);
    rule.dirichlet_values = values.shortest_solution(n);
  }
  rule.flux = fluxes.shortest_solution(n);
  LinearConditions<Expr>::Row flux;
  for (int c = 0; c < n; ++c)
    flux.direction.push_back(form.normal_flux(c));
  return fluxes.remainder(values.remainder(flux)).direction;
}

class BoundaryMaker {
public:
  BoundaryMaker(const problem::Conditions& conditions, const DivergenceForm& form,
                const mesh::CoarseMesh& coarse_mesh, const Vocabulary& vocabulary)
      : conditions_(conditions), form_(form), coarse_mesh_(coarse_mesh),
        vocabulary_(vocabulary), boundary_{conditions.all,
                                           {},
                                           std::vector<int>(coarse_mesh.input.faces.size(), -1)} {}

  Boundary run() {
    for (const mesh::Subface& side : mesh::boundary_faces(coarse_mesh_))
      if (const int face = mesh::input_face_of(coarse_mesh_, side); boundary_.set_of_face[face] < 0)
        boundary_.set_of_face[face] = rule_for(side, conditions_.on_face[face]);
    for (const auto& [text, condition] : implied_)
      explain(text, condition);
    return boundary_;
  }

private:
  static constexpr std::string_view outflow = "no normal derivative of the tangential velocity";

  int rule_for(const mesh::Subface& side, const std::vector<int>& chosen) {
    const FacePlanner& planner =
        planners_.try_emplace(chosen, chosen, conditions_, form_, vocabulary_).first->second;
    // Off the centre, where two formulas are unlikely to agree by chance.
    const FacePlan plan = planner.plan(mesh::mapped_quadrature(coarse_mesh_, side, {{0.4384}, {1}}));
    const auto [entry, is_new] = known_.try_emplace({chosen, plan}, count(boundary_.condition_sets));
    if (is_new)
      boundary_.condition_sets.push_back(make_rule(chosen, plan, planner.rows()));
    return entry->second;
  }

  BoundaryConditions make_rule(const std::vector<int>& chosen, const FacePlan& plan,
                               const std::vector<ConditionRow>& rows) {
    BoundaryConditions rule = measuring_rule(chosen, conditions_);
    const Exprs open_flux = impose(plan, rows, form_, rule);
    if (plan.has_free_flux) {
      rule.measured.emplace_back(implied(zero_flux), open_flux);
      append(rule.imposed, open_flux);
    }
    if (std::any_of(plan.natural.begin(), plan.natural.end(),
                    [&](int index) { return rows[index].condition < 0; })) {
      Exprs residuals;
      for (const ConditionRow& row : rows)
        if (row.condition < 0)
          residuals.push_back(row.residual);
      rule.measured.emplace_back(implied(outflow), residuals);
    }
    for (const int index : plan.surplus) {
      const SourceText& source = conditions_.all[rows[index].condition].source;
      const std::string warning = fmt::format("{}: '{}' is measured but not wholly imposed: with the "
                                              "constraint, the other conditions leave no room "
                                              "for it. The reference need not satisfy it.",
                                              source.place, source.text);
      if (!contains(boundary_.warnings, warning))
        boundary_.warnings.push_back(warning);
    }
    return rule;
  }

  int implied(std::string_view text) {
    const auto [entry, is_new] = implied_.try_emplace(text, count(boundary_.conditions));
    if (is_new)
      boundary_.conditions.push_back({{std::string(text), ""}, "", {}});
    return entry->second;
  }

  void explain(std::string_view text, int condition) {
    std::vector<int> faces;
    for (int face = 0; face < count(coarse_mesh_.input.faces); ++face)
      if (const int rule = boundary_.set_of_face[face]; rule >= 0)
        for (const auto& measured : boundary_.condition_sets[rule].measured)
          if (measured.first == condition)
            faces.push_back(face);
    const std::string part = problem::describe_faces(faces, coarse_mesh_.input);
    boundary_.conditions[condition].part = part;
    boundary_.warnings.push_back(
        text == zero_flux
            ? fmt::format(
                  "No condition, or none for some component, holds on {}. There the reference has zero "
                  "flux, and the network's flux counts as boundary misfit.",
                  part)
            : fmt::format("On {} only the pressure is given. The reference has that pressure there, and {}.",
                          part, text));
  }

  const problem::Conditions& conditions_;
  const DivergenceForm& form_;
  const mesh::CoarseMesh& coarse_mesh_;
  const Vocabulary& vocabulary_;
  Boundary boundary_;
  std::map<std::vector<int>, FacePlanner> planners_;
  std::map<std::pair<std::vector<int>, FacePlan>, int> known_;
  std::map<std::string_view, int> implied_;
};

} // namespace

Boundary make_boundary(const problem::Conditions& conditions, const DivergenceForm& form,
                       const mesh::CoarseMesh& coarse_mesh, const Vocabulary& vocabulary) {
  return BoundaryMaker(conditions, form, coarse_mesh, vocabulary).run();
}

Boundary measuring_boundary(const problem::Conditions& conditions, const mesh::Mesh& mesh) {
  Boundary boundary{conditions.all, {}, std::vector<int>(mesh.faces.size(), -1)};
  std::map<std::vector<int>, int> known;
  for (int face = 0; face < count(mesh.faces); ++face) {
    if (!mesh.faces[face].on_boundary())
      continue;
    const auto [entry, is_new] = known.try_emplace(conditions.on_face[face], count(boundary.condition_sets));
    if (is_new)
      boundary.condition_sets.push_back(measuring_rule(entry->first, conditions));
    boundary.set_of_face[face] = entry->second;
  }
  return boundary;
}

Exprs measured_rows(const BoundaryConditions& rule) {
  Exprs rows;
  for (const auto& condition : rule.measured)
    append(rows, condition.second);
  return rows;
}

} // namespace pinncheck::forms
