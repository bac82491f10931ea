#pragma once

#include "support/files.h"

#include <nlohmann/json.hpp>

namespace pinncheck::testing {

struct Run {
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out); }
};

/// Runs a shell command in the project's folder.
Run run_shell(const std::string& command);

/// The start of a command line. It keeps its session in `folder`, since launchers that share one race.
std::string mpirun(const TemporaryFolder& folder);

/// Runs the program there. With more than one rank, under mpirun. `ending` names a sibling, as "-bench" does.
Run run_program(const std::string& arguments, int ranks = 1, const std::string& ending = "");

/// The arguments that name an example's problem and network.
std::string example(const std::string& name);

} // namespace pinncheck::testing
