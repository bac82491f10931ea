#include "commands/command.h"

#include "api/call.h"
#include "commands/host.h"
#include "commands/output_folder.h"
#include "io/networks/model_reader.h"
#include "report/statement.h"
#include "report/verify_report.h"
#include "support/containers.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/printable.h"
#include "support/progress.h"
#include "support/text.h"

#include <pinncheck/errors.h>
#include <pinncheck/session.h>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <fstream>

namespace pinncheck::commands {
namespace {

/// As a shell would need it.
std::string quoted(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\n\"'`$&*?;<>()[]{}|\\#~!") == std::string::npos)
    return word;
  return "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'";
}

/// The one that started this process, or what a host gives in its place.
std::string command_line() {
  if (const Host* host = Host::current())
    return host->command_line;
  std::ifstream stream("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string word; std::getline(stream, word, '\0');)
    words.push_back(commands::quoted(word));
  // A co-author has the program elsewhere.
  if (!words.empty() && words[0].ends_with("/pinncheck"))
    words[0] = "pinncheck";
  return joined(words, " ");
}

std::vector<std::filesystem::path> paths_of(const std::vector<report::InputFile>& inputs) {
  std::vector<std::filesystem::path> paths;
  for (const report::InputFile& input : inputs)
    paths.push_back(input.path);
  return paths;
}

void write_results(const std::filesystem::path& out, const std::vector<report::InputFile>& inputs,
                   CommandOutput& output) {
  std::vector<std::pair<std::string, std::string>> files = result_files(output, inputs);
  std::vector<std::string> warnings;
  for (const auto& file : files) {
    const std::filesystem::path path = out / file.first;
    for (const report::InputFile& input : inputs)
      check_not_replaced(input.path, out, path);
    if (is_other_file(path))
      warnings.push_back(fmt::format("{} was not known as a result of pinncheck. It is kept as {}.",
                                     path.string(), backup_path(path).string()));
  }
  // The files themselves hold the warnings.
  if (!warnings.empty()) {
    CommandOutput warned = output;
    append(warned.warnings, warnings);
    files = result_files(warned, inputs);
  }
  finish_results(out, files, paths_of(inputs));
  append(output.warnings, warnings);
}

/// Collective. If `work` throws, this sets the status and the error of `output`, and returns false.
bool succeeds(const std::function<void()>& work, CommandOutput& output) {
  const auto fail = [&](Status status, const std::string& message) {
    output.status = status;
    output.error = message;
    return false;
  };
  try {
    api::run_call(Host::current() == nullptr ? Monitor{.on_progress = print_status_line} : Monitor{}, work);
    return true;
  } catch (const InputError& error) {
    return fail(Status::bad_input, error.what());
  } catch (const ComputationError& error) {
    return fail(Status::no_answer, error.what());
  } catch (const std::bad_alloc&) {
    return fail(Status::no_answer, "the memory ran out. Lower --max-unknowns, or use a coarser mesh.");
  } catch (const std::exception& error) {
    return fail(Status::no_answer, std::string("the computation failed: ") + error.what());
  }
}

} // namespace

report::Json complete_json(const CommandOutput& output) {
  std::vector<std::string> warnings = output.warnings;
  // A script that finds a figure null looks for the reason among the warnings.
  if (output.error && output.status == Status::no_answer)
    warnings.push_back(*output.error);
  return report::with_messages(output.json, warnings, output.error);
}

std::vector<std::pair<std::string, std::string>> result_files(const CommandOutput& output,
                                                              const std::vector<report::InputFile>& inputs) {
  const report::Json json = complete_json(output);
  std::vector<std::pair<std::string, std::string>> files = output.files;
  files.emplace_back("result.json", report::json_text(json));
  if (output.summary.empty())
    return files;
  report::Page page{.summary = output.summary,
                    .sections = output.sections,
                    .warnings = json["warnings"].get<std::vector<std::string>>(),
                    .figures = output.pictures,
                    .statements = {},
                    .explanation = output.explanation,
                    .inputs = inputs,
                    .version = version(),
                    .command = command_line()};
  append(page.figures, output.plots);
  for (const std::optional<report::Section>& statement : {output.problem_statement, output.network_statement})
    if (statement)
      page.statements.push_back(*statement);
  append(files, report::report_files(page));
  return files;
}

void add_requirement_checks(const std::vector<reference::RequirementCheck>& checks, CommandOutput& output) {
  output.json["requirements"] = report::requirements_json(checks);
  if (!checks.empty())
    output.sections.push_back(report::requirements_section(checks));
  const auto has = [&](reference::Ruling ruling) {
    return std::ranges::count(checks, ruling, &reference::RequirementCheck::ruling) > 0;
  };
  if (has(reference::Ruling::failed)) {
    output.status = Status::requirement_failed;
  } else if (has(reference::Ruling::undecided)) {
    output.status = Status::no_answer;
    output.error =
        "a requirement is undecided: its limit lies within the uncertainty, or there is no such figure.";
  }
}

Outcome run_command(const std::filesystem::path& out, const std::function<void(CommandOutput&)>& work) {
  CommandOutput output;
  Host* const host = Host::current();
  std::vector inputs = host == nullptr ? std::vector<report::InputFile>() : host->earlier_inputs;
  const ReadWatcher watcher([&](const std::filesystem::path& path, std::string_view bytes) {
    if (out.empty() && host == nullptr)
      return;
    if (const report::InputFile input{path, report::sha256_of(bytes)}; !contains(inputs, input))
      inputs.push_back(input);
    if (!out.empty())
      check_not_replaced(path, out);
  });
  const auto compute = [&] {
    if (!out.empty())
      on_leader([&] {
        for (const report::InputFile& input : inputs)
          check_not_replaced(input.path, out);
        begin_results(out);
      });
    work(output);
    if (!out.empty())
      draw_scene(output);
    if (host != nullptr)
      host->finished = {output, inputs, host->command_line};
  };
  const auto write = [&] { on_leader([&] { write_results(out, inputs, output); }); };

  // Results that cannot be written are still printed. Those of work that broke off are not whole, and go.
  const bool is_computed = succeeds(compute, output);
  if (!is_computed)
    output = {.warnings = output.warnings, .status = output.status, .error = output.error};
  if (!out.empty()) {
    const bool is_written = is_computed && succeeds(write, output);
    if (host != nullptr)
      host->is_written = is_written;
    if (!is_written && parallel::rank() == 0)
      append(output.warnings, abandon_results(out, paths_of(inputs)));
  }
  if (host == nullptr)
    print_status_line("");
  const std::string heading = output.summary.empty() ? "" : printable(output.summary) + "\n\n";
  return {.status = output.status,
          .json = report::json_text(complete_json(output)),
          .text = heading + report::to_text(output.sections),
          .warnings = output.warnings,
          .error = output.error.value_or("")};
}

Problem load_problem(const problem::ProblemFile& file, CommandOutput& output) {
  Problem problem = api::load_problem(file);
  append_new(output.warnings, problem.warnings());
  output.problem_statement = report::problem_statement(api::formulation_of(problem).problem);
  return problem;
}

Network load_network(const std::filesystem::path& path, const std::string& activation,
                     const problem::ProblemFile& file, CommandOutput& output) {
  const Host* host = Host::current();
  const bool is_held = host != nullptr && host->networks.contains(path);
  Network network = is_held ? host->networks.at(path) : api::read_network(path, activation, file);
  io::check_has_scalars(network.data().network, file);
  append(output.warnings, network.warnings());
  for (const problem::NamedText& scalar : file.network.scalars)
    if (!file.overridden.contains(scalar.name))
      output.warnings.push_back(fmt::format("{} is {:.9g}, which {} has as '{}'.", scalar.name,
                                            network.data().network.scalars.at(scalar.source.text),
                                            network.data().network.source, scalar.source.text));
  output.network_statement = report::network_statement(network.data().network, file);
  return network;
}

void set_cuts(const problem::Problem& problem, const FigureOptions& options, const std::filesystem::path& out,
              CommandOutput& output) {
  // A host may draw a result later.
  if (out.empty() && Host::current() == nullptr && !(options.lines.empty() && options.slices.empty()))
    throw InputError(fmt::format("--{} asks for figures. Name a folder for them, as in --out results.",
                                 options.lines.empty() ? "slice" : "line"));
  output.cuts = report::parse_cuts(problem, options.lines, options.slices);
}

void on_leader(const std::function<void()>& work) {
  parallel::together([&] {
    if (parallel::rank() == 0)
      work();
  });
}

void set_cut_short(const std::optional<std::string>& cut_short, CommandOutput& output) {
  if (!cut_short)
    return;
  std::erase(output.warnings, *cut_short);
  if (output.status == Status::requirement_failed) {
    output.warnings.push_back(*cut_short);
    return;
  }
  output.status = Status::no_answer;
  output.error = cut_short;
}

} // namespace pinncheck::commands
