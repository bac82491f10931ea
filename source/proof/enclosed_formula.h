#pragma once

#include "problem/ansatz.h"
#include "proof/enclosed_network.h"
#include "proof/enclosed_patch.h"

namespace pinncheck {

/// A `Formula` on Taylor models.
class EnclosedFormula {
public:
  EnclosedFormula(const Ansatz& ansatz, const Exprs& expressions);

  /// Models of the expressions, for each way in which the comparisons that are open on the patch can fall. At
  /// each point, one of these cases holds. Taking cases apart keeps a coefficient and its data on the same
  /// side.
  [[nodiscard]] std::vector<std::vector<TaylorModel>> operator()(const EnclosedPatch& patch) const;

private:
  /// `choices` settles open comparisons in the order in which they come up; further ones are added as false.
  [[nodiscard]] std::vector<TaylorModel> one_case(const EnclosedPatch& patch,
                                                  std::vector<bool>& choices) const;

  Exprs inputs_;
  Exprs rows_;
  /// Those of the inputs come first.
  Exprs nodes_;
  std::optional<EnclosedNetwork> network_;
};

} // namespace pinncheck
