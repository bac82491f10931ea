#include "report/cuts.h"

#include "measure/point_values.h"
#include "report/coordinate_ranges.h"
#include "support/containers.h"
#include "support/text.h"

#include <pinncheck/errors.h>

#include <fmt/format.h>

namespace pinncheck::report {
namespace {

/// Reads "NAME=VALUE,NAME=VALUE". Gives an entry for each coordinate, which is NaN unless it is named; or
/// none, if the text has another form.
std::vector<double> fixed_coordinates(const std::string& text, const std::vector<std::string>& names) {
  std::vector<double> values(names.size(), NAN);
  for (const std::string& setting : split_at(',', text)) {
    const std::vector<std::string> sides = split_at('=', setting);
    const auto coordinate = std::ranges::find(names, trimmed(sides[0])) - names.begin();
    const std::optional<double> value = parse_number(trimmed(sides.back()));
    if (sides.size() != 2 || coordinate == count(names) || !value || !std::isnan(values[coordinate]))
      return {};
    values[coordinate] = *value;
  }
  return values;
}

/// All coordinates but one are fixed. The time may be left out, and is then the end.
std::optional<Line> parallel_line(const problem::Problem& problem, const CoordinateRanges& ranges,
                                  const std::string& text) {
  std::vector<double> point = fixed_coordinates(text, ranges.names);
  const auto is_free = [](double value) { return std::isnan(value); };
  if (problem.evolution && std::ranges::count_if(point, is_free) == 2 && is_free(point.back()))
    point.back() = ranges.upper.back();
  if (std::ranges::count_if(point, is_free) != 1)
    return std::nullopt;
  return line_along(problem, static_cast<int>(std::ranges::find_if(point, is_free) - point.begin()), point);
}

/// "FROM:TO", of two points. Their time may be left out likewise.
std::optional<Line> segment(const problem::Problem& problem, const CoordinateRanges& ranges,
                            const std::string& text) {
  std::vector<std::vector<double>> ends;
  for (const std::string& end : split_at(':', text)) {
    std::vector<double>& point = ends.emplace_back();
    for (const std::string& word : split_at(',', end)) {
      const std::optional<double> number = parse_number(trimmed(word));
      if (!number)
        return std::nullopt;
      point.push_back(*number);
    }
  }
  if (ends.size() != 2 || ends[0].size() != ends[1].size() || ends[0] == ends[1])
    return std::nullopt;
  Line line{fmt::format("from ({}) to ({})", fmt::join(ends[0], ", "), fmt::join(ends[1], ", ")), ends[0],
            ends[1]};
  if (problem.evolution && line.from.size() + 1 == ranges.names.size()) {
    line.name += ", " + ranges.setting(count(line.from), ranges.upper.back());
    line.from.push_back(ranges.upper.back());
    line.to.push_back(ranges.upper.back());
  }
  return line.from.size() == ranges.names.size() ? std::optional(line) : std::nullopt;
}

Line parse_line(const problem::Problem& problem, const CoordinateRanges& ranges, const std::string& text) {
  if (ranges.names.empty())
    throw InputError(fmt::format("--line {}: the operator of an ODE has no domain to draw a line in.", text));
  const std::optional<Line> line =
      contains(text, '=') ? parallel_line(problem, ranges, text) : segment(problem, ranges, text);
  if (!line) {
    std::vector<std::string> settings;
    for (int k = 1; k < count(ranges.names); ++k)
      settings.push_back(fmt::format("{}={:g}", ranges.names[k], (ranges.lower[k] + ranges.upper[k]) / 2));
    throw InputError(fmt::format(
        "--line {}: give two different points, as in {:g}:{:g}{}.", text, fmt::join(ranges.lower, ","),
        fmt::join(ranges.upper, ","),
        settings.empty() ? "" : ", or fix all coordinates but one, as in " + joined(settings, ",")));
  }
  if (std::ranges::none_of(measure::locate(problem, line->points()),
                           &std::optional<mesh::Location>::has_value))
    throw InputError(fmt::format("--line {}: this misses the domain, which has {}.", text, ranges.text()));
  return *line;
}

/// Of a grid of points on a plane: how many have the domain this far away on both sides.
int n_points_inside(const mesh::Locator& locate, const mesh::BoundingBox& box, const Slice& slice,
                    double distance) {
  constexpr int n_along_edge = 40;
  const int first = (slice.axis + 1) % 3;
  const int second = (slice.axis + 2) % 3;
  int n_inside = 0;
  for (int i = 0; i < n_along_edge; ++i)
    for (int j = 0; j < n_along_edge; ++j) {
      Point below;
      below[first] = std::lerp(box.lower[first], box.upper[first], (i + 0.5) / n_along_edge);
      below[second] = std::lerp(box.lower[second], box.upper[second], (j + 0.5) / n_along_edge);
      Point above = below;
      below[slice.axis] = slice.position - distance;
      above[slice.axis] = slice.position + distance;
      if (locate(below) && locate(above))
        ++n_inside;
    }
  return n_inside;
}

Slice parse_slice(const problem::Problem& problem, const CoordinateRanges& ranges, const std::string& text) {
  if (problem.dim() != 3)
    throw InputError(fmt::format("--slice {}: the domain is not in 3D. For a curve, use --line.", text));
  const std::vector<double> point = fixed_coordinates(text, {ranges.names.begin(), ranges.names.begin() + 3});
  const auto is_fixed = [](double value) { return !std::isnan(value); };
  if (std::ranges::count_if(point, is_fixed) != 1)
    throw InputError(fmt::format("--slice {}: fix one coordinate of space, as in {}={:g}.", text,
                                 ranges.names[2], (ranges.lower[2] + ranges.upper[2]) / 2));
  const auto fixed = std::ranges::find_if(point, is_fixed);
  const Slice slice{static_cast<int>(fixed - point.begin()), *fixed};
  const mesh::CoarseMesh& coarse_mesh = problem.coarse_mesh;
  if (n_points_inside(mesh::locator_of(coarse_mesh), mesh::domain_bounding_box(coarse_mesh), slice, 0) == 0)
    throw InputError(fmt::format("--slice {}: this misses the domain, which has {}.", text, ranges.text()));
  return slice;
}

} // namespace

std::vector<std::vector<double>> Line::points() const {
  constexpr int n_steps = 800;
  std::vector<std::vector<double>> points(n_steps + 1);
  for (int k = 0; k <= n_steps; ++k)
    for (int i = 0; i < count(from); ++i)
      points[k].push_back(std::lerp(from[i], to[i], static_cast<double>(k) / n_steps));
  return points;
}

Cuts parse_cuts(const problem::Problem& problem, const std::vector<std::string>& lines,
                const std::vector<std::string>& slices) {
  Cuts cuts;
  for (const std::string& text : lines)
    cuts.lines.push_back(parse_line(problem, CoordinateRanges(problem), text));
  for (const std::string& text : slices)
    cuts.slices.push_back(parse_slice(problem, CoordinateRanges(problem), text));
  return cuts;
}

Line line_along(const problem::Problem& problem, int coordinate, const std::vector<double>& point) {
  const CoordinateRanges ranges(problem);
  std::vector<std::string> settings;
  for (int k = 0; k < count(point); ++k)
    if (k != coordinate)
      settings.push_back(ranges.setting(k, point[k]));
  Line line{settings.empty() ? "" : "at " + joined(settings), point, point};
  line.from[coordinate] = ranges.lower[coordinate];
  line.to[coordinate] = ranges.upper[coordinate];
  return line;
}

std::vector<Slice> slices_through_inside(const mesh::CoarseMesh& coarse_mesh,
                                         const std::optional<Point>& point) {
  // Both are a matter of taste. A plane is inside where it keeps this fraction of the domain's width from the
  // boundary, and it will do if it shows this fraction of what the best one does.
  constexpr double clearance = 0.03;
  constexpr double enough = 0.7;
  const mesh::Locator locate = mesh::locator_of(coarse_mesh);
  const mesh::BoundingBox box = mesh::domain_bounding_box(coarse_mesh);
  std::vector<Slice> slices;
  for (const int axis : {2, 1, 0}) {
    std::vector<Slice> candidates;
    if (point)
      candidates.push_back({axis, (*point)[axis]});
    for (const double fraction : {0.5, 0.4, 0.6, 0.25, 0.75, 0.1, 0.9})
      candidates.push_back({axis, std::lerp(box.lower[axis], box.upper[axis], fraction)});
    std::vector<int> areas;
    for (const Slice& slice : candidates)
      areas.push_back(n_points_inside(locate, box, slice, clearance * (box.upper[axis] - box.lower[axis])));
    const double needed = enough * std::ranges::max(areas);
    const auto chosen = std::ranges::find_if(areas, [&](int area) { return area >= needed; });
    slices.push_back(candidates[chosen - areas.begin()]);
  }
  return slices;
}

} // namespace pinncheck::report
