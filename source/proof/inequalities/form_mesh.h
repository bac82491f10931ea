#pragma once

/// A quadratic form (quadratic_form.h) on a conforming mesh of simplices, with its coefficients enclosed on
/// each. The bounds on eigenvalues start from it, since their interpolation constants are known on simplices.
///
/// Each simplex K is straight in coordinates y of its own, in which the form reads
///   int_K A grad v . grad v + sigma v^2 dy,      and      |v|^2 = int_K omega v^2 dy.
/// The coordinates of two neighbours differ by an affine map on their common face. So they agree on the mean
/// of a function over it, and on which functions are linear on it.

#include "enclosure/simplices.h"
#include "proof/common/quadratic_form.h"

namespace pinncheck::proof {

/// Face i lies opposite vertex i.
struct FormSimplex {
  /// Periodic copies have one number.
  std::array<int, 4> vertices = {};
  enclosure::SimplexGeometry geometry = {};
  /// The ranges of A, row by row, of sigma and of omega. All are finite.
  std::vector<Interval> diffusion = {};
  Interval sigma = {};
  Interval weight = 1.0;
  /// A lower bound on the eigenvalues of A, if one was sought beyond what its ranges show.
  double least_diffusion = -HUGE_VAL;
  /// For each face: its number among the interior and natural faces. A Dirichlet face has none.
  std::array<std::optional<int>, 4> faces = {};
  /// For each natural face: the integral of beta v^2 over it is the mean of v^2 in y, times a number in this
  /// range.
  std::array<Interval, 4> face_terms = {};
};

struct FormMesh {
  int dim = 1;
  std::vector<FormSimplex> cells = {};
  int n_faces = 0;
};

/// The product of a small matrix and a vector.
problem::IntervalPoint times(const Table& matrix, const problem::IntervalPoint& vector);

/// Whether `straight_form_mesh` takes the form: the mesh is not periodic, and is either straight or has
/// Dirichlet values on the whole boundary.
bool has_straight_form_mesh(const QuadraticForm& form);

/// About `max_simplices` simplices with y = x. They fill the domain or, if it is curved, a larger one; then
/// only lower bounds on the eigenvalues carry over. Throws Unproven if a coefficient may be unbounded.
FormMesh straight_form_mesh(const QuadraticForm& form, int max_simplices);

/// Holds the values of the field that `sigma` may depend on, on a subcell.
using ValuesOn = std::function<Interval(const mesh::Subcell&)>;

/// Likewise with simplices that are straight in unit coordinates, and so fill any domain.
FormMesh mapped_form_mesh(const QuadraticForm& form, int max_simplices, const ValuesOn& values_on = {});

} // namespace pinncheck::proof
