#pragma once

#include "enclosure/enclosed_geometry.h"
#include "enclosure/enclosed_network.h"
#include "problem/ansatz.h"

/// Taylor models of expressions in the fields, such as a residual, on one subcell or subface.
namespace pinncheck::enclosure {

/// Models of some expressions, for one outcome of the comparisons that are undecided on a subcell. They hold
/// at the points where the comparisons have that outcome.
struct Case {
  /// One for each expression.
  std::vector<TaylorModel> rows;
  /// An upper bound on the fraction of the models' cube that those points take up.
  double fraction = 1;
};

/// At each point of the subcell, at least one of these holds. There is at least one, and all have the same
/// number of rows.
///
/// Where an interface cuts a subcell, both a coefficient and a source may jump, while the residual is small
/// in either material. One model of all outcomes would pair the coefficient of one with the source of the
/// other.
using Cases = std::vector<Case>;

/// The symbol by which an expression reads entry `k` of `EnclosedGeometry::given`.
inline Expr given(int k) {
  return field(-1 - k);
}

/// What `problem::Formula` is for points: expressions, with the fields replaced by an ansatz. Threads may
/// share one.
///
/// ASSUMED: a root or a fractional power is bounded only where it is defined. A comparison of a value that
/// may be undefined counts both ways.
class EnclosedFormula {
public:
  /// The ansatz may be empty if the expressions use no field.
  EnclosedFormula(const problem::Ansatz& ansatz, const Exprs& expressions);

  /// From now on, quotients such as 0 / 0 in a corner get the bounds of vanishing_orders.h. A finite model
  /// then no longer shows that a formula is defined and continuous, so this is for the norms of a network
  /// alone. The mesh must outlive the formula.
  void allow_bounded_quotients(const mesh::CoarseMesh& coarse_mesh) { mesh_for_quotients_ = &coarse_mesh; }

  /// At most 8 cases. The network is run anew for each.
  [[nodiscard]] Cases operator()(const EnclosedGeometry& geometry) const;

  /// The entries of `EnclosedGeometry::given` that it reads.
  [[nodiscard]] const std::vector<int>& given_entries() const { return given_entries_; }

private:
  class CaseEvaluation;

  /// The channels of the network's inputs.
  Exprs inputs_;
  /// The expressions, in the coordinates and the network's outputs.
  Exprs rows_;
  /// The nodes of both, each after its arguments. Those of the inputs come first.
  Exprs nodes_;
  std::optional<EnclosedNetwork> network_;
  std::vector<int> given_entries_;
  const mesh::CoarseMesh* mesh_for_quotients_ = nullptr;
};

/// For each row, one model that holds in all cases.
std::vector<TaylorModel> hull_of(const Cases& cases);

/// The rows of `a` less those of `b`, for each pair of cases. Both must be on one subcell, with as many rows.
Cases difference(const Cases& a, const Cases& b);

} // namespace pinncheck::enclosure
