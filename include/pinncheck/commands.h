#pragma once

#include <pinncheck/problem_options.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

/// The commands of the program, as functions. They need a Session, and throw nothing.
///
/// Later versions may add members at the end of these structs. An empty path is an option that is not given.
namespace pinncheck {

/// The program's exit statuses.
enum class Status { done = 0, requirement_failed = 1, bad_input = 2, no_answer = 3 };

struct Outcome {
  Status status = Status::done;
  /// One JSON object.
  std::string json;
  /// The same results, for people.
  std::string text;
  std::vector<std::string> warnings;
  /// Why the status is `bad_input` or `no_answer`.
  std::string error;
};

/// Where the figures in `out` show the fields.
struct FigureOptions {
  /// Such as "y=0.5" or "0,0:1,1": curves along each of these lines.
  std::vector<std::string> lines = {};
  /// In 3D, such as "z=0.5": these planes in place of the default ones.
  std::vector<std::string> slices = {};
};

struct VerifyOptions {
  ProblemOptions problem;
  /// Or one table of predictions. It may be empty if the problem file names the network's parts.
  std::vector<std::filesystem::path> networks;
  /// Such as "l2.relative=1e-3".
  std::vector<std::string> requirements = {};
  /// The folder for the result's files.
  std::filesystem::path out = {};
  /// "NAME=FROM:TO:COUNT", the same with ":log", or "NAME=VALUE,VALUE,...": one run for each value of a
  /// definition.
  std::string sweep = {};
  /// A comparison of coordinates: errors are measured only where it holds.
  std::string within = {};
  /// A table of the user's own predictions, which the network must reproduce.
  std::filesystem::path confirm = {};
  /// With time: at how many even times the error is listed; 21 if empty.
  std::optional<int> times = {};
  /// Definitions for which the reference takes the network's own output.
  std::vector<std::string> learned = {};
  /// They follow `sweep`, and make a grid with it.
  std::vector<std::string> further_sweeps = {};
  /// A regular expression, whose first capture in a network's path names its group.
  std::string group = {};
  FigureOptions figures = {};
};

struct CoercivityOptions {
  /// Its file may be a mesh, which stands for the Laplacian with u = 0 on the boundary.
  ProblemOptions problem;
  /// "h1", "h1_semi", "l2", "h2", "hcurl" or a name in [norms]; empty for the problem's own.
  std::string norm = {};
  /// Where a nonlinear problem is linearised, in place of the reference.
  std::filesystem::path at_network = {};
  std::string sweep = {};
  std::filesystem::path out = {};
  /// They follow `sweep`. Two in all give a map.
  std::vector<std::string> further_sweeps = {};
  /// Such as "alpha=0.1".
  std::vector<std::string> requirements = {};
  /// For the constants of one space on the mesh as it is given: "2", "dg1" or "v=2,p=1".
  std::string discrete = {};
  /// How often that mesh is refined evenly.
  std::optional<int> refine = {};
  /// How many of the least eigenvalues to list.
  std::optional<int> modes = {};
  /// A table of points to give the minimiser at.
  std::filesystem::path points = {};
  FigureOptions figures = {};
};

struct CertifyOptions {
  ProblemOptions problem;
  std::filesystem::path network;
  /// The wanted ratio of the upper to the lower bounds.
  double gap = 1.02;
  /// In seconds. Stopping early gives bounds that are wider, and still valid.
  double time_limit = 150;
  /// Such as "c0_error=1e-3".
  std::vector<std::string> requirements = {};
  std::filesystem::path out = {};
};

struct StabilityOptions {
  ProblemOptions problem;
  std::filesystem::path network;
  unsigned long long seed = 0;
  /// For a change in the loss.
  double tolerance = 1e-3;
  double confidence = 0.95;
  /// An expression to perturb the network by: a scalar, or a list with one entry for each component.
  std::string shape = {};
  /// In seconds, for each proven supremum.
  double time_limit = 60;
  std::filesystem::path out = {};
};

struct TrainOptions {
  ProblemOptions problem;
  /// The ONNX file to write.
  std::filesystem::path network;
  unsigned long long seed = 0;
  /// Of the hidden layers. Their activation is `problem.activation`, or the file's, or tanh.
  std::vector<int> widths = {20, 20, 20};
  /// In place of those under [loss].
  std::optional<double> residual_weight = {};
  std::optional<double> boundary_weight = {};
  std::optional<double> data_weight = {};
  std::optional<int> points = {};
  std::optional<int> boundary_points = {};
  /// "random", "latin" or "sobol".
  std::string design = "sobol";
  int sobolev_order = 0;
  int adam_steps = 1000;
  double learning_rate = 1e-3;
  /// The second stage: "gauss-newton", "lbfgs", or "auto" to choose by size.
  std::string optimizer = "auto";
  std::optional<int> steps = {};
  std::filesystem::path out = {};
  /// With time, in place of those under [loss].
  std::optional<double> initial_weight = {};
  std::optional<int> initial_points = {};
};

struct SolveOptions {
  ProblemOptions problem;
  /// A table of points to give the solution at.
  std::filesystem::path points = {};
  /// Relative, in L2.
  double tolerance = 1e-5;
  std::filesystem::path out = {};
  FigureOptions figures = {};
};

struct FitOptions {
  ProblemOptions problem;
  /// Relative: how far the discretisation may move a constant, unless its standard error is far larger.
  double tolerance = 1e-4;
  std::filesystem::path out = {};
};

struct EvalOptions {
  std::filesystem::path network;
  std::filesystem::path points;
  /// Of the derivatives, from 0 to 4.
  int order = 0;
  std::string activation = {};
  std::filesystem::path out = {};
};

struct InitOptions {
  /// It must not exist yet.
  std::filesystem::path file = "problem.toml";
  std::filesystem::path out = {};
  /// Whether to write a problem with time.
  bool time = false;
};

Outcome verify(const VerifyOptions& options);
Outcome coercivity(const CoercivityOptions& options);
/// While it runs, SIGINT and SIGTERM end the proofs and keep the bounds so far.
Outcome certify(const CertifyOptions& options);
Outcome stability(const StabilityOptions& options);
/// While it runs, SIGINT and SIGTERM end the training and keep the best network, beside an earlier file.
Outcome train(const TrainOptions& options);
Outcome solve(const SolveOptions& options);
Outcome fit(const FitOptions& options);
Outcome eval(const EvalOptions& options);
Outcome init(const InitOptions& options);

} // namespace pinncheck
