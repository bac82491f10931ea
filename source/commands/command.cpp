#include "commands/command.h"

#include "report/html.h"
#include "report/pictures.h"
#include "report/verify_report.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/parallel.h"
#include "support/progress.h"
#include "support/text.h"
#include <boost/algorithm/string/replace.hpp>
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

void write_results(const std::filesystem::path& out, Findings& findings) {
  const Json json = complete_json(findings);
  findings.files.emplace_back("result.json", json_text(json));
  if (!findings.verdict.empty())
    append(findings.files, report_files({findings.verdict, findings.pictures, findings.plots,
                                         findings.sections, json["warnings"].get<std::vector<std::string>>(),
                                         findings.inputs, version(), command_line()}));
  write_files(out, findings.files);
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
  const auto fail = [&](Status status, const std::string& message) {
    findings = {.warnings = findings.warnings, .status = status, .error = message};
  };
  try {
    if (!out.empty())
      on_leader([&] { check_folder(out); });
    work(findings);
    if (!out.empty())
      on_leader([&] { write_results(out, findings); });
  } catch (const InputError& error) {
    fail(Status::bad_input, error.what());
  } catch (const ComputationError& error) {
    fail(Status::no_answer, error.what());
  } catch (const std::bad_alloc&) {
    fail(Status::no_answer, "the memory ran out. Lower --max-unknowns, or use a coarser mesh.");
  } catch (const std::exception& error) {
    fail(Status::no_answer, std::string("the computation failed: ") + error.what());
  }
  show_progress("");
  return {findings.status, json_text(complete_json(findings)),
          (findings.verdict.empty() ? "" : findings.verdict + "\n\n") + to_text(findings.sections),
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
  add_input(path, findings);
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
  add_input(file.path, findings);
  add_input(file.mesh, findings);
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

void add_input(const std::filesystem::path& path, Findings& findings) {
  if (!path.empty() && !contains(findings.inputs, path))
    findings.inputs.push_back(path);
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
