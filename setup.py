"""Builds the extensions in erm_fast._kernels. Everything else is in pyproject.toml."""

import os
import re
import shutil
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Kernels that check their bounds and assert their invariants.
CHECKED = os.environ.get("ERM_FAST_CHECKED") == "1"
# Free-threaded Python has no stable ABI, so its build serves that one version.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

SOURCE = Path("src_cython")
BUILD = Path("build", ("checked" if CHECKED else "plain") + ("" if STABLE_ABI else "-no-gil"))
# Cython finds a .pxd by its module's full name, so it compiles a copy that lies at that path.
COPY = BUILD / "source" / "erm_fast" / "_kernels"
# Cython's own support code, such as memoryviews, which every module would otherwise repeat.
SUPPORT = "erm_fast._kernels._cython"


def clear_if_settings_changed() -> None:
    """Timestamps cannot tell that a file was compiled with other options."""
    variables = [os.environ.get(name) for name in ("CC", "CFLAGS", "CPPFLAGS", "LDFLAGS")]
    settings = f"{variables}\n{Path('setup.py').read_text()}"
    record = BUILD / "settings"
    if not record.exists() or record.read_text() != settings:
        shutil.rmtree(BUILD, ignore_errors=True)
        BUILD.mkdir(parents=True)
        record.write_text(settings)


def update_copy() -> None:
    """Only a file whose content changed gets a new timestamp, and so is compiled again."""
    for copy in COPY.glob("*/*"):
        if copy.suffix not in (".c", ".py") and not (SOURCE / copy.relative_to(COPY)).exists():
            copy.unlink()
    for source in SOURCE.glob("*/*.*"):
        copy = COPY / source.relative_to(SOURCE)
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
            # Only in a package can Cython cimport a module from its folder.
            copy.with_name("__init__.py").touch()


def headers_of(path: Path) -> set[Path]:
    """Our headers that a C file includes, at any depth."""
    names = re.findall(r'^#include "(\w+/\w+\.h)"', path.read_text("utf-8"), re.MULTILINE)
    return {header for name in names for header in (COPY / name, *headers_of(COPY / name))}


def extension(name: str, source: Path) -> Extension:
    macros = [("Py_LIMITED_API", "0x030B0000")] if STABLE_ABI else []
    if not CHECKED:
        macros += [("NDEBUG", "1"), ("CYTHON_WITHOUT_ASSERTIONS", "1")]
    return Extension(
        name,
        [source.as_posix()],
        include_dirs=[COPY.as_posix()],
        define_macros=macros,
        undef_macros=["NDEBUG"] if CHECKED else [],
        py_limited_api=STABLE_ABI,
    )


def extensions() -> list[Extension]:
    """One for each .pyx file, as C."""
    clear_if_settings_changed()
    update_copy()
    modules = [extension(SUPPORT, COPY / "_cython.c")] + [
        extension(f"erm_fast._kernels.{path.parent.name}.{path.stem}", path)
        for path in sorted(COPY.glob("*/*.pyx"))
    ]
    return cythonize(
        modules,
        include_path=[COPY.parents[1].as_posix()],
        shared_utility_qualified_name=SUPPORT,
        nthreads=os.cpu_count(),
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "autotestdict": False,
            "freethreading_compatible": True,
            # The checked build would get a hint at every index.
            "show_performance_hints": not CHECKED,
        },
    )


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        if self.compiler.compiler_type == "msvc":
            # Its default dialect is C89 with extensions.
            flags = ["/std:c11", "/fp:precise"]
            # It would otherwise set itself up in several threads at once.
            if not self.compiler.initialized:
                self.compiler.initialize()
        else:
            # pyenv and conda leak their own library folder into the link line.
            self.compiler.linker_so = [
                flag for flag in self.compiler.linker_so if "-rpath" not in flag
            ]
            # A fused multiply-add would make results differ between processors.
            flags = ["-O3", "-ffp-contract=off"]
            # These change no result, and let comparisons and square roots be vectorised.
            flags += ["-fno-trapping-math", "-fno-math-errno"]
            # A module calls only some of a header's functions.
            flags += ["-Wno-unused-function"]
            flags += [] if CHECKED else ["-g0"]
        for module in self.extensions:
            module.extra_compile_args = flags
            module.depends = sorted(map(str, headers_of(Path(module.sources[0]))))
        super().build_extensions()

    def run(self) -> None:
        super().run()
        # In a clone, erm_fast/ shadows the installed package, so it needs the binaries too. All
        # are copied, whatever their age, so that none is left from a build of the other kind.
        for module in self.extensions:
            beside_source = Path(self.get_ext_filename(module.name))
            beside_source.unlink(missing_ok=True)
            shutil.copy(self.build_lib / beside_source, beside_source)


# Cython's worker processes may import this file.
if __name__ == "__main__":
    setup(
        ext_modules=extensions(),
        cmdclass={"build_ext": BuildKernels},
        options={
            "bdist_wheel": {"py_limited_api": "cp311"} if STABLE_ABI else {},
            "build": {"build_base": BUILD.as_posix()},
            "build_ext": {"parallel": os.cpu_count()},
        },
    )
