"""Writes a mesh of the unit square or cube, as fine as that of a finite element run.

Usage: fine_mesh.py FILE DIMENSION DIVISIONS_OF_A_SIDE
"""

import sys
from pathlib import Path

import dolfinx
import meshio
import numpy as np
from mpi4py import MPI

# Inner vertices move by up to this fraction of an edge, so that the mesh is no grid and no cell is inverted.
JITTER = 0.1


def write_simplices(path: Path, dim: int, divisions: int) -> None:
    create = dolfinx.mesh.create_unit_square if dim == 2 else dolfinx.mesh.create_unit_cube
    geometry = create(MPI.COMM_SELF, *[divisions] * dim).geometry
    vertices = geometry.x.copy()
    is_inner = (np.abs(vertices[:, :dim] - 0.5) < 0.5 - 0.5 / divisions).all(axis=1)
    vertices[is_inner, :dim] += np.random.default_rng(1).uniform(-JITTER, JITTER, (is_inner.sum(), dim)) / divisions
    tags = [np.ones(len(geometry.dofmaps[0]), dtype=int)]
    meshio.Mesh(
        vertices,
        [("triangle" if dim == 2 else "tetra", geometry.dofmaps[0])],
        cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags},
    ).write(path, "gmsh22", binary=False)


if __name__ == "__main__":
    write_simplices(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
