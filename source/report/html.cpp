#include "report/html.h"

#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>

namespace pinncheck::report {
namespace {

/// The security policy forbids scripts and all requests, in case a user's text should ever get past
/// `escaped`. A row of four figures holds a field's network, reference, error and residual.
constexpr auto page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>pinncheck report</title><style>
body { font: 15px/1.45 sans-serif; color: #1b1b1b; background: white; max-width: 1320px; margin: 2em auto; padding: 0 1em; }
h1 { font-size: 1.45em; font-weight: 600; }
h2 { font-size: 1.05em; margin: 1.6em 0 0.4em; break-after: avoid; }
h1, h2, p, li, code { overflow-wrap: anywhere; }
p { margin: 0.4em 0; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(230px, 100%), 1fr)); align-items: start; }
@media (min-width: 960px), print { .figures { grid-template-columns: repeat(4, 1fr); } }
svg { width: 100%; height: auto; break-inside: avoid; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 0.15em 1.6em 0.15em 0; border-bottom: 1px solid #ddd; }
th { border-color: #555; }
</style></head><body>
)";

/// An element that holds plain text.
std::string element(const std::string& tag, const std::string& text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

std::string table_html(const Rows& rows) {
  if (rows.empty())
    return "";
  std::string html = "<div class=\"table\"><table>\n";
  for (int k = 0; k < count(rows); ++k) {
    html += "<tr>";
    for (const std::string& cell : rows[k])
      html += element(k == 0 ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

std::string section_html(const Section& section) {
  std::string html = element("h2", section.title) + table_html(section.rows);
  for (const std::string& note : section.notes)
    html += element("p", note) + "\n";
  return html;
}

std::string figures_html(const std::vector<Figure>& figures) {
  std::string html;
  for (int k = 0; k < count(figures); ++k) {
    const bool starts_group = k == 0 || figures[k].group != figures[k - 1].group;
    const bool ends_group = k + 1 == count(figures) || figures[k].group != figures[k + 1].group;
    if (starts_group)
      html += element("h2", figures[k].group) + "<div class=\"figures\">\n";
    html += figures[k].svg;
    if (ends_group)
      html += "</div>\n";
  }
  return html;
}

/// What is needed to repeat the run.
Section inputs_section(const Page& page) {
  Section section{.title = "Inputs", .notes = {"pinncheck " + page.version, page.command}};
  if (!page.inputs.empty())
    section.rows.push_back({"file", "SHA-256"});
  for (const InputFile& input : page.inputs)
    section.rows.push_back({input.path.string(), input.sha256});
  return section;
}

std::string page_html(const Page& page) {
  std::string html = page_head + element("h1", page.summary) + "\n" + figures_html(page.pictures);
  if (!page.pictures.empty())
    html += element("p", "The pictures are sampled at their pixels. A ring, or a dotted line, marks the "
                         "worst point where one was sought.");
  for (const Section& section : page.sections)
    html += section_html(section);
  html += figures_html(page.plots);
  if (!page.warnings.empty())
    html += section_html({.title = "Notes and warnings", .notes = page.warnings});
  return html + section_html(inputs_section(page)) + "</body></html>\n";
}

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

} // namespace

InputFile input_file(const std::filesystem::path& path, std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return {.path = path, .sha256 = fmt::format("{:02x}", fmt::join(digest, ""))};
}

std::vector<std::pair<std::string, std::string>> report_files(const Page& page) {
  std::vector<std::pair<std::string, std::string>> files{{"report.html", page_html(page)}};
  for (const std::vector<Figure>* figures : {&page.pictures, &page.plots})
    for (const Figure& figure : *figures)
      files.emplace_back(fmt::format("figure-{:02}-{}.svg", files.size(), file_name_part(figure.title)),
                         figure.svg);
  return files;
}

} // namespace pinncheck::report
