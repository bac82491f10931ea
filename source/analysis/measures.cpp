#include "analysis/measures.h"

#include "expression/calculus.h"
#include "mesh/locate.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck {
namespace {

int order_of(Part part) {
  return part == Part::hessian ? 2 : part == Part::gradient || part == Part::curl ? 1 : 0;
}

Exprs rows_of(const Exprs& entries, Part part, int dim) {
  if (part == Part::curl)
    return apply_function("curl", {vector_of(entries)}, dim).entries;
  Exprs rows;
  for (const Expr entry : entries)
    for (const Partial& partial : partials_up_to(dim, order_of(part)))
      if (count(partial) == order_of(part))
        rows.push_back(spatial_derivative(entry, partial));
  return rows;
}

} // namespace

Measures::Measures(const Problem& problem, const Regularity& regularity, Expr window, bool values_only)
    : problem_(problem), regularity_(regularity), window_({window}),
      hole_radius_(1e-5 * diameter(problem.domain.mesh)) {
  for (int q = 0; q < count(problem.quantities); ++q) {
    const bool is_field = problem.quantities[q].is_field;
    if (is_field || !values_only)
      add(q, Part::value);
    if (values_only)
      continue;
    add(q, Part::largest);
    if (!is_field)
      continue;
    add(q, Part::gradient);
    add(q, Part::hessian);
    if (problem.fields()[q].is_vector && contains(problem.form.curl_components, problem.fields()[q].first))
      add(q, Part::curl);
  }
}

void Measures::add(int quantity, Part part) {
  Exprs rows = rows_of(problem_.quantities[quantity].entries, part, problem_.dim());
  std::transform(rows.begin(), rows.end(), rows.begin(), expanded);
  Measure measure{quantity,    part, measures_.empty() ? 0 : measures_.back().first + measures_.back().size,
                  count(rows), -1,   field_order(rows)};
  const bool only_curl = part == Part::curl;
  for (const Symbol& symbol : symbols_of(rows, Symbol::Kind::field)) {
    const bool has_gradient =
        problem_.form.roles.empty() || problem_.form.roles[symbol.index] == Role::primal;
    measure.excess = std::max(measure.excess, count(symbol.partial) - (has_gradient || only_curl ? 1 : 0));
  }
  measure.excess += part == Part::largest ? 1 : 0;
  measure.absence = why_absent(measure);
  measures_.push_back(measure);
}

bool Measures::sees(const Sample& at) const {
  const Table inside = evaluate(window_, at);
  return std::any_of(inside[0], inside[0] + at.size(), [](double x) { return x != 0; });
}

bool Measures::sees_near(const Point& x) const {
  if (window_.expressions()[0].is_constant())
    return true;
  const auto place = locate(problem_.domain, {x})[0];
  return place && sees(sample_at(problem_.domain, {place->box}, place->unit));
}

std::string Measures::why_absent(const Measure& measure) const {
  const int dim = problem_.dim();
  const bool is_largest = measure.part == Part::largest;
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
  const auto seen = [&](const std::vector<Seam>& seams) {
    return std::find_if(seams.begin(), seams.end(),
                        [&](const Seam& seam) { return sees(seam.near) && sees(seam.far); });
  };
  if (const auto seam = seen(regularity_.flux_seams);
      seam != regularity_.flux_seams.end() && !is_largest && measure.excess >= 1)
    return fmt::format("a coefficient jumps at {}, so the solution has a kink there",
                       describe(seam->near.x[0], dim));
  if (const auto seam = seen(regularity_.given_flux_seams);
      seam != regularity_.given_flux_seams.end() && measure.excess >= 1)
    return fmt::format("the flux on the boundary jumps at {}, so the solution is not smooth there",
                       describe(seam->near.x[0], dim));
  const int needed = problem_.form.has(Role::edge) ? 1 : 2;
  if (const auto seam = seen(regularity_.source_seams);
      seam != regularity_.source_seams.end() && !is_largest && measure.excess >= needed)
    return fmt::format("the data jump at {}, so the solution is not smooth there",
                       describe(seam->near.x[0], dim));
  return "";
}

int Measures::find(int quantity, Part part) const {
  for (int m = 0; m < size(); ++m)
    if (measures_[m].quantity == quantity && measures_[m].part == part)
      return m;
  return -1;
}

std::string Measures::name(int measure) const {
  constexpr std::array<std::string_view, 5> parts{"", "the gradient of ", "the Hessian of ", "the curl of ",
                                                  "the largest "};
  return fmt::format("{}{}", parts.at(static_cast<int>(measures_[measure].part)),
                     problem_.quantities[measures_[measure].quantity].name);
}

Exprs Measures::rows(const Ansatz& ansatz) const {
  Exprs all;
  for (const Measure& measure : measures_)
    append(all,
           rows_of(ansatz.entries_of(problem_.quantities[measure.quantity]), measure.part, problem_.dim()));
  return all;
}

Table Measures::squares(const Table& values, const Sample& at) const {
  const Table inside = evaluate(window_, at);
  Table sums(size(), at.size());
  for (int m = 0; m < size(); ++m) {
    double* sum = sums[m];
    for (int row = measures_[m].first; row < measures_[m].first + measures_[m].size; ++row)
      for (int q = 0; q < at.size(); ++q)
        sum[q] += inside[0][q] != 0 ? values[row][q] * values[row][q] : 0;
    if (measures_[m].part == Part::largest && at.dim == 2)
      for (const Point& jump : regularity_.value_jumps)
        for (int q = 0; q < at.size(); ++q)
          sum[q] = length(at.x[q] - jump) < hole_radius_ ? 0 : sum[q];
  }
  return sums;
}

} // namespace pinncheck
