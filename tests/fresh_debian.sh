#!/bin/sh
# Usage: fresh_debian.sh BUILD_FOLDER
# Installs the Debian package in a minimal Debian 12, made by debootstrap, and runs the README's first command and
# its Python example there. That shows that the package names all that it needs. It takes about 4 GB in TMPDIR.
set -eu
[ "$(id -u)" = 0 ] || exec sudo "$0" "$@"
project=$(cd "$(dirname "$0")/.." && pwd)
"$project/scripts/install-packages" debootstrap
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

debootstrap --variant=minbase bookworm "$root" >/dev/null
cp /etc/hosts "$root/etc/hosts"
cpack --config "$1/CPackConfig.cmake" -B "$root/tmp"

# The mounts belong to a namespace of their own, and end with the command.
inside() {
  unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" \
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive sh -ec "$1"
}
install_inside() {
  inside "apt-get install -y -qq --no-install-recommends $1 >/dev/null"
}
as_user() {
  inside "runuser --login user -c '$1'"
}

inside 'apt-get update -qq && useradd --create-home user'
install_inside '/tmp/pinncheck_*.deb'
as_user 'ln -s /usr/share/pinncheck/examples .'
home=$root/home/user

sed -n 's|^scripts/run \(verify .*\)|pinncheck \1|p' "$project/README.md" | head -n 1 >"$home/first.sh"
# The true relative error of that network is in examples/true_errors.json.
as_user 'sh first.sh' | grep -F 'off by 0.281% in L2'
grep -qF '<svg' "$home/results/report.html"
# The Python package needs nothing but what it has brought along.
as_user 'python3 -c "import pinncheck; print(pinncheck.solve(\"examples/lshape/problem.toml\"))"' | grep -F 'relative L2 error'

# The user's own framework comes last, so that it cannot hide a dependency that the package lacks.
install_inside python3-torch
awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' "$project/README.md" >"$home/first.py"
rm -r "$home/results"
as_user 'python3 first.py' | grep -F 'is off by'
grep -qF '<svg' "$home/results/report.html"
