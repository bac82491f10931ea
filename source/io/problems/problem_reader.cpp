#include "io/problems/problem_reader.h"

#include "io/problems/toml_value.h"
#include "support/errors.h"
#include "support/files.h"

#include <fmt/format.h>

namespace pinncheck::io {
namespace {

std::vector<problem::NamedText> named_expressions(const std::optional<TomlValue>& table) {
  std::vector<problem::NamedText> named;
  for (const TomlValue& entry : table ? table->entries() : std::vector<TomlValue>{})
    named.push_back({entry.key(), entry.expression()});
  return named;
}

std::vector<SourceText> expressions(const std::optional<TomlValue>& list) {
  std::vector<SourceText> texts;
  for (const TomlValue& item : list ? list->items() : std::vector<TomlValue>{})
    texts.push_back(item.expression());
  return texts;
}

problem::BoundaryEntry read_boundary(const TomlValue& table) {
  table.allow_keys({"on", "where", "conditions", "checks"});
  problem::BoundaryEntry entry{table.place(), expressions(table.find("on")), std::nullopt,
                               expressions(table.find("conditions")), expressions(table.find("checks"))};
  if (const auto where = table.find("where"))
    entry.where = where->text();
  if (entry.on.empty() && !entry.where)
    table.fail(R"(says not where it holds. Add on = "all", a part's name, or where = "x < 0".)");
  if (entry.conditions.empty() && entry.checks.empty())
    table.fail(R"(has no condition. Add one, as in conditions = ["u = 0"].)");
  return entry;
}

problem::NetworkTable read_network_table(const TomlValue& table) {
  table.allow_keys({"inputs", "outputs", "activation"});
  problem::NetworkTable network{
      expressions(table.find("inputs")), named_expressions(table.find("outputs")), {}};
  if (const auto activation = table.find("activation"))
    network.activation = activation->text();
  return network;
}

problem::LossTable read_loss(const TomlValue& table, const std::filesystem::path& folder) {
  table.allow_keys({"residual", "boundary", "data"});
  const auto weight_in = [](const TomlValue& term) {
    const auto weight = term.find("weight");
    return weight ? weight->number(0, 1e30) : 1;
  };
  problem::LossTable loss;
  for (const auto& [name, own] : {std::pair{"residual", &loss.residual}, {"boundary", &loss.boundary}})
    if (const auto term = table.find(name)) {
      term->allow_keys({"weight", "points"});
      own->weight = weight_in(*term);
      if (const auto points = term->find("points"))
        own->points = static_cast<int>(points->integer(2, limits::points));
    }
  if (const auto data = table.find("data")) {
    data->allow_keys({"weight", "file"});
    const auto file = data->find("file");
    if (!file)
      data->fail(R"(names no file. Add one, as in file = "measured.csv".)");
    loss.data_weight = weight_in(*data);
    loss.data = folder / file.value().text().text;
  }
  return loss;
}

problem::DiscretizationTable read_discretization(const TomlValue& table,
                                                 const std::vector<problem::NamedText>& fields) {
  table.allow_keys({"degree", "element", "max_unknowns"});
  problem::DiscretizationTable result;
  if (const auto degree = table.find("degree"))
    result.degree = static_cast<int>(degree->integer(2, 10));
  if (const auto cap = table.find("max_unknowns"))
    result.max_unknowns = cap->integer(1, 2'000'000'000);
  const std::vector<std::string> kinds{"lagrange", "nedelec"};
  const auto element = table.find("element");
  if (element && element->is_table()) {
    element->allow_keys(problem::names_of(fields));
    for (const TomlValue& entry : element->entries())
      result.elements.push_back({entry.key(), entry.one_of(kinds)});
  } else if (element) {
    for (const problem::NamedText& field : fields)
      result.elements.push_back({field.name, element->one_of(kinds)});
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
  root.allow_keys({"mesh", "geometry", "periodic", "fields", "equations", "define", "boundary", "exact",
                   "initial", "quantities", "network", "discretization", "loss"});
  problem::ProblemFile file{path};
  if (const auto mesh = root.find("mesh"))
    file.mesh = path.parent_path() / mesh->text().text;
  file.geometry = named_expressions(root.find("geometry"));
  if (!file.geometry.empty() && !file.mesh.empty())
    throw InputError(file.geometry[0].source.place +
                     ": the file has both a mesh and a [geometry]. Keep one.");
  if (const auto periodic = root.find("periodic"))
    for (const TomlValue& pair : periodic->items()) {
      const std::vector<SourceText> parts = expressions(pair);
      if (parts.size() != 2)
        pair.fail(R"(must list pairs of parts, as in [["plate.left", "plate.right"]].)");
      file.periodic.push_back({parts[0], parts[1]});
    }
  if (const auto fields = root.find("fields"))
    for (const TomlValue& entry : fields->entries())
      file.fields.push_back({entry.key(), entry.one_of({"scalar", "vector"})});
  if (file.fields.empty())
    file.fields = {{"u", {"scalar", path.string()}}};
  file.equations = named_expressions(root.find("equations"));
  file.definitions = named_expressions(root.find("define"));
  file.exact = named_expressions(root.find("exact"));
  file.initial = named_expressions(root.find("initial"));
  file.quantities = named_expressions(root.find("quantities"));
  if (const auto boundaries = root.find("boundary"))
    for (const TomlValue& item : boundaries->items())
      file.boundaries.push_back(read_boundary(item));
  if (const auto network = root.find("network"))
    file.network = read_network_table(*network);
  if (const auto discretization = root.find("discretization"))
    file.discretization = read_discretization(*discretization, file.fields);
  if (const auto loss = root.find("loss"))
    file.loss = read_loss(*loss, path.parent_path());
  return file;
}

} // namespace pinncheck::io
