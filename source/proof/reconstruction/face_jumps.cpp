// Method. A piece is a sum of products of the Legendre polynomials P_k on [0, 1], for which
//   |P_k| <= 1,   P_k(1) = 1,   P_k(0) = (-1)^k.
// The last two give its trace on a face, in the same basis. On a shared face, each coordinate of the
// neighbour is an affine function of one coordinate of the cell. Substituting that gives the neighbour's
// trace in the cell's basis, and the jump by subtraction. By the first property, the jump is at most the sum
// of the absolute values of its coefficients.
//
// Coefficients are intervals. The affine functions are exact, since the corners and sizes of subcells are
// dyadic numbers of at most 29 bits. Sums run from the highest degree down, so that the large terms of low
// degree are rounded least often.

#include "proof/reconstruction/face_jumps.h"

#include "numerics/interval.h"
#include "support/assertions.h"

namespace pinncheck::proof {
namespace {

/// Entry [i][j] is the coefficient of P_i(s) P_j(t), where s and t are the coordinates of a face. Below 3D,
/// a coordinate that does not exist has the one index 0.
using FaceCoefficients = BasicTable<Interval>;

/// As a coordinate t of a face runs from 0 to 1, the coordinate of a cell along `axis` is start + length t.
struct FaceAxis {
  int axis = 0;
  double start = 0;
  double length = 1;
};

/// Entry [k][m] is the coefficient of P_m(t) in P_k(start + length t), for k, m < size.
///
/// With x = 2 t - 1 and y = 2 (start + length t) - 1 = (2 start + length - 1) + length x, Bonnet's recurrence
/// gives both the next polynomial, and the product with x:
///   k P_k(y) = (2 k - 1) y P_(k-1)(y) - (k - 1) P_(k-2)(y),
///   (2 m + 1) x P_m(x) = (m + 1) P_(m+1)(x) + m P_(m-1)(x).
BasicTable<Interval> substitution_matrix(const FaceAxis& along, int size) {
  const double offset = 2 * along.start + along.length - 1;
  BasicTable<Interval> matrix(size, size);
  matrix[0][0] = 1.0;
  for (int k = 1; k < size; ++k)
    for (int m = 0; m <= k; ++m) {
      Interval times_x;
      if (m > 0)
        times_x = matrix[k - 1][m - 1] * Interval(m) / (2.0 * m - 1);
      if (m + 1 < k)
        times_x = times_x + matrix[k - 1][m + 1] * (m + 1.0) / (2.0 * m + 3);
      const Interval times_y = offset * matrix[k - 1][m] + along.length * times_x;
      const Interval second_last = k > 1 ? matrix[k - 2][m] : 0.0;
      matrix[k][m] = ((2.0 * k - 1) * times_y - (k - 1.0) * second_last) / Interval(k);
    }
  return matrix;
}

/// Substitutes start + length t for the first coordinate, and then exchanges the two coordinates.
FaceCoefficients substituted_and_transposed(const FaceCoefficients& coefficients, const FaceAxis& along) {
  const int size = coefficients.rows();
  FaceCoefficients result(coefficients.points(), size);
  if (std::abs(along.length) == 1) {
    // Between cells of one size this is t itself, or 1 - t, and P_k(1 - t) = (-1)^k P_k(t).
    for (int k = 0; k < size; ++k)
      for (int j = 0; j < result.rows(); ++j)
        result[j][k] = along.length < 0 && k % 2 == 1 ? -coefficients[k][j] : coefficients[k][j];
    return result;
  }
  const BasicTable<Interval> matrix = substitution_matrix(along, size);
  for (int k = size - 1; k >= 0; --k)
    for (int j = 0; j < result.rows(); ++j)
      for (int m = 0; m <= k; ++m)
        result[j][m] = result[j][m] + matrix[k][m] * coefficients[k][j];
  return result;
}

/// The trace of one function of `piece`, on the part of `face` that `axes` span. There are dim - 1 of them.
FaceCoefficients trace_of(const Polynomial& piece, int function, mesh::LocalFace face,
                          std::vector<FaceAxis> axes) {
  const int size = piece.degree + 1;
  const std::array strides{1, size, size * size};
  axes.resize(2);
  FaceCoefficients trace(piece.dim > 1 ? size : 1, piece.dim > 2 ? size : 1);
  for (int i = 0; i < trace.rows(); ++i)
    for (int j = 0; j < trace.points(); ++j) {
      const double* line =
          piece.coefficients[function] + i * strides[axes[0].axis] + j * strides[axes[1].axis];
      for (int k = piece.degree; k >= 0; --k) {
        const double coefficient = line[k * strides[face.axis()]];
        trace[i][j] = trace[i][j] + (face.is_upper() || k % 2 == 0 ? coefficient : -coefficient);
      }
    }
  return substituted_and_transposed(substituted_and_transposed(trace, axes[0]), axes[1]);
}

/// The coordinates of a whole face, in its own cell.
std::vector<FaceAxis> axes_of(mesh::LocalFace face, int dim) {
  std::vector<FaceAxis> axes;
  for (int axis = 0; axis < dim; ++axis)
    if (axis != face.axis())
      axes.push_back({.axis = axis});
  return axes;
}

/// The same coordinates, in the cell `neighbour` that lies beyond `face`.
std::vector<FaceAxis> axes_in_neighbour(const mesh::CoarseMesh& coarse_mesh, const mesh::Subface& face,
                                        const mesh::Subcell& neighbour) {
  const auto in_neighbour = [&](const Point& unit) {
    return (1 / neighbour.size) * (mesh::point_in_neighbour(coarse_mesh, face, unit) - neighbour.lower);
  };
  Point origin = face.cell.lower;
  origin[face.face.axis()] += face.face.coordinate() * face.cell.size;
  const Point start = in_neighbour(origin);
  std::vector<FaceAxis> axes;
  for (const FaceAxis& tangent : axes_of(face.face, coarse_mesh.dim())) {
    Point end = origin;
    end[tangent.axis] += face.cell.size;
    const Point step = in_neighbour(end) - start;
    for (int axis = 0; axis < coarse_mesh.dim(); ++axis)
      if (step[axis] != 0)
        axes.push_back({.axis = axis, .start = start[axis], .length = step[axis]});
  }
  PINNCHECK_ASSERT(count(axes) == coarse_mesh.dim() - 1, "an edge of a face must be an edge beyond it too");
  return axes;
}

/// Bounds |function `inner` of the cell + sign * function `outer` of the neighbour| on a face.
double bound_sum(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& functions,
                 const InteriorFace& face, int inner, double sign, int outer) {
  const Polynomial& piece = functions.pieces[face.cell];
  const Polynomial& piece_beyond = functions.pieces[face.neighbour];
  PINNCHECK_ASSERT(piece.degree == piece_beyond.degree, "all pieces must have one degree");
  const FaceCoefficients trace = trace_of(piece, inner, face.face, axes_of(face.face, piece.dim));
  std::vector<FaceAxis> axes_beyond = axes_in_neighbour(
      coarse_mesh, {functions.active_cells[face.cell], face.face}, functions.active_cells[face.neighbour]);
  if (piece.dim > coarse_mesh.dim())
    axes_beyond.push_back({.axis = coarse_mesh.dim()});
  const FaceCoefficients trace_beyond = trace_of(piece_beyond, outer, face.neighbour_face, axes_beyond);
  Interval sum;
  for (int k = 0; k < trace.rows() * trace.points(); ++k)
    sum = sum + abs(trace[0][k] + sign * trace_beyond[0][k]);
  return sum.upper;
}

} // namespace

double bound_trace(const Polynomial& piece, int function, mesh::LocalFace face) {
  const FaceCoefficients trace = trace_of(piece, function, face, axes_of(face, piece.dim));
  Interval sum;
  for (int k = 0; k < trace.rows() * trace.points(); ++k)
    sum = sum + abs(trace[0][k]);
  return sum.upper;
}

double bound_value_jump(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& functions,
                        int function, const InteriorFace& face) {
  return bound_sum(coarse_mesh, functions, face, function, -1, function);
}

double bound_flux_jump(const mesh::CoarseMesh& coarse_mesh, const fem::PiecewisePolynomial& fluxes, int flux,
                       const InteriorFace& face) {
  // The jump is the sum of the two outward fluxes.
  const int sign = face.face.outward_sign() * face.neighbour_face.outward_sign();
  const int first = flux * coarse_mesh.dim();
  return bound_sum(coarse_mesh, fluxes, face, first + face.face.axis(), sign,
                   first + face.neighbour_face.axis());
}

} // namespace pinncheck::proof
