#include "report/levels_report.h"

#include "constants/convergence.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using constants::Constants;
using constants::Level;

enum class Change { degree, cells, both };

/// From level k - 1 to level k.
Change change_to(const Constants& constants, int k) {
  const Level& before = constants.levels[k - 1];
  const Level& after = constants.levels[k];
  if (before.degree == after.degree)
    return Change::cells;
  return before.cell_size == after.cell_size ? Change::degree : Change::both;
}

/// The s for which the error of alpha falls as h^s, or as degree^-s, from the levels k - 2, k - 1 and k.
std::optional<double> rate_at(const Constants& constants, int k) {
  if (k < 2 || change_to(constants, k) != change_to(constants, k - 1) ||
      change_to(constants, k) == Change::both)
    return std::nullopt;
  std::array<constants::Sequence::Term, 3> terms;
  for (int i = 0; i < count(terms); ++i) {
    const Level& level = constants.levels[k - 2 + i];
    // Each level halves all cells.
    terms[i] = {.resolution = change_to(constants, k) == Change::cells ? std::exp2(i) : level.degree,
                .value = level.alpha};
  }
  return constants::observed_order(terms, constants.rounding);
}

std::optional<double> alpha_of(const Level& level) {
  return std::isnan(level.alpha) ? std::nullopt : std::optional(level.alpha);
}

Section table_of(const Constants& constants, int first, int last) {
  // Enough to show the last steps, and to compare with another code.
  constexpr int digits = 10;
  const bool halves_cells =
      constants.given_space || (last > first && change_to(constants, last) == Change::cells);
  Section section{halves_cells ? "Halving the cells" : "Raising the degree",
                  {{"h", "degree", "unknowns", "alpha", "rate"}}};
  if (constants.given_space)
    section.rows[0].emplace_back("inf-sup");
  bool has_rate = false;
  for (int k = first; k <= last; ++k) {
    const Level& level = constants.levels[k];
    const std::optional<double> rate = k >= first + 2 ? rate_at(constants, k) : std::nullopt;
    has_rate = has_rate || rate;
    section.rows.push_back({fmt::format("{:.4g}", level.cell_size), std::to_string(level.degree),
                            std::to_string(level.n_dofs), figure(alpha_of(level), digits),
                            rate ? fmt::format("{:.1f}", *rate) : "-"});
    if (constants.given_space)
      section.rows.back().push_back(figure(level.inf_sup, digits));
  }
  if (has_rate)
    section.notes.push_back(
        fmt::format("The error of alpha falls as {}.", halves_cells ? "h^rate" : "degree^-rate"));
  return section;
}

} // namespace

Json levels_json(const Constants& constants) {
  Json json = Json::array();
  for (int k = 0; k < count(constants.levels); ++k) {
    const Level& level = constants.levels[k];
    json.push_back({{"dofs", level.n_dofs},
                    {"degree", level.degree},
                    {"alpha", or_null(alpha_of(level))},
                    {"h", level.cell_size},
                    {"rate", or_null(rate_at(constants, k))}});
    if (constants.given_space)
      json.back()["inf_sup"] = or_null(level.inf_sup);
  }
  return json;
}

std::vector<Section> levels_sections(const Constants& constants) {
  std::vector<Section> sections;
  const int n = count(constants.levels);
  int first = 0;
  while (first < n) {
    int last = first;
    while (last + 1 < n && change_to(constants, last + 1) != Change::both &&
           change_to(constants, last + 1) == change_to(constants, first + 1))
      ++last;
    sections.push_back(table_of(constants, first, last));
    // The next table starts from this one's last row, unless more than one thing changes after that.
    first = last + 1 < n && change_to(constants, last + 1) != Change::both ? last : last + 1;
  }
  return sections;
}

} // namespace pinncheck::report
