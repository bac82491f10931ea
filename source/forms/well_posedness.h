#pragma once

#include "forms/formulation.h"
#include "numerics/interval.h"

// What the coefficients of a problem with time show before anything is solved. These tests sample. What they
// miss shows later, as two computed solutions that drift apart.
namespace pinncheck::forms {

/// The part of second order in space of one equation, or of several that it couples, over the factor of the
/// time derivative. A plane wave of wave number k decays at k^2 times one of its eigenvalues, or oscillates
/// at the root of that.
struct PrincipalPart {
  std::vector<int> components;
  /// They may hold the fields.
  Exprs entries;

  /// The least real part of an eigenvalue and the largest magnitude, at point q of the values of `entries`.
  [[nodiscard]] Interval spectrum_at(const Table& values, int q, int dim) const;
  /// What it means if the first is negative at `place`, as a clause.
  [[nodiscard]] std::string ill_posedness(const problem::Problem& problem, const std::string& place) const;
};

std::vector<PrincipalPart> principal_parts(const Formulation& formulation);

/// Set if short waves grow without bound from some time on, as in the heat equation backwards. Coefficients
/// that depend on the fields are judged at the start only.
std::optional<Horizon> find_ill_posedness(const Formulation& formulation);

/// Whether the equations smooth a component at once, as diffusion does. Waves carry a jump along.
bool is_parabolic(const Formulation& formulation, int component);

/// Throws an InputError if the combination of components that an essential condition fixes turns with the
/// time.
void check_dirichlet_directions(const Formulation& formulation);

} // namespace pinncheck::forms
