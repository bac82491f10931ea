#pragma once

#include "report/json.h"

namespace pinncheck::report {

/// runs.csv: a row for each of `runs`, in this order. After the run's index and its status, there is a column
/// for each number, truth value or text of their JSON that stands in no list. It is named by its keys, as
/// errors.u.l2.relative. Those that tell the runs apart come first.
std::string runs_csv(const Json& runs, const std::vector<int>& order);

} // namespace pinncheck::report
