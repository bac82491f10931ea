"""What a user would write in place of `pinncheck verify`: scikit-fem for the solution, PyTorch for the network.

Usage: by_hand.py lshape|transport|cube LEVEL. Prints the errors and the residual as JSON.

It solves once, on the mesh of that level, and so has no estimate of its own accuracy: compare.py finds the least
level that reaches 1%, and times that alone. It leaves out H2, which these elements do not give.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pyamg
import skfem
import torch
from skfem.helpers import dot, grad

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


@dataclass
class Coefficients:
    """Of -div(k grad u) + dot(b, grad u) + c u = f, with the values g."""

    k: Any = 1
    grad_k: Any = 0
    b: Any = 0
    c: Any = 0
    f: Any = 1
    g: Any = 0


def coefficients(case: str, point: Any) -> Coefficients:
    x, y = point[:2]
    if case == "transport":
        k, s = 0.5 + x * y / 4, np.sin(2 * x) * np.exp(-y)
        f = 3 * k * s + (1 + 0.75 * y) * (2 * np.cos(2 * x) * np.exp(-y) + y) - 0.75 * x * (x - s)
        return Coefficients(
            k, np.array([y, x]) / 4, np.array([1 + y, -x / 2]), 1 + x, f + (1 + x) * (s + x * y), s + x * y
        )
    if case == "cube":
        s, product = np.sin(np.pi * x) * np.cos(2 * y) * np.exp(point[2]), x * y * point[2]
        return Coefficients(c=4, f=(np.pi**2 + 7) * s + 4 * product, g=s + product)
    return Coefficients(g=0 * x)


def make_basis(case: str, level: int) -> Any:
    mesh = skfem.Mesh.load(EXAMPLES / case / "mesh.msh")
    if case == "cube":
        return skfem.Basis(mesh.refined(level), skfem.ElementTetP2())
    if case == "transport":
        return skfem.Basis(mesh.refined(level), skfem.ElementTriP4())
    for _ in range(2 * level):
        mesh = mesh.refined(np.flatnonzero((np.hypot(*mesh.p) < 1e-12)[mesh.t].any(axis=0)))
    return skfem.Basis(mesh, skfem.ElementTriP4())


def solve(case: str, basis: Any) -> Any:
    at = coefficients(case, basis.global_coordinates().value)
    matrix = skfem.BilinearForm(
        lambda u, v, _: at.k * dot(grad(u), grad(v)) + ((at.b * grad(u)).sum(axis=0) + at.c * u) * v
    ).assemble(basis)
    load = skfem.LinearForm(lambda v, _: at.f * v).assemble(basis)
    given = basis.get_dofs()
    if case == "transport":
        bottom, right = (basis.boundary(side) for side in (lambda x: x[1] < 1e-9, lambda x: x[0] > 2 - 1e-9))
        x, y = bottom.global_coordinates().value[0], right.global_coordinates().value[1]
        robin = (1 + y) / 2 * (2 * np.cos(4) * np.exp(-y) + y) + 2 * np.sin(4) * np.exp(-y) + 4 * y
        matrix += skfem.BilinearForm(lambda u, v, _: 2 * u * v).assemble(right)
        load += skfem.LinearForm(lambda v, _: robin * v).assemble(right)
        load += skfem.LinearForm(lambda v, _: (np.sin(2 * x) - x) / 2 * v).assemble(bottom)
        given = basis.get_dofs(lambda x: (x[0] < 1e-9) | (x[1] > 1 - 1e-9))
    system = skfem.condense(matrix, load, x=coefficients(case, basis.doflocs).g, D=given)
    if case == "cube":
        cycle = pyamg.smoothed_aggregation_solver(system[0]).aspreconditioner()
        return skfem.solve(*system, solver=skfem.solver_iter_pcg(M=cycle, rtol=1e-8))
    return skfem.solve(*system)


def network_at(case: str, points: Any, order: int) -> Any:
    """Rows: the value, from order 1 the gradient, and at order 2 the Laplacian."""
    stored = onnx.load(EXAMPLES / case / "network.onnx").graph.initializer
    tensors = [torch.tensor(onnx.numpy_helper.to_array(tensor), dtype=torch.float64) for tensor in stored]
    batches = []
    for batch in torch.tensor(points.reshape(len(points), -1).T).split(4096):
        value = x = batch.clone().requires_grad_(order > 0)
        for index in range(0, len(tensors), 2):
            value = torch.nn.functional.linear(value.tanh() if index else value, *tensors[index : index + 2])
        rows = [value[:, 0]]
        if order > 0:
            rows += list(torch.autograd.grad(value.sum(), x, create_graph=order > 1)[0].T)
        if order > 1:
            second = [torch.autograd.grad(row.sum(), x, retain_graph=True)[0][:, i] for i, row in enumerate(rows[1:])]
            rows.append(torch.stack(second).sum(dim=0))
        batches.append(torch.stack(rows).detach())
    return torch.cat(batches, dim=1).numpy().reshape(-1, *points.shape[1:])


def measure(case: str, level: int) -> dict[str, float]:
    basis = make_basis(case, level)
    solution = solve(case, basis)
    points, field = basis.global_coordinates().value, basis.interpolate(solution)
    jets = network_at(case, points, 1)
    nodal = network_at(case, basis.doflocs, 0)[0] - solution
    # The residual needs no fine mesh.
    coarse = skfem.Basis(make_basis(case, min(level, 1)).mesh, basis.elem)
    points = coarse.global_coordinates().value
    at, jet = coefficients(case, points), network_at(case, points, 2)
    residual = ((at.b - at.grad_k) * jet[1:-1]).sum(axis=0) - at.k * jet[-1] + at.c * jet[0] - at.f
    return {
        "l2": np.sum(basis.dx * (jets[0] - field.value) ** 2) ** 0.5,
        "h1_semi": np.sum(basis.dx * (jets[1:] - field.grad) ** 2) ** 0.5,
        "c0": max(np.abs(nodal).max(), np.abs(jets[0] - field.value).max()),
        "residual": np.sum(coarse.dx * residual**2) ** 0.5,
    }


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2]))))
