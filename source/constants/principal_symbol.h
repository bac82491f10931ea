#pragma once

// What an operator makes of ever shorter plane waves at one point.
//
// Take v = w phi(x) cos(k xi . x), with a vector w of components, a unit vector xi, and a cut-off phi about a
// point x0. Let k grow, and then phi shrink. The gradient outgrows everything else, so that in h1 and h1_semi
//
//   a(v, v) / |v|^2  ->  w . S w / w . w,     S[c][d] = sum over i, j of  A[c][i][d][j] xi_i xi_j,
//
// where A is the derivative of flux[c][i] by d_j u_d at x0. S is the principal symbol. Its eigenvalues are
// limits of Rayleigh quotients, and with a second wave as the test function, its singular values are those of
// the operator. Two kinds of field differ:
//
//  - A multiplier is measured in L2, so its value counts as much as another component's gradient. It borders
//    S with the terms of first order that couple it.
//  - An edge field's wave with w along xi is a gradient, on which S vanishes. Its quotient in hcurl, as in
//    l2, is xi . C xi, where C is the coefficient of order zero.

#include "constants/range.h"
#include "expression/tape.h"
#include "forms/formulation.h"

namespace pinncheck::constants {

/// Ranges over w and xi. One is empty if there are no such waves, or the coefficients are not finite.
struct WaveRanges {
  /// The Rayleigh quotients of waves that have a gradient or a curl, without the multipliers.
  Range stiffness = {};
  /// Those of the waves without a curl. Only for a problem with exactly one edge field.
  Range curl_free = {};
  /// The singular values of the first kind of waves, with the multipliers.
  Range singular_values = {};
};

/// The axes, and then `n_spread` unit vectors spread evenly over a half circle or a half sphere. The other
/// half gives the same waves. On the sphere they form a Fibonacci spiral: equal steps in height, and turns by
/// the golden angle.
std::vector<Point> wave_directions(int dim, int n_spread);

class PrincipalSymbol {
public:
  explicit PrincipalSymbol(const forms::Formulation& formulation);

  /// The coefficients that `ranges_at` needs.
  [[nodiscard]] const Tape& tape() const { return tape_; }
  /// Whether they depend on the position or the state, and not just on the region.
  [[nodiscard]] bool varies() const { return tape_.has(uses::position | uses::field); }

  /// At point q of the tape's `values`. For one component it is exact. For a system it samples the
  /// directions, so the ranges err on the narrow side.
  [[nodiscard]] WaveRanges ranges_at(const Table& values, int q) const;

private:
  /// A row of the tape: the coefficient that couples two components, which are counted as in `components_`.
  struct Term {
    int test = 0;
    int trial = 0;
    /// The axis of the derivative, or nothing for the value.
    std::optional<int> test_axis = {};
    std::optional<int> trial_axis = {};
  };

  [[nodiscard]] bool is_multiplier(int i) const { return i >= static_cast<int>(edge_axes_.size()); }
  [[nodiscard]] bool is_edge(int i) const { return !is_multiplier(i) && edge_axes_[i].has_value(); }
  /// Adds the terms between two components that are left in the limit.
  void add_terms(int test, int trial);
  void add_direction(const Table& values, int q, const Point& xi, WaveRanges& ranges) const;
  /// Adds the eigenvalues of the symmetric part, without the zeros of the waves that have no curl.
  void add_eigenvalues(const Table& matrix, Range& range) const;

  int dim_;
  /// The problem's components, with the multipliers last.
  std::vector<int> components_;
  /// For each that is no multiplier: its axis, if it belongs to an edge field.
  std::vector<std::optional<int>> edge_axes_;
  /// Each has one wave without a curl in each direction.
  int n_edge_fields_ = 0;
  std::vector<Term> terms_;
  Tape tape_;
  std::vector<Point> directions_;
};

} // namespace pinncheck::constants
