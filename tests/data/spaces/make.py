"""Writes two irregular meshes, and what scikit-fem and SciPy compute on them. Run it in this folder."""

import json
from pathlib import Path

import meshio
import numpy as np
import skfem
from scipy.linalg import eigh, solve
from scipy.optimize import brentq
from skfem import Basis, BilinearForm, ElementDG, ElementVector, FacetBasis, InteriorFacetBasis
from skfem.helpers import dd, div, dot, grad, inner, trace

STIFFNESS = BilinearForm(lambda u, v, _: inner(grad(u), grad(v)))
MASS = BilinearForm(lambda u, v, _: inner(u, v))
TRIANGLES = {1: skfem.ElementTriP1(), 2: skfem.ElementTriP2(), 3: skfem.ElementTriP3()}
TETRAHEDRA = {1: skfem.ElementTetP1(), 2: skfem.ElementTetP2()}


def shaken_box(kind, dim, n_cells, random):
    mesh = kind.init_tensor(*[np.linspace(0, 1, n_cells + 1)] * dim)
    points = mesh.p.copy()
    inside = mesh.interior_nodes()
    points[:, inside] += random.uniform(-0.05, 0.05, (dim, len(inside)))
    return kind(points, mesh.t)


def save(mesh, name, cell_type):
    points = np.zeros((mesh.p.shape[1], 3))
    points[:, : mesh.dim()] = mesh.p.T
    meshio.write(name, meshio.Mesh(points, [(cell_type, mesh.t.T)]), file_format="gmsh22", binary=False)


def inner_block(matrix, basis):
    free = basis.complement_dofs(basis.get_dofs())
    return matrix.toarray()[np.ix_(free, free)]


def eigenvalues(form, norm):
    return eigh((form + form.T) / 2, norm, eigvals_only=True)


def dirichlet_eigenvalues(mesh, element):
    basis = Basis(mesh, element)
    return list(eigenvalues(*(inner_block(form.assemble(basis), basis) for form in (STIFFNESS, MASS)))[:3])


def stokes(mesh, degree):
    """The pressure is P1 and counts in L2; the velocity counts in the H1 seminorm."""
    velocity = Basis(mesh, ElementVector(TRIANGLES[degree]), intorder=4)
    pressure = velocity.with_element(TRIANGLES[1])
    free = velocity.complement_dofs(velocity.get_dofs())
    constraint = BilinearForm(lambda v, q, _: div(v) * q).assemble(velocity, pressure).toarray()[:, free]
    schur = constraint @ solve(inner_block(STIFFNESS.assemble(velocity), velocity), constraint.T)
    squares = eigenvalues(schur, MASS.assemble(pressure).toarray())
    felt = squares[squares > 1e-10]
    return {"spurious_modes": len(squares) - len(felt) - 1, "reduced_inf_sup": np.sqrt(felt[0])}


def longest_edges(mesh, basis):
    """At each quadrature point of the basis."""
    corners = mesh.p[:, mesh.t]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=0).max(axis=0)
    return (longest if basis.tind is None else longest[basis.tind])[:, None] * np.ones(basis.dx.shape)


def least_penalty(mesh, degree, is_discontinuous):
    """Of Nitsche's method, and for discontinuous elements of symmetric interior penalty."""
    element = ElementDG(TRIANGLES[degree]) if is_discontinuous else TRIANGLES[degree]
    cells, boundary = Basis(mesh, element), FacetBasis(mesh, element)
    penalty = BilinearForm(lambda u, v, w: u * v / w.size)
    by_trial = BilinearForm(lambda u, v, w: dot(grad(u), w.n) * v)
    fluxes = by_trial.assemble(boundary)
    jumps = penalty.assemble(boundary, size=longest_edges(mesh, boundary))
    if is_discontinuous:
        sides = [(InteriorFacetBasis(mesh, element, side=side), 1 - 2 * side) for side in (0, 1)]
        size = sum(longest_edges(mesh, side) for side, _ in sides) / 2
        for trial, trial_sign in sides:
            for test, test_sign in sides:
                fluxes += test_sign / 2 * by_trial.assemble(trial, test)
                jumps += trial_sign * test_sign * penalty.assemble(trial, test, size=size)
    rest = STIFFNESS.assemble(cells) - fluxes - fluxes.T
    mass = MASS.assemble(cells).toarray()
    return brentq(lambda gamma: eigenvalues((rest + gamma * jumps).toarray(), mass)[0], 0.5, 100, xtol=1e-13)


def largest_upwinding(mesh, eps):
    """Of SUPG in P2, for the velocity (1, 0). This element knows its second derivatives."""
    basis = Basis(mesh, skfem.ElementTriP2G(), intorder=4)
    galerkin = BilinearForm(lambda u, v, _: eps * dot(grad(u), grad(v)) + grad(u)[0] * v).assemble(basis)
    upwinding = BilinearForm(lambda u, v, w: w.size * (grad(u)[0] - eps * trace(dd(u))) * grad(v)[0])
    streamline = upwinding.assemble(basis, size=longest_edges(mesh, basis))
    mass = inner_block(MASS.assemble(basis), basis)
    return brentq(lambda delta: eigenvalues(inner_block(galerkin + delta * streamline, basis), mass)[0], 0, 50)


def main():
    random = np.random.default_rng(1)
    square, cube = shaken_box(skfem.MeshTri, 2, 4, random), shaken_box(skfem.MeshTet, 3, 3, random)
    save(square, "triangles.msh", "triangle")
    save(cube, "tetrahedra.msh", "tetra")
    expected = {
        "triangles": {p: dirichlet_eigenvalues(square.refined(), e) for p, e in TRIANGLES.items()},
        "tetrahedra": {p: dirichlet_eigenvalues(cube, e) for p, e in TETRAHEDRA.items()},
        "stokes": {p: stokes(square.refined(), p) for p in (1, 2)},
        "nitsche": {p: least_penalty(square, p, is_discontinuous=False) for p in (1, 2)},
        "interior_penalty": {p: least_penalty(square, p, is_discontinuous=True) for p in (1, 2)},
        "supg": largest_upwinding(square, eps=0.1),
    }
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")


main()
