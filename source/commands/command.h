#pragma once

#include "analysis/requirements.h"
#include "network_files/network_file.h"
#include "problem/problem.h"
#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/commands.h>

#include <functional>

/// What all commands share.
namespace pinncheck {

/// What a command has found so far.
struct Findings {
  Json json = result_object();
  std::vector<Section> sections = {};
  std::vector<std::string> warnings = {};
  Status status = Status::done;
  std::string error = {};
  /// For the output folder, beside result.json: (name, content).
  std::vector<std::pair<std::string, std::string>> files = {};
};

/// Checks that `out` can be written, runs `work`, and writes the files. An error becomes the outcome.
Outcome run_command(const std::filesystem::path& out, const std::function<void(Findings&)>& work);

/// Adds them to the results, and sets the status by them.
void add_judgements(const std::vector<Judgement>& judgements, Findings& findings);

/// The object with its warnings, and its error if it has one.
Json complete_json(const Findings& findings);

/// `file` with the options in place of its own entries.
ProblemFile with_options(ProblemFile file, const ProblemOptions& options);

/// Collective. The problem file, with the options in place of its own entries.
ProblemFile load_problem_file(const ProblemOptions& options);

/// Collective. Says in `findings` what architecture was inferred. An empty `activation` stands for the
/// file's.
Network load_network(const std::filesystem::path& path, const std::string& activation,
                     const ProblemFile& file, Findings& findings);

/// Collective. Its warnings go to `findings`.
Problem load_problem(const ProblemFile& file, Findings& findings);

} // namespace pinncheck
