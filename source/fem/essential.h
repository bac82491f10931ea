#pragma once

// Turns essential boundary conditions into constraints on DoFs.

#include "fem/space.h"
#include "forms/variational_problem.h"

namespace pinncheck::fem {

/// Two equations of unit length at one node count as one if the sine of their angle is below this. On
/// straight cells that allows for the digits of a mesh file. The normals of curved cells turn a little from
/// face to face where the shape has no corner, and taking both would lock a slip wall; 0.1 is about 6
/// degrees.
constexpr double same_direction_when_straight = 1e-6;
constexpr double same_direction_when_curved = 0.1;

/// dof = inhomogeneity + the sum of weight * other DoF
struct Constraint {
  Dof dof = 0;
  /// (other DoF, weight), as deal.II takes them.
  std::vector<std::pair<Dof, double>> entries = {};
  double inhomogeneity = 0;
};

/// Collective. The constraints on those DoFs that are `relevant` to this rank.
///
/// Lagrange elements interpolate the conditions at their nodes, where a condition such as dot(v, n) = 0
/// couples the components. Edge elements project the tangential values face by face. Where faces disagree at
/// a node, the value nearest zero holds, so that a driven lid leaks nothing at its corners.
///
/// Throws an InputError if a boundary value is not finite.
std::vector<Constraint> essential_constraints(const forms::VariationalProblem& problem, const Space& space,
                                              const std::function<bool(Dof)>& relevant);

} // namespace pinncheck::fem
