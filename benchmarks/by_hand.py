"""What an expert would write in place of `pinncheck verify`: FEniCSx for the solution, NumPy for the network.

Usage: by_hand.py lshape|square|cube MESH NETWORK DEGREE GRADINGS. Prints the errors and the residual as JSON.

It solves once, with the degree and the refinements towards the origin that it is told, and so has no estimate of its
own accuracy: compare.py finds the cheapest that reach 1%, and times those alone. It leaves out H2.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import basix
import basix.ufl
import dolfinx
import dolfinx.fem.petsc
import meshio
import numpy as np
import onnx
import ufl
from mpi4py import MPI

# The layers' outputs for this many points stay in the cache.
POINTS_PER_BATCH = 512


@dataclass
class Problem:
    """-laplacian(u) + reaction u = source, with Dirichlet values. The functions take x, and NumPy or UFL."""

    reaction: float
    source: Callable[[Any, Any], Any]
    values: Callable[[Any, Any], Any]


def square_solution(x: Any, math: Any) -> Any:
    return math.sin(x[0]) * math.cos(2 * x[1])


def cube_solution(x: Any, math: Any) -> Any:
    return math.sin(np.pi * x[0]) * math.cos(2 * x[1]) * math.exp(x[2]) + x[0] * x[1] * x[2]


def cube_source(x: Any, math: Any) -> Any:
    return (np.pi**2 + 7) * cube_solution(x, math) - (np.pi**2 + 3) * x[0] * x[1] * x[2]


PROBLEMS = {
    "lshape": Problem(0, lambda x, _: 1.0, lambda x, _: np.zeros_like(x[0])),
    "square": Problem(0, lambda x, math: 5 * square_solution(x, math), square_solution),
    "cube": Problem(4, cube_source, cube_solution),
}


def read_mesh(path: str) -> Any:
    file = meshio.read(path, "gmsh")
    is_solid = "tetra" in file.cells_dict
    cells = file.get_cells_type("tetra" if is_solid else "triangle")
    dim = cells.shape[1] - 1
    geometry = basix.ufl.element("P", "tetrahedron" if is_solid else "triangle", 1, shape=(dim,))
    return dolfinx.mesh.create_mesh(MPI.COMM_SELF, cells.astype(np.int64), geometry, file.points[:, :dim])


def refined_at_origin(mesh: Any) -> Any:
    mesh.topology.create_entities(1)
    touching = np.linalg.norm(mesh.geometry.x, axis=1) == 0
    ends = dolfinx.mesh.entities_to_geometry(mesh, 1, np.arange(mesh.topology.index_map(1).size_local, dtype=np.int32))
    return dolfinx.mesh.refine(mesh, np.flatnonzero(touching[ends].any(axis=1)).astype(np.int32))[0]


def solve(problem: Problem, mesh: Any, degree: int) -> Any:
    space = dolfinx.fem.functionspace(mesh, ("P", degree))
    trial, test = ufl.TrialFunction(space), ufl.TestFunction(space)
    stiffness = (ufl.dot(ufl.grad(trial), ufl.grad(test)) + problem.reaction * trial * test) * ufl.dx
    load = problem.source(ufl.SpatialCoordinate(mesh), ufl) * test * ufl.dx

    lifting = dolfinx.fem.Function(space)
    lifting.interpolate(lambda x: problem.values(x, np))
    facet_dim = mesh.topology.dim - 1
    boundary = dolfinx.mesh.locate_entities_boundary(mesh, facet_dim, lambda x: np.full(x.shape[1], True))
    dirichlet = dolfinx.fem.dirichletbc(lifting, dolfinx.fem.locate_dofs_topological(space, facet_dim, boundary))
    cholesky = {"ksp_type": "preonly", "pc_type": "cholesky", "pc_factor_mat_solver_type": "mumps"}
    return dolfinx.fem.petsc.LinearProblem(
        stiffness, load, bcs=[dirichlet], petsc_options=cholesky, petsc_options_prefix="by_hand_"
    ).solve()


def propagate(operations: list[tuple[str, list[Any]]], points: Any) -> tuple[Any, Any, Any]:
    """The value, the gradient and the Laplacian of a chain of ONNX operations, in forward mode."""
    count, dim = points.shape
    value, gradient, laplacian = points, np.repeat(np.eye(dim)[:, None, :], count, axis=1), np.zeros_like(points)
    for name, constants in operations:
        if name == "Gemm":
            weights, bias = constants[0].T, constants[1]
            value, gradient, laplacian = value @ weights + bias, gradient @ weights, laplacian @ weights
        elif name == "Tanh":
            value = np.tanh(value)
            derivative = 1 - value * value
            laplacian = derivative * (laplacian - 2 * value * np.einsum("dpn,dpn->pn", gradient, gradient))
            gradient *= derivative
        elif name == "Mul":
            value, gradient, laplacian = value * constants[0], gradient * constants[0], laplacian * constants[0]
        elif name == "Add":
            value = value + constants[0]
        else:
            raise ValueError(f"The operation {name} is not one of Gemm, Tanh, Mul and Add.")
    return value[:, 0], gradient[:, :, 0], laplacian[:, 0]


def read_network(path: str) -> Callable[[Any], list[Any]]:
    graph = onnx.load(path).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor).astype(np.float64) for tensor in graph.initializer}
    operations = [(node.op_type, [constants[name] for name in node.input[1:]]) for node in graph.node]

    def network(points: Any) -> list[Any]:
        starts = range(0, len(points), POINTS_PER_BATCH)
        batches = [propagate(operations, points[start : start + POINTS_PER_BATCH]) for start in starts]
        return [np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True)]

    return network


def measure(problem: Problem, solution: Any, degree: int, network: Callable[[Any], list[Any]]) -> dict[str, float]:
    space = solution.function_space
    mesh = space.mesh
    dim = mesh.topology.dim
    unit_points, unit_weights = basix.make_quadrature(mesh.basix_cell(), 2 * degree + 2)
    cells = np.arange(len(mesh.geometry.dofmaps[0]), dtype=np.int32)

    def at_quadrature_points(expression: Any) -> Any:
        values = dolfinx.fem.Expression(expression, unit_points).eval(mesh, cells)
        return values.reshape(len(cells) * len(unit_points), -1)

    points = at_quadrature_points(ufl.SpatialCoordinate(mesh))
    determinants = at_quadrature_points(ufl.JacobianDeterminant(mesh)).reshape(len(cells), -1)
    weights = (np.abs(determinants) * unit_weights).ravel()

    def l2_norm(values: Any) -> float:
        return float(np.sqrt(np.sum(values**2 * weights)))

    value, gradient, laplacian = network(points)
    error = value - at_quadrature_points(solution)[:, 0]
    error_at_nodes = network(space.tabulate_dof_coordinates()[:, :dim])[0] - solution.x.array
    return {
        "l2": l2_norm(error),
        "h1_semi": l2_norm(gradient - at_quadrature_points(ufl.grad(solution)).T),
        "c0": max(np.abs(error).max(), np.abs(error_at_nodes).max()),
        "residual": l2_norm(problem.reaction * value - laplacian - problem.source(points.T, np)),
    }


def main(name: str, mesh_path: str, network_path: str, degree: str, gradings: str) -> None:
    mesh = read_mesh(mesh_path)
    for _ in range(int(gradings)):
        mesh = refined_at_origin(mesh)
    solution = solve(PROBLEMS[name], mesh, int(degree))
    print(json.dumps(measure(PROBLEMS[name], solution, int(degree), read_network(network_path))))


if __name__ == "__main__":
    main(*sys.argv[1:])
