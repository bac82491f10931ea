"""What `pinncheck train` writes must load in ONNX Runtime, and give there what `pinncheck eval` gives."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

PROBLEM = Path(__file__).parent.parent / "examples" / "poisson1d" / "problem.toml"
DOUBLE = 1e-12
# ONNX Runtime takes the erf of gelu in single precision.
TOLERANCES = {"tanh": DOUBLE, "sin": DOUBLE, "sigmoid": DOUBLE, "softplus": DOUBLE, "silu": DOUBLE, "gelu": 1e-6}


def pinncheck(*arguments: object) -> str:
    return subprocess.run([sys.argv[1], *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def main() -> None:
    # The far points would overflow a plain exp.
    points = np.array([[0.0], [0.3], [0.7], [1.0], [-1e4], [1e4]])
    with tempfile.TemporaryDirectory() as folder:
        table, network = Path(folder, "points.csv"), Path(folder, "network.onnx")
        np.savetxt(table, points)
        for activation, tolerance in TOLERANCES.items():
            pinncheck("train", PROBLEM, "-o", network, "--activation", activation, "--adam-steps", 20, "--steps", 0)
            wanted = np.array(json.loads(pinncheck("eval", network, "--at", table, "--json"))["values"])
            # Its optimiser, which is on by default, fuses operators into others that may lack float64.
            found = onnxruntime.InferenceSession(str(network)).run(None, {"x": points})[0]
            error = np.max(np.abs(found - wanted) / (1 + np.abs(points)))
            print(f"{activation}: off by {error:.1e}")
            assert found.shape == wanted.shape and error < tolerance


if __name__ == "__main__":
    main()
