#include "report/latex.h"

#include "study/study.h"
#include "support/containers.h"
#include "support/text.h"

#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include <array>
#include <cmath>
#include <map>

namespace pinncheck::report {
namespace {

std::string latex_character(char32_t character) {
  // The empty groups also keep two characters from forming a ligature, as -- would.
  static const std::map<char32_t, std::string> special{{'\\', R"(\textbackslash{})"},
                                                       {'^', R"(\textasciicircum{})"},
                                                       {'~', R"(\textasciitilde{})"},
                                                       {'<', R"(\textless{})"},
                                                       {'>', R"(\textgreater{})"},
                                                       {'|', R"(\textbar{})"},
                                                       {'"', R"(\texttt{"})"},
                                                       {'\'', R"(\texttt{\char13})"},
                                                       {'`', R"(\texttt{\char18})"},
                                                       {'-', "-{}"},
                                                       {'[', "{[}"},
                                                       {'*', "{*}"},
                                                       {'$', R"($\$$)"},
                                                       {U'µ', R"($\mu$)"}};
  // From U+03B1 on, in the order of Unicode.
  constexpr std::array greek{"alpha",  "beta", "gamma", "delta",    "varepsilon", "zeta", "eta",
                             "theta",  "iota", "kappa", "lambda",   "mu",         "nu",   "xi",
                             "",       "pi",   "rho",   "varsigma", "sigma",      "tau",  "upsilon",
                             "varphi", "chi",  "psi",   "omega"};
  if (special.contains(character))
    return special.at(character);
  if (contains(std::u32string_view(U"#%&_{}"), character))
    return {'\\', static_cast<char>(character)};
  if (character >= U'α' && character <= U'ω' && character != U'ο')
    return fmt::format(R"($\{}$)", greek.at(character - U'α'));
  const bool is_accented =
      character >= U'À' && character <= U'ÿ' && !contains(std::u32string_view(U"ÐðÞþ×÷"), character);
  if ((character >= ' ' && character <= '~') || is_accented)
    return boost::locale::conv::utf_to_utf<char>(std::u32string(1, character));
  return fmt::format("{{[}}U+{:04X}]", static_cast<unsigned>(character));
}

/// The power of ten of a number's first digit. Zero has none, and gets a very low one.
int place_of(double value) {
  constexpr double least_size = 1e-300;
  return static_cast<int>(std::floor(std::log10(std::max(std::abs(value), least_size))));
}

/// The place of the last digit to show, and the uncertainty in units of it.
struct LastDigit {
  int place = 0;
  int uncertainty = 1;
};

LastDigit last_digit_of(double value, double uncertainty) {
  // No reader compares more, and the table must fit a page.
  constexpr int max_digits = 4;
  // 0.002 / 0.001 may come out a rounding above 2.
  constexpr double rounding = 1e-9;
  // 0.99996 is shown as 1.000.
  constexpr double carry = 1.00005;
  const int place = std::max(place_of(uncertainty), place_of(carry * value) - max_digits + 1);
  const int units = static_cast<int>(std::ceil(uncertainty / std::pow(10.0, place) - rounding));
  return units < 10 ? LastDigit{place, std::max(units, 1)} : LastDigit{place + 1, 1};
}

/// That of a number once it is rounded to `place`, and no less than that.
int exponent_of(double value, int place) {
  return place + std::max(0, place_of(std::round(value / std::pow(10.0, place))));
}

std::string mantissa_of(double value, int exponent, int place) {
  const double units = std::round(value / std::pow(10.0, place)) + 0.0; // Adding zero turns -0 into 0.
  return fmt::format("{:.{}f}", units / std::pow(10.0, exponent - place), exponent - place);
}

std::string times_power(int exponent) {
  return exponent == 0 ? "" : fmt::format(R"({{\times}}10^{{{}}})", exponent);
}

/// Sentences on the notation of its figures, as far as the table has it. Each starts with a space.
std::string legend_of(const LatexTable& table) {
  const auto has = [&](std::string_view start, std::string_view part) {
    return std::any_of(table.rows.begin() + 1, table.rows.end(), [&](const std::vector<std::string>& row) {
      return std::any_of(
          row.begin() + std::min(table.n_labels, count(row)), row.end(), [&](const std::string& cell) {
            return cell.starts_with(start) && cell.find(part, start.size() + 1) != std::string::npos;
          });
    });
  };
  const bool has_gaps =
      std::ranges::any_of(table.rows, [](const auto& row) { return contains(row, latex_no_figure); });
  return fmt::format(
      "{}{}{}",
      has("$(", "\\pm")
          ? R"( Figures with $\pm$ are the mean and the sample standard deviation of $n$ networks.)"
          : "",
      has("$", "(") ? " A digit in parentheses is the uncertainty of the digit before it." : "",
      has_gaps ? " A dash stands for no figure." : "");
}

std::string latex_row(const std::vector<std::string>& cells) {
  return cells.empty() ? "\\hline\n" : joined(cells, " & ") + " \\\\\n";
}

} // namespace

std::string latex_text(const std::string& text) {
  std::string latex;
  for (const char32_t character : boost::locale::conv::utf_to_utf<char32_t>(valid_utf8(text)))
    latex += latex_character(character);
  return latex;
}

std::string latex_number(double value) {
  const std::string text = study::value_text(value);
  const std::size_t e = text.find('e');
  if (e == std::string::npos)
    return "$" + text + "$";
  return fmt::format("${}{}$", text.substr(0, e), times_power(std::stoi(text.substr(e + 1))));
}

std::string latex_figure(double value, double uncertainty) {
  if (value == 0 && uncertainty == 0)
    return "$0$";
  const LastDigit last = last_digit_of(value, uncertainty);
  const int exponent = exponent_of(value, last.place);
  return fmt::format("${}({}){}$", mantissa_of(value, exponent, last.place), last.uncertainty,
                     times_power(exponent));
}

std::string latex_spread(double mean, double deviation, double uncertainty) {
  const int place = std::max(last_digit_of(mean, uncertainty).place, place_of(deviation) - 1);
  const int exponent = exponent_of(mean, place);
  return fmt::format(R"($({}\pm{}){}$)", mantissa_of(mean, exponent, place),
                     mantissa_of(deviation, exponent, place), times_power(exponent));
}

std::string latex_file(const LatexTable& table) {
  // So many fit a page of the class article, below the caption.
  constexpr int rows_on_page = 32;
  const std::vector<std::string>& heading = table.rows.front();
  const std::string columns =
      std::string(table.n_labels, 'l') + std::string(count(heading) - table.n_labels, 'r');
  // commands/output_folder.cpp knows this file by its first words. LaTeX clears \@nodocument at
  // \begin{document}.
  std::string latex =
      R"(% pinncheck table. Use \input{table}, or copy the table. The next two lines and the last let it compile alone.
\expandafter\ifx\csname @nodocument\endcsname\relax\else
\documentclass{article}\def\pinncheckend{\end{document}}\begin{document}\fi
)";
  for (int first = 1; first < count(table.rows); first += rows_on_page) {
    // LaTeX holds only so many floats back.
    if (first > 1)
      latex += "\\clearpage\n";
    latex += fmt::format(R"(\begin{{table*}}
\small\renewcommand{{\arraystretch}}{{1.25}}\setlength{{\tabcolsep}}{{4pt}}
\caption{}\smallskip
\makebox[\textwidth]{{\begin{{tabular}}{{{}}}
\hline
{}\hline
)",
                         first == 1 ? "{" + table.caption + legend_of(table) + "}\\label{tab:pinncheck}"
                                    : "{Continued.}",
                         columns, latex_row(heading));
    for (int k = first; k < std::min(first + rows_on_page, count(table.rows)); ++k)
      latex += latex_row(table.rows[k]);
    latex += "\\hline\n\\end{tabular}}\n\\end{table*}\n";
  }
  return latex + "\\csname pinncheckend\\endcsname\n";
}

} // namespace pinncheck::report
