#include "serve/points.h"

#include "api/option_checks.h"
#include "expression/printer.h"
#include "loss/sampler.h"
#include "measure/point_values.h"
#include "problem/face_selection.h"
#include "reference/point_derivatives.h"
#include "report/point_sampler.h"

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
  const std::vector<report::Column> columns =
      std::visit([](const auto& shown) { return shown.columns; }, scene.fields);
  report::PointSampler sampler(scene.formulation.problem, points, columns);
  if (const auto* animation = std::get_if<report::Animation>(&scene.fields))
    animation->play(sampler.times_until(animation->span.end),
                    std::bind_front(&report::PointSampler::take, &sampler));
  else
    sampler.take(0, std::get<report::Drawing>(scene.fields));

  std::map<std::string, Array> fields;
  int first = 0;
  for (const report::Column& column : columns) {
    Array& array = fields[column.name()] =
        array_of(columns_of(sampler.values(), first, column.n_components()));
    array.shape.resize(1);
    array.shape.insert(array.shape.end(), column.shape.begin(), column.shape.end());
    first += column.n_components();
  }
  return fields;
}

} // namespace pinncheck::serve
