#pragma once

#include "analysis/requirements.h"
#include "network_files/network_file.h"
#include "problem/problem.h"
#include "report/json.h"
#include "report/text_table.h"

#include <pinncheck/commands.h>

#include "report/drawings.h"
#include "report/figure.h"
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
  /// For the output folder, beside result.json and the report: (name, content).
  std::vector<std::pair<std::string, std::string>> files = {};
  /// The result in one sentence, and what else the report shows.
  std::string verdict = {};
  std::vector<Figure> pictures = {};
  std::vector<Figure> plots = {};
};

/// Collective. Checks that `out` can be written, runs `work`, and writes the files. An error becomes the
/// outcome. The report lists every file that `work` reads, and none of them is overwritten.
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

/// Collective. Runs `work` on one rank, and gives all its error.
void on_leader(const std::function<void()>& work);

/// Collective. Adds fields.vtu and the pictures.
void add_drawing(const Problem& problem, const Drawing& drawing, Findings& findings);

/// Collective. Those of a network, and the reference's convergence.
void add_drawing(const Problem& problem, const Verification& verification, const Verdict& verdict,
                 Findings& findings);

} // namespace pinncheck
