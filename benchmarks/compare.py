"""Runs pinncheck beside its peers, and prints the ratios of docs/performance.md.

Usage: compare.py FOLDER_OF_PROGRAMS [autodiff] [verify] [scale]. Without a name it runs all three.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
LEVELS = {"lshape": 8, "transport": 4, "cube": 4}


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


def compare_verify(programs: Path) -> None:
    true_errors = json.loads((EXAMPLES / "true_errors.json").read_text())
    for case, levels in LEVELS.items():
        command = programs / "pinncheck", "verify", EXAMPLES / case / "problem.toml", EXAMPLES / case / "network.onnx"
        ours = min(run(*command, "--json")[1] for _ in range(3))
        exact = true_errors[case]["errors"]["u"] | {"residual": true_errors[case]["residual"]["l2"]}
        for level in range(levels + 1):
            found, seconds, _ = run(sys.executable, HERE / "by_hand.py", case, level)
            miss = max(abs(value / exact[key] - 1) for key, value in found.items())
            if miss < 0.01:
                break
        print(f"verify {case}: {ours:.2f} s; by hand {seconds:.2f} s, off by {miss:.1%}; {seconds / ours:.1f} times")


def measure_scale(programs: Path) -> None:
    launcher = "mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "plm_rsh_agent", "false", "-n"
    for unknowns, ranks in ((10**5, 1), (10**6, 1), (10**6, 2), (2 * 10**6, 1)):
        command = programs / "pinncheck-bench", "--json", "--threads", 1, "--solve", unknowns
        found, seconds, _ = run(*launcher, ranks, *command)
        print(
            f"{found['unknowns']} unknowns on {ranks} ranks: {seconds:.1f} s, {found['megabytes']:.0f} MB a rank, "
            f"{found['iterations']} iterations, largest error {found['error']:.6e}"
        )


if __name__ == "__main__":
    parts = {"autodiff": compare_autodiff, "verify": compare_verify, "scale": measure_scale}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
