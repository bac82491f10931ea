#pragma once

#include "report/json.h"

namespace pinncheck::report {

/// table.tex of a sweep of `coercivity`, from the objects of its runs. `is_given_space` is for --discrete.
std::string constants_latex(const Json& runs, bool is_given_space);

} // namespace pinncheck::report
