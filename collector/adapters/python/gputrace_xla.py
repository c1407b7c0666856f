"""Keeps XLA's CUDA graphs off in a program that sets XLA_FLAGS itself.

`gputrace record` adds a flag to that variable, because XLA's graphs can fault under CUPTI. Many
scripts assign the variable, which would drop the flag, or use setdefault, which would drop theirs.
"""

from __future__ import annotations

import os
import sys

_NAME = "XLA_FLAGS"
_OFF = "--xla_gpu_enable_command_buffer="


def _with_graphs_off(flags: str) -> str:
    """A value that does not start with a dash names a file of flags."""
    flags = flags.strip()
    return flags if flags[:1] not in "-" or flags.endswith(_OFF) else f"{flags} {_OFF}".lstrip()


def _keep_graphs_off() -> None:
    """XLA reads the C library's environment, so os.environ can stay as the program set it."""
    put, unset = os.putenv, os.unsetenv

    def putenv(name: str | bytes, value: str | bytes) -> None:
        put(name, _with_graphs_off(os.fsdecode(value)) if os.fsdecode(name) == _NAME else value)

    def unsetenv(name: str | bytes) -> None:
        put(name, _OFF) if os.fsdecode(name) == _NAME else unset(name)

    vars(os).update(putenv=putenv, unsetenv=unsetenv)
    putenv(_NAME, os.environ.get(_NAME, ""))


def _set_default(name: str, value: str) -> str:
    if name not in os.environ or (name == _NAME and os.environ[name] == _OFF):
        os.environ[name] = value
    return os.environ[name]


class _ImportWatcher:
    """A finder that finds nothing, and acts just before XLA is first imported."""

    done = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ("jaxlib", "tensorflow") and not self.done:
            self.done = True
            _keep_graphs_off()


def watch_imports() -> None:
    if os.environ.get("GPUTRACE_XLA_GRAPHS") != "off":
        return
    sys.meta_path.insert(0, _ImportWatcher())
    if os.environ.get(_NAME) == _OFF:
        vars(os.environ)["setdefault"] = _set_default
