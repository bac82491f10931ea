#pragma once

// `pinncheck serve`: the requests of docs/serve.md, for the Python package and other clients.

#include <pinncheck/commands.h>

#include <functional>

namespace pinncheck::serve {

/// Parses and runs the arguments of one command, as the program would.
using CommandLine = std::function<Outcome(const std::vector<std::string>& arguments)>;

/// A client may be one rank of an MPI job, whose variables would make the server join that job. Call this
/// before the Session starts.
void leave_launcher();

/// Answers requests until standard input ends. It needs a Session, and reports only a broken input.
Outcome run_server(const CommandLine& run);

} // namespace pinncheck::serve
