#!/bin/sh
# Make a Python environment with pip in it, even where Debian's python3-venv is not installed.
# Usage: tools/venv.sh FOLDER
set -eu
here="$(dirname "$0")"
python="${PYTHON:-python3}"
"$python" -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "edged needs Python 3.11 or later")'
if "$python" -c 'import ensurepip' 2>/dev/null; then
    "$python" -m venv "$1"
else
    "$python" -m venv --without-pip "$1"
    "$here/unpack.sh" python3-pip-whl
    for wheel in "$here"/../.tools/root/usr/share/python-wheels/pip-*.whl /usr/share/python-wheels/pip-*.whl; do
        [ ! -f "$wheel" ] || exec "$1/bin/python" "$wheel/pip" install --quiet --no-index "$wheel"
    done
fi
