#pragma once

#include "forms/formulation.h"
#include "io/networks/network_file.h"
#include "reference/requirements.h"
#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/commands.h>

#include "report/drawings.h"
#include "report/figure.h"
#include <functional>

/// What all commands share.
namespace pinncheck::commands {

/// What a command has found so far.
struct CommandOutput {
  report::Json json = report::result_object();
  std::vector<report::Section> sections = {};
  std::vector<std::string> warnings = {};
  Status status = Status::done;
  std::string error = {};
  /// For the output folder, beside result.json and the report: (name, content).
  std::vector<std::pair<std::string, std::string>> files = {};
  /// The result in one sentence, and what else the report shows.
  std::string summary = {};
  std::vector<report::Figure> pictures = {};
  std::vector<report::Figure> plots = {};
};

/// Collective. Checks that `out` can be written, runs `work`, and writes the files. An error becomes the
/// outcome. The report lists every file that `work` reads, and none of them is overwritten.
Outcome run_command(const std::filesystem::path& out, const std::function<void(CommandOutput&)>& work);

/// Adds them to the results, and sets the status by them.
void add_requirement_checks(const std::vector<reference::RequirementCheck>& judgements,
                            CommandOutput& output);

/// The object with its warnings, and its error if it has one.
report::Json complete_json(const CommandOutput& output);

/// `file` with the options in place of its own entries.
problem::ProblemFile with_options(problem::ProblemFile file, const ProblemOptions& options);

/// Collective. The problem file, with the options in place of its own entries.
problem::ProblemFile load_problem_file(const ProblemOptions& options);

/// Collective. Says in `findings` what architecture was inferred. An empty `activation` stands for the
/// file's.
network::Network load_network(const std::filesystem::path& path, const std::string& activation,
                              const problem::ProblemFile& file, CommandOutput& output);

/// Collective. Its warnings go to `findings`.
forms::Formulation load_problem(const problem::ProblemFile& file, CommandOutput& output);

/// Collective. Runs `work` on one rank, and gives all its error.
void on_leader(const std::function<void()>& work);

/// Collective. Adds fields.vtu and the pictures.
void add_drawing(const forms::Formulation& formulation, const report::Drawing& drawing,
                 CommandOutput& output);

/// Collective. Those of a network, and the reference's convergence.
void add_drawing(const forms::Formulation& formulation, const reference::JointVerification& verification,
                 const reference::Verification& verdict, CommandOutput& output);

} // namespace pinncheck::commands
