#!/bin/sh
# Usage: onnx_runtime.sh PROGRAM FOLDER
# Runs onnx_runtime.py with the ONNX Runtime in FOLDER, which is fetched from conda-forge if it is not there.
set -eu
if [ ! -x "$2/bin/python" ]; then
  command -v micromamba >/dev/null || { echo "Install micromamba, to fetch ONNX Runtime from conda-forge." >&2; exit 2; }
  micromamba create -y -q -p "$2" --override-channels -c conda-forge python=3.12 'onnxruntime=*=*cpu'
fi
exec "$2/bin/python" "$(dirname "$0")/onnx_runtime.py" "$1"
