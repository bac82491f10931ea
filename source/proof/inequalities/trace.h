#pragma once

/// Trace inequalities, and the inequality of Friedrichs on a box.
///
/// Theorem. For any choice of faces of coarse cells there are c0 and c1, which depend on the coarse mesh
/// alone, such that for every f in W^(1,1)
///   int over those faces of |f|  <=  c0 int |f| + c1 int |grad f|.
/// With f = v^2, the integral of v^2 over them is at most c0 |v|^2 + 2 c1 |v| |grad v|.

#include "mesh/subcell.h"
#include "numerics/interval.h"
#include "proof/common/quadratic_form.h"

#include <functional>

namespace pinncheck::proof {

/// c0 and c1.
struct TraceFactors {
  double value = 0;
  double gradient = 0;

  /// At least the L2 norm of v on the faces, given upper bounds on |v| and |grad v|.
  [[nodiscard]] double bound(const Interval& l2, const Interval& gradient_l2) const;
};

TraceFactors trace_factors(const mesh::CoarseMesh& coarse_mesh,
                           const std::function<bool(const mesh::Subface&)>& is_chosen);
/// Those for the natural and the periodic faces of a form.
TraceFactors factors_of_open_faces(const QuadraticForm& form);

/// In 1D: factors whose bound holds for the value of v at any one point.
TraceFactors embedding_factors(const mesh::CoarseMesh& coarse_mesh);

/// A number mu with |grad v|^2 >= mu |v|^2 for all v that vanish on the whole boundary.
double eigenvalue_of_bounding_box(const mesh::CoarseMesh& coarse_mesh);

} // namespace pinncheck::proof
