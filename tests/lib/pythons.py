"""Finds the Python interpreters that tests run as traced programs.

$GT_PYTHONS names a folder of environments, which `.ci/run` fills: one for each version, `ft` for a
free-threaded build, and `torch` for one with PyTorch. pyenv's and the system's count too.
"""

import functools
import os
import shutil
import subprocess
import unittest
from pathlib import Path

VERSIONS = [f"3.{minor}" for minor in range(10, 16)]
NAMES = [*VERSIONS, "ft"]

_DESCRIBE = ("import ctypes, sys; "
             "print('ft' if 't' in sys.abiflags else '%d.%d' % sys.version_info[:2])")


def _environments():
    folder = os.environ.get("GT_PYTHONS")
    return sorted(Path(folder).glob("*/bin/python3")) if folder else []


@functools.cache
def _found():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    paths = [*_environments(), *sorted(pyenv.glob("versions/3.*/bin/python3")), "/usr/bin/python3",
             *(shutil.which(f"python3.{minor}") for minor in range(8, 16))]
    found, seen = {}, set()
    for path in (Path(path) for path in paths if path):
        if not path.exists() or "shims" in path.parts or path.resolve() in seen:
            continue
        seen.add(path.resolve())
        if path.parents[1].name == "torch":
            found["torch"] = [str(path)]
            continue
        done = subprocess.run([path, "-Sc", _DESCRIBE], capture_output=True, text=True, check=False)
        if done.returncode == 0:
            found.setdefault(done.stdout.strip(), []).append(str(path))
    return found


def every(name):
    """All builds of "3.12", "ft" or "torch" on this machine."""
    return _found().get(name, [])


def find(name):
    """The path of one such build, or None."""
    return next(iter(every(name)), None)


@functools.cache
def with_module(module):
    """An interpreter of 3.10 or later that has the module, or None."""
    paths = ["/usr/bin/python3", *(path for name in VERSIONS for path in every(name))]
    code = f"import sys, {module}; sys.exit(sys.version_info < (3, 10))"
    return next((path for path in paths if Path(path).exists() and subprocess.run(
        [path, "-c", code], capture_output=True, check=False).returncode == 0), None)


def needs(name):
    """Decorates a test or a class, so that it is skipped without that interpreter."""
    return unittest.skipUnless(find(name), f"neither $GT_PYTHONS nor this machine has Python {name}")


def for_each(namespace, *bases, names=NAMES, decorate=lambda case: case):
    """Adds to a module's globals() a test class for each name, with `name` and `python` set."""
    for name in names:
        title = f"{bases[-1].__name__}_{name.replace('.', '_')}"
        case = type(title, bases, {"name": name, "python": find(name),
                                   "__module__": namespace["__name__"]})
        namespace[title] = decorate(needs(name)(case))
