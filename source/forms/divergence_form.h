#pragma once

// The equations in divergence form, and the kind of finite element that each component needs.

#include "problem/problem.h"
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
  edge
};

/// Consecutive components that share one finite element: a single one, or a whole vector in H(curl).
struct Block {
  int first = 0;
  int size = 1;
  Role role = Role::primal;

  /// One past its last component.
  [[nodiscard]] int end() const { return first + size; }
};

/// The equations as -div(flux[c]) + source[c] = 0, one for each component c. Each is signed so that its flux
/// increases with the gradient of its component, as in -div(grad u).
///
/// With time they keep their signs, and hold the rate components of problem/time.h. An equation then need
/// have no flux. One that has a flux stands at the component whose gradient is in it, which in Schrödinger's
/// equation is not the one whose rate it gives.
struct DivergenceForm {
  /// By component and axis. Fluxes and sources hold first derivatives of the fields at most.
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

  [[nodiscard]] int components() const { return static_cast<int>(source.size()); }
  /// The form must not be empty.
  [[nodiscard]] int dim() const { return static_cast<int>(flux.at(0).size()); }
  /// dot(flux[component], n)
  [[nodiscard]] Expr normal_flux(int component) const;
  /// The entries of `flux` in one list, the axis running fastest.
  [[nodiscard]] Exprs all_fluxes() const;
  [[nodiscard]] bool has(Role role) const;
  /// Whether its equation has a part of second order in space.
  [[nodiscard]] bool has_flux(int component) const;
  [[nodiscard]] bool is_multiplier(int component) const { return roles[component] == Role::multiplier; }
};

/// The second-order part of an equation vanishes or changes sign.
class NotElliptic : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// Throws NotElliptic, or another ComputationError if the equations are no system of second order with a
/// divergence form. Throws an InputError if the file demands Nédélec elements for a field that cannot have
/// them.
DivergenceForm make_divergence_form(const problem::Problem& problem);

} // namespace pinncheck::forms
