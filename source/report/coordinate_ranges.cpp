#include "report/coordinate_ranges.h"

#include "mesh/locate.h"
#include "report/text_table.h"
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

std::string CoordinateRanges::text_of(int coordinate, double value, int digits) const {
  return position_text(value, upper[coordinate] - lower[coordinate], digits);
}

std::string CoordinateRanges::setting(int coordinate, double value) const {
  return names[coordinate] + " = " + text_of(coordinate, value, 4);
}

std::string CoordinateRanges::text() const {
  std::vector<std::string> ranges;
  for (int k = 0; k < count(names); ++k)
    ranges.push_back(
        fmt::format("{} from {} to {}", names[k], text_of(k, lower[k], 6), text_of(k, upper[k], 6)));
  return joined(ranges);
}

} // namespace pinncheck::report
