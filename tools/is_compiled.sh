#!/bin/sh
# Succeeds if every module of an installed edged that should be compiled is. pip goes on without a word if one is not.
# Usage: tools/is_compiled.sh ENVIRONMENT
set -eu
for types in "$1"/lib/python3*/site-packages/edged/nilm/bank/*.pxd; do
    ls "${types%.pxd}".*.so >/dev/null 2>&1 || { echo "${types%.pxd}.py was not compiled" >&2; exit 1; }
done
