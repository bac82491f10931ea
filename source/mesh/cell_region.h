#pragma once

#include "mesh/mesh.h"

#include <optional>

/// The part of space that a cell fills, for checks that come before the mesh is known to be sound.
namespace pinncheck::mesh {

/// The points x with dot(normal, x - point) = 0. The normal has length 1.
struct Plane {
  Point point;
  Point normal;
};

/// The planes of a cell's faces, in the order of `faces_of`, with outward normals. For a face that is curved
/// or warped, the plane is a mean one.
std::vector<Plane> face_planes(const Mesh& mesh, int cell);

/// The cell's smallest extent across a face. It is zero or NaN if the cell is flat.
double thickness(const Mesh& mesh, int cell);

/// A bound on how far the cell lies from the one with the same corners and straight edges.
double node_offset_bound(const Cell& cell);

/// The outward unit normal at a point of a face, which is given in the reference cell.
Point outward_normal(const Mesh& mesh, int cell, Corners face, const Point& reference);

/// Whether `x` lies in the cell, curved or not.
bool holds(const Mesh& mesh, int cell, const Point& x);

/// A fraction t for which a + t (b - a) lies behind all the planes; nothing if there is none.
std::optional<double> crossing(const std::vector<Plane>& planes, const Point& a, const Point& b);

} // namespace pinncheck::mesh
