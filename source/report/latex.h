#pragma once

#include "report/text_table.h"

/// table.tex: a table for a paper, which needs no package.
namespace pinncheck::report {

/// A user's text, as text. Greek letters are set as such; other characters that LaTeX's own fonts lack are
/// spelled out, as [U+4E2D].
std::string latex_text(const std::string& text);

/// A number as it was typed, in math mode.
std::string latex_number(double value);

/// In math mode, as 2.81(2) times a power of ten. The digit in parentheses is the uncertainty, rounded up, in
/// units of the last digit. There are at most four digits before it.
std::string latex_figure(double value, double uncertainty);

/// In math mode, as (2.8 ± 0.4) times a power of ten. The deviation has two digits, unless the uncertainty
/// allows fewer.
std::string latex_spread(double mean, double deviation, double uncertainty);

/// For a cell without a figure.
constexpr auto latex_no_figure = "--";

struct LatexTable {
  /// These two are LaTeX already. A row without cells is a rule. The caption gets a legend of the notation.
  std::string caption;
  Rows rows;
  /// So many columns name a row, and are set flush left. The rest are set flush right.
  int n_labels = 1;
};

/// The whole file. It can be `\input`, or compiled alone. A long table is split into several.
std::string latex_file(const LatexTable& table);

} // namespace pinncheck::report
