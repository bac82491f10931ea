#pragma once

// What the constants need of a finite element space, whichever code assembles in it.

#include "discrete/lagrange_space.h"
#include "spectra/request.h"

namespace pinncheck::spectra {

using linear_algebra::LocalMatrix;
using linear_algebra::LocalVector;

/// Its matrices and vectors have an entry for each DoF that no constraint fixes, on every rank. Its functions
/// are collective.
struct GalerkinSpace {
  /// Those that are fixed count too.
  long long n_dofs = 0;
  /// The longest edge of any cell.
  double cell_size = 0;
  /// For each free DoF: the first component of its block.
  std::vector<int> components;
  /// The Jacobian of a form, at the state that the space was given.
  std::function<LocalMatrix(const forms::WeakForm&)> matrix;
  /// The values of a form without fields.
  std::function<LocalVector(const forms::WeakForm&)> vector;
  /// Only its cells and its function are set.
  std::function<constants::Mode(const LocalVector&)> mode;

  /// 1 at each free DoF of the block that starts at this component, and 0 at the others.
  [[nodiscard]] LocalVector constant_of(int component) const;
};

/// Collective. That of a reference, on a triangulation that must outlive it. With `needs_faces`, forms may
/// have integrals over interior faces.
GalerkinSpace space_on(const fem::Triangulation& triangulation, int degree, forms::VariationalProblem problem,
                       bool needs_faces, const fem::FieldFunction& state);

/// That of the user's choice.
GalerkinSpace space_of(const std::shared_ptr<const discrete::LagrangeSpace>& space,
                       const fem::FieldFunction& state);

} // namespace pinncheck::spectra
