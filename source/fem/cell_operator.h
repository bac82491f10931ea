#pragma once

// The action of a cell's matrix without that matrix, for the matrix-free solver.

#include "fem/discretization.h"
#include "fem/sum_factorization.h"
#include "numerics/sparse.h"

namespace pinncheck::fem {

/// The cell matrices of a symmetric linear problem that suits MatrixFreeSolver. It stores the coefficients at
/// the Gauss points, and uses sum factorisation. So a cell of degree p costs p^4 operations and p^3 numbers,
/// not p^6 of each.
///
/// All pointers are to the values of one cell's DoFs. Results overwrite what was there. It may be used from
/// several threads.
class CellOperator {
public:
  /// Kernels are compiled for these degrees.
  static constexpr int min_degree = 2;
  static constexpr int max_degree = 6;

  /// Collective. `coarse_element` is a Lagrange element of lower degree, for the transfers.
  CellOperator(const Discretization& discretization, const BlockElement& coarse_element);

  void apply(int cell, const double* in, double* out) const;
  void diagonal(int cell, double* out) const;
  /// Interpolates a function of the coarse element.
  void prolongate(const double* coarse, double* fine) const;
  /// The transpose of that.
  void restrict_to_coarse(const double* fine, double* coarse) const;

private:
  /// The value of a component, or one of its first derivatives.
  struct Slot {
    static constexpr int per_component = 4;
    int component = 0;
    /// The position in a jet: 0 for the value, and 1 + axis for a derivative.
    int partial = 0;

    [[nodiscard]] int index() const { return per_component * component + partial; }
  };
  /// A term coefficient * (trial slot of u) * (test slot of v) of the bilinear form.
  struct Term {
    Slot test;
    Slot trial;
  };

  template <int N>
  void add_cell_integral(int cell, const double* in, double* out) const;
  void store_coefficients(const Discretization& discretization);
  void store_boundary_entries(const Discretization& discretization);
  /// Where node k of the coarse element lies in a cube of the fine element's size.
  [[nodiscard]] int padded_index(int k) const;

  /// Along each axis, there are this many nodes and as many Gauss points.
  int n_nodes_;
  int n_coarse_nodes_;
  int n_components_;
  /// From values at the nodes to those at the Gauss points.
  AxisMatrix to_gauss_points_;
  /// From values at the Gauss points to derivatives there.
  AxisMatrix differentiation_;
  /// From values at the coarse nodes to those at the nodes, padded with columns of zeros.
  AxisMatrix prolongation_;
  /// Entry (q, i) of matrix k is the square of 1D shape function i at Gauss point q, with k of its two
  /// factors differentiated.
  std::vector<AxisMatrix> shape_products_;
  /// With derivatives along the cell's own axes. Only one of two symmetric terms is listed.
  std::vector<Term> terms_;
  /// For each cell, row k holds the coefficient of term k times JxW.
  std::vector<Table> coefficients_;
  /// For each cell, the lower triangle of what its Robin conditions add.
  std::vector<std::vector<SparseEntry>> boundary_entries_;
};

} // namespace pinncheck::fem
