#pragma once

#include "options.h"

#include <pinncheck/commands.h>

#include <CLI/CLI.hpp>

#include <functional>

namespace pinncheck {

/// The command line, parsed.
struct Call {
  bool json = false;
  int threads = 0;
  /// False for a command that one rank can run without MPI.
  bool needs_session = true;
  std::function<Outcome()> run;
};

/// Adds --json and --threads.
void add_shared_options(CLI::App& command, Call& call);

using Describe = void (*)(CLI::App&, Call&);

/// Runs one command line within a process that has its Session. It prints nothing.
Outcome run_arguments(const std::vector<std::string>& arguments, Describe describe);

/// The whole of a program: `describe` adds its options and sets what to run. Returns the exit status.
int run_program(int argc, char** argv, const char* name, const char* summary, Describe describe);

} // namespace pinncheck
