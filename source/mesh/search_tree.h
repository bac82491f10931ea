#pragma once

// An R-tree over bounding boxes, to find the cells or nodes near a point in logarithmic time.

#include "mesh/bounding_box.h"

#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>
#include <boost/iterator/function_output_iterator.hpp>

namespace pinncheck::mesh {

/// Several threads may search one tree at once.
class SearchTree {
public:
  explicit SearchTree(const std::vector<BoundingBox>& bounds) {
    std::vector<Entry> entries;
    for (const BoundingBox& item : bounds)
      entries.emplace_back(to_boost(item), static_cast<int>(entries.size()));
    tree_ = Tree(entries);
  }

  /// The positions, in the constructor's list, of the boxes that meet `query`, in no particular order.
  [[nodiscard]] std::vector<int> intersecting(const BoundingBox& query) const {
    std::vector<int> found;
    const auto keep = [&](const Entry& entry) { found.push_back(entry.second); };
    tree_.query(boost::geometry::index::intersects(to_boost(query)),
                boost::make_function_output_iterator(keep));
    return found;
  }

private:
  using BoostBox =
      boost::geometry::model::box<boost::geometry::model::point<double, 3, boost::geometry::cs::cartesian>>;
  using Entry = std::pair<BoostBox, int>;
  /// A matter of speed only.
  static constexpr int max_children = 16;
  using Tree = boost::geometry::index::rtree<Entry, boost::geometry::index::quadratic<max_children>>;

  static BoostBox to_boost(const BoundingBox& b) {
    return {{b.lower[0], b.lower[1], b.lower[2]}, {b.upper[0], b.upper[1], b.upper[2]}};
  }

  Tree tree_;
};

} // namespace pinncheck::mesh
