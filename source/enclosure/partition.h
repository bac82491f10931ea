#pragma once

#include "enclosure/branch_and_bound.h"

#include <span>

/// What all searches by branch and bound share: a partition into prisms, each with bounds, which is spread
/// over the ranks and refined in batches.
namespace pinncheck::enclosure {

/// What to halve. With `better`, space and time are both tried, and the better of the two is kept.
enum class Split { space, time, better, both };

struct BoundedPrism {
  Prism prism;
  /// On the supremum, or on an integral.
  Interval bounds = {};
  Split split = Split::both;
  /// For a search over the instants: see largest_l2.cpp.
  std::vector<Interval> profile = {};

  /// In unit coordinates, and in fractions of the step.
  [[nodiscard]] double size() const {
    return prism.on.cell.size * (prism.lasts() ? prism.during.value().size : 1);
  }
};

/// Fills in all but the prism, from the models of a function on it. Several threads call it at once.
using LocalBound = std::function<void(const EnclosedGeometry&, const Cases&, BoundedPrism&)>;

/// This rank's part of the partition.
class Partition {
public:
  /// Collective. Deals the prisms out to the ranks, and bounds them with models of this order. The mesh and
  /// the function must outlive it. Throws Unproven if a prism has more than three dimensions.
  Partition(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms, const Enclosing& function,
            LocalBound local_bound, int order);

  [[nodiscard]] const std::vector<BoundedPrism>& parts() const { return parts_; }

  /// Collective. Halves a batch of the parts that have the highest positive `priority`. Returns false, on all
  /// ranks alike, if there are none, or if the search must stop for another reason.
  bool refine(const std::function<double(const BoundedPrism&)>& priority, const Stopping& stopping);

  /// Collective. The sum of the bounds of all parts.
  [[nodiscard]] Interval sum() const;

  /// Collective. The result of a search that ended with these overall bounds.
  [[nodiscard]] Enclosure result(const Interval& bounds, const Stopping& stopping) const;

private:
  [[nodiscard]] bool can_halve_space(const Prism& prism) const;
  [[nodiscard]] std::vector<BoundedPrism> halves_of(const BoundedPrism& part) const;
  std::vector<BoundedPrism> bounded_children(std::span<const BoundedPrism> parents);
  void add_bounds(std::vector<BoundedPrism>& parts);

  const mesh::CoarseMesh& coarse_mesh_;
  GeometryEncloser encloser_;
  const Enclosing& function_;
  LocalBound local_bound_;
  std::vector<BoundedPrism> parts_;
  /// The prisms that this rank has bounded so far.
  double n_bounded_ = 0;
};

} // namespace pinncheck::enclosure
