#pragma once

#include "problem/problem.h"

/// The lines and the planes on which fields are drawn: those of --line and --slice, and the defaults.
namespace pinncheck::report {

/// A straight segment in space and time.
struct Line {
  /// As in "at y = 0.5". It is empty if the line is the whole domain.
  std::string name;
  /// The coordinates that the user knows, and then t if there is time.
  std::vector<double> from;
  std::vector<double> to;

  /// At even distances, with both ends. They are so many that a curve through them looks smooth in print.
  [[nodiscard]] std::vector<std::vector<double>> points() const;
};

/// The plane on which one coordinate has this value.
struct Slice {
  int axis = 0;
  double position = 0;
};

struct Cuts {
  std::vector<Line> lines = {};
  std::vector<Slice> slices = {};
};

/// Throws an InputError if a text has no form that docs/report.md lists, or its cut misses the domain.
Cuts parse_cuts(const problem::Problem& problem, const std::vector<std::string>& lines,
                const std::vector<std::string>& slices);

/// The line along the whole range of one variable. `point` gives the others.
Line line_along(const problem::Problem& problem, int coordinate, const std::vector<double>& point);

/// In 3D: one plane across each axis. It goes through `point` if much of the domain lies on both its sides
/// there, and else near the middle.
std::vector<Slice> slices_through_inside(const mesh::CoarseMesh& coarse_mesh,
                                         const std::optional<Point>& point);

} // namespace pinncheck::report
