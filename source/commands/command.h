#pragma once

#include "api/inputs.h"
#include "reference/requirements.h"
#include "report/drawings.h"
#include "report/figure.h"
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
  std::vector<report::Figure> pictures = {};
  std::vector<report::Figure> plots = {};
};

/// Collective. Checks that `out` can be written, runs `work` with its progress on standard error, and writes
/// the files. An exception becomes the outcome. The report lists every file that `work` reads, and none of
/// them is overwritten.
Outcome run_command(const std::filesystem::path& out, const std::function<void(CommandOutput&)>& work);

/// The object with its warnings, and its error if it has one.
report::Json complete_json(const CommandOutput& output);

/// Collective. These two add their warnings to `output`. `activation` is that of the command line.
Problem load_problem(const problem::ProblemFile& file, CommandOutput& output);
Network load_network(const std::filesystem::path& path, const std::string& activation,
                     const problem::ProblemFile& file, CommandOutput& output);

/// Adds them to the results, and sets the status by them.
void add_requirement_checks(const std::vector<reference::RequirementCheck>& checks, CommandOutput& output);

/// Collective. Runs `work` on one rank. If it throws, all ranks do.
void on_leader(const std::function<void()>& work);

/// Collective. Adds fields.vtu and the pictures.
void add_drawing(const forms::Formulation& formulation, const report::Drawing& drawing,
                 CommandOutput& output);

/// The default of --times.
constexpr int default_times = 21;

/// Collective. The same with time, which adds fields.pvd too.
void add_drawing(const forms::Formulation& formulation, const report::Animation& animation,
                 CommandOutput& output, int n_frames = default_times);

/// Collective. Those of a network, with its error against time, and the reference's convergence.
void add_drawing(const reference::Comparison& comparison, CommandOutput& output);

/// If the errors end early, that is the run's error. Only a failed requirement comes before it.
void set_cut_short(const std::optional<std::string>& cut_short, CommandOutput& output);

} // namespace pinncheck::commands
