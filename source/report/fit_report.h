#pragma once

#include "fitting/constant_fit.h"
#include "report/json.h"
#include "report/text_table.h"

namespace pinncheck::report {

/// What the fit has started from: guesses, or the values that a network has learned, which are then judged.
enum class FitStart { guessed, learned };

/// Adds the keys "fit" and "data".
void add_fit(const fitting::ConstantFit& fit, FitStart start, Json& json);
Section fit_section(const fitting::ConstantFit& fit, FitStart start);
std::string fit_summary(const fitting::ConstantFit& fit, FitStart start);

} // namespace pinncheck::report
