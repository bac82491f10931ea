#pragma once

// Turns essential boundary conditions into constraints on DoFs.

#include "fem/space.h"
#include "forms/variational_problem.h"

namespace pinncheck::fem {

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
