#include "io/problems/segments.h"

#include "expression/steps.h"
#include "support/containers.h"

#include <set>

namespace pinncheck::io {
namespace {

/// In radians.
constexpr double parallel_angle = 1e-6;

/// Whether the ends of a segment lie on different sides of a line, or touch it. A whole line always does.
bool reaches(const mesh::Interface& segment, const mesh::Interface& line) {
  return segment.points.empty() ||
         line.level(segment.points[0]).value * line.level(segment.points[1]).value <= 0;
}

} // namespace

std::vector<mesh::Interface> clipped_to_changes(const std::vector<mesh::Interface>& lines, const Tape& steps,
                                                const mesh::BoundingBox& bounds) {
  // Relative to the domain: crossings that lie closer are one, and a line's two sides are compared this far
  // from it.
  constexpr double resolution = 1e-8;
  constexpr double side_step = 1e-11;
  const double diameter = bounds.diagonal();
  std::vector<mesh::Interface> segments;
  for (mesh::Interface line : lines) {
    const Point origin = mesh::project({line.level}, bounds.centre());
    const Point tangent = cross(line.normal, Point(0, 0, 1));
    // The steps can change along the line only where another crosses it.
    std::set<double> crossings{-diameter, diameter};
    for (const mesh::Interface& other : lines)
      if (const double slope = dot(other.normal, tangent); std::abs(slope) > parallel_angle)
        crossings.insert(std::clamp(-other.level(origin).value / slope, -diameter, diameter));
    const Point across = side_step * (diameter + length(origin)) * line.normal;
    for (auto start = crossings.begin(), end = std::next(start); end != crossings.end(); start = end++) {
      const Point middle = origin + 0.5 * (*start + *end) * tangent;
      if (*end - *start < resolution * diameter ||
          values_at(steps, middle - across) == values_at(steps, middle + across))
        continue;
      line.points = {line.points.empty() ? origin + *start * tangent : line.points[0],
                     origin + *end * tangent};
    }
    if (!line.points.empty())
      segments.push_back(line);
  }
  return segments;
}

int count_crossings(const std::vector<mesh::Interface>& interfaces) {
  int n_crossings = 0;
  for (int i = 0; i < count(interfaces); ++i)
    for (int j = 0; j < i; ++j) {
      const mesh::Interface& a = interfaces[i];
      const mesh::Interface& b = interfaces[j];
      if (length(cross(a.normal, b.normal)) > parallel_angle && reaches(a, b) && reaches(b, a))
        ++n_crossings;
    }
  return n_crossings;
}

} // namespace pinncheck::io
