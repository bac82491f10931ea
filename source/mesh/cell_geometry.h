#pragma once

// Geometric queries on single cells of a mesh file, of first or second order. They serve the conformity
// check, which runs before there is a coarse mesh, and so they accept degenerate cells.

#include "mesh/mesh.h"

#include <optional>

namespace pinncheck::mesh {

/// The points x with dot(normal, x - point) = 0. The normal has length 1.
struct Plane {
  Point point;
  Point normal;
};

/// The tangent plane at the centroid of each face, in the order of `faces_of`, with the outward normal.
std::vector<Plane> face_planes(const Mesh& mesh, int cell);

/// The cell's smallest height over a face, from the Jacobian at its centroid. Zero or NaN if the cell is
/// flat.
double thickness(const Mesh& mesh, int cell);

/// A bound on how far the cell lies from the one with the same corners and straight edges.
double node_offset_bound(const Cell& cell);

/// The outward unit normal at a point of a face. The point is given in the reference cell.
Point outward_normal(const Mesh& mesh, int cell, Corners face, const Point& reference);

/// Whether `x` lies in the closed cell, by its true mapping, to 1e-6 of the cell's size.
bool cell_contains(const Mesh& mesh, int cell, const Point& x);

/// Clips the segment a + t (b - a), with t in [0, 1], to the convex set behind all the planes. Gives the t in
/// the middle of what is left; nothing if the segment misses the set.
std::optional<double> clipped_midpoint(const std::vector<Plane>& planes, const Point& a, const Point& b);

} // namespace pinncheck::mesh
