#pragma once

#include "problem/problem.h"
#include "support/errors.h"

namespace pinncheck::forms {

/// What the equations make of a component, and so which element it gets.
enum class Role {
  /// It has a flux of its own. Lagrange elements.
  primal,
  /// No equation holds its second derivative, as with a pressure. Lagrange elements of one degree less.
  multiplier,
  /// It belongs to a vector that is differentiated through its curl alone. Nédélec elements.
  edge
};

/// The components that share one finite element: one, or a whole edge vector.
struct Block {
  int first = 0;
  int size = 1;
  Role role = Role::primal;
};

/// The equations as -div(flux[c]) + source[c] = 0 for each component c, signed so that the flux runs along
/// the gradient.
struct DivergenceForm {
  std::vector<Exprs> flux;
  Exprs source;
  /// That left side, worked out.
  Exprs strong;
  std::vector<Role> roles;
  std::vector<Block> blocks;
  /// The components of curl-curl vectors, whatever element they were given; each vector's in a run.
  std::vector<int> curl_components;
  std::vector<std::string> warnings;
  /// What stood outside a second derivative. The flux is right only if these do not jump, which was sampled.
  Exprs outer_factors = {};

  [[nodiscard]] int components() const { return static_cast<int>(source.size()); }
  /// The flux of a component through the boundary.
  [[nodiscard]] Expr normal_flux(int component) const;
  [[nodiscard]] Exprs all_fluxes() const;
  [[nodiscard]] bool has(Role role) const;
};

/// An equation whose second-order part vanishes or changes sign.
class NotElliptic : public ComputationError {
public:
  using ComputationError::ComputationError;
};

/// Throws a ComputationError if the equations are not an elliptic system of second order.
/// `elements` may demand "lagrange" or "nedelec" for a field.
DivergenceForm make_divergence_form(const std::vector<problem::Equation>& equations,
                                    const std::vector<Field>& fields, const mesh::CoarseMesh& coarse_mesh,
                                    const std::vector<problem::NamedText>& elements);

} // namespace pinncheck::forms
