#pragma once

#include "enclosure/enclosed_geometry.h"
#include "expression/expr.h"

/// Bounds on quotients whose denominator vanishes, such as the distance function a b / (a + b) in a corner of
/// the domain, or the gradient of the R-function a + b - sqrt(a^2 + b^2). Their Taylor models are the whole
/// line on every subcell that holds the corner.
///
/// The idea: write each node of a formula as a bounded factor times powers of *atoms*, which are the sizes of
/// nodes that may vanish. A sum of two terms of one sign is at least either of them, so it cancels their
/// powers where it stands in a denominator: a b / (a + b) <= a b / a = b.
///
/// The bounds hold wherever the formula is defined.
namespace pinncheck::enclosure {

/// Follows the nodes of one formula on one subcell or subface.
class VanishingOrders {
public:
  VanishingOrders(const mesh::CoarseMesh& coarse_mesh, const mesh::Subcell& subcell);

  /// Takes the next node, after all its arguments, with the range of its model. Returns a range of its
  /// values, which is finite if that one is, or if a bound is found.
  Interval add(const Expr& node, const Interval& range);

private:
  /// |node| lies in `factor` times the product of the atoms to these powers.
  struct Order {
    Interval factor = 1.0;
    /// 1 if the node is never negative, -1 if it is never positive, and else 0.
    int sign = 0;
    std::map<int, double> powers = {};
  };
  struct Atom {
    /// Infinite if no bound is known.
    double largest = HUGE_VAL;
    /// Empty, or the two terms whose sum it is the size of.
    std::vector<Order> terms = {};
  };
  /// What is concave or convex in the position takes its least or its largest value at a corner of a straight
  /// cell.
  struct Convexity {
    bool is_concave = false;
    bool is_convex = false;
    /// At the corners of the input cell.
    std::vector<Interval> values = {};
  };
  struct Known {
    Order order;
    Interval range;
    Convexity convexity;
    /// Whether it holds a function of what may be unbounded, such as atan(1 / x). That may jump, and gets no
    /// bound.
    bool may_jump = false;
  };

  /// Whether it is affine, and lies from 0 to pi on the whole cell.
  static bool is_within_first_arch(const Convexity& argument);
  static Order product(Order a, const Order& b);
  static Order raised(Order base, double exponent);
  [[nodiscard]] Convexity convexity_of(const Expr& node) const;
  std::optional<Order> from_arguments(const Expr& node, const Interval& range);
  Order sum_of(const Order& a, const Order& b, const Interval& range);
  Order new_atom(Atom atom, int sign);
  /// An upper bound on the size, or infinity.
  double bound(const Order& order);
  double search(Order order);

  /// Empty if the cell is curved.
  std::vector<Point> cell_nodes_;
  std::unordered_map<Expr::Id, Known> known_;
  std::vector<Atom> atoms_;
  /// How many more steps the present search may take.
  int budget_ = 0;
};

/// Whether a subcell is small, and touches the boundary. Distance functions have their corners there.
bool is_small_and_at_boundary(const mesh::CoarseMesh& coarse_mesh, const mesh::Subcell& subcell);

} // namespace pinncheck::enclosure
