#pragma once

#include "api/inputs.h"
#include "commands/scene.h"
#include "reference/requirements.h"
#include "report/cuts.h"
#include "report/html.h"
#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/commands.h>

#include <functional>

/// What all commands share. A command reads its files, calls the typed interface, and fills in a
/// CommandOutput.
namespace pinncheck::commands {

/// What a command has found so far.
struct CommandOutput {
  /// Without the warnings and the error.
  report::Json json = report::result_object();
  std::vector<report::Section> sections = {};
  std::vector<std::string> warnings = {};
  Status status = Status::done;
  /// Why the status is `bad_input` or `no_answer`.
  std::optional<std::string> error = {};
  /// For the output folder, beside result.json and the report: (name, content).
  std::vector<std::pair<std::string, std::string>> files = {};
  /// The result in one sentence, and what else the report shows. Without a summary there is no report.
  std::string summary = {};
  std::vector<plotting::Figure> pictures = {};
  std::vector<plotting::Figure> plots = {};
  std::optional<report::Section> problem_statement = {};
  std::optional<report::Section> network_statement = {};
  report::Explanation explanation = {};
  /// It may be empty. Drawing it adds files, pictures and plots.
  SceneMaker scene = {};
  report::Cuts cuts = {};
  bool is_drawn = false;
};

/// Collective. Checks that `out` can be written, runs `work` with its progress on standard error, draws
/// its scene, and writes the files. An exception becomes the outcome. The report lists every file that `work`
/// reads, and none of them is overwritten.
Outcome run_command(const std::filesystem::path& out, const std::function<void(CommandOutput&)>& work);

/// The object with its warnings, and its error if it has one.
report::Json complete_json(const CommandOutput& output);

/// Collective. These two add their warnings and their statement to `output`. `activation` is that of the
/// command line.
Problem load_problem(const problem::ProblemFile& file, CommandOutput& output);
Network load_network(const std::filesystem::path& path, const std::string& activation,
                     const problem::ProblemFile& file, CommandOutput& output);

/// Sets the cuts of `output`. Throws an InputError if they do not fit the problem, or could never be drawn.
void set_cuts(const problem::Problem& problem, const FigureOptions& options, const std::filesystem::path& out,
              CommandOutput& output);

/// Adds them to the results, and sets the status by them.
void add_requirement_checks(const std::vector<reference::RequirementCheck>& checks, CommandOutput& output);

/// Collective. Runs `work` on one rank. If it throws, all ranks do.
void on_leader(const std::function<void()>& work);

/// What --out writes: (name, content).
std::vector<std::pair<std::string, std::string>> result_files(const CommandOutput& output,
                                                              const std::vector<report::InputFile>& inputs);

/// If the errors end early, that is the run's error. Only a failed requirement comes before it.
void set_cut_short(const std::optional<std::string>& cut_short, CommandOutput& output);

} // namespace pinncheck::commands
