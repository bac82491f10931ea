#!/bin/sh
# Installs the package from a checkout, from its repository and from a wheel. Each copy must find PINNCHECK_PROGRAM in
# its own way, without that variable.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
program=$PINNCHECK_PROGRAM
unset PINNCHECK_PROGRAM PYTHONPATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# It hides any program that is installed.
mkdir bin
ln -s "$(command -v git)" bin

mkdir -p checkout/applications
cp -r "$root/pyproject.toml" "$root/setup.cfg" checkout
cp -r "$root/applications/python" checkout/applications
git -C checkout init --quiet
git -C checkout add .
git -C checkout -c user.name=test -c user.email=test@example.invalid commit --quiet --message test
mkdir -p checkout/build/bin checkout/build/lib
ln -s "$program" checkout/build/bin/pinncheck
touch checkout/build/lib/libpinncheck.so

run_pip() {
  /usr/bin/python3 -m pip --quiet "$@" --no-build-isolation --no-index --no-deps --no-cache-dir
}
# With the package in $1 and the programs in $2. On the unit interval, -u'' = 8 has the largest value 1.
solve() {
  PYTHONPATH=$1 PATH=$2 /usr/bin/python3 -c 'import pinncheck
print(pinncheck.Reference({"equations": {"u": "-u_xx = 8"}, "geometry": {"domain": "interval(0, 1)"},
                           "boundary": [{"on": "all", "conditions": ["u = 0"]}]})([0.5]).round(6))' 2>&1 | tail -n 1
}

run_pip install --target from_folder ./checkout
solve from_folder "$work/bin" | grep -Fx '[[1.]]'
run_pip install --target from_git "git+file://$work/checkout"
solve from_git "$work/bin" | grep -Fx '[[1.]]'
run_pip wheel ./checkout
run_pip install --target from_wheel ./pinncheck-*-py3-none-any.whl
[ -f from_wheel/pinncheck/py.typed ] && [ ! -e from_wheel/libpinncheck.so ] || exit 1
solve from_wheel "$work/bin" | grep -F 'The program pinncheck was not found. Install'
solve from_wheel "$work/checkout/build/bin" | grep -Fx '[[1.]]'
