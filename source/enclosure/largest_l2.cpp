// Method. On each prism, integrating the model of |v|^2 over space leaves a polynomial in the prism's time
// s in [-1, 1], with intervals as coefficients: its profile. At each instant, the squared norm lies in the
// sum of the profiles of the prisms that hold the instant.
//
// The subspans of a step form a binary tree. Going down it, the sum so far is restricted to each half, and
// the profiles of the prisms with just that subspan are added. Where no shorter subspan is left, the sum
// is that of the whole domain. Its range is then an upper bound, and its value at any instant a lower bound.

#include "enclosure/largest_l2.h"

#include "enclosure/partition.h"
#include "support/containers.h"
#include "support/parallel.h"
#include "support/progress.h"

#include <fmt/format.h>

namespace pinncheck::enclosure {
namespace {

/// Steers only. The range of a polynomial is overestimated less on the parts of its interval.
constexpr int further_halvings = 3;

/// The coefficients of 1, s, s^2 and so on.
using Profile = std::array<Interval, integral_order + 1>;

/// The mean of t^k over [-1, 1] is 1 / (k + 1) for even k, and else zero. The time is the last variable.
void bound_profile(const EnclosedGeometry& geometry, const Cases& cases, BoundedPrism& part) {
  TaylorModel integrand;
  for (const TaylorModel& row : hull_of(cases))
    integrand = integrand + row * row;
  integrand = integrand * geometry.measure_in_space();
  const int time = geometry.variables - 1;
  part.profile.assign(integral_order + 1, 0.0);
  part.profile[0] = integrand.coefficients[0] + Interval(-integrand.remainder, integrand.remainder);
  for (int i = 1; i < integrand.size(); ++i) {
    const Monomials::Exponents& powers = integrand.monomials->exponents[i];
    Interval term = integrand.coefficients[i];
    for (int axis = 0; axis < time; ++axis)
      term = powers[axis] % 2 == 0 ? term / Interval(powers[axis] + 1) : 0.0;
    part.profile[powers[time]] = part.profile[powers[time]] + term;
  }
  part.bounds = part.profile[0];
}

/// The polynomial p((s + side) / 2), for a side of -1 or 1, by Horner's scheme.
Profile on_half(const Profile& profile, double side) {
  Profile result = {};
  for (int k = integral_order; k >= 0; --k) {
    for (int m = integral_order; m > 0; --m)
      result[m] = 0.5 * (side * result[m] + result[m - 1]);
    result[0] = 0.5 * side * result[0] + profile[k];
  }
  return result;
}

/// Holds the largest value of a polynomial on [-1, 1].
Interval largest_value(const Profile& profile, int halvings) {
  if (halvings > 0)
    return max(largest_value(on_half(profile, -1), halvings - 1),
               largest_value(on_half(profile, 1), halvings - 1));
  Interval at_start;
  Interval at_end;
  Interval range = profile[0];
  for (int k = 0; k <= integral_order; ++k) {
    at_start = at_start + (k % 2 == 0 ? profile[k] : -profile[k]);
    at_end = at_end + profile[k];
    if (k > 0)
      range = range + profile[k] * Interval(k % 2 == 0 ? 0 : -1, 1);
  }
  return range.is_finite() ? Interval(std::max(at_start.lower, at_end.lower), range.upper)
                           : Interval::whole();
}

/// A subspan, as a key.
struct Node {
  int step = 0;
  double lower = 0;
  double size = 1;

  auto operator<=>(const Node&) const = default; // NOLINT(modernize-use-nullptr)
  [[nodiscard]] Node half(int which) const { return {step, lower + which * size / 2, size / 2}; }
  [[nodiscard]] Node parent() const { return {step, lower - std::fmod(lower, 2 * size), 2 * size}; }
};

Node node_of(const BoundedPrism& part) {
  const Subspan& during = part.prism.during.value();
  return {during.step, during.lower, during.size};
}

struct NodeData {
  /// The sum of the profiles with just this subspan.
  Profile profile = {};
  /// Holds the largest squared norm during it.
  Interval largest = {};
};

using Tree = std::map<Node, NodeData>;

/// Collective. The nodes of all ranks' parts with their profiles, and all ancestors of those.
Tree tree_of(const std::vector<BoundedPrism>& parts) {
  std::map<Node, Profile> local;
  for (const BoundedPrism& part : parts) {
    Profile& sum = local[node_of(part)];
    std::ranges::transform(sum, part.profile, sum.begin(), std::plus());
  }
  struct Entry {
    Node node;
    Profile profile;
  };
  std::vector<Entry> entries;
  for (const auto& [node, profile] : local)
    entries.push_back({node, profile});
  Tree tree;
  for (const auto& [node, profile] : parallel::gather(entries)) {
    Profile& sum = tree[node].profile;
    std::ranges::transform(sum, profile, sum.begin(), std::plus());
    for (Node above = node; above.size < 1; above = above.parent())
      tree.try_emplace(above.parent());
  }
  return tree;
}

/// Sets and returns `largest`, given the sum of the profiles of the node's ancestors. Halving in time makes
/// both halves, so a node has two children or none.
Interval fill_in(Tree& tree, const Node& node, Profile sum) {
  NodeData& data = tree.at(node);
  std::ranges::transform(sum, data.profile, sum.begin(), std::plus());
  if (tree.contains(node.half(0)))
    data.largest =
        max(fill_in(tree, node.half(0), on_half(sum, -1)), fill_in(tree, node.half(1), on_half(sum, 1)));
  else
    data.largest = largest_value(sum, further_halvings);
  return data.largest;
}

} // namespace

Enclosure enclose_largest_l2(const mesh::CoarseMesh& coarse_mesh, const Prisms& prisms,
                             const Enclosing& function, const Stopping& stopping) {
  Partition partition(coarse_mesh, prisms, function, bound_profile, integral_order);
  Tree tree;
  Interval norm;
  const auto priority = [&](const BoundedPrism& part) {
    const double upper = norm_from_square(tree.at(node_of(part)).largest).upper;
    return stopping.is_met(norm.lower, upper) ? 0 : part.bounds.upper - part.bounds.lower;
  };
  do {
    tree = tree_of(partition.parts());
    norm.upper = 0;
    for (const auto& [node, data] : tree)
      if (node.size == 1) {
        const Interval in_step = norm_from_square(fill_in(tree, node, {}));
        norm = {std::max(norm.lower, in_step.lower), std::max(norm.upper, in_step.upper)};
      }
    show_progress(fmt::format("The largest L2 norm lies between {:.4g} and {:.4g}", norm.lower, norm.upper));
  } while (partition.refine(priority, stopping));
  return partition.result(norm, stopping);
}

} // namespace pinncheck::enclosure
