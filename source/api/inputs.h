#pragma once

// What stands behind the public Problem and Network, and the steps of reading them that the commands take
// singly.

#include "forms/formulation.h"
#include "problem/ansatz.h"

#include <pinncheck/network.h>
#include <pinncheck/problem.h>

namespace pinncheck {

struct Problem::Data {
  forms::Formulation formulation;
  /// The same with layers of stretched cells, if the problem needs them.
  std::optional<forms::Formulation> layered;
  /// The mesh file as it was read; null for a [geometry].
  std::shared_ptr<const mesh::Mesh> input_mesh;
};

struct Network::Data {
  network::Network network;
  std::vector<std::string> warnings = {};
};

} // namespace pinncheck

namespace pinncheck::api {

/// `file` with the options in place of its own entries.
problem::ProblemFile with_options(problem::ProblemFile file, const ProblemOptions& options);

/// Collective. Reads `options.file`, and applies the other options.
problem::ProblemFile read_problem_file(const ProblemOptions& options);

/// Collective. Reads or generates the mesh, unless `input_mesh` is that of the file already.
Problem load_problem(const problem::ProblemFile& file,
                     std::shared_ptr<const mesh::Mesh> input_mesh = nullptr);

/// Collective. As `Network::read`. Weights alone take the activation of `file` if `activation` is empty.
/// Other files pass over that one in silence, since a problem file may serve networks of both kinds.
Network read_network(const std::filesystem::path& path, const std::string& activation,
                     const problem::ProblemFile& file);

/// `file` with the numbers that the network has learned in place of the definitions that [network] binds to
/// them, unless an option has set those.
problem::ProblemFile with_learned_scalars(problem::ProblemFile file, const Network& network);

/// The activation that a problem file names; empty if none.
std::string activation_of(const problem::ProblemFile& file);

inline const forms::Formulation& formulation_of(const Problem& problem) {
  return problem.data().formulation;
}

/// The one that a reference is computed for. Its coarse cells may differ from those of `formulation_of`.
inline const forms::Formulation& reference_formulation_of(const Problem& problem) {
  return problem.data().layered ? *problem.data().layered : problem.data().formulation;
}

/// Collective. The fields that the network gives for the problem. Throws an InputError if the two do not fit.
problem::Ansatz ansatz_of(const Problem& problem, const Network& network);
/// The same, and it throws too if the fields are not finite.
problem::Ansatz finite_ansatz(const Problem& problem, const Network& network);

} // namespace pinncheck::api
