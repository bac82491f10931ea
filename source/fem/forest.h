#pragma once

#include "fem/space.h"

#include <memory>

namespace pinncheck {

/// The boxes of a domain, refined into leaves and shared out among the ranks. All methods are collective.
class Forest {
public:
  /// Edge elements in 3D cannot have hanging nodes, so a forest for them refines uniformly.
  Forest(const Domain& domain, std::vector<Block> blocks);
  ~Forest();
  Forest(const Forest&) = delete;
  Forest& operator=(const Forest&) = delete;

  /// Those that this rank owns.
  [[nodiscard]] const std::vector<Patch>& leaves() const { return leaves_; }
  [[nodiscard]] long long count_leaves() const;
  [[nodiscard]] bool is_uniform() const;
  /// False for a leaf on the deepest level.
  [[nodiscard]] bool can_refine(const Patch& leaf) const;

  /// Halves the marked leaves, and others as needed. Children stay with their parent's rank.
  void refine(const std::vector<bool>& marked);
  void refine_all() { refine(std::vector<bool>(leaves_.size(), true)); }
  /// Evens out the ranks' shares.
  void rebalance();

  /// Multipliers get `degree` - 1. The space is valid until the forest changes.
  [[nodiscard]] Space space(int degree) const;

  class Trees;

private:
  [[nodiscard]] bool has_edges() const;

  int dim_;
  std::vector<Block> blocks_;
  std::unique_ptr<Trees> trees_;
  std::vector<Patch> leaves_;
};

} // namespace pinncheck
