#!/usr/bin/env bash
# Installs the package as users do, into empty environments, and runs the demo from another folder.
# Run as root, it needs a PYTHON that the user `nobody` may read.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'chmod -R u+w "$work" && rm -rf "$work"' EXIT
chmod a+rx "$work" && cd "$work"
unset PYTHONPATH

install_into() {
    "${PYTHON:-python3}" -m venv "$1"
    "$1/bin/pip" install --quiet --no-compile --constraint "$checkout/constraints.txt" "$2"
}

echo "The sdist and the wheel hold the tracked files, and no others"
install_into builder build
builder/bin/python -m build --outdir dist "$checkout" >/dev/null
diff <(git -C "$checkout" ls-files | sort) \
    <(tar -tf dist/*.tar.gz | cut -d/ -f2- | grep -vx PKG-INFO | sort)
diff <(git -C "$checkout" ls-files couriergym | sort) \
    <(builder/bin/python -m zipfile -l dist/*.whl | grep -o '^couriergym/[^ ]*' | sort)

echo "The wheel, read-only and with no home folder"
install_into wheel dist/*.whl
chmod -R a-w,a+rX wheel
mkdir -m 777 elsewhere && cd elsewhere
homeless=(env -i HOME=/nonexistent PATH="$PATH")
if [ "$(id -u)" = 0 ]; then
    homeless=(setpriv --reuid 65534 --regid 65534 --clear-groups "${homeless[@]}")
fi
"${homeless[@]}" ../wheel/bin/couriergym demo --seconds 2
test -s runs/demo-1/comparison/report.html

echo "The last commit, from its git URL"
install_into ../git "git+file://$checkout"
../git/bin/couriergym demo --seconds 2
test -s runs/demo-2/comparison/report.html
