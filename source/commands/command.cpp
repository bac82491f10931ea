#include "commands/command.h"

#include "commands/output_folder.h"
#include "report/html.h"
#include "report/pictures.h"
#include "report/verify_report.h"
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

namespace pinncheck {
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

std::vector<std::filesystem::path> paths_of(const std::vector<InputFile>& inputs) {
  std::vector<std::filesystem::path> paths;
  for (const InputFile& input : inputs)
    paths.push_back(input.path);
  return paths;
}

std::vector<std::pair<std::string, std::string>> result_files(const Findings& findings,
                                                              const std::vector<InputFile>& inputs) {
  const Json json = complete_json(findings);
  std::vector<std::pair<std::string, std::string>> files = findings.files;
  files.emplace_back("result.json", json_text(json));
  if (!findings.verdict.empty())
    append(files, report_files({findings.verdict, findings.pictures, findings.plots, findings.sections,
                                json["warnings"].get<std::vector<std::string>>(), inputs, version(),
                                command_line()}));
  return files;
}

void write_results(const std::filesystem::path& out, const std::vector<InputFile>& inputs,
                   Findings& findings) {
  std::vector<std::pair<std::string, std::string>> files = result_files(findings, inputs);
  std::vector<std::string> warnings;
  for (const auto& file : files)
    if (const std::filesystem::path path = out / file.first; is_other_file(path))
      warnings.push_back(fmt::format("{} was not known as a result of pinncheck. It is kept as {}.",
                                     path.string(), backup_path(path).string()));
  // The files themselves hold the warnings.
  if (!warnings.empty()) {
    Findings warned = findings;
    append(warned.warnings, warnings);
    files = result_files(warned, inputs);
  }
  finish_results(out, files, paths_of(inputs));
  append(findings.warnings, warnings);
}

/// Collective. If `work` throws, this sets the status and the error of `findings`, and returns false.
bool succeeds(const std::function<void()>& work, Findings& findings) {
  const auto fail = [&](Status status, const std::string& message) {
    findings.status = status;
    findings.error = message;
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

Json complete_json(const Findings& findings) {
  Json json = findings.json;
  if (!findings.error.empty())
    json["error"] = findings.error;
  std::vector<std::string> warnings = findings.warnings;
  if (!findings.error.empty() && findings.status == Status::no_answer)
    warnings.push_back(findings.error);
  json["warnings"] = warnings;
  return json;
}

void add_judgements(const std::vector<Judgement>& judgements, Findings& findings) {
  findings.json["requirements"] = judgements_json(judgements);
  if (!judgements.empty())
    findings.sections.push_back(judgements_section(judgements));
  const auto any = [&](Ruling ruling) {
    return std::any_of(judgements.begin(), judgements.end(),
                       [&](const Judgement& j) { return j.ruling == ruling; });
  };
  if (any(Ruling::failed)) {
    findings.status = Status::requirement_failed;
  } else if (any(Ruling::undecided)) {
    findings.status = Status::no_answer;
    findings.error =
        "a requirement is undecided: its limit lies within the uncertainty, or there is no such figure.";
  }
}

Outcome run_command(const std::filesystem::path& out, const std::function<void(Findings&)>& work) {
  Findings findings;
  std::vector<InputFile> inputs;
  const ReadWatcher watcher([&](const std::filesystem::path& path, std::string_view bytes) {
    if (out.empty())
      return;
    if (const InputFile input = input_file(path, bytes); !contains(inputs, input))
      inputs.push_back(input);
    check_not_replaced(path, out);
  });
  const auto compute = [&] {
    if (!out.empty())
      on_leader([&] { begin_results(out); });
    work(findings);
  };
  const auto write = [&] { on_leader([&] { write_results(out, inputs, findings); }); };

  // Results that cannot be written are still printed. Those of work that broke off are not whole, and go.
  const bool is_computed = succeeds(compute, findings);
  if (!is_computed)
    findings = {.warnings = findings.warnings, .status = findings.status, .error = findings.error};
  if (!out.empty()) {
    const bool is_written = is_computed && succeeds(write, findings);
    if (!is_written && parallel::rank() == 0)
      append(findings.warnings, abandon_results(out, paths_of(inputs)));
  }
  show_progress("");
  return {findings.status, json_text(complete_json(findings)),
          (findings.verdict.empty() ? "" : printable(findings.verdict) + "\n\n") + to_text(findings.sections),
          findings.warnings, findings.error};
}

ProblemFile with_options(ProblemFile file, const ProblemOptions& options) {
  if (!options.mesh.empty())
    file.mesh = options.mesh;
  if (options.max_unknowns)
    file.discretization.max_unknowns = options.max_unknowns;
  for (const std::string& definition : options.definitions)
    override_definition(file, definition);
  return file;
}

ProblemFile load_problem_file(const ProblemOptions& options) {
  ProblemFile file;
  parallel::together([&] { file = read_problem_file(options.file); });
  return with_options(file, options);
}

Network load_network(const std::filesystem::path& path, const std::string& activation,
                     const ProblemFile& file, Findings& findings) {
  Network network;
  parallel::together([&] {
    network = read_network(path, activation.empty() && file.network.activation ? file.network.activation->text
                                                                               : activation);
  });
  if (!network.inferred.empty())
    findings.warnings.push_back(
        network.source +
        " holds weights alone. They are read as a plain multilayer perceptron: " + network.inferred + ".");
  else if (!activation.empty())
    findings.warnings.push_back(network.source +
                                " holds its own activations, so --activation changes nothing.");
  return network;
}

Problem load_problem(const ProblemFile& file, Findings& findings) {
  std::optional<Problem> problem;
  parallel::together([&] { problem = make_problem(file); });
  for (const std::string& warning : problem.value().warnings)
    if (!contains(findings.warnings, warning))
      findings.warnings.push_back(warning);
  return std::move(problem).value();
}

void on_leader(const std::function<void()>& work) {
  parallel::together([&] {
    if (parallel::rank() == 0)
      work();
  });
}

void add_drawing(const Problem& problem, const Drawing& drawing, Findings& findings) {
  show_progress("Drawing");
  findings.files.emplace_back("fields.vtu", to_vtu(problem.domain, drawing));
  findings.pictures = pictures_of(problem.domain, drawing);
}

void add_drawing(const Problem& problem, const Verification& verification, const Verdict& verdict,
                 Findings& findings) {
  add_drawing(problem, draw_verdict(problem, verification, verdict), findings);
  if (verification.reference && problem.exact.empty())
    findings.plots.push_back(convergence_plot(*verification.reference));
}

} // namespace pinncheck
