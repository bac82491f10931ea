#include "commands/command.h"

#include "commands/output_folder.h"
#include "io/problems/problem_reader.h"
#include "report/html.h"
#include "report/pictures.h"
#include "report/verify_report.h"
#include "support/containers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/printable.h"
#include "support/progress.h"
#include "support/rank_errors.h"
#include "support/text.h"
#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fstream>
#include <pinncheck/session.h>

namespace pinncheck::commands {
namespace {

/// As it was typed, but for its quotes.
std::string command_line() {
  std::ifstream stream("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string word; std::getline(stream, word, '\0');)
    words.push_back(word.empty() || word.find_first_of(" \t\"'$&*;<>()[]|\\") != std::string::npos
                        ? "'" + boost::replace_all_copy(word, "'", R"('\'')") + "'"
                        : word);
  return joined(words, " ");
}

std::vector<std::filesystem::path> paths_of(const std::vector<report::InputFile>& inputs) {
  std::vector<std::filesystem::path> paths;
  for (const report::InputFile& input : inputs)
    paths.push_back(input.path);
  return paths;
}

std::vector<std::pair<std::string, std::string>> result_files(const CommandOutput& output,
                                                              const std::vector<report::InputFile>& inputs) {
  const report::Json json = complete_json(output);
  std::vector<std::pair<std::string, std::string>> files = output.files;
  files.emplace_back("result.json", report::json_text(json));
  if (!output.summary.empty())
    append(files, report::report_files({output.summary, output.pictures, output.plots, output.sections,
                                        json["warnings"].get<std::vector<std::string>>(), inputs, version(),
                                        command_line()}));
  return files;
}

void write_results(const std::filesystem::path& out, const std::vector<report::InputFile>& inputs,
                   CommandOutput& output) {
  std::vector<std::pair<std::string, std::string>> files = result_files(output, inputs);
  std::vector<std::string> warnings;
  for (const auto& file : files)
    if (const std::filesystem::path path = out / file.first; is_other_file(path))
      warnings.push_back(fmt::format("{} was not known as a result of pinncheck. It is kept as {}.",
                                     path.string(), backup_path(path).string()));
  // The files themselves hold the warnings.
  if (!warnings.empty()) {
    CommandOutput warned = output;
    append(warned.warnings, warnings);
    files = result_files(warned, inputs);
  }
  finish_results(out, files, paths_of(inputs));
  append(output.warnings, warnings);
}

/// Collective. If `work` throws, this sets the status and the error of `findings`, and returns false.
bool succeeds(const std::function<void()>& work, CommandOutput& output) {
  const auto fail = [&](Status status, const std::string& message) {
    output.status = status;
    output.error = message;
    return false;
  };
  try {
    parallel::together_or_abort(work);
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
  report::Json json = output.json;
  if (!output.error.empty())
    json["error"] = output.error;
  std::vector<std::string> warnings = output.warnings;
  if (!output.error.empty() && output.status == Status::no_answer)
    warnings.push_back(output.error);
  json["warnings"] = warnings;
  return json;
}

void add_requirement_checks(const std::vector<reference::RequirementCheck>& judgements,
                            CommandOutput& output) {
  output.json["requirements"] = report::requirements_json(judgements);
  if (!judgements.empty())
    output.sections.push_back(report::requirements_section(judgements));
  const auto any = [&](reference::Ruling ruling) {
    return std::any_of(judgements.begin(), judgements.end(),
                       [&](const reference::RequirementCheck& j) { return j.ruling == ruling; });
  };
  if (any(reference::Ruling::failed)) {
    output.status = Status::requirement_failed;
  } else if (any(reference::Ruling::undecided)) {
    output.status = Status::no_answer;
    output.error =
        "a requirement is undecided: its limit lies within the uncertainty, or there is no such figure.";
  }
}

Outcome run_command(const std::filesystem::path& out, const std::function<void(CommandOutput&)>& work) {
  CommandOutput output;
  std::vector<report::InputFile> inputs;
  const ReadWatcher watcher([&](const std::filesystem::path& path, std::string_view bytes) {
    if (out.empty())
      return;
    if (const report::InputFile input = report::input_file(path, bytes); !contains(inputs, input))
      inputs.push_back(input);
    check_not_replaced(path, out);
  });
  const auto compute = [&] {
    if (!out.empty())
      on_leader([&] { begin_results(out); });
    work(output);
  };
  const auto write = [&] { on_leader([&] { write_results(out, inputs, output); }); };

  // Results that cannot be written are still printed. Those of work that broke off are not whole, and go.
  const bool is_computed = succeeds(compute, output);
  if (!is_computed)
    output = {.warnings = output.warnings, .status = output.status, .error = output.error};
  if (!out.empty()) {
    const bool is_written = is_computed && succeeds(write, output);
    if (!is_written && parallel::rank() == 0)
      append(output.warnings, abandon_results(out, paths_of(inputs)));
  }
  show_progress("");
  return {output.status, report::json_text(complete_json(output)),
          (output.summary.empty() ? "" : printable(output.summary) + "\n\n") +
              report::to_text(output.sections),
          output.warnings, output.error};
}

problem::ProblemFile with_options(problem::ProblemFile file, const ProblemOptions& options) {
  if (!options.mesh.empty())
    file.mesh = options.mesh;
  if (options.max_unknowns)
    file.discretization.max_unknowns = options.max_unknowns;
  for (const std::string& definition : options.definitions)
    problem::override_definition(file, definition);
  return file;
}

problem::ProblemFile load_problem_file(const ProblemOptions& options) {
  problem::ProblemFile file;
  parallel::together([&] { file = io::read_problem_file(options.file); });
  return with_options(file, options);
}

network::Network load_network(const std::filesystem::path& path, const std::string& activation,
                              const problem::ProblemFile& file, CommandOutput& output) {
  network::Network network;
  parallel::together([&] {
    network = io::read_network(
        path, activation.empty() && file.network.activation ? file.network.activation->text : activation);
  });
  if (!network.inferred.empty())
    output.warnings.push_back(
        network.source +
        " holds weights alone. They are read as a plain multilayer perceptron: " + network.inferred + ".");
  else if (!activation.empty())
    output.warnings.push_back(network.source +
                              " holds its own activations, so --activation changes nothing.");
  return network;
}

forms::Formulation load_problem(const problem::ProblemFile& file, CommandOutput& output) {
  std::optional<forms::Formulation> formulation;
  parallel::together([&] { formulation = forms::load_formulation(file); });
  for (const std::string& warning : formulation.value().warnings)
    if (!contains(output.warnings, warning))
      output.warnings.push_back(warning);
  return std::move(formulation).value();
}

void on_leader(const std::function<void()>& work) {
  parallel::together([&] {
    if (parallel::rank() == 0)
      work();
  });
}

void add_drawing(const forms::Formulation& formulation, const report::Drawing& drawing,
                 CommandOutput& output) {
  show_progress("Drawing");
  output.files.emplace_back("fields.vtu", report::to_vtu(formulation.coarse_mesh(), drawing));
  output.pictures = report::pictures_of(formulation.coarse_mesh(), drawing);
}

void add_drawing(const forms::Formulation& formulation, const reference::JointVerification& verification,
                 const reference::Verification& verdict, CommandOutput& output) {
  add_drawing(formulation, report::draw_verification(formulation.problem, verification, verdict), output);
  if (verification.reference && formulation.problem.exact.empty())
    output.plots.push_back(report::convergence_plot(*verification.reference));
}

} // namespace pinncheck::commands
