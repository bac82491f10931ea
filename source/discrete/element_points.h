#pragma once

// Points of an element in space, in the form in which expressions and integrands take them.

#include "discrete/element_mesh.h"
#include "mesh/mapped_points.h"

namespace pinncheck::discrete {

/// That of the polynomials which give an element's mapping: exactly, or as closely as the coarse mesh has it.
int geometry_degree(const ElementMesh& mesh, const Element& element);

/// `geometry` holds the `shape_functions` of that degree at the points of `rule`, to order 2. The result lies
/// on no subcell, so its `on` and `grid` mean nothing, and its derivatives are by the element's reference
/// coordinates.
mesh::MappedPoints points_in_element(const ElementMesh& mesh, const Element& element,
                                     const WeightedPoints& rule, const Jets& geometry);

/// A quadrature on a face, with its points in the element's reference coordinates.
WeightedPoints quadrature_on_face(const ElementMesh& mesh, const ElementFace& face, int n_points);

/// The unit normal of a face in its element's reference cell, pointing outward.
Point reference_normal(const Shape& shape, const ElementFace& face);

/// As `points_in_element`. `input_face` is given for a face on the boundary.
mesh::MappedPoints points_on_face(const ElementMesh& mesh, const ElementFace& face,
                                  const WeightedPoints& rule, std::optional<int> input_face = {});

} // namespace pinncheck::discrete
