"""Compiles the bank's inner loops: each module that has a .pxd of C types beside it.

Without a compiler the install goes on, and the same modules run as plain Python.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # the annotations are for mypy, and the .pxd files for Cython
    "infer_types": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "cpow": True,
    "auto_pickle": False,
}
# Fused multiply-adds would round differently from plain Python.
FLAGS = ["-O2", "-g0", "-ffp-contract=off", "-fno-math-errno"]

modules = [
    Extension(".".join(types.with_suffix("").parts), [str(types.with_suffix(".py"))], extra_compile_args=FLAGS)
    for types in sorted(Path("edged").rglob("*.pxd"))
]
extensions = cythonize(modules, build_dir="build/cython", compiler_directives=DIRECTIVES, quiet=True)
for extension in extensions:
    extension.optional = True
setup(ext_modules=extensions, options={"build_ext": {"parallel": os.cpu_count()}})
