#include "measure/seminorms.h"

#include "expression/calculus.h"
#include "mesh/locate.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::measure {
namespace {

int order_of(SeminormKind part) {
  return part == SeminormKind::hessian                                  ? 2
         : part == SeminormKind::gradient || part == SeminormKind::curl ? 1
                                                                        : 0;
}

Exprs rows_of(const Exprs& entries, SeminormKind part, int dim) {
  if (part == SeminormKind::curl)
    return apply_function("curl", {vector_of(entries)}, dim).entries;
  Exprs rows;
  for (const Expr entry : entries)
    for (const Partial& partial : partials_up_to(dim, order_of(part)))
      if (count(partial) == order_of(part))
        rows.push_back(spatial_derivative(entry, partial));
  return rows;
}

} // namespace

Seminorms::Seminorms(const forms::Formulation& formulation, const Regularity& regularity, Expr window,
                     bool values_only)
    : formulation_(formulation), regularity_(regularity), window_({window}),
      hole_radius_(1e-5 * mesh::diameter(formulation.coarse_mesh().input)) {
  for (int q = 0; q < count(formulation.problem.quantities); ++q) {
    const bool is_field = formulation.problem.quantities[q].is_field;
    if (is_field || !values_only)
      add(q, SeminormKind::value);
    if (values_only)
      continue;
    add(q, SeminormKind::largest);
    if (!is_field)
      continue;
    add(q, SeminormKind::gradient);
    add(q, SeminormKind::hessian);
    if (formulation.fields()[q].is_vector &&
        contains(formulation.form.curl_components, formulation.fields()[q].first))
      add(q, SeminormKind::curl);
  }
}

void Seminorms::add(int quantity, SeminormKind part) {
  Exprs rows = rows_of(formulation_.problem.quantities[quantity].entries, part, formulation_.dim());
  std::transform(rows.begin(), rows.end(), rows.begin(), expanded);
  Seminorm measure{quantity,    part, measures_.empty() ? 0 : measures_.back().first + measures_.back().size,
                   count(rows), -1,   field_order(rows)};
  const bool only_curl = part == SeminormKind::curl;
  for (const Symbol& symbol : symbols_of(rows, Symbol::Kind::field)) {
    const bool has_gradient =
        formulation_.form.roles.empty() || formulation_.form.roles[symbol.index] == forms::Role::primal;
    measure.excess = std::max(measure.excess, count(symbol.partial) - (has_gradient || only_curl ? 1 : 0));
  }
  measure.excess += part == SeminormKind::largest ? 1 : 0;
  measure.absence = why_absent(measure);
  measures_.push_back(measure);
}

bool Seminorms::sees(const mesh::MappedPoints& at) const {
  const Table inside = problem::evaluate(window_, at);
  return std::any_of(inside[0], inside[0] + at.size(), [](double x) { return x != 0; });
}

bool Seminorms::sees_near(const Point& x) const {
  if (window_.expressions()[0].is_constant())
    return true;
  const auto place = mesh::locate(formulation_.coarse_mesh(), {x})[0];
  return place &&
         sees(mesh::mapped_point(formulation_.coarse_mesh(), mesh::Subcell{place->coarse_cell}, place->unit));
}

std::string Seminorms::why_absent(const Seminorm& measure) const {
  const int dim = formulation_.dim();
  const bool is_largest = measure.kind == SeminormKind::largest;
  const std::vector<Point>& jumps = regularity_.value_jumps;
  if (const auto jump =
          std::find_if(jumps.begin(), jumps.end(), [&](const Point& x) { return sees_near(x); });
      jump != jumps.end()) {
    if (measure.excess >= (is_largest ? 1 : 0))
      return fmt::format(
          "the boundary values jump at {}, so the solution's gradient is not square-integrable",
          describe(*jump, dim));
    if (is_largest && dim == 3)
      return fmt::format("the boundary values jump at {}, where no reference converges uniformly",
                         describe(*jump, dim));
  }
  const auto seen = [&](const std::vector<problem::Discontinuity>& seams) {
    return std::find_if(seams.begin(), seams.end(), [&](const problem::Discontinuity& seam) {
      return sees(seam.near) && sees(seam.far);
    });
  };
  if (const auto seam = seen(regularity_.flux_discontinuities);
      seam != regularity_.flux_discontinuities.end() && !is_largest && measure.excess >= 1)
    return fmt::format("a coefficient jumps at {}, so the solution has a kink there",
                       describe(seam->near.x[0], dim));
  if (const auto seam = seen(regularity_.given_flux_discontinuities);
      seam != regularity_.given_flux_discontinuities.end() && measure.excess >= 1)
    return fmt::format("the flux on the boundary jumps at {}, so the solution is not smooth there",
                       describe(seam->near.x[0], dim));
  const int needed = formulation_.form.has(forms::Role::edge) ? 1 : 2;
  if (const auto seam = seen(regularity_.source_discontinuities);
      seam != regularity_.source_discontinuities.end() && !is_largest && measure.excess >= needed)
    return fmt::format("the data jump at {}, so the solution is not smooth there",
                       describe(seam->near.x[0], dim));
  return "";
}

int Seminorms::find(int quantity, SeminormKind part) const {
  for (int m = 0; m < size(); ++m)
    if (measures_[m].quantity == quantity && measures_[m].kind == part)
      return m;
  return -1;
}

std::string Seminorms::name(int measure) const {
  constexpr std::array<std::string_view, 5> parts{"", "the gradient of ", "the Hessian of ", "the curl of ",
                                                  "the largest "};
  return fmt::format("{}{}", parts.at(static_cast<int>(measures_[measure].kind)),
                     formulation_.problem.quantities[measures_[measure].quantity].name);
}

Exprs Seminorms::rows(const problem::Ansatz& ansatz) const {
  Exprs all;
  for (const Seminorm& measure : measures_)
    append(all, rows_of(ansatz.entries_of(formulation_.problem.quantities[measure.quantity]), measure.kind,
                        formulation_.dim()));
  return all;
}

Table Seminorms::squares(const Table& values, const mesh::MappedPoints& at) const {
  const Table inside = problem::evaluate(window_, at);
  Table sums(size(), at.size());
  for (int m = 0; m < size(); ++m) {
    double* sum = sums[m];
    for (int row = measures_[m].first; row < measures_[m].first + measures_[m].size; ++row)
      for (int q = 0; q < at.size(); ++q)
        sum[q] += inside[0][q] != 0 ? values[row][q] * values[row][q] : 0;
    if (measures_[m].kind == SeminormKind::largest && at.dim == 2)
      for (const Point& jump : regularity_.value_jumps)
        for (int q = 0; q < at.size(); ++q)
          sum[q] = length(at.x[q] - jump) < hole_radius_ ? 0 : sum[q];
  }
  return sums;
}

} // namespace pinncheck::measure
