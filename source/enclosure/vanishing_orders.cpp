#include "enclosure/vanishing_orders.h"

#include "support/containers.h"

namespace pinncheck::enclosure {
namespace {

/// These steer only: the steps of one search, the step in the q of `search`, and the largest
/// subcell that is tried.
constexpr int max_search_steps = 500;
constexpr double share_of_power = 0.25;
constexpr double max_subcell_size = 0x1p-6;

/// Whether a power has so few bits that sums and products with other such powers are exact.
bool is_short(double power) {
  constexpr double grain = 0x1p-12;
  constexpr double max_power = 64;
  return std::abs(power) <= max_power && std::fmod(power, grain) == 0;
}

int sign_of(const Interval& range) {
  if (range.lower >= 0)
    return 1;
  return range.upper <= 0 ? -1 : 0;
}

/// A product of two numbers that needs no rounding stays one number. A zero on the boundary would otherwise
/// get both signs.
Interval tight_product(const Interval& a, const Interval& b) {
  const double rounded = a.lower * b.lower;
  const bool is_normal =
      a.lower == 0 || b.lower == 0 || (std::abs(rounded) > 1e-200 && std::isfinite(rounded));
  const bool is_exact =
      a.lower == a.upper && b.lower == b.upper && is_normal && std::fma(a.lower, b.lower, -rounded) == 0;
  return is_exact ? rounded : a * b;
}

Interval tight_quotient(const Interval& a, double b) {
  const double rounded = a.lower / b;
  const Interval back = tight_product(rounded, b);
  return back.lower == a.upper && back.upper == a.lower ? rounded : a / b;
}

} // namespace

VanishingOrders::VanishingOrders(const mesh::CoarseMesh& coarse_mesh, const mesh::Subcell& subcell) {
  if (!coarse_mesh.cells[subcell.coarse_cell].is_curved())
    cell_nodes_ = mesh::positions_of(coarse_mesh.input, coarse_mesh.input_cell_of(subcell.coarse_cell).nodes);
}

VanishingOrders::Order VanishingOrders::product(Order a, const Order& b) {
  a.factor = a.factor * b.factor;
  a.sign *= b.sign;
  for (const auto& [atom, power] : b.powers) {
    a.powers[atom] += power;
    if (a.powers[atom] == 0)
      a.powers.erase(atom);
  }
  return a;
}

/// The sign is left as it is.
VanishingOrders::Order VanishingOrders::raised(Order base, double exponent) {
  if (exponent == 0)
    return {.sign = base.sign};
  base.factor = pow(max(base.factor, 0.0), Interval(exponent));
  for (auto& [atom, power] : base.powers) {
    if (!is_short(power) || !is_short(exponent))
      base.factor = Interval::whole();
    power *= exponent;
  }
  return base;
}

VanishingOrders::Convexity VanishingOrders::convexity_of(const Expr& node) const {
  Convexity result;
  const auto fill = [&](bool is_concave, bool is_convex, const std::function<Interval(int)>& value_at) {
    result = {is_concave, is_convex};
    for (int k = 0; k < count(cell_nodes_) && (is_concave || is_convex); ++k)
      result.values.push_back(value_at(k));
  };
  if (node.is_constant())
    fill(true, true, [&](int) { return node.value(); });
  if (node.op() == Op::symbol && is_position(node.symbol()))
    fill(true, true, [&](int k) { return cell_nodes_[k][node.symbol().index]; });
  if (node.arguments().empty())
    return result;
  const Expr& left = node.arguments().front();
  const Expr& right = node.arguments().back();
  const Convexity& a = known_.at(left.id()).convexity;
  const Convexity& b = known_.at(right.id()).convexity;
  const auto scale = [&](const Convexity& by, double factor, const std::function<Interval(int)>& value_at) {
    fill(factor > 0 ? by.is_concave : by.is_convex, factor > 0 ? by.is_convex : by.is_concave, value_at);
  };
  const bool is_square =
      (node.op() == Op::multiply && left == right) || (node.op() == Op::power && right.is(2));
  if (node.op() == Op::add)
    fill(a.is_concave && b.is_concave, a.is_convex && b.is_convex,
         [&](int k) { return a.values[k] + b.values[k]; });
  else if (node.op() == Op::subtract)
    fill(a.is_concave && b.is_convex, a.is_convex && b.is_concave,
         [&](int k) { return a.values[k] - b.values[k]; });
  else if (node.op() == Op::negate)
    scale(a, -1, [&](int k) { return -a.values[k]; });
  else if (is_square)
    fill(false, a.is_concave && a.is_convex, [&](int k) { return tight_product(a.values[k], a.values[k]); });
  else if (node.op() == Op::multiply && (left.is_constant() || right.is_constant()))
    scale(left.is_constant() ? b : a, (left.is_constant() ? left : right).value(),
          [&](int k) { return tight_product(a.values[k], b.values[k]); });
  else if (node.op() == Op::divide && right.is_constant())
    scale(a, right.value(), [&](int k) { return tight_quotient(a.values[k], right.value()); });
  return result;
}

VanishingOrders::Order VanishingOrders::new_atom(Atom atom, int sign) {
  atoms_.push_back(std::move(atom));
  return {.sign = sign, .powers = {{count(atoms_) - 1, 1}}};
}

// If one term is at most a multiple of the other, the sum has the powers of the other, unless the two may
// cancel.
VanishingOrders::Order VanishingOrders::sum_of(const Order& a, const Order& b, const Interval& range) {
  const bool do_signs_agree = a.sign * b.sign == 1;
  for (auto [large, small] : {std::pair(a, b), std::pair(b, a)}) {
    const double ratio = bound(product(small, raised({.powers = large.powers}, -1)));
    large.factor = large.factor + Interval(do_signs_agree ? 0 : -ratio, ratio);
    if (large.factor.lower > 0)
      return large;
  }
  return new_atom({range.magnitude(), {a, b}}, do_signs_agree ? a.sign : 0);
}

std::optional<VanishingOrders::Order> VanishingOrders::from_arguments(const Expr& node,
                                                                      const Interval& range) {
  const Exprs& arguments = node.arguments();
  if (arguments.empty())
    return std::nullopt;
  const Known& first = known_.at(arguments.front().id());
  Order a = first.order;
  Order b = known_.at(arguments.back().id()).order;
  const auto with_sign = [](Order order, int sign) {
    order.sign = sign;
    return order;
  };
  const Op op = node.op();
  if (op == Op::add || op == Op::subtract)
    return sum_of(a, with_sign(b, op == Op::add ? b.sign : -b.sign), range);
  if (op == Op::multiply)
    return with_sign(product(a, b), arguments[0] == arguments[1] ? 1 : a.sign * b.sign);
  if (op == Op::divide)
    return product(a, raised(b, -1));
  if (op == Op::negate || op == Op::abs)
    return with_sign(a, op == Op::abs ? 1 : -a.sign);
  if (op == Op::sqrt)
    return with_sign(raised(a, 0.5), 1);
  if (op == Op::power && arguments[1].is_constant())
    return with_sign(raised(a, arguments[1].value()),
                     std::abs(std::fmod(arguments[1].value(), 2)) == 1 ? a.sign : 1);
  if (op == Op::select && (!first.range.contains(0) || first.range.magnitude() == 0))
    return known_.at(arguments[first.range.contains(0) ? 2 : 1].id()).order;
  // On [-1, 1], each of these is its argument times a number from 0.76 to 1.18.
  if (contains(std::array{Op::sin, Op::tanh, Op::atan, Op::sinh, Op::erf}, op) &&
      first.range.magnitude() <= 1)
    return product(a, {.factor = Interval(0.75, 1.2), .sign = 1});
  return std::nullopt;
}

bool VanishingOrders::is_within_first_arch(const Convexity& argument) {
  const auto is_within = [](const Interval& value) {
    return value.lower >= 0 && value.upper <= pi_interval().lower;
  };
  return argument.is_concave && argument.is_convex && !argument.values.empty() &&
         std::ranges::all_of(argument.values, is_within);
}

Interval VanishingOrders::add(const Expr& node, const Interval& range) {
  Known known{.order = {.factor = abs(range), .sign = sign_of(range)},
              .range = range,
              .convexity = convexity_of(node)};
  for (const Expr& argument : node.arguments())
    known.may_jump = known.may_jump || known_.at(argument.id()).may_jump;
  if (!range.is_finite() || (range.contains(0) && range.magnitude() > 0)) {
    const std::optional<Order> order = from_arguments(node, range);
    known.may_jump = known.may_jump || (!range.is_finite() && !order);
    known.order =
        order && order->factor.is_finite() ? *order : new_atom({range.magnitude()}, order ? order->sign : 0);
  }
  const Convexity& convexity = known.convexity;
  const auto has_sign = [&](int sign) {
    return !convexity.values.empty() && std::ranges::all_of(convexity.values, [&](const Interval& value) {
      return (sign > 0 ? value : -value).lower >= 0;
    });
  };
  if (known.order.sign == 0)
    known.order.sign = sign_of(range);
  if (known.order.sign == 0 && convexity.is_concave && has_sign(1))
    known.order.sign = 1;
  if (known.order.sign == 0 && convexity.is_convex && has_sign(-1))
    known.order.sign = -1;
  if (known.order.sign == 0 && node.op() == Op::sin &&
      is_within_first_arch(known_.at(node.arguments()[0].id()).convexity))
    known.order.sign = 1;
  if (!range.is_finite() && !known.may_jump)
    if (const double size = bound(known.order); std::isfinite(size))
      known.range = {known.order.sign > 0 ? 0 : -size, known.order.sign < 0 ? 0 : size};
  return known_.emplace(node.id(), known).first->second.range;
}

double VanishingOrders::bound(const Order& order) {
  budget_ = max_search_steps;
  return search(order);
}

// Takes out the latest atom, whose terms hold earlier ones only. If it is s = |a + b|, then
//   s^p <= (largest s)^p,      s^p <= (2 max(|a|, |b|))^p,      for p > 0;
//   s^-p <= |a|^-q |b|^(q-p),      for 0 <= q <= p, if a and b have one sign.
double VanishingOrders::search(Order order) {
  if (order.powers.empty() || !order.factor.is_finite() || --budget_ < 0)
    return order.powers.empty() ? order.factor.magnitude() : HUGE_VAL;
  const auto [index, power] = *order.powers.rbegin();
  order.powers.erase(index);
  const Atom& atom = atoms_[index];
  if (!is_short(power))
    return HUGE_VAL;
  if (power > 0) {
    const double by_largest = search(product(order, raised({.factor = atom.largest}, power)));
    if (std::isfinite(by_largest) || atom.terms.empty())
      return by_largest;
    order = product(order, raised({.factor = 2.0}, power));
    const double by_first = search(product(order, raised(atom.terms[0], power)));
    return std::isfinite(by_first) ? std::max(by_first, search(product(order, raised(atom.terms[1], power))))
                                   : HUGE_VAL;
  }
  if (atom.terms.empty() || atom.terms[0].sign * atom.terms[1].sign != 1)
    return HUGE_VAL;
  for (int k = 0; (k - 1) * share_of_power < -power; ++k) {
    const double share = std::min(k * share_of_power, -power);
    const double found =
        search(product(product(order, raised(atom.terms[0], -share)), raised(atom.terms[1], power + share)));
    if (std::isfinite(found))
      return found;
  }
  return HUGE_VAL;
}

bool is_small_and_at_boundary(const mesh::CoarseMesh& coarse_mesh, const mesh::Subcell& subcell) {
  if (subcell.size > max_subcell_size)
    return false;
  const Grid vertices = mesh::grid_on(subcell, coarse_mesh.dim(), {0, 1});
  for (int vertex = 0; vertex < 1 << coarse_mesh.dim(); ++vertex)
    for (const mesh::PointInCell& copy :
         mesh::copies_of(coarse_mesh, {subcell, mesh::grid_point(vertices, vertex)}))
      if (!mesh::boundary_faces(coarse_mesh, copy.cell).empty())
        return true;
  return false;
}

} // namespace pinncheck::enclosure
