#pragma once

#include "mesh/subcell.h"
#include "numerics/taylor_model.h"

/// Turns a polynomial on the unit cell, such as a cell's mapping or a finite element function, into a Taylor
/// model on a part of that cell.
namespace pinncheck::enclosure {

/// A subcell, subface, edge or point of the unit cell, as the image of a Taylor model's cube: along each axis
/// the unit coordinate is centre + half * t, with t in [-1, 1]. The axes on which `half` is positive take the
/// model's variables in rising order. On the others it is zero.
struct Frame {
  Point centre = {};
  Point half = {};
  /// Whether the models have one more variable, the last, on which no polynomial of the cell depends.
  bool has_time = false;

  /// The number of axes along which it extends, and one for the time.
  [[nodiscard]] int variables() const;
};

/// The frame of `subcell`, in the coordinates that make `ancestor` the unit cell. `ancestor` must contain it.
/// By default that is the coarse cell.
Frame frame_of(const mesh::CellOrFace& subcell, int dim, const mesh::Subcell& ancestor = {});

/// The frame of the edge between two vertices of the unit cell, given in rising order. If they are the same,
/// it is that of the vertex.
Frame frame_between(int from, int to);

/// Taylor models of polynomials, and of their first derivatives, on one frame. Constructing it computes the
/// change of basis, so use one for all polynomials on that frame.
class PolynomialEncloser {
public:
  /// For polynomials in `dim` variables of at most this degree in each. The models have this `order`.
  PolynomialEncloser(const Frame& frame, int dim, int degree, int order);

  /// A model of row `function` of `polynomial`. If `derivative_axis` is not negative, it is one of the
  /// derivative by that unit coordinate, and not by the model's variable.
  [[nodiscard]] TaylorModel operator()(const Polynomial& polynomial, int function,
                                       int derivative_axis = -1) const;

private:
  /// A change of basis along one axis. Let B[k][m] be the exact coefficient of t^m in Legendre polynomial k,
  /// or in its derivative.
  struct BasisChange {
    /// B, rounded.
    Table matrix;
    /// w_k >= the sum over m of |B[k][m]|, and of |matrix[k][m]|.
    std::vector<double> row_norms = {};
    /// e, such that applying row k in floating point errs by at most e w_k times its factor, summed over m.
    double relative_error = 0;

    explicit BasisChange(const BasicTable<Interval>& exact);
  };
  struct Axis {
    BasisChange values;
    BasisChange derivatives;
  };

  const Monomials* monomials_;
  Frame frame_;
  std::vector<Axis> axes_;
};

} // namespace pinncheck::enclosure
