#!/bin/sh
# Usage: install.sh tree|package|clone BUILD_FOLDER
# Installs in one of three ways, then runs the main job and builds a user's project outside the checkout.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
prefix=$work/usr

case $1 in
tree) cmake --install "$2" --prefix "$prefix" >/dev/null ;;
package)
  cpack --config "$2/CPackConfig.cmake" -B "$work"
  for needed in libdeal.ii libgmsh libhdf5 libboost-serialization liblbfgs libopenblas openmpi-bin python3-numpy; do
    dpkg-deb --field pinncheck_*.deb Depends | grep -qF "$needed"
  done
  apt-get install --simulate ./pinncheck_*.deb >/dev/null
  dpkg-deb --extract pinncheck_*.deb .
  ;;
clone)
  git clone --quiet "file://$root" clone
  clone/scripts/run --version
  cmake --install clone/build --prefix "$prefix" >/dev/null
  rm -rf clone
  ;;
*) exit 2 ;;
esac

# The prefix may be moved. The library must find its worker there, which links neither it nor deal.II.
mv "$prefix" "$work/moved"
prefix=$work/moved
worker=$(find "$prefix" -name pinncheck-worker)
ldd "$worker" >libraries
grep -qF libgmsh libraries
if grep -e libpinncheck -e libdeal.ii libraries; then exit 1; fi

examples=$prefix/share/pinncheck/examples
ldd "$prefix/bin/pinncheck" | grep libpinncheck | grep -qF "$prefix"
"$prefix/bin/pinncheck" verify "$examples/lshape/problem.toml" "$examples/lshape/network.onnx" | grep -F '18.1%'
PYTHONPATH=$prefix/lib/python3/dist-packages /usr/bin/python3 -c "import pinncheck
print(pinncheck.verify('$examples/lshape/problem.toml', '$examples/lshape/network.onnx'))" | grep -F '18.1%'
grep -q '^.SH CERTIFY' "$prefix/share/man/man1/pinncheck.1"
cp -r "$root/tests/consumer" .
cmake -S consumer -B consumer/build -G Ninja -DCMAKE_PREFIX_PATH="$prefix" -DEXAMPLE="$examples/poisson1d"
cmake --build consumer/build
ctest --test-dir consumer/build --output-on-failure --no-tests=error
cmake -S "$examples/library" -B library -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
cmake --build library
# The last network is off by 1e-8 sin(pi x) sin(pi y), whose L2 norm is 5e-9.
library/many_networks | tail -n 1 | grep -F '5.00e-09'

rm "$worker"
"$prefix/bin/pinncheck" solve "$examples/lshape/problem.toml" 2>&1 | grep -F 'pinncheck-worker is missing'
