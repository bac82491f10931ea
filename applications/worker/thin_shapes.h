#pragma once

/// Structured meshes for thin shapes, on which Gmsh's unstructured ones are poor. These functions set
/// constraints on the entities of the current model, before it is meshed. Lengths are in the kernel's
/// coordinates.
namespace pinncheck::worker {

/// For a model that is one box: a grid of quadrilaterals or hexahedra with edges no longer than `cell_size`.
/// Flat simplices have angles near 180 degrees, at which elements converge badly. Flat rectangles have none.
void use_structured_grid(double cell_size);

/// In 2D: gives the two arcs of each thin ring equally many edges, so that their nodes face each other.
/// `edges_per_turn` is the number of edges on other circles.
void align_thin_rings(double cell_size, double edges_per_turn);

/// In 2D, Gmsh spreads the sizes of the boundary's edges over the whole domain. For a polygon of n short
/// sides that makes n^2 cells. If there are many, this lets the cells grow with the distance from them.
void grade_away_from_short_sides(double cell_size);

} // namespace pinncheck::worker
