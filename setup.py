"""Compiles the bank's inner loops: each module that has a .pxd of C types beside it.

Without a compiler the install goes on, and the same modules run as plain Python.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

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
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-plt"]


class AllOrNone(build_ext):
    """A compiled module cannot call a plain one, so if any fails to compile, none is installed."""

    def run(self) -> None:
        folders = [self.build_lib, "edged"] if self.inplace else [self.build_lib]
        translated = cythonize(self.extensions, build_dir="build/cython", compiler_directives=DIRECTIVES, quiet=True)
        for extension, in_c in zip(self.extensions, translated, strict=True):
            extension.sources = in_c.sources
        try:
            super().run()
        except (CCompilerError, ExecError, PlatformError) as error:
            self.warn(f"the bank was not compiled, and will run as plain Python: {error}")
            self.extensions = []
            for folder in folders:
                for compiled in Path(folder).rglob("*.so"):
                    compiled.unlink()


modules = [
    Extension(".".join(types.with_suffix("").parts), [str(types.with_suffix(".py"))], extra_compile_args=FLAGS)
    for types in sorted(Path("edged").rglob("*.pxd"))
]
setup(ext_modules=modules, cmdclass={"build_ext": AllOrNone}, options={"build_ext": {"parallel": os.cpu_count()}})
