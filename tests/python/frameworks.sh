#!/bin/sh
# Usage: frameworks.sh FOLDER
# Runs the package's tests with today's PyTorch, JAX, Keras, Lightning and TensorFlow. They are fetched from conda-forge
# into FOLDER if they are not there.
set -eu
cd "$(dirname "$0")/../.."
fetch() {
  environment=$1
  shift
  [ ! -x "$environment/bin/python" ] || return 0
  command -v micromamba >/dev/null || { echo "Install micromamba, to fetch the frameworks from conda-forge." >&2; exit 2; }
  micromamba create -y -q -p "$environment" --override-channels -c conda-forge python=3.12 pytest keras "$@"
}
fetch "$1/jax" pytorch-cpu jax lightning matplotlib-base
fetch "$1/tensorflow" tensorflow-cpu

PINNCHECK_TEST_CALLS=10000 "$1/jax/bin/python" -m pytest -q
KERAS_BACKEND=jax "$1/jax/bin/python" -m pytest -q tests/python/frameworks
KERAS_BACKEND=torch "$1/jax/bin/python" -m pytest -q tests/python/frameworks/test_keras.py
KERAS_BACKEND=tensorflow "$1/tensorflow/bin/python" -m pytest -q tests/python/frameworks/test_keras.py
