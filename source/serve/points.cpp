#include "serve/points.h"

#include "api/option_checks.h"
#include "expression/printer.h"
#include "loss/sampler.h"
#include "measure/point_values.h"
#include "problem/face_selection.h"
#include "reference/point_derivatives.h"

namespace pinncheck::serve {
namespace {

void add_coordinates(const problem::Problem& problem, const mesh::MappedPoints& point, Array& points) {
  append(points.numbers, coordinates_of(point.x[0], point.time(0), problem.variables()));
}

/// The faces that the keys "on" and "where" select, as they would in a [[boundary]] table.
mesh::CellsOrFaces selected_faces(const problem::Problem& problem, const Json& request,
                                  std::vector<std::string>& warnings) {
  problem::BoundaryEntry entry{.place = "on"};
  for (const Json& name : request.value("on", Json::array()))
    entry.on.push_back({name.get<std::string>(), "on"});
  if (request.contains("where"))
    entry.where = SourceText{request["where"].get<std::string>(), "where"};
  Scope scope(problem.vocabulary);
  const std::set<int> selected = problem::select_faces(entry, problem.coarse_mesh, scope, warnings);
  mesh::CellsOrFaces faces;
  for (const mesh::Subface& face : mesh::boundary_faces(problem.coarse_mesh))
    if (selected.contains(mesh::input_face_of(problem.coarse_mesh, face)))
      faces.emplace_back(face);
  if (faces.empty() || !problem.variables().has_domain)
    throw InputError(problem.file.path.string() + ": this problem has no boundary to draw points on.");
  return faces;
}

std::string one_of(const Json& request, const std::string& key, const std::vector<std::string>& words) {
  std::string word = request.value(key, words[0]);
  if (!contains(words, word))
    throw InputError(fmt::format("{} cannot be '{}'.{} Write one of: {}.", key, word, suggestion(word, words),
                                 joined(words)));
  return word;
}

/// Copies the drawing's values at those of the `locations` that `rows` lists.
void fill_rows(const mesh::CoarseMesh& coarse_mesh, const report::Drawing& drawing,
               const std::vector<std::optional<mesh::Location>>& locations, const std::vector<int>& rows,
               std::map<std::string, Array>& fields) {
  std::vector<mesh::Location> places;
  for (const int row : rows)
    places.push_back(locations[row].value());
  int n_functions = 0;
  for (const report::Column& column : drawing.columns)
    n_functions += column.n_components(coarse_mesh.dim());
  const Table values =
      measure::local_values_at(coarse_mesh, drawing.active_cells, drawing.values, n_functions, places);
  int first = 0;
  for (const report::Column& column : drawing.columns) {
    const int size = column.n_components(coarse_mesh.dim());
    for (int i = 0; i < count(rows); ++i)
      std::copy_n(values[i] + first, size, &fields[column.name()].numbers[rows[i] * size]);
    first += size;
  }
}

} // namespace

int n_coordinates(const problem::Problem& problem) {
  return problem.variables().size() - problem.variables().first_named();
}

Json describe(const problem::Problem& problem) {
  const Variables& variables = problem.variables();
  const mesh::BoundingBox box = mesh::domain_bounding_box(problem.coarse_mesh);
  const TimeSpan span = problem.evolution ? problem.evolution->span : TimeSpan{};
  Json json{{"variables", Json::array()},
            {"components", Json::array()},
            {"parts", Json::array()},
            {"lower", coordinates_of(box.lower, span.start, variables)},
            {"upper", coordinates_of(box.upper, span.end, variables)},
            {"sets_inputs", !problem.file.network.inputs.empty()},
            {"sets_outputs", !problem.file.network.outputs.empty()}};
  for (int variable = variables.first_named(); variable < variables.size(); ++variable)
    json["variables"].push_back(variables.name(variable));
  for (int c = 0; c < problem.components(); ++c)
    json["components"].push_back(component_name(c, problem.fields()));
  if (variables.has_domain)
    for (const auto& [id, name] : problem.coarse_mesh.input.parts)
      json["parts"].push_back(name.empty() ? std::to_string(id) : name);
  return json;
}

Table network_inputs_somewhere(const problem::Problem& problem) {
  // A client checks its copies there. They meet any part of a hundredth of the domain, and cost a tenth of a
  // training step.
  constexpr int n_points = 1024;
  const Tape inputs(problem::network_inputs(problem));
  const loss::Sampler sampler(problem.coarse_mesh, mesh::all_coarse_cells(problem.coarse_mesh),
                              problem.evolution ? std::optional(problem.evolution->span) : std::nullopt);
  loss::Random random = loss::random_stream(0, loss::streams::fresh_points);
  Table table(n_points, count(inputs.expressions()));
  int row = 0;
  sampler.draw(n_points, loss::Design::random, random, [&](const mesh::MappedPoints& point) {
    std::copy_n(problem::evaluate(inputs, point)[0], table.points(), table[row++]);
  });
  return table;
}

std::map<std::string, Array> sample(const problem::Problem& problem, const Json& request,
                                    std::vector<std::string>& warnings) {
  // Far above real use, and within the memory of a small machine.
  constexpr long long max_points = 10'000'000;
  const auto n_points = static_cast<int>(
      api::in_range("the number of points", request.at("count").get<long long>(), 1LL, max_points));
  const std::string place = one_of(request, "place", {"domain", "boundary", "initial"});
  const std::vector<std::string>& designs = loss::design_names();
  const auto design = static_cast<loss::Design>(
      std::ranges::find(designs, one_of(request, "design", designs)) - designs.begin());
  if (place == "initial" && !problem.evolution)
    throw InputError(problem.file.path.string() + ": this problem has no time, and so no initial points.");
  std::optional<TimeSpan> span;
  if (problem.evolution)
    span = {problem.evolution->span.start, problem.evolution->span.at(place == "initial" ? 0 : 1)};

  const loss::Sampler sampler(problem.coarse_mesh,
                              place == "boundary" ? selected_faces(problem, request, warnings)
                                                  : mesh::all_coarse_cells(problem.coarse_mesh),
                              span);
  std::map<std::string, Array> arrays{{"points", {{n_points, n_coordinates(problem)}}}};
  if (place == "boundary")
    arrays["normals"].shape = {n_points, problem.dim()};
  loss::Random random = loss::random_stream(request.value("seed", 0ULL), loss::streams::training_points);
  sampler.draw(n_points, design, random, [&](const mesh::MappedPoints& point) {
    add_coordinates(problem, point, arrays["points"]);
    if (!point.normal.empty())
      append(arrays["normals"].numbers, coordinates_of(point.normal[0], problem.dim()));
  });
  return arrays;
}

Array gradients_at(const reference::AnyVerifier& verifier, const std::vector<std::vector<double>>& points) {
  const problem::Problem& problem = verifier.formulation().problem;
  std::vector<mesh::Location> locations;
  for (const std::optional<mesh::Location>& location : measure::locate(problem, points))
    locations.push_back(location.value());
  Exprs derivatives;
  for (int c = 0; c < problem.components(); ++c)
    for (int variable = problem.variables().first_named(); variable < problem.variables().size(); ++variable)
      derivatives.push_back(field(c, {variable}));
  return {{count(points), problem.components(), n_coordinates(problem)},
          array_of(reference::expressions_at(verifier, derivatives, locations)).numbers};
}

std::map<std::string, Array> fields_at(const commands::Scene& scene,
                                       const std::vector<std::vector<double>>& points) {
  const problem::Problem& problem = scene.formulation.problem;
  std::map<std::string, Array> fields;
  for (const report::Column& column :
       std::visit([](const auto& shown) { return shown.columns; }, scene.fields)) {
    fields[column.name()] = {{count(points)},
                             std::vector<double>(points.size() * column.n_components(problem.dim()), NAN)};
    if (!column.is_real_scalar())
      fields[column.name()].shape.push_back(column.n_components(problem.dim()));
  }
  const std::vector<std::optional<mesh::Location>> locations = measure::locate(problem, points);
  std::map<double, std::vector<int>> rows_by_time;
  for (int row = 0; row < count(locations); ++row)
    if (const std::optional<mesh::Location>& location = locations[row])
      rows_by_time[location->time.value_or(0)].push_back(row);
  if (const auto* drawing = std::get_if<report::Drawing>(&scene.fields)) {
    fill_rows(problem.coarse_mesh, *drawing, locations, rows_by_time[0], fields);
    return fields;
  }
  const auto& animation = std::get<report::Animation>(scene.fields);
  std::vector<double> times;
  for (const auto& [time, rows] : rows_by_time)
    if (time <= animation.span.end)
      times.push_back(time);
  animation.play(times, [&](double time, const report::Drawing& drawing) {
    fill_rows(problem.coarse_mesh, drawing, locations, rows_by_time.at(time), fields);
  });
  return fields;
}

} // namespace pinncheck::serve
