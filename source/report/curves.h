#pragma once

#include "plotting/figure.h"
#include "report/cuts.h"
#include "report/drawing.h"

namespace pinncheck::report {

/// For each component of each field: the network and the reference in one plot, and one more for each other
/// column. `values` has a row for each of the line's points.
std::vector<plotting::Figure> curves_along(const Line& line, const Table& values,
                                           const std::vector<Column>& columns, const Variables& variables);

} // namespace pinncheck::report
