#pragma once

// The equations in divergence form, and the kind of finite element that each component needs.

#include "forms/system.h"
#include "problem/problem.h"
#include <algorithm>
#include <pinncheck/errors.h>

namespace pinncheck::forms {

/// What the equations make of a component, and so which element it gets.
enum class Role {
  /// It lies in H1, and gets Lagrange elements.
  primal,
  /// No equation holds its second derivative, as with a pressure. It gets Lagrange elements of one degree
  /// less, which with the primal ones make a Taylor-Hood pair.
  multiplier,
  /// It belongs to a vector in H(curl), and gets Nédélec elements.
  edge,
  /// An equation gives it in terms of the others, as q = -grad(u) does. It gets no element, and is worked out
  /// from their solution.
  eliminated
};

/// Consecutive components that share one finite element: a single one, or a whole vector in H(curl).
struct Block {
  int first = 0;
  int size = 1;
  Role role = Role::primal;
  /// That of its equation, in space.
  int order = 2;

  /// One past its last component.
  [[nodiscard]] int end() const { return first + size; }
};

/// A face on which the equations degenerate, as on the axis of cylindrical coordinates: see axes.h.
struct Axis {
  /// The face lies where this coordinate has this value.
  int coordinate = 0;
  double position = 0;
  /// The components that a term such as v / r^2 holds at zero there.
  std::vector<int> held = {};
};

/// The equations as div(div(moment[c])) - div(flux[c]) + source[c] = 0, one for each component c. Each is
/// signed so that its flux increases with the gradient of its component, as in -div(grad u), or its moment
/// with the Hessian.
///
/// With time they keep their signs, and hold the rate components of problem/time.h. An equation then need
/// have no flux. One that has a flux stands at the component whose gradient is in it, which in Schrödinger's
/// equation is not the one whose rate it gives.
struct DivergenceForm {
  /// By component and axis. Fluxes and sources hold first derivatives of the fields at most, or second ones
  /// if the equation is of order three or four.
  std::vector<Exprs> flux;
  Exprs source;
  /// The left side of each equation, with its divergence expanded.
  Exprs strong;
  /// One for each component.
  std::vector<Role> roles;
  /// They cover the components, in order.
  std::vector<Block> blocks;
  /// The components of the vectors that are differentiated through their curl alone, `dim` for each. They
  /// have the role `edge` unless the user asked for Lagrange elements.
  std::vector<int> curl_components;
  std::vector<std::string> warnings;
  /// The factors that the product rule has moved into the fluxes. That is right only if they are
  /// continuous. This was checked by sampling, so a proof must check it again.
  Exprs outer_factors = {};
  /// What equations were divided by. Sampling has seen no zero of these, so a proof must check that again.
  Exprs divisors = {};
  /// Whether an expression in the fields that may jump was differentiated piece by piece. If it does jump,
  /// the equations as written hold a Dirac measure that this form lacks.
  bool is_piecewise = false;
  /// By component: for an equation of order four a symmetric matrix, row by row, and else empty.
  std::vector<Exprs> moment = {};
  /// By component: the terms of its equation that are point loads, as in `problem::Equation`.
  Exprs point_loads = {};
  /// By component: the order in space of its equation, and how many of its derivatives are square-integrable
  /// in any weak solution.
  std::vector<int> orders = {};
  std::vector<int> weak_derivatives = {};
  /// These two are as in System.
  std::map<int, Expr> eliminated = {};
  std::vector<int> former_curl_components = {};
  /// Whether an equation stands at another component than the one that it was typed for.
  bool has_moved_equations = false;
  std::vector<Axis> axes = {};
  /// The equations are integrated with this weight, as with r in cylindrical coordinates.
  Expr weight = 1.0;

  [[nodiscard]] int components() const { return static_cast<int>(source.size()); }
  /// The form must not be empty.
  [[nodiscard]] int dim() const { return static_cast<int>(flux.at(0).size()); }
  /// dot(flux[component], n)
  [[nodiscard]] Expr normal_flux(int component) const;
  /// dot(div(moment[component]) - flux[component], n), the shear force on a cut through a plate.
  [[nodiscard]] Expr shear_force(int component) const;
  /// dot(n, moment[component] n)
  [[nodiscard]] Expr bending_moment(int component) const;
  /// The entries of `flux` in one list, the axis running fastest.
  [[nodiscard]] Exprs all_fluxes() const;
  /// Those, and then the entries of `moment`. A coefficient in these makes the solution rough where it jumps.
  [[nodiscard]] Exprs fluxes_and_moments() const;
  [[nodiscard]] bool has(Role role) const;
  [[nodiscard]] int highest_order() const { return orders.empty() ? 0 : std::ranges::max(orders); }
  [[nodiscard]] int solved_components() const { return components() - static_cast<int>(eliminated.size()); }
  /// Whether its equation has a part of second or higher order in space.
  [[nodiscard]] bool has_flux(int component) const;
  [[nodiscard]] bool is_multiplier(int component) const { return roles[component] == Role::multiplier; }
};

/// The second-order part of an equation vanishes or changes sign.
class NotElliptic : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// Throws NotElliptic, or another ComputationError if the equations are no system with such a
/// form. Throws an InputError if the file demands Nédélec elements for a field that cannot have
/// them.
DivergenceForm make_divergence_form(const problem::Problem& problem, const System& system);

} // namespace pinncheck::forms
