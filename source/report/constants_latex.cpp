#include "report/constants_latex.h"

#include "report/latex.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

/// A constant of one space has no uncertainty but that of its rounding.
std::string constant_cell(const Json& value, const Json& uncertainty) {
  if (value.is_null())
    return latex_no_figure;
  return latex_figure(value.get<double>(), uncertainty.is_null() ? 0 : uncertainty.get<double>());
}

} // namespace

std::string constants_latex(const Json& runs, bool is_given_space) {
  LatexTable table{.caption = "", .rows = {{}}, .n_labels = count(runs.at(0).at("set"))};
  for (const auto& [name, value] : runs.at(0).at("set").items())
    table.rows[0].push_back(latex_text(name));
  append(table.rows[0], {R"($\alpha$)", "continuity", "inf-sup"});
  std::string norm;
  for (const Json& run : runs) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const Json& value : run.at("set"))
      row.push_back(latex_number(value.get<double>()));
    const Json& alpha = run.at("alpha");
    row.push_back(constant_cell(alpha.at(is_given_space ? "discrete" : "estimate"), alpha.at("uncertainty")));
    for (const char* key : {"continuity", "inf_sup"})
      row.push_back(constant_cell(run.at(key), run.at("uncertainty").at(key)));
    if (!run.at("levels").empty())
      norm = " in the norm " + latex_text(run.at("norm").get<std::string>());
  }
  table.caption = fmt::format("The constants of the operator{}, {} by pinncheck.", norm,
                              is_given_space ? "measured in one finite element space" : "estimated");
  return latex_file(table);
}

} // namespace pinncheck::report
