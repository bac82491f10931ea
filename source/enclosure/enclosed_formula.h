#pragma once

#include "enclosure/enclosed_geometry.h"
#include "enclosure/enclosed_network.h"
#include "problem/ansatz.h"

namespace pinncheck::enclosure {

/// Models of some expressions, for one way in which the comparisons that are open on a patch can fall.
struct Case {
  std::vector<TaylorModel> rows;
  /// At least the share of the patch's coordinates on which they fall so.
  double fraction = 1;
};

/// At each point, one of these holds. Taking cases apart keeps a coefficient and its data on the same side.
using Cases = std::vector<Case>;

/// Stands for entry `k` of `EnclosedPatch::given`.
inline Expr given(int k) {
  return field(-1 - k);
}

/// A `Formula` on Taylor models.
class EnclosedFormula {
public:
  EnclosedFormula(const problem::Ansatz& ansatz, const Exprs& expressions);

  [[nodiscard]] Cases operator()(const EnclosedGeometry& patch) const;

private:
  /// `choices` settles open comparisons in the order in which they come up; further ones are added as false.
  [[nodiscard]] Case one_case(const EnclosedGeometry& patch, std::vector<bool>& choices) const;

  Exprs inputs_;
  Exprs rows_;
  /// Those of the inputs come first.
  Exprs nodes_;
  std::optional<EnclosedNetwork> network_;
};

/// The rows of `a` less those of `b`, for each pair of cases.
Cases difference(const Cases& a, const Cases& b);

} // namespace pinncheck::enclosure
