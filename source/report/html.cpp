#include "report/html.h"

#include "support/containers.h"
#include "support/text.h"
#include <array>
#include <fmt/format.h>
#include <openssl/sha.h>

namespace pinncheck::report {
namespace {

constexpr auto head = R"(<!DOCTYPE html>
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

std::string element(const std::string& tag, const std::string& text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escaped(text));
}

std::string to_html(const Section& section) {
  std::string table;
  for (const auto& row : section.rows) {
    table += "<tr>";
    for (const std::string& cell : row)
      table += element(&row == section.rows.data() ? "th" : "td", cell);
    table += "</tr>\n";
  }
  std::string html = element("h2", section.title) +
                     (table.empty() ? "" : "<div class=\"table\"><table>\n" + table + "</table></div>\n");
  for (const std::string& note : section.notes)
    html += element("p", note) + "\n";
  return html;
}

std::string to_html(const std::vector<Figure>& figures) {
  std::string html;
  for (int k = 0; k < count(figures); ++k) {
    if (k == 0 || figures[k].group != figures[k - 1].group)
      html += element("h2", figures[k].group) + "<div class=\"figures\">\n";
    html += figures[k].svg;
    if (k + 1 == count(figures) || figures[k].group != figures[k + 1].group)
      html += "</div>\n";
  }
  return html;
}

/// The letters and digits of a title, with dashes between.
std::string slug(const std::string& title) {
  std::string name;
  for (const char c : lower_case(title.substr(0, 60)) + " ")
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'))
      name += c;
    else if (!name.empty() && name.back() != '-')
      name += '-';
  return name.substr(0, name.size() - 1);
}

} // namespace

InputFile input_file(const std::filesystem::path& path, std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return {path, fmt::format("{:02x}", fmt::join(digest, ""))};
}

std::vector<std::pair<std::string, std::string>> report_files(const Page& page) {
  std::string html = head + element("h1", page.summary) + "\n" + to_html(page.pictures);
  if (!page.pictures.empty())
    html += element("p", "The pictures are sampled at their pixels. A ring, or a dotted line, marks the "
                         "worst point where one was sought.");
  for (const Section& section : page.sections)
    html += to_html(section);
  html += to_html(page.plots);
  if (!page.warnings.empty())
    html += to_html(Section{"Notes and warnings", {}, page.warnings});
  Section inputs{"Inputs", {{"file", "SHA-256"}}, {"pinncheck " + page.version, page.command}};
  for (const InputFile& input : page.inputs)
    inputs.rows.push_back({input.path.string(), input.sha256});
  if (page.inputs.empty())
    inputs.rows.clear();
  std::vector<std::pair<std::string, std::string>> files{
      {"report.html", html + to_html(inputs) + "</body></html>\n"}};
  for (const std::vector<Figure>* figures : {&page.pictures, &page.plots})
    for (const Figure& own : *figures)
      files.emplace_back(fmt::format("figure-{:02}-{}.svg", files.size(), slug(own.title)), own.svg);
  return files;
}

} // namespace pinncheck::report
