#include "serve/requests.h"

#include "api/option_checks.h"
#include "commands/verification_output.h"
#include "io/networks/model_reader.h"
#include "network/evaluator.h"
#include "report/statement.h"
#include "serve/points.h"
#include "support/files.h"
#include "support/interleaving.h"
#include "support/progress.h"

#include <tbb/global_control.h>

namespace pinncheck::serve {
namespace {

using commands::CommandOutput;

std::vector<std::string> texts(const Json& request, const std::string& key) {
  return request.value(key, std::vector<std::string>());
}

std::vector<Norm> norms_in(const Json& request) {
  std::vector<std::string> names;
  for (const reference::NormDefinition& definition : reference::norm_definitions())
    names.push_back(definition.name);
  std::vector<Norm> norms;
  for (const std::string& name : texts(request, "norms")) {
    if (!contains(names, name))
      throw InputError(fmt::format("There is no norm '{}'.{} Write one of: {}.", name,
                                   suggestion(name, names), joined(names)));
    norms.push_back(static_cast<Norm>(std::ranges::find(names, name) - names.begin()));
  }
  return norms;
}

/// Those of the request. Each must be on a norm that is measured.
std::vector<reference::Requirement> requirements_in(const Json& request, const Problem& problem,
                                                    const std::vector<Norm>& norms) {
  const std::vector<std::string> typed = texts(request, "require");
  std::vector<reference::Requirement> requirements = commands::parse_requirements(typed, problem);
  for (int k = 0; k < count(typed); ++k)
    if (!norms.empty() && requirements[k].is_on_built_in_norm() && !contains(norms, requirements[k].norm))
      throw InputError(fmt::format("{}: {} is not among the norms that are measured. Add it to them.",
                                   typed[k], reference::name_of(requirements[k].norm)));
  return requirements;
}

std::map<std::filesystem::path, std::string> files_in(const Json& request) {
  const auto files = request.value("files", std::map<std::string, std::string>());
  return {files.begin(), files.end()};
}

void enter_folder(const Json& request) {
  if (!request.contains("folder"))
    return;
  std::error_code error;
  const auto folder = request["folder"].get<std::string>();
  std::filesystem::current_path(folder, error);
  if (error)
    throw InputError(fmt::format("{}: cannot work in this folder: {}.", folder, error.message()));
}

/// The reason for it is the request, and not a fault of the server.
std::string complaint_about(const Json::exception& error) {
  return fmt::format("A key of the request is missing, or has the wrong type: {}.", error.what());
}

Outcome refusal(const std::string& message) {
  return commands::run_command({}, [&](CommandOutput&) { throw InputError(message); });
}

const problem::Problem& posed(const Problem& problem) {
  return api::formulation_of(problem).problem;
}

} // namespace

template <class Kind>
Kind& Requests::object(const Json& request, const std::string& key) {
  const auto found = objects_.find(request.at(key).get<long long>());
  if (found == objects_.end() || !std::holds_alternative<Kind>(found->second))
    throw InputError(fmt::format("The handle {} stands for no {}.", request.at(key).dump(), key));
  return std::get<Kind>(found->second);
}

void Requests::keep(const Exchange& exchange, Object kept) {
  const auto handle = exchange.request.header.at("as").get<long long>();
  objects_.erase(handle);
  objects_.emplace(handle, std::move(kept));
}

Message Requests::answer(const Message& request) {
  commands::Host host;
  Exchange exchange{request, host};
  Outcome outcome;
  try {
    outcome = run(exchange);
  } catch (const Json::exception& error) {
    outcome = refusal(complaint_about(error));
  } catch (const InputError& error) {
    outcome = refusal(error.what());
  }
  Json& reply = exchange.reply.header;
  reply["status"] = static_cast<int>(outcome.status);
  reply["warnings"] = outcome.warnings;
  if (!outcome.error.empty())
    reply["error"] = outcome.error;
  if (!outcome.text.empty()) {
    reply["result"] = Json::parse(outcome.json);
    reply["text"] = outcome.text;
  }
  return std::move(exchange.reply);
}

Outcome Requests::run(Exchange& exchange) {
  static const std::map<std::string, Handler> handlers{{"release", &Requests::release},
                                                       {"problem", &Requests::read_problem},
                                                       {"reference", &Requests::make_reference},
                                                       {"graph", &Requests::make_graph},
                                                       {"network", &Requests::make_network},
                                                       {"monitor", &Requests::make_monitor},
                                                       {"verify", &Requests::verify},
                                                       {"track", &Requests::track},
                                                       {"values", &Requests::give_values},
                                                       {"sample", &Requests::give_sample},
                                                       {"fields", &Requests::give_fields},
                                                       {"report", &Requests::give_report},
                                                       {"save", &Requests::draw_result}};
  const Json& request = exchange.request.header;
  for (const long long handle : request.value("release", std::vector<long long>()))
    objects_.erase(handle);
  const auto name = request.at("request").get<std::string>();
  if (name != "command" && !handlers.contains(name))
    throw InputError(
        fmt::format("There is no request '{}' in this version. The manual's serve.md lists them.", name));

  enter_folder(request);
  const FilesInMemory files(files_in(request));
  std::optional<tbb::global_control> thread_limit;
  if (request.contains("threads"))
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism,
                         api::in_range("threads", request["threads"].get<int>(), 1, 4096));
  std::optional<parallel::Interleaving> interleaving;
  if (has_external_network(request))
    interleaving.emplace();
  commands::Host& host = exchange.host;
  host.command_line = request.value("call", "");
  if (request.contains("result")) {
    const commands::FinishedCommand& command = object<KeptResult>(request, "result").command;
    host.command_line = command.command_line;
    host.earlier_inputs = command.inputs;
  } else if (request.contains("problem")) {
    host.earlier_inputs = object<KeptProblem>(request, "problem").inputs;
  }

  Outcome outcome;
  if (name == "command") {
    const Json networks = request.value("networks", Json::object());
    for (const auto& [path, handle] : networks.items())
      host.networks.emplace(path, object<Network>({{"network", handle}}, "network"));
    outcome = run_(texts(request, "arguments"));
  } else {
    outcome = commands::run_command(request.value("out", ""), [&](CommandOutput& output) {
      try {
        (this->*handlers.at(name))(exchange, output);
      } catch (const Json::exception& error) {
        throw InputError(complaint_about(error));
      }
    });
  }
  keep_result(exchange);
  if (name == "save")
    exchange.reply.header["saved"] = host.is_written;
  return outcome;
}

bool Requests::has_external_network(const Json& request) const {
  Json handles = request.value("networks", Json::object());
  handles["network"] = request.value("network", 0LL);
  handles["result"] = request.value("result", 0LL);
  return std::ranges::any_of(handles, [&](const Json& handle) {
    const auto found = objects_.find(handle.get<long long>());
    if (found == objects_.end())
      return false;
    if (const auto* result = std::get_if<KeptResult>(&found->second))
      return result->has_external_network;
    const auto* network = std::get_if<Network>(&found->second);
    return network != nullptr && network->data().network.graph->external != nullptr;
  });
}

void Requests::keep_result(Exchange& exchange) {
  const Json& request = exchange.request.header;
  std::optional<commands::FinishedCommand>& finished = exchange.host.finished;
  if (!finished || !request.contains("as"))
    return;
  if (request["request"] == "problem")
    object<KeptProblem>(request, "as").inputs = finished->inputs;
  else if (request["request"] == "command" || request["request"] == "verify")
    keep(exchange, KeptResult{std::move(*finished), has_external_network(request)});
}

/// Any request may release handles. This one does nothing else.
void Requests::release(Exchange& exchange, CommandOutput& /*output*/) {
  exchange.reply.header["kept"] = objects_.size();
}

void Requests::read_problem(Exchange& exchange, CommandOutput& output) {
  const Json& request = exchange.request.header;
  ProblemOptions options{.file = request.at("file").get<std::string>(),
                         .mesh = request.value("mesh", ""),
                         .definitions = texts(request, "set"),
                         .activation = request.value("activation", "")};
  if (request.contains("max_unknowns"))
    options.max_unknowns =
        api::in_range("max_unknowns", request["max_unknowns"].get<long long>(), 1LL, 2'000'000'000LL);
  const Problem problem = commands::load_problem(api::read_problem_file(options), output);
  exchange.reply = {describe(posed(problem)),
                    {{"inputs", array_of(network_inputs_somewhere(posed(problem)))}}};
  keep(exchange, KeptProblem{problem});
}

void Requests::make_reference(Exchange& exchange, CommandOutput& /*output*/) {
  const Json& request = exchange.request.header;
  const double tolerance = request.value("tolerance", SolveOptions().tolerance);
  api::check_tolerance(tolerance);
  const ReferenceOptions options{.within = request.value("within", ""),
                                 .n_times = request.value("times", commands::default_times)};
  keep(exchange,
       KeptReference{std::make_shared<Reference>(object<KeptProblem>(request, "problem").problem, options),
                     options.within, tolerance});
}

void Requests::make_graph(Exchange& exchange, CommandOutput& /*output*/) {
  keep(exchange, listed_graph(exchange.request.header));
}

void Requests::make_network(Exchange& exchange, CommandOutput& output) {
  const Json& request = exchange.request.header;
  if (request.contains("file")) {
    const problem::ProblemFile& file = posed(object<KeptProblem>(request, "problem").problem).file;
    keep(exchange, commands::load_network(request["file"].get<std::string>(), "", file, output));
    return;
  }
  const auto data = std::make_shared<Network::Data>();
  data->network.source = request.value("name", "the model");
  data->network.scalars = request.value("scalars", std::map<std::string, double>());
  data->warnings = texts(request, "notes");
  const auto& graph = data->network.graph = std::make_shared<const network::Graph>(
      request.contains("evaluated")
          ? evaluated_graph(request["evaluated"], request.at("as").get<long long>(), connection_)
          : with_weights(object<ListedGraph>(request, "graph"), exchange.request.array("weights").numbers));
  if (exchange.request.arrays.contains("points")) {
    const std::vector<std::vector<double>> rows = exchange.request.rows("points", graph->inputs());
    Table points(count(rows), graph->inputs());
    std::ranges::copy(exchange.request.array("points").numbers, points[0]);
    exchange.reply.arrays["values"] =
        array_of(transposed(network::evaluate_at(graph, {}, transposed(points))));
  }
  keep(exchange, Network(data));
}

void Requests::make_monitor(Exchange& exchange, CommandOutput& /*output*/) {
  const Json& request = exchange.request.header;
  const std::shared_ptr<Reference> reference = object<KeptReference>(request, "reference").reference;
  const std::vector<Norm> norms = norms_in(request);
  requirements_in(request, reference->problem(), norms);
  keep(exchange, api::ErrorTracker(reference, norms));
}

void Requests::verify(Exchange& exchange, CommandOutput& output) {
  const Json& request = exchange.request.header;
  const KeptReference& kept = object<KeptReference>(request, "reference");
  Reference& reference = *kept.reference;
  const Network& network = object<Network>(request, "network");
  const std::vector<Norm> norms = norms_in(request);
  const std::vector<reference::Requirement> requirements =
      requirements_in(request, reference.problem(), norms);
  io::check_has_scalars(network.data().network, posed(reference.problem()).file);
  output.warnings = network.warnings();
  append(output.warnings, reference.problem().warnings());

  api::refine_if_solvable(reference, {network}, norms);
  const Verification verification =
      reference.verify(network, {.norms = norms,
                                 .residuals = request.value("residuals", norms.empty()),
                                 .coercivity = norms.empty(),
                                 .other_solutions = norms.empty()});
  commands::add_verification(reference.problem(), verification, requirements, kept.within, output);
  output.problem_statement = report::problem_statement(posed(reference.problem()));
  output.network_statement =
      report::network_statement(network.data().network, posed(reference.problem()).file);
  output.scene = commands::scene_of_verification(reference, network, verification, std::nullopt);
}

void Requests::track(Exchange& exchange, CommandOutput& output) {
  const Json& request = exchange.request.header;
  auto& tracker = object<api::ErrorTracker>(request, "monitor");
  const Network& network = object<Network>(request, "network");
  const Problem problem = tracker.reference().problem();
  const std::vector<reference::Requirement> requirements = requirements_in(request, problem, {});
  io::check_has_scalars(network.data().network, posed(problem).file);
  const api::ErrorTracker::Tracked tracked = tracker(network, requirements);
  output.warnings = network.warnings();
  append(output.warnings, problem.warnings());
  commands::add_verification(problem, tracked.verification, {}, "", output);
  output.json["sample_points"] = tracked.n_sample_points ? Json(*tracked.n_sample_points) : Json();
  if (tracked.n_sample_points)
    output.sections[0].notes.push_back(fmt::format(
        "From a sample of {} points, whose scatter is in the uncertainty.", *tracked.n_sample_points));
  exchange.reply.header["reached"] = tracked.is_within_limits;
}

void Requests::give_values(Exchange& exchange, CommandOutput& output) {
  auto& kept = object<KeptReference>(exchange.request.header, "reference");
  const problem::Problem& problem = kept.reference->data().verifier.formulation().problem;
  const std::vector<std::vector<double>> points = exchange.request.rows("points", n_coordinates(problem));
  if (!kept.gives_values)
    kept.refinement_warnings = kept.reference->refine_to(kept.tolerance).warnings;
  kept.gives_values = true;
  const PointValues found = kept.reference->evaluate(exchange.request.array("points").numbers);
  output.warnings = kept.refinement_warnings;
  append_new(output.warnings, found.warnings);
  exchange.reply.arrays["values"] = {{count(points), problem.components()}, found.values};
  if (exchange.request.header.value("gradients", false))
    exchange.reply.arrays["gradients"] = gradients_at(kept.reference->data().verifier, points);
}

void Requests::give_sample(Exchange& exchange, CommandOutput& output) {
  const Json& request = exchange.request.header;
  exchange.reply.arrays =
      sample(posed(object<KeptProblem>(request, "problem").problem), request, output.warnings);
}

void Requests::give_fields(Exchange& exchange, CommandOutput& /*output*/) {
  const commands::SceneMaker& make_scene =
      object<KeptResult>(exchange.request.header, "result").command.output.scene;
  if (!make_scene)
    throw InputError("This result has no fields.");
  const commands::Scene scene = make_scene();
  const problem::Problem& problem = scene.formulation.problem;
  exchange.reply.header = describe(problem);
  if (exchange.request.arrays.contains("points"))
    exchange.reply.arrays = fields_at(scene, exchange.request.rows("points", n_coordinates(problem)));
}

/// With the key "out", `run_command` then writes its files.
void Requests::draw_result(Exchange& exchange, CommandOutput& output) {
  const Json& request = exchange.request.header;
  output = object<KeptResult>(request, "result").command.output;
  if (request.contains("why_no_pictures") && !output.is_drawn) {
    output.scene = nullptr;
    output.warnings.push_back("The report has no pictures: " + request["why_no_pictures"].get<std::string>());
  }
  commands::try_to_draw_scene(output);
  throw_if_stop_requested();
}

void Requests::give_report(Exchange& exchange, CommandOutput& /*output*/) {
  CommandOutput drawn;
  draw_result(exchange, drawn);
  for (const auto& [name, content] : commands::result_files(drawn, exchange.host.earlier_inputs))
    if (name == "report.html")
      exchange.reply.header["html"] = content;
}

} // namespace pinncheck::serve
