"""Builds the one extension, erm_fast._kernels. Everything else is in pyproject.toml."""

import os
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Bounds-checked kernels, for the release checks.
CHECKED = os.environ.get("ERM_FAST_CHECKED") == "1"
# Free-threaded Python has no stable ABI, so its build serves that one version.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        if self.compiler.compiler_type == "msvc":
            for extension in self.extensions:
                # Its default dialect is C89 with extensions.
                extension.extra_compile_args += ["/std:c11", "/fp:precise"]
        else:
            # pyenv and conda leak their own library folder into the link line.
            self.compiler.linker_so = [
                flag for flag in self.compiler.linker_so if "-rpath" not in flag
            ]
            for extension in self.extensions:
                # A fused multiply-add would make results differ between processors.
                extension.extra_compile_args += ["-O3", "-ffp-contract=off"]
                # These change no result, and let comparisons and square roots be vectorised.
                extension.extra_compile_args += ["-fno-trapping-math", "-fno-math-errno"]
                extension.extra_compile_args += [] if CHECKED else ["-g0"]
        super().build_extensions()

    def run(self) -> None:
        super().run()
        # In a clone, erm_fast/ shadows the installed package, so it needs the binary too.
        for extension in self.extensions:
            built = Path(self.get_ext_fullpath(extension.name)).resolve()
            beside_source = Path("erm_fast", built.name).resolve()
            if built != beside_source:
                beside_source.unlink(missing_ok=True)
                shutil.copy(built, beside_source)


kernels = Extension(
    "erm_fast._kernels",
    ["src_cython/_kernels.pyx"],
    include_dirs=["src_cython"],
    depends=sorted(path.as_posix() for path in Path("src_cython").glob("*.h")),
    define_macros=[("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else [],
    py_limited_api=STABLE_ABI,
)

setup(
    ext_modules=cythonize(
        [kernels],
        include_path=["src_cython"],
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
            "freethreading_compatible": True,
        },
    ),
    cmdclass={"build_ext": BuildKernels},
    options={
        "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
        "build_ext": {"force": True},
    },
)
