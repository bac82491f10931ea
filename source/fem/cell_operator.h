#pragma once

// The action of a cell's matrix without that matrix, for the matrix-free solver.

#include "fem/discretization.h"
#include "fem/sum_factorization.h"

namespace pinncheck::fem {

/// The cell matrices of the Jacobian of a problem that suits MatrixFreeSolver. It stores the coefficients at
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

  /// The whole matrix, or its block without the multipliers' rows and columns.
  enum class Part { whole, primal };

  /// Collective. The Jacobian is taken at `state`. `symmetry` is that of the primal block. `coarse_element`
  /// is a Lagrange element of lower degree, for the transfers.
  CellOperator(const Discretization& discretization, const FieldFunction& state,
               linear_algebra::Symmetry symmetry, const BlockElement& coarse_element);

  /// For the primal part, `in` must be zero in the multipliers.
  void apply(int cell, Part part, const double* in, double* out) const;
  /// That of the primal block.
  void diagonal(int cell, double* out) const;
  /// For each multiplier, the inverse of the cell's mass matrix with the `schur_weight`. The rest becomes
  /// zero.
  void apply_schur_inverse(int cell, const double* in, double* out) const;
  /// Interpolates a function of the coarse element, which has the primal components only.
  void prolongate(const double* coarse, double* fine) const;
  /// The transpose of that.
  void restrict_to_coarse(const double* fine, double* coarse) const;

  /// Collective. About the largest magnitude in each block of the matrix.
  [[nodiscard]] Table block_sizes() const;
  /// Collective. The integral of a multiplier's `schur_weight` over the domain.
  [[nodiscard]] double schur_integral(int component) const;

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
    /// Whether it also stands for the term with the two slots exchanged.
    bool is_mirrored = false;
  };

  [[nodiscard]] bool is_multiplier(int component) const {
    return space_.elements[component].block.role == forms::Role::multiplier;
  }
  [[nodiscard]] bool is_primal(const Term& term) const {
    return !is_multiplier(term.test.component) && !is_multiplier(term.trial.component);
  }

  void clear_multipliers(double* values) const;
  template <int N>
  void add_cell_integral(int cell, Part part, const double* in, double* out) const;
  void store_coefficients(const Discretization& discretization, const FieldFunction& state,
                          linear_algebra::Symmetry symmetry);
  void store_boundary_entries(const Discretization& discretization, const FieldFunction& state);

  const Space& space_;
  /// Along each axis, there are this many nodes and as many Gauss points. A multiplier has a node less.
  int n_nodes_;
  int n_coarse_nodes_;
  int n_components_;
  /// From values at the nodes to those at the Gauss points. That of the multipliers has a column of zeros.
  AxisMatrix to_gauss_points_;
  AxisMatrix multiplier_to_gauss_points_;
  /// Of a multiplier's shape functions on [0, 1], padded with zeros.
  AxisMatrix inverse_mass_;
  /// From values at the Gauss points to derivatives there.
  AxisMatrix differentiation_;
  /// From values at the coarse nodes to those at the nodes, padded with columns of zeros.
  AxisMatrix prolongation_;
  /// Entry (q, i) of matrix k is the square of 1D shape function i at Gauss point q, with k of its two
  /// factors differentiated.
  std::vector<AxisMatrix> shape_products_;

  /// With derivatives along the cell's own axes.
  std::vector<Term> terms_;
  /// For each cell, row k holds the coefficient of term k times JxW.
  std::vector<Table> coefficients_;
  /// For each cell and each multiplier among the components: the integral of its `schur_weight`.
  Table schur_integrals_;
  /// For each cell, what its Robin conditions add.
  struct Entry {
    int row = 0;
    int column = 0;
    double value = 0;
  };
  std::vector<std::vector<Entry>> boundary_entries_;
};

} // namespace pinncheck::fem
