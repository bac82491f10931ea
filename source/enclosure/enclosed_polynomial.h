#pragma once

#include "mesh/subcell.h"
#include "numerics/taylor_model.h"

namespace pinncheck::enclosure {

/// A cube, side, edge or point: the centre, plus `half` times a variable from -1 to 1 along each axis.
/// The axes on which `half` is not zero take the variables in order.
struct Frame {
  Point centre = {};
  Point half = {};
};

/// In the coordinates that make `whole`, which holds `patch`, the unit box.
Frame frame_of(const mesh::CellOrFace& patch, int dim, const mesh::Subcell& whole = {});

/// Taylor models of polynomials, and of their first derivatives, on one frame.
class PolynomialEncloser {
public:
  PolynomialEncloser(const Frame& frame, int dim, int degree, int order);

  /// `along` is the axis to differentiate by, if any.
  [[nodiscard]] TaylorModel operator()(const Polynomial& polynomial, int function, int along = -1) const;

private:
  /// The Legendre polynomials along one axis, or their derivatives, in powers of its variable.
  struct Basis {
    Table powers;
    /// At least each row's sum of absolute values, and the share of that by which the row may be off.
    std::vector<double> weights = {};
    double error = 0;
  };
  static std::array<Basis, 2> bases_on(double centre, double half, int degree);

  Frame frame_;
  const Monomials* monomials_;
  std::vector<std::array<Basis, 2>> bases_;
};

} // namespace pinncheck::enclosure
