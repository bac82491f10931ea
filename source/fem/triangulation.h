#pragma once

#include "fem/space.h"

#include <memory>

namespace pinncheck::fem {

/// The boxes of a domain, refined into leaves and shared out among the ranks. All methods are collective.
class Triangulation {
public:
  /// Edge elements in 3D cannot have hanging nodes, so a forest for them refines uniformly.
  Triangulation(const mesh::CoarseMesh& coarse_mesh, std::vector<forms::Block> blocks);
  ~Triangulation();
  Triangulation(const Triangulation&) = delete;
  Triangulation& operator=(const Triangulation&) = delete;

  /// Those that this rank owns.
  [[nodiscard]] const std::vector<mesh::Subcell>& active_cells() const { return active_cells_; }
  [[nodiscard]] long long n_global_active_cells() const;
  [[nodiscard]] bool is_uniform() const;
  /// False for a leaf on the deepest level.
  [[nodiscard]] bool can_refine(const mesh::Subcell& leaf) const;

  /// Halves the marked leaves, and others as needed. Children stay with their parent's rank.
  void refine(const std::vector<bool>& marked);
  void refine_all() { refine(std::vector<bool>(active_cells_.size(), true)); }
  /// Evens out the ranks' shares.
  void rebalance();

  /// Multipliers get `degree` - 1. The space is valid until the forest changes.
  [[nodiscard]] Space space(int degree) const;

  class Trees;

private:
  [[nodiscard]] bool has_edges() const;

  int dim_;
  std::vector<forms::Block> blocks_;
  std::unique_ptr<Trees> trees_;
  std::vector<mesh::Subcell> active_cells_;
};

} // namespace pinncheck::fem
