#include "report/study_latex.h"

#include "report/latex.h"
#include "support/containers.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using study::ErrorKind;
using study::Statistics;
using study::Study;
using study::Subject;

/// The rows of table.tex for some runs: one for each quantity.
class LatexRows {
public:
  enum class Figure { mean, worst };

  explicit LatexRows(const Study& study) : study_(study), kinds_(study::main_kinds_of(study)) {}

  [[nodiscard]] std::vector<std::string> heading(std::vector<std::string> labels) const {
    const std::map<Norm, std::string> symbols{{Norm::l2, "$L^2$"},
                                              {Norm::h1, "$H^1$"},
                                              {Norm::hcurl, R"($H(\mathrm{curl})$)"},
                                              {Norm::c0, R"($L^\infty$)"}};
    if (names_quantities())
      labels.emplace_back("of");
    for (const ErrorKind& kind : kinds_)
      labels.push_back((kind.is_broken ? "broken " : "") + symbols.at(kind.norm));
    return labels;
  }

  [[nodiscard]] int n_figures() const { return count(kinds_); }

  [[nodiscard]] Rows of(const std::vector<std::string>& labels, const std::vector<int>& runs,
                        Figure which = Figure::mean) const {
    Rows rows;
    for (int q = 0; q < count(study_.quantities()); ++q) {
      std::vector<std::string>& row =
          rows.emplace_back(q == 0 ? labels : std::vector<std::string>(labels.size()));
      if (names_quantities())
        row.push_back(latex_text(study_.quantities()[q].name));
      for (const ErrorKind& kind : kinds_)
        row.push_back(cell(runs, q, kind, which));
    }
    return rows;
  }

private:
  [[nodiscard]] bool names_quantities() const { return study_.quantities().size() > 1; }

  [[nodiscard]] std::string cell(const std::vector<int>& runs, int quantity, ErrorKind kind,
                                 Figure which) const {
    std::optional<Statistics> found = study::statistics_of(study_, runs, quantity, kind);
    if (found && which == Figure::worst)
      found = study::statistics_of(study_, {found->worst_run}, quantity, kind);
    if (!found)
      return latex_no_figure;
    return found->deviation ? latex_spread(found->mean, *found->deviation, found->uncertainty)
                            : latex_figure(found->mean, found->uncertainty);
  }

  const Study& study_;
  std::vector<ErrorKind> kinds_;
};

std::string caption_of(const Study& study, const std::vector<std::string>& provisos) {
  const Verification& first = study.runs.front().verification;
  std::string caption = fmt::format("Relative errors{}{}, estimated by pinncheck.",
                                    first.errors.size() == 1 ? " of " + latex_text(first.errors[0].name) : "",
                                    first.history ? " over the whole time" : "");
  for (const std::string& proviso : provisos)
    caption += " " + latex_text(proviso);
  return caption;
}

} // namespace

std::string study_latex(const Study& study, const std::vector<std::string>& provisos) {
  const LatexRows rows(study);
  const bool names_subjects = study.is_grouped() || study.members.all.size() > 1;
  std::vector<std::string> labels;
  if (names_subjects)
    labels =
        study.is_grouped() ? std::vector<std::string>{"group", "$n$"} : std::vector<std::string>{"network"};
  for (const std::string& parameter : study.parameters)
    labels.push_back(latex_text(parameter));
  LatexTable table{caption_of(study, provisos), {rows.heading(labels)}};
  table.n_labels = count(table.rows[0]) - rows.n_figures();

  for (const Subject& subject : study::subjects_of(study)) {
    std::vector<std::string> names;
    if (names_subjects)
      names.push_back(latex_text(subject.name));
    if (study.is_grouped())
      names.push_back(std::to_string(subject.members.size()));
    if (table.rows.size() > 1 && !study.parameters.empty())
      table.rows.emplace_back();
    for (int point = 0; point < count(study.points); ++point) {
      std::vector<std::string> cells = point == 0 ? names : std::vector<std::string>(names.size());
      std::ranges::transform(study.points[point], std::back_inserter(cells), latex_number);
      append(table.rows, rows.of(cells, study::runs_of(study, subject, point)));
    }
    if (study.parameters.empty())
      continue;
    std::vector<std::string> cells(labels.size());
    cells[names.size()] = "mean";
    append(table.rows, rows.of(cells, study::runs_of(study, subject)));
    cells[names.size()] = "worst";
    append(table.rows, rows.of(cells, study::runs_of(study, subject), LatexRows::Figure::worst));
  }
  return latex_file(table);
}

} // namespace pinncheck::report
