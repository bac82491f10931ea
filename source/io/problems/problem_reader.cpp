#include "io/problems/problem_reader.h"

#include "io/problems/table_reader.h"
#include "io/problems/toml_value.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/limits.h"
#include <pinncheck/errors.h>

namespace pinncheck::io {
namespace {

// A table or a list that is absent counts as empty.

std::vector<TomlValue> entries_of(const std::optional<TomlValue>& table) {
  return table ? table->entries() : std::vector<TomlValue>{};
}

std::vector<TomlValue> items_of(const std::optional<TomlValue>& list) {
  return list ? list->items() : std::vector<TomlValue>{};
}

std::vector<problem::NamedText> named_expressions(const std::optional<TomlValue>& table) {
  std::vector<problem::NamedText> named;
  for (const TomlValue& entry : entries_of(table))
    named.push_back({entry.key(), entry.expression()});
  return named;
}

std::vector<SourceText> expressions(const std::optional<TomlValue>& list) {
  std::vector<SourceText> texts;
  for (const TomlValue& item : items_of(list))
    texts.push_back(item.expression());
  return texts;
}

std::array<SourceText, 2> read_periodic_pair(const TomlValue& pair) {
  const std::vector<SourceText> parts = expressions(pair);
  if (parts.size() != 2)
    pair.fail(R"(must list pairs of parts, as in [["plate.left", "plate.right"]].)");
  return {parts[0], parts[1]};
}

std::array<SourceText, 2> read_time(const TomlValue& interval) {
  if (interval.is_table() || interval.items().size() != 2)
    interval.fail("must list the start and the end, as in time = [0, 1].");
  const std::vector<SourceText> ends = expressions(interval);
  return {ends[0], ends[1]};
}

std::optional<SourceText> optional_expression(const TomlValue& table, const std::string& key) {
  const std::optional<TomlValue> value = table.find(key);
  return value ? std::optional(value->expression()) : std::nullopt;
}

problem::WeakTexts read_weak_texts(const TomlValue& table) {
  return {.form = optional_expression(table, "form"), .load = optional_expression(table, "load")};
}

/// The weak form but for its terms on the boundary. `file` must have those, and its equations.
void read_weak_form(const TomlValue& root, problem::ProblemFile& file) {
  file.weak = read_weak_texts(root);
  for (const TomlValue& table : items_of(root.find("interior"))) {
    table.allow_keys({"form"});
    if (!table.find("form"))
      table.fail(R"(has no form. Add one, as in form = "jump(u)*jump(test(u))/h".)");
    file.interior_forms.push_back(optional_expression(table, "form").value());
  }
  const problem::NamedText* defined_load = problem::find_named(file.definitions, "load");
  if (defined_load != nullptr && !file.weak.load &&
      defined_load->source.text.find("test(") != std::string::npos)
    fail_in(defined_load->source,
            "under [define], this is a mere name, and not the load of the weak form. Move 'load' above the "
            "first table of the file, or call the definition something else.");
  if (file.weak.form && root.find("equations"))
    fail_in(*file.weak.form, "the file has both a 'form' and 'equations'. Keep one.");
  if (file.weak.form)
    return;
  std::vector<std::optional<SourceText>> terms{file.weak.load};
  terms.insert(terms.end(), file.interior_forms.begin(), file.interior_forms.end());
  for (const problem::BoundaryEntry& entry : file.boundaries)
    append(terms, {entry.weak.form, entry.weak.load});
  for (const std::optional<SourceText>& term : terms)
    if (term)
      fail_in(*term,
              "this is a term of a weak form, and there is no 'form' above the first table. Add one in "
              "place of 'equations', or write this in strong form too.");
}

/// An integrand over the domain, or a table.
problem::NormEntry read_norm(const TomlValue& entry) {
  problem::NormEntry norm{.name = entry.key(), .place = entry.place()};
  if (!entry.is_table()) {
    norm.domain = entry.expression();
    return norm;
  }
  entry.allow_keys({"domain", "boundary", "on", "interior"});
  norm.domain = optional_expression(entry, "domain");
  norm.boundary = optional_expression(entry, "boundary");
  norm.interior = optional_expression(entry, "interior");
  norm.on = expressions(entry.find("on"));
  if (entry.find("on") && (norm.on.empty() || !norm.boundary))
    entry.fail(
        "has 'on', which names the parts that its 'boundary' is taken on. Give both, or leave 'on' out. "
        "For a region, multiply by region(\"NAME\").");
  return norm;
}

problem::BoundaryEntry read_boundary(const TomlValue& table) {
  table.allow_keys({"on", "where", "conditions", "checks", "form", "load"});
  problem::BoundaryEntry entry{.place = table.place(),
                               .on = expressions(table.find("on")),
                               .conditions = expressions(table.find("conditions")),
                               .checks = expressions(table.find("checks")),
                               .weak = read_weak_texts(table)};
  if (const auto where = table.find("where"))
    entry.where = where->text();
  if (entry.on.empty() && !entry.where)
    table.fail(R"(does not say where it holds. Add on = "all", a part's name, or where = "x < 0".)");
  if (entry.conditions.empty() && entry.checks.empty() && entry.weak.is_empty())
    table.fail(R"(has no condition. Add one, as in conditions = ["u = 0"].)");
  return entry;
}

problem::PointEntry read_point(const TomlValue& table) {
  table.allow_keys({"at", "conditions", "checks"});
  const auto at = table.find("at");
  if (!at)
    table.fail("does not say where it holds. Add its coordinates, as in at = [0, 0].");
  problem::PointEntry entry{.at = at.value().expression(),
                            .conditions = expressions(table.find("conditions")),
                            .checks = expressions(table.find("checks"))};
  if (entry.conditions.empty() && entry.checks.empty())
    table.fail(R"(has no condition. Add one, as in conditions = ["p = 0"].)");
  return entry;
}

/// Those of [define], and then those of [unknown].
void read_definitions(const TomlValue& root, problem::ProblemFile& file) {
  for (const TomlValue& entry : entries_of(root.find("define"))) {
    if (entry.is_table())
      file.tables.push_back(read_table_entry(entry, file));
    file.definitions.push_back(
        {entry.key(), entry.is_table() ? file.tables.back().source : entry.expression()});
  }
  for (const TomlValue& entry : entries_of(root.find("unknown"))) {
    if (problem::find_named(file.definitions, entry.key()) != nullptr)
      entry.fail("stands in [define] too. Keep one.");
    file.unknowns.push_back(entry.key());
    file.definitions.push_back({entry.key(), entry.expression()});
  }
}

problem::FunctionalEntry read_functional(const TomlValue& table) {
  using Kind = problem::FunctionalEntry::Kind;
  const std::map<std::string, Kind> kinds{
      {"integral", Kind::integral}, {"value", Kind::value}, {"max", Kind::max}, {"min", Kind::min}};
  const std::string advice =
      R"(needs exactly one of 'integral', 'value', 'max' and 'min', as in { integral = "u" }.)";
  if (!table.is_table())
    table.fail(advice);
  table.allow_keys({"integral", "value", "max", "min", "on", "in", "at"});
  std::vector<TomlValue> given = table.entries();
  std::erase_if(given, [&](const TomlValue& entry) { return !kinds.contains(entry.key()); });
  if (given.size() != 1)
    table.fail(advice);
  problem::FunctionalEntry entry{.name = table.key(),
                                 .kind = kinds.at(given[0].key()),
                                 .expression = given[0].expression(),
                                 .on = expressions(table.find("on")),
                                 .in = expressions(table.find("in"))};
  if (const auto at = table.find("at"))
    entry.at = at->expression();
  if (entry.at.has_value() && entry.kind != Kind::value)
    table.fail("has 'at', so it is taken at a point. Write 'value' in place of 'integral', 'max' or 'min', "
               "or leave 'at' out.");
  if ((table.find("on") && entry.on.empty()) || (table.find("in") && entry.in.empty()))
    table.fail("has an empty list of places. Name one, or leave the list out.");
  if (!(entry.on.empty() && entry.in.empty()) && entry.kind == Kind::value)
    table.fail("is a value, and so takes a point, as in at = [1, 0.5], and neither 'on' nor 'in'.");
  if (!entry.on.empty() && !entry.in.empty())
    table.fail("has both 'on' and 'in'. Keep one, and multiply by region(\"NAME\") if need be.");
  return entry;
}

/// A file's name, or a table.
problem::NetworkPart read_network_part(const TomlValue& entry) {
  problem::NetworkPart part{.name = entry.key(), .place = entry.place()};
  if (!entry.is_table()) {
    part.file = entry.text().text;
    return part;
  }
  entry.allow_keys({"file", "prefix", "inputs", "activation"});
  if (const auto file = entry.find("file"))
    part.file = file->text().text;
  if (const auto prefix = entry.find("prefix"))
    part.prefix = prefix->text().text;
  if (part.file.empty() && part.prefix.empty())
    entry.fail(R"(needs a 'file', or the 'prefix' of its tensors in the file that the command is given.)");
  part.inputs = expressions(entry.find("inputs"));
  if (const auto activation = entry.find("activation"))
    part.activation = activation->text();
  return part;
}

/// `file` must have its fields and definitions.
problem::NetworkTable read_network_table(const TomlValue& table, const problem::ProblemFile& file) {
  table.allow_keys({"inputs", "outputs", "activation", "parts", "scalars"});
  problem::NetworkTable network;
  network.inputs = expressions(table.find("inputs"));
  network.outputs = named_expressions(table.find("outputs"));
  if (const auto activation = table.find("activation"))
    network.activation = activation->text();
  for (const TomlValue& entry : entries_of(table.find("parts"))) {
    network.parts.push_back(read_network_part(entry));
    // A part that is called as a field or a definition gives that.
    const auto is_in = [&](const std::vector<problem::NamedText>& list) {
      return problem::find_named(list, entry.key()) != nullptr;
    };
    if ((is_in(file.fields) || is_in(file.definitions)) && !is_in(network.outputs))
      network.outputs.push_back({entry.key(), {.text = entry.key(), .place = entry.place()}});
  }
  for (const TomlValue& entry : entries_of(table.find("scalars"))) {
    if (problem::find_named(file.definitions, entry.key()) == nullptr)
      entry.fail("is neither in [define] nor in [unknown]. Add it there, with any value. Its name in the "
                 "network's file stands on the right, as in k = \"lambda_1\".");
    network.scalars.push_back({entry.key(), entry.text()});
  }
  return network;
}

double read_weight(const TomlValue& term) {
  // Far above any use, and far below where the weighted squares overflow.
  constexpr double max_weight = 1e30;
  const auto weight = term.find("weight");
  return weight ? weight->number(0, max_weight) : 1;
}

/// Overwrites those defaults in `settings` that `term` gives.
void read_loss_term(const TomlValue& term, problem::LossWeight& settings) {
  // The variance of a term's mean needs two.
  constexpr int min_points = 2;
  term.allow_keys({"weight", "points"});
  settings.weight = read_weight(term);
  if (const auto points = term.find("points"))
    settings.points = static_cast<int>(points->integer(min_points, limits::points));
}

problem::LossTable read_loss(const TomlValue& table, const std::filesystem::path& folder, bool has_time) {
  table.allow_keys({"residual", "boundary", "initial", "data"});
  problem::LossTable loss;
  if (const auto residual = table.find("residual"))
    read_loss_term(*residual, loss.residual);
  if (const auto boundary = table.find("boundary"))
    read_loss_term(*boundary, loss.boundary);
  if (const auto initial = table.find("initial")) {
    if (!has_time)
      initial->fail("is a term of a problem with time. Add time = [0, 1] at the top, or remove the term.");
    read_loss_term(*initial, loss.initial);
  }
  if (const auto data = table.find("data")) {
    data->allow_keys({"weight", "file"});
    const auto file = data->find("file");
    if (!file)
      data->fail(R"(names no file. Add one, as in file = "measured.csv".)");
    loss.data_weight = read_weight(*data);
    loss.data = folder / file.value().text().text;
  }
  return loss;
}

problem::DiscretizationTable read_discretization(const TomlValue& table,
                                                 const std::vector<problem::NamedText>& fields) {
  // The error estimate compares with a lower degree, which must exist. The upper end is a limit of cost.
  constexpr int min_degree = 2;
  constexpr int max_degree = 10;
  // DoFs are counted in an int.
  constexpr long long max_dofs = 2'000'000'000;
  table.allow_keys({"degree", "element", "keep_mesh", "max_unknowns"});
  problem::DiscretizationTable result;
  if (const auto degree = table.find("degree"))
    result.degree = static_cast<int>(degree->integer(min_degree, max_degree));
  if (const auto max_unknowns = table.find("max_unknowns"))
    result.max_unknowns = max_unknowns->integer(1, max_dofs);
  if (const auto keep_mesh = table.find("keep_mesh"))
    result.keeps_mesh = keep_mesh->truth();
  // One family for all fields, or a table of them by field.
  const std::vector<std::string> families{"lagrange", "nedelec"};
  const auto element = table.find("element");
  if (element && element->is_table()) {
    element->allow_keys(problem::names_of(fields));
    for (const TomlValue& entry : element->entries())
      result.elements.push_back({entry.key(), entry.one_of(families)});
  } else if (element) {
    for (const problem::NamedText& field : fields)
      result.elements.push_back({field.name, element->one_of(families)});
  }
  return result;
}

} // namespace

problem::ProblemFile read_problem_file(const std::filesystem::path& path) {
  return parse_problem_file(read_text_file(path, "problem", limits::problem_bytes), path);
}

problem::ProblemFile parse_problem_file(const std::string& text, const std::filesystem::path& path) {
  const toml::table table = parse_toml(text, path.string());
  const TomlValue root(table, path.string(), "");
  root.allow_keys({"mesh",       "geometry", "coordinates",    "time",  "periodic",    "fields",
                   "equations",  "define",   "boundary",       "point", "exact",       "initial",
                   "quantities", "network",  "discretization", "loss",  "functionals", "unknown",
                   "form",       "load",     "interior",       "norms"});
  problem::ProblemFile file{.path = path};

  if (const auto mesh = root.find("mesh"))
    file.mesh = path.parent_path() / mesh->text().text;
  file.geometry = named_expressions(root.find("geometry"));
  if (!file.geometry.empty() && !file.mesh.empty())
    throw InputError(file.geometry[0].source.place +
                     ": the file has both a mesh and a [geometry]. Keep one.");
  for (const TomlValue& name : items_of(root.find("coordinates")))
    file.coordinates.push_back(name.text());
  if (const auto time = root.find("time"))
    file.time = read_time(*time);
  for (const TomlValue& pair : items_of(root.find("periodic")))
    file.periodic.push_back(read_periodic_pair(pair));

  for (const TomlValue& entry : entries_of(root.find("fields")))
    file.fields.push_back({entry.key(), entry.one_of({"scalar", "vector", "complex"})});
  if (file.fields.empty())
    file.fields.push_back({.name = "u", .source = {.text = "scalar", .place = path.string()}});
  file.equations = named_expressions(root.find("equations"));
  read_definitions(root, file);
  file.exact = named_expressions(root.find("exact"));
  file.initial = named_expressions(root.find("initial"));
  file.quantities = named_expressions(root.find("quantities"));
  for (const TomlValue& entry : entries_of(root.find("functionals")))
    file.functionals.push_back(read_functional(entry));
  for (const TomlValue& boundary : items_of(root.find("boundary")))
    file.boundaries.push_back(read_boundary(boundary));
  read_weak_form(root, file);
  for (const TomlValue& entry : entries_of(root.find("norms")))
    file.norms.push_back(read_norm(entry));

  for (const TomlValue& point : items_of(root.find("point")))
    file.points.push_back(read_point(point));
  if (const auto network = root.find("network"))
    file.network = read_network_table(*network, file);
  if (const auto discretization = root.find("discretization"))
    file.discretization = read_discretization(*discretization, file.fields);
  if (const auto loss = root.find("loss"))
    file.loss = read_loss(*loss, path.parent_path(), file.time.has_value());
  return file;
}

} // namespace pinncheck::io
