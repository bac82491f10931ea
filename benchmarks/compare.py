"""Runs pinncheck beside its peers, and prints the ratios of docs/performance.md.

Usage: compare.py FOLDER_OF_PROGRAMS [autodiff] [verify] [scale]. Without a name it runs all three.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
REPEATS = 5


def run(*command: object) -> tuple[Any, float, str]:
    """The JSON object on the command's last lines, its wall time, and its standard error."""
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True)
    return json.loads(done.stdout[done.stdout.index("{") :]), time.perf_counter() - start, done.stderr


def compare_autodiff(programs: Path) -> None:
    ours = run(programs / "pinncheck-bench", "--json")[0]
    peers = run("taskset", "-c", 0, sys.executable, HERE / "autodiff.py")[0]
    for key, value in ours.items():
        if isinstance(value, float):
            ratios = [
                f"{value / peer[key]:.2f} times {name} ({peer[key]:.4g})" for name, peer in peers.items() if key in peer
            ]
            print(f"{key:26}{value:<12.4g}{', '.join(ratios)}")


@dataclass
class Case:
    title: str
    name: str  # of the problem in by_hand.py
    problem: Path
    mesh: Path
    network: Path


def verify_cases(programs: Path, folder: Path) -> Iterator[Case]:
    for name in "lshape", "cube":
        example = EXAMPLES / name
        yield Case(name, name, example / "problem.toml", example / "mesh.msh", example / "network.onnx")

    networks = {"square": folder / "square.onnx", "cube": EXAMPLES / "cube" / "network.onnx"}
    training = "--widths", "50,50,50,50", "--optimizer", "lbfgs", "--steps", 100
    run(programs / "pinncheck", "train", HERE / "square.toml", "-o", networks["square"], *training, "--json")
    for name, dim, divisions in ("square", 2, 50), ("square", 2, 158), ("cube", 3, 9), ("cube", 3, 20):
        title = f"{2 * divisions**2} triangles" if dim == 2 else f"{6 * divisions**3} tetrahedra"
        mesh = folder / f"{title}.msh"
        subprocess.run([sys.executable, HERE / "fine_mesh.py", mesh, str(dim), str(divisions)], check=True)
        yield Case(title, name, HERE / f"{name}.toml", mesh, networks[name])


def cheapest_script(case: Case, figures: dict[str, float]) -> tuple[object, ...]:
    """The first call of by_hand.py that agrees with the figures to 1%. It also compiles the script's forms."""
    settings = [(4, gradings) for gradings in range(12)] if case.name == "lshape" else [(p, 0) for p in range(1, 8)]
    for degree, gradings in settings:
        command = sys.executable, HERE / "by_hand.py", case.name, case.mesh, case.network, degree, gradings
        if all(abs(value / figures[key] - 1) < 0.01 for key, value in run(*command)[0].items()):
            return command
    raise RuntimeError(f"On {case.title} the script never agrees with pinncheck.")


def compare_verify(programs: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for case in verify_cases(programs, Path(folder)):
            verify = programs / "pinncheck", "verify", case.problem, case.network, "--mesh", case.mesh, "--json"
            result = run(*verify)[0]
            errors = {norm: error for norm, error in result["errors"]["u"].items() if error["value"]}
            uncertainty = max(error["uncertainty"] / error["value"] for error in errors.values())
            figures = {norm: error["value"] for norm, error in errors.items()} | {"residual": result["residual"]["l2"]}
            script = cheapest_script(case, figures)
            # In turns, so that a busy moment of the machine slows both.
            pairs = [(run(*verify)[1], run(*script)[1]) for _ in range(REPEATS)]
            ours, theirs = (statistics.median(seconds) for seconds in zip(*pairs, strict=True))
            print(
                f"{case.title}: {ours:.2f} s, uncertain by {uncertainty:.2%}; "
                f"FEniCSx at degree {script[-2]}, {theirs:.2f} s; {theirs / ours:.1f} times"
            )


def measure_scale(programs: Path) -> None:
    launcher = "mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm_rsh_agent", "false", "-n"
    poisson: list[tuple[list[str], int, int]] = [([], 10**5, 1), ([], 10**6, 1), ([], 10**6, 2)]
    others = [([flag], 10**6, 2) for flag in ("--advection", "--elasticity", "--stokes")]
    for flags, unknowns, ranks in [*poisson, *others, (["--curl"], 3 * 10**5, 2)]:
        command = programs / "pinncheck-bench", "--json", "--threads", 1, "--solve", unknowns, *flags
        found, seconds, _ = run(*launcher, ranks, *command)
        print(
            f"{''.join(flags) or 'Poisson'}, {found['unknowns']} unknowns on {ranks} ranks: {seconds:.1f} s, "
            f"{found['megabytes']:.0f} MB a rank, "
            f"{found['iterations']} iterations, largest error {found['error']:.6e}"
        )


if __name__ == "__main__":
    parts = {"autodiff": compare_autodiff, "verify": compare_verify, "scale": measure_scale}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
