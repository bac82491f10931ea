#pragma once

// Definitions that a table gives: from values at some points to an expression.

#include "expression/expr.h"
#include "numerics/point.h"

namespace pinncheck::problem {

enum class Interpolation { linear, nearest };

/// The rows of a table. Its points are distinct, and each coordinate takes two values or more.
struct Samples {
  /// That of the definition, and the file, for messages.
  std::string name;
  std::string source;
  int dim = 1;
  std::vector<Point> points = {};
  std::vector<double> values = {};
};

/// Gives the expression, from one for each coordinate of the table.
using Interpolant = std::function<Expr(const Exprs&)>;

/// If the points form a tensor grid. It is multilinear on each box, or constant about each point. Beyond the
/// grid it keeps the value at its edge. Empty for scattered points.
Interpolant interpolant_on_grid(const Samples& samples, Interpolation interpolation);

/// For scattered points in 2D or 3D. It is linear on each Delaunay simplex, or constant on each Voronoi
/// cell. Throws an InputError if there are too many points for the latter.
Interpolant scattered_interpolant(const Samples& samples, Interpolation interpolation);

} // namespace pinncheck::problem
