#include "report/html.h"

#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace pinncheck::report {
namespace {

/// The security policy forbids scripts and all requests, in case a user's text should ever get past
/// `escaped`. A shadow at the right edge of a table shows that it scrolls. A row of four figures holds a
/// field's network, reference, error and residual.
constexpr auto page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>pinncheck report</title><style>
body { font: 16px/1.45 sans-serif; color: #1b1b1b; background: white; max-width: 1360px; margin: 1.5em auto; padding: 0 1em; }
h1 { font-size: 1.35em; font-weight: 600; }
h2 { font-size: 1.2em; margin: 1.8em 0 0.5em; border-bottom: 1px solid #999; }
h3 { font-size: 1em; margin: 1.2em 0 0.3em; }
h2, h3 { break-after: avoid; }
h1, h3, p, li, dt, dd, pre, figcaption { overflow-wrap: anywhere; }
p, li, dl { margin: 0.4em 0; max-width: 60em; }
ul { padding-left: 1.2em; }
nav a { display: inline-block; margin: 0 1em 0.3em 0; color: #0059a8; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(290px, 100%), 1fr)); align-items: start; }
figure { margin: 0 0 0.8em; break-inside: avoid; }
figcaption { font-size: 0.7em; color: #666; text-align: center; }
svg { display: block; width: 100%; max-width: 420px; height: auto; margin: auto; }
@media (min-width: 640px) { .wide { grid-column: span 2; } .wide svg { max-width: 740px; } }
.table { overflow-x: auto; background: linear-gradient(to left, white 50%, transparent) right / 3em 100% no-repeat local,
  linear-gradient(to left, #0005, transparent) right / 1em 100% no-repeat; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: 0.15em 1.4em 0.15em 0; border-bottom: 1px solid #ddd; white-space: nowrap; }
th { border-color: #555; }
td.long { white-space: normal; min-width: 9em; overflow-wrap: anywhere; }
tr { break-inside: avoid; }
dl { display: grid; grid-template-columns: fit-content(35%) 1fr; gap: 0.2em 1em; }
dt { color: #555; }
dd { margin: 0; }
pre { white-space: pre-wrap; background: #f3f3f3; padding: 0.6em; }
@media (max-width: 500px) { table, dl { font-size: 0.85em; } th, td { padding-right: 0.8em; } }
@page { margin: 18mm; }
@media print {
  body { font-size: 10pt; margin: 0; padding: 0; }
  nav { display: none; }
  .figures { display: block; }
  figure { display: inline-block; width: 49%; vertical-align: top; }
  figure.wide { width: 100%; }
  .table { overflow: visible; background: none; }
  table { font-size: 8.5pt; }
  th, td { white-space: normal; padding-right: 0.8em; }
}
</style></head><body>
)";

/// A part of a file's name: the ASCII letters and digits of a title in lower case, with one dash for each run
/// of other characters.
std::string file_name_part(const std::string& title) {
  // A title holds a user's names. This keeps it readable in a listing, and far below the file system's limit.
  constexpr int max_length = 60;
  std::string name;
  for (const char byte : lower_case(title.substr(0, max_length))) {
    if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9'))
      name += byte;
    else if (!name.empty() && !name.ends_with('-'))
      name += '-';
  }
  if (name.ends_with('-'))
    name.pop_back();
  return name;
}

/// Without its extension. `index` counts from zero.
std::string file_stem(const plotting::Figure& figure, int index) {
  return fmt::format("figure-{:02}-{}", index + 1, file_name_part(figure.title));
}

/// An element that holds plain text.
std::string element(const std::string& tag, const std::string& text) {
  return fmt::format("<{0}>{1}</{0}>", tag, plotting::escaped(text));
}

std::string table_html(const Rows& rows) {
  // A longer cell may be broken into lines.
  constexpr std::size_t longest_whole_cell = 20;
  if (rows.empty())
    return "";
  std::string html = "<div class=\"table\"><table>\n<thead><tr>";
  for (const std::string& cell : rows[0])
    html += element("th", cell);
  html += "</tr></thead>\n";
  for (int k = 1; k < count(rows); ++k) {
    html += "<tr>";
    for (const std::string& cell : rows[k])
      html += fmt::format("<td{}>{}</td>", cell.size() > longest_whole_cell ? " class=\"long\"" : "",
                          plotting::escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

/// Each row has a name and a text.
std::string definitions_html(const Rows& rows) {
  std::string html;
  for (const std::vector<std::string>& row : rows)
    html += element("dt", row.at(0)) + element("dd", row.at(1)) + "\n";
  return html.empty() ? "" : "<dl>\n" + html + "</dl>\n";
}

std::string paragraphs_html(const std::vector<std::string>& texts, const std::string& tag = "p") {
  std::string html;
  for (const std::string& text : texts)
    html += element(tag, text) + "\n";
  return html;
}

std::string results_html(const std::vector<Section>& sections) {
  std::string html;
  for (const Section& section : sections)
    html += element("h3", section.title) + table_html(section.rows) + paragraphs_html(section.notes);
  return html;
}

std::string figures_html(const std::vector<plotting::Figure>& figures) {
  if (figures.empty())
    return "";
  std::string html = element(
      "p", "Pictures of fields are sampled, so a very narrow peak may look lower than it is. Where an error "
           "is far below its peak, it may be the reference's own. A ring, or a dotted line, marks the worst "
           "point. The name under a figure is that of its files: .svg for print, and .csv for its numbers.");
  for (int k = 0; k < count(figures); ++k) {
    const bool starts_group = k == 0 || figures[k].group != figures[k - 1].group;
    const bool ends_group = k + 1 == count(figures) || figures[k].group != figures[k + 1].group;
    if (starts_group)
      html += element("h3", figures[k].group) + "<div class=\"figures\">\n";
    html += (figures[k].is_wide ? "<figure class=\"wide\">" : "<figure>") + figures[k].svg +
            element("figcaption", file_stem(figures[k], k)) + "</figure>";
    if (ends_group)
      html += "</div>\n";
  }
  return html;
}

std::string reproduction_html(const Page& page) {
  Rows files;
  for (const InputFile& input : page.inputs)
    files.push_back({input.path.string(), input.sha256});
  std::string html = element("p", fmt::format("This report is from pinncheck {}.", page.version));
  if (!page.command.empty())
    html += element("pre", page.command);
  if (!files.empty())
    html += element("p", "It read these files, with these SHA-256 checksums:") + definitions_html(files);
  return html;
}

std::string page_html(const Page& page) {
  // The title and the content of each chapter. One without content is left out.
  std::vector<std::pair<std::string, std::string>> chapters{
      {"Results", results_html(page.sections)},
      {"Notes and warnings",
       page.warnings.empty() ? "" : "<ul>" + paragraphs_html(page.warnings, "li") + "</ul>"},
      {"Figures", figures_html(page.figures)},
      {"What the numbers mean", definitions_html(page.explanation.terms)}};
  for (const Section& statement : page.statements)
    chapters.emplace_back(statement.title,
                          definitions_html(statement.rows) + paragraphs_html(statement.notes));
  chapters.emplace_back("Method",
                        page.explanation.method.empty() ? "" : element("p", page.explanation.method));
  chapters.emplace_back("To reproduce it", reproduction_html(page));

  std::string links;
  std::string body;
  for (const auto& [title, content] : chapters) {
    if (content.empty())
      continue;
    links += fmt::format("<a href=\"#{}\">{}</a> ", file_name_part(title), title);
    body += fmt::format("<h2 id=\"{}\">{}</h2>\n{}", file_name_part(title), title, content);
  }
  return fmt::format("{}{}\n<nav>{}</nav>\n{}</body></html>\n", page_head, element("h1", page.summary), links,
                     body);
}

} // namespace

std::string sha256_of(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::vector<std::pair<std::string, std::string>> report_files(const Page& page) {
  std::vector<std::pair<std::string, std::string>> files{{"report.html", page_html(page)}};
  for (int k = 0; k < count(page.figures); ++k) {
    files.emplace_back(file_stem(page.figures[k], k) + ".svg",
                       fmt::format("<!-- The SHA-256 of its table: {} -->\n{}",
                                   sha256_of(page.figures[k].csv), page.figures[k].svg));
    files.emplace_back(file_stem(page.figures[k], k) + ".csv", page.figures[k].csv);
  }
  return files;
}

} // namespace pinncheck::report
