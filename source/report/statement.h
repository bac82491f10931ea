#pragma once

#include "network/network.h"
#include "problem/problem.h"
#include "report/text_table.h"

/// What was checked, stated so that a reader of the report needs no other file.
namespace pinncheck::report {

/// All that the problem file says of the problem, as it was typed and with the options applied.
Section problem_statement(const problem::Problem& problem);

/// The network's architecture, and how the problem file feeds and reads it.
Section network_statement(const network::Network& network, const problem::ProblemFile& file);

} // namespace pinncheck::report
