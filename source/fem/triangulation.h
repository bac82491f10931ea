#pragma once

// The refined mesh. deal.II keeps its topology and numbers its DoFs; the geometry stays with the coarse mesh.

#include "fem/space.h"

#include <memory>

namespace pinncheck::fem {

/// The refinement of a coarse mesh, distributed among the ranks, for the elements of some blocks.
/// Neighbouring active cells differ by one level at most. All that changes it, copies it or counts over it is
/// collective.
class Triangulation {
public:
  /// Its active cells are the coarse cells. It keeps no reference to `coarse_mesh`.
  Triangulation(const mesh::CoarseMesh& coarse_mesh, std::vector<forms::Block> blocks);
  /// An independent copy, with the same active cells in the same order on each rank.
  Triangulation(const Triangulation& other);
  Triangulation& operator=(const Triangulation&) = delete;
  ~Triangulation();

  /// Those that this rank owns.
  [[nodiscard]] const std::vector<mesh::Subcell>& active_cells() const { return active_cells_; }
  [[nodiscard]] long long n_global_active_cells() const;
  /// Whether `refine` halves every cell, marked or not. It does for edge elements in 3D, where deal.II has no
  /// hanging nodes for them.
  [[nodiscard]] bool is_uniform() const;
  /// False for a cell on the deepest level.
  [[nodiscard]] bool can_refine(const mesh::Subcell& cell) const;

  /// `marked` has an entry for each of `active_cells`. Halves those that can be refined, and as many others
  /// as the limit of one level needs. Children stay with their parent's rank.
  void refine(const std::vector<bool>& marked);
  void refine_all() { refine(std::vector<bool>(active_cells_.size(), true)); }
  /// Evens out the ranks' numbers of active cells, except in 1D and if `is_uniform`.
  void rebalance();

  /// The space of `degree`, in which multipliers get one degree less, and eliminated components no DoFs. Its
  /// owned cells are `active_cells`. It is valid until the triangulation changes, and does not list its
  /// interior faces yet. The `blocks` may have edge elements only if those of the constructor have.
  [[nodiscard]] Space space(const std::vector<forms::Block>& blocks, int degree, Coupling coupling) const;

  /// The part whose type depends on the dimension.
  class Implementation;

private:
  [[nodiscard]] bool has_edge_elements() const;

  int dim_;
  std::vector<forms::Block> blocks_;
  std::unique_ptr<Implementation> implementation_;
  std::vector<mesh::Subcell> active_cells_;
};

} // namespace pinncheck::fem
