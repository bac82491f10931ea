#pragma once

// Where a singularly perturbed problem has layers, as its coefficients tell before anything is solved.

#include "forms/formulation.h"

namespace pinncheck::forms {

/// The same problem on the `mesh::with_boundary_layers` that resolves them. Nothing if it has no thin layer,
/// is not in 2D, has time, or is to keep its mesh.
std::optional<Formulation> with_boundary_layers(const Formulation& formulation);

/// For each of some cells of an interval: whether it lies at an end, and is several times as long as a layer
/// of an equation of order four there. Such a layer shifts the whole solution by about its width, and
/// solutions that miss it may agree with each other far better.
std::vector<bool> hides_layer_of_beam(const Formulation& formulation,
                                      const std::vector<mesh::Subcell>& cells);

/// Of such a layer in 2D or 3D, where `with_boundary_layers` cannot resolve it.
std::vector<std::string> hidden_layer_warnings(const Formulation& formulation);

} // namespace pinncheck::forms
