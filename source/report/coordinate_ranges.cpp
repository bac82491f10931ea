#include "report/coordinate_ranges.h"

#include "mesh/locate.h"
#include "support/containers.h"
#include "support/text.h"

#include <fmt/format.h>

namespace pinncheck::report {

CoordinateRanges::CoordinateRanges(const problem::Problem& problem) {
  const Variables& variables = problem.variables();
  const mesh::BoundingBox box = mesh::domain_bounding_box(problem.coarse_mesh);
  const TimeSpan span = problem.evolution ? problem.evolution->span : TimeSpan();
  for (int variable = variables.first_named(); variable < variables.size(); ++variable)
    names.push_back(variables.name(variable));
  lower = coordinates_of(box.lower, span.start, variables);
  upper = coordinates_of(box.upper, span.end, variables);
}

std::string CoordinateRanges::text() const {
  std::vector<std::string> ranges;
  for (int k = 0; k < count(names); ++k) {
    // A coordinate that is so small beside the width is the rounding of a zero.
    const double rounding = 1e-9 * (upper[k] - lower[k]);
    const auto tidy = [&](double value) { return std::abs(value) < rounding ? 0 : value; };
    ranges.push_back(fmt::format("{} from {:g} to {:g}", names[k], tidy(lower[k]), tidy(upper[k])));
  }
  return joined(ranges);
}

} // namespace pinncheck::report
