#pragma once

#include "fem/discretization.h"
#include "numerics/sparse.h"

namespace pinncheck::fem {

/// The matrix of a symmetric linear problem on each leaf, in 3D with Lagrange elements. It stores the
/// coefficients at the Gauss points, and works along one axis at a time. So a leaf of degree p costs p^4
/// operations and p^3 numbers, not p^6.
class CellOperator {
public:
  static constexpr int highest_degree = 6;

  /// Collective. Transfers lead to and from the elements of `coarse`.
  CellOperator(const Discretization& discretization, const WeakForm& form, const BlockElement& coarse);

  /// Each takes and gives the values of one leaf's unknowns.
  void apply(int leaf, const double* in, double* out) const;
  void diagonal(int leaf, double* out) const;
  void to_fine(const double* coarse, double* fine) const;
  void to_coarse(const double* fine, double* coarse) const;

private:
  /// A matrix along one axis, row by row, and its transpose.
  using Pair = std::array<std::vector<double>, 2>;

  /// Slot 4 c + k is the value of component c for k = 0, and else its derivative along the leaf's axis k - 1.
  struct Coupling {
    int test = 0;
    int trial = 0;
  };

  template <int N>
  void apply_with(int leaf, const double* in, double* out) const;
  void store_coefficients(const forms::Formulation& formulation, const Space& space);
  void store_sides(const Discretization& discretization, const WeakForm& form);

  /// Nodes, and Gauss points, along an axis.
  int n_;
  int coarse_n_;
  int components_;
  /// From the nodes to the Gauss points; from those to the derivative there; from the coarse nodes to the
  /// fine.
  Pair values_;
  Pair slopes_;
  Pair transfer_;
  /// With test >= trial. For each leaf, row k holds the factor of coupling k.
  std::vector<Coupling> couplings_;
  std::vector<Table> factors_;
  /// For each leaf: what its natural conditions add.
  std::vector<std::vector<SparseEntry>> sides_;
};

} // namespace pinncheck::fem
