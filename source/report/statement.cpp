#include "report/statement.h"

#include "network/architecture.h"
#include "report/coordinate_ranges.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

using problem::NamedText;
using problem::ProblemFile;

std::string listed(const std::vector<SourceText>& sources, std::string_view separator = ", ") {
  std::vector<std::string> texts;
  for (const SourceText& source : sources)
    texts.push_back(source.text);
  return joined(texts, separator);
}

/// A row `name = text` for each entry.
void add_entries(const std::string& what, const std::vector<NamedText>& entries, Rows& rows) {
  for (const NamedText& entry : entries)
    rows.push_back({what, entry.name + " = " + entry.source.text});
}

void add_texts(const std::string& what, const std::vector<SourceText>& sources, Rows& rows) {
  for (const SourceText& source : sources)
    rows.push_back({what, source.text});
}

void add_weak_texts(const std::string& where, const problem::WeakTexts& weak, Rows& rows) {
  if (weak.form)
    rows.push_back({"weak form " + where, weak.form->text});
  if (weak.load)
    rows.push_back({"load " + where, weak.load->text});
}

void add_groups(const std::string& what, const std::map<int, std::string>& groups, Rows& rows) {
  std::vector<std::string> names;
  for (const auto& [id, name] : groups)
    if (!name.empty())
      names.push_back(name);
  if (!names.empty())
    rows.push_back({what, joined(names)});
}

void add_domain(const problem::Problem& problem, Rows& rows) {
  const ProblemFile& file = problem.file;
  add_entries("shape", file.geometry, rows);
  if (!file.mesh.empty()) {
    rows.push_back({"domain", fmt::format("that of the mesh {}", file.mesh.string())});
    add_groups("its boundary parts", problem.coarse_mesh.input.parts, rows);
    add_groups("its regions", problem.coarse_mesh.input.regions, rows);
  }
  rows.push_back({"extent", CoordinateRanges(problem).text()});
}

void add_conditions(const ProblemFile& file, Rows& rows) {
  for (const problem::BoundaryEntry& entry : file.boundaries) {
    const std::string parts = listed(entry.on);
    const std::string where = fmt::format("on {}{}", parts.empty() || parts == "all" ? "the boundary" : parts,
                                          entry.where ? " where " + entry.where->text : "");
    add_texts(where, entry.conditions, rows);
    add_texts(where + ", only measured", entry.checks, rows);
    add_weak_texts(where, entry.weak, rows);
  }
  for (const auto& [first, second] : file.periodic)
    rows.push_back({"periodic", first.text + " with " + second.text});
  for (const problem::PointEntry& entry : file.points) {
    add_texts("at " + entry.at.text, entry.conditions, rows);
    add_texts("at " + entry.at.text + ", only measured", entry.checks, rows);
  }
  add_entries(file.time ? "initially" : "start of Newton's method", file.initial, rows);
}

void add_definitions(const ProblemFile& file, Rows& rows) {
  for (const auto& [name, source] : file.definitions) {
    const auto table = std::ranges::find(file.tables, name, &problem::TableEntry::name);
    std::string text = source.text;
    if (file.learned_fields.contains(name))
      text = "the network's own output";
    else if (file.overridden.contains(name))
      text += " (in place of the file's value)";
    else if (table != file.tables.end())
      text = "interpolated from the table " + table->source.text;
    rows.push_back(
        {contains(file.unknowns, name) ? "unknown" : "definition", fmt::format("{} = {}", name, text)});
  }
}

std::string text_of(const problem::FunctionalEntry& entry) {
  constexpr std::array kind_names{"integral", "value", "maximum", "minimum"};
  std::string text = fmt::format("{} = the {} of {}", entry.name, kind_names.at(static_cast<int>(entry.kind)),
                                 entry.expression.text);
  if (entry.at)
    text += " at " + entry.at->text;
  if (!entry.on.empty())
    text += " on " + listed(entry.on);
  if (!entry.in.empty())
    text += " in " + listed(entry.in);
  return text;
}

std::string text_of(const problem::NormEntry& entry) {
  std::vector<std::string> terms;
  if (entry.domain)
    terms.push_back(entry.domain->text + " over the domain");
  if (entry.boundary)
    terms.push_back(entry.boundary->text + " over " + (entry.on.empty() ? "the boundary" : listed(entry.on)));
  if (entry.interior)
    terms.push_back(entry.interior->text + " over the interior faces");
  return fmt::format("the square of {} is the integral of {}", entry.name, joined(terms, ", plus that of "));
}

/// Rows that follow one of the same kind leave its name out.
Rows without_repeats(Rows rows) {
  for (int k = count(rows) - 1; k > 0; --k)
    if (rows[k][0] == rows[k - 1][0])
      rows[k][0].clear();
  return rows;
}

} // namespace

Section problem_statement(const problem::Problem& problem) {
  const ProblemFile& file = problem.file;
  Rows rows{{"file", file.path.string()}};
  for (const NamedText& unknown : file.fields)
    rows.push_back({"field", fmt::format("{} ({})", unknown.name, unknown.source.text)});
  for (const NamedText& equation : file.equations)
    rows.push_back({"equation for " + equation.name, equation.source.text});
  add_weak_texts("in the domain", file.weak, rows);
  add_texts("weak form on interior faces", file.interior_forms, rows);
  add_domain(problem, rows);
  add_conditions(file, rows);
  add_definitions(file, rows);
  add_entries("exact solution", file.exact, rows);
  add_entries("quantity", file.quantities, rows);
  for (const problem::FunctionalEntry& entry : file.functionals)
    rows.push_back({"functional", text_of(entry)});
  for (const problem::NormEntry& entry : file.norms)
    rows.push_back({"norm", text_of(entry)});
  if (!file.loss.data.empty())
    rows.push_back({"measured data", file.loss.data.string()});
  return {"The problem", without_repeats(rows)};
}

Section network_statement(const network::Network& network, const ProblemFile& file) {
  Rows rows{{"source", network.source}};
  if (network.parts.empty())
    rows.push_back({"architecture", network::describe_architecture(*network.graph)});
  for (const network::Network::Part& part : network.parts) {
    const auto typed = std::ranges::find(file.network.parts, part.name, &problem::NetworkPart::name);
    const bool has_inputs = typed != file.network.parts.end() && !typed->inputs.empty();
    rows.push_back({"part " + part.name,
                    fmt::format("From {}. {}{}", part.source, part.architecture,
                                has_inputs ? " Its inputs are " + listed(typed->inputs) + "." : "")});
  }
  const std::string variables = file.time ? "the coordinates, and then t" : "the coordinates";
  rows.push_back({"inputs", file.network.inputs.empty() ? variables : listed(file.network.inputs)});
  if (file.network.outputs.empty())
    rows.push_back({"outputs", "the components of the fields, in their order"});
  add_entries("outputs", file.network.outputs, rows);
  return {"The network", without_repeats(rows)};
}

} // namespace pinncheck::report
